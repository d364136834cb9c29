"""Sharing memory with PyTorch, JAX and PaddlePaddle, against the real libraries."""

import functools
import gc
import operator
import subprocess
import sys
import weakref

import numpy as np
import pytest

import ndx
from tests.support import DTYPES


class Torch:
    def __init__(self):
        self.lib = pytest.importorskip("torch")
        self.from_dlpack = self.lib.from_dlpack

    def make(self, a):
        return self.lib.from_numpy(a.copy()).clone()

    def address(self, tensor):
        return tensor.data_ptr()

    def bfloat16(self):
        return self.lib.ones(2, dtype=self.lib.bfloat16)

    def with_gradient(self):
        return self.lib.ones(2, requires_grad=True)


class Paddle(Torch):
    def __init__(self):
        self.lib = pytest.importorskip("paddle")
        self.from_dlpack = self.lib.from_dlpack

    def make(self, a):
        return self.lib.to_tensor(a)

    def with_gradient(self):
        return self.lib.to_tensor([1.0, 1.0], stop_gradient=False)


class Jax:
    def __init__(self):
        self.lib = pytest.importorskip("jax.numpy")
        self.from_dlpack = functools.partial(self.call, self.lib.from_dlpack)
        self.make = functools.partial(self.call, self.lib.array)

    def call(self, function, a):
        with sys.modules["jax"].enable_x64(True):
            return function(a)

    def address(self, tensor):
        return tensor.unsafe_buffer_pointer()

    def bfloat16(self):
        return self.lib.ones(2, "bfloat16")


@pytest.fixture(params=[Torch, Jax, Paddle])
def engine(request):
    return request.param()


@pytest.fixture(params=[Torch, Paddle])
def mutable(request):
    return request.param()


def address(x):
    return x.to_numpy().ctypes.data


A = np.arange(12, dtype="float32").reshape(3, 4)
WAYS_IN = [ndx.asarray, functools.partial(ndx.asarray, copy=False), ndx.from_dlpack]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_is_shared_in_both_directions(engine, dtype):
    a = (np.arange(2048) % 100).astype(dtype).reshape(2, -1)
    x = ndx.array(a)
    tensor = engine.from_dlpack(x)
    assert (engine.address(tensor), tuple(tensor.shape)) == (address(x), a.shape)
    for way in WAYS_IN:
        back = way(tensor)
        assert address(back) == address(x)
        np.testing.assert_array_equal(back.to_numpy(), a, strict=True)


@pytest.mark.parametrize("way", WAYS_IN)
def test_an_array_shares_a_tensor_and_keeps_it_alive(engine, way):
    tensor = engine.make(A)
    x = way(tensor)
    assert address(x) == engine.address(tensor)
    assert x.flags.writeable is not isinstance(engine, Jax)
    del tensor
    others = [engine.make(-A) for _ in range(20)]
    assert x.tolist() == A.tolist() != ndx.asarray(others[0]).tolist()


@pytest.mark.parametrize("view", [lambda a: a.T, lambda a: a[1:, ::2], lambda a: a[1, 2], lambda a: a[:0]])
def test_any_layout_comes_in(engine, view):
    for way in WAYS_IN:
        np.testing.assert_array_equal(way(view(engine.make(A))).to_numpy(), view(A), strict=True)


@pytest.mark.parametrize("view", [lambda a: a.T, lambda a: a[::-1], lambda a: a[1, 2], lambda a: a[:0]])
def test_any_layout_goes_out(engine, view):
    assert engine.from_dlpack(view(ndx.array(A))).tolist() == view(A).tolist()


def test_copies_are_copies(engine):
    tensor = engine.make(A)
    for x in (ndx.array(tensor), ndx.from_dlpack(tensor, copy=True), ndx.Manager().from_(tensor)):
        assert address(x) != engine.address(tensor)
        assert x.addi(1).tolist() == (A + 1).tolist()
    assert ndx.asarray(tensor, "int8").dtype == "int8"
    with pytest.raises(ValueError, match="copy=False"):
        ndx.asarray(tensor, "int8", copy=False)


@pytest.mark.parametrize("op", [operator.sub, operator.eq, operator.lt])
def test_operators_take_a_tensor(engine, op):
    x, tensor = ndx.array(A.T.reshape(3, 4)), engine.make(A)
    got = op(x, tensor)
    assert isinstance(got, ndx.NDArray)
    assert got.tolist() == op(x, A).tolist()
    assert (tensor - x).tolist() == (A - x).tolist()


