"""Reductions. `dtype` and `keepdims` go by keyword only, as Java and NumPy disagree on their places."""

from __future__ import annotations

from typing import SupportsIndex

import numpy as np

from .. import _statistics
from .._core import NDArray
from .._core import activation as _activation
from .._dtypes import is_foreign
from .._typing import ArrayLike, Axes, DTypeLike
from ._patterns import in_numpy


class ReductionsMethods:
    def sum(
        self: NDArray,
        axis: Axes = None,
        *,
        dtype: DTypeLike = None,
        out: ArrayLike | None = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> NDArray:
        """The sum of the elements; see `ndx.sum`."""
        if dtype is not None and is_foreign(dtype):
            return in_numpy(np.sum, self, axis, dtype, out, keepdims, initial=initial, where=where)
        return _statistics.sum(self, axis, dtype, out, keepdims, initial, where)

    def prod(
        self: NDArray,
        axis: Axes = None,
        *,
        dtype: DTypeLike = None,
        out: ArrayLike | None = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> NDArray:
        """The product of the elements; see `ndx.prod`."""
        if dtype is not None and is_foreign(dtype):
            return in_numpy(np.prod, self, axis, dtype, out, keepdims, initial=initial, where=where)
        return _statistics.prod(self, axis, dtype, out, keepdims, initial, where)

    def mean(
        self: NDArray,
        axis: Axes = None,
        *,
        dtype: DTypeLike = None,
        out: ArrayLike | None = None,
        keepdims: bool = False,
        where: ArrayLike = True,
    ) -> NDArray:
        """The arithmetic mean; see `ndx.mean`."""
        if dtype is not None and is_foreign(dtype):
            return in_numpy(np.mean, self, axis, dtype, out, keepdims, where=where)
        return _statistics.mean(self, axis, dtype, out, keepdims, where=where)

    def var(
        self: NDArray,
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
        """The variance; see `ndx.var`."""
        if dtype is not None and is_foreign(dtype):
            return in_numpy(
                np.var, self, axis, dtype, out, correction or ddof, keepdims, where=where, mean=mean
            )
        return _statistics.var(
            self, axis, dtype, out, ddof, keepdims, where=where, mean=mean, correction=correction
        )

    def std(
        self: NDArray,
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
        """The standard deviation; see `ndx.std`."""
        if dtype is not None and is_foreign(dtype):
            return in_numpy(
                np.std, self, axis, dtype, out, correction or ddof, keepdims, where=where, mean=mean
            )
        return _statistics.std(
            self, axis, dtype, out, ddof, keepdims, where=where, mean=mean, correction=correction
        )

    def max(
        self: NDArray,
        axis: Axes = None,
        *,
        out: ArrayLike | None = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> NDArray:
        """The greatest element; see `ndx.max`."""
        return _statistics.max(self, axis, out, keepdims, initial, where)

    def min(
        self: NDArray,
        axis: Axes = None,
        *,
        out: ArrayLike | None = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> NDArray:
        """The least element; see `ndx.min`."""
        return _statistics.min(self, axis, out, keepdims, initial, where)

    def all(
        self: NDArray,
        axis: Axes = None,
        *,
        out: ArrayLike | None = None,
        keepdims: bool = False,
        where: ArrayLike = True,
    ) -> NDArray:
        """Whether every element is non-zero."""
        return _statistics.all(self, axis, out, keepdims, where=where)

    def any(
        self: NDArray,
        axis: Axes = None,
        *,
        out: ArrayLike | None = None,
        keepdims: bool = False,
        where: ArrayLike = True,
    ) -> NDArray:
        """Whether any element is non-zero."""
        return _statistics.any(self, axis, out, keepdims, where=where)

    def none(self: NDArray, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
        """Whether every element is zero."""
        return ~_statistics.any(self, axis, None, keepdims)

    def count_nonzero(self: NDArray, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
        """The number of non-zero elements, as int64."""
        return _statistics.count_nonzero(self, axis, keepdims=keepdims)

    def argmax(
        self: NDArray,
        axis: SupportsIndex | None = None,
        out: ArrayLike | None = None,
        *,
        keepdims: bool = False,
    ) -> NDArray:
        """The position of the first greatest element or NaN; with no axis, in the flattened array."""
        return _statistics.argmax(self, axis, out, keepdims=keepdims)

    def argmin(
        self: NDArray,
        axis: SupportsIndex | None = None,
        out: ArrayLike | None = None,
        *,
        keepdims: bool = False,
    ) -> NDArray:
        """The position of the first least element or NaN; with no axis, in the flattened array."""
        return _statistics.argmin(self, axis, out, keepdims=keepdims)

    arg_max = argmax
    arg_min = argmin

    def softmax(self: NDArray, axis: Axes = -1) -> NDArray:
        """`exp(x) / sum(exp(x))` along `axis`, without overflow."""
        return _activation.softmax(self, axis)

    def log_softmax(self: NDArray, axis: Axes = -1) -> NDArray:
        """The logarithm of `softmax`, finite even where that underflows to 0."""
        return _activation.log_softmax(self, axis)
