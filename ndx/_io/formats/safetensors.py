"""The safetensors format: the length of a JSON header, the header, and the arrays back to back."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._base.dtypes import is_bfloat16
from ..._core import MAX_NDIM, NDArray
from ..._core import files as _files
from ..._core import scopes as _scopes
from . import narrow
from .json_reader import MOST_BYTES, JsonReader
from .mappings import Unread
from .sink import Elements, Piece, pieces
from .source import Layout, Source, brief, check_lengths, prefixed
from .streams import MemoryStream

_METADATA = "__metadata__"
_MOST_ENTRY_CHARACTERS = 1 << 14
_CODES = {np.dtype(bool): "BOOL"} | {
    np.dtype(f"{kind}{bits // 8}"): f"{kind.upper()}{bits}"
    for kind, widths in {"i": (8, 16, 32, 64), "u": (8, 16, 32, 64), "f": (16, 32, 64), "c": (64,)}.items()
    for bits in widths
}
_DTYPES = {code: dtype for dtype, code in _CODES.items()} | narrow.STORED_AS
# The format does not say in what order the elements of the last three share their bytes.
_BITS = {code: 8 * dtype.itemsize for code, dtype in _DTYPES.items()} | {"F4": 4, "F6_E2M3": 6, "F6_E3M2": 6}
_BEYOND_DJL = ("I16", "U16", "U32", "U64", "C64")


class _Entry(NamedTuple):
    name: str
    code: str
    shape: tuple[int, ...]
    begin: int
    end: int


def starts(head: bytes) -> bool:
    """Whether a file that starts so has a header under 4 GiB. No other format has these bytes there."""
    return head[4:9] == b"\0\0\0\0{"


def _placed(sizes: list[tuple[int, int]]) -> list[int]:
    """The order in which to store arrays of these (itemsize, nbytes) so that each is aligned.

    The format allows no gaps, so if their own order will not do, the widest elements go first.
    """
    begins = itertools.accumulate((nbytes for _, nbytes in sizes), initial=0)
    if all(begin % itemsize == 0 for (itemsize, _), begin in zip(sizes, begins, strict=False)):
        return list(range(len(sizes)))
    return sorted(range(len(sizes)), key=lambda position: -sizes[position][0])


# ---- Reading ----


def _integers(value: object) -> bool:
    return isinstance(value, list) and all(type(item) is int for item in value)


def _entry(name: str, description: object) -> _Entry:
    match description:
        case {"dtype": str(code), "shape": shape, "data_offsets": [begin, end]} if _integers(
            shape
        ) and _integers([begin, end]):
            shape = check_lengths(tuple(shape))
            if end < begin or (code in _BITS and 8 * (end - begin) != _BITS[code] * math.prod(shape)):
                place = f"from byte {brief(begin)} to {brief(end)}"
                raise ValueError(f"{brief(code)} of shape {brief(shape)} cannot lie {place}")
            return _Entry(name, code, shape, begin, end)
    raise ValueError(f"it needs a dtype, a shape and two data_offsets, but has {brief(description)}")


def _in_order_written(listed: list[_Entry], is_padded: bool) -> list[_Entry]:
    """By ascending offset, since DJL lists its keys in hash order; unless they were moved to align them."""
    if is_padded:
        sizes = [(max(1, _BITS.get(entry.code, 8) // 8), entry.end - entry.begin) for entry in listed]
        placed = [listed[position] for position in _placed(sizes)]
        if all(before.end == after.begin for before, after in itertools.pairwise(placed)):
            return listed
    return sorted(listed, key=lambda entry: entry.begin)


def read_header(source: Source) -> tuple[list[_Entry], dict[str, str]]:
    """The descriptions of the arrays, and the metadata."""
    nbytes = int.from_bytes(source.read(8, "a safetensors header"), "little")
    header = JsonReader(source, nbytes, "safetensors header")
    entries, metadata = [], {}
    for name in header.keys():  # noqa: SIM118
        if name != _METADATA:
            description = header.value(_MOST_ENTRY_CHARACTERS)
            with prefixed(f"entry {brief(name)}"):
                entries.append(_entry(name, description))
            source.spend(40 * len(entries[-1].shape), "the safetensors header")
        elif header.upcoming() == "{":
            metadata = header.strings(_METADATA)
        elif header.value(_MOST_ENTRY_CHARACTERS) is not None:
            raise ValueError(f"its {_METADATA} does not map strings to strings")
    header.end()
    return _in_order_written(entries, header.text.endswith(" ")), metadata


def _check_tiling(entries: list[_Entry], source: Source) -> None:
    position = 0
    for entry in entries:
        if entry.begin != position:
            fault = "leaves a gap" if entry.begin > position else "overlaps what is before it"
            raise ValueError(f"entry {brief(entry.name)} {fault}: it begins at {entry.begin}, not {position}")
        position = entry.end
    source.require(position, "the data")
    if source.remaining is not None and position < source.remaining:
        raise ValueError(f"{source.remaining - position} bytes follow its last array")


def _tensor(source: Source, entry: _Entry) -> NDArray:
    with prefixed(f"entry {brief(entry.name)}"):
        if entry.code not in _DTYPES:
            raise ValueError(f"ndx has no dtype {brief(entry.code)}")
        code = entry.code if entry.code in narrow.STORED_AS else None
        x = source.array(Layout(entry.shape, _DTYPES[entry.code], narrow=code))
    x.name = entry.name
    return x


def _unread(source: Source, entry: _Entry, label: str) -> Unread:
    """A tensor that is widened from the mapping when it is asked for, or that fails then."""
    owner, mapping, mode = _scopes.innermost(), source.mapping, source.mode
    start = 0 if mapping is None else source.tell()

    def read() -> NDArray:
        later = Source.of_stream(MemoryStream(b"" if mapping is None else _files.peek(mapping), start))
        later.mode = mode
        with prefixed(label), owner._owning():
            return _tensor(later, entry)

    return Unread(read)


def read(source: Source, label: str, found: dict[str, Any], wanted: Container[str] | None = None) -> None:
    """Puts each `wanted` tensor in `found`, or an `Unread` whose errors start with `label`.

    The whole header is checked before the first is read.
    """
    entries, _ = read_header(source)
    stored = sorted(entries, key=lambda entry: (entry.begin, entry.end))
    _check_tiling(stored, source)
    found.update((entry.name, None) for entry in entries if wanted is None or entry.name in wanted)
    for entry in stored:
        is_wanted, nbytes = wanted is None or entry.name in wanted, entry.end - entry.begin
        waits = entry.code not in _DTYPES or len(entry.shape) > MAX_NDIM
        waits |= source.mapping is not None and source.widens(entry.code)
        if is_wanted and not waits:
            found[entry.name] = _tensor(source, entry)
            continue
        if is_wanted:
            found[entry.name] = _unread(source, entry, label)
        if source.remaining is not None:
            source.skip(nbytes)
        elif source.drain(nbytes) < nbytes:
            raise ValueError(f"it is truncated: it ends within entry {brief(entry.name)}")
    if source.peek(1):
        raise ValueError("bytes follow its last array")


# ---- Writing ----


def _is_text_map(value: object) -> bool:
    return isinstance(value, Mapping) and all(isinstance(s, str) for pair in value.items() for s in pair)


def write(
    arrays: Mapping[str, Elements], metadata: Mapping[str, str] | None, as_djl: bool
) -> Iterator[Piece]:
    """DJL aligns nothing, and reads fewer dtypes."""
    if metadata is not None and not _is_text_map(metadata):
        raise TypeError("safetensors metadata must map strings to strings")
    header: dict[str, Any] = {} if metadata is None else {_METADATA: dict(metadata)}
    for name, a in arrays.items():
        if name == _METADATA:
            raise ValueError(f"safetensors reserves the name {_METADATA!r}")
        code = "BF16" if is_bfloat16(a.dtype) else _CODES.get(a.dtype)
        if code is None:
            raise TypeError(f"safetensors has no code for {a.dtype}, the dtype of {name!r}")
        if as_djl and code in _BEYOND_DJL:
            raise TypeError(
                f"DJL reads no {a.dtype}, the dtype of {name!r}, in safetensors; use ndx.save_safetensors"
            )
        header[name] = {"dtype": code, "shape": a.shape}
    names = stored = list(arrays)
    if not as_djl:
        stored = [names[position] for position in _placed([(a.itemsize, a.nbytes) for a in arrays.values()])]
    end = 0
    for name in stored:
        header[name]["data_offsets"] = [end, end := end + arrays[name].nbytes]
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    if not as_djl:
        text += b" " * (stored != names)  # see _in_order_written
        text += b" " * (-len(text) % 8)
    if len(text) > MOST_BYTES:
        raise ValueError(f"a safetensors header has at most {MOST_BYTES} bytes; this needs {len(text)}")
    return itertools.chain(
        [len(text).to_bytes(8, "little") + text], *(pieces(arrays[name]) for name in stored)
    )
