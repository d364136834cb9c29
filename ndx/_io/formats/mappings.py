"""What `load` gives for a checkpoint, and the keys of both that and an npz file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Set
from typing import Any, Self


class Names(list[str], Set[str]):
    """The keys of a file: a list, which also compares and combines with sets as the keys of a dict do."""

    __slots__ = ()
    __lt__, __le__, __gt__, __ge__ = Set.__lt__, Set.__le__, Set.__gt__, Set.__ge__  # type: ignore[assignment]

    @classmethod
    def _from_iterable(cls, items: Iterable[Any]) -> set[Any]:
        return set(items)

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, list) else set(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other


class Unread:
    """Stands for a tensor until it is asked for. Then `read` gives it, or raises."""

    def __init__(self, read: Callable[[], Any]) -> None:
        self.read = read

    def __repr__(self) -> str:
        return "<not read>"


class Tensors(dict[str, Any]):
    """The tensors of a safetensors file or a sharded checkpoint, by name. A copy of it is a plain dict."""

    __slots__ = ()

    def __getitem__(self, name: str) -> Any:
        if isinstance(x := super().__getitem__(name), Unread):
            x = self[name] = x.read()
        return x

    def __iter__(self) -> Iterator[str]:  # without this, dict(self) and ** would not use __getitem__
        return super().__iter__()

    # dict's own would hand out an Unread.
    get, values, items = Mapping.get, Mapping.values, Mapping.items  # type: ignore[assignment]
    setdefault = MutableMapping.setdefault

    def pop(self, name: str, /, *default: Any) -> Any:
        self.get(name)
        return super().pop(name, *default)

    def popitem(self) -> tuple[str, Any]:
        name, x = super().popitem()
        return name, x.read() if isinstance(x, Unread) else x

    def keys(self) -> Names:  # type: ignore[override]
        return Names(self)

    @property
    def files(self) -> list[str]:
        """The names, as an npz file has them."""
        return list(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def close(self) -> None:
        """Does nothing, since no file is open. It is here for code that takes an npz file too."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass
