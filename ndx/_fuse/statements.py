"""The rewritten body of a function or a module.

Each stretch of statements without a loop stands twice, fused and light, behind a gauge
(csrc/python/fuse/gauge.h). A loop, and whatever holds one, stands once, so the code is about twice as long
however deep its loops are.
"""

import ast
import itertools
from collections.abc import Callable
from typing import Any

from .._rewriting.marks import DEFINITIONS, Marks, changed, in_scope, new
from .expressions import Expressions, can_gather, is_temporary, operations
from .loops.shell import Shells
from .variables import Variables

Block = list[ast.stmt]

_NONE = Variables()
_LOOPS = ast.For, ast.AsyncFor, ast.While
_DECLARATIONS = ast.Global, ast.Nonlocal


def _blocks_in(node: Any) -> list[Block]:
    if isinstance(node, (*DEFINITIONS, ast.ClassDef)):
        return []
    fields = node.__dict__
    clauses = [*fields.get("handlers", ()), *fields.get("cases", ())]
    return [fields[name] for name in ("body", "orelse", "finalbody") if name in fields] + [
        c.body for c in clauses
    ]


def _has_loop(node: ast.stmt) -> bool:
    return isinstance(node, _LOOPS) or any(_has_loop(each) for block in _blocks_in(node) for each in block)


def _declarations(block: Block) -> Block:
    inner = [each for node in block for part in _blocks_in(node) for each in _declarations(part)]
    return [node for node in block if isinstance(node, _DECLARATIONS)] + inner


def _is_preamble(index: int, node: ast.stmt) -> bool:
    """A docstring, or an import from __future__: these mean something else anywhere but at the top."""
    if type(node) is ast.Expr:
        return index == 0 and type(node.value) is ast.Constant and type(node.value.value) is str
    return type(node) is ast.ImportFrom and node.module == "__future__"


