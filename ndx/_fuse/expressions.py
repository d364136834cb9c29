"""The fused version of an expression: every operation is in a hand (csrc/python/fuse/hand.h).

The value of an expression may be a box. Whatever takes the value says what it needs: a hand takes it as it
is, a container needs it *real*, and where Python is about to run one of its protocols it is *touched*, which
is a barrier unless it is plain. Only an assignment statement puts a box in a variable, so no box outlives the
expression that follows a barrier.
"""

import ast
import sys
from collections.abc import Callable
from typing import Any

from .._rewriting.marks import COMPREHENSIONS, Marks, changed, in_scope, new
from .light import Light, is_constant, is_followed, unpacks, watched_side
from .variables import Variables

_MOST_WEIGHT = 16
_OPERATIONS = frozenset({ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.AugAssign})
_MAY_BE_BOXES = frozenset({*_OPERATIONS, ast.Attribute, ast.Subscript, ast.IfExp, ast.BoolOp})
_JOINS = frozenset({"array", "column_stack", "concat", "concatenate", "dstack", "hstack", "stack", "vstack"})


def operations(nodes: list[Any]) -> int:
    return len([node for node in in_scope(nodes) if type(node) in _OPERATIONS and not is_constant(node)])


def is_temporary(node: ast.expr) -> bool:
    """Whether no variable is lent to the interpreter's stack for this value."""
    return type(node) in _OPERATIONS or type(node) is ast.Subscript


def can_gather(node: ast.ListComp | ast.GeneratorExp) -> bool:
    return not any(
        type(each) in (ast.Await, ast.NamedExpr) or getattr(each, "is_async", 0) for each in ast.walk(node)
    )


def _takes_parts(call: ast.Call) -> bool:
    """Whether this looks like `np.stack([a, b])` or `sum(f(i) for i in ...)`, whose items may be boxes.

    Its hand makes them real if it calls anything else.
    """
    sums = type(call.func) is ast.Name and call.func.id == "sum"
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
    if not (sums or name in _JOINS) or not call.args or unpacks(call):
        return False
    first = call.args[0]
    if isinstance(first, ast.ListComp) or (sums and isinstance(first, ast.GeneratorExp)):
        return can_gather(first)
    return isinstance(first, ast.List | ast.Tuple) and ast.Starred not in map(type, first.elts)


