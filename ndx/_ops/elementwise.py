"""Elementwise functions that are made of several of the engine's operations, or take other arguments."""

from __future__ import annotations

from typing import Any, SupportsIndex, overload

from .._base.dtypes import iinfo
from .._base.output import deliver
from .._base.typing import ArrayLike, DTypeLike
from .._core import NDArray, ufuncs
from .._core import arrays as _arrays
from .._core import formulas as _formulas
from . import indexing as _indexing

__all__ = [
    "allclose", "around", "array_equal", "clip", "deg2rad", "degrees", "imag", "isclose", "rad2deg",
    "radians", "real", "round", "where",
]  # fmt: skip

_where = ufuncs["where"]
_ABSENT: Any = object()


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
    return _indexing.nonzero(condition)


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


def isclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-5, atol: ArrayLike = 1e-8, equal_nan: bool = False
) -> NDArray:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    return _formulas.isclose(a, b, rtol, atol, equal_nan)


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-5, atol: ArrayLike = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds for every element."""
    return bool(_formulas.allclose(a, b, rtol, atol, equal_nan))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and values."""
    try:
        return bool(_formulas.array_equal(a1, a2, equal_nan))
    except ValueError:  # a ragged list
        return False


around = round
deg2rad = radians
rad2deg = degrees
