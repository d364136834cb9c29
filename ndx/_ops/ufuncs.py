"""The engine's elementwise operations by name, spelled out so that type checkers and editors see them.

Each has its type given, since the stub of NDArray needs them and a checker may come to that first.
"""

from .._core import ufunc as _ufunc
from .._core import ufuncs as _ufuncs

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "arccos", "arccosh", "arcsin", "arcsinh", "arctan",
    "arctan2", "arctanh", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_invert",
    "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "cbrt", "ceil",
    "conj", "conjugate", "copysign", "cos", "cosh", "divide", "equal", "exp", "exp2", "expm1", "floor",
    "floor_divide", "fmax", "fmin", "fmod", "greater", "greater_equal", "hypot", "invert", "isfinite",
    "isinf", "isnan", "left_shift", "less", "less_equal", "log", "log1p", "log2", "log10", "logaddexp",
    "logical_and", "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "mod", "multiply",
    "negative", "nextafter", "not_equal", "positive", "pow", "power", "reciprocal", "remainder",
    "right_shift", "rint", "sign", "signbit", "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh",
    "true_divide", "trunc",
]  # fmt: skip

abs: _ufunc = _ufuncs["abs"]
acos: _ufunc = _ufuncs["acos"]
acosh: _ufunc = _ufuncs["acosh"]
add: _ufunc = _ufuncs["add"]
asin: _ufunc = _ufuncs["asin"]
asinh: _ufunc = _ufuncs["asinh"]
atan: _ufunc = _ufuncs["atan"]
atan2: _ufunc = _ufuncs["atan2"]
atanh: _ufunc = _ufuncs["atanh"]
bitwise_and: _ufunc = _ufuncs["bitwise_and"]
bitwise_invert: _ufunc = _ufuncs["bitwise_invert"]
bitwise_left_shift: _ufunc = _ufuncs["bitwise_left_shift"]
bitwise_or: _ufunc = _ufuncs["bitwise_or"]
bitwise_right_shift: _ufunc = _ufuncs["bitwise_right_shift"]
bitwise_xor: _ufunc = _ufuncs["bitwise_xor"]
cbrt: _ufunc = _ufuncs["cbrt"]
ceil: _ufunc = _ufuncs["ceil"]
conj: _ufunc = _ufuncs["conj"]
copysign: _ufunc = _ufuncs["copysign"]
cos: _ufunc = _ufuncs["cos"]
cosh: _ufunc = _ufuncs["cosh"]
divide: _ufunc = _ufuncs["divide"]
equal: _ufunc = _ufuncs["equal"]
exp: _ufunc = _ufuncs["exp"]
exp2: _ufunc = _ufuncs["exp2"]
expm1: _ufunc = _ufuncs["expm1"]
floor: _ufunc = _ufuncs["floor"]
floor_divide: _ufunc = _ufuncs["floor_divide"]
fmax: _ufunc = _ufuncs["fmax"]
fmin: _ufunc = _ufuncs["fmin"]
fmod: _ufunc = _ufuncs["fmod"]
greater: _ufunc = _ufuncs["greater"]
greater_equal: _ufunc = _ufuncs["greater_equal"]
hypot: _ufunc = _ufuncs["hypot"]
isfinite: _ufunc = _ufuncs["isfinite"]
isinf: _ufunc = _ufuncs["isinf"]
isnan: _ufunc = _ufuncs["isnan"]
less: _ufunc = _ufuncs["less"]
less_equal: _ufunc = _ufuncs["less_equal"]
log: _ufunc = _ufuncs["log"]
log10: _ufunc = _ufuncs["log10"]
log1p: _ufunc = _ufuncs["log1p"]
log2: _ufunc = _ufuncs["log2"]
logaddexp: _ufunc = _ufuncs["logaddexp"]
logical_and: _ufunc = _ufuncs["logical_and"]
logical_not: _ufunc = _ufuncs["logical_not"]
logical_or: _ufunc = _ufuncs["logical_or"]
logical_xor: _ufunc = _ufuncs["logical_xor"]
maximum: _ufunc = _ufuncs["maximum"]
minimum: _ufunc = _ufuncs["minimum"]
multiply: _ufunc = _ufuncs["multiply"]
negative: _ufunc = _ufuncs["negative"]
nextafter: _ufunc = _ufuncs["nextafter"]
not_equal: _ufunc = _ufuncs["not_equal"]
positive: _ufunc = _ufuncs["positive"]
pow: _ufunc = _ufuncs["pow"]
reciprocal: _ufunc = _ufuncs["reciprocal"]
remainder: _ufunc = _ufuncs["remainder"]
rint: _ufunc = _ufuncs["rint"]
sign: _ufunc = _ufuncs["sign"]
signbit: _ufunc = _ufuncs["signbit"]
sin: _ufunc = _ufuncs["sin"]
sinh: _ufunc = _ufuncs["sinh"]
sqrt: _ufunc = _ufuncs["sqrt"]
square: _ufunc = _ufuncs["square"]
subtract: _ufunc = _ufuncs["subtract"]
tan: _ufunc = _ufuncs["tan"]
tanh: _ufunc = _ufuncs["tanh"]
trunc: _ufunc = _ufuncs["trunc"]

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
