"""DJL's way to write an index: NDIndex, the three forms that one can resolve to, and NDArrayIndexer."""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self, SupportsIndex, TypeAlias

import numpy as np

from .._base.dtypes import kind_of
from .._base.typing import ArrayLike
from .._core import NDArray, ufuncs
from .._core import arrays as _arrays
from .._ops.indexing import as_mask, cropped, put_along_axis, take, take_along_axis, truncated
from .._ops.shapes import expand_dims

__all__ = ["NDArrayIndexer", "NDIndex", "NDIndexFullPick", "NDIndexFullSlice", "NDIndexFullTake"]

_ALL = slice(None)
_NUMBER = r"(-?[0-9]+|\{\})"
_SLICE = rf"{_NUMBER}?\s*+:\s*+{_NUMBER}?(?:\s*+:\s*+{_NUMBER}?)?"
_WORDS = {"...": ..., "*": _ALL, "null": None, "None": None, "{}": "{}"}


class _ArrayItem:
    """An index array. It is converted only when used, so that no scope closes a part of an NDIndex."""

    def __init__(self, given: object) -> None:
        array = np.array(_arrays.steady(given)) if isinstance(given, list) else given
        if not isinstance(array, (NDArray, np.ndarray)) or kind_of(array.dtype) not in "biuf":
            raise TypeError(f"an index array holds real numbers, and cannot be this {type(given).__name__}")
        self.array = array

    def __repr__(self) -> str:
        return f"<{type(self).__name__[1:].lower()} of shape {self.array.shape}>"


class _Mask(_ArrayItem):
    pass


class _Take(_ArrayItem):
    pass


class _Pick(_ArrayItem):
    pass


_KINDS = (_Mask, _Take, _Pick)


def _integer(value: Any) -> int:
    if isinstance(value, (bool, np.bool_)) or not hasattr(value, "__index__"):
        raise TypeError(f"a position or a bound must be an integer, not a {type(value).__name__}")
    return operator.index(value)


def _bound(value: Any) -> int | None:
    return None if value is None else _integer(value)


def _item_for(argument: Any) -> object:
    """What an argument means as a whole item."""
    if argument is None:
        return None
    is_array = isinstance(argument, (list, np.ndarray)) or (
        isinstance(argument, NDArray) and not (argument._is_scalar_value and argument.dtype.kind in "iu")
    )
    if not is_array:
        return _integer(argument)
    item = _Take(argument)
    return _Mask(item.array) if item.array.dtype.kind == "b" else item


@functools.lru_cache(maxsize=256)
def _parse(text: str) -> tuple[object, ...]:
    """The items of an index string, with "{}" for each placeholder."""
    words = [word.strip() for word in text.split(",")]
    if len(words) > 1 and not words[-1]:
        words.pop()
    items: list[object] = []
    for word in words:
        if word in _WORDS:
            items.append(_WORDS[word])
        elif re.fullmatch(_NUMBER, word):
            items.append(int(word))
        elif match := re.fullmatch(_SLICE, word):
            items.append(slice(*(part if part in (None, "{}") else int(part) for part in match.groups())))
        else:
            raise ValueError(f"cannot read {word!r} in the index {text!r}")
    return tuple(items)


def _filled(text: str, arguments: Sequence[object]) -> Iterator[object]:
    """The items of an index string, with its arguments in place."""
    items, wanted = _parse(text), text.count("{}")
    if wanted != len(arguments):
        raise ValueError(f"the index {text!r} takes {wanted} arguments, but got {len(arguments)}")
    remaining = iter(arguments)
    for item in items:
        if isinstance(item, slice) and wanted:
            parts = (item.start, item.stop, item.step)
            yield slice(*[_integer(next(remaining)) if part == "{}" else part for part in parts])
        else:
            yield _item_for(next(remaining)) if item == "{}" else item


def _axes_used(item: object) -> int:
    return item.array.ndim if isinstance(item, _Mask) else int(item is not None and item is not ...)


