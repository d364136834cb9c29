"""What scopes, collectors and operations written in Python share of the rules of ownership."""

from __future__ import annotations

import functools
import gc
import math
import operator
import os
import re
from collections.abc import Callable
from types import FrameType, FunctionType, ModuleType
from typing import TYPE_CHECKING, ParamSpec, SupportsIndex, TypeAlias, TypeVar

from .._core import NDArray
from .._core import scopes as _scopes
from .trees import reachable

if TYPE_CHECKING:
    from .._core.scopes import Scope

Limit: TypeAlias = SupportsIndex | float | str

_P = ParamSpec("_P")
_T = TypeVar("_T")

_MOST_BYTES = 2**63 - 2
_SIZE = r"(?ai)\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgtp])(i?))?b?\s*"


def parse_limit(limit: Limit) -> int:
    """Bytes, from a number or from text such as "512MB" (powers of 1000) or "1.5 GiB" (powers of 1024)."""
    nbytes: float
    if isinstance(limit, str):
        if not (match := re.fullmatch(_SIZE, limit)):
            raise ValueError(f'a limit is a number of bytes or a size such as "512MB", not {limit!r}')
        number, prefix, binary = match.groups()
        unit = (1024 if binary else 1000) ** (1 + "kmgtp".index(prefix.lower())) if prefix else 1
        whole, _, fraction = number.partition(".")
        nbytes = int(whole + fraction) * unit // 10 ** len(fraction)
    elif isinstance(limit, float):
        nbytes = limit
    elif isinstance(limit, bool) or not hasattr(limit, "__index__"):
        raise TypeError(f'a limit is a number of bytes or a size such as "512MB", not {type(limit).__name__}')
    else:
        nbytes = operator.index(limit)
    if not nbytes >= 0:
        raise ValueError(f"a limit must be zero or more, not {limit}")
    return math.floor(min(nbytes, _MOST_BYTES))


def referents(obj: object) -> list[object]:
    """`obj` and all that it refers to, short of what belongs to the program: modules, classes and frames."""
    found, seen = [obj], {id(obj)}
    for item in found:
        if type(item) is FunctionType:
            inside: list[object] = [item.__closure__, item.__defaults__, item.__kwdefaults__]
        else:
            inside = [] if issubclass(type(item), (type, ModuleType, FrameType)) else gc.get_referents(item)
        for each in inside:
            if id(each) not in seen:
                seen.add(id(each))
                found.append(each)
    return found


def hand_over(scope: Scope, obj: _T, heir: Scope, deep: bool) -> _T:
    """Moves to `heir` what `scope` owns in `obj`; with `deep`, also what its descendants own."""
    for item in (obj,) if obj is None or isinstance(obj, NDArray) else reachable(obj):
        scope._hand_over(item, heir, deep)
    return obj


def composite(operation: Callable[_P, _T]) -> Callable[_P, _T]:
    """Makes an operation of several ndx calls own its result as a single call would.

    With no scope entered, a result belongs with the first operand that has an owner. An operation needs this
    if its result does not flow from its operands in order, as when it fills a fresh array; or if it can give
    a scalar, which a capped owner allows, by way of arrays, which it does not.
    """

    @functools.wraps(operation)
    def run(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        owner = _scopes.inherited_owner((*args, *kwargs.values()) if kwargs else args)
        if owner is None:
            return operation(*args, **kwargs)
        if owner._is_capped:
            with owner.new_sub_manager() as spare:
                return hand_over(spare, operation(*args, **kwargs), owner, False)
        with owner._visit():
            return operation(*args, **kwargs)

    return run


def transient(operation: Callable[_P, _T]) -> Callable[_P, _T]:
    """Lets an operation that returns no array make some on the way, though their owner is capped."""

    @functools.wraps(operation)
    def run(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        owner = _scopes.inherited_owner(args) or _scopes.innermost()
        if owner.parent is None:
            return operation(*args, **kwargs)
        with owner.new_sub_manager():
            return operation(*args, **kwargs)

    return run


_scopes.configure(os.path.join(os.path.dirname(os.path.dirname(__file__)), ""), parse_limit)
