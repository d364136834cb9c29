"""Methods that follow one pattern, each made from its function. Their class needs `name_methods`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._base.typing import ArrayLike
from .._core import NDArray


def unary(function: Callable[..., Any]) -> Callable[[NDArray], NDArray]:
    def method(self: NDArray) -> Any:
        return function(self)

    method.__doc__ = function.__doc__
    return method


def binary(function: Callable[..., Any]) -> Callable[[NDArray, ArrayLike], NDArray]:
    def method(self: NDArray, other: ArrayLike) -> Any:
        return function(self, other)

    method.__doc__ = f"{function.__doc__} This array is x1, and `other` is x2."
    return method


def unary_in_place(function: Callable[..., Any]) -> Callable[[NDArray], NDArray]:
    def method(self: NDArray) -> NDArray:
        function(self, out=self)
        return self

    method.__doc__ = f"{function.__doc__} Overwrites this array, and returns it."
    return method


def binary_in_place(function: Callable[..., Any]) -> Callable[[NDArray, ArrayLike], NDArray]:
    def method(self: NDArray, other: ArrayLike) -> NDArray:
        function(self, other, out=self)
        return self

    method.__doc__ = f"{function.__doc__} Overwrites x1, which is this array, and returns it."
    return method
