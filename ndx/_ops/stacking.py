"""NumPy's shorthands for asking about shapes, and for joining, splitting and editing arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, overload

import numpy as np

from .._base.arguments import as_array, as_ints, as_target, checked_axis, distinct_axes
from .._base.devices import DeviceLike
from .._base.dtypes import Casting
from .._base.ownership import composite
from .._base.typing import ArrayLike, DTypeLike, ShapeLike
from .._core import NDArray, ufuncs
from .._core import arrays as _arrays
from .._core import layout as _layout
from .creation import arange, asarray, ones, zeros
from .indexing import as_positions, compress, put, take
from .manipulation import concat, diagonal, flip, moveaxis, split, tile

__all__ = [
    "append", "asanyarray", "ascontiguousarray", "asfortranarray", "atleast_1d", "atleast_2d", "atleast_3d",
    "block", "column_stack", "copyto", "delete", "diag", "diagflat", "dsplit", "dstack", "fill_diagonal",
    "fliplr", "flipud", "hsplit", "hstack", "insert", "iscomplexobj", "isrealobj", "isscalar", "ndim",
    "resize", "shape", "size", "vsplit", "vstack",
]  # fmt: skip


# ---- Questions, which compute nothing ----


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


def isscalar(element: object) -> bool:
    """Whether this is a number or a string, or an array that stands for a scalar, such as `x.sum()`."""
    return element._is_scalar_value if isinstance(element, NDArray) else np.isscalar(element)


def iscomplexobj(x: ArrayLike) -> bool:
    """Whether the dtype is complex."""
    return x.dtype.kind == "c" if isinstance(x, NDArray) else np.iscomplexobj(_arrays.steady(x))


def isrealobj(x: ArrayLike) -> bool:
    """Whether the dtype is any but complex."""
    return not iscomplexobj(x)


# ---- Views ----


def asanyarray(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> NDArray:
    """`asarray`, but a masked array, a matrix or any other subclass of NumPy's array stays what it is."""
    return asarray(a, dtype, order, device=device, copy=copy)


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike = None) -> NDArray:
    """`a` in C order and with at least one axis, copied only if it must be."""
    return _with_rank(asarray(a, dtype, "C"), 1)


def asfortranarray(a: ArrayLike, dtype: DTypeLike = None) -> NDArray:
    """`a` in Fortran order and with at least one axis, copied only if it must be."""
    return _with_rank(asarray(a, dtype, "F"), 1)


def _with_rank(a: ArrayLike, rank: int) -> NDArray:
    x = as_array(a)
    return x if x.ndim >= rank else x[(None,) * (rank - x.ndim)]


def _with_depth(a: ArrayLike) -> NDArray:
    x = _with_rank(a, 2)
    return x if x.ndim > 2 else x[..., None]


def _each(view: Callable[[ArrayLike], NDArray], arrays: Sequence[ArrayLike]) -> NDArray | tuple[NDArray, ...]:
    return view(arrays[0]) if len(arrays) == 1 else tuple(map(view, arrays))


@overload
def atleast_1d(a: ArrayLike, /) -> NDArray: ...
@overload
def atleast_1d(a: ArrayLike, b: ArrayLike, /, *others: ArrayLike) -> tuple[NDArray, ...]: ...
def atleast_1d(*arrays: ArrayLike) -> NDArray | tuple[NDArray, ...]:
    """Each argument with at least one axis."""
    return _each(lambda a: _with_rank(a, 1), arrays)


@overload
def atleast_2d(a: ArrayLike, /) -> NDArray: ...
@overload
def atleast_2d(a: ArrayLike, b: ArrayLike, /, *others: ArrayLike) -> tuple[NDArray, ...]: ...
def atleast_2d(*arrays: ArrayLike) -> NDArray | tuple[NDArray, ...]:
    """Each argument with at least two axes: a vector becomes a row."""
    return _each(lambda a: _with_rank(a, 2), arrays)


@overload
def atleast_3d(a: ArrayLike, /) -> NDArray: ...
@overload
def atleast_3d(a: ArrayLike, b: ArrayLike, /, *others: ArrayLike) -> tuple[NDArray, ...]: ...
def atleast_3d(*arrays: ArrayLike) -> NDArray | tuple[NDArray, ...]:
    """Each argument with at least three axes: a vector becomes a row, and a matrix gains a last axis."""
    return _each(_with_depth, arrays)


