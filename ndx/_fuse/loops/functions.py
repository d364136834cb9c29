"""The built-in functions, and those of `math` and NumPy, that compiled loops call without Python.

Each takes the assembler and then its own arguments, as values.
"""

import cmath
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import _core
from .arrays import Arrays
from .assembler import DATA, Joint
from .graph import Unsupported
from .numbers import FUNCTIONS
from .values import (
    A_GROUP,
    ARRAY,
    CHARACTER,
    CONSTANT,
    NP_BOOL,
    NP_FLOAT,
    NP_INT,
    PY_BOOL,
    PY_COMPLEX,
    PY_FLOAT,
    PY_INT,
    Type,
    Value,
    result_type,
    scalar_type,
)

Rule = Callable[..., Value]

_ROUNDINGS: dict[Any, int] = {round: 0, math.floor: 1, math.ceil: 2, math.trunc: 3}
_UFUNC_ROUNDINGS: dict[Any, int] = {np.rint: 0, np.floor: 1, np.ceil: 2, np.trunc: 3}


def _real(code: Arrays, x: Value) -> int:
    return code.convert(x, PY_FLOAT).slot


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


# ---- Numbers ----


def _extreme(beats: Callable[..., Any]) -> Rule:
    def choose(code: Arrays, best: Value, other: Value) -> Value:
        joint, keeps = Joint(code), code.label()
        code.compare(beats, other, best, keeps, False)
        joint.arrive(other)
        code.place(keeps)
        joint.arrive(best)
        return joint.close()

    def rule(code: Arrays, best: Value, second: Value, /, *others: Value) -> Value:
        for other in (second, *others):
            best = code.each(lambda x, y: choose(code, x, y), best, other)
        return best

    return rule


def _absolute(code: Arrays, x: Value, /) -> Value:
    return code.ufunc(np.absolute, x) if x.type.kind == ARRAY else code.unary(operator.abs, x)


def _conversion(to: Type) -> Rule:
    def rule(code: Arrays, x: Value, /) -> Value:
        if (
            x.type.is_number
            and not x.type.is_python
            and x.type.form in "iu"
            and not to.is_python
            and to.form in "iu"
        ):
            return Value(to, code.wrapped(to, x.slot))
        return code.convert(x, to)

    return rule


def _complex(code: Arrays, x: Value, y: Value | None = None, /) -> Value:
    return code.pair(PY_COMPLEX, _real(code, x), _real(code, y)) if y else code.convert(x, PY_COMPLEX)


def _rounding(function: Any) -> Rule:
    def rule(code: Arrays, x: Value, /, *digits: Value) -> Value:
        if x.type not in (PY_FLOAT, NP_FLOAT) or digits:
            return code.apply(function, x, *digits)
        return code.convert(Value(PY_FLOAT, code.compute("round", x.slot, _ROUNDINGS[function])), PY_INT)

    return rule


def _square_root(code: Arrays, x: Value, /) -> Value:
    slot = _real(code, x)
    code.fail_if("if_float_less", slot, code.real(0))
    return Value(PY_FLOAT, code.compute("square_root", slot))


def _is_nan(code: Arrays, x: Value, kind: Type = PY_BOOL, /) -> Value:
    slot = _real(code, x)
    return code.flag(kind, lambda label: code.emit("if_float_equal", slot, slot, label=label))


def _math(function: Any) -> Rule:
    name = function.__name__

    def rule(code: Arrays, /, *args: Value) -> Value:
        if any(x.type is NP_BOOL or (x.type.form == "c" and function.__module__ == "math") for x in args):
            raise Unsupported(f"it gives `{name}` a complex number or a bool")  # NumPy may warn of those
        if (
            function.__module__ == "math"
            and name in FUNCTIONS
            and name not in ("hypot", "remainder")
            and len(args) == 1 + (name == "pow")
        ):
            return Value(PY_FLOAT, code.call(name, *(_real(code, x) for x in args)))
        return code.apply(function, *args)

    return rule


