"""`numpy.lib`: `stride_tricks` is ndx's own, and the rest NumPy's."""

import sys

import numpy as np

from ._ops import windows as stride_tricks

__all__ = ["stride_tricks"]

# The folder of this name holds OpenBLAS and is no package, so the submodule is registered as os.path is.
sys.modules[f"{__name__}.stride_tricks"] = stride_tricks


def __getattr__(name: str) -> object:
    if name.startswith("_") or not hasattr(np.lib, name):
        raise AttributeError(f"module 'ndx.lib' has no attribute {name!r}")
    return getattr(np.lib, name)
