"""NumPy's functions, called on ndx arrays: each goes to ndx's own, or else back to NumPy over the bridge."""

import functools
import sys
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from . import _bridge
from ._core import NDArray
from ._core import ufunc as _ufunc

_UFUNC_OPTIONS = frozenset({"out", "dtype", "where"})
_SCIPY_NAMES = {"expit": "sigmoid"}
_REDUCTIONS = {
    np.add: "sum",
    np.multiply: "prod",
    np.maximum: "max",
    np.minimum: "min",
    np.logical_or: "any",
    np.logical_and: "all",
}
_SAME_FUNCTION = {"amax": "max", "amin": "min", "around": "round"}
# These look at shapes and dtypes alone. They get stand-ins, so that nothing is computed or exported.
_DESCRIPTIVE = frozenset({np.shape, np.ndim, np.size, np.iscomplexobj, np.isrealobj, np.common_type})
_PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


@functools.cache
def _counterpart(function: Any) -> Any:
    """The ndx function that has the name and the meaning of one of NumPy's, or None."""
    ndx, name = sys.modules["ndx"], function.__name__
    for home, ours in (
        (np, ndx),
        (sys.modules.get("numpy.linalg"), "linalg"),
        (sys.modules.get("numpy.fft"), "fft"),
    ):
        if getattr(home, name, None) is function:
            return getattr(
                getattr(ndx, ours) if isinstance(ours, str) else ours, _SAME_FUNCTION.get(name, name), None
            )
    if getattr(sys.modules.get("scipy.special"), name, None) is function:
        found = getattr(ndx.special, _SCIPY_NAMES.get(name, name), None)
        return found if isinstance(found, _ufunc) else None
    return None


def _is_foreign(operand: Any) -> bool:
    """Whether an operand is another library's array, which decides what a ufunc does with it."""
    handler = getattr(type(operand), "__array_ufunc__", _is_foreign)
    return handler not in (_is_foreign, NDArray.__array_ufunc__, np.ndarray.__array_ufunc__)


def _is_unusual(operand: Any) -> bool:
    return isinstance(operand, np.ndarray | np.generic) and not _bridge.is_native(operand)


@functools.cache
def _binder(function: Callable[..., Any]) -> Callable[..., Any] | None:
    import inspect

    try:
        return inspect.signature(function).bind
    except ValueError:
        return None


@functools.lru_cache(maxsize=4096)
def _accepts(function: Callable[..., Any], count: int, names: tuple[str, ...]) -> bool:
    bind = _binder(function)
    try:
        if bind:
            bind(*[None] * count, **dict.fromkeys(names))
    except TypeError:
        return False
    return True


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """NDArray.__array_ufunc__."""
    operands = inputs + options.get("out", ())
    usual = True
    for operand in operands:
        if type(operand) not in (NDArray, float, int):
            if _is_foreign(operand):
                return NotImplemented
            usual = usual and not _is_unusual(operand)
    own = _counterpart(ufunc) if usual and method == "__call__" else None
    if isinstance(own, _ufunc) and options.keys() <= _UFUNC_OPTIONS:
        return own(*inputs, **options)
    single = {**options, "out": options["out"][0]} if "out" in options else options
    if usual and method == "reduce" and ufunc in _REDUCTIONS:
        own, single = getattr(sys.modules["ndx"], _REDUCTIONS[ufunc]), {"axis": 0, **single}
    if own and not isinstance(own, _ufunc) and _accepts(own, len(inputs), tuple(single)):
        return own(*inputs, **single)
    return _bridge.call(getattr(ufunc, method), inputs, options)


def _stand_in(x: Any) -> Any:
    return np.broadcast_to(np.zeros((), x.dtype), x.shape) if isinstance(x, NDArray) else x


def call_function(
    function: Callable[..., Any], types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """NDArray.__array_function__."""
    if not all(issubclass(kind, NDArray | np.ndarray) for kind in types):
        return NotImplemented
    if function in _DESCRIPTIVE:
        return function(*map(_stand_in, args), **{name: _stand_in(x) for name, x in kwargs.items()})
    own = _counterpart(function)
    usual = all(kind in (np.ndarray, np.memmap) or issubclass(kind, NDArray) for kind in types)
    usual = usual and not any(map(_is_unusual, (*args, *kwargs.values())))
    if function is np.pad:  # NumPy has more modes
        usual = usual and (args[2] if len(args) > 2 else kwargs.get("mode", "constant")) in _PAD_MODES
    if own and usual and _accepts(own, len(args), tuple(kwargs)):
        return own(*args, **kwargs)
    return _bridge.call(function, args, kwargs)
