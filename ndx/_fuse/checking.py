"""Has NumPy repeat each fused operation, and compares the two results."""

import contextlib
import functools
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np

from .._base.dtypes import finfo, kind_of
from .names import counted, file_name
from .watching import Watcher

# In units of the dtype's epsilon. Each library's functions are within about 5 (docs/accuracy.md). A sum is
# taken in blocks, and its error is in proportion to the sum of its terms' magnitudes.
_ROUNDING, _SUM_ROUNDING = 16, 256
_SUMS = {
    *("sum", "mean", "average", "cumsum", "cumulative_sum", "nansum", "nanmean", "trace", "norm"),
    *("matmul", "dot", "vdot", "vecdot", "inner", "tensordot", "einsum", "convolve", "correlate"),
}
_ELIMINATIONS = {"solve", "inv", "det", "cholesky"}
# By `dtype.char`, which is "E" for bfloat16.
_WIDER = dict.fromkeys("eEf", np.float64) | {"d": np.longdouble, "F": np.complex128, "D": np.clongdouble}


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic)


def _largest(value: Any) -> Any:
    size = np.abs(value)
    return np.max(size, initial=0, where=np.isfinite(size))


def _allowance(name: str, repeat: Callable[..., Any], args: tuple[Any, ...], want: Any) -> Any:
    """How far rounding can move each element of an operation's result."""
    info = finfo(want.dtype)
    eps = float(info.eps)
    unit = _ROUNDING * eps
    sum_unit = max(unit, _SUM_ROUNDING * min(eps, 2.0**-23))  # a half is summed in float32
    size = np.abs(want).astype(np.float64)
    if name in _SUMS:
        size, unit = np.abs(repeat(lambda x: np.abs(x.astype(_WIDER.get(x.dtype.char, float))))), sum_unit
    elif name in ("std", "var"):  # the deviations are known only to the rounding of the values
        noise = unit * _largest(args[0])
        return sum_unit * size + (noise if name == "std" else noise * (noise + 2 * np.sqrt(size)))
    elif name in _ELIMINATIONS:  # these magnify rounding, and spread it over the whole result
        unit = sum_unit * float(np.max(np.linalg.cond(args[0])))
        size = size if name == "det" else _largest(want)
    elif name in ("cov", "corrcoef", "histogram", "gradient") or "fft" in name:
        size, unit = _largest(want), sum_unit
    elif name in ("prod", "cumprod", "cumulative_prod"):
        unit += eps * np.size(args[0]) / (np.size(want) if name == "prod" else 1)
    elif name == "logaddexp":  # it crosses zero
        size = np.maximum(size, np.abs(np.maximum(args[0], args[1])))
    elif name in ("pow", "power") and want.dtype.kind == "c":
        size = size * (1 + np.abs(args[1]) * (1 + np.abs(np.log(args[0] + 0j))))
    elif name == "exp2" and want.dtype.kind == "c":
        size = size * (1 + np.abs(np.imag(args[0])))
    return unit * size + _ROUNDING * np.float64(info.smallest_subnormal)


def _near(got: Any, want: Any, allowance: Any) -> Any:
    gap = np.abs(got - want)
    return (got == want) | (np.isnan(got) & np.isnan(want)) | (np.isfinite(gap) & (gap <= allowance))


def _describe(value: Any) -> str:
    kind = type(value).__name__
    return f"{kind} of {value.dtype}, shape {value.shape}" if isinstance(value, np.ndarray) else kind


def _part_of(function: Callable[..., Any], k: int) -> Callable[..., Any]:
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs)[k])


def difference(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], got: Any) -> str:
    """How `got` differs from what the call gives, beyond rounding. Empty if it does not."""
    if isinstance(owner := getattr(function, "__self__", None), np.ndarray):
        function, args = getattr(np.ndarray, function.__name__), (owner, *args)
    try:
        want = function(*args, **kwargs)
    except MemoryError:
        raise
    except Exception as error:
        return f"ndx gives a result where NumPy raises {error!r}"
    if type(got) is type(want) is tuple:
        parts = (difference(_part_of(function, k), args, kwargs, each) for k, each in enumerate(got))
        return next(filter(None, parts), "")
    if _describe(got) != _describe(want):
        return f"ndx gives {_describe(got)} and NumPy {_describe(want)}"
    got, want = np.asarray(got), np.asarray(want)
    right = np.asarray(got == want)
    if not right.all() and kind_of(want.dtype) in "fc":

        def repeat(change: Callable[[Any], Any]) -> Any:
            return function(*(change(each) if _is_array(each) else each for each in args), **kwargs)

        right = _near(got, want, _ROUNDING * finfo(want.dtype).eps * np.abs(want))
        if not right.all():
            allowance = _allowance(getattr(function, "__name__", ""), repeat, args, want)
            right |= _near(got, want, allowance)
        if not right.all():  # the error may be NumPy's, as in a long float32 sum down a column
            with contextlib.suppress(TypeError):
                exact = repeat(lambda x: x.astype(_WIDER.get(x.dtype.char, x.dtype)))
                right |= _near(got, np.asarray(exact).astype(want.dtype), allowance)
    if right.all():
        return ""
    index = tuple(map(int, np.unravel_index(np.argmin(right), want.shape)))
    values = f"ndx gives {got[index]!s} and NumPy {want[index]!s}"
    wrong = f"{right.size - np.count_nonzero(right):,} of {counted(right.size, 'element')}"
    return f"{wrong}, first at {list(index)}, where {values}" if index else values


class Check(Watcher):
    """What `ndx.check()` gives: the count of `operations` compared, and the first `failure` or None."""

    repeats_operations = True

    def __init__(self) -> None:
        self.operations = 0
        self.failure: AssertionError | None = None
        self._places: set[tuple[str, int]] = set()

    def hear(self, frame: FrameType, kind: str, *details: Any) -> None:
        if kind != "check":
            return
        self.operations += 1
        self._places.add((frame.f_code.co_filename, frame.f_lineno))
        with np.errstate(all="ignore"):
            found = difference(*details)
        if found:
            place = f"{file_name(frame.f_code.co_filename)}:{frame.f_lineno}"
            name = getattr(details[0], "__name__", "an operation")
            error = AssertionError(f"{place}: {name} differs from NumPy's: {found}")
            self.failure = self.failure or error
            raise error

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.stop()
        if self.failure and kind is None:  # the program caught it
            raise self.failure

    def __str__(self) -> str:
        if self.failure:
            return f"ndx check failed at {self.failure}"
        if not self.operations:
            return "ndx check: no operation was fused, so there was nothing to compare"
        done = f"{counted(self.operations, 'fused operation')} on {counted(len(self._places), 'line')}"
        return f"ndx check: NumPy repeated {done}, and agrees"
