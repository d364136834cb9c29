"""Collectors and the tape: what is recorded, kept, released and refused."""

import asyncio
import concurrent.futures
import contextlib
import gc
import itertools
import math
import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ndx
from ndx._core import engine
from tests.support import run_python

SIZES = pytest.mark.parametrize("n", [5, 40_000])


def leaf(values, dtype=None):
    x = ndx.array(values, dtype=dtype)
    x.attach_gradient()
    return x


def gradient_of(function, values):
    x = leaf(values)
    with ndx.GradientCollector() as collector:
        collector.backward(function(x))
    return np.asarray(x.grad)


def in_a_thread(function):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def in_a_task(function):
    async def run():
        return function()

    return asyncio.run(run())


def live_bytes():
    gc.collect()
    return ndx.memory().live_bytes


# ---- Collectors ----


def test_a_gradient_is_none_until_required_and_then_zeros():
    x = ndx.ones((2, 3), dtype="float32")
    assert (x.requires_grad, x.grad) == (False, None)
    x.requires_grad = True
    assert (x.requires_grad, x.grad.dtype, x.grad.tolist()) == (True, "float32", [[0] * 3] * 2)
    assert "hasGradient" in x.to_debug_string()
    assert not x[0].requires_grad
    x.requires_grad = False
    assert x.grad is None
    with pytest.raises(TypeError, match="int64"):
        ndx.arange(3).attach_gradient()


@SIZES
def test_gradients_add_up_in_a_collector_and_are_replaced_in_the_next(n):
    x, unreached = leaf(np.arange(float(n))), leaf([1.0])
    with ndx.GradientCollector() as collector:
        collector.backward(x * x + unreached)
        first = x.grad
        collector.backward(x * 3, np.full(n, 2.0))
    assert_array_equal(first, 2 * np.arange(n))
    assert_array_equal(x.grad, 2 * np.arange(n) + 6)
    with ndx.GradientCollector() as collector:
        collector.backward(-x)
    assert_array_equal(x.grad, np.full(n, -1))
    assert unreached.grad.tolist() == [n]
    collector.zero_gradients()
    assert (x.grad.any().item(), unreached.grad.tolist()) == (False, [0])


@pytest.mark.parametrize("sparse_format", [None, "row_sparse"])
def test_zero_gradients_reaches_what_earlier_collectors_and_assignments_left(sparse_format):
    always, once, by_hand = leaf([1.0]), leaf([1.0]), leaf([1.0])
    once.attach_gradient(sparse_format)
    by_hand.grad = 5
    for step in range(3):
        with ndx.GradientCollector() as collector:
            collector.zero_gradients()
            collector.backward(always if step else always + once)
        assert (always.grad.item(), once.grad.to_dense().item(), by_hand.grad.item()) == (1, not step, 0)
    by_hand.grad[0] = 7
    assert by_hand.grad.item() == 7


def test_zero_gradients_leaves_other_threads_and_tasks_theirs():
    async def train(k):
        x = leaf([1.0])
        with ndx.GradientCollector() as collector:
            collector.zero_gradients()
            collector.backward(x * k)
        await asyncio.sleep(0)
        assert x.grad.item() == k
        return x

    async def main():
        return await asyncio.gather(train(2), train(3))

    models = [*asyncio.run(main()), *(in_a_thread(lambda k=k: asyncio.run(train(k))) for k in (4, 5))]
    assert [x.grad.item() for x in models] == [2, 3, 4, 5]


def test_gradients_share_memory_with_nothing_and_can_be_written():
    x, y, seed = leaf([1.0, 2.0]), leaf([3.0, 4.0]), ndx.ones(2)
    with ndx.GradientCollector() as collector:
        collector.backward(x + y, seed)
    x.grad *= 5
    y.grad[0] = 7
    assert (x.grad.tolist(), y.grad.tolist(), seed.tolist()) == ([5, 5], [7, 1], [1, 1])


