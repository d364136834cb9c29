"""Elementwise functions that are made of several of the engine's operations, or take other arguments."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, SupportsIndex, overload

from .._base.arguments import as_array
from .._base.dtypes import iinfo, kind_of
from .._base.output import deliver
from .._base.typing import ArrayLike, DTypeLike
from .._core import NDArray, ufuncs
from .._core import arrays as _arrays
from .._core import formulas as _formulas
from .._core import gradients as _gradients
from . import indexing
from .calculus import polyval
from .conversion import asarray
from .ufuncs import atan2, floor_divide, remainder, sin, trunc

__all__ = [
    "angle", "around", "clip", "deg2rad", "degrees", "divmod", "fabs", "fix", "heaviside", "imag",
    "rad2deg", "radians", "real", "round", "select", "sinc", "where",
]  # fmt: skip

_where = ufuncs["where"]
_ABSENT: Any = object()
# Of sin(y) / y in y ** 2, the highest power first. Below 1, the next term is lost in four derivatives.
_SINC_SERIES = [(-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1)]


@overload
def where(condition: ArrayLike, /) -> tuple[NDArray, ...]: ...


@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> NDArray: ...


def where(
    condition: ArrayLike, x1: ArrayLike = _ABSENT, x2: ArrayLike = _ABSENT, /
) -> NDArray | tuple[NDArray, ...]:
    """`x1` where the condition is true, else `x2`. With the condition alone, `nonzero(condition)`."""
    if x2 is not _ABSENT:
        chosen: NDArray = _where(condition, x1, x2)
        return chosen if chosen.ndim else _arrays.asarray(chosen, None)
    if x1 is not _ABSENT:
        raise ValueError("where: give both of x1 and x2, or neither")
    return indexing.nonzero(condition)


def clip(
    x: ArrayLike,
    /,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: ArrayLike | None = None,
    *,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    dtype: DTypeLike = None,
    where: ArrayLike = True,
) -> NDArray:
    """`x` limited to the range from `min` to `max`; None is no limit, a NaN spreads, and `max` wins.

    `a_min` and `a_max` are NumPy's older names for the limits. `dtype` and `where` are as for `add`.
    """
    if a_min is not None or a_max is not None:
        if (min is not None and a_min is not None) or (max is not None and a_max is not None):
            raise ValueError("clip: a limit is given under both of its names")
        min, max = min if a_min is None else a_min, max if a_max is None else a_max
    if dtype is not None:  # the limits apply in that dtype, and may not fit that of x
        x = ufuncs["copy"](x, dtype=dtype)
    if type(min) is int or type(max) is int:
        x = _arrays.asarray(x, None)
        if x.dtype.kind in "iu":  # a limit that no element can pass need not fit the dtype
            limits = iinfo(x)
            min = None if type(min) is int and min <= limits.min else min
            max = None if type(max) is int and max >= limits.max else max
    if dtype is None and where is True:
        return deliver("clip", _formulas.clip(x, min, max), out)
    return ufuncs["copy"](_formulas.clip(x, min, max), out=out, dtype=dtype, where=where)


def round(x: ArrayLike, /, decimals: SupportsIndex = 0, out: ArrayLike | None = None) -> NDArray:
    """`x` rounded to `decimals` places, which may be negative. Halves go to even."""
    return deliver("round", _formulas.round(x, decimals), out)


def real(x: ArrayLike, /) -> NDArray:
    """The real part of `x`, as a view."""
    return _arrays.real(x)


def imag(x: ArrayLike, /) -> NDArray:
    """The imaginary part of `x`, as a view; read-only zeros if `x` is real."""
    return _arrays.imag(x)


def degrees(x: ArrayLike, /, out: ArrayLike | None = None) -> NDArray:
    """Angles in radians, converted to degrees."""
    return deliver("degrees", _formulas.degrees(x), out)


def radians(x: ArrayLike, /, out: ArrayLike | None = None) -> NDArray:
    """Angles in degrees, converted to radians."""
    return deliver("radians", _formulas.radians(x), out)


around = round


deg2rad = radians


rad2deg = degrees


def _float_dtype(name: str, *operands: ArrayLike) -> Any:
    """The dtype in which NumPy's real functions compute."""
    dtype = _arrays.result_dtype(operands)
    if dtype.kind == "c":
        raise TypeError(f"{name}: needs real numbers, got {dtype}")
    return dtype if kind_of(dtype) == "f" else f"f{min(2 * dtype.itemsize, 8)}"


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


def with_derivatives_of(formula: NDArray, value: NDArray) -> NDArray:
    """`value`, with the gradient of `formula`, which is finite and equal to it but for rounding."""
    if not _gradients.is_recorded(formula):
        return value
    return value.stop_gradient() - (formula.stop_gradient() - formula)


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
