"""A piece of work for each user of the thread pool, just large enough to be shared among threads."""

import functools

import numpy as np

import ndx
from tests.support import sample

SIDE = 300


def operand():
    """A positive definite matrix, by either triangle."""
    return ndx.array(sample((SIDE, SIDE)) + 2 * SIDE * np.eye(SIDE))


def scattered(x):
    y, order = x.ravel().copy(), ndx.arange(x.size) * 7 % x.size
    y[order] = x.ravel()
    y[y > 2] = 0
    return y


def masked(x):
    y, mask = x.copy(), x > 0
    y[mask] += y[mask] * x[mask]
    return y


def sparse(x):
    s = x.to_sparse("csr")
    return s @ x[:, :8], s.T.data


WORK = {
    "elementwise": lambda x: functools.reduce(lambda y, _: ndx.sin(y) * 0.5 + x, range(6), x.T),
    "sum": lambda x: ndx.exp(-abs(x)).sum(),
    "columns": lambda x: (x - x.mean(axis=0)).std(axis=1),
    "band": lambda x: ndx.special.softmax(x, -1),
    "scan": lambda x: (x.cumsum(), x.cumsum(0)),
    "sort of rows": lambda x: ndx.sort(x, 0),
    "sort": lambda x: ndx.sort(x, None),
    "argsort": lambda x: ndx.argsort(x, None),
    "partition": lambda x: (ndx.partition(x, [5, 9000], None)[9000], ndx.median(x)),
    "unique": lambda x: ndx.unique_counts(x.round(1)),
    "search": lambda x: (ndx.isin(x, x[:30]), ndx.searchsorted(ndx.arange(-4, 4, 1e-4), x)),
    "bincount": lambda x: ndx.bincount(abs(x).astype(int).ravel(), x.ravel()),
    "gather": lambda x: (x[x > 0], x[abs(x).astype(int) % SIDE, ndx.arange(SIDE)]),
    "scatter": scattered,
    "join": lambda x: ndx.concat([x, x.T] * 3, axis=1),
    "pieces": lambda x: (ndx.roll(x * 2, (1, 1), (0, 1)) + ndx.pad(x, 1, "wrap")[2:, :-2]).sum(0),
    "masks": masked,
    "transforms": ndx.fft.fft2,
    "long transform": lambda x: ndx.fft.rfft(x.ravel(), 1 << 17),
    "prime transform": lambda x: ndx.fft.fft(x.ravel(), 20011),
    "sparse": sparse,
    "products": lambda x: (x @ x, x @ x.T, x.reshape(2, -1) @ x.reshape(-1, 2)),
    "tiny matrices": lambda x: ndx.linalg.det(x.reshape(-1, 3, 3)),
    "many matrices": lambda x: ndx.linalg.svdvals(x[:60].reshape(-1, 30, 30)),
    "panels": lambda x: (ndx.linalg.solve(x, x), ndx.linalg.cholesky(x)),
    "reflectors": lambda x: (*ndx.linalg.qr(x), *ndx.linalg.eigh(x), ndx.linalg.svdvals(x.reshape(-1, 100))),
    "windows": lambda x: ndx.tensordot(
        ndx.lib.stride_tricks.sliding_window_view(x, (3, 3)), x[:6, :3].reshape(3, 3, 2)
    ),
    "histogram": lambda x: ndx.histogram(x[:, :, None] * x[0, :4], 20)[0],
    "draws": lambda x: (
        x * ndx.random.default_rng(0).random(x.shape) + ndx.random.RandomState(0).rand(*x.shape)
    ),
    "backward": ndx.grad(lambda x: ndx.tanh(x @ x[:, :40] / SIDE).sum()),
}


def bits(result):
    return [x.tobytes() for x in result] if isinstance(result, tuple) else result.tobytes()
