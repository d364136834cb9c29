"""The table of shortcuts: common forms of a call that the gate gives straight to a primitive.

A shortcut applies when the parameters that it leaves out have their defaults, and the others are plain: dense
arrays, Python's numbers, None, strings, types, ufuncs, and nests of those. The primitive must then do just
what the function would, or return NotImplemented having done nothing. csrc/python/interop/shortcut.c takes
them.
"""

from collections.abc import Callable
from types import NoneType
from typing import Any

from .._core import NDArray
from .._core import arrays as _arrays
from .._core import contents as _contents
from .._core import formulas as _formulas
from .._core import indexing as _indexing
from .._core import manipulation as _manipulation
from .._core import products as _products
from .._core import reductions as _reductions
from .._core import shortcuts as _shortcuts
from .._core import sorting as _sorting
from .._ops import (
    conversion,
    creation,
    diagonals,
    elementwise,
    indexing,
    joining,
    products,
    rearranging,
    reductions,
    scans,
    sets,
    shapes,
    sorting,
)
from .conversion import ConversionMethods
from .indexing import IndexingMethods
from .products import ProductsMethods
from .shape import ShapeMethods
from .ufunc import UfuncMethods

_HAS_STAR = 4  # among the flags of code
_UNUSED = -1


class Text(str):
    """A string that is an argument of the primitive as it stands, and not the name of a parameter."""

    __slots__ = ()


def shortcut(
    function: Any, primitive: Callable[..., Any], /, *arguments: Any, **types: tuple[type, ...]
) -> None:
    """`arguments` are the primitive's: names of parameters, or constants. `types` narrows what is plain.

    A starred parameter stands for its one argument, or for the tuple of several. A function's shortcuts are
    tried in the order that they were declared.
    """
    code = function.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    defaults = dict(zip(names[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1], strict=False))
    defaults.update(function.__kwdefaults__ or {})
    places = {name: place for place, name in enumerate(arguments) if type(name) is str}
    parameters = [
        (
            name if k >= code.co_posonlyargcount else NotImplemented,
            defaults.get(name, NotImplemented),
            types.get(name),
            places.pop(name, _UNUSED),
        )
        for k, name in enumerate(names)
    ]
    starred = places.pop(code.co_varnames[len(names)], _UNUSED) if code.co_flags & _HAS_STAR else _UNUSED
    if places:
        raise TypeError(f"{function.__name__} has no parameters {list(places)}")
    given = [defaults.get(each, NotImplemented) if type(each) is str else each for each in arguments]
    description = primitive, tuple(given), tuple(parameters), code.co_argcount, starred
    function._shortcuts = (*getattr(function, "_shortcuts", ()), description)


