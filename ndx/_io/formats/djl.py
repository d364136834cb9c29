"""DJL's record of one array, and its list of records. Header integers are signed and big-endian."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence

import numpy as np

from ..._base.dtypes import DTYPES, is_bfloat16
from ..._core import NDArray
from .sink import Piece, elements_of, pieces
from .source import ENTRY_BYTES, Layout, Source, brief, check_count, check_lengths, check_rank, prefixed

MAGIC = b"\0\4NDAR"

_VERSION = 3
_MOST_INT32 = 2**31 - 1
_CODES = {
    dtype: "BOOLEAN" if dtype.kind == "b" else dtype.name.upper() for dtype in DTYPES if dtype.itemsize <= 8
}
_DTYPES = {code: dtype for dtype, code in _CODES.items()} | {"BFLOAT16": np.dtype("u2")}


# ---- Text is Java's modified UTF-8: UTF-16 code units one by one, with NUL in two bytes ----


def _text(text: str) -> bytes:
    if not text.isascii():
        units = np.frombuffer(text.encode("utf-16-le", "surrogatepass"), "<u2")
        text = "".join(map(chr, units.tolist()))
    data = text.encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80")
    if len(data) > 0xFFFF:
        raise ValueError(f"DJL's format holds text of up to 65535 bytes, but {brief(text)} has {len(data)}")
    return len(data).to_bytes(2, "big") + data


def _read_text(source: Source, what: str) -> str:
    data = source.read(int.from_bytes(source.read(2, what), "big"), what)
    source.spend(len(data), what)
    if data.isascii():
        return data.decode()
    try:
        units = data.replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        units = None
    if units is None or max(units) > "\uffff":
        raise ValueError(f"{what} is malformed text: {brief(data)}")
    return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


# ---- Reading ----


def _read_int(source: Source, what: str) -> int:
    return int.from_bytes(source.read(4, what), "big", signed=True)


def _read_name(source: Source) -> str | None:
    flag = source.read(1, "the name's flag")[0]
    if flag > 1:
        raise ValueError(f"the flag for a name is {flag}, neither 0 nor 1")
    return _read_text(source, "the name") if flag else None


def _read_shape(source: Source) -> tuple[int, ...]:
    ndim = _read_int(source, "the rank")
    check_rank(ndim)
    shape = check_lengths(struct.unpack(f">{ndim}q", source.read(8 * ndim, "the shape")))
    if (count := _read_int(source, "the layout")) != ndim:
        raise ValueError(f"the layout names {count} axes, but the shape has {ndim}")
    source.read(2 * ndim, "the layout")
    return shape


def _read_strings(source: Source, shape: tuple[int, ...]) -> NDArray:
    from ..._interop.strings import StringArray

    if (count := _read_int(source, "the count of strings")) != math.prod(shape):
        raise ValueError(f"{count} strings do not make the shape {shape}")
    source.require(2 * count, f"an array of {count} strings")
    source.spend(80 * count, f"an array of {count} strings")
    return StringArray([_read_text(source, "a string") for _ in range(count)], shape)


def _read_numbers(source: Source, shape: tuple[int, ...], code: str, version: int) -> NDArray:
    if code not in _DTYPES:
        raise ValueError(f"the dtype {brief(code)} is unknown")
    order = source.read(1, "the byte order") if version >= 3 else b"<"
    if order not in (b"<", b">"):
        raise ValueError(f"the byte order {order!r} is unknown")
    dtype = _DTYPES[code].newbyteorder("<" if order == b"<" else ">")
    layout = Layout(shape, dtype, narrow="BF16" if code == "BFLOAT16" else None)
    if (nbytes := _read_int(source, "the data's length")) != layout.nbytes:
        raise ValueError(f"{nbytes} bytes of {code} do not make the shape {shape}")
    return source.array(layout)


def read(source: Source) -> NDArray:
    if source.read(len(MAGIC), "a DJL record") != MAGIC:
        raise ValueError("it is not a DJL record, which starts with NDAR")
    version = _read_int(source, "the version")
    if not 1 <= version <= _VERSION:
        raise ValueError(f"record version {version} is unknown; ndx reads 1 to {_VERSION}")
    name = _read_name(source) if version >= 2 else None
    _read_text(source, "the sparse format")  # the data is dense whatever this says
    code = _read_text(source, "the dtype")
    shape = _read_shape(source)
    x = _read_strings(source, shape) if code == "STRING" else _read_numbers(source, shape, code, version)
    if name is not None:
        x.name = name
    return x


def read_list(source: Source) -> Iterator[NDArray]:
    count = _read_int(source, "a DJL list")
    check_count(count)
    for position in range(count):
        source.spend(ENTRY_BYTES, "a DJL list")
        with prefixed(f"record {position}"):
            x = read(source)
        yield x


# ---- Writing ----


def write(x: NDArray) -> list[Piece]:
    code = "STRING" if x.dtype.kind == "U" else "BFLOAT16" if is_bfloat16(x.dtype) else _CODES.get(x.dtype)
    if code is None:
        raise TypeError(f"DJL's format has no code for {x.dtype}")
    shape, ndim = x.shape, x.ndim
    record: list[Piece] = [
        MAGIC + struct.pack(">i?", _VERSION, x.name is not None),
        b"" if x.name is None else _text(x.name),
        _text(x.sparse_format.name) + _text(code),
        struct.pack(f">i{ndim}qi", ndim, *shape, ndim) + b"\0?" * ndim,
    ]
    if code == "STRING":
        return [*record, struct.pack(">i", x.size), *map(_text, x.to_string_array())]
    nbytes = x.size * x.dtype.itemsize
    if nbytes > _MOST_INT32:
        raise ValueError(f"a DJL record holds under 2 GiB, but the array has {nbytes} bytes; use ndx.save")
    return [
        *record,
        struct.pack(">ci", b"<", nbytes),
        *pieces(elements_of(x.to_dense() if x.is_sparse else x)),
    ]


def write_list(arrays: Sequence[NDArray]) -> list[Piece]:
    return [struct.pack(">i", len(arrays)), *(piece for x in arrays for piece in write(x))]
