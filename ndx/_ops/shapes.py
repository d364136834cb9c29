"""The same elements in another shape: reshaping, transposing and broadcasting."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import SupportsIndex, overload

import numpy as np

from .._base.arguments import as_array, as_ints, check_order, checked_axis, distinct_axes, with_rank
from .._base.typing import ArrayLike, Axes, ShapeLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import manipulation as _manipulation

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_shapes", "broadcast_to",
    "expand_dims", "moveaxis", "ndim", "permute_dims", "ravel", "reshape", "shape", "size", "squeeze",
    "swapaxes", "transpose",
]  # fmt: skip

# The values of ndx_copy_mode, in csrc/ops/view.h.
IF_NEEDED, NEVER, ALWAYS = range(3)


def _in_reading_order(x: NDArray, order: str | None) -> NDArray:
    """A view of `x` whose C order is the given order of `x`."""
    if order == "C" or (order := check_order(order, "CFAK")) == "C":
        return x
    if order != "K":
        return x.T if order == "F" or (x._f_contiguous and not x._c_contiguous) else x
    # Axes that do not move through memory keep their places, as in NumPy.
    axes, strides = list(range(x.ndim)), x.strides
    moving = [axis for axis in axes if strides[axis] and x.shape[axis] > 1]
    for place, axis in zip(moving, sorted(moving, key=lambda axis: -abs(strides[axis])), strict=True):
        axes[place] = axis
    return _arrays.permute_dims(x, axes)


def reshape(
    x: ArrayLike, /, shape: ShapeLike, order: str | None = "C", *, copy: bool | None = None
) -> NDArray:
    """The elements of `x` in a new shape, of which one length may be -1.

    They are read and placed in `order`: "C", "F" or "A". The result is a view if it can be; `copy=True`
    always copies, and `copy=False` raises ValueError rather than copy.
    """
    mode = IF_NEEDED if copy is None else ALWAYS if copy else NEVER
    if order == "C":
        return _arrays.reshape(x, shape, mode)
    if order in ("K", "k"):
        raise ValueError("reshape: order 'K' is not permitted")
    x = as_array(x)
    source = _in_reading_order(x, order)
    if source is x:
        return _arrays.reshape(x, shape, mode)
    return _arrays.reshape(source, as_ints(shape)[::-1], mode).T


def ravel(x: ArrayLike, /, order: str | None = "C") -> NDArray:
    """The elements of `x` as a contiguous vector, which is a view if they already lie in `order`."""
    source = _in_reading_order(as_array(x), order)
    return _arrays.reshape(source, -1, IF_NEEDED if source._c_contiguous else ALWAYS)


def flatten(x: NDArray, order: str | None) -> NDArray:
    return _arrays.reshape(_in_reading_order(x, order), -1, ALWAYS)


def permute_dims(x: ArrayLike, /, axes: Axes = None) -> NDArray:
    """A view whose axis `i` is axis `axes[i]` of `x`. By default the axes are reversed."""
    return _arrays.permute_dims(x, axes)


transpose = permute_dims


def swapaxes(x: ArrayLike, /, axis1: SupportsIndex, axis2: SupportsIndex) -> NDArray:
    """A view with `axis1` and `axis2` exchanged."""
    x = as_array(x)
    axes, first, second = list(range(x.ndim)), checked_axis(axis1, x.ndim), checked_axis(axis2, x.ndim)
    axes[first], axes[second] = second, first
    return _arrays.permute_dims(x, axes)


def moveaxis(x: ArrayLike, /, source: ShapeLike, destination: ShapeLike) -> NDArray:
    """A view with the axes `source` at the places `destination`, and the others in their old order."""
    return _arrays.moveaxis(x, source, destination)


def expand_dims(x: ArrayLike, /, axis: ShapeLike = 0) -> NDArray:
    """A view with a new axis of length 1 at each of the given places in the result."""
    return _manipulation.expand_dims(x, axis)


def squeeze(x: ArrayLike, /, axis: Axes = None) -> NDArray:
    """A view without the given axes, which must have length 1. By default all such axes go."""
    return _manipulation.squeeze(x, axis)


def broadcast_to(x: ArrayLike, /, shape: ShapeLike) -> NDArray:
    """A read-only view of `x`, repeated to fill `shape`."""
    return _arrays.broadcast_to(x, shape)


def broadcast_shapes(*shapes: ShapeLike) -> tuple[int, ...]:
    """The shape that arrays of these `shapes` broadcast to."""
    return np.broadcast_shapes(*map(as_ints, shapes))


def broadcast_arrays(*arrays: ArrayLike) -> tuple[NDArray, ...]:
    """The arrays at their common shape. Those that had to grow are read-only views."""
    given = [_arrays.asarray(x, None) for x in arrays]
    shape = broadcast_shapes(*(x.shape for x in given))
    return tuple(x if x.shape == shape else _arrays.broadcast_to(x, shape) for x in given)


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""
    return a.shape if isinstance(a, NDArray) else np.shape(_arrays.steady(a))


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: ArrayLike, axis: ShapeLike | None = None) -> int:
    """The number of elements, in all or along some axes."""
    lengths = shape(a)
    return math.prod(
        lengths if axis is None else [lengths[k] for k in distinct_axes("size", axis, len(lengths))]
    )


def with_depth(a: ArrayLike) -> NDArray:
    x = with_rank(a, 2)
    return x if x.ndim > 2 else x[..., None]


def _each(view: Callable[[ArrayLike], NDArray], arrays: Sequence[ArrayLike]) -> NDArray | tuple[NDArray, ...]:
    return view(arrays[0]) if len(arrays) == 1 else tuple(map(view, arrays))


@overload
def atleast_1d(a: ArrayLike, /) -> NDArray: ...


@overload
def atleast_1d(a: ArrayLike, b: ArrayLike, /, *others: ArrayLike) -> tuple[NDArray, ...]: ...


def atleast_1d(*arrays: ArrayLike) -> NDArray | tuple[NDArray, ...]:
    """Each argument with at least one axis."""
    return _each(lambda a: with_rank(a, 1), arrays)


@overload
def atleast_2d(a: ArrayLike, /) -> NDArray: ...


@overload
def atleast_2d(a: ArrayLike, b: ArrayLike, /, *others: ArrayLike) -> tuple[NDArray, ...]: ...


def atleast_2d(*arrays: ArrayLike) -> NDArray | tuple[NDArray, ...]:
    """Each argument with at least two axes: a vector becomes a row."""
    return _each(lambda a: with_rank(a, 2), arrays)


@overload
def atleast_3d(a: ArrayLike, /) -> NDArray: ...


@overload
def atleast_3d(a: ArrayLike, b: ArrayLike, /, *others: ArrayLike) -> tuple[NDArray, ...]: ...


def atleast_3d(*arrays: ArrayLike) -> NDArray | tuple[NDArray, ...]:
    """Each argument with at least three axes: a vector becomes a row, and a matrix gains a last axis."""
    return _each(with_depth, arrays)