@pytest.mark.parametrize(
    "make",
    [
        lambda a: ndx.array(a.ravel()).reshape(3, 4),
        lambda a: ndx.array(a.T.copy()).T,
        lambda a: ndx.array(np.repeat(a, 2, 1)[::-1])[::-1, ::2],
        lambda a: ndx.asarray(np.repeat(a, 3, 0)[:, ::-1].copy()[::3, ::-1]),
        lambda a: ndx.asarray(np.rec.fromarrays([a.astype("int8"), a])["f1"]),
    ],
    ids=["reshaped", "transposed", "strided", "borrowed", "unaligned"],
)
def test_any_layout_can_require_a_gradient(make):
    a = np.arange(12.0).reshape(3, 4)
    x = make(a)
    x.attach_gradient()
    with ndx.GradientCollector() as collector:
        collector.backward((x.T**2).sum() + x[1:, ::2].sum() + x[[0, 0]].sum() + x[2, 3])
    want = 2 * a + [[2, 2, 2, 2], [1, 0, 1, 0], [1, 0, 1, 1]]
    assert_array_equal(x.grad, want)


def test_a_scalar_can_require_a_gradient():
    x = ndx.array([1.0, 2.0]).sum()
    x.attach_gradient()
    with ndx.GradientCollector() as collector:
        collector.backward(x * x[None])
    assert (x.grad.shape, x.grad.item()) == ((), 6)


def test_a_cast_gives_back_the_dtype_of_its_operand():
    x = leaf([1.5, 2.5], "float32")
    with ndx.GradientCollector() as collector:
        collector.backward(
            x.astype("float64") * x.astype("float16") + x.astype("int32") + x.astype("complex64").real
        )
    assert (x.grad.dtype, x.grad.tolist()) == ("float32", [4, 6])


def test_stop_gradient_and_scale_gradient():
    assert_array_equal(gradient_of(lambda x: x * x.stop_gradient(), [2.0, 3.0]), [2, 3])
    assert_array_equal(gradient_of(lambda x: x.scale_gradient(-0.5) ** 2, [2.0, 3.0]), [-2, -3])
    assert ndx.array([0.1, math.inf]).scale_gradient(3).tolist() == [0.1, math.inf]


def test_a_second_pass_needs_the_graph_retained():
    x = leaf([1.0, 2.0])
    with ndx.GradientCollector() as collector:
        y = x * x
        collector.backward(y, retain_graph=True)
        collector.backward(y)
        with pytest.raises(RuntimeError, match="retain_graph"):
            collector.backward(y)
    assert x.grad.tolist() == [4, 8]


def test_misuse_of_a_collector_is_named():
    x = leaf([1.0, 2.0])
    outside = x * 2
    with ndx.GradientCollector() as collector:
        y = x * 2
        with pytest.raises(RuntimeError, match="not recorded"):
            collector.backward(outside)
        with pytest.raises(ValueError, match=r"seed of shape \(3,\)"):
            collector.backward(y, np.ones(3))
        with pytest.raises(RuntimeError, match="already recording"), ndx.GradientCollector():
            pass
        with pytest.raises(RuntimeError, match="stop_gradient"):
            y.attach_gradient()
        with pytest.raises(RuntimeError, match="after the collector"):
            x -= 1
    with pytest.raises(RuntimeError, match="inside"):
        collector.backward(y)
    x -= 1
    assert (x.tolist(), float(y[0])) == ([0, 1], 2)


def test_threads_record_apart():
    shared, barrier = leaf(np.ones(50_000)), threading.Barrier(3)

    def work(k):
        x = leaf(np.full(50_000, float(k)))
        for _ in range(10):
            with ndx.GradientCollector() as collector:
                y = (x * x * shared).sum()
                barrier.wait(30)
                collector.backward(y)
        return np.unique(np.asarray(x.grad)).tolist()

    with ndx.GradientCollector(), concurrent.futures.ThreadPoolExecutor(3) as pool:
        assert pool.submit(lambda: float((shared * 2)[0])).result() == 2
        assert list(pool.map(work, [1, 2, 3])) == [[2], [4], [6]]


