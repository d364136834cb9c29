"""DJL's NDList."""

from __future__ import annotations

import itertools
import operator
import sys
from collections.abc import Iterable
from typing import Any, Self, SupportsIndex, overload

from .._base.typing import Encoded
from .._core import NDArray
from .._core.scopes import Scope, renamings


def _checked(x: object) -> NDArray:
    if not isinstance(x, NDArray):
        raise TypeError(f"an NDList holds ndx arrays, not {type(x).__name__}")
    return x


def _all_checked(arrays: Iterable[object]) -> list[NDArray]:
    return [_checked(x) for x in arrays]


class _Named(list[Any]):
    """What stands for an NDList while its items are not ndx arrays."""

    def __init__(self, items: list[Any], names: list[str | None]) -> None:
        super().__init__(items)
        self._names = names

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def _make(self, items: list[Any]) -> list[Any]:
        if not all(isinstance(x, NDArray) for x in items):
            return _Named(items, self._names)
        for x, name in zip(items, self._names, strict=False):
            if name is not None:
                x.name = name
        return NDList(items)


class _Index:
    """Where each name of a list was. Sorting may have moved it since, so check."""

    def __init__(self) -> None:
        self.renamings, self.length = renamings(), 0
        self.positions: dict[str | None, int | None] = {}  # None for a name that several have

    def add(self, arrays: Iterable[NDArray]) -> None:
        for x in arrays:
            self.positions[x.name] = None if x.name in self.positions else self.length
            self.length += 1


