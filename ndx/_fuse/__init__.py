"""Running NumPy code, as it is, on the engine."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from .._base.trees import ATOMS, leaves, map_leaves
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import engine as _engine
from .._core import gradients as _gradients
from .._core import sparse as _sparse
from .._interop import bridge as _bridge
from .._interop.tensors import AdapterBase

__all__ = ["fuse"]

P = ParamSpec("P")
R = TypeVar("R")


def _is_other_array(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return not _bridge.is_native(value)
    return hasattr(type(value), "__array__") and not isinstance(value, NDArray | np.generic)


def _can_be_trusted(x: Any) -> bool:
    """An adapter fetches its data anew for each operation, so a promise about it would cover nothing."""
    return isinstance(x, NDArray) and not isinstance(x, AdapterBase) and not x.is_released


def _computed(result: Any) -> Any:
    _engine.wait([x for x in leaves(result, ATOMS) if isinstance(x, NDArray) and x.is_pending])
    return result


def fuse(function: Callable[P, R]) -> Callable[P, R]:
    """Runs a function of NumPy arrays fused, vectorised and threaded, without tracing or compiling it.

    Using it is a promise: during a call, nothing writes the array arguments except through those arguments.
    NumPy arguments are wrapped without a copy, the results are computed together, and they come back as NumPy
    arrays if any argument was one. Given a masked array, a matrix or any other array that is not a plain
    `ndarray` or `memmap` of an ndx dtype, the function runs as it is. So does a generator or a coroutine,
    whose work comes after the call.
    """
    import inspect

    if not callable(function):
        raise TypeError(f"fuse takes a function, not {type(function).__name__}")

    resumable = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
    if any(is_kind(function) for is_kind in resumable):
        return function

    @functools.wraps(function)
    def fused(*args: Any, **kwargs: Any) -> Any:
        given = (*args, *kwargs.values())
        if any(map(_is_other_array, given)):
            return function(*args, **kwargs)
        wrappers = {id(a): _arrays.asarray(a, None) for a in given if isinstance(a, np.ndarray)}
        as_numpy: dict[int, Any] = {id(wrappers[id(a)]): a for a in given if id(a) in wrappers}
        positional = [wrappers.get(id(a), a) for a in args]
        named = {name: wrappers.get(id(a), a) for name, a in kwargs.items()}
        trusted = [x for x in (*positional, *named.values()) if _can_be_trusted(x)]
        call: Callable[..., Any] = function
        result = _engine.call_trusting(trusted, lambda: _computed(call(*positional, **named)))
        if not wrappers:
            return result
        for x in wrappers.values():
            if x.shape != as_numpy[id(x)].shape:  # by `x.shape = ...` or `x.resize(...)`
                as_numpy[id(x)].shape = x.shape

        def unwrap(x: Any) -> Any:
            if _gradients.is_recorded(x) or _sparse.format_of(x):
                return x
            if isinstance(x, NDArray) and id(x) not in as_numpy:
                as_numpy[id(x)] = _bridge.to_numpy(x)
            return as_numpy.get(id(x), x)

        return map_leaves(unwrap, result)

    return cast(Callable[P, R], fused)
