"""Records where fused code spends its time, and what the engine did at each line.

Time is sampled from another thread, since code that is traced runs as the original.
"""

import _thread
import functools
import linecache
import os
import sys
import time
from types import CodeType, FrameType
from typing import Any

from .._core.fuse import Mark
from .._rewriting.following import is_followed
from .compiler import REFUSED
from .findings import Findings, Line, findings_of
from .names import callable_name, public_name
from .watching import Watcher

_SAMPLE_SECONDS = 0.001


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_import(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith("<frozen importlib.")


def _line_number(frame: FrameType) -> int:
    """The jump back to the head of a loop, where most samples of the loop fall, may have no line."""
    code = frame.f_code
    earlier = (line for start, _, line in code.co_lines() if line and start <= frame.f_lasti)
    return frame.f_lineno or [code.co_firstlineno, *earlier][-1]


def _is_own(filename: str, module: str) -> bool:
    """Not so what a dataclass or a named tuple makes from a string."""
    return filename != "<string>" and is_followed(filename, module)


class Profile(Watcher):
    """What `ndx.profile()` gives. It prints as a table, and `lines` has the figures."""

    def __init__(self) -> None:
        self.seconds = self.import_seconds = 0.0
        self._lines: dict[tuple[str, int], Line] = {}
        self._refused: dict[tuple[str, int, str], str] = {}
        self._loops: dict[Any, tuple[CodeType, bool, bool]] = {}  # and whether it was hot, and has rested

    @property
    def lines(self) -> list[Line]:
        """Every line that took time or reached the engine, by file and number."""
        return [line for _, line in sorted(self._lines.copy().items())]

    def _line(self, frame: FrameType) -> Line:
        return self._line_at(frame.f_code, _line_number(frame))

    def _line_at(self, code: CodeType, number: int) -> Line:
        place = code.co_filename, number
        line = self._lines.get(place) or self._lines.setdefault(place, Line(*place, code.co_qualname))
        line.is_rewritten = line.is_rewritten or Mark in map(type, code.co_consts)
        return line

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
        elif kind == "loop":
            loop, is_hot, has_rested = details
            self._loops[loop] = (
                frame.f_code,
                is_hot or (loop in self._loops and self._loops[loop][1]),
                has_rested,
            )
        elif kind == "original":
            code, why = details
            self._refused[code.co_filename, code.co_firstlineno, code.co_qualname] = why

    def _charge(self, frame: FrameType | None, seconds: float) -> None:
        """Gives the time to the innermost line of the program's own."""
        callees = []
        while frame and not self._is_own(frame.f_code.co_filename, _module(frame)):
            callees.append(frame)
            frame = frame.f_back
        if frame and any(map(_is_import, callees)):
            self.import_seconds += seconds
        elif frame:
            line = self._line(frame)
            line.sampled_seconds += seconds
            if callees and not (module := _module(callees[-1])).startswith(f"{__package__}."):
                name = public_name(module, callees[-1].f_code.co_qualname)
                if not (module.startswith("numpy.") and name.endswith("_dispatcher")):  # a call's prelude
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
        self._is_own = functools.cache(_is_own)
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
        for loop, (code, *history) in self._loops.copy().items():
            self._line_at(code, loop.line).loop = loop.state(*history)
            for number, why in loop.left_to_python.items():
                self._line_at(code, number).left_to_python = why
        for line in self.lines:
            line.source = linecache.getline(line.filename, line.number).strip()
        files = {filename for filename, _ in self._lines}
        self._refused |= {place: why for place, why in REFUSED.copy().items() if place[0] in files}

    def _findings(self) -> Findings:
        return findings_of(self.lines, self._refused, self.seconds, self.import_seconds)

    def __str__(self) -> str:
        return str(self._findings())

    def _repr_html_(self) -> str:
        from .._notebook.profile_view import profile_html

        return profile_html(self._findings())
