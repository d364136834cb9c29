"""What traced code calls in the place of functions that would refuse a recorded value, or not ask it."""

import cmath
import copy
import functools
import math
import operator
import sys
from collections.abc import Callable
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from .._base.trees import map_leaves, parts, reachable
from .._core import Gate, NDArray, StaticGate, ufunc, ufuncs
from .._core import arrays as _arrays
from .._core import gradients as _gradients
from .._core.scopes import Scope
from .._interop.dispatch import counterpart
from .._interop.scipy_sparse import from_scipy, is_scipy_sparse
from .._ops.conversion import array
from . import libraries
from .custom import custom_vjp
from .shadows import all_seen, holds_recorded, items_seen, matrices, seen, update, writable

Function = Callable[..., Any]

# They write into their first argument.
_WRITERS = frozenset({"at", "copyto", "fill", "fill_diagonal", "place", "put", "put_along_axis", "putmask"})
# They call theirs.
_CALLERS = map, filter, functools.reduce
_MEMOISED = type(functools.cache(len))
_DISPATCHER = type(np.piecewise)
_MATRICES_KEPT = 32
_NDXS = Gate, StaticGate, ufunc, custom_vjp


def _either(theirs: Function, ours: Function, /, *args: Any, **kwargs: Any) -> Any:
    """`ours` if an argument holds a recorded value."""
    args, kwargs = all_seen(args), kwargs and all_seen(kwargs)
    if not (holds_recorded(args) or holds_recorded([*kwargs.values()])):
        return theirs(*args, **kwargs)
    if "out" in kwargs:
        out = kwargs["out"]
        kwargs["out"] = writable(out[0] if type(out) is tuple and len(out) == 1 else out)
    if args and getattr(theirs, "__name__", "") in _WRITERS:
        args = writable(args[0]), *args[1:]
    elif type(ours) is ufunc and len(args) == ours.nin + 1:
        args = *args[:-1], writable(args[-1])
    return ours(*all_seen(args), **all_seen(kwargs))  # what is written may be read, too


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


def _of_complex(function: Function) -> Function:
    return lambda x: function(x.astype(complex))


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
    **{
        getattr(cmath, name): _of_complex(ufuncs[name])
        for name in ("cos", "cosh", "exp", "sin", "sinh", "sqrt", "tan", "tanh")
    },
    complex: lambda real, imag=0: real + 1j * imag,
    float: operator.pos,
}


def _isinstance(x: Any, kinds: Any, /) -> bool:
    """An ndx array passes for the array or the scalar that NumPy would have made."""
    if isinstance(x, kinds) or not isinstance(x, NDArray) or x.is_sparse:
        return isinstance(x, kinds)
    return isinstance(x.dtype.type() if x._is_scalar_value else np.empty(0), kinds)


def _of_items(theirs: Function, ours: Function) -> Function:
    """For a function that draws its numbers from an iterable."""
    return lambda items, /, *args, **kwargs: _either(theirs, ours, list(items), *args, **kwargs)


def _deep_copy(x: Any, memo: Any = None) -> Any:
    """The copy of an array that has a shadow is one of the shadow."""
    found = reachable(x, inside=lambda node: parts(node) or _attributes(node))
    copies = {id(each): shadow.copy() for each in found if (shadow := seen(each)) is not each}
    if memo is not None:
        memo.update(copies | memo)
    return copy.deepcopy(x, copies if memo is None else memo)


def _attributes(x: Any) -> Any:
    is_shared = isinstance(x, type | ModuleType | FunctionType)
    return [*vars(x).values()] if not is_shared and type(x).__dictoffset__ else None


def _numbered(arr: Any) -> Any:
    is_array = isinstance(arr, np.ndarray | NDArray)
    return zip(np.ndindex(arr.shape), items_seen(arr.flat), strict=True) if is_array else np.ndenumerate(arr)


# By the id of a function that the entry keeps alive. Those of NumPy and SciPy join as they are met.
KNOWN: dict[int, Function] = {
    **{id(f): functools.partial(_either, f, _on_numbers(f, formula)) for f, formula in _ON_NUMBERS.items()},
    **{id(f): functools.partial(_either, f, f) for f in (sum, max, min, math.prod)},
    **{
        id(kind): functools.partial(_either, kind, lambda x, kind=kind: _arrays.as_scalar(array(x, kind)))
        for kind in (np.float16, np.float32, np.float64, np.complex64, np.complex128)
    },
    **{
        id(f): functools.partial(update, f)
        for f in (operator.iadd, operator.isub, operator.imul, operator.itruediv)
    },
    id(copy.deepcopy): _deep_copy,
    id(np.ndenumerate): _numbered,
    id(isinstance): _isinstance,
    id(math.fsum): _of_items(math.fsum, sum),
    id(np.fromiter): lambda iter, dtype, count=-1: _of_items(np.fromiter, array)(
        iter if count < 0 else (x for _, x in zip(range(count), iter, strict=False)), dtype
    ),
}


