"""Takes a tree of arrays apart into its leaves and its outline, and puts it together around other leaves."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .._base.arguments import PLAIN_TYPES
from .._base.trees import map_leaves
from .._core import NDArray
from .._djl.ndlist import NDList


class _Named(list[Any]):
    """What stands for an NDList while its items are not ndx arrays."""

    names: list[str | None]


def _named(items: list[Any], names: list[str | None]) -> list[Any]:
    if not all(isinstance(x, NDArray) for x in items):
        stand_in = _Named(items)
        stand_in.names = names
        return stand_in
    for x, name in zip(items, names, strict=True):
        if name is not None:
            x.name = name
    return NDList(items)


def _mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """Applies `function` to all but the Nones in tuples, lists, dicts and dataclasses."""
    kind = type(tree)
    if kind in PLAIN_TYPES or tree is ...:
        return function(tree)
    if kind is list or kind is tuple:
        return kind([_mapped(function, item) for item in tree])
    if kind is dict:
        return {key: _mapped(function, item) for key, item in tree.items()}
    if isinstance(tree, NDList | _Named):
        names = tree.names if isinstance(tree, _Named) else [x.name for x in tree]
        return _named([function(item) for item in tree], names)
    return map_leaves(lambda leaf: None if leaf is None else function(leaf), tree)


def flattened(tree: Any) -> tuple[list[Any], Any]:
    """The leaves of `tree`, and its outline: the same containers with `...` for each leaf."""
    found: list[Any] = []

    def take(leaf: Any) -> Any:
        found.append(leaf)
        return ...

    return found, _mapped(take, tree)


def leaves_of(tree: Any) -> list[Any]:
    return flattened(tree)[0]


def refilled(outline: Any, leaves: Iterable[Any]) -> Any:
    remaining = iter(leaves)
    return _mapped(lambda _: next(remaining), outline)


def matching(outline: Any, tree: Any, what: str) -> list[Any]:
    """The item of `tree` for each leaf of `outline`. A None stands for all the leaves below it."""
    if outline is None:
        return []
    if tree is None:
        return [None] * len(leaves_of(outline))
    if outline is ...:
        return [tree]
    if isinstance(outline, tuple | list):
        if not isinstance(tree, tuple | list) or len(tree) != len(outline):
            raise TypeError(f"{what} must be a tuple or list of length {len(outline)}")
        pairs: Iterable[tuple[Any, Any]] = zip(outline, tree, strict=True)
    elif isinstance(outline, dict):
        if not isinstance(tree, dict) or tree.keys() != outline.keys():
            raise TypeError(f"{what} must be a dict with the keys {list(outline)}")
        pairs = ((outline[key], tree[key]) for key in outline)
    else:
        pairs = ((getattr(outline, name), getattr(tree, name)) for name in outline.__dataclass_fields__)
    return [leaf for part, given in pairs for leaf in matching(part, given, what)]


def _replacing(leaves: Sequence[Any], arrays: Iterable[Any]) -> list[Any]:
    """`leaves`, with the next of `arrays` in each place that is marked for one."""
    remaining = iter(arrays)
    return [next(remaining) if leaf is NDArray else leaf for leaf in leaves]


def split_arrays(tree: Any) -> tuple[list[NDArray], Callable[[Iterable[Any]], Any]]:
    """The ndx arrays in `tree`, and a function that rebuilds it around others."""
    leaves, outline = flattened(tree)
    others = [NDArray if isinstance(leaf, NDArray) else leaf for leaf in leaves]
    arrays = [leaf for leaf in leaves if isinstance(leaf, NDArray)]
    return arrays, lambda new: refilled(outline, _replacing(others, new))
