"""Views with strides of your own choosing. Unlike NumPy's, they cannot reach outside the array's memory."""

from __future__ import annotations

import math

import numpy as np

from .._base.arguments import as_ints, checked_axis
from .._base.typing import ArrayLike, Axes, ShapeLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import layout as _layout
from .._interop import gates as _gates

__all__ = ["as_strided", "sliding_window_view"]


def as_strided(
    x: ArrayLike,
    shape: ShapeLike | None = None,
    strides: ShapeLike | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> NDArray:
    """A view that starts at the first element of `x`, with a shape and strides in bytes.

    Raises ValueError if it would leave the memory that `x` views. `subok` has no effect.
    """
    source = _arrays.asarray(x, None)
    lengths = source.shape if shape is None else as_ints(shape)
    if strides is None and source._c_contiguous:
        strides = [source.itemsize * math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))]
    return _layout.restride(
        source, source.dtype, lengths, source.strides if strides is None else strides, writeable
    )


def sliding_window_view(
    x: ArrayLike, window_shape: ShapeLike, axis: Axes = None, *, subok: bool = False, writeable: bool = False
) -> NDArray:
    """A view of every window along some axes, or all. The window's own axes come last."""
    source, window = _arrays.asarray(x, None), as_ints(window_shape)
    axes = [checked_axis(k, source.ndim) for k in (range(source.ndim) if axis is None else as_ints(axis))]
    if len(window) != len(axes):
        raise ValueError(f"sliding_window_view: a window of shape {window} does not fit {len(axes)} axes")
    counts = list(source.shape)
    for k, length in zip(axes, window, strict=True):
        if not 0 <= length <= counts[k]:
            raise ValueError(f"sliding_window_view: a window of shape {window} does not fit {source.shape}")
        counts[k] -= length - 1
    strides = [*source.strides, *(source.strides[k] for k in axes)]
    return _layout.restride(source, source.dtype, [*counts, *window], strides, writeable)


_gates.gate_functions(__all__, globals(), np.lib.stride_tricks)
