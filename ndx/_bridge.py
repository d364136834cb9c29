"""Calls NumPy itself on ndx arrays, for what ndx does not compute."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._core import NDArray
from ._core import arrays as _arrays
from ._core import gradients as _gradients
from ._trees import map_leaves

_CODES = "?bBhHiIlLqQefdFD"
# These print or compare, as NumPy's assertions do. They write nothing, and return nothing with a gradient.
_LOOKING = {
    "allclose", "array2string", "array_equal", "array_equiv", "array_repr", "array_str",
    "format_float_positional", "format_float_scientific", "isclose", "savetxt",
}  # fmt: skip


def is_native(array: np.ndarray[Any, Any] | np.generic) -> bool:
    """Whether ndx can share this NumPy array's memory, and means by it all that its type does."""
    plain = type(array) in (np.ndarray, np.memmap) or isinstance(array, np.generic)
    return plain and array.dtype.char in _CODES and array.dtype.isnative and array.ndim <= 32


def to_numpy(leaf: Any) -> Any:
    """An NDArray as NumPy would have made it: an array that shares its memory, or a scalar."""
    if not isinstance(leaf, NDArray):
        return leaf
    return leaf.to_numpy()[()] if leaf._is_scalar_value else leaf.to_numpy()


def check_unrecorded(name: str, x: object, why: str = "") -> None:
    """Raises if a gradient would have to flow back to `x` through the operation `name`, which has no rule."""
    if _gradients.is_recorded(x):
        raise RuntimeError(
            f"{name} has no gradient rule{why}. To use it while recording, give it the stop_gradient() of "
            "its arguments, or supply a rule with ndx.custom_vjp"
        )


def _name_of(function: Callable[..., Any]) -> str:
    name: str = getattr(function, "__name__", "this function")
    owner = getattr(function, "__self__", None)
    return f"{owner.__name__}.{name}".removesuffix(".__call__") if isinstance(owner, np.ufunc) else name


def call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs `function` on NumPy views of the arguments, and returns its arrays as ndx arrays."""
    originals: dict[int, tuple[Any, Any]] = {}

    def lend(leaf: Any) -> Any:
        if _gradients.is_recorded(leaf):
            name = _name_of(function)
            if name in _LOOKING or name.startswith("assert_"):
                leaf = _gradients.stop_gradient(leaf)
            check_unrecorded(name, leaf, ", since NumPy computes it")
        view = to_numpy(leaf)
        if isinstance(view, np.ndarray):
            originals[id(view)] = view, leaf
        return view

    def adopt(leaf: Any) -> Any:
        if id(leaf) in originals:  # such as `out`
            return originals[id(leaf)][1]
        if not isinstance(leaf, np.ndarray | np.generic) or not is_native(leaf):
            return leaf
        return _arrays.as_scalar(leaf) if isinstance(leaf, np.generic) else _arrays.asarray(leaf, None)

    with np.errstate(all="ignore"):
        return map_leaves(adopt, function(*map_leaves(lend, args), **map_leaves(lend, kwargs)))
