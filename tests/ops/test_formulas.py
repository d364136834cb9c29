"""Operations made of several steps: their edges, their tails, and the keywords of reductions."""

import mpmath
import numpy as np
import pytest
import scipy.special as sp

import ndx
from tests.support import assert_same, sample

SPECIALS = np.array([-np.inf, -1.0, -0.0, 1e-9, 1.0, 1.000001, np.inf, np.nan])


def test_clip_spreads_nan_and_lets_the_upper_limit_win():
    a, low, high = SPECIALS, SPECIALS[:, None], SPECIALS[:, None, None]
    assert_same(ndx.clip(a, low, high), np.clip(a, low, high))


def test_clip_ignores_limits_beyond_an_integer_dtype():
    a = np.array([0, 200], "uint8")
    assert_same(ndx.clip(a, a_min=-5, a_max=1000), a)
    assert_same(np.clip(ndx.array(a), 1, a_max=9), np.clip(a, 1, 9))
    with pytest.raises(OverflowError):
        ndx.clip(a, 300)


@pytest.mark.parametrize("decimals", [-400, -30, -1, 0, 3, 15, 25, 400])
def test_round_agrees_at_any_precision(decimals):
    a = np.array([*SPECIALS, 0.5, 2.5, 15, 25, 1234.5675, 1e22, 3e-24])
    with np.errstate(all="ignore"):
        assert_same(ndx.round(a, decimals), np.round(a, decimals))


@pytest.mark.parametrize("equal_nan", [False, True])
def test_closeness_of_special_values(equal_nan):
    a, b = SPECIALS, SPECIALS[:, None]
    assert_same(ndx.isclose(a, b, equal_nan=equal_nan), np.isclose(a, b, equal_nan=equal_nan))
    assert ndx.allclose(a, a, equal_nan=equal_nan) is ndx.array_equal(a, a, equal_nan) is equal_nan


@pytest.mark.numpy_answers
def test_an_array_equals_nothing_that_is_not_one():
    assert not any(ndx.array_equal(ndx.ones(2), other) for other in (None, "ab", [[1], [1, 1]]))


def test_where_needs_both_choices_or_neither():
    with pytest.raises(ValueError, match="both"):
        ndx.where([True], 1)


@pytest.mark.parametrize("make", [ndx.zeros, np.zeros])
@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", "max", "min", "argmax", "any", "all"])
def test_reductions_write_to_out(name, make):
    a, dtype = sample((3, 4), "int8"), "int64" if name == "argmax" else "float64"
    out = make(4, dtype)
    assert getattr(ndx.array(a), name)(0, out=out) is out
    np.testing.assert_allclose(out, getattr(a, name)(0, out=np.zeros(4, dtype)), rtol=1e-14)
    with pytest.raises(ValueError, match=r"shape \(4,\), but out has shape \(2, 4\)"):
        getattr(ndx, name)(a, 0, out=make((2, 4), dtype))


def test_elementwise_results_are_written_to_out():
    x = ndx.array([0.26, 3.0])
    assert x.clip(0, 1, out=x).round(1, out=x) is x
    assert x.tolist() == [0.3, 1.0]
    with pytest.raises(TypeError):
        ndx.degrees(x, out=ndx.zeros(2, int))


def test_keywords_of_reductions_are_checked():
    x = ndx.ones(3)
    with pytest.raises(ValueError, match="needs `initial`"):
        x.max(where=[True, False, True])
    with pytest.raises(TypeError, match="array of bool"):
        x.sum(where=x)
    with pytest.raises(ValueError, match="broadcast"):
        x.sum(where=ndx.ones((2, 3), bool))
    with pytest.raises(ValueError, match="not both"):
        x.var(ddof=1, correction=1)
    with pytest.raises(ValueError, match="one number"):
        x.sum(initial=[1, 2])
    with pytest.raises(TypeError, match="one axis"):
        x.argmax((0,))


