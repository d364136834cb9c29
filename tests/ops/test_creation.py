"""Making arrays: what is shared, how results lie in memory, and ranges to the bit."""

import array
import copy
import itertools

import numpy as np
import pytest

import ndx
from tests.support import assert_same, sample, tuned


def shares(x, a):
    return np.shares_memory(np.asarray(x), np.asarray(a))


def assert_same_bits(got, want):
    assert_same(got, want)
    assert got.tobytes() == want.tobytes()


@pytest.mark.parametrize("source", [np.arange(6.0)[::-2], ndx.arange(6.0), array.array("i", [1, 2])])
def test_asarray_shares_and_array_copies(source):
    assert shares(ndx.asarray(source), source)
    assert shares(ndx.asarray(source, copy=False), source)
    for made in (ndx.array(source), ndx.asarray(source, copy=True), ndx.copy(source)):
        assert_same(made, np.asarray(source))
        assert not shares(made, source)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ([1, 2], {}),
        (3.0, {}),
        (np.float32(3), {}),
        (np.ones(2), {"dtype": "float32"}),
        (np.ones(2, ">f8"), {}),
        (np.ones((2, 3)), {"order": "F"}),
        (ndx.ones(2), {"dtype": int}),
    ],
)
def test_a_forbidden_copy_is_refused(source, options):
    with pytest.raises(ValueError, match="a copy is needed"):
        ndx.asarray(source, copy=False, **options)


def test_lists_are_read_as_the_dtype():
    assert_same(ndx.array([2**63 + 1, 1], "uint64"), np.array([2**63 + 1, 1], "uint64"))
    with pytest.raises(OverflowError):
        ndx.array([300], "uint8")


def test_listed_integers_must_fit():
    for values in ([300], [[1, -1]], (256,)):
        with pytest.raises(OverflowError, match="out of bounds for uint8"):
            ndx.array(values, "uint8")
    assert ndx.array([[0, 255]], "uint8").tolist() == [[0, 255]]


@pytest.mark.parametrize("order", "KACF")
@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_results_lie_as_numpys_do(order, axes):
    a = sample((2, 3, 4)).transpose(axes)
    x = ndx.permute_dims(ndx.array(sample((2, 3, 4))), axes)
    for name in ("empty_like", "zeros_like", "ones_like", "copy", "array", "asarray"):
        assert getattr(ndx, name)(x, order=order).strides == getattr(np, name)(a, order=order).strides, name
    assert ndx.full_like(x, 2, order=order).strides == np.full_like(a, 2, order=order).strides
    assert x.copy(order).strides == a.copy(order).strides
    assert x.astype("int8", order).strides == a.astype("int8", order).strides
    assert (
        ndx.ones_like(x, order=order, shape=(2, 5)).strides
        == np.ones_like(a, order=order, shape=(2, 5)).strides
    )
    assert (x.flags.c_contiguous, x.flags["F"]) == (a.flags.c_contiguous, a.flags["F"])


def test_fortran_order_on_request():
    for made in (ndx.zeros((2, 3), order="F"), ndx.full((2, 3), 1.0, order="F"), ndx.eye(2, 3, order="F")):
        assert (made.shape, made.strides) == ((2, 3), (8, 16))
    with pytest.raises(ValueError, match="order must be one of 'C', 'F', not 'K'"):
        ndx.zeros(2, order="K")


def test_new_arrays_without_axes_are_not_scalars():
    scalar = ndx.sum([1.0])
    made = [ndx.zeros(()), ndx.full((), scalar), ndx.ones_like(scalar), ndx.array(scalar), ndx.asarray(1)]
    for x in (*made, ndx.where(True, 1, 2)):
        alias = x
        x += 1
        assert x is alias


def test_copies_keep_the_name_and_nothing_else():
    x = ndx.ones(2)
    x.name = "w"
    for made in (
        x.duplicate(),
        x.to_type("int8"),
        x.to_device("cpu", copy=True),
        copy.copy(x),
        copy.deepcopy(x),
    ):
        assert made.name == "w"
        assert not shares(made, x)
    assert x.copy().name is None


def test_arrays_like_another_belong_to_its_owner():
    scope = ndx.Scope()
    x = scope.ones((2, 2))
    made = [x.like(), x.zeros_like(), ndx.full_like(x.T, 2), ndx.tril(x), x.sum(0, where=[True, False])]
    made += ndx.meshgrid(x, [1, 2])
    assert [each.manager for each in made] == [scope] * len(made)
    scope.close()


