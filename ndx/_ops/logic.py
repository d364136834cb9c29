"""Comparing whole arrays, and asking what kind of number they hold."""

from __future__ import annotations

import math

import numpy as np

from .._base.arguments import as_array
from .._base.output import deliver
from .._base.typing import ArrayLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import formulas as _formulas

__all__ = [
    "allclose", "array_equal", "isclose", "iscomplex", "iscomplexobj", "isneginf", "isposinf", "isreal",
    "isrealobj", "isscalar",
]  # fmt: skip


def isscalar(element: object) -> bool:
    """Whether `element` is a number or a string, or an array that stands for a scalar, such as `x.sum()`."""
    return element._is_scalar_value if isinstance(element, NDArray) else np.isscalar(element)


def iscomplexobj(x: ArrayLike) -> bool:
    """Whether the dtype is complex."""
    return x.dtype.kind == "c" if isinstance(x, NDArray) else np.iscomplexobj(_arrays.steady(x))


def isrealobj(x: ArrayLike) -> bool:
    """Whether the dtype is any but complex."""
    return not iscomplexobj(x)


def _real(name: str, a: ArrayLike) -> NDArray:
    x = as_array(a)
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: needs real numbers, got {x.dtype}")
    return x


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
