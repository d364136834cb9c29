"""Recomputing a function's intermediates in the backward pass, instead of storing them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from types import CellType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from .._base.dtypes import finfo
from .._base.trees import map_leaves
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import engine as _engine
from .._core import gradients as _gradients
from .._interop import bridge as _bridge
from .._ops.logic import array_equal
from .outlines import flattened, leaves_of, refilled
from .shadows import all_seen, seen, target
from .tracing import Trace


def _is_array(leaf: Any) -> bool:
    if isinstance(leaf, NDArray):
        return not leaf.is_sparse
    return isinstance(leaf, np.ndarray) and leaf.flags.writeable and _bridge.is_native(leaf)


def _kind_of(x: Any) -> str:
    return "recorded" if _gradients.is_recorded(x) else "constant" if isinstance(x, NDArray) else "NumPy's"


def _refiller(outline: Any, leaves: list[Any]) -> Callable[[Sequence[Any]], Any]:
    def around(arrays: Sequence[Any]) -> Any:
        remaining = iter(arrays)
        return refilled(outline, [next(remaining) if leaf is NDArray else leaf for leaf in leaves])

    return around


def _frozen(function: Any) -> Any:
    """With its closure as it is now, which a loop around it will change."""
    if type(function) is not FunctionType or not function.__closure__:
        return function
    cells = tuple(CellType() for _ in function.__closure__)
    for new, old in zip(cells, function.__closure__, strict=True):
        with suppress(ValueError):  # it is empty
            new.cell_contents = all_seen(old.cell_contents)
    frozen = FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__, cells
    )
    frozen.__kwdefaults__ = function.__kwdefaults__
    return frozen


def _fingerprint(y: NDArray) -> NDArray:
    """A number that changes with the values, and with their places."""
    sizes = abs(y.stop_gradient()).reshape(-1)
    return (sizes * (_arrays.iota(sizes.size) + float(sizes.size))).sum()


def _agrees(y: NDArray, fingerprint: NDArray) -> bool:
    now, then = _fingerprint(y).item(), fingerprint.item()
    return math.isclose(now, then, rel_tol=64 * finfo(y.dtype).eps) or (math.isnan(now) and math.isnan(then))


def _identities(entries: Iterable[object]) -> set[int]:
    return set(map(_gradients.identity, entries)) - {0}


class _Call(NamedTuple):
    since: int
    sources: list[object]  # the entry of each array among the arguments, or None
    arrays: list[Any]  # as the function has left them
    value: Any

    def has_written(self, k: int, before: NDArray) -> bool:
        x = self.arrays[k]
        if _gradients.is_recorded(x):
            return _identities([_gradients.entry_of(x)]) != _identities(filter(None, [self.sources[k]]))
        return not array_equal(x, before, equal_nan=True)

    def outputs(self, written: list[int]) -> list[NDArray]:
        """The recorded arrays that it has written or made, each once."""
        given = set(map(id, self.arrays))
        made = [y for y in leaves_of(self.value) if id(y) not in given]
        if any(isinstance(y, NDArray) and y.is_sparse for y in made):
            raise TypeError("a function under checkpoint cannot return a sparse array: return its `data`")
        found = [*(self.arrays[k] for k in written), *made]
        return [*{id(y): y for y in found if _gradients.is_recorded(y)}.values()]

    def others(self, outputs: list[NDArray]) -> tuple[object, ...]:
        """The entries of the recorded values that reached the outputs, and were not arguments."""
        results = tuple(map(_gradients.entry_of, outputs))
        return _gradients.entries_before(self.since, results, tuple(filter(None, self.sources)))


class Segment:
    """One call, as a rule. Its operands are the arguments, and stand-ins for other recorded values."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _copy(self, x: NDArray, k: int) -> Any:
        if self._kinds[k] == "recorded":
            return _gradients.watch(x)
        return x.stop_gradient() if self._kinds[k] == "constant" else x.stop_gradient().to_numpy().copy("K")

    def _call(self, trace: Trace, function: Callable[..., Any], operands: Sequence[NDArray]) -> _Call:
        since = _gradients.now()
        copies = [self._copy(x, k) for k, x in enumerate(operands)]
        sources = [_gradients.entry_of(x) if _gradients.is_recorded(x) else None for x in copies]
        args, kwargs = self._around(copies)
        given = leaves_of((args, kwargs))
        value = trace.call(function, args, kwargs)
        if [*map(id, leaves_of((args, kwargs)))] != [*map(id, given)]:
            raise TypeError(
                "a function under checkpoint must not change the containers that it is passed, but return "
                "new ones"
            )
        return _Call(since, sources, [*map(seen, copies)], value)

    def record(self, arguments: Any) -> Any:
        leaves, outline = flattened(all_seen(arguments))
        arrays = [leaf for leaf in leaves if _is_array(leaf)]
        self._around = _refiller(outline, [NDArray if _is_array(leaf) else leaf for leaf in leaves])
        self._kinds = [_kind_of(x) for x in arrays]
        operands = [_arrays.asarray(x, None) for x in arrays]
        function, self._function = self._function, _frozen(self._function)
        with Trace() as trace:
            call = self._call(trace, function, operands)
            self._written = [k for k, x in enumerate(operands) if call.has_written(k, x)]
            outputs = call.outputs(self._written)
            self._others = call.others(outputs)
            _gradients.spend_since(call.since)
            _engine.wait(fingerprints := [*map(_fingerprint, outputs)])
            stand_ins = map(_gradients.stand_in, self._others)
            results = _gradients.record_rule(
                self._pull_back,
                [*operands, *stand_ins],
                fingerprints,
                [y.stop_gradient() for y in outputs],
            )
            new = dict(zip(map(id, outputs), results, strict=True))
            for k in self._written:
                target(arrays[k])[...] = new.get(id(call.arrays[k]), call.arrays[k])
            new |= zip(map(id, call.arrays), arrays, strict=True)
            value = map_leaves(lambda y: new.get(id(y), y), call.value)
            del call  # and with it the copies of NumPy's arrays, which the trace would write back to
        return value

    def _pull_back(
        self, inputs: Sequence[NDArray], fingerprints: Sequence[NDArray], seeds: Sequence[Any], tape: object
    ) -> tuple[Any, ...]:
        with Trace(tape) as trace:
            call = self._call(trace, _frozen(self._function), inputs[: len(self._kinds)])
            outputs = call.outputs(self._written)
            ends = [(_gradients.entry_of(y), seed) for y, seed in zip(outputs, seeds, strict=False)]
            same = len(outputs) == len(seeds) and _identities(call.others(outputs)) == _identities(
                self._others
            )
            sources = call.sources
            del call
        if not same or not all(map(_agrees, outputs, fingerprints)):
            raise RuntimeError(
                "a function under checkpoint gave another result when it ran again. Pass it all that "
                "changes as arguments, random numbers too, and have it return what it makes"
            )
        live = [(entry, seed) for entry, seed in ends if seed is not None]
        found = iter(
            _gradients.pull_back(
                tape,
                tuple(e for e, _ in live),
                [g for _, g in live],
                (*filter(None, sources), *self._others),
                False,
            )
        )
        return (*(source and next(found) for source in sources), *found)