def test_tasks_record_apart():
    async def work(k):
        x = leaf([float(k)])
        with ndx.GradientCollector() as collector:
            y = x * x
            await asyncio.sleep(0)
            collector.backward(y)
        return x.grad.item()

    async def main():
        with ndx.GradientCollector():
            return await asyncio.gather(work(1), work(2))

    assert asyncio.run(main()) == [2, 4]


@SIZES
@pytest.mark.parametrize("place", ["thread", "task"])
def test_a_function_cannot_lose_its_gradient_in_another_thread_or_task(place, n):
    async def square(x):
        return x * x

    def elsewhere(x):
        if place == "task":
            return asyncio.run(square(x))
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            return pool.submit(ndx.square, x[:]).result()

    lossy = ndx.grad(lambda x: (x + elsewhere(x)).sum())
    with pytest.raises(RuntimeError, match="another thread"):
        lossy(np.ones(n))
    with pytest.raises(RuntimeError, match="another thread"):
        gradient_of(lossy, np.ones(n))
    meant = ndx.grad(lambda x: (x * elsewhere(x.stop_gradient())).sum())
    assert_array_equal(meant(np.full(n, 3.0)), np.full(n, 9))


def collected_apart(w):
    with ndx.GradientCollector():
        return w * 3


def written_apart(write):
    def work(w):
        h = ndx.zeros(w.shape)
        write(h, w)
        return h

    return work


@SIZES
@pytest.mark.parametrize("elsewhere", [in_a_thread, in_a_task])
@pytest.mark.parametrize("of_leaf", [True, False])
@pytest.mark.parametrize(
    "work",
    [
        lambda w: ndx.exp(w * 3).sum(),
        lambda w: w[0],
        lambda w: w[[0, 1]][1:],
        lambda w: np.sort(w)[::-1] @ np.ones(w.shape),
        lambda w: ndx.stack([w, w]).T.copy(),
        lambda w: ndx.linalg.svd(w[:4].reshape(2, 2)).U,
        lambda w: ndx.grad(lambda x: (x * w).sum())(1.0),
        lambda w: ndx.value_and_grad(lambda x: (x * w).sum())(1.0)[0],
        collected_apart,
        written_apart(lambda h, w: h.__setitem__(slice(1, None), w[1:])),
        written_apart(lambda h, w: h.__setitem__(0, w[1])),
        written_apart(lambda h, w: h.__setitem__([1, 0], w[:2])),
        written_apart(lambda h, w: ndx.add(w, 1, out=h)),
    ],
)
def test_a_collector_refuses_what_another_thread_or_task_computed(work, of_leaf, elsewhere, n):
    w = leaf(np.linspace(1, 2, n))
    with ndx.GradientCollector() as collector:
        x = w if of_leaf else w * 2
        part = elsewhere(lambda: work(x))
        with pytest.raises(RuntimeError, match="another thread"):
            collector.backward(w.sum() + elsewhere(lambda: part + 1).sum())
        with pytest.raises(RuntimeError, match="another thread"):
            collector.backward(w.sum() + part.sum())
        if of_leaf:
            with pytest.raises(RuntimeError, match="stop_gradient"):
                float(part.sum())
    with ndx.GradientCollector() as collector:  # to a later one it is a constant
        collector.backward(w.sum() + part.sum() + elsewhere(lambda: part + 1).sum())
    assert_array_equal(w.grad, np.ones(n))


