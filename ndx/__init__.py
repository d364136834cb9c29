"""Arrays with NumPy's numbers that run fused, vectorised and threaded, and whose memory has an owner."""

import importlib as _importlib
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _clients, _methods
from ._core import NDArray as NDArray
from ._creation import *
from ._dtypes import *
from ._elementwise import *
from ._engine import *
from ._foreign import *
from ._fuse import *
from ._gradients import *
from ._indexing import *
from ._inspection import *
from ._manipulation import *
from ._ndindex import *
from ._products import *
from ._scans import *
from ._scopes import *
from ._sets import *
from ._sorting import *
from ._statistics import *
from ._ufuncs import *

__version__ = "0.1.0"

_methods.install()

# These are imported at first use, which keeps `import ndx` quick.
_SUBMODULES = ("engines", "fft", "linalg", "random", "special")
_HOMES = dict.fromkeys(("NDArrayAdapter", "UNSUPPORTED_MSG", "UnsupportedOperation"), "_adapter")

if _TYPE_CHECKING:
    from . import engines as engines
    from . import fft as fft
    from . import linalg as linalg
    from . import random as random
    from . import special as special
    from ._adapter import UNSUPPORTED_MSG as UNSUPPORTED_MSG
    from ._adapter import NDArrayAdapter as NDArrayAdapter
    from ._adapter import UnsupportedOperation as UnsupportedOperation
else:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _importlib.import_module(f"{__name__}.{name}")
        if name in _HOMES:
            return getattr(_importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'ndx' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *_SUBMODULES, *_HOMES})


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext ndx` calls: it adds the magics `%%ndx_scope` and `%ndx_memory`."""
    from ._notebook.magics import install

    install(shell)


_clients.install()