def _needs_rank(name: str, a: ArrayLike, rank: int) -> NDArray:
    x = as_array(a)
    if x.ndim < rank:
        raise ValueError(f"{name}: needs an array that is at least {rank}-d, got shape {x.shape}")
    return x


def flipud(m: ArrayLike) -> NDArray:
    """A view with the first axis reversed."""
    return flip(_needs_rank("flipud", m, 1), 0)


def fliplr(m: ArrayLike) -> NDArray:
    """A view with the second axis reversed."""
    return flip(_needs_rank("fliplr", m, 2), 1)


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[NDArray]:
    """`split` along the first axis."""
    return split(_needs_rank("vsplit", ary, 2), indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[NDArray]:
    """`split` along the second axis, or the only one."""
    x = _needs_rank("hsplit", ary, 1)
    return split(x, indices_or_sections, int(x.ndim > 1))


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[NDArray]:
    """`split` along the third axis."""
    return split(_needs_rank("dsplit", ary, 3), indices_or_sections, 2)


# ---- Joining ----


def vstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike = None, casting: str = "same_kind") -> NDArray:
    """Joins arrays along the first axis. Vectors are rows."""
    return concat([_with_rank(a, 2) for a in tup], 0, dtype=dtype, casting=casting)


def hstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike = None, casting: str = "same_kind") -> NDArray:
    """Joins arrays along the second axis, or vectors end to end."""
    parts = [_with_rank(a, 1) for a in tup]
    return concat(parts, int(bool(parts) and parts[0].ndim > 1), dtype=dtype, casting=casting)


def dstack(tup: Sequence[ArrayLike]) -> NDArray:
    """Joins arrays along the third axis, after `atleast_3d`."""
    return concat([_with_depth(a) for a in tup], 2)


def column_stack(tup: Sequence[ArrayLike]) -> NDArray:
    """Joins arrays along the second axis. Vectors are columns."""
    return concat([x if x.ndim > 1 else x.reshape(-1, 1) for x in map(as_array, tup)], 1)


def append(arr: ArrayLike, values: ArrayLike, axis: SupportsIndex | None = None) -> NDArray:
    """A copy of `arr` with `values` after it. With no axis, both are flattened."""
    return concat([as_array(arr), as_array(values)], axis)


def _nesting(blocks: Any) -> tuple[int, int]:
    """The depth of the lists, and the greatest rank of a block."""
    if isinstance(blocks, tuple):
        raise TypeError("block: arrange blocks in lists, not in tuples")
    if not isinstance(blocks, list):
        return 0, ndim(blocks)
    inner = [_nesting(item) for item in blocks]
    if len({depth for depth, _ in inner}) != 1:
        raise ValueError("block: no list may be empty, and all blocks must be nested equally deep")
    return inner[0][0] + 1, max(rank for _, rank in inner)


def _assemble(blocks: Any, depth: int, rank: int) -> NDArray:
    if not depth:
        return _with_rank(blocks, rank)
    return concat([_assemble(item, depth - 1, rank) for item in blocks], -depth)


def block(arrays: Any) -> NDArray:
    """An array from nested lists of blocks. The innermost lists join along the last axis."""
    depth, rank = _nesting(arrays)
    return _assemble(arrays, depth, max(depth, rank)) if depth else asarray(arrays, copy=True)


