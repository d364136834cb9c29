"""The pieces that rewritten syntax trees are made of, and the marks that are bound into their code.

A mark is a constant of the code object, so it needs no name that a program could see or shadow. A tree can
hold only literals, so it gets a placeholder, which is swapped once the tree is compiled. The roles of marks
are listed in ndx/_core/fuse.pyi.
"""

import ast
import functools
import os
from types import CodeType
from typing import Any, TypeVar

from .._core.fuse import Mark

Node = TypeVar("Node", bound=ast.AST)

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef
COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp

_SALT = os.urandom(8).hex()  # so that no text of the user's is taken for a placeholder
_LOAD, _MINUS = ast.Load(), ast.USub()
_shared_mark = functools.cache(Mark)


def new(kind: type[Node], at: Any, **fields: Any) -> Node:
    """A node with the place in the source of `at`, which is where its errors will point."""
    node = kind.__new__(kind)
    fields["lineno"], fields["end_lineno"] = at.lineno, at.end_lineno
    fields["col_offset"], fields["end_col_offset"] = at.col_offset, at.end_col_offset
    node.__dict__ = fields
    return node


def changed(node: Node, /, **fields: Any) -> Node:
    """A copy of a node, with other fields. Trees are shared, and never changed in place."""
    copy = type(node).__new__(type(node))
    copy.__dict__ = node.__dict__ | fields
    return copy


class _Branches(dict[type, tuple[str, ...]]):
    """For each kind of node, the fields that hold nodes of its scope, other than operators and contexts."""

    def __missing__(self, kind: Any) -> tuple[str, ...]:
        skipped = _ATOMS | {"body"} if kind in _SCOPES else _ATOMS
        self[kind] = () if kind in _LEAVES else tuple(each for each in kind._fields if each not in skipped)
        return self[kind]


_SCOPES = (*DEFINITIONS, ast.Lambda, ast.ClassDef)
_LEAVES = ast.Name, ast.Constant, ast.MatchSingleton, ast.alias, ast.Global, ast.Nonlocal
_ATOMS = frozenset({"ctx", "op", "ops", "attr", "arg", "kwd_attrs", "type_comment"})
BRANCHES = _Branches()


def in_scope(nodes: list[Any]) -> list[Any]:
    """The nodes, and all below them but the bodies of functions and classes, in no order."""
    found = nodes.copy()
    for node in found:
        for field in BRANCHES[type(node)]:
            value = getattr(node, field, None)
            if type(value) is list:
                found += filter(None, value)
            elif isinstance(value, ast.AST):
                found.append(value)
    return found


class Marks:
    """The marks of one tree."""

    def __init__(self) -> None:
        self._made: dict[frozenset[str], object] = {}
        self.gauges: list[Mark] = []

    def constant(self, role: str, at: Any, weight: int = 0, flags: str = "") -> ast.Constant:
        if role == "gauge":  # each keeps its own count
            self.gauges.append(Mark(role, 0, ""))
            return self.placeholder(self.gauges[-1], at)
        return self.placeholder(_shared_mark(role, weight, flags), at)

    def placeholder(self, mark: object, at: Any) -> ast.Constant:
        placeholder = frozenset({f"{_SALT} {id(mark)}"})  # which the compiler can fold with nothing
        self._made[placeholder] = mark
        return new(ast.Constant, at, value=placeholder)

    def apply(self, role: str, value: ast.expr, weight: int = 0, flags: str = "") -> ast.expr:
        """`mark[value]`"""
        mark = self.constant(role, value, weight, flags)
        return new(ast.Subscript, value, value=mark, slice=value, ctx=_LOAD)

    def ask(self, role: str, at: Any) -> ast.expr:
        """`-mark`"""
        return new(ast.UnaryOp, at, op=_MINUS, operand=self.constant(role, at))

    def is_asked(self, node: Any) -> bool:
        return type(node) is ast.UnaryOp and type(getattr(node.operand, "value", None)) is frozenset

    def statement(self, role: str, at: Any) -> ast.stmt:
        """`if -mark: pass`, since an interactive shell would print the value of a bare expression."""
        return new(ast.If, at, test=self.ask(role, at), body=[new(ast.Pass, at)], orelse=[])

    def bind(self, code: CodeType) -> CodeType:
        """The code with marks in place of their placeholders."""

        def bound(constant: object) -> object:
            if type(constant) is frozenset:
                return self._made.get(constant, constant)
            return self.bind(constant) if type(constant) is CodeType else constant

        constants = tuple(map(bound, code.co_consts))
        same = all(a is b for a, b in zip(constants, code.co_consts, strict=True))
        return code if same else code.replace(co_consts=constants)
