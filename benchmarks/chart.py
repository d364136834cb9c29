"""Draws speed-ups as an SVG bar chart that reads on a light or a dark page."""

import math
from html import escape

LEFT, WIDTH, TOP, ROW = 170, 500, 44, 24
INK, BAR = "#768390", "#2f81f7"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def bar_chart(title: str, ratios: dict[str, float]) -> str:
    """The bars start at 1x, on a logarithmic scale."""
    doublings = max(math.ceil(math.log2(max(ratios.values()))), 1)
    bottom = TOP + ROW * len(ratios)

    def place(ratio: float) -> float:
        return LEFT + WIDTH * math.log2(ratio) / doublings

    parts = [f'<text x="{LEFT}" y="24" font-weight="bold">{escape(title)}</text>']
    for ratio in (2**k for k in range(doublings + 1)):
        parts.append(f'<path d="M{place(ratio):.0f} {TOP - 4}V{bottom}" stroke="{INK}" opacity="0.3"/>')
        parts.append(text(place(ratio), bottom + 18, f"{ratio}x", "middle"))
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y, (start, end) = TOP + ROW * row, sorted((LEFT, place(ratio)))
        parts.append(f'<rect x="{start:.0f}" y="{y}" width="{end - start:.0f}" height="16" fill="{BAR}"/>')
        parts += [
            text(LEFT - 8, y + 13, name.replace("_", " "), "end"),
            text(end + 6, y + 13, f"{ratio:.1f}x"),
        ]
    size = f'width="{LEFT + WIDTH + 60}" height="{bottom + 30}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"])
