"""Working calls of the public callables, for the sweeps that spoil one argument at a time.

A call is source text, so a fault's report can be pasted. Calls are found by trying a few values for each
parameter, which puts a new function in the sweeps with no more work. A sweep runs in a forked process, and
goes on in another after a crash or a hang.
"""

import contextlib
import functools
import inspect
import io
import itertools
import math
import mmap
import operator
import os
import random
import re
import signal
import struct
import sys
import tempfile
import traceback
import warnings
from typing import NamedTuple

import numpy as np

import ndx
from ndx._interop import bridged, shared

# ---- Calls ----


class Call(NamedTuple):
    """`template` has a `{}` for each of `arguments`. `varied` is the position of the one to spoil."""

    template: str
    arguments: tuple
    varied: int = 0

    def source(self, replacement=None):
        arguments = list(self.arguments)
        if replacement is not None:
            arguments[self.varied] = replacement
        return self.template.format(*arguments)


@functools.cache
def values(shape, dtype):
    """Positions if they are integers. A square matrix of floats is symmetric and positive definite."""
    count = np.arange(math.prod(shape)).reshape(shape)
    if np.dtype(dtype).kind in "biu":
        return (count % 3).astype(dtype)
    return np.asarray((1 + count % 4 * (4 - count % 4) / -5) / 2).astype(dtype)


def namespace(xp, **more):
    """The names that the source of a call may use."""

    def array(shape, dtype="float64"):
        return xp.array(values(shape, dtype))

    return {
        "xp": xp,
        "np": np,
        "ndx": ndx,
        "io": io,
        "operator": operator,
        "assigned": assigned,
        "A": array,
    } | more


MATRIX, VECTOR, POSITIONS = "A((3, 3))", "A((3,))", "A((3,), 'int64')"
MASK, SPARSE = "A((3,), 'bool')", "A((3, 3)).to_sparse('csr')"
ARRAYS = [MATRIX, VECTOR, POSITIONS, "A((3, 3), 'int64')", MASK, "A((3, 3, 3))", "A(())", SPARSE]
NUMBERS = ["2", "0", "1", "(3, 3)", "(0, 1)", "(2,)"]
LISTS = [f"[{MATRIX}, {MATRIX}]", f"[{POSITIONS}, {POSITIONS}]", f"[{MASK}]"]
OTHERS = ["io.BytesIO()", "(lambda *x: x[0].sum())", "ndx.Scope()", "'float32'", "'csr'", "True", "0.5"]
BY_ANNOTATION = {
    "ArrayLike|NDArray": [*ARRAYS, "0.5", "2"],
    "Sequence|Iterable|list|tuple": [*LISTS, *NUMBERS[3:]],
    r"SupportsIndex|\bint\b|Shape|Ax[ie]s|Limit": NUMBERS,
    "float|complex": ["0.5", "2"],
    "bool": ["True"],
    "DType": ["'float32'"],
}
ANYTHING = [*ARRAYS, *NUMBERS, *LISTS, *OTHERS]

RECEIVERS = {
    "NDArray": ARRAYS,
    "Scope": ["ndx.Scope()"],
    "NDList": [f"ndx.NDList({MATRIX}, {VECTOR})"],
    "NDIndex": ["ndx.NDIndex()"],
    "NDArrayIndexer": ["ndx.NDArrayIndexer()"],
    "random.Generator": ["xp.random.default_rng(0)"],
}
UNPREDICTABLE = r"random|sample_|truncated_normal|empty|\.like\(|ndx\.NDArray\("
MODULES = ["", "linalg", "fft", "special", "random", "lib.stride_tricks"]
# Raw pointers are the caller's risk, some calls change the process, and NumPy runs those over the bridge.
LEFT_OUT = {"from_pointer", "set_num_threads", "set_cache_limit", "show_config", "load_ipython_extension"}
LEFT_OUT |= {"byteswap", "choose", "dump", "dumps", "getfield", "setfield", "tofile"}

