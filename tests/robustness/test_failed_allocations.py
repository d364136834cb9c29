"""Fails each allocation of a piece of work in turn. The work must raise MemoryError or give its usual bits,
leak nothing, leave its inputs as they were, and succeed when tried again.

NDX_FAULT_TRIALS=all tries every allocation; a number tries so many of each piece of work, chosen by a seed.
"""

import contextlib
import copy
import functools
import gc
import io
import itertools
import operator
import os
import pickle
import random
import sys
from collections.abc import Mapping

import numpy as np
import pytest

import ndx
from ndx._core import engine
from tests.derivatives import test_gradient_rules as rules
from tests.ops.test_every_operation import FAMILIES
from tests.sparse import test_sparse_gradients as sparse_rules
from tests.support import large_work, lay_out, sample, threads, tuned

TRIALS = os.environ.get("NDX_FAULT_TRIALS")
NEVER = 1 << 62
forget_names = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache

# ---- The sweep ----


def digest(value):
    """Plain data that is equal only for results with the same bits."""
    if isinstance(value, ndx.NDArray) and value.is_sparse:
        return value.sparse_format, digest(value.data), digest(value.indices)
    if isinstance(value, ndx.NDArray | np.ndarray | np.generic):
        return value.shape, value.dtype.name, value.tobytes()
    if isinstance(value, list | tuple):
        return [digest(item) for item in value]
    if isinstance(value, io.IOBase | ndx.Scope):
        return None
    return value.tobytes() if isinstance(value, memoryview) else repr(value)


def arrays_in(value):
    if isinstance(value, list | tuple):
        return [x for item in value for x in arrays_in(item)]
    return [value] if isinstance(value, ndx.NDArray) else []


# NumPy's generators leak references to the dtypes int64 and float64.
SHARED = [ndx.NDArray, ndx.Scope, ndx.Scope.system(), np.ndarray, *map(np.dtype, "?ifFD")]


def holdings():
    """What the core holds, and then what Python does: its blocks, and references to things that never die."""
    forget_names()
    gc.collect()
    usage = ndx.memory()
    core = engine.allocated_bytes(), usage.live_bytes, usage.arrays
    return *core, sys.getallocatedblocks() + sum(map(sys.getrefcount, SHARED))


def assert_no_leak(function, argument):
    """Python's and NumPy's own caches fill, but only a leak grows every time."""
    seen = np.zeros((2, 4), int)  # which, unlike Python's numbers, takes no more blocks as it fills
    for turn in range(30):
        if turn:
            function(argument)
        seen[0] = seen[1]
        seen[1] = holdings()
        assert not turn or np.array_equal(seen[0, :3], seen[1, :3]), f"the core leaks at one of {argument}"
        if turn and seen[1, 3] <= seen[0, 3]:
            return
    raise AssertionError(f"Python objects leak at one of {argument}")


def attempt(work, inputs, arm, n):
    """The computed result or MemoryError, and how many allocations were still to come before the nth."""
    arm(n)
    try:
        result = work(*inputs)
        if result is not None:
            ndx.wait(*arrays_in(result))
    except MemoryError:
        result = MemoryError
    finally:
        left = engine.fail_nth_allocation(0)
    return result, left


@contextlib.contextmanager
def noting(text):
    try:
        yield
    except Exception as error:
        error.add_note(text)
        raise


def sweep(work, make, trials=3):
    """`make()` gives the arguments. Work that writes them must do so in one call, and return None."""
    before, inputs = digest(make()), make()
    engine.allocated_bytes()  # which empties the caches, as before each trial
    result, left = attempt(work, inputs, engine.fail_nth_allocation, NEVER)
    assert result is not MemoryError
    count, want = NEVER - left, digest((result, inputs))
    del result, inputs

    def trial(arm, n):
        with noting(f"after {arm.__name__}({n}), of {count}"):
            inputs = make()
            result, left = attempt(work, inputs, arm, n)
            if result is MemoryError:
                assert digest(inputs) == before, "the inputs changed"
                result = work(*inputs)
            assert digest((result, inputs)) == want, "the result is wrong"
            return left

    def fail_each(chosen):
        for n in chosen:
            engine.allocated_bytes()
            # If nothing was asked for after the nth, it is all one whether the fault lasts.
            if trial(engine.fail_from_nth_allocation, n) != -1:
                engine.allocated_bytes()
                trial(engine.fail_nth_allocation, n)

    chosen = range(1, count + 1)
    if TRIALS != "all":
        chosen = random.Random(count).sample(chosen, min(count, int(TRIALS or trials)))
    for start in range(0, len(chosen), 16):
        assert_no_leak(fail_each, chosen[start : start + 16])
    return count


