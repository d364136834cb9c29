"""The engine's elementwise operations by name, spelled out so that type checkers and editors see them."""

from ._core import ufuncs as _ufuncs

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

abs = _ufuncs["abs"]
acos = _ufuncs["acos"]
acosh = _ufuncs["acosh"]
add = _ufuncs["add"]
asin = _ufuncs["asin"]
asinh = _ufuncs["asinh"]
atan = _ufuncs["atan"]
atan2 = _ufuncs["atan2"]
atanh = _ufuncs["atanh"]
bitwise_and = _ufuncs["bitwise_and"]
bitwise_invert = _ufuncs["bitwise_invert"]
bitwise_left_shift = _ufuncs["bitwise_left_shift"]
bitwise_or = _ufuncs["bitwise_or"]
bitwise_right_shift = _ufuncs["bitwise_right_shift"]
bitwise_xor = _ufuncs["bitwise_xor"]
cbrt = _ufuncs["cbrt"]
ceil = _ufuncs["ceil"]
conj = _ufuncs["conj"]
copysign = _ufuncs["copysign"]
cos = _ufuncs["cos"]
cosh = _ufuncs["cosh"]
divide = _ufuncs["divide"]
equal = _ufuncs["equal"]
exp = _ufuncs["exp"]
exp2 = _ufuncs["exp2"]
expm1 = _ufuncs["expm1"]
floor = _ufuncs["floor"]
floor_divide = _ufuncs["floor_divide"]
fmax = _ufuncs["fmax"]
fmin = _ufuncs["fmin"]
fmod = _ufuncs["fmod"]
greater = _ufuncs["greater"]
greater_equal = _ufuncs["greater_equal"]
hypot = _ufuncs["hypot"]
isfinite = _ufuncs["isfinite"]
isinf = _ufuncs["isinf"]
isnan = _ufuncs["isnan"]
less = _ufuncs["less"]
less_equal = _ufuncs["less_equal"]
log = _ufuncs["log"]
log10 = _ufuncs["log10"]
log1p = _ufuncs["log1p"]
log2 = _ufuncs["log2"]
logaddexp = _ufuncs["logaddexp"]
logical_and = _ufuncs["logical_and"]
logical_not = _ufuncs["logical_not"]
logical_or = _ufuncs["logical_or"]
logical_xor = _ufuncs["logical_xor"]
maximum = _ufuncs["maximum"]
minimum = _ufuncs["minimum"]
multiply = _ufuncs["multiply"]
negative = _ufuncs["negative"]
nextafter = _ufuncs["nextafter"]
not_equal = _ufuncs["not_equal"]
positive = _ufuncs["positive"]
pow = _ufuncs["pow"]
reciprocal = _ufuncs["reciprocal"]
remainder = _ufuncs["remainder"]
rint = _ufuncs["rint"]
sign = _ufuncs["sign"]
signbit = _ufuncs["signbit"]
sin = _ufuncs["sin"]
sinh = _ufuncs["sinh"]
sqrt = _ufuncs["sqrt"]
square = _ufuncs["square"]
subtract = _ufuncs["subtract"]
tan = _ufuncs["tan"]
tanh = _ufuncs["tanh"]
trunc = _ufuncs["trunc"]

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
