"""The graph of a loop, or of a function that is inlined in one: a node for each step that Python could do."""

import ast
from typing import Any

from ..._rewriting.marks import DEFINITIONS, in_scope

# As in csrc/python/loops/site.c.
(
    BROKEN,  # the loop is over
    LEAVE,  # its iterator is at an end, or a function's statements are
    HEAD,  # a turn starts
    END,  # an inner `for` lets go of its iterator
    RUN,  # a statement
    TEST,  # the condition of an `if` or a `while`
    BEGIN,  # an inner `for` gets its iterator
    NEXT,  # a `for` gets an item
) = range(8)

_MOST_NODES, _MOST_LEVELS = 256, 8
_BLOCKS = ast.Try, ast.TryStar, ast.With, ast.Match
_BARRED = *DEFINITIONS, ast.ClassDef, ast.AsyncFor, ast.AsyncWith
_BARRED_IN_BLOCKS = *_BARRED, ast.Break, ast.Continue, ast.For, ast.While
_NOTHING = ast.Pass, ast.Global, ast.Nonlocal


class Unsupported(Exception):
    """Says why some code is left to Python."""


class Node:
    __slots__ = ("index", "kind", "loops", "next", "other", "tree", "weight")

    def __init__(self, kind: int, tree: Any, loops: tuple[Any, ...], index: int) -> None:
        self.kind, self.tree, self.index = kind, tree, index
        self.loops = loops  # those that are open here
        self.next = self.other = self  # `other` follows a false condition, or the last item
        self.weight = 0


def _weight(tree: Any) -> int:
    """About how many simple operations it has, from the length of its text."""
    lines = tree.end_lineno - tree.lineno
    return int(12 * lines + 8 if lines else (tree.end_col_offset - tree.col_offset) // 5 + 1)


class Graph:
    def __init__(self, root: Any) -> None:
        """`root` is a loop, or the statements of a function."""
        self.nodes: list[Node] = []
        broken, leave = self._add(BROKEN, root, (root,)), self._add(LEAVE, root, (root,))
        if type(root) is list:
            broken.loops = leave.loops = ()
            self.first = self._block(root, leave, broken, broken)
        else:
            head = self._loop(root, (root,), leave if type(root) is ast.For else broken, broken)
            self.first = head.next.next if type(root) is ast.For else head.next

    def _add(self, kind: int, tree: Any, loops: tuple[Any, ...]) -> Node:
        if len(self.nodes) == _MOST_NODES or len(loops) > _MOST_LEVELS:
            raise Unsupported("it is too long or too deep")
        self.nodes.append(Node(kind, tree, loops, len(self.nodes)))
        return self.nodes[-1]

    def _step(self, kind: int, tree: Any, text: Any, head: Node, after: Node) -> Node:
        node = self._add(kind, tree, head.loops)
        node.next, node.weight = after, _weight(text)
        head.weight += node.weight
        return node

    def _loop(self, tree: Any, loops: tuple[Any, ...], ended: Node, broken: Node) -> Node:
        head = self._add(HEAD, tree, loops)
        body = self._block(tree.body, head, broken, head)
        counts = type(tree) is ast.For
        head.next = self._step(
            NEXT if counts else TEST, tree, tree.target if counts else tree.test, head, body
        )
        head.next.other = ended
        return head

    def _inner_loop(self, tree: Any, after: Node, broken: Node, head: Node) -> Node:
        loops, ends = (*head.loops, tree), [self._block(tree.orelse, after, broken, head), after]
        if type(tree) is ast.While:
            return self._loop(tree, loops, *ends)
        for k, following in enumerate(ends):
            ends[k] = self._add(END, tree, loops)
            ends[k].next = following
        return self._step(BEGIN, tree, tree.iter, head, self._loop(tree, loops, *ends))

    def _block(self, block: list[Any], after: Node, broken: Node, head: Node) -> Node:
        for tree in reversed(block):
            kind = type(tree)
            if kind is ast.For or kind is ast.While:
                after = self._inner_loop(tree, after, broken, head)
            elif kind is ast.If:
                other = self._block(tree.orelse, after, broken, head)
                after = self._step(TEST, tree, tree.test, head, self._block(tree.body, after, broken, head))
                after.other = other
            elif kind is ast.Break or kind is ast.Continue:
                after = broken if kind is ast.Break else head
            elif kind in _BARRED:
                raise Unsupported(f"line {tree.lineno} defines a function or a class, or is `async`")
            elif kind in _BLOCKS and any(type(each) in _BARRED_IN_BLOCKS for each in in_scope([tree])):
                raise Unsupported(f"the block at line {tree.lineno} holds a loop, a `break` or a `continue`")
            elif kind not in _NOTHING:
                after = self._step(RUN, tree, tree, head, after)
        return after
