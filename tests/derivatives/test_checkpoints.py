"""ndx.checkpoint: the same derivatives, in less memory."""

import numpy as np
import pytest

import ndx
from tests.derivatives.helpers import SIZES, leaf


def returned(wrap, p, n):
    def advance(u, rate):
        return np.sin(u * rate + np.roll(u, 1))

    u = np.linspace(0, 1, n)
    for _ in range(3):
        u = wrap(advance)(u, rate=p[0] * p[1])
    return u.sum()


def closed_over(wrap, p, n):
    u, late = np.linspace(0, 1, n), p * p
    for k in range(3):
        u = wrap(lambda u: np.sin(u * late[k] + p[1]))(u)  # noqa: B023
    return u.sum()


def in_place(wrap, p, n):
    def advance(state, clock):
        state["u"][1:] += np.sin(state["u"][:-1] * p[0])
        clock += 1
        return state["u"], clock.sum() * p[1], "done"

    u, clock = np.linspace(0, 1, 2 * n).reshape(2, n), np.zeros(2)
    for _ in range(3):
        row, total, _ = wrap(advance)({"u": u[1]}, clock)
        row *= 0.5
    return (u**2).sum() * total


def nested(wrap, p, n):
    inner = wrap(lambda u: (np.sin(u * p[0]), u))
    outer = wrap(lambda u: inner(inner(u)[0])[0] * p[1])
    return outer(outer(np.linspace(0, 1, n) * p[2])).sum()


def through_a_shadow(wrap, p, n):
    rates = np.ones(n)
    rates[:3] = p
    return wrap(lambda u: np.sin(u * rates))(rates * p[0]).sum()


PROGRAMS = pytest.mark.parametrize("program", [returned, closed_over, in_place, nested, through_a_shadow])


@SIZES
@PROGRAMS
@pytest.mark.parametrize("transform", [ndx.grad, ndx.hessian, lambda f: lambda p: ndx.jvp(f, p, p)[1]])
def test_derivatives_are_the_same(program, transform, n):
    p = np.array([0.3, 0.3, 0.3])
    got, want = (transform(lambda p, w=w: program(w, p, n))(p) for w in (ndx.checkpoint, lambda f: f))
    np.testing.assert_allclose(got, want, rtol=1e-11)
    assert program(ndx.checkpoint, p, n) == program(lambda f: f, p, n)


def test_a_collector_reaches_parameters_that_are_not_arguments():
    found = []
    for wrap in (ndx.checkpoint, lambda f: f):
        w = leaf([0.5, 2.0])
        with ndx.GradientCollector() as collector:
            layer = wrap(lambda x, w=w: ndx.tanh(x * w))
            collector.backward(layer(layer(ndx.ones(2))).sum())
        found.append(w.grad.tolist())
    assert found[0] == pytest.approx(found[1], rel=1e-14)


def test_a_pullback_can_be_called_twice_and_leaves_nothing():
    before = ndx.memory().live_bytes
    value, pullback = ndx.vjp(lambda x: ndx.checkpoint(lambda y: ndx.exp(y * x))(x), ndx.ones(3))
    assert pullback(1)[0].tolist() == pullback(1)[0].tolist() == (2 * value).tolist()
    del value, pullback
    assert ndx.memory().live_bytes == before


class Clock:
    def __init__(self):
        self.time = 1.0

    def tick(self, x):
        self.time += 1
        return np.sin(x * self.time)

    def keep(self, x):
        self.kept = np.sin(x)


def test_a_function_that_cannot_be_run_again_is_refused():
    rng, clock = np.random.default_rng(0), Clock()
    signs = iter([1, -1])
    for function in (clock.tick, lambda x: x * next(signs), lambda x: x * rng.normal(size=3)):
        with pytest.raises(RuntimeError, match="another result when it ran again"):
            ndx.grad(lambda x, f=function: ndx.checkpoint(f)(x).sum())(np.ones(3))
    with pytest.raises(RuntimeError, match="checkpoint has stored a value"):
        ndx.grad(lambda x: ndx.checkpoint(clock.keep)(x) or clock.kept)(1.0)
    with pytest.raises(TypeError, match="must not change the containers"):
        ndx.grad(lambda x: ndx.checkpoint(lambda xs: xs.append(xs[0]))([x]))(1.0)
    with pytest.raises(TypeError, match="takes a function"):
        ndx.checkpoint(3)


@pytest.mark.parametrize("parts", [lambda u: (u, u), lambda u: (u[:2], u[1:])])
@pytest.mark.parametrize("recorded", [False, True])
def test_written_arguments_must_not_overlap(parts, recorded):
    def loss(p):
        u = p * 2 if recorded else np.ones(3)
        return ndx.checkpoint(lambda a, b: np.multiply(a, p[0], out=a) @ b)(*parts(u))

    with pytest.raises(TypeError, match="shares memory with another"):
        ndx.grad(loss)(np.full(3, 2.0))


def test_400_steps_on_a_256_grid_fit_64_megabytes():
    def advance(u, rate):
        for _ in range(20):
            around = np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1)
            u = u + rate * (around - 4 * u) + 0.01 * u * (1 - u)
        return u

    def loss(u, rate, advance):
        for _ in range(20):
            u = advance(u, rate)
        return np.mean(u**2)

    start, gradient = np.random.default_rng(0).random((256, 256)), ndx.grad(loss, (0, 1))
    with ndx.Scope(limit="64MB"):
        by_start, by_rate = gradient(start, 0.1, ndx.checkpoint(advance))
        with pytest.raises(MemoryError):
            gradient(start, 0.1, advance)
    want = gradient(start, 0.1, advance)
    np.testing.assert_allclose(by_start, want[0], rtol=1e-10)
    np.testing.assert_allclose(by_rate, want[1], rtol=1e-10)
