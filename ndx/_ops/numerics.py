"""Formulas over the engine's operations, which fuse with whatever is around them."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

from .._base.arguments import as_array, checked_axis, distinct_axes
from .._base.output import deliver
from .._base.ownership import composite
from .._base.typing import ArrayLike, Axes
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import gradients as _gradients
from .._derivatives.gradients import with_derivatives_of
from .creation import asarray, empty_like, ones, zeros_like
from .elementwise import where
from .manipulation import moveaxis, pad
from .scans import diff
from .ufuncs import atan2, floor_divide, isfinite, multiply, remainder, sin, trunc
from .windows import sliding_window_view

__all__ = [
    "angle", "convolve", "correlate", "divmod", "fabs", "fix", "gradient", "heaviside", "iscomplex",
    "isneginf", "isposinf", "isreal", "kron", "polyval", "select", "sinc", "trapezoid",
]  # fmt: skip


def _real(name: str, a: ArrayLike) -> NDArray:
    x = as_array(a)
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: needs real numbers, got {x.dtype}")
    return x


def _float_dtype(name: str, *operands: ArrayLike) -> Any:
    """The dtype in which NumPy's real functions compute."""
    dtype = _arrays.result_dtype(operands)
    if dtype.kind == "c":
        raise TypeError(f"{name}: needs real numbers, got {dtype}")
    return dtype if dtype.kind == "f" else f"f{min(2 * dtype.itemsize, 8)}"


def angle(z: ArrayLike, deg: bool = False) -> NDArray:
    """The argument of complex numbers, in radians or degrees."""
    x = as_array(z)
    radians = atan2(x.imag if x.dtype.kind == "c" else 0, x.real)
    return radians * (180 / math.pi) if deg else radians


def fabs(x: ArrayLike, /, out: ArrayLike | None = None) -> NDArray:
    """The absolute value of real numbers, as floats."""
    return deliver("fabs", abs(asarray(x, _float_dtype("fabs", x))), out)


def fix(x: ArrayLike, out: ArrayLike | None = None) -> NDArray:
    """`trunc`: the nearest integer towards zero."""
    return trunc(x, out=out)


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[NDArray, NDArray]:
    """`x1 // x2` and `x1 % x2`."""
    return floor_divide(x1, x2), remainder(x1, x2)


def heaviside(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None) -> NDArray:
    """0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero."""
    dtype = _float_dtype("heaviside", x1, x2)
    x = asarray(x1, dtype)
    steps = where(x == 0, asarray(x2, dtype), where(x < 0, 0, where(x > 0, 1, x)))
    return deliver("heaviside", _arrays.as_scalar(steps), out)


# Of sin(y) / y in y ** 2, the highest power first. Below 1, the next term is lost in four derivatives.
_SINC_SERIES = [(-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1)]


def sinc(x: ArrayLike) -> NDArray:
    """`sin(pi * x) / (pi * x)`, which is 1 at zero."""
    y = as_array(x) * math.pi
    value = where(y == 0, 1, sin(y) / y)
    if _gradients.is_recorded(y):
        # The derivatives of the quotient cancel near 0. There the value takes those of its series.
        near = abs(y) < 1
        series = polyval(asarray(_SINC_SERIES, y.dtype), where(near, y * y, 0))
        value = where(near, with_derivatives_of(series, value), value)
    return _arrays.as_scalar(value)


def isposinf(x: ArrayLike, out: ArrayLike | None = None) -> NDArray:
    """Whether each element is positive infinity."""
    return deliver("isposinf", _real("isposinf", x) == math.inf, out)


def isneginf(x: ArrayLike, out: ArrayLike | None = None) -> NDArray:
    """Whether each element is negative infinity."""
    return deliver("isneginf", _real("isneginf", x) == -math.inf, out)


def isreal(x: ArrayLike) -> NDArray:
    """Whether each element's imaginary part is zero."""
    return as_array(x).imag == 0


def iscomplex(x: ArrayLike) -> NDArray:
    """Whether each element's imaginary part is not zero."""
    return as_array(x).imag != 0


