"""Reverse-mode gradients: DJL's collector, and transformations of functions."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any, Self, SupportsIndex

import numpy as np

from .._base.dtypes import kind_of
from .._base.typing import ArrayLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import engine as _engine
from .._core import gradients as _gradients
from .._core import sparse as _sparse
from .._core.scopes import Scope
from .._interop import bridge as _bridge
from .outlines import flattened, leaves_of, matching, refilled, split_arrays

__all__ = ["GradientCollector", "custom_vjp", "grad", "value_and_grad", "vjp"]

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


# ---- Arguments and results ----


def _as_array(value: Any) -> NDArray:
    if isinstance(value, NDArray):
        return value
    if isinstance(value, np.ndarray) and type(value) not in (np.ndarray, np.memmap):
        raise TypeError(f"a {type(value).__name__} cannot take part in a gradient: use a plain array")
    return _arrays.as_scalar(value) if not isinstance(value, np.ndarray) else _arrays.asarray(value, None)


def _delivered(arrays: Sequence[NDArray], as_numpy: bool) -> Sequence[Any]:
    """Computes the arrays together. What an enclosing gradient still follows cannot become NumPy's."""
    _engine.wait(arrays)
    if as_numpy and not any(map(_gradients.is_recorded, arrays)):
        return [x if x.is_sparse else _bridge.to_numpy(x) for x in arrays]
    return arrays


# ---- Sparse arrays, which take part through their values ----


def at_entries(x: NDArray, value: ArrayLike) -> NDArray:
    """The elements of `value`, an array of any format, where the sparse array `x` stores its own."""
    if getattr(value, "is_sparse", False):
        value = value.to_sparse(x.sparse_format)
    ones = x.with_data(_arrays.full(x.data.shape, 1, x.dtype))
    picked: NDArray = (ones * 0 + ones * value).data
    return picked


def _stored(arrays: Iterable[Any]) -> list[Any]:
    return [x.data if _sparse.format_of(x) else x for x in arrays]


class _Patterns:
    """The indices of the sparse ones among some arrays. No scope owns them, so they last as a record does."""

    def __init__(self, arrays: Sequence[Any]) -> None:
        self._sparse = {k: x for k, x in enumerate(arrays) if _sparse.format_of(x)}
        if self._sparse:
            with Scope.system()._visit():
                self._sparse = {k: _gradients.stop_gradient(x) for k, x in self._sparse.items()}

    def _each(self, function: Callable[[NDArray, Any], NDArray], items: Sequence[Any]) -> Sequence[Any]:
        if not self._sparse:
            return items
        return [
            function(self._sparse[k], x) if k in self._sparse and x is not None else x
            for k, x in enumerate(items)
        ]

    def around(self, values: Sequence[NDArray]) -> Sequence[NDArray]:
        """Arrays in those formats that store `values`."""
        return self._each(_sparse.with_values, values)

    def sampled(self, gradients: Sequence[Any]) -> Sequence[Any]:
        """The gradients of the stored values, from those of the arrays."""
        return self._each(at_entries, gradients)


# ---- Transformations ----


class _Recording:
    """One call of a function, with the tape that leads from its results back to some of its arguments."""

    def __init__(self, function: Callable[[Any], Any], primals: Any) -> None:
        given, self.outline = flattened(primals)
        self.as_numpy = any(isinstance(x, (np.ndarray, np.generic)) for x in given)
        self.patterns = _Patterns(given)
        self.tape = _gradients.open_tape(False)
        _gradients.enter(self.tape)
        try:
            strays = _gradients.strays(self.tape)
            watched = [_gradients.watch(_as_array(float(x) if type(x) is int else x)) for x in _stored(given)]
            self.sources = tuple(map(_gradients.entry_of, watched))
            outputs, self.output_outline = flattened(
                function(refilled(self.outline, self.patterns.around(watched)))
            )
            if _gradients.strays(self.tape) != strays:
                raise RuntimeError(
                    "another thread or asyncio task used an array that is being recorded, where no gradient "
                    "can follow it. Do that work in the function's own thread, or hand over stop_gradient()"
                )
            self.values = [_as_array(y) for y in outputs]
            self.results = [_gradients.entry_of(y) for y in _stored(self.values)]
        except BaseException:
            _gradients.close_tape(self.tape)
            raise
        finally:
            _gradients.leave(self.tape)

    def pull_back(self, seeds: Sequence[Any], retain: bool) -> Sequence[NDArray]:
        pairs = zip(self.results, seeds, strict=True)
        live = {entry: seed for entry, seed in pairs if entry is not None and seed is not None}
        found = _gradients.pull_back(self.tape, tuple(live), tuple(live.values()), self.sources, retain)
        return self.patterns.around(found)


