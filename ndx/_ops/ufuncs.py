"""The engine's elementwise operations by name, which type checkers and editors need spelled out."""

from typing import TYPE_CHECKING

from .._core import ufuncs as _ufuncs

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2",
    "arctanh", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_invert",
    "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "cbrt", "ceil",
    "conj", "conjugate", "copysign", "cos", "cosh", "divide", "equal", "exp", "exp2", "expm1", "floor",
    "floor_divide", "fmax", "fmin", "fmod", "gcd", "greater", "greater_equal", "hypot", "invert", "isfinite",
    "isinf", "isnan", "lcm", "left_shift", "less", "less_equal", "log", "log1p", "log2", "log10", "logaddexp",
    "logical_and", "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "mod", "multiply",
    "negative", "nextafter", "not_equal", "positive", "pow", "power", "reciprocal", "remainder",
    "right_shift", "rint", "sign", "signbit", "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh",
    "true_divide", "trunc",
]  # fmt: skip

if TYPE_CHECKING:
    (
        abs, acos, acosh, add, asin, asinh, atan, atan2, atanh, bitwise_and, bitwise_invert,
        bitwise_left_shift, bitwise_or, bitwise_right_shift, bitwise_xor, cbrt, ceil, conj, copysign, cos,
        cosh, divide, equal, exp, exp2, expm1, floor, floor_divide, fmax, fmin, fmod, gcd, greater,
        greater_equal, hypot, isfinite, isinf, isnan, lcm, less, less_equal, log, log10, log1p, log2,
        logaddexp, logical_and, logical_not, logical_or, logical_xor, maximum, minimum, multiply, negative,
        nextafter, not_equal, positive, pow, reciprocal, remainder, rint, sign, signbit, sin, sinh, sqrt,
        square, subtract, tan, tanh, trunc,
    ) = _ufuncs.values()  # fmt: skip
else:
    globals().update({name: _ufuncs[name] for name in __all__ if name in _ufuncs})

# NumPy's spellings.
absolute = abs
arccos = acos
arccosh = acosh
arcsin = asin
arcsinh = asinh
arctan = atan
arctan2 = atan2
arctanh = atanh
bitwise_not = bitwise_invert
conjugate = conj
invert = bitwise_invert
left_shift = bitwise_left_shift
mod = remainder
power = pow
right_shift = bitwise_right_shift
true_divide = divide
