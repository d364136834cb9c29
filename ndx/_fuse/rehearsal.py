"""Asks NumPy how a result would lie in memory, by making the same call on arrays with sides of at most 2."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core import NDArray
from .._core import arrays as _arrays


class View(NamedTuple):
    """A result that NumPy gives as a view of another new array."""

    base: NDArray
    view: NDArray


class Outline(NamedTuple):
    dtype: np.dtype[Any]
    order: list[int]  # the axes, outermost first
    groups: list[int] | None  # for a view: how many of the axes longer than 1 make each axis of its base
    base_order: list[int]  # and the order of those


def key_of(value: Any) -> Any:
    """What of an argument can matter to a layout. Hashing it fails if it holds an ndarray."""
    if isinstance(value, NDArray):
        return value.dtype, value.shape, value.strides
    return type(value), tuple(map(key_of, value)) if type(value) in (list, tuple) else value


def miniature(x: Any) -> Any:
    """An ndarray whose strides keep their signs, their order, their ties and whether they leave gaps."""
    if not isinstance(x, NDArray):
        return x
    strides, last, tiny, reach = [0] * x.ndim, 0, 0, x.itemsize
    for size, axis in sorted((abs(s), k) for k, s in enumerate(x.strides) if s and x.shape[k] > 1):
        if size > last:
            tiny = (2 * tiny or x.itemsize) * (1 if size == reach else 2)
        strides[axis], last, reach = tiny if x.strides[axis] > 0 else -tiny, size, size * x.shape[axis]
    span = sum(map(abs, strides))
    memory = np.ones(span // x.itemsize + 1, x.dtype)
    offset = -sum(min(stride, 0) for stride in strides)
    return np.ndarray([min(n, 2) for n in x.shape], x.dtype, memory, offset, strides)


def _order_of(a: Any) -> list[int]:
    return sorted(range(a.ndim), key=lambda axis: -a.strides[axis])


def rehearse(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Outline | None:
    """None if the result is no new array. It raises what NumPy raises."""
    args, kwargs = tuple(map(miniature, args)), {name: miniature(each) for name, each in kwargs.items()}
    result = function(*args, **kwargs)
    if isinstance(result, np.generic):
        return Outline(result.dtype, [], None, [])
    base = result if result.base is None else result.base
    if not result.ndim or base.size != result.size or base.dtype != result.dtype:
        return None
    if any(base is each.base for each in (*args, *kwargs.values()) if type(each) is np.ndarray):
        return None
    base_order = _order_of(base)
    groups = None if base is result else [base.shape[axis].bit_length() - 1 for axis in base_order]
    return Outline(result.dtype, _order_of(result), groups, base_order)


def _inverse(order: list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def laid_out(x: NDArray, outline: Outline) -> NDArray | View | None:
    """The new array `x` as the outline has it."""
    if x.dtype != outline.dtype or x.ndim != len(outline.order):
        return None
    if not x.ndim:
        return x
    dense = _arrays.permute_dims(x, outline.order)
    if not dense._c_contiguous:
        dense = _arrays.copy_as(dense, None, "C")
    x = _arrays.permute_dims(dense, _inverse(outline.order))
    if outline.groups is None:
        return x
    lengths, shape = iter([n for n in dense.shape if n > 1]), [1] * len(outline.groups)
    for axis, count in enumerate(outline.groups):
        for _ in range(count):
            shape[axis] *= next(lengths)
    return View(_arrays.permute_dims(_arrays.reshape(dense, shape, 0), _inverse(outline.base_order)), x)
