"""Finds the syntax tree that a function was compiled from, and compiles a tree in that function's place."""

import __future__

import ast
import contextlib
import functools
import inspect
import linecache
import os
import warnings
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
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


def _lines_of(function: FunctionType) -> list[str]:
    filename = function.__code__.co_filename
    linecache.checkcache(filename)
    if lines := linecache.getlines(filename, function.__globals__):
        return lines
    try:
        return inspect.findsource(function)[0]  # which newer prompts serve, too
    except (OSError, TypeError):
        raise NoSource("its source is not available") from None


def _last_line(code: CodeType) -> int:
    own = max([end for _, end, _, _ in code.co_positions() if end], default=0)
    return max([own, *(_last_line(each) for each in code.co_consts if type(each) is CodeType)])


def _excerpt(function: FunctionType) -> _File:
    """The lines that its instructions come from, in their places. Most often they are its definition."""
    code, names = function.__code__, function.__globals__
    above = code.co_firstlineno - 1
    text = "".join(_lines_of(function)[above : _last_line(code)])
    if is_indented := text.startswith((" ", "\t")):
        text, above = "if 1:\n" + text, above - 1
    body = compile_again("\n" * above + text, code.co_filename, "exec", ast.PyCF_ONLY_AST).body
    nodes = body[0].body if is_indented else body
    modules = [name for name in code.co_names if type(names.get(name)) is ModuleType]
    return _File({code.co_firstlineno: nodes[:1]}, modules)


def _readings(function: FunctionType) -> Iterator[Callable[[], _File]]:
    """Ways to find its definition, the quickest first."""
    filename = function.__code__.co_filename
    if function.__code__.co_name != "<lambda>" and os.path.isfile(filename):
        yield functools.partial(_excerpt, function)
    for source in reversed(LOADED.get(filename, [])):
        yield functools.partial(_read, source, filename)
    yield functools.partial(_read, "".join(_lines_of(function)), filename)


def definition_of(function: FunctionType) -> Definition:
    """Raises NoSource unless there is a source that compiles to the very code that the function has."""
    code = function.__code__
    for reading in _readings(function):
        with contextlib.suppress(SyntaxError, ValueError, NoSource):
            file = reading()
            for node in file.functions.get(code.co_firstlineno, []):
                if getattr(node, "name", "<lambda>") != code.co_name or type(node) is ast.ClassDef:
                    continue
                # A notebook compiles each statement apart from the imports above it.
                for imported in (file.imported, []) if file.imported else ([],):
                    if (definition := Definition(node, code, imported)).compiled(node) == code:
                        return definition
    raise NoSource("its source has changed since it was compiled, or a tool has altered its code")