@pytest.mark.parametrize("elsewhere", [in_a_thread, in_a_task])
def test_another_thread_or_task_may_evaluate_a_model_that_is_in_training(elsewhere):
    w = leaf([1.0, 2.0])
    with ndx.GradientCollector() as collector:
        h = w * 2
        score = elsewhere(lambda: (w * 3).sum())
        assert (str(score), score > 8, elsewhere(lambda: float(w.sum()))) == ("9.0", True, 3)
        bare = elsewhere(lambda: h.stop_gradient() + w.stop_gradient())
        collector.backward(h * bare + score.stop_gradient() + elsewhere(lambda: w[:]))
        elsewhere(lambda: float(h[0]))
        with pytest.raises(RuntimeError, match="another thread"):
            collector.backward(w * 1)
    assert w.grad.tolist() == [7, 13]


def test_a_rule_that_reads_a_recorded_array_is_no_other_thread():
    w, same = leaf([3.0]), ndx.custom_vjp(ndx.copy)
    with ndx.GradientCollector() as collector:
        h = w * 2
        same.defvjp(lambda x: (x, None), lambda _, g: g * h * w)
        for _ in range(2):
            collector.backward(same(w))
    assert w.grad.item() == 36


# ---- Edges of the domain ----


@pytest.mark.parametrize(
    ("function", "x", "want"),
    [
        (lambda v: ndx.where(v > 0, ndx.log(v), 0), [0.0, 4.0], [0, 0.25]),
        (lambda v: ndx.where(v > 0, ndx.sqrt(v) / v, 0), [-1.0, 0.0, 1.0], [0, 0, -0.5]),
        (lambda v: ndx.where(v != 0, ndx.sin(1 / v), 0).real, [0j], [0]),
        (lambda v: ndx.linalg.norm(v), [0.0, 0.0], [0, 0]),
        (lambda v: ndx.linalg.vector_norm(v, ord=3), [0j, 0j], [0, 0]),
        (lambda v: v.std(), [2.0, 2.0], [0, 0]),
        (lambda v: v**0, [0.0, 2.0], [0, 0]),
        (lambda v: 0**v, [0.0, 2.0], [0, 0]),
        (lambda v: ndx.hypot(v, 0) + abs(v) + ndx.special.relu(v), [0.0], [0]),
        (lambda v: v.max() + ndx.maximum(v, 1), [1.0, 1.0, 0.0], [2, 2, 0]),
        (lambda v: ndx.logaddexp(v, v), [-math.inf], [1]),
        (lambda v: v[v > 5].sum(), [1.0], [0]),
    ],
)
def test_a_gradient_at_an_edge_is_finite(function, x, want):
    assert_array_equal(gradient_of(function, x), want)


def times_itself(x):
    return x * x


@pytest.mark.parametrize("square", [lambda r: r**2, ndx.square, times_itself])
@pytest.mark.parametrize(
    ("root", "dtype"),
    [
        *((root, dtype) for root in (abs, ndx.linalg.norm) for dtype in ("float32", "complex128")),
        (lambda v: ndx.hypot(v[0], v[1]), "float64"),
    ],
)
def test_the_square_of_a_root_is_smooth_at_zero(root, dtype, square):
    gradient = ndx.grad(lambda v: square(root(v)).sum())
    for point in ([0, 0], [0, 3]):
        x = ndx.array(point, dtype)
        assert_array_equal(gradient(x), 2 * x)
        assert_array_equal(ndx.grad(lambda v: gradient(v).real.sum())(x), [2, 2])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_magnitude_times_its_twin_is_smooth_at_zero(dtype):
    gradient, x = ndx.grad(lambda z: (abs(z) * abs(z)).sum()), ndx.array([0, 3], dtype)
    assert_array_equal(gradient(x), 2 * x)
    assert_array_equal(ndx.grad(lambda z: gradient(z).real.sum())(x), [2, 2])
    assert ndx.grad(lambda x: ndx.sqrt(x) * ndx.sqrt(x))(0.0) == 1


