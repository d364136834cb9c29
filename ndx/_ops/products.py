"""Products of vectors, matrices and tensors. Those that sum over axes are all one matrix product."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import SupportsIndex

from numpy import can_cast

from .._base.arguments import as_array, as_ints, checked_axis, distinct_axes
from .._base.output import deliver, deliver_exactly
from .._base.typing import ArrayLike, DTypeLike, ShapeLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import products as _products
from . import diagonals, joining, reductions, shapes
from .ufuncs import multiply

__all__ = [
    "cross", "dot", "inner", "kron", "matmul", "matrix_transpose", "outer", "tensordot", "trace", "vdot",
    "vecdot",
]  # fmt: skip


def _reshape(x: NDArray, *shape: int) -> NDArray:
    return _arrays.reshape(x, shape, 0)


def _cast(name: str, x: ArrayLike, dtype: DTypeLike) -> NDArray:
    array = as_array(x)
    if not can_cast(array.dtype, dtype, "same_kind"):
        raise TypeError(f"{name}: cannot cast an input from {array.dtype} to {dtype} with rule 'same_kind'")
    return _arrays.asarray(array, dtype)


def matmul(
    x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, *, dtype: DTypeLike = None
) -> NDArray:
    """The product `x1 @ x2`. Stacks broadcast; a vector is a row on the left, a column on the right."""
    if dtype is not None:
        x1, x2 = _cast("matmul", x1, dtype), _cast("matmul", x2, dtype)
    result = _products.matmul(x1, x2)
    return result if out is None else deliver_exactly("matmul", result, out)


def matrix_transpose(x: ArrayLike, /) -> NDArray:
    """A view with the last two axes exchanged."""
    array = as_array(x)
    if array.ndim < 2:
        raise ValueError(f"Input array must be at least 2-dimensional, but it is {array.ndim}")
    return array.mT


def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: ArrayLike | None = None,
    *,
    axis: SupportsIndex = -1,
    keepdims: bool = False,
    dtype: DTypeLike = None,
) -> NDArray:
    """The sum of `conj(x1) * x2` along an axis. The other axes broadcast."""
    if dtype is not None:
        x1, x2 = _cast("vecdot", x1, dtype), _cast("vecdot", x2, dtype)
    return deliver("vecdot", _products.vecdot(x1, x2, axis, keepdims), out)


def _contract(name: str, a: NDArray, b: NDArray, a_axes: list[int], b_axes: list[int]) -> NDArray:
    """Sums the products over pairs of axes. The result has the other axes of `a`, then those of `b`."""
    for i, j in zip(a_axes, b_axes, strict=True):
        if a.shape[i] != b.shape[j]:
            raise ValueError(
                f"{name}: shapes {a.shape} and {b.shape} not aligned: "
                f"{a.shape[i]} (dim {i}) != {b.shape[j]} (dim {j})"
            )
    a_kept = [axis for axis in range(a.ndim) if axis not in a_axes]
    b_kept = [axis for axis in range(b.ndim) if axis not in b_axes]
    left, right = _arrays.permute_dims(a, a_kept + a_axes), _arrays.permute_dims(b, b_axes + b_kept)
    product = _products.contract(left, right, 0, len(a_axes))
    return product if product.ndim else _reshape(_reshape(product, 1))  # which is no scalar


def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: SupportsIndex | Sequence[ShapeLike] = 2) -> NDArray:
    """Sums products over the last `axes` axes of `x1` and the first of `x2`, or over two lists of axes."""
    a, b = as_array(x1), as_array(x2)
    first: ShapeLike
    second: ShapeLike
    if isinstance(axes, Iterable) and getattr(axes, "ndim", True):
        first, second = axes
    else:
        (count,) = as_ints(axes)
        if count > 0:
            checked_axis(-count, a.ndim)
        first, second = range(-count, 0), range(count)
    a_axes, b_axes = distinct_axes("tensordot", first, a.ndim), distinct_axes("tensordot", second, b.ndim)
    if len(a_axes) != len(b_axes):
        raise ValueError(f"tensordot: the axes {a_axes} and {b_axes} do not pair up")
    return _contract("tensordot", a, b, a_axes, b_axes)


def _sum_over_last(name: str, a: NDArray, b: NDArray, b_axis: int) -> NDArray:
    if a.ndim == 0 or b.ndim == 0:
        return multiply(a, b)
    return _arrays.as_scalar(_contract(name, a, b, [a.ndim - 1], [b_axis]))


def dot(a: ArrayLike, b: ArrayLike, out: ArrayLike | None = None) -> NDArray:
    """Sums products over the last axis of `a` and the last but one of `b`, or its only one.

    For matrices and vectors that is `a @ b`; with a 0-d operand it is `a * b`.
    """
    x, y = _arrays.asarray(a, None), _arrays.asarray(b, None)
    if x.ndim and 0 < y.ndim < 3 and x.shape[-1] == len(y):
        result = _products.matmul(x, y)
    else:
        result = _sum_over_last("dot", x, y, max(y.ndim - 2, 0))
    if out is None:
        return result
    if getattr(out, "dtype", result.dtype) != result.dtype:
        raise ValueError(f"dot: out has dtype {out.dtype}, but the result has dtype {result.dtype}")
    return deliver_exactly("dot", result, out)


def inner(a: ArrayLike, b: ArrayLike, /) -> NDArray:
    """Sums products over the last axis of each operand, without conjugating."""
    x, y = as_array(a), as_array(b)
    return _sum_over_last("inner", x, y, y.ndim - 1)


def vdot(a: ArrayLike, b: ArrayLike, /) -> NDArray:
    """The sum of `conj(a) * b`, with both flattened."""
    x, y = as_array(a), as_array(b)
    if x.size != y.size:
        raise ValueError(f"vdot: shapes {x.shape} and {y.shape} have different sizes")
    return _products.vecdot(_reshape(x, x.size), _reshape(y, y.size), 0, False)


def outer(a: ArrayLike, b: ArrayLike, out: ArrayLike | None = None) -> NDArray:
    """The matrix of every `a[i] * b[j]`, with both flattened."""
    x, y = as_array(a), as_array(b)
    return deliver("outer", multiply(_reshape(x, x.size, 1), _reshape(y, 1, y.size)), out)


def trace(
    a: ArrayLike,
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
) -> NDArray:
    """The sum of a diagonal of the first two axes, or of the two given. `linalg.trace` takes the last two."""
    return reductions.sum(diagonals.diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype, out=out)


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: SupportsIndex = -1,
    axisb: SupportsIndex = -1,
    axisc: SupportsIndex = -1,
    axis: SupportsIndex | None = None,
) -> NDArray:
    """The cross product of vectors that lie along `axisa` of `a` and `axisb` of `b`; `axis` sets all three.

    A vector of length 2 lies in the plane z = 0. If both do, only the product's z is returned.
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = as_array(a), as_array(b)
    if x.ndim == 0 or y.ndim == 0:
        raise ValueError("cross: an operand has no dimensions")
    dtype = _arrays.result_dtype([x, y])
    u, v = _components(x, axisa, dtype), _components(y, axisb, dtype)
    z = u[0] * v[1] - u[1] * v[0]
    if len(u) == 2:
        if len(v) == 2:
            return z
        parts = [u[1] * v[2], -(u[0] * v[2]), z]
    elif len(v) == 2:
        parts = [-(u[2] * v[1]), u[2] * v[0], z]
    else:
        parts = [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], z]
    return shapes.moveaxis(joining.stack(parts, axis=-1), -1, axisc)


def _components(x: NDArray, axis: SupportsIndex, dtype: DTypeLike) -> list[NDArray]:
    vectors = shapes.moveaxis(_arrays.asarray(x, dtype), axis, -1)
    if vectors.shape[-1] not in (2, 3):
        raise ValueError(
            f"cross: vectors must have length 2 or 3, but axis {axis} of shape {x.shape} does not"
        )
    return [vectors[..., i] for i in range(vectors.shape[-1])]


def kron(a: ArrayLike, b: ArrayLike) -> NDArray:
    """The Kronecker product: a copy of `b` for each element of `a`, scaled by it."""
    x, y = as_array(a), as_array(b)
    rank = max(x.ndim, y.ndim)
    outer, inner = ((1,) * (rank - each.ndim) + each.shape for each in (x, y))
    product = multiply(
        x.reshape([n for length in outer for n in (length, 1)]),
        y.reshape([n for length in inner for n in (1, length)]),
    )
    return _arrays.as_scalar(product.reshape([m * n for m, n in zip(outer, inner, strict=True)]))
