"""Medians and quantiles, found by selection. A NaN among the elements gives NaN."""

from __future__ import annotations

import math
from typing import Any

from .._base.arguments import distinct_axes
from .._base.dtypes import kind_of
from .._base.output import deliver_cast
from .._base.typing import ArrayLike, Axes
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import indexing as _indexing
from .._core import reductions as _reductions
from .._core import sorting as _sorting
from . import ufuncs
from .elementwise import clip, where

__all__ = ["median", "percentile", "quantile"]

# Hyndman and Fan's alpha and beta, for the methods that they define by those.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_ROUNDINGS = {"lower": ufuncs.floor, "higher": ufuncs.ceil, "nearest": ufuncs.rint}
_METHODS = (
    "linear",
    *_ROUNDINGS,
    "midpoint",
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    *_PLOTTING_POSITIONS,
)


def as_rows(name: str, x: NDArray, axis: Axes, keepdims: bool) -> tuple[NDArray, list[int]]:
    """A matrix with a row for each result, and the shape of the results."""
    axes = list(range(x.ndim)) if axis is None else sorted(distinct_axes(name, axis, x.ndim))
    others = [k for k in range(x.ndim) if k not in axes]
    shape = [1 if k in axes else n for k, n in enumerate(x.shape) if keepdims or k not in axes]
    length = math.prod(x.shape[k] for k in axes)
    return _arrays.permute_dims(x, others + axes).reshape(math.prod(shape), length), shape


def _select(rows: NDArray, ranks: list[int]) -> NDArray:
    """The rows, sorted at those ranks, and at the end too if a NaN could be there."""
    return _sorting.partition(rows, [*ranks, -1] if kind_of(rows.dtype) in "fc" else ranks, 1)


def _unless_nan(result: NDArray, selected: NDArray) -> NDArray:
    last = selected[:, -1:]
    return where(ufuncs.isnan(last), last, result) if kind_of(selected.dtype) in "fc" else result


def median(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: ArrayLike | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> NDArray:
    """The middle element over some axes, or the mean of the middle two. The input is never overwritten."""
    rows, shape = as_rows("median", _arrays.asarray(x, None), axis, keepdims)
    if n := rows.shape[1]:
        low, high = (n - 1) // 2, n // 2
        selected = _select(rows, [low, high])
        result = _unless_nan(_reductions.mean(selected[:, low : high + 1], 1, True, None), selected)
    else:
        result = _reductions.mean(rows, 1, True, None)
    return deliver_cast("median", _arrays.as_scalar(result.reshape(shape)), out)


def _place(method: str, n: int, q: NDArray) -> tuple[NDArray, NDArray | None]:
    """The rank at or below each quantile, and the weight of the next if there is any interpolation.

    Each formula rounds as NumPy's does, since a rounding can move a quantile to another element.
    """
    if kind_of(q.dtype) != "f":
        q = q.astype(float)
        if method == "linear":
            return (n - 1) * q, None
    if method in _ROUNDINGS:
        return _ROUNDINGS[method]((n - 1) * q), None
    if method == "inverted_cdf":
        return ufuncs.ceil(n * q - 1), None
    if method == "closest_observation":
        place = n * q - 1 - 0.5
        return where(place % 2 == 1, place, ufuncs.floor(place) + 1), None
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        place = n * q + (alpha + q * (1 - alpha - beta)) - 1
    else:
        place = n * q - 1 if method == "averaged_inverted_cdf" else (n - 1) * q
    rank = ufuncs.floor(place)
    weight = place - rank
    if method == "midpoint":
        weight = ufuncs.ceil(weight) / 2
    elif method == "averaged_inverted_cdf":
        weight = (ufuncs.ceil(weight) + 1) / 2
    return rank, weight


def _in_range(ranks: NDArray, n: int) -> NDArray:
    return clip(ranks.astype(float), 0, n - 1).astype("int64")


def _interpolate(low: NDArray, high: NDArray, weight: Any) -> NDArray:
    """Goes from the nearer end, so that both ends are exact."""
    span = high - low
    if span.dtype.kind == "i":  # the difference may have wrapped, but it is not negative
        span = span.astype(f"u{span.itemsize}")
    return where(weight >= 0.5, high - span * (1 - weight), low + span * weight)


def _quantiles(
    name: str, x: ArrayLike, q: ArrayLike, whole: int, axis: Axes, method: str, keepdims: bool
) -> NDArray:
    """`whole` is the `q` of the maximum."""
    rows, shape = as_rows(name, _arrays.asarray(x, None), axis, keepdims)
    levels, n = _arrays.asarray(q, None), rows.shape[1]
    if "c" in (rows.dtype.kind, levels.dtype.kind):
        raise TypeError(f"{name}: needs real numbers, got complex ones")
    if method not in _METHODS:
        raise ValueError(f"{name}: method must be one of {', '.join(_METHODS)}, not {method!r}")
    fractions = levels.reshape(-1) if whole == 1 else levels.reshape(-1) / whole
    if not all(0 <= fraction <= 1 for fraction in fractions.tolist()):
        raise ValueError(f"{name}: q must be in the range [0, {whole}]")
    if not n:
        raise IndexError(f"{name}: there are no elements to choose from")

    rank, weight = _place(method, n, fractions)
    below = _in_range(rank, n)
    above = below if weight is None else _in_range(rank + 1, n)
    selected = _select(rows, below.tolist() + above.tolist() or [0])
    result = _indexing.take(selected, below, 1)
    if weight is not None:
        # A Python number leaves float32 and float16 as they are.
        weights = weight.item() if type(q) in (int, float) else weight
        result = _interpolate(result, _indexing.take(selected, above, 1), weights)
    return _arrays.as_scalar(_unless_nan(result, selected).T.copy().reshape([*levels.shape, *shape]))


def quantile(
    x: ArrayLike,
    /,
    q: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> NDArray:
    """The values below which the fractions `q` of the elements lie, over some axes.

    The axes of `q` come first in the result. `method` is any of NumPy's thirteen, such as "linear", "lower",
    "higher", "nearest" or "midpoint". The input is never overwritten.
    """
    return deliver_cast("quantile", _quantiles("quantile", x, q, 1, axis, method, keepdims), out)


def percentile(
    x: ArrayLike,
    /,
    q: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> NDArray:
    """`quantile`, with `q` from 0 to 100."""
    return deliver_cast("percentile", _quantiles("percentile", x, q, 100, axis, method, keepdims), out)
