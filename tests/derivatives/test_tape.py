"""What the tape keeps across writes, and when it lets go."""

import contextlib
import gc
import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ndx
from ndx._core import engine
from tests.derivatives.helpers import SIZES, gradient_of, leaf
from tests.support import run_python


def live_bytes():
    gc.collect()
    return ndx.memory().live_bytes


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
