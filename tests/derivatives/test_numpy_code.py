"""Derivatives of code that was written for NumPy."""

import inspect
import math
import threading

import numpy as np
import pytest
import scipy.ndimage
import scipy.sparse

import ndx
from tests.derivatives.forms import FORMS, POINT

WAY = np.array([0.3, -1.0, 0.6])


def differences(function, step=1e-3):
    """The Jacobian at POINT, to fourth order."""

    def column(way):
        at = {t: np.asarray(function(POINT + t * step * way)) for t in (-2, -1, 1, 2)}
        return (8 * (at[1] - at[-1]) - (at[2] - at[-2])) / (12 * step)

    return np.stack([column(way) for way in np.eye(3)], -1)


def assert_near(got, want):
    assert isinstance(got, np.ndarray | np.generic) and np.shape(got) == np.shape(want)
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-6 * max(abs(want).max(), 1))


@pytest.mark.parametrize("name", FORMS)
def test_a_form_agrees_with_finite_differences(name, laziness):
    form = FORMS[name]
    value, want = form(POINT.copy()), differences(form)
    weights = np.cos(np.arange(np.size(value))).reshape(np.shape(value))
    assert abs(want).max() > 1e-3

    def loss(p):
        return np.sum(weights * form(p) ** 2)

    got, slope = ndx.jvp(form, (POINT,), (WAY,))
    np.testing.assert_allclose(got, value, rtol=1e-11, atol=1e-13)
    assert_near(slope, want @ WAY)
    assert_near(ndx.jacobian(form)(POINT), want)
    assert_near(ndx.vjp(form, POINT)[1](weights)[0], np.tensordot(weights, want, weights.ndim))

    curvature = differences(ndx.grad(loss), 1e-4)
    assert_near(ndx.hessian(loss)(POINT), curvature)
    assert_near(ndx.hvp(loss)(POINT, WAY), curvature @ WAY)
    assert_near(ndx.grad(lambda p: ndx.grad(loss)(p) @ WAY)(POINT), curvature @ WAY)
    assert_near(ndx.jacobian(lambda p: ndx.jvp(loss, p, WAY)[1] * np.ones(3))(POINT)[0], curvature @ WAY)
    assert_near(ndx.grad(lambda p: ndx.jvp(loss, p, WAY)[1])(POINT), curvature @ WAY)


def test_what_is_not_recorded_stays_numpys():
    def f(p):
        grid = np.zeros(3)
        grid[1] = math.exp(1)
        kinds.extend(map(type, [grid, np.array([1.0]), grid.dot(grid), float(grid[1])]))
        return scipy.ndimage.gaussian_filter(grid, 1) @ p

    kinds = []
    assert np.allclose(ndx.grad(f)(POINT), scipy.ndimage.gaussian_filter([0, math.e, 0], 1))
    assert kinds == [np.ndarray, np.ndarray, np.float64, float]


class Tank:
    def __init__(self):
        self.levels = np.arange(4.0)
        self.inner = self.levels[1:-1]

    def fill(self, p, fails=False):
        self.levels += p[0]
        self.inner[0] *= p[1]
        if fails:
            raise KeyError("midway")
        return self.levels.sum()

    def __float__(self):
        return float(self.levels.sum())

    def __bool__(self):
        self.levels[0] = 1


@pytest.mark.parametrize("fails", [False, True])
def test_an_array_that_outlives_the_call_is_left_as_numpy_would_leave_it(fails):
    ours, theirs = Tank(), Tank()
    levels = ours.levels
    theirs.fill(POINT)
    try:
        assert np.allclose(ndx.grad(ours.fill)(POINT, fails), [3 + POINT[1], 1 + POINT[0], 0])
    except KeyError:
        assert fails
    assert ours.levels is levels and levels.flags.writeable and ours.inner.base is levels
    assert levels.tolist() == theirs.levels.tolist()


def test_code_that_is_not_followed_cannot_use_stale_values():
    tank = Tank()
    with pytest.raises(RuntimeError, match="read by code which ndx cannot follow"):
        ndx.grad(lambda p: tank.fill(p) * float(tank))(POINT)
    with pytest.raises(ValueError, match="read-only"):
        ndx.grad(lambda p: (tank.fill(p), bool(tank))[0])(POINT)
    assert np.isfinite(tank.levels).all()


