"""Functions that take a function, and give its derivatives."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from .._base.dtypes import kind_of
from .._core import gradients as _gradients
from .operands import Patterns, delivered
from .outlines import matching, refilled
from .recording import Recording

__all__ = ["checkpoint", "grad", "hessian", "hvp", "jacobian", "jvp", "value_and_grad", "vjp"]


class _Choice:
    """The positional arguments that a derivative is with respect to."""

    def __init__(self, function: object, argnums: SupportsIndex | Sequence[SupportsIndex]) -> None:
        if not callable(function):
            raise TypeError(f"a gradient is taken of a function, not of {type(function).__name__}")
        self._given, self._several = argnums, isinstance(argnums, Sequence)
        self._numbers = [operator.index(k) for k in (argnums if isinstance(argnums, Sequence) else [argnums])]

    def positions(self, count: int) -> list[int]:
        if not all(-count <= k < count for k in self._numbers):
            raise TypeError(f"argnums is {self._given}, but the call has {count} positional arguments")
        found = [k % count for k in self._numbers]
        if len(set(found)) < len(found):
            raise ValueError(f"argnums names an argument twice: {self._given}")
        return found

    def shaped(self, recording: Recording, leaves: Sequence[Any]) -> Any:
        """Something for each leaf of those arguments, in their form."""
        trees = refilled(recording.outline, leaves)
        return tuple(trees) if self._several else trees[0]

    def listed(self, form: Any) -> Any:
        return form if self._several else [form]


# ---- Reverse mode ----


def _differentiated(
    function: Callable[..., Any], argnums: SupportsIndex | Sequence[SupportsIndex], with_value: bool
) -> Callable[..., Any]:
    choice = _Choice(function, argnums)

    @functools.wraps(function, updated=())
    def run(*args: Any, **kwargs: Any) -> Any:
        with Recording(function, args, kwargs, choice.positions(len(args))) as recording:
            _check_loss(recording)
            gradients = recording.pull_back([1], retain=False)
        found = delivered([*recording.values, *gradients] if with_value else gradients, recording.as_numpy)
        result = choice.shaped(recording, found[with_value:])
        return (found[0], result) if with_value else result

    return run


def _check_loss(recording: Recording) -> None:
    if recording.output_outline is not ...:
        got = type(recording.output_outline).__name__
    elif (loss := recording.values[0]).size != 1 or kind_of(loss.dtype) != "f" or loss.is_sparse:
        got = f"{'sparse ' * loss.is_sparse}{loss.dtype} of shape {loss.shape}"
    else:
        return
    raise TypeError(
        f"a gradient needs a function that returns one real float, not {got}; see ndx.vjp and ndx.jacobian"
    )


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
    recording = Recording(function, primals, {}, range(len(primals)))
    values, recording.values = recording.values, []
    patterns = Patterns(values)

    def pullback(seed: Any) -> tuple[Any, ...]:
        seeds = patterns.sampled(matching(recording.output_outline, seed, "the seed"))
        gradients = recording.pull_back(seeds, retain=True)
        return tuple(refilled(recording.outline, delivered(gradients, recording.as_numpy)))

    return refilled(recording.output_outline, delivered(values, recording.as_numpy)), pullback


def checkpoint(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, of whose work a gradient stores only the arguments. The backward pass runs it again.

    So it must give the same result both times, and may change nothing but the arrays that it is passed.

    >>> slope = ndx.grad(ndx.checkpoint(lambda x: ndx.sin(ndx.sin(x))))
    >>> float(slope(0.0))
    1.0
    """
    if not callable(function):
        raise TypeError(f"checkpoint takes a function, not {type(function).__name__}")

    @functools.wraps(function, updated=())
    def run(*args: Any, **kwargs: Any) -> Any:
        if not _gradients.is_recording():
            return function(*args, **kwargs)
        from .checkpoints import Segment

        return Segment(function).record((args, kwargs))

    return run


# ---- Forward mode ----


