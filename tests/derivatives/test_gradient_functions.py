"""Functions under grad, value_and_grad and vjp, and rules of one's own."""

import dataclasses
import gc
import io
import math
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ndx
from tests.derivatives.helpers import gradient_of, leaf

# ---- Functions ----


@dataclasses.dataclass
class Layer:
    weights: object
    bias: object = None


def test_a_gradient_has_the_form_of_its_argument():
    def function(tree, scale, power=1):
        return (tree["layer"].weights.sum() * tree["pair"][0] * scale) ** power

    tree = {"layer": Layer(ndx.array([1.0, 2.0])), "pair": (2.0, [ndx.ones(3)])}
    value, (got, by_scale) = ndx.value_and_grad(function, (0, -1))(tree, 5, power=2)
    assert (value, by_scale) == (900, 360)
    assert (got["layer"].weights.tolist(), got["layer"].bias) == ([600, 600], None)
    assert (got["pair"][0], got["pair"][1][0].tolist()) == (900, [0, 0, 0])


@pytest.mark.parametrize(
    ("load", "kind"), [(ndx.load, dict), (lambda file: ndx.Scope.system().load(file), ndx.NDList)]
)
def test_a_loaded_checkpoint_and_its_gradient_are_indexed_by_name(load, kind):
    file = io.BytesIO()
    ndx.save_safetensors(file, {"w": np.array([1.0, 2.0]), "b": np.array(3.0)})
    file.seek(0)
    gradient = ndx.grad(lambda p: (p["w"] * p["b"]).sum())(load(file))
    assert type(gradient) is kind
    assert {name: g.tolist() for name, g in gradient.items()} == {"w": [3, 3], "b": 3}


def test_the_same_array_given_twice_has_two_gradients():
    x = ndx.array(3.0)
    assert ndx.grad(lambda a, b: a * a * b * x, (0, 1))(x, x) == (54, 27)


def test_numpy_arguments_give_numpy_results_and_are_not_written():
    def function(w, data):
        w[0] = 0
        return np.sum(np.log1p(np.exp(data @ w)))

    w, data = np.array([9.0, 0.0]), np.array([[1.0, 2.0], [3.0, 4.0]])
    value, gradient = ndx.value_and_grad(function)(w, data)
    assert (type(value), type(gradient)) == (np.float64, np.ndarray)
    assert (gradient.tolist(), w.tolist()) == ([0, 3], [9, 0])


def test_numpy_arrays_that_a_function_closes_over_are_constants():
    a = np.array([[1.0, 2.0], [3.0, 4.0]])
    assert ndx.grad(lambda x: np.dot(a[0], a @ x) + (a * x).sum())(np.ones(2)).tolist() == [11, 16]


def test_scipy_minimises_with_it():
    optimize = pytest.importorskip("scipy.optimize")

    def rosenbrock(x):
        return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    start, way = np.array([1.3, 0.7, 0.8, 1.9, 1.2]), np.arange(5.0)
    assert_allclose(optimize.minimize(ndx.value_and_grad(rosenbrock), start, jac=True).x, 1, atol=1e-5)
    curvature = ndx.grad(lambda x: ndx.grad(rosenbrock)(x) @ way)(start)
    assert_allclose(curvature, optimize.rosen_hess_prod(start, way))


def test_nested_gradients_keep_their_variables_apart():
    assert ndx.grad(lambda x: x * ndx.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert ndx.grad(lambda x: x * ndx.grad(lambda y: x * y)(x))(3.0) == 6
    assert ndx.grad(lambda x: x * float(ndx.grad(ndx.square)(4.0)))(1.0) == 8
    assert ndx.grad(ndx.grad(ndx.grad(ndx.grad(ndx.sin))))(0.5).item() == pytest.approx(math.sin(0.5))


def test_a_collector_differentiates_through_grad():
    assert_array_equal(
        gradient_of(lambda w: ndx.grad(lambda x: (w * w * x * x).sum())(3.0), [1.0, 2.0]), [12, 24]
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ndx.grad(ndx.exp)(np.ones(2)), TypeError, r"shape \(2,\)"),
        (lambda: ndx.grad(lambda x: x * 1j)(1.0), TypeError, "complex128"),
        (lambda: ndx.grad(lambda x: (x, x))(1.0), TypeError, "tuple"),
        (lambda: ndx.grad(ndx.sum)(np.arange(2)), TypeError, "int64"),
        (lambda: ndx.grad(ndx.sum)(np.ma.ones(2)), TypeError, "MaskedArray"),
        (lambda: ndx.grad(ndx.exp, 1)(1.0), TypeError, "argnums"),
        (lambda: ndx.grad(ndx.add, (0, -2))(1.0, 1.0), ValueError, "twice"),
        (lambda: ndx.grad(3), TypeError, "function"),
        (lambda: ndx.vjp(lambda x: (x, x), 1.0)[1]([1.0]), TypeError, "length 2"),
    ],
)
def test_misuse_of_a_transformation_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_pullback_can_be_called_again_after_its_values_change():
    x, y = ndx.array([1.0, 2.0]), ndx.array(3.0)
    value, pullback = ndx.vjp(lambda x, y: {"e": ndx.exp(x * 0) * x, "p": x * y, "n": 4}, x, y)
    x[:] = value["e"][:] = value["p"][:] = 0
    for _ in range(2):
        by_x, by_y = pullback({"p": np.array([1.0, 10.0]), "e": ndx.ones(2), "n": None})
        assert (by_x.tolist(), by_y.item()) == ([4, 31], 21)


