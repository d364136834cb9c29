"""NumPy's format for one array."""

from __future__ import annotations

import functools
import io
import math
import re
import types
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as _format

from ..._base.dtypes import is_bfloat16
from ..._core import MAX_NDIM
from ..._core import arrays as _arrays
from .sink import Elements, pieces
from .source import Layout, Source, brief, check_lengths

MAGIC = b"\x93NUMPY"
MOST_HEADER_BYTES = 10_000


class Options(NamedTuple):
    """What `numpy.load` is told about arrays that ndx cannot hold."""

    allow_pickle: bool = False
    pickle_kwargs: dict[str, Any] | None = None
    max_header_size: int = MOST_HEADER_BYTES
    must_map: bool = False  # as with NumPy's mmap_mode: a big-endian file is not swapped into memory


# ---- Reading ----


@functools.lru_cache(maxsize=64)  # compiling a header takes longer than the rest of a small load
def _evaluate(header: bytes, encoding: str) -> Layout:
    try:
        # Version 3.0 has no public reader. It differs by UTF-8 in names of fields, which can be escaped.
        text = header.decode(encoding).encode("latin-1", "backslashreplace")
        # NumPy would warn about the long integers of Python 2.
        text = re.sub(rb"'shape': \([\dL, ]*\), }", lambda shape: shape[0].replace(b"L", b""), text)
        framed = io.BytesIO(len(text).to_bytes(4, "little") + text)
        shape, fortran, dtype = _format.read_array_header_2_0(framed, len(text))
    except Exception:  # whatever Python's compiler raises
        raise ValueError(f"its npy header is malformed: {brief(header.strip())}") from None
    return Layout(tuple(map(int, shape)), dtype, fortran)


def _read_layout(source: Source, options: Options) -> Layout:
    start = source.read(8, "an npy header")
    if not start.startswith(MAGIC):
        raise ValueError("it is not in the npy format")
    if start[6:] not in (b"\1\0", b"\2\0", b"\3\0"):
        raise ValueError(f"npy version {start[6]}.{start[7]} is unknown; ndx reads 1.0, 2.0 and 3.0")
    nbytes = int.from_bytes(source.read(2 if start[6] == 1 else 4, "an npy header"), "little")
    most = math.inf if options.allow_pickle else options.max_header_size  # which trusts the file
    too_long = f"its npy header claims {nbytes} bytes, over the limit of {most} that max_header_size sets"
    if nbytes > (4 * most if start[6] == 3 else most):
        raise ValueError(too_long)
    source.require(nbytes, "the npy header")
    source.spend(2 * nbytes, "the npy header")
    header = source.read(nbytes, "the npy header")
    if start[6] == 3 and len(header.decode(errors="replace")) > most:  # the limit counts characters
        raise ValueError(too_long)
    encoding = "utf-8" if start[6] == 3 else "latin-1"
    layout = _evaluate(header, encoding)
    if layout.dtype.kind == "V":  # its fields can be renamed, so it is not shared
        layout = _evaluate.__wrapped__(header, encoding)
    check_lengths(layout.shape)
    return layout


def holds(dtype: np.dtype[Any], ndim: int) -> bool:
    """Whether ndx has such arrays, in one byte order or the other."""
    return _arrays.has_dtype(dtype if dtype.isnative else dtype.newbyteorder()) and ndim <= MAX_NDIM


class _Exact:
    """What pickle reads. Without a `peek` it takes no byte beyond its own."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def read(self, nbytes: int) -> bytes:
        return self._source.read(nbytes, "the pickle")

    def readline(self) -> bytes:
        line = bytearray()
        while not line.endswith(b"\n"):
            line += self.read(1)
        return bytes(line)


def unpickle(source: Source, options: Options) -> Any:
    import pickle

    try:
        return pickle.load(_Exact(source), **options.pickle_kwargs or {})
    except UnicodeError as error:
        error.add_note("A pickle from Python 2 needs encoding='latin1' or encoding='bytes'.")
        raise


def read(source: Source, options: Options | None) -> Any:
    """An NDArray. What ndx cannot hold comes as NumPy gives it, or is an error if there are no `options`."""
    layout = _read_layout(source, options or Options())
    is_swapped = options is not None and options.must_map and not layout.dtype.isnative
    if holds(layout.dtype, len(layout.shape)) and not is_swapped:
        return source.array(layout)
    if options is None:
        what = f"dtype {brief(str(layout.dtype))} and {len(layout.shape)} axes"
        raise ValueError(f"ndx has no array of {what}; ndx.load gives NumPy's")
    if not layout.dtype.hasobject:
        return source.numpy_array(layout)
    if options.must_map:
        raise ValueError("it holds an object array, which cannot be mapped")
    if not options.allow_pickle:
        raise ValueError(
            "it holds an object array, which is a pickle and is not loaded with allow_pickle=False"
        )
    return unpickle(source, options)


# ---- Writing ----


@functools.lru_cache(maxsize=64)
def _header(descr: str, fortran: bool, shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    _format.write_array_header_1_0(header, {"descr": descr, "fortran_order": fortran, "shape": shape})
    return header.getvalue()


def check(a: Elements, allow_pickle: bool) -> None:
    if is_bfloat16(a.dtype):  # NumPy would write raw bytes, which come back as no numbers
        raise TypeError("npy and npz have no code for bfloat16; use ndx.save_safetensors, or cast to float32")
    if a.dtype.hasobject and not allow_pickle:
        raise ValueError("Object arrays cannot be saved when allow_pickle=False")


def write(stream: Any, a: Elements, keep_fortran: bool = True, allow_pickle: bool = False) -> None:
    if isinstance(a, np.ndarray) and (not holds(a.dtype, a.ndim) or a.dtype.metadata):
        # Given a real file, NumPy would want to seek in it.
        _format.write_array(types.SimpleNamespace(write=stream.write), a, allow_pickle=allow_pickle)
        return
    fortran = keep_fortran and a.flags.f_contiguous and not a.flags.c_contiguous
    stream.write(_header(a.dtype.str, fortran, a.shape))
    for piece in pieces(a.T if fortran else a):
        stream.write(piece)
