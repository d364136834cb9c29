"""The safetensors format: the length of a JSON header, the header, and the arrays back to back."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._core import NDArray
from .sink import Elements, Piece, pieces
from .source import Layout, Source, brief, check_count, check_shape

MOST_HEADER_BYTES = 100_000_000

_METADATA = "__metadata__"
_CODES = {np.dtype(bool): "BOOL"} | {
    np.dtype(f"{kind}{bits // 8}"): f"{kind.upper()}{bits}"
    for kind, widths in {"i": (8, 16, 32, 64), "u": (8, 16, 32, 64), "f": (16, 32, 64), "c": (64,)}.items()
    for bits in widths
}
_DTYPES = {code: dtype for dtype, code in _CODES.items()} | {"BF16": np.dtype("u2")}


class _Entry(NamedTuple):
    name: str
    layout: Layout
    begin: int
    end: int


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {brief(key)} comes twice")
        members[key] = value
    return members


def _is_text_map(value: object) -> bool:
    return isinstance(value, Mapping) and all(isinstance(s, str) for pair in value.items() for s in pair)


def read_header(source: Source) -> tuple[dict[str, Any], dict[str, str]]:
    """The descriptions of the arrays, and the metadata."""
    nbytes = int.from_bytes(source.read(8, "a safetensors header"), "little")
    if nbytes > MOST_HEADER_BYTES:
        raise ValueError(
            f"its safetensors header claims {nbytes} bytes, over the limit of {MOST_HEADER_BYTES}"
        )
    text = source.read(nbytes, "the safetensors header")
    try:
        header = json.loads(text.decode(), object_pairs_hook=_distinct)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its safetensors header is malformed: {error}") from None
    metadata = header.pop(_METADATA, None)
    if metadata is not None and not _is_text_map(metadata):
        raise ValueError(f"its {_METADATA} does not map strings to strings")
    if metadata and re.search("[\ud800-\udfff]", "".join([*metadata, *metadata.values()])):
        raise ValueError(f"its {_METADATA} has a lone surrogate, which is no text")
    return header, metadata or {}


def _integers(value: object) -> bool:
    return isinstance(value, list) and all(type(item) is int for item in value)


def _entry(name: str, description: object) -> _Entry:
    name.encode()  # refuses a lone surrogate
    match description:
        case {"dtype": str(code), "shape": shape, "data_offsets": [begin, end]} if _integers(
            shape
        ) and _integers([begin, end]):
            if code not in _DTYPES:
                raise ValueError(f"ndx has no dtype {brief(code)}")
            layout = Layout(check_shape(tuple(shape)), _DTYPES[code], bfloat16=code == "BF16")
            if end - begin != layout.nbytes:
                raise ValueError(f"{code} of shape {layout.shape} cannot lie from byte {begin} to {end}")
            return _Entry(name, layout, begin, end)
    raise ValueError(f"it needs a dtype, a shape and two data_offsets, but has {brief(description)}")


def _check_tiling(entries: list[_Entry], source: Source) -> None:
    position = 0
    for entry in sorted(entries, key=lambda entry: (entry.begin, entry.end)):
        if entry.begin != position:
            fault = "leaves a gap" if entry.begin > position else "overlaps what is before it"
            raise ValueError(f"entry {brief(entry.name)} {fault}: it begins at {entry.begin}, not {position}")
        position = entry.end
    source.require(position, "the data")
    if position < source.remaining:
        raise ValueError(f"{source.remaining - position} bytes follow its last array")


def read(source: Source) -> Iterator[NDArray]:
    """The arrays by ascending offset. The whole header is checked before the first is read."""
    header, _ = read_header(source)
    check_count(len(header))
    entries = []
    for name, description in header.items():
        try:
            entries.append(_entry(name, description))
        except ValueError as error:
            raise ValueError(f"entry {brief(name)}: {error}") from None
    _check_tiling(entries, source)
    for entry in sorted(entries, key=lambda entry: entry.begin):
        x = source.array(entry.layout)
        x.name = entry.name
        yield x


def write(
    arrays: Mapping[str, Elements], metadata: Mapping[str, str] | None, as_djl: bool
) -> Iterator[Piece]:
    """DJL does not pad the header, and has no code for complex64."""
    if metadata is not None and not _is_text_map(metadata):
        raise TypeError("safetensors metadata must map strings to strings")
    header: dict[str, Any] = {} if metadata is None else {_METADATA: dict(metadata)}
    position = 0
    for name, a in arrays.items():
        if name == _METADATA:
            raise ValueError(f"safetensors reserves the name {_METADATA!r}")
        if a.dtype not in _CODES or (as_djl and a.dtype.kind == "c"):
            writer = "DJL's safetensors encoding" if as_djl else "safetensors"
            raise TypeError(f"{writer} has no code for {a.dtype}, the dtype of {name!r}")
        offsets = [position, position + a.nbytes]
        header[name] = {"dtype": _CODES[a.dtype], "shape": a.shape, "data_offsets": offsets}
        position += a.nbytes
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    if not as_djl:
        text += b" " * (-len(text) % 8)
    if len(text) > MOST_HEADER_BYTES:
        raise ValueError(
            f"a safetensors header has at most {MOST_HEADER_BYTES} bytes; this needs {len(text)}"
        )
    return itertools.chain([len(text).to_bytes(8, "little") + text], *map(pieces, arrays.values()))
