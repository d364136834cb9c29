"""Records where fused code spends its time, and what the engine did at each line.

Time is sampled from another thread, since code that is traced runs as the original.
"""

import _thread
import functools
import linecache
import os
import sys
import time
from types import FrameType
from typing import Any

from .findings import Findings, Line, findings_of
from .following import REFUSED, is_followed
from .names import callable_name, public_name
from .watching import Watcher

_SAMPLE_SECONDS = 0.001


def _library_call(frame: FrameType) -> str:
    """The library function that runs in a frame, or nothing if that is fuse's own work."""
    module = str(frame.f_globals.get("__name__"))
    if module.startswith(("importlib._", "_frozen_importlib")):
        return "an import"
    return "" if module.startswith(f"{__package__}.") else public_name(module, frame.f_code.co_qualname)


class Profile(Watcher):
    """What `ndx.profile()` gives. It prints as a table, and `lines` has the figures."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._lines: dict[tuple[str, int], Line] = {}
        self._refused: dict[tuple[str, int, str], str] = {}

    @property
    def lines(self) -> list[Line]:
        """Every line that took time or reached the engine, by file and number."""
        return [line for _, line in sorted(self._lines.copy().items())]

    def _line(self, frame: FrameType) -> Line:
        code = frame.f_code
        place = code.co_filename, frame.f_lineno or code.co_firstlineno
        if place not in self._lines:
            self._lines.setdefault(place, Line(*place, code.co_qualname))
        return self._lines[place]

    def hear(self, frame: FrameType, kind: str, *details: Any) -> None:
        if kind == "fused":
            self._line(frame).fused[details[0]] += 1
        elif kind == "numpy":
            self._line(frame).declined[details[0]] += 1
        elif kind == "pass":
            reason, culprit, seconds = details
            if culprit is not None:
                reason += f": {culprit if type(culprit) is str else callable_name(culprit)}"
            line = self._line(frame)
            line.passes[reason] += 1
            line.pass_seconds += seconds
        elif kind == "original":
            code, why = details
            self._refused[code.co_filename, code.co_firstlineno, code.co_qualname] = why

    def _charge(self, frame: FrameType | None, seconds: float) -> None:
        """Gives the time to the innermost line of the program's own."""
        callee = None
        while frame and not self._is_own(frame.f_code.co_filename, str(frame.f_globals.get("__name__"))):
            callee, frame = frame, frame.f_back
        if frame:
            line = self._line(frame)
            line.sampled_seconds += seconds
            if callee and (name := _library_call(callee)):
                line.inside[name] = line.inside.get(name, 0) + seconds

    def _sample(self) -> None:
        last = self._began
        try:
            while not self._running.acquire(timeout=_SAMPLE_SECONDS):
                now = time.perf_counter()
                self._charge_all(now - last)
                last = now
        finally:
            self._sampling.release()

    def _charge_all(self, seconds: float) -> None:
        """A function of its own, so that the frames, and the arrays in them, are let go at once."""
        frames = sys._current_frames()
        del frames[_thread.get_ident()]
        for frame in frames.values():
            self._charge(frame, seconds)

    def start(self) -> None:
        super().start()
        self._is_own = functools.cache(is_followed)
        self._running, self._sampling = _thread.allocate_lock(), _thread.allocate_lock()
        self._running.acquire()
        self._sampling.acquire()
        self._process, self._began = os.getpid(), time.perf_counter()
        _thread.start_new_thread(self._sample, ())  # unlike a Thread, unseen by a program that joins them all

    def stop(self) -> None:
        super().stop()
        self.seconds += time.perf_counter() - self._began
        self._running.release()
        if os.getpid() == self._process:  # a fork has no sampler
            self._sampling.acquire()
        for line in self.lines:
            line.source = linecache.getline(line.filename, line.number).strip()
        files = {filename for filename, _ in self._lines}
        self._refused |= {place: why for place, why in REFUSED.copy().items() if place[0] in files}

    def _findings(self) -> Findings:
        return findings_of(self.lines, self._refused, self.seconds)

    def __str__(self) -> str:
        return str(self._findings())

    def _repr_html_(self) -> str:
        from .._notebook.profile_view import profile_html

        return profile_html(self._findings())