@pytest.mark.parametrize(
    "flattened",
    [
        lambda root, x: (2 * root(x)) ** 2,
        lambda root, x: root(x)[None][0].astype("float32") ** 2,
        lambda root, x: root(x) * root(x * 1),
        lambda root, x: root(x) ** np.float64(2),
        lambda root, x: ndx.cos(root(x)),
        lambda root, x: ndx.cosh(-root(x) / 3),
        lambda root, x: ndx.sinc(root(x)),
    ],
)
def test_a_limit_at_a_root_that_the_rules_cannot_find_is_nan(flattened):
    def slope(root, chosen=True):
        return ndx.grad(lambda x: ndx.where(chosen, flattened(root, x), 0).sum())

    for steep in (ndx.sqrt, lambda x: x**0.25, ndx.cbrt, lambda x: ndx.acos(1 - x)):
        assert ndx.isnan(slope(steep)(0.0))
        assert slope(steep, chosen=False)(0.0) == 0
    for cornered in (abs, lambda x: abs(x * 1j), ndx.linalg.norm, lambda x: ndx.hypot(x, x)):
        assert slope(cornered)(0.0) == 0
        assert ndx.isnan(ndx.grad(slope(cornered))(0.0))
        assert ndx.grad(slope(cornered, chosen=False))(0.0) == 0


@pytest.mark.parametrize("scale", [lambda r: r, lambda r: math.sqrt(3) * r / 2])
def test_so_is_one_where_slopes_cancel(scale):
    def slope(root):
        return ndx.grad(lambda x: (1 + (r := scale(root(x)))) * ndx.exp(-r))

    assert ndx.isnan(slope(ndx.sqrt)(0.0))
    for cornered in (abs, ndx.linalg.norm, lambda x: ndx.hypot(x, x)):
        assert slope(cornered)(0.0) == 0
        assert ndx.isnan(ndx.grad(slope(cornered))(0.0))
    assert ndx.grad(lambda x: (r := scale(ndx.sqrt(x))) - r)(1.0) == 0


@pytest.mark.parametrize(
    ("function", "want"),
    [
        (lambda x: ndx.where(abs(x) < 1, x * x / 2, abs(x) - 0.5), 1),
        (lambda x: abs(x) ** 3, 0),
        (lambda x: abs(x) ** 2.5, 0),
        (lambda x: 3 * abs(x), 0),
    ],
)
def test_other_curvatures_at_a_corner_are_finite(function, want):
    assert ndx.grad(ndx.grad(function))(0.0) == want


def test_a_root_that_is_squared_keeps_its_domain_and_its_other_uses():
    assert_array_equal(gradient_of(lambda v: ndx.sqrt(v) ** 2, [-1.0, 0.0, 4.0]), [math.nan, 1, 1])
    assert_array_equal(gradient_of(lambda v: (r := abs(v)) ** 2 + 10 * r, [-1.0, 3.0]), [-12, 16])
    curvature = ndx.grad(lambda v: ndx.grad(ndx.var)(v)[0].real)
    assert_array_equal(curvature(ndx.ones(2, "complex128")), [0.5, -0.5])


def test_a_zero_gradient_keeps_its_own_derivative():
    assert ndx.grad(ndx.grad(lambda x: ndx.log(x) ** 2))(1.0) == 2
    assert ndx.grad(ndx.grad(ndx.sinc))(0.0).item() == pytest.approx(-(math.pi**2) / 3)
    assert ndx.grad(ndx.grad(lambda x: ndx.where(x > 0, ndx.log(x), x * x)))(0.0) == 2


# ---- Nothing is dropped in silence ----


@pytest.mark.parametrize(
    "escape",
    [np.asarray, memoryview, np.from_dlpack, ndx.NDArray.to_numpy, lambda y: math.exp(y[0]),
     lambda y: complex(y[0]), lambda y: np.array([y[0], y[1]]), lambda y: np.add(y, 1, out=np.zeros(2))],
)  # fmt: skip
def test_a_recorded_array_does_not_leave_ndx(escape):
    x = leaf([1.0, 2.0])
    with ndx.GradientCollector():
        for y in (x, x * 2):
            with pytest.raises(RuntimeError, match="stop_gradient"):
                escape(y)
            escape(y.stop_gradient())
    escape(y)


