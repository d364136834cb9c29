"""Opening an input, telling its format by its first bytes, and naming it in errors."""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from .._core import NDArray
from .._core import files as _files
from . import djl, npy
from .source import MemoryStream, Source

_T = TypeVar("_T")

_HEAD_BYTES = 10
_EMPTY_LIST = bytes(4)


def _is_safetensors(head: bytes) -> bool:
    # An npy header's length can put a brace there. A zip file has its compression method there, so this
    # is asked before "PK", with which a safetensors header of 19280 bytes starts too.
    return head[8:9] == b"{" and not head.startswith(npy.MAGIC[:4])


def _collect(arrays: Iterable[NDArray]) -> list[NDArray]:
    """On failure the arrays read so far are closed, or the traceback would keep their memory."""
    result: list[NDArray] = []
    try:
        for x in arrays:
            result.append(x)
    except BaseException:
        while result:
            result.pop().close()
        raise
    return result


def anything(source: Source, as_djl: bool = False) -> NDArray | list[NDArray]:
    """An array from a format for one, and a list from a container."""
    head = source.peek(_HEAD_BYTES)
    if _is_safetensors(head):
        from . import safetensors

        return _collect(safetensors.read(source))
    if head.startswith(npy.MAGIC[:4]):
        return npy.read(source)
    if head.startswith(b"PK"):
        from . import npz

        return _collect(npz.read(source, as_djl))
    if head.startswith(djl.MAGIC):
        return djl.read(source)
    # DJL ignores what follows a list, but a file full of zeros is more likely damaged than an empty list.
    if head[4:] == djl.MAGIC or (head[:4] if as_djl else head) == _EMPTY_LIST:
        return _collect(djl.read_list(source))
    if len(head) < _HEAD_BYTES:
        raise ValueError(f"it is truncated: it has only {len(head)} bytes" if head else "it is empty")
    raise ValueError(f"it is not npy, npz, safetensors or a DJL encoding: it starts with {head!r}")


def metadata(source: Source) -> dict[str, str]:
    from . import safetensors

    if not _is_safetensors(source.peek(_HEAD_BYTES)):
        raise ValueError("it is not a safetensors file, and no other format has metadata")
    return safetensors.read_header(source)[1]


def _memory_source(data: Any) -> Source:
    view = memoryview(data)
    view = view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
    return Source(MemoryStream(view), len(view))


def _descriptor(stream: Any) -> int | None:
    """That of a regular file whose bytes are the stream's. A gzip stream, for one, has its file's."""
    raw = getattr(stream, "raw", stream)
    return (
        raw.fileno() if isinstance(raw, io.FileIO) and stat.S_ISREG(os.fstat(raw.fileno()).st_mode) else None
    )


def _stream_source(stream: Any, mmap: bool) -> Source:
    if isinstance(stream, io.TextIOBase):
        raise TypeError("arrays are read from a file opened in binary mode, not text mode")
    descriptor = _descriptor(stream) if mmap else None
    if mmap and descriptor is None:
        raise ValueError("only a regular file can be mapped")
    if not (hasattr(stream, "readinto") and hasattr(stream, "seekable") and stream.seekable()):
        return _memory_source(stream.read())
    start = stream.tell()
    stream.seek(0, os.SEEK_END)
    end = stream.tell()
    stream.seek(start)
    mapping = _files.map(descriptor, end, False, True) if descriptor is not None and end else None
    return Source(stream, max(0, end - start), mapping, mmap)


def from_file(file: Any, reader: Callable[[Source], _T], mmap: bool = False) -> _T:
    """Runs `reader` on a path or a binary file object."""
    is_path = isinstance(file, (str, bytes, os.PathLike))
    if not is_path and not hasattr(file, "read"):
        raise TypeError(f"needs a path or a binary file object, got {type(file).__name__}")
    try:
        if not is_path:
            return reader(_stream_source(file, mmap))
        with open(file, "rb") as stream:
            return reader(_stream_source(stream, mmap))
    except ValueError as error:
        name = os.fsdecode(file) if is_path else getattr(file, "name", None)
        label = repr(name) if isinstance(name, str) else f"the {type(file).__name__}"
        raise ValueError(f"cannot load {label}: {error}") from None


def from_bytes(data: Any, reader: Callable[[Source], _T]) -> _T:
    """Runs `reader` on a bytes-like object or, as DJL allows, a binary file object."""
    if hasattr(data, "read"):
        return from_file(data, reader)
    try:
        return reader(_memory_source(data))
    except ValueError as error:
        raise ValueError(f"cannot decode the data: {error}") from None