def _joiner(theirs: Any, join: Function) -> Function:
    def ours(pieces: Any) -> Any:
        pieces = pieces if type(pieces) is tuple else (pieces,)
        if isinstance(pieces[0], str):  # a directive
            return theirs[pieces]
        return join([theirs[x] if type(x) is slice else array(x) for x in pieces])

    return functools.partial(_either, theirs.__getitem__, ours)


# What indexing does, by the id of the object.
JOINERS = {
    id(np.r_): _joiner(np.r_, lambda parts: np.concatenate([*map(np.atleast_1d, parts)])),
    id(np.c_): _joiner(
        np.c_, lambda parts: np.concatenate([x if x.ndim > 1 else x.reshape(-1, 1) for x in parts], -1)
    ),
}


# ---- SciPy's sparse arrays ----


def _converted(matrix: Any) -> Any:
    """A loop converts its matrix once, or the record would keep a copy for each turn."""
    if not is_scipy_sparse(matrix):
        return matrix
    if matrix.ndim != 2:
        return from_scipy(matrix, None)
    matrix = matrix if matrix.format == "csc" else matrix.tocsr()
    contents = matrix.data, matrix.indices, matrix.indptr
    key = matrix.format, matrix.shape, matrix.dtype, matrix.nnz, matrix.data[:: matrix.nnz // 8 + 1].tobytes()
    known, converted = matrices().get(key, ((), None))
    if not known or not all(map(np.array_equal, known, contents)):
        with Scope.system()._visit():
            converted = from_scipy(matrix, None)
        if len(matrices()) >= _MATRICES_KEPT:
            matrices().clear()
        matrices()[key] = [each.copy() for each in contents], converted
    return converted


def _is_array(x: Any) -> bool:
    return isinstance(x, np.ndarray) or (isinstance(x, NDArray) and not x._is_scalar_value)


def operate(operation: Function, a: Any, b: Any) -> Any:
    """A binary operator, of which one operand is neither an array nor a number."""
    if type(a) is str:  # a format
        return operation(a, map_leaves(_bare, b))
    if (_is_array(a) and type(b) in (tuple, list)) or (_is_array(b) and type(a) in (tuple, list)):
        a, b = (array(x) if type(x) in (tuple, list) and holds_recorded(x) else x for x in all_seen((a, b)))
    matrix, other = (b, a) if _gradients.is_recorded(a) else (a, b)
    if (
        operation in (operator.mul, operator.matmul)
        and _gradients.is_recorded(other)
        and is_scipy_sparse(matrix)
    ):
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
    if type(owner).__name__ == "SuperLU" and name == "solve":
        return functools.partial(_either, function, functools.partial(libraries.solve_factorised, owner))
    return None


def _along_axis(
    traced: Callable[[Any], Function], func1d: Any, axis: int, arr: Any, *args: Any, **kwargs: Any
) -> Any:
    function = traced(func1d)
    if not holds_recorded(arr := all_seen(arr)):
        return traced(np.apply_along_axis._implementation)(function, axis, arr, *args, **kwargs)  # type: ignore[attr-defined]
    x = _arrays.moveaxis(array(arr), axis, -1)
    results = array([function(row, *args, **kwargs) for row in x.reshape(-1, x.shape[-1])])
    added = np.arange(results.ndim - 1)
    results = results.reshape(x.shape[:-1] + results.shape[1:])
    return _arrays.moveaxis(results, (added + x.ndim - 1).tolist(), (added + axis % x.ndim).tolist())


def _vectorised(given: Any, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """A call of what `np.vectorize` gives. Only NumPy's refusal shows that a result is recorded."""
    try:
        return np.vectorize(function, given.otypes, None, given.excluded, given.cache, given.signature)(
            *args, **kwargs
        )
    except RuntimeError as refusal:
        if (
            kwargs
            or given.excluded
            or given.signature
            or given.otypes not in (None, "d")
            or "custom_vjp" not in str(refusal)
        ):
            raise
    arrays = np.broadcast_arrays(*map(array, args))
    items = zip(
        *(x.ravel() if _gradients.is_recorded(x) else x.ravel().tolist() for x in arrays), strict=True
    )
    return array([function(*each) for each in items]).reshape(arrays[0].shape)


def _sparse_dot(matrix: Any, other: Any) -> Any:
    return (
        operate(operator.matmul, matrix, other)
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
    if kind is _MEMOISED:  # whose memory of an equal number has no history
        return functools.partial(_either, function, traced(function.__wrapped__))
    if kind is np.vectorize and callable(function.pyfunc):
        return functools.partial(_vectorised, function, traced(function.pyfunc))
    if function is np.apply_along_axis:
        return functools.partial(_along_axis, traced)
    if kind is _DISPATCHER and function.__name__ in libraries.TRACEABLE_NAMES:
        return traced(function._implementation)
    if any(function is each for each in _CALLERS):
        return lambda first, /, *args, **kwargs: function(first and traced(first), *args, **kwargs)
    is_theirs = kind is np.ufunc or str(getattr(function, "__module__", "")).startswith(("numpy", "scipy"))
    if (
        is_theirs
        and callable(kind.__hash__)
        and (ours := counterpart(function) or libraries.formula_of(function))
    ):
        return KNOWN.setdefault(id(function), functools.partial(_either, function, ours))
    return function
