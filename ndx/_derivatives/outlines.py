"""Takes a tree of arrays apart into its leaves and its outline, and puts it together around other leaves."""

from collections.abc import Callable, Iterable
from typing import Any

from .._base.trees import map_leaves
from .._core import NDArray


def _mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """A copy of `tree`, with `function` applied to all its leaves but the Nones."""
    return map_leaves(lambda leaf: None if leaf is None else function(leaf), tree, fresh=True)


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


def split_arrays(
    tree: Any, is_array: Callable[[Any], bool] = lambda leaf: isinstance(leaf, NDArray)
) -> tuple[list[Any], Callable[[Iterable[Any]], Any]]:
    """The arrays in `tree`, by default ndx's, and a function that rebuilds it around others."""
    leaves, outline = flattened(tree)
    others = [NDArray if is_array(leaf) else leaf for leaf in leaves]
    arrays = [leaf for leaf in leaves if is_array(leaf)]

    def around(new: Iterable[Any]) -> Any:
        remaining = iter(new)
        return refilled(outline, [next(remaining) if leaf is NDArray else leaf for leaf in others])

    return arrays, around
