"""An array as HTML. It reads a bounded sample: it is quick at any size, and leaves pending work pending."""

import base64
import math
import struct
import zlib
from typing import Any, TypeAlias

import numpy as np

from .._base.dtypes import from_bytes
from .._core import NDArray
from .._core import contents as _contents
from .._core.scopes import bytes_text
from .markup import ACCENT, FAINT, LINE, MONOSPACE, ROW, box, card, text

Values: TypeAlias = np.ndarray[Any, Any]

_MOST_SAMPLES = 128 * 128
_MOST_LISTED = 100
_BINS = 32
_WIDTH, _HEIGHT = 192, 96  # of a histogram, in pixels; a heat map is at most _WIDTH each way
_RISING = np.array([(38, 44, 110), (40, 110, 160), (50, 170, 150), (150, 210, 100), (250, 235, 110)])
_SIGNED = np.array([(30, 85, 170), (120, 170, 220), (228, 228, 228), (235, 150, 110), (180, 40, 40)])


def _sample(x: NDArray) -> Values:
    """Evenly spaced elements, with the axes of `x`. Short axes stay whole as far as possible."""
    steps, room = [1] * x.ndim, _MOST_SAMPLES
    for done, axis in enumerate(sorted(range(x.ndim), key=lambda axis: x.shape[axis])):
        share = max(1, int(room ** (1 / (x.ndim - done))))
        steps[axis] = math.ceil(x.shape[axis] / share)
        room //= math.ceil(x.shape[axis] / steps[axis])
    part = x[tuple(slice(None, None, step) for step in steps)]
    return from_bytes(_contents.tobytes(part.copy(), False), x.dtype).reshape(part.shape)


def _real(values: Values) -> Values:
    return (np.abs(values) if values.dtype.kind == "c" else values).astype(np.float64)


def _fractions(values: Values, low: float, high: float) -> Values:
    """Where each value lies from `low` (0) to `high` (1), even if their difference overflows."""
    scale = max(abs(low), abs(high))
    if low == high:
        return np.full(values.shape, 0.5)
    return np.asarray((values / scale - low / scale) / (high / scale - low / scale))


def _png(pixels: Values) -> str:
    """Rows of RGB or RGBA bytes as a data URL."""
    height, width, channels = pixels.shape
    chunks = {
        b"IHDR": struct.pack(">IIBBxxx", width, height, 8, 6 if channels == 4 else 2),
        b"IDAT": zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels)),
        b"IEND": b"",
    }
    file = b"\x89PNG\r\n\x1a\n"
    for kind, data in chunks.items():
        file += struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
    return "data:image/png;base64," + base64.b64encode(file).decode()


def _image(pixels: Values, width: int, height: int, label: str) -> str:
    style = f"display:block;width:{width}px;height:{height}px;image-rendering:pixelated;margin:0 0 3px"
    return f'<img alt="{label}" src="{_png(pixels)}" style="{style}">'


