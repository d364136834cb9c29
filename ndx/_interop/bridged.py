"""The rarely used functions that NumPy computes for ndx, over the bridge. `__all__` is the list of them."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import numpy as np

from .._base import help as _help
from . import bridge as _bridge

__all__ = [
    "apply_along_axis", "apply_over_axes", "array2string", "array_equiv", "array_repr", "array_str",
    "asarray_chkfinite", "bartlett", "base_repr", "binary_repr", "bitwise_count", "blackman", "choose",
    "common_type", "ediff1d", "einsum_path", "extract", "float_power", "format_float_positional",
    "format_float_scientific", "frexp", "fromfile", "fromstring", "gcd", "genfromtxt", "geomspace", "hamming",
    "hanning", "histogram_bin_edges", "i0", "interp", "intersect1d", "isfortran", "kaiser", "lcm", "ldexp",
    "lexsort", "loadtxt", "logaddexp2", "mask_indices", "matvec", "may_share_memory", "min_scalar_type",
    "modf", "nanpercentile", "nanquantile", "packbits", "piecewise", "place", "poly", "polyadd", "polyder",
    "polydiv", "polyfit", "polyint", "polymul", "polysub", "putmask", "real_if_close", "require", "rollaxis",
    "roots", "savetxt", "setdiff1d", "setxor1d", "shares_memory", "sort_complex", "spacing", "trim_zeros",
    "union1d", "unpackbits", "unwrap", "vander", "vecmat", "vectorize",
]  # fmt: skip


@functools.cache
def from_numpy(name: str, home: Any = np) -> Any:
    """What a module of NumPy's has under that name: a function over the bridge, anything else as it is."""

    def missing(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{name} is computed by NumPy, and NumPy {np.__version__} lacks it")

    theirs = getattr(home, name, missing)
    if isinstance(theirs, type) or not callable(theirs):
        return theirs
    bridged = _bridge.over(theirs)
    bridged.__module__ = home.__name__.replace("numpy", "ndx")
    bridged.__name__ = bridged.__qualname__ = name
    bridged.__doc__ = _help.bridged(f"{home.__name__}.{name}", theirs)
    return bridged


def require(a: Any, dtype: Any = None, requirements: Any = None, **options: Any) -> Any:
    """`numpy.require(a, dtype, requirements)`, computed by NumPy on a view of `a`."""
    flags = [flag.upper() for flag in requirements or ()]
    others = [flag for flag in flags if flag not in ("O", "OWNDATA")]  # a view never owns its memory
    x = _bridge.call(np.require, (a, dtype, others), options)
    return x if others == flags or x.flags.owndata else x.copy("A")


class vectorize(np.vectorize):
    """`numpy.vectorize`: NumPy calls `pyfunc` for each element, and the result is an ndx array."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return _bridge.call(super().__call__, args, kwargs)


apply_along_axis = from_numpy("apply_along_axis")
apply_over_axes = from_numpy("apply_over_axes")
array2string = from_numpy("array2string")
array_equiv = from_numpy("array_equiv")
array_repr = from_numpy("array_repr")
array_str = from_numpy("array_str")
asarray_chkfinite = from_numpy("asarray_chkfinite")
bartlett = from_numpy("bartlett")
base_repr = from_numpy("base_repr")
binary_repr = from_numpy("binary_repr")
bitwise_count = from_numpy("bitwise_count")
blackman = from_numpy("blackman")
choose = from_numpy("choose")
common_type = from_numpy("common_type")
ediff1d = from_numpy("ediff1d")
einsum_path = from_numpy("einsum_path")
extract = from_numpy("extract")
float_power = from_numpy("float_power")
format_float_positional = from_numpy("format_float_positional")
format_float_scientific = from_numpy("format_float_scientific")
frexp = from_numpy("frexp")
fromfile = from_numpy("fromfile")
fromstring = from_numpy("fromstring")  # whose signature NumPy has only in its docstring
fromstring.__signature__ = inspect.signature(lambda string, dtype=float, count=-1, *, sep, like=None: None)
gcd = from_numpy("gcd")
genfromtxt = from_numpy("genfromtxt")
geomspace = from_numpy("geomspace")
hamming = from_numpy("hamming")
hanning = from_numpy("hanning")
histogram_bin_edges = from_numpy("histogram_bin_edges")
i0 = from_numpy("i0")
interp = from_numpy("interp")
intersect1d = from_numpy("intersect1d")
isfortran = from_numpy("isfortran")
kaiser = from_numpy("kaiser")
lcm = from_numpy("lcm")
ldexp = from_numpy("ldexp")
lexsort = from_numpy("lexsort")
loadtxt = from_numpy("loadtxt")
logaddexp2 = from_numpy("logaddexp2")
mask_indices = from_numpy("mask_indices")
matvec = from_numpy("matvec")
may_share_memory = from_numpy("may_share_memory")
min_scalar_type = from_numpy("min_scalar_type")
modf = from_numpy("modf")
nanpercentile = from_numpy("nanpercentile")
nanquantile = from_numpy("nanquantile")
packbits = from_numpy("packbits")
piecewise = from_numpy("piecewise")
place = from_numpy("place")
poly = from_numpy("poly")
polyadd = from_numpy("polyadd")
polyder = from_numpy("polyder")
polydiv = from_numpy("polydiv")
polyfit = from_numpy("polyfit")
polyint = from_numpy("polyint")
polymul = from_numpy("polymul")
polysub = from_numpy("polysub")
putmask = from_numpy("putmask")
real_if_close = from_numpy("real_if_close")
rollaxis = from_numpy("rollaxis")
roots = from_numpy("roots")
savetxt = from_numpy("savetxt")
setdiff1d = from_numpy("setdiff1d")
setxor1d = from_numpy("setxor1d")
shares_memory = from_numpy("shares_memory")
sort_complex = from_numpy("sort_complex")
spacing = from_numpy("spacing")
trim_zeros = from_numpy("trim_zeros")
union1d = from_numpy("union1d")
unpackbits = from_numpy("unpackbits")
unwrap = from_numpy("unwrap")
vander = from_numpy("vander")
vecmat = from_numpy("vecmat")
