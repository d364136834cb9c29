"""Linear interpolation."""

import itertools

import numpy as np
import pytest

import ndx
from tests.support import LAYOUTS, assert_same, lay_out, sample

INF, NAN = np.inf, np.nan


@pytest.mark.parametrize("samples", [1, 2, 5, 128, 129, 3000])
@pytest.mark.parametrize("points", [0, 7, 128, 20001])
def test_points_in_any_order(samples, points):
    rng = np.random.default_rng(0)
    xp, fp = np.sort(rng.integers(0, 2 * samples, samples)), rng.normal(size=samples)  # some places repeat
    x = rng.integers(-8, 8 * samples + 8, points) / 4
    for each in x, np.sort(x), np.sort(x)[::-1], np.where(x % 7 == 0, NAN, np.sort(x)):
        assert_same(ndx.interp(each, xp, fp), np.interp(each, xp, fp), rtol=1e-15, atol=1e-15)
        assert_same(ndx.interp(each, xp, fp, -9, 9), np.interp(each, xp, fp, -9, 9), rtol=1e-15, atol=1e-15)


def test_special_values():
    x = [-INF, -2, -1, 0, 0.5, 1, 3, INF, NAN]
    for xp in [-1, 1], [-INF, 1], [-1, INF], [-INF, INF], [1, 1], [1, -1]:
        for fp in itertools.product([2, INF, -INF, NAN], repeat=2):
            assert_same(ndx.interp(x, xp, fp), np.interp(x, xp, fp))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_scalars(layout):
    x, a = lay_out(sample((4, 6), "float32"), layout)
    places, heights = np.arange(4, -4, -1)[::-1], np.arange(16, dtype="int8")[::2]
    assert_same(ndx.interp(x, places, heights), np.interp(a, places, heights))
    assert ndx.isscalar(ndx.interp(x[0, 0], places, heights))


@pytest.mark.parametrize("period", [360, -360.0])
def test_a_period(period):
    x, xp, fp = [-180, -170, -185, 185, -10, -5, 0, 365], [190, -190, 350, -350], [5, 10, 3, 4]
    assert_same(ndx.interp(x, xp, fp, 0, period=period), np.interp(x, xp, fp, 0, period=period))


@pytest.mark.numpy_answers
def test_numpy_answers_for_complex_samples():
    assert ndx.interp([0.5, 2], [0, 1], [1j, 2], right=1j).tolist() == [1 + 0.5j, 1j]


@pytest.mark.numpy_answers
@pytest.mark.parametrize(
    ("args", "error"),
    [
        ((1, [], []), ValueError),
        ((1, [1, 2], [1]), ValueError),
        ((1, [[1, 2]], [[1, 2]]), ValueError),
        ((1, [1, 2], [1, 2], None, None, 0), ValueError),
        ((1j, [1, 2], [1, 2]), TypeError),
        ((1, [1, 2], [1, 2], [3, 4]), TypeError),
    ],
)
def test_bad_input(args, error):
    with pytest.raises(error):
        ndx.interp(*args)


@pytest.mark.parametrize("period", [None, 4.5])
@pytest.mark.parametrize("wrt", range(4))
def test_the_gradient_matches_finite_differences(wrt, period):
    args = [np.array(each) for each in ([-1, 0.3, 1.7, 1.9, 5.2], [0, 1, 2.5, 4], [3.0, -1, 2, 7], 0.25)]

    def loss(xp, value):
        return (xp.interp(*args[:wrt], value, *args[wrt + 1 :], period=period) ** 2).sum()

    value, gradient = ndx.value_and_grad(lambda value: loss(ndx, value))(ndx.array(args[wrt]))
    steps = 1e-6 * np.eye(args[wrt].size).reshape(-1, *args[wrt].shape)
    slopes = [(loss(np, args[wrt] + step) - loss(np, args[wrt] - step)) / 2e-6 for step in steps]
    assert float(value) == pytest.approx(loss(np, args[wrt]), rel=1e-14)
    np.testing.assert_allclose(np.ravel(gradient), slopes, atol=1e-6)
