"""Recorded values written into NumPy's arrays.

NumPy's memory cannot hold a history. So at the first such write, the array that owns the memory gets a
*shadow*: an ndx array that lies as it does. From then on traced code is given the shadow for that array, and
the same view of the shadow for any view of it. When the outermost trace ends, the values go back.

Meanwhile the array itself is read-only and full of a marked NaN, so that code which is not traced, and has
found it by another way than its arguments, cannot use stale values unnoticed.
"""

import weakref
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from .._base.trees import ATOMS, leaves, map_leaves
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import engine as _engine
from .._core import gradients as _gradients
from .._core import layout as _layout
from .._core.scopes import Scope
from .._interop import bridge as _bridge
from .operands import as_operand, stored

# These bits of a float32 survive casts to any other float, and ordinary arithmetic.
_MARK, _MARKED_BITS = 0x7FEA_A000, 0x7FFF_E000
_STALE = np.uint32(_MARK).view(np.float32)
_FLAT = ATOMS | {NDArray, np.ndarray, np.float64}
_COLLECTIONS = frozenset({deque, type({}.values())})  # that are no trees, but are read as lists are
_NUMBERS = NDArray, np.ndarray, np.inexact, float

_shadows: dict[int, tuple[weakref.ref[Any], NDArray]] = {}  # by the id of the owner, while that lives
_outermost: ContextVar["Keeper | None"] = ContextVar("ndx.shadows", default=None)


def holds_recorded(value: Any) -> bool:
    if type(value) is not tuple and type(value) is not list:
        return _gradients.is_recorded(value)
    if any(map(_gradients.is_recorded, value)):
        return True
    return not _FLAT.issuperset(map(type, value)) and any(map(_gradients.is_recorded, leaves(value, ATOMS)))


def _owner_of(x: Any) -> Any:
    while (base := getattr(x, "base", None)) is not None and not isinstance(base, NDArray):
        x = base
    return x


def _address(x: np.ndarray[Any, Any]) -> int:
    return int(x.__array_interface__["data"][0])


def seen(x: Any) -> Any:
    """What traced code is given for `x`."""
    if not _shadows or type(x) is not np.ndarray or id(owner := _owner_of(x)) not in _shadows:
        return x
    shadow = _shadows[id(owner)][1]
    if x is owner or not x.size:
        return shadow if x is owner else x
    flat = _layout.restride(shadow, x.dtype, (owner.nbytes // x.itemsize,), (x.itemsize,), True)
    first = (_address(x) - _address(owner)) // x.itemsize
    return _layout.restride(flat[first:], x.dtype, x.shape, x.strides, x.flags.writeable)


def all_seen(tree: Any) -> Any:
    return map_leaves(_leaf_seen, tree) if _shadows else tree


def _leaf_seen(leaf: Any) -> Any:
    if type(leaf) not in _COLLECTIONS:
        return seen(leaf)
    items = list(leaf)
    return leaf if (found := all_seen(items)) is items else found


def items_seen(x: Any) -> Any:
    """What traced code iterates over for `x`, which may get its shadow on the way."""
    if type(x) is np.flatiter and x.base.dtype.kind in "fc":
        return (seen(x.base).flat[x.index - 1] for _ in x)
    if type(x) is np.ndarray and x.ndim and x.dtype.kind in "fc":
        return (seen(x)[k] for k in range(len(x)))
    return x


def writable(x: Any) -> Any:
    """`x`, as an array that can take a recorded value if it is one of NumPy's that may have a shadow."""
    if type(x := seen(x)) is not np.ndarray or not x.flags.writeable or not (keeper := _outermost.get()):
        return x
    owner = _owner_of(x)
    if type(owner) is not np.ndarray or not (owner.flags.owndata and owner.flags.writeable and owner.size):
        return x
    if (
        owner.dtype.kind not in "fc"
        or x.dtype not in (owner.dtype, owner.real.dtype)
        or not _bridge.is_native(owner)
    ):
        return x
    with Scope.system()._visit():  # it stands for memory that no scope can close
        shadow = _arrays.copy_as(owner, None, "K")
    if any(a != b for a, b, n in zip(shadow.strides, owner.strides, owner.shape, strict=True) if n > 1):
        return x
    key = id(owner)
    _shadows[key] = weakref.ref(owner, lambda _: _shadows.pop(key, None)), shadow
    keeper.owners.append(_shadows[key][0])
    with np.errstate(all="ignore"):
        owner.fill(_STALE if owner.dtype.kind == "f" else complex(_STALE, _STALE))
    owner.flags.writeable = False
    return seen(x)


class Keeper:
    """The shadows of a trace, and of those inside it."""

    def __init__(self) -> None:
        self.owners: list[weakref.ref[Any]] = []
        self.matrices: dict[object, Any] = {}  # what substitutes have made of SciPy's sparse arrays

    def open(self) -> None:
        self._token = None if _outermost.get() else _outermost.set(self)

    def checked(self, result: Any) -> Any:
        result = all_seen(result)
        if (
            (keeper := _outermost.get())
            and keeper.owners
            and any(_is_stale(y) for y in leaves(result) if isinstance(y, _NUMBERS))
        ):
            raise RuntimeError(
                "the result comes of a NumPy array that holds recorded values, and that was read by code "
                "which ndx cannot follow. Pass the array to that code as an argument, or give it a rule "
                "with ndx.custom_vjp"
            )
        return result

    def close(self, strict: bool) -> None:
        if not self._token:
            return
        _outermost.reset(self._token)
        self.matrices.clear()
        alive = [(owner, _shadows.pop(id(owner))[1]) for each in self.owners if (owner := each()) is not None]
        for owner, _ in alive:
            owner.flags.writeable = True
        lost = any(_gradients.is_recorded(shadow) for _, shadow in alive)
        values = [_gradients.stop_gradient(shadow) for _, shadow in alive]
        _engine.wait(values)
        for (owner, _), value in zip(alive, values, strict=True):
            owner[...] = value.to_numpy()
        if lost and strict:
            raise RuntimeError(
                "a value that the GradientCollector is recording was written into a NumPy array that "
                "outlives the function, where its gradient would be lost: make that array with ndx.array or "
                "ndx.zeros"
            )


def matrices() -> dict[object, Any]:
    return keeper.matrices if (keeper := _outermost.get()) else {}


def _is_stale(value: Any) -> bool:
    if isinstance(value, np.ndarray) and not _bridge.is_native(value):
        return False
    x = _gradients.stop_gradient(stored([as_operand(value)])[0]).real
    return x.dtype.kind == "f" and bool((x.astype("float32").view("uint32") & _MARKED_BITS == _MARK).any())


# ---- Assignments ----


def receiver(x: Any, value: Any) -> tuple[Any, Any]:
    """What to write to in the place of `x`, and what to write."""
    x = writable(x) if holds_recorded(all_seen(value)) else seen(x)
    return x, all_seen(value)  # which may hold views of `x`


def assign(x: Any, index: Any, value: Any) -> None:
    x, value = receiver(x, value)
    x[index] = value


def update(operation: Callable[[Any, Any], Any], old: Any, value: Any) -> Any:
    """An in-place operator. A NumPy array stays the object that it is."""
    if type(old) is not np.ndarray:
        return operation(old, value)
    x, value = receiver(old, value)
    return old if (result := operation(x, value)) is x else result
