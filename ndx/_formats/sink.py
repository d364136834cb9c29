"""Arrays as pieces of bytes, and files that are replaced whole or not at all."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import stat
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from .._core import NDArray
from .._core import files as _files
from .._typing import ArrayLike

Elements: TypeAlias = "np.ndarray[Any, Any]"
Piece: TypeAlias = "bytes | memoryview"

_PIECE_BYTES = 1 << 22


def elements_of(x: ArrayLike) -> Elements:
    """The values of anything that ndx takes for an array, as a read-only NumPy view."""
    if isinstance(x, NDArray):
        if x.dtype.kind == "U":
            raise TypeError("only DJL's formats hold string arrays; use encode()")
        if x.is_sparse:
            raise TypeError(
                f"cannot save a sparse ({x.sparse_format.name}) array; pickle it, or call to_dense() first"
            )
    elif isinstance(x, np.ndarray) and hasattr(x, "mask"):
        raise TypeError("cannot save a masked array, whose mask would be lost; save its data and mask apart")
    return _files.peek(x)


def pieces(a: Elements) -> Iterator[memoryview]:
    """The bytes of `a` in row-major order. Only a strided array is copied, one piece at a time."""
    if a.size == 0:
        return
    if a.flags.c_contiguous:
        data = a.reshape(-1).view(np.uint8).data
        for start in range(0, len(data), _PIECE_BYTES):
            yield data[start : start + _PIECE_BYTES]
    elif rows := _PIECE_BYTES // (a.nbytes // len(a)):
        for start in range(0, len(a), rows):
            yield from pieces(np.ascontiguousarray(a[start : start + rows]))
    else:
        for row in a:
            yield from pieces(row)


def by_name(entries: Iterable[tuple[str, ArrayLike]]) -> dict[str, Elements]:
    """The arrays of a container whose names are distinct and in UTF-8."""
    arrays: dict[str, Elements] = {}
    for name, x in entries:
        if not isinstance(name, str):
            raise TypeError(f"an array's name is a str, not {type(name).__name__}")
        if name in arrays:
            raise ValueError(f"two arrays have the name {name!r}")
        name.encode()  # refuses a lone surrogate
        arrays[name] = elements_of(x)
    return arrays


def write(file: Any, suffix: str, data: Iterator[Piece], nbytes: int) -> None:
    """Writes `data`: a header in one piece, and then `nbytes` of elements."""
    header = next(data)
    with destination(file, suffix, len(header) + nbytes) as stream:
        stream.write(header)
        for piece in data:
            stream.write(piece)


def destination(file: Any, suffix: str, nbytes: int = 0) -> contextlib.AbstractContextManager[Any]:
    """A binary stream to a file object, or to a path, which gets `suffix` if it lacks it.

    `nbytes` says how much will be written, if that is known.
    """
    if isinstance(file, io.RawIOBase):
        return _buffered(file)
    if hasattr(file, "write") and not isinstance(file, os.PathLike):
        return contextlib.nullcontext(file)
    path = os.fsdecode(file)
    path = path if path.endswith(suffix) else path + suffix
    try:
        old = os.stat(path)
    except FileNotFoundError:
        return _replacement(path, None, nbytes)
    if not stat.S_ISREG(old.st_mode):  # a pipe or a device must stay what it is
        return open(path, "wb")
    if not os.access(path, os.W_OK):  # a rename would not ask
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    return _replacement(path, old, nbytes)


@contextlib.contextmanager
def _buffered(raw: io.RawIOBase) -> Iterator[Any]:
    """A raw stream may take only part of what it is given; a buffered one takes it all."""
    stream = io.BufferedWriter(raw)
    try:
        yield stream
    finally:
        stream.detach()


@contextlib.contextmanager
def _replacement(path: str, old: os.stat_result | None, nbytes: int) -> Iterator[Any]:
    """A new file beside `path`, which takes its place once it is whole and on the disk."""
    target = os.path.realpath(path) if os.path.islink(path) else path
    directory = os.path.dirname(target) or os.curdir
    temporary = os.path.join(directory, f".ndx-{os.urandom(8).hex()}.tmp")
    try:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    try:
        with open(descriptor, "wb", io.DEFAULT_BUFFER_SIZE) as stream:
            if old:
                _inherit(descriptor, old)
            if nbytes:
                _files.reserve(descriptor, nbytes)
            yield stream
            stream.flush()
            os.fsync(descriptor)
        os.replace(temporary, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
    _sync_directory(directory)


def _inherit(descriptor: int, old: os.stat_result) -> None:
    """Passes on the group, owner and permissions, as far as the user and the file system allow."""
    new = os.fstat(descriptor)
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        for owner, group in (-1, old.st_gid), (old.st_uid, -1):
            with contextlib.suppress(OSError):
                os.fchown(descriptor, owner, group)
    with contextlib.suppress(OSError):
        os.fchmod(descriptor, old.st_mode & 0o777)


def _sync_directory(directory: str) -> None:
    """Makes a rename last. Some file systems cannot, and the file is whole either way."""
    with contextlib.suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