def _picture(pixels: Values, rows: int, columns: int, label: str) -> str:
    """An image with the proportions of `rows` and `columns`, within reason."""
    height = max(_WIDTH // 6, min(_WIDTH, _WIDTH * rows // columns))
    return _image(pixels, _WIDTH, height, label)


def _colours(fractions: Values, palette: Values) -> Values:
    stops = np.linspace(0, 1, len(palette))
    channels = [np.interp(np.nan_to_num(fractions), stops, channel) for channel in palette.T]
    return np.stack([*channels, np.where(np.isnan(fractions), 0, 255)], axis=-1).astype(np.uint8)


def _figure(drawing: str, ends: tuple[float, ...], *notes: str) -> str:
    scale = box("display:flex;justify-content:space-between", *(box("", f"{end:.4g}") for end in ends))
    caption = box(f"{FAINT};font-size:11px", scale, text(", ".join(filter(None, notes))))
    return box(f"width:{_WIDTH}px", drawing, caption)


def _heat_map(x: NDArray) -> str:
    if x.ndim == 3 and x.shape[2] in (3, 4) and x.dtype == np.uint8:
        return _figure(_picture(_sample(x), x.shape[0], x.shape[1], "image"), (), "as an image")
    # The plane is that of the last two axes, unless the last looks like channels.
    index = ["0"] * (x.ndim - 2) + [":", ":"]
    if x.ndim == 3 and x.shape[2] <= 4 < x.shape[0]:
        index.reverse()
    plane = x[tuple(0 if item == "0" else slice(None) for item in index)]
    values = _real(_sample(plane))
    finite = values[np.isfinite(values)]
    if not finite.size:
        return ""
    low, high, palette = float(finite.min()), float(finite.max()), _RISING
    if low < 0 < high:
        low, high, palette = min(low, -high), max(high, -low), _SIGNED
    fractions = np.where(np.isnan(values), np.nan, _fractions(values, low, high))
    drawing = _picture(_colours(fractions, palette), plane.shape[0], plane.shape[1], "heat map")
    drawing += _image(_colours(np.linspace(0, 1, 64)[None], palette), _WIDTH, 6, "colour scale")
    return _figure(
        drawing,
        (low, high),
        f"[{', '.join(index)}]" if x.ndim > 2 else "",
        "magnitudes" if x.dtype.kind == "c" else "",
        "sampled" if values.size < plane.size else "",
    )


def _histogram(x: NDArray) -> str:
    values = _real(_sample(x))
    finite = values[np.isfinite(values)]
    counted = f"{values.size:,} {'sampled ' * (values.size < x.size)}"
    notes = [counted + ("magnitudes" if x.dtype.kind == "c" else "values")]
    if finite.size < values.size:
        notes.append(f"{values.size - finite.size:,} NaN or infinite")
    if not finite.size:
        return _figure("", (), *notes)
    low, high = float(finite.min()), float(finite.max())
    bins = int(high - low) + 1 if x.dtype.kind in "biu" and 0 < high - low < _BINS else _BINS
    counts = np.bincount(np.minimum(_fractions(finite, low, high) * bins, bins - 1).astype(int), None, bins)
    heights = np.ceil(counts * _HEIGHT / counts.max())
    bars = (box(f"flex:1;background:{ACCENT};height:{height:.0f}px") for height in heights)
    frame = f"display:flex;align-items:flex-end;gap:1px;height:{_HEIGHT}px;border-bottom:1px solid {LINE}"
    return _figure(box(frame, *bars), (low, high), *notes)


def _listing(x: NDArray) -> str:
    """The values as text. Of many axes it shows the last three, since even their corners can be millions."""
    leading = max(0, x.ndim - 3) if x.size > _MOST_LISTED else 0
    with np.printoptions(threshold=_MOST_LISTED, edgeitems=3, linewidth=120):
        listing = f"[{'0, ' * leading}...] =\n{x[(0,) * leading]}" if leading else str(x)
    scrolling = f"max-height:180px;overflow:auto;scrollbar-color:{LINE} transparent"
    return box(f"{MONOSPACE};white-space:pre;{scrolling}", text(listing))


def _owner(x: NDArray) -> str:
    scope = x.manager
    if scope.parent is None:
        return "in no scope"
    return "in an unnamed scope" if scope.name is None else f"in scope {scope.name!r}"


def array_html(x: NDArray) -> str:
    title = x.name or "ndx.NDArray"
    facts = [f"shape {x.shape}", str(x.dtype)]
    if x.is_released:
        return card(title, [*facts, "closed"], box("max-width:48em", text(x._closed_reason)))
    facts += [bytes_text(x.nbytes), _owner(x), *["pending"] * x.is_pending]
    parts = [_listing(x)]
    if x.size > 1:
        with np.errstate(all="ignore"):
            figures = [_heat_map(x) if x.ndim > 1 else "", _histogram(x)]
        parts.append(box(ROW, *figures))
    return card(title, facts, *parts)
