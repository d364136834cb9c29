"""Distinct values, membership and counts."""

import numpy as np
import pytest

import ndx
from tests.support import DTYPES, assert_same, sample, threads


def assert_all_same(got, want):
    for got_item, want_item in zip(got, want, strict=True):
        assert_same(got_item, want_item)


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64"])
@pytest.mark.parametrize("equal_nan", [False, True])
def test_unique_with_nans_and_zeros(dtype, equal_nan):
    a = np.array([2, np.nan, -0.0, 0.0, 2, np.nan, np.inf, -np.nan, 1], dtype)
    assert_all_same(
        ndx.unique(a, True, True, True, equal_nan=equal_nan),
        np.unique(a, True, True, True, equal_nan=equal_nan),
    )
    assert_same(ndx.unique(a, equal_nan=equal_nan), np.unique(a, equal_nan=equal_nan))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32", "complex128"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((200, 3), 0), ((2, 60, 2), 1), ((9, 300), -1), ((40000, 2), 0), ((0, 2), 0), ((3, 0), 0)],
)
def test_unique_slices(dtype, shape, axis):
    a = np.random.default_rng(0).integers(0, 3, shape).astype(dtype)
    values, first, inverse, counts = np.unique(a, True, True, True, axis)
    assert_all_same(ndx.unique(a, True, True, True, axis), (values, first, inverse.reshape(-1), counts))


def test_unique_rows_that_part_one_by_one_need_no_deep_recursion():
    a = np.eye(1500, dtype="int8")
    assert_same(ndx.unique(a, axis=0), a[::-1])


def test_the_unique_method_always_gives_three_arrays():
    x, none = ndx.array([[3, 1], [3, 2]]), np.zeros(0, "int64")
    assert isinstance(x.unique(), ndx.NDList)
    assert_all_same(x.unique(), ([1, 2, 3], none, none))
    assert_all_same(x.unique(return_inverse=True), ([1, 2, 3], [[2, 0], [2, 1]], none))
    assert_all_same(x.unique(1, True, True, True), ([[1, 3], [2, 3]], [1, 0], [1, 1]))


@pytest.mark.parametrize("dtype", DTYPES)
def test_isin_across_dtypes(dtype):
    a = sample((50, 9), "int8").astype(dtype)
    for members in ([], 7, [1, 2.5, np.nan], [3, 10**12, -4], a[:3], sample(40, "uint8")):
        assert_same(ndx.isin(a, members), np.isin(a, members))
        assert_same(ndx.isin(a, members, invert=True), np.isin(a, members, invert=True))


def test_isin_at_the_ends_of_the_integers():
    signed, unsigned = (
        np.array([-1, 2**63 - 1, 2**63 - 2, -(2**63)]),
        np.array([2**64 - 1, 2**63 - 1, 2**63], "uint64"),
    )
    assert ndx.isin(signed, unsigned).tolist() == [False, True, False, False]
    assert ndx.isin(unsigned, signed).tolist() == [False, True, False]
    assert ndx.isin(signed, signed[1:3]).tolist() == [False, True, True, False]
    assert ndx.isin(signed, signed[1::2]).tolist() == [False, True, False, True]


def test_nan_is_in_nothing_and_zeros_are_equal():
    assert ndx.isin([np.nan, -0.0], [0.0, np.nan]).tolist() == [False, True]


@pytest.mark.parametrize(("n", "bins"), [(0, 1), (10, 5), (300_000, 7), (300_000, 200_000)])
@pytest.mark.parametrize("count", [1, 3])
def test_bincount(n, bins, count):
    a, weights = np.random.default_rng(0).integers(0, bins, n, "int32"), sample(n, "float32")
    with threads(count):
        assert_same(ndx.bincount(a, minlength=9), np.bincount(a, minlength=9))
        assert_same(ndx.bincount(a, weights), np.bincount(a, weights))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ndx.bincount([1, -2]), ValueError, "-2"),
        (lambda: ndx.bincount([2**63 - 1]), ValueError, "elements must"),
        (lambda: ndx.bincount([2**55]), MemoryError, ""),
        (lambda: ndx.bincount(ndx.array([1.5])), TypeError, "integers"),
        (lambda: ndx.bincount([[1]]), ValueError, "1-d"),
        (lambda: ndx.bincount([1], [1, 2]), ValueError, "weights"),
        (lambda: ndx.bincount([1], [1j]), TypeError, "real"),
        (lambda: ndx.bincount([1], minlength=-1), ValueError, "minlength"),
        (lambda: ndx.unique([1], axis=1), np.exceptions.AxisError, "axis 1"),
        (lambda: ndx.isin([1], [1], kind="hash"), ValueError, "kind"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message or None):
        call()


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "uint32"])
@pytest.mark.parametrize("members", [1, [], [-1, 1, 257, 2**40], np.array([[2**64 - 1, 5]], "uint64")])
def test_narrow_integers_meet_only_the_members_that_fit_them(members, dtype):
    a = np.arange(-5000, 5000).astype(dtype)
    members = np.asarray(members, getattr(members, "dtype", "int64"))
    with ndx.Scope(limit=a.nbytes + 45_000):
        assert ndx.isin(ndx.array(a), members).tolist() == [
            each in members.ravel().tolist() for each in a.tolist()
        ]


@pytest.mark.parametrize("count", [1, 12, 13])
@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64"])
def test_membership_of_many_among_a_few(dtype, count):
    a = sample((90, 70), dtype).round()
    a[0, :2] = np.nan, -0.0
    for members in np.arange(count)[::-1], np.r_[np.arange(1, count) / 2, np.nan]:
        assert_same(ndx.isin(ndx.array(a), members), np.isin(a, members))