@pytest.fixture(scope="module", autouse=True)
def quick_collections():
    gc.collect()
    gc.freeze()
    yield
    gc.unfreeze()


@contextlib.contextmanager
def as_if_large():
    """Pending work, machine code, bands and several threads."""
    with threads(3), tuned(lazy_size=0, jit_work=0, task_size=64, cost_scale=1000, stream_bytes=0):
        yield


@pytest.fixture(params=["small", "large"])
def either_path(request):
    with as_if_large() if request.param == "large" else contextlib.nullcontext():
        yield


def test_the_sweep_sees_each_kind_of_fault():
    kept = []

    def careless(mistake):
        def work(x):
            try:
                return x[1:] + 1
            except MemoryError:
                engine.fail_nth_allocation(0)
                return mistake(x)

        return work

    def leak(x, item):
        kept.append(item)
        return x[1:] + 1

    def spoil(x):
        x[0] = 7
        raise MemoryError

    for complaint, mistake in [
        ("result is wrong", lambda x: x[1:]),
        ("inputs changed", spoil),
        ("core leaks", lambda x: leak(x, x.sum())),
        ("objects leak", lambda x: leak(x, object() if sys.getallocatedblocks() else ndx.Scope)),
    ]:
        with pytest.raises(AssertionError, match=complaint):
            sweep(careless(mistake), lambda: [ndx.arange(4)], 20)


# ---- Every operation ----


def accepted(case, shapes, dtypes, layout):
    """Makes the first of these inputs that the case takes."""
    for shape in shapes:
        for dtype in [dtype for dtype in dtypes if dtype in case.dtypes] or case.dtypes[:1]:
            make = functools.partial(lambda *like: lay_out(sample(*like), layout)[:1], shape, dtype)
            with contextlib.suppress(ArithmeticError, LookupError, MemoryError, TypeError, ValueError):
                case.run(*make())
                return make
    raise AssertionError("the case takes none of the inputs")


