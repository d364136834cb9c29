"""Decides which functions rewritten code follows into."""

import functools
import os
from collections.abc import Container
from types import FunctionType

from .._core import fuse as core

_NEVER = frozenset({"ndx", "numpy"})
_INSTALLED = frozenset({"site-packages", "dist-packages"})
_packages: set[str] = set()


def follow(package: str) -> None:
    """Has an installed package rewritten as the user's own code is."""
    if package not in _packages:
        _packages.add(package)
        core.reconsider()


@functools.cache
def _place_of(filename: str) -> str:
    if filename.startswith("<frozen "):
        return "standard"
    if not _INSTALLED.isdisjoint(filename.split(os.sep)):
        return "installed"
    return "standard" if filename.startswith(os.path.dirname(os.__file__) + os.sep) else "own"


def is_followed(filename: str, module: str, besides: Container[str] = ()) -> bool:
    """Whether it is the user's own code, or that of a package which is followed, or is named `besides`."""
    package, place = module.partition(".")[0], _place_of(filename)
    is_named = package in _packages or package in besides
    return package not in _NEVER and (place == "own" or (place == "installed" and is_named))


def is_interruption(error: BaseException) -> bool:
    """Whether other code than ndx's, NumPy's and Python's has raised it, as a signal handler may anywhere."""
    entry = error.__traceback__
    while entry:
        package = str(entry.tb_frame.f_globals.get("__name__")).partition(".")[0]
        if package not in _NEVER and _place_of(entry.tb_frame.f_code.co_filename) != "standard":
            return True
        entry = entry.tb_next
    return False


def module_of(function: FunctionType) -> str:
    """Where its code is from, which `functools.wraps` hides."""
    name = function.__globals__.get("__name__")
    return name if type(name) is str else ""


def is_generated(function: FunctionType) -> bool:
    """Whether it is a method that `dataclass` or its like has written."""
    return function.__code__.co_filename == "<string>" and function.__name__.startswith("__")
