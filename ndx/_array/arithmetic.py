"""Arithmetic, elementwise functions, comparison and logic. A name that ends in `i` works in place."""

from __future__ import annotations

import numpy as np

from .._base.public import name_methods
from .._base.typing import ArrayLike
from .._core import NDArray, ufuncs
from .._core import arrays as _arrays
from .._djl.extended import ExtendedOperations
from .._ops import elementwise, logic
from .patterns import binary, binary_in_place, unary, unary_in_place


@name_methods
class ArithmeticMethods:
    add = binary(ufuncs["add"])
    sub = binary(ufuncs["subtract"])
    mul = binary(ufuncs["multiply"])
    div = binary(ufuncs["divide"])
    mod = binary(ufuncs["remainder"])
    pow = binary(ufuncs["pow"])
    maximum = binary(ufuncs["maximum"])
    minimum = binary(ufuncs["minimum"])
    atan2 = binary(ufuncs["atan2"])
    xlogy = binary(ufuncs["xlogy"])

    addi = binary_in_place(ufuncs["add"])
    subi = binary_in_place(ufuncs["subtract"])
    muli = binary_in_place(ufuncs["multiply"])
    divi = binary_in_place(ufuncs["divide"])
    modi = binary_in_place(ufuncs["remainder"])
    powi = binary_in_place(ufuncs["pow"])
    negi = unary_in_place(ufuncs["negative"])
    signi = unary_in_place(ufuncs["sign"])

    neg = unary(ufuncs["negative"])
    sign = unary(ufuncs["sign"])
    abs = unary(ufuncs["abs"])
    square = unary(ufuncs["square"])
    sqrt = unary(ufuncs["sqrt"])
    cbrt = unary(ufuncs["cbrt"])
    floor = unary(ufuncs["floor"])
    ceil = unary(ufuncs["ceil"])
    trunc = unary(ufuncs["trunc"])
    exp = unary(ufuncs["exp"])
    log = unary(ufuncs["log"])
    log2 = unary(ufuncs["log2"])
    log10 = unary(ufuncs["log10"])
    sin = unary(ufuncs["sin"])
    cos = unary(ufuncs["cos"])
    tan = unary(ufuncs["tan"])
    sinh = unary(ufuncs["sinh"])
    cosh = unary(ufuncs["cosh"])
    tanh = unary(ufuncs["tanh"])
    asin = unary(ufuncs["asin"])
    acos = unary(ufuncs["acos"])
    atan = unary(ufuncs["atan"])
    asinh = unary(ufuncs["asinh"])
    acosh = unary(ufuncs["acosh"])
    atanh = unary(ufuncs["atanh"])
    to_degrees = unary(elementwise.degrees)
    to_radians = unary(elementwise.radians)
    erf = unary(ufuncs["erf"])
    erfinv = unary(ufuncs["erfinv"])
    gammaln = unary(ufuncs["gammaln"])
    is_nan = unary(ufuncs["isnan"])
    is_infinite = unary(ufuncs["isinf"])

    eq = binary(ufuncs["equal"])
    neq = binary(ufuncs["not_equal"])
    gt = binary(ufuncs["greater"])
    gte = binary(ufuncs["greater_equal"])
    lt = binary(ufuncs["less"])
    lte = binary(ufuncs["less_equal"])
    logical_and = binary(ufuncs["logical_and"])
    logical_or = binary(ufuncs["logical_or"])
    logical_xor = binary(ufuncs["logical_xor"])
    logical_not = unary(ufuncs["logical_not"])

    def conj(self: NDArray) -> NDArray:
        """The complex conjugate; a real array is returned as it is."""
        return ufuncs["conj"](self) if self.dtype.kind == "c" else self

    conjugate = conj

    clip = elementwise.clip
    round = elementwise.round

    def shape_equals(self: NDArray, other: ArrayLike) -> bool:
        """Whether `other` has the same shape."""
        return self.shape == (other if isinstance(other, NDArray) else _arrays.asarray(other, None)).shape

    def content_equals(self: NDArray, other: ArrayLike) -> bool:
        """Whether an array has the same dtype, shape and values, or a number equals every element."""
        if isinstance(other, (int, float, complex, np.generic)):
            return bool(ufuncs["equal"](self, other).all())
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