def select(condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0) -> NDArray:
    """For each element, the choice whose condition is the first to hold, or else `default`."""
    if not len(condlist) == len(choicelist) > 0:
        raise ValueError(f"select: got {len(condlist)} conditions and {len(choicelist)} choices")
    dtype = _arrays.result_dtype([*choicelist, default])
    result = asarray(default, dtype)
    for condition, choice in zip(map(as_array, condlist[::-1]), choicelist[::-1], strict=True):
        if condition.dtype.kind != "b":
            raise TypeError(f"select: conditions must be arrays of bool, not of {condition.dtype}")
        result = where(condition, asarray(choice, dtype), result)
    return result


@composite
def polyval(p: ArrayLike, x: ArrayLike) -> NDArray:
    """The polynomial with coefficients `p`, highest power first, at `x`."""
    points = as_array(x)
    total = zeros_like(points)
    for coefficient in as_array(p):
        total = total * points + coefficient
    return total


def kron(a: ArrayLike, b: ArrayLike) -> NDArray:
    """The Kronecker product: a copy of `b` for each element of `a`, scaled by it."""
    x, y = as_array(a), as_array(b)
    rank = max(x.ndim, y.ndim)
    outer, inner = ((1,) * (rank - each.ndim) + each.shape for each in (x, y))
    product = multiply(
        x.reshape([n for length in outer for n in (length, 1)]),
        y.reshape([n for length in inner for n in (1, length)]),
    )
    return _arrays.as_scalar(product.reshape([m * n for m, n in zip(outer, inner, strict=True)]))


# ---- Sliding products ----

# Up to this many weights, a sum of shifted vectors beats a reduction over windows.
_FEW_WEIGHTS = 16


def _slide(x: NDArray, weights: NDArray, mode: str | int) -> NDArray:
    """The products of `weights` with each window of `x`, which is at least as long."""
    n = weights.size
    margins: dict[str | int, tuple[int, int]] = {
        "valid": (0, 0),
        "same": (n // 2, (n - 1) // 2),
        "full": (n - 1, n - 1),
    }
    if not isinstance(mode, str):
        mode = dict(enumerate(margins)).get(operator.index(mode), mode)
    if mode not in margins:
        raise ValueError(f"the modes are 'valid', 'same' and 'full', not {mode!r}")
    dtype = _arrays.result_dtype([x, weights])
    wide = "float32" if dtype == "float16" else dtype
    x, weights = asarray(x, wide), asarray(weights, wide)
    windows = sliding_window_view(x if mode == "valid" else pad(x, margins[mode]), n)
    if mode != "valid" and not isfinite(weights).all():
        inside = sliding_window_view(pad(ones(x.size, bool), margins[mode]), n)
        total = where(inside, windows * weights, 0).sum(1)  # the margins must not meet an infinity
    elif n > _FEW_WEIGHTS and x.dtype.kind == "f":
        total = windows @ weights.copy()  # which reads the windows where they lie
    elif n > _FEW_WEIGHTS:
        total = (windows * weights).sum(1, dtype=wide)
    else:
        total = windows[:, 0] * weights[0]
        for k in range(1, n):
            total = total + windows[:, k] * weights[k]
    return asarray(total, dtype)


def _signal(name: str, a: ArrayLike) -> NDArray:
    x = as_array(a)
    if x.ndim > 1 or not x.size:
        raise ValueError(f"{name}: needs vectors that are not empty, got shape {x.shape}")
    return x.reshape(-1)


def convolve(a: ArrayLike, v: ArrayLike, mode: str | int = "full") -> NDArray:
    """The convolution of two vectors: all of it, the "same" length as the longer, or the "valid" part."""
    x, y = _signal("convolve", a), _signal("convolve", v)
    return _slide(x, y[::-1], mode) if x.size >= y.size else _slide(y, x[::-1], mode)


def correlate(a: ArrayLike, v: ArrayLike, mode: str | int = "valid") -> NDArray:
    """The sums of `a[n + k] * conj(v[n])` for each shift `k`. The modes are those of `convolve`."""
    x, y = _signal("correlate", a), _signal("correlate", v).conj()
    return _slide(x, y, mode) if x.size >= y.size else _slide(y, x, mode)[::-1].copy()


# ---- Calculus on samples ----


@composite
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


@composite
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
