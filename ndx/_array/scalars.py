"""What makes a scalar a number to Python: the methods of its type, and its place in `numbers`.

The kinds are NumPy's: a bool is no number, and no scalar is an `int` or a `float`.
"""

from __future__ import annotations

import math
import numbers
from typing import Any

import numpy as np

from .. import _core
from .._base.dtypes import as_dtype, is_bfloat16, kind_of, result_type
from .._base.public import add_members
from .._core import NDArray
from .._core import arrays as _arrays


class _Scalar:
    def __new__(cls: Any, value: Any = 0, /) -> Any:
        """`value` as a scalar of this type, as `statistics` asks. A mean of integers may need a float."""
        dtype = cls.dtype
        if isinstance(value, numbers.Rational) and not isinstance(value, numbers.Integral):
            whole = dtype.kind in "iu" and value.denominator == 1
            value, dtype = (int(value.numerator), dtype) if whole else (float(value), result_type(dtype, 0.0))
        if not isinstance(value, NDArray):
            value = np.float64(value) if is_bfloat16(dtype) else dtype.type(value)
        x = _arrays.asarray(value, dtype)
        return x if x.ndim else _arrays.as_scalar(x)

    def __conform__(self: NDArray, protocol: object) -> Any:
        """What sqlite3 stores, where it would take the bytes of any buffer as a blob."""
        if getattr(protocol, "__module__", None) != "sqlite3":
            return None
        return float(self) if kind_of(self.dtype) == "f" else self._item()


class _Real:
    def __floor__(self: NDArray) -> int:
        whole: int = math.floor(self._item())
        return whole

    def __ceil__(self: NDArray) -> int:
        whole: int = math.ceil(self._item())
        return whole


class _Floating:
    def hex(self: NDArray) -> str:
        """This number in hexadecimal, as `float.hex` gives it."""
        return float(self).hex()


class _Integer:
    numerator = property(int, doc="This number, as an `int`.")
    denominator = property(lambda _: 1, doc="1.")

    def bit_count(self: NDArray) -> int:
        """The number of ones in the binary digits of the magnitude."""
        return int(self).bit_count()


class _LateBfloat16:
    """That dtype as an attribute of a class, which imports nothing until it is read."""

    def __get__(self, instance: object, owner: type | None = None) -> np.dtype[Any]:
        return as_dtype("bfloat16")


_KINDS: dict[str, tuple[Any, tuple[type, ...]]] = {
    "b": (None, ()),
    "i": (numbers.Integral, (_Real, _Integer)),
    "u": (numbers.Integral, (_Real, _Integer)),
    "f": (numbers.Real, (_Real, _Floating)),
    "c": (numbers.Complex, ()),
}


def install() -> None:
    for name, kind in _core.SCALAR_TYPES.items():
        waits = name == "bfloat16"
        tower, families = _KINDS["f" if waits else np.dtype(name).kind]
        add_members(kind, _Scalar, *families)
        kind.dtype, kind.__module__ = _LateBfloat16() if waits else np.dtype(name), "ndx.lib"
        if tower:
            tower.register(kind)