@composite
def resize(a: ArrayLike, new_shape: ShapeLike) -> NDArray:
    """An array of `new_shape`, filled with the elements of `a` over and over."""
    flat, lengths = as_array(a).reshape(-1), as_ints(new_shape)
    count = math.prod(lengths)
    if not flat.size or min(lengths, default=1) <= 0:
        return zeros(lengths, flat.dtype)
    return tile(flat, -(-count // flat.size))[:count].reshape(lengths)


# ---- Editing ----


def _along(a: ArrayLike, axis: SupportsIndex | None) -> tuple[NDArray, int]:
    x = as_array(a)
    return (x.reshape(-1), 0) if axis is None else (x, checked_axis(axis, x.ndim))


def _ordered_as(x: NDArray, edited: NDArray) -> NDArray:
    return asarray(edited, order="F") if x.flags.fnc else edited


def _as_index(obj: Any, length: int) -> NDArray:
    if isinstance(obj, slice):
        return arange(*obj.indices(length))
    index = as_positions(obj)
    return index if index.size or hasattr(obj, "dtype") else index.astype(int)


@composite
def delete(arr: ArrayLike, obj: Any, axis: SupportsIndex | None = None) -> NDArray:
    """A copy without the slices at `obj`: a position, several, a slice or a mask."""
    x, along = _along(arr, axis)
    if type(obj) is int and -x.shape[along] <= obj < x.shape[along]:
        head, _, tail = split(x, [obj % x.shape[along], obj % x.shape[along] + 1], along)
        return _ordered_as(x, concat([head, tail], along))
    index, kept = _as_index(obj, x.shape[along]), ones(x.shape[along], bool)
    if index.dtype.kind == "b" and index.shape != kept.shape:
        raise ValueError(f"delete: a mask of shape {index.shape} does not fit an axis of length {kept.size}")
    kept[index] = False
    return _ordered_as(x, compress(kept, x, along))


@composite
def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: SupportsIndex | None = None) -> NDArray:
    """A copy with `values` placed before the positions `obj`, which count in the original."""
    x, along = _along(arr, axis)
    length = x.shape[along]
    index, new = _as_index(obj, length), asarray(values, x.dtype)
    if index.ndim > 1:
        raise ValueError(f"insert: the positions must be one or a vector, not of shape {index.shape}")
    if index.dtype.kind == "b":
        index = index.nonzero()[0]
    places = [operator.index(place) for place in index.reshape(-1).tolist()]
    for place in places:
        if not -length <= place <= length:
            raise IndexError(f"insert: index {place} is out of bounds for axis {along} with size {length}")
    places = [place + length if place < 0 else place for place in places]
    count = len(places)
    if count == 1:  # it takes any number of slices
        new = moveaxis(_with_rank(new, x.ndim), 0, along if index.ndim == 0 else 0)
        count = new.shape[along]
    filled = zeros((*x.shape[:along], count, *x.shape[along + 1 :]), x.dtype)
    filled[...] = new
    if len(places) == 1:
        head, tail = split(x, places, along)
        return _ordered_as(x, concat([head, filled, tail], along))
    order = concat([asarray(places, int), arange(length)]).argsort()
    return _ordered_as(x, take(concat([filled, x], along), order, along))


def copyto(dst: NDArray, src: ArrayLike, casting: Casting = "same_kind", where: ArrayLike = True) -> None:
    """Writes `src`, broadcast, into `dst` wherever the mask is true."""
    target = as_target("copyto", dst)
    source = (
        _arrays.result_dtype([target, src]) if type(src) in (int, float, complex) else as_array(src).dtype
    )
    if not np.can_cast(source, target.dtype, casting):
        raise TypeError(f"copyto: cannot cast from {source} to {target.dtype} under the rule {casting!r}")
    if where is True:
        _arrays.assign(target, src)
        return
    mask = asarray(where, None if hasattr(where, "dtype") else bool)
    if mask.dtype.kind != "b":
        raise TypeError(f"copyto: where must be an array of bool, not of {mask.dtype}")
    values = asarray(src, target.dtype)
    while values.ndim > target.ndim and len(values) == 1:
        values = values[0]
    ufuncs["copy"](values, out=target, where=mask)


# ---- Diagonals ----


@composite
def diag(v: ArrayLike, k: SupportsIndex = 0) -> NDArray:
    """A matrix with a vector on its diagonal `k`, or a read-only view of that diagonal of a matrix."""
    x, offset = as_array(v), operator.index(k)
    if x.ndim == 2:
        return diagonal(x, offset)
    if x.ndim != 1:
        raise ValueError(f"diag: needs a vector or a matrix, got shape {x.shape}")
    n = x.size + abs(offset)
    matrix = zeros((n, n), x.dtype)
    matrix.reshape(-1)[max(offset, -offset * n) :: n + 1][: x.size] = x
    return matrix


def diagflat(v: ArrayLike, k: SupportsIndex = 0) -> NDArray:
    """A matrix with the flattened `v` on its diagonal `k`."""
    return diag(as_array(v).reshape(-1), k)


def fill_diagonal(a: NDArray, val: ArrayLike, wrap: bool = False) -> None:
    """Writes `val`, repeated, on the main diagonal. With `wrap` it starts again down a tall matrix."""
    x = _needs_rank("fill_diagonal", as_target("fill_diagonal", a), 2)
    if x.ndim > 2 and len(set(x.shape)) > 1:
        raise ValueError(f"fill_diagonal: with over two axes, all must be equally long, but got {x.shape}")
    if wrap and x.ndim == 2:
        put(x, arange(0, x.size, x.shape[1] + 1), val)
    else:
        line = _layout.restride(x, x.dtype, min(x.shape), sum(x.strides), True)
        put(line, arange(line.size), val)
