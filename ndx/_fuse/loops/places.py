"""The places that one loop reads and assigns (csrc/python/loops/places.h)."""

import inspect
import struct
from types import CodeType
from typing import Any, NamedTuple

from .graph import Unsupported
from .values import LIST, NP_FLOAT, NP_INT, PY_FLOAT, PY_INT, TUPLE, Type

LOCAL, CELL, NAME, GLOBAL, TURNS, ATTRIBUTE, METHOD, ITEM = range(8)
FUNCTION, SELF, CODE, DEFAULT, ITS_GLOBAL, ITS_CELL = range(8, 14)

# The fields of a `for` loop's iterator (csrc/python/fuse/turns.h). A leaf has three, from LEAVES on.
FORM, LEFT, LEAVES, MOST_LEAVES = 0, 1, 2, 4
FIELDS = LEAVES + 3 * MOST_LEAVES

_MOST_PLACES = 256
_MIXABLE = PY_INT, PY_FLOAT, NP_INT, NP_FLOAT


class Place(NamedTuple):
    kind: int
    parent: int = -1
    number: int = 0
    name: str | None = None


def check_unmangled(name: str) -> str:
    if name.startswith("__") and not name.endswith("__"):
        raise Unsupported(f"it uses the private name `{name}`")
    return name


def _numbers_in(items: Any) -> set[Type]:
    """By a sample, of its items or of theirs."""
    rows = [each for each in items[:: len(items) // 8 + 1] if type(each) in (list, tuple)] or [items]
    kinds = {id(type(each)) for row in rows for each in row[:16] + row[:: len(row) // 16 + 1]}
    return {each for each in _MIXABLE if id(type(each.sample)) in kinds}


class Places:
    def __init__(self, code: CodeType, declared: frozenset[str]) -> None:
        self.all: list[Place] = []
        self.variables: set[int] = set()
        self.run: Any = None  # while compiling
        self._numbers: dict[Place, int] = {}
        self._seen: dict[int, tuple[int, Any]] = {}
        self._mixes: dict[int, set[Type]] = {}
        self._declared, self._cells = declared, {*code.co_cellvars, *code.co_freevars}
        self.is_function = bool(code.co_flags & inspect.CO_OPTIMIZED)
        # From Python 3.12, a comprehension's variable is here too, and may have a free variable's name.
        names = [*dict.fromkeys(code.co_varnames + code.co_cellvars), *code.co_freevars]
        self._locals = {name: k for k, name in enumerate(names)}

    def add(self, *fields: Any) -> int:
        place = Place(*fields)
        if place not in self._numbers:
            if len(self.all) == _MOST_PLACES:
                raise Unsupported("it has too many names")
            self._numbers[place] = len(self.all)
            self.all.append(place)
        return self._numbers[place]

    def of_name(self, name: str) -> int:
        """As the loop's own frame means it."""
        if name in self._declared or (self.is_function and name not in self._locals):
            return self.add(GLOBAL, -1, 0, name)
        if not self.is_function:
            return self.add(NAME, -1, 0, name)
        return self.add(CELL if name in self._cells else LOCAL, -1, self._locals[name], name)

    def peek(self, number: int) -> tuple[int, Any]:
        """The type and the object that are there now; Ellipsis if there is none."""
        if number not in self._seen:
            kind, parent, index, name = self.all[number]
            holder = self.peek(parent)[1] if parent >= 0 else ...
            self._seen[number] = self.run.peek(kind, holder, index, number in self.variables, name)
        return self._seen[number]

    def numbers_beside(self, item: Type) -> list[Type]:
        """That type of an item, and the others that are mixed with it in the lists and tuples seen so far."""
        for number, (code, items) in self._seen.items():
            if code & 15 in (LIST, TUPLE) and number not in self._mixes:
                self._mixes[number] = _numbers_in(items)
        mixed = set().union(*(mix for mix in self._mixes.values() if item in mix))
        return [item, *(each for each in _MIXABLE if each in mixed and each is not item)]

    def make_variable(self, number: int) -> None:
        self.variables.add(number)
        self._seen.pop(number, None)

    def look_at(self, run: Any) -> None:
        self.run = run
        self._seen.clear()
        self._mixes.clear()

    def rivals(self, used: set[int]) -> list[int]:
        """Pairs of a variable and another place that might be the same."""
        named = [(k, self.all[k].name) for k in used if self.all[k].name and self.all[k].kind != LOCAL]
        pairs = [
            (k, j)
            for k, name in named
            if k in self.variables
            for j, other in named
            if j != k and name == other
        ]
        return [k for pair in pairs for k in pair]

    def packed(self) -> bytes:
        return b"".join(
            struct.pack("iiiiP", kind, parent, index, k in self.variables, id(name))
            for k, (kind, parent, index, name) in enumerate(self.all)
        )