def jvp(
    function: Callable[..., Any],
    primals: Any,
    tangents: Any,
    argnums: SupportsIndex | Sequence[SupportsIndex] | None = None,
) -> tuple[Any, Any]:
    """Returns `function(*primals)`, and its derivative in the direction of `tangents`.

    `primals` is the tuple of arguments, or the only one. `tangents` has its form, with None for zeros. If
    `argnums` chooses among the arguments, it has the form of their gradient instead.

    >>> y, slope = ndx.jvp(ndx.square, (ndx.array([1.0, 2.0]),), (ndx.array([1.0, 10.0]),))
    >>> slope.tolist()
    [2.0, 40.0]
    """
    args = primals if type(primals) is tuple else (primals,)
    everything = range(len(args)) if type(primals) is tuple else 0
    choice = _Choice(function, everything if argnums is None else argnums)
    with Recording(function, args, {}, choice.positions(len(args))) as recording:
        given = matching(recording.outline, choice.listed(tangents), "the tangents")
        slopes = recording.directional(recording.patterns.sampled(given))
    count = len(slopes)
    found = delivered([*recording.values, *Patterns(recording.values).around(slopes)], recording.as_numpy)
    return refilled(recording.output_outline, found[:count]), refilled(
        recording.output_outline, found[count:]
    )


def jacobian(
    function: Callable[..., Any], argnums: SupportsIndex | Sequence[SupportsIndex] = 0
) -> Callable[..., Any]:
    """The function that gives the derivative of every element of the value of `function`.

    It has the axes of the value, and then those of the argument `argnums`. If those are containers, it is the
    value's, with the argument's in the place of each array. `function` runs once; the shapes choose the mode.

    >>> ndx.jacobian(lambda x: x * x[0])(ndx.array([2.0, 3.0])).tolist()
    [[4.0, 0.0], [3.0, 2.0]]
    """
    choice = _Choice(function, argnums)

    @functools.wraps(function, updated=())
    def run(*args: Any, **kwargs: Any) -> Any:
        with Recording(function, args, kwargs, choice.positions(len(args))) as recording:
            blocks = iter(delivered(recording.jacobian(), recording.as_numpy))
        rows = [
            choice.shaped(recording, [next(blocks) for _ in recording.sources]) for _ in recording.results
        ]
        return refilled(recording.output_outline, rows)

    return run


def hessian(
    function: Callable[..., Any], argnums: SupportsIndex | Sequence[SupportsIndex] = 0
) -> Callable[..., Any]:
    """The function that gives second derivatives of `function`: the `jacobian` of its `grad`, by `argnums`.

    >>> ndx.hessian(lambda x: x[0] ** 2 * x[1])(ndx.array([1.0, 3.0])).tolist()
    [[6.0, 2.0], [2.0, 0.0]]
    """
    return jacobian(grad(function, argnums), argnums)


def hvp(
    function: Callable[..., Any], argnums: SupportsIndex | Sequence[SupportsIndex] = 0
) -> Callable[..., Any]:
    """The function that multiplies the Hessian of `function` by a vector, without making the Hessian.

    The vector has the form of the gradient, and is passed after the last of the arguments `argnums`. So by
    default the call is `(x, vector, *args)`, which is what `scipy.optimize.minimize` wants of its `hessp`.

    >>> ndx.hvp(lambda x: (x**3).sum())(ndx.array([1.0, 2.0]), ndx.array([1.0, 10.0])).tolist()
    [6.0, 120.0]
    """
    choice, gradient = _Choice(function, argnums), grad(function, argnums)

    def run(*args: Any, **kwargs: Any) -> Any:
        if len(args) < 2:
            raise TypeError(
                "the function that hvp gives takes the arguments, and a vector after the chosen ones"
            )
        place = max(choice.positions(len(args) - 1), default=-1) + 1
        primals = (*args[:place], *args[place + 1 :])
        return jvp(lambda *given: gradient(*given, **kwargs), primals, args[place], argnums)[1]

    return run