def test_lists_of_recorded_arrays_keep_their_gradients():
    def function(x):
        table = ndx.array([[x[0] * x[1], 1], x, (0.5, x[1])])
        assert table.tolist() == [[6, 1], [2, 3], [0.5, 3]]
        table[1] += [x[0], 0]
        return table

    assert_array_equal(gradient_of(function, [2.0, 3.0]), [5, 4])
    endless = []
    endless += [endless, endless]
    with ndx.GradientCollector(), pytest.raises(ValueError, match="axes"):
        ndx.array(endless)


def test_a_recorded_array_can_be_printed_compared_and_read():
    x = leaf([1.0, 2.0])
    with ndx.GradientCollector():
        y = x * 2
        assert "4." in repr(y) and "4." in str(y) and "4." in y.to_debug_string()
        assert f"{y[0]:.1f}" == "2.0"
        assert np.array_str(y) == np.array2string(y) == "[2. 4.]" and np.array_equiv(y, [[2, 4]])
        ndx.testing.assert_allclose(y, [2, 4])
        assert y[0] < y[1] and ndx.allclose(y, [2, 4]) and np.array_equal(y, y)
        assert (y[1].item(), y.tolist(), y.argsort().tolist(), int(y.argmax())) == (4, [2, 4], [0, 1], 1)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("eig", lambda a: ndx.linalg.eigvals(a)),
        ("lstsq", lambda a: ndx.linalg.lstsq(np.eye(2), a)),
        ("qr", lambda a: ndx.linalg.qr(a, "raw")),
        ("bincount", lambda a: ndx.bincount([0, 1], a[0])),
        ("i0", np.i0),
        ("spacing", np.spacing),
        ("logaddexp2.reduce", np.logaddexp2.reduce),
        ("a cast to >f8", lambda a: a.astype(">f8")),
        ("arange", lambda a: ndx.arange(a[0, 0], 4)),
        ("arange", lambda a: ndx.arange(0, 4, a[0, 0])),
        ("arange", lambda a: ndx.r_[0 : a[0, 0] : 3j]),
        ("arange", lambda a: ndx.mgrid[0 : a[0, 0] : 3j]),
        ("pickle", lambda a: pickle.dumps(a, 4)),
        ("pickle", lambda a: pickle.dumps(a[:, 0], 5)),
        ("pickle", lambda a: pickle.dumps(a[0, 0])),
        ("pickle", lambda a: pickle.dumps(a.to_sparse("csr"))),
        ("byteswap", lambda a: a.byteswap()),
        ("svd", lambda a: ndx.linalg.svd(a[:, :1])[0].sum()),
    ],
)
def test_an_operation_with_no_rule_names_itself(name, function):
    with pytest.raises(RuntimeError, match=f"{name} has no gradient rule"):
        gradient_of(function, [[1.0, 2.0], [3.0, 5.0]])


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda a: np.linalg.inv(a * 0), np.linalg.LinAlgError, "ingular"),
        (lambda a: np.add(a, np.ones(3)), ValueError, "broadcast"),
        (lambda a: np.concatenate([a, np.ones((1, 3))]), ValueError, "3"),
        (lambda a: np.sum(a, axis=2), np.exceptions.AxisError, "axis 2"),
    ],
)
def test_a_mistake_in_numpy_code_keeps_its_error_while_recording(function, error, message):
    with pytest.raises(error, match=message):
        gradient_of(function, [[1.0, 2.0], [3.0, 5.0]])


# ---- Writes ----


@SIZES
@pytest.mark.parametrize(
    "writer", ["ndx", "an export", "an earlier export", "the owner", "the owner in fuse"]
)
def test_a_kept_value_survives_a_write(writer, n):
    owner = np.arange(float(n))
    data = ndx.asarray(owner) if "owner" in writer else ndx.array(owner)
    early = np.asarray(data) if writer == "an earlier export" else None
    x = leaf(np.ones(n))
    with ndx.GradientCollector() as collector:
        y = ndx.fuse(lambda a: x * a)(owner) if "fuse" in writer else x * data
        if writer == "ndx":
            data[0] = data[1:] = -1
        else:
            (owner if "owner" in writer else np.asarray(data) if early is None else early)[:] = -1
        collector.backward(y)
    assert_array_equal(x.grad, np.arange(n))


