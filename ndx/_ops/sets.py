"""Distinct values, membership and counts. Distinct values always come in ascending order."""

import math
from typing import Any, NamedTuple, SupportsIndex

from .._base.arguments import checked_axis
from .._base.typing import ArrayLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import sorting as _sorting
from . import shapes

__all__ = ["bincount", "isin", "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


class UniqueAllResult(NamedTuple):
    values: NDArray
    indices: NDArray
    inverse_indices: NDArray
    counts: NDArray


class UniqueCountsResult(NamedTuple):
    values: NDArray
    counts: NDArray


class UniqueInverseResult(NamedTuple):
    values: NDArray
    inverse_indices: NDArray


def unique(
    x: ArrayLike,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or the distinct slices along an axis, in ascending order whatever `sorted` is.

    With any of the flags the result is a tuple that goes on with: where each first occurs, which of them each
    element or slice is, and how often each occurs. `equal_nan` makes all NaNs one value; as in NumPy, slices
    of a matrix that hold a NaN always differ.
    """
    array = _arrays.asarray(x, None)
    along = None if axis is None else checked_axis(axis, array.ndim)
    wanted = (return_index, return_inverse, return_counts)
    if along is None or array.ndim == 1:
        results = list(_sorting.unique(array.reshape(-1), equal_nan, *wanted))
        if return_inverse:
            place = 2 if return_index else 1
            results[place] = results[place].reshape(array.shape)
    else:
        slices = shapes.moveaxis(array, along, 0)
        count, *shape = slices.shape
        results = list(_sorting.unique(slices.reshape(count, math.prod(shape)), equal_nan, *wanted))
        results[0] = shapes.moveaxis(results[0].reshape(len(results[0]), *shape), 0, along)
    return tuple(results) if len(results) > 1 else results[0]


def unique_values(x: ArrayLike, /) -> NDArray:
    """The distinct elements. Each NaN is distinct."""
    values: NDArray = unique(x, equal_nan=False)
    return values


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """The distinct elements, and how often each occurs. Each NaN is distinct."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """The distinct elements, and the positions in them that rebuild `x`. Each NaN is distinct."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """The distinct elements, where each first occurs, the positions that rebuild `x`, and the counts."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def isin(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> NDArray:
    """Whether each element of `x1` equals some element of `x2`, or none if `invert`.

    `assume_unique` and `kind` are NumPy's hints, and change nothing.
    """
    if kind not in (None, "sort", "table"):
        raise ValueError(f"isin: kind must be None, 'sort' or 'table', not {kind!r}")
    found = _sorting.isin(x1, x2)
    return _arrays.asarray(~found if invert else found, None)


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: SupportsIndex = 0) -> NDArray:
    """How often each of 0, 1, 2, ... occurs in a 1-d array of integers, or the sum of its `weights`."""
    empty_list = isinstance(x, (list, tuple)) and not x
    return _sorting.bincount(_arrays.asarray(x, "int64" if empty_list else None), weights, minlength)
