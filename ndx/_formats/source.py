"""Untrusted input of a known length, from which arrays are read or mapped."""

from __future__ import annotations

import math
import zlib
from typing import Any, NamedTuple

import numpy as np

from .._core import NDArray
from .._core import files as _files

MOST_AXES = 32
MOST_ENTRIES = 1_000_000

# A stream that is no plain file makes a copy of each piece on the way, which should stay in the cache.
_PIECE_BYTES = 1 << 18


class Layout(NamedTuple):
    """How an array is stored. `dtype` has the stored byte order; for bfloat16 it is a 16-bit integer."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fortran: bool = False
    bfloat16: bool = False

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def brief(value: object) -> str:
    """A value from the input, cut to a length that suits a message."""
    text = repr(value)
    return text if len(text) <= 120 else f"{text[:120]}..."


def check_rank(ndim: int) -> None:
    if not 0 <= ndim <= MOST_AXES:
        raise ValueError(f"it claims {ndim} axes, but an array has from 0 to {MOST_AXES}")


def check_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    check_rank(len(shape))
    if not all(0 <= length < 2**63 for length in shape):
        raise ValueError(f"the shape {brief(shape)} has a length that is negative or beyond 64 bits")
    return shape


def check_count(count: int) -> None:
    if not 0 <= count <= MOST_ENTRIES:
        raise ValueError(f"it claims {count} entries, but a file has from 0 to {MOST_ENTRIES}")


class MemoryStream:
    """A stream over bytes in memory, which it does not copy as BytesIO would."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._position = 0

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(0, offset + (0, self._position, len(self._data))[whence])
        return self._position

    def _take(self, nbytes: int) -> memoryview:
        piece = self._data[self._position : None if nbytes < 0 else self._position + nbytes]
        self._position += len(piece)
        return piece

    def read(self, nbytes: int = -1) -> bytes:
        return bytes(self._take(nbytes))

    def readinto(self, target: memoryview) -> int:
        piece = self._take(len(target))
        target[: len(piece)] = piece
        return len(piece)


class Source:
    """The next `remaining` bytes of a binary stream. Nothing is allocated for bytes that are not there.

    With a `mapping` of the stream's whole file, arrays are carved from it where their bytes allow.
    With `read_only`, the arrays that are read are read-only too.
    """

    def __init__(
        self, stream: Any, remaining: int, mapping: NDArray | None = None, read_only: bool = False
    ) -> None:
        self.stream = stream
        self.remaining = remaining
        self.mapping = mapping
        self.read_only = read_only
        self.checksum: int | None = None  # the CRC-32 of what has been read, if it is set to 0 first

    def require(self, nbytes: int, what: str) -> None:
        if nbytes > self.remaining:
            raise ValueError(f"it is truncated: {what} needs {nbytes} bytes, but {self.remaining} are left")

    def peek(self, nbytes: int) -> bytes:
        """Up to `nbytes` of what comes next, which stays to be read."""
        head = self.read(min(nbytes, self.remaining), "the start")
        self._skip(-len(head))
        return head

    def read(self, nbytes: int, what: str) -> bytes:
        self.require(nbytes, what)
        data = bytearray(nbytes)
        self._fill(memoryview(data))
        return bytes(data)

    def _skip(self, nbytes: int) -> None:
        self.stream.seek(self.stream.tell() + nbytes)
        self.remaining -= nbytes

    def _fill(self, target: memoryview) -> None:
        while target:
            count = self.stream.readinto(target[:_PIECE_BYTES])
            if not count:
                raise ValueError(f"it is truncated: it ends {len(target)} bytes early")
            if not 0 < count <= min(len(target), _PIECE_BYTES):
                raise OSError(f"the stream's readinto() returned the impossible count {count}")
            if self.checksum is not None:
                self.checksum = zlib.crc32(target[:count], self.checksum)
            self.remaining -= count
            target = target[count:]

    def _fill_elements(self, target: np.ndarray[Any, Any], stored: np.dtype[Any]) -> None:
        self._fill(target.view(np.uint8).data)
        if not stored.isnative:
            target.byteswap(inplace=True)

    def _widen_bfloat16(self, target: np.ndarray[Any, Any], stored: np.dtype[Any]) -> None:
        """A bfloat16 is the upper half of the float32 of the same value."""
        halves = np.empty(min(target.size, _PIECE_BYTES // 2), np.uint16)
        for start in range(0, target.size, halves.size):
            words = target[start : start + halves.size].view(np.uint32)
            self._fill_elements(halves[: words.size], stored)
            words[:] = halves[: words.size]
            words <<= 16

    def array(self, layout: Layout) -> NDArray:
        shape, stored, fortran, bfloat16 = layout
        nbytes = layout.nbytes
        self.require(nbytes, f"an array of shape {shape}")
        dtype = np.dtype(np.float32) if bfloat16 else stored.newbyteorder("=")
        if self.mapping is not None and dtype == stored:
            x = _files.carve(self.mapping, self.stream.tell(), shape, dtype, fortran, True)
            self._skip(nbytes)
            self.checksum = None
            return x
        x = _files.empty(shape, dtype, fortran)
        if nbytes:
            (self._widen_bfloat16 if bfloat16 else self._fill_elements)(x.to_numpy().ravel("K"), stored)
        return _files.carve(x, 0, shape, dtype, fortran, True) if self.read_only else x