def _lend(leaf: Any) -> Any:
    """A NumPy argument as an ndx array, so that what is made from it can hold recorded values."""
    return _arrays.asarray(leaf, None) if isinstance(leaf, np.ndarray) and _bridge.is_native(leaf) else leaf


def _differentiated(
    function: Callable[..., Any], argnums: SupportsIndex | Sequence[SupportsIndex], with_value: bool
) -> Callable[..., Any]:
    if not callable(function):
        raise TypeError(f"a gradient is taken of a function, not of {type(function).__name__}")
    several = isinstance(argnums, Sequence)
    numbers = [operator.index(k) for k in (argnums if isinstance(argnums, Sequence) else [argnums])]

    @functools.wraps(function, updated=())
    def run(*args: Any, **kwargs: Any) -> Any:
        if not all(-len(args) <= k < len(args) for k in numbers):
            raise TypeError(f"argnums is {argnums}, but the call has {len(args)} positional arguments")
        positions = [k % len(args) for k in numbers]
        if len(set(positions)) < len(positions):
            raise ValueError(f"argnums names an argument twice: {argnums}")

        def call(primals: list[Any]) -> Any:
            replaced = dict(zip(positions, primals, strict=True))
            positional = [replaced[k] if k in replaced else _lend(x) for k, x in enumerate(args)]
            return function(*positional, **{name: _lend(x) for name, x in kwargs.items()})

        recording = _Recording(call, [args[k] for k in positions])
        try:
            _check_loss(recording)
            gradients = recording.pull_back([1], retain=False)
        finally:
            _gradients.close_tape(recording.tape)
        found = _delivered([*recording.values, *gradients] if with_value else gradients, recording.as_numpy)
        trees = refilled(recording.outline, found[with_value:])
        result = tuple(trees) if several else trees[0]
        return (found[0], result) if with_value else result

    return run


def _check_loss(recording: _Recording) -> None:
    if recording.output_outline is not ...:
        got = type(recording.output_outline).__name__
    elif (loss := recording.values[0]).size != 1 or kind_of(loss.dtype) != "f" or loss.is_sparse:
        got = f"{'sparse ' * loss.is_sparse}{loss.dtype} of shape {loss.shape}"
    else:
        return
    raise TypeError(f"a gradient needs a function that returns one real float, not {got}; see ndx.vjp")


def grad(
    function: Callable[..., Any], argnums: SupportsIndex | Sequence[SupportsIndex] = 0
) -> Callable[..., Any]:
    """The function that gives the gradient of `function`, which returns one real number.

    The gradient is with respect to the positional argument `argnums`, and has its form: an array, or tuples,
    lists and dicts of them. Several `argnums` give a tuple. `function` may be written for NumPy, and NumPy
    arguments give NumPy gradients. It gets copies of those arguments, which it may write.

    >>> ndx.grad(lambda x: (x**3).sum())(ndx.array([1.0, 2.0])).tolist()
    [3.0, 12.0]
    """
    return _differentiated(function, argnums, with_value=False)


def value_and_grad(
    function: Callable[..., Any], argnums: SupportsIndex | Sequence[SupportsIndex] = 0
) -> Callable[..., tuple[Any, Any]]:
    """Like `grad(function, argnums)`, but it gives the value and the gradient, computed together.

    >>> value, gradient = ndx.value_and_grad(lambda x: x @ x)(ndx.array([1.0, 2.0]))
    >>> float(value), gradient.tolist()
    (5.0, [2.0, 4.0])
    """
    return _differentiated(function, argnums, with_value=True)


