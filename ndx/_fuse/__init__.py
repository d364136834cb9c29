"""Running NumPy code, as it is, on the engine. docs/architecture.md says how."""

import _thread
import atexit
import functools
import gc
import sys
from collections.abc import Callable
from types import CodeType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .._base.trees import ATOMS, leaves
from .._core import NDArray
from .._core import engine as _engine
from .._core import fuse as _core
from .._rewriting import following as _following
from .audience import listens as _listens

if TYPE_CHECKING:
    from .checking import Check
    from .profiling import Profile

__all__ = ["check", "fuse", "profile"]

F = TypeVar("F", bound=Callable[..., Any])


_rewriting: set[int] = set()  # threads


def _answer(function: FunctionType, decorated: bool) -> CodeType | bool | None:
    """The function's fused code, None if it can have none, or False if it is not to be followed for now."""
    thread = _thread.get_ident()
    if thread in _rewriting or not _following.is_followed(
        function.__code__.co_filename, _following.module_of(function)
    ):
        return False
    if _following.is_generated(function):
        return None
    _rewriting.add(thread)
    try:
        from .compiler import rewritten

        return rewritten(function, decorated)
    except Exception as error:  # the program must run all the same
        if _following.is_interruption(error):
            raise
        return False
    finally:
        _rewriting.discard(thread)


def _computed(result: Any) -> Any:
    _engine.wait([x for x in leaves(result, ATOMS) if isinstance(x, NDArray) and x.is_pending])
    return result


def _reduce(fused: Any, target: Any) -> Any:
    """Pickles by name if the name leads here, as it does to a decorated function."""
    found: Any = sys.modules.get(getattr(fused, "__module__", None) or "")
    for part in (name := getattr(fused, "__qualname__", "")).split("."):
        found = getattr(found, part, None)
    return name if found is fused else (fuse, (target,))


def _fuse_member(member: Any) -> Any:
    if type(member) is FunctionType:
        return member if _following.is_generated(member) else fuse(member)
    if type(member) is functools.cached_property:
        member.func = _fuse_member(member.func)
    if type(member) in (staticmethod, classmethod):
        return type(member)(_fuse_member(member.__func__))
    if type(member) is property:
        getter, setter, deleter = map(_fuse_member, (member.fget, member.fset, member.fdel))
        return property(getter, setter, deleter, member.__doc__)
    return member


def fuse(function: F) -> F:
    """Runs NumPy code fused, vectorised and threaded, with no change to it and no wait.

    `function` is a function, a lambda, a method, a generator or a class, all of whose methods are then fused.
    At its first call its source is rewritten, as is that of your own functions that it calls. Only time,
    memory and last bits change: every object that the program or a library can see is what NumPy would have
    made. `profile` shows what fused, and `check` compares it with NumPy.

    >>> import numpy as np
    >>> ndx.fuse(np.exp)(np.zeros(100_000)).sum()
    np.float64(100000.0)
    """
    kind = type(function)
    target: Any = function
    if isinstance(function, type):
        for name, member in vars(function).copy().items():
            if (fused := _fuse_member(member)) is not member:
                type.__setattr__(function, name, fused)
        return function
    if kind in (staticmethod, classmethod, property):
        return cast(F, _fuse_member(function))
    if kind is functools.partial:
        return cast(F, functools.partial(fuse(target.func), *target.args, **target.keywords))
    if not callable(function):
        raise TypeError(f"fuse takes a function or a class, not {kind.__name__}")

    inner = target.__func__ if kind is MethodType else target
    if type(inner) is not FunctionType and hasattr(inner, "__dict__"):
        inner = vars(kind).get("__call__")
    for each in (inner, getattr(inner, "__wrapped__", None)):
        if type(each) is FunctionType:
            _following.follow(_following.module_of(each).partition(".")[0])
    if kind is not FunctionType:
        from . import compiler  # noqa: F401  # it tells the core of NumPy's functions
    wrapper = _core.Fused(function)
    return cast(
        F, functools.update_wrapper(wrapper, function, updated=("__dict__",) * (kind is FunctionType))
    )


def profile() -> "Profile":
    """Records, within a `with` block, where fused code spends its time, what fuses, and what ends each pass.

    It watches every thread, and fuses nothing itself: use it around a function under `fuse`, or in a program
    under `python -m ndx run`. Afterwards it prints as a table by file and line, with advice on what to
    change, and a notebook shows it as HTML. Its `lines` have the figures.

    >>> import numpy as np
    >>> with ndx.profile() as profile:
    ...     y = ndx.fuse(np.exp)(np.zeros(100_000))
    >>> print(profile)  # doctest: +ELLIPSIS
    ndx profile: ... 1 operation fused into 1 pass ...
    """
    from .profiling import Profile

    return Profile()


def check() -> "Check":
    """Has NumPy repeat each operation that is fused within a `with` block, and compares the results.

    The first that differs by more than rounding raises an AssertionError, which names its file and line. Only
    the operations run twice, and never the program's own code or a write. It watches every thread, and fuses
    nothing itself. Its `operations` counts those compared.

    >>> import numpy as np
    >>> with ndx.check() as check:
    ...     y = ndx.fuse(np.exp)(np.zeros(100_000))
    >>> print(check)
    ndx check: NumPy repeated 1 fused operation on 1 line, and agrees
    """
    from .checking import Check

    return Check()


_core.configure(_answer, _computed, _reduce, _listens)
gc.callbacks.append(_core.forget_twins)
atexit.register(_core.forget_twins, "start", {"generation": 2})
