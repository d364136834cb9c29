"""Untrusted input, from which arrays are read or mapped."""

from __future__ import annotations

import io
import math
import os
import stat
import zlib
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ..._base.dtypes import as_dtype
from ..._core import MAX_NDIM, BudgetError, NDArray
from ..._core import files as _files
from ..._core import scopes as _scopes
from . import narrow
from .streams import FileWindow, MemoryStream

Mode: TypeAlias = Literal["r", "r+", "c"]

MOST_ENTRIES = 1_000_000
ENTRY_BYTES = 700  # about what the Python objects for one entry of a header take

# A stream that is no plain file makes a copy of each piece on the way, which should stay in the cache.
_PIECE_BYTES = 1 << 18
# Python objects up to this size are not held against a budget, so that one sized for the arrays is enough.
_FREE_BYTES = 1 << 20
# Any other stream may have only `read`, or a `readinto` that calls it.
_IN_PLACE = (io.BufferedReader, io.BufferedRandom, io.BytesIO, FileWindow, MemoryStream)


class BadInput(ValueError):
    """The base of the errors that are also of the class that NumPy raises in their place."""


class EndOfInput(BadInput, EOFError):
    pass


class prefixed:
    """Says where in the input a reader's error arose. A generator would cost several times as much."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None and (kind is ValueError or isinstance(error, BadInput)):
            error.args = (f"{self._prefix}: {error}",)


class Layout(NamedTuple):
    """How an array is stored. `dtype` has the stored byte order.

    For a float of the `narrow` module, `dtype` is the unsigned integer of its size.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fortran: bool = False
    narrow: str | None = None

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def brief(value: object) -> str:
    """A value from the input, cut to a length that suits a message."""
    text = repr(value[:121] if isinstance(value, str | bytes) else value)
    return text if len(text) <= 120 else f"{text[:120]}..."


def check_rank(ndim: int) -> None:
    if not 0 <= ndim <= MAX_NDIM:
        raise ValueError(f"it claims {ndim} axes, but an array has from 0 to {MAX_NDIM}")


def check_lengths(shape: tuple[int, ...]) -> tuple[int, ...]:
    if not all(0 <= length < 2**63 for length in shape):
        raise ValueError(f"the shape {brief(shape)} has a length that is negative or beyond 64 bits")
    return shape


def check_count(count: int) -> None:
    if not 0 <= count <= MOST_ENTRIES:
        raise ValueError(f"it claims {count} entries, but a file has from 0 to {MOST_ENTRIES}")


def descriptor_of(stream: Any) -> int | None:
    """That of a regular file whose bytes are the stream's. A gzip stream, for one, has its file's."""
    raw = getattr(stream, "raw", stream)
    is_file = isinstance(raw, io.FileIO) and stat.S_ISREG(os.fstat(raw.fileno()).st_mode)
    return raw.fileno() if is_file else None


