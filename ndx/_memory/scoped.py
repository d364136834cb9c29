"""The `scoped` decorator, for each of the four kinds of function."""

from __future__ import annotations

import functools
import sys
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, TypeAlias, TypeVar, overload

from .._base.ownership import Limit, hand_over, parse_limit
from .._core import scopes as _scopes
from .._core.scopes import Scope

_F = TypeVar("_F", bound=Callable[..., Any])
_T = TypeVar("_T")
_Function: TypeAlias = Callable[..., Any]
_Opener: TypeAlias = Callable[[], Scope]


def _keep(scope: Scope, result: _T) -> _T:
    return hand_over(scope, result, scope.parent or scope, True)


def _wrap_function(function: _Function, open_scope: _Opener) -> _Function:
    def run(*args: Any, **kwargs: Any) -> Any:
        with open_scope() as scope:
            return _keep(scope, function(*args, **kwargs))

    return run


def _wrap_coroutine(function: _Function, open_scope: _Opener) -> _Function:
    async def run(*args: Any, **kwargs: Any) -> Any:
        with open_scope() as scope:
            return _keep(scope, await function(*args, **kwargs))

    return run


# A generator's scope goes under the scope in which it was called for. Under that of its first step, it would
# close with the first turn of a loop that opens a scope for each. What passes through a suspended driver is
# popped from `passing`, so that the driver keeps no array or exception alive.


def _drive(generator: Generator[Any, Any, Any], home: Scope, open_scope: _Opener) -> Generator[Any, Any, Any]:
    with home._visit():
        scope = open_scope()
    visit = scope._visit()
    step: Callable[[Any], Any] = generator.send
    passing: list[Any] = [None]
    try:
        while True:
            try:
                with visit:
                    passing.append(_keep(scope, step(passing.pop())))
            except StopIteration as stop:
                return _keep(scope, stop.value)
            try:
                passing.append((yield passing.pop()))
                step = generator.send
            except BaseException as error:
                passing.append(error)
                step = generator.throw
    finally:
        scope.close()


def _start_unwatched(generator: AsyncGenerator[Any, Any], value: None) -> Any:
    """The first step, hidden from the event loop, which would else close the generator behind its driver."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(value)
    finally:
        sys.set_asyncgen_hooks(*hooks)


async def _drive_async(
    generator: AsyncGenerator[Any, Any], home: Scope, open_scope: _Opener
) -> AsyncGenerator[Any, Any]:
    with home._visit():
        scope = open_scope()
    visit = scope._visit()
    step: Callable[[Any], Any] = functools.partial(_start_unwatched, generator)
    passing: list[Any] = [None]
    try:
        while True:
            try:
                with visit:
                    passing.append(_keep(scope, await step(passing.pop())))
            except StopAsyncIteration:
                return
            try:
                passing.append((yield passing.pop()))
                step = generator.asend
            except BaseException as error:
                passing.append(error)
                step = generator.athrow
    finally:
        scope.close()


def _wrap_generator(function: _Function, open_scope: _Opener, drive: _Function) -> _Function:
    def run(*args: Any, **kwargs: Any) -> Any:
        return drive(function(*args, **kwargs), _scopes.innermost(), open_scope)

    return run


@overload
def scoped(function: _F, /, *, name: str | None = None, limit: Limit | None = None) -> _F: ...
@overload
def scoped(*, name: str | None = None, limit: Limit | None = None) -> Callable[[_F], _F]: ...
def scoped(function: Any = None, /, *, name: str | None = None, limit: Limit | None = None) -> Any:
    """Run each call of `function`, plain or a coroutine's, in a new scope, and keep what it returns.

    A generator, plain or asynchronous, has one scope until it ends. What it yields is kept, and it steps out
    of the scope at each `yield`. `@scoped(name=..., limit=...)` passes those to the scope, which is otherwise
    named after the function.

    >>> @ndx.scoped(limit="1MB")
    ... def total(n):
    ...     return ndx.arange(n).sum()
    >>> int(total(4))
    6
    """
    import inspect

    nbytes = None if limit is None else parse_limit(limit)
    if function is None:
        return functools.partial(scoped, name=name, limit=nbytes)
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(scoped(function.__func__, name=name, limit=nbytes))
    if not callable(function):
        raise TypeError(f"scoped: needs a function, got {type(function).__name__}")

    def is_kind(test: Callable[[object], bool]) -> bool:
        return test(function) or test(type(function).__call__)

    open_scope = functools.partial(Scope, name or getattr(function, "__qualname__", None), nbytes)
    if is_kind(inspect.isgeneratorfunction):
        run = _wrap_generator(function, open_scope, _drive)
    elif is_kind(inspect.isasyncgenfunction):
        run = _wrap_generator(function, open_scope, _drive_async)
    elif is_kind(inspect.iscoroutinefunction):
        run = _wrap_coroutine(function, open_scope)
    else:
        run = _wrap_function(function, open_scope)
    return functools.wraps(function)(run)
