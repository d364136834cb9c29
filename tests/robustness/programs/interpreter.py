"""Runs a program's statements in ndx, and notes all that they let be seen."""

import contextlib
import functools
import math
import pickle
import re
import types

import numpy as np

import ndx
from tests.ops.test_every_operation import FAMILIES

OPS = ndx._core.ufuncs
CASES = {f"{case.names.split()[0]} {k}": case for cases in FAMILIES.values() for k, case in enumerate(cases)}
ERRORS = (ArithmeticError, AttributeError, BufferError, LookupError, RuntimeError, TypeError, ValueError)


@functools.lru_cache(1000)
def compiled(statement):
    return compile(statement, "<program>", "exec")


def names_in(text):
    return list(dict.fromkeys(re.findall(r"\b[vn]\d+\b", text)))


def target_of(statement):
    """The name that a statement binds, if any."""
    match = re.match(r"([vn]\d+) = ", statement)
    return match and match[1]


def operands_of(statement):
    return names_in(statement.partition(" = ")[2] if target_of(statement) else statement)


def writes(statement):
    return bool(re.search("out=|flipped", statement)) or not target_of(statement)


def data(shape, dtype, kind, seed):
    """Seeded values: small "whole" numbers, "smooth" ones with no ties, or "wild" ones from all the dtype."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "c":
        parts = [data(shape, dtype.char.lower(), kind, seed + k) for k in (0, 100)]
        return np.stack(parts, -1).view(dtype).reshape(shape)
    if kind == "wild" and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        values = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        rare = np.array([0, 1, limits.min, limits.max, limits.max - 1], dtype)
    elif kind == "wild" and dtype.kind == "f":
        limits = np.finfo(dtype)
        values = rng.standard_cauchy(shape)
        rare = [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal]
    elif kind == "smooth" and dtype.kind == "f":
        return np.asarray(rng.uniform(-1, 2, shape), dtype)
    else:
        low, high = {"b": (0, 2), "u": (0, 6)}.get(dtype.kind, (-2, 6))
        return np.asarray(rng.integers(low, high, shape), dtype)
    return np.where(rng.random(shape) < 0.1, rng.choice(rare, shape), values).astype(dtype)


def leaves(tree):
    return [leaf for item in tree for leaf in leaves(item)] if isinstance(tree, list | tuple) else [tree]


def is_open(x):
    return not getattr(x, "is_released", False)


def is_sparse(x):
    return getattr(x, "is_sparse", False)


def bits(x):
    """The bytes of an array's elements, with one NaN for all, since its sign and payload are not promised."""
    if is_sparse(x):
        return bits(x.data) + bits(x.indices)
    raw = x.tobytes()
    if x.dtype.kind not in "fc":
        return raw
    parts = np.frombuffer(raw, x.dtype.char.lower())
    unknown = np.isnan(parts)
    return np.where(unknown, parts.dtype.type("nan"), parts).tobytes() if unknown.any() else raw


def outline(x):
    """What can be known of an array without computing it."""
    if not is_open(x):
        return "closed"
    if is_sparse(x):
        return x.shape, x.dtype.name, x.sparse_format.name, x.nnz
    return x.shape, x.dtype.name, x.strides, x.flags.writeable, ndx.isscalar(x)


def shared_words(xp):
    """What a statement may use in both ndx and NumPy."""
    wait = getattr(xp, "wait", lambda *arrays: None)
    fuse, scoped = (getattr(xp, name, lambda function: function) for name in ("fuse", "scoped"))

    def computed(x):
        wait(x)
        return x

    def closing(x, use):
        with contextlib.closing(x) if hasattr(x, "close") else contextlib.nullcontext():
            return use(x)

    def stashing(function, x):
        """What a fused function of `x` stores and does not return."""
        stash = []
        fuse(lambda p: stash.append(function(p)))(x)
        return stash[0]

    def doubled_then_flipped(first, second):
        doubled = first + first
        second[...] = second == 0
        return doubled + first

    def regular(x):
        """A well-conditioned matrix with the shape of `x`."""
        return x / (4 * max(x.shape, default=1) * (1 + abs(x))) + xp.eye(*x.shape[-2:], dtype=x.dtype)

    def gram(x):
        return regular(x) @ xp.conj(regular(x)).swapaxes(-1, -2) + xp.eye(x.shape[-2], dtype=x.dtype)

    def windows(x, length, axis):
        return xp.lib.stride_tricks.sliding_window_view(x, length, axis)

    def drawn(shape, dtype, seed):
        """The end of enough draws that ndx makes them itself."""
        return xp.random.default_rng(seed).random(20_000 + math.prod(shape), dtype)[20_000:].reshape(shape)

    def unaligned(a):
        return np.ndarray(a.shape, a.dtype, bytearray(b"1" + a.tobytes()), offset=1)

    own = [computed, closing, stashing, doubled_then_flipped, regular, gram, windows, drawn, unaligned]
    words = {"xp": xp, "np": np, "pickle": pickle, "wait": wait, "fuse": fuse, "scoped": scoped}
    return words | {function.__name__: function for function in own}


def pick(result, number, otherwise):
    arrays = [x for x in leaves(result) if isinstance(x, ndx.NDArray | np.ndarray | np.generic)]
    return arrays[number % len(arrays)] if arrays else otherwise


SHARED_WORDS = shared_words(ndx)


class Interpreter:
    """One run. `trace` gets what each statement showed, and `source` makes the arrays that it starts from."""

    def __init__(self, source=lambda *recipe: ndx.array(data(*recipe))):
        self.trace, self.scopes = [], []
        self.words = SHARED_WORDS | {
            "op": types.SimpleNamespace(**OPS),
            "source": source,
            "case": self.case,
            "see": self.see,
            "sparse": ndx.NDArray.to_sparse,
            "dense": ndx.NDArray.to_dense,
            "enter": self.enter,
            "leave": self.leave,
            "scope": self.scope,
        }

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        while self.scopes:
            self.leave()
        self.words.clear()

    @property
    def arrays(self):
        return {name: x for name, x in self.words.items() if name[1:].isdigit()}

    def case(self, name, x, number):
        result = CASES[name].run(x)
        self.trace.append((name, [repr(v) for v in leaves(result) if isinstance(v, int | float | complex)]))
        return pick(result, number, x)

    def see(self, x):
        self.trace.append(("values", x.dtype.name, bits(x)))

    def enter(self, limit=None):
        self.scopes.append(ndx.Scope(f"depth {len(self.scopes)}", limit).__enter__())

    def scope(self, depth=0):
        return self.scopes[-1 - depth]

    def leave(self, *kept):
        scope = self.scopes.pop()
        try:
            scope.keep(kept)
        finally:
            scope.__exit__(None, None, None)

    def step(self, statement):
        """Runs a statement, and returns the kind and text of the error that it raised, if any."""
        try:
            exec(compiled(statement), self.words)
        except (*ERRORS, NameError) as error:
            raised = type(error), f"{error} {error.__cause__ or ''}"
            self.trace.append((statement, type(error).__name__))
            return raised
        target = target_of(statement)
        self.trace.append((statement, outline(self.words[target]) if target else None))
        return None

    def finish(self):
        """Computes half of the arrays together, and reads them all."""
        arrays = [x for _, x in sorted(self.arrays.items()) if is_open(x)]
        ndx.wait(*[x for x in arrays[::2] if isinstance(x, ndx.NDArray)])
        for name, x in sorted(self.arrays.items()):
            self.trace.append((f"{name} at the end", x.dtype.name, bits(x) if is_open(x) else "closed"))