class NDList(list[NDArray]):
    """A list of arrays that can be found by name, and moved or closed together.

    Make one as `NDList(*arrays)` or `NDList(iterable)`. `in`, `index`, `count` and `remove` go by identity.
    A string as an index, or before `in`, is one of `keys()`.

    >>> w = ndx.ones(2)
    >>> w.name = "weight"
    >>> ndx.NDList(ndx.zeros(3), w)["weight"] is w
    True
    """

    __slots__ = ("_index",)
    _index: _Index | None

    def __getstate__(self) -> Any:
        return getattr(self, "__dict__", None) or None  # a subclass's; the index is left out

    def __init__(self, *arrays: NDArray | Iterable[NDArray]) -> None:
        first = arrays[0] if len(arrays) == 1 else None
        several = isinstance(first, Iterable) and not isinstance(first, NDArray)
        super().__init__(_all_checked(first if several else arrays))  # type: ignore[arg-type]

    def _make(self, items: list[Any]) -> list[Any]:
        """How the walker of containers rebuilds this around other items, which take the names."""
        return _Named(items, [x.name for x in self])._make(items)

    # ---- As a list ----

    @overload
    def __getitem__(self, index: SupportsIndex | str, /) -> NDArray: ...
    @overload
    def __getitem__(self, index: slice, /) -> NDList: ...
    def __getitem__(self, index: SupportsIndex | str | slice, /) -> NDArray | NDList:
        if isinstance(index, str):
            return self[self._key_position(index)]
        return NDList(super().__getitem__(index)) if isinstance(index, slice) else super().__getitem__(index)

    def __setitem__(self, index: Any, value: Any, /) -> None:
        super().__setitem__(index, _all_checked(value) if isinstance(index, slice) else _checked(value))
        self._index = None

    def __imul__(self, count: SupportsIndex, /) -> Self:
        self._index = None
        return super().__imul__(count)

    def __add__(self, other: Iterable[NDArray], /) -> NDList:  # type: ignore[override]
        if not isinstance(other, list):
            return NotImplemented
        return self.copy().add_all(other)

    def __iadd__(self, other: Iterable[NDArray], /) -> Self:  # type: ignore[override]
        return self.add_all(other)

    def __contains__(self, x: object, /) -> bool:
        if isinstance(x, str):
            return self._position(x) is not None or (x.startswith("arr_") and x in self.keys())
        return any(item is x for item in self)

    def __repr__(self) -> str:
        return f"NDList({super().__repr__()})"

    def append(self, x: NDArray, /) -> None:
        """Add `x` at the end."""
        NDList.extend(self, (x,))

    def insert(self, index: SupportsIndex, x: NDArray, /) -> None:
        """Add `x` before the position `index`."""
        super().insert(index, _checked(x))
        self._index = None

    def extend(self, arrays: Iterable[NDArray], /) -> None:
        """Add `arrays` at the end."""
        added = _all_checked(arrays)
        if index := self._good_index():
            index.add(added)
        super().extend(added)

    def copy(self) -> NDList:
        """A new list of the same arrays."""
        return NDList(self)

    def count(self, x: NDArray, /) -> int:
        """How many times the very array `x` is in the list."""
        return sum(item is x for item in self)

    def index(self, x: NDArray, start: SupportsIndex = 0, stop: SupportsIndex = sys.maxsize, /) -> int:
        """The first position of the very array `x`, from `start` up to `stop`."""
        for position in range(len(self))[start:stop]:
            if self[position] is x:
                return position
        raise ValueError("the array is not in the NDList")

    # ---- Finding ----

    def _good_index(self) -> _Index | None:
        """Whatever adds arrays drops the index or adds to it, so its length shows whether any have gone."""
        index: _Index | None = getattr(self, "_index", None)
        if index and (index.renamings != renamings() or index.length != len(self)):
            index = self._index = None
        return index

    def _position(self, name: str) -> int | None:
        if not (index := self._good_index()):
            (index := _Index()).add(self)
            self._index = index
        if name not in index.positions:
            return None
        if (position := index.positions[name]) is not None:
            if list.__getitem__(self, position).name == name:
                return position
            self._index = None
        return next((position for position, x in enumerate(self) if x.name == name), None)

    @overload
    def get(self, key: SupportsIndex) -> NDArray: ...
    @overload
    def get(self, key: str) -> NDArray | None: ...
    def get(self, key: SupportsIndex | str) -> NDArray | None:
        """The array at the position `key`, or the first with that name; None if no array has it."""
        position = self._position(key) if isinstance(key, str) else operator.index(key)
        return None if position is None else self[position]

    def contains(self, name: str) -> bool:
        """Whether an array has this `name`."""
        return self._position(name) is not None

    def remove(self, name: str | NDArray) -> NDArray | None:  # type: ignore[override]
        """Take out and return the first array with this `name`, or None. Given an array, take that one."""
        if not isinstance(name, (str, NDArray)):
            raise TypeError(f"remove: needs a name or an array, got {type(name).__name__}")
        position = self._position(name) if isinstance(name, str) else self.index(name)
        return None if position is None else self.pop(position)

    def keys(self) -> list[str]:
        """The name of each array. Those with none are "arr_0", "arr_1" and so on, as in an npz file."""
        unnamed = itertools.count()
        return [f"arr_{next(unnamed)}" if x.name is None else x.name for x in self]

    def values(self) -> list[NDArray]:
        """The arrays, as a plain list."""
        return list(self)

    def items(self) -> list[tuple[str, NDArray]]:
        """Each array after its key."""
        return list(zip(self.keys(), self, strict=True))

    @property
    def files(self) -> list[str]:
        """`keys()`, under the name that NumPy has for those of an npz file."""
        return self.keys()

    def _key_position(self, key: str) -> int:
        if (position := self._position(key)) is not None:
            return position
        if key in (keys := self.keys()):
            return keys.index(key)
        raise KeyError(f"no array is named {key!r}; the NDList has {keys[:8]}{' and more' * (len(keys) > 8)}")

    def head(self) -> NDArray:
        """The first array."""
        if not self:
            raise IndexError("the NDList is empty")
        return self[0]

    def singleton_or_throw(self) -> NDArray:
        """The only array. Raises IndexError unless there is exactly one."""
        if len(self) != 1:
            raise IndexError(f"expected exactly one array, but the NDList has {len(self)}")
        return self[0]

    def add_all(self, other: Iterable[NDArray]) -> Self:
        """Add the arrays of `other` at the end, and return this list."""
        self.extend(other)
        return self

    def sub_nd_list(self, start: SupportsIndex, stop: SupportsIndex | None = None) -> NDList:
        """A new list of the same arrays, as `self[start:stop]`."""
        return self[start:stop]

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """The shape of each array."""
        return [x.shape for x in self]

    # ---- Bytes ----

    def encode(self, encoding: str = "nd_list") -> bytes:
        """The arrays and their names in an `encoding` of DJL's: "nd_list", "npz" or "safetensors"."""
        from .._io.formats.encodings import encode_list

        return encode_list(self.items(), encoding)

    def get_as_bytes(self) -> bytes:
        """`encode()`."""
        return self.encode()

    @staticmethod
    def decode(data: Encoded, *, manager: Scope | None = None) -> NDList:
        """The list in `data`, in any of the encodings or as npy, owned by `manager` if one is given."""
        from .._io.formats.encodings import decode_any

        return NDList(decode_any(data, manager))

    # ---- Lifetime ----

    @property
    def manager(self) -> Scope:
        """The manager of the first array."""
        return self.head().manager

    def attach(self, manager: Scope) -> None:
        """Move each array to `manager`."""
        for x in self:
            x.attach(manager)

    def temp_attach(self, manager: Scope) -> None:
        """Lend each array to `manager`, until that closes."""
        for x in self:
            x.temp_attach(manager)

    def return_resource(self, manager: Scope) -> None:
        """Move each array to `manager`, even a capped one."""
        for x in self:
            x.return_resource(manager)

    def detach(self) -> None:
        """Move each array to the system manager, so that no scope closes it."""
        for x in self:
            x.detach()

    def to_device(self, device: Any, copy: bool = False) -> NDList:
        """A new list of each array's `to_device(device, copy)`."""
        return NDList(x.to_device(device, copy=copy) for x in self)

    def get_resource_nd_arrays(self) -> list[NDArray]:
        """The arrays, as a plain list."""
        return list(self)

    def close(self) -> None:
        """Close each array and empty the list."""
        while self:
            self.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