def vjp(function: Callable[..., Any], /, *primals: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """Returns `function(*primals)` and its pullback.

    The pullback takes a seed with the form of the value, and returns the gradient of `(value * seed).sum()`
    for each of `primals`. It can be called any number of times, and holds the record until it is dropped.

    >>> y, pullback = ndx.vjp(ndx.square, ndx.array([1.0, 2.0]))
    >>> pullback(ndx.array([1.0, 10.0]))[0].tolist()
    [2.0, 40.0]
    """
    recording = _Recording(lambda watched: function(*watched), primals)
    values, recording.values = recording.values, []
    patterns = _Patterns(values)

    def pullback(seed: Any) -> tuple[Any, ...]:
        seeds = patterns.sampled(matching(recording.output_outline, seed, "the seed"))
        gradients = recording.pull_back(seeds, retain=True)
        return tuple(refilled(recording.outline, _delivered(gradients, recording.as_numpy)))

    return refilled(recording.output_outline, _delivered(values, recording.as_numpy)), pullback


# ---- Rules of one's own ----


class custom_vjp:
    """`function`, with a gradient that follows a rule from `defvjp` rather than its own operations.

    >>> rounded = ndx.custom_vjp(ndx.rint)
    >>> rounded.defvjp(lambda x: (ndx.rint(x), None), lambda _, seed: (seed,))
    >>> float(ndx.grad(rounded)(ndx.array(0.3)))
    1.0
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"custom_vjp takes a function, not {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._rule: tuple[Callable[..., Any], Callable[[Any, Any], Any]] | None = None

    def defvjp(self, forward: Callable[..., tuple[Any, Any]], backward: Callable[[Any, Any], Any]) -> None:
        """Sets the rule.

        `forward(*args)` returns the value and any residuals. It gets bare values, so it may use NumPy.
        `backward(residuals, seed)` returns a tuple with the gradient of each positional argument, or None
        for zeros. For a higher derivative both are recorded, and `forward` runs again.
        """
        self._rule = forward, backward

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if any(map(_gradients.is_recorded, leaves_of(kwargs))):
            raise TypeError("a custom_vjp function takes recorded arrays only as positional arguments")
        operands, with_operands = split_arrays(args)
        if not any(map(_gradients.is_recorded, operands)):
            return self._function(*args, **kwargs)
        if self._rule is None:
            raise RuntimeError(f"{self._function!r} has no gradient rule: give it one with defvjp")
        forward, backward = self._rule

        value, residuals = forward(*with_operands(map(_gradients.stop_gradient, operands)), **kwargs)
        outputs, value_outline = flattened(value)
        results = [_as_array(y) for y in outputs]
        if any(map(_gradients.is_recorded, results)):
            raise RuntimeError(
                "the value of a custom rule depends on a recorded array that is not among its arguments, "
                "whose gradient would be lost: pass it as an argument, or use its stop_gradient()"
            )
        kept, with_kept = split_arrays(residuals)
        of_operands, of_kept, of_results = _Patterns(operands), _Patterns(kept), _Patterns(results)
        operands, kept, results = _stored(operands), _stored(kept), _stored(results)
        layouts = [(y.shape, y.dtype) for y in results]
        arguments, args_outline = flattened(args)
        is_operand = [isinstance(x, NDArray) for x in arguments]

        def rule(
            inputs: Sequence[NDArray], saved: Sequence[NDArray], seeds: Sequence[Any]
        ) -> tuple[Any, ...]:
            if any(map(_gradients.is_recorded, inputs)):
                given = forward(*with_operands(of_operands.around(inputs)), **kwargs)[1]
            else:
                given = with_kept(of_kept.around(saved))
            seeds = [_arrays.zeros(*like) if g is None else g for g, like in zip(seeds, layouts, strict=True)]
            answer = backward(given, refilled(value_outline, of_results.around(seeds)))
            if len(args_outline) == 1 and not isinstance(answer, tuple):
                answer = (answer,)
            gradients = matching(args_outline, answer, "what a custom rule returns")
            gradients = [g for g, wanted in zip(gradients, is_operand, strict=True) if wanted]
            return tuple(of_operands.sampled(gradients))

        recorded = _gradients.record_rule(rule, operands, kept, results)
        return refilled(value_outline, of_results.around(recorded))
