"""What the compiler knows of a value: its type, and where it is."""

import contextvars
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core import loops as core
from ..._core.arrays import as_scalar
from .graph import Unsupported

# As in csrc/python/loops/values.h.
NOTHING, OBJECT, BOOL, INT, FLOAT, COMPLEX, SCALAR, CHARACTER, ARRAY, TEXT, LIST, TUPLE, CONSTANT = range(13)
# These last only within a statement: a tuple of values, and one value of several, whose number is in a slot.
GROUP, CHOICE = 13, 14
_OWN = 1 << 12

_SCALAR_TYPES = (
    np.bool_, np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64,
    np.float32, np.float64, np.complex64, np.complex128,
)  # fmt: skip
_DTYPES = {core.type_of(each(0)) >> 4: np.dtype(each) for each in _SCALAR_TYPES}
_DTYPE_NUMBERS = {dtype.char: number for number, dtype in _DTYPES.items()}
_OF_PYTHON = {BOOL: True, INT: 2, FLOAT: 0.5, COMPLEX: 0.5 + 0.5j}
_DESCRIPTIONS = {NOTHING: "an unset or computed name", TEXT: "text", CHARACTER: "text", LIST: "a list"}

_HUSH = contextvars.Context()
_HUSH.run(np.seterr, all="ignore")
core.set_hush(_HUSH.copy())


class Type:
    """There is one object for each, so they compare by identity."""

    def __init__(self, code: int, constant: Any = None) -> None:
        self.code, self.bare, self.constant = code, code & 0xFFFF, constant
        self.kind = kind = code & 15
        self.is_python, self.is_number = kind in _OF_PYTHON, BOOL <= kind <= SCALAR
        self.ndim, self.is_writable = code >> 8 & 7, bool(code >> 11 & 1)
        self.is_own = bool(
            code & _OWN
        )  # an array or a scalar of ndx's, which only has elements and arithmetic
        self.sample: Any = _OF_PYTHON.get(kind, {CHARACTER: "1", TEXT: "11"}.get(kind, constant))
        self.dtype: Any = None
        self.form = ""  # of a number, or an array's items: b, i, f, c, or u for uint64 alone
        if self.is_number or kind == ARRAY:
            self.dtype = np.dtype(type(self.sample)) if self.is_python else _DTYPES[code >> 4 & 15]
            self.number = _DTYPE_NUMBERS[self.dtype.char]
            self.form = "i" if self.dtype.kind == "u" and self.dtype.itemsize < 8 else self.dtype.kind
            self.is_single = self.dtype.char in "fF"
        if kind == SCALAR:
            self.sample = self.dtype.type(0.5 if self.form in "fc" else 2)
        # Which of a variable's homes holds it: that for integers and references, for floats, or for strips.
        self.home = 2 if kind == ARRAY else int(self.is_number and self.form in "fc")

    @functools.cached_property
    def item(self) -> "Type":
        """Of an array, a list, a tuple or text."""
        if self.kind == ARRAY:
            return type_for(scalar_type(self.dtype).code | self.code & _OWN)
        item = type_for(CHARACTER if self.kind == TEXT else self.code >> 16)
        if item.kind in (NOTHING, OBJECT, CONSTANT):
            raise Unsupported("it takes items that are not numbers or arrays")
        return item

    def __str__(self) -> str:
        if self.dtype is not None:
            name = f"{self.dtype} array" if self.ndim else type(self.sample).__name__
            return "ndx's " * self.is_own + name
        return _DESCRIPTIONS.get(self.kind, "a tuple" if self.kind in (TUPLE, GROUP) else "an object")


type_for = functools.cache(Type)
PY_BOOL, PY_INT, PY_FLOAT, PY_COMPLEX, A_GROUP, A_CHOICE = map(
    type_for, (BOOL, INT, FLOAT, COMPLEX, GROUP, CHOICE)
)


def _number_of(dtype: Any) -> int:
    if dtype.char not in _DTYPE_NUMBERS:
        raise Unsupported(f"it computes in {dtype}")
    return _DTYPE_NUMBERS[dtype.char]


def scalar_type(dtype: Any) -> Type:
    return type_for(SCALAR | _number_of(dtype) << 4)


def array_type(dtype: Any, ndim: int, is_writable: bool = True) -> Type:
    if ndim > 6:
        raise Unsupported("an array has more than 6 axes")
    return type_for(ARRAY | _number_of(dtype) << 4 | ndim << 8 | is_writable << 11)


NP_BOOL, NP_INT, NP_UINT, NP_FLOAT, NP_COMPLEX = (
    scalar_type(np.dtype(each)) for each in (np.bool_, np.int64, np.uint64, np.float64, np.complex128)
)


@functools.lru_cache(maxsize=4096)
def result_type(function: Callable[..., Any], *types: Type) -> Type:
    """What Python or NumPy gives for examples of these types, so the rules are their own."""
    for shift in (0, 1):  # into the domain of `acosh` and the like
        samples = [each.sample + shift if each.form == "f" else each.sample for each in types]
        samples = [as_scalar(x) if each.is_own else x for x, each in zip(samples, types, strict=True)]
        try:
            result = type_for(core.type_of(_HUSH.copy().run(function, *samples)))
        except (ArithmeticError, TypeError, ValueError):
            continue
        if result.is_number or result.kind == CHARACTER:
            return result
    name = getattr(function, "__name__", "a function")
    raise Unsupported(f"it applies `{name}` to {' and '.join(map(str, types))}")


class Value:
    """`known` is a literal's number, an object's or a tuple's place, or a group's or a choice's values."""

    __slots__ = ("known", "slot", "type")

    def __init__(self, type: Type, slot: int, known: Any = None) -> None:
        self.type, self.slot, self.known = type, slot, known
