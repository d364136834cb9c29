"""What `x.flat` gives."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.typing import ArrayLike, DTypeLike
from .._core import FlatBase, NDArray, errstate_is_quiet
from .._core import arrays as _arrays
from .._core import indexing as _indexing
from .._interop import errstate as _errstate
from .._ops import indexing

_LISTS = (list, NDArray, np.ndarray)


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


class Flat(FlatBase):
    """The elements of an array in row-major order, to iterate over, or to read and write by position."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.base,), (None, {"index": self.index})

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

    def _next(self) -> NDArray:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self._get(self.index - 1)

    def _positions(self, key: Any) -> NDArray:
        """What a key selects, at the cost of the selection and not of the array."""
        if isinstance(key, slice):
            span = range(len(self))[key]
            return _arrays.iota(len(span)) * (span.step if len(span) > 1 else 1) + span.start
        if isinstance(key, _LISTS) and (positions := _arrays.asarray(key, None)).dtype.kind == "i":
            return positions
        return _arrays.iota(len(self))[key]

    def _get(self, key: Any) -> NDArray:
        key, x = key if type(key) is list else _position(key), self.base
        if type(key) is int:
            return x[self._coordinates(key)]
        if isinstance(key, _LISTS):
            positions = _arrays.asarray(key, None)
            if positions.dtype.kind == "i" and positions.ndim:
                return _indexing.take_flat(x, positions)
        elif isinstance(key, slice) and not x._c_contiguous and 16 * len(range(len(self))[key]) < len(self):
            return _indexing.take_flat(x, self._positions(key))
        return x.reshape(-1)[key].copy()

    def _set(self, key: Any, value: ArrayLike) -> None:
        key, x = key if type(key) is list else _position(key), self.base
        if type(key) is int:
            x[self._coordinates(key)] = value
        elif isinstance(key, slice) and type(value) in (bool, int, float) and x._c_contiguous and x.ndim:
            x.reshape(-1)[key] = value
        elif type(value) in (int, float) and type(x) is NDArray and errstate_is_quiet():
            _indexing.put(x, self._positions(key), value)
        else:
            _errstate.store(indexing.put, x, self._positions(key), value)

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
