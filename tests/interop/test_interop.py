"""Sharing memory with NumPy, and NumPy's protocols."""

import array
import decimal
import fractions
import gc
import hashlib
import weakref

import numpy as np
import pytest

import ndx
from tests.support import DTYPES, assert_same, sample

N = 50_000


@pytest.mark.parametrize("dtype", DTYPES)
def test_memory_is_shared_in_both_directions(dtype):
    a = sample((4, 6), dtype)[::-1, ::2]
    x = ndx.asarray(a)
    for back in (
        np.asarray(x),
        x.to_numpy(),
        np.asarray(memoryview(x)),
        ndx.asarray(memoryview(a)).to_numpy(),
    ):
        assert (back.dtype, back.strides, back.ctypes.data) == (a.dtype, a.strides, a.ctypes.data)
    assert not np.shares_memory(ndx.array(a).to_numpy(), a)


@pytest.mark.parametrize("size", [5, N])
def test_awkward_numpy_arrays_come_in_right(size):
    a = sample(size)
    records = np.zeros(size, [("flag", "u1"), ("value", "f8")])
    records["value"] = a
    for awkward in (a.astype(">f8"), records["value"], a[::-1].copy()[::-1], np.frombuffer(a.tobytes())):
        assert_same(ndx.asarray(awkward) * 2, a * 2)
        assert_same(ndx.asarray(awkward).max(), a.max())
    field = ndx.asarray(records["value"])
    field += 1
    assert np.array_equal(records["value"], a + 1) and not records["flag"].any()
    assert_same(ndx.asarray(array.array("i", [1, 2])), np.array([1, 2], "int32"))


def test_read_only_is_inherited_by_views_and_exports():
    x = ndx.asarray(np.frombuffer(bytes(32)))
    for view in (x, x[1:], x.reshape(2, 2).T):
        with pytest.raises(ValueError, match="read-only"):
            view += 1
        assert memoryview(view).readonly and not view.to_numpy().flags.writeable


@pytest.mark.parametrize(
    ("bad", "error", "named"),
    [
        (np.array([None]), TypeError, "object"),
        (["a"], TypeError, "string"),
        (np.zeros(2, "i4,f8"), TypeError, "record"),
        (np.zeros(2, "M8[s]"), TypeError, "date"),
        ([[1], [1, 2]], ValueError, "inhomogeneous"),
        (2**70, OverflowError, "64 bits"),
    ],
)
def test_what_ndx_cannot_hold_is_refused_by_name(bad, error, named):
    """By what NumPy cannot answer for."""
    with pytest.raises(error, match=named):
        ndx.ones(1).shape_equals(bad)


def test_a_destructor_may_use_ndx_while_another_call_fails():
    seen = []

    class Witness:
        def __del__(self):
            seen.append(int(ndx.arange(4).sum()))

    class Source:
        def __array__(self, dtype=None, copy=None):
            return np.array([Witness()])

    with pytest.raises(TypeError, match="object"):
        ndx.special.relu(Source())
    assert seen == [6]


def test_impossible_shapes_are_refused_by_name():
    with pytest.raises(ValueError, match="at most 32 axes"):
        ndx.zeros((1,) * 65)
    with pytest.raises(ValueError, match="overflows"):
        ndx.zeros((2**40, 2**40))
    with pytest.raises(ValueError, match=r"\(2, 3\) \(4,\)"):
        ndx.zeros((2, 3)) + ndx.zeros(4)


def test_borrowed_memory_lives_as_long_as_its_users_and_no_longer():
    a = sample(N)
    alive, view = weakref.ref(a), ndx.asarray(a)[::2]
    del a
    assert alive() is not None
    del view
    assert alive() is None


@pytest.mark.parametrize("lend", [np.asarray, memoryview, np.from_dlpack])
def test_a_long_chain_of_borrowings_is_freed_without_recursion(lend):
    before = ndx.memory().live_bytes
    x = ndx.ones(3)
    for _ in range(100_000):
        x = ndx.asarray(lend(x))
    del x
    assert ndx.memory().live_bytes <= before


