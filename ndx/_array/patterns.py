"""Methods that follow one pattern, made from the function that each calls.

`name_methods`, on a class that uses them, tells help, tracebacks and pickle each method's name.
"""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from .._base.typing import ArrayLike
from .._core import NDArray

_Class = TypeVar("_Class", bound=type)


def name_methods(cls: _Class) -> _Class:
    for name, member in vars(cls).items():
        if isinstance(member, FunctionType) and "<locals>" in member.__qualname__:
            member.__name__, member.__qualname__ = name, f"{cls.__name__}.{name}"
            member.__module__ = cls.__module__
            member.__code__ = member.__code__.replace(co_name=name)
    return cls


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
