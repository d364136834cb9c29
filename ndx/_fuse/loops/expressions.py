"""Compiles expressions. None has a side effect that cannot be undone, so any may fail."""

import ast
import functools
import operator
from collections.abc import Callable
from typing import Any

from .arrays import UFUNCS, Arrays, Key
from .assembler import Joint
from .functions import NUMBERS_METHODS, rule_for, takes_own
from .graph import Unsupported
from .numbers import Operator
from .places import ATTRIBUTE, ITEM, ITS_CELL, ITS_GLOBAL, METHOD, Places, check_unmangled
from .routines import METHODS, OUTERS
from .scopes import Name, Scope
from .values import (
    A_CHOICE,
    A_GROUP,
    ARRAY,
    CONSTANT,
    LIST,
    NOTHING,
    OBJECT,
    PY_BOOL,
    PY_INT,
    TEXT,
    TUPLE,
    Type,
    Value,
    type_for,
)

OPERATORS: dict[type, Operator] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow,
    ast.MatMult: operator.matmul, ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor, ast.USub: operator.neg,
    ast.UAdd: operator.pos, ast.Invert: operator.invert, ast.Eq: operator.eq, ast.NotEq: operator.ne,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip


_HOLDERS = NOTHING, OBJECT, TUPLE  # which may have places within them


def _has_own(values: list[Value]) -> bool:
    return any(_has_own(x.known) if x.type in (A_GROUP, A_CHOICE) else x.type.is_own for x in values)


