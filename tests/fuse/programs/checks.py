"""Runs a program plainly and fused, and compares all that it or a library could see."""

import collections
import collections.abc
import contextlib
import copy
import functools
import itertools
import linecache
import math
import operator
import pickle
import random
import re
import sys
import traceback
import types
import warnings
import weakref
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ndx
from ndx._core import engine, loops
from ndx._core import fuse as core
from ndx._fuse.compiler import compile_fused

PROPS = Path(__file__).with_name("props.py")
MODULES = [collections, contextlib, copy, functools, math, operator, pickle, warnings, weakref]
ARITHMETIC_WARNING = "(overflow|invalid value|divide by zero) encountered"

tally = collections.Counter()
order = []
numbers = itertools.count()


class Mismatch(AssertionError):
    pass


def load_props(name, filename, compiler=compile):
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(filename)
    exec(compiler(PROPS.read_text(encoding="utf-8"), str(filename), "exec"), vars(module))
    module.order = order
    return module


LIB = load_props("installed_props", Path(np.__file__).parents[1] / "installed_props.py")
MINE = {False: load_props("own_props", PROPS), True: load_props("own_props", PROPS, compile_fused)}


# ---- What can be seen ----


class Numbers(NamedTuple):
    values: np.ndarray
    exact: bool


class Witness:
    """Keeps a flat list of (where, what, value). Objects are numbered in the order that they were met."""

    def __init__(self, filename):
        self.filename, self.facts, self.met, self.count = filename, [], {}, itertools.count()

    def __call__(self, values, exact=True):
        line = next((f.f_lineno for f, _ in traceback.walk_stack(None) if self.is_ours(f)), None)
        self.look(f"line {line}", values, exact)

    def is_ours(self, frame):
        return frame.f_code.co_filename == self.filename

    def look(self, where, values, exact=True):
        self.facts.append((where, "side effects", order.copy()))
        order.clear()
        for k, value in enumerate(values):
            self.describe(f"{where}, value {k}", value, exact)

    def identity(self, value):
        """Arrays are held weakly, so that their memory is used again as it would be unwatched."""
        if id(value) not in self.met or self.met[id(value)][0]() is not value:
            holder = weakref.ref(value) if isinstance(value, np.ndarray) else lambda: value
            self.met[id(value)] = holder, next(self.count)
        return self.met[id(value)][1]

    def describe(self, where, value, exact=True):
        def note(what, fact):
            self.facts.append((where, what, fact))

        def within(parts):
            for key, part in parts:
                self.describe(f"{where}[{key}]", part, exact)

        note("type", type(value).__qualname__)
        if isinstance(value, np.ndarray):
            note("dtype", value.dtype.str)
            note("shape", value.shape)
            note("values", Numbers(np.array(value), exact))
            note("identity", self.identity(value))
            note(
                "strides",
                [s for s, n in zip(value.strides, value.shape, strict=True) if n > 1 and value.size],
            )
            note("flags", [value.flags[name] for name in ("C", "F", "OWNDATA", "WRITEABLE", "ALIGNED")])
            note("base", type(value.base).__qualname__)
            if isinstance(value.base, np.ndarray):
                note("base", (self.identity(value.base), value.base.shape))
                note("offset", value.size and value.ctypes.data - value.base.ctypes.data)
            note("tag", getattr(value, "tag", None))
        elif isinstance(value, float | complex | np.number):
            note("values", Numbers(np.array(value), exact))
        elif isinstance(value, BaseException):
            self.describe_error(where, value, note)
        elif isinstance(value, tuple):
            note("length", len(value))
            within(enumerate(value[:8]))
        elif isinstance(value, list | dict) or hasattr(type(value), "gap"):
            note("identity", self.identity(value))
            parts = dict(enumerate(value)) if isinstance(value, list) else getattr(value, "__dict__", value)
            note("keys", list(parts))
            within(itertools.islice(parts.items(), 8))
        elif isinstance(value, slice):
            within([("start", value.start)])
        elif isinstance(value, types.BuiltinMethodType):
            within([("self", value.__self__)])
        elif isinstance(value, int | str | bytes | type | np.bool_ | None):
            note("value", value)

    def describe_error(self, where, error, note):
        if all(isinstance(arg, str) for arg in error.args) or isinstance(error, TypeError):
            note("message", re.sub(r"0x\w+", "", str(error)))
        else:
            self.describe(f"{where}.args", error.args)
        frames = list(traceback.walk_tb(error.__traceback__))
        ours = [(f, line) for f, line in frames if self.is_ours(f) or "props" in f.f_code.co_filename]
        if ours and type(error) is UnboundLocalError and sys.version_info < (3, 12):
            # Once code is warm, this Python joins a load to the instruction before it, and blames that one.
            ours[-1] = ours[-1][0], None
        note("lines", [(frame.f_code.co_name, line) for frame, line in ours])
        for frame, _ in ours[1:]:  # those that have ended, as a debugger would find them
            variables = frame.f_locals
            note(
                "variables",
                {name: type(variables[name]).__name__ for name in "abcmivxy" if name in variables},
            )
        note("chain", (type(error.__cause__).__name__, type(error.__context__).__name__))


def bits_of(values):
    """IEEE 754 leaves open which NaN an operation gives."""
    if values.dtype.kind == "c":
        return bits_of(values.real), bits_of(values.imag)
    if values.dtype.kind == "f":
        return np.where(np.isnan(values), np.nan, values).tobytes()
    return values.tolist() if values.dtype.hasobject else values.tobytes()


