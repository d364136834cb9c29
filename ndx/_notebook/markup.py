"""What the HTML views share.

They carry no style sheet and no script, which notebooks strip from untrusted output. Text inherits its colour
and fills are translucent, so one view suits light and dark themes.
"""

from html import escape

ACCENT = "#3d8bd9"
LINE = "rgba(128,128,128,.4)"
FAINT = "opacity:.72"
MONOSPACE = "font-family:ui-monospace,Menlo,Consolas,monospace;font-size:12px"
ROW = "display:flex;flex-wrap:wrap;align-items:flex-start;gap:10px 24px"


def text(value: object, style: str = "") -> str:
    """Any text, escaped. MathJax would typeset what stands between dollar signs, so each stands apart."""
    safe = escape(str(value).encode(errors="replace").decode()).replace("$", "<span>$</span>")
    return f'<span style="{style}">{safe}</span>' if style else safe


def box(style: str, *parts: str) -> str:
    return f'<div style="{style}">{"".join(parts)}</div>'


def card(title: str, facts: list[str], *parts: str) -> str:
    """A framed view. The title and the facts are plain text, and the parts are HTML."""
    frame = f"border:1px solid {LINE};border-radius:6px;padding:8px 12px;font-size:13px;line-height:1.5"
    return box(
        f"{frame};display:inline-block;box-sizing:border-box;max-width:100%;overflow-x:auto",
        box("", text(title, "font-weight:600;margin-right:10px"), " ", text(" · ".join(facts), FAINT)),
        *(box("margin-top:6px", part) for part in parts),
    )