class NDIndex:
    """An index, built from a string or item by item, that stands for a NumPy index tuple.

    `NDIndex("1:, {}, null", rows)` reads a string, in which each `{}` is the next argument, `*` is `:` and
    `null` is None. An `index` such as `NDIndex(1, -2)` holds fixed positions, and `NDIndex()` selects
    everything. Each `add_` method appends and returns the same object. Using an index never changes it.

    >>> ndx.arange(6).reshape(2, 3)[ndx.NDIndex("{}, 1:", -1)].tolist()
    [4, 5]
    """

    __slots__ = ("_items",)

    def __init__(self, *index: Any) -> None:
        self._items: list[Any] = []
        self.add_indices(*index)

    def __copy__(self) -> NDIndex:
        return NDIndex()._extend(self._items)

    def __getstate__(self) -> Any:
        """An index array is stored after its kind's number, so that a pickle names no class but this."""
        items = [(_KINDS.index(type(x)), x.array) if isinstance(x, _ArrayItem) else x for x in self._items]
        return getattr(self, "__dict__", None), {"_items": items}

    def __setstate__(self, state: Any) -> None:
        getattr(self, "__dict__", {}).update(state[0] or {})
        self._items = [_KINDS[x[0]](x[1]) if isinstance(x, tuple) else x for x in state[1]["_items"]]

    def __repr__(self) -> str:
        def spell(item: object) -> str:
            if not isinstance(item, slice):
                return "..." if item is ... else "null" if item is None else repr(item)
            parts = (item.start, item.stop) if item.step is None else (item.start, item.stop, item.step)
            return ":".join("" if part is None else str(part) for part in parts)

        return f"NDIndex({', '.join(map(spell, self._items))!r})" if self._items else "NDIndex()"

    @property
    def rank(self) -> int:
        """The number of axes that the items consume."""
        return sum(map(_axes_used, self._items))

    @property
    def ellipsis_index(self) -> int:
        """The number of items before the ellipsis, or -1 if there is none."""
        return self._items.index(...) if ... in self._items else -1

    def _extend(self, items: list[Any]) -> Self:
        if self._items.count(...) + items.count(...) > 1:
            raise ValueError("an index can only have a single ellipsis")
        self._items += items
        return self

    def add_indices(self, *index: Any) -> Self:
        """Appends the items of `index`: a string with its arguments, or fixed positions."""
        if index and isinstance(index[0], str):
            return self._extend(list(_filled(index[0], index[1:])))
        return self._extend([_integer(position) for position in index])

    def add_all_dim(self, count: SupportsIndex = 1) -> Self:
        """Appends `:`, `count` times."""
        if _integer(count) < 0:
            raise ValueError(f"cannot add {count} axes to an index")
        return self._extend([_ALL] * count)

    def add_slice_dim(
        self, start: SupportsIndex | None, stop: SupportsIndex | None, step: SupportsIndex | None = None
    ) -> Self:
        """Appends `start:stop:step`."""
        return self._extend([slice(_bound(start), _bound(stop), _bound(step))])

    def add_ellipse_dim(self) -> Self:
        """Appends `...`."""
        return self._extend([...])

    def add_boolean_index(self, mask: ArrayLike) -> Self:
        """Appends a `mask`, in which non-zero counts as true."""
        return self._extend([_Mask(mask)])

    def add_pick_dim(self, index: ArrayLike) -> Self:
        """Appends a pick: `index` has a position for each row. Every other item must be `:`."""
        return self._extend([_Pick(index)])

    @staticmethod
    def slice_axis(axis: SupportsIndex, start: SupportsIndex | None, stop: SupportsIndex | None) -> NDIndex:
        """The index that is `start:stop` along `axis`."""
        return NDIndex().add_all_dim(axis).add_slice_dim(start, stop)

    def _check_rank(self, shape: Sequence[int]) -> None:
        if self.rank > len(shape):
            raise IndexError(f"too many indices: {self!r} has {self.rank}, and the shape is {tuple(shape)}")

    def _lone_array(self, kind: type[_ArrayItem], shape: Sequence[int]) -> tuple[NDArray, int] | None:
        """The positions and their axis, if one item is of this kind and every other is `:`."""
        others = [axis for axis, item in enumerate(self._items) if item != _ALL]
        if len(others) != 1 or not isinstance(self._items[others[0]], kind):
            return None
        self._check_rank(shape)
        return truncated(self._items[others[0]].array), others[0]

    def _resolve(self, x: NDArray) -> tuple[object, ...] | NDIndexFullPick:
        """NumPy's index tuple, or the pick that no tuple stands for."""
        resolved = []
        for item in self._items:
            if isinstance(item, _Pick):
                pick = NDIndexFullPick.from_index(self, x.shape)
                if pick is None:
                    raise IndexError(f"beside a pick every item must be ':', unlike in {self!r}")
                return pick
            if isinstance(item, _ArrayItem):
                item = as_mask(item.array) if isinstance(item, _Mask) else truncated(item.array)
            resolved.append(item)
        return tuple(resolved)

    def __ndx_get__(self, x: NDArray) -> NDArray:
        return x[self._resolve(x)]

    def __ndx_set__(self, x: NDArray, value: ArrayLike) -> None:
        index = self._resolve(x)
        if [type(item) for item in self._items] == [_Mask] and _have_shape(x.shape, index[0], value):
            x[...] = ufuncs["where"](index[0], _arrays.asarray(value, x.dtype), x)
        else:
            x[index] = value


