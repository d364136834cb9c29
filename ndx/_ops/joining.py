"""Joining and splitting arrays, and adding and removing parts."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, SupportsIndex

from .._base.arguments import as_array, checked_axis, needs_rank, with_rank
from .._base.dtypes import may_cast, numpy_dtype
from .._base.output import check_out, deliver_exactly
from .._base.typing import ArrayLike, DTypeLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import manipulation as _manipulation
from .conversion import asarray
from .creation import empty, ones, zeros
from .indexing import as_positions
from .ranges import arange
from .shapes import IF_NEEDED, moveaxis, ndim, with_depth

__all__ = [
    "append", "array_split", "block", "column_stack", "concat", "concatenate", "delete", "dsplit", "dstack",
    "hsplit", "hstack", "insert", "split", "stack", "unstack", "vsplit", "vstack",
]  # fmt: skip


def _joined_dtype(
    name: str, arrays: Sequence[ArrayLike], out: Any, dtype: DTypeLike, casting: Any
) -> DTypeLike:
    """The dtype to join in, once the casts to it are found to be allowed. None is the promoted dtype."""
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"{name}: needs a sequence of arrays, not a {type(arrays).__name__}")
    if out is not None:
        if dtype is not None:
            raise TypeError(f"{name}: takes `out` or `dtype`, but not both")
        check_out(name, out)
        dtype = out.dtype
    if dtype is None and casting == "same_kind":
        return None
    target = _arrays.result_dtype(list(arrays)) if dtype is None else numpy_dtype(dtype)
    for source in {as_array(x).dtype for x in arrays}:
        if not may_cast(source, target, casting):
            raise TypeError(f"{name}: cannot cast from {source} to {target} under the rule {casting!r}")
    return target


def concat(
    arrays: Sequence[ArrayLike],
    /,
    axis: SupportsIndex | None = 0,
    out: NDArray | None = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> NDArray:
    """Joins arrays along an axis that they have. With `axis=None` they are flattened first."""
    dtype = _joined_dtype("concat", arrays, out, dtype, casting)
    if axis is None:
        if dtype is None and len(arrays):
            dtype = _arrays.result_dtype(list(arrays))
        arrays, axis = [_arrays.reshape(x, -1, IF_NEEDED) for x in arrays], 0
    return deliver_exactly("concat", _manipulation.concat(arrays, axis, dtype), out)


concatenate = concat


def stack(
    arrays: Sequence[ArrayLike],
    /,
    axis: SupportsIndex = 0,
    out: NDArray | None = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> NDArray:
    """Joins arrays of one shape along a new axis."""
    dtype = _joined_dtype("stack", arrays, out, dtype, casting)
    return deliver_exactly("stack", _manipulation.stack(arrays, axis, dtype), out)


def unstack(x: ArrayLike, /, *, axis: SupportsIndex = 0) -> tuple[NDArray, ...]:
    """The slices of `x` along an axis: the inverse of `stack`."""
    return tuple(moveaxis(x, axis, 0))


def _is_count(indices_or_sections: Any) -> bool:
    return not getattr(indices_or_sections, "ndim", hasattr(indices_or_sections, "__len__"))


def array_split(x: ArrayLike, /, indices_or_sections: Any, axis: SupportsIndex = 0) -> list[NDArray]:
    """As `split`, but a count need not divide the axis: the first pieces are then one longer."""
    x = as_array(x)
    axis = checked_axis(axis, x.ndim)
    if _is_count(indices_or_sections):
        count = int(indices_or_sections)
        if count <= 0:
            raise ValueError(f"split: the number of sections must be positive, not {count}")
        each, longer = divmod(x.shape[axis], count)
        indices_or_sections = itertools.accumulate([each + 1] * longer + [each] * (count - longer - 1))
    before = (slice(None),) * axis
    return [x[(*before, slice(*ends))] for ends in itertools.pairwise([0, *indices_or_sections, None])]


def split(x: ArrayLike, /, indices_or_sections: Any, axis: SupportsIndex = 0) -> list[NDArray]:
    """Views that cut `x` along an axis: at the given positions, or into a number of equal pieces."""
    x = as_array(x)
    length = x.shape[checked_axis(axis, x.ndim)]
    if _is_count(indices_or_sections) and int(indices_or_sections) > 0 and length % indices_or_sections:
        raise ValueError(f"split: a length of {length} has no equal division into {indices_or_sections}")
    return array_split(x, indices_or_sections, axis)


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[NDArray]:
    """`split` along the first axis."""
    return split(needs_rank("vsplit", ary, 2), indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[NDArray]:
    """`split` along the second axis, or the only one."""
    x = needs_rank("hsplit", ary, 1)
    return split(x, indices_or_sections, int(x.ndim > 1))


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[NDArray]:
    """`split` along the third axis."""
    return split(needs_rank("dsplit", ary, 3), indices_or_sections, 2)


def vstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike = None, casting: str = "same_kind") -> NDArray:
    """Joins arrays along the first axis. Vectors are rows."""
    return concat([with_rank(a, 2) for a in tup], 0, dtype=dtype, casting=casting)


def hstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike = None, casting: str = "same_kind") -> NDArray:
    """Joins arrays along the second axis, or vectors end to end."""
    parts = [with_rank(a, 1) for a in tup]
    return concat(parts, int(bool(parts) and parts[0].ndim > 1), dtype=dtype, casting=casting)


def dstack(tup: Sequence[ArrayLike]) -> NDArray:
    """Joins arrays along the third axis, after `atleast_3d`."""
    return concat([with_depth(a) for a in tup], 2)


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
        return with_rank(blocks, rank)
    return concat([_assemble(item, depth - 1, rank) for item in blocks], -depth)


def block(arrays: Any) -> NDArray:
    """An array from nested lists of blocks. The innermost lists join along the last axis."""
    depth, rank = _nesting(arrays)
    return _assemble(arrays, depth, max(depth, rank)) if depth else asarray(arrays, copy=True)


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
    return _ordered_as(x, x[(*[slice(None)] * along, kept)])


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: SupportsIndex | None = None) -> NDArray:
    """A copy with `values` placed before the positions `obj`, which count in the original."""
    x, along = _along(arr, axis)
    length = x.shape[along]
    index, new = _as_index(obj, length), asarray(values, x.dtype)
    if index.ndim > 1:
        raise ValueError(f"insert: the positions must be one or a vector, not of shape {index.shape}")
    if index.dtype.kind == "b":
        index = index.nonzero()[0]
    if index.dtype.kind not in "iu":
        raise TypeError(f"insert: the positions must be integers, not {index.dtype}")
    places, count = index.reshape(-1), index.size
    if count and not -length <= (worst := max(int(places.min()), int(places.max()), key=abs)) <= length:
        raise IndexError(f"insert: index {worst} is out of bounds for axis {along} with size {length}")
    places = places.astype(int)
    places += (places < 0) * length
    if count == 1:  # it takes any number of slices
        new = moveaxis(with_rank(new, x.ndim), 0, along if index.ndim == 0 else 0)
        count = new.shape[along]
    filled = zeros((*x.shape[:along], count, *x.shape[along + 1 :]), x.dtype)
    filled[...] = new
    if len(places) == 1:
        head, tail = split(x, [int(places[0])], along)
        return _ordered_as(x, concat([head, filled, tail], along))
    places[places.argsort()] += arange(count)
    old, before = ones(length + count, bool), (slice(None),) * along
    old[places] = False
    result = empty((*x.shape[:along], length + count, *x.shape[along + 1 :]), x.dtype, "CF"[x.flags.fnc])
    result[(*before, places)], result[(*before, old)] = filled, x
    return result