INDICES = ["2", "slice(0, 2, 1)", "(0, 1)", POSITIONS, MASK, f"({POSITIONS}, 1)", f"(slice(0, 2, 1), {MASK})"]
BINARY = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "lshift", "and_", "eq", "lt"]
BINARY += ["iadd", "ipow", "imatmul", "contains"]
WRITTEN_OUT = [
    *(
        (f"operator.{name}({{}}, {{}})", x, y)
        for name in BINARY
        for x in (POSITIONS, SPARSE)
        for y in (x, "2")
    ),
    *(("{}[{}]", x, index) for x in (MATRIX, SPARSE) for index in INDICES),
    *(("assigned({}, {}, {})", MATRIX, index, value) for index in INDICES for value in ("0.5", "A(())")),
    ("assigned({}, {}, {})", MATRIX, POSITIONS, MATRIX),
    ("assigned({}.flat, {}, {})", MATRIX, POSITIONS, VECTOR),
    ("{}.flat[{}]", MATRIX, "2"),
    ("{}.get('{{}}:, {{}}', {}, {})", MATRIX, "1", POSITIONS),
    ("{}.gather_nd({})", MATRIX, "A((2, 3), 'int64')"),
    ("{}.stft({}, {}, window={})", "A((9,))", "3", "1", VECTOR),
    ("{}.tile({}, {})", MATRIX, "2", "1"),
    ("{}.tile(shape={})", MATRIX, "(6, 6)"),
    ("{}.repeat_axes({}, {})", MATRIX, "2", "1"),
    ("{}.repeat_axes(shape={})", MATRIX, "(6, 6)"),
    ("{}.complex().view_as_real()", "A((3, 2))"),
    ("(x := {}).with_data(x.data)", SPARSE),
    ("xp.arange({}, {}, {})", "0", "2", "1"),
    ("xp.arange({}, {}, {})", "0.5", "2", "0.5"),
    ("xp.eye({}, {}, {})", "2", "2", "1"),
    ("ndx.Scope().create({})", MATRIX),
    ("ndx.Scope().create({}, {})", VECTOR, "(3, 1)"),
    ("ndx.NDArrayIndexer().set_scalar({}, {}, {})", MATRIX, "(0, 1)", "0.5"),
    ("{}.view({})", MATRIX, "'int32'"),
    ("setattr({}, 'real', {})", MATRIX, VECTOR),
    ("xp.add.at({}, {}, {})", VECTOR, POSITIONS, VECTOR),
    ("xp.add.reduce({}, {})", MATRIX, "1"),
    ("xp.add.accumulate({}, {})", MATRIX, "1"),
    ("xp.add.outer({}, {})", MATRIX, VECTOR),
    ("xp.einsum('ij,jk->ik', {}, {})", MATRIX, MATRIX),
    ("xp.einsum({}, {}, {}, {})", MATRIX, "(0, 1)", VECTOR, "(1,)"),
    ("xp.block({})", f"[[{MATRIX}, {MATRIX}]]"),
    ("xp.r_[{}, {}]", "slice(0, 2, 1)", VECTOR),
    ("xp.mgrid[{}, {}]", "slice(0, 2, 1)", "slice(0, 2, 1)"),
    ("xp.frombuffer(bytes(32), 'int16', {}, {})", "2", "2"),
    ("xp.lib.stride_tricks.as_strided({}, {}, {})", MATRIX, "(2, 2)", "(8, 8)"),
    *(
        (f"xp.pad({{}}, {{}}, {mode!r})", MATRIX, "(1, 2)")
        for mode in ("edge", "reflect", "symmetric", "wrap")
    ),
    ("np.add({}, {})", MATRIX, MATRIX),
    ("np.concatenate([A((3, 3)), {}], {})", MATRIX, "1"),
    ("ndx.NDArray({})", "(3, 3)"),
    ("ndx.Scope(limit={})", "2"),
    ("ndx.fuse(lambda x, y: (x + 1, y))({}, {})", "np.ones(3)", LISTS[0]),
    ("ndx.fuse(lambda x, y: x + y)({}, {})", MATRIX, VECTOR),
    ("ndx.scoped(lambda x: x)({})", LISTS[0]),
    ("ndx.grad(lambda x, y: (x[0] * y).sum())({}, {})", LISTS[0], VECTOR),
    ("ndx.vjp(lambda x: x * x, {})[1]({})", VECTOR, VECTOR),
    ("ndx.save_safetensors(io.BytesIO(), dict(x={}))", MATRIX),
    ("ndx.sparse.csr({}, {}, {}, {})", VECTOR, "(0, 1, 3)", POSITIONS, "(2, 3)"),
    ("ndx.sparse.coo({}, {}, {})", VECTOR, LISTS[1], "(3, 3)"),
    ("ndx.sparse.row_sparse({}, {}, {})", MATRIX, POSITIONS, "(4, 3)"),
    *(
        (f"ndx.sparse.coo({VECTOR}, {LISTS[1]}, {{}}){use}", "(3, 3)")
        for use in (
            ".T",
            ".sum()",
            ".sum(0)",
            ".to_sparse('csr')",
            ".to_sparse('row_sparse')",
            ".to_dense()",
            "[1]",
        )
    ),
]


