import numpy as np

import ndx
from tests.support import COMPLEXES, FLOATS, INTEGERS
from tests.support.cases import Case

from .elementwise import both, partner

NUMBERS = INTEGERS + FLOATS + COMPLEXES


def described(x):
    return [x.shape, x.dtype.name]


def matrix(x):
    return (*x.shape, 3, 2)[:2]


CASES = [
    both("array", lambda xp, x: [xp.array(x), xp.array(x, "complex128", ndmin=2), xp.array(x.tolist())]),
    both("asarray", lambda xp, x: [xp.asarray(x), xp.asarray(x, bool), xp.asarray(x, order="F")]),
    both("copy", lambda xp, x: xp.copy(x)),
    both("from_dlpack", lambda xp, x: [xp.from_dlpack(np.array(x)), xp.from_dlpack(x.copy())]),
    both("empty", lambda xp, x: described(xp.empty(x.shape, x.dtype))),
    both("zeros", lambda xp, x: [xp.zeros(x.shape, x.dtype), xp.zeros(x.size)]),
    both("ones", lambda xp, x: [xp.ones(x.shape, x.dtype, "F"), xp.ones(x.size)]),
    both("full", lambda xp, x: [xp.full(x.shape, 7, x.dtype), xp.full((2, *x.shape), x)]),
    both("empty_like", lambda xp, x: described(xp.empty_like(x))),
    both("zeros_like", lambda xp, x: [xp.zeros_like(x), xp.zeros_like(x, int, shape=(2, 3))]),
    both("ones_like", lambda xp, x: xp.ones_like(x)),
    both("full_like", lambda xp, x: [xp.full_like(x, 2.5), xp.full_like(x, partner(x))]),
    both("arange", lambda xp, x: [xp.arange(x.size), xp.arange(3, x.size, 2, dtype=x.dtype)]),
    both("arange", lambda xp, x: xp.arange(0.1, x.size / 7, 0.3, dtype=x.dtype), dtypes=NUMBERS),
    both("linspace", lambda xp, x: xp.linspace(1, 97.3, x.size, dtype=x.dtype)),
    both("linspace", lambda xp, x: xp.linspace(x, partner(x), 4, axis=-1, retstep=True), ulps=1),
    both("eye", lambda xp, x: [xp.eye(*matrix(x), k, dtype=x.dtype) for k in (-1, 0, 2)]),
    both("identity", lambda xp, x: xp.identity(matrix(x)[0], x.dtype)),
    both("tri", lambda xp, x: [xp.tri(*matrix(x), k, dtype=x.dtype) for k in (-1, 0, 2)]),
    both("tril", lambda xp, x: [xp.tril(x, k) for k in (-1, 0, 2)]),
    both("triu", lambda xp, x: [xp.triu(x, k) for k in (-1, 0, 2)]),
    both(
        "meshgrid", lambda xp, x: [xp.meshgrid(x, [1, 2], 0.5), xp.meshgrid(x, x, indexing="ij", sparse=True)]
    ),
    both("astype", lambda xp, x: [xp.astype(x, dtype) for dtype in ("bool", "float32", "complex128")]),
    both("can_cast", lambda xp, x: [xp.can_cast(x, dtype) for dtype in NUMBERS]),
    both(
        "result_type", lambda xp, x: [xp.result_type(x, other).name for other in (*NUMBERS, True, 1, 1.0, 1j)]
    ),
    Case("NDArray.like", lambda x: described(x.like()), described),
    Case("NDArray.zeros_like", ndx.NDArray.zeros_like, np.zeros_like),
    Case("NDArray.ones_like", ndx.NDArray.ones_like, np.ones_like),
]
