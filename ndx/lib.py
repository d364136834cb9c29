"""The part of `numpy.lib` that programs use: `ndx.lib.stride_tricks`."""

import sys

from ._everyday import stride_tricks

__all__ = ["stride_tricks"]

# The folder of this name holds OpenBLAS and is no package, so the submodule is registered as os.path is.
sys.modules[f"{__name__}.stride_tricks"] = stride_tricks