def test_a_pullback_does_not_outlive_the_recording_around_it():
    w = leaf([2.0])
    with ndx.GradientCollector():
        _, pullback = ndx.vjp(lambda x: x * w, ndx.ones(1))
    with pytest.raises(RuntimeError, match="ended"):
        pullback(1.0)


# ---- Custom rules ----


def test_a_custom_rule_may_use_numpy():
    cube = ndx.custom_vjp(lambda x, scale: scale * np.asarray(x) ** 3)
    cube.defvjp(
        lambda x, scale: (cube(x, scale), (np.asarray(x), scale)),
        lambda kept, g: (3 * kept[1] * kept[0] ** 2 * np.asarray(g), None),
    )
    assert_array_equal(gradient_of(lambda x: cube(x + 1, 2), [1.0, 2.0]), [24, 54])


def test_a_custom_rule_gets_all_its_seeds_at_once_and_has_higher_derivatives():
    calls = []

    def backward(kept, seeds):
        calls.append(seeds)
        return seeds[0] * kept["cos"] - seeds[1] * kept["sin"]

    both = ndx.custom_vjp(lambda x: (ndx.sin(x), ndx.cos(x)))
    both.defvjp(lambda x: ((ndx.sin(x), ndx.cos(x)), {"sin": ndx.sin(x), "cos": ndx.cos(x)}), backward)
    assert ndx.grad(lambda x: math.prod(both(x)))(0.3).item() == pytest.approx(math.cos(0.6))
    assert len(calls) == 1
    assert ndx.grad(ndx.grad(lambda x: both(x)[1]))(0.3).item() == pytest.approx(-math.cos(0.3))


def test_residuals_survive_their_scope_and_the_rule_goes_with_the_tape():
    def backward(kept, g):
        return g * kept

    exp, rule = ndx.custom_vjp(ndx.exp), weakref.ref(backward)
    exp.defvjp(lambda x: (y := ndx.exp(x), y), backward)
    assert_array_equal(gradient_of(ndx.scoped(lambda x, exp=exp: exp(x).addi(1)), [0.0]), [1])
    del exp, backward
    gc.collect()
    assert rule() is None


def test_a_custom_rule_cannot_hide_an_array_that_it_closes_over():
    def scaled(x, factor):
        times = ndx.custom_vjp(lambda y: y * factor)
        times.defvjp(lambda y: (y * factor, None), lambda _, g: g * factor)
        return times(x).sum()

    with pytest.raises(RuntimeError, match="not among its arguments"):
        gradient_of(lambda x: scaled(x, x), [3.0])
    with pytest.raises(RuntimeError, match="not among its arguments"):
        ndx.grad(lambda x: scaled(x, x))(3.0)
    assert_array_equal(gradient_of(lambda x: scaled(x, x.stop_gradient()), [3.0]), [3])


def test_a_faulty_custom_rule_raises():
    same = ndx.custom_vjp(ndx.copy)
    with pytest.raises(RuntimeError, match="defvjp"):
        gradient_of(same, [1.0])
    same.defvjp(lambda x: (x, None), lambda _, g: ndx.ones(3))
    with pytest.raises(ValueError, match=r"shape \(3,\) for an array of shape \(1,\)"):
        gradient_of(same, [1.0])
    same.defvjp(lambda x: (x, None), lambda _, g: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        gradient_of(same, [1.0])


@pytest.mark.parametrize("act", ["end the collector", "close the leaf", "detach the leaf", "go back again"])
def test_a_custom_rule_may_disturb_the_pass_that_calls_it(act):
    x, same = leaf([1.0, 2.0]), ndx.custom_vjp(ndx.copy)

    def backward(_, g):
        {
            "end the collector": collector.close,
            "close the leaf": x.close,
            "detach the leaf": lambda: setattr(x, "requires_grad", False),
            "go back again": lambda: collector.backward(h),
        }[act]()
        return g

    same.defvjp(lambda x: (x, None), backward)
    with ndx.GradientCollector() as collector:
        y = same(h := ndx.exp(x))
        if "leaf" in act:
            collector.backward(y)
            assert not x.requires_grad
        else:
            with pytest.raises(RuntimeError, match="released"):
                collector.backward(y)


@pytest.mark.parametrize("shape", [(3, 3), (4, 2), (2, 4)])
def test_pinv_has_derivatives_where_singular_values_are_equal(shape):
    rng = np.random.default_rng(0)
    a, weights, direction = np.eye(*shape), rng.normal(size=shape[::-1]), rng.normal(size=shape)

    def loss(m):
        return (np.linalg.pinv(m) ** 2 * weights + np.linalg.pinv(m)).sum()

    def slope(m):
        return (ndx.grad(loss)(m) * direction).sum()

    for f in (loss, slope):
        want = (f(a + 1e-6 * direction) - f(a - 1e-6 * direction)) / 2e-6
        assert (ndx.grad(f)(a) * direction).sum() == pytest.approx(want, rel=1e-6)
