"""Reductions against NumPy: axes, dtypes, layouts, lengths, NaN, ties, empty input and accuracy."""

import itertools
import math

import numpy as np
import pytest

import ndx
from tests.support import (
    COMPLEXES,
    DTYPES,
    FLOATS,
    LAYOUTS,
    assert_same,
    lay_out,
    sample,
    scribbling,
    threads,
    tuned,
)
from tests.support.extremes import assert_agrees, scattered, special_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ARITHMETIC = ["sum", "prod", "mean", "var", "std"]
POSITIONS = ["argmin", "argmax"]
EXTREMES = ["min", "max", *POSITIONS]
NAMES = [*ARITHMETIC, *EXTREMES, "any", "all"]

each_reduction = pytest.mark.parametrize("name", NAMES)


def values_for(name, shape, dtype):
    """Values that make the reduction show a mistake: no product overflows, and few rows are all alike."""
    a = sample(shape, dtype)
    rare = np.random.default_rng(1).random(shape) < 1 / max([2, *shape])
    if name in ("any", "all"):
        return np.where(rare == (name == "any"), np.where(a == 0, 1, a), 0).astype(dtype)
    if name == "prod" and a.dtype.kind in "iu":
        return a | 1
    if name == "prod" and a.dtype.kind in "fc":
        return np.where(rare, 1 + a / 64, np.where(a.real < 0, -1, 1)).astype(dtype)
    return a


def check(name, a, x=None, **options):
    """Arithmetic is compared with NumPy's in double precision, rounded to the dtype that NumPy gives."""
    got = getattr(ndx, name)(ndx.array(a) if x is None else x, **options)
    want = np.asarray(getattr(np, name)(a, **options))
    if name not in ARITHMETIC or want.dtype.kind not in "fc":
        assert_agrees(got, want, signed_zeros=False)
        return
    # NumPy adds in pairs only along the axis that is contiguous.
    wide = a.astype(np.result_type(a, np.float64), order="F" if options.get("axis") == 0 else "C")
    want = np.asarray(getattr(np, name)(wide, **{**options, "dtype": None})).astype(want.dtype)
    count = a.size // max(want.size, 1)
    # The error of a sum is relative to its terms, and a spread is measured from a rounded mean.
    largest = float(np.max(abs(wide), initial=0, where=np.isfinite(wide)))
    epsilon = float(np.finfo(want.dtype).eps)
    floors = {
        "sum": largest * math.sqrt(count),
        "mean": largest,
        "std": largest,
        "var": epsilon * largest * largest,
    }
    ulps = 2 if want.dtype == np.float16 else 4 + math.sqrt(count) if name == "prod" else 8
    assert_agrees(got, want, ulps=ulps, floor=floors.get(name, 0), signed_zeros=False)


def axis_choices(name, ndim):
    if name in POSITIONS:
        return [None, *range(ndim)]
    return [None, *(axes for n in range(ndim + 1) for axes in itertools.combinations(range(ndim), n))]


@each_reduction
def test_every_dtype_reduces_over_every_set_of_axes(name):
    for dtype in DTYPES:
        a = values_for(name, (5, 3, 11), dtype)
        for k, axis in enumerate(axis_choices(name, 3)):
            check(name, a, axis=axis, keepdims=k % 2 == 0)
        check(name, a, axis=-1)


@each_reduction
def test_every_layout_reduces_over_every_set_of_axes(name):
    for layout, dtype in itertools.product(LAYOUTS, ["int16", "float32"]):
        for axis in axis_choices(name, 4):
            x, a = lay_out(values_for(name, (3, 7, 2, 19), dtype), layout)
            check(name, a, x, axis=axis)


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", *POSITIONS, "any", "all"])
def test_many_short_rows_of_every_length(name):
    for length in [*range(1, 19), 23, 31, 32, 33, 63, 64, 65, 100, 127, 128, 129]:
        for dtype in DTYPES:
            check(name, values_for(name, (37, length), dtype), axis=1)


