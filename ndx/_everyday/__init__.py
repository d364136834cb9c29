"""NumPy's names beyond the Array API standard. They are imported together, when the first is used."""

from . import bridged, contraction, grids, nans, numerics, shared, stacking, summaries
from .bridged import *
from .contraction import *
from .grids import *
from .nans import *
from .numerics import *
from .shared import *
from .stacking import *
from .summaries import *

__all__: list[str] = []
__all__ += bridged.__all__
__all__ += contraction.__all__
__all__ += grids.__all__
__all__ += nans.__all__
__all__ += numerics.__all__
__all__ += shared.__all__
__all__ += stacking.__all__
__all__ += summaries.__all__
