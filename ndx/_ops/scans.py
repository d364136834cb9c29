"""Running sums, running products and differences along an axis."""

from __future__ import annotations

import operator
from typing import SupportsIndex

from .._base.arguments import checked_axis
from .._base.output import deliver_cast
from .._base.typing import ArrayLike, DTypeLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import sorting as _sorting
from . import joining
from .reductions import accumulator_dtype

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum", "diff"]


def _scan(
    product: bool,
    x: ArrayLike,
    axis: SupportsIndex | None,
    dtype: DTypeLike,
    out: ArrayLike | None,
    include_initial: bool,
) -> NDArray:
    scan = _sorting.cumulative_prod if product else _sorting.cumulative_sum
    if out is None:
        return scan(x, axis, dtype, include_initial)
    array = _arrays.asarray(x, None)
    return deliver_cast(
        scan.__name__, scan(array, axis, accumulator_dtype(array, dtype, out), include_initial), out
    )


def _needs_axis(name: str, x: ArrayLike, axis: SupportsIndex | None) -> NDArray:
    array = _arrays.asarray(x, None)
    if axis is None and array.ndim > 1:
        raise ValueError(f"{name}: an array of shape {array.shape} needs an axis")
    return array


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    include_initial: bool = False,
) -> NDArray:
    """Running sums along an axis, which only a vector may leave out; from 0 if `include_initial`."""
    return _scan(False, _needs_axis("cumulative_sum", x, axis), axis, dtype, out, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    include_initial: bool = False,
) -> NDArray:
    """Running products along an axis, which only a vector may leave out; from 1 if `include_initial`."""
    return _scan(True, _needs_axis("cumulative_prod", x, axis), axis, dtype, out, include_initial)


def cumsum(
    x: ArrayLike, /, axis: SupportsIndex | None = None, dtype: DTypeLike = None, out: ArrayLike | None = None
) -> NDArray:
    """Running sums along an axis, or of the flattened array. Small integers and bools widen to 64 bits."""
    return _scan(False, x, axis, dtype, out, False)


def cumprod(
    x: ArrayLike, /, axis: SupportsIndex | None = None, dtype: DTypeLike = None, out: ArrayLike | None = None
) -> NDArray:
    """Running products along an axis, or of the flattened array. Integers and bools widen to 64 bits."""
    return _scan(True, x, axis, dtype, out, False)


def _extended(x: NDArray, axis: int, prepend: ArrayLike | None, append: ArrayLike | None) -> NDArray:
    end_shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    parts = [_arrays.asarray(part, None) for part in (prepend, x, append) if part is not None]
    return joining.concat(
        [part if part.ndim else _arrays.broadcast_to(part, end_shape) for part in parts], axis=axis
    )


def diff(
    x: ArrayLike,
    /,
    n: SupportsIndex = 1,
    axis: SupportsIndex = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> NDArray:
    """Each element minus the one before it, taken `n` times; for bools, whether they differ.

    `prepend` and `append`, arrays or single values, are first joined to the ends of the axis.
    """
    array, times = _arrays.asarray(x, None), operator.index(n)
    if times == 0:
        return array
    if times < 0:
        raise ValueError(f"diff: n must not be negative, but is {times}")
    if not array.ndim:
        raise ValueError("diff: needs an array with at least one axis")
    along = checked_axis(axis, array.ndim)
    if prepend is not None or append is not None:
        array = _extended(array, along, prepend, append)
    before = (slice(None),) * along
    for _ in range(min(times, array.shape[along] + 1)):
        later, earlier = array[(*before, slice(1, None))], array[(*before, slice(-1))]
        array = later != earlier if array.dtype.kind == "b" else later - earlier
    return array
