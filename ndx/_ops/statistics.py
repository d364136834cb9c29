"""Ranges, weighted means, covariances and correlations."""

from __future__ import annotations

from typing import Any

from .._base.arguments import as_array, distinct_axes
from .._base.dtypes import kind_of
from .._base.typing import ArrayLike, Axes, DTypeLike
from .._core import NDArray
from .._core import arrays as _arrays
from . import reductions
from .conversion import asarray
from .diagonals import diagonal
from .elementwise import with_derivatives_of
from .joining import concat
from .shapes import atleast_2d, expand_dims, permute_dims
from .ufuncs import divide, multiply, subtract

__all__ = ["average", "corrcoef", "cov", "ptp"]


def ptp(a: ArrayLike, axis: Axes = None, out: ArrayLike | None = None, keepdims: bool = False) -> NDArray:
    """The greatest element less the least."""
    x = as_array(a)
    return subtract(reductions.max(x, axis, None, keepdims), reductions.min(x, axis, None, keepdims), out=out)


def _spread_weights(weights: NDArray, shape: tuple[int, ...], axis: Axes) -> NDArray:
    if weights.shape == shape:
        return weights
    if axis is None:
        raise TypeError(f"average: weights of shape {weights.shape} for shape {shape} need an axis")
    axes = distinct_axes("average", axis, len(shape))
    if weights.shape != tuple(shape[k] for k in axes):
        raise ValueError(f"average: weights of shape {weights.shape} do not fit axis {axis} of {shape}")
    in_order = permute_dims(weights, [axes.index(k) for k in sorted(axes)])
    return expand_dims(in_order, [k for k in range(len(shape)) if k not in axes])


def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean. With `returned`, also the sum of the weights for each result."""
    x = as_array(a)
    total: ArrayLike
    if weights is None:
        mean = x.mean(axis, keepdims=keepdims)
        total = x.size / mean.size
    else:
        w = _spread_weights(as_array(weights), x.shape, axis)
        dtype = _arrays.result_dtype([x, w] if kind_of(x.dtype) in "fc" else [asarray(0.0), w])
        total = w.sum(axis, dtype=dtype, keepdims=keepdims)
        if not total.all():
            raise ZeroDivisionError("average: the weights sum to zero")
        mean = multiply(x, w, dtype=dtype).sum(axis, keepdims=keepdims) / total
    return (mean, _arrays.as_scalar(_arrays.full(mean.shape, total, mean.dtype))) if returned else mean


def _variables(a: ArrayLike, rowvar: bool) -> NDArray:
    """A matrix with a row for each variable."""
    x = as_array(a)
    if x.is_sparse:
        raise TypeError(f"cov would fill in a sparse ({x.sparse_format.name}) array; call to_dense() first")
    if x.ndim > 2:
        raise ValueError(f"cov: needs a vector or a matrix, got shape {x.shape}")
    return x.T if x.ndim == 2 and not rowvar else atleast_2d(x)


def _observation_weights(name: str, given: ArrayLike, count: int) -> NDArray:
    weights = asarray(given, float)
    if weights.shape != (count,):
        raise RuntimeError(f"cov: {name} has shape {weights.shape}, but there are {count} observations")
    if name == "fweights" and (weights != weights.round()).any():
        raise TypeError("cov: fweights must be whole numbers")
    if (weights < 0).any():
        raise ValueError(f"cov: {name} cannot be negative")
    return weights


def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike = None,
) -> NDArray:
    """The covariance matrix of the rows of `m` and `y`, or of their columns if `rowvar` is false.

    `fweights` counts the repeats of each observation, and `aweights` gives its importance.
    """
    x = _variables(m, rowvar)
    if y is not None:
        other = as_array(y)
        x = concat([x, _variables(other, rowvar or other.shape[:1] == (1,))])
    if ddof is None:
        ddof = 0 if bias else 1
    if ddof != int(ddof):
        raise ValueError(f"cov: ddof must be a whole number, not {ddof}")
    x = asarray(x, _arrays.result_dtype([x, asarray(0.0)]) if dtype is None else dtype)
    count = x.shape[1]
    if fweights is None and aweights is None:
        weighted = centred = x - x.mean(1, keepdims=True)
        freedom: Any = max(count - ddof, 0)
    else:
        importance = 1.0 if aweights is None else _observation_weights("aweights", aweights, count)
        w = multiply(
            1.0 if fweights is None else _observation_weights("fweights", fweights, count), importance
        )
        centred = x - average(x, 1, w, keepdims=True)
        weighted, freedom = centred * w, (w.sum() - ddof * (w * importance).sum() / w.sum()).clip(0)
    return divide(centred @ weighted.T.conj(), freedom).squeeze()


def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike = None
) -> NDArray:
    """Pearson's correlation coefficients, of the variables that `cov` takes."""
    c = cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    deviations = diagonal(c).real.sqrt()
    c = c / deviations[:, None] / deviations
    within = c.clip(-1, 1) if kind_of(c.dtype) == "f" else c.real.clip(-1, 1) + 1j * c.imag.clip(-1, 1)
    return with_derivatives_of(c, within)  # only rounding errors are clipped
