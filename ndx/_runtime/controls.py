"""Asking the lazy engine to compute, and setting it up."""

import os
import sys

import numpy as np

from .._base.arguments import PLAIN_TYPES
from .._base.trees import leaves
from .._base.typing import ArrayLike
from .._core import COMPILER
from .._core import engine as _engine
from .._core import products as _products
from .explain import explain

__all__ = ["explain", "get_num_threads", "set_num_threads", "show_config", "wait", "wait_all"]


def wait(*arrays: ArrayLike) -> None:
    """Computes `arrays` together, so that the work they share is done once.

    They may be inside tuples, lists, dicts and dataclasses.

    >>> x = ndx.linspace(0, 1, 1_000_000)
    >>> low, high = x.min(), x.max()
    >>> ndx.wait(low, high)
    >>> low.is_pending, high.is_pending
    (False, False)
    """
    if len(arrays) == 1 and type(arrays[0]) in PLAIN_TYPES:
        _engine.wait_for(arrays[0])
    else:
        _engine.wait(leaves(arrays))


def wait_all() -> None:
    """Computes every pending array."""
    _engine.wait_all()


def set_num_threads(count: int) -> None:
    """Lets a large operation use `count` threads, up to 96. No result depends on it."""
    _engine.set_num_threads(count)


def get_num_threads() -> int:
    """How many threads a large operation may use. By default, as many as this process has processors."""
    return _engine.get_num_threads()


def show_config() -> None:
    """Prints what ndx was built with, and what it chose on this machine."""
    facts = {
        "ndx": sys.modules["ndx"].__version__,
        "Python": sys.version.split()[0],
        "NumPy": np.__version__,
        "compiler": COMPILER,
        "instruction set": f"{_engine.chosen_isa()} (this CPU has {', '.join(_engine.supported_isas())})",
        "threads": get_num_threads(),
        "BLAS": _products.blas_config(),
    }
    for name, value in facts.items():
        print(f"{name:17}{value}")


def _read_environment() -> None:
    threads = os.environ.get("NDX_NUM_THREADS", "").strip()
    if threads and not (threads.isdecimal() and int(threads) > 0):
        raise ValueError(f"NDX_NUM_THREADS={threads}: expected a positive whole number")
    if threads:
        set_num_threads(int(threads))
    # Dask, joblib and their like share a machine among their worker processes by setting this.
    elif (share := os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()).isdecimal():
        set_num_threads(min(int(share) or sys.maxsize, get_num_threads()))
    if os.environ.get("NDX_JIT") == "0":
        _engine.tune("jit_work", sys.maxsize)


_read_environment()
