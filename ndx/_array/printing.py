"""repr and str, in NumPy's format and under its print options. They read only the elements that they show."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.dtypes import from_bytes, is_bfloat16
from .._core import NDArray
from .._core import contents as _contents

_PREFIX = "ndx.array("
_IMPLIED_DTYPES = ("bool", "int64", "float64", "complex128")


def _shortest(values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """The decimals of the fewest digits that round to these bfloat16, which are given as float32."""
    shortest, bits = np.array(values.tolist(), float), values.view(np.uint32)
    for digits in 4, 3, 2, 1:
        decimals = np.array([f"{value:.{digits}g}" for value in values.tolist()], float)
        with np.errstate(over="ignore", under="ignore"):
            near = decimals.astype(np.float32).view(np.uint32)
        rounded = (near + 0x7FFF + (near >> 16 & 1)) & 0xFFFF0000
        np.copyto(shortest, decimals, where=rounded == bits)
    return shortest


def _shown(x: NDArray) -> tuple[np.ndarray[Any, Any], bool]:
    """A NumPy array that prints as `x` does, and whether it is a summary.

    An axis that is cut keeps one element between its ends, where the printer puts its dots.
    """
    options = np.get_printoptions()
    summary = x.size > options["threshold"]
    length = min(2 * options["edgeitems"] + 1, sys.maxsize) if summary else sys.maxsize
    shape = [min(n, length) for n in x.shape]
    values = from_bytes(_contents.corners(x, length), x.dtype)
    return (_shortest(values) if is_bfloat16(x.dtype) else values).reshape(shape), summary


def _describe_sparse(x: NDArray) -> str:
    return f"<ndx.NDArray, {x.sparse_format.name}, shape={x.shape}, dtype={x.dtype}, nnz={x.nnz}>"


def _repr(x: NDArray) -> str:
    shown, summary = _shown(x)
    if x._is_scalar_value:
        return f"ndx.{x.dtype}({str(shown[()]).strip('()')})"
    override: Any = np.get_printoptions().get("override_repr")
    if override:
        return str(override(x))
    threshold = 0 if summary else sys.maxsize
    text = _PREFIX + np.array2string(shown, separator=", ", prefix=_PREFIX, suffix=",", threshold=threshold)
    extras = []
    if summary or (x.size == 0 and x.ndim > 1):
        extras.append(f"shape={x.shape}")
    if x.size == 0 or x.dtype not in _IMPLIED_DTYPES:
        extras.append(f"dtype={x.dtype}")
    if not extras:
        return text + ")"
    ending = ", ".join(extras) + ")"
    fits = len(text.rpartition("\n")[2]) + len(", " + ending) <= np.get_printoptions()["linewidth"]
    return text + (", " if fits else ",\n" + " " * len(_PREFIX)) + ending


def _str(x: NDArray) -> str:
    shown, summary = _shown(x)
    return np.array2string(shown, threshold=0 if summary else sys.maxsize) if x.ndim else str(shown[()])


def _safely(render: Callable[[NDArray], str], x: NDArray) -> str:
    try:
        return _describe_sparse(x) if x.is_sparse else render(x)
    except Exception as error:  # debuggers and tracebacks print arrays, and must not fail for it
        state = "closed" if x.is_released else f"not computed ({type(error).__name__})"
        return f"<ndx.NDArray, {state}, shape={x.shape}, dtype={x.dtype}>"


def array_repr(x: NDArray) -> str:
    return _safely(_repr, x)


def array_str(x: NDArray) -> str:
    return _safely(_str, x)