def _have_shape(shape: tuple[int, ...], *arrays: Any) -> bool:
    return all((x.shape if isinstance(x, NDArray) else np.shape(_arrays.steady(x))) == shape for x in arrays)


def as_ndindex(*index: Any) -> NDIndex | NDIndexFullSlice | NDIndexFullTake | NDIndexFullPick:
    """What the arguments of `NDArray.get` stand for."""
    if len(index) == 1 and isinstance(index[0], _WHOLE):
        return index[0]
    if len(index) == 1 and isinstance(index[0], tuple):
        index = index[0]
    if index and isinstance(index[0], str):
        return NDIndex(*index)
    return NDIndex()._extend(
        [item if item is ... or isinstance(item, slice) else _item_for(item) for item in index]
    )


class NDIndexFullSlice(NamedTuple):
    """An index of positions and slices, resolved against a shape.

    `min`, `max` and `step` hold what `slice.indices` gives for each axis, and `shape` the lengths selected.
    `to_squeeze` lists the axes given a position; `squeezed_shape`, without them, is the shape of the result.
    """

    min: tuple[int, ...]
    max: tuple[int, ...]
    step: tuple[int, ...]
    to_squeeze: tuple[int, ...]
    shape: tuple[int, ...]
    squeezed_shape: tuple[int, ...]

    @staticmethod
    def from_index(index: NDIndex, shape: Sequence[int]) -> NDIndexFullSlice | None:
        """Resolves `index` for `shape`, or returns None if it holds an array or a new axis."""
        items = list(index._items)
        if any(item is None or isinstance(item, _ArrayItem) for item in items):
            return None
        index._check_rank(shape)
        gap = items.index(...) if ... in items else len(items)
        items[gap : gap + 1] = [_ALL] * (len(shape) - index.rank)
        ranges = []
        for axis, (item, n) in enumerate(zip(items, shape, strict=True)):
            if isinstance(item, slice):
                ranges.append(range(*item.indices(n)))
            elif -n <= item < n:
                ranges.append(range(item % n, item % n + 1))
            else:
                raise IndexError(f"index {item} is out of bounds for axis {axis} with size {n}")
        fixed = tuple(axis for axis, item in enumerate(items) if not isinstance(item, slice))
        return NDIndexFullSlice(
            min=tuple(r.start for r in ranges),
            max=tuple(r.stop for r in ranges),
            step=tuple(r.step for r in ranges),
            to_squeeze=fixed,
            shape=tuple(map(len, ranges)),
            squeezed_shape=tuple(len(r) for axis, r in enumerate(ranges) if axis not in fixed),
        )

    def _item(self, axis: int) -> int | slice:
        if axis in self.to_squeeze:
            return self.min[axis]
        if self.shape[axis] == 0:
            return slice(0)
        # A resolved -1 lies before the first element, where a slice would count it from the end.
        return slice(self.min[axis], None if self.max[axis] < 0 else self.max[axis], self.step[axis])

    def __ndx_get__(self, x: NDArray) -> NDArray:
        return x[tuple(map(self._item, range(len(self.shape))))]

    def __ndx_set__(self, x: NDArray, value: ArrayLike) -> None:
        x[tuple(map(self._item, range(len(self.shape))))] = value