def test_a_collectors_gradient_is_not_lost_in_an_array_that_outlives_the_call():
    w, tank = ndx.array([1.0, 2.0]), Tank()
    w.attach_gradient()
    with ndx.GradientCollector(), pytest.raises(RuntimeError, match="outlives the function"):
        ndx.grad(lambda x: x * tank.fill(w))(1.0)


@pytest.mark.parametrize("transform", [ndx.grad, ndx.hessian])
def test_other_arguments_stay_numpys_and_can_be_written(transform):
    def loss(p, work, *, data):
        kinds.append(type(data))
        work[:] = p * data
        return work @ work

    work, kinds = np.zeros(3), []
    got = transform(loss)(POINT, work, data=WAY)
    assert np.allclose(got, transform(lambda p: np.sum((p * WAY) ** 2))(POINT))
    assert kinds == [np.ndarray] and work.flags.writeable and work.tolist() == (POINT * WAY).tolist()


def test_a_recorded_number_is_no_key():
    with pytest.raises(RuntimeError, match="key of a dict"):
        ndx.grad(lambda p: {tuple(POINT): 1.0}.get(tuple(p)))(POINT)


def test_a_loop_keeps_one_copy_of_its_sparse_matrix():
    band = scipy.sparse.diags([0.05] * 20, range(20), (1000, 1000))

    def loss(u):
        for _ in range(100):
            u = band.T @ u
        return u.sum()

    with ndx.Scope(limit="8MB"):
        assert ndx.grad(loss)(np.ones(1000)).sum() == pytest.approx(loss(np.ones(1000)))


def blurred(p):
    doubled = 2 * p
    return scipy.ndimage.gaussian_filter(doubled, 1).sum()


def into_integers(p):
    counts = np.zeros(3, int)
    counts[:] = p
    return counts.sum() * p[0]


def by_numpy(p):
    doubled = 2 * p
    return np.i0(doubled).sum()


@pytest.mark.parametrize("function", [blurred, into_integers, by_numpy])
@pytest.mark.parametrize("transform", [ndx.grad, ndx.jacobian, ndx.hessian])
def test_unknown_code_is_an_error_that_names_the_line(function, transform):
    line = inspect.getsourcelines(function)[1] + 2
    with pytest.raises(RuntimeError, match=rf"^[^,]*test_numpy_code\.py, line {line}: .*ndx\.custom_vjp"):
        transform(lambda p: function(p))(POINT)


def test_a_function_with_no_source_runs_as_it_is():
    assert ndx.grad(eval("lambda p: np.sum(p ** 2)"))(POINT).tolist() == (2 * POINT).tolist()
    with pytest.raises(RuntimeError, match="stop_gradient"):
        ndx.grad(eval("lambda p: np.asarray(p).sum()"))(POINT)


def every_statement(p, /, *rest, log, scale=2.0):
    """What is evaluated, and in which order."""

    def note(x):
        log.append(x if type(x) in (int, str) else "value")
        return x

    table, count = {"u": np.zeros(3)}, 0
    note(table)[note("u")][note(1)] += note(p[0])
    a, *others = [note(k) for k in range(3) if k != 1]
    while (count := count + 1) < 3:
        match others:
            case [int(n)] if n > count:
                a |= n
            case _:
                del note({"gone": 1})[note("gone")]
    try:
        with np.errstate(all="ignore"):
            raise ValueError(f"{a!r:>{count}}")
    except ValueError as error:
        note(str(error))
    finally:
        kept: float = {**table, "w": scale}["w"]
    for table["u"][0] in (p[1], p[2]):
        note(len(locals()))
    return kept * table["u"] @ table["u"] if not rest else None


def test_rewriting_keeps_the_order_of_evaluation():
    ours, theirs = [], []
    value, gradient = ndx.value_and_grad(every_statement)(POINT, log=ours)
    assert value == pytest.approx(every_statement(POINT, log=theirs)) and ours == theirs
    assert np.allclose(gradient, 4 * POINT * [1, 0, 1])


def test_threads_have_shadows_of_their_own():
    want, found = ndx.jacobian(FORMS["heat"])(POINT), []

    def work():
        found.extend(ndx.jacobian(FORMS["heat"])(POINT) for _ in range(30))

    threads = [threading.Thread(target=work) for _ in range(3)]
    [each.start() for each in threads], [each.join() for each in threads]
    assert len(found) == 90 and all(np.array_equal(each, want) for each in found)