def _length(code: Arrays, x: Value, /) -> Value:
    return code.literal(len(x.known)) if x.type is A_GROUP else code.length(x)


def _ordinal(code: Arrays, x: Value, /) -> Value:
    return Value(PY_INT, x.slot) if x.type.kind == CHARACTER else code.apply(ord, x)


def _divmod(code: Arrays, x: Value, y: Value, /) -> Value:
    return Value(A_GROUP, 0, [code.arithmetic(op, x, y) for op in (operator.floordiv, operator.mod)])


def _power(code: Arrays, x: Value, y: Value, modulus: Value | None = None, /) -> Value:
    return code.apply(pow, x, y, modulus) if modulus else code.arithmetic(operator.pow, x, y)


# ---- NumPy's ----


def _ufunc(ufunc: np.ufunc) -> Rule:
    def rule(code: Arrays, /, *args: Value) -> Value:
        if len(args) != ufunc.nin:
            raise Unsupported(f"it gives `{ufunc.__name__}` an `out`")
        x = args[0]
        if x.type in (PY_FLOAT, NP_FLOAT):
            if ufunc is np.sqrt:
                return Value(NP_FLOAT, code.compute("square_root", x.slot))
            if ufunc is np.absolute:
                return code.unary(operator.abs, Value(NP_FLOAT, x.slot))
            if ufunc in _UFUNC_ROUNDINGS:
                return Value(NP_FLOAT, code.compute("round", x.slot, _UFUNC_ROUNDINGS[ufunc]))
            if ufunc is np.isnan:
                return _is_nan(code, x, NP_BOOL)
        return code.ufunc(ufunc, *args)

    return rule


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


def _mean(code: Arrays, x: Value, /) -> Value:
    item = result_type(np.mean, _array(x).type.item)
    count = code.size(x)
    code.fail_if("if_equal", count.slot, code.integer(0))
    total = code.reduce(np.add, x, item, range(x.type.ndim), False)
    return code.convert(code.arithmetic(operator.truediv, total, Value(NP_INT, count.slot)), item)


def _arg_extreme(largest: bool) -> Rule:
    def rule(code: Arrays, x: Value, /) -> Value:
        made = code.room(NP_INT)
        code.help("arg_extreme", made, _array(x), largest)
        return made

    return rule


def _norm(code: Arrays, x: Value, /) -> Value:
    if _array(x, 1).type.form != "f":
        raise Unsupported(f"it takes the norm of {x.type}")
    x = code.copy_as(x, x.type.item, False)
    root = code.compute("square_root", code.product(x, x, True).slot)
    return code.convert(Value(NP_FLOAT, root), x.type.item)


def _outer(ufunc: np.ufunc) -> Rule:
    def rule(code: Arrays, x: Value, y: Value, /) -> Value:
        return code.ufunc(ufunc, code.view(_array(x, 1), [slice(None), None]), _array(y, 1))

    return rule


def _flip(code: Arrays, x: Value, /) -> Value:
    return code.view(x, [slice(None, None, code.literal(-1))] * _array(x).type.ndim)


def _filled(number: int) -> Rule:
    def rule(code: Arrays, shape: Value, /, dtype: Value | None = None) -> Value:
        lengths = [
            code.as_index(n) for n in (shape.known if shape.type is A_GROUP and shape.known else [shape])
        ]
        made = code.zeros(_item(dtype, float).dtype, lengths)
        if number:
            code.help("assign", made, code.convert(code.literal(number), made.type.item), made.type.number)
        return made

    return rule


def _zeros_like(code: Arrays, x: Value, /, dtype: Value | None = None) -> Value:
    return code.zeros(_item(dtype, _array(x, 1).type.dtype).dtype, code.shape(x))


