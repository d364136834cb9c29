"""Reading the arguments that many functions take: arrays, shapes, axes and memory orders."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._core import SCALAR_TYPES, NDArray
from .._core import arrays as _arrays
from .typing import ArrayLike, ShapeLike

PLAIN_TYPES = frozenset({NDArray, *SCALAR_TYPES.values()})  # as against adapters and other subclasses


def as_array(x: ArrayLike) -> NDArray:
    return x if type(x) in PLAIN_TYPES else _arrays.asarray(x, None)


def as_target(name: str, x: Any) -> NDArray:
    """`x`, to be written in place."""
    if not isinstance(x, (NDArray, np.ndarray)):
        raise TypeError(f"{name}: writes to an array, not to a {type(x).__name__}")
    if isinstance(x, NDArray) and x._is_scalar_value:
        raise TypeError(f"{name}: writes to an array, not to a scalar")
    if not x.dtype.isnative:
        raise TypeError(f"{name}: cannot write in place to {x.dtype}, whose byte order is foreign")
    return as_array(x)


def as_ints(values: Any) -> tuple[int, ...]:
    """An integer, or a sequence of them, as a tuple."""
    if hasattr(values, "__iter__") and getattr(values, "ndim", True):
        return tuple(map(operator.index, values))
    return (operator.index(values),)


def checked_axis(axis: Any, ndim: int) -> int:
    """`axis`, counted from the start."""
    try:
        return normalize_axis_index(axis, ndim)
    except OverflowError:  # beyond 32 bits
        raise np.exceptions.AxisError(axis, ndim) from None


def distinct_axes(name: str, axes: ShapeLike, ndim: int) -> list[int]:
    found = [checked_axis(axis, ndim) for axis in as_ints(axes)]
    if len(set(found)) < len(found):
        raise ValueError(f"{name}: an axis is repeated in {axes}")
    return found


def check_order(order: str | None, allowed: str = "KACF") -> str:
    """The letter of a memory order. None is the first that is allowed."""
    if order is None:
        return allowed[0]
    if not isinstance(order, str):
        raise TypeError(f"order must be a string, not {type(order).__name__}")
    if len(order) != 1 or order.upper() not in allowed:
        raise ValueError(f"order must be one of {', '.join(map(repr, allowed))}, not {order!r}")
    return order.upper()


def with_rank(a: ArrayLike, rank: int) -> NDArray:
    x = as_array(a)
    return x if x.ndim >= rank else x[(None,) * (rank - x.ndim)]


def needs_rank(name: str, a: ArrayLike, rank: int) -> NDArray:
    x = as_array(a)
    if x.ndim < rank:
        raise ValueError(f"{name}: needs an array that is at least {rank}-d, got shape {x.shape}")
    return x
