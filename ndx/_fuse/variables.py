"""What is known of a function's variables before it runs."""

import ast
import collections
from types import FunctionType
from typing import Any, NamedTuple

from .._rewriting.marks import in_scope

_READS_FRAME = frozenset({"locals", "eval", "exec", "breakpoint"})


class Unsuitable(Exception):
    """Says why a function is better left as it is."""


class Variables(NamedTuple):
    boxable: frozenset[str] = frozenset()  # they may hold a box
    counters: frozenset[str] = frozenset()  # only loops over a `range` bind them, so they hold integers


def _counts(node: Any) -> bool:
    if type(node) is not ast.For or type(node.target) is not ast.Name or type(node.iter) is not ast.Call:
        return False
    return type(node.iter.func) is ast.Name and node.iter.func.id == "range"


def variables_of(function: FunctionType, node: Any) -> Variables:
    code = function.__code__
    plain = set(code.co_varnames) - set(code.co_cellvars)
    bindings = collections.Counter(each.arg for each in in_scope([node.args]) if type(each) is ast.arg)
    loops: collections.Counter[str] = collections.Counter()
    for each in in_scope(node.body):
        if type(each) is ast.Name:
            if each.id in _READS_FRAME and each.id not in code.co_varnames:
                raise Unsuitable(f"it names `{each.id}`")
            if type(each.ctx) is not ast.Load:
                bindings[each.id] += 1
        elif isinstance(each, ast.expr):
            continue
        elif type(each) is ast.comprehension:  # the variable that it shadows waits where no barrier finds it
            plain -= {part.id for part in ast.walk(each.target) if type(part) is ast.Name}
        elif _counts(each):
            loops[each.target.id] += 1
        elif name := each.__dict__.get("asname") or each.__dict__.get("name") or each.__dict__.get("rest"):
            bindings[name.partition(".")[0] if type(name) is str else ""] += 1
    if (
        "range" in (*code.co_varnames, *code.co_cellvars, *code.co_freevars)
        or "range" in function.__globals__
    ):
        loops.clear()
    counters = frozenset(name for name in plain if 0 < loops[name] == bindings[name])
    return Variables(frozenset(plain - counters), counters)