@pytest.mark.parametrize("name", ["sum", "prod"])
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32"])
def test_narrow_integers_wrap_when_their_own_dtype_is_asked_for(name, dtype):
    for length in [2, 3, 4, 9, 33, 130, 600]:
        check(name, values_for(name, (70, length), dtype), axis=1, dtype=dtype)


@each_reduction
@pytest.mark.parametrize("length", [255, 256, 257, 513, 32767, 32768, 32769, 70001])
def test_long_axes_beside_narrow_and_wide_ones(name, length):
    for dtype, kept in [("float32", 1), ("uint8", 3), ("float64", 2 if length > 1000 else 300)]:
        a = values_for(name, (length, kept), dtype)
        check(name, a, axis=0)
        check(name, a.T.copy(), axis=1)


@each_reduction
def test_wide_kept_axes_of_every_dtype(name):
    for dtype, width in itertools.product(DTYPES, [33, 1029]):
        check(name, values_for(name, (6, width), dtype), axis=0)


@each_reduction
@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
def test_a_nan_in_any_position_reaches_its_own_result_and_no_other(name, dtype):
    for length in [2, 3, 4, 9, 40, 260]:
        a = values_for(name, (length + 9, length), dtype)
        np.fill_diagonal(a, np.nan)
        a[1, -1] = np.nan
        check(name, a, axis=1)
        check(name, a.T.copy(), axis=0)


@pytest.mark.parametrize("name", [*EXTREMES, "any", "all"])
def test_the_ends_of_each_range_are_found(name):
    rng = np.random.default_rng(0)
    for dtype, length in itertools.product(DTYPES, [1, 2, 3, 7, 40]):
        a = rng.choice(special_values(dtype), (90, length))
        if dtype in COMPLEXES and name in ("min", "max"):
            a[np.isnan(a)] = complex(1, np.nan)  # Which of several NaNs comes out is not promised.
        check(name, a, axis=1)
        check(name, a.T.copy(), axis=0)
        check(name, scattered(90 * length, dtype).reshape(90, length), axis=1)


@pytest.mark.parametrize("name", POSITIONS)
def test_the_first_of_equal_extremes_wins(name):
    for dtype, length in itertools.product(DTYPES, [3, 40, 270]):
        steps = np.triu(np.ones((length, length)))
        a = (steps if name == "argmax" else 1 - steps).astype(dtype)
        check(name, a, axis=1)
        check(name, a.T.copy(), axis=0)
    far_apart = np.ones(200_000, np.float32)
    far_apart[[70_000, 70_001, 150_000]] = 2 if name == "argmax" else 0
    check(name, far_apart)
    check(name, np.array([-0.0, 0.0, -0.0]))


@each_reduction
def test_empty_input_gives_the_identity_or_numpys_error(name):
    for dtype, shape, axis in itertools.product(["int8", "float32"], [(0, 3), (3, 0), (0, 0)], [None, 0, 1]):
        a = np.zeros(shape, dtype)
        if name in EXTREMES and (axis is None or shape[axis] == 0):
            with pytest.raises(ValueError, match=r"empty|zero"):
                getattr(ndx, name)(ndx.array(a), axis=axis)
        else:
            check(name, a, axis=axis)


@each_reduction
def test_a_scalar_reduces_to_a_scalar(name):
    for dtype in DTYPES:
        check(name, sample((), dtype))
    assert getattr(ndx, name)(ndx.array([1.0, 2.0]))._is_scalar_value


@each_reduction
def test_bad_axes_are_refused(name):
    x = ndx.array(sample((2, 3)))
    for axis in (2, -3):
        with pytest.raises(np.exceptions.AxisError):
            getattr(ndx, name)(x, axis=axis)
    if name not in POSITIONS:
        with pytest.raises(ValueError, match=r"duplicate|repeated|twice"):
            getattr(ndx, name)(x, axis=(0, -2))


@pytest.mark.parametrize("name", ["var", "std"])
def test_the_correction_is_numpys_ddof(name):
    a = sample((4, 30))
    for correction in [1, 1.5, 30, 31]:
        want = getattr(np, name)(a, axis=1, ddof=correction)
        assert_agrees(getattr(ndx, name)(ndx.array(a), axis=1, correction=correction), want, ulps=8)


def test_variance_survives_a_large_mean():
    a = (sample(50_000) + 1e4).astype(np.float32)
    assert float(ndx.var(ndx.array(a))) == pytest.approx(np.var(a, dtype=np.float64), rel=1e-5)


def test_a_float32_mean_down_three_million_rows_is_accurate():
    x = ndx.array(np.full((3_000_000, 2), 0.1, np.float32))
    np.testing.assert_allclose(np.asarray(ndx.mean(x, axis=0)), 0.1, rtol=0, atol=1e-6)
    assert float(ndx.mean(x)) == pytest.approx(0.1, abs=1e-6)


def test_a_sum_of_negative_zeros_is_positive_as_in_numpy():
    for shape, axis in itertools.product([(9, 2), (2, 9), (20, 300)], [0, 1]):
        a = np.full(shape, -0.0)
        assert_agrees(ndx.sum(ndx.array(a), axis=axis), np.sum(a, axis=axis))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_product_of_huge_and_tiny_factors_in_turn_does_not_overflow(dtype):
    huge = 2.0 ** (np.finfo(dtype).maxexp - 8)
    for length in [2, 6, 20, 100, 1000]:
        check("prod", np.resize([huge, 1 / huge], (9, length)).astype(dtype), axis=1)


@pytest.mark.parametrize("name", ["sum", "prod"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_a_row_gives_the_same_bits_alone_and_among_others(name, dtype):
    for length in [*range(1, 11), 16, 17, 31, 33, 65]:
        x = ndx.array(1 + sample((35, length), dtype) / 4)
        together = np.asarray(getattr(ndx, name)(x, axis=1))
        alone = [np.asarray(getattr(ndx, name)(x[row])) for row in range(0, 35, 3)]
        assert np.array_equal(together[::3], alone), length


@pytest.mark.parametrize("name", ["sum", "var", "argmax"])
def test_the_bits_are_the_same_fused_or_not_and_on_any_number_of_threads(name):
    for shape, axis in [((300_000,), 0), ((100_000, 3), 0), ((100_000, 3), 1), ((300, 1000), 0)]:
        x = ndx.array(sample(shape, "float32"))
        with threads(1), ndx.eager():
            want = np.asarray(getattr(ndx, name)(x * x + x, axis=axis))
        with threads(3), tuned(lazy_size=0):
            assert_agrees(getattr(ndx, name)(x * x + x, axis=axis), want)


@pytest.mark.parametrize(("dtype", "length"), [("float64", 256), ("int32", 3)])
def test_a_position_is_in_its_row_while_another_thread_writes(dtype, length):
    a = np.zeros((500_000 // length, length), dtype)

    def write(turn):
        a[...] = turn

    with scribbling(write):
        for search in (ndx.argmax, ndx.argmin) * 150:
            assert np.asarray(search(a, 1)).max() < length


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["nanmax", "nanmin"])
def test_extremes_that_skip_nan(name, dtype):
    rng = np.random.default_rng(0)
    for length, share in itertools.product([1, 2, 3, 4, 7, 17, 70, 256, 1100], [0.1, 0.9, 0.999]):
        a = sample((41, length), dtype)
        a[rng.random(a.shape) < 0.1] = -np.inf if name == "nanmax" else np.inf
        a[rng.random(a.shape) < share] = np.nan
        for axis in (None, 0, 1):
            np.testing.assert_array_equal(
                getattr(ndx, name)(a, axis), getattr(np, name)(a, axis), strict=True
            )


def test_a_skipped_nan_takes_no_share_of_the_gradient():
    x = ndx.array([[np.nan, 2, 2, 1], [np.nan] * 4, [np.nan, np.nan, -np.inf, np.nan]])
    got = ndx.grad(lambda x: ndx.nanmax(x, 1).sum())(x)
    np.testing.assert_array_equal(got, [[0, 0.5, 0.5, 0], [0] * 4, [0, 0, 1, 0]])


# ---- Products whose parts would leave the range ----

PRODUCT_LENGTHS = [3, 4, 7, 31, 32, 33, 255, 256, 257, 1000, 32_768, 70_001]


def along_every_axis(row):
    """Arrays that hold copies of `row`, each with the axis that they lie along."""
    yield row, None
    for kept in (2, 5, 70, 600) if row.size <= 1000 else (2,):
        rows = np.tile(row, (kept, 1))
        yield from [(rows, 1), (rows.T.copy(), 0), (rows.T, 0), (np.stack([rows.T] * 2).copy(), 1)]


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
@pytest.mark.parametrize("name", ["prod", "nanprod"])
def test_a_zero_among_finite_factors_gives_zero(name, dtype):
    info = np.finfo(dtype)
    for length in PRODUCT_LENGTHS:
        first, last = np.full((2, length), info.max / 2, dtype)
        first[0] = last[-1] = 0
        last[:2] = info.tiny  # NumPy's running product is zero from here
        for row in first, last:
            for a, axis in along_every_axis(row):
                got = getattr(ndx, name)(ndx.array(a), axis=axis)
                assert got.dtype == dtype and not np.asarray(got).any(), (length, a.shape, axis)


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
def test_a_running_product_is_zero_from_its_first_zero(dtype):
    a = np.full(40, np.finfo(dtype).max / 2, dtype)
    a[:2], a[30], a[35] = np.finfo(dtype).tiny, 0, np.nan
    got = np.asarray(ndx.cumprod(ndx.array(a)))
    assert not got[30:35].any() and np.isnan(got[35:]).all()


@pytest.mark.parametrize("dtype", ["float32", "float64", *COMPLEXES])
def test_a_product_stays_in_range_wherever_the_running_product_does(dtype):
    rng, reach = np.random.default_rng(0), np.finfo(dtype).maxexp // 2 - 4
    for length in PRODUCT_LENGTHS:
        powers = np.diff(rng.integers(-reach, reach, length), prepend=0)
        row = np.ldexp(rng.choice([-1.0, 1.0], length), powers).astype(dtype)
        row[rng.integers(length, size=2)] *= 1.25j if dtype in COMPLEXES else 1.25
        for a, axis in along_every_axis(row):
            assert_same(ndx.prod(ndx.array(a), axis=axis), np.prod(a, axis=axis))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", [4, 40, 700, 40_000])
def test_a_product_of_subnormal_and_special_factors(dtype, length):
    info = np.finfo(dtype)
    least, huge = info.smallest_subnormal, 2.0 ** (info.maxexp - 1)
    for factors in [
        *([huge, 3 * least], [3 * least, 1], [huge, huge], [-least, least], [-0.0, huge]),
        *([np.inf, -least], [np.inf, 0], [np.nan, 0], [huge, 1.5 * least**0.5, 1.5 * least**0.5]),
    ]:
        a = np.ones(length, dtype)
        a[: len(factors) - 1], a[-1] = factors[:-1], factors[-1]
        with np.errstate(all="ignore"):
            assert_agrees(ndx.prod(ndx.array(a)), np.asarray(a.prod()), ulps=1)


@pytest.mark.parametrize("shape", [(70_001,), (300, 300), (9000, 3)])
def test_a_product_has_the_same_bits_beside_a_sum_and_on_any_threads(shape):
    x = ndx.array(1 + sample(shape) / 1000)
    with threads(1):
        apart = [np.asarray(each(ndx.array(np.asarray(x * x)), axis=0)) for each in (ndx.prod, ndx.sum)]
    with threads(3):
        squares = x * x
        together = [squares.prod(axis=0), squares.sum(axis=0)]
        ndx.wait(together)
    for got, want in zip(together, apart, strict=True):
        assert_same(got, want)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
def test_the_initial_value_is_a_products_first_factor(dtype, axis):
    huge = 2.0 ** (np.finfo(dtype).maxexp - 2)
    a = np.ones((3, 2, 40), dtype)
    a[0, 0, 1] = a[0, 0, 2] = a[1, 0, 1] = huge
    for initial, where in itertools.product([0, 1 / huge], [True, np.arange(40) != 0]):
        with np.errstate(all="ignore"):
            want = np.prod(a, axis, initial=initial, where=where)
        got = np.asarray(ndx.prod(ndx.array(a), axis, initial=initial, where=where))
        assert got.dtype == want.dtype and ((got == want) | ~np.isfinite(want)).all()


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
@pytest.mark.parametrize("length", [0, 2, 9000])
def test_a_sum_from_negative_zero_keeps_its_sign_as_numpys_does(dtype, length):
    a = np.zeros((4, length), dtype)
    a[:3] = -a[:3]
    a[1, :2], a[2, :1] = [1, -1][:length], -1
    zero = np.zeros((), dtype)[()]
    for initial, where in itertools.product([-zero, zero, -0.0], [True, np.arange(length) > 0]):
        for values, axis in [(a, 1), (a[0], None), (a[:, :, None].repeat(2, 2).swapaxes(1, 2), 2)]:
            got = ndx.sum(ndx.array(values), axis, initial=initial, where=where)
            want = np.sum(values, axis, initial=initial, where=where)
            assert np.asarray(got).tobytes() == want.tobytes() and got._is_scalar_value == (axis is None)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float32", "complex128"])
@pytest.mark.parametrize("shape", [(130,), (5, 1000), (3, 40_000), (300_000,)])
def test_a_search_ends_at_the_first_element_that_decides_it(shape, dtype):
    for place in 0, 63, 64, 129, shape[-1] // 40, shape[-1] // 2, shape[-1] - 1, None:
        a = np.zeros(shape, dtype)
        if place is not None:
            a[..., place] = a[..., (place + shape[-1]) // 2] = 3
        for values in a, (a == 0).astype(dtype):
            for x, same in (ndx.array(values), values), (ndx.array(values) != 0, values != 0):
                for name, axis in itertools.product(["any", "all", "argmax", "argmin"], [None, -1]):
                    assert getattr(x, name)(axis).tolist() == getattr(same, name)(axis).tolist(), (
                        name,
                        place,
                    )


@pytest.mark.parametrize("dtype", ["bool", "int8", "float32", "float64", "complex64"])
@pytest.mark.parametrize("shape", [(7,), (257,), (3, 700), (600, 5), (8191,), (2, 16_383), (32_768,)])
def test_a_fold_of_computed_rows_has_the_bits_of_a_pass(shape, dtype):
    a = sample(shape, dtype)
    zeros = np.copysign(0, a.real).astype(dtype) if a.dtype.kind == "f" else a
    holed = np.where(sample(shape, seed=1) > 3.9, np.nan, a).astype(dtype) if a.dtype.kind in "fc" else a
    names = ["sum", "max", "min", "argmax", "argmin", "count_nonzero"]
    for values, name, axis in itertools.product([a, zeros, holed], names, [None, -1]):
        for x in ndx.array(values), ndx.array(values).T, ndx.array(values)[::-1]:
            with tuned(lazy_size=0):
                want = getattr(x, name)(axis).tolist()
            assert repr(getattr(x, name)(axis).tolist()) == repr(want), (name, axis)


@pytest.mark.parametrize("shape", [(90, 1), (1, 70), (1, 1), (90, 1, 3), (1, 70, 1)])
def test_extremes_of_repeated_elements(shape):
    whole = (90, 70, 3)[: len(shape)]
    a = np.broadcast_to(sample(shape).round(), whole)
    x = ndx.broadcast_to(ndx.array(sample(shape).round()), whole)
    for name in "any", "all", "max", "min":
        for axis, keepdims in (None, False), (0, False), (1, True), (-1, False), ((0, 1), True), ((), False):
            assert_same(getattr(x, name)(axis, keepdims=keepdims), getattr(a, name)(axis, keepdims=keepdims))
    for axis in range(len(shape)):
        assert_same(ndx.sort(x, axis), np.sort(a, axis))