class NDIndexFullTake(NamedTuple):
    """An index that takes the same positions, `indices`, from every row along `axis`."""

    indices: NDArray
    axis: int

    @staticmethod
    def from_index(index: NDIndex, shape: Sequence[int]) -> NDIndexFullTake | None:
        """Resolves `index` for `shape`; None unless it is one integer array with `:` for every other item."""
        found = index._lone_array(_Take, shape)
        return None if found is None else NDIndexFullTake(*found)

    def __ndx_get__(self, x: NDArray) -> NDArray:
        return take(x, self.indices, self.axis)

    def __ndx_set__(self, x: NDArray, value: ArrayLike) -> None:
        x[(_ALL,) * self.axis + (self.indices,)] = value


class NDIndexFullPick(NamedTuple):
    """An index that gives each row along `axis` its own positions, and keeps the rank.

    `indices` has the array's shape without `axis`, or the array's rank as in `NDArray.gather`.
    """

    indices: NDArray
    axis: int

    @staticmethod
    def from_index(index: NDIndex, shape: Sequence[int]) -> NDIndexFullPick | None:
        """Resolves `index` for `shape`; None unless it is one pick with `:` for every other item."""
        found = index._lone_array(_Pick, shape)
        return None if found is None else NDIndexFullPick(*found)

    def _operands(self, x: NDArray) -> tuple[NDArray, NDArray]:
        if self.indices.ndim == x.ndim:
            return cropped(x, self.indices, self.axis), self.indices
        if self.indices.shape != x.shape[: self.axis] + x.shape[self.axis + 1 :]:
            raise IndexError(
                f"a pick of shape {self.indices.shape} does not fit axis {self.axis} of {x.shape}"
            )
        return x, expand_dims(self.indices, self.axis)

    def __ndx_get__(self, x: NDArray) -> NDArray:
        return take_along_axis(*self._operands(x), self.axis)

    def __ndx_set__(self, x: NDArray, value: ArrayLike) -> None:
        put_along_axis(*self._operands(x), value, self.axis)


_WHOLE = (NDIndex, NDIndexFullSlice, NDIndexFullTake, NDIndexFullPick)
# An NDIndex, a resolved form of one, an index string, a position, an array, or a tuple of such items.
IndexLike: TypeAlias = Any


class NDArrayIndexer:
    """Gets and sets as the methods of NDArray do, by an index or by a resolved form of one."""

    def get(self, array: NDArray, index: IndexLike) -> NDArray:
        """The elements of `array` that `index` selects."""
        return array[as_ndindex(index)]

    def set(self, array: NDArray, index: IndexLike, value: ArrayLike) -> None:
        """Writes `value` to `array[index]`. A function is called once, with those elements, for the value."""
        if callable(value):
            value = value(self.get(array, index))
        array[as_ndindex(index)] = value

    def set_scalar(self, array: NDArray, index: IndexLike, value: ArrayLike) -> None:
        """Writes `value` to the one element `array[index]`, which positions and slices alone must select."""
        given = as_ndindex(index)
        resolved = NDIndexFullSlice.from_index(given, array.shape) if isinstance(given, NDIndex) else given
        if not isinstance(resolved, NDIndexFullSlice):
            raise ValueError("set_scalar: the index may hold only positions and slices")
        if any(n != 1 for n in resolved.shape):
            raise ValueError(
                f"set_scalar: the index selects shape {resolved.squeezed_shape}, not one element"
            )
        array[resolved] = value
