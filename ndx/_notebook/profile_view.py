"""A profile of fused code as an HTML table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .markup import ACCENT, FAINT, LINE, MONOSPACE, box, card, text

if TYPE_CHECKING:
    from .._fuse.findings import Findings, Row

_CELL = "padding:3px 8px;border:0;font-size:13px;vertical-align:top"
_FIGURE, _WORDS = "text-align:right;white-space:nowrap", "text-align:left"


def _tr(style: str, *cells: str) -> str:
    styles = (_FIGURE, _FIGURE, _WORDS, f"{_WORDS};white-space:nowrap", _WORDS)
    tds = (f'<td style="{_CELL};{each}">{cell}</td>' for each, cell in zip(styles, cells, strict=True))
    return f'<tr style="background:none;{style}">{"".join(tds)}</tr>'


def _row(row: Row) -> str:
    filled = box(f"width:{100 * row.share:.0f}%;background:{ACCENT}")
    bar = box(f"display:flex;width:60px;height:8px;margin-top:5px;border:1px solid {LINE}", filled)
    notes = (box("font-size:12px", text(f"{label}: ", FAINT), text(note)) for label, note in row.notes)
    code = box(MONOSPACE, text(row.source)) + "".join(notes)
    return _tr(f"border-top:1px solid {LINE}", row.time, f"{row.share:.0%}", bar, text(row.place), code)


def _prose(words: str) -> str:
    """What stands between backticks is code."""
    return "".join(text(part, MONOSPACE if i % 2 else "") for i, part in enumerate(words.split("`")))


def profile_html(findings: Findings) -> str:
    parts = []
    if findings.rows:
        rows = [_tr("font-weight:600", "time", "share", "", "line", "code"), *map(_row, findings.rows)]
        parts += [
            f'<table style="border-collapse:collapse;table-layout:auto;margin:0">{"".join(rows)}</table>'
        ]
    if findings.left_out:
        parts += [text(findings.left_out, FAINT)]
    for heading, entries in findings.sections.items():
        said = (box("max-width:60em", text(f"{places}: ", FAINT), _prose(words)) for places, words in entries)
        parts += [box("font-weight:600", text(heading)) + "".join(said)]
    return card("ndx profile", findings.facts, *parts)
