"""A report on scopes as an HTML table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._core.scopes import bytes_text
from .markup import ACCENT, FAINT, LINE, box, card, text

if TYPE_CHECKING:
    from .._memory.report import Entry, Report

_CELL = "padding:2px 8px;border:0;font-size:13px;vertical-align:top"


def _row(style: str, depth: int, label: str, *figures: str) -> str:
    cells = [f'<td style="{_CELL};text-align:left;padding-left:{16 * depth}px">{label}</td>']
    cells += [f'<td style="{_CELL};text-align:right;white-space:nowrap">{each}</td>' for each in figures]
    return f'<tr style="background:none;{style}">{"".join(cells)}</tr>'


def _bar(entry: Entry, most: int) -> str:
    """Live bytes over peak bytes, as parts of the limit if there is one, or else of `most`."""
    whole = entry.limit or most or 1
    live, peak = (min(100, 100 * nbytes / whole) for nbytes in (entry.live_bytes, entry.peak_bytes))
    return box(
        f"display:flex;width:100px;height:8px;margin-top:5px;border:1px solid {LINE}",
        box(f"width:{live:.0f}%;background:{ACCENT}"),
        box(f"width:{peak - live:.0f}%;background:{LINE}"),
    )


def report_html(report: Report) -> str:
    rows = [_row("font-weight:600", 0, "scope", "arrays", "live", "peak", "limit", "")]
    for entry in report._entries:
        sizes = [
            "" if n is None else bytes_text(n) for n in (entry.live_bytes, entry.peak_bytes, entry.limit)
        ]
        figures = [f"{entry.arrays:,}", *sizes, _bar(entry, report._entries[0].peak_bytes)]
        rows.append(_row(f"border-top:1px solid {LINE}", entry.depth, text(entry.label), *figures))
        for line in entry.largest:
            size, _, description = line.partition("  ")
            rows.append(_row(FAINT, entry.depth + 1, text(description), "", text(size), "", "", ""))
    table = f'<table style="border-collapse:collapse;table-layout:auto;margin:0">{"".join(rows)}</table>'
    return card("ndx memory", [report._footer], table)