class Expressions(Arrays):
    def __init__(self, places: Places, scope: Scope) -> None:
        super().__init__()
        self.places, self.root, self.scope = places, scope, scope
        self.attributes: dict[int, str] = {}  # that are variables, by place
        self.invariants: dict[int, Value] = {}  # by place: what the loop only reads

    def inline(self, callee: Value, args: list[Value], keywords: dict[str, Value], text: ast.expr) -> Value:
        raise NotImplementedError

    # ---- Names ----

    def home(self, scope: Scope, name: Name, kind: Type) -> int:
        homes = scope.homes.get(name) or scope.homes.setdefault(name, [0, 0, 0])
        if not homes[kind.home]:
            homes[kind.home] = self.strip() if kind.kind == ARRAY else self.slots(1 + kind.home)
        return homes[kind.home]

    def variable(self, name: Name, scope: Scope | None = None, place: int | None = None) -> Value:
        scope = scope or self.scope
        kind = scope.types.get(name)
        if kind is None or kind.kind == NOTHING:
            raise Unsupported(
                f"`{name}` is not set" if type(name) is str else "its items come from other code"
            )
        if kind.kind == OBJECT:
            return Value(kind, 0, self.places.of_name(str(name)) if place is None else place)
        return Value(
            kind, self.pointer(kind.constant) if kind.kind == CONSTANT else self.home(scope, name, kind)
        )

    def invariant(self, place: int) -> Value:
        if place in self.attributes:
            return self.variable(self.attributes[place], self.root, place)
        if place not in self.invariants:
            kind = self.type_with(*self.places.peek(place))
            slot = self.pointer(kind.constant) if kind.kind == CONSTANT else self.room(kind, 0).slot
            self.invariants[place] = Value(kind, slot, place if kind.kind in _HOLDERS else None)
        x = self.invariants[place]
        return self.detached(x) if place in self.places.variables and x.type.dtype is not None else x

    def _present(self, place: int, name: str) -> Value:
        value = self.invariant(place)
        if value.type.kind == NOTHING:
            raise Unsupported(f"`{name}` is not set, or is computed by other code")
        return value

    def _name(self, node: ast.Name) -> Value:
        scope, name = self.scope, check_unmangled(node.id)
        if name in scope.usage.assigned:
            return self.variable(name)
        if scope is self.root:
            return self._present(self.places.of_name(name), name)
        if name in scope.arguments:
            return scope.arguments[name]
        if name in scope.code.co_varnames + scope.code.co_cellvars:
            raise Unsupported(f"`{name}` is not set")
        cells = scope.code.co_freevars
        place = (
            (ITS_CELL, scope.function, cells.index(name))
            if name in cells
            else (ITS_GLOBAL, scope.function, 0)
        )
        return self._present(self.places.add(*place, name), name)

    def member(self, x: Value, name: str) -> Value:
        kind = x.type
        if kind.kind == OBJECT:
            return self._present(self.places.add(ATTRIBUTE, x.known, 0, check_unmangled(name)), name)
        if name in ("real", "imag"):
            return self.part(x, name == "imag")
        if kind.kind == ARRAY:
            if name == "shape":
                return Value(A_GROUP, 0, self.shape(x))
            if name in ("size", "T"):
                return self.size(x) if name == "size" else self.transpose(x)
            if name in ("ndim", "dtype"):
                return self.literal(getattr(kind, name))
        raise Unsupported(f"it reads `{name}` of {kind}")

    def _attribute(self, node: ast.Attribute) -> Value:
        return self.each(lambda x: self.member(x, node.attr), self.value(node.value))

    # ---- Operators ----

    def binary(self, op: Operator, x: Value, y: Value) -> Value:
        if x.type is A_CHOICE or y.type is A_CHOICE:
            return self.each(functools.partial(self.binary, op), x, y)
        return self.operate(op, x, y) if x.type.ndim or y.type.ndim else self.arithmetic(op, x, y)

    def _binary(self, node: ast.BinOp) -> Value:
        x, y = self.value(node.left), self.value(node.right)
        if (
            type(node.op) in (ast.Pow, ast.LShift)
            and x.type is y.type is PY_INT
            and x.known in (1, 2, 10)
            and y.known in range(64)
        ):
            return self.literal(OPERATORS[type(node.op)](x.known, y.known))
        return self.binary(OPERATORS[type(node.op)], x, y)

    def _unary(self, node: ast.UnaryOp) -> Value:
        if type(node.op) is ast.Not:
            return self.flag(PY_BOOL, lambda label: self.branch(node, label, False))
        op = OPERATORS[type(node.op)]
        return self.each(
            lambda x: self.ufunc(UFUNCS[op], x) if x.type.ndim else self.unary(op, x),
            self.value(node.operand),
        )

    # ---- Conditions. Each jumps to `label` if its truth is `when`. ----

    def _on_each(self, action: Callable[..., object], *values: Value) -> None:
        if all(x.type is not A_CHOICE for x in values):
            action(*values)
            return
        end = self.label()
        self.split(lambda *plain: (action(*plain), self.jump(end)), values)  # type: ignore[func-returns-value]
        self.place(end)

    def _test(self, x: Value, label: int, when: bool) -> None:
        self._on_each(lambda plain: self.branch_on(plain, label, when), x)

    def _relate(self, op: type, x: Value, y: Value, label: int, when: bool) -> None:
        if op in OPERATORS:
            self.compare(OPERATORS[op], x, y, label, when)
        elif op in (ast.Is, ast.IsNot) and y.type.kind == CONSTANT and y.type.constant is None:
            if ((x.type is y.type) == (op is ast.Is)) == when:
                self.jump(label)
        elif op in (ast.In, ast.NotIn) and y.type.kind == TEXT:
            self.branch_on(self.apply(operator.contains, y, x), label, when == (op is ast.In))
        elif op in (ast.In, ast.NotIn) and y.type is A_GROUP:
            self._search(x, y.known, label, when == (op is ast.In))
        else:
            raise Unsupported("it uses `is` or `in`")

    def _search(self, x: Value, items: list[Value], label: int, when: bool) -> None:
        if x.type.form == "c" or x.type.is_own or _has_own(items):
            raise Unsupported(f"it looks for {x.type} in a tuple")
        if x.type.form == "f" and not x.type.ndim:  # a NaN is found if it is the same object
            self.fail_if("if_float_unequal", x.slot, x.slot)
        end = self.label()
        for item in items:
            self.compare(operator.eq, item, x, label if when else end, True)
        if not when:
            self.jump(label)
        self.place(end)

    def _comparator(self, op: ast.cmpop, node: ast.expr) -> Value:
        return self.argument(node) if type(op) in (ast.In, ast.NotIn) else self.value(node)

    def branch(self, node: Any, label: int, when: bool) -> None:
        kind = type(node)
        if kind is ast.UnaryOp and type(node.op) is ast.Not:
            self.branch(node.operand, label, not when)
        elif kind is ast.BoolOp:
            decisive, end = type(node.op) is ast.Or, self.label()
            for each in node.values[:-1]:
                self.branch(each, label if decisive == when else end, decisive)
            self.branch(node.values[-1], label, when)
            self.place(end)
        elif kind is ast.Compare:
            x, end = self.value(node.left), self.label()
            for op, right in zip(node.ops, node.comparators, strict=True):
                y = self._comparator(op, right)
                goal = (label, when) if right is node.comparators[-1] else (end if when else label, False)
                self._on_each(lambda a, b: self._relate(type(op), a, b, *goal), x, y)  # noqa: B023
                x = y
            self.place(end)
        else:
            self._test(self.value(node), label, when)

    def _relation(self, op: type, x: Value, y: Value) -> Value:
        if op in OPERATORS and (x.type.ndim or y.type.ndim):
            return self.operate(OPERATORS[op], x, y)
        kind = self.comparison_type(OPERATORS[op], x, y) if op in OPERATORS else PY_BOOL
        return self.flag(kind, lambda label: self._relate(op, x, y, label, False))

    def _first_decisive(self, values: Any, count: int, decisive: bool) -> Value:
        if count == 1:
            return next(values)  # type: ignore[no-any-return]
        joint = Joint(self)
        for k, x in enumerate(values, 1):
            further = self.label()
            if k < count:
                self._test(x, further, not decisive)
            joint.arrive(x)
            self.place(further)
        return joint.close()

    def _comparison(self, node: ast.Compare) -> Value:
        def relations() -> Any:
            x = self.value(node.left)
            for op, right in zip(node.ops, node.comparators, strict=True):
                y = self._comparator(op, right)
                yield self.each(functools.partial(self._relation, type(op)), x, y)
                x = y

        return self._first_decisive(relations(), len(node.ops), False)

    def _boolean(self, node: ast.BoolOp) -> Value:
        return self._first_decisive(map(self.value, node.values), len(node.values), type(node.op) is ast.Or)

    def _conditional(self, node: ast.IfExp) -> Value:
        joint, other = Joint(self), self.label()
        self.branch(node.test, other, False)
        joint.arrive(self.value(node.body))
        self.place(other)
        joint.arrive(self.value(node.orelse))
        return joint.close()

    # ---- Subscripts ----

    def _bound(self, node: ast.expr | None) -> Value | None:
        x = self.value(node) if node else None
        return (
            None if x is None or (x.type.kind == CONSTANT and x.type.constant is None) else self.as_index(x)
        )

    def _key(self, node: Any) -> Key:
        if type(node) is ast.Slice:
            return slice(self._bound(node.lower), self._bound(node.upper), self._bound(node.step))
        if type(node) is ast.Constant and (node.value is ... or type(node.value) is str):
            return node.value
        x = self.value(node)
        if x.type.kind == CONSTANT and x.type.constant is None:
            return None
        return x if x.type.ndim else self.as_index(x)

    def subscripted(self, node: ast.Subscript) -> tuple[Value, list[Key]]:
        """The container and the keys. `a[i][j]` is taken for `a[i, j]`, where that is the same."""
        inner: Any = node.value
        x, keys = self.subscripted(inner) if type(inner) is ast.Subscript else (self.value(inner), None)
        if keys is not None and not (
            len(keys) < x.type.ndim and all(type(k) is Value and not k.type.ndim for k in keys)
        ):
            x, keys = self.item(x, keys), None
        several = type(node.slice) is ast.Tuple
        if several and not x.type.ndim:
            raise Unsupported(f"it indexes {x.type} by a tuple")
        return x, (keys or []) + [*map(self._key, node.slice.elts if several else [node.slice])]  # type: ignore[attr-defined]

    def item(self, x: Value, keys: list[Key]) -> Value:
        if x.type.ndim:
            return self.subscript(x, keys)
        key = keys[0]
        if type(key) is str and x.type.kind == OBJECT:
            return self._present(self.places.add(ITEM, x.known, 0, key), repr(key))
        if type(key) is Value and key.type is PY_INT:
            if x.type.kind == TUPLE and x.known is not None and key.known in range(-64, 64):
                return self._present(self.places.add(ITEM, x.known, key.known), f"[{key.known}]")
            if x.type is A_GROUP and key.known in range(-len(x.known), len(x.known)):
                return x.known[key.known]  # type: ignore[no-any-return]
            if x.type.kind in (LIST, TUPLE, TEXT):
                return self.get_item(x, key, self.places.numbers_beside(x.type.item))
        raise Unsupported(f"it takes an item or a slice of {x.type}")

    # ---- Calls ----

    def _group(self, node: Any) -> Value:
        return Value(A_GROUP, 0, [*map(self.value, node.elts)])

    def as_object(self, x: Value) -> Value:
        """A group becomes one of Python's tuples."""
        if x.type is not A_GROUP:
            return x
        items = [*map(self.as_object, x.known)]
        if not all(OBJECT < each.type.kind <= CONSTANT and not each.type.ndim for each in items):
            raise Unsupported("it keeps a tuple of arrays, of objects or of values whose types vary")
        made = self.room(type_for(TUPLE | (items[0].type.code << 16 & 2**48 - 1 if items else 0)))
        typed: list[Any] = [part for each in items for part in (each, each.type.bare)]
        self.help("tuple", made, len(items), *typed)
        return made

    def argument(self, node: ast.expr) -> Value:
        """For NumPy's and Python's own functions, a list is as good as a tuple."""
        if type(node) is ast.List:
            return Value(A_GROUP, 0, [*map(self.argument, node.elts)])
        return self.value(node)

    def _callee_in(self, x: Value, name: str) -> Value:
        method = self.places.add(METHOD, x.known, 0, check_unmangled(name))
        return self.invariant(method) if self.places.peek(method)[0] != NOTHING else self.member(x, name)

    def _call(self, node: ast.Call) -> Value:
        func, own, rule = node.func, [], None
        if type(func) is ast.Attribute:
            x = self.value(func.value)
            if x.type.ndim:
                rule, own = METHODS.get(func.attr), [x]
            elif x.type.is_number:
                rule, own = NUMBERS_METHODS.get(func.attr), [x]
            elif x.type.kind == CONSTANT and func.attr == "outer":
                rule = OUTERS.get(x.type.constant)
            callee = self._callee_in(x, func.attr) if x.type.kind == OBJECT else Value(A_GROUP, 0)
        else:
            callee = self.value(func)
        function = callee.type.constant
        rule = rule_for(function) if callee.type.kind == CONSTANT else rule
        names = [each.arg for each in node.keywords]
        if None in names or not (rule or callee.type.kind == OBJECT):
            raise Unsupported(f"it calls `{ast.unparse(func)}`")
        take = self.argument if rule else self.value
        args = [*own, *map(take, node.args)]
        keywords: Any = {each.arg: take(each.value) for each in node.keywords}
        if not rule:
            return self.inline(callee, args, keywords, func)
        if _has_own([*args, *keywords.values()]) and not takes_own(function):
            raise Unsupported(f"it gives `{ast.unparse(func)}` an array or a scalar of ndx's")
        try:
            return self.each(lambda *plain: rule(self, *plain, **keywords), *args)
        except TypeError:
            raise Unsupported(f"it calls `{ast.unparse(func)}` with such arguments") from None

    def value(self, node: Any) -> Value:
        form = _FORMS.get(type(node))
        if not form:
            raise Unsupported(f"it has `{ast.unparse(node)[:40]}`")
        return form(self, node)


_FORMS: dict[type, Callable[[Expressions, Any], Value]] = {
    ast.Constant: lambda self, node: self.literal(node.value),
    ast.Name: Expressions._name,
    ast.Attribute: Expressions._attribute,
    ast.BinOp: Expressions._binary,
    ast.UnaryOp: Expressions._unary,
    ast.Compare: Expressions._comparison,
    ast.BoolOp: Expressions._boolean,
    ast.IfExp: Expressions._conditional,
    ast.Subscript: lambda self, node: self.item(*self.subscripted(node)),
    ast.Tuple: Expressions._group,
    ast.Call: Expressions._call,
}
