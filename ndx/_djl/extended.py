"""The part of DJL's NDArrayEx that is about arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import SupportsIndex

from .. import special
from .._base.public import name_methods
from .._base.typing import ArrayLike
from .._core import NDArray, ufunc, ufuncs
from .._ops import elementwise, joining
from . import ndindex

_Binary = Callable[["ExtendedOperations", ArrayLike], NDArray]


def _reversed(function: ufunc, symbol: str) -> tuple[_Binary, _Binary]:
    def new(self: ExtendedOperations, other: ArrayLike) -> NDArray:
        return function(other, self._array)

    def in_place(self: ExtendedOperations, other: ArrayLike) -> NDArray:
        return function(other, self._array, out=self._array)

    new.__doc__ = f"`other {symbol} x`."
    in_place.__doc__ = f"Overwrites `x` with `other {symbol} x`, and returns it."
    return new, in_place


def _activation(function: Callable[[NDArray], NDArray]) -> Callable[[ExtendedOperations], NDArray]:
    def method(self: ExtendedOperations) -> NDArray:
        return function(self._array)

    method.__doc__ = f"`ndx.special.{function.__name__}` of `x`."
    return method


@name_methods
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

    rsub, rsubi = _reversed(ufuncs["subtract"], "-")
    rdiv, rdivi = _reversed(ufuncs["divide"], "/")
    rmod, rmodi = _reversed(ufuncs["remainder"], "%")
    rpow, rpowi = _reversed(ufuncs["pow"], "**")

    relu = _activation(special.relu)
    selu = _activation(special.selu)
    gelu = _activation(special.gelu)
    sigmoid = _activation(ufuncs["sigmoid"])
    soft_plus = _activation(special.soft_plus)
    soft_sign = _activation(special.soft_sign)
    mish = _activation(special.mish)

    def leaky_relu(self, alpha: float = 0.01) -> NDArray:
        """`ndx.special.leaky_relu(x, alpha)`."""
        return special.leaky_relu(self._array, alpha)

    def elu(self, alpha: float = 1.0) -> NDArray:
        """`ndx.special.elu(x, alpha)`."""
        return special.elu(self._array, alpha)

    def swish(self, beta: float = 1.0) -> NDArray:
        """`ndx.special.swish(x, beta)`."""
        return special.swish(self._array, beta)

    def where(self, condition: ArrayLike, other: ArrayLike) -> NDArray:
        """`x` where `condition` is true, else `other`."""
        return elementwise.where(condition, self._array, other)

    def stack(self, arrays: Iterable[ArrayLike], axis: SupportsIndex = 0) -> NDArray:
        """`x` and `arrays`, joined along a new `axis`."""
        return joining.stack([self._array, *arrays], axis=axis)

    def concat(self, arrays: Iterable[ArrayLike], axis: SupportsIndex = 0) -> NDArray:
        """`x` and `arrays`, joined along an `axis` that they have."""
        return joining.concat([self._array, *arrays], axis=axis)
