"""Arithmetic on Python's numbers and NumPy's scalars, each by its own rules.

Code computes the usual case, and fails in any other, for Python to do: an integer that outgrows 64 bits, or
anything that raises. What has no instructions here is *applied*: the object's own method computes it.
"""

import operator
import platform
import sys
from collections.abc import Callable
from typing import Any

from ..._core import loops as core
from ..._core import ufunc as core_ufunc
from .assembler import AXES, Assembler
from .graph import Unsupported
from .values import (
    ARRAY,
    CHARACTER,
    CONSTANT,
    NP_COMPLEX,
    NP_FLOAT,
    NP_INT,
    NP_UINT,
    PY_BOOL,
    PY_COMPLEX,
    PY_FLOAT,
    PY_INT,
    TEXT,
    Type,
    Value,
    result_type,
)

Operator = Callable[..., Any]

FUNCTIONS = {name: number for number, name in enumerate(core.functions())}

_ARITHMETIC = {operator.add: "add", operator.sub: "subtract", operator.mul: "multiply"}
_OF_FLOATS = _ARITHMETIC | {operator.truediv: "divide"}
_OF_BITS = {operator.and_: "bit_and", operator.or_: "bit_or", operator.xor: "bit_xor"}
_DIVISIONS = {operator.floordiv: "floor_divide", operator.mod: "remainder"}
_UNSIGNED_DIVISIONS = {operator.floordiv: "unsigned_divide", operator.mod: "unsigned_remainder"}
_EXACT_IN_A_DOUBLE = 2**53
# Elsewhere, the compilers of Python and NumPy may have fused the steps of a complex product.
_PLAIN_COMPLEX_PRODUCTS = platform.machine().lower() in ("x86_64", "amd64")
_MIXES_REAL_AND_COMPLEX = sys.version_info >= (3, 14)


