"""jvp, jacobian, hessian and hvp. test_gradient_rules.py has the forward rule of each operation."""

import numpy as np
import pytest
import scipy.integrate
import scipy.optimize
import scipy.special

import ndx

X = np.array([0.5, -1.0, 2.0])


def test_jvp_takes_containers_zeros_and_argnums():
    def f(p, x):
        return {"y": p["a"] * x**2, "n": ndx.arange(2), "same": x}

    p = {"a": ndx.array(3.0)}
    value, slope = ndx.jvp(f, (p, ndx.array(X)), ({"a": 1.0}, None))
    assert value["y"].tolist() == (3 * X**2).tolist() and slope["y"].tolist() == (X**2).tolist()
    assert slope["n"].tolist() == [0, 0] and slope["same"].tolist() == [0, 0, 0]
    slope = ndx.jvp(f, (p, X), np.ones(3), argnums=1)[1]
    assert type(slope["y"]) is np.ndarray and slope["y"].tolist() == (6 * X).tolist()
    assert ndx.jvp(np.sin, 0.0, 2.0)[1] == 2


def test_a_tangent_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match=r"shape \(2,\) does not fit .* \(3,\)"):
        ndx.jvp(np.sin, X, np.ones(2))
    with pytest.raises(TypeError, match="length 1"):
        ndx.jvp(np.sin, (X,), (X, X))
    with pytest.raises(TypeError, match="complex tangent"):
        ndx.jvp(np.sin, X, X * 1j)
    with pytest.raises(TypeError, match="real arguments"):
        ndx.jacobian(np.sin)(X * 1j)
    with pytest.raises(TypeError, match="a vector after"):
        ndx.hvp(np.sum)(X)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("rows", "columns"), [(1, 1), (1, 9), (3, 6), (3, 5), (40, 100), (9, 2), (0, 2), (2, 0)]
)
def test_both_modes_give_one_jacobian(rows, columns, dtype):
    a, x = np.cos(np.arange(rows * columns, dtype=dtype)).reshape(rows, columns), np.ones(columns, dtype)
    calls = []
    got = ndx.jacobian(lambda x: calls.append(1) or np.sin(a @ x))(x)
    assert (got.dtype, got.shape, len(calls)) == (dtype, a.shape, 1) and got.flags.writeable
    np.testing.assert_allclose(got, np.cos(a @ x)[:, None] * a, atol=2e-5)


@pytest.mark.parametrize("padding", [0, 50])
def test_a_jacobian_has_the_arguments_form_inside_the_values(padding):
    def f(p, scale, unused):
        return p["w"] @ p["v"] * scale, {"total": p["v"].sum()}

    p = {"w": np.arange(6.0).reshape(2, 3), "v": X}
    (by_p, by_scale, by_unused), of_total = ndx.jacobian(f, (0, 1, 2))(p, 2.0, np.ones(padding))
    assert by_p["v"].tolist() == (2 * p["w"]).tolist() and by_scale.tolist() == (p["w"] @ X).tolist()
    assert by_p["w"].tolist() == np.einsum("ij,k->ijk", np.eye(2), 2 * X).tolist()
    assert by_unused.shape == (2, padding) and not by_unused.any()
    assert of_total["total"][0]["v"].tolist() == [1, 1, 1] and type(of_total["total"][1]) is np.float64


def test_columns_go_in_turns_when_their_tangents_would_be_large():
    t, x = ndx.linspace(0, 1, 1_500_000), ndx.arange(1.0, 8.0)
    with ndx.Scope(limit="80MB"):
        got = ndx.jacobian(lambda x: ndx.cumsum(ndx.sin(x.sum() * t))[-1] * x)(x)
        want = ndx.eye(7) * ndx.sin(28 * t).sum() + x[:, None] * (t * ndx.cos(28 * t)).sum()
        np.testing.assert_allclose(got, want, rtol=1e-8)


def test_a_complex_value_has_a_complex_jacobian():
    np.testing.assert_allclose(ndx.jacobian(lambda x: np.exp(1j * x).sum())(X), 1j * np.exp(1j * X))


