"""Gradients through sparse arrays, against those of their dense twins; and gradients that are sparse."""

import numpy as np
import pytest
import scipy.sparse as sp

import ndx
from tests.sparse.test_sparse import COO, CSR, DENSE, FORMATS, ROW_SPARSE, assert_holds, holey, skewed
from tests.support import assert_same, sample

FORMULAS = {
    "matrix": lambda x, d: x @ d.T,
    "vector": lambda x, d: x @ d[0],
    "from the left": lambda x, d: d.T @ x,
    "vector from the left": lambda x, d: d[:, 0] @ x,
    "two vectors": lambda x, d: x[2] @ d[0],
    "stack": lambda x, d: ndx.stack([d.T, -d.T]) @ x,
    "transpose": lambda x, d: x.T @ d,
    "rows": lambda x, d: x[[2, 0, 2]] @ d.T + x[3:0:-1] @ d.T,
    "sums": lambda x, d: x.sum(0) * d + x.mean(1, keepdims=True) * x.sum(),
    "elementwise": lambda x, d: (ndx.tanh(x * d[0]) * d / (2 + d[:, :1] ** 2)).sum(1),
    "two patterns": lambda x, d: (x + x[::-1] + x * x[::-1]) @ d.T,
    "plus dense": lambda x, d: (d - x) * d,
    "in place": lambda x, d: d.copy().subi(x).muli(d),
    "to dense": lambda x, d: x.to_dense() * d,
}


def loss_of(formula):
    return lambda x, d: abs(ndx.sin(formula(x, d) / 8 + 1)).sum()


def operands(fmt, dtype="float64"):
    """A sparse array whose rows are full or empty if it is ROW_SPARSE, its twin, and a dense array."""
    kept = np.array([[1, 0, 0, 1], [0, 0, 0, 0], [0, 1, 1, 1], [0, 0, 1, 0], [1, 1, 0, 0]], bool)
    a = np.where(kept.any(1, keepdims=True) if fmt is ROW_SPARSE else kept, sample((5, 4), dtype), 0)
    return ndx.array(a).to_sparse(fmt), a, ndx.array(sample((5, 4), dtype, 1) / 4)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("fmt", FORMATS)
