"""Introduces ndx to the libraries that must be told about it, without importing any of them.

A library's module in `glue/` is imported once both ndx and the library have been, in either order. Only a
finder on `sys.meta_path` can see a later import, since threadpoolctl and einops have no entry points.
"""

from __future__ import annotations

import importlib
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

_GLUE = {
    "dask": "dask_objects",
    "dask.array": "dask_chunks",
    "einops": "einops_backend",
    "threadpoolctl": "thread_controller",
}


def _introduce(library: str) -> None:
    try:
        importlib.import_module(f"{__name__}.glue.{_GLUE[library]}")
    except Exception as error:  # a version that ndx does not know must still import
        warnings.warn(f"ndx could not register with {library}: {error!r}", RuntimeWarning, stacklevel=1)


class _Loader:
    """Stands in for a library's loader until the library runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        _introduce(self._spec.name)


class _Finder:
    """Finds nothing itself: for the libraries in _GLUE, it wraps what the finders after it find."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _GLUE or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


def install() -> None:
    # An earlier import of ndx may have left its finder.
    sys.meta_path[:] = [_Finder(), *(each for each in sys.meta_path if type(each).__module__ != __name__)]
    for library in _GLUE:
        if sys.modules.get(library):
            _introduce(library)