class Expressions(Light):
    def __init__(self, marks: Marks, variables: Variables) -> None:
        super().__init__(marks)
        self.boxable, self._counters = variables
        self._weight = 1
        self._eithers: dict[ast.expr, ast.expr] = {}

    def weigh(self, count: int) -> None:
        """Says how many operations are likely to share a pass with those that come next."""
        self._weight = min(max(count, 1), _MOST_WEIGHT)

    def hand(self, node: ast.expr, role: str = "use", flags: str = "") -> ast.expr:
        return self.marks.apply(role, self.value(node), self._weight, flags)

    def _is_number(self, node: Any) -> bool:
        """Whether this is sure to be a constant or Python's own arithmetic, as `i - 1` is for a counter."""
        kind = type(node)
        if kind is ast.BinOp:
            return self._is_number(node.right) and self._is_number(node.left)
        if kind is ast.UnaryOp:
            return self._is_number(node.operand)
        return kind is ast.Constant or (kind is ast.Name and node.id in self._counters)

    def may_be_box(self, node: Any) -> bool:
        if type(node) is ast.Name:
            return node.id in self.boxable
        return type(node) in _MAY_BE_BOXES and not self._is_number(node)

    def real(self, node: Any) -> Any:
        if node is None:
            return None
        return self.marks.apply("real", self.value(node)) if self.may_be_box(node) else self.value(node)

    def touched(self, node: ast.expr) -> ast.expr:
        """The marks go on the leaves of a condition, since Python asks each for its truth only once."""
        if type(node) is ast.BoolOp:
            return changed(node, values=[*map(self.touched, node.values)])
        if type(node) is ast.IfExp:
            test, body, orelse = map(self.touched, (node.test, node.body, node.orelse))
            return changed(node, test=test, body=body, orelse=orelse)
        negates = type(node) is ast.UnaryOp and type(node.op) is ast.Not
        if negates or is_constant(node) or (type(node) is ast.Compare and len(node.ops) > 1):
            return self.value(node)
        leaf = self.marks.apply("touch", self.value(node))
        if type(node) is ast.Compare and sys.version_info < (3, 12):
            # This Python places the rest of a condition at its latest comparison, so one must stand here.
            none = new(ast.Constant, node, value=None)
            true = changed(node, left=none, ops=[ast.Is()], comparators=[none])
            return new(ast.BoolOp, node, op=ast.And(), values=[true, leaf])
        return leaf

    def escaped(self, node: ast.expr) -> ast.expr:
        return self.marks.apply("escape", self.value(node))

    def gauged(self, node: ast.expr, fused: Callable[[ast.expr], ast.expr], weight: int = 0) -> ast.expr:
        """`fused if -gauge else light`"""
        if not (count := operations([node])):
            return fused(node)
        outer = self._weight
        self.weigh(weight or count)
        body = fused(node)
        self._weight = outer
        return new(ast.IfExp, node, test=self.marks.ask("gauge", node), body=body, orelse=self.light(node))

    def either(self, node: ast.expr) -> ast.expr:
        if node not in self._eithers:
            self._eithers[node] = self.gauged(node, self.real) if operations([node]) else self.light(node)
        return self._eithers[node]

    def value(self, node: Any) -> ast.expr:
        kind = type(node)
        if kind is ast.Name or self._is_number(node):
            return node  # type: ignore[no-any-return]
        if kind in COMPREHENSIONS:
            return self.comprehension(node, self.escaped(node.generators[0].iter))
        rewrite: Callable[[Any, Any], ast.expr] = _FORMS.get(kind, Expressions._unknown)
        return rewrite(self, node)

    def _unknown(self, node: ast.expr) -> ast.expr:
        """`-barrier or light`"""
        return new(ast.BoolOp, node, op=ast.Or(), values=[self.marks.ask("barrier", node), self.light(node)])

    def _binary(self, node: ast.BinOp) -> ast.expr:
        return changed(
            node,
            left=self.hand(node.left, "use", watched_side(node) + " last" * is_temporary(node.right)),
            right=self.value(node.right),
        )

    def _unary(self, node: ast.UnaryOp) -> ast.expr:
        return changed(node, operand=(self.touched if type(node.op) is ast.Not else self.hand)(node.operand))

    def _boolean(self, node: ast.BoolOp) -> ast.expr:
        return changed(node, values=[*map(self.touched, node.values[:-1]), self.value(node.values[-1])])

    def _conditional(self, node: ast.IfExp) -> ast.expr:
        body, orelse = self.value(node.body), self.value(node.orelse)
        return changed(node, test=self.touched(node.test), body=body, orelse=orelse)

    def _comparison(self, node: ast.Compare) -> ast.expr:
        first = type(node.ops[0])
        left: Callable[[ast.expr], ast.expr]
        if len(node.ops) > 1 or first in (ast.In, ast.NotIn):
            left = right = self.touched
        elif first in (ast.Is, ast.IsNot):
            left = right = self.value if is_constant(node.comparators[0]) else self.real
        else:
            left, right = self.hand, self.value
        return changed(node, left=left(node.left), comparators=[*map(right, node.comparators)])

    def call(self, node: ast.Call, flags: str = "") -> ast.expr:
        callee, joins = node.func, _takes_parts(node)
        if (
            getattr(callee, "attr", "") == "resize"
        ):  # it counts the array's references, so nothing may hold it
            return self._unknown(node)
        flags += " unfollowed" * (not is_followed(node)) + " parts" * joins
        if type(callee) is ast.Attribute:
            callee = changed(callee, value=self.hand(callee.value, "method", flags))
        else:
            callee = self.hand(callee, "use", flags)
        take = self.real if unpacks(node) else self.value  # Python may unpack after it has the other values
        keywords = [changed(k, value=(take if k.arg else self.touched)(k.value)) for k in node.keywords]
        args = [*map(self.gathered, node.args[:joins]), *map(take, node.args[joins:])]
        return changed(node, func=callee, args=args, keywords=keywords)

    def gathered(self, node: Any, is_unpacked: bool = False) -> Any:
        """A display or a comprehension whose items may stay boxes. So its loops are those of fused code."""
        if type(node) not in COMPREHENSIONS:
            return changed(node, elts=[*map(self.value, node.elts)])
        loops = [
            changed(
                loop,
                target=self.light(loop.target),
                iter=self.marks.apply(
                    "each" if type(loop.target) is ast.Name else "guarded",
                    self.gauged(loop.iter, self.value) if depth else self.value(loop.iter),
                ),
                ifs=[self.gauged(test, self.touched) for test in loop.ifs],
            )
            for depth, loop in enumerate(node.generators)
        ]
        keeps = is_unpacked or type(node) is ast.ListComp
        item = self.value if keeps else lambda x: self.marks.apply("term", self.value(x))
        return changed(node, elt=self.gauged(node.elt, item, _MOST_WEIGHT), generators=loops)

    def place(self, node: Any, role: str = "use", flags: str = "") -> Any:
        """An attribute or an item to read, write or delete, or any other target of an assignment."""
        if type(node) is ast.Attribute:
            return changed(node, value=self.hand(node.value, role, flags))
        if type(node) is ast.Subscript:
            return changed(node, value=self.hand(node.value, role, flags), slice=self._key(node.slice))
        if type(node) is ast.Starred:
            return changed(node, value=self.place(node.value))
        return node if type(node) is ast.Name else changed(node, elts=[*map(self.place, node.elts)])

    def _key(self, node: ast.expr) -> ast.expr:
        return (
            changed(node, elts=[*map(self.real, node.elts)]) if type(node) is ast.Tuple else self.value(node)
        )

    def _slice(self, node: ast.Slice) -> ast.expr:
        return changed(
            node, lower=self.real(node.lower), upper=self.real(node.upper), step=self.real(node.step)
        )

    def _starred(self, node: ast.Starred | ast.FormattedValue) -> ast.expr:
        if type(node) is ast.FormattedValue and node.format_spec:
            node = changed(node, format_spec=self.value(node.format_spec))
        return changed(node, value=self.touched(node.value))

    def sequence(self, node: ast.List | ast.Tuple, role: str = "items") -> ast.expr:
        display = changed(node, elts=[*map(self.value, node.elts)])
        return self.marks.apply(role, display) if any(map(self.may_be_box, node.elts)) else display

    def _set(self, node: ast.Set) -> ast.expr:
        return changed(
            node, elts=[self.value(e) if type(e) is ast.Starred else self.touched(e) for e in node.elts]
        )

    def _dict(self, node: ast.Dict) -> ast.expr:
        values = [(self.real if k else self.touched)(v) for k, v in zip(node.keys, node.values, strict=True)]
        return changed(node, keys=[key and self.touched(key) for key in node.keys], values=values)

    def _text(self, node: ast.JoinedStr) -> ast.expr:
        return changed(node, values=[*map(self.value, node.values)])

    def _named(self, node: ast.NamedExpr) -> ast.expr:
        return changed(node, value=self.real(node.value))

    def _lambda(self, node: ast.Lambda) -> ast.expr:
        has_defaults = node.args.defaults or any(node.args.kw_defaults)
        return self._unknown(node) if has_defaults else self.light(node)

    def _pause(self, node: ast.Yield | ast.YieldFrom | ast.Await) -> ast.expr:
        return changed(node, value=self.escaped(node.value or new(ast.Constant, node, value=None)))


_FORMS: dict[type, Any] = {
    ast.BinOp: Expressions._binary,
    ast.UnaryOp: Expressions._unary,
    ast.BoolOp: Expressions._boolean,
    ast.IfExp: Expressions._conditional,
    ast.Compare: Expressions._comparison,
    ast.Call: Expressions.call,
    ast.Attribute: Expressions.place,
    ast.Subscript: Expressions.place,
    ast.Slice: Expressions._slice,
    ast.Starred: Expressions._starred,
    ast.FormattedValue: Expressions._starred,
    ast.List: Expressions.sequence,
    ast.Tuple: Expressions.sequence,
    ast.Set: Expressions._set,
    ast.Dict: Expressions._dict,
    ast.JoinedStr: Expressions._text,
    ast.NamedExpr: Expressions._named,
    ast.Lambda: Expressions._lambda,
    ast.Yield: Expressions._pause,
    ast.YieldFrom: Expressions._pause,
    ast.Await: Expressions._pause,
}