def test_hessian_and_hvp_by_several_arguments():
    def f(a, shift, b):
        return np.sum(a**2 * (b + shift) ** 3)

    (aa, ab), (ba, bb) = ndx.hessian(f, (0, 2))(X, 1, 1.0)
    assert np.allclose(aa, 16 * np.eye(3)) and np.allclose([ab, ba], 24 * X) and np.isclose(bb, 12 * X @ X)
    by_a, by_b = ndx.hvp(f, (0, 2))(X, 1, 1.0, (X, 2.0))
    assert np.allclose(by_a, aa @ X + 2 * ab) and np.isclose(by_b, ba @ X + 2 * bb)
    assert np.allclose(ndx.hvp(f)(X, X, 1, b=1.0), 16 * X)


def test_roots_at_zero_are_right_or_not_finite():
    def twice(f):
        return ndx.jvp(lambda x: ndx.jvp(f, x, 1.0)[1], 0.0, 1.0)[1]

    assert twice(lambda x: abs(x) ** 2) == 2 and ndx.jvp(lambda x: np.sqrt(x) ** 2, 0.0, 1.0)[1] == 1
    assert ndx.isnan(ndx.jvp(lambda x: (2 * np.sqrt(x)) ** 2, 0.0, 1.0)[1])
    assert ndx.hessian(lambda x: np.linalg.norm(x) ** 2)(np.zeros(2)).tolist() == [[2, 0], [0, 2]]
    assert ndx.jacobian(np.sqrt)(np.array([0.0, 4.0])).tolist() == [[np.inf, 0], [0, 0.25]]


@pytest.mark.parametrize(
    "factor", [lambda a: np.linalg.qr(a, "complete")[0], lambda a: np.linalg.svd(a.T)[2].T]
)
def test_the_extra_vectors_of_a_factorisation_have_no_tangent(factor):
    slope = ndx.jvp(factor, np.vander(X, 2), np.ones((3, 2)))[1]
    assert np.isfinite(slope[:, :2]).all() and np.isnan(slope[:, 2]).all()


@pytest.mark.parametrize("bare", [lambda g: g.stop_gradient(), np.asarray])
def test_a_custom_rule_serves_the_forward_mode_if_its_seed_is_recorded(bare):
    def with_rule(use):
        bessel = ndx.custom_vjp(lambda x: ndx.asarray(scipy.special.i0(np.asarray(x))))
        bessel.defvjp(lambda x: (bessel(x), x), lambda x, g: (use(g) * scipy.special.i1(np.asarray(x)),))
        return bessel

    assert np.allclose(ndx.jvp(with_rule(lambda g: g), X, X)[1], X * scipy.special.i1(X))
    with pytest.raises(RuntimeError, match="custom_vjp"):
        ndx.jvp(with_rule(bare), X, X)
    assert np.allclose(ndx.jacobian(with_rule(bare))(X), np.diag(scipy.special.i1(X)))


def test_a_sparse_argument_has_a_tangent_for_each_stored_value():
    a = ndx.array(np.diag(X)).to_sparse("csr")
    assert ndx.jvp(lambda a: a @ X, a, np.full((3, 3), 2.0))[1].tolist() == (2 * X).tolist()
    with pytest.raises(TypeError, match="dense"):
        ndx.jacobian(lambda a: a @ X)(a)


def test_results_go_straight_into_scipy():
    t = np.linspace(0, 3, 50)

    def residuals(p, y):
        return p[0] * np.exp(p[1] * t) + p[2] - y

    def stiff(t, y):
        return [y[1], 50 * (1 - y[0] ** 2) * y[1] - y[0]]

    fit = scipy.optimize.least_squares(residuals, [1, 0, 0], ndx.jacobian(residuals), args=(residuals(X, 0),))
    assert np.allclose(fit.x, X)
    f = scipy.optimize.rosen
    for second in ({"hess": ndx.hessian(rosenbrock)}, {"hessp": ndx.hvp(rosenbrock)}):
        best = scipy.optimize.minimize(f, X, method="trust-ncg", jac=ndx.grad(rosenbrock), **second)
        assert np.allclose(best.x, 1, atol=1e-4)
    ends = [
        scipy.integrate.solve_ivp(stiff, (0, 5), [2.0, 0.0], "Radau", jac=jac, rtol=1e-8).y[:, -1]
        for jac in (None, ndx.jacobian(stiff, 1))
    ]
    np.testing.assert_allclose(*ends, rtol=1e-5)


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)
