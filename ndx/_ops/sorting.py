"""Sorting, selecting and searching.

NaN counts as greater than every number, -0.0 equals 0.0, and complex numbers go by their real part first.
`axis=None` means the flattened array.
"""

from __future__ import annotations

from typing import Literal, SupportsIndex

from .._base.typing import ArrayLike
from .._core import NDArray
from .._core import sorting as _sorting

__all__ = ["argpartition", "argsort", "partition", "searchsorted", "sort", "top_k"]

_SORT_KINDS = ("quicksort", "mergesort", "heapsort", "stable")


def _check_options(name: str, kind: str | None, kinds: tuple[str, ...], order: None) -> None:
    if not isinstance(kind, str | None):
        raise TypeError(f"{name}: kind must be a string, not {type(kind).__name__}")
    if kind is not None and not (kind and any(each.startswith(kind.lower()) for each in kinds)):
        raise ValueError(f"{name}: kind must be one of {', '.join(kinds)}, not {kind!r}")
    if order is not None:
        raise ValueError(f"{name}: order names fields, and an NDArray has none")


def sort(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> NDArray:
    """A sorted copy, with NaN last, or first if descending.

    Equal elements always keep their order, so `kind` and `stable` change nothing.
    """
    if kind is not None or order is not None:
        _check_options("sort", kind, _SORT_KINDS, order)
    return _sorting.sort(x, axis, descending)


def argsort(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> NDArray:
    """The positions that sort `x`. Equal elements always keep their order, also if descending."""
    if kind is not None or order is not None:
        _check_options("argsort", kind, _SORT_KINDS, order)
    return _sorting.argsort(x, axis, descending)


def partition(
    x: ArrayLike,
    /,
    kth: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
) -> NDArray:
    """A copy that agrees with a sort at the position or positions `kth`.

    No element before such a position is greater than the one in it, and none after it is less. The order is
    otherwise open, and need not be NumPy's.
    """
    _check_options("partition", kind, ("introselect",), order)
    return _sorting.partition(x, kth, axis)


def argpartition(
    x: ArrayLike,
    /,
    kth: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
) -> NDArray:
    """Positions that partition `x`; see `partition`."""
    _check_options("argpartition", kind, ("introselect",), order)
    return _sorting.argpartition(x, kth, axis)


def top_k(
    x: ArrayLike, k: SupportsIndex, /, axis: SupportsIndex | None = -1, *, largest: bool = True
) -> tuple[NDArray, NDArray]:
    """The `k` `largest`, or else smallest, elements along an axis, and their positions.

    They are the first `k` of a stable sort, found without sorting the rest.
    """
    return _sorting.top_k(x, k, axis, largest)


def searchsorted(
    x1: ArrayLike, x2: ArrayLike, /, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
) -> NDArray:
    """Where each element of `x2` would go in the ascending 1-d array `x1`, on the given side of its equals.

    If `x1` is not sorted, `sorter` holds the positions that sort it.
    """
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right', not {side!r}")
    return _sorting.searchsorted(x1, x2, side == "right", sorter)
