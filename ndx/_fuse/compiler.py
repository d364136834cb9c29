"""Compiles functions and modules into fused code."""

import ast
import contextlib
import inspect
import warnings
from types import CodeType, FunctionType
from typing import Any

from .._core import fuse as core
from .._rewriting.following import is_interruption
from .._rewriting.marks import DEFINITIONS, Marks, changed, new
from .._rewriting.source import LOADED, NoSource, compile_again, definition_of
from . import known
from .light import inert_callees
from .statements import Statements
from .variables import Unsuitable, variables_of

# Why each function that was to be followed runs as it is, by file, first line and name.
REFUSED: dict[tuple[str, int, str], str] = {}

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_MOST_BOXED_ARGUMENTS = 62

known.install()


def rewritten(function: FunctionType, decorated: bool) -> CodeType | None:
    """The fused code of a function, or None once it has been said why there is none."""
    try:
        return _rewritten(function)
    except Unsuitable as error:
        why, decorated = str(error), False
    except NoSource as error:
        why = str(error)
    except Exception as error:
        if is_interruption(error):
            raise
        why = f"the rewriter failed: {error!r}"
    code = function.__code__
    REFUSED[code.co_filename, code.co_firstlineno, code.co_qualname] = why
    if observer := core.get_observer():
        observer("original", code, why)
    if decorated:
        with contextlib.suppress(Warning):  # which a filter may have made an error
            warnings.warn(f"ndx.fuse runs {code.co_qualname} as it is, because {why}", RuntimeWarning, 3)
    return None


def _rewritten(function: FunctionType) -> CodeType:
    code = function.__code__
    if any(type(each) is core.Mark for each in code.co_consts):  # made from the code of a running frame
        raise Unsuitable("it is rewritten already")
    known.prepare_for(code)
    definition = definition_of(function)
    node = definition.node
    if not isinstance(node, DEFINITIONS):
        body: list[ast.stmt] = [new(ast.Return, node.body, value=node.body)]
        node = new(ast.FunctionDef, node, name=code.co_name, args=node.args, body=body)

    variables = variables_of(function, node)
    marks, runs_at_once = Marks(), not code.co_flags & _RESUMABLE
    body = Statements(marks, variables, runs_at_once).function(node.body)
    result = marks.bind(definition.compiled(changed(node, body=body)))
    if result.co_freevars != code.co_freevars:
        raise Unsuitable("its closure would change")

    takers = variables.boxable if runs_at_once else frozenset()
    positional = [each.arg for each in node.args.posonlyargs + node.args.args][:_MOST_BOXED_ARGUMENTS]
    bits = sum(1 << k for k, name in enumerate(positional) if name in takers)
    named = tuple(each.arg for each in node.args.args + node.args.kwonlyargs if each.arg in takers)
    callees = inert_callees(function, node.body) if runs_at_once and len(marks.gauges) == 1 else None
    inert = None if callees is None else (*marks.gauges, *callees)
    return result.replace(co_consts=(*result.co_consts, (core.REWRITTEN, bits, named, inert)))


def compile_fused(source: Any, filename: str, mode: str = "exec", flags: int = 0) -> CodeType:
    """`compile`, for a module's text or tree. Its functions are rewritten when they are first called."""
    return rewritten_module(compile(source, filename, mode, flags, dont_inherit=True), source, mode, flags)


def rewritten_module(code: CodeType, source: Any, mode: str, flags: int, wrapped: bool = False) -> CodeType:
    """The fused code in place of `code`, which `source` was compiled to.

    If `wrapped`, the source is one function around statements of the top level, as timeit makes it. Its
    variables are then stored as theirs would be, so no work is dropped for being unused.
    """
    filename = code.co_filename
    try:
        known.prepare_for(code)
        if not isinstance(source, ast.AST):
            LOADED[filename] = [source]
        elif any(type(each) is CodeType for each in code.co_consts):
            LOADED.setdefault(filename, []).append(source)
        tree = compile_again(source, filename, mode, flags | ast.PyCF_ONLY_AST)
        marks = Marks()
        statements = Statements(marks)
        body: Any
        if mode == "eval":
            body = statements.either(tree.body)
        elif wrapped:
            body = [changed(each, body=statements.function(each.body)) for each in tree.body]
        else:
            body = statements.module(tree.body)
        return marks.bind(compile_again(changed(tree, body=body), filename, mode, flags))
    except Exception as error:  # the program must run all the same
        if is_interruption(error):
            raise
        REFUSED[filename, 1, code.co_name] = f"the rewriter failed: {error!r}"
        return code