def test_a_tensor_outlives_the_scope_of_its_array(engine):
    gc.collect()
    before = ndx.memory().live_bytes
    with ndx.Scope():
        tensor = engine.from_dlpack(ndx.arange(100_000, dtype="float32") * 2)
    assert ndx.memory().live_bytes >= before + 400_000
    np.testing.assert_array_equal(np.asarray(tensor), np.arange(100_000) * 2)
    del tensor
    gc.collect()
    assert ndx.memory().live_bytes == before


def test_bfloat16_is_shared_both_ways(engine):
    tensor = engine.bfloat16()
    for x in ndx.asarray(tensor), ndx.from_dlpack(tensor):
        assert (x.dtype, x.tolist(), x.ctypes.data) == (ndx.bfloat16, [1, 1], engine.address(tensor))
    back = engine.from_dlpack(ndx.multiply(tensor, 2.5))
    assert back.dtype == tensor.dtype and float(back[1]) == 2.5


def test_writes_show_on_both_sides_but_not_in_earlier_results(mutable):
    tensor = mutable.make(np.ones(100_000))
    x = ndx.asarray(tensor)
    doubled = x * 2
    tensor[0] = 5
    x[1] = 7
    assert (x[0].item(), tensor[1].item(), doubled[:2].tolist()) == (5, 7, [2, 2])

    y = ndx.array(np.ones(100_000))
    earlier = y * 2
    lent = mutable.from_dlpack(y)
    later = y * 3
    lent[0] = 5
    assert (y[0].item(), earlier[0].item(), later[0].item()) == (5, 2, 3)


def test_read_only_memory_cannot_be_written_through_a_tensor(mutable):
    frozen = np.frombuffer(bytes(16))
    mutable.from_dlpack(ndx.asarray(frozen))[0] = 1
    assert not frozen.any()


def test_a_tensor_with_a_gradient_must_be_detached(mutable):
    with pytest.raises((BufferError, RuntimeError), match="detach"):
        ndx.asarray(mutable.with_gradient())


@pytest.mark.parametrize(("way", "error"), [(ndx.asarray, ValueError), (ndx.from_dlpack, BufferError)])
def test_the_lazy_signs_of_pytorch_are_applied(way, error):
    conjugate = Torch().make(np.array([1 + 2j, 3 - 4j])).conj()
    for view, values in [(conjugate, [1 - 2j, 3 + 4j]), (conjugate.imag, [-2, 4])]:
        assert way(view).tolist() == values
        with pytest.raises(error, match="copy=False"):
            way(view, copy=False)


@pytest.mark.parametrize("way", WAYS_IN)
def test_pytorch_cannot_free_shared_memory_by_resizing(way):
    tensor = Torch().make(A)
    x = way(tensor)
    with pytest.raises(RuntimeError, match="not resizable"):
        tensor.resize_(1_000_000)
    assert x.tolist() == A.tolist()


def test_a_wrapped_tensor_is_an_array_with_an_owner(mutable):
    tensor = mutable.make(A)
    with ndx.Scope() as scope:
        x = ndx.engines.wrap(tensor)
        assert isinstance(x, ndx.NDArrayAdapter)
        assert (x.shape, x.dtype, x.manager) == ((3, 4), "float32", scope)
        assert x.tensor is tensor
        assert (x @ x.T).tolist() == (A @ A.T).tolist()
        assert x.muli(2) is x
        assert mutable.address(mutable.from_dlpack(x)) == mutable.address(tensor)
    assert tensor.tolist() == (A * 2).tolist()
    assert (x.shape, x.is_released) == ((3, 4), True)
    with pytest.raises(ndx.ClosedError):
        _ = x.tensor
    with pytest.raises((BufferError, RuntimeError), match="detach"):
        ndx.engines.wrap(mutable.with_gradient()).sum()
    total = ndx.engines.wrap(mutable.bfloat16()).sum()
    assert (total.dtype, total) == (ndx.bfloat16, 2)


def test_closing_a_wrapper_lets_go_of_the_tensor():
    x = ndx.engines.wrap(Torch().make(A))
    tensor = weakref.ref(x.tensor)
    x.close()
    assert tensor() is None


def test_wrap_refuses_anything_else_without_importing_an_engine():
    with pytest.raises(TypeError, match="PaddlePaddle or PyTorch tensor, got ndarray"):
        ndx.engines.wrap(A)
    script = """if True:
        import contextlib, sys, ndx
        with contextlib.suppress(TypeError):
            ndx.engines.wrap([1])
        assert not {"jax", "paddle", "torch"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], check=True)
