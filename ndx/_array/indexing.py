"""Getting and setting: DJL's methods, and NumPy's of the same family."""

from __future__ import annotations

import operator
from typing import Any, SupportsIndex

import numpy as np

from .._base.arguments import checked_axis
from .._base.typing import ArrayLike, DTypeLike
from .._core import NDArray, ufuncs
from .._core import arrays as _arrays
from .._core import reductions as _reductions
from .._core.scopes import Scope
from .._djl.ndindex import IndexLike, NDArrayIndexer, as_ndindex
from .._ops import indexing, shapes
from .._ops.indexing import as_mask, cropped, truncated

_INDEXER = NDArrayIndexer()
_NO_VALUE: Any = object()


def _overwrite(x: NDArray, data: ArrayLike) -> None:
    if isinstance(data, (bytes, bytearray)) or (isinstance(data, memoryview) and data.format in "Bc"):
        raw = bytes(data)
        if len(raw) != x.nbytes:
            raise ValueError(f"set: the array holds {x.nbytes} bytes, but got {len(raw)}")
        data = np.frombuffer(raw, x.dtype)
    values = _arrays.asarray(data, x.dtype)
    if values.size != x.size:
        raise ValueError(f"set: the array holds {x.size} values, but got {values.size}")
    x[...] = shapes.reshape(values, x.shape)


