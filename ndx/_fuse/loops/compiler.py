"""Gives a site its programs (csrc/python/loops/program.h), an entry at a time, as they are needed."""

import ast
import struct
import time
from array import array
from types import CodeType
from typing import Any

from ..._core import loops as core
from .flow import Flow
from .graph import RUN, Node, Unsupported
from .places import ATTRIBUTE, FIELDS, FORM, LEAVES, LEFT, TURNS, Places, check_unmangled
from .scopes import Name, Scope, Types, Usage
from .values import CONSTANT, LIST, OBJECT, TUPLE, Type

_MOST_PROGRAMS, _SPARE_ENTRIES = 6, 24


def _guard(place: int, kind: Type, slot: int) -> bytes:
    return struct.pack("qqqP", place, kind.code, slot, id(kind.constant))


class _Draft(Flow):
    """A program that can still grow."""

    def __init__(self, places: Places, usage: Usage, variables: dict[Name, int]) -> None:
        super().__init__(places, Scope(usage))
        self.variables = variables  # their places
        self.attributes = {k: str(name) for name, k in variables.items() if places.all[k].kind == ATTRIBUTE}
        self.entries: dict[tuple[Any, ...], tuple[int, list[bytes]]] = {}
        self.program: Any = None

    def suits(self) -> bool:
        """Whether what the loop only reads has the types that this is for."""
        for place, known in self.invariants.items():
            code, value = self.places.peek(place)
            is_empty = code in (LIST, TUPLE) and code == known.type.bare
            if not is_empty and self.type_with(code, value) is not known.type:
                return False
        return True

    def _place_of(self, name: Name) -> int:
        if type(name) is not int:
            return self.variables[name]
        return ~name if name < 0 else self.places.add(TURNS, -1, name)

    def _types_at(self, node: Node) -> Types:
        def look(name: Name) -> Type:
            return self.type_with(*self.places.peek(self._place_of(name)))

        names = [*self.root.usage.live(node), *self.attributes.values()]
        types = {name: look(name) for name in names if type(name) is str or name % FIELDS == FORM}
        for first, form in [(name, kind) for name, kind in types.items() if type(name) is int]:
            letters = (
                form.constant.decode().replace("(", "").replace(")", "") if form.kind == CONSTANT else ""
            )
            fields = [
                LEAVES + 3 * k + part
                for k, letter in enumerate(letters)
                for part in range(2 + (letter == "s"))
            ]
            types |= {first + field: look(first + field) for field in [LEFT] * bool(letters) + fields}
        return types

    def add_entry(self, node: Node) -> None:
        types = self.root.types = self._types_at(node)
        key = (node.index, *types.values())
        if key in self.entries:
            raise Unsupported("it assigns to something that it also knows by another name")
        label, self.depth, self.has_written = self.label(), 0, False
        self.place(label)
        guards = []
        for name, kind in types.items():
            has_slot = OBJECT < kind.kind < CONSTANT
            guards.append(
                _guard(self._place_of(name), kind, self.home(self.root, name, kind) if has_slot else 0)
            )
            field = name % FIELDS if type(name) is int else FORM
            if field == LEFT or (field >= LEAVES and (field - LEAVES) % 3 == 0):  # each turn changes these
                self.mark_assigned(name)
        self.entries[key] = label, guards
        self.go_to(node)
        self.drain()
        for index, label in self.exits.items():
            if self.labels[label] < 0:
                self.place(label)
                self.emit("exit", index)
        self.program = self._build()

    def _build(self) -> Any:
        for label, target in self.aliases.items():
            self.labels[label] = self.labels[target]
        guards = [_guard(place, x.type, x.slot) for place, x in self.invariants.items()]
        entries = array("i", [-1, 0, 0, len(guards)])
        for (index, *_), (label, own) in self.entries.items():
            entries.extend((index, self.labels[label], len(guards), len(own)))
            guards += own
        variables = array("i")
        for name, tag in self.tags.items():
            variables.extend((self._place_of(name), tag, *self.root.homes[name]))
        rivals = array("i", self.places.rivals({*self.invariants, *self.variables.values()}))
        kept = self.kept.copy(), self.places.all.copy(), [*self._constant_types.values()]
        tables = (
            array("i", self.code),
            self.args,
            self.uses,
            self.image(),
            self.places.packed(),
            b"".join(guards),
        )
        return core.Program(kept, self.labels, (*tables, entries, variables, self.strips, rivals))


class Compiler:
    def __init__(self, loop: Any, code: CodeType) -> None:
        self._loop, self._usage = loop, Usage(loop.graph)
        self._places = Places(code, loop.declared)
        self._drafts: list[_Draft] = []
        self._variables: dict[Name, int] = {
            name: self._places.of_name(check_unmangled(name)) for name in sorted(self._usage.assigned)
        }
        for each in self._usage.attributes:
            if (place := self._path(each)) is not None:
                self._variables[ast.unparse(each)] = place
        self._places.variables.update(self._variables.values())

    def _path(self, node: ast.expr) -> int | None:
        if type(node) is ast.Name:
            return self._places.of_name(node.id)
        parent = self._path(node.value) if type(node) is ast.Attribute else None
        return None if parent is None else self._places.add(ATTRIBUTE, parent, 0, node.attr)  # type: ignore[attr-defined]

    def _draft(self) -> _Draft:
        if (
            sum(len(each.entries) for each in self._drafts)
            > 2 * len(self._usage.graph.nodes) + _SPARE_ENTRIES
        ):
            raise Unsupported("its types keep changing")
        for draft in self._drafts:
            if draft.suits():
                return draft
        if len(self._drafts) == _MOST_PROGRAMS:
            raise Unsupported("its types keep changing")
        self._drafts.append(_Draft(self._places, self._usage, self._variables))
        return self._drafts[-1]

    def add_entry(self, run: Any, index: int) -> tuple[Any, ...]:
        start = time.perf_counter()
        self._places.look_at(run)
        try:
            self._draft().add_entry(self._usage.graph.nodes[index])
        finally:
            self._places.look_at(None)
        compiled = set().union(*(each.compiled for each in self._drafts))
        refused = {
            node: why for each in self._drafts for node, why in each.refused.items() if node.kind >= RUN
        }
        if self._usage.graph.nodes[index] in refused and index not in compiled:
            run.skip(index)
        self._loop.left_to_python = {
            node.tree.lineno: why for node, why in refused.items() if node.index not in compiled
        }
        self._loop.compiling_seconds += time.perf_counter() - start
        return tuple(each.program for each in self._drafts)