def assigned(x, index, value):
    x[index] = value
    return x


def works(source):
    try:
        with ndx.Scope():
            eval(source, namespace(ndx))
    except Exception:
        return False
    return True


def candidates(parameter):
    text = str(parameter.annotation)
    found = [value for pattern, some in BY_ANNOTATION.items() if re.search(pattern, text) for value in some]
    return list(dict.fromkeys(found)) if found and "Any" not in text else ANYTHING


def parameters_of(member):
    if isinstance(member, ndx._core.ufunc):
        member = [lambda x: 0, lambda x, y: 0, lambda x, y, z: 0][member.nin - 1]
        options = inspect.signature(lambda *, out=0, where=0: 0).parameters.values()
        return [*inspect.signature(member).parameters.values(), *options]
    try:
        return list(inspect.signature(member).parameters.values())
    except ValueError:
        return list(inspect.signature(lambda *args: 0).parameters.values())


def first_working(template, choices):
    """The arguments that work, trying the earlier choices first."""
    ranks = itertools.product(*(range(len(some)) for some in choices))
    for rank in sorted(ranks, key=sum)[:600]:
        arguments = tuple(some[k] for some, k in zip(choices, rank, strict=True))
        if works(template.format(*arguments)):
            return arguments
    return None


def found_calls(callee, parameters, receivers):
    """For each parameter, a call with each kind of value that works there."""
    required = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    several = [p for p in parameters if p.kind == p.VAR_POSITIONAL]
    for given in [required + several * count for count in (2, 1, 3, 0)] if several else [required]:
        choices = [receivers] * bool(receivers) + [candidates(p) for p in given]
        opening = f"{callee}({'{}, ' * len(given)}"
        if len(choices) < 5 and (arguments := first_working(opening + ")", choices)) is not None:
            break
    else:
        return
    trials = [(Call(opening + ")", arguments, k), some) for k, some in enumerate(choices)]
    for p in parameters:
        if p.default is not p.empty:
            template = opening + ("{})" if p.kind == p.POSITIONAL_ONLY else p.name + "={})")
            trials.append((Call(template, (*arguments, ""), len(arguments)), candidates(p)))
    for call, some in trials:
        kinds = set()
        for value in some:
            kind = re.sub(r"\d+(?![\d.'])", "0", value)
            if kind not in kinds and works(call.source(value)):
                kinds.add(kind)
                before, after = call.arguments[: call.varied], call.arguments[call.varied + 1 :]
                yield call._replace(arguments=(*before, value, *after))


def summary(result):
    """A result as plain values that compare. Of a large array, only the shape and the dtype."""
    if isinstance(result, tuple | list):
        return [summary(item) for item in result[:100]]
    if isinstance(result, bool | int | float | complex):
        return [(), "number", np.array(result, "complex128")]
    if not isinstance(result, ndx.NDArray | np.ndarray | np.generic) or result.dtype.kind not in "biufc":
        return None
    if max((result.size, *result.shape)) > 10_000:
        return [result.shape, result.dtype.name]
    a = np.array(result.to_dense() if getattr(result, "is_sparse", False) else result)
    return [a.shape, a.dtype.name if a.ndim else "number", a]


