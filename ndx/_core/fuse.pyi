from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any, Self, final

REWRITTEN: str

@final
class Mark:
    """A constant of rewritten code. `weight` and the words in `flags` make an `ndx_site`.

    `-mark` gives a bool:
        gauge    true for the fused version; before it says false, it leaves no box alive
        barrier  a barrier
        unwind   a barrier, for an exception that is leaving the frame
        finish   runs the deferred writes, as the frame ends

    `mark[value]` gives the value:
        real     as no box
        touch    the same, after a barrier unless it is plain
        escape   the same, after a barrier
        return   as no box, unless the caller takes one
        term     as no box, unless this generator is being summed by a hand
        items    a new list or tuple, with no box in it
        fresh    a new tuple, with no box in it that has become real
        spread   for a generator, an iterator over its first items, one more than the weight, likewise
        unpacked a tuple as it is, and anything else as by `touch`
        each     for a comprehension to iterate, with a barrier before each step unless it is plain
        guarded  the same, with a barrier before each step
        use      in a hand
        update   in a hand, for an augmented assignment
        method   in a hand, for a call of an attribute
        callee   what light code is to call in its place
        operand  in a hand, if it is an ndarray
        hook     a function, which now runs fused wherever it is called from; `mark(value)` does the same
    """

    def __new__(cls, role: str, weight: int, flags: str, /) -> Self: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __neg__(self) -> bool: ...
    def __getitem__(self, value: Any, /) -> Any: ...

@final
class Fused:
    def __new__(cls, target: Callable[..., Any], /) -> Self: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __get__(self, instance: object, owner: type | None = None, /) -> Any: ...

def configure(
    rewriter: Callable[[FunctionType, bool], CodeType | bool | None],
    compute: Callable[[Any], Any],
    reduce: Callable[[Any, Any], Any],
    listens: Callable[[tuple[Any, ...]], bool | None],
    /,
) -> None: ...
def know(function: object, kind: str, detail: str, positional: int, /) -> None: ...
def know_substitute(
    function: object, kind: str, substitute: Callable[..., Any], positional: int, /
) -> None: ...
def vouch(operand: object, theirs: object, /) -> None: ...
def reconsider() -> None: ...
def rest_hooks(namespace: dict[str, Any] | None, /) -> None: ...
def forget_twins(phase: str, info: dict[str, int], /) -> None: ...
def set_threshold(elements: int, /) -> int: ...
def set_patience(turns: int, /) -> int: ...

# The observer is called on the working thread, with one of:
#     "fused", name, size                       the engine took an operation
#     "numpy", name                             it left one on large arrays to NumPy
#     "pass", reason, culprit or None, seconds  pending work ran
#     "original", code, why                     a function could not be rewritten
#     "loop", loop, is_hot, has_rested          a turn of a loop starts, which runs compiled if it is hot
#     "check", function, args, kwargs, result   if `checks`: the engine gave `result` for that call
def observe(observer: Callable[..., object] | None, checks: bool, /) -> None: ...
def get_observer() -> Callable[..., object] | None: ...
