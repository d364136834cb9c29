"""Collectors: what they record, and what they refuse."""

import asyncio
import concurrent.futures
import math
import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndx
from tests.derivatives.helpers import SIZES, gradient_of, leaf


def in_a_thread(function):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def in_a_task(function):
    async def run():
        return function()

    return asyncio.run(run())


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
        ("qr", lambda a: ndx.linalg.qr(a, "raw")),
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
