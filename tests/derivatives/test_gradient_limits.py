"""Derivatives where a formula is 0 / 0 or cancels: at equal eigenvalues, and near removable singularities."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ndx

# ---- Equal eigenvalues and singular values ----


def with_values(values, rotated, rows=None):
    """A symmetric matrix, or one with more rows. Rotated, its equal values differ by rounding."""
    n = len(values)
    q = np.linalg.qr(np.random.default_rng(0).normal(size=(n, n)))[0] if rotated else np.eye(n)
    return np.eye(rows or n, n) @ (q * values) @ q.T


def of_symmetric(function):
    def apply(a):
        values, vectors = np.linalg.eigh((a + a.T) / 2)
        return (vectors * function(values)) @ vectors.T

    return apply


def rebuilt(a, rank=None, **options):
    u, s, vh = np.linalg.svd(a, full_matrices=False, **options)
    return (u[:, :rank] * s[:rank]) @ vh[:rank]


def leading(a):
    v = np.linalg.eigh(a + a.T)[1]
    return np.outer(v[:, -1], v[:, [-1]])


def slopes(function, a, order):
    """A derivative of a weighted sum in one direction: by `grad` in the dtype of `a`, and by differences."""
    rng = np.random.default_rng(1)
    way, weights = rng.normal(size=a.shape), rng.normal(size=np.shape(function(a)))

    def along(t, dtype=a.dtype):
        return (function((a + t * way).astype(dtype)) * weights).sum()

    derivative = ndx.grad(along) if order == 1 else ndx.grad(ndx.grad(along))
    step = 1e-4
    low, middle, high = (along(k * step, np.result_type(a, float)) for k in (-1, 0, 1))
    return float(derivative(0.0)), (high - low) / 2 / step if order == 1 else (
        high - 2 * middle + low
    ) / step**2


SMOOTH = {
    "square root": of_symmetric(np.sqrt),
    "logarithm": of_symmetric(np.log),
    "one element of the logarithm": lambda a: of_symmetric(np.log)(a)[0, 1],
    "rebuilt": rebuilt,
    "rebuilt by eigh": lambda a: rebuilt(a + a.T, hermitian=True),
    "sum of eigenvalues squared": lambda a: (np.linalg.eigvalsh(a + a.T) ** 2).sum(),
    "sum of singular values cubed": lambda a: (np.linalg.svdvals(a) ** 3).sum(),
    "nuclear norm": lambda a: np.linalg.norm(a, "nuc"),
    "pinv": lambda a: np.linalg.pinv(a, 0.01),
}


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize("values", [[1, 1, 1], [1, 1, 2], [1, 3, 3, 2], [1, 2, 3]], ids=str)
@pytest.mark.parametrize("name", SMOOTH)
def test_a_smooth_function_of_a_spectrum_is_right_or_nan(name, values, rotated, dtype, order):
    got, want = slopes(SMOOTH[name], with_values(values, rotated).astype(dtype), order)
    known = (
        len(set(values)) == len(values)
        or name == "pinv"
        or (order == 1 and ("sum" in name or "norm" in name))
    )
    if known or not np.isnan(got):
        assert got == pytest.approx(want, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize(("rows", "factor"), [(3, 1), (5, 1), (3, 1j)])
def test_so_is_a_matrix_rebuilt_from_a_singular_value_of_zero(rows, factor, rotated):
    for function in [rebuilt, lambda a: rebuilt(a + a.T, hermitian=True)][: 1 + (rows == 3 and factor == 1)]:
        a = with_values([2, 1, 0], rotated, rows)
        got, want = slopes(lambda a, function=function: (function(a * factor) * (1 + 2j)).real, a, 1)
        assert np.isnan(got) or got == pytest.approx(want)


@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize("values", [[3, 2, 1, 1], [3, 2, 0, 0]], ids=str)
@pytest.mark.parametrize(
    ("function", "rows"), [(leading, 4), (lambda a: rebuilt(a, 2), 6), (lambda a: rebuilt(a.T, 2), 6)]
)
def test_equal_values_do_not_matter_to_the_vectors_of_others(function, rows, values, rotated):
    got, want = slopes(function, with_values(values, rotated, rows), 1)
    assert got == pytest.approx(want, rel=1e-6)


def test_equal_values_spoil_only_their_own_matrix_of_a_stack():
    stack = np.stack([np.eye(2), np.diag([1.0, 2.0])])
    gradient = ndx.grad(lambda a: np.linalg.eigh(a)[1][:, 0].sum())(stack)
    assert np.isfinite(gradient).all((1, 2)).tolist() == [False, True]


@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize("values_of", [np.linalg.eigvalsh, np.linalg.svdvals])
def test_equal_values_share_their_gradient_and_small_ones_do_not(values_of, rotated):
    assert_allclose(
        ndx.grad(lambda a: values_of(a)[0])(with_values([2, 2, 2], rotated)), np.eye(3) / 3, atol=1e-15
    )
    graded = np.diag([1, 1e-20, 3e-20])
    assert_allclose(ndx.grad(lambda a: np.log(values_of(a)).sum())(graded), np.linalg.inv(graded))


@pytest.mark.parametrize("least", [0, 1e-17, 1e-13, 1e-9, 1e-5])
def test_the_curvature_of_det_near_a_singular_matrix(least):
    got, want = slopes(np.linalg.det, with_values([2, 1, least], True), 2)
    assert got == pytest.approx(want, rel=1e-6)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(
    "function",
    [
        np.linalg.cholesky,
        lambda a: np.linalg.cholesky(a.T, upper=True),
        np.linalg.eigvalsh,
        lambda a: np.linalg.eigh(a.T, "U")[1] ** 2,
        lambda a: np.linalg.pinv(a, hermitian=True),
    ],
)
def test_a_triangle_that_stands_for_a_hermitian_matrix_has_all_the_gradient(function, order):
    got, want = slopes(function, np.tril(with_values([1, 2, 3], True)), order)
    assert got == pytest.approx(want, rel=1e-5, abs=1e-6)


# ---- Cancellation ----


def derivatives(function, x, order):
    for _ in range(order):
        function = ndx.grad(lambda v, inner=function: inner(v).real.sum())
    return function(x)


NEAR_ZERO = {
    "sinc": (np.sinc, mpmath.sincpi),
    "expm1": (np.expm1, mpmath.expm1),
    "log1p": (np.log1p, mpmath.log1p),
    "erf": (ndx.special.erf, mpmath.erf),
    "erfinv": (ndx.special.erfinv, mpmath.erfinv),
    "gelu": (ndx.special.gelu, lambda x: x * mpmath.ncdf(x)),
    "swish": (ndx.special.swish, lambda x: x / (1 + mpmath.exp(-x))),
    "soft_plus": (ndx.special.soft_plus, lambda x: mpmath.log1p(mpmath.exp(x))),
    "cumprod": (lambda x: np.cumprod(np.stack([x + 2, x, x + 3]), 0)[2], lambda x: (x + 2) * x * (x + 3)),
    "hypot": (lambda x: np.hypot(x, 1), lambda x: mpmath.hypot(x, 1)),
    "atan2": (lambda x: np.atan2(x, 1), mpmath.atan),
} | {
    name: (getattr(np, name), getattr(mpmath, name))
    for name in ["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "atanh"]
}


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", NEAR_ZERO)
def test_derivatives_near_zero_keep_their_digits(name, dtype, order):
    function, reference = NEAR_ZERO[name]
    sizes = np.array([1e-15, 1e-9, 1e-6, 1e-4, 1e-2, 0.1, 0.31, 0.33, 0.49, 0.51])
    x = np.concatenate([sizes, -sizes]).astype(dtype)
    with mpmath.workdps(40):
        want = [float(mpmath.diff(reference, float(each), order)) for each in x]
    got = derivatives(function, x, order)
    assert got.dtype == dtype
    assert_allclose(got, want, rtol=32 * np.finfo(dtype).eps)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_sinc_has_its_derivatives_at_zero_and_off_the_real_line(order):
    z = np.array([0, 1e-7j, 1e-3 + 1e-3j, 0.3j, 0.33, 2.5 - 1j])
    with mpmath.workdps(40):
        want = [complex(mpmath.diff(mpmath.sincpi, complex(each), order)) for each in z]
    assert_allclose(derivatives(np.sinc, z, order).conj(), want, rtol=1e-12, atol=1e-30)


def test_recording_changes_no_bit_of_sinc():
    x = ndx.linspace(-1, 1, 1001, dtype="float32")
    assert ndx.array_equal(ndx.vjp(ndx.sinc, x)[0], ndx.sinc(x))


# ---- Short cuts that depend on the values ----


@pytest.mark.parametrize("order", [1, 2])
def test_evenly_spaced_coordinates_each_have_their_gradient(order):
    got, want = slopes(lambda x: ndx.gradient(np.array([1.0, 4.0, 2.0, 8.0]), x), np.arange(4.0), order)
    assert got == pytest.approx(want, rel=1e-5)


def test_a_perfect_correlation_has_its_curvature():
    got, want = slopes(np.corrcoef, np.array([[1.0, 2.0, 4.0], [2.0, 4.0, 8.0]]), 2)
    assert got == pytest.approx(want, rel=1e-5)
