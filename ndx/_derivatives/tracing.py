"""Runs NumPy code so that recorded values, which are ndx arrays, survive it.

Operators and most of NumPy's functions hand an ndx array back to ndx. The rest do not ask it: constructors,
methods of NumPy's arrays, assignments into them, `float` and `math`. So the function's tree is rewritten, as
under `fuse`, to pass its calls, reads and writes through the functions here. With no recorded value at hand,
each does just what Python would.
"""

import ast
import functools
import operator
import weakref
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from types import CodeType, FunctionType, MethodType, ModuleType, TracebackType
from typing import Any, Self

import numpy as np

from .._core import NDArray
from .._core import fuse as _fuse
from .._core import gradients as _gradients
from .._rewriting.following import is_followed, is_interruption, module_of
from .._rewriting.marks import BRANCHES, DEFINITIONS, Marks, changed, new
from .._rewriting.source import definition_of
from . import shadows, substitutes
from .shadows import seen

_packages: ContextVar[frozenset[str]] = ContextVar("ndx.traced", default=frozenset())
_rewritten: dict[int, CodeType | None] = {}  # by the id of the original, while that lives
_PLAIN = frozenset({ModuleType, NDArray, np.ndarray})


class Trace:
    """A block in which `tape` records, if there is one, and NumPy's arrays can take recorded values."""

    def __init__(self, tape: object = None) -> None:
        self._tape, self._shadows = tape, shadows.Keeper()

    def __enter__(self) -> Self:
        if self._tape:
            _gradients.enter(self._tape)
        self._shadows.open()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._tape:
            _gradients.leave(self._tape)
        self._shadows.close(strict=error is None)

    def call(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """The function's own package is followed, even if it is installed."""
        package = str(getattr(function, "__module__", "")).partition(".")[0]
        token = _packages.set(_packages.get() | {package})
        try:
            return self._shadows.checked(callee(function)(*args, **kwargs))
        except RuntimeError as error:
            _name_the_line(error)
            raise
        finally:
            _packages.reset(token)


def _name_the_line(error: RuntimeError) -> None:
    """If a recorded value has reached code that has no derivative, says where it left the user's."""
    message, entry, place = str(error), error.__traceback__, ""
    while entry:
        code, module = entry.tb_frame.f_code, str(entry.tb_frame.f_globals.get("__name__"))
        if is_followed(code.co_filename, module, _packages.get()):
            place = f"{code.co_filename}, line {entry.tb_lineno}: "
        entry = entry.tb_next
    if type(error) is RuntimeError and "ndx.custom_vjp" in message and not message.startswith(place):
        error.args = (place + message,)


# ---- What rewritten code calls ----


def callee(function: Any) -> Any:
    """What to call in the place of `function`."""
    if known := substitutes.KNOWN.get(id(function)):
        return known
    kind = type(function)
    if kind is FunctionType:
        return _twin(function) or substitutes.of(function, callee)
    if kind is MethodType:
        inner = callee(function.__func__)
        if inner is not function.__func__:
            return MethodType(inner, function.__self__)
    if kind is _fuse.Fused:
        return callee(function.__wrapped__)
    if kind is functools.partial:
        return functools.partial(callee(function.func), *function.args, **function.keywords)
    if kind is type and function.__new__ is object.__new__ and (start := _twin(function.__init__)):
        return functools.partial(_construct, function, start)
    if not issubclass(kind, type) and (call := _twin(_member_of(kind, "__call__"))):
        return MethodType(call, function)
    return substitutes.of(function, callee)


def _construct(kind: type, start: Callable[..., None], /, *args: Any, **kwargs: Any) -> Any:
    made: object = object.__new__(kind)
    start(made, *args, **kwargs)
    return made


def _member_of(kind: type, name: str) -> Any:
    for base in kind.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return None


def _attribute(owner: Any, name: str) -> Any:
    kind = type(owner)
    member = None if kind in _PLAIN else _member_of(kind, name)
    if type(member) is property and member.fget and _looks_up_plainly(kind):
        return seen(callee(member.fget)(owner))
    return seen(getattr(owner, name))


def _looks_up_plainly(kind: type) -> bool:
    return _member_of(kind, "__getattribute__") is object.__getattribute__ and not _member_of(
        kind, "__getattr__"
    )


def _twin(function: Any) -> Any:
    """A function like it with rewritten code, or None if it is not followed, or has no source."""
    if type(function) is _fuse.Fused:
        function = vars(function)["__wrapped__"]
    if type(function) is not FunctionType:
        return None
    code = function.__code__
    if not is_followed(code.co_filename, module_of(function), _packages.get()):
        return None
    if id(code) not in _rewritten:
        _rewritten[id(code)] = _rewrite(function)
        weakref.finalize(code, _rewritten.pop, id(code), None).atexit = False
    if (rewritten := _rewritten[id(code)]) is None:
        return None
    twin = FunctionType(
        rewritten, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


# ---- The rewriter ----


def _rewrite(function: FunctionType) -> CodeType | None:
    try:
        definition, rewriter = definition_of(function), _Rewriter()
        code = definition.compiled(changed(definition.node, body=rewriter.visit(definition.node.body)))
    except Exception as error:  # the original runs, and refuses what would lose a gradient
        if is_interruption(error):
            raise
        return None
    return rewriter.marks.bind(code) if code.co_freevars == function.__code__.co_freevars else None


_IN_PLACE = {
    ast.Add: operator.iadd, ast.Sub: operator.isub, ast.Mult: operator.imul, ast.Div: operator.itruediv,
    ast.FloorDiv: operator.ifloordiv, ast.Mod: operator.imod, ast.Pow: operator.ipow,
    ast.MatMult: operator.imatmul,
}  # fmt: skip
_PRODUCTS = {ast.MatMult: operator.matmul, ast.Mult: operator.mul}
# What is defined inside is rewritten when it is called, so that it can be handed to anybody.
_LEFT_ALONE = (*DEFINITIONS, ast.Lambda, ast.ClassDef, ast.pattern)


class _Rewriter:
    def __init__(self) -> None:
        self.marks = Marks()

    def visit(self, node: Any) -> Any:
        if type(node) is list:
            return [self.visit(each) for each in node]
        if not isinstance(node, ast.AST) or isinstance(node, _LEFT_ALONE):
            return node
        return getattr(self, f"visit_{type(node).__name__}", self._within)(node)

    def _within(self, node: Any) -> Any:
        return changed(node, **{name: self.visit(getattr(node, name, None)) for name in BRANCHES[type(node)]})

    def _through(self, function: Callable[..., Any], at: Any, *args: Any) -> ast.expr:
        given = [each if isinstance(each, ast.AST) else self.marks.placeholder(each, at) for each in args]
        return new(ast.Call, at, func=self.marks.placeholder(function, at), args=given, keywords=[])

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._through(seen, node, node) if type(node.ctx) is ast.Load else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        inner = self._within(node)
        if type(node.ctx) is not ast.Load:
            return inner  # type: ignore[no-any-return]
        if node.attr.startswith("__"):  # which the compiler may mangle
            return self._through(seen, node, inner)
        return self._through(_attribute, node, inner.value, new(ast.Constant, node, value=node.attr))

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        inner = self._within(node)
        if type(node.ctx) is ast.Load:
            return self._through(seen, node, inner)
        if type(node.ctx) is ast.Del:
            return inner  # type: ignore[no-any-return]
        return changed(node, value=self._through(shadows.target, node, inner.value), slice=inner.slice)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if type(node.op) not in _IN_PLACE:
            return self._within(node)  # type: ignore[no-any-return]
        target, value = self._within(node.target), self.visit(node.value)
        if type(target) is not ast.Name:
            place = self._through(shadows.updating, target, target.value)
            return changed(node, target=changed(target, value=place), value=value)
        old = changed(target, ctx=ast.Load())
        updated = self._through(shadows.update, node, _IN_PLACE[type(node.op)], old, value)
        return new(ast.Assign, node, targets=[target], value=updated)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        inner = self._within(node)
        if type(node.op) not in _PRODUCTS:
            return inner  # type: ignore[no-any-return]
        return self._through(substitutes.product, node, _PRODUCTS[type(node.op)], inner.left, inner.right)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        named = isinstance(node.func, ast.Name | ast.Attribute)
        function = self._through(callee, node.func, (self._within if named else self.visit)(node.func))
        call = changed(node, func=function, args=self.visit(node.args), keywords=self.visit(node.keywords))
        return self._through(seen, node, call)
