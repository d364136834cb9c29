"""Functions that read or write chosen elements. `x[index]` itself is in csrc/python/array/subscript.c."""

from __future__ import annotations

from typing import SupportsIndex

import numpy as np

from .._base.arguments import as_array, as_target, checked_axis
from .._base.dtypes import Casting, may_cast
from .._base.output import deliver_exactly
from .._base.typing import ArrayLike
from .._core import NDArray, ufuncs
from .._core import arrays as _arrays
from .._core import indexing as _indexing
from .conversion import asarray
from .shapes import reshape

__all__ = [
    "argwhere", "compress", "copyto", "flatnonzero", "nonzero", "put", "put_along_axis", "take",
    "take_along_axis",
]  # fmt: skip


def as_positions(indices: ArrayLike) -> NDArray:
    """Numbers and lists from 2**63 on are refused: as uint64 they would wrap, and count from the end."""
    positions = as_array(indices)
    if positions.dtype == np.uint64 and not getattr(indices, "ndim", 0) and (positions >= 2**63).any():
        raise IndexError(f"index {positions.max()} is out of bounds for any axis")
    return positions


def truncated(indices: ArrayLike) -> NDArray:
    """Indices as integers. DJL's methods take floats for them, and truncate."""
    x = as_positions(indices)
    if x.dtype.kind == "c":
        raise TypeError(f"indices must be real numbers, not {x.dtype}")
    return x if x.dtype.kind in "iu" else _arrays.copy_as(x, np.int64, "K")


def as_mask(mask: ArrayLike) -> NDArray:
    """Whether each element is non-zero."""
    x = as_array(mask)
    return x if x.dtype.kind == "b" else _arrays.copy_as(x, np.bool_, "K")


def cropped(x: NDArray, index: NDArray, axis: SupportsIndex) -> NDArray:
    """The view of `x` that is as long as `index` on every axis but `axis`."""
    axis = checked_axis(axis, x.ndim)
    if index.ndim != x.ndim or any(index.shape[k] > n for k, n in enumerate(x.shape) if k != axis):
        raise ValueError(f"an index of shape {index.shape} does not fit shape {x.shape} along axis {axis}")
    return x[tuple(slice(None if k == axis else n) for k, n in enumerate(index.shape))]


def _positions(name: str, indices: ArrayLike, length: int, mode: str) -> NDArray:
    positions = as_positions(indices)
    if positions.dtype.kind not in "iu":
        # NumPy truncates Python's floats here, but refuses an array of floats.
        if positions.dtype.kind != "b" and positions.size and hasattr(indices, "dtype"):
            raise TypeError(f"{name}: the indices must be integers, not {positions.dtype}")
        positions = truncated(positions)
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"{name}: the modes are 'raise', 'wrap' and 'clip', not {mode!r}")
    if mode == "raise" or length == 0:
        return positions
    positions = _arrays.asarray(positions, np.int64)
    if mode == "wrap":
        return positions % length
    return ufuncs["minimum"](ufuncs["maximum"](positions, 0), length - 1)


def take(
    x: ArrayLike,
    /,
    indices: ArrayLike,
    axis: SupportsIndex | None = None,
    out: NDArray | None = None,
    mode: str = "raise",
) -> NDArray:
    """A copy of the slices at `indices` along an axis, or of the elements at those flat positions.

    The shape of `indices` takes the place of the axis. A position out of range raises IndexError, unless
    `mode` is "wrap" or "clip".
    """
    x = as_array(x)
    if axis is None and not x.is_sparse:
        return deliver_exactly("take", _indexing.take_flat(x, _positions("take", indices, x.size, mode)), out)
    if axis is None or x.ndim == 0:
        x = reshape(x, -1)
    axis = 0 if axis is None else checked_axis(axis, x.ndim)
    return deliver_exactly(
        "take", _indexing.take(x, _positions("take", indices, x.shape[axis], mode), axis), out
    )


def take_along_axis(x: ArrayLike, /, indices: ArrayLike, axis: SupportsIndex | None = -1) -> NDArray:
    """From each row along an axis, the elements at its own row of `indices`, as `argsort` gives them.

    `indices` has the rank of `x`, and broadcasts with it on the other axes. `axis=None` flattens `x`.
    """
    if axis is None:
        x, axis = reshape(x, -1), 0
    return _indexing.take_along_axis(x, indices, axis)


def put(x: NDArray, /, indices: ArrayLike, values: ArrayLike, mode: str = "raise") -> None:
    """Writes `values`, repeated if they are too few, at flat positions of `x`. The last duplicate wins.

    A position out of range raises IndexError and nothing is written, unless `mode` is "wrap" or "clip".
    """
    if isinstance(x, NDArray) and x._is_scalar_value:  # its flat view is of a copy
        put(whole := x[...], indices, values, mode)
        x[...] = whole
        return
    x = as_target("put", x)
    _indexing.put(x, _positions("put", indices, x.size, mode), values)


def put_along_axis(x: NDArray, /, indices: ArrayLike, values: ArrayLike, axis: SupportsIndex | None) -> None:
    """Writes `values`, broadcast, to the elements that `take_along_axis` would read."""
    x = as_target("put_along_axis", x)
    if axis is not None:
        _indexing.put_along_axis(x, indices, values, axis)
        return
    positions = as_array(indices)
    if positions.ndim != 1:
        raise ValueError(
            f"put_along_axis: with axis=None the indices must be 1-d, not of shape {positions.shape}"
        )
    _indexing.put(x, positions, _arrays.broadcast_to(_arrays.asarray(values, x.dtype), positions.shape))


def compress(
    condition: ArrayLike, x: ArrayLike, /, axis: SupportsIndex | None = None, out: NDArray | None = None
) -> NDArray:
    """The slices along an axis, or the elements, where a vector is true. It may be shorter than the axis."""
    condition = as_array(condition)
    if condition.ndim != 1:
        raise ValueError(f"compress: the condition must be 1-d, not of shape {condition.shape}")
    return take(x, _indexing.flatnonzero(condition), axis, out)


def nonzero(x: ArrayLike, /) -> tuple[NDArray, ...]:
    """The coordinates of the non-zero elements in row-major order: an int64 vector for each axis."""
    return _indexing.nonzero(x)


def argwhere(x: ArrayLike, /) -> NDArray:
    """The coordinates of the non-zero elements in row-major order: an int64 row for each element."""
    return _indexing.argwhere(x)


def flatnonzero(x: ArrayLike, /) -> NDArray:
    """The positions of the non-zero elements in the flattened array."""
    return _indexing.flatnonzero(x)


def copyto(dst: NDArray, src: ArrayLike, casting: Casting = "same_kind", where: ArrayLike = True) -> None:
    """Writes `src`, broadcast, into `dst` wherever the mask is true."""
    target = as_target("copyto", dst)
    source = (
        _arrays.result_dtype([target, src]) if type(src) in (int, float, complex) else as_array(src).dtype
    )
    if not may_cast(source, target.dtype, casting):
        raise TypeError(f"copyto: cannot cast from {source} to {target.dtype} under the rule {casting!r}")
    if where is True:
        _arrays.assign(target, src)
        return
    values = asarray(src, target.dtype)
    while values.ndim > target.ndim and len(values) == 1:
        values = values[0]
    ufuncs["copy"](values, out=target, where=where)