@pytest.mark.parametrize("name", FORMULAS)
def test_gradients_are_those_of_the_dense_twin(name, fmt, dtype):
    x, a, d = operands(fmt, dtype)
    gradient = ndx.grad(loss_of(FORMULAS[name]), (0, 1))
    (got_x, got_d), (want_x, want_d) = gradient(x, d), gradient(ndx.array(a), d)
    assert_holds(got_x, np.where(a != 0, np.asarray(want_x), 0), fmt, rtol=1e-10, atol=1e-13)
    assert_same(got_d, want_d, rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize("name", FORMULAS)
def test_second_derivatives(name):
    x, a, d = operands(CSR)
    mask, first = ndx.array(a != 0), ndx.grad(loss_of(FORMULAS[name]), (0, 1))

    def size_of_gradient(x, d):
        of_x, of_d = first(x, d)
        return ((of_x * mask) ** 2).sum() + (of_d**2).sum()

    second = ndx.grad(size_of_gradient, (0, 1))
    (got_x, got_d), (want_x, want_d) = second(x, d), second(ndx.array(a), d)
    assert_holds(got_x, np.asarray(want_x * mask), rtol=1e-9, atol=1e-13)
    assert_same(got_d, want_d, rtol=1e-9, atol=1e-13)


def test_gradients_reach_the_data_given_to_a_constructor():
    v, data = np.array([2.0, 3, 5]), np.ones(4)
    for make in (
        lambda data: ndx.sparse.csr(data, [0, 3, 4], [2, 0, 2, 1], (2, 3)),
        lambda data: ndx.sparse.coo(data, [[1, 0, 1, 0], [2, 0, 2, 1]], (2, 3)).to_sparse(ROW_SPARSE),
    ):
        np.testing.assert_array_equal(ndx.grad(lambda data, f=make: (f(data) @ v).sum())(data), [5, 2, 5, 3])
    x = ndx.sparse.coo([1.0, 1.0], [[0, 2]], (3,))
    np.testing.assert_array_equal(ndx.grad(lambda data: x.with_data(data) @ v)(data[:2]), [2, 5])
    np.testing.assert_array_equal(ndx.grad(lambda a: a.to_sparse(COO) @ v)(np.array([1.0, 0, 1])), [2, 0, 5])


@pytest.mark.parametrize("width", [1, 5, 40])
def test_gradients_of_a_large_product(width):
    matrix = skewed(20_000, 3000, 200_000, "float64")
    x, right, seed = ndx.asarray(matrix), sample((3000, width)), sample((20_000, width), seed=1)
    of_x, of_right = ndx.vjp(ndx.matmul, x, ndx.array(right))[1](seed)
    rows, columns = matrix.tocoo().coords
    assert_same(of_x.data, np.einsum("ik,ik->i", seed[rows], right[columns]), atol=1e-11)
    assert_same(of_right, matrix.T @ seed, atol=1e-9)


@pytest.mark.parametrize("fmt", FORMATS)
def test_a_sparse_array_as_a_leaf(fmt):
    x, a, d = operands(fmt)
    want = np.where(a != 0, np.asarray(d[0]), 0)
    x.attach_gradient()
    assert x.requires_grad
    assert_holds(x.grad, 0 * a, fmt)
    with ndx.GradientCollector() as collector:
        collector.backward(x @ d[0] + x.stop_gradient() @ d[1] + x.scale_gradient(2) @ d[0])
    assert_holds(x.grad, 3 * want, fmt, rtol=1e-15)
    x.grad = d[0]
    x.grad *= 2
    x -= x.grad
    assert_holds(x, a - 2 * want, fmt)
    with pytest.raises(RuntimeError, match="change the indices"):
        x += x[::-1]
    x.attach_gradient(DENSE)
    assert_same(x.grad, 2 * want)
    x.grad = None
    assert_same(x.grad, 0 * want)
    x.requires_grad = False
    assert x.grad is None


IDS = np.array([[7, 2, -1], [2, 2, 0]])
LOOKUPS = {
    "index": lambda w: w[IDS],
    "index and colon": lambda w: w[IDS[0], :],
    "index and ellipsis": lambda w: w[ndx.array(IDS[1], "uint8"), ...],
    "take": lambda w: ndx.take(w, IDS, axis=0),
    "list": lambda w: w[[1, 1]] * w[[3, 1]],
    "one row": lambda w: w[3] * w[-2],
    "slice": lambda w: w[8:2:-3],
    "nothing": lambda w: w[IDS[:0]],
}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", LOOKUPS)
def test_a_lookup_never_makes_the_dense_gradient(name, order):
    a = np.asarray(sample((20_000, 4), "float32"), order=order)
    want = ndx.grad(lambda w: ndx.sin(LOOKUPS[name](w)).sum())(a)
    with ndx.Scope(limit=a.nbytes + 20_000):
        w = ndx.array(a)
        w.attach_gradient(ROW_SPARSE)
        assert w.grad.nnz == 0
        with ndx.GradientCollector() as collector:
            collector.backward(ndx.sin(LOOKUPS[name](w)).sum())
        gradient = w.grad
        assert_same(gradient.indices, np.flatnonzero(want.any(1)))
        assert_same(gradient.data, want[want.any(1)], rtol=1e-6)
        w -= 0.5 * w.grad
        assert_same(w, a - 0.5 * want, rtol=1e-6)


@pytest.mark.parametrize("fmt", FORMATS)
def test_sparse_gradients_add_up_and_are_replaced(fmt):
    w = ndx.array(sample((6, 3)))
    w.attach_gradient(fmt)
    want = np.zeros((6, 3))
    with ndx.GradientCollector() as collector:
        collector.backward(w[[1, 4]])
        collector.backward(w[[4, 4]].sum() + w[2:4, 1].sum() + (w * holey((6, 3), seed=5)).sum())
        want[1], want[4], want[2:4, 1] = 1, 3, 1
        assert_holds(w.grad, want + holey((6, 3), seed=5), fmt)
        collector.zero_gradients()
        assert w.grad.nnz == 0
        collector.backward(w[[0]])
    with ndx.GradientCollector() as collector:
        collector.backward(w[[5]])
    want[:5], want[5] = 0, 1
    assert_holds(w.grad, want, fmt)
    w.grad *= 3
    assert_holds(w.grad, 3 * want, fmt)
    w.attach_gradient()
    assert_same(w.grad, 3 * want)
    w.attach_gradient(fmt)
    w.grad = None
    assert_holds(w.grad, 0 * want, fmt)


def test_a_format_that_does_not_fit_attaches_nothing():
    w = ndx.ones(3)
    for fmt in (CSR, "diagonal"):
        with pytest.raises(ValueError, match=r"two axes|the formats are"):
            w.attach_gradient(fmt)
    assert not w.requires_grad


def test_a_sparse_gradient_belongs_with_its_array():
    with ndx.Scope() as home:
        w = ndx.ones((100, 8))
        w.attach_gradient(ROW_SPARSE)
        with ndx.Scope(), ndx.GradientCollector() as collector:
            collector.backward(w[[3, 5]] * 2)
        assert home.live_bytes == w.nbytes + w.grad.nbytes
        assert (w.grad.manager, w.grad.sum()) == (home, 32)


def test_memory_follows_the_entries():
    n, entries = 1_000_000, 200_000
    rng = np.random.default_rng(0)
    matrix = sp.coo_array((rng.random(entries), tuple(rng.integers(0, n, (2, entries)))), shape=(n, n))
    v = rng.random(n)
    with ndx.Scope(limit="150MB"):
        x = ndx.asarray(matrix).to_sparse(CSR)
        of_x, of_v = ndx.grad(lambda x, v: (x.T @ v).sum() + (x * v[:, None]).sum(), (0, 1))(x, ndx.array(v))
        assert_same(of_v, 2 * matrix.sum(1), rtol=1e-14)
        assert_same(of_x.data, 2 * v[matrix.tocsr().tocoo().row])


@pytest.mark.parametrize("fmt", FORMATS)
def test_a_pullback_takes_the_seed_of_a_sparse_value_and_outlives_its_scope(fmt):
    a, v, seed = holey((4, 3)), np.arange(1.0, 4), np.arange(12.0).reshape(4, 3)
    with ndx.Scope():
        s = ndx.array(a).to_sparse(fmt)
        stored = np.array(s.with_data(ndx.ones_like(s.data)).to_dense())
        value, pullback = ndx.vjp(lambda s, v: s * v, s, v)
        assert value.to_dense().tolist() == (a * v).tolist()
    for given in seed, ndx.array(seed).to_sparse(COO):
        of_s, of_v = pullback(given)
        assert of_s.sparse_format is fmt and of_s.to_dense().tolist() == (stored * seed * v).tolist()
        assert of_v.tolist() == (a * seed).sum(0).tolist()


@pytest.mark.parametrize("fmt", FORMATS)
def test_a_custom_rule_takes_keeps_and_returns_sparse_arrays(fmt):
    scale = ndx.custom_vjp(lambda s, v: s * v)
    scale.defvjp(lambda s, v: (s * v, (s, v)), lambda kept, g: (g * kept[1], (g * kept[0]).sum(0)))
    s, v = ndx.array(holey((4, 3))).to_sparse(fmt), ndx.arange(1.0, 4)

    def derivatives(function):
        first = ndx.grad(lambda s, v: (function(s, v) ** 2).sum(), (0, 1))
        second = ndx.grad(lambda s, v: first(s, v)[1].sum(), (0, 1))
        return [g.to_dense().tolist() for g in (*first(s, v), *second(s, v))]

    assert derivatives(scale) == derivatives(lambda s, v: s * v)
