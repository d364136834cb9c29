"""Draws speed-ups as an SVG bar chart that reads on a light or a dark page."""

import math
from html import escape

LEFT, WIDTH, TOP, ROW = 180, 560, 66, 20
INK, COLOURS = "#768390", ("#2f81f7", "#e8913a")


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(start: float, end: float, y: float, height: float, colour: str) -> str:
    left, width = min(start, end), max(abs(end - start), 1)
    return f'<rect x="{left:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'


def bar_chart(title: str, series: dict[str, dict[str, float]]) -> str:
    """The bars start at 1x, on a logarithmic scale. The first series has every row, and gives their order."""
    first = next(iter(series.values()))
    powers = [math.log2(ratio) for ratios in series.values() for ratio in ratios.values()]
    least, most = math.floor(min(*powers, 0)), math.ceil(max(*powers, 1))
    bottom, height = TOP + ROW * len(first), (ROW - 4) / len(series)

    def place(ratio: float) -> float:
        return LEFT + WIDTH * (math.log2(ratio) - least) / (most - least)

    parts = [f'<text x="{LEFT}" y="22" font-weight="bold">{escape(title)}</text>']
    for k, label in enumerate(series):
        x = LEFT + k * WIDTH / 2
        parts += [bar(x, x + 12, 35, 12, COLOURS[k]), text(x + 18, 46, label)]
    for power in range(least, most + 1):
        x, label = place(2.0**power), f"{2**power}x" if power >= 0 else f"1/{2**-power}"
        parts.append(
            f'<path d="M{x:.0f} {TOP - 4}V{bottom}" stroke="{INK}" opacity="{0.25 if power else 1}"/>'
        )
        parts.append(text(x, bottom + 18, label, "middle"))
    for row, name in enumerate(sorted(first, key=lambda name: -first[name])):
        y = TOP + ROW * row
        for k, ratios in enumerate(series.values()):
            if name in ratios:
                parts.append(bar(place(1), place(ratios[name]), y + k * height, height, COLOURS[k]))
        parts += [text(LEFT - 8, y + 13, name.replace("_", " "), "end")]
        parts += [text(LEFT + WIDTH + 56, y + 13, f"{first[name]:.1f}x", "end")]
    size = f'width="{LEFT + WIDTH + 70}" height="{bottom + 30}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"])
