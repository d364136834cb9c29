"""Cuts a failing program down to what matters."""

import ast

from .writing import is_valid


def edits(source):
    """Sources with one node dropped or replaced by a part of it, from the largest nodes to the smallest."""
    lines = source.splitlines(keepends=True)
    starts = [0]
    for line in lines:
        starts.append(starts[-1] + len(line))

    def span(first, last):
        return starts[first.lineno - 1] + first.col_offset, starts[last.end_lineno - 1] + last.end_col_offset

    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.stmt):
            start, end = span(node, node)
            yield source[: starts[node.lineno - 1]] + source[starts[node.end_lineno] :]
            yield source[:start] + "pass" + source[end:]
            for body in (getattr(node, name, []) for name in ("body", "orelse", "finalbody")):
                if body:
                    inner = lines[body[0].lineno - 1 : body[-1].end_lineno]
                    inner = "".join(line.removeprefix("    ") for line in inner)
                    yield source[: starts[node.lineno - 1]] + inner + source[starts[node.end_lineno] :]
        elif isinstance(node, ast.expr) and not isinstance(node, ast.Name | ast.Constant):
            start, end = span(node, node)
            parts = [
                source[slice(*span(p, p))] for p in ast.iter_child_nodes(node) if isinstance(p, ast.expr)
            ]
            for part in ["a", "b", *parts]:
                yield source[:start] + part + source[end:]


def shrunk(source, still_fails):
    done, progress = 0, False
    while True:
        for k, shorter in enumerate(edits(source)):
            if k >= done and len(shorter) < len(source) and is_valid(shorter) and still_fails(shorter):
                source, done, progress = shorter, k, True
                break
        else:
            if not progress:
                return source
            done, progress = 0, False