def declare() -> None:
    """Before the functions go behind the gate."""
    shortcut(conversion.asarray, _shortcuts.same_array, "obj")
    shortcut(conversion.asarray, _arrays.asarray, "obj", "dtype")
    shortcut(conversion.array, _arrays.copied, "obj", "dtype")
    shortcut(conversion.copy, _arrays.copied, "x", None)
    shortcut(conversion.asanyarray, _shortcuts.same_array, "a")
    shortcut(conversion.ascontiguousarray, _shortcuts.same_contiguous, "a")

    shortcut(creation.empty, _arrays.empty, "shape", "dtype")
    shortcut(creation.zeros, _arrays.zeros, "shape", "dtype")
    shortcut(creation.ones, _arrays.full, "shape", 1.0, "dtype")
    shortcut(creation.full, _arrays.full, "shape", "fill_value", "dtype")
    shortcut(creation.empty_like, _shortcuts.like, "x", "dtype", None)
    shortcut(creation.zeros_like, _shortcuts.like, "x", "dtype", False)
    shortcut(creation.ones_like, _shortcuts.like, "x", "dtype", True)
    shortcut(creation.full_like, _shortcuts.like, "x", "dtype", "fill_value", fill_value=(bool, int, float))

    shortcut(diagonals.diagonal, _manipulation.diagonal, "x", "offset", "axis1", "axis2")
    shortcut(diagonals.fill_diagonal, _shortcuts.fill_diagonal, "a", "val")

    shortcut(
        elementwise.clip,
        _formulas.clip,
        "x",
        "min",
        "max",
        min=(float, NoneType, NDArray),
        max=(float, NoneType, NDArray),
    )
    shortcut(elementwise.round, _formulas.round, "x", "decimals")

    shortcut(indexing.take, _shortcuts.take, "x", "indices", "axis", x=(NDArray,), indices=(NDArray,))
    shortcut(indexing.take_along_axis, _indexing.take_along_axis, "x", "indices", "axis", axis=(int,))
    shortcut(indexing.nonzero, _indexing.nonzero, "x")
    shortcut(indexing.argwhere, _indexing.argwhere, "x")
    shortcut(indexing.flatnonzero, _indexing.flatnonzero, "x")
    shortcut(indexing.copyto, _shortcuts.copyto, "dst", "src", "where")

    shortcut(joining.concat, _manipulation.concat, "arrays", "axis", None, arrays=(list, tuple), axis=(int,))
    shortcut(joining.stack, _manipulation.stack, "arrays", "axis", None, arrays=(list, tuple), axis=(int,))
    shortcut(joining.append, _shortcuts.append, "arr", "values", arr=(NDArray,))
    shortcut(joining.delete, _shortcuts.delete, "arr", "obj", arr=(NDArray,), obj=(int,))

    shortcut(products.matmul, _products.matmul, "x1", "x2")
    shortcut(products.dot, _shortcuts.dot, "a", "b", a=(NDArray,), b=(NDArray,))

    shortcut(rearranging.tile, _manipulation.tile, "x", "reps")
    shortcut(
        rearranging.repeat, _shortcuts.repeat, "x", "repeats", "axis", x=(NDArray,), repeats=(int, NDArray)
    )

    shortcut(reductions.sum, _reductions.sum, "x", "axis", "keepdims", "dtype")
    shortcut(reductions.prod, _reductions.prod, "x", "axis", "keepdims", "dtype")
    shortcut(reductions.mean, _reductions.mean, "x", "axis", "keepdims", "dtype")
    shortcut(reductions.var, _reductions.var, "x", "axis", "keepdims", "dtype", "ddof")
    shortcut(reductions.std, _reductions.std, "x", "axis", "keepdims", "dtype", "ddof")
    shortcut(reductions.max, _reductions.max, "x", "axis", "keepdims")
    shortcut(reductions.min, _reductions.min, "x", "axis", "keepdims")
    shortcut(reductions.argmax, _reductions.argmax, "x", "axis", "keepdims", axis=(int, NoneType))
    shortcut(reductions.argmin, _reductions.argmin, "x", "axis", "keepdims", axis=(int, NoneType))
    shortcut(reductions.any, _reductions.any, "x", "axis", "keepdims")
    shortcut(reductions.all, _reductions.all, "x", "axis", "keepdims")
    shortcut(reductions.count_nonzero, _formulas.count_nonzero, "x", "axis", "keepdims")

    shortcut(scans.cumsum, _sorting.cumulative_sum, "x", "axis", "dtype", False)
    shortcut(scans.cumprod, _sorting.cumulative_prod, "x", "axis", "dtype", False)

    shortcut(sets.bincount, _sorting.bincount, "x", "weights", "minlength", x=(NDArray,))

    shortcut(shapes.reshape, _shortcuts.reshape, "x", "shape", True)
    shortcut(shapes.reshape, _arrays.reshape, "x", "shape", shapes.IF_NEEDED)
    shortcut(shapes.ravel, _shortcuts.reshape, "x", -1, False)
    shortcut(shapes.ravel, _shortcuts.ravel, "x")
    shortcut(shapes.permute_dims, _arrays.permute_dims, "x", "axes")
    shortcut(shapes.swapaxes, _shortcuts.swapaxes, "x", "axis1", "axis2", axis1=(int,), axis2=(int,))
    shortcut(shapes.moveaxis, _arrays.moveaxis, "x", "source", "destination")
    shortcut(shapes.expand_dims, _manipulation.expand_dims, "x", "axis")
    shortcut(shapes.squeeze, _shortcuts.squeeze, "x")
    shortcut(shapes.squeeze, _manipulation.squeeze, "x", "axis")
    shortcut(shapes.broadcast_to, _arrays.broadcast_to, "x", "shape")

    shortcut(sorting.sort, _sorting.sort, "x", "axis", "descending")
    shortcut(sorting.argsort, _sorting.argsort, "x", "axis", "descending")
    shortcut(sorting.searchsorted, _sorting.searchsorted, "x1", "x2", False, None)

    shortcut(ConversionMethods.copy, _arrays.copy_as, "self", None, Text("C"))
    shortcut(ConversionMethods.astype, _shortcuts.cast, "self", "dtype", Text("K"))
    shortcut(ConversionMethods.tobytes, _shortcuts.tobytes, "self")
    shortcut(ConversionMethods.tobytes, _contents.tobytes, "self", False)

    shortcut(IndexingMethods.fill, _shortcuts.fill, "self", "value")
    shortcut(IndexingMethods.take, _shortcuts.take, "self", "indices", "axis", indices=(NDArray,))

    shortcut(ProductsMethods.dot, _shortcuts.dot, "self", "other", other=(NDArray,))

    shortcut(ShapeMethods.reshape, _shortcuts.reshape, "self", "shape", True)
    shortcut(ShapeMethods.reshape, _arrays.reshape, "self", "shape", shapes.IF_NEEDED)
    shortcut(ShapeMethods.flatten, _arrays.reshape, "self", -1, shapes.ALWAYS)
    shortcut(ShapeMethods.transpose, _arrays.permute_dims, "self", None)
    shortcut(ShapeMethods.transpose, _arrays.permute_dims, "self", "axes")
    shortcut(ShapeMethods.repeat, _shortcuts.repeat, "self", "repeats", "axis", repeats=(int, NDArray))

    shortcut(UfuncMethods.reduce, _shortcuts.reduce, "self", "array", "axis")
    shortcut(UfuncMethods.accumulate, _shortcuts.accumulate, "self", "array", "axis")
