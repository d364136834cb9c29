"""The light version of code, which runs while the work is small and no box is alive.

It is the original, except at the places whose bits the engine could change: calls, powers and matrix
products. Those look at their operands as the fused version does, so that a result never depends on which
version ran.
"""

import ast
import builtins
from types import BuiltinFunctionType, FunctionType
from typing import Any

from .._rewriting.marks import BRANCHES, COMPREHENSIONS, DEFINITIONS, Marks, changed, in_scope, new

# Calls by these names are too quick to bear a look, and are seldom the user's own. Neither version follows
# them.
_BUILT_IN = frozenset(vars(builtins)) - {"abs", "all", "any", "sum"}
_MODULES = frozenset({"math", "cmath", "bisect", "heapq", "itertools", "os", "sys"})
_OF_CONTAINERS = "append appendleft discard extend get items keys pop popleft setdefault values"
_OF_TEXTS = """
    endswith isalnum isalpha isdigit isspace join lower lstrip rstrip split splitlines startswith strip upper
"""
_METHODS = frozenset({"resize", *_OF_CONTAINERS.split(), *_OF_TEXTS.split()})

# Never evaluated, or evaluated later by other code.
_LEFT_ALONE = frozenset({"annotation", "returns", "type_params"})
# Python calls these directly once a site is warm, past any hook, and then the bits would depend on the
# warmth.
_NEVER_HOOKED = frozenset({"__getitem__", "__getattribute__", "__init__"})
_NEVER_INERT = frozenset(
    {ast.For, ast.While, ast.Global, ast.Lambda, ast.ClassDef, *DEFINITIONS, *COMPREHENSIONS}
)


def is_constant(node: Any) -> bool:
    """Whether the compiler may fold this, as it has no variable."""
    kind = type(node)
    if kind is ast.UnaryOp:
        return is_constant(node.operand)
    if kind is ast.BinOp:
        return is_constant(node.right) and is_constant(node.left)
    return kind is ast.Constant


def is_followed(call: ast.Call) -> bool:
    """Whether both versions look at what this calls."""
    callee = call.func
    if type(callee) is ast.Name:
        quick = callee.id in _BUILT_IN
    elif type(callee) is ast.Attribute:
        quick = callee.attr in _METHODS or (type(callee.value) is ast.Name and callee.value.id in _MODULES)
    else:
        quick = False
    return not quick or unpacks(call)


def unpacks(call: ast.Call) -> bool:
    return any(type(each) is ast.Starred for each in call.args) or any(not k.arg for k in call.keywords)


def watched_side(node: ast.BinOp) -> str:
    """The operand of a power or a product that the light version looks at, if any. A square is exact."""
    if type(node.op) not in (ast.Pow, ast.MatMult) or is_constant(node):
        return ""
    if type(node.right) is ast.Constant and type(node.right.value) is int and node.right.value == 2:
        return ""
    return "right" if type(node.op) is ast.Pow and is_constant(node.left) else "left"


def inert_callees(function: FunctionType, body: list[ast.stmt]) -> set[str] | None:
    """The global names that a function calls, if it is inert (csrc/python/fuse/light.h)."""
    code, names = function.__code__, set()
    own = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    for node in in_scope(body):
        if type(node) in _NEVER_INERT or (type(node) is ast.BinOp and watched_side(node)):
            return None
        if type(node) is ast.Call and is_followed(node):
            name = getattr(node.func, "id", "")
            callee = function.__globals__.get(name) if name in code.co_names and name not in own else None
            if callee is not function and type(callee) is not BuiltinFunctionType:
                return None
            names.add(name)
    return names


def _computes(function: Any) -> bool:
    body = function.body if type(function.body) is list else [function.body]
    return any(type(node) in (ast.BinOp, ast.AugAssign, ast.Call) for each in body for node in ast.walk(each))


class Light:
    def __init__(self, marks: Marks) -> None:
        self.marks = marks

    def either(self, node: ast.expr) -> ast.expr:
        """Both versions of an expression whose value is stored, and a gauge to choose."""
        raise NotImplementedError

    def light(self, node: Any) -> Any:
        kind = type(node)
        if kind is ast.Name or kind is ast.Constant or kind.__name__ == "TypeAlias":
            return node
        if kind in COMPREHENSIONS:
            return self.comprehension(node, self.light(node.generators[0].iter))
        if kind in DEFINITIONS or kind is ast.Lambda:
            return self._function(node)
        node = self._parts(node)
        if kind is ast.ClassDef:
            return changed(node, body=[*map(self.light, node.body)])
        if kind is ast.Call and is_followed(node):
            return self._followed_call(node)
        if kind is ast.BinOp and (side := watched_side(node)):
            return changed(node, **{side: self.marks.apply("operand", getattr(node, side), 0, side)})
        return node

    def _parts(self, node: Any, skipped: str = "") -> Any:
        """The node with its parts light, and itself if none has changed."""
        changes: dict[str, Any] = {}
        for field in BRANCHES[type(node)]:
            if field == skipped or field in _LEFT_ALONE:
                continue
            old = getattr(node, field, None)
            if type(old) is list:
                if (parts := [each and self.light(each) for each in old]) != old:
                    changes[field] = parts
            elif isinstance(old, ast.AST) and (part := self.light(old)) is not old:
                changes[field] = part
        return changed(node, **changes) if changes else node

    def _followed_call(self, node: ast.Call) -> ast.Call:
        callee = node.func
        call = changed(node, func=self.marks.apply("callee", callee))
        if type(callee) is ast.Attribute and callee.end_lineno != node.lineno and not unpacks(node):
            # Python places the call of a method at the method's name.
            call.lineno = callee.end_lineno or node.lineno
            call.col_offset = max((callee.end_col_offset or 0) - len(callee.attr), 0)
        return call

    def _function(self, node: Any) -> Any:
        """Its code stays as it is, to be rewritten when it is called. A hook catches libraries' calls."""
        node = self._parts(node)
        if not _computes(node) or getattr(node, "name", "") in _NEVER_HOOKED:
            return node
        if type(node) is ast.Lambda:
            return self.marks.apply("hook", node)
        line = new(ast.Pass, node)
        line.end_lineno, line.end_col_offset = line.lineno, line.col_offset
        return changed(node, decorator_list=[*node.decorator_list, self.marks.constant("hook", line)])

    def comprehension(self, node: Any, iterable: ast.expr) -> ast.expr:
        """It starts after a barrier, and its elements leave no box behind: only they need both versions."""
        first, *others = node.generators
        first = changed(self._parts(first, "iter"), iter=iterable)
        generators = [first, *map(self._parts, others)]
        if type(node) is ast.DictComp:
            return changed(
                node, key=self.light(node.key), value=self.either(node.value), generators=generators
            )
        return changed(node, elt=self.either(node.elt), generators=generators)  # type: ignore[no-any-return]
