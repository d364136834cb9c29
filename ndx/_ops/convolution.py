"""Convolution and correlation of vectors."""

from __future__ import annotations

import operator
from typing import cast

from .._base.arguments import as_array
from .._base.dtypes import is_half
from .._base.typing import ArrayLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import shortcuts as _shortcuts
from .conversion import asarray
from .creation import ones
from .elementwise import where
from .rearranging import pad
from .ufuncs import isfinite
from .windows import sliding_window_view

__all__ = ["convolve", "correlate"]

# Up to this many weights, a sum of shifted vectors beats a product with the windows.
_FEW_WEIGHTS = 16


def _slide(x: NDArray, weights: NDArray, mode: str | int) -> NDArray:
    """The products of `weights` with each window of `x`, which is at least as long."""
    n = weights.size
    margins: dict[str | int, tuple[int, int]] = {
        "valid": (0, 0),
        "same": (n // 2, (n - 1) // 2),
        "full": (n - 1, n - 1),
    }
    if not isinstance(mode, str):
        mode = dict(enumerate(margins)).get(operator.index(mode), mode)
    if mode not in margins:
        raise ValueError(f"the modes are 'valid', 'same' and 'full', not {mode!r}")
    dtype = _arrays.result_dtype([x, weights])
    wide = "float32" if is_half(dtype) else dtype
    x, weights = asarray(x, wide), asarray(weights, wide)
    if n > _FEW_WEIGHTS:
        x = asarray(x, order="C")
    windows = sliding_window_view(x if mode == "valid" else pad(x, margins[mode]), n)
    if mode != "valid" and not isfinite(weights).all():
        inside = sliding_window_view(pad(ones(x.size, bool), margins[mode]), n)
        total = where(inside, windows * weights, 0).sum(1)  # the margins must not meet an infinity
    elif n > _FEW_WEIGHTS:
        total = windows @ weights.copy()  # which reads the windows where they lie
    else:
        total = windows[:, 0] * weights[0]
        for k in range(1, n):
            total = total + windows[:, k] * weights[k]
    return asarray(total, dtype)


def _signal(name: str, a: ArrayLike) -> NDArray:
    x = as_array(a)
    if x.ndim > 1 or not x.size:
        raise ValueError(f"{name}: needs vectors that are not empty, got shape {x.shape}")
    return x.reshape(-1)


def convolve(a: ArrayLike, v: ArrayLike, mode: str | int = "full") -> NDArray:
    """The convolution of two vectors: all of it, the "same" length as the longer, or the "valid" part."""
    if type(a) is type(v) is NDArray and (small := _shortcuts.slide(a, v, mode, True)) is not NotImplemented:
        return cast(NDArray, small)
    x, y = _signal("convolve", a), _signal("convolve", v)
    return _slide(x, y[::-1], mode) if x.size >= y.size else _slide(y, x[::-1], mode)


def correlate(a: ArrayLike, v: ArrayLike, mode: str | int = "valid") -> NDArray:
    """The sums of `a[n + k] * conj(v[n])` for each shift `k`. The modes are those of `convolve`."""
    if type(a) is type(v) is NDArray and (small := _shortcuts.slide(a, v, mode, False)) is not NotImplemented:
        return cast(NDArray, small)
    x, y = _signal("correlate", a), _signal("correlate", v).conj()
    return _slide(x, y, mode) if x.size >= y.size else _slide(y, x, mode)[::-1].copy()
