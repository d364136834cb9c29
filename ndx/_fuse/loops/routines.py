"""NumPy's routines and methods that compiled loops call without Python. Each takes the steps that NumPy
does, so it has the same bits.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy._core import umath

from ..._core import loops as core
from .arrays import INTO_C_ORDER, ITS_OWN_ORDER, Arrays
from .graph import Unsupported
from .values import (
    A_GROUP,
    ARRAY,
    CONSTANT,
    NP_BOOL,
    NP_FLOAT,
    NP_INT,
    PY_BOOL,
    PY_INT,
    Type,
    Value,
    result_type,
    scalar_type,
    type_for,
)

Rule = Callable[..., Value]  # takes the assembler, and then the function's own arguments

_COUNT = type_for(core.type_of(np.count_nonzero(np.ones(1))))  # Python's integer before NumPy 2.3


def _array(x: Value, *ndims: int) -> Value:
    if x.type.kind != ARRAY or (ndims and x.type.ndim not in ndims):
        raise Unsupported(
            f"it gives a function of NumPy's {x.type}" + f" of {x.type.ndim} axes" * bool(x.type.ndim)
        )
    return x


def _literal(x: Value | None, kind: Type, default: Any) -> Any:
    if x is None or (x.type.kind == CONSTANT and x.type.constant is None):
        return default
    if x.type is not kind or x.known is None:
        raise Unsupported("an option of a function is not written out")
    return x.known


def _item(dtype: Value | None, default: Any) -> Type:
    if dtype is not None and dtype.type.kind != CONSTANT:
        raise Unsupported("a dtype is not given as a type")
    given = dtype.type.constant if dtype else None
    return scalar_type(np.dtype(default if given is None else given))


# ---- Reductions ----


def _axes(x: Value, axis: Value | None) -> range:
    ndim = _array(x).type.ndim
    parts = axis.known if axis and axis.type is A_GROUP else [axis]
    given = [_literal(each, PY_INT, None) for each in parts]
    if given == [None] and parts == [axis]:
        return range(ndim)
    axes = sorted(k % ndim for k in given if k is not None and -ndim <= k < ndim)
    if not axes or axes != list(range(axes[0], axes[0] + len(given))):
        raise Unsupported("it reduces over axes that are not neighbours")
    return range(axes[0], axes[-1] + 1)


def _reduction(ufunc: np.ufunc) -> Rule:
    def rule(code: Arrays, x: Value, /, axis: Value | None = None, *, keepdims: Value | None = None) -> Value:
        axes = _axes(x, axis)
        if x.type.form == "c" and ufunc is not np.add:
            raise Unsupported("it orders complex numbers")
        item = result_type(ufunc.reduce, x.type.item)
        if item is NP_BOOL and x.type.form != "b":
            x = code.ufunc(np.not_equal, x, code.literal(0))
        return code.reduce(ufunc, x, item, axes, _literal(keepdims, PY_BOOL, False))

    return rule


def _divided(code: Arrays, total: Value, x: Value, axes: range, fewer: int = 0) -> Value:
    """By the number of terms that were summed."""
    count = code.literal(1)
    for axis in axes:
        count = code.arithmetic(operator.mul, count, code.shape(x)[axis])
    count = Value(NP_INT, code.arithmetic(operator.sub, count, code.literal(fewer)).slot)
    code.fail_if("if_at_most", count.slot, code.integer(0))
    if total.type.ndim:
        return code.ufunc(np.divide, total, count, target=total)
    return code.convert(code.arithmetic(operator.truediv, total, count), total.type)


def _mean(code: Arrays, x: Value, /, axis: Value | None = None, *, keepdims: Value | None = None) -> Value:
    axes = _axes(x, axis)
    total = code.reduce(
        np.add, x, result_type(np.mean, x.type.item), axes, _literal(keepdims, PY_BOOL, False)
    )
    return _divided(code, total, x, axes)


def _variance(code: Arrays, x: Value, /, axis: Value | None = None, *, ddof: Value | None = None) -> Value:
    if _array(x).type.form == "c":
        raise Unsupported("it takes the variance of complex numbers")
    axes, spread = (
        _axes(x, axis),
        code.ufunc(np.subtract, x, _mean(code, x, axis, keepdims=code.literal(True))),
    )
    total = code.reduce(np.add, code.ufunc(np.square, spread, target=spread), spread.type.item, axes, False)
    return _divided(code, total, x, axes, _literal(ddof, PY_INT, 0))


def _count(code: Arrays, x: Value, /) -> Value:
    flags = x if _array(x).type.form == "b" else code.ufunc(np.not_equal, x, code.literal(0))
    return Value(_COUNT, code.reduce(np.add, flags, NP_INT, range(x.type.ndim), False).slot)


def _arg_extreme(is_largest: bool) -> Rule:
    def rule(code: Arrays, x: Value, /, axis: Value | None = None) -> Value:
        axes = _axes(x, axis)
        by_rows = len(axes) < x.type.ndim
        if (axis and axis.type is A_GROUP) or (axis and axis.type is PY_INT and x.type.ndim > 2):
            raise Unsupported("it looks for an extreme along one of many axes")
        return code.arg_extreme(code.transpose(x) if by_rows and not axes.start else x, is_largest, by_rows)

    return rule


def _norm(code: Arrays, x: Value, /, *, axis: Value | None = None, keepdims: Value | None = None) -> Value:
    if _array(x).type.form != "f" or (axis is None and (keepdims or x.type.ndim > 1)):
        raise Unsupported(f"it takes such a norm of {x.type}")
    if axis is not None:
        if axis.type is not PY_INT:
            raise Unsupported("it takes a norm over several axes")
        return code.ufunc(np.sqrt, METHODS["sum"](code, code.ufunc(np.square, x), axis, keepdims=keepdims))
    x = code.copy_as(x, x.type.item, INTO_C_ORDER)
    root = code.compute("square_root", code.product(x, x, True).slot)
    return code.convert(Value(NP_FLOAT, root), x.type.item)


# ---- Elementwise work and products ----


def _clip(code: Arrays, x: Value, low: Value, high: Value, /) -> Value:
    if any(each.type.form in "bc" for each in (x, low, high)):
        raise Unsupported("it clips by other things than real numbers")
    x = code.convert(x, scalar_type(x.type.dtype)) if x.type.is_python else x
    return code.ufunc(umath.clip, x, low, high)  # type: ignore[attr-defined]


def _difference(code: Arrays, x: Value, /) -> Value:
    later, earlier = (
        code.view(_array(x), [..., part]) for part in (slice(code.literal(1), None), slice(code.literal(-1)))
    )
    return code.ufunc(np.not_equal if x.type.form == "b" else np.subtract, later, earlier)


def _cross(code: Arrays, x: Value, y: Value, /) -> Value:
    item = scalar_type(np.promote_types(_array(x, 1).type.dtype, _array(y, 1).type.dtype))
    if item.form in "bc":
        raise Unsupported(f"it takes a cross product of {item}")
    for each in x, y:
        code.fail_if("if_unequal", code.length(each).slot, code.integer(3))
    a, b = ([code.convert(code.subscript(v, [code.literal(k)]), item) for k in range(3)] for v in (x, y))
    products = [
        [code.arithmetic(operator.mul, a[p], b[q]) for p, q in ((i, j), (j, i))]
        for i, j in ((1, 2), (2, 0), (0, 1))
    ]
    made = code.of_numbers(Value(A_GROUP, 0, [code.arithmetic(operator.sub, *pair) for pair in products]))
    return code.view(made, [slice(None)])  # as NumPy's is


def _outer(ufunc: np.ufunc) -> Rule:
    def rule(code: Arrays, x: Value, y: Value, /) -> Value:
        return code.ufunc(ufunc, code.view(_array(x, 1), [slice(None), None]), _array(y, 1))

    return rule


# ---- Views and new arrays ----


def _flip(code: Arrays, x: Value, /) -> Value:
    return code.view(x, [slice(None, None, code.literal(-1))] * _array(x).type.ndim)


def _lengths(code: Arrays, shape: Value) -> list[Value]:
    return [*map(code.as_index, shape.known if shape.type is A_GROUP and shape.known else [shape])]


def _reshape(code: Arrays, x: Value, first: Value, /, *others: Value) -> Value:
    return code.reshape(_array(x), _lengths(code, Value(A_GROUP, 0, [first, *others]) if others else first))


def _ravel(code: Arrays, x: Value, /) -> Value:
    return code.reshape(_array(x), [code.literal(-1)])


def _fill(code: Arrays, made: Value, number: Value) -> Value:
    """Nothing else has the array, so there is nothing to undo."""
    code.help("assign", made, code.convert(number, made.type.item), made.type.number)
    return made


def _eye(code: Arrays, count: Value, /) -> Value:
    n = code.as_index(count)
    made = code.zeros(NP_FLOAT.dtype, [n, n])
    diagonal = slice(None, None, code.arithmetic(operator.add, n, code.literal(1)))
    _fill(code, code.view(_ravel(code, made), [diagonal]), code.literal(1))
    return made


def _roll(code: Arrays, x: Value, shift: Value, /, axis: Value | None = None) -> Value:
    axes = _axes(x, axis)
    if len(axes) > 1:
        raise Unsupported("it rolls several axes")
    length, made = code.shape(x)[axes.start], code.copy_as(x, x.type.item, ITS_OWN_ORDER)
    cut = code.arithmetic(operator.mod, code.as_index(shift), length)
    rest, before = code.arithmetic(operator.sub, length, cut), [slice(None)] * axes.start
    for to, part in (slice(cut, None), slice(rest)), (slice(cut), slice(rest, None)):
        code.help("assign", code.view(made, [*before, to]), code.view(x, [*before, part]), -1)
    return made if axis and axis.type.kind != CONSTANT else code.view(made, [slice(None)])  # as NumPy's is


def _zeros(code: Arrays, shape: Value, /, dtype: Value | None = None) -> Value:
    return code.zeros(_item(dtype, float).dtype, _lengths(code, shape))


def _full(code: Arrays, shape: Value, number: Value, /) -> Value:
    if not number.type.is_number:
        raise Unsupported(f"it fills an array with {number.type}")
    return _fill(code, code.zeros(number.type.dtype, _lengths(code, shape)), number)


def _zeros_like(code: Arrays, x: Value, /, dtype: Value | None = None) -> Value:
    item = _item(dtype, _array(x).type.dtype)
    if x.type.ndim == 1:
        return code.zeros(item.dtype, code.shape(x))
    return _fill(code, code.copy_as(x, item, ITS_OWN_ORDER), code.literal(0))


def _ones(zeros: Rule) -> Rule:
    return lambda code, /, *args, **keywords: _fill(code, zeros(code, *args, **keywords), code.literal(1))


def _new_array(code: Arrays, x: Value, /, dtype: Value | None = None) -> Value:
    if x.type is not A_GROUP:
        return code.copy_as(x, _item(dtype, _array(x).type.dtype), ITS_OWN_ORDER)
    is_given = dtype is not None and (dtype.type.kind != CONSTANT or dtype.type.constant is not None)
    return code.of_numbers(x, _item(dtype, None).dtype if is_given else None)


_REDUCTIONS = {
    "sum": np.add,
    "prod": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
    "any": np.logical_or,
    "all": np.logical_and,
}
_METHODS_AND_ROUTINES: dict[str, Rule] = {
    **{name: _reduction(ufunc) for name, ufunc in _REDUCTIONS.items()},
    "mean": _mean,
    "var": _variance,
    "std": lambda code, /, *args, **keywords: code.ufunc(np.sqrt, _variance(code, *args, **keywords)),
    "argmax": _arg_extreme(True),
    "argmin": _arg_extreme(False),
    "dot": lambda code, x, y, /: code.product(x, y, True),
    "clip": _clip,
    "ravel": _ravel,
    "transpose": lambda code, x, /: code.transpose(_array(x)),
}

METHODS: dict[str, Rule] = {
    **_METHODS_AND_ROUTINES,
    **dict.fromkeys(
        ("conj", "conjugate"), lambda code, x, /: code.ufunc(np.conjugate, x) if x.type.form == "c" else x
    ),
    "copy": lambda code, x, /: code.copy_as(x, x.type.item, INTO_C_ORDER),
    "astype": lambda code, x, dtype, /: code.copy_as(x, _item(dtype, float), ITS_OWN_ORDER),
    "reshape": _reshape,
    "flatten": lambda code, x, /: code.copy_as(
        _ravel(code, METHODS["copy"](code, x)), x.type.item, INTO_C_ORDER
    ),
}

NUMPYS_UFUNCS = [
    each for each in vars(np).values() if type(each) is np.ufunc and each.nout == 1 and not each.signature
]
OUTERS: dict[Any, Rule] = {each: _outer(each) for each in NUMPYS_UFUNCS if each.nin == 2}

ROUTINES: dict[Any, Rule] = {
    **{getattr(np, name): rule for name, rule in _METHODS_AND_ROUTINES.items()},
    np.amax: METHODS["max"],
    np.amin: METHODS["min"],
    np.count_nonzero: _count,
    np.matmul: lambda code, x, y, /: code.product(x, y, False),
    np.linalg.norm: _norm,
    np.cross: _cross,
    np.outer: _outer(np.multiply),
    np.where: lambda code, condition, x, y, /: code.where(condition, x, y),
    np.real: lambda code, x, /: code.part(x, False),
    np.imag: lambda code, x, /: code.part(x, True),
    np.flip: _flip,
    np.roll: _roll,
    np.diff: _difference,
    np.eye: _eye,
    np.reshape: lambda code, x, shape, /: _reshape(code, x, shape),
    np.copy: lambda code, x, /: code.copy_as(x, _array(x).type.item, ITS_OWN_ORDER),
    np.array: _new_array,
    np.asarray: lambda code, x, /: x if x.type.kind == ARRAY else _new_array(code, x),
    np.zeros: _zeros,
    np.empty: _zeros,
    np.ones: _ones(_zeros),
    np.full: _full,
    np.zeros_like: _zeros_like,
    np.empty_like: _zeros_like,
    np.ones_like: _ones(_zeros_like),
}
