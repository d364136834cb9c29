"""NumPy's format for one array."""

from __future__ import annotations

import functools
import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib import format as _format

from .._core import NDArray
from .._dtypes import DTYPES
from .sink import Elements, Piece, pieces
from .source import Layout, Source, brief, check_shape

MAGIC = b"\x93NUMPY"
MOST_HEADER_BYTES = 10_000

# The header is a Python literal. It is matched and not evaluated, because NumPy's reader warns about old
# files, takes no version 3.0 through its public functions, and lets the compiler's exceptions out.
_LENGTH = r"-?\d{1,30}L?"
_FIELD = re.compile(
    rf"""\s*(?:['"]descr['"]\s*:\s*['"](?P<descr>[^'"]*)['"]
          |['"]fortran_order['"]\s*:\s*(?P<fortran>True|False)
          |['"]shape['"]\s*:\s*\(\s*(?P<shape>(?:(?:{_LENGTH}\s*,\s*)++(?:{_LENGTH}\s*)?)?)\)
        )\s*(?:,|\Z)""",
    re.ASCII | re.VERBOSE,
)
_RECORD = re.compile(r"""['"]descr['"]\s*:\s*[\[(]""")

_DTYPES = {dtype.name: dtype for dtype in DTYPES} | {
    order + code: dtype.newbyteorder(">" if order == ">" else "=")
    for dtype in DTYPES
    for code in (dtype.str[1:], dtype.char)
    for order in ("", "<", ">", "|", "=")
}
_FOREIGN_KINDS = {
    "O": "an object array, which is a pickle and is never loaded",
    "V": "a record array of raw bytes (NumPy saves bfloat16 so), which ndx does not have",
    **dict.fromkeys("SU", "a string array, which ndx reads only from DJL's formats"),
    **dict.fromkeys("mM", "a date and time array, which ndx does not have"),
}


def _dtype(descr: str) -> np.dtype[Any]:
    if descr in _DTYPES:
        return _DTYPES[descr]
    what = _FOREIGN_KINDS.get(descr.lstrip("<>|=")[:1], "an array of a dtype that ndx does not have")
    raise ValueError(f"it holds {what} (descr {brief(descr)})")


def _parse(header: str) -> Layout:
    fields: dict[str | None, str] = {}
    body, position = header[1:-1].rstrip(), 0
    while (match := _FIELD.match(body, position)) and match.lastgroup not in fields:
        fields[match.lastgroup] = match[match.lastindex or 0]
        position = match.end()
    if len(fields) != 3 or position != len(body) or header[0] + header[-1] != "{}":
        if _RECORD.search(header):
            raise ValueError("it holds a record array (a structured dtype), which ndx does not have")
        raise ValueError(f"its npy header is malformed: {brief(header)}")
    lengths = fields["shape"].replace("L", "").replace(",", " ").split()
    return Layout(check_shape(tuple(map(int, lengths))), _dtype(fields["descr"]), fields["fortran"] == "True")


def read_layout(source: Source) -> Layout:
    start = source.read(8, "an npy header")
    if not start.startswith(MAGIC):
        raise ValueError("it is not in the npy format")
    if start[6:] not in (b"\1\0", b"\2\0", b"\3\0"):
        raise ValueError(f"npy version {start[6]}.{start[7]} is unknown; ndx reads 1.0, 2.0 and 3.0")
    nbytes = int.from_bytes(source.read(2 if start[6] == 1 else 4, "an npy header"), "little")
    if nbytes > MOST_HEADER_BYTES:
        raise ValueError(f"its npy header claims {nbytes} bytes, over the limit of {MOST_HEADER_BYTES}")
    return _parse(source.read(nbytes, "the npy header").decode("latin-1").strip())


def read(source: Source) -> NDArray:
    return source.array(read_layout(source))


@functools.lru_cache(maxsize=64)
def _header(dtype: np.dtype[Any], fortran: bool, shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    _format.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": fortran, "shape": shape})
    return header.getvalue()


def write(a: Elements, keep_fortran: bool) -> Iterator[Piece]:
    fortran = keep_fortran and a.flags.f_contiguous and not a.flags.c_contiguous
    yield _header(a.dtype, fortran, a.shape)
    yield from pieces(a.T if fortran else a)
