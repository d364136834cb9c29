"""Every way out for memory, scalars as values, and writes that must not be lost in a copy."""

import ctypes
import gc
import io
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import ndx
from tests.support import DTYPES, assert_same

SIZES = [3, 20_000]


def over(buffer, x):
    return np.ndarray(x.shape, x.dtype, buffer=buffer)


def at(address, x):
    """A view by the address alone, which keeps nothing alive."""
    return over((ctypes.c_char * x.nbytes).from_address(address), x)


def after_release(x):
    with memoryview(x) as view:
        return over(view, x)


def out_of_band(x):
    buffers = []
    pickle.dumps(x, protocol=5, buffer_callback=buffers.append)
    return over(buffers[0], x)


def by_interface(x):
    return np.asarray(SimpleNamespace(__array_interface__=x.__array_interface__))


def by_pointer(x):
    return np.ctypeslib.as_array(x.ctypes.data_as(ctypes.POINTER(ctypes.c_double)), x.shape or (1,))


# Each gives a NumPy array over the memory. These end with that array, and the others with the ndx array.
PASSING = {
    "asarray": np.asarray,
    "to_numpy": ndx.NDArray.to_numpy,
    "data": lambda x: over(x.data, x),
    "memoryview": lambda x: over(memoryview(x), x),
    "a cast memoryview": lambda x: over(memoryview(x).cast("B"), x),
    "a released memoryview": after_release,
    "frombuffer": np.frombuffer,
    "dlpack": np.from_dlpack,
    "PickleBuffer": lambda x: over(pickle.PickleBuffer(x), x),
    "to_byte_buffer": lambda x: over(x.to_byte_buffer(True), x),
    "flat": lambda x: np.asarray(x.flat),
}
WAYS = PASSING | {"raw bytes": lambda x: over(x, x), "interface": by_interface, "pointer": by_pointer}
ADDRESSES = {"ctypes": lambda x: x.ctypes.data, "interface": lambda x: x.__array_interface__["data"][0]}


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("way", [*WAYS.values(), out_of_band], ids=[*WAYS, "pickle"])
def test_an_export_outlives_scope_and_handle_and_hides_laziness(way, n):
    gc.collect()
    before = ndx.memory().live_bytes
    with ndx.Scope():
        x = ndx.array(np.ones(n))
        earlier = x * 2
        view = way(x)
        later = x * 3
        view[:] = 5
        assert (earlier.sum(), later.sum(), x.sum()) == (2 * n, 3 * n, 5 * n)
    del x
    assert ndx.memory().live_bytes - before == 8 * n
    assert ndx.array(np.full(n, 7.0))[0] == 7 and (view == 5).all()
    del view
    gc.collect()
    assert ndx.memory().live_bytes == before


@pytest.mark.parametrize("way", PASSING.values(), ids=PASSING)
def test_work_is_lazy_again_once_the_export_has_gone(way):
    x = ndx.array(np.ones(20_000))
    view = way(x)
    assert not (x * 2).is_pending
    del view
    assert (x * 2).is_pending


@pytest.mark.parametrize("address_of", ADDRESSES.values(), ids=ADDRESSES)
def test_an_address_is_good_while_the_array_or_its_base_lives(address_of):
    with ndx.Scope():
        closed, whole = ndx.array(np.ones(20_000)), ndx.array(np.ones(20_000))
        of_closed, of_view = at(address_of(closed), closed), at(address_of(whole[:]), whole)
        doubled = whole * 2
        of_view[:] = 0
        assert (doubled.sum(), whole.sum()) == (40_000, 0)
    assert ndx.array(np.full(20_000, 7.0))[0] == 7 and (of_closed == 1).all()


def test_the_array_interface_describes_the_layout():
    x, a = ndx.arange(12).reshape(3, 4), np.arange(12).reshape(3, 4)
    for index in (..., np.s_[::-1, ::2]):
        assert_same(x[index], by_interface(x[index]))
        assert x[index].__array_interface__["strides"] == a[index].__array_interface__["strides"]
    assert not by_interface(ndx.broadcast_to(x, (2, 3, 4))).flags.writeable
    assert not hasattr(x.to_sparse("csr"), "__array_interface__")


# ---- Scalars ----

VIEWS = {
    "asarray": ndx.asarray,
    "ellipsis": lambda s: s[...],
    "reshape": lambda s: s.reshape(()),
    "ravel": ndx.ravel,
    "real": lambda s: s.real,
    "T": lambda s: s.T,
    "view": lambda s: s.view(),
    "bits": lambda s: s.view("int64"),
    "atleast_1d": ndx.atleast_1d,
    "from_dlpack": ndx.from_dlpack,
    "address": lambda s: at(s.ctypes.data, s),
}


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("way", [*WAYS.values(), *VIEWS.values()], ids=[*WAYS, *VIEWS])
def test_no_alias_changes_a_scalar(way, n):
    total = ndx.ones(n).sum()
    for _ in range(2):
        alias = way(total)
        assert np.array(alias).view("float64") == n
        if alias.flags.writeable:
            alias[...] = 1
        assert total == n


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_scalar_reaches_numpy_as_a_writable_copy(dtype):
    s = ndx.ones(1, dtype)[0]
    a = np.asarray(s)
    assert_same(s, np.ones((), dtype))
    a[...] = 0
    assert s == 1 and bytes(s.data) == np.ones((), dtype).tobytes()


