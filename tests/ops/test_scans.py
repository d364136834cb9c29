"""Running sums, products and extremes, and differences."""

import itertools

import numpy as np
import pytest

import ndx
from tests.support import DTYPES, LAYOUTS, REALS, assert_same, lay_out, sample, threads

# On both sides of being cut into chunks and into bands.
SHAPES = [
    (16384,),
    (16385,),
    (50001,),
    (3, 20000),
    (20000, 3),
    (2, 3000, 11),
    (70, 256),
    (70, 257),
    (5, 2500),
    (900, 4, 2),
]


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float32", "float64", "complex64"])
@pytest.mark.parametrize("shape", SHAPES)
def test_exact_scans_along_every_axis(dtype, shape):
    terms = sample(shape, "int8").astype(dtype)
    factors = np.where(terms.real > 0, 1j if dtype == "complex64" else 1, -1).astype(dtype)
    for axis in range(len(shape)):
        for name, a, initial in [("sum", terms, 0), ("prod", factors, 1)]:
            want = getattr(np, f"cum{name}")(a, axis)
            assert_same(getattr(ndx, f"cum{name}")(a, axis), want)
            got = getattr(ndx, f"cumulative_{name}")(a, axis=axis, include_initial=True)
            assert_same(got, np.insert(want, 0, initial, axis))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_short_scans_have_numpys_bits_and_layout(layout, dtype):
    x, a = lay_out(sample((5, 9, 13), dtype), layout)
    for axis in (None, 0, 1, 2):
        assert_same(x.cumsum(axis), a.cumsum(axis))
        assert_same((x / 2).cumprod(axis), (a / 2).cumprod(axis))
        if layout != "broadcast":
            assert x.cumsum(axis).strides == a.cumsum(axis).strides


def test_complex_products():
    a = sample((20, 3), "complex128")
    assert_same(ndx.cumprod(a, 0), np.cumprod(a, 0), rtol=1e-14)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtype_is_what_accumulates(dtype):
    a = abs(sample(12)) + 0.5
    assert_same(ndx.cumsum(a.round(), dtype=dtype), np.cumsum(a.round(), dtype=dtype))
    assert_same(ndx.cumprod(a[:5].round(), dtype=dtype), np.cumprod(a[:5].round(), dtype=dtype))


def test_a_long_sum_is_accurate_never_falls_and_does_not_depend_on_the_threads():
    a = np.maximum(sample(500_000, "float32"), 0)
    with threads(1):
        got = np.asarray(ndx.cumsum(a))
    with threads(5):
        assert_same(ndx.cumsum(a), got)
    exact = np.cumsum(a, dtype="float64")
    assert abs(got - exact).max() < abs(np.cumsum(a) - exact).max() / 10
    steps = np.diff(got)
    assert steps.min() == 0
    assert not steps[a[1:] == 0].any()


def test_a_chunk_does_not_overflow_where_the_whole_does_not():
    a = np.zeros(40000)
    a[[5, 20000, 20001]] = -1.5e308, 1.5e308, 1.5e308
    assert_same(ndx.cumsum(a), np.cumsum(a))
    a = np.full(40000, 2.0)
    a[5] = 0
    assert_same(ndx.cumprod(a), np.cumprod(a))


def test_infinities_and_nan_carry_on():
    a = np.ones((40000, 2))
    a[9000, 0], a[30000, 0], a[100, 1] = np.inf, -np.inf, np.nan
    with np.errstate(invalid="ignore"):
        assert_same(ndx.cumsum(a, 0), np.cumsum(a, 0))


def test_out_may_be_the_input():
    a = sample(50)
    x = ndx.array(a)
    assert ndx.cumsum(x, out=x) is x
    assert_same(x, np.cumsum(a))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float32"])
def test_diff(dtype):
    a = sample((4, 5), dtype)
    for options in [
        {"n": 0},
        {"n": 9},
        {"axis": 0, "append": a[:2]},
        {"n": 2, "prepend": a[0, 0], "append": 1.5},
    ]:
        assert_same(ndx.diff(a, **options), np.diff(a, **options))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ndx.cumulative_sum(x), ValueError, "needs an axis"),
        (lambda x: x.cumsum(2), np.exceptions.AxisError, "axis 2"),
        (lambda x: x.cumsum(out=x), ValueError, "shape"),
        (lambda x: x.diff(-1), ValueError, "negative"),
        (lambda x: x[0, 0].diff(), ValueError, "axis"),
        (lambda x: ndx.diff(x, prepend=[[1]]), ValueError, "concat"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(ndx.ones((2, 3)))


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("shape", [(0,), (9,), (16385,), (20000, 3), (70, 257), (3, 50, 11)])
def test_running_extremes(dtype, shape):
    a = sample(shape, dtype)
    if a.dtype.kind == "f":
        a += np.linspace(0.5, 90, a.size, dtype=dtype).reshape(shape)  # so that they go on changing
        a.reshape(-1)[a.size * 3 // 4 :: 1000] = np.nan
    x = ndx.array(a)
    for axis in range(len(shape)):
        assert_same(ndx.maximum.accumulate(x, axis), np.maximum.accumulate(a, axis))
        assert_same(ndx.minimum.accumulate(x[::-1], axis, None), np.minimum.accumulate(a[::-1], axis))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_fold_by_a_ufunc_takes_any_layout(layout):
    x, a = lay_out(sample((5, 9, 13), "int16"), layout)
    for name in "add", "multiply", "maximum", "minimum":
        for method, axis in itertools.product(("reduce", "accumulate"), (0, 1, -1)):
            got, want = (getattr(getattr(xp, name), method)(each, axis) for xp, each in ((ndx, x), (np, a)))
            assert_same(got, want)


def test_a_running_extreme_has_no_gradient():
    with pytest.raises(RuntimeError, match="accumulate has no gradient rule"):
        ndx.grad(lambda x: ndx.maximum.accumulate(x).sum())(ndx.arange(3.0))
