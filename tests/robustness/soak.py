"""Mixed operations on four threads, each checked, in rounds. After the first rounds, nothing may grow.

`python -m tests.robustness.soak 1000000` runs that many, and prints what it measured after each round.
"""

import concurrent.futures
import contextlib
import gc
import io
import pickle
import random
import resource
import sys
import types
import warnings

import numpy as np

import ndx
from tests.robustness.programs.interpreter import CASES, bits, leaves
from tests.support import DTYPES, sample

THREADS, ROUNDS, WARM_ROUNDS = 4, 10, 2
SMALL, LAZY, THREADED = (3, 4), (96, 128), (512, 400)
# NumPy 2.4 itself leaks a reference to float64 in np.ones(shape), so what runs here names its dtype.
WATCHED = {
    **{repr(constant): constant for constant in (None, True, False, ..., NotImplemented, ())},
    **{name: np.dtype(name) for name in DTYPES},
    **{kind.__name__: kind for kind in (ndx.NDArray, ndx.Scope, ndx.ufunc, np.ndarray, ndx.NDList)},
    **{kind.__name__: kind for kind in (ValueError, TypeError, IndexError, ndx.ClosedError, ndx.BudgetError)},
}
# How much each measure may grow: far less than one object or reference for each call of any one operation.
SLACK = {
    "resident kB": 10_000,
    "live bytes": 0,
    "arrays": 0,
    "core bytes": 0,
    "Python blocks": 100,
    "objects": 10,
}
SLACK |= dict.fromkeys(WATCHED, 20)


def same(x, a):
    assert np.array_equal(x, a), (x, a)


@contextlib.contextmanager
def refused(kind):
    try:
        yield
    except kind:
        return
    raise AssertionError(f"no {kind.__name__}")


class Commons:
    """What all threads use, for one shape. Its values are whole numbers, so that any sum is exact."""

    def __init__(self, shape):
        self.a = np.random.default_rng(0).integers(-3, 4, shape).astype(float)
        self.x, self.scope = ndx.array(self.a), ndx.Scope("commons")
        self.sparse = self.x.to_sparse("CSR")
        self.pending = self.handed = (1, self.x)
        self.rows, self.woven = ndx.zeros((THREADS, *shape)), ndx.zeros(shape)
        self.masks = [ndx.arange(self.a.size).reshape(shape) % THREADS == k for k in range(THREADS)]
        self.counts = np.zeros((2, THREADS))


# ---- The operations. Each gets the commons `c`, its thread's number `t`, and a small whole number `k`. ----


def arithmetic(c, t, k):
    y = ndx.maximum(c.x * k + 1, c.x).astype("float32")
    y[0] -= 2
    assert y.sum() == np.maximum(c.a * k + 1, c.a).sum() - 2 * c.a.shape[1]


def products_and_order(c, t, k):
    same(ndx.sort(c.x @ c.x[k % 3])[::-1].cumsum(), np.sort(c.a @ c.a[k % 3])[::-1].cumsum())


def indexing(c, t, k):
    y = c.x.copy()
    y[y > 1], y[[0, 2]] = k, c.x[1]
    assert y[2, -1] == c.a[1, -1] and y[1].tolist() == np.where(c.a[1] > 1, k, c.a[1]).tolist()


def shared_pending_work(c, t, k):
    (factor, y), c.pending = c.pending, (k, c.x * k)
    assert (y + 1).max() == 1 + factor * c.a.max() and y[1, 1] == factor * c.a[1, 1]


def shared_rows(c, t, k):
    before = c.rows[t] + 0
    c.rows[t] += k
    c.counts[0, t] += k
    assert (c.rows[t] - before).min() == k and c.rows[t].max() == c.counts[0, t]


def shared_masks(c, t, k):
    ndx.add(c.woven, k, out=c.woven, where=c.masks[t])
    c.counts[1, t] += k
    assert (c.woven[c.masks[t]] == c.counts[1, t]).all()


def scopes(c, t, k):
    with ndx.Scope(limit="1GB") as outer:
        with ndx.Scope() as inner:
            part = c.x + k
            ndx.wait(part)
            kept = inner.keep(part * 2)
        result = outer.keep(kept - 1)
    assert part.is_released and kept.is_released and result.sum() == (2 * (c.a + k) - 1).sum()


def handing_over(c, t, k):
    with c.scope.new_sub_manager() as own:
        mine = own.keep(own.full(c.a.shape, k, "float64") * c.x)
    (factor, theirs), c.handed = c.handed, (k, mine)
    assert theirs.min() == factor * c.a.min()


def transformations(c, t, k):
    same(ndx.grad(lambda x: (x[1:] * x[:-1]).sum() * k)(c.x)[0], k * c.a[1])
    assert ndx.grad(ndx.grad(lambda s: s * s * s))(float(k)) == 6 * k


def collectors(c, t, k):
    w = ndx.full(c.a.shape[1], float(k))
    w.attach_gradient()
    with ndx.GradientCollector() as collector:
        y = c.x @ w
        y[0] = 0
        if k > 1:  # otherwise the record is dropped unused
            collector.backward(y.sum())
            same(w.grad, c.a[1:].sum(0))


def sparse(c, t, k):
    s = (c.sparse * k).to_sparse(["COO", "ROW_SPARSE", "CSR"][k % 3])
    same((s + s) @ c.x[0], 2 * k * c.a @ c.a[0])


