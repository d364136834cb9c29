"""Arithmetic, elementwise functions, comparison and logic. A name that ends in `i` works in place."""

from __future__ import annotations

import numpy as np

from .._base.public import name_methods
from .._base.typing import ArrayLike
from .._core import NDArray, ufuncs
from .._core import arrays as _arrays
from .._djl.extended import ExtendedOperations
from .._ops import elementwise, logic
from .._ops import ufuncs as _ufuncs
from .patterns import binary, binary_in_place, unary, unary_in_place


@name_methods
class ArithmeticMethods:
    add = binary(_ufuncs.add)
    sub = binary(_ufuncs.subtract)
    mul = binary(_ufuncs.multiply)
    div = binary(_ufuncs.divide)
    mod = binary(_ufuncs.remainder)
    pow = binary(_ufuncs.pow)
    maximum = binary(_ufuncs.maximum)
    minimum = binary(_ufuncs.minimum)
    atan2 = binary(_ufuncs.atan2)
    xlogy = binary(ufuncs["xlogy"])

    addi = binary_in_place(_ufuncs.add)
    subi = binary_in_place(_ufuncs.subtract)
    muli = binary_in_place(_ufuncs.multiply)
    divi = binary_in_place(_ufuncs.divide)
    modi = binary_in_place(_ufuncs.remainder)
    powi = binary_in_place(_ufuncs.pow)
    negi = unary_in_place(_ufuncs.negative)
    signi = unary_in_place(_ufuncs.sign)

    neg = unary(_ufuncs.negative)
    sign = unary(_ufuncs.sign)
    abs = unary(_ufuncs.abs)
    square = unary(_ufuncs.square)
    sqrt = unary(_ufuncs.sqrt)
    cbrt = unary(_ufuncs.cbrt)
    floor = unary(_ufuncs.floor)
    ceil = unary(_ufuncs.ceil)
    trunc = unary(_ufuncs.trunc)
    exp = unary(_ufuncs.exp)
    log = unary(_ufuncs.log)
    log2 = unary(_ufuncs.log2)
    log10 = unary(_ufuncs.log10)
    sin = unary(_ufuncs.sin)
    cos = unary(_ufuncs.cos)
    tan = unary(_ufuncs.tan)
    sinh = unary(_ufuncs.sinh)
    cosh = unary(_ufuncs.cosh)
    tanh = unary(_ufuncs.tanh)
    asin = unary(_ufuncs.asin)
    acos = unary(_ufuncs.acos)
    atan = unary(_ufuncs.atan)
    asinh = unary(_ufuncs.asinh)
    acosh = unary(_ufuncs.acosh)
    atanh = unary(_ufuncs.atanh)
    to_degrees = unary(elementwise.degrees)
    to_radians = unary(elementwise.radians)
    erf = unary(ufuncs["erf"])
    erfinv = unary(ufuncs["erfinv"])
    gammaln = unary(ufuncs["gammaln"])
    is_nan = unary(_ufuncs.isnan)
    is_infinite = unary(_ufuncs.isinf)

    eq = binary(_ufuncs.equal)
    neq = binary(_ufuncs.not_equal)
    gt = binary(_ufuncs.greater)
    gte = binary(_ufuncs.greater_equal)
    lt = binary(_ufuncs.less)
    lte = binary(_ufuncs.less_equal)
    logical_and = binary(_ufuncs.logical_and)
    logical_or = binary(_ufuncs.logical_or)
    logical_xor = binary(_ufuncs.logical_xor)
    logical_not = unary(_ufuncs.logical_not)

    def conj(self: NDArray) -> NDArray:
        """The complex conjugate; a real array is returned as it is."""
        return _ufuncs.conj(self) if self.dtype.kind == "c" else self

    conjugate = conj

    clip = elementwise.clip
    round = elementwise.round

    def shape_equals(self: NDArray, other: ArrayLike) -> bool:
        """Whether `other` has the same shape."""
        return self.shape == (other if isinstance(other, NDArray) else _arrays.asarray(other, None)).shape

    def content_equals(self: NDArray, other: ArrayLike) -> bool:
        """Whether an array has the same dtype, shape and values, or a number equals every element."""
        if isinstance(other, (int, float, complex, np.generic)):
            return bool(_ufuncs.equal(self, other).all())
        if isinstance(other, NDArray) and other.dtype.kind == "U":
            return False
        array = _arrays.asarray(other, None)
        return logic.array_equal(self, array) and self.dtype == array.dtype

    def all_close(
        self: NDArray, other: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
    ) -> bool:
        """Whether the shapes are equal, and `ndx.allclose(self, other, rtol, atol, equal_nan)` holds."""
        return self.shape_equals(other) and logic.allclose(self, other, rtol, atol, equal_nan)

    def get_nd_array_internal(self: NDArray) -> ExtendedOperations:
        """The extended operations, bound to this array: reversed arithmetic, activations and a few more."""
        return ExtendedOperations(self)
