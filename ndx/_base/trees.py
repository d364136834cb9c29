"""The walker of tuples, lists, dicts and dataclasses, in which arguments and results hold their arrays.

A container may hold itself. One whose items all have `dull` types is passed over, which is far quicker.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

ATOMS: frozenset[type] = frozenset({bool, int, float, complex, str, bytes, type(None)})
_BUILT_IN = (tuple, list, dict)


def _fields(node: Any) -> list[Any]:
    return [getattr(node, name, None) for name in getattr(type(node), "__dataclass_fields__", ())]


def parts(node: Any) -> Any:
    """The sequence of what a container holds, and None for a leaf."""
    if isinstance(node, _BUILT_IN):
        return list(node.values()) if isinstance(node, dict) else node
    return _fields(node) if hasattr(type(node), "__dataclass_fields__") else None


def reachable(tree: Any, dull: frozenset[type] = ATOMS, inside: Callable[[Any], Any] = parts) -> list[Any]:
    """`tree` and all that is `inside` it, at any depth. Each container is entered once."""
    found, entered, waiting = [], set(), [tree]
    while waiting:
        found.append(node := waiting.pop())
        if (held := inside(node)) is not None and id(node) not in entered:
            entered.add(id(node))
            if type(node) not in _BUILT_IN and issubclass(type(node), _BUILT_IN):  # it may be a dataclass too
                waiting += _fields(node)
            if not dull.issuperset(map(type, held)):
                waiting += reversed(held)
    return found


def leaves(tree: Any, dull: frozenset[type] = frozenset()) -> list[Any]:
    """All in `tree` that is no container."""
    return [node for node in reachable(tree, dull) if parts(node) is None]


def _blank(node: Any) -> Any:
    """A container like `node` that can be filled later."""
    import copy

    return [] if isinstance(node, list) else copy.copy(node)


def _rebuilt(node: Any, held: Iterable[Any], items: list[Any], blank: Any) -> Any:
    """A container like `node`, with `items` in place of what that has `held`."""
    if blank is None and isinstance(node, (tuple, list)):
        if hasattr(node, "_make"):  # a named tuple, or an NDList
            return node._make(items)
        return items if isinstance(node, list) else tuple(items)
    result: Any = blank if blank is not None else node.copy() if type(node) is dict else _blank(node)
    if isinstance(node, list):
        result += items
        return result
    is_dict = isinstance(node, dict)
    for key, old, new in zip(node if is_dict else node.__dataclass_fields__, held, items, strict=True):
        if new is not old:
            (type(node).__setitem__ if is_dict else object.__setattr__)(result, key, new)
    return result


def map_leaves(
    function: Callable[[Any], Any],
    tree: Any,
    dull: frozenset[type] = ATOMS,
    *,
    fresh: bool = False,
    cycles: bool = True,
) -> Any:
    """`tree` with `function` applied to its leaves.

    A container that does not change is not rebuilt. One that holds itself is, and holds its new self; without
    `cycles` it is a RecursionError. With `fresh` nothing is dull, and every plain list and dict is new.
    """
    return _mapped(tree, function, dull, fresh, cycles, {})


def _mapped(
    node: Any, function: Callable[[Any], Any], dull: frozenset[type], fresh: bool, cycles: bool, path: Any
) -> Any:
    """`path` has the id of each container around `node`, with its blank once a cycle has needed one."""
    if (held := parts(node)) is None:
        return function(node)
    if not fresh and dull.issuperset(map(type, held)):
        return node
    if (key := id(node)) in path:
        if not cycles:
            raise RecursionError(f"a {type(node).__name__} holds itself")
        if path[key] is None:
            path[key] = _blank(node)
        return path[key]
    if not isinstance(node, tuple):  # which cannot be filled later, and so is entered again
        path[key] = None
    items = [_mapped(item, function, dull, fresh, cycles, path) for item in held]
    blank = path.pop(key, None)
    if not (fresh and type(node) in (list, dict)) and all(map(operator.is_, items, held)):
        return node
    return _rebuilt(node, held, items, blank)