def _from_items(code: Arrays, x: Value, /, dtype: Value | None = None) -> Value:
    if x.type is not A_GROUP:
        return code.copy_as(x, _item(dtype, _array(x).type.dtype), True)
    if not x.known or not all(each.type.is_number for each in x.known):
        raise Unsupported("it makes an array of other things than numbers")
    item = _item(dtype, np.result_type(*(each.type.dtype for each in x.known)))
    items = [code.convert(each, item) for each in x.known]
    made = code.zeros(item.dtype, [code.literal(len(items))])
    for k, each in enumerate(items):
        code.store(code.compute("add", made.slot + DATA, code.integer(k * item.dtype.itemsize)), each)
    return made


def _dot(code: Arrays, x: Value, y: Value, /) -> Value:
    return code.product(x, y, True)


_REDUCTIONS = {
    "sum": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "any": np.logical_or,
    "all": np.logical_and,
}

METHODS: dict[str, Rule] = {
    **{name: _reduction(ufunc) for name, ufunc in _REDUCTIONS.items()},
    "mean": _mean,
    "argmax": _arg_extreme(True),
    "argmin": _arg_extreme(False),
    "dot": _dot,
    "copy": lambda code, x, /: code.copy_as(x, x.type.item, False),
    "astype": lambda code, x, dtype, /: code.copy_as(x, _item(dtype, float), True),
}

_NUMPYS = [
    each for each in vars(np).values() if type(each) is np.ufunc and each.nout == 1 and not each.signature
]
_SCALAR_TYPES = [np.dtype(letter) for letter in "?bBhHiIfdFD"] + [np.dtype(np.int64), np.dtype(np.uint64)]

OUTERS: dict[Any, Rule] = {each: _outer(each) for each in _NUMPYS if each.nin == 2}
_RULES: dict[Any, Rule] = {
    **{f: _math(f) for module in (math, cmath) for f in vars(module).values() if type(f) is type(len)},
    **{each: _ufunc(each) for each in _NUMPYS},
    **{each.type: _conversion(scalar_type(each)) for each in _SCALAR_TYPES},
    **{type(each.sample): _conversion(each) for each in (PY_BOOL, PY_INT, PY_FLOAT)},
    **{each: _rounding(each) for each in _ROUNDINGS},
    **{getattr(np, name): METHODS[name] for name in (*_REDUCTIONS, "mean", "argmax", "argmin", "dot")},
    abs: _absolute,
    min: _extreme(operator.lt),
    max: _extreme(operator.gt),
    len: _length,
    ord: _ordinal,
    pow: _power,
    divmod: _divmod,
    complex: _complex,
    math.sqrt: _square_root,
    math.fabs: lambda code, x, /: code.unary(operator.abs, Value(PY_FLOAT, _real(code, x))),
    math.isnan: lambda code, x, /: _is_nan(code, x),
    np.amax: METHODS["max"],
    np.amin: METHODS["min"],
    np.matmul: lambda code, x, y, /: code.product(x, y, False),
    np.linalg.norm: _norm,
    np.outer: _outer(np.multiply),
    np.where: lambda code, condition, x, y, /: code.where(condition, x, y),
    np.flip: _flip,
    np.transpose: lambda code, x, /: code.transpose(_array(x)),
    np.copy: lambda code, x, /: code.copy_as(x, _array(x).type.item, True),
    np.array: _from_items,
    np.zeros: _filled(0),
    np.empty: _filled(0),
    np.ones: _filled(1),
    np.zeros_like: _zeros_like,
    np.empty_like: _zeros_like,
}


def rule_for(function: Any) -> Rule | None:
    if type(function) is not _core.ufunc:
        return _RULES.get(function)
    return lambda code, /, *args: code.apply(function, *args)


def takes_own(function: Any) -> bool:
    """Whether its rule holds for ndx's scalars. NumPy's functions would hand the call to ndx."""
    return type(function) is _core.ufunc or getattr(function, "__module__", "") in ("builtins", "math")