def test_correction_is_ddof():
    a = sample(9)
    assert_same(ndx.std(a, correction=1.5), np.std(a, ddof=1.5), rtol=1e-15)


EXACT = {
    "elu": lambda x: x if x > 0 else mpmath.expm1(x),
    "gelu": lambda x: x * mpmath.ncdf(x),
    "soft_plus": lambda x: mpmath.log1p(mpmath.exp(x)),
    "soft_sign": lambda x: x / (1 + abs(x)),
    "swish": lambda x: x / (1 + mpmath.exp(-x)),
    "mish": lambda x: x * mpmath.tanh(mpmath.log1p(mpmath.exp(x))),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", EXACT)
def test_activations_are_accurate_in_the_tails(name, dtype):
    limits = np.finfo(dtype)
    magnitudes = np.geomspace(1e-20, -0.95 * np.log(limits.tiny), 150)
    a = np.concatenate([magnitudes, -magnitudes, np.linspace(-12, 25, 100)]).astype(dtype)
    with mpmath.workprec(100):
        want = np.array([float(EXACT[name](mpmath.mpf(x))) for x in a.tolist()])
    # The rounding of x / sqrt(2) is magnified by gelu's condition number, which is x ** 2 on the left.
    ulps = 5 + (np.minimum(a, 0) ** 2 if name == "gelu" else 0)
    error = np.abs(np.asarray(getattr(ndx.special, name)(a)) - want)
    assert (error <= ulps * limits.eps * np.abs(want) + 40 * limits.tiny).all()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_activations_reach_their_limits(dtype):
    x = ndx.array([-np.inf, np.inf, np.nan], dtype)
    lowest = {"relu": 0, "leaky_relu": -np.inf, "elu": -1, "gelu": 0, "soft_plus": 0, "swish": 0, "mish": 0}
    for name, low in lowest.items():
        assert_same(getattr(ndx.special, name)(x), np.array([low, np.inf, np.nan], dtype))
    assert_same(ndx.special.soft_sign(x), np.array([-1, 1, np.nan], dtype))


def test_parameters_of_activations():
    a = sample(9)
    assert_same(ndx.special.leaky_relu(a, 2), np.where(a > 0, a, 2 * a))
    assert_same(ndx.special.elu(a, 2), np.where(a > 0, a, 2 * np.expm1(a)), rtol=1e-15)
    assert_same(ndx.special.swish(a, -2), a * sp.expit(-2 * a), rtol=1e-15)


def test_softmax_does_not_overflow_and_defaults_to_the_last_axis():
    a = np.array([[1e4, 0, -np.inf], [-1e4, -1e4, -1e4], [np.inf, 0, 1], [-np.inf] * 3, [np.nan, 0, 1]])
    with np.errstate(all="ignore"):
        assert_same(ndx.array(a).softmax(), sp.softmax(a, -1), rtol=1e-15)
        assert_same(ndx.array(a).log_softmax(), sp.log_softmax(a, -1), rtol=1e-15)


@pytest.mark.parametrize("name", ["softmax", "relu", "gelu"])
def test_complex_input_is_refused_by_name(name):
    with pytest.raises(TypeError, match=f"{name}: needs real numbers, got complex128"):
        getattr(ndx.special, name)([1j])


def test_formulas_on_borrowed_memory_make_no_temporaries():
    x = ndx.asarray(sample(500_000))
    for formula in (ndx.special.gelu, ndx.special.mish, lambda x: ndx.round(x, 2), lambda x: x.clip(0, 1)):
        with ndx.Scope() as scope:
            ndx.wait(formula(x))
            assert scope.peak_bytes < 1.1 * x.nbytes


def test_made_methods_know_their_names():
    assert (ndx.NDArray.subi.__name__, ndx.NDArray.to_int_array.__name__) == ("subi", "to_int_array")
    with pytest.raises(TypeError, match="to_int_array: needs an array of integers, got float64"):
        ndx.ones(2).to_int_array()
