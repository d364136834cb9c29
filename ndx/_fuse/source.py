"""Finds the syntax tree that a function was compiled from, and compiles a tree in that function's place."""

import __future__

import ast
import contextlib
import functools
import inspect
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from .marks import DEFINITIONS, changed, in_scope, new

Source = str | bytes | ast.AST

FUTURE_FLAGS = __future__.annotations.compiler_flag

# What was rewritten as it was loaded, by file: a module's text, since the file may change while the program
# runs, or the trees of a notebook's statements, which may have no file.
LOADED: dict[str, list[Source]] = {}

_HUSH: Any = ("ignore", None, (SyntaxWarning, DeprecationWarning), None, 0)


class NoSource(Exception):
    """Says why a function's source cannot be had."""


def compile_again(source: Any, filename: str, mode: str, flags: int) -> Any:
    """`compile`, without the warnings that it gave the first time.

    `catch_warnings` would make the program repeat every warning that it has shown.
    """
    filters: Any = warnings.filters
    filters.insert(0, _HUSH)
    try:
        return compile(source, filename, mode, flags, dont_inherit=True)
    finally:
        with contextlib.suppress(ValueError):
            filters.remove(_HUSH)


class _File(NamedTuple):
    functions: dict[int, list[Any]]  # by first line
    imported: list[str]  # a method call on one of these names compiles differently


@functools.lru_cache(maxsize=16)
def _read(source: Source, filename: str) -> _File:
    tree = compile_again(source, filename, "exec", ast.PyCF_ONLY_AST)
    functions: dict[int, list[Any]] = {}
    imported: list[str] = []
    scopes = [tree.body if type(tree.body) is list else [tree.body]]
    for scope in scopes:
        for node in in_scope(scope):
            if isinstance(node, (*DEFINITIONS, ast.Lambda, ast.ClassDef)):
                first = getattr(node, "decorator_list", None) or [node]
                functions.setdefault(first[0].lineno, []).append(node)
                scopes.append(node.body if isinstance(node.body, list) else [node.body])
            elif type(node) is ast.alias and scope is tree.body:
                imported.append(node.asname or node.name.partition(".")[0])
    return _File(functions, [name for name in imported if name != "*"])


def _bare(arguments: ast.arguments) -> ast.arguments:
    """Without defaults and annotations, which belong to the enclosing code."""

    def plain(argument: Any) -> Any:
        return argument and changed(argument, annotation=None)

    lists = {name: [*map(plain, getattr(arguments, name))] for name in ("posonlyargs", "args", "kwonlyargs")}
    none = [None] * len(arguments.kwonlyargs)
    stars = {"vararg": plain(arguments.vararg), "kwarg": plain(arguments.kwarg)}
    return changed(arguments, **lists, **stars, defaults=[], kw_defaults=none)


def _define(name: str, parameters: tuple[str, ...], body: list[ast.stmt], at: Any) -> ast.stmt:
    names = [new(ast.arg, at, arg=each) for each in parameters]
    arguments = ast.arguments(posonlyargs=[], args=names, kwonlyargs=[], kw_defaults=[], defaults=[])
    return new(ast.FunctionDef, at, name=name, args=arguments, body=body, decorator_list=[], type_params=[])


class Definition(NamedTuple):
    """A function's tree, with what it takes to compile it as the original was compiled."""

    node: Any
    code: CodeType
    imported: list[str]

    def compiled(self, node: Any) -> CodeType:
        """The code of `node`, inside scopes that give it the original's names and free variables."""
        code = self.code
        *path, name = code.co_qualname.split(".")
        node = changed(node, args=_bare(node.args), decorator_list=[], returns=None, type_params=[])
        if node.lineno != code.co_firstlineno:  # which is that of its first decorator
            at = changed(node, lineno=code.co_firstlineno)
            node.decorator_list = [new(ast.Constant, at, value=None)]
        statement = new(ast.Expr, node, value=node) if type(node) is ast.Lambda else node
        names = [name]
        while path:
            if path[-1] == "<locals>":
                statement = _define(path[-2], (), [statement], node)
                path.pop()
            else:
                fields: dict[str, Any] = {
                    "bases": [],
                    "keywords": [],
                    "decorator_list": [],
                    "type_params": [],
                }
                statement = new(ast.ClassDef, node, name=path[-1], body=[statement], **fields)
            names.append(path.pop())
        declared = [] if names[-1] in code.co_freevars else [new(ast.Global, node, names=[names[-1]])]
        outermost = _define("<scope>", code.co_freevars, [*declared, statement], node)
        aliases = [new(ast.alias, node, name=each) for each in self.imported]
        imports: list[ast.stmt] = [new(ast.Import, node, names=aliases)] if aliases else []
        module = ast.Module(body=[*imports, outermost], type_ignores=[])
        found: CodeType = compile_again(module, code.co_filename, "exec", code.co_flags & FUTURE_FLAGS)
        for each in ["<scope>", *reversed(names)]:
            found = next(c for c in found.co_consts if type(c) is CodeType and c.co_name == each)
        nesting = (found.co_flags ^ code.co_flags) & inspect.CO_NESTED
        return found.replace(co_flags=found.co_flags ^ nesting, co_qualname=code.co_qualname)


def _sources(function: FunctionType) -> Iterator[Source]:
    yield from reversed(LOADED.get(function.__code__.co_filename, []))
    try:
        yield "".join(inspect.findsource(function)[0])
    except (OSError, TypeError):
        raise NoSource("its source is not available") from None


def definition_of(function: FunctionType) -> Definition:
    """Raises NoSource unless there is a source that compiles to the very code that the function has."""
    code = function.__code__
    for source in _sources(function):
        with contextlib.suppress(SyntaxError, ValueError):
            file = _read(source, code.co_filename)
            for node in file.functions.get(code.co_firstlineno, []):
                if getattr(node, "name", "<lambda>") != code.co_name or type(node) is ast.ClassDef:
                    continue
                # A notebook compiles each statement apart from the imports above it.
                for imported in (file.imported, []) if file.imported else ([],):
                    if (definition := Definition(node, code, imported)).compiled(node) == code:
                        return definition
    raise NoSource("its source has changed since it was compiled, or a tool has altered its code")
