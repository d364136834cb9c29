"""Writes register code (csrc/loops/instructions.def), and joins branches that give values."""

import struct
from array import array
from collections.abc import Callable, Sequence
from typing import Any

from ..._core import loops as core
from .graph import Unsupported
from .values import (
    A_CHOICE,
    A_GROUP,
    ARRAY,
    CHARACTER,
    CONSTANT,
    OBJECT,
    Type,
    Value,
    type_for,
)

FUEL, RESERVE = 0, 1  # slots
KEPT, FIXED, TEMPORARY = range(3)  # their uses
STRIP_SLOTS, DATA, AXES = 16, 1, 4  # as in csrc/python/loops/strips.h

_OPCODES = {name: number for number, name in enumerate(core.instructions())}
_HELPERS = {name: number for number, name in enumerate(core.helpers().split())}
_FIELDS, _JUMP = 7, _OPCODES["jump"]
_MOST_CASES = 4


class Assembler:
    def __init__(self) -> None:
        self.code: list[int] = []
        self.args = array("i")
        self.labels: list[int] = []  # the instruction at each
        self.uses = bytearray(2)
        self.strips = array("i")
        self.kept: list[Any] = []  # objects that the code points to
        self.depth = 0  # in loops
        self.failure = -1  # the label for an instruction that fails
        self.constants: dict[Any, int] = {}  # slots, by an integer or the bytes of floats
        self._constant_types: dict[Any, Type] = {}

    # ---- Slots ----

    def slots(self, count: int = 1, use: int = KEPT) -> int:
        self.uses += bytes([use]) * count
        return len(self.uses) - count

    def strip(self) -> int:
        self.strips.append(self.slots(STRIP_SLOTS))
        return self.strips[-1]

    def room(self, type: Type, use: int = TEMPORARY) -> Value:
        return Value(type, self.strip() if type.kind == ARRAY else self.slots(1 + (type.form == "c"), use))

    def integer(self, number: int) -> int:
        slot = self.constants.get(number)
        return self.constants.setdefault(number, self.slots(1, FIXED)) if slot is None else slot

    def real(self, *numbers: float) -> int:
        bits = struct.pack(f"{len(numbers)}d", *numbers)
        slot = self.constants.get(bits)
        return self.constants.setdefault(bits, self.slots(len(numbers), FIXED)) if slot is None else slot

    def pointer(self, target: Any) -> int:
        self.kept.append(target)
        return self.integer(id(target))

    def type_with(self, code: int, value: Any) -> Type:
        if code != CONSTANT:
            return type_for(code)
        key = value if type(value) is bytes else id(value)
        return self._constant_types.get(key) or self._constant_types.setdefault(key, Type(code, value))

    def literal(self, value: Any) -> Value:
        kind = self.type_with(core.type_of(value), value)
        if kind.kind == OBJECT:
            raise Unsupported(
                "it has an integer of over 64 bits" if type(value) is int else f"it has {value!r}"
            )
        if kind.kind == CHARACTER:
            return Value(kind, self.integer(ord(value)))
        if not kind.is_number:
            return Value(kind, self.pointer(kind.constant if kind.kind == CONSTANT else value))
        if kind.form == "c":
            return Value(kind, self.real(value.real, value.imag), value)
        return Value(kind, self.real(value) if kind.form == "f" else self.integer(int(value)), value)

    def image(self) -> bytearray:
        """The slots as a run first finds them."""
        image = bytearray(8 * len(self.uses))
        for key, slot in self.constants.items():
            bits = key if type(key) is bytes else struct.pack("Q", key & (2**64 - 1))
            image[8 * slot : 8 * slot + len(bits)] = bits
        return image

    # ---- Instructions ----

    def emit(self, name: str, a: int = 0, b: int = 0, c: int = 0, d: int = 0, label: int = -1) -> None:
        self.code += _OPCODES[name], a, b, c, d, label, self.depth

    def compute(self, name: str, b: int, c: int = 0, d: int = 0, label: int = -1) -> int:
        """An instruction whose result goes to a new temporary."""
        slot = len(self.uses)
        self.uses.append(TEMPORARY)
        self.code += _OPCODES[name], slot, b, c, d, label, self.depth
        return slot

    def fail_if(self, name: str, a: int, b: int) -> None:
        self.emit(name, a, b, label=self.failure)

    def help(self, name: str, *args: int | Value) -> None:
        """A value stands for its slot."""
        self.emit("help", _HELPERS[name], len(self.args), label=self.failure)
        for each in args:
            if isinstance(each, Value):
                if each.type.is_own and each.type.ndim and name != "hold":
                    raise Unsupported("it takes more than an element of an ndx array")
                for slot in range(each.slot, each.slot + 1 + (each.type.form == "c")):
                    if self.uses[slot] == TEMPORARY:
                        self.uses[slot] = KEPT
                self.args.append(each.slot)
            else:
                self.args.append(each)

    def label(self) -> int:
        self.labels.append(-1)
        return len(self.labels) - 1

    def jump(self, label: int) -> None:
        self.code += _JUMP, 0, 0, 0, 0, label, self.depth

    def place(self, label: int) -> None:
        here = len(self.code) // _FIELDS
        if here and self.code[-_FIELDS] == _JUMP and self.code[-2] == label and here not in self.labels:
            del self.code[-_FIELDS:]
            here -= 1
        self.labels[label] = here

    def copy(self, slot: int, value: Value) -> None:
        kind = value.type
        if kind.kind <= OBJECT or kind.kind > CONSTANT:
            raise Unsupported(f"it keeps {kind}")
        if kind.home == 2:
            self.help("hold", slot, value)
        elif slot != value.slot:
            self.emit("float_move" if kind.home else "move", slot, value.slot)
            if kind.form == "c":
                self.emit("float_move", slot + 1, value.slot + 1)

    def detached(self, x: Value) -> Value:
        """Where no assignment changes it."""
        made = self.room(x.type)
        self.copy(made.slot, x)
        return made

    # ---- Values of several types ----

    def split(self, action: Callable[..., object], values: Sequence[Value]) -> None:
        """Branches on the choices among the values. `action` gets plain ones, and must end in a jump."""
        for k, value in enumerate(values):
            if value.type is A_CHOICE:
                for number, case in enumerate(value.known):
                    other = self.label()
                    if case is not value.known[-1]:
                        self.emit("if_unequal", value.slot, self.integer(number), label=other)
                    self.split(action, [*values[:k], case, *values[k + 1 :]])
                    self.place(other)
                return
        action(*values)

    def each(self, function: Callable[..., Value], *values: Value) -> Value:
        """`function` of the values, whichever types they have."""
        for value in values:
            if value.type is A_CHOICE:
                joint = Joint(self)
                self.split(lambda *plain: joint.arrive(function(*plain)), values)  # noqa: B023
                return joint.close()
        return function(*values)