TINY, WIDE = [(4, 4), (7,), (2, 3, 3), ()], [(9, 70), (18, 18)]
VARIANTS = {
    "small": (contextlib.nullcontext, TINY, ["float64", "int32"], "c"),
    "borrowed": (contextlib.nullcontext, TINY, ["int16", "complex64", "float32"], "unaligned"),
    "pending": (as_if_large, TINY, ["complex128", "float64", "int32"], "pending"),
    "threaded": (as_if_large, WIDE + TINY, ["float32", "int32"], "strided"),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_every_operation(family):
    for index, case in enumerate(FAMILIES[family]):
        for variant in VARIANTS if TRIALS else [list(VARIANTS)[index % len(VARIANTS)]]:
            setting, shapes, dtypes, layout = VARIANTS[variant]
            with setting(), noting(f"in {case.names}, {variant}"):
                sweep(case.run, accepted(case, [*shapes, case.large], dtypes, layout), 2)


def sweep_each(table, make, trials=3):
    for name, work in table.items():
        with noting(f"in {name}"):
            assert sweep(work, make, trials), "it allocates nothing"


def test_what_only_a_large_input_does():
    x = large_work.operand()
    with threads(3):
        sweep_each(large_work.WORK, lambda: [x], 1)


# ---- Writes ----


def put(index, value=lambda x, y: y[0, 0]):
    return lambda x, y, *_: x.__setitem__(index, value(x, y))


def in_place(function):
    def write(x, y, *_):
        function(x, y)

    return write


CHOSEN = sample((5, 5), seed=3) > 0
WRITES = {
    "whole": put(..., lambda x, y: y),
    "element": put((1, 2)),
    "formula": put(slice(1, None), lambda x, y: ndx.exp(y[1:]) - y.mean()),
    "overlap": put(slice(1, None), lambda x, y: x[:-1] * 2),
    "transpose": put(..., lambda x, y: x.T),
    "list": put(0, lambda x, y: [1, 2, 3, 4, 5]),
    "positions": put(([0, 3, 0], slice(None)), lambda x, y: x[:3]),
    "mask": put(sample((5, 5)) > 0),
    "selections": put(CHOSEN, lambda x, y: x[CHOSEN] * y[CHOSEN] + 1),
    "roll": put(..., lambda x, y: ndx.roll(x, 1, 1) + ndx.roll(y, (1, 1), (0, 1))),
    "lookup": put(..., lambda x, y: x[0][(y > 0) * 3] + 1),
    "mask and positions": put((np.arange(5) < 2, [1]), lambda x, y: ndx.pad(y[0, :1], (0, 1), "wrap")),
    "operator": in_place(lambda x, y: x.__iadd__(y)),
    "operator with NumPy": in_place(lambda x, y: x.__imul__(np.arange(5.0))),
    "product": in_place(lambda x, y: x.__imatmul__(y)),
    "method": in_place(lambda x, y: x.subi(y)),
    "out": in_place(lambda x, y: ndx.add(x, y, out=x)),
    "out and where": in_place(lambda x, y: ndx.add(x, y, out=x, where=y > 0)),
    "reduction's out": in_place(lambda x, y: ndx.sum(x * y, 0, out=x[0])),
    "transform's out": in_place(lambda x, y: ndx.fft.irfft(x[:, :3], 5, out=x)),
    "at": in_place(lambda x, y: ndx.add.at(x, ([0, 2, 0], slice(None)), y[0])),
    "sort": in_place(lambda x, y: x.sort(0)),
    "partition": in_place(lambda x, y: x.partition(2)),
    "fill": in_place(lambda x, y: x.fill(3)),
    "put": in_place(lambda x, y: x.put([1, 7], y[0, :2])),
    "sparse": in_place(lambda x, y: x.__isub__(y.to_sparse("csr"))),
    "export": lambda x, *_: np.asarray(x).fill(1),
}


@pytest.mark.parametrize("layout", ["c", "pending", "borrowed"])
def test_a_write_happens_whole_or_not_at_all(layout, either_path):
    def make():
        x, y = (lay_out(sample((5, 5), seed=seed), layout)[0] for seed in range(2))
        with tuned(lazy_size=0):
            return x, y, ndx.sin(x) + x.sum(0)  # work that must not see the write

    sweep_each(WRITES, make)


# ---- Scopes, and memory that is shared ----


def nested_scopes(x):
    with ndx.Scope("outer", limit="1MB") as scope, ndx.debug():
        a = scope.ones(100) + x.sum()
        a.name = a.uid
        with ndx.Scope() as inner, ndx.Collector.manual():
            a.temp_attach(inner)
            b = a * 2
            b.intern(a + b)
            b.attach(scope)
        return scope.keep([b * 2, b.sum(), b[1:]])


def over_budget(x):
    with ndx.Scope(limit=1000) as scope:
        scope.add(io.BytesIO())
        with contextlib.suppress(ndx.BudgetError):
            ndx.wait(ndx.ones(1000) * x.sum())
        return scope.keep(x + 1)


@ndx.scoped
def yielding(x):
    for k in range(2):
        yield x * k + 1


def fused(x):
    a, stored = x.to_numpy().copy(), []

    def function(wrapper):
        stored.append(wrapper * 2)
        return np.exp(wrapper).sum(0)

    result = ndx.fuse(function)(a)
    a[...] = 0
    return result, stored


class Adapted(ndx.NDArrayAdapter):
    shape, dtype = (5,), np.dtype(float)

    def __array__(self, dtype=None, copy=None):
        return np.arange(5.0)


def test_scopes_and_sharing(either_path):
    table = {
        "nested": nested_scopes,
        "budget": over_budget,
        "scoped": ndx.scoped(lambda x: (x + 1) * (x - 1)),
        "generator": lambda x: list(yielding(x)),
        "collector": lambda x: ndx.Collector.auto().with_scope(lambda: (x + 1).T * 2),
        "fuse": fused,
        "adapter": lambda x: x * Adapted(),
        "many borrowed": lambda x: ndx.stack([ndx.asarray(np.full(3, k)) for k in range(20)]) + 1,
        "buffer": lambda x: (memoryview(x + 1).tobytes(), np.frombuffer(x * 2)),
        "DLPack": lambda x: (ndx.from_dlpack(x + 1), ndx.from_dlpack(x[::-1]), ndx.from_dlpack(np.ones(3))),
        "copy": lambda x: copy.deepcopy(x + 1),
        "explain": lambda x: ndx.explain(x.T + x.sum(0)).passes,
        "fromiter": lambda x: ndx.fromiter([x.sum(), x.max()], float),
        "random": lambda x: ndx.random.default_rng(0).normal(x),
        "lists": lambda x: (ndx.array([x[0], [1, 2, 3, 4, 5]]).tolist(), ndx.array([x.sum(), x.max(), 1])),
    }
    sweep_each(table, lambda: [ndx.array(sample((5, 5)))], 30)


def test_work_that_outlives_a_failed_fuse_does_not_see_later_writes():
    stored = []
    fused = ndx.fuse(lambda x: stored.append(x * 2))
    for n in itertools.count(1):
        a = np.ones(20_000)
        _, left = attempt(fused, [a], engine.fail_nth_allocation, n)
        a[:] = 0
        assert not stored or stored.pop()[0] == 2
        if left:
            break


# ---- Sparse arrays ----


@pytest.mark.parametrize("fmt", sparse_rules.FORMATS)
def test_sparse_arrays(fmt, either_path):
    table = sparse_rules.FORMULAS | {
        "made": lambda x, d: [
            ndx.sparse.csr([1.0, 2, 3], [0, 3, 3, 3], [2, 1, 2], (3, 4)),
            ndx.sparse.coo(d[0], [[1, 0, 1, 2], [3, 0, 3, 1]], (3, 4)),
            ndx.sparse.row_sparse(d[:3], [4, 0, 4], (5, 4)),
        ],
        "converted": lambda x, d: [y.to_sparse(to) for y in (x, d) for to in sparse_rules.FORMATS],
        "parts": lambda x, d: [x[2], x[0, 1], x.indices, x.zeros_like(), x.astype("float32"), x.copy()],
        "new pattern": in_place(lambda x, d: x.__iadd__(x[::-1])),
        "scaled": in_place(lambda x, d: x.__imul__(d)),
        "pickle": lambda x, d: pickle.loads(pickle.dumps(x)),
    }
    sweep_each(table, lambda: sparse_rules.operands(fmt)[::2], 2)


# ---- Gradients ----


def sweep_derivatives(loss, make, trials=1):
    """`loss` takes a list of arrays."""
    first = ndx.grad(loss)
    second = ndx.grad(lambda xs: sum((g * g).real.sum() for g in first(xs)))
    sweep(lambda *xs: first(list(xs)), make, trials)
    sweep(lambda *xs: second(list(xs)), make, trials)
    sweep(lambda *xs: ndx.jvp(loss, list(xs), list(xs)), make, trials)


def sweep_rule(function, points):
    def loss(xs):
        return sum(ndx.sin(y).real.sum() for y in rules.as_list(function(*xs)))

    sweep_derivatives(loss, lambda: [ndx.array(x) for x in points])


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_every_gradient_rule(dtype):
    share = slice(None, None, 1 if TRIALS else 2 if dtype == "float64" else 5)
    with as_if_large() if dtype == "complex128" else contextlib.nullcontext():
        for name, _ in [row for row in rules.DIFFERENTIABLE if row[1] == dtype][share]:
            with noting(f"in {name}"):
                sweep_rule(*rules.table_case(name, dtype))
        for name, _ in [row for row in rules.CASES if row[1] == dtype][share]:
            function, _, points = rules.case(name, dtype)
            with noting(f"in {name}"):
                sweep_rule(functools.partial(function, ndx), points)


@pytest.mark.parametrize("fmt", sparse_rules.FORMATS)
def test_sparse_gradients(fmt):
    table = {name: ndx.grad(sparse_rules.loss_of(f), (0, 1)) for name, f in sparse_rules.FORMULAS.items()}
    sweep_each(table, lambda: sparse_rules.operands(fmt)[::2], 2)


def training_step(x, w):
    x, w = x.copy(), w.copy()
    x.attach_gradient()
    w.attach_gradient("row_sparse")
    with ndx.GradientCollector() as collector:
        y = x @ (w[[1, 1, 0, 3]] * w[2]) + w.sum()
        collector.backward(y, retain_graph=True)
        collector.backward(y.sum() + w[[4]].sum())
    w -= w.grad
    return x.grad, w


def test_collectors_and_custom_rules(either_path):
    cube = ndx.custom_vjp(lambda x: x**3)
    cube.defvjp(lambda x: (x**3, x), lambda x, g: 3 * x * x * g)
    sweep(training_step, lambda: sparse_rules.operands("csr")[::2], 20)
    sweep(lambda x: ndx.vjp(ndx.tanh, x)[1](x), lambda: [ndx.arange(3.0)], 10)
    sweep_derivatives(lambda xs: cube(xs[0]).sum(), lambda: [ndx.asarray(np.arange(3.0))], 20)


# ---- Files ----

FORMATS = {
    "npy": lambda path, x: ndx.save(path, x.T),
    "big-endian.npy": lambda path, x: np.save(path, np.asarray(x).astype(">f4")),
    "npz": lambda path, x: ndx.savez(path, x, x[0] > 0),
    "deflated.npz": lambda path, x: ndx.savez_compressed(path, x, x[0] > 0),
    "safetensors": lambda path, x: ndx.save_safetensors(path, {"x": x, "y": x.T + 1}),
    "record": lambda path, x: path.write_bytes(x.encode()),
    "sparse record": lambda path, x: path.write_bytes(x.to_sparse("csr").encode()),
    "list": lambda path, x: path.write_bytes(ndx.NDList(x, x + 1).encode()),
}


@pytest.mark.parametrize("name", FORMATS)
def test_saving_and_loading(name, tmp_path, either_path):
    path = tmp_path / f"file.{name}"
    sweep(lambda x: FORMATS[name](path, x), lambda: [lay_out(sample((9, 11)), "pending")[0]])

    def whole(found):
        return dict(found) if isinstance(found, Mapping) else found

    table = {
        "path": lambda: whole(ndx.load(path)),
        "stream": lambda: whole(ndx.load(io.BytesIO(path.read_bytes()))),
        "mapped": lambda: whole(ndx.load(path, mmap=True)),
    }
    sweep_each(table, list)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("protocol", [2, 5])
def test_pickles(protocol, either_path):
    def out_of_band(x):
        buffers = []
        return pickle.loads(pickle.dumps(x + 1, 5, buffer_callback=buffers.append), buffers=buffers)

    table = {"in band": lambda x: pickle.loads(pickle.dumps([x.T, x[::2], x.sum()], protocol))}
    sweep_each(table | {"out of band": out_of_band}, lambda: [ndx.array(sample((9, 11)))])


# ---- Python's own allocations ----


def test_the_binding_bears_a_failure_of_pythons_allocator(either_path):
    """Only calls that run no Python code and compute nothing in NumPy: those two do not always bear it."""
    testcapi = pytest.importorskip("_testcapi")
    core, scope = ndx._core, ndx.Scope()
    x, a = ndx.array(sample((300, 3))), sample(3)
    calls = [
        (operator.add, x, a),
        (operator.mul, x, [1, 2, 1 << 40]),
        (operator.matmul, x.T, x),
        (operator.getitem, x, (slice(1, None), None, [0, 2])),
        (operator.setitem, x.copy(), (..., 1), 5),
        (divmod, x, 2.5),
        (ndx.exp, x),
        (getattr, x, "shape"),
        (getattr, x, "uid"),
        (ndx.NDArray.tolist, x[:5].astype(complex)),
        (ndx.NDArray.to_numpy, x[1:]),
        (memoryview, x[2:]),
        (core.arrays.asarray, a, None),
        (engine.explain, [x + 1]),
        (core.gradients.open_tape, True),
        (core.scopes.memory,),
        (ndx.Scope, "name"),
        (scope.new_sub_manager,),
        (scope.add, io.BytesIO()),
        (list, scope),
        (repr, scope),
        (ndx.Scope.system()._largest, 3),
    ]
    failures = 0

    def fail_each(call):
        nonlocal failures
        function, arguments = call[0], call[1:]
        for n in range(60):
            try:
                testcapi.set_nomemory(n, n + 1)
                function(*arguments)
            except MemoryError:
                failures += 1
            finally:
                testcapi.remove_mem_hooks()

    for call in calls:
        with noting(f"in {call[0]}"):
            call[0](*call[1:])
            assert_no_leak(fail_each, call)
    scope.close()
    assert failures > len(calls)
