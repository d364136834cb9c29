"""NumPy's zip file of npy entries."""

from __future__ import annotations

import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from .._core import NDArray
from .._typing import ArrayLike
from . import npy
from .sink import by_name, destination
from .source import Source, brief, check_count

_LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and of the extra field
_MOST_EXPANSION = 1032  # deflate spends at least two bits on 258 bytes
_ZIP64_FROM_BYTES = 1 << 30
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError, OverflowError)


def _check_entry(entry: zipfile.ZipInfo, end: int) -> None:
    if entry.flag_bits & 1:
        raise ValueError("it is encrypted")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"its compression method is {entry.compress_type}, neither stored nor deflated")
    if not 0 <= entry.header_offset <= end - entry.compress_size:
        raise ValueError("it lies outside the file")
    if entry.file_size > entry.compress_size * (_MOST_EXPANSION if entry.compress_type else 1):
        raise ValueError(f"it claims {entry.file_size} bytes, more than its {entry.compress_size} can hold")


def _read_whole(member: Source) -> NDArray:
    layout = npy.read_layout(member)
    if layout.nbytes < member.remaining:
        raise ValueError(f"{member.remaining - layout.nbytes} bytes follow its array")
    return member.array(layout)


def _read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, source: Source, end: int) -> NDArray:
    _check_entry(entry, end)
    with archive.open(entry) as inflated:  # checks the local header, and the checksum of what it gives
        if entry.compress_type == zipfile.ZIP_DEFLATED:
            return _read_whole(Source(inflated, entry.file_size, None, source.read_only))
    # A stored entry is read in place, which saves a copy, or is mapped.
    stream = source.stream
    stream.seek(entry.header_offset)
    start = stream.seek(sum(_LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))) + stream.tell())
    member = Source(stream, max(0, min(entry.file_size, end - start)), source.mapping, source.read_only)
    member.checksum = 0
    x = _read_whole(member)
    if member.checksum not in (None, entry.CRC):
        raise ValueError("its CRC-32 checksum is wrong")
    return x


def read(source: Source, as_djl: bool) -> Iterator[NDArray]:
    """The arrays in order. One that has the name an unnamed array would be given comes back unnamed.

    DJL also drops any other name that starts with "arr_", and that of an entry with no ".npy".
    """
    end = source.stream.tell() + source.remaining
    try:
        archive = zipfile.ZipFile(source.stream)
    except _ZIP_ERRORS as error:
        raise ValueError(f"it is a truncated or damaged zip file ({error})") from None
    with archive:
        entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
        check_count(len(entries))
        if sum(entry.compress_size for entry in entries) > source.remaining:
            raise ValueError("its entries overlap, or claim more bytes than it holds")
        unnamed = 0
        for entry in entries:
            try:
                x = _read_entry(archive, entry, source, end)
            except (ValueError, *_ZIP_ERRORS) as error:
                if isinstance(error, zlib.error) and str(error).startswith("Error -4 "):  # Z_MEM_ERROR
                    raise MemoryError(f"no memory to inflate entry {brief(entry.filename)}") from None
                raise ValueError(
                    f"entry {brief(entry.filename)}: {str(error) or 'it is truncated'}"
                ) from None
            name = entry.filename.removesuffix(".npy")
            if name == f"arr_{unnamed}" or (as_djl and (name.startswith("arr_") or name == entry.filename)):
                unnamed += 1
            else:
                x.name = name
            yield x
    source.stream.seek(end)


def write(file: Any, entries: Iterable[tuple[str, ArrayLike]], compress: bool, keep_fortran: bool) -> None:
    arrays = by_name(entries)
    for name in arrays:
        if "\0" in name or len(name.encode()) > 0xFFFF - len(".npy"):
            raise ValueError(f"a zip file cannot hold the name {brief(name)}: it has a NUL or is too long")
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with destination(file, ".npz") as stream, zipfile.ZipFile(stream, "w", method) as archive:
        for name, a in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=a.nbytes >= _ZIP64_FROM_BYTES) as member:
                for piece in npy.write(a, keep_fortran):
                    member.write(piece)
