"""Shares the core's one observer among the tools that watch fused code."""

import sys
from types import FrameType
from typing import Any, Self

from .._core import fuse as core


class Watcher:
    """Hears what fused code does, on every thread, from `start` to `stop` or within a `with` block."""

    repeats_operations = False

    def hear(self, frame: FrameType, kind: str, *details: Any) -> None:
        """Called on the working thread, with the frame of the code that is at work."""
        raise NotImplementedError

    def start(self) -> None:
        if self in _watchers:
            raise RuntimeError(f"this {type(self).__name__.lower()} is already running")
        _watchers.append(self)
        _observe()

    def stop(self) -> None:
        _watchers.remove(self)
        _observe()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return str(self)


_watchers: list[Watcher] = []


def _tell(kind: str, *details: Any) -> None:
    frame = sys._getframe(1)
    for watcher in _watchers.copy():
        watcher.hear(frame, kind, *details)


def _observe() -> None:
    core.observe(_tell if _watchers else None, any(each.repeats_operations for each in _watchers))
