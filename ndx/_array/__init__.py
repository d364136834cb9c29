"""The methods of NDArray that are written in Python: a class for each family, copied onto the C type.

Type checkers see them as base classes, so each method annotates `self` as NDArray.
"""

from types import FunctionType

import numpy as np

from .. import _core
from .._base.help import LazyDoc
from .._base.public import add_members
from .._interop import gates as _gates
from . import scalars, shortcuts
from .arithmetic import ArithmeticMethods
from .conversion import ConversionMethods
from .display import DisplayMethods
from .encoding import EncodingMethods
from .fourier import FourierMethods
from .gate import GateMethods
from .gradients import GradientsMethods
from .indexing import IndexingMethods
from .layout import LayoutMethods
from .lifetime import LifetimeMethods
from .products import ProductsMethods
from .protocols import ProtocolsMethods
from .reductions import ReductionsMethods
from .shape import ShapeMethods
from .sorting import SortingMethods
from .sparse import SparseMethods
from .ufunc import UfuncMethods


class Methods(
    ArithmeticMethods,
    ConversionMethods,
    DisplayMethods,
    EncodingMethods,
    FourierMethods,
    GradientsMethods,
    IndexingMethods,
    LayoutMethods,
    LifetimeMethods,
    ProductsMethods,
    ProtocolsMethods,
    ReductionsMethods,
    ShapeMethods,
    SortingMethods,
    SparseMethods,
):
    """Every family."""


# NumPy's would change only its own view of the array, or NumPy computes them anyway.
_NOT_NUMPYS = frozenset({
    "byteswap", "choose", "dump", "dumps", "getfield", "resize", "setfield", "setflags", "to_device",
    "tofile", "view",
})  # fmt: skip


def install() -> None:
    shortcuts.declare()
    add_members(_core.NDArray, *Methods.__bases__)
    add_members(_core.ufunc, UfuncMethods)
    add_members(_core.Gate, GateMethods)
    for function in _core.ufuncs.values():  # the op table has the Array API's names: pow, acos
        function.__name__ = function.__qualname__ = (function._theirs or function).__name__
    scalars.install()
    operations = {
        name
        for family in set(Methods.__bases__) - {GradientsMethods, LifetimeMethods}
        for name, member in vars(family).items()
        if isinstance(member, FunctionType) and not name.startswith("__")
    }
    shared = {name for name in operations - _NOT_NUMPYS if hasattr(np.ndarray, name)}
    _gates.gate_methods(_core.NDArray, shared, lambda array: array)
    _gates.gate_methods(_core.NDArray, operations - shared)
    _gates.gate_methods(_core.ufunc, ("accumulate", "at", "outer", "reduce"), lambda ufunc: ufunc._theirs)
    for kind in _core.ufunc, _core.Gate, _core.StaticGate:
        kind.__doc__ = LazyDoc(kind)  # type: ignore[assignment]
