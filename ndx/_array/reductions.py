"""Reductions. Their arguments are in NumPy's order, so DJL's `keepDims` goes by keyword."""

from __future__ import annotations

from .._base.typing import Axes
from .._core import NDArray
from .._core import activation as _activation
from .._ops import reductions


class ReductionsMethods:
    sum = reductions.sum
    prod = reductions.prod
    mean = reductions.mean
    var = reductions.var
    std = reductions.std
    max = reductions.max
    min = reductions.min
    all = reductions.all
    any = reductions.any

    def none(self: NDArray, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
        """Whether every element is zero."""
        return ~reductions.any(self, axis, None, keepdims)

    count_nonzero = reductions.count_nonzero
    argmax = reductions.argmax
    argmin = reductions.argmin

    arg_max = argmax
    arg_min = argmin

    def softmax(self: NDArray, axis: Axes = -1) -> NDArray:
        """`exp(x) / sum(exp(x))` along `axis`, without overflow."""
        return _activation.softmax(self, axis)

    def log_softmax(self: NDArray, axis: Axes = -1) -> NDArray:
        """The logarithm of `softmax`, finite even where that underflows to 0."""
        return _activation.log_softmax(self, axis)
