"""Gradients at the edges of a function's domain: finite where there is a limit, and otherwise NaN."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndx
from tests.derivatives.helpers import gradient_of


@pytest.mark.parametrize(
    ("function", "x", "want"),
    [
        (lambda v: ndx.where(v > 0, ndx.log(v), 0), [0.0, 4.0], [0, 0.25]),
        (lambda v: ndx.where(v > 0, ndx.sqrt(v) / v, 0), [-1.0, 0.0, 1.0], [0, 0, -0.5]),
        (lambda v: ndx.where(v != 0, ndx.sin(1 / v), 0).real, [0j], [0]),
        (lambda v: ndx.linalg.norm(v), [0.0, 0.0], [0, 0]),
        (lambda v: ndx.linalg.vector_norm(v, ord=3), [0j, 0j], [0, 0]),
        (lambda v: v.std(), [2.0, 2.0], [0, 0]),
        (lambda v: v**0, [0.0, 2.0], [0, 0]),
        (lambda v: 0**v, [0.0, 2.0], [0, 0]),
        (lambda v: ndx.hypot(v, 0) + abs(v) + ndx.special.relu(v), [0.0], [0]),
        (lambda v: v.max() + ndx.maximum(v, 1), [1.0, 1.0, 0.0], [2, 2, 0]),
        (lambda v: ndx.logaddexp(v, v), [-math.inf], [1]),
        (lambda v: v[v > 5].sum(), [1.0], [0]),
    ],
)
def test_a_gradient_at_an_edge_is_finite(function, x, want):
    assert_array_equal(gradient_of(function, x), want)


def times_itself(x):
    return x * x


@pytest.mark.parametrize("square", [lambda r: r**2, ndx.square, times_itself])
@pytest.mark.parametrize(
    ("root", "dtype"),
    [
        *((root, dtype) for root in (abs, ndx.linalg.norm) for dtype in ("float32", "complex128")),
        (lambda v: ndx.hypot(v[0], v[1]), "float64"),
    ],
)
def test_the_square_of_a_root_is_smooth_at_zero(root, dtype, square):
    gradient = ndx.grad(lambda v: square(root(v)).sum())
    for point in ([0, 0], [0, 3]):
        x = ndx.array(point, dtype)
        assert_array_equal(gradient(x), 2 * x)
        assert_array_equal(ndx.grad(lambda v: gradient(v).real.sum())(x), [2, 2])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_magnitude_times_its_twin_is_smooth_at_zero(dtype):
    gradient, x = ndx.grad(lambda z: (abs(z) * abs(z)).sum()), ndx.array([0, 3], dtype)
    assert_array_equal(gradient(x), 2 * x)
    assert_array_equal(ndx.grad(lambda z: gradient(z).real.sum())(x), [2, 2])
    assert ndx.grad(lambda x: ndx.sqrt(x) * ndx.sqrt(x))(0.0) == 1


@pytest.mark.parametrize(
    "flattened",
    [
        lambda root, x: (2 * root(x)) ** 2,
        lambda root, x: root(x)[None][0].astype("float32") ** 2,
        lambda root, x: root(x) * root(x * 1),
        lambda root, x: root(x) ** np.float64(2),
        lambda root, x: ndx.cos(root(x)),
        lambda root, x: ndx.cosh(-root(x) / 3),
        lambda root, x: ndx.sinc(root(x)),
    ],
)
def test_a_limit_at_a_root_that_the_rules_cannot_find_is_nan(flattened):
    def slope(root, chosen=True):
        return ndx.grad(lambda x: ndx.where(chosen, flattened(root, x), 0).sum())

    for steep in (ndx.sqrt, lambda x: x**0.25, ndx.cbrt, lambda x: ndx.acos(1 - x)):
        assert ndx.isnan(slope(steep)(0.0))
        assert slope(steep, chosen=False)(0.0) == 0
    for cornered in (abs, lambda x: abs(x * 1j), ndx.linalg.norm, lambda x: ndx.hypot(x, x)):
        assert slope(cornered)(0.0) == 0
        assert ndx.isnan(ndx.grad(slope(cornered))(0.0))
        assert ndx.grad(slope(cornered, chosen=False))(0.0) == 0


@pytest.mark.parametrize("scale", [lambda r: r, lambda r: math.sqrt(3) * r / 2])
def test_so_is_one_where_slopes_cancel(scale):
    def slope(root):
        return ndx.grad(lambda x: (1 + (r := scale(root(x)))) * ndx.exp(-r))

    assert ndx.isnan(slope(ndx.sqrt)(0.0))
    for cornered in (abs, ndx.linalg.norm, lambda x: ndx.hypot(x, x)):
        assert slope(cornered)(0.0) == 0
        assert ndx.isnan(ndx.grad(slope(cornered))(0.0))
    assert ndx.grad(lambda x: (r := scale(ndx.sqrt(x))) - r)(1.0) == 0


@pytest.mark.parametrize(
    ("function", "want"),
    [
        (lambda x: ndx.where(abs(x) < 1, x * x / 2, abs(x) - 0.5), 1),
        (lambda x: abs(x) ** 3, 0),
        (lambda x: abs(x) ** 2.5, 0),
        (lambda x: 3 * abs(x), 0),
    ],
)
def test_other_curvatures_at_a_corner_are_finite(function, want):
    assert ndx.grad(ndx.grad(function))(0.0) == want


def test_a_root_that_is_squared_keeps_its_domain_and_its_other_uses():
    assert_array_equal(gradient_of(lambda v: ndx.sqrt(v) ** 2, [-1.0, 0.0, 4.0]), [math.nan, 1, 1])
    assert_array_equal(gradient_of(lambda v: (r := abs(v)) ** 2 + 10 * r, [-1.0, 3.0]), [-12, 16])
    curvature = ndx.grad(lambda v: ndx.grad(ndx.var)(v)[0].real)
    assert_array_equal(curvature(ndx.ones(2, "complex128")), [0.5, -0.5])


def test_a_zero_gradient_keeps_its_own_derivative():
    assert ndx.grad(ndx.grad(lambda x: ndx.log(x) ** 2))(1.0) == 2
    assert ndx.grad(ndx.grad(ndx.sinc))(0.0).item() == pytest.approx(-(math.pi**2) / 3)
    assert ndx.grad(ndx.grad(lambda x: ndx.where(x > 0, ndx.log(x), x * x)))(0.0) == 2