@pytest.mark.parametrize(
    "write",
    [
        lambda s: ndx.copyto(s, 5),
        lambda s: ndx.add.at(s, (), 5),
        lambda s: setattr(s, "real", 5),
        lambda s: setattr(s, "imag", 5),
        lambda s: io.BytesIO(bytes(16)).readinto(s),
        lambda s: s.data.cast("B").__setitem__(0, 1),
    ],
)
def test_a_write_that_would_reach_only_a_copy_of_a_scalar_is_refused(write):
    s = ndx.array([1 + 2j])[0]
    with pytest.raises(TypeError):
        write(s)
    assert s == 1 + 2j


def test_a_write_by_flat_position_reaches_a_scalar():
    s = ndx.ones(2).sum()
    assert s.put(0, 5) == 5
    s.flat[:] = 6
    assert s == 6


@pytest.mark.parametrize(
    "same", [lambda s: s.reshape(()), lambda s: s.squeeze(), lambda s: s.view(), lambda s: s.reshape(1)]
)
def test_a_scalar_stays_one_where_numpys_does(same):
    assert ndx.isscalar(same(ndx.ones(2).sum())) == np.isscalar(same(np.ones(2).sum()))


@pytest.mark.parametrize("target", ["int8", "uint8", "int32", "int64"])
@pytest.mark.parametrize("value", [np.int64(300), np.int16(-128), np.uint8(200), np.uint64(2**64 - 1)])
@pytest.mark.parametrize("index", [0, slice(None), [0]])
def test_a_scalar_that_does_not_fit_is_stored_as_in_numpy(index, value, target):
    x, a = ndx.zeros(2, target), np.zeros(2, target)
    try:
        a[index] = value
    except OverflowError:
        for scalar in (value, ndx.array([value])[0]):
            with pytest.raises(OverflowError):
                x[index] = scalar
    else:
        x[index] = ndx.array([value])[0]
    assert_same(x, a)


def test_a_huge_unsigned_position_does_not_count_from_the_end():
    x = ndx.arange(3)
    for position in (np.uint64(2**64 - 1), ndx.array([2**64 - 1], "uint64")[0]):
        for use in (x.__getitem__, x.take, lambda i: x.put(i, 9), x.get):
            with pytest.raises(IndexError):
                use(position)


# ---- Copies that stand for something else ----


def test_a_copy_that_stands_in_for_a_view_is_read_only():
    x = ndx.arange(6.0).reshape(2, 3)
    parts = (x * 1j).to_sparse("csr")
    for copy in (
        np.from_dlpack(x[::-1]),
        np.asarray(x.T.flat),
        parts.imag.data,
        parts.real.data,
        x.sum().real,
    ):
        with pytest.raises(ValueError, match="read-only"):
            copy[...] = 0
    part = parts.imag
    with pytest.raises(ValueError, match="read-only"):
        part += (x + 1).to_sparse("csr")


def test_nan_to_num_in_place_reaches_an_array_of_the_other_byte_order():
    a = np.array([1.0, np.nan], np.dtype(float).newbyteorder())
    ndx.nan_to_num(a, copy=False)
    assert a.tolist() == [1, 0]


def test_a_conjugated_tensor_is_read_only():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor([1j]).conj()
    assert not ndx.asarray(tensor).flags.writeable and not ndx.from_dlpack(tensor).flags.writeable
    assert ndx.from_dlpack(tensor, copy=True).flags.writeable


def test_writes_reach_the_values_of_a_sparse_array():
    s = ndx.sparse.coo([1.0, 2.0], [[0, 2]], (3,))
    s.data *= 2
    s.real.data[0] = 7
    assert s.to_dense().tolist() == [7, 0, 4]
    with pytest.raises(AttributeError, match="sparse"):
        ndx.ones(2).data = 0


class Wrapper(ndx.NDArrayAdapter):
    def __init__(self, a):
        self.a, self.shape, self.dtype = a, a.shape, a.dtype

    def __array__(self, dtype=None, copy=None):
        return self.a


def test_a_write_to_an_adapter_is_carried_out_or_refused():
    adapter = Wrapper(np.zeros(4))
    adapter.flat = 3
    assert adapter.a.tolist() == [3] * 4
    with pytest.raises(ndx.UnsupportedOperation):
        adapter.resize(2, 2)
