"""Walks through tuples, lists, dicts and dataclasses, in which arguments and results hold their arrays."""

from collections.abc import Callable, Iterator, Set
from typing import Any

from .._core import NDArray


def reachable(obj: object) -> Iterator[object]:
    """`obj` and all that it holds through tuples, lists, dict values and dataclass fields."""
    seen: dict[int, object] = {}  # holds the containers, so that no id is used twice
    waiting: list[Any] = [obj]
    while waiting:
        item = waiting.pop()
        yield item
        if isinstance(item, NDArray) or id(item) in seen:
            continue
        inside: list[Any] = []
        if isinstance(item, (tuple, list)):
            inside += item
        elif isinstance(item, dict):
            inside += item.values()
        if fields := getattr(type(item), "__dataclass_fields__", None):
            inside += [getattr(item, name, None) for name in fields]
        if inside:
            seen[id(item)] = item
            waiting += reversed(inside)


def map_leaves(function: Callable[[Any], Any], tree: Any, dull: Set[type] = frozenset()) -> Any:
    """Applies `function` inside tuples, lists, dicts and dataclasses. What does not change is not rebuilt.

    A sequence whose items all have `dull` types is passed over, which is far quicker.
    """
    if isinstance(tree, tuple | list):
        if dull and dull >= set(map(type, tree)):
            return tree
        items = [map_leaves(function, item, dull) for item in tree]
        if all(new is old for new, old in zip(items, tree, strict=True)):
            return tree
        if isinstance(tree, list):
            return items
        return tree._make(items) if hasattr(tree, "_make") else tuple(items)
    if isinstance(tree, dict):
        fields = tree
    elif hasattr(type(tree), "__dataclass_fields__"):
        fields = {name: getattr(tree, name, None) for name in tree.__dataclass_fields__}
    else:
        return function(tree)
    changed = {key: new for key, old in fields.items() if (new := map_leaves(function, old, dull)) is not old}
    if not changed:
        return tree
    import copy

    result = copy.copy(tree)
    for key, new in changed.items():
        (type(tree).__setitem__ if isinstance(tree, dict) else object.__setattr__)(result, key, new)
    return result


def leaves(tree: Any, dull: Set[type] = frozenset()) -> list[Any]:
    """All that `map_leaves` would apply its function to."""
    found: list[Any] = []

    def note(leaf: Any) -> Any:
        found.append(leaf)
        return leaf

    map_leaves(note, tree, dull)
    return found
