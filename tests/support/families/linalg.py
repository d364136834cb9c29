"""ndx.linalg. Factors with arbitrary signs or order are compared through what does not depend on those."""

import numpy as np

import ndx
from tests.support import DTYPES
from tests.support.cases import Case

LAPACK = [dtype for dtype in DTYPES if dtype != "float16"]
NUMBERS = [dtype for dtype in DTYPES if dtype != "bool"]


def both(names, formula, ulps=256, large=(90, 90), dtypes=LAPACK):
    """A case from one formula, which takes the namespace and the array."""
    return Case(names, lambda x: formula(ndx, x), lambda a: formula(np, a), dtypes, ulps, large)


def regular(xp, x):
    """A well-conditioned matrix with the shape of `x`, positive definite by either triangle."""
    return x / 1024 + xp.eye(*x.shape[-2:], dtype=x.dtype) * 4 if x.ndim > 1 else x


def hermitian(xp, x):
    a = regular(xp, x)
    return a + xp.conj(a.swapaxes(-1, -2))


def rebuilt_from_svd(xp, x):
    u, s, vh = xp.linalg.svd(x, full_matrices=False)
    return s, (u * s[..., None, :]) @ vh


def rebuilt_from_eigh(xp, x):
    values, vectors = xp.linalg.eigh(x)
    return values, (vectors * values[..., None, :]) @ xp.conj(vectors.swapaxes(-1, -2))


def as_complex(a):
    """NumPy before 2.5 gives real eigenvalues if it can."""
    return a.astype(np.result_type(a, np.complex64))


def rank(a):
    """NumPy gives a Python int for a vector, and before 2.4 refuses an empty matrix."""
    if a.ndim >= 2 and a.size == 0:
        return np.zeros(a.shape[:-2], np.int64)
    return np.asarray(np.linalg.matrix_rank(a), np.int64)


def vectors_only(function):
    def reference(a):
        if a.ndim != 1:
            raise ValueError("not a vector")
        return function(a)

    return reference


def cross(a):
    if a.shape[-1] != 3:
        raise ValueError("not of length 3")
    return np.cross(a, a[::-1])


def norm(a, *arguments):
    """In double precision, as NumPy's sums of float16 overflow."""
    dtype = a.real.dtype if a.dtype.kind in "fc" else float
    return np.linalg.norm(a.astype(complex), *arguments).astype(dtype)


CASES = [
    both("linalg.det", lambda xp, x: xp.linalg.det(regular(xp, x) / 4)),
    both("linalg.slogdet", lambda xp, x: xp.linalg.slogdet(regular(xp, x))),
    both("linalg.inv", lambda xp, x: xp.linalg.inv(regular(xp, x))),
    both("linalg.solve", lambda xp, x: xp.linalg.solve(regular(xp, x), x)),
    both("linalg.cholesky", lambda xp, x: xp.linalg.cholesky(hermitian(xp, x))),
    both("linalg.qr", lambda xp, x: xp.linalg.qr(regular(xp, x)), large=(120, 70)),
    both("linalg.svd", rebuilt_from_svd, large=(70, 120)),
    both("linalg.eigh", rebuilt_from_eigh),
    both("linalg.eigvalsh", lambda xp, x: xp.linalg.eigvalsh(x, "U")),
    both("linalg.pinv", lambda xp, x: xp.linalg.pinv(regular(xp, x)), large=(120, 70)),
    both("linalg.cond", lambda xp, x: xp.linalg.cond(regular(xp, x), 1)),
    both("linalg.matrix_power", lambda xp, x: xp.linalg.matrix_power(x, 3), dtypes=DTYPES),
    both("linalg.lstsq", lambda xp, x: xp.linalg.lstsq(regular(xp, x), x[::-1], rcond=None), large=(120, 70)),
    Case(
        "NDArray.inverse",
        lambda x: regular(ndx, x).inverse(),
        lambda a: np.linalg.inv(regular(np, a)),
        LAPACK,
        ulps=256,
        large=(90, 90),
    ),
    Case(
        "linalg.eig",
        lambda x: ndx.sort(abs(ndx.linalg.eig(regular(ndx, x)).eigenvalues)),
        lambda a: np.sort(abs(np.linalg.eig(regular(np, a))[0])),
        LAPACK,
        ulps=256,
        large=(60, 60),
    ),
    Case(
        "linalg.eigvals",
        lambda x: ndx.prod(ndx.linalg.eigvals(regular(ndx, x) / 4), axis=-1),
        lambda a: np.prod(as_complex(np.linalg.eigvals(regular(np, a) / 4)), axis=-1),
        LAPACK,
        ulps=256,
        large=(60, 60),
    ),
    Case("linalg.svdvals", ndx.linalg.svdvals, lambda a: np.linalg.svd(a, compute_uv=False), ulps=64),
    Case("linalg.matrix_rank", ndx.linalg.matrix_rank, rank, LAPACK, large=(120, 70)),
    Case("linalg.norm", ndx.linalg.norm, norm, ulps=16),
    Case(
        "linalg.vector_norm",
        lambda x: ndx.linalg.vector_norm(x, ord=3),
        lambda a: norm(a.ravel(), 3),
        ulps=16,
    ),
    Case("linalg.matrix_norm", ndx.linalg.matrix_norm, lambda a: norm(a, "fro", (-2, -1)), ulps=16),
    Case("linalg.diagonal", lambda x: ndx.linalg.diagonal(x, offset=1), lambda a: a.diagonal(1, -2, -1)),
    Case("linalg.trace", ndx.linalg.trace, lambda a: a.trace(0, -2, -1), ulps=32),
    Case("linalg.cross", lambda x: ndx.linalg.cross(x, x[::-1]), cross, NUMBERS, ulps=4, large=(30000, 3)),
    Case(
        "linalg.outer",
        lambda x: ndx.linalg.outer(x, x),
        vectors_only(lambda a: np.outer(a, a)),
        ulps=2,
        large=(300,),
    ),
]
