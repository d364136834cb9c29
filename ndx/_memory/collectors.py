"""MXNet's NDArrayCollector. Each use of a collector is a scope in the owner tree."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import ParamSpec, Self, TypeVar

from .._base.ownership import hand_over
from .._base.trees import reachable
from .._core import NDArray
from .._core.scopes import Scope

_P = ParamSpec("_P")
_T = TypeVar("_T")


def _home(scope: Scope) -> Scope:
    """Where arrays go when they leave a collector: only the innermost collects, so not to another."""
    while scope._is_collector and scope.parent:
        scope = scope.parent
    return scope


class Collector:
    """Collects the arrays made inside `with collector:` or `collector.with_scope(fn)`.

    Get one from `Collector.auto()` or `Collector.manual()`. Only the innermost collector or scope collects.
    An array that a collector does not close belongs to the scope around it.

    >>> with ndx.Collector.auto():
    ...     x = ndx.ones(3)
    >>> x.is_released
    True
    """

    __slots__ = ("__weakref__", "_auto", "_held", "_uses")

    def __init__(self, *, auto: bool = True) -> None:
        self._auto = auto
        self._held: dict[int, NDArray] = {}  # by id, from the uses that have ended
        self._uses: dict[Scope, list[NDArray]] = {}  # each with the arrays that only the collector holds

    @classmethod
    def auto(cls) -> Self:
        """A collector that closes its arrays at the end of each use. Like a scope, it holds them weakly."""
        return cls(auto=True)

    @classmethod
    def manual(cls) -> Self:
        """A collector that holds its arrays from one use to the next, until `clear()`, and closes none."""
        return cls(auto=False)

    def _begin(self) -> Scope:
        scope = Scope().__enter__()
        self._uses[scope] = []
        scope._collect_into(None if self._auto else self._uses[scope])
        return scope

    def _end(self, scope: Scope) -> None:
        scope._step_out()
        arrays = [] if self._auto else list(scope)
        self._held.update({id(x): x for x in arrays})
        scope._collect_into(None)
        del self._uses[scope]
        hand_over(scope, arrays, _home(scope), False)
        if self._auto or not scope._children():  # a manual collector closes no manager either
            scope.close()

    def __enter__(self) -> Self:
        self._begin()
        return self

    def __exit__(self, *exception: object) -> None:
        uses = list(self._uses)[::-1]  # other tasks may be using the collector too
        if uses:
            self._end(next((scope for scope in uses if scope._is_entered), uses[0]))

    def with_scope(self, function: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Call `function(*args, **kwargs)` and collect the arrays that it makes but does not return."""
        scope = self._begin()
        try:
            result = hand_over(scope, function(*args, **kwargs), _home(scope), True)
            if self._held:
                for item in reachable(result):
                    self._held.pop(id(item), None)
            return result
        finally:
            self._end(scope)

    def _arrays(self) -> list[NDArray]:
        in_use = {id(x): x for scope in list(self._uses) for x in scope}
        return list((self._held | in_use).values())

    @property
    def size(self) -> int:
        """How many distinct arrays it has collected."""
        return len(self._arrays())

    def __len__(self) -> int:
        return self.size

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[NDArray]:
        return iter(self._arrays())

    def foreach(self, function: Callable[[NDArray], object], /) -> None:
        """Call `function` on each array collected so far."""
        for x in self._arrays():
            function(x)

    def clear(self) -> None:
        """Forget the arrays collected so far, and close none of them."""
        for scope, rescued in list(self._uses.items()):
            hand_over(scope, list(scope), _home(scope), False)
            rescued.clear()
        self._held.clear()

    def __repr__(self) -> str:
        return f"<ndx.Collector: {'auto' if self._auto else 'manual'}, size {self.size}>"
