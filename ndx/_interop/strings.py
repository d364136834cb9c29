"""DJL's string arrays, which carry text beside tensors. The engine computes nothing on them."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from typing import Any, NoReturn, SupportsIndex

import numpy as np

from .._base.typing import DTypeLike, ShapeLike
from .._core import NDArray
from .._core import arrays as _arrays
from . import gates as _gates
from .adapter import NDArrayAdapter


class StringArray(NDArrayAdapter):
    """An immutable array of `str`, made by `manager.create(["a", "b"])`.

    It can be read, indexed, reshaped, compared and encoded. Other operations are unsupported.
    """

    fallback = False
    dtype = np.dtype(str)

    def __init__(self, data: Any, shape: ShapeLike | None = None) -> None:
        # Objects, as NumPy's fixed-width strings drop trailing NULs and pad all to the longest.
        items = np.array(_arrays.steady(data), object)
        for item in items.flat:
            if not isinstance(item, str):
                raise TypeError(f"a string array holds only str, in rows of equal length; got {item!r}")
        self._items = items if shape is None else items.reshape(shape)
        self.shape = self._items.shape

    def release(self) -> None:
        """Lets go of the strings."""
        vars(self).pop("_items", None)

    def _fetch(self) -> NoReturn:
        self._check_open()
        raise TypeError("this is a string array, and the operation needs numbers; see to_string_array()")

    # ---- Reading ----

    def to_string_array(self, encoding: str = "utf-8") -> list[str]:
        """The strings as a flat list. With another `encoding`, their UTF-8 bytes are read in that one."""
        if codecs.lookup(encoding).name == "utf-8":
            return self.to_array()
        return [item.encode().decode(encoding, "replace") for item in self._items.flat]

    def to_array(self) -> list[Any]:
        """The strings as a flat list, in row-major order."""
        return list(self._items.flat)

    def tolist(self) -> Any:
        """The strings as nested lists."""
        return self._items.tolist()

    def item(self, *index: Any) -> Any:
        """One string: the only one, that at a flat position, or that at an index."""
        return self._items.item(*index)

    def to_numpy(self) -> np.ndarray[Any, Any]:
        """A NumPy array of the strings, which is a copy."""
        return self._items.astype(str)

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("a string array cannot be given to NumPy without a copy")
        return self._items.astype(str if dtype is None else dtype)

    def encode(self) -> bytes:
        """The array as DJL's STRING record."""
        self._check_open()
        return NDArray.encode(self)

    def __str__(self) -> str:
        return self.to_debug_string()

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    def to_debug_string(self, *args: Any, **kwargs: Any) -> str:
        """The strings as DJL prints them, `[a, b]`, whatever the limits."""
        if self.is_released:
            return NDArray.to_debug_string(self)
        return f"[{', '.join(self._items.flat)}]"

    # ---- New arrays ----

    def __getitem__(self, index: Any) -> StringArray:
        return StringArray(self._items[index])

    def __iter__(self) -> Iterator[StringArray]:
        return map(self.__getitem__, range(len(self)))

    def reshape(self, *shape: Any) -> StringArray:  # type: ignore[override]
        """The same strings in another shape."""
        return StringArray(self._items.reshape(*shape))

    def duplicate(self) -> StringArray:
        """A copy with the same name."""
        copied = StringArray(self._items)
        copied.name = self.name
        return copied

    def __copy__(self) -> StringArray:
        return self.duplicate()

    def __deepcopy__(self, memo: dict[int, Any]) -> StringArray:
        return self.duplicate()

    def to_device(self, device: Any, copy: bool = False, *, stream: None = None) -> NDArray:
        """This array itself, or with `copy` a duplicate."""
        return NDArray.to_device(self, device, copy, stream=stream)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return NDArray.__reduce_ex__(self, protocol)

    def content_equals(self, other: Any) -> bool:
        """Whether `other` is a string array of the same shape and strings."""
        return isinstance(other, StringArray) and (self.shape, self.to_array()) == (
            other.shape,
            other.to_array(),
        )


_gates.gate_methods(StringArray, ("__getitem__", "duplicate", "reshape"))
