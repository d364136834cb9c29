"""bfloat16 against ml_dtypes, and every public operation on it against the same on float16."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import ndx
from tests.support import DTYPES, LAYOUTS, lay_out, run_python, sample, tuned
from tests.support.bfloat16 import sweep

BF16 = np.dtype(ml_dtypes.bfloat16)
EVERY = np.arange(2**16, dtype=np.uint16).view(BF16)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_bits(got, want):
    """Equal to the sign of a zero. Any NaN is as good as another."""
    assert isinstance(got, ndx.NDArray) and (got.dtype, got.shape) == (want.dtype, want.shape)
    got, want = (np.where(a != a, np.nan, a.astype(complex)) for a in (np.asarray(got), np.asarray(want)))
    np.testing.assert_array_equal(got.ravel().view("u8"), want.ravel().view("u8"))


def test_it_is_the_dtype_of_ml_dtypes():
    x = ndx.ones(2, "bfloat16")
    assert ndx.bfloat16 is ml_dtypes.bfloat16 and x.dtype == BF16 == x[0].dtype == type(x[0]).dtype
    assert ndx.isdtype(BF16, "real floating") and not ndx.isdtype(BF16, ("integral", ndx.float16))
    theirs = ml_dtypes.finfo(BF16)
    assert list(ndx.finfo(x)[:-1]) == [float(getattr(theirs, name)) for name in ndx.finfo(x)._fields[:-1]]


@pytest.mark.parametrize("dtype", DTYPES)
def test_promotion_and_casting(dtype):
    x, y = ndx.ones(2, BF16), ndx.ones(2, dtype)
    assert (x + y).dtype == (y * x).dtype == ndx.result_type(x, y) == (np.asarray(x) + np.asarray(y)).dtype
    for source, target in (BF16, dtype), (dtype, BF16):
        for rule in "no", "safe", "same_kind":
            assert ndx.can_cast(source, target, rule) == np.can_cast(source, target, rule)


def test_a_python_number_keeps_the_dtype():
    x = ndx.ones(2, BF16)
    assert [(x * n).dtype for n in (True, 300, 2.5, 1j)] == [BF16, BF16, BF16, np.complex64]


@pytest.mark.parametrize("dtype", DTYPES)
def test_casts_from_it(dtype):
    limit = np.iinfo(dtype) if np.dtype(dtype).kind in "iu" else None
    wide = EVERY.astype(float)
    a = EVERY[(wide >= limit.min) & (wide < limit.max)] if limit else EVERY
    assert_bits(ndx.array(a).astype(dtype), a.astype(np.float32).astype(dtype))


def test_every_float32_near_a_tie_is_rounded_as_ml_dtypes_rounds():
    lows = np.array([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)
    a = (EVERY.view(np.uint16).astype(np.uint32)[:, None] << 16 | lows).view(np.float32)
    assert ndx.array(a).astype(BF16).tobytes() == a.astype(BF16).tobytes()


@pytest.mark.parametrize("dtype", ["float64", "complex128", "int32", "uint32", "int64", "uint64"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_wide_number_is_rounded_once(dtype, sign):
    ordered = EVERY[:0x7F80].astype(float)
    low, high = sign * ordered[:-1], sign * ordered[1:]
    ties = (low + high) / 2
    if np.dtype(dtype).kind in "iu":
        fits = (abs(ties) > 1024) & (high > np.iinfo(dtype).min) & (high < np.iinfo(dtype).max)
        low, high, ties = low[fits], high[fits], ties[fits].astype(dtype)
        inward, outward = (ties - 1, ties + 1)[::sign]
    else:
        inward, outward = (np.nextafter(ties, toward).astype(dtype) for toward in (low, high))
    for given, want in (inward, low), (outward, high):
        assert_bits(ndx.array(given).astype(BF16), want.astype(BF16))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint16", "float16"])
def test_every_narrow_number_is_rounded_as_ml_dtypes_rounds(dtype):
    a = EVERY.view(np.uint16)
    a = a.view(dtype) if dtype == "float16" else a.astype(dtype)
    assert_bits(ndx.array(a).astype(BF16), a.astype(np.float32).astype(BF16))


EXACT = (
    "add subtract multiply divide copysign less equal sqrt square negative abs floor rint isnan isinf signbit"
)


@pytest.mark.parametrize("name", EXACT.split())
@pytest.mark.parametrize("size", [50, 2**16])
def test_arithmetic_has_the_bits_of_ml_dtypes(name, size):
    rng, theirs = np.random.default_rng(0), getattr(np, name)
    operands = [rng.permutation(EVERY)[:size] for _ in range(theirs.nin)]
    assert_bits(getattr(ndx, name)(*map(ndx.array, operands)), theirs(*operands))


def test_each_step_of_a_formula_is_rounded():
    a, b = sample(20_000, "float32").astype(BF16), sample(20_000, "float32", 1).astype(BF16)
    x, y = ndx.array(a), ndx.array(b)
    assert_bits((x * y + x) / y - x, (a * b + a) / b - a)
    assert_bits(ndx.exp(x), np.asarray(ndx.exp(x.astype("float32"))).astype(BF16))
    assert_bits(ndx.stack([x[k] * y[k] + x[k] for k in range(9)]), (a * b + a)[:9])


def test_the_next_float_is_the_next_bit_pattern():
    assert_bits(ndx.nextafter(ndx.array(EVERY[:0x7F80]), np.inf), EVERY[1:0x7F81])
    assert ndx.isnan(ndx.nextafter(ndx.array(EVERY[0x7F81:0x8000]), 0)).all()


def test_reductions_accumulate_in_float32():
    x = ndx.ones((3000, 4), BF16)
    for total in x.sum(0)[0], x.cumsum(0)[-1, 0], x[:, 0] @ x[:, 1], ndx.vecdot(x, x, axis=0)[0]:
        assert (total.dtype, float(total)) == (BF16, 3008)
    assert x.mean(0).tolist() == x.mean(0, where=x > 0).tolist() == [1] * 4


@pytest.mark.parametrize("size", [40, 2**16])
def test_sorting_puts_every_nan_last(size):
    a = np.random.default_rng(0).permutation(EVERY)[:size]
    order = np.argsort(a.astype(np.float32), kind="stable")
    np.testing.assert_array_equal(ndx.argsort(ndx.array(a), stable=True), order)
    assert ndx.sort(ndx.array(a), stable=True).tobytes() == a[order].tobytes()


def test_nans_are_known_to_the_functions_that_look_for_them():
    x = ndx.array([1, np.nan, 3, np.inf], BF16)
    assert [float(f(x[:3])) for f in (ndx.nansum, ndx.nanmean, ndx.nanmedian, ndx.nanmax)] == [4, 2, 2, 3]
    assert ndx.isnan(ndx.median(x)) and ndx.isnan(ndx.quantile(x, 0.1))
    assert ndx.nan_to_num(x).tolist() == [1, 0, 3, ndx.finfo(x).max]


@pytest.mark.parametrize("dtype", ["bfloat16", ml_dtypes.bfloat16, BF16])
def test_it_can_be_named_in_each_way(dtype):
    x = ndx.ones(2, "int8")
    made = [ndx.einsum("i,i->i", x, x, dtype=dtype), ndx.concatenate([x], dtype=dtype), x.astype(dtype)]
    made += [ndx.fromiter([1, 1], dtype), ndx.frombuffer(b"\x80\x3f" * 2, dtype), ndx.sqrt(x, dtype=dtype)]
    for each in made:
        assert_bits(each, np.ones(2, BF16))


def test_repeated_positions_add_up():
    x = ndx.zeros(2, BF16)
    ndx.add.at(x, [0, 0, 1], ndx.array([1e30, 1e30, 0.5], BF16))
    assert_bits(x, np.array([2e30, 0.5]).astype(BF16))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_crosses_to_numpy_and_back_in_place(layout):
    x, a = lay_out(sample((3, 4)).astype(BF16), layout)
    assert_bits(x, a)
    assert np.shares_memory(np.asarray(ndx.asarray(a)), a)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.int4])
def test_an_array_of_ml_dtypes_can_be_asked_for_as_float32(dtype):
    assert_bits(ndx.asarray(np.ones(3, dtype), "float32"), np.ones(3, np.float32))


def test_it_prints_the_fewest_digits_that_tell_it_from_its_neighbours():
    x = ndx.array([0.1, 2.345, -np.inf, np.nan], BF16)
    assert repr(x) == "ndx.array([0.1 , 2.34, -inf,  nan], dtype=bfloat16)"
    assert (repr(x[0]), str(x[1])) == ("ndx.bfloat16(0.1)", "2.34")
    assert all(ndx.array(float(str(each)), BF16) == each for each in ndx.array(EVERY[:0x7F80:37]))


def test_a_gradient_has_the_dtype_of_its_argument():
    w, v = ndx.array(sample((60, 40)), BF16), ndx.array(sample(40, "float32"))
    assert_bits(ndx.grad(lambda w: (w * w).sum())(w), np.asarray(w + w))
    assert_bits(ndx.grad(lambda w: (w @ v).sum())(w), np.tile(np.asarray(v).astype(BF16), (60, 1)))


def test_forward_mode_keeps_the_dtype():
    x = ndx.array([1, 2, 3], BF16)
    assert_bits(ndx.jvp(lambda x: x * x, (x,), (x,))[1], np.asarray(2 * x * x))
    assert_bits(ndx.jacobian(lambda x: x * x)(x), np.asarray(ndx.diag(2 * x)))


def test_large_work_has_the_bits_of_small():
    x = ndx.array(sample((40, 30)), BF16)
    for f, axis in itertools.product([ndx.sum, ndx.max, ndx.argmin, ndx.var, ndx.cumsum], [0, 1]):
        with tuned(lazy_size=0):
            lazily = f(ndx.tanh(x) * x, axis=axis)
        assert_bits(lazily, np.asarray(f(ndx.tanh(x) * x, axis=axis)))


@pytest.mark.numpy_answers
def test_every_operation_works_or_says_why_not():
    sweep(has_ml_dtypes=True)


def test_every_operation_works_or_says_why_not_without_ml_dtypes():
    run_python("""
        import sys
        sys.modules["ml_dtypes"] = None
        from tests.support import bfloat16
        bfloat16.check_the_stand_in()
        bfloat16.sweep(has_ml_dtypes=False)

        del sys.modules["ml_dtypes"]  # as if the user had taken the advice
        import ndx
        assert ndx.ones(2, "bfloat16").to_numpy().sum() == 2
    """)


def test_ml_dtypes_is_imported_only_for_the_dtype():
    run_python("""
        import sys, ndx
        assert (ndx.ones(3, "bfloat16") * 2).sum().item() == 6 and "ml_dtypes" not in sys.modules
        assert ndx.bfloat16 is sys.modules["ml_dtypes"].bfloat16
    """)
