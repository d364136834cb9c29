"""Linear algebra on stacks of matrices, which lie on the last two axes.

As in NumPy, factorisations are computed in double precision, float32 and complex64 input gives results of
that precision, integers give float64, and 16-bit floats are refused. They run at the call, so that is where a
singular matrix raises `LinAlgError`. So do infinities and NaNs, in whatever needs eigenvalues or an SVD.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex, overload

import numpy as np
from numpy.linalg import LinAlgError

from ._base.arguments import as_array
from ._base.dtypes import finfo, kind_of
from ._base.public import publish
from ._base.typing import ArrayLike, Axes, DTypeLike
from ._core import NDArray
from ._core import gradients as _gradients
from ._core import linalg as _linalg
from ._core.products import vector_norm as _vector_norm
from ._derivatives.custom import custom_vjp
from ._interop import gates as _gates
from ._ops import diagonals, products, reductions, ufuncs
from ._ops.conversion import copy
from ._ops.creation import zeros_like
from ._ops.diagonals import eye
from ._ops.elementwise import where, with_derivatives_of
from ._ops.indexing import take_along_axis
from ._ops.products import matmul, matrix_transpose, tensordot, vecdot
from ._ops.rearranging import flip
from ._ops.shapes import expand_dims, moveaxis
from ._ops.sorting import argsort, sort
from ._ops.ufuncs import conj, isnan

__all__ = [
    "EigResult", "EighResult", "LinAlgError", "QRResult", "SVDResult", "SlogdetResult", "cholesky", "cond",
    "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm",
    "matrix_power", "matrix_rank", "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "qr", "slogdet",
    "solve", "svd", "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot",
    "vector_norm",
]  # fmt: skip

_Order = float | Literal["fro", "nuc"] | None
_ABSENT: Any = object()


class EigResult(NamedTuple):
    """What `eig` returns. Column i of `eigenvectors` belongs to eigenvalue i."""

    eigenvalues: NDArray
    eigenvectors: NDArray


class EighResult(NamedTuple):
    """What `eigh` returns. Column i of `eigenvectors` belongs to eigenvalue i."""

    eigenvalues: NDArray
    eigenvectors: NDArray


class QRResult(NamedTuple):
    """What `qr` returns: the matrix is `Q @ R`."""

    Q: NDArray
    R: NDArray


class SlogdetResult(NamedTuple):
    """What `slogdet` returns: the determinant is `sign * exp(logabsdet)`."""

    sign: NDArray
    logabsdet: NDArray


class SVDResult(NamedTuple):
    """What `svd` returns: the matrix is `U @ diag(S) @ Vh`."""

    U: NDArray
    S: NDArray
    Vh: NDArray


def _matrices(a: ArrayLike, *, square: bool = False) -> NDArray:
    x = as_array(a)
    if x.ndim < 2:
        raise LinAlgError(f"{x.ndim}-dimensional array given. Array must be at least two-dimensional")
    if square and x.shape[-2] != x.shape[-1]:
        raise LinAlgError(f"Last 2 dimensions of the array must be square; the shape is {x.shape}")
    return x


def _adjoint(x: NDArray) -> NDArray:
    return (conj(x) if x.dtype.kind == "c" else x).mT


def _epsilon(x: NDArray) -> float:
    return float(finfo(x.dtype if kind_of(x.dtype) in "fc" else float).eps)


# ---- Products ----


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: SupportsIndex = -1) -> NDArray:
    """The cross product of vectors of length 3 that lie along `axis`."""
    a, b = as_array(x1), as_array(x2)
    if a.shape[axis] != 3 or b.shape[axis] != 3:
        raise ValueError(f"cross: axis {axis} must have length 3, but the shapes are {a.shape} and {b.shape}")
    return products.cross(a, b, axis=axis)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> NDArray:
    """The matrix of every `x1[i] * x2[j]`, for two vectors."""
    a, b = as_array(x1), as_array(x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer: needs two vectors, but the shapes are {a.shape} and {b.shape}")
    return products.outer(a, b)


def diagonal(x: ArrayLike, /, *, offset: SupportsIndex = 0) -> NDArray:
    """A view of each matrix's diagonal; a positive `offset` is above the main one."""
    return diagonals.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: SupportsIndex = 0, dtype: DTypeLike = None) -> NDArray:
    """The sum of each matrix's diagonal; a positive `offset` is above the main one."""
    return products.trace(x, offset, -2, -1, dtype)


