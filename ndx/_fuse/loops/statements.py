"""Compiles simple statements. One that fails must have done nothing, for Python to do it from its start. So
each first does all that can fail, and then *commits*.
"""

import ast
import functools
from collections.abc import Callable
from typing import Any

from .assembler import KEPT
from .expressions import OPERATORS, Expressions
from .graph import Unsupported
from .places import ATTRIBUTE, Places, check_unmangled
from .scopes import Name, Scope
from .values import A_GROUP, ARRAY, CONSTANT, LIST, NOTHING, OBJECT, PY_INT, TUPLE, Value

Commit = Callable[[], object]


def _names_in(node: ast.AST) -> set[str]:
    """Of variables, and with a dot before them, of attributes."""
    parts = list(ast.walk(node))
    attributes = {f".{each.attr}" for each in parts if type(each) is ast.Attribute}
    return attributes | {each.id for each in parts if type(each) is ast.Name}


def _are_independent(targets: list[Any]) -> bool:
    """Whether no target's place could be moved by assigning those before it."""
    assigned: set[str] = set()
    has_stored = False
    for target in targets:
        if type(target) is ast.Name:
            assigned.add(target.id)
            continue
        reads = [each for each in ast.walk(target) if type(each) in (ast.Subscript, ast.Attribute, ast.Call)]
        keys = [part for each in reads if type(each) is ast.Subscript for part in ast.walk(each.slice)]
        is_moved = any(type(each) in (ast.Subscript, ast.Attribute, ast.Call) for each in keys)
        is_attribute = type(target) is ast.Attribute
        names = _names_in(target.value if is_attribute else target)
        if assigned & names or (has_stored and is_moved) or ast.Call in map(type, reads):
            return False
        if is_attribute:
            assigned.add(f".{target.attr}")
        has_stored = True
    return True


class Again(Exception):
    """The node must be compiled anew, since something that it may have read turns out to be assigned."""


