"""The methods of elementwise functions. ndx computes the usual ones, and NumPy the rest, over the bridge."""

from __future__ import annotations

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any, SupportsIndex

import numpy as np

from .._base.arguments import as_array, as_target, checked_axis
from .._base.trees import ATOMS, leaves
from .._base.typing import ArrayLike, Axes, DTypeLike
from .._core import NDArray, ufunc
from .._core import arrays as _arrays
from .._core import gradients as _gradients
from .._core import indexing as _indexing
from .._core import shortcuts as _shortcuts
from .._interop import bridge as _bridge
from .._ops import reductions, scans, sets, sorting
from .._ops.ufuncs import add
from .gate import numpys_member

_OPTIONS = {
    "where": True,
    "casting": "same_kind",
    "order": "K",
    "dtype": None,
    "subok": True,
    "signature": None,
}
_ACCUMULATING = {"add": reductions.sum, "multiply": reductions.prod}
_CHOOSING: dict[str, Callable[..., NDArray]] = {"maximum": reductions.max, "minimum": reductions.min}
_LOGICAL = {"logical_and": reductions.all, "logical_or": reductions.any}
_SCANS = {"add": scans.cumsum, "multiply": scans.cumprod}


def _by_numpy(function: ufunc, method: str, /, *args: Any, **options: Any) -> NDArray:
    if (theirs := function._theirs) is None:
        raise TypeError(f"{function.__name__} has no method {method}")
    result: NDArray = _bridge.call(getattr(theirs, method), args, options)
    return result


def _at_in_rounds(function: ufunc, x: NDArray, indices: Any, operands: tuple[ArrayLike, ...]) -> None:
    """`at` by operations with derivatives. Round k takes the k-th mention of each position."""
    places = _arrays.iota(x.size).reshape(x.shape)[indices]
    flat = [_arrays.broadcast_to(each, places.shape).reshape(-1) for each in (places, *operands)]
    order = sorting.argsort(flat[0], stable=True)
    rounds = _arrays.iota(order.size) - sorting.searchsorted(flat[0][order], flat[0][order])
    order, start = order[sorting.argsort(rounds, stable=True)], 0
    for count in sets.bincount(rounds).tolist():
        chosen, *others = (each[order[start : start + count]] for each in flat)
        _indexing.put(x, chosen, function(_indexing.take_flat(x, chosen), *others))
        start += count


class UfuncMethods:
    __getattr__ = numpys_member

    @property
    def _theirs(self: ufunc) -> Any:
        """NumPy's function of this name, or None."""
        return vars(np).get(self.__name__)

    @property
    def nout(self) -> int:
        """The number of results."""
        return 1

    @property
    def __signature__(self: ufunc) -> Signature:
        operands = ["x"] if self.nin == 1 else [f"x{k + 1}" for k in range(self.nin)]
        return Signature([
            *(Parameter(name, Parameter.POSITIONAL_ONLY) for name in operands),
            Parameter("out", Parameter.POSITIONAL_OR_KEYWORD, default=None),
            *(Parameter(name, Parameter.KEYWORD_ONLY, default=value) for name, value in _OPTIONS.items()),
        ])  # fmt: skip

    def __reduce__(self: ufunc) -> str:
        return self.__name__

    def __repr__(self: ufunc) -> str:
        return f"<ndx.ufunc {self.__name__!r}>"

    def __get__(self: ufunc, instance: object, kind: type | None = None) -> ufunc:
        """By this, help knows a function. On a class it stays one."""
        return self

    def reduce(
        self: ufunc,
        array: ArrayLike,
        axis: Axes = 0,
        dtype: DTypeLike = None,
        out: ArrayLike | None = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> NDArray:
        """Folds an axis, by default the first, with this function: `add.reduce(x)` is `sum(x, 0)`."""
        x, name = as_array(array), self.__name__
        if x.ndim == 0 and axis in (0, -1):
            axis = None
        if name in _ACCUMULATING:
            return _ACCUMULATING[name](x, axis, dtype, out, keepdims, initial, where)
        if name in _CHOOSING:
            return _CHOOSING[name](_arrays.asarray(x, dtype), axis, out, keepdims, initial, where)
        if name in _LOGICAL and dtype is None and initial is None:
            return _LOGICAL[name](x, axis, out, keepdims, where=where)
        start = {} if initial is None else {"initial": initial}
        return _by_numpy(self, "reduce", x, axis, dtype, out, keepdims, where=where, **start)

    def accumulate(
        self: ufunc,
        array: ArrayLike,
        axis: SupportsIndex = 0,
        dtype: DTypeLike = None,
        out: ArrayLike | None = None,
    ) -> NDArray:
        """Every partial result of `reduce`: `add.accumulate(x)` is `cumsum(x, 0)`."""
        x, name = as_array(array), self.__name__
        rest = () if dtype is None and out is None else (dtype, out)
        if x.ndim == 1 or (x.ndim and axis is not None):
            along = checked_axis(0 if axis is None else axis, x.ndim)
            if name in _SCANS:
                return _SCANS[name](x, along, dtype, out)
            if not rest and isinstance(extremes := _shortcuts.accumulate(self, x, along), NDArray):
                return extremes
        return _by_numpy(self, "accumulate", x, axis, *rest)

    def reduceat(
        self: ufunc,
        array: ArrayLike,
        indices: ArrayLike,
        axis: SupportsIndex = 0,
        dtype: DTypeLike = None,
        out: ArrayLike | None = None,
    ) -> NDArray:
        """`reduce(array, axis, dtype, out)` over the slices that begin at `indices`, computed by NumPy."""
        return _by_numpy(self, "reduceat", as_array(array), indices, axis, dtype, out)

    def outer(self: ufunc, a: ArrayLike, b: ArrayLike, /, **options: Any) -> NDArray:
        """This function of every element of `a` with every element of `b`, whose axes come last."""
        if self.nin != 2:
            raise ValueError(f"outer needs a function of two operands, and {self.__name__} has {self.nin}")
        x, y = as_array(a), as_array(b)
        return self(x.reshape(x.shape + (1,) * y.ndim), y, **options)

    def at(self: ufunc, a: NDArray, indices: Any, b: ArrayLike | None = None, /) -> None:
        """Applies this function in place to `a[indices]` and `b`, once for each time that an index occurs."""
        if self is add and _shortcuts.add_at(a, indices, b) is None:
            return
        x = as_target(f"{self.__name__}.at", a)
        operands = () if b is None else (b,)
        if (
            b is not None
            and self.__name__ in ("add", "subtract")
            and x.dtype.kind != "b"
            and _arrays.result_dtype([x, b]) == x.dtype
        ):
            step = _arrays.asarray(b, x.dtype)
            _indexing.add_at(x, indices, step if self.__name__ == "add" else -step)
        elif any(map(_gradients.is_recorded, leaves((x, b), ATOMS))):
            _at_in_rounds(self, x, indices, operands)
        else:
            _by_numpy(self, "at", x, indices, *operands)