def matrix_power(x: ArrayLike, /, n: SupportsIndex) -> NDArray:
    """Each square matrix to an integer power, by repeated squaring. A negative power inverts first."""
    base, power = _matrices(x, square=True), operator.index(n)
    if power == 0:
        result = zeros_like(base)
        result[...] = eye(base.shape[-1], dtype=base.dtype)
        return result
    if power < 0:
        base = inv(base)
    result = base
    for bit in bin(abs(power))[3:]:
        result = result @ result
        if bit == "1":
            result = result @ base
    return result


# ---- Elimination ----


def det(x: ArrayLike, /) -> NDArray:
    """The determinant of each square matrix."""
    return _linalg.det(x)


def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """The sign of each determinant and the logarithm of its magnitude, which do not overflow."""
    return SlogdetResult(*_linalg.slogdet(x))


def inv(x: ArrayLike, /) -> NDArray:
    """The inverse of each square matrix."""
    return _linalg.inv(x, True)


def solve(x1: ArrayLike, x2: ArrayLike, /) -> NDArray:
    """The solution y of `x1 @ y = x2`. A 1-d `x2` is one vector; otherwise it is a stack of matrices."""
    return _linalg.solve(x1, x2)


def cholesky(x: ArrayLike, /, *, upper: bool = False) -> NDArray:
    """The lower triangular L with `L @ conj(L).mT == x`, for Hermitian positive definite matrices.

    With `upper`, its conjugate transpose. Only the same triangle of `x` is read.
    """
    return _linalg.cholesky(x, upper)


# ---- Orthogonal factorisations ----


@overload
def qr(x: ArrayLike, /, mode: Literal["reduced", "complete"] = ...) -> QRResult: ...
@overload
def qr(x: ArrayLike, /, mode: Literal["r"]) -> NDArray: ...
@overload
def qr(x: ArrayLike, /, mode: Literal["raw"]) -> tuple[NDArray, ...]: ...
def qr(x: ArrayLike, /, mode: str = "reduced") -> NDArray | tuple[NDArray, ...]:
    """Factors each m x n matrix into Q, with orthonormal columns, and an upper triangular R.

    Q has min(m, n) columns, or m if `mode` is "complete". "r" returns R alone, and "raw" returns LAPACK's
    Householder reflectors, transposed, with their scales.
    """
    factors = _linalg.qr(x, mode)
    return factors[0] if mode == "r" else factors if mode == "raw" else QRResult(*factors)


def _is_upper(triangle: str) -> bool:
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"UPLO argument must be 'L' or 'U', not {triangle!r}")
    return triangle.upper() == "U"


def eigh(x: ArrayLike, /, UPLO: str = "L") -> EighResult:
    """The rising eigenvalues and the eigenvectors of Hermitian matrices, from the lower or upper triangle."""
    return EighResult(*_linalg.eigh(x, _is_upper(UPLO), True))


def eigvalsh(x: ArrayLike, /, UPLO: str = "L") -> NDArray:
    """The rising eigenvalues of Hermitian matrices, from the lower or upper triangle."""
    return _linalg.eigh(x, _is_upper(UPLO), False)[0]


def eig(x: ArrayLike, /) -> EigResult:
    """The eigenvalues and unit right eigenvectors of square matrices. Both are always complex."""
    return EigResult(*_linalg.eig(x, True))


def eigvals(x: ArrayLike, /) -> NDArray:
    """The eigenvalues of square matrices, in no set order. They are complex, whatever the input."""
    return _linalg.eig(x, False)[0]


def svdvals(x: ArrayLike, /) -> NDArray:
    """The singular values of each matrix, falling."""
    return _linalg.svd(x, False, False)[0]


