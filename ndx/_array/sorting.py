"""Sorting, order statistics and scans. NaN counts as greater than every number."""

from __future__ import annotations

from typing import Literal, SupportsIndex

from .._base.typing import ArrayLike, Axes, DTypeLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._djl.ndlist import NDList
from .._ops import quantiles, scans, sets, sorting


def _check_in_place(name: str, x: NDArray, axis: SupportsIndex | None) -> None:
    if axis is None:
        raise TypeError(f"{name}: in place, the axis must be an integer")
    if not x._writeable:
        raise ValueError(f"{name}: the array is read-only")


class SortingMethods:
    def sort(
        self: NDArray,
        axis: SupportsIndex = -1,
        kind: str | None = None,
        order: None = None,
        *,
        descending: bool = False,
        stable: bool | None = True,
    ) -> None:
        """Sorts in place, by way of a copy; see `ndx.sort`. DJL's `sort` is `sorted`."""
        _check_in_place("sort", self, axis)
        _arrays.assign(self, sorting.sort(self, axis, kind, order, descending=descending, stable=stable))

    def sorted(self: NDArray, axis: SupportsIndex | None = -1) -> NDArray:
        """A sorted copy; see `ndx.sort`."""
        return sorting.sort(self, axis)

    argsort = sorting.argsort

    def arg_sort(self: NDArray, axis: SupportsIndex | None = -1, ascending: bool = True) -> NDArray:
        """The positions that sort the array. Whether `ascending` or not, ties keep their order."""
        return sorting.argsort(self, axis, descending=not ascending)

    def partition(
        self: NDArray, kth: ArrayLike, axis: SupportsIndex = -1, kind: str = "introselect", order: None = None
    ) -> None:
        """Partitions in place, by way of a copy; see `ndx.partition`."""
        _check_in_place("partition", self, axis)
        _arrays.assign(self, sorting.partition(self, kth, axis, kind, order))

    argpartition = sorting.argpartition

    def top_k(
        self: NDArray, k: SupportsIndex, axis: SupportsIndex = -1, largest: bool = True, sorted: bool = True
    ) -> NDList:
        """The `k` `largest` or smallest elements and their positions, in order whatever `sorted` is."""
        return NDList(sorting.top_k(self, k, axis, largest=largest))

    def searchsorted(
        self: NDArray, v: ArrayLike, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
    ) -> NDArray:
        """Where each of `v` would go in this ascending vector; see `ndx.searchsorted`."""
        return sorting.searchsorted(self, v, side, sorter)

    def unique(
        self: NDArray,
        axis: SupportsIndex | None = None,
        sorted: bool = True,
        return_inverse: bool = False,
        return_counts: bool = False,
    ) -> NDList:
        """Always three arrays: the values, inverse and counts of `ndx.unique`. One not asked for is empty."""
        found = sets.unique(self, False, return_inverse, return_counts, axis)
        results = iter(found if isinstance(found, tuple) else [found])
        wanted = (True, return_inverse, return_counts)
        return NDList([next(results) if asked else _arrays.empty((0,), "int64") for asked in wanted])

    def median(self: NDArray, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
        """The middle element, or the mean of the middle two; see `ndx.median`."""
        return quantiles.median(self, axis, keepdims=keepdims)

    def percentile(self: NDArray, q: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
        """The value below which `q` per cent of the elements lie, interpolated linearly."""
        return quantiles.percentile(self, q, axis, keepdims=keepdims)

    cumsum = scans.cumsum
    cumprod = scans.cumprod

    def cum_sum(self: NDArray, axis: SupportsIndex | None = None, *, dtype: DTypeLike = None) -> NDArray:
        """DJL's name for `cumsum`."""
        return scans.cumsum(self, axis, dtype)

    def cum_prod(self: NDArray, axis: SupportsIndex | None = None, *, dtype: DTypeLike = None) -> NDArray:
        """DJL's name for `cumprod`."""
        return scans.cumprod(self, axis, dtype)

    diff = scans.diff
