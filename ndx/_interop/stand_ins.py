"""Classes of NumPy's that do not know ndx's arrays, under names that do."""

import contextlib
import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core import NDArray
from .bridge import lent, to_numpy


class _StandIn(type):
    """A class that equals NumPy's, makes its objects, and has its instances. Its subclasses are ordinary."""

    def mro(cls) -> list[type]:
        return super().mro() if _meaning(cls) is cls else [cls, *_meaning(cls).__mro__]

    def __subclasses__(cls) -> list[Any]:
        return type.__subclasses__(_meaning(cls))

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = lent(to_numpy, args, kwargs)
        return type.__call__(_meaning(cls), *args, **kwargs)

    @property
    def __signature__(cls) -> inspect.Signature | None:
        with contextlib.suppress(KeyError, ValueError):  # a subclass, or a class for which NumPy has none
            return inspect.signature(vars(cls)["_theirs"])
        return None

    def __instancecheck__(cls, instance: object) -> bool:
        if isinstance(instance, NDArray) and instance._is_scalar_value:
            return issubclass(instance.dtype.type, cls)
        return type.__instancecheck__(_meaning(cls), instance)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(_meaning(cls), subclass)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is _meaning(cls)

    def __hash__(cls) -> int:
        return type.__hash__(_meaning(cls))


def _meaning(cls: type) -> type:
    meant: type = vars(cls).get("_theirs", cls)
    return meant


def stand_ins(module: str, classes: Iterable[type]) -> dict[str, type]:
    """A stand-in for each class, by name, to be published in `module`."""
    made: dict[str, type] = {}
    for theirs in classes:
        doc = f"NumPy's `{theirs.__name__}`, which here also knows ndx's arrays."
        members = {"_theirs": theirs, "__module__": module, "__doc__": doc}
        # Programs list the scalar types by __subclasses__, so a kind inherits by its mro alone.
        bases = () if issubclass(theirs, np.generic) else (theirs,)
        made[theirs.__name__] = _StandIn(theirs.__name__, bases, members)
    return made