@overload
def svd(
    x: ArrayLike, /, full_matrices: bool = ..., compute_uv: Literal[True] = ..., hermitian: bool = ...
) -> SVDResult: ...
@overload
def svd(
    x: ArrayLike, /, full_matrices: bool = ..., *, compute_uv: Literal[False], hermitian: bool = ...
) -> NDArray: ...
@overload
def svd(
    x: ArrayLike, /, full_matrices: bool = ..., compute_uv: bool = ..., hermitian: bool = ...
) -> SVDResult | NDArray: ...
def svd(
    x: ArrayLike, /, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | NDArray:
    """The singular value decomposition of each m x n matrix; the values alone unless `compute_uv`.

    U and Vh are square if `full_matrices`, and otherwise hold min(m, n) vectors. For `hermitian` input it is
    found, more quickly, from the eigenvalues.
    """
    if not compute_uv:
        return sort(abs(eigvalsh(x)), descending=True) if hermitian else svdvals(x)
    if not hermitian:
        s, u, vh = _linalg.svd(x, True, full_matrices)
        return SVDResult(u, s, vh)
    values, vectors = eigh(x)
    order = flip(argsort(abs(values)), -1)
    values = take_along_axis(values, order)
    u = take_along_axis(vectors, order[..., None, :])
    signs = where(values < 0, -1, 1).astype(values.dtype)  # unlike abs, they keep the gradient at 0
    return SVDResult(u, values * signs + 0.0, _adjoint(u * signs[..., None, :]))


# ---- What follows from the singular values ----


def _thresholds(tolerance: ArrayLike) -> ArrayLike:
    """One tolerance, or one for each matrix, ready to meet the singular values."""
    return as_array(tolerance)[..., None]


def matrix_rank(
    x: ArrayLike, /, tol: ArrayLike | None = None, hermitian: bool = False, *, rtol: ArrayLike | None = None
) -> NDArray:
    """How many singular values of each m x n matrix exceed `tol`, or else `rtol` times the largest.

    The default `rtol` is max(m, n) times the dtype's epsilon.
    """
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    a = as_array(x)
    if a.ndim < 2:
        return reductions.sum(reductions.any(a))
    s = svd(a, compute_uv=False, hermitian=hermitian)
    if tol is not None:
        return reductions.sum(s > _thresholds(tol), axis=-1)
    relative = max(a.shape[-2:]) * _epsilon(s) if rtol is None else _thresholds(rtol)
    return reductions.sum(s > s[..., :1] * relative, axis=-1)


def pinv(
    x: ArrayLike,
    /,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = _ABSENT,
) -> NDArray:
    """The Moore-Penrose pseudo-inverse of each m x n matrix.

    Singular values up to `rtol` (or `rcond`) times the largest count as zero. The default is NumPy's 1e-15;
    `rtol=None` is the Array API standard's, max(m, n) times the dtype's epsilon.
    """
    if rcond is not None and rtol is not _ABSENT:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    a = _matrices(x)
    rounding = max(a.shape[-2:]) * _epsilon(a)
    cutoff = rcond if rcond is not None else 1e-15 if rtol is _ABSENT else rounding if rtol is None else rtol
    if not _gradients.is_recorded(a):
        return _pinv_by_svd(a, cutoff=cutoff, hermitian=hermitian)
    bare, cutoff = a.stop_gradient(), _gradients.stop_gradient(cutoff)
    s = svd(bare, compute_uv=False, hermitian=hermitian)
    truncated = (s > s[..., :1] * max(rounding, 1e-15)) & (s <= s[..., :1] * _thresholds(cutoff))
    lopsided = hermitian and (abs(bare - _adjoint(bare)) > s[..., :1, None] * _epsilon(a) ** 0.5).any()
    invert = _pinv_by_svd if lopsided or truncated.any() else _pinv_at_its_rank
    inverse: NDArray = invert(a, cutoff=cutoff, hermitian=hermitian)
    return inverse


def _pinv_by_svd(a: NDArray, *, cutoff: ArrayLike, hermitian: bool) -> NDArray:
    u, s, vh = svd(a, full_matrices=False, hermitian=hermitian)
    inverted = where(s > s[..., :1] * _thresholds(cutoff), 1 / s, 0)
    return _adjoint(vh) @ (inverted[..., None] * _adjoint(u))


def _pinv_forward(a: NDArray, *, cutoff: ArrayLike, hermitian: bool) -> tuple[NDArray, Any]:
    inverse = _pinv_at_its_rank(a, cutoff=cutoff, hermitian=hermitian)
    return inverse, (a, inverse, hermitian)


def _pinv_backward(residuals: tuple[NDArray, NDArray, bool], seed: NDArray) -> NDArray:
    a, p, hermitian = residuals
    left, right = _adjoint(seed) @ p @ _adjoint(p), _adjoint(p) @ p @ _adjoint(seed)
    gradient = left - a @ (p @ left) + right - (right @ p) @ a - _adjoint(p) @ seed @ _adjoint(p)
    return (gradient + _adjoint(gradient)) / 2 if hermitian else gradient


# Singular vectors have no derivative where singular values are equal, but the pseudo-inverse has. This rule
# is for a constant rank, so it holds only when what is cut off is rounding error, and all of `a` counts.
_pinv_at_its_rank = custom_vjp(_pinv_by_svd)
_pinv_at_its_rank.defvjp(_pinv_forward, _pinv_backward)


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """The shortest x that minimises `norm(a @ x - b)`, for one m x n matrix and a vector or matrix `b`.

    Returns x, the sums of squared residuals (empty unless m > n and the rank is n), the rank and the singular
    values. Those below `rcond` times the largest count as zero; the default is max(m, n) float64 epsilons.
    """
    matrix, targets = as_array(a), as_array(b)
    if matrix.ndim != 2 or targets.ndim not in (1, 2) or matrix.shape[0] != targets.shape[0]:
        raise LinAlgError(f"lstsq: incompatible dimensions, in shapes {matrix.shape} and {targets.shape}")
    m, n = matrix.shape
    columns = targets[:, None] if targets.ndim == 1 else targets
    cutoff = max(m, n) * math.ulp(1.0) if rcond is None else rcond
    if _gradients.is_recorded(matrix) or _gradients.is_recorded(targets):
        return _recorded_lstsq(matrix, targets, cutoff)
    rows, rank, s = _linalg.lstsq(matrix, columns, cutoff)
    excess = rows[n:] if m > n and int(rank) == n else rows[:0, :0]
    x = rows[:n, 0] if targets.ndim == 1 else rows[:n]
    return copy(x), reductions.sum(ufuncs.square(abs(excess)), axis=0), rank, s


def _recorded_lstsq(a: NDArray, b: NDArray, cutoff: float) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """The same values, with the derivatives of formulas that have them."""
    x, residuals, rank, s = lstsq(a.stop_gradient(), b.stop_gradient(), cutoff)
    if not a.size:
        return x, residuals, rank, s
    cutoff = cutoff if 0 < cutoff < 1 else math.ulp(1.0) / 2  # as LAPACK reads it
    x = with_derivatives_of(pinv(a, cutoff) @ b, x)
    if residuals.size:
        squares = reductions.sum(ufuncs.square(abs(a @ x - b)), axis=0).reshape(-1)
        residuals = with_derivatives_of(squares, residuals)
    return x, residuals, rank, with_derivatives_of(svdvals(a), s) if _gradients.is_recorded(a) else s


def cond(x: ArrayLike, p: _Order = None) -> NDArray:
    """The condition number of each matrix in the norm `p`, by default 2. It is infinite if singular."""
    a = _matrices(x)
    if 0 in a.shape[-2:]:
        raise LinAlgError("cond is not defined on empty arrays")
    if p is None or p in (2, -2):
        s = svdvals(a)
        ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    else:
        ratio = matrix_norm(a, ord=p) * matrix_norm(_linalg.inv(a, False), ord=p)
    return where(isnan(ratio) & ~reductions.any(isnan(a), axis=(-2, -1)), math.inf, ratio)[()]


# ---- Norms ----


def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float | None = 2
) -> NDArray:
    """`sum(abs(x) ** ord) ** (1 / ord)` over any axes, by default all.

    An `ord` of 0 counts the non-zero elements, and inf and -inf give the largest and smallest magnitude.
    """
    if isinstance(ord, str):
        raise ValueError(f"Invalid norm order {ord!r} for vectors")
    return _vector_norm(x, axis, keepdims, 2 if ord is None else ord)


