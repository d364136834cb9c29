"""Arguments and results, as the tape takes and gives them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .._base.typing import ArrayLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import engine as _engine
from .._core import gradients as _gradients
from .._core import sparse as _sparse
from .._core.scopes import Scope
from .._interop import bridge as _bridge


def as_operand(value: Any) -> NDArray:
    if isinstance(value, NDArray):
        return value
    if isinstance(value, np.ndarray) and type(value) not in (np.ndarray, np.memmap):
        raise TypeError(f"a {type(value).__name__} cannot take part in a gradient: use a plain array")
    return _arrays.as_scalar(value) if not isinstance(value, np.ndarray) else _arrays.asarray(value, None)


def delivered(arrays: Sequence[NDArray], as_numpy: bool) -> Sequence[Any]:
    """Computes the arrays together. What an enclosing gradient still follows cannot become NumPy's."""
    _engine.wait(arrays)
    if as_numpy and not any(map(_gradients.is_recorded, arrays)):
        return [x if x.is_sparse else _bridge.to_numpy(x) for x in arrays]
    return arrays


# ---- Sparse arrays, which take part through their values ----


def at_entries(x: NDArray, value: ArrayLike) -> NDArray:
    """The elements of `value`, an array of any format, where the sparse array `x` stores its own."""
    if getattr(value, "is_sparse", False):
        value = value.to_sparse(x.sparse_format)
    ones = x.with_data(_arrays.full(x.data.shape, 1, x.dtype))
    picked: NDArray = (ones * 0 + ones * value).data
    return picked


def stored(arrays: Iterable[Any]) -> list[Any]:
    return [x.data if _sparse.format_of(x) else x for x in arrays]


class Patterns:
    """The indices of the sparse ones among some arrays. No scope owns them, so they last as a record does."""

    def __init__(self, arrays: Sequence[Any]) -> None:
        self._sparse = {k: x for k, x in enumerate(arrays) if _sparse.format_of(x)}
        if self._sparse:
            with Scope.system()._visit():
                self._sparse = {k: _gradients.stop_gradient(x) for k, x in self._sparse.items()}

    def __bool__(self) -> bool:
        return bool(self._sparse)

    def _each(self, function: Callable[[NDArray, Any], NDArray], items: Sequence[Any]) -> Sequence[Any]:
        if not self._sparse:
            return items
        return [
            function(self._sparse[k], x) if k in self._sparse and x is not None else x
            for k, x in enumerate(items)
        ]

    def around(self, values: Sequence[NDArray]) -> Sequence[NDArray]:
        """Arrays in those formats that store `values`."""
        return self._each(_sparse.with_values, values)

    def sampled(self, gradients: Sequence[Any]) -> Sequence[Any]:
        """The gradients of the stored values, from those of the arrays."""
        return self._each(at_entries, gradients)