def test_a_direct_byte_buffer_shares():
    x = ndx.zeros(2, "uint16")
    x.to_byte_buffer()[0] = 1
    x.to_byte_buffer(try_direct=True)[2:] = b"\x02\x02"
    assert x.tolist() == [0, 0x202]


def test_copy_to_needs_equal_shapes():
    with pytest.raises(ValueError, match=r"\(3,\) and \(2, 3\)"):
        ndx.ones(3).copy_to(ndx.zeros((2, 3)))


@pytest.mark.parametrize("lazy_size", [0, 10**6])
@pytest.mark.parametrize("dtype", [None, "float16", "float32", "int32", "complex64"])
def test_ranges_have_numpys_bits(dtype, lazy_size):
    rng = np.random.default_rng(0)
    with tuned(lazy_size=lazy_size):
        for _ in range(150):
            start, step = (rng.standard_normal(2) * 10.0 ** rng.integers(-3, 3, 2)).tolist()
            count = int(rng.integers(0, 40))
            stop = start + step * count
            assert_same_bits(ndx.arange(start, stop, step, dtype), np.arange(start, stop, step, dtype=dtype))
            for end in (True, False):
                want = np.linspace(start, stop, count, end, dtype=dtype)
                assert_same_bits(ndx.linspace(start, stop, count, end, dtype=dtype), want)


@pytest.mark.parametrize(
    "bounds",
    [
        (0,), (-3,), (2.5,), (True,), (5, 0, -2), (-0.0, 3), (np.int8(3),), (np.float32(0.5), 4),
        (0, 1, np.inf), (2**62, 2**62 + 5), (-(2**63), 2**63 - 1, 2**62), (0, 4 + 4j, 1 + 0.5j),
        (np.array(3), 6), (1, 4, None),
    ],
)  # fmt: skip
def test_arange_at_the_edges(bounds):
    assert_same_bits(ndx.arange(*bounds), np.arange(*bounds))


def test_arange_takes_ndx_scalars_and_a_stop_alone():
    assert_same(ndx.arange(ndx.sum([1, 2])), np.arange(3))
    assert_same(ndx.arange(stop=3), np.arange(3))


@pytest.mark.parametrize(
    ("bounds", "error"),
    [
        ((0, 1, 0), ZeroDivisionError),
        ((np.nan,), ValueError),
        ((np.inf,), ValueError),
        ((2**62,), ValueError),
        ((2**70,), ValueError),
        (([1, 2],), TypeError),
        ((), TypeError),
        ((0, 3, 1, bool), TypeError),
        ((-1, 3, 1, "uint8"), OverflowError),
    ],
)
def test_bad_ranges_are_refused(bounds, error):
    with pytest.raises(error):
        ndx.arange(*bounds)


@pytest.mark.parametrize(
    "arguments",
    [
        (0, 5e-324, 5),
        (np.float32(1), 2, 7),
        (1j, 2, 3),
        ([0, 1], [[2], [3]], 3),
        (0, 1, 1),
        (0, 1, 0),
    ],
)
def test_linspace_at_the_edges(arguments):
    for got, want in zip(
        ndx.linspace(*arguments, retstep=True), np.linspace(*arguments, retstep=True), strict=True
    ):
        assert_same(got, want)


def test_diagonals_far_outside_the_matrix():
    for k in (-(2**70), 2**70):
        assert not ndx.eye(3, 2, k).any()
        assert bool(ndx.tril(ndx.ones((3, 2)), k).all()) == (k > 0)
    assert ndx.eye(0, 2**40).shape == (0, 2**40)
    with pytest.raises(ValueError, match="negative"):
        ndx.eye(-1)


def test_large_ranges_fuse_without_memory():
    count = 2_000_000
    with ndx.Scope(limit="1MB"):
        assert ndx.arange(1, 2 * count, 2).sum() == count**2
        assert float(ndx.linspace(0, 1, count).mean()) == pytest.approx(0.5)
        assert ndx.eye(1500).sum() == 1500
        assert ndx.triu(ndx.ones((1500, 1500))).sum() == 1500 * 1501 // 2
