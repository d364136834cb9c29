"""Reductions that skip NaN. Each puts a neutral value in its place, which fuses into the reduction."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import SupportsIndex

import numpy as np

from .._base.arguments import as_array
from .._base.dtypes import as_dtype, finfo, kind_of
from .._base.output import deliver_cast
from .._base.typing import ArrayLike, Axes, DTypeLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import reductions as _reductions
from .._core import sorting as _sorting
from . import reductions, scans
from .conversion import asarray
from .elementwise import where as _where
from .indexing import take_along_axis
from .quantiles import as_rows, median
from .ufuncs import isnan

__all__ = [
    "nan_to_num", "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmedian",
    "nanmin", "nanprod", "nanstd", "nansum", "nanvar",
]  # fmt: skip


def _is_inexact(x: NDArray) -> bool:
    return kind_of(x.dtype) in "fc"


def _without_nan(a: ArrayLike, neutral: float) -> NDArray:
    x = as_array(a)
    return _where(isnan(x), neutral, x) if _is_inexact(x) else x


def _counted(x: NDArray, where: ArrayLike) -> ArrayLike:
    """`where`, less the NaNs."""
    if not _is_inexact(x):
        return where
    return x == x if where is True else (x == x) & _arrays.mask(where, x.shape)


def _check_dtype(name: str, x: NDArray, dtype: DTypeLike) -> None:
    if dtype is not None and _is_inexact(x) and kind_of(as_dtype(dtype)) not in "fc":
        raise TypeError(f"{name}: the result can be NaN, which {as_dtype(dtype)} cannot hold")


def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> NDArray:
    """`sum`, with NaN as 0."""
    return reductions.sum(_without_nan(a, 0), axis, dtype, out, keepdims, initial, where)


def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> NDArray:
    """`prod`, with NaN as 1."""
    return reductions.prod(_without_nan(a, 1), axis, dtype, out, keepdims, initial, where)


def nancumsum(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike = None, out: ArrayLike | None = None
) -> NDArray:
    """`cumsum`, with NaN as 0."""
    return scans.cumsum(_without_nan(a, 0), axis, dtype, out)


def nancumprod(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike = None, out: ArrayLike | None = None
) -> NDArray:
    """`cumprod`, with NaN as 1."""
    return scans.cumprod(_without_nan(a, 1), axis, dtype, out)


def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> NDArray:
    """The mean of the elements that are not NaN; NaN if there are none."""
    x = as_array(a)
    _check_dtype("nanmean", x, dtype)
    return reductions.mean(x, axis, dtype, out, keepdims, where=_counted(x, where))


def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> NDArray:
    """The variance of the elements that are not NaN; NaN if there are no more of them than `ddof`."""
    x, ddof = as_array(a), reductions.correction_of(ddof, correction)
    _check_dtype("nanvar", x, dtype)
    counted = _counted(x, where)
    result = reductions.var(x, axis, dtype, None, ddof, keepdims, where=counted, mean=mean)
    if ddof > 0 and _is_inexact(x):
        enough = counted.sum(axis, keepdims=keepdims) > ddof
        result = _arrays.as_scalar(_where(enough, result, math.nan))
    return deliver_cast("nanvar", result, out)


def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> NDArray:
    """The square root of `nanvar`."""
    variance = nanvar(a, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction)
    return deliver_cast("nanstd", variance.sqrt(), out)


def _extreme(
    reduce: Callable[..., NDArray],
    loser: float,
    x: NDArray,
    axis: Axes,
    keepdims: bool,
    initial: ArrayLike | None,
    where: ArrayLike,
) -> NDArray:
    if kind_of(x.dtype) == "f" and initial is None and where is True:
        return (_reductions.nanmax if loser < 0 else _reductions.nanmin)(x, axis, keepdims)
    skips_initial = initial is not None and _is_inexact(x) and isnan(initial)
    result = reduce(_without_nan(x, loser), axis, None, keepdims, loser if skips_initial else initial, where)
    if (initial is not None and not skips_initial) or not _is_inexact(x):
        return result
    return _arrays.as_scalar(_where(isnan(x).all(axis, keepdims=keepdims, where=where), math.nan, result))


def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> NDArray:
    """The greatest element that is not NaN; NaN if all are."""
    result = _extreme(reductions.max, -math.inf, as_array(a), axis, keepdims, initial, where)
    return deliver_cast("nanmax", result, out)


def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> NDArray:
    """The least element that is not NaN; NaN if all are."""
    result = _extreme(reductions.min, math.inf, as_array(a), axis, keepdims, initial, where)
    return deliver_cast("nanmin", result, out)


def _contenders(name: str, a: ArrayLike, axis: SupportsIndex | None, loser: float) -> NDArray:
    x = as_array(a)
    if _is_inexact(x) and x.size and isnan(x).all(axis).any():
        raise ValueError(f"{name}: All-NaN slice encountered")
    return _without_nan(x, loser)


def nanargmax(
    a: ArrayLike, axis: SupportsIndex | None = None, out: ArrayLike | None = None, *, keepdims: bool = False
) -> NDArray:
    """`argmax`, with NaN as -inf. A slice of NaN alone raises ValueError."""
    return reductions.argmax(_contenders("nanargmax", a, axis, -math.inf), axis, out, keepdims=keepdims)


def nanargmin(
    a: ArrayLike, axis: SupportsIndex | None = None, out: ArrayLike | None = None, *, keepdims: bool = False
) -> NDArray:
    """`argmin`, with NaN as inf. A slice of NaN alone raises ValueError."""
    return reductions.argmin(_contenders("nanargmin", a, axis, math.inf), axis, out, keepdims=keepdims)


def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> NDArray:
    """The median of the elements that are not NaN; NaN if there are none. The input is never overwritten."""
    x = as_array(a)
    if not _is_inexact(x) or not x.size:
        return median(x, axis, out, keepdims=keepdims)
    rows, shape = as_rows("nanmedian", x, axis, keepdims)
    if len(rows) == 1:
        n = int((rows == rows).sum())  # NaN sorts last, so the others need not be copied out
        low, high = (n - 1) // 2, n // 2
        middle = _sorting.partition(rows, [low, high], 1)[0, low : high + 1] if n else rows[0, :0]
        result = middle.mean()
    else:
        count = (rows == rows).sum(1, keepdims=True)
        middle = take_along_axis(rows.sorted(), (count - [1, 0]) // 2, 1)
        result = _where(count[:, 0] % 2, middle[:, 0], middle.mean(1))  # the sum of one twice can overflow
    return deliver_cast("nanmedian", _arrays.as_scalar(result.reshape(shape)), out)


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> NDArray:
    """`x` with NaN and the infinities replaced, by default by 0 and the dtype's limits."""
    values = asarray(x, copy=copy or None)
    if _is_inexact(values):
        limits = finfo(values)
        high, low = limits.max if posinf is None else posinf, limits.min if neginf is None else neginf

        def finite(part: NDArray) -> NDArray:
            blank, top, bottom = (asarray(each, part.dtype) for each in (nan, high, low))
            return _where(isnan(part), blank, _where(part.is_infinite(), _where(part > 0, top, bottom), part))

        if copy and kind_of(values.dtype) == "f":
            values = finite(values)
        else:
            for part in (values.real, values.imag)[: 1 + (values.dtype.kind == "c")]:
                part[...] = finite(part)
        if not copy and isinstance(x, np.ndarray) and not x.dtype.isnative:  # it could not be shared
            x[...] = values
    return _arrays.as_scalar(values)
