"""Runs NumPy code so that recorded values, which are ndx arrays, survive it.

Operators and most of NumPy's functions hand an ndx array back to ndx. The rest do not ask it: constructors,
methods of NumPy's arrays, assignments into them, `float` and `math`. So the function's tree is rewritten, as
under `fuse`, to pass its calls, reads and writes through the functions here. With no recorded value at hand,
each does just what Python would.
"""

import ast
import functools
import inspect
import operator
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import CodeType, FunctionType, MethodType, ModuleType, TracebackType
from typing import Any, Self

import numpy as np

from .._core import NDArray
from .._core import arrays as _arrays
from .._core import fuse as _fuse
from .._core import gradients as _gradients
from .._interop import bridge as _bridge
from .._rewriting.following import is_followed, is_generated, is_interruption, module_of
from .._rewriting.marks import BRANCHES, DEFINITIONS, Marks, changed, new
from .._rewriting.source import definition_of
from . import libraries, shadows, substitutes
from .shadows import seen

_packages: ContextVar[frozenset[str]] = ContextVar("ndx.traced", default=frozenset())
_rewritten: dict[int, CodeType | None] = {}  # by the id of the original, while that lives
_NUMBERS = frozenset({bool, int, float, complex})
_DENSE = _NUMBERS | {NDArray, np.ndarray, np.float64, type(_arrays.as_scalar(0.0))}
_PLAIN = _DENSE | {ModuleType, tuple, list, dict, range, str}
_OPERATORS = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and", ast.BitOr: "or",
    ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift",
}  # fmt: skip
_COMPARISONS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"}
_SIGNS = {ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"}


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
        with _following(function):
            return self._shadows.checked(callee(function)(*args, **kwargs))


@contextmanager
def _following(function: Callable[..., Any]) -> Iterator[None]:
    """The function's own package is followed, even if it is installed."""
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    token = _packages.set(_packages.get() | {package})
    try:
        yield
    except RuntimeError as error:
        _name_the_line(error)
        raise
    finally:
        _packages.reset(token)


def lender(function: Callable[..., Any]) -> Callable[[Any], Any]:
    """What makes an argument fit `function`. If that runs as it is, it gets NumPy's arrays as ndx's, so that
    what it makes from them can hold recorded values."""
    with _following(function):
        is_ours = type(function) is FunctionType and module_of(function).startswith("ndx.")
        if is_ours or callee(function) is not function:
            return seen
    return lambda x: (
        _arrays.asarray(x, None) if isinstance(x := seen(x), np.ndarray) and _bridge.is_native(x) else x
    )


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
    if kind is functools.partial and (inner := callee(function.func)) is not function.func:
        return functools.partial(inner, *function.args, **function.keywords)
    if issubclass(kind, type):
        is_plain = _member_of(kind, "__call__") is type.__call__ and function.__new__ is object.__new__
        if is_plain and (start := _initialiser(function)):
            return functools.partial(_construct, function, start)
    elif call := _special(function, "__call__"):
        return call
    return substitutes.of(function, callee)


def _initialiser(kind: Any) -> Any:
    """The `__init__` that a dataclass is given has no source, but may call a method that has."""
    start = kind.__init__
    is_written = type(start) is FunctionType and is_generated(start) and kind.__dictoffset__
    if not (is_written and (finish := _twin(_member_of(kind, "__post_init__")))):
        return _twin(start)

    def initialise(made: Any, /, *args: Any, **kwargs: Any) -> None:
        vars(made)["__post_init__"] = lambda *given: (vars(made).pop("__post_init__"), finish(made, *given))
        start(made, *args, **kwargs)
        vars(made).pop("__post_init__", None)

    return initialise


def _construct(kind: type, start: Callable[..., None], /, *args: Any, **kwargs: Any) -> Any:
    made: object = object.__new__(kind)
    start(made, *args, **kwargs)
    return made


def _special(owner: Any, name: str) -> Any:
    """The rewritten method that Python would call for an operator, or None."""
    method = type(owner) not in _PLAIN and _twin(_member_of(type(owner), name))
    return MethodType(method, owner) if method else None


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
    if type(member) is functools.cached_property and name not in vars(owner) and _looks_up_plainly(kind):
        vars(owner)[name] = callee(member.func)(owner)
    return seen(getattr(owner, name))


def _looks_up_plainly(kind: type) -> bool:
    return _member_of(kind, "__getattribute__") is object.__getattribute__ and not _member_of(
        kind, "__getattr__"
    )


def _binary(name: str, operation: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if type(a) in _DENSE and type(b) in _DENSE:
        return operation(seen(a), b)  # which may have written `a` since it was read
    method, other = _special(a, f"__{name}__"), b
    if type(a) in _NUMBERS or (isinstance(a, NDArray) and not a.ndim):
        method, other = _special(b, f"__r{name}__"), a
    has_priority = type(b) is not type(a) and isinstance(b, type(a))
    if method and not has_priority and (result := method(other)) is not NotImplemented:
        return seen(result)
    return seen(substitutes.operate(operation, seen(a), b))


def _unary(name: str, operation: Callable[[Any], Any], x: Any) -> Any:
    return seen(method() if (method := _special(x, f"__{name}__")) else operation(x))


def _in_place(name: str, operation: Callable[[Any, Any], Any], old: Any, value: Any) -> Any:
    if type(old) is np.ndarray:
        return shadows.update(operation, old, value)
    if isinstance(old, NDArray):
        return (
            substitutes.operate(operation, old, value)
            if type(value) in (tuple, list)
            else operation(old, value)
        )
    if _member_of(type(old), f"__i{name}__") is None:
        return _binary(name, getattr(operator, f"__{name}__"), old, value)
    if (method := _special(old, f"__i{name}__")) and (result := method(value)) is not NotImplemented:
        return result
    return operation(old, value)


def _iterable(x: Any) -> Any:
    method = _special(x, "__iter__")
    return method() if method and inspect.isgeneratorfunction(method) else shadows.items_seen(x)


def _unpacked(x: Any) -> Any:
    """For `*x`."""
    return [*map(seen, x)] if type(x) in (tuple, list) else _iterable(x)


def _iterating(function: Callable[..., Any], count: int | None) -> Callable[..., Any]:
    return lambda *args, **kwargs: function(
        *map(_iterable, args[:count]), *args[count or len(args) :], **kwargs
    )


substitutes.KNOWN |= {
    id(abs): functools.partial(_unary, "abs", abs),
    id(enumerate): _iterating(enumerate, 1),
    id(sum): _iterating(substitutes.KNOWN[id(sum)], 1),
    id(zip): _iterating(zip, None),
}


class _Indexed:
    """What is indexed in the place of an object of the user's."""

    def __init__(self, method: Callable[[Any], Any]) -> None:
        self._method = method

    def __getitem__(self, index: Any) -> Any:
        return self._method(index)


def _indexed(owner: Any) -> Any:
    if type(owner) in _PLAIN:
        return owner
    method = _special(owner, "__getitem__") or substitutes.JOINERS.get(id(owner))
    return _Indexed(method) if method else owner


class _Target:
    """What is assigned to in the place of `owner`."""

    __slots__ = ("owner",)

    def __init__(self, owner: Any) -> None:
        object.__setattr__(self, "owner", owner)

    def __getitem__(self, index: Any) -> Any:
        return _Augend(_indexed(seen(_inside(self)))[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        if type(owner := _inside(self)) is np.ndarray:
            shadows.assign(owner, index, value)
        elif type(owner) is np.flatiter:
            array, value = shadows.receiver(owner.base, value)
            array.flat[index] = value
        elif method := _special(owner, "__setitem__"):
            method(index, value)
        else:
            owner[index] = value

    def __getattribute__(self, name: str) -> Any:
        owner = _inside(self)
        is_property = type(_member_of(type(owner), name)) is property
        return _Augend(_attribute(owner, name) if is_property else getattr(owner, name))

    def __setattr__(self, name: str, value: Any) -> None:
        kind = type(owner := _inside(self))
        member = _member_of(kind, name)
        if type(member) is property and member.fset and _member_of(kind, "__setattr__") is object.__setattr__:
            callee(member.fset)(owner, value)
        elif kind is np.ndarray and name in ("real", "imag"):
            shadows.assign(getattr(owner, name), ..., value)
        else:
            setattr(owner, name, value)


def _inside(proxy: _Target) -> Any:
    return object.__getattribute__(proxy, "owner")


def _target(owner: Any) -> Any:
    return owner if type(owner) is NDArray else _Target(owner)


class _Augend:
    """What an in-place operator has read from a `_Target`."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _forwarded(name: str) -> Callable[[_Augend, Any], Any]:
    operation = getattr(operator, f"i{name}")
    return lambda self, other: _in_place(name, operation, self.value, other)


for _name in _OPERATORS.values():
    setattr(_Augend, f"__i{_name}__", _forwarded(_name))


def _twin(function: Any) -> Any:
    """A function like it with rewritten code, or None if it is not followed, or has no source."""
    if type(function) is _fuse.Fused:
        function = vars(function)["__wrapped__"]
    if type(function) is not FunctionType:
        return None
    code = function.__code__
    module = module_of(function)
    if not (is_followed(code.co_filename, module, _packages.get()) or libraries.is_traceable(module, code)):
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

    def _operator(
        self, through: Callable[..., Any], name: str, at: Any, *operands: Any, prefix: str = ""
    ) -> ast.expr:
        operation = getattr(operator, f"__{prefix}{name}__")
        return self._through(through, at, new(ast.Constant, at, value=name), operation, *operands)

    def _place(self, node: Any) -> Any:
        """An item or an attribute that is assigned to, or deleted."""
        inner = self._within(node)
        return (
            changed(inner, value=self._through(_target, node, inner.value))
            if type(node.ctx) is ast.Store
            else inner
        )

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if type(node.ctx) is not ast.Load:
            return self._place(node)
        inner = self._within(node)
        if node.attr.startswith("__"):  # which the compiler may mangle
            return self._through(seen, node, inner)
        return self._through(_attribute, node, inner.value, new(ast.Constant, node, value=node.attr))

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        if type(node.ctx) is not ast.Load:
            return self._place(node)
        inner = self._within(node)
        return self._through(seen, node, changed(inner, value=self._through(_indexed, node, inner.value)))

    def visit_Starred(self, node: ast.Starred) -> Any:
        inner = self._within(node)
        return (
            changed(inner, value=self._through(_unpacked, node, inner.value))
            if type(node.ctx) is ast.Load
            else inner
        )

    def visit_For(self, node: ast.For | ast.comprehension) -> Any:
        inner = self._within(node)
        return changed(inner, iter=self._through(_iterable, node.iter, inner.iter))

    visit_comprehension = visit_For

    def visit_Assign(self, node: ast.Assign) -> Any:
        inner = self._within(node)
        if len(node.targets) > 1 or not isinstance(node.targets[0], ast.Tuple | ast.List):
            return inner
        return changed(inner, value=self._through(_iterable, node, inner.value))

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        if type(node.target) is not ast.Name:
            return self._within(node)
        old, value = changed(node.target, ctx=ast.Load()), self.visit(node.value)
        updated = self._operator(_in_place, _OPERATORS[type(node.op)], node, old, value, prefix="i")
        return new(ast.Assign, node, targets=[node.target], value=updated)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return self._operator(_binary, _OPERATORS[type(node.op)], node, *self.visit([node.left, node.right]))

    def visit_Compare(self, node: ast.Compare) -> Any:
        if len(node.ops) > 1 or not (name := _COMPARISONS.get(type(node.ops[0]))):
            return self._within(node)
        return self._operator(_binary, name, node, *self.visit([node.left, *node.comparators]))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if type(node.operand) is ast.Constant or not (name := _SIGNS.get(type(node.op))):
            return self._within(node)
        return self._operator(_unary, name, node, self.visit(node.operand))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        named = isinstance(node.func, ast.Name | ast.Attribute)
        function = self._through(callee, node.func, (self._within if named else self.visit)(node.func))
        call = changed(node, func=function, args=self.visit(node.args), keywords=self.visit(node.keywords))
        return self._through(seen, node, call)
