"""Rewrites the program's own modules as they are imported, here and in the processes that it spawns."""

import runpy
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from .._core import engine
from .._core import fuse as core
from .._rewriting.following import follow, is_followed
from .checking import Check
from .compiler import compile_fused


class Settings(NamedTuple):
    packages: list[str]
    threshold: int | None
    checked: bool
    path: list[str]  # on which ndx was found


class _RewritingLoader(SourceFileLoader):
    def path_stats(self, path: str) -> Any:
        raise OSError  # importlib's sign to neither read nor write bytecode

    def source_to_code(self, data: Any, path: Any) -> CodeType:  # type: ignore[override]
        with suppress(SyntaxError, ValueError):
            return compile_fused(data, path)
        # importlib hides its frames from a traceback only if the error is its own, with no frame between.
        try:
            return super().source_to_code(data, path)
        except Exception as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise


class _Inheritance(NamedTuple):
    """A process that unpickles this installs the same settings."""

    settings: Settings

    def __reduce__(self) -> tuple[Any, ...]:
        start = f"import sys; sys.path[:] = settings[-1]; from {__name__} import inherit; inherit(*settings)"
        return exec, (start, {"settings": tuple(self.settings)})


class _ServerPath(list[str]):
    """A fork server gets only its path, as source text, before it imports the program. This text installs."""

    settings: Settings

    def __repr__(self) -> str:
        return f"exec{_Inheritance(self.settings).__reduce__()[1]!r} or {super().__repr__()}"


def _bequeath(spawn: Any, settings: Settings) -> None:
    """Adds the settings to what multiprocessing.spawn sends a new process ahead of the program."""
    plain = spawn.get_preparation_data

    def preparation(name: str) -> dict[str, Any]:
        data: dict[str, Any] = plain(name) | {"ndx": _Inheritance(settings)}
        if sys._getframe(1).f_globals.get("__name__") == "multiprocessing.forkserver":
            data["sys_path"] = _ServerPath(data["sys_path"])
            data["sys_path"].settings = settings
        return data

    spawn.get_preparation_data = preparation


class _SpawnLoader(SourceFileLoader):
    settings: Settings

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _bequeath(module, self.settings)


class _Finder:
    """Finds nothing itself: it changes the loader of the sources that the finders after it find."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            if name == "multiprocessing.spawn":
                spec.loader = loader = _SpawnLoader(name, spec.origin)
                loader.settings = self._settings
            elif is_followed(spec.origin, name):
                spec.loader = _RewritingLoader(name, spec.origin)
        return spec


def install(settings: Settings) -> None:
    for package in settings.packages:
        follow(package)
    if settings.threshold is not None:
        core.set_threshold(settings.threshold)
        engine.tune("lazy_size", min(settings.threshold, engine.tune("lazy_size", 0)))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder(settings))
    if spawn := sys.modules.get("multiprocessing.spawn"):
        _bequeath(spawn, settings)


def inherit(*fields: Any) -> None:
    """Sets up a spawned process, which is about to import the program."""
    if any(type(each) is _Finder for each in sys.meta_path):  # from the server that forked it
        return
    settings = Settings(*fields)
    install(settings)
    vars(runpy)["compile"] = compile_fused  # it reads a script with run_path, which asks no loader
    if settings.checked:
        Check().start()
