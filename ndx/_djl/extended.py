"""The part of DJL's NDArrayEx that is about arrays."""

from __future__ import annotations

from collections.abc import Iterable
from typing import SupportsIndex

from .. import special
from .._base.typing import ArrayLike
from .._core import NDArray, ufunc
from .._ops import elementwise, joining, ufuncs
from . import ndindex


class ExtendedOperations:
    """Further operations on an array `x`, from `x.get_nd_array_internal()`."""

    __slots__ = ("_array",)

    def __init__(self, array: NDArray) -> None:
        self._array = array

    def get_array(self) -> NDArray:
        """`x` itself."""
        return self._array

    def get_indexer(self) -> ndindex.NDArrayIndexer:
        """The object that gets and sets elements by `NDIndex`."""
        return ndindex.NDArrayIndexer()

    def _reversed(self, function: ufunc, other: ArrayLike, in_place: bool) -> NDArray:
        return function(other, self._array, out=self._array if in_place else None)

    def rsub(self, other: ArrayLike) -> NDArray:
        """`other - x`."""
        return self._reversed(ufuncs.subtract, other, in_place=False)

    def rsubi(self, other: ArrayLike) -> NDArray:
        """Overwrites `x` with `other - x`, and returns it."""
        return self._reversed(ufuncs.subtract, other, in_place=True)

    def rdiv(self, other: ArrayLike) -> NDArray:
        """`other / x`."""
        return self._reversed(ufuncs.divide, other, in_place=False)

    def rdivi(self, other: ArrayLike) -> NDArray:
        """Overwrites `x` with `other / x`, and returns it."""
        return self._reversed(ufuncs.divide, other, in_place=True)

    def rmod(self, other: ArrayLike) -> NDArray:
        """`other % x`."""
        return self._reversed(ufuncs.remainder, other, in_place=False)

    def rmodi(self, other: ArrayLike) -> NDArray:
        """Overwrites `x` with `other % x`, and returns it."""
        return self._reversed(ufuncs.remainder, other, in_place=True)

    def rpow(self, other: ArrayLike) -> NDArray:
        """`other ** x`."""
        return self._reversed(ufuncs.pow, other, in_place=False)

    def rpowi(self, other: ArrayLike) -> NDArray:
        """Overwrites `x` with `other ** x`, and returns it."""
        return self._reversed(ufuncs.pow, other, in_place=True)

    def relu(self) -> NDArray:
        """`ndx.special.relu` of `x`."""
        return special.relu(self._array)

    def leaky_relu(self, alpha: float = 0.01) -> NDArray:
        """`ndx.special.leaky_relu(x, alpha)`."""
        return special.leaky_relu(self._array, alpha)

    def elu(self, alpha: float = 1.0) -> NDArray:
        """`ndx.special.elu(x, alpha)`."""
        return special.elu(self._array, alpha)

    def selu(self) -> NDArray:
        """`ndx.special.selu` of `x`."""
        return special.selu(self._array)

    def gelu(self) -> NDArray:
        """`ndx.special.gelu` of `x`."""
        return special.gelu(self._array)

    def sigmoid(self) -> NDArray:
        """`ndx.special.sigmoid` of `x`."""
        return special.sigmoid(self._array)

    def soft_plus(self) -> NDArray:
        """`ndx.special.soft_plus` of `x`."""
        return special.soft_plus(self._array)

    def soft_sign(self) -> NDArray:
        """`ndx.special.soft_sign` of `x`."""
        return special.soft_sign(self._array)

    def swish(self, beta: float = 1.0) -> NDArray:
        """`ndx.special.swish(x, beta)`."""
        return special.swish(self._array, beta)

    def mish(self) -> NDArray:
        """`ndx.special.mish` of `x`."""
        return special.mish(self._array)

    def where(self, condition: ArrayLike, other: ArrayLike) -> NDArray:
        """`x` where `condition` is true, else `other`."""
        return elementwise.where(condition, self._array, other)

    def stack(self, arrays: Iterable[ArrayLike], axis: SupportsIndex = 0) -> NDArray:
        """`x` and `arrays`, joined along a new `axis`."""
        return joining.stack([self._array, *arrays], axis=axis)

    def concat(self, arrays: Iterable[ArrayLike], axis: SupportsIndex = 0) -> NDArray:
        """`x` and `arrays`, joined along an `axis` that they have."""
        return joining.concat([self._array, *arrays], axis=axis)