def exports(c, t, k):
    y = c.x + k
    view = [np.asarray, np.from_dlpack, lambda y: np.asarray(memoryview(y))][k % 3](y)
    y.__dlpack__()  # a capsule that nobody takes
    doubled = y * 2
    y.close()
    assert view[1, 1] == c.a[1, 1] + k == doubled[1, 1] / 2


def imports(c, t, k):
    a = c.a + k
    y = [ndx.asarray, ndx.from_dlpack][k % 2](a) * 2
    a[...] = 0
    assert y[1, 1] == 2 * (c.a[1, 1] + k)
    assert ndx.fuse(lambda p: np.abs(p * k).sum())(c.a) == k * np.abs(c.a).sum()


def errors(c, t, k):
    y = c.x + k
    for kind, mistake in [
        (ValueError, lambda: y + y[:, :2]),
        (IndexError, lambda: y[[0, 10**6]]),
        (TypeError, lambda: y & 1),
        (TypeError, lambda: y + "text"),
        (TypeError, lambda: ndx.exp(c.sparse)),
        (RuntimeError, lambda: ndx.grad(lambda x: np.i0(x).sum())(y)),
        (np.linalg.LinAlgError, lambda: ndx.linalg.inv(y[:2, :2] * 0)),
        (ValueError, lambda: ndx.load(io.BytesIO(b"no array"))),
    ][k::4]:
        with refused(kind):
            mistake()
    with ndx.Scope(limit=50), refused(ndx.BudgetError):
        ndx.wait(c.x + 1)
    y.close()
    with refused(ndx.ClosedError):
        y.sum()


def files(c, t, k):
    stream, y = io.BytesIO(), c.x * k
    [ndx.savez, lambda file, y: ndx.save_safetensors(file, {"y": y})][k % 2](stream, y)
    stream.seek(0)
    same(
        ndx.NDArray.decode(pickle.loads(pickle.dumps(ndx.load(stream)["y" if k % 2 else "arr_0"])).encode()),
        k * c.a,
    )


MIXED = [arithmetic] * 6 + [indexing, shared_pending_work, shared_rows, shared_masks, scopes] * 2
MIXED += [
    products_and_order,
    handing_over,
    transformations,
    collectors,
    sparse,
    exports,
    imports,
    errors,
    files,
]


def outcome(case, x):
    """The bits of what a case of tests/support/families/ gives, or the kind of error."""
    try:
        return [bits(y) for y in leaves(case.run(x)) if isinstance(y, ndx.NDArray)]
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        return type(error).__name__


def registered_cases():
    """Each case with two inputs, which all threads share, and what it gives on one thread."""
    for case in CASES.values():
        for dtype in (case.dtypes[0], "float64" if "float64" in case.dtypes else case.dtypes[-1]):
            x = ndx.array(sample((4, 4), dtype))
            yield case, x, outcome(case, x)


def work(shared, t, seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        if rng.random() < 0.3:
            case, x, expected = rng.choice(shared.cases)
            assert outcome(case, x) == expected, case.names
        else:
            (commons,) = rng.choices(shared.commons, [1000, 100, 2])
            with ndx.eager() if rng.random() < 0.1 else contextlib.nullcontext():
                rng.choice(MIXED)(commons, t, rng.randrange(1, 5))


def measure(shared):
    for commons in shared.commons:
        commons.pending = commons.handed = (1, commons.x)
    ndx.wait_all()
    ndx.trim()
    gc.collect()
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    memory = ndx.memory()
    with open("/proc/self/statm") as pages:
        resident = int(pages.read().split()[1]) * resource.getpagesize() // 1000
    found = [resident, memory.live_bytes, memory.arrays, ndx._core.engine.allocated_bytes()]
    return [*found, sys.getallocatedblocks(), len(gc.get_objects()), *map(sys.getrefcount, WATCHED.values())]


def run_round(shared, turn, count):
    """On new threads, so that what a thread leaves behind would add up too."""
    with concurrent.futures.ThreadPoolExecutor(THREADS) as pool:
        for task in [
            pool.submit(work, shared, t, THREADS * turn + t, count // THREADS) for t in range(THREADS)
        ]:
            task.result()


def soak(count):
    warnings.simplefilter("ignore")
    sys.setswitchinterval(1e-4)
    shared = types.SimpleNamespace(cases=list(registered_cases()))
    shared.commons = [Commons(shape) for shape in (SMALL, LAZY, THREADED)]
    for commons in shared.commons:
        for operation in dict.fromkeys(MIXED):
            for k in range(1, 5):
                operation(commons, 0, k)
    history = np.zeros((ROUNDS, len(SLACK)), int)  # which holds no objects
    print(*list(SLACK)[:7], sep="\t")
    for turn in range(ROUNDS):
        run_round(shared, turn, count // ROUNDS)
        history[turn] = measure(shared)
        print(*history[turn, :7], sep="\t", flush=True)
    growth = dict(zip(SLACK, (history[-1] - history[WARM_ROUNDS - 1]).tolist(), strict=True))
    print("Since the first rounds:", {name: change for name, change in growth.items() if change})
    leaks = {name: n for name, n in growth.items() if (abs(n) if name in WATCHED else n) > SLACK[name]}
    assert not leaks, f"not flat: {leaks}"


if __name__ == "__main__":
    soak(int(sys.argv[1]))
