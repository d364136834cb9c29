"""Compiles a graph. Each node is compiled once for each set of types that reaches it, so a variable may
change its type, as a sum does that starts from 0.
"""

import ast
import functools
import inspect
import operator
import weakref
from types import CodeType, FunctionType
from typing import Any

from ..._rewriting.following import is_followed, module_of
from ..._rewriting.source import NoSource, definition_of
from .assembler import FUEL, RESERVE, Joint
from .graph import BEGIN, END, HEAD, LEAVE, RUN, TEST, Graph, Node, Unsupported
from .places import CODE, DEFAULT, FIELDS, FORM, FUNCTION, LEAVES, LEFT, METHOD, MOST_LEAVES, SELF, Places
from .scopes import Scope, Types, Usage
from .statements import Again, Statements
from .values import A_GROUP, LIST, NOTHING, PY_INT, TEXT, TUPLE, Value

_VERSIONS_FOR_A_NODE, _MOST_CALLERS, _MOST_INLINED_NODES = 8, 4, 80
_LONGEST_CALL = 1 << 26  # in fuel: an inlined loop cannot pause for Ctrl-C, so it fails
_NOT_INLINED = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_NOT_INLINED |= inspect.CO_VARARGS | inspect.CO_VARKEYWORDS

_usages: weakref.WeakKeyDictionary[CodeType, Usage] = weakref.WeakKeyDictionary()

Leaf = tuple[Value, Value, Value | None]  # a position, a step, and a sequence


def _usage_of(function: FunctionType) -> Usage:
    code = function.__code__
    if code not in _usages:
        if (
            code.co_flags & _NOT_INLINED
            or code.co_cellvars
            or not is_followed(code.co_filename, module_of(function))
        ):
            raise Unsupported("")
        try:
            tree = definition_of(function).node
        except NoSource:
            raise Unsupported("") from None
        body = tree.body if type(tree.body) is list else [ast.copy_location(ast.Return(tree.body), tree.body)]
        usage = Usage(Graph(body))
        if len(usage.graph.nodes) > _MOST_INLINED_NODES or not usage.assigned <= set(code.co_varnames):
            raise Unsupported("")
        _usages[code] = usage
    return _usages[code]