class Joint:
    """Where branches meet, each with a value."""

    def __init__(self, assembler: Assembler) -> None:
        self._code = assembler
        self._end, self._number = assembler.label(), assembler.slots(1, TEMPORARY)
        self._cases: dict[Type, Value] = {}
        self._parts: list[Joint] = []

    def _put(self, value: Value) -> None:
        code, count = self._code, len(value.known) if value.type is A_GROUP else 0
        if value.type is A_CHOICE:
            end = code.label()
            code.split(lambda case: (self._put(case), code.jump(end)), [value])  # type: ignore[func-returns-value]
            code.place(end)
        elif count and not self._cases and len(self._parts) in (0, count):
            self._parts = self._parts or [Joint(code) for _ in value.known]
            for part, item in zip(self._parts, value.known, strict=True):
                part._put(item)
        else:
            case = self._cases.get(value.type) or self._cases.setdefault(value.type, code.room(value.type))
            if self._parts or len(self._cases) > _MOST_CASES:
                raise Unsupported("a value may be of too many types")
            code.copy(case.slot, value)
            code.emit("move", self._number, code.integer(list(self._cases).index(value.type)))

    def arrive(self, value: Value) -> None:
        self._put(value)
        self._code.jump(self._end)

    def close(self) -> Value:
        self._code.place(self._end)
        if self._parts:
            return Value(A_GROUP, 0, [part.close() for part in self._parts])
        if not self._cases:
            raise Unsupported("it calls a function that never returns in compiled code")
        cases = list(self._cases.values())
        return cases[0] if len(cases) == 1 else Value(A_CHOICE, self._number, cases)