class Numbers(Assembler):
    # ---- Conversions ----

    def _guard_exact(self, x: Value) -> None:
        """Fails for an integer that a double may not hold."""
        if (
            x.type.form in "iu"
            and x.type.dtype.itemsize == 8
            and not (x.known is not None and abs(x.known) < 2**53)
        ):
            offset = self.compute("add", x.slot, self.integer(_EXACT_IN_A_DOUBLE))
            self.fail_if("if_unsigned_less", self.integer(2 * _EXACT_IN_A_DOUBLE), offset)

    def _as_integer(self, x: Value, to: Type) -> int:
        source, slot = x.type, x.slot
        if source.form == "f":
            source, slot = NP_INT, self.compute("to_integer", slot, label=self.failure)
        if (
            source.form == "b"
            or source.dtype is to.dtype
            or (x.type.form == "i" and x.known is not None and 0 <= x.known < 128)
        ):
            return slot
        if "u" in (source.form, to.form) and source.dtype.kind + to.dtype.kind != "uu":
            self.fail_if("if_less", slot, self.integer(0))
        size, own = to.dtype.itemsize, source.dtype.itemsize
        if size < 8 and not (own < size and source.dtype.kind in (to.dtype.kind, "u")):
            self.fail_if("if_unequal", self.compute("narrow", slot, to.number), slot)
        return slot

    def _as_float(self, x: Value, is_single: bool) -> int:
        source, slot = x.type, x.slot
        if source.form != "f":
            if source.form == "u":
                self.fail_if("if_less", slot, self.integer(0))
            if is_single and not source.is_python:  # which NumPy rounds once
                self._guard_exact(x)
            slot = self.compute("to_float", slot) if x.known is None else self.real(x.known)
        return self.compute("to_single", slot) if is_single and not source.is_single else slot

    def pair(self, kind: Type, real: int, imaginary: int) -> Value:
        made = self.room(kind)
        self.emit("to_single" if kind.is_single else "float_move", made.slot, real)
        self.emit("to_single" if kind.is_single else "float_move", made.slot + 1, imaginary)
        return made

    def convert(self, x: Value, to: Type) -> Value:
        """As an item of an array would be set. It fails for a number that is out of range."""
        source = x.type
        if source is to:
            return x
        if not source.is_number or (source.form == "c" and to.form not in "cb"):
            raise Unsupported(f"it takes {source} for {to}")
        if to.form == "f":
            return Value(to, self._as_float(x, to.is_single))
        if to.form == "c":
            if source.form == "c":
                return self.pair(to, x.slot, x.slot + 1)
            return self.pair(to, self._as_float(x, to.is_single), self.real(0))
        if to.form == "b" and source.form != "b":
            return self.flag(to, lambda label: self.branch_on(x, label, False))
        return Value(to, self._as_integer(x, to))

    def as_index(self, x: Value) -> Value:
        if x.type is PY_INT:
            return x
        return self.each(self._as_index, x)

    def _as_index(self, x: Value) -> Value:
        if not x.type.is_number or x.type.form not in "iu":
            raise Unsupported(f"it takes {x.type} for a position or a count")
        return self.convert(x, PY_INT)

    def apply(self, function: Callable[..., Any], *args: Value) -> Value:
        """A call of a function that is written in C, and has no side effect."""
        if len(args) > 4 or not all(
            x.type.is_number or x.type.kind in (CHARACTER, TEXT, CONSTANT) for x in args
        ):
            raise Unsupported(
                f"it applies `{function.__name__}` to {' and '.join(str(x.type) for x in args)}"
            )
        if any(x.type.is_own for x in args) or type(function) is core_ufunc:
            # Only these are sure not to be refused, and so handed to NumPy by Python code.
            if type(function) is not core_ufunc and function not in (operator.pow, *_DIVISIONS):
                raise Unsupported(f"it applies `{function.__name__}` to a scalar of ndx's")
            if any(x.type.form != "f" and x.known not in range(128) for x in args):
                raise Unsupported(f"it applies ndx's `{function.__name__}` to other numbers than floats")
        made = self.room(result_type(function, *(x.type for x in args)))
        typed: list[Any] = [part for x in args for part in (x, x.type.bare)]
        self.help("apply", made, made.type.bare, self.pointer(function), len(args), *typed)
        return made

    def call(self, name: str, x: int, y: int | None = None) -> int:
        return self.compute("call", x, x if y is None else y, FUNCTIONS[name], self.failure)

    def guard_finite(self, slot: int) -> None:
        difference = self.compute("float_subtract", slot, slot)
        self.fail_if("if_float_unequal", difference, difference)

    # ---- Operators ----

    def arithmetic(self, op: Operator, x: Value, y: Value) -> Value:
        if not x.type.is_number or not y.type.is_number:
            raise Unsupported(f"it applies `{op.__name__}` to {x.type} and {y.type}")
        kind = result_type(op, x.type, y.type)
        if x.known is not None and y.known is not None and op in _ARITHMETIC:
            return self.literal(op(x.known, y.known))
        if kind.form == "c":
            return self._of_complex(op, kind, x, y) or self.apply(op, x, y)
        slot = (self._of_floats if kind.form == "f" else self._of_integers)(op, kind, x, y)
        return self.apply(op, x, y) if slot is None else Value(kind, slot)

    def _of_floats(self, op: Operator, kind: Type, x: Value, y: Value) -> int | None:
        # For scalars of other types NumPy calls its ufunc, whose power may have other bits.
        is_own = kind is PY_FLOAT or (kind is NP_FLOAT and NP_FLOAT in (x.type, y.type))
        if op not in _OF_FLOATS and not is_own:
            return None
        if kind is PY_FLOAT and x.type.form != "f" != y.type.form:
            self._guard_exact(x), self._guard_exact(y)  # type: ignore[func-returns-value]
        a, b = self._as_float(x, kind.is_single), self._as_float(y, kind.is_single)
        if op not in _OF_FLOATS:
            return self.call(_DIVISIONS.get(op) or ("square" if y.known == 2 else "pow"), a, b)
        if op is operator.truediv and kind is PY_FLOAT and not y.known:
            self.fail_if("if_float_equal", b, self.real(0))
        slot = self.compute("float_" + _OF_FLOATS[op], a, b)
        return self.compute("to_single", slot) if kind.is_single else slot

    def _of_integers(self, op: Operator, kind: Type, x: Value, y: Value) -> int | None:
        if (kind.form == "b" and op not in _OF_BITS) or (op is operator.pow and y.known not in range(1, 65)):
            return None
        a, b = self._as_integer(x, kind), self._as_integer(y, kind)
        checked, failure = ("checked_", self.failure) if kind is PY_INT else ("", -1)
        if op in _ARITHMETIC:
            slot = self.compute(checked + _ARITHMETIC[op], a, b, 0, failure)
        elif op in _OF_BITS:
            return self.compute(_OF_BITS[op], a, b)
        elif op in _DIVISIONS:
            return self._divide(op, kind, a, b, y.known)
        elif op is operator.pow:
            slot = a
            for bit in bin(y.known)[3:]:
                slot = self.compute(checked + "multiply", slot, slot, 0, failure)
                slot = self.compute(checked + "multiply", slot, a, 0, failure) if bit == "1" else slot
        else:
            slot = self._shift(op, kind, a, b, y.known)
        return self.wrapped(kind, slot)

    def wrapped(self, kind: Type, slot: int) -> int:
        return slot if kind.dtype.itemsize == 8 else self.compute("narrow", slot, kind.number)

    def _divide(self, op: Operator, kind: Type, a: int, b: int, divisor: int | None) -> int:
        if divisor and divisor > 0 and divisor.bit_count() == 1:
            if op is operator.mod:
                return self.compute("bit_and", a, self.integer(divisor - 1))
            shift = divisor.bit_length() - 1
            return self._shift(operator.rshift, kind, a, self.integer(shift), shift)
        return self.compute(
            (_UNSIGNED_DIVISIONS if kind.form == "u" else _DIVISIONS)[op], a, b, 0, self.failure
        )

    def _shift(self, op: Operator, kind: Type, a: int, b: int, count: int | None) -> int:
        if count not in range(64):
            self.fail_if("if_unsigned_less", self.integer(63), b)
        if op is operator.rshift:
            return self.compute("unsigned_shift_right" if kind.form == "u" else "shift_right", a, b)
        slot = self.compute("shift_left", a, b)
        if kind is PY_INT:
            self.fail_if("if_unequal", self.compute("shift_right", slot, b), a)
        return slot

    def _product(self, kind: Type, x: int, y: int) -> Value:
        ac, bd = self.compute("float_multiply", x, y), self.compute("float_multiply", x + 1, y + 1)
        real = self.compute("float_subtract", ac, bd)
        ad, bc = self.compute("float_multiply", x, y + 1), self.compute("float_multiply", x + 1, y)
        self.fail_if("if_float_unequal", real, real)  # from which some versions recover an infinity
        return self.pair(kind, real, self.compute("float_add", ad, bc))

    def _power(self, z: Value, exponent: int) -> Value:
        made = self.literal(1 + 0j)
        for bit in range(exponent.bit_length()):
            z = self._product(PY_COMPLEX, z.slot, z.slot) if bit else z
            made = self._product(PY_COMPLEX, made.slot, z.slot) if exponent >> bit & 1 else made
        return made

    def _quotient(self, x: int, y: int) -> Value:
        """Smith's method, as Python has it: through the ratio of the divisor's lesser part to its greater."""
        made, tall, end = self.room(PY_COMPLEX), self.label(), self.label()
        real, imaginary = (self.unary(operator.abs, Value(PY_FLOAT, part)).slot for part in (y, y + 1))
        self.emit("if_float_less", real, imaginary, label=tall)
        for k, label in enumerate((tall, end)):
            ratio = self.compute("float_divide", y + 1 - k, y + k)
            divisor = self.compute("float_add", y + k, self.compute("float_multiply", y + 1 - k, ratio))
            a, b = (self.compute("float_multiply", part, ratio) for part in (x, x + 1))
            terms = ((x, b), (x + 1, a)) if k == 0 else ((a, x + 1), (b, x))
            for part, (p, q) in enumerate(terms):
                name = "float_subtract" if part else "float_add"
                self.emit("float_divide", made.slot + part, self.compute(name, p, q), divisor)
            self.jump(end)
            self.place(label)
        return made

    def _finite(self, z: Value) -> Value:
        self.guard_finite(self.compute("float_add", z.slot, z.slot + 1))
        return z

    def _of_complex(self, op: Operator, kind: Type, x: Value, y: Value) -> Value | None:
        is_mixed = x.type.form != y.type.form
        if kind.is_single or (
            kind is PY_COMPLEX and is_mixed and _MIXES_REAL_AND_COMPLEX and op is not operator.pow
        ):
            return None
        multiplies = _PLAIN_COMPLEX_PRODUCTS and (kind is PY_COMPLEX or NP_COMPLEX in (x.type, y.type))
        if kind is PY_COMPLEX and multiplies:
            if op is operator.pow and x.type is kind and y.type is PY_INT and y.known in range(1, 17):
                return self._finite(self._power(x, y.known))
            if op is operator.truediv:
                return self._finite(self._quotient(self.convert(x, kind).slot, self.convert(y, kind).slot))
        if op not in _ARITHMETIC or (op is operator.mul and not multiplies):
            return None
        a, b = self.convert(x, kind).slot, self.convert(y, kind).slot
        if op is operator.mul:
            return self._product(kind, a, b)
        name = "float_" + _ARITHMETIC[op]
        return self.pair(kind, self.compute(name, a, b), self.compute(name, a + 1, b + 1))

    def unary(self, op: Operator, x: Value) -> Value:
        """`-`, `+`, `~` or `abs`"""
        kind = x.type
        if not kind.is_number or (kind is PY_BOOL and op is operator.invert):
            raise Unsupported(f"it applies `{op.__name__}` to {kind}")
        made = result_type(op, kind)
        if x.known is not None:
            return self.literal(op(x.known))
        if kind.form == "c" and op is operator.abs and not kind.is_single:
            return Value(made, self.call("hypot", x.slot, x.slot + 1))
        if kind.form == "b" and op is operator.invert:
            return Value(kind, self.compute("bit_xor", x.slot, self.integer(1)))
        if kind.form in "bc":
            return self.apply(op, x)
        if op is operator.pos or (op is operator.abs and kind.form == "u"):
            return x
        if kind.form == "f":
            bits = self.integer(2**63 - 1) if op is operator.abs else self.real(-0.0)
            return Value(kind, self.compute("float_and" if op is operator.abs else "float_xor", x.slot, bits))
        sign = (
            self.compute("shift_right", x.slot, self.integer(63)) if op is operator.abs else self.integer(-1)
        )
        slot = self.compute("bit_xor", x.slot, sign)
        if op is not operator.invert:
            slot = self.compute(
                "checked_subtract" if kind is PY_INT else "subtract", slot, sign, 0, self.failure
            )
        return Value(kind, self.wrapped(kind, slot))

    # ---- Conditions. Each jumps to `label` if its truth is `when`. ----

    def flag(self, kind: Type, jump_if_false: Callable[[int], object]) -> Value:
        made, end = self.room(kind), self.label()
        self.emit("move", made.slot, self.integer(0))
        jump_if_false(end)
        self.emit("move", made.slot, self.integer(1))
        self.place(end)
        return made

    def length(self, x: Value) -> Value:
        if x.type.kind == ARRAY:
            return Value(PY_INT, x.slot + AXES)
        if x.type.kind != TEXT:
            raise Unsupported(f"it takes the length or the truth of {x.type}")
        made = self.room(PY_INT)
        self.help("length", made, x)
        return made

    def branch_on(self, x: Value, label: int, when: bool) -> None:
        kind = x.type
        if x.known is not None and kind.is_number:
            if bool(x.known) == when:
                self.jump(label)
        elif kind.kind == CONSTANT and kind.constant is None:
            if not when:
                self.jump(label)
        elif kind.kind == ARRAY:
            raise Unsupported("it takes the truth of an array")
        elif kind.form == "f":
            self.emit("if_float_unequal" if when else "if_float_equal", x.slot, self.real(0), label=label)
        else:
            x = self.apply(operator.truth, x) if kind.form == "c" else x if kind.is_number else self.length(x)
            self.emit("if_unequal" if when else "if_equal", x.slot, self.integer(0), label=label)

    def comparison_type(self, op: Operator, x: Value, y: Value) -> Type:
        return result_type(op, x.type, y.type) if x.type.is_number and y.type.is_number else PY_BOOL

    def compare(self, op: Operator, x: Value, y: Value, label: int, when: bool) -> None:
        forms = x.type.form + y.type.form
        is_direct = x.type.is_number and y.type.is_number and "c" not in forms
        if not is_direct and not x.type.kind == y.type.kind == CHARACTER:
            if x.type.is_number != y.type.is_number:
                raise Unsupported(f"it compares {x.type} with {y.type}")
            self.branch_on(self.apply(op, x, y), label, when)
            return
        if op is operator.gt or op is operator.ge:
            op, x, y = operator.lt if op is operator.gt else operator.le, y, x
        a, b, floats = x.slot, y.slot, "float_" * ("f" in forms)
        if floats:
            common = result_type(operator.add, x.type, y.type)
            if common is PY_FLOAT:
                self._guard_exact(x), self._guard_exact(y)  # type: ignore[func-returns-value]
            a, b = self._as_float(x, common.is_single), self._as_float(y, common.is_single)
        elif "u" in forms:
            a, b = self._as_integer(x, NP_UINT), self._as_integer(y, NP_UINT)
        if op is operator.eq or op is operator.ne:
            self.emit(
                f"if_{floats}{'equal' if (op is operator.eq) == when else 'unequal'}", a, b, label=label
            )
        elif floats:
            name = "less" if op is operator.lt else "at_most"
            self.emit(f"{'if' if when else 'unless'}_float_{name}", a, b, label=label)
        else:
            name = "unsigned_" * ("u" in forms) + ("less" if (op is operator.lt) == when else "at_most")
            self.emit(f"if_{name}", *((a, b) if when else (b, a)), label=label)
