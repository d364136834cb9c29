"""DJL's collector of gradients."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Self

from .._base.typing import ArrayLike
from .._core import NDArray
from .._core import gradients as _gradients

__all__ = ["GradientCollector"]

# When this thread or task last zeroed the gradients. An older one goes as it is read here, so that those
# which other threads and tasks are about to use stay.
zeroed_at = ContextVar("ndx.zeroed_at", default=0)


class GradientCollector:
    """Records, inside a `with`, what this thread or task computes from arrays that require a gradient.

    The record's memory is released by `backward`, or at the end of the block.

    >>> w = ndx.array([1.0, 2.0])
    >>> w.attach_gradient()
    >>> with ndx.GradientCollector() as collector:
    ...     collector.backward((w * w).sum())
    >>> w.grad.tolist()
    [2.0, 4.0]
    """

    __slots__ = ("_recording", "_tape")

    def __init__(self) -> None:
        self._tape: object = None
        self._recording = False

    def __enter__(self) -> Self:
        if self._recording:
            raise RuntimeError("this GradientCollector is already recording")
        self._tape = _gradients.open_tape(True)
        _gradients.enter(self._tape)
        self._recording = True
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops recording and releases the record, as the end of the block does."""
        if self._recording:
            self._recording = False
            _gradients.leave(self._tape)
            _gradients.close_tape(self._tape)

    def backward(self, y: NDArray, seed: ArrayLike = None, *, retain_graph: bool = False) -> None:
        """Adds the gradient of `(y * seed).sum()` to the `grad` of each array behind `y` that requires one.

        The seed is ones by default. The first gradient that reaches an array in this collector replaces what
        was there. Going back through the same operations again needs `retain_graph`.
        """
        if not self._recording:
            raise RuntimeError("backward must be called inside `with ndx.GradientCollector() as collector`")
        _gradients.backward(self._tape, y, 1 if seed is None else seed, retain_graph)

    def zero_gradients(self) -> None:
        """Sets to zero the gradient of every array, but for those that only other threads and tasks read."""
        zeroed_at.set(_gradients.now())
        if self._tape is not None:
            _gradients.zero_gradients(self._tape)
