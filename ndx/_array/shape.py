"""Changing shape: DJL's methods, and NumPy's of the same family."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, SupportsIndex

from .._base.arguments import as_array, as_ints, checked_axis
from .._base.typing import ArrayLike, Axes, ShapeLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._djl.ndlist import NDList
from .._ops import diagonals, joining, rearranging, shapes


def _one_or_many(arguments: tuple[Any, ...]) -> Any:
    """What `*shape` or `*axes` means, which may be given as one sequence."""
    return arguments[0] if len(arguments) == 1 else arguments


def _counts_for(name: str, x: NDArray, repeats: object, axis: object, shape: ShapeLike) -> list[int]:
    """How many times each of the last axes goes into its wanted length."""
    if repeats is not None or axis is not None:
        raise ValueError(f"{name}: `shape` takes the place of `repeats` and `axis`")
    wanted, present = as_ints(shape), x.shape or (1,)
    pairs = list(zip(wanted[::-1], present[::-1], strict=False))[::-1]
    if len(wanted) > len(present) or any(length % n if n else length for length, n in pairs):
        raise ValueError(f"{name}: shape {wanted} is not a multiple of shape {x.shape}")
    return [length // n if n else 1 for length, n in pairs]


def _counts(name: str, x: NDArray, repeats: Any) -> Sequence[int]:
    """A count for each of the last axes; a single one serves for every axis."""
    if repeats is None:
        raise TypeError(f"{name}: needs `repeats` or `shape`")
    return as_ints(repeats) * (1 if as_array(repeats).ndim else max(x.ndim, 1))


class ShapeMethods:
    def reshape(
        self: NDArray, *shape: ShapeLike, order: str | None = "C", copy: bool | None = None
    ) -> NDArray:
        """The elements in a new shape, of which one length may be -1; see `ndx.reshape`."""
        if not shape:
            raise TypeError("reshape: needs a shape")
        if order == "C" and copy is None:
            return _arrays.reshape(self, _one_or_many(shape), shapes.IF_NEEDED)
        return shapes.reshape(self, _one_or_many(shape), order, copy=copy)

    ravel = shapes.ravel

    def flatten(
        self: NDArray,
        start: SupportsIndex | str | None = 0,
        end: SupportsIndex = -1,
        *,
        order: str | None = "C",
    ) -> NDArray:
        """A copy with the axes from `start` to `end`, inclusive, merged. A string first is the order."""
        if start is None or isinstance(start, str):
            return self.flatten(0, end, order=start)
        first, last = checked_axis(start, self.ndim or 1), checked_axis(end, self.ndim or 1)
        if first > last:
            raise ValueError(f"flatten: axis {start} comes after axis {end}")
        if last - first + 1 >= self.ndim:
            return shapes.flatten(self, order)
        shape = (*self.shape[:first], math.prod(self.shape[first : last + 1]), *self.shape[last + 1 :])
        return shapes.reshape(self, shape, order, copy=True)

    squeeze = shapes.squeeze

    def expand_dims(self: NDArray, axis: ShapeLike) -> NDArray:
        """A view with a new axis of length 1 at each of the given places in the result."""
        return shapes.expand_dims(self, axis)

    def transpose(self: NDArray, *axes: Axes) -> NDArray:
        """A view with the axes in the given order, or reversed."""
        return _arrays.permute_dims(self, _one_or_many(axes) if axes else None)

    swapaxes = shapes.swapaxes
    swap_axes = swapaxes

    def flip(self: NDArray, *axes: ShapeLike) -> NDArray:
        """A view with the given axes, or all, reversed."""
        return rearranging.flip(self, as_ints(_one_or_many(axes)) or None)

    rotate90 = rearranging.rot90

    diagonal = diagonals.diagonal

    def broadcast(self: NDArray, *shape: ShapeLike) -> NDArray:
        """A read-only view, repeated to fill `shape`."""
        return _arrays.broadcast_to(self, _one_or_many(shape))

    def concat(self: NDArray, other: ArrayLike, axis: SupportsIndex | None = 0) -> NDArray:
        """This array and then `other`, joined along an axis that they have."""
        return joining.concat((self, other), axis)

    def stack(self: NDArray, other: ArrayLike, axis: SupportsIndex = 0) -> NDArray:
        """This array and then `other`, joined along a new axis."""
        return joining.stack((self, other), axis)

    def split(self: NDArray, indices_or_sections: Any, axis: SupportsIndex = 0) -> NDList:
        """Views that cut the array along an axis: at the given positions, or into so many equal pieces."""
        return NDList(joining.split(self, indices_or_sections, axis))

    def repeat(self: NDArray, repeats: ArrayLike, axis: SupportsIndex | None = None) -> NDArray:
        """NumPy's `repeat`, which flattens unless given an axis. DJL's is `repeat_axes`."""
        return rearranging.repeat(self, repeats, axis)

    def repeat_axes(
        self: NDArray,
        repeats: ArrayLike = None,
        axis: SupportsIndex | None = None,
        *,
        shape: ShapeLike | None = None,
    ) -> NDArray:
        """Repeats elements: as `repeat` with an axis or on a vector, and otherwise along several axes.

        An integer then serves for every axis, and a sequence holds a count for each of the last axes.
        `shape`, in place of `repeats`, holds their wanted lengths, each a multiple of the present one.
        """
        if shape is None and repeats is not None and (axis is not None or self.ndim == 1):
            return rearranging.repeat(self, repeats, axis)
        name = "repeat_axes"
        counts = (
            _counts(name, self, repeats) if shape is None else _counts_for(name, self, repeats, axis, shape)
        )
        result = self if self.ndim else self[None]
        if len(counts) > result.ndim:
            raise ValueError(f"repeat_axes: {len(counts)} counts are too many for shape {self.shape}")
        for k, count in enumerate(reversed(counts or [1])):
            result = rearranging.repeat(result, count, -1 - k)
        return result

    def tile(
        self: NDArray,
        repeats: ShapeLike | None = None,
        axis: SupportsIndex | None = None,
        *,
        shape: ShapeLike | None = None,
    ) -> NDArray:
        """Copies side by side. A sequence of `repeats` counts them along the last axes, as in `ndx.tile`.

        An integer counts them along `axis`, or else along every axis. `shape` is as in `repeat_axes`.
        """
        if shape is not None:
            return rearranging.tile(self, _counts_for("tile", self, repeats, axis, shape))
        counts = _counts("tile", self, repeats)
        if axis is not None:
            if as_array(repeats).ndim:
                raise ValueError("tile: with an axis, `repeats` is one integer")
            along = checked_axis(axis, self.ndim)
            counts = [count if k == along else 1 for k, count in enumerate(counts)]
        return rearranging.tile(self, counts)

    def pad(self: NDArray, padding: ShapeLike, value: ArrayLike = 0) -> NDArray:
        """A copy extended with `value`. `padding` holds counts before and after, from the last axis back.

        A negative count trims.
        """
        counts = as_ints(padding)
        if len(counts) % 2 or len(counts) > 2 * self.ndim:
            raise ValueError(f"pad: {counts} is not a pair for each of the last axes of shape {self.shape}")
        counts += (0,) * (2 * self.ndim - len(counts))
        kept, widths = [], []
        for n, before, after in zip(self.shape, counts[-2::-2], counts[::-2], strict=True):
            start, stop = max(-before, 0), n - max(-after, 0)
            if start > stop:
                raise ValueError(f"pad: cannot trim {start + n - stop} elements from an axis of {n}")
            kept.append(slice(start, stop))
            widths.append((max(before, 0), max(after, 0)))
        return rearranging.pad(self[(*kept, ...)], widths or 0, constant_values=value)
