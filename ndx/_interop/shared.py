"""What ndx shares with NumPy, object for object: dtypes, print options, and small helpers.

So are the functions that the bridge would disturb: those that set its errstate, or read their caller's names.
"""

# ruff: noqa: F403, F405
from typing import TYPE_CHECKING

import numpy as np

from .stand_ins import stand_ins

__all__ = [
    "False_", "True_", "bmat", "broadcast", "byte", "bytes_", "cdouble", "character", "complexfloating",
    "csingle", "datetime64", "double", "dtype", "errstate", "euler_gamma", "flexible", "floating", "generic",
    "get_printoptions", "getbufsize", "geterr", "geterrcall", "half", "index_exp", "inexact", "int_", "intc",
    "integer", "intp", "issubdtype", "iterable", "long", "longlong", "ndindex", "nditer", "number", "object_",
    "poly1d", "printoptions", "promote_types", "s_", "set_printoptions", "setbufsize", "seterr", "seterrcall",
    "short", "signedinteger", "single", "str_", "timedelta64", "ubyte", "uint", "uintc", "uintp", "ulong",
    "ulonglong", "unsignedinteger", "ushort", "void",
]  # fmt: skip

if TYPE_CHECKING:
    from numpy import *
else:
    globals().update({name: getattr(np, name) for name in __all__})

# So that `isinstance(x.sum(), ndx.floating)` holds, as it does in NumPy.
_KINDS = (generic, number, integer, signedinteger, unsignedinteger, inexact, floating, complexfloating)
globals().update(stand_ins("ndx", _KINDS))
