"""Products of vectors, matrices and tensors."""

import numpy as np

import ndx
from tests.support import DTYPES
from tests.support.cases import Case

NUMBERS = [dtype for dtype in DTYPES if dtype != "bool"]
LARGE = (150, 151)


def both(names, formula, **options):
    """A case from one formula, which takes the namespace and the array."""
    return Case(names, lambda x: formula(ndx, x), lambda a: formula(np, a), **options)


def flipped(x):
    return x.swapaxes(-1, -2) if x.ndim > 1 else x


def summed(name, formula, **options):
    return both(name, formula, **{"ulps": 32, "large": LARGE, **options})


def vecdot(a, b):
    return np.sum(np.conj(a).astype(a.dtype) * b, axis=a.ndim - 1, dtype=a.dtype) if a.ndim else a[0]


def batched_product(a):
    if a.ndim < 3:
        raise ValueError("not a stack")
    return a @ flipped(a)


def vector_norm(a, order, axis, keepdims=False):
    a = a if a.dtype.kind in "fc" else a.astype(float)
    exact = np.sum(np.abs(a.astype(complex)) ** order, axis=axis, keepdims=keepdims) ** (1 / order)
    return exact.astype(a.real.dtype)


def normalize(a):
    return a / np.maximum(vector_norm(a, 2, 1, keepdims=True), 1e-12)


CASES = [
    summed("matmul linalg.matmul", lambda xp, x: xp.matmul(x, flipped(x))),
    summed("dot", lambda xp, x: xp.dot(x, flipped(x))),
    summed("NDArray.dot", lambda xp, x: x.dot(flipped(x))),
    summed("inner", lambda xp, x: xp.inner(x, x)),
    summed("vdot", lambda xp, x: xp.vdot(x, x)),
    summed("tensordot linalg.tensordot", lambda xp, x: xp.tensordot(x, x, ([0], [0]))),
    summed("trace", lambda xp, x: xp.trace(x, 1)),
    summed("NDArray.trace", lambda xp, x: x.trace(-1, -1, 0)),
    both("outer", lambda xp, x: xp.outer(x, x), ulps=2, large=(20, 21)),
    both("cross", lambda xp, x: xp.cross(x, x[::-1]), dtypes=NUMBERS, ulps=4, large=(30000, 3)),
    Case("vecdot linalg.vecdot", lambda x: ndx.vecdot(x, x), lambda a: vecdot(a, a), ulps=8),
    Case("matrix_transpose linalg.matrix_transpose", ndx.matrix_transpose, lambda a: a.swapaxes(-1, -2)),
    Case("NDArray.mat_mul", lambda x: x.mat_mul(flipped(x)), lambda a: a @ flipped(a), ulps=32, large=LARGE),
    Case("NDArray.batch_dot", lambda x: x.batch_dot(flipped(x)), batched_product, ulps=8, large=(900, 9, 10)),
    Case(
        "NDArray.batch_mat_mul",
        lambda x: x.batch_mat_mul(flipped(x)),
        batched_product,
        ulps=8,
        large=(9000, 3, 3),
    ),
    Case("NDArray.norm", lambda x: x.norm(), lambda a: vector_norm(a, 2, None), ulps=8),
    Case("NDArray.normalize", lambda x: x.normalize(), normalize, ulps=8),
]
