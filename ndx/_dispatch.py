"""NumPy's functions, called on ndx arrays: each goes to ndx's own, or else back to NumPy over the bridge.

ndx's functions write nothing when they refuse their arguments. So a call that one refuses, for a keyword or a
dtype that it lacks, is simply made again over the bridge, where NumPy answers it or raises its own error.
A recorded array cannot cross the bridge, so there the refusal stands.
"""

import functools
import sys
import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from . import _bridge
from ._core import NDArray
from ._core import gradients as _gradients
from ._core import ufunc as _ufunc
from ._trees import leaves, map_leaves

_REFUSALS = (TypeError, ValueError, OverflowError)
_SCIPY_NAMES = {"expit": "sigmoid"}
# These look at shapes and dtypes alone. They get stand-ins, so that nothing is computed or exported.
_DESCRIPTIVE = frozenset({np.can_cast, np.common_type, np.result_type})
# What NumPy's own wrappers pass for a keyword that was not given.
_NO_VALUE = getattr(np, "_NoValue", object())

# No protocol covers NumPy's shuffle. It swaps the rows of a foreign array as a list's items, and as they
# are views it overwrites some with others. It warns before it writes, which is the only place to stop it.
warnings.filterwarnings("error", "you are shuffling a 'NDArray' object", UserWarning)


def _with_numpy_dtype(eigen: Callable[..., Any]) -> Callable[..., Any]:
    """ndx's eigenvalues are always complex. NumPy's, up to version 2.4, are real when they can be."""

    def solve(a: NDArray) -> Any:
        result = eigen(a)
        values = result[0] if isinstance(result, tuple) else result
        if a.dtype.kind == "c" or values.imag.any():
            return result
        return map_leaves(lambda x: x.real, result)

    return solve if np.linalg.eigvals(np.eye(1)).dtype.kind == "f" else eigen


@functools.lru_cache(maxsize=1024)
def _counterpart(function: Any) -> Any:
    """The ndx function that has the name and the meaning of one of NumPy's, or None."""
    ndx, name = sys.modules["ndx"], getattr(function, "__name__", "")

    def is_in(module: str) -> bool:
        return module in sys.modules and vars(sys.modules[module]).get(name) is function

    if is_in("numpy"):
        own = getattr(ndx, name, None)
    elif is_in("numpy.linalg"):
        own = getattr(ndx.linalg, name, None)
        own = _with_numpy_dtype(own) if own and name in ("eig", "eigvals") else own
    elif is_in("numpy.fft"):
        own = getattr(ndx.fft, name, None)
    elif is_in("numpy.lib.stride_tricks"):
        own = getattr(ndx.lib.stride_tricks, name, None)
    elif is_in("scipy.special"):
        own = getattr(ndx.special, _SCIPY_NAMES.get(name, name), None)
        own = own if isinstance(own, _ufunc) else None
    else:
        own = None
    return None if own is function or getattr(own, "__wrapped__", None) is function else own


def _is_foreign(operand: Any) -> bool:
    """Whether an operand is another library's array, which decides what a ufunc does with it."""
    handler = getattr(type(operand), "__array_ufunc__", _is_foreign)
    return handler not in (_is_foreign, NDArray.__array_ufunc__, np.ndarray.__array_ufunc__)


def _is_unusual(argument: Any) -> bool:
    """Whether ndx would take this for something plainer: a subclass, or a foreign byte order."""
    if isinstance(argument, np.ndarray | np.generic):
        return not _bridge.is_native(argument)
    if isinstance(argument, str):
        return argument.startswith(">")
    return argument is _NO_VALUE or (isinstance(argument, np.dtype) and not argument.isnative)


def _is_final(refusal: Exception, *arguments: Any) -> bool:
    """Whether NumPy cannot be asked. The bridge would blame a missing rule for, say, a singular matrix."""
    recorded = _gradients.is_recording() and any(map(_gradients.is_recorded, leaves(arguments)))
    if recorded:
        refusal.add_note("While recording, NumPy can take such a call over only on a stop_gradient().")
    return recorded


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """NDArray.__array_ufunc__."""
    usual = True
    for operand in inputs + options.get("out", ()):
        if type(operand) not in (NDArray, float, int):
            if _is_foreign(operand):
                return NotImplemented
            usual = usual and not _is_unusual(operand)
    own = _counterpart(ufunc) if usual else None
    if method != "__call__":
        # To NumPy, initial=None means that there is no identity.
        own = getattr(own, method, None) if options.get("initial", 0) is not None else None
    if own and len(options.get("out", ())) < 2:
        try:
            return own(*inputs, **({**options, "out": options["out"][0]} if "out" in options else options))
        except _REFUSALS as refusal:
            if _is_final(refusal, inputs, options):
                raise
    return _bridge.call(getattr(ufunc, method), inputs, options)


def _stand_in(x: Any) -> Any:
    return np.empty(1, x.dtype) if isinstance(x, NDArray) else x


def _is_dask_probe(dtype: Any) -> bool:
    """Dask's argmax asks for these records. Refused, it keeps ndx arrays; given them, it goes on in NumPy."""
    return isinstance(dtype, list) and [field[0] for field in dtype] == ["vals", "arg"]


def call_function(
    function: Callable[..., Any], types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """NDArray.__array_function__."""
    usual = True
    for kind in types:
        if not issubclass(kind, NDArray):
            if not issubclass(kind, np.ndarray):
                return NotImplemented
            usual = usual and kind in (np.ndarray, np.memmap)
    if function in _DESCRIPTIVE:
        return function(*map(_stand_in, args), **{name: _stand_in(x) for name, x in kwargs.items()})
    own = _counterpart(function)
    if own and usual and not any(map(_is_unusual, (*args, *kwargs.values()))):
        try:
            return own(*args, **kwargs)
        except _REFUSALS as refusal:
            if function is np.empty_like and _is_dask_probe(kwargs.get("dtype")):
                raise
            if _is_final(refusal, args, kwargs):
                raise
    # The bridge cannot see arrays in every container, and NumPy would send those straight back here.
    return _bridge.call(getattr(function, "_implementation", function) if usual else function, args, kwargs)