@SIZES
def test_writes_while_recording(n):
    def function(x):
        h = ndx.exp(x)
        before, view = h * h, h[1:]
        h[0] = 100
        h += x
        view *= 2
        return before + h

    x = np.linspace(0, 1, n)
    want = 2 * np.exp(2 * x) + np.where(np.arange(n) > 0, 2 * (np.exp(x) + 1), 1)
    assert_allclose(gradient_of(function, x), want, rtol=1e-14)


@SIZES
@pytest.mark.parametrize(
    "write",
    [
        lambda a, x: np.copyto(a, x),
        lambda a, x: np.add.at(a[::-1], [0, 0], x[:2]),
        lambda a, x: ndx.sum(x, out=a[0, ...]),
        lambda a, x: ndx.asarray(a).__setitem__(0, x[0]),
        lambda a, x: ndx.asarray(a[1:]).__iadd__(x[1:]),
        lambda a, x: ndx.from_dlpack(a).__setitem__(x > 0, x),
    ],
)
def test_a_recorded_value_is_not_written_where_numpy_can_read_it(write, n):
    a = np.zeros(n)
    with pytest.raises(RuntimeError, match="NumPy array"):
        gradient_of(lambda x: write(a, x), np.ones(n))
    assert not a.any()


def test_nor_while_numpy_has_a_view_of_an_ndx_array():
    def function(x):
        h = ndx.zeros(2)
        view = np.asarray(h)
        with pytest.raises(RuntimeError, match="NumPy array"):
            h[:] = x
        del view
        h[:] = x
        return h

    assert_array_equal(gradient_of(function, [1.0, 2.0]), [1, 1])


@pytest.mark.parametrize("make", [lambda: ndx.asarray(np.ones(6)[::2]), lambda: ndx.i0(ndx.zeros(3))])
def test_memory_that_numpy_has_handed_over_takes_recorded_values(make):
    assert_array_equal(gradient_of(lambda x: make().__imul__(x), [1.0, 2.0, 3.0]), [1, 1, 1])


def test_the_parts_of_complex_numbers_are_followed_through_a_view_as_floats():
    def function(x):
        z = ndx.zeros(2, "complex128")
        parts = z.view("float64")
        z += x * (1 + 2j)
        parts[1] = x[1] ** 2
        return parts.sum() + z.imag.sum()

    assert_array_equal(gradient_of(function, [1.0, 3.0]), [1, 17])


@pytest.mark.parametrize("dtype", ["complex128", "float32", "int64"])
@pytest.mark.parametrize(
    "use", [lambda raw: raw * 1.0, lambda raw: raw.fill(0), lambda raw: raw.__setitem__([0], 0)]
)
def test_a_view_of_raw_bytes_that_was_made_earlier_hides_no_gradient(use, dtype):
    def function(x):
        h = ndx.zeros(2)
        raw = h.view(dtype)
        h += x
        with pytest.raises(RuntimeError, match=r"raw bytes|no gradient rule"):
            use(raw)
        return h

    assert_array_equal(gradient_of(function, [1.0, 2.0]), [1, 1])


def test_an_index_array_can_be_written_after_its_use():
    def function(x):
        positions = ndx.array([0, 0, 2])
        y = x[positions]
        positions[:] = 10**9
        return y

    assert_array_equal(gradient_of(function, [1.0, 2.0, 3.0]), [2, 0, 1])


def test_a_leaf_written_over_its_own_memory_is_followed():
    whole = ndx.ones(3)
    x = whole[:]
    x.attach_gradient()
    with ndx.GradientCollector() as collector:
        whole[...] = x
        collector.backward(2 * whole + x)
    assert_array_equal(x.grad, [3, 3, 3])


