"""Reads the items of lists and tuples straight from Python's objects, or else by a helper."""

import sys

import numpy as np

from .assembler import TEMPORARY
from .numbers import Numbers
from .values import A_CHOICE, LIST, NP_FLOAT, NP_INT, PY_FLOAT, PY_INT, TEXT, TUPLE, Type, Value, scalar_type

# An object's own fields come after its type. The first is a float's value, or a sequence's length.
_FIELDS = object.__basicsize__
_TYPE, _LISTS_ITEMS, _TUPLES_ITEMS, _DIGITS = _FIELDS - 8, _FIELDS + 8, tuple.__basicsize__, int.__basicsize__
_DIGIT = scalar_type(np.dtype(f"u{sys.int_info.sizeof_digit}"))
_CLASSES: dict[int, type] = {kind.code: type(kind.sample) for kind in (PY_INT, PY_FLOAT, NP_INT, NP_FLOAT)}
_CLASSES |= {LIST: list, TUPLE: tuple}


class Sequences(Numbers):
    def _field(self, address: int, offset: int, kind: Type = NP_INT) -> int:
        return self.compute(
            "float_load" if kind.home else "load",
            self.compute("add", address, self.integer(offset)),
            kind.number,
        )

    def length(self, x: Value) -> Value:
        return (
            Value(PY_INT, self._field(x.slot, _FIELDS)) if x.type.kind in (LIST, TUPLE) else super().length(x)
        )

    def _object_at(self, x: Value, key: Value) -> int:
        length, position = self.length(x).slot, key.slot
        if key.known is None or key.known < 0:
            is_negative = self.compute("shift_right", position, self.integer(63))
            position = self.compute("add", position, self.compute("bit_and", is_negative, length))
        self.fail_if("if_unsigned_at_most", length, position)
        offset = self.compute("shift_left", position, self.integer(3))
        if x.type.kind == TUPLE:
            return self._field(self.compute("add", x.slot, offset), _TUPLES_ITEMS)
        return self.compute(
            "load", self.compute("add", self._field(x.slot, _LISTS_ITEMS), offset), NP_INT.number
        )

    def _small_integer(self, item: int, other: int) -> int:
        """It goes to `other` if there is more than one digit."""
        field = self._field(item, _FIELDS)
        if sys.version_info < (3, 12):  # the number of digits, with the sign
            sign = field
            self.emit(
                "if_unsigned_less", self.integer(2), self.compute("add", field, self.integer(1)), label=other
            )
        else:  # eight times that number, and a code for the sign
            self.emit("if_unsigned_less", self.integer(15), field, label=other)
            sign = self.compute("subtract", self.integer(1), self.compute("bit_and", field, self.integer(3)))
        return self.compute("multiply", sign, self._field(item, _DIGITS, _DIGIT))

    def _read(self, made: Value, item: int, other: int) -> None:
        """It goes to `other` for an object of another type."""
        kind = made.type
        self.emit("if_unequal", self._field(item, _TYPE), self.integer(id(_CLASSES[kind.bare])), label=other)
        if kind is PY_INT:
            item = self._small_integer(item, other)
        elif kind.is_number:
            item = self._field(item, _FIELDS, kind)
        self.copy(made.slot, Value(kind, item))

    def get_item(self, x: Value, key: Value, kinds: list[Type]) -> Value:
        """It tries each type in turn. Several must all be among the usual numbers."""
        cases = [*map(self.room, kinds)]
        if x.type.kind == TEXT or kinds[0].bare not in _CLASSES:
            self.help("get_item", cases[0], kinds[0].bare, x, key)
            return cases[0]
        item, number, end = self._object_at(x, key), self.slots(1, TEMPORARY), self.label()
        if len(cases) == 1 and kinds[0] is not PY_INT:
            self._read(cases[0], item, self.failure)
            return cases[0]
        cases.sort(key=lambda case: case.type is PY_INT)  # last, for the helper to take a long one
        for k, case in enumerate(cases):
            other = self.label()
            self.emit("move", number, self.integer(k))
            self._read(case, item, other)
            self.jump(end)
            self.place(other)
        self.help("get_item", cases[-1], cases[-1].type.bare, x, key)
        self.place(end)
        return cases[0] if len(cases) == 1 else Value(A_CHOICE, number, cases)
