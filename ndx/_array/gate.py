"""The members of a function that stands behind the gate."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from .._core import Gate, ufunc
from .._interop import bridge as _bridge


def numpys_member(self: Gate | ufunc, name: str) -> Any:
    """What NumPy's ufunc of this name has, such as `identity` or `outer`, and this function lacks."""
    if name.startswith("_") or not isinstance(self._theirs, np.ufunc) or not hasattr(self._theirs, name):
        raise AttributeError(f"{self!r} has no attribute {name!r}")
    member = getattr(self._theirs, name)
    return _bridge.over(member) if callable(member) else member


class GateMethods:
    __getattr__ = numpys_member

    @property
    def __signature__(self: Any) -> inspect.Signature:
        return inspect.signature(self.__wrapped__)

    def __reduce__(self: Gate) -> str:
        return self.__qualname__

    def __repr__(self: Gate) -> str:
        return f"<function {self.__module__}.{self.__qualname__}>"
