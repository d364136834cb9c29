"""The types of what ndx's functions return, and `stride_tricks`. Any other name is that of `numpy.lib`."""

import sys

import numpy as np

from ._array.flat import Flat
from ._array.layout import Flags
from ._base.dtypes import FloatInfo, IntInfo
from ._base.public import publish
from ._core import SCALAR_TYPES
from ._djl.extended import ExtendedOperations
from ._memory.report import Report
from ._ops import windows as stride_tricks
from ._ops.grids import Grid, Joiner
from ._ops.sets import UniqueAllResult, UniqueCountsResult, UniqueInverseResult
from ._runtime.explain import Explanation, Pass

__all__ = [
    "Explanation", "ExtendedOperations", "Flags", "Flat", "FloatInfo", "Grid", "IntInfo", "Joiner", "Pass",
    "Report", "UniqueAllResult", "UniqueCountsResult", "UniqueInverseResult", "stride_tricks",
]  # fmt: skip

# The folder of this name holds OpenBLAS and is no package, so the submodule is registered as os.path is.
stride_tricks.__name__ = f"{__name__}.stride_tricks"
sys.modules[stride_tricks.__name__] = stride_tricks
publish(vars(stride_tricks))
globals().update({kind.__name__: kind for kind in SCALAR_TYPES.values()})  # for pickle
publish(globals())


def __getattr__(name: str) -> object:
    if name.startswith("_") or not hasattr(np.lib, name):
        raise AttributeError(f"module 'ndx.lib' has no attribute {name!r}")
    return getattr(np.lib, name)
