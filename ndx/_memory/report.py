"""A snapshot of the tree of scopes."""

import operator
from typing import NamedTuple

from .._core.scopes import Scope

_MOST_INDENTS = 32


class Entry(NamedTuple):
    depth: int
    label: str
    arrays: int
    live_bytes: int
    peak_bytes: int
    limit: int | None
    largest: list[str]


class Report(str):
    """A report as text, which also shows as it is at a prompt, and as a table in a notebook."""

    _entries: list[Entry]
    _footer: str
    Entry = Entry  # where pickle finds it

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from .._notebook.report_view import report_html

        return report_html(self)


def report_on(top: Scope, largest: int, footer: str = "") -> Report:
    largest = operator.index(largest)
    entries: list[Entry] = []
    lines: list[str] = []
    waiting = [(top, 0)]
    while waiting:
        scope, depth = waiting.pop()
        summary, arrays = str(scope), scope._largest(largest)
        label = summary.rpartition(": ")[0] or summary
        entries.append(
            Entry(depth, label, len(scope), scope.live_bytes, scope.peak_bytes, scope.limit, arrays)
        )
        lines += ["  " * depth + line for line in (summary, *(f"  - {array}" for array in arrays))]
        waiting += [(child, min(depth + 1, _MOST_INDENTS)) for child in reversed(scope._children())]
    report = Report("\n".join([*lines, footer] if footer else lines))
    report._entries, report._footer = entries, footer
    return report
