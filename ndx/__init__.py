"""Arrays with NumPy's numbers that run fused, vectorised and threaded, and whose memory has an owner."""

import importlib as _importlib
import sys as _sys
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _core

if not hasattr(_core, "NDArray"):  # Python found the folder of its stubs
    raise ImportError(
        f"{__path__[0]} holds ndx's sources, and its core has not been built there. "
        "To use an installed ndx, start Python in another folder; to build this one, run `make build`"
    )

# The core starts once in a process. If ndx is imported anew, Python restores the core but not its families.
_sys.modules.update({each.__name__: each for each in vars(_core).values() if type(each) is type(_core)})

import numpy as _numpy

from . import _array, _clients, _old_paths
from . import lib as lib
from ._base import public as _public
from ._base.devices import *
from ._base.dtypes import *
from ._base.inspection import *
from ._core import NDArray as NDArray
from ._core import ufunc as ufunc
from ._derivatives.collector import *
from ._derivatives.custom import *
from ._derivatives.functions import *
from ._djl.ndindex import *
from ._fuse import *
from ._interop import gates as _gates
from ._interop.advice import Advice as _Advice
from ._interop.pointers import *
from ._io.files import *
from ._memory.scopes import *
from ._ops.conversion import *
from ._ops.creation import *
from ._ops.diagonals import *
from ._ops.elementwise import *
from ._ops.grids import *
from ._ops.indexing import *
from ._ops.joining import *
from ._ops.logic import *
from ._ops.products import *
from ._ops.quantiles import *
from ._ops.ranges import *
from ._ops.rearranging import *
from ._ops.reductions import *
from ._ops.scans import *
from ._ops.sets import *
from ._ops.shapes import *
from ._ops.sorting import *
from ._ops.ufuncs import *
from ._runtime.controls import *

__version__ = "0.1.0"
ndarray = NDArray

_array.install()
_DUNDERS = ("__array_api_version__", "__array_namespace_info__", "__version__")
_names = [each for each in globals() if each[0] != "_" or each in _DUNDERS]
_gates.gate_functions(_names, globals(), _numpy)
_public.name_publicly(_names, globals(), __name__)

# These are imported at first use, which keeps `import ndx` quick.
_SUBMODULES = ("engines", "fft", "linalg", "random", "sparse", "special", "testing")
_FROM_NUMPY = ("ctypeslib", "dtypes", "emath", "exceptions", "ma", "polynomial", "typing")
_NOT_FROM_NUMPY = ("core", "f2py", "test")  # they are about NumPy itself
_LATER = (
    "_ops.calculus", "_ops.convolution", "_ops.einsum", "_ops.histograms", "_ops.nans", "_ops.statistics",
    "_interop.adapter", "_interop.bridged", "_interop.shared",
)  # fmt: skip
_OWN_LATER = ("NDArrayAdapter", "UNSUPPORTED_MSG", "UnsupportedOperation")  # the others have NumPy's names

if _TYPE_CHECKING:
    from numpy import ctypeslib as ctypeslib
    from numpy import dtypes as dtypes
    from numpy import emath as emath
    from numpy import exceptions as exceptions
    from numpy import ma as ma
    from numpy import polynomial as polynomial
    from numpy import typing as typing

    from . import engines as engines
    from . import fft as fft
    from . import linalg as linalg
    from . import random as random
    from . import sparse as sparse
    from . import special as special
    from . import testing as testing
    from ._interop.adapter import *
    from ._interop.bridged import *
    from ._interop.shared import *
    from ._ops.calculus import *
    from ._ops.convolution import *
    from ._ops.einsum import *
    from ._ops.histograms import *
    from ._ops.nans import *
    from ._ops.statistics import *

    bfloat16: type[_numpy.generic]
else:

    def _import_the_rest() -> None:
        for home in _LATER:
            module = _importlib.import_module(f"{__name__}.{home}")
            if module.__all__[0] not in globals():
                found = {name: getattr(module, name) for name in module.__all__} | {"__name__": __name__}
                _gates.gate_functions(module.__all__, found, _numpy)
                _public.name_publicly(module.__all__, found, __name__)
                globals().update(found)

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _importlib.import_module(f"{__name__}.{name}")
        if name in _FROM_NUMPY:
            return getattr(__import__("numpy", fromlist=[name]), name)
        if name == "bfloat16":
            return _core.arrays.dtype(name).type
        if name == "__all__":
            return [each for each in __dir__() if not each.startswith("_")]
        if name.startswith("_"):
            raise AttributeError(f"module 'ndx' has no attribute {name!r}")
        if name not in _OWN_LATER and (name not in _numpy.__all__ or name in _NOT_FROM_NUMPY):
            raise AttributeError(_Advice(name))
        _import_the_rest()
        from ._interop import bridged

        return globals()[name] if name in globals() else bridged.from_numpy(name)

    def __dir__() -> list[str]:
        _import_the_rest()
        return sorted(
            {
                *(each for each in globals() if each[0] != "_"),
                *_DUNDERS,
                *_SUBMODULES,
                *_FROM_NUMPY,
                "bfloat16",
            }
        )


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext ndx` calls: it adds the magics `%ndx`, `%%ndx_scope` and `%ndx_memory` to `shell`."""
    from ._clients.ipython_magics import install

    install(shell)


_clients.install()
_old_paths.install()
