"""Has IPython compile its cells into fused code.

IPython gives each statement of a cell to `shell.compile`, and so do %time and %timeit. That object also
remembers the cells' names and their imports from __future__, so it stays, and only its class changes.
"""

import contextlib
import functools
from collections.abc import Iterator
from types import CodeType
from typing import Any

from .._core import fuse as core
from .._fuse.compiler import rewritten_module


class _Fusing:
    flags: int

    def __call__(self, source: Any, filename: str, symbol: str, **options: Any) -> CodeType:
        code = super().__call__(source, filename, symbol, **options)  # type: ignore[misc]
        return rewritten_module(code, source, symbol, self.flags, wrapped=filename == "<magic-timeit>")


@functools.cache
def _fusing_class(plain: type) -> type:
    return type(plain.__name__, (_Fusing, plain), {})


def is_fusing(shell: Any) -> bool:
    return isinstance(shell.compile, _Fusing)


def set_fusing(shell: Any, on: bool) -> None:
    if on != is_fusing(shell):
        kind: Any = type(shell.compile)
        shell.compile.__class__ = _fusing_class(kind) if on else kind.__bases__[1]
        core.rest_hooks(None if on else shell.user_global_ns)


@contextlib.contextmanager
def fusing(shell: Any) -> Iterator[None]:
    before = is_fusing(shell)
    set_fusing(shell, True)
    try:
        yield
    finally:
        set_fusing(shell, before)