def agree(got, wanted, to_the_bit):
    if not isinstance(wanted, Numbers):
        return got == wanted
    if wanted.exact or to_the_bit or wanted.values.dtype.kind not in "fc":
        return bits_of(got.values) == bits_of(wanted.values)
    limits = np.finfo(wanted.values.dtype)
    x, y = [np.clip(each.values, -limits.max / 2, limits.max / 2) for each in (got, wanted)]
    return np.allclose(x, y, rtol=limits.eps**0.6, atol=limits.tiny * 1e3, equal_nan=True)


def compare(got, wanted, how, to_the_bit=False):
    for ours, theirs in itertools.zip_longest(got, wanted, fillvalue=("the end", "nothing", None)):
        if ours[:2] != theirs[:2] or not agree(ours[2], theirs[2], to_the_bit):
            with np.printoptions(threshold=20, precision=17):
                what = theirs[1] if ours[:2] == theirs[:2] else "course"
                raise Mismatch(
                    f"{'bits' if to_the_bit else what} differ\n{how}\nwanted {theirs}\ngot    {ours}"
                )


# ---- Running ----


class Setting(NamedTuple):
    n: int
    threshold: int
    lazy_size: int
    whole_module: bool  # as under the runner; or else only `main` is decorated


def current(setter):
    setter(value := setter(0))
    return value


def setting_for(seed):
    """Tiny arrays with the threshold forced down to or among them, or arrays around the real threshold."""
    rng = random.Random(seed)
    threshold, lazy_size = current(core.set_threshold), current(functools.partial(engine.tune, "lazy_size"))
    side = math.isqrt(threshold)
    sizes = [(4, 0, 0), (5, 0, 0), (5, 0, lazy_size), (5, 6, 0), (5, 20, 0), (19, 0, 0)]
    sizes += [(5, threshold, lazy_size)] * 2
    sizes += [(side + rng.choice([-1, 1, 2, 30]), threshold, lazy_size)] * 2
    return Setting(*rng.choice(sizes), rng.random() < 0.4)


@contextlib.contextmanager
def tuned(setting, patience):
    with contextlib.ExitStack() as stack:
        stack.callback(core.set_threshold, core.set_threshold(setting.threshold))
        stack.callback(engine.tune, "lazy_size", engine.tune("lazy_size", setting.lazy_size))
        stack.callback(core.set_patience, core.set_patience(patience))
        # Beside a run that is always fused, whose loops are compiled at once, stands one that compiles none.
        stack.callback(loops.set_warmth, loops.set_warmth(0 if patience > 2**50 else 2**60))
        yield


def inputs(seed, n):
    rng = np.random.default_rng(seed)

    def array():
        x = rng.uniform(-2, 2, (n, n)).round(rng.choice([1, 15]))
        x = x.astype(np.float32) if rng.random() < 0.1 else x
        return [x, x, x, x, np.asfortranarray(x), x[::-1], np.repeat(x, 2, axis=1)[:, ::2]][rng.integers(7)]

    arrays = [array() for _ in range(9)]
    return [arrays[rng.integers(9) if rng.random() < 0.1 else k] for k in range(9)], rng.integers(
        -4, 9, (n, n)
    )


def run(source, seed, setting, fused):
    """The facts of a run: the module's statements, and then `main` twice."""
    filename = f"/programs/program_{next(numbers)}.py"
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    witness = Witness(filename)
    mine = MINE[fused and setting.whole_module]
    LIB.witness = mine.witness = witness
    order.clear()
    (a, b, g, h, u, w, x, *items), whole = inputs(seed, setting.n)
    space = {module.__name__: module for module in MODULES}
    space |= {"__name__": "program", "np": np, "mine": mine, "lib": LIB, "see": LIB.see, "near": LIB.near}
    space |= {"order": order, "n": setting.n, "whole": whole, "g": g, "h": h}
    space |= {"o": mine.State(u, w), "items": items, "table": {"x": x}}

    def warned(message, category, file, line, *rest):
        order.append((category.__name__, str(message), file == filename and line))

    def attempt(where, action):
        try:
            result = action()
        except Exception as error:
            tally["errors"] += not fused
            witness.look(f"the error of {where}", [error])
        else:
            rounded, *exact = result if isinstance(result, tuple) and result else (result,)
            witness.look(f"z of {where}", [rounded], exact=False)
            witness.look(f"the result of {where}", exact)
        witness.look(
            f"after {where}", [a, b, *[space.get(name) for name in ["g", "h", "o", "items", "table"]]]
        )

    with warnings.catch_warnings(action="ignore"):
        code = (compile_fused if fused and setting.whole_module else compile)(source, filename, "exec")
    with warnings.catch_warnings(action="always"):
        warnings.filterwarnings("ignore", category=SyntaxWarning)
        warnings.filterwarnings("ignore", ARITHMETIC_WARNING)  # or else all would be left to NumPy
        warnings.showwarning = warned
        attempt("the module", lambda: exec(code, space))
        witness.look("the module's variables", [space.get(name) for name in "abcmivs"])
        main = space.get("main", lambda a, b: None)
        main = ndx.fuse(main) if fused and not setting.whole_module and "main" in space else main
        attempt("the first call", lambda: main(a, b))
        attempt("the second call", lambda: main(b, a))
    del linecache.cache[filename]
    return witness.facts


def count(kind, *details):
    tally[f"{kind} events"] += 1


def check(source, seed):
    """The fused and the light version must both agree with NumPy, and with each other to the bit."""
    setting = setting_for(seed)
    wanted, runs = run(source, seed, setting, fused=False), []
    for patience in (2**60, seed % 3):
        with tuned(setting, patience):
            core.observe(count if seed % 4 == 0 else None, False)
            try:
                runs.append(run(source, seed, setting, fused=True))
            finally:
                core.observe(None, False)
        compare(runs[-1], wanted, f"{setting}, patience {patience}")
    compare(*runs, f"{setting}, by patience", to_the_bit=True)
    tally["programs"] += 1
    tally["facts"] += len(wanted)