def _matrix_norm(
    a: NDArray, order: _Order, rows: SupportsIndex, columns: SupportsIndex, keepdims: bool
) -> NDArray:
    if order is None or order in ("fro", "f"):
        return vector_norm(a, axis=(rows, columns), keepdims=keepdims)
    matrices = moveaxis(a, (rows, columns), (-2, -1))
    if order in (2, -2, "nuc"):
        sizes = svdvals(matrices)
    elif order in (1, -1, math.inf, -math.inf):
        sizes = vector_norm(matrices, axis=-2 if order in (1, -1) else -1, ord=1)
    else:
        raise ValueError(f"Invalid norm order {order!r} for matrices")
    result = vector_norm(sizes, axis=-1, ord=1 if isinstance(order, str) else math.copysign(math.inf, order))
    return expand_dims(result, axis=(rows, columns)) if keepdims else result


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: _Order = "fro") -> NDArray:
    """A norm of each matrix.

    "fro" is the Frobenius norm and "nuc" the sum of the singular values. 1, 2 and inf give the largest column
    sum of magnitudes, singular value and row sum; -1, -2 and -inf give the smallest.
    """
    return _matrix_norm(as_array(x), ord, -2, -1, keepdims)


def norm(x: ArrayLike, ord: _Order = None, axis: Axes = None, keepdims: bool = False) -> NDArray:
    """`vector_norm` over one axis, or `matrix_norm` over two. By default, the 2-norm of all elements."""
    if ord is None and axis is None:
        return _vector_norm(x, None, keepdims, 2)
    a = as_array(x)
    axes = range(a.ndim) if axis is None else axis if isinstance(axis, Sequence) else [axis]
    if len(axes) == 2:
        return _matrix_norm(a, ord, axes[0], axes[1], keepdims)
    if len(axes) != 1:
        raise ValueError(f"Improper number of dimensions to norm: {len(axes)}, where it takes 1 or 2")
    if isinstance(ord, str):
        raise ValueError(f"Invalid norm order {ord!r} for vectors")
    return vector_norm(a, axis=axes[0], keepdims=keepdims, ord=ord)


