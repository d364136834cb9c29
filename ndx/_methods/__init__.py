"""The methods of NDArray that are written in Python: a class for each family, copied onto the C type.

Type checkers see them as base classes, so each method annotates `self` as NDArray.
"""

from .. import _core
from .arithmetic import ArithmeticMethods
from .conversion import ConversionMethods
from .display import DisplayMethods
from .encoding import EncodingMethods
from .fourier import FourierMethods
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


def install() -> None:
    for family in (*Methods.__bases__, UfuncMethods):
        for name, member in vars(family).items():
            if hasattr(member, "__get__") and name not in ("__dict__", "__weakref__"):
                setattr(_core.ufunc if family is UfuncMethods else _core.NDArray, name, member)