def test_a_failed_write_records_nothing():
    def function(x):
        h = x * 2
        with pytest.raises(IndexError):
            h[[0, 5]] = x
        with pytest.raises(ValueError, match="broadcast"):
            h[:1] = x
        return h

    assert_array_equal(gradient_of(function, [1.0, 2.0]), [2, 2])


def test_a_write_that_runs_out_of_memory_leaves_nothing_reading_a_numpy_operand():
    x = leaf(np.ones(20_000))
    for n in itertools.count(1):
        factor = np.full(x.shape, 2.0)
        with ndx.GradientCollector() as collector:
            y = x * 1
            ndx.wait(y)
            engine.fail_nth_allocation(n)
            with contextlib.suppress(MemoryError):
                y *= factor
            spared = engine.fail_nth_allocation(0)
            factor[:] = 7
            collector.backward(y)
            assert x.grad[0] == y[0].item()
        if spared:
            break


# ---- Memory ----


def test_reading_a_gradient_does_not_keep_its_scope_alive():
    with ndx.Scope() as outer:
        manager = ndx.Scope()
        x = manager.zeros(3)
        x.attach_gradient()
        with manager._visit():
            assert x.grad.tolist() == [0, 0, 0]
        del manager, x
        assert outer._children() == []


@SIZES
def test_closing_an_intermediate_or_its_scope_does_not_break_backward(n):
    with ndx.Scope() as home:
        x = leaf(np.full(n, 0.5))
        with ndx.GradientCollector() as collector, ndx.Scope():
            with ndx.Scope() as inner:
                h = ndx.tanh(x)
                loss = (h * h).sum()
                h.close()
                inner.keep(loss)
            collector.backward(loss)
            gradient = x.grad
        assert gradient.manager is home
        assert home.live_bytes == 2 * x.nbytes + loss.itemsize
        assert_allclose(gradient, np.full(n, 2 * math.tanh(0.5) / math.cosh(0.5) ** 2))
    assert gradient.is_released


@pytest.mark.parametrize("end", ["backward", "exit", "drop"])
def test_the_tape_releases_its_memory(end):
    x = leaf(np.eye(100))
    x.grad.wait_to_read()
    before = live_bytes()
    with ndx.GradientCollector() as collector:
        loss = ndx.tanh(ndx.exp(x @ x) @ x @ x).sum()
        loss.wait_to_read()
        assert live_bytes() > before + x.nbytes
        if end == "backward":
            collector.backward(loss)
        elif end == "drop":
            del loss
        assert end == "exit" or live_bytes() <= before + 8
    assert live_bytes() <= before + 8


@pytest.mark.parametrize(("n", "steps"), [(1, 100_000), (5000, 3000)])
def test_a_deep_graph(n, steps):
    def function(x):
        for _ in range(steps):
            x = x * 1.00001
        return x

    assert_allclose(gradient_of(function, np.ones(n)), 1.00001**steps, rtol=1e-9)
    with ndx.GradientCollector():
        function(leaf([1.0]))


def test_a_chain_of_gradients_that_require_gradients_is_freed_without_a_deep_stack():
    run_python(
        """
        import threading, ndx
        def chain():
            first = x = ndx.zeros(2)
            for _ in range(20_000):
                x.attach_gradient()
                x = x.grad
            del first, x
            assert ndx.memory().live_bytes == 0
        threading.stack_size(256 << 10)
        threading.Thread(target=chain).start()
        """
    )


def test_the_backward_pass_of_a_formula_stores_only_the_gradient():
    x = ndx.linspace(0.1, 1, 1 << 18)
    x.wait_to_read()
    with ndx.Scope() as scope:
        ndx.grad(lambda x: (ndx.tanh(x * x + 1) * ndx.exp(-x) / (1 + x)).mean())(x)
        assert x.nbytes <= scope.peak_bytes < 1.1 * x.nbytes
