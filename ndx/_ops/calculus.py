"""Polynomials, and interpolation, integrals and slopes of samples."""

from __future__ import annotations

from typing import Any, SupportsIndex

from .._base.arguments import as_array, checked_axis, distinct_axes
from .._base.typing import ArrayLike, Axes
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import gradients as _gradients
from .._core import sorting as _sorting
from .._core import ufuncs as _ufuncs
from .creation import empty_like, zeros_like
from .joining import concat
from .scans import diff
from .shapes import moveaxis
from .ufuncs import multiply

__all__ = ["gradient", "interp", "polyval", "trapezoid"]


def polyval(p: ArrayLike, x: ArrayLike) -> NDArray:
    """The polynomial with coefficients `p`, highest power first, at `x`."""
    points = as_array(x)
    total = zeros_like(points)
    for coefficient in as_array(p):
        total = total * points + coefficient
    return total


def _widened(points: NDArray, places: NDArray, heights: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    if places.ndim != 1 or not places.size or places.shape != heights.shape:
        raise ValueError(
            f"interp: the samples must be two vectors of one length, not {places.shape} and {heights.shape}"
        )
    if "c" in (points.dtype.kind, places.dtype.kind):
        raise TypeError("interp: needs real places, got complex ones")
    return (
        points.astype(float),
        places.astype(float),
        heights.astype(complex if heights.dtype.kind == "c" else float),
    )


def _over_a_period(x: NDArray, places: NDArray, heights: NDArray, period: NDArray) -> tuple[NDArray, ...]:
    """All within one period, with the nearest sample on each side of it."""
    if not period:
        raise ValueError("interp: period must not be 0")
    order = _sorting.argsort(places % period, 0, False)
    places, heights = places[order] % period, heights[order]
    places = concat([places[-1:] - period, places, places[:1] + period])
    return x % period, places, concat([heights[-1:], heights, heights[:1]])


def _as_formula(x: NDArray, places: NDArray, heights: NDArray, left: Any, right: Any) -> NDArray:
    """The same lines, with a gradient. At a sample, the slope is that of the line which starts there."""
    where, last = _ufuncs["where"], len(places) - 1
    start = (_sorting.searchsorted(places, x, True, None) - 1).clip(0, last)
    end = (start + 1).clip(0, last)
    slope = (heights[end] - heights[start]) / where(start == end, 1, places[end] - places[start])
    inside = slope * (x - places[start]) + heights[start]
    inside = where(x < places[0], heights[0] if left is None else left, inside)
    return _arrays.as_scalar(where(x > places[-1], heights[-1] if right is None else right, inside))


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: ArrayLike | None = None,
) -> NDArray:
    """At each of `x`, the straight line between the samples on either side: `fp`, at the ascending `xp`.

    Before the first and after the last it is `left` and `right`, by default their own values. With a
    `period`, all places count modulo that, and the samples may be in any order.
    """
    arrays: tuple[NDArray, ...] = as_array(x), as_array(xp), as_array(fp)
    if period is not None:
        arrays, left, right = _over_a_period(*_widened(*arrays), abs(as_array(period))), None, None
    points, places, heights = arrays
    if any(map(_gradients.is_recorded, (points, places, heights, left, right))):
        return _as_formula(*_widened(points, places, heights), left, right)
    return _sorting.interp(points, places, heights, left, right)


def trapezoid(
    y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: SupportsIndex = -1
) -> NDArray:
    """The integral along an axis by the trapezoidal rule, with samples at `x`, or else `dx` apart."""
    heights = as_array(y)
    along = checked_axis(axis, heights.ndim)
    if x is not None:
        points = as_array(x)
        after = (1,) * (heights.ndim - along - 1)
        dx = diff(points).reshape(-1, *after) if points.ndim == 1 else diff(points, axis=axis)
    before = (slice(None),) * along
    return (multiply(dx, heights[(*before, slice(1, None))] + heights[(*before, slice(-1))]) / 2.0).sum(axis)


def _gaps(spacing: ArrayLike, length: int) -> Any:
    """The distances between samples: one number if they are all the same."""
    points = as_array(spacing)
    if points.ndim == 0:
        return spacing
    if points.shape != (length,):
        raise ValueError(f"gradient: coordinates of shape {points.shape} do not fit an axis of {length}")
    gaps = diff(points.astype(float) if points.dtype.kind in "iu" else points)
    # Even gaps still depend on each of the coordinates.
    return gaps[0] if not _gradients.is_recorded(gaps) and (gaps == gaps[0]).all() else gaps


def _one_sided(f: NDArray, near: Any, far: Any, order: int) -> ArrayLike:
    """The slope at the start of the last axis, from two or three samples."""
    if order == 1:
        return (f[..., 1] - f[..., 0]) / near
    both = near + far
    weights = -(near + both) / (near * both), both / (near * far), -near / (far * both)
    return f[..., 0] * weights[0] + f[..., 1] * weights[1] + f[..., 2] * weights[2]


def _slope(x: NDArray, axis: int, spacing: ArrayLike, order: int) -> NDArray:
    if x.shape[axis] <= order:
        raise ValueError(f"gradient: axis {axis} of shape {x.shape} needs at least {order + 1} elements")
    result, gaps = empty_like(x), _gaps(spacing, x.shape[axis])
    f, slope = moveaxis(x, axis, -1), moveaxis(result, axis, -1)
    if getattr(gaps, "ndim", 0):
        left, right = gaps[:-1], gaps[1:]
        both, ends = left + right, [gaps[k] for k in (0, 1, -1, -2)]
        slope[..., 1:-1] = (
            -right / (left * both) * f[..., :-2]
            + (right - left) / (left * right) * f[..., 1:-1]
            + left / (right * both) * f[..., 2:]
        )
    else:
        ends = [gaps] * 4
        slope[..., 1:-1] = (f[..., 2:] - f[..., :-2]) / (2.0 * gaps)
    slope[..., 0] = _one_sided(f, ends[0], ends[1], order)
    slope[..., -1] = _one_sided(f[..., ::-1], -1.0 * ends[2], -1.0 * ends[3], order)
    return result


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Any:
    """The slope of samples by central differences: an array for one axis, and a tuple for several.

    `varargs` has one spacing for all axes, or a spacing or a vector of coordinates for each. For the
    derivative of a function, see `grad`.
    """
    x = as_array(f)
    x = x.astype(float) if x.dtype.kind in "iu" else x
    axes = list(range(x.ndim)) if axis is None else distinct_axes("gradient", axis, x.ndim)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and as_array(spacings[0]).ndim == 0:
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: got {len(spacings)} spacings for {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"gradient: edge_order must be 1 or 2, not {edge_order}")
    slopes = tuple(_slope(x, k, spacing, edge_order) for k, spacing in zip(axes, spacings, strict=True))
    return slopes[0] if len(slopes) == 1 else slopes
