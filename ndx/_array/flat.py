"""What `x.flat` gives."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.typing import ArrayLike, DTypeLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._interop import errstate as _errstate
from .._ops import indexing


def _compared(relation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda flat, other: relation(flat.base.reshape(-1), other)


def _position(key: Any) -> Any:
    """An index of the one axis. As in NumPy, True is the first element, and False none."""
    if isinstance(key, tuple) and len(key) == 1:
        key = key[0]
    if key is None or (isinstance(key, tuple) and key):
        raise IndexError("flat has one axis, and takes one index and no new axis")
    if isinstance(key, bool):
        return 0 if key else slice(0)
    return key


class Flat:
    """The elements of an array in row-major order, to iterate over, or to read and write by position."""

    __slots__ = ("base", "index")

    def __init__(self, array: NDArray) -> None:
        self.base, self.index = array, 0

    def _coordinates(self, position: int) -> tuple[int, ...]:
        if not -len(self) <= position < len(self):
            raise IndexError(f"index {position} is out of bounds for size {len(self)}")
        found = []
        for length in self.base.shape[::-1]:
            position, coordinate = divmod(position, length)
            found.append(coordinate)
        return tuple(found[::-1])

    @property
    def coords(self) -> tuple[int, ...]:
        """The index of the element that comes next."""
        return (
            self._coordinates(self.index)
            if self.index < len(self)
            else self.base.shape[:1] + (0,) * (self.base.ndim - 1)
        )

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Flat:
        return self

    def __next__(self) -> NDArray:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __getitem__(self, key: Any) -> NDArray:
        key = _position(key)
        if type(key) is int:
            return self.base[self._coordinates(key)]
        return self.base.reshape(-1)[key].copy()

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        key = _position(key)
        if type(key) is int:
            self.base[self._coordinates(key)] = value
            return
        if isinstance(key, slice):
            span = range(len(self))[key]
            positions = _arrays.iota(len(span)) * span.step + span.start
        else:
            positions = _arrays.iota(len(self))[key]
        _errstate.store(indexing.put, self.base, positions, value)

    __eq__, __ne__ = _compared(operator.eq), _compared(operator.ne)
    __lt__, __le__ = _compared(operator.lt), _compared(operator.le)
    __gt__, __ge__ = _compared(operator.gt), _compared(operator.ge)

    def copy(self) -> NDArray:
        """The elements as a new vector."""
        return self.base.flatten()

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        vector = self.base.reshape(-1)
        if self.base._is_scalar_value or not self.base._c_contiguous:  # a write may not reach the array
            vector.flags.writeable = False
        return vector.__array__(dtype, copy)
