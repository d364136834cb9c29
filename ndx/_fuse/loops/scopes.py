"""The variables of a loop, or of a function that is inlined in one."""

import ast
from typing import Any

from ..._rewriting.marks import in_scope
from .assembler import Joint
from .graph import BEGIN, NEXT, RUN, TEST, Graph, Node
from .places import FIELDS
from .values import Type, Value

# A variable goes by its name, by its text if it is an attribute, or by its number if it is a field of the
# iterator of a `for`: the loop's level times FIELDS, plus the field. An attribute that inlined functions
# assign goes by the complement of its place, which is negative.
Name = str | int
Types = dict[Name, Type]


def _parts(node: Node) -> list[Any]:
    field = {TEST: "test", BEGIN: "iter", NEXT: "target"}.get(node.kind)
    return [getattr(node.tree, field)] if field else [node.tree] * (node.kind == RUN)


class Usage:
    """Which variables a graph has, and which of them each node may come to read."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.attributes: list[ast.Attribute] = []  # that are assigned
        reads, writes = zip(*map(self._names, graph.nodes), strict=True)
        self.assigned: set[str] = set().union(*writes)
        live = [each & self.assigned for each in reads]
        changed = True
        while changed:
            changed = False
            for node in graph.nodes:
                k = node.index
                after = live[node.next.index] - writes[k] | live[node.other.index]
                if not after <= live[k]:
                    live[k] |= after
                    changed = True
        self._live = live
        self._lists: dict[int, list[Name]] = {}

    def _names(self, node: Node) -> tuple[set[str], set[str]]:
        reads: set[str] = set()
        writes: set[str] = set()
        for tree in in_scope(_parts(node)):
            kind = type(tree)
            if kind is ast.Name:
                (reads if type(tree.ctx) is ast.Load else writes).add(tree.id)
            elif kind is ast.AugAssign and type(tree.target) is ast.Name:
                reads.add(tree.target.id)
            elif kind is ast.Attribute and type(tree.ctx) is ast.Store:
                self.attributes.append(tree)
        return reads, writes

    def live(self, node: Node) -> list[Name]:
        if node.index not in self._lists:
            levels = [level for level, loop in enumerate(node.loops) if type(loop) is ast.For]
            fields = [k for level in levels for k in range(level * FIELDS, (level + 1) * FIELDS)]
            self._lists[node.index] = [*sorted(self._live[node.index]), *fields]
        return self._lists[node.index]


class Scope:
    def __init__(self, usage: Usage) -> None:
        self.usage = usage
        self.types: Types = {}  # of the variables, at the code that is being written
        self.homes: dict[Name, list[int]] = {}  # their slots, by `Type.home`; 0 until one is needed
        self.versions: dict[tuple[Any, ...], int] = {}  # a label for each node and set of types there
        self.waiting: list[tuple[Node, Types, int]] = []
        # Of an inlined function:
        self.caller: Scope | None = None
        self.function = -1  # its place
        self.code: Any = None
        self.arguments: dict[str, Value] = {}  # that it does not assign
        self.result: Joint | None = None
        self.depth = 0  # of its call, in loops
