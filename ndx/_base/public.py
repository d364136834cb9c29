"""Gives what is public its public name, which help, tracebacks and pickle go by."""

from collections.abc import Iterable
from types import FunctionType
from typing import Any, TypeVar

from .._core import Gate, ufunc

_Class = TypeVar("_Class", bound=type)
_NAMED = (FunctionType, Gate, type)


def _name(thing: Any, module: str, name: str) -> None:
    """Something that has several public names keeps the first."""
    if isinstance(thing, _NAMED) and thing.__module__.startswith("ndx._"):
        thing.__module__, thing.__qualname__ = module, name


def name_publicly(names: Iterable[str], namespace: dict[str, Any], module: str) -> None:
    """Makes `module` the home of these, and of the methods of the classes among them."""
    for name in names:
        _name(thing := namespace[name], module, name)
        if type(thing) is ufunc:
            vars(thing)["__module__"] = module
        elif isinstance(thing, type) and (thing.__module__, thing.__qualname__) == (module, name):
            for kind in thing, *(base for base in thing.__bases__ if base.__module__.startswith("ndx._")):
                for key, member in vars(kind).items():
                    if key[0] != "_" and type(member) is not Gate:  # which has its name
                        _name(getattr(member, "__func__", member), module, f"{name}.{key}")


def name_methods(cls: _Class) -> _Class:
    """Gives each method that a function made the name that it has in this class."""
    for name, member in vars(cls).items():
        if isinstance(member, FunctionType) and "<locals>" in member.__qualname__:
            member.__name__, member.__qualname__ = name, f"{cls.__name__}.{name}"
            member.__module__ = cls.__module__
            member.__code__ = member.__code__.replace(co_name=name)
    return cls


def add_members(kind: type, *families: type) -> None:
    """Copies to a type of the core's the methods and properties that are written in those classes."""
    for family in families:
        for name, member in vars(family).items():
            if hasattr(member, "__get__") and name not in ("__dict__", "__weakref__"):
                setattr(kind, name, member)


def publish(namespace: dict[str, Any]) -> None:
    """Ends a public module: its `__all__` is all that `dir` shows, and lives there."""
    name_publicly(namespace["__all__"], namespace, namespace["__name__"])
    namespace["__dir__"] = namespace["__all__"].copy
