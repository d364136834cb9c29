"""NumPy's names beyond the Array API standard. They are imported together, when the first is used."""

from .._interop import bridged, shared
from .._interop.bridged import *
from .._interop.shared import *
from . import einsum as _einsum
from . import grids, nans, numerics, stacking
from . import statistics as summaries
from .einsum import *
from .grids import *
from .nans import *
from .numerics import *
from .stacking import *
from .statistics import *

__all__: list[str] = []
__all__ += bridged.__all__
__all__ += _einsum.__all__
__all__ += grids.__all__
__all__ += nans.__all__
__all__ += numerics.__all__
__all__ += shared.__all__
__all__ += stacking.__all__
__all__ += summaries.__all__
