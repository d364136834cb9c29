"""Reductions over any axes.

`axis` is an axis, several, or None for all of them. `keepdims` leaves them in the result with length 1.
`where` is a mask of the elements that count, and `initial` is one more element for each result.
"""

from __future__ import annotations

from typing import SupportsIndex

from .._base.arguments import distinct_axes
from .._base.dtypes import is_half, kind_of
from .._base.output import deliver_cast
from .._base.typing import ArrayLike, Axes, DTypeLike
from .._core import NDArray, ufuncs
from .._core import arrays as _arrays
from .._core import formulas as _formulas
from .._core import reductions as _reductions
from . import ufuncs as _ufuncs
from .conversion import array
from .ranges import arange

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "max", "mean", "min", "prod", "std",
    "sum", "var",
]  # fmt: skip


def _masked(x: ArrayLike, where: ArrayLike, neutral: ArrayLike) -> NDArray:
    """`x`, with `neutral` in place of the elements that do not count."""
    values = _arrays.asarray(x, None)
    return values if where is True else ufuncs["where"](_arrays.mask(where, values.shape), values, neutral)


def accumulator_dtype(x: NDArray, dtype: DTypeLike, out: ArrayLike | None) -> DTypeLike:
    """The dtype to accumulate in: a wider `out` widens it."""
    if dtype is None and hasattr(out, "dtype"):
        return _arrays.result_dtype([x, out])
    return dtype


def _initial(value: ArrayLike, dtype: DTypeLike) -> NDArray:
    initial = _arrays.asarray(value, dtype)
    if initial.ndim:
        raise ValueError(f"initial must be one number, not an array of shape {initial.shape}")
    return initial


def _starting_with(initial: NDArray, x: NDArray, axis: Axes) -> NDArray:
    """`x` with `initial` multiplied into each product's first factor, as without it the rest may overflow."""
    x, first = _arrays.asarray(x, initial.dtype), _arrays.asarray(True, None)
    for k in range(x.ndim) if axis is None or not x.ndim else distinct_axes("prod", axis, x.ndim):
        first = first & (arange(x.shape[k]) == 0).reshape(-1, *[1] * (x.ndim - 1 - k))
    return ufuncs["where"](first, initial * x, x)


def _with_signed_zeros(
    total: NDArray, initial: NDArray, x: ArrayLike, where: ArrayLike, axis: Axes, keepdims: bool
) -> NDArray:
    """The core's sums start from +0. One that starts from -0 stays there if all its terms are -0."""
    for part in ("real", "imag") if total.dtype.kind == "c" else ("real",):
        start = getattr(initial, part)
        if (start == 0) & _ufuncs.signbit(start):
            signs = _ufuncs.signbit(getattr(_arrays.asarray(x, total.dtype), part))
            negative = _reductions.all(_masked(signs, where, True), axis, keepdims)
            sums, total = getattr(total, part), array(total)
            setattr(total, part, ufuncs["where"](negative, -(0 - sums), sums))
    return total


def _accumulated(
    name: str,
    x: ArrayLike,
    axis: Axes,
    dtype: DTypeLike,
    out: ArrayLike | None,
    keepdims: bool,
    initial: ArrayLike | None,
    where: ArrayLike,
) -> NDArray:
    values = _masked(x, where, name == "prod")
    reduce = _reductions.sum if name == "sum" else _reductions.prod
    total = reduce(values, axis, keepdims, accumulator_dtype(values, dtype, out))
    if initial is None:
        return deliver_cast(name, total, out)
    start, inexact = _initial(initial, total.dtype), kind_of(total.dtype) in "fc"
    if name == "sum":
        signed = _with_signed_zeros(total, start, x, where, axis, keepdims) if inexact else total
        total = _ufuncs.add(signed, start)
    elif inexact and values.size:
        total = reduce(_starting_with(start, values, axis), axis, keepdims, total.dtype)
    else:
        total = _ufuncs.multiply(total, start)
    return deliver_cast(name, total, out)