class Source:
    """What is left of a binary stream, which is read forwards and no further than is asked.

    If `remaining` is known, nothing is allocated for bytes that are not there. After `map`, arrays are carved
    from the file where their bytes allow.
    """

    def __init__(self, stream: Any, remaining: int | None) -> None:
        self.stream = stream
        self.remaining = remaining
        self.mapping: NDArray | None = None
        self.mode: Mode | None = None
        self.keep_dtype = False
        self.checksum: int | None = None  # the CRC-32 of what has been read, if it is set to 0 first
        self._ahead = b""  # taken from the stream by `peek`
        self._spent = 0
        self._reads_in_place = isinstance(stream, _IN_PLACE)

    @classmethod
    def of_stream(cls, stream: Any) -> Source:
        """Only a file and memory are measured: a compressed stream would inflate itself to find its end."""
        if isinstance(stream, io.TextIOBase):
            raise TypeError("arrays are read from a file opened in binary mode, not text mode")
        if not isinstance(stream, io.BytesIO | MemoryStream) and descriptor_of(stream) is None:
            return cls(stream, None)
        start, end = stream.tell(), stream.seek(0, os.SEEK_END)
        stream.seek(start)
        return cls(stream, max(0, end - start))

    def map(self, mode: Mode) -> None:
        if (descriptor := descriptor_of(self.stream)) is None:
            raise ValueError("only a regular file can be mapped")
        self.mapping = _files.map(descriptor, os.fstat(descriptor).st_size, mode != "r", mode != "c")
        self.mode = mode

    # ---- Limits ----

    def require(self, nbytes: int, what: str) -> None:
        if self.remaining is not None and nbytes > self.remaining:
            raise ValueError(f"it is truncated: {what} needs {nbytes} bytes, but {self.remaining} are left")

    def spend(self, nbytes: int, what: str) -> None:
        """Announces memory that is not ndx's own. A budget does not count it, but must have room for it."""
        self._spent += nbytes
        scope = _scopes.innermost() if self._spent > _FREE_BYTES else None
        while scope is not None:
            if scope.limit is not None and self._spent > scope.limit - scope.live_bytes:
                needed, limit = _scopes.bytes_text(self._spent), _scopes.bytes_text(scope.limit)
                raise BudgetError(
                    f"reading {what} needs {needed} or more, which a limit of {limit} has no room for"
                )
            scope = scope.parent

    # ---- Bytes ----

    def tell(self) -> int:
        position: int = self.stream.tell()
        return position - len(self._ahead)

    def skip(self, nbytes: int) -> None:
        """Moves on in a stream that can seek. By 0, it gives back what `peek` took."""
        self.stream.seek(self.tell() + nbytes)
        self._ahead = b""
        if self.remaining is not None:
            self.remaining -= nbytes

    def _take(self, target: memoryview) -> int:
        """Reads from the stream itself, into the start of `target`."""
        count: int
        try:
            if self._reads_in_place:
                count = self.stream.readinto(target)
            else:
                data = self.stream.read(len(target))
                count = -1 if data is None else len(data)
                if 0 < count <= len(target):
                    target[:count] = data
        except EOFError as error:  # from gzip and its kin, and not to be taken for the end of the last array
            raise ValueError(f"it is truncated: {error}") from None
        if count is None or not 0 <= count <= len(target):
            raise OSError(
                f"the stream would block, or gave an impossible count for a read of {len(target)} bytes"
            )
        return count

    def peek(self, nbytes: int) -> bytes:
        """Up to `nbytes` of what comes next, which stays to be read."""
        nbytes = nbytes if self.remaining is None else min(nbytes, self.remaining)
        while len(self._ahead) < nbytes:
            room = memoryview(bytearray(nbytes - len(self._ahead)))
            if not (count := self._take(room)):
                break
            self._ahead += room[:count]
        return self._ahead[:nbytes]

    def _read_some(self, target: memoryview) -> int:
        if self._ahead:
            count = min(len(target), len(self._ahead))
            target[:count], self._ahead = self._ahead[:count], self._ahead[count:]
        else:
            count = self._take(target[:_PIECE_BYTES])
        if self.checksum is not None:
            self.checksum = zlib.crc32(target[:count], self.checksum)
        if self.remaining is not None:
            self.remaining -= count
        return count

    def _fill(self, target: memoryview) -> None:
        while target:
            if not (count := self._read_some(target)):
                raise ValueError(f"it is truncated: it ends {len(target)} bytes early")
            target = target[count:]

    def pieces(self, nbytes: int = 2**63) -> Iterator[memoryview]:
        """The next `nbytes`, or as many as there are. Each piece lasts until the next is asked for."""
        nbytes = nbytes if self.remaining is None else min(nbytes, self.remaining)
        room = memoryview(bytearray(min(nbytes, _PIECE_BYTES)))
        while nbytes and (count := self._read_some(room[:nbytes])):
            nbytes -= count
            yield room[:count]

    def read(self, nbytes: int, what: str) -> bytes:
        self.require(nbytes, what)
        if nbytes <= _PIECE_BYTES:
            room = memoryview(bytearray(nbytes))
            self._fill(room)
            return bytes(room)
        starts = range(0, nbytes, _PIECE_BYTES)
        return b"".join([self.read(min(_PIECE_BYTES, nbytes - start), what) for start in starts])

    def drain(self, nbytes: int = 2**63) -> int:
        """Reads past `nbytes`, or all that is left, and says how many there were."""
        return sum(map(len, self.pieces(nbytes)))

    # ---- Arrays ----

    def _allocate(self, layout: Layout, make: Callable[[], Any]) -> Any:
        try:
            return make()
        except BudgetError:
            raise
        except MemoryError:
            if self.remaining is None and self.drain(layout.nbytes) < layout.nbytes:
                raise ValueError(
                    f"it is truncated: it ends within an array of shape {layout.shape}"
                ) from None
            raise

    def _fill_elements(self, target: np.ndarray[Any, Any], stored: np.dtype[Any]) -> None:
        self._fill(target.view(np.uint8).data)
        if not stored.isnative:
            target.view(stored).byteswap(inplace=True)

    def _widen(self, target: np.ndarray[Any, Any], stored: np.dtype[Any], code: str) -> None:
        room = np.empty(min(target.size, _PIECE_BYTES // 4), stored.newbyteorder("="))
        for start in range(0, target.size, room.size):
            part = target[start : start + room.size]
            self._fill_elements(room[: part.size], stored)
            narrow.widen(code, room[: part.size], part)

    def widens(self, code: str | None) -> bool:
        """Whether an array of this code of the `narrow` module becomes float32."""
        return code in narrow.STORED_AS and not (self.keep_dtype and code == "BF16")

    def array(self, layout: Layout) -> NDArray:
        shape, stored, fortran, code = layout
        check_rank(len(shape))
        self.require(layout.nbytes, f"an array of shape {shape}")
        widens = self.widens(code)
        dtype = as_dtype("float32" if widens else "bfloat16") if code else stored.newbyteorder("=")
        if self.mapping is not None and stored.isnative and not widens:
            x = _files.carve(self.mapping, self.tell(), shape, dtype, fortran, False)
            self.skip(layout.nbytes)
            return x
        x = self._allocate(layout, lambda: _files.empty(shape, dtype, fortran))
        try:
            if layout.nbytes and code and widens:
                self._widen(_files.expose(x).ravel("K"), stored, code)
            elif layout.nbytes:
                self._fill_elements(_files.expose(x).ravel("K"), stored)
        except BaseException:
            x.close()
            raise
        # With "r+" a write would be meant for the file, and be lost in this copy.
        return _files.carve(x, 0, shape, dtype, fortran, True) if self.mode in ("r", "r+") else x

    def numpy_array(self, layout: Layout) -> np.ndarray[Any, Any]:
        """NumPy's array of any plain dtype, with its bytes as they are stored."""
        order: Literal["C", "F"] = "F" if layout.fortran else "C"
        self.require(layout.nbytes, f"an array of shape {layout.shape}")
        a: np.ndarray[Any, Any]
        if self.mode is not None and self.mapping is not None:
            start = self.tell()
            if isinstance(self.stream, MemoryStream):  # over the mapping, whose file has been closed
                a = np.ndarray(layout.shape, layout.dtype, _files.peek(self.mapping), start, order=order)
            else:
                a = np.memmap(self.stream, layout.dtype, self.mode, start, layout.shape, order)
                self.stream.seek(start + len(self._ahead))
            self.skip(layout.nbytes)
            return a
        self.spend(layout.nbytes, f"an array of {layout.dtype}")
        raw = self._allocate(layout, lambda: np.empty(layout.nbytes, np.uint8))
        self._fill(raw.data)
        a = np.ndarray(layout.shape, layout.dtype, raw, order=order)
        a.flags.writeable = self.mode is None
        return a
