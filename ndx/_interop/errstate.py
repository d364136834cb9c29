"""`errstate` and `seterr`, for ndx's operations.

Under a state that asks to hear of floating-point errors, an operation runs at once and NumPy rehearses it, so
that NumPy itself warns, raises or calls back. The result is ndx's, with the same bits as ever.
"""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.trees import leaves
from .._core import NDArray
from .._core import gradients as _gradients
from . import bridge as _bridge

_PACKAGE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")
_CALL = compile("function(*args, **kwargs)", "", "eval")
# NumPy's functions and methods that overwrite their first argument, each with its name for that.
_WRITERS = {"copyto": "dst", "fill": "self", "fill_diagonal": "a", "put": "a", "put_along_axis": "arr"}


def _as_numpy(leaf: Any) -> Any:
    return _bridge.to_numpy(_gradients.stop_gradient(leaf) if _gradients.is_recorded(leaf) else leaf)


def _rehearse(theirs: Callable[..., Any], args: Any, kwargs: Any, outputs: list[Any]) -> None:
    """Has NumPy make the call, on copies of `outputs`, as if from the user's line: a warning names that."""

    def lend(leaf: Any) -> Any:
        written = isinstance(leaf, NDArray | np.ndarray) and any(leaf is each for each in outputs)
        return _as_numpy(leaf).copy() if written else _as_numpy(leaf)

    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    place = frame.f_code
    code = _CALL.replace(co_filename=place.co_filename, co_name=place.co_name, co_firstlineno=frame.f_lineno)
    try:
        args, kwargs = _bridge.lent(lend, args, kwargs)
        eval(code, frame.f_globals, {"function": theirs, "args": args, "kwargs": kwargs})
    except (TypeError, ValueError, OverflowError):  # such as for a keyword that only ndx has
        pass


def _outputs(theirs: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    """What a call overwrites."""
    if theirs.__name__ in _WRITERS:
        return [args[0] if args else kwargs.get(_WRITERS[theirs.__name__])]
    if theirs.__name__ == "at":
        return [args[1]]
    if theirs.__name__.startswith("i") and getattr(theirs, "__module__", "") == "_operator":
        return [args[0]]
    given = leaves((kwargs.get("out"), args[theirs.nin :] if isinstance(theirs, np.ufunc) else None))
    return [each for each in given if each is not None]


def _may_be_faulty(x: NDArray) -> bool:
    if x.is_sparse or x.dtype.kind == "b":
        return False
    if x.dtype.kind in "iu" or np.geterr()["under"] != "ignore" or x.base is not None:
        return True
    return not np.isfinite(_as_numpy(x)).all()


def watched(
    own: Callable[..., Any], theirs: Callable[..., Any] | None, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """The result of ndx's `own`, with the floating-point errors of NumPy's `theirs`."""
    outputs = _outputs(theirs, args, kwargs) if theirs else []
    if theirs and outputs:
        _rehearse(theirs, args, kwargs, outputs)
    with np.errstate(all="ignore"):  # the steps on the way are not the user's
        result = own(*args, **kwargs)
    arrays = [each for each in leaves(result) if isinstance(each, NDArray)]
    if theirs and not outputs and any(map(_may_be_faulty, arrays)):
        _rehearse(theirs, args, kwargs, arrays)
    return result


def _cast(value: Any, dtype: np.dtype[Any]) -> None:
    np.empty(np.shape(value), dtype)[...] = value


def store(own: Callable[[NDArray, Any, Any], None], x: NDArray, index: Any, value: Any) -> None:
    """Has `own` write `value` into `x`. Only the cast is rehearsed, so the cost is not that of all of `x`."""
    if not _bridge.is_watching():
        return own(x, index, value)
    _rehearse(_cast, (value, x.dtype), {}, [])
    with np.errstate(all="ignore"):
        return own(x, index, value)