class IndexingMethods:
    def get(self: NDArray, *index: Any, manager: Scope | None = None) -> NDArray:
        """`x[index]`, for positions, an NDIndex, an index string with its arguments, or an array.

        The result belongs to `manager` if one is given.
        """
        if manager is None:
            return self[as_ndindex(*index)]
        with manager._owning():
            return self[as_ndindex(*index)]

    def set(self: NDArray, index: IndexLike, value: ArrayLike = _NO_VALUE) -> None:
        """`x[index] = value`, for an index as in `get`. A function is called once, with the selection.

        Where a lone mask and the value both have the shape of `x`, each selected element gets the value at
        its own place. `set(data)` overwrites all in row-major order, from `size` values or `nbytes` bytes.
        """
        if value is _NO_VALUE:
            _overwrite(self, index)
        else:
            _INDEXER.set(self, index, value)

    def set_scalar(self: NDArray, index: IndexLike, value: ArrayLike) -> None:
        """As `set(index, value)`, but a ValueError unless positions and slices select one element."""
        _INDEXER.set_scalar(self, index, value)

    def get_scalar(self: NDArray, *indices: SupportsIndex) -> NDArray:
        """`x[indices]`, which must hold exactly one element."""
        selected = self[indices]
        if selected.size != 1:
            raise ValueError(f"the indices {indices} select shape {selected.shape}, not one element")
        return selected

    def get_boolean(self: NDArray, *indices: SupportsIndex) -> bool:
        """One element of a bool array."""
        return bool(self.get_scalar(*indices).to_boolean_array()[0])

    def get_int(self: NDArray, *indices: SupportsIndex) -> int:
        """One element of an integer array."""
        return int(self.get_scalar(*indices).to_int_array()[0])

    get_long = get_int

    def get_float(self: NDArray, *indices: SupportsIndex) -> float:
        """One element of a real floating-point array."""
        return float(self.get_scalar(*indices).to_float_array()[0])

    get_double = get_float

    def get_uint8(self: NDArray, *indices: SupportsIndex) -> int:
        """The byte of one element, as 0..255. The dtype must be one byte wide."""
        if self.itemsize != 1:
            raise TypeError(f"an element of {self.dtype} is not one byte")
        return int(self.get_scalar(*indices).item()) % 256

    def get_byte(self: NDArray, *indices: SupportsIndex) -> int:
        """The byte of one element, as -128..127. The dtype must be one byte wide."""
        return (self.get_uint8(*indices) + 128) % 256 - 128

    def fill(self: NDArray, value: ArrayLike) -> None:
        """Sets every element to one number."""
        if shape := np.shape(_arrays.steady(value)):
            raise ValueError(f"fill: takes one number, not a sequence of shape {shape}")
        self[...] = value

    def take(
        self: NDArray,
        indices: ArrayLike,
        axis: SupportsIndex | None = None,
        out: NDArray | None = None,
        mode: str = "raise",
        *,
        manager: Scope | None = None,
    ) -> NDArray:
        """As `ndx.take`, with float indices truncated. The result belongs to `manager` if one is given."""
        if manager is None:
            return indexing.take(self, truncated(indices), axis, out, mode)
        with manager._owning():
            return self.take(indices, axis, out, mode)

    def put(self: NDArray, indices: ArrayLike, values: ArrayLike, mode: str = "raise") -> NDArray:
        """As `ndx.put(self, indices, values)`, in place, with float indices truncated. Returns the array."""
        indexing.put(self, truncated(indices), values, mode)
        return self

    def compress(
        self: NDArray, condition: ArrayLike, axis: SupportsIndex | None = None, out: NDArray | None = None
    ) -> NDArray:
        """The slices along an axis, or the elements, where the vector `condition` is true."""
        return indexing.compress(condition, self, axis, out)

    def gather(self: NDArray, index: ArrayLike, axis: SupportsIndex) -> NDArray:
        """For each element of `index`, the element at the same place but at that position along `axis`.

        `index` has the rank of the array, and on the other axes may be shorter. Nothing broadcasts.
        """
        positions = truncated(index)
        return indexing.take_along_axis(cropped(self, positions, axis), positions, axis)

    def scatter(self: NDArray, index: ArrayLike, value: ArrayLike, axis: SupportsIndex) -> NDArray:
        """A copy in which the elements that `gather` would read are replaced. The last duplicate wins.

        `value` is a number, or an array whose leading corner with the shape of `index` is used.
        """
        positions, values = truncated(index), _arrays.asarray(value, self.dtype)
        if values.ndim:
            if values.ndim != positions.ndim or any(map(operator.lt, values.shape, positions.shape)):
                raise ValueError(
                    f"scatter: values of shape {values.shape} do not cover an index of {positions.shape}"
                )
            values = values[tuple(map(slice, positions.shape))]
        result = _arrays.copy_as(self, None, "C")
        indexing.put_along_axis(cropped(result, positions, axis), positions, values, axis)
        return result

    def gather_nd(self: NDArray, index: ArrayLike) -> NDArray:
        """`x[tuple(index)]`: the first axis of `index` runs over coordinates."""
        positions = truncated(index)
        if positions.ndim == 0:
            raise ValueError("gather_nd: the index needs an axis of coordinates")
        return self[tuple(positions)]

    def boolean_mask(self: NDArray, mask: ArrayLike, axis: SupportsIndex = 0) -> NDArray:
        """The entries where `mask` is non-zero. The axes that it covers, from `axis` on, become one."""
        flags = as_mask(mask)
        if self.ndim == 0 or flags.ndim == 0:
            raise ValueError("boolean_mask: neither the array nor the mask may be 0-d")
        return self[(slice(None),) * checked_axis(axis, self.ndim) + (flags,)]

    def sequence_mask(self: NDArray, lengths: ArrayLike, value: ArrayLike = 0) -> NDArray:
        """A copy in which each `x[b, lengths[b]:]` is `value`."""
        ends = truncated(lengths)
        if self.ndim < 2 or self.size == 0:
            raise ValueError(f"sequence_mask: needs at least two axes and an element, got shape {self.shape}")
        if ends.shape != self.shape[:1]:
            raise ValueError(f"sequence_mask: lengths of shape {ends.shape} do not fit shape {self.shape}")
        if _reductions.any(ends < 0, None, False):
            raise ValueError("sequence_mask: a length is negative")
        kept = (_arrays.iota(self.shape[1]) < ends[:, None])[(..., *[None] * (self.ndim - 2))]
        filler = _arrays.broadcast_to(_arrays.asarray(value, self.dtype), self.shape[2:])
        return ufuncs["where"](kept, self, filler)

    def one_hot(
        self: NDArray,
        depth: SupportsIndex,
        on_value: ArrayLike = 1,
        off_value: ArrayLike = 0,
        dtype: DTypeLike = np.float32,
    ) -> NDArray:
        """For each class a row of `depth`, with `on_value` at the class and `off_value` elsewhere.

        A class outside `0..depth-1` gives a row of `off_value`.
        """
        if operator.index(depth) < 0:
            raise ValueError(f"one_hot: the depth is negative: {depth}")
        hits = truncated(self)[..., None] == _arrays.iota(operator.index(depth))
        on, off = (
            _arrays.copy_as(_arrays.asarray(value, None), dtype, "C") for value in (on_value, off_value)
        )
        return ufuncs["where"](hits, on, off)

    nonzero = indexing.nonzero

    def argwhere(self: NDArray) -> NDArray:
        """A row of coordinates for each non-zero element: DJL's `nonzero`. A 0-d array counts as 1-d."""
        return indexing.argwhere(self if self.ndim else self[None])
