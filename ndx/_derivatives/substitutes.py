"""What traced code calls in the place of functions that would refuse a recorded value, or not ask it."""

import functools
import math
import operator
import sys
from collections.abc import Callable
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy as np

from .._core import Gate, NDArray, StaticGate, ufunc, ufuncs
from .._core import arrays as _arrays
from .._core import gradients as _gradients
from .._interop.dispatch import counterpart
from .._interop.scipy_sparse import from_scipy, is_scipy_sparse
from .._ops.conversion import array
from .custom import custom_vjp
from .shadows import all_seen, holds_recorded, seen, writable

Function = Callable[..., Any]

# They write into their first argument.
_WRITERS = frozenset({"at", "copyto", "fill", "fill_diagonal", "place", "put", "put_along_axis", "putmask"})
# They call theirs.
_CALLERS = map, filter, functools.reduce
_DENSE = frozenset({NDArray, np.ndarray, np.float64, float, int})
_NDXS = Gate, StaticGate, ufunc, custom_vjp


def _either(theirs: Function, ours: Function, /, *args: Any, **kwargs: Any) -> Any:
    """`ours` if an argument holds a recorded value."""
    args, kwargs = all_seen(args), kwargs and all_seen(kwargs)
    if not (holds_recorded(args) or holds_recorded([*kwargs.values()])):
        return theirs(*args, **kwargs)
    if "out" in kwargs:
        out = kwargs["out"]
        kwargs["out"] = writable(out[0] if type(out) is tuple and len(out) == 1 else out)
    if args and theirs.__name__ in _WRITERS:
        args = writable(args[0]), *args[1:]
    elif type(ours) is ufunc and len(args) == ours.nin + 1:
        args = *args[:-1], writable(args[-1])
    return ours(*args, **kwargs)


# ---- Numbers ----


def _number(x: Any) -> Any:
    return _arrays.as_scalar(x.reshape(())) if isinstance(x, NDArray) else x


def _bare(x: Any) -> Any:
    return x.stop_gradient() if _gradients.is_recorded(x) else x


def _on_numbers(theirs: Function, formula: Function | None) -> Function:
    """Python's function gives its own errors, and any result that is no float."""

    def ours(*args: Any, **kwargs: Any) -> Any:
        value = theirs(*map(_bare, args), **kwargs)
        return formula(*map(_number, args)) if formula else value

    return ours


_MATH_NAMES = (
    "acos acosh asin asinh atan atan2 atanh cbrt copysign cos cosh erf erfc exp exp2 expm1 fmod log10 log1p "
    "log2 pow sin sinh sqrt tan tanh"
)
_ON_NUMBERS: dict[Any, Function | None] = {
    **{getattr(math, name): ufuncs[name] for name in _MATH_NAMES.split()},
    **dict.fromkeys((math.ceil, math.floor, math.isclose, math.isfinite, math.isinf, math.isnan, math.trunc)),
    math.degrees: lambda x: x * (180 / math.pi),
    math.fabs: abs,
    math.hypot: lambda *sides: functools.reduce(ufuncs["hypot"], sides[1:], abs(sides[0])),
    math.lgamma: ufuncs["gammaln"],
    math.log: lambda x, base=None: ufuncs["log"](x) / (1 if base is None else ufuncs["log"](base)),
    math.radians: lambda x: x * (math.pi / 180),
    complex: lambda real, imag=0: real + 1j * imag,
    float: operator.pos,
}


def _isinstance(x: Any, kinds: Any, /) -> bool:
    """A recorded value passes for the array or the scalar that NumPy would have made."""
    if isinstance(x, kinds) or not _gradients.is_recorded(x):
        return isinstance(x, kinds)
    return isinstance(x.dtype.type() if x._is_scalar_value else np.empty(0), kinds)


def _of_items(theirs: Function, ours: Function) -> Function:
    """For a function that draws its numbers from an iterable."""
    return lambda items, /, *args, **kwargs: _either(theirs, ours, list(items), *args, **kwargs)


# By the id of a function that the entry keeps alive. Those of NumPy and SciPy join as they are met.
KNOWN: dict[int, Function] = {
    **{id(f): functools.partial(_either, f, _on_numbers(f, formula)) for f, formula in _ON_NUMBERS.items()},
    **{id(f): functools.partial(_either, f, f) for f in (sum, max, min, math.prod)},
    **{
        id(kind): functools.partial(_either, kind, lambda x, kind=kind: _arrays.as_scalar(array(x, kind)))
        for kind in (np.float16, np.float32, np.float64, np.complex64, np.complex128)
    },
    id(isinstance): _isinstance,
    id(math.fsum): _of_items(math.fsum, sum),
    id(np.fromiter): lambda iter, dtype, count=-1: _of_items(np.fromiter, array)(
        iter if count < 0 else (x for _, x in zip(range(count), iter, strict=False)), dtype
    ),
}


# ---- SciPy's sparse arrays ----


def _converted(matrix: Any) -> Any:
    return from_scipy(matrix, None) if is_scipy_sparse(matrix) else matrix


def product(operation: Function, a: Any, b: Any) -> Any:
    """`a @ b` or `a * b`."""
    if type(a) not in _DENSE or type(b) not in _DENSE:
        matrix, other = (b, a) if _gradients.is_recorded(a) else (a, b)
        if _gradients.is_recorded(other) and is_scipy_sparse(matrix):
            if sys.modules["scipy.sparse"].isspmatrix(matrix) and other.ndim:  # whose `*` is `@`
                operation = operator.matmul
            return operation(_converted(a), _converted(b))
    return operation(a, b)


# ---- The choice ----


def _method(name: str, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(_arrays.asarray(owner, None), name)(*args, **kwargs)


def _of_method(function: Any) -> Function | None:
    owner, name = function.__self__, function.__name__
    if type(owner) is np.ndarray:
        return functools.partial(
            _either, getattr(np.ndarray, name), functools.partial(_method, name), seen(owner)
        )
    if type(owner) is np.ufunc and (ours := getattr(counterpart(owner), name, None)):
        return functools.partial(_either, function, ours)
    return None


def _sparse_dot(matrix: Any, other: Any) -> Any:
    return (
        product(operator.matmul, matrix, other)
        if _gradients.is_recorded(other) and other.ndim
        else matrix.dot(other)
    )


def of(function: Any, traced: Callable[[Any], Function]) -> Any:
    """The substitute of `function`, or itself. `traced` gives that of a function that it calls."""
    kind = type(function)
    if kind is BuiltinMethodType and (found := _of_method(function)):
        return found
    if kind is MethodType:
        return (
            MethodType(_sparse_dot, function.__self__)
            if function.__name__ == "dot" and is_scipy_sparse(function.__self__)
            else function
        )
    if kind in _NDXS:
        return functools.partial(_either, function, function)
    if any(function is each for each in _CALLERS):
        return lambda first, /, *args, **kwargs: function(first and traced(first), *args, **kwargs)
    is_theirs = kind is np.ufunc or str(getattr(function, "__module__", "")).startswith(
        ("numpy", "scipy.special")
    )
    if is_theirs and callable(kind.__hash__) and (ours := counterpart(function)):
        return KNOWN.setdefault(id(function), functools.partial(_either, function, ours))
    return function
