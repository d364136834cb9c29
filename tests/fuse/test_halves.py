"""NumPy's arrays of float16 and of ml_dtypes' bfloat16, as the factors of fused products."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import ndx
from tests.fuse.support import fused_call, observed
from tests.support import sample

halves = pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])


def products(x, w):
    return x @ w, np.matmul(w, x[0]), np.dot(x, w.T), w.dot(x[0]), w.ravel() @ w.ravel()


@halves
@pytest.mark.parametrize("other", ["bool", "int8", "int16", "float16", "bfloat16", "float32", "float64"])
def test_a_product_has_numpys_dtype_and_values(half, other):
    x, w = sample((2, 520), "float32").astype(other), (sample((520, 520)) / 8).astype(half)
    with observed() as events:
        results = ndx.fuse(products)(x, w)
    assert [name for name, _ in events["fused"]] == ["matmul"] * 5
    exact = products(x.astype(float), w.astype(float))
    for got, want, true in zip(results, products(x, w), exact, strict=True):
        assert (type(got), got.dtype, got.strides, got.base) == (type(want), want.dtype, want.strides, None)
        np.testing.assert_allclose(got.astype(float), true, rtol=ndx.finfo(got).eps, atol=1e-4)


def layer(x, w):
    return np.maximum(x @ w, 0) + w[0]


@halves
def test_weights_are_not_copied(half):
    x, w = np.ones(1500, np.float32), np.ones((1500, 1500), half)
    fused_call(layer, x, w)
    tracemalloc.start()
    try:
        y, (_, peak) = fused_call(layer, x, w), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (y == 1501).all() and y.dtype == np.float32 and peak < w.nbytes / 10


def overwrite(x, w):
    y = x @ w
    w[...] = 0
    return y


@halves
def test_a_product_that_stays_pending_sees_the_weights_of_its_time(half):
    assert (fused_call(overwrite, np.ones((4000, 2), np.float32), np.ones((2, 64), half)) == 2).all()


@halves
def test_the_check_allows_for_their_rounding(half):
    with ndx.check():
        ndx.fuse(products)(sample((2, 520)).astype(half), (sample((520, 520)) / 8).astype(half))
