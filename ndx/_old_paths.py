"""Serves the private paths that pickles written by ndx 0.1.0 name.

Importing such a module gives a stand-in, which looks each name up where it lives today.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_ALL_PUBLIC = (
    "_adapter", "_collectors", "_creation", "_elementwise", "_engine", "_everyday", "_everyday.bridged",
    "_everyday.contraction", "_everyday.nans", "_everyday.numerics", "_everyday.stacking",
    "_everyday.summaries", "_files", "_gradients", "_indexing", "_inspection", "_manager", "_manager_random",
    "_manipulation", "_methods", "_methods.arithmetic", "_methods.conversion", "_methods.display",
    "_methods.encoding", "_methods.fourier", "_methods.gradients", "_methods.indexing", "_methods.lifetime",
    "_methods.products", "_methods.protocols", "_methods.reductions", "_methods.shape", "_methods.sorting",
    "_methods.sparse", "_methods.ufunc", "_ndlist", "_placement", "_pointers", "_products", "_quantiles",
    "_scans", "_scoped", "_scopes", "_sorting", "_statistics",
)  # fmt: skip
# Each module of that release, with today's home of its names that are not public.
_HOMES = {
    **dict.fromkeys(_ALL_PUBLIC, ""),
    "_distributions": "_ops.distributions",
    "_dtypes": "_base.dtypes",
    "_everyday.grids": "_ops.grids",
    "_everyday.stride_tricks": "_ops.windows",
    "_explain": "_runtime.explain",
    "_extended": "_djl.extended",
    "_flat": "_array.flat",
    "_methods.layout": "_array.layout",
    "_ndindex": "_djl.ndindex",
    "_printing": "_array.printing",
    "_report": "_memory.report",
    "_sets": "_ops.sets",
    "_strings": "_interop.strings",
}
# Methods were pickled as members of the class that they were written in.
_WRITTEN_FOR = {"Creation": "Scope", "File": "Scope", "Random": "Scope", "Scope": "Scope", "Ufunc": "ufunc"}


def _find(home: str, name: str) -> Any:
    ndx = sys.modules[__package__]
    if name == "_named":  # it made a ufunc from its name
        return ndx._core.ufuncs.__getitem__
    if name.endswith("Methods"):
        return getattr(ndx, _WRITTEN_FOR.get(name.removesuffix("Methods"), "NDArray"))
    if name in ndx.__all__ or not home:
        return getattr(ndx, name)
    return getattr(importlib.import_module(f"ndx.{home}"), name)


class _Finder:
    """It comes last, and so is asked only for a module that does not exist."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_old = name.startswith("ndx.") and name.removeprefix("ndx.") in _HOMES
        return ModuleSpec(name, self, is_package=True) if is_old else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: _find(_HOMES[module.__name__.removeprefix("ndx.")], name)


def install() -> None:
    sys.meta_path[:] = [*(each for each in sys.meta_path if type(each).__module__ != __name__), _Finder()]