def agree(one, other):
    """Whether two summaries do."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(agree, one, other))
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        return np.allclose(one, other, rtol=1e-5, atol=1e-6, equal_nan=True)
    return type(one) is type(other) and one == other


def written_calls(template, *arguments):
    if works(template.format(*arguments)):
        yield from (Call(template, arguments, k) for k in range(len(arguments)))


def subjects():
    """For each public callable, a function that gives its calls."""
    found = {}
    for path in [*MODULES, *RECEIVERS]:
        space = operator.attrgetter(path)(ndx) if path else ndx
        receivers, seen = RECEIVERS.get(path), set()
        for name in sorted(getattr(space, "__all__", dir(space))):
            member = getattr(space, name)
            is_numpys = (not path and name in shared.__all__ + bridged.__all__) or isinstance(member, type)
            if name[0] == "_" or name in LEFT_OUT or is_numpys or not callable(member) or member in seen:
                continue
            seen.add(member)
            is_static = isinstance(inspect.getattr_static(space, name, None), staticmethod)
            parameters = parameters_of(member)
            if receivers and not is_static and parameters[0].kind != parameters[0].VAR_POSITIONAL:
                del parameters[0]
            label = f"{path}.{name}".lstrip(".")
            callee = f"{{}}.{name}" if receivers else f"xp.{label}"
            found[label] = functools.partial(found_calls, callee, parameters, receivers)
    for template, *arguments in WRITTEN_OUT:
        found[template.format(*arguments)] = functools.partial(written_calls, template, *arguments)
    return found


# ---- Sweeps ----

HANG_SECONDS = float(os.environ.get("HANG_SECONDS", 20))


class Progress:
    """Where a sweep is, in memory that outlives its process."""

    FORM = struct.Struct("4q2?256p")

    def __init__(self):
        self.memory = mmap.mmap(-1, self.FORM.size)
        self.load()

    def load(self):
        *fields, source = self.FORM.unpack(self.memory)
        self.subject, self.case, self.tried, self.faults, self.may_hang, self.may_crash = fields
        self.source = source.decode()

    def store(self):
        fields = self.subject, self.case, self.tried, self.faults, self.may_hang, self.may_crash
        self.FORM.pack_into(self.memory, 0, *fields, self.source.encode())

    def allow(self, seconds=HANG_SECONDS, may_hang=False, may_crash=False):
        """Ends the process after so much more processor time."""
        self.may_hang, self.may_crash = may_hang, may_crash
        self.store()
        signal.setitimer(signal.ITIMER_PROF, seconds)

    @contextlib.contextmanager
    def excusing(self, seconds, crash=True):
        """For a step that is given up after `seconds`, with the rest of its case, and no fault."""
        self.allow(seconds, True, crash)
        yield
        self.allow()

    def report(self, fault):
        print(f"{self.source}: {fault}", file=sys.stderr, flush=True)
        self.faults += 1
        self.store()


def work(chosen, cases_of, progress, share):
    for name, calls in chosen[progress.subject :]:
        progress.source = f"finding the calls of {name}"
        progress.allow(60)
        rng = random.Random(name)
        cases = [case for case in cases_of(list(calls()), rng) if rng.random() < share]
        for source, check in cases[progress.case :]:
            progress.source = source
            progress.case += 1
            progress.tried += 1
            progress.allow()
            try:
                check(progress)
            except AssertionError as fault:
                progress.report(str(fault)[:300])
        progress.subject, progress.case = progress.subject + 1, 0
    progress.store()


def sweep(cases_of, share=1, pattern="", every=1):
    """Runs a share of the cases of every so many callables whose names match, and exits.

    `cases_of(calls, rng)` gives pairs of a source text and a check, which takes the `Progress`.
    """
    chosen = [(name, calls) for name, calls in subjects().items() if re.search(pattern, name)][::every]
    progress = Progress()
    warnings.simplefilter("ignore")
    ndx.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        while progress.subject < len(chosen):
            if not (child := os.fork()):
                try:
                    work(chosen, cases_of, progress, float(share))
                except BaseException:
                    traceback.print_exc()
                    os._exit(1)
                os._exit(0)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            progress.load()
            hung = status == -signal.SIGPROF
            if status and not (progress.may_hang if hung else progress.may_crash):
                progress.report("hangs" if hung else f"ends the process with {status}")
            if progress.source.startswith("finding") and status:
                progress.subject, progress.case = progress.subject + 1, 0
    print(f"{progress.tried} cases of {len(chosen)} callables, {progress.faults} faults")
    sys.exit(progress.faults > 0 or not progress.tried)