def sum(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> NDArray:
    """The sum of the elements, accurate along every axis. Bools and small integers widen to 64 bits."""
    if out is None and initial is None and where is True:
        return _reductions.sum(x, axis, keepdims, dtype)
    return _accumulated("sum", x, axis, dtype, out, keepdims, initial, where)


def prod(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> NDArray:
    """The product of the elements. Bools and small integers widen to 64 bits."""
    if out is None and initial is None and where is True:
        return _reductions.prod(x, axis, keepdims, dtype)
    return _accumulated("prod", x, axis, dtype, out, keepdims, initial, where)


def _masked_mean(
    x: ArrayLike, where: ArrayLike, axis: Axes, keepdims: bool, dtype: DTypeLike, correction: float = 0
) -> NDArray:
    x = _arrays.asarray(x, None)
    mask = _arrays.mask(where, x.shape)
    if dtype is None:
        dtype = x.dtype if kind_of(x.dtype) in "fc" else "float64"
    total = _reductions.sum(_masked(x, mask, False), axis, keepdims, "float32" if is_half(x.dtype) else dtype)
    count = _ufuncs.maximum(_reductions.sum(mask, axis, keepdims, None) - correction, 0)
    return _arrays.copy_as(total / count, dtype, "K")


def mean(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> NDArray:
    """The arithmetic mean: float64 for integers, and NaN of no elements."""
    if where is True:
        result = _reductions.mean(x, axis, keepdims, dtype)
    else:
        result = _masked_mean(x, where, axis, keepdims, dtype)
    return result if out is None else deliver_cast("mean", result, out)


def correction_of(ddof: float, correction: float | None) -> float:
    if correction is None:
        return ddof
    if ddof != 0:
        raise ValueError("give ddof or correction, but not both")
    return correction


def _masked_var(
    x: ArrayLike,
    where: ArrayLike,
    mean: ArrayLike | None,
    axis: Axes,
    keepdims: bool,
    dtype: DTypeLike,
    correction: float,
) -> NDArray:
    x = _arrays.asarray(x, None)
    mask = _arrays.mask(where, x.shape)
    deviation = x - (_masked_mean(x, mask, axis, True, dtype) if mean is None else mean)
    squares = (deviation * _ufuncs.conj(deviation)).real
    return _masked_mean(squares, mask, axis, keepdims, dtype, correction)


def var(
    x: ArrayLike,
    /,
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
    """The variance: squared distances from the mean, over their number less `correction` (or `ddof`).

    `mean` is the mean, with its axes kept, if it is known already.
    """
    if where is True and mean is None:
        result = _reductions.var(x, axis, keepdims, dtype, correction_of(ddof, correction))
    else:
        result = _masked_var(x, where, mean, axis, keepdims, dtype, correction_of(ddof, correction))
    return result if out is None else deliver_cast("var", result, out)


def std(
    x: ArrayLike,
    /,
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
    """The standard deviation: the square root of `var`."""
    if where is True and mean is None:
        result = _reductions.std(x, axis, keepdims, dtype, correction_of(ddof, correction))
    else:
        variance = _masked_var(x, where, mean, axis, keepdims, dtype, correction_of(ddof, correction))
        result = _ufuncs.sqrt(variance).astype(variance.dtype, copy=False)
    return result if out is None else deliver_cast("std", result, out)


def _extreme(
    name: str, x: ArrayLike, axis: Axes, keepdims: bool, initial: ArrayLike | None, where: ArrayLike
) -> NDArray:
    reduce, combine = (
        (_reductions.max, _ufuncs.maximum) if name == "max" else (_reductions.min, _ufuncs.minimum)
    )
    if initial is None:
        if where is not True:
            raise ValueError(f"{name}: a mask may leave no elements, so `where` needs `initial`")
        return reduce(x, axis, keepdims)
    x = _arrays.asarray(x, None)
    initial = _initial(initial, x.dtype)
    x = _masked(x, where, initial)
    if x.size == 0:
        shape = _reductions.any(x, axis, keepdims).shape
        return _arrays.as_scalar(_arrays.full(shape, initial, None))
    return combine(reduce(x, axis, keepdims), initial)


def max(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> NDArray:
    """The greatest element; a NaN wins. With no elements and no `initial`, raises ValueError."""
    if out is None and initial is None and where is True:
        return _reductions.max(x, axis, keepdims)
    return deliver_cast("max", _extreme("max", x, axis, keepdims, initial, where), out)


def min(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> NDArray:
    """The least element; a NaN wins. With no elements and no `initial`, raises ValueError."""
    if out is None and initial is None and where is True:
        return _reductions.min(x, axis, keepdims)
    return deliver_cast("min", _extreme("min", x, axis, keepdims, initial, where), out)


def _one_axis(name: str, axis: SupportsIndex | None) -> SupportsIndex | None:
    if isinstance(axis, (tuple, list)):
        raise TypeError(f"{name}: takes one axis or None, not {axis}")
    return axis


def argmax(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    out: ArrayLike | None = None,
    *,
    keepdims: bool = False,
) -> NDArray:
    """The position of the first greatest element or NaN; with no axis, in the flattened array."""
    result = _reductions.argmax(x, axis if axis is None else _one_axis("argmax", axis), keepdims)
    return result if out is None else deliver_cast("argmax", result, out)


def argmin(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    out: ArrayLike | None = None,
    *,
    keepdims: bool = False,
) -> NDArray:
    """The position of the first least element or NaN; with no axis, in the flattened array."""
    result = _reductions.argmin(x, axis if axis is None else _one_axis("argmin", axis), keepdims)
    return result if out is None else deliver_cast("argmin", result, out)


def any(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> NDArray:
    """Whether any element is non-zero."""
    result = _reductions.any(x if where is True else _masked(x, where, False), axis, keepdims)
    return result if out is None else deliver_cast("any", result, out)


def all(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> NDArray:
    """Whether every element is non-zero."""
    result = _reductions.all(x if where is True else _masked(x, where, True), axis, keepdims)
    return result if out is None else deliver_cast("all", result, out)


def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
    """The number of non-zero elements, as int64."""
    return _formulas.count_nonzero(x, axis, keepdims)


amax = max
amin = min
