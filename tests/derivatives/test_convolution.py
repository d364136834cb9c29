"""Gradients of convolution and pooling, written with windows."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import ndx

WINDOWS = {
    "plain": lambda x: sliding_window_view(x, (3, 3), (1, 2)),
    "oblong": lambda x: sliding_window_view(x, (1, 4), (1, 2)),
    "strided": lambda x: sliding_window_view(x, (3, 5), (1, 2))[:, ::2, 1::3],
    "apart": lambda x: sliding_window_view(x, (2, 2), (1, 2))[:, ::3, ::2],
    "dilated": lambda x: sliding_window_view(x, (5, 4), (1, 2))[..., ::2, ::3],
    "strided and dilated": lambda x: sliding_window_view(x, (7, 7), (1, 2))[:, ::2, ::3, :, ::3, ::2],
    "flipped": lambda x: sliding_window_view(x, (3, 3), (1, 2))[:, ::-2, :, :, :, ::-1],
    "nearly the whole": lambda x: sliding_window_view(x, (10, 11), (1, 2)),
    "of a transpose": lambda x: sliding_window_view(x.transpose(3, 2, 1, 0), (3, 3), (1, 2)),
}
USES = {
    "einsum": lambda w, k: np.einsum("nyxcij,cijo->nyxo", w, k),
    "weights first": lambda w, k: np.tensordot(k, w, ([0, 1, 2], [3, 4, 5])),
    "depthwise": lambda w, k: np.einsum("nyxcij,cijo->ncyxo", w, k),
    "rows alone": lambda w, k: w @ k[0, 0],
    "a vector": lambda w, k: k[0, :, 0, 0] @ w[0, :, 0, 0].T,
    "mean": lambda w, k: w.mean((4, 5)) * k.sum(),
}


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("name", WINDOWS)
def test_the_gradient_is_that_of_a_copy_of_the_windows(name, use, dtype, laziness):
    rng = np.random.default_rng(0)

    def draw(shape):
        return (rng.normal(size=(*shape, 2)) @ [1, 1j if dtype is complex else 0]).astype(dtype)

    x = draw((2, 11, 12, 3))
    places = WINDOWS[name](np.arange(x.size).reshape(x.shape))
    k = draw((*places.shape[3:], 4))
    value, pullback = ndx.vjp(lambda x, k: USES[use](WINDOWS[name](x), k), x, k)
    by_x, by_k = pullback(seed := draw(value.shape))
    by_windows, want_k = ndx.vjp(USES[use], WINDOWS[name](x).copy(), k)[1](seed)
    want_x = np.zeros(x.size, dtype)
    np.add.at(want_x, places, by_windows)
    np.testing.assert_allclose(by_x.ravel(), want_x, atol=1e-11)
    np.testing.assert_allclose(by_k, want_k, atol=1e-11)


def convolved(x, k, step=1):
    return np.einsum("nyxcij,ijc->nyx", sliding_window_view(x, (9, 9), (1, 2))[:, ::step, ::step], k)


@pytest.mark.parametrize(
    "layer",
    [
        convolved,
        lambda x, k: convolved(x, k, 2),
        lambda x, k: sliding_window_view(x, (9, 9), (1, 2)).max((4, 5)),
        lambda x, k: sliding_window_view(x, (9, 9), (1, 2))[:, ::2, ::2].mean((4, 5)),
        lambda x, k: np.convolve(x.ravel(), k.ravel()),
    ],
)
@pytest.mark.parametrize("argnums", [(0, 1), 1])
def test_no_window_matrix_is_built(layer, argnums):
    rng = np.random.default_rng(0)
    x, k = rng.normal(size=(4, 100, 100, 3)), rng.normal(size=(9, 9, 3))
    with ndx.Scope() as scope:
        ndx.grad(lambda x, k: (layer(x, k) ** 2).sum(), argnums)(x, k)
    assert scope.peak_bytes < 10 * x.nbytes
