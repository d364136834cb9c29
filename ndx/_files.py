"""Saving and loading arrays. The formats are in `_formats`, which is imported at first use."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Mapping
from typing import IO, Any, Literal, TypeAlias

from ._core import NDArray
from ._ndlist import NDList
from ._typing import ArrayLike, Encoded

__all__ = ["load", "load_metadata", "save", "save_safetensors", "savez", "savez_compressed"]

File: TypeAlias = "str | bytes | os.PathLike[Any] | IO[bytes] | io.IOBase"


def load(
    file: File,
    mmap_mode: Literal["r"] | bool | None = None,
    allow_pickle: bool = False,
    *,
    mmap: bool = False,
) -> Any:
    """Read a path or a binary file object, whose format is told by its content.

    An npy file or a DJL record gives an NDArray. An npz file, a safetensors file or a DJL list gives an
    NDList, which can be indexed by name. With `mmap=True` (or NumPy's `mmap_mode="r"`) the arrays are
    read-only and mapped from the file where their bytes allow. A damaged file is a ValueError, and so is an
    object array: nothing is unpickled, whatever `allow_pickle` says.
    """
    from ._formats import reading

    if mmap_mode not in (None, "r", False, True):
        raise ValueError(f"load: files are mapped read-only, so mmap_mode is 'r' or None, not {mmap_mode!r}")
    found = reading.from_file(file, reading.anything, bool(mmap or mmap_mode))
    return NDList(found) if isinstance(found, list) else found


def load_metadata(file: File) -> dict[str, str]:
    """The metadata of a safetensors file, which is empty if it has none. No array is read."""
    from ._formats import reading

    return reading.from_file(file, reading.metadata)


def save(file: File, arr: ArrayLike, allow_pickle: bool = False) -> None:
    """Write one array in NumPy's npy format. A path gets the suffix ".npy" if it lacks it.

    A path is replaced whole or not at all. Nothing is pickled, whatever `allow_pickle` says.
    """
    from ._formats import npy, sink

    if isinstance(arr, str | os.PathLike):
        raise TypeError(f"save: takes the file and then the array, but the array is {arr!r}")
    a = sink.elements_of(arr)
    sink.write(file, ".npy", npy.write(a, keep_fortran=True), a.nbytes)


def _savez(file: File, args: tuple[Any, ...], named: dict[str, ArrayLike], compress: bool) -> None:
    from ._formats import npz

    if len(args) == 1 and isinstance(args[0], NDList) and not named:
        entries: list[tuple[str, ArrayLike]] = args[0].items()
    else:
        entries = [*named.items(), *((f"arr_{position}", x) for position, x in enumerate(args))]
    npz.write(file, entries, compress, keep_fortran=True)


def savez(file: File, *args: ArrayLike, allow_pickle: bool = False, **named: ArrayLike) -> None:
    """Write arrays in NumPy's npz format. A path gets the suffix ".npz" if it lacks it.

    Keywords name their arrays, and the others become "arr_0", "arr_1" and so on; a lone NDList is written
    under its keys. A path is replaced whole or not at all. Nothing is pickled, whatever `allow_pickle` says.
    """
    _savez(file, args, named, compress=False)


def savez_compressed(file: File, *args: ArrayLike, allow_pickle: bool = False, **named: ArrayLike) -> None:
    """`savez`, with each array deflated."""
    _savez(file, args, named, compress=True)


def save_safetensors(
    path: File, arrays: Mapping[str, ArrayLike] | Iterable[NDArray], metadata: Mapping[str, str] | None = None
) -> None:
    """Write a mapping of names to arrays, or an NDList, as safetensors to a path or a binary file object.

    The arrays keep their order. A path is used as it is, and replaced whole or not at all.
    """
    from ._formats import safetensors, sink

    named = sink.by_name((arrays if isinstance(arrays, Mapping) else NDList(arrays)).items())
    nbytes = sum(a.nbytes for a in named.values())
    sink.write(path, "", safetensors.write(named, metadata, as_djl=False), nbytes)


class FileMethods:
    """The methods of `Scope` that read arrays. Each result belongs to the scope, whichever is entered."""

    __slots__ = ()

    def decode(self: Any, data: Encoded) -> NDArray:
        """The array that `NDArray.encode` wrote."""
        return NDArray.decode(data, manager=self)

    def load(self: Any, path: File, *, mmap: bool = False) -> NDList:
        """The arrays of any file that `ndx.load` reads, as a list even if there is one."""
        with self._owning():
            return NDList(load(path, mmap=mmap))