def multi_dot(arrays: Sequence[ArrayLike], *, out: ArrayLike | None = None) -> NDArray:
    """The product of several matrices, in the order that is cheapest. The first and last may be vectors."""
    chain = [as_array(each) for each in arrays]
    if len(chain) < 2:
        raise ValueError("multi_dot: needs at least two arrays")
    if len(chain) == 2:
        return products.dot(chain[0], chain[1], out)
    if any(x.ndim != 2 for x in chain[1:-1]) or not {chain[0].ndim, chain[-1].ndim} <= {1, 2}:
        raise LinAlgError(f"multi_dot: needs matrices, got shapes {[x.shape for x in chain]}")
    lengths = [math.prod(chain[0].shape[:-1]), *map(len, chain[1:]), math.prod(chain[-1].shape[1:])]

    @functools.cache
    def best(i: int, j: int) -> tuple[int, int]:
        """The multiplications for `chain[i:j]`, and where to split it."""
        ends = lengths[i] * lengths[j]
        costs = [(best(i, k)[0] + best(k, j)[0] + ends * lengths[k], k) for k in range(i + 1, j)]
        return min(costs, default=(0, j))

    def product(i: int, j: int, out: ArrayLike | None = None) -> NDArray:
        k = best(i, j)[1]
        return chain[i] if k == j else products.dot(product(i, k), product(k, j), out)

    return product(0, len(chain), out)


def tensorinv(a: ArrayLike, ind: int = 2) -> NDArray:
    """The inverse for `tensordot`, with the first `ind` axes as rows and the rest as columns."""
    x = as_array(a)
    if ind < 1:
        raise ValueError(f"tensorinv: ind must be positive, not {ind}")
    return inv(x.reshape(-1, math.prod(x.shape[ind:]))).reshape(x.shape[ind:] + x.shape[:ind])


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> NDArray:
    """The `x` for which `tensordot(a, x, x.ndim)` is `b`, once `axes` of `a` are moved to the end."""
    x, y = as_array(a), as_array(b)
    if axes is not None:
        x = moveaxis(x, axes, range(-len(axes), 0))
    if x.size != y.size**2 or math.prod(x.shape[y.ndim :]) != y.size:
        raise LinAlgError(f"tensorsolve: shapes {x.shape} and {y.shape} make no square system")
    return solve(x.reshape(y.size, y.size), y.reshape(-1)).reshape(x.shape[y.ndim :])


_gates.gate_functions(__all__, globals(), np.linalg)
publish(globals())