class Statements(Expressions):
    def __init__(self, marks: Marks, variables: Variables = _NONE, returns_boxes: bool = False) -> None:
        super().__init__(marks, variables)
        self._returns_boxes = returns_boxes
        self._repeats = True  # whether the code at hand may run more than once
        self._gauged = False  # whether a gauge has chosen it
        self._may_defer = returns_boxes  # whether a write in the code at hand may wait
        self._defers = False  # whether any has been let to
        self._ahead = 0  # operations from here to the end of the stretch
        self._shells = Shells(marks, self.light, may_pause=not returns_boxes)

    def function(self, body: Block) -> Block:
        declarations = _declarations(body)
        self._shells.declared = frozenset(n for d in declarations if type(d) is ast.Global for n in d.names)
        rewritten = self._block(body)
        if self.boxable:  # an exception must not carry boxes off in its frames
            unwind = [self.marks.statement("unwind", body[-1]), new(ast.Raise, body[-1])]
            handler = new(ast.ExceptHandler, body[-1], body=unwind)
            rewritten = [new(ast.Try, body[0], body=rewritten, handlers=[handler], orelse=[], finalbody=[])]
        if self._defers:
            rewritten = self._fenced(rewritten, body[-1], "finish")
        return declarations + rewritten

    def module(self, body: Block) -> Block:
        self._repeats = False
        top = sum(1 for _ in itertools.takewhile(lambda pair: _is_preamble(*pair), enumerate(body)))
        return body[:top] + _declarations(body) + self._block(body[top:])

    def light(self, node: Any) -> Any:
        if isinstance(node, ast.ClassDef):  # its declarations are its own
            return Expressions(self.marks, _NONE).light(node)
        return new(ast.Pass, node) if isinstance(node, _DECLARATIONS) else super().light(node)

    def _block(self, block: Block) -> Block:
        if self._gauged:
            return self._fused(block)
        result: Block = []
        for loops, group in itertools.groupby(block, _has_loop):
            stretch = list(group)
            if loops:
                result += self._fused(stretch)
                continue
            self._gauged = True
            fused = self._fused(stretch)
            self._gauged = False
            if self._repeats and any(type(node) in _WORTH_A_GAUGE for node in in_scope(stretch)):
                test, light = self.marks.ask("gauge", stretch[0]), [*map(self.light, stretch)]
                fused = [new(ast.If, stretch[0], test=test, body=fused, orelse=light)]
            result += fused
        return result

    def _fused(self, block: Block) -> Block:
        counts = [0 if _blocks_in(node) else operations([node]) for node in block]
        ahead, result = sum(counts), []
        for node, count in zip(block, counts, strict=True):
            self._ahead = ahead
            self.weigh(count)
            result += _FORMS.get(type(node), Statements._other)(self, node)
            ahead -= count
        return result

    def _header(self, node: ast.expr, fused: Callable[[ast.expr], ast.expr]) -> ast.expr:
        """The expression at the head of a compound statement."""
        self.weigh(operations([node]))
        return fused(node) if self._gauged or not self._repeats else self.gauged(node, fused)

    def _other(self, node: ast.stmt) -> Block:
        return [self.marks.statement("barrier", node), self.light(node)]

    def _bare(self, node: ast.stmt) -> Block:
        return [self.light(node)]

    # ---- Simple statements ----

    def _expression(self, node: ast.Expr) -> Block:
        return [changed(node, value=self.real(node.value))]

    def _return(self, node: ast.Return) -> Block:
        if node.value and self._returns_boxes and self.may_be_box(node.value):
            self.weigh(self._ahead + 2)  # the caller is likely to go on with it
            return [changed(node, value=self.marks.apply("return", self.value(node.value)))]
        return [changed(node, value=self.real(node.value))]

    def _keeps_box(self, target: ast.expr) -> bool:
        return type(target) is ast.Name and target.id in self.boxable

    def _write_flags(self, value: ast.expr) -> str:
        defers = self._may_defer and type(getattr(value, "value", None)) is not int  # that is mostly a count
        self._defers |= defers
        return "last" * is_temporary(value) + " defers" * defers

    def _assigned(self, targets: list[Any], value: Any) -> tuple[list[ast.expr], ast.expr]:
        first = targets[0]
        if all(map(self._keeps_box, targets)):
            self.weigh(self._ahead)
            return targets, self.value(value)
        if len(targets) == 1 and type(first) in (ast.Attribute, ast.Subscript):
            writes = type(first) is ast.Subscript and self.may_be_box(value)
            return [self.place(first, "use", self._write_flags(value) if writes else "")], self.value(value)
        unpacked = [each for each in targets if type(each) in (ast.Tuple, ast.List)]
        if targets == unpacked == [first] and all(map(self._keeps_box, first.elts)):
            kind, count = type(value), len(first.elts)
            self.weigh(self._ahead)
            if kind is ast.Tuple and len(value.elts) == count:
                return targets, self.sequence(value, "fresh")
            if kind is ast.Call:
                return targets, self.marks.apply("unpacked", self.call(value, "unpacked"))
            if (
                kind in (ast.ListComp, ast.GeneratorExp)
                and value.lineno == first.lineno
                and can_gather(value)
            ):
                role = "fresh" if kind is ast.ListComp else "spread"
                return targets, self.marks.apply(role, self.gathered(value, True), count)
        return [*map(self.place, targets)], (self.touched if unpacked else self.real)(value)

    def _assign(self, node: ast.Assign) -> Block:
        targets, value = self._assigned(node.targets, node.value)
        return [changed(node, targets=targets, value=value)]

    def _annotated(self, node: ast.AnnAssign) -> Block:
        if not node.value:
            return self._bare(node) if type(node.target) is ast.Name else self._other(node)
        [target], value = self._assigned([node.target], node.value)
        return [changed(node, target=target, value=value)]

    def _update(self, node: ast.AugAssign) -> Block:
        target, flags = node.target, self._write_flags(node.value)
        if type(target) is not ast.Name:
            return [changed(node, target=self.place(target, "update", flags), value=self.value(node.value))]
        hand = self.hand(changed(target, ctx=ast.Load()), "update", flags)
        value: ast.expr = new(ast.BinOp, node, left=hand, op=node.op, right=self.value(node.value))
        value = value if self._keeps_box(target) else self.marks.apply("real", value)
        return [new(ast.Assign, node, targets=[target], value=value)]

    def _delete(self, node: ast.Delete) -> Block:
        return [changed(node, targets=[*map(self.place, node.targets)])]

    def _raise(self, node: ast.Raise) -> Block:
        return [
            changed(
                node, exc=node.exc and self.escaped(node.exc), cause=node.cause and self.escaped(node.cause)
            )
        ]

    def _assert(self, node: ast.Assert) -> Block:
        return [changed(node, test=self.touched(node.test), msg=self.real(node.msg))]

    # ---- Compound statements ----

    def _if(self, node: ast.If) -> Block:
        test = self._header(node.test, self.touched)
        return [changed(node, test=test, body=self._block(node.body), orelse=self._block(node.orelse))]

    def _turn(self, body: Block) -> Block:
        outer, self._repeats = self._repeats, True
        rewritten = self._block(body)
        self._repeats = outer
        return rewritten

    def _while(self, node: ast.While) -> Block:
        if node.orelse:
            test = self.gauged(node.test, self.touched)
            body = self._turn(node.body)
            self._shells.add(node, body)
            return [changed(node, test=test, body=body, orelse=self._block(node.orelse))]
        # With the test inside, one gauge serves a whole turn.
        leave = new(
            ast.If, node, test=node.test, body=[new(ast.Pass, node.test)], orelse=[new(ast.Break, node.test)]
        )
        forever = new(ast.Constant, node.test, value=True)
        body = self._turn([leave, *node.body])
        self._shells.add(node, body)
        return [changed(node, test=forever, body=body)]

    def _for(self, node: ast.For) -> Block:
        items = self._header(node.iter, self.value)
        outer = self._may_defer  # any loop but a counter's may read an array for its next item
        self._may_defer &= getattr(node.target, "id", None) in self._counters
        body = self._turn(node.body)
        self._may_defer = outer
        orelse = self._block(node.orelse)
        iterable = new(ast.Subscript, items, value=self._shells.add(node, body), slice=items, ctx=ast.Load())
        return [changed(node, target=self.light(node.target), iter=iterable, body=body, orelse=orelse)]

    def _fenced(self, body: Block, at: ast.AST, role: str = "barrier") -> Block:
        """`try: body`, `finally: -mark`"""
        fence = self.marks.statement(role, at)
        return [new(ast.Try, at, body=body, handlers=[], orelse=[], finalbody=[fence])]

    def _async_for(self, node: ast.AsyncFor) -> Block:
        iterable, body = self._header(node.iter, self.escaped), self._fenced(self._turn(node.body), node)
        return [
            changed(
                node,
                target=self.light(node.target),
                iter=iterable,
                body=body,
                orelse=self._block(node.orelse),
            )
        ]

    def _with(self, node: ast.With | ast.AsyncWith) -> Block:
        items = [
            changed(self.light(item), context_expr=self._header(item.context_expr, self.escaped))
            for item in node.items
        ]
        return [changed(node, items=items, body=self._fenced(self._block(node.body), node))]

    def _try(self, node: ast.Try | ast.TryStar) -> Block:
        handlers = [
            changed(each, type=self.real(each.type), body=self._block(each.body)) for each in node.handlers
        ]
        orelse, finalbody = map(self._block, (node.orelse, node.finalbody))
        # Where a lack of memory is expected, each statement takes its memory as it runs.
        caught = in_scope([each.type for each in node.handlers if each.type])
        before = [self.marks.statement("barrier", node)] * any(
            getattr(n, "id", "") == "MemoryError" for n in caught
        )
        outer = self.boxable, self._may_defer
        if before:
            self.boxable, self._may_defer = frozenset(), False
        body = self._block(node.body)
        self.boxable, self._may_defer = outer
        return [*before, changed(node, body=body, handlers=handlers, orelse=orelse, finalbody=finalbody)]

    def _match(self, node: ast.Match) -> Block:
        subject = self._header(node.subject, self.escaped)
        cases = [
            changed(c, guard=c.guard and self.light(c.guard), body=self._block(c.body)) for c in node.cases
        ]
        return [changed(node, subject=subject, cases=cases)]


_WORTH_A_GAUGE = frozenset(
    {
        ast.BinOp,
        ast.UnaryOp,
        ast.Compare,
        ast.Call,
        ast.AugAssign,
        ast.Attribute,
        ast.Subscript,
        ast.If,
        ast.Tuple,
    }
)

_FORMS: dict[type, Callable[[Statements, Any], Block]] = {
    **dict.fromkeys([ast.Pass, ast.Break, ast.Continue, *_DECLARATIONS], Statements._bare),
    ast.Expr: Statements._expression,
    ast.Return: Statements._return,
    ast.Assign: Statements._assign,
    ast.AnnAssign: Statements._annotated,
    ast.AugAssign: Statements._update,
    ast.Delete: Statements._delete,
    ast.Raise: Statements._raise,
    ast.Assert: Statements._assert,
    ast.If: Statements._if,
    ast.While: Statements._while,
    ast.For: Statements._for,
    ast.AsyncFor: Statements._async_for,
    ast.With: Statements._with,
    ast.AsyncWith: Statements._with,
    ast.Try: Statements._try,
    ast.TryStar: Statements._try,
    ast.Match: Statements._match,
}