class Statements(Expressions):
    def __init__(self, places: Places, scope: Scope) -> None:
        super().__init__(places, scope)
        self.tags: dict[Name, int] = {}  # of the loop's own variables that compiled code assigns
        self.updated: dict[int, Value] = {}  # by place: attributes that this statement's functions assign

    def _tag(self, name: Name) -> int:
        return self.tags.get(name) or self.tags.setdefault(name, self.slots(2, KEPT))

    def mark_assigned(self, name: Name) -> None:
        self.emit("move", self._tag(name), self.integer(self.root.types[name].bare))

    def keep_writes(self) -> None:
        """Those of inlined functions, once their statement can no longer fail."""
        self.help("forget")
        for place, x in self.updated.items():
            self.copy(self.home(self.root, ~place, x.type), x)
            self.emit("move", self._tag(~place), self._tag(~place) + 1)

    def set(self, name: Name, x: Value) -> None:
        scope = self.scope
        self.copy(self.home(scope, name, x.type), x)
        scope.types[name] = x.type
        if scope is self.root:
            self.mark_assigned(name)

    # ---- Targets ----

    def _named(self, name: str, x: Value) -> Commit:
        x = self.as_object(x)
        if not OBJECT < x.type.kind <= CONSTANT:
            raise Unsupported(f"it assigns {x.type}")
        return functools.partial(self.set, name, x)

    def _attribute_name(self, target: ast.Attribute) -> str:
        owner = self.value(target.value)
        name = owner.type.kind == OBJECT and self.attributes.get(
            self.places.add(ATTRIBUTE, owner.known, 0, target.attr)
        )
        if not name or self.root.types[name].kind in (NOTHING, OBJECT):
            raise Unsupported(f"it sets `{ast.unparse(target)}`")
        return name

    def _update_in_call(self, target: ast.Attribute, x: Value) -> Commit:
        """The attribute keeps its type. Python's object gets the value only by way of `keep_writes`."""
        owner, refusal = self.value(target.value), Unsupported(f"it sets `{ast.unparse(target)}`")
        if owner.type.kind != OBJECT or x.type.dtype is None:
            raise refusal
        place = self.places.add(ATTRIBUTE, owner.known, 0, check_unmangled(target.attr))
        if place not in self.places.variables:
            self.places.make_variable(place)
            raise Again
        if place in self.attributes or self.invariant(place).type.dtype is None:
            raise refusal
        own = self.invariants[place]
        if own.type is not x.type:
            return functools.partial(self.jump, self.failure)
        self.updated[place], self.has_written = own, True

        def commit() -> None:
            self.copy(own.slot, x)
            self.emit("move", self._tag(~place) + 1, self.integer(x.type.bare))

        self.home(self.root, ~place, x.type)
        return commit

    def _element(self, array: Value, address: int, x: Value) -> Commit:
        self.check_write(array, address)
        item = self.each(lambda plain: self.convert(plain, array.type.item), x)
        return functools.partial(self.store, address, item)

    def _check_list_write(self) -> None:
        if self.undoes:
            raise Unsupported("it changes a list")

    def _item(self, container: Value, keys: list[Any], x: Value, is_alone: bool) -> Commit:
        if container.type.ndim and self.picks_element(container, keys):
            return self._element(container, self.address(container, keys), x)
        if container.type.ndim and is_alone:
            if picked := self.picked(container, keys):
                return functools.partial(self.put, *picked, x)
            return functools.partial(self.assign, self.view(container, keys), x)
        if (
            container.type.kind != LIST
            or not x.type.is_number
            or getattr(keys[0], "type", None) is not PY_INT
        ):
            raise Unsupported(f"it stores {x.type} in {container.type}")
        self._check_list_write()
        if not is_alone:
            if not container.type.item.is_number:
                raise Unsupported("it replaces an item that is no number")
            self.item(container, keys)  # after which it cannot fail
        return functools.partial(self.help, "set_item", container, keys[0], x, x.type.bare)

    def _prepare(self, target: Any, x: Value, is_alone: bool) -> Commit:
        if type(target) is ast.Name:
            return self._named(target.id, x)
        if type(target) is ast.Attribute and self.scope is not self.root:
            return self._update_in_call(target, x)
        if type(target) is ast.Attribute:
            return self._named(self._attribute_name(target), x)
        if type(target) is ast.Subscript:
            return self._item(*self.subscripted(target), x, is_alone)
        raise Unsupported("it has a target with a star")

    def _unpack(self, target: Any, x: Value) -> list[tuple[Any, Value]]:
        if type(target) not in (ast.Tuple, ast.List):
            return [(target, x)]
        count = len(target.elts)
        if x.type.ndim or x.type.kind in (LIST, TUPLE):
            self.fail_if("if_unequal", self.length(x).slot, self.integer(count))
        elif x.type is not A_GROUP or len(x.known) != count:
            raise Unsupported(f"it unpacks {x.type}")
        items = [self.item(x, [self.literal(k)]) for k in range(count)]
        return [
            pair for part, item in zip(target.elts, items, strict=True) for pair in self._unpack(part, item)
        ]

    def assign_all(self, targets: list[Any], x: Value, then: Commit) -> None:
        """`then` writes the code that follows, which must end in a jump, once for each set of types."""
        if x.type is A_GROUP and sum(type(each) not in (ast.Tuple, ast.List) for each in targets) > 1:
            raise Unsupported("it gives one tuple or list several names")
        pairs = [pair for target in targets for pair in self._unpack(target, x)]
        places, is_alone = [target for target, _ in pairs], len(pairs) == 1
        if not is_alone and not _are_independent(places):
            raise Unsupported("one of its targets depends on another")
        before = self.scope.types

        def commit(*values: Value) -> None:
            self.scope.types = before.copy()
            values = values if is_alone else tuple(self.detached(self.as_object(x)) for x in values)
            commits = [
                self._prepare(target, value, is_alone) for target, value in zip(places, values, strict=True)
            ]
            for each in commits:
                each()
            then()

        self.split(commit, [value for _, value in pairs])

    # ---- Statements ----

    def _update(self, node: ast.AugAssign, then: Commit) -> None:
        target: Any = node.target
        op, address, picked = OPERATORS[type(node.op)], None, None
        if type(target) is ast.Subscript:
            container, keys = self.subscripted(target)
            if container.type.ndim and self.picks_element(container, keys):
                address = self.address(container, keys)
                x = self.load(container.type.item, address)
            elif container.type.ndim and (picked := self.picked(container, keys)):
                x = self.take(*picked)
            else:
                x = self.view(container, keys) if container.type.ndim else self.item(container, keys)
                if container.type.kind not in (ARRAY, LIST):
                    raise Unsupported(f"it stores in {container.type}")
        elif type(target) is ast.Attribute and self.scope is self.root:
            x = self.variable(self._attribute_name(target))
        else:
            x = self.value(target)
        y = self.value(node.value)
        before = self.scope.types

        def commit(x: Value, z: Value) -> None:
            self.scope.types = before.copy()
            if x.type.ndim:
                self.operate(op, x, z, x)
                if picked:
                    self.put(*picked, x)
                elif type(target) is ast.Attribute:
                    self._prepare(target, x, True)()
            elif address is not None:
                self._element(container, address, self.binary(op, x, z))()
            elif type(target) is ast.Subscript:
                self._item(container, keys, self.binary(op, x, z), True)()
            else:
                self._prepare(target, self.binary(op, x, z), True)()
            then()

        self.split(commit, [x, y])

    def _expression(self, node: Any, then: Commit) -> None:
        appends = type(node) is ast.Call and getattr(node.func, "attr", "") == "append"
        if not appends or len(node.args) != 1 or node.keywords:
            x = self.value(node)
            is_none = x.type.kind == CONSTANT and x.type.constant is None
            if self.scope is self.root and not self.places.is_function and not is_none:
                raise Unsupported("its value may be displayed")
            then()
            return
        items = self.value(node.func.value)

        def commit(x: Value) -> None:
            x = self.as_object(x)
            is_kept = any(x.slot in homes for homes in self.root.homes.values())
            if items.type.kind != LIST or not OBJECT < x.type.kind <= CONSTANT or (x.type.ndim and is_kept):
                raise Unsupported(f"it appends {x.type} to {items.type}")
            self._check_list_write()
            if x.type.ndim:
                self.help("append_result", items, x)
            else:
                self.help("append", items, x, x.type.bare)
            then()

        self.split(commit, [self.value(node.args[0])])

    def statement(self, node: Any, then: Commit) -> None:
        kind, scope = type(node), self.scope
        if kind is ast.Assign:
            fills = all(type(each) is ast.Subscript for each in node.targets)  # only an array takes a group
            self.assign_all(node.targets, (self.argument if fills else self.value)(node.value), then)
        elif kind is ast.AugAssign:
            self._update(node, then)
        elif (
            kind is ast.AnnAssign and node.value and type(node.target) is ast.Name and self.places.is_function
        ):
            self.assign_all([node.target], self.value(node.value), then)
        elif kind is ast.Expr:
            self._expression(node.value, then)
        elif kind is ast.Assert:
            if __debug__:
                self.branch(node.test, self.failure, False)
            then()
        elif kind is ast.Return and scope.result:
            scope.result.arrive(self.value(node.value) if node.value else self.literal(None))
        else:
            raise Unsupported(f"it is a `{kind.__name__.lower()}` statement")