@pytest.mark.parametrize("value", [None, "1.5", fractions.Fraction(1, 2), decimal.Decimal(3)])
def test_a_lone_object_converts_to_a_given_dtype_as_in_a_list(value):
    x, a = ndx.zeros(4), np.zeros(4)
    x[0] = x[2:] = a[0] = a[2:] = value
    assert_same(x, a)
    assert_same(ndx.array(value, float), np.array(value, float))


def test_memory_that_numpy_can_write_is_read_at_once():
    a = np.ones(N)
    own = ndx.array(a)
    earlier = own + 1
    exported = np.asarray(own)
    results = [earlier, ndx.asarray(a) + 1, own + 1]
    assert (results[1] * 2).is_pending
    a[:] = exported[:] = 7
    for result in results:
        assert_same(result, np.full(N, 2.0))
    del exported
    assert (own + 1).is_pending


def test_a_small_numpy_operand_does_not_stop_fusion():
    row = np.arange(5.0)
    y = ndx.ones((N, 5)) * row
    row[:] = 0
    assert y.is_pending
    assert_same(y[-1], np.arange(5.0))


def test_raw_bytes_stay_exported_for_the_life_of_the_array():
    x = ndx.ones(N)
    raw = np.ndarray(N, buffer=x)
    y = x + 1
    raw[:] = 5
    x.close()
    gc.collect()
    assert_same(y, np.full(N, 2.0))
    assert raw.sum() == 5 * N
    with pytest.raises(BufferError, match="contiguous"):
        hashlib.sha256(ndx.ones((3, 3)).T[::2])


def test_two_arrays_that_borrow_the_same_memory_overlap():
    a = sample(N)
    want = a + a[::-1]
    x = ndx.asarray(a)
    x += ndx.asarray(a[::-1])
    assert np.array_equal(a, want)


def test_numpy_functions_reach_the_engine():
    a = sample((250, 200))
    x = ndx.array(a)
    calls = [
        np.exp,
        np.sum,
        np.amax,
        np.add.reduce,
        lambda v: np.clip(v, 0, 1),
        lambda v: np.where(v > 0, v, 0),
    ]
    for call in calls:
        got = call(x)
        assert got.is_pending
        assert_same(got, call(a), rtol=1e-12, atol=1e-12)
    y = x + 1
    assert (np.shape(y), np.ndim(y), np.size(y), y.is_pending) == (a.shape, 2, a.size, True)
    assert_same(a - x, a - a)
    assert_same(np.float32(2) * x, 2 * a)


def test_a_ufunc_writes_to_a_numpy_out():
    a = sample(N)
    out, x = np.zeros(N), ndx.array(a)
    assert np.multiply(x, 2, out=out) is out
    out += x
    np.negative(x, out=out, where=x > 0)
    assert type(out) is np.ndarray and np.array_equal(out, np.where(a > 0, -a, a * 2 + a))
    with pytest.raises(TypeError, match="same_kind"):
        np.add(x, 1, out=np.zeros(N, int))


def test_what_ndx_lacks_goes_back_to_numpy():
    a = sample(20)
    x = ndx.array(a)
    assert_same(np.unwrap(x), np.unwrap(a))
    assert_same(np.heaviside(x, 0.5), np.heaviside(a, 0.5))
    assert_same(np.add(x, 1, casting="unsafe"), a + 1)
    masked = np.ma.masked_less(a, 0)
    assert np.array_equal((x + masked).mask, masked.mask)


def test_scalars_act_as_numpys_do():
    x = ndx.arange(4)
    x[0], x[3] = x[3], x[0]
    s = alias = x[1]
    s += 1
    assert (x.tolist(), int(alias), int(s)) == ([3, 1, 2, 0], 1, 2)
    assert ({2: "two"}[s], "abc"[s], [0] * s, f"{s:03d}", round(s / 3), complex(s)) == (
        "two",
        "c",
        [0, 0],
        "002",
        1,
        2,
    )
    s[...] = 5
    view = x[0, ...]
    view += 1
    assert (s.item(), x.item(0), 4 in x) == (5, 4, True)
    for bad in (lambda: hash(view), lambda: iter(s), lambda: len(s), lambda: float(x), lambda: [1][s / 1]):
        with pytest.raises(TypeError):
            bad()
    with pytest.raises(ValueError, match="ambiguous"):
        bool(x)
