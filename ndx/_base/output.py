"""The `out` argument. NumPy has three rules for it, and each function here is one.

Each returns `result` if `out` is None, and otherwise `out`, once the result is written there.
"""

from .._core import NDArray
from .._core import arrays as _arrays
from .typing import ArrayLike


def check_out(name: str, out: ArrayLike) -> None:
    if not hasattr(out, "__setitem__") or not hasattr(out, "dtype"):
        raise TypeError(f"{name}: out must be an array, not {type(out).__name__}")


def _check_shape(name: str, result: NDArray, out: ArrayLike) -> None:
    check_out(name, out)
    if out.shape != result.shape:
        raise ValueError(f"{name}: the result has shape {result.shape}, but out has shape {out.shape}")


def deliver(name: str, result: NDArray, out: ArrayLike | None) -> NDArray:
    """As a ufunc does: the result is broadcast, and cast only within its kind."""
    if out is None:
        return result
    _arrays.store_result(name, out, result)
    written: NDArray = out
    return written


def deliver_exactly(name: str, result: NDArray, out: ArrayLike | None) -> NDArray:
    """As a join or a product does: the shapes must be equal, and the cast stay within its kind."""
    if out is None:
        return result
    _check_shape(name, result, out)
    return deliver(name, result, out)


def deliver_cast(name: str, result: NDArray, out: ArrayLike | None) -> NDArray:
    """As a reduction does: the shapes must be equal, and any cast will do."""
    if out is None:
        return result
    _check_shape(name, result, out)
    _arrays.assign(out, result)
    written: NDArray = out
    return written