class Flow(Statements):
    def __init__(self, places: Places, scope: Scope) -> None:
        super().__init__(places, scope)
        self.exits: dict[int, int] = {}  # labels, by node
        self.compiled: set[int] = set()  # nodes
        self.refused: dict[Node, str] = {}
        self.aliases: dict[int, int] = {}  # labels that are where others are

    def exit(self, node: Node) -> int:
        return (
            self.exits[node.index]
            if node.index in self.exits
            else self.exits.setdefault(node.index, self.label())
        )

    def version(self, node: Node, types: Types) -> int:
        """The label of the node's code for these types, which is written later if it is new."""
        scope = self.scope
        names = scope.usage.live(node) + [*self.attributes.values()] * (scope is self.root)
        key: tuple[Any, ...] = (node, *map(types.get, names))
        if key not in scope.versions:
            if len(scope.versions) > _VERSIONS_FOR_A_NODE * len(scope.usage.graph.nodes):
                return self.exit(node) if scope is self.root else self.failure
            scope.versions[key] = self.label()
            live = {name: kind for name, kind in zip(names, key[1:], strict=True) if kind}
            scope.waiting.append((node, live, scope.versions[key]))
        return scope.versions[key]

    def go_to(self, node: Node) -> None:
        if self.has_written and self.scope is self.root:
            self.keep_writes()
        self.jump(self.version(node, self.scope.types))

    def _take_back(self, length: int, invariants: int) -> None:
        del self.code[length:]
        while len(self.invariants) > invariants:
            self.invariants.popitem()

    def drain(self) -> None:
        scope = self.scope
        while scope.waiting:
            node, types, label = scope.waiting.pop()
            scope.types = types.copy()
            self.place(label)
            self.depth = scope.depth + len(node.loops)
            if scope is self.root:
                self.failure, self.has_written, self.updated = self.exit(node), False, {}
            length, invariants = len(self.code), len(self.invariants)
            try:
                self._node(node)
                if scope is self.root:
                    self.compiled.add(node.index)
            except Again:
                if scope is not self.root:
                    raise
                self._take_back(length, invariants)
                scope.waiting.append((node, types, label))
            except Unsupported as error:
                self._take_back(length, invariants)
                self.jump(self.failure)
                if scope is self.root:
                    self.refused[node] = str(error)
                elif type(node.tree) is not ast.Raise:
                    raise

    def _node(self, node: Node) -> None:
        kind, scope = node.kind, self.scope
        if kind == RUN:
            self.statement(node.tree, functools.partial(self.go_to, node.next))
        elif kind == TEST:
            other = self.label()
            self.branch(node.tree.test, other, False)
            self._fork(other, node.other)
            self.go_to(node.next)
        elif kind == HEAD:
            self.emit("subtract", FUEL, FUEL, self.integer(node.weight))
            least = self.integer(-_LONGEST_CALL if scope.caller else 0)
            self.fail_if("if_less", FUEL, RESERVE if not scope.caller and len(node.loops) == 1 else least)
            self.go_to(node.next)
        elif kind == BEGIN:
            self._begin(node)
        elif kind == END:
            self.variable((len(node.loops) - 1) * FIELDS + FORM)  # or else there is an iterator to let go of
            self.go_to(node.next)
        elif kind > LEAVE:
            self._next(node)
        elif scope.result:
            scope.result.arrive(self.literal(None))
        else:
            self.jump(self.failure)

    def _fork(self, label: int, node: Node) -> None:
        """Has `label` lead to a node, and then goes on with the code at hand."""
        if not (self.has_written and self.scope is self.root):
            self.aliases[label] = self.version(node, self.scope.types)
            return
        further = self.label()
        self.jump(further)
        self.place(label)
        self.go_to(node)
        self.place(further)

    # ---- `for` ----

    def _range(self, args: list[Value]) -> tuple[Leaf, Value]:
        """Its leaf and its length, which may be negative."""
        start, stop, step = [self.literal(0), *args, self.literal(1)][len(args) > 1 :][:3]
        if step.known == 1:
            return (start, step, None), stop if start.known == 0 else self.arithmetic(
                operator.sub, stop, start
            )
        back = self.arithmetic(operator.sub, start, stop)
        if step.known == -1:
            return (start, step, None), back
        return (start, step, None), self.unary(operator.neg, self.arithmetic(operator.floordiv, back, step))

    def _callee_of(self, node: Any) -> Any:
        calls = type(node) is ast.Call and type(node.func) is ast.Name and not node.keywords and node.args
        return self.value(node.func).type.constant if calls else None

    def _source(self, node: Any, leaves: list[Leaf], counts: list[Value]) -> str:
        """Takes an iterable apart, as csrc/python/fuse/turns.h describes. Returns its form."""
        callee = self._callee_of(node)
        if callee is range and len(node.args) <= 3:
            leaf, count = self._range([self.as_index(self.value(each)) for each in node.args])
            leaves.append(leaf)
            counts.append(count)
            return "r"
        if callee is zip:
            return f"({''.join(self._source(each, leaves, counts) for each in node.args)})"
        if callee is enumerate and len(node.args) <= 2:
            start = self.literal(0) if len(node.args) == 1 else self.value(node.args[1])
            if start.type is not PY_INT or start.known is None or abs(start.known) > 2**61:
                raise Unsupported("`enumerate` starts from a variable")
            leaves.append((start, self.literal(1), None))
            return f"(r{self._source(node.args[0], leaves, counts)})"
        if callee is reversed and len(node.args) == 1:
            form = self._source(node.args[0], leaves, counts)
            if form not in "rs" or self._callee_of(node.args[0]) is reversed:
                raise Unsupported("it reverses an iterator")
            start, step, items = leaves.pop()
            last = self.arithmetic(operator.sub, self.length(items) if items else counts[-1], self.literal(1))
            start = self.arithmetic(operator.add, start, self.arithmetic(operator.mul, last, step))
            leaves.append((start, self.unary(operator.neg, step), items))
            return form
        items = self._written_out(node) or self.value(node)
        if not items.type.ndim and items.type.kind not in (LIST, TUPLE, TEXT):
            raise Unsupported(f"it goes through {items.type}")
        leaves.append((self.literal(0), self.literal(1), items))
        return "s"

    def _written_out(self, node: ast.expr) -> Value | None:
        """A tuple or a list of constants, none of which can be changed."""
        if type(node) not in (ast.Tuple, ast.List):
            return None
        try:
            items = tuple(ast.literal_eval(node))
            hash(items)
        except (ValueError, TypeError):
            return None
        return self.literal(items)

    def _begin(self, node: Node) -> None:
        leaves: list[Leaf] = []
        counts: list[Value] = []
        form, first = self._source(node.tree.iter, leaves, counts), len(node.loops) * FIELDS
        if len(leaves) > MOST_LEAVES or len(form) > 8 * MOST_LEAVES:
            raise Unsupported("it zips too much")
        self.set(first + FORM, self.literal(form.encode()))
        self.set(first + LEFT, counts[0] if counts else self.literal(2**63 - 1))
        for count in counts[1:]:
            shorter = self.label()
            self.compare(operator.le, self.variable(first + LEFT), count, shorter, True)
            self.set(first + LEFT, count)
            self.place(shorter)
        for field, x in enumerate((part for leaf in leaves for part in leaf), first + LEAVES):
            if x:
                self.set(field, x)
        self.go_to(node.next)

    def _next(self, node: Node) -> None:
        first, ended = (len(node.loops) - 1) * FIELDS, self.label()
        form, left = self.variable(first + FORM).type.constant.decode(), self.variable(first + LEFT)
        self.emit("if_at_most", left.slot, self.integer(0), label=ended)
        groups: list[list[Value]] = [[]]
        field = first + LEAVES
        for letter in form:
            if letter in "()":
                groups.append([]) if letter == "(" else groups[-2].append(Value(A_GROUP, 0, groups.pop()))
                continue
            x = self.variable(field)
            if letter == "s":
                items = self.variable(field + 2)
                self.emit("if_unsigned_at_most", self.length(items).slot, x.slot, label=ended)
                x = self.item(items, [x])
            groups[-1].append(x)
            field += 3
        self._fork(ended, node.other)

        def advance() -> None:
            self.emit("subtract", left.slot, left.slot, self.integer(1))
            for leaf in range(first + LEAVES, field, 3):
                position = self.variable(leaf).slot
                self.emit("add", position, position, self.variable(leaf + 1).slot)
            self.go_to(node.next)

        self.assign_all([node.tree.target], groups[0][0], advance)

    # ---- Inlining ----

    def _bind(self, scope: Scope, args: list[Value], keywords: dict[str, Value]) -> None:
        code = scope.code
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        if len(args) > code.co_argcount or not set(keywords) <= set(
            names[max(len(args), code.co_posonlyargcount) :]
        ):
            raise Unsupported("")
        given = dict(zip(names, args, strict=False)) | keywords
        for k, name in enumerate(names):
            x = given.get(name)
            if x is None and k < code.co_argcount:
                x = self.invariant(self.places.add(DEFAULT, scope.function, k - code.co_argcount))
            if x is None or x.type.kind == NOTHING:
                raise Unsupported("")
            if name in scope.usage.assigned:
                self.set(name, x)
            else:
                scope.arguments[name] = x

    def _inline(self, callee: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
        caller, place = self.scope, self.places.add(FUNCTION, callee.known)
        callers, outer = 0, caller
        while outer.caller:
            callers, outer = callers + (_MOST_CALLERS if outer.function == place else 1), outer.caller
        if self.invariant(place).type.kind == NOTHING or callers >= _MOST_CALLERS:
            raise Unsupported("")
        scope = Scope(_usage_of(self.places.peek(place)[1]))
        scope.caller, scope.function, scope.depth, scope.result = caller, place, self.depth, Joint(self)
        scope.code = self.invariant(self.places.add(CODE, place)).type.constant
        kind, owner, *_ = self.places.all[callee.known]
        # A method's object keeps its place, and so its attributes keep theirs.
        is_method = kind == METHOD
        bound = (
            Value(callee.type, 0, owner) if is_method else self.invariant(self.places.add(SELF, callee.known))
        )
        self.scope, self.undoes = scope, True
        try:
            self._bind(scope, [bound, *args] if bound.type.kind != NOTHING else args, keywords)
            self.go_to(scope.usage.graph.first)
            self.drain()
        finally:
            self.scope, self.undoes, self.depth = caller, caller is not self.root, scope.depth
        return scope.result.close()

    def inline(self, callee: Value, args: list[Value], keywords: dict[str, Value], text: ast.expr) -> Value:
        try:
            return self.each(lambda *plain: self._inline(callee, list(plain), keywords), *args)
        except Unsupported as error:
            raise Unsupported(
                f"it calls `{ast.unparse(text)}`" + f", where {error}" * bool(str(error))
            ) from None
