"""%ndx, %%ndx_scope and %ndx_memory."""

import argparse
import ast
import shlex
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.display import display

from .._base.ownership import parse_limit
from .._fuse import check, profile
from .._memory.scopes import Scope, report
from .ipython_cells import fusing, is_fusing, set_fusing


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}")

    def parse_line(self, line: str) -> argparse.Namespace:
        try:
            return self.parse_args(shlex.split(line, comments=True))
        except ValueError as error:
            self.error(str(error))


def _limit(word: str) -> int:
    try:
        return parse_limit(word)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from None


def _name(word: str) -> str:
    if not word.isidentifier():
        raise argparse.ArgumentTypeError(f"{word!r} is not the name of a variable")
    return word


def _new_scope(shell: Any, limit: int | None) -> Scope:
    """A scope remembers its caller's place. Made this way, that is the cell, and not a line of IPython's."""
    code = compile("Scope('%%ndx_scope', limit)", f"In[{shell.displayhook.prompt_count}]", "eval")
    scope: Scope = eval(code, {"Scope": Scope, "limit": limit})
    return scope


def _run(shell: Any, cell: str) -> None:
    """Runs a cell and shows its last value now. Unlike `shell.run_cell`, it lets an error stop a notebook."""
    source = "\n" + shell.transform_cell(cell)  # the magic has the first line
    filename = shell.compile.cache(source, shell.displayhook.prompt_count)
    body = shell.transform_ast(shell.compile.ast_parse(source, filename)).body
    shown = (
        body
        and isinstance(body[-1], ast.Expr)
        and not shell.displayhook.semicolon_at_end_of_expression(source)
    )
    last = [body.pop()] if shown else []
    codes = (
        shell.compile(ast.Module(body, []), filename, "exec"),
        shell.compile(ast.Interactive(last), filename, "single"),
    )
    for code in codes:
        exec(code, shell.user_global_ns, shell.user_ns)


def install(shell: Any) -> None:
    def ndx(line: str, cell: str | None = None) -> None:
        """Run NumPy code fused, with no change to it.

        %ndx on        fuse every later cell, and your own functions that it calls
        %ndx off       run cells as they are
        %ndx           say which it is
        %%ndx profile  run this cell fused, and show where the time went, what fused, and what to change
        %%ndx check    run this cell fused, while NumPy repeats each fused operation to compare
        """
        parser = _Parser(prog="%ndx" if cell is None else "%%ndx", add_help=False)
        if cell is None:
            parser.add_argument("state", choices=["on", "off"], nargs="?")
            if state := parser.parse_line(line).state:
                set_fusing(shell, state == "on")
            else:
                print("on" if is_fusing(shell) else "off")
            return
        parser.add_argument("tool", choices=["profile", "check"])
        tool = profile() if parser.parse_line(line).tool == "profile" else check()
        try:
            with fusing(shell), tool:
                _run(shell, cell)
        except KeyboardInterrupt:  # a long run has its findings so far
            display(tool)
            raise
        display(tool)

    def ndx_scope(line: str, cell: str) -> None:
        """Run the cell in a scope, and free its arrays at the end, even those that `Out` or a variable names.

        Usage: %%ndx_scope [--limit 2GB] [--keep x y]

        --limit  the most memory that the cell's arrays may take
        --keep   variables whose arrays stay open, also inside tuples, lists, dicts and dataclasses
        """
        parser = _Parser(prog="%%ndx_scope", add_help=False)
        parser.add_argument("--limit", type=_limit)
        parser.add_argument("--keep", type=_name, nargs="+", action="extend", default=[])
        options = parser.parse_line(line)
        with _new_scope(shell, options.limit) as scope:
            try:
                _run(shell, cell)
            finally:
                scope.keep([shell.user_ns.get(name) for name in options.keep])
        if missing := [name for name in options.keep if name not in shell.user_ns]:
            parser.error(f"cannot keep {', '.join(missing)}: no such variable")

    def ndx_memory(line: str) -> str:
        """Show the memory that ndx holds, scope by scope.

        Usage: %ndx_memory [how many of each scope's largest arrays to list]
        """
        parser = _Parser(prog="%ndx_memory", add_help=False)
        parser.add_argument("largest", type=int, nargs="?", default=5)
        return report(parser.parse_line(line).largest)

    shell.register_magic_function(ndx, "line_cell")
    shell.register_magic_function(ndx_scope, "cell")
    shell.register_magic_function(ndx_memory, "line")
