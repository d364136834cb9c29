"""What a loop of rewritten code needs to be compiled later: its site, and at the top of its body, a *shell*.

    for x in site[items]:
        if -site:                        # it is hot
            for () in site.run:          # compiled code runs here, and stops for each step of Python's
                match site.step:
                    case 0: break
                    case 5: a statement
                    case 6:
                        if a condition: site.go_on
                    case 7: site.iterable = an inner loop's iterable
                    case 8:
                        for its target in site.item: site.go_on
            else:
                continue
            break
        ...

So whatever is not compiled, or fails, is done by the loop's own frame, with its own variables and at its own
line.
"""

import ast
import struct
from collections.abc import Callable
from typing import Any

from ..._core.loops import Site
from ..._rewriting.following import is_interruption
from ..._rewriting.marks import Marks, changed, in_scope, new
from .graph import BEGIN, BROKEN, NEXT, RUN, TEST, Graph, Node, Unsupported

_PAUSES = ast.Yield, ast.YieldFrom, ast.Await
_LOAD, _STORE = ast.Load(), ast.Store()


class Loop:
    """A site's compiler, and what the profile is told of the loop."""

    def __init__(self, tree: Any, declared: frozenset[str]) -> None:
        self.line: int = tree.lineno
        self.declared = declared  # `global`
        self.graph: Graph | None = None
        self.refusal = ""
        self.left_to_python: dict[int, str] = {}  # why, by line
        self.compiling_seconds = 0.0
        self._compiler: Any = None

    def state(self, was_hot: bool, has_rested: bool) -> str:
        if self.refusal:
            return f"not compiled, because {self.refusal}"
        if has_rested:
            return "compiled, but mostly left to Python, as that did not pay"
        return "compiled" if was_hot else "not compiled, because it was short or had large work"

    def __call__(self, run: Any, node: int) -> Any:
        compiler, self._compiler = self._compiler, None  # any exception may leave it with half-made code
        try:
            from .compiler import Compiler

            compiler = compiler or Compiler(self, run.frame.f_code)
            programs = compiler.add_entry(run, node)
            self._compiler = compiler
            return programs
        except (RecursionError, MemoryError):
            raise
        except Unsupported as error:
            self.refusal = str(error)
        except Exception as error:  # the program must run all the same
            if is_interruption(error):
                raise
            self.refusal = f"the compiler failed: {error!r}"
        return None


class Shells:
    """Those of one tree."""

    def __init__(self, marks: Marks, light: Callable[[Any], Any], may_pause: bool) -> None:
        self._marks, self._light, self._may_pause = marks, light, may_pause
        self._sites: dict[Any, Site] = {}
        self.declared: frozenset[str] = frozenset()

    def add(self, tree: Any, body: list[Any]) -> ast.expr:
        """Puts a shell in a loop's rewritten body, and returns its site."""
        loop = Loop(tree, self.declared)
        try:
            if type(tree) is ast.While and tree.orelse:
                raise Unsupported("it is a `while` with an `else`")
            if self._may_pause and any(
                type(each) in _PAUSES for each in in_scope(tree.body + [tree] * (type(tree) is ast.While))
            ):
                raise Unsupported("it yields or awaits")
            loop.graph = Graph(tree)
        except Unsupported as error:
            loop.refusal = str(error)
        nodes = loop.graph.nodes if loop.graph else []
        first = body[0]
        is_gauge = type(first) is ast.If and first.orelse and self._marks.is_asked(first.test)
        numbers = [n for each in nodes for n in (each.kind, each.next.index, each.other.index, each.weight)]
        inner = {each.loops[1] for each in nodes if len(each.loops) == 2}
        self._sites[tree] = made = Site(
            loop,
            tuple(self._sites[each] for each in inner),
            struct.pack(f"{len(numbers)}i", *numbers),
            bytes(len(each.loops) for each in nodes),
            loop.graph.first.index if loop.graph else 0,
            type(tree) is ast.For and type(tree.target) is not ast.Name,  # it may run any code
            bool(is_gauge),
        )
        site = self._marks.placeholder(made, tree)
        hot = new(ast.UnaryOp, tree, op=ast.USub(), operand=site)
        shell = self._shell(tree, site, nodes) if nodes else [new(ast.Pass, tree)]
        (first.body if is_gauge else body).insert(0, new(ast.If, tree, test=hot, body=shell, orelse=[]))
        return site

    def _shell(self, tree: Any, site: ast.expr, nodes: list[Node]) -> list[ast.stmt]:
        cases = [
            ast.match_case(
                new(ast.MatchValue, tree, value=new(ast.Constant, tree, value=node.index)), None, [step]
            )
            for node in reversed(nodes)
            if (step := self._step(node, site))
        ]
        steps = new(ast.Match, tree, subject=_member(site, "step", tree), cases=cases)
        nothing, again = new(ast.Tuple, tree, elts=[], ctx=_STORE), new(ast.Continue, tree)
        run = new(
            ast.For, tree, target=nothing, iter=_member(site, "run", tree), body=[steps], orelse=[again]
        )
        return [run, new(ast.Break, tree)]

    def _step(self, node: Node, site: ast.expr) -> Any:
        tree = node.tree
        if node.kind == RUN:
            return self._light(tree)
        if node.kind == BEGIN:
            return new(
                ast.Assign,
                tree,
                targets=[_member(site, "iterable", tree, _STORE)],
                value=self._light(tree.iter),
            )
        if node.kind == TEST or (node.kind == NEXT and len(node.loops) > 1):
            # Not as a bare expression, whose value an interactive shell would be given.
            go_on = new(
                ast.If, tree, test=_member(site, "go_on", tree), body=[new(ast.Pass, tree)], orelse=[]
            )
            if node.kind == TEST:
                return new(ast.If, tree, test=self._light(tree.test), body=[go_on], orelse=[])
            item = _member(site, "item", tree)
            return changed(tree, target=self._light(tree.target), iter=item, body=[go_on], orelse=[])
        return node.kind == BROKEN and new(ast.Break, tree)


def _member(site: ast.expr, name: str, at: Any, context: ast.expr_context = _LOAD) -> ast.expr:
    """On the first line of `at` alone, since Python places an attribute at its last."""
    node = new(ast.Attribute, at, value=site, attr=name, ctx=context)
    node.end_lineno, node.end_col_offset = node.lineno, node.col_offset + len(name)
    return node
