import numpy as np

import ndx
from tests.support import BOOLS, COMPLEXES, FLOATS, INTEGERS, REALS
from tests.support.cases import Case


def partner(a):
    """A second operand that differs from `a`, in NumPy's memory if the dtype is NumPy's."""
    return np.flip(a if a.dtype.kind == "V" else np.asarray(a)).copy()


def small(a):
    """A partner from 0 to 4, for exponents and shifts."""
    return (np.abs(partner(a)) % 5).astype(a.dtype)


def both(names, function, **options):
    """A case for `function(xp, x)`, which is written once for ndx and NumPy."""
    return Case(names, lambda x: function(ndx, x), lambda a: function(np, a), **options)


def method(name, reference, *makers, **options):
    """A case for a method, whose arguments are made from the array."""
    return Case(
        f"NDArray.{name}",
        lambda x: getattr(x, name)(*(make(x) for make in makers)),
        lambda a: reference(a, *(make(a) for make in makers)),
        **options,
    )


def ufunc_cases(spellings, methods, *makers, **options):
    """The cases for one operation: as a function under each spelling, and as each method."""
    first, *others = spellings.split()
    assert all(getattr(ndx, other) is getattr(ndx, first) for other in others)
    yield both(spellings, lambda xp, x: getattr(xp, first)(x, *(make(x) for make in makers)), **options)
    for name in methods.split():
        yield method(name, getattr(np, first), *makers, **options)


def in_place(name, function, *makers, **options):
    def run(x):
        y = x.copy()
        assert getattr(y, name)(*(make(x) for make in makers)) is y
        return y

    return Case(
        f"NDArray.{name}", run, lambda a: function(a, *(make(a) for make in makers), out=a.copy()), **options
    )


# Each row: the function's spellings, its methods, and the error allowed against NumPy, which has its own.
UNARY = [
    ("negative", "neg", 0), ("positive", "", 0), ("abs absolute", "abs", 2), ("sign", "sign", 2),
    ("square", "square", 2), ("conj conjugate", "", 0), ("floor", "floor", 0), ("ceil", "ceil", 0),
    ("trunc", "trunc", 0), ("rint", "", 0), ("isnan", "is_nan", 0), ("isinf", "is_infinite", 0),
    ("isfinite", "", 0), ("signbit", "", 0), ("logical_not", "logical_not", 0),
    ("bitwise_invert invert bitwise_not", "", 0), ("sqrt", "sqrt", 2), ("cbrt", "cbrt", 4), ("exp", "exp", 4),
    ("exp2", "", 4), ("expm1", "", 4), ("log", "log", 4), ("log2", "log2", 4), ("log10", "log10", 4),
    ("log1p", "", 4), ("sin", "sin", 4), ("cos", "cos", 4), ("tan", "tan", 4), ("asin arcsin", "asin", 4),
    ("acos arccos", "acos", 4), ("atan arctan", "atan", 4), ("sinh", "sinh", 4), ("cosh", "cosh", 4),
    ("tanh", "tanh", 4), ("asinh arcsinh", "asinh", 4), ("acosh arccosh", "acosh", 4),
    ("atanh arctanh", "atanh", 4), ("degrees rad2deg", "to_degrees", 2), ("radians deg2rad", "to_radians", 2),
    ("real", "", 0), ("imag", "", 0),
]  # fmt: skip
BINARY = [
    ("add", "add", 0), ("subtract", "sub", 0), ("multiply", "mul", 2), ("divide true_divide", "div", 2),
    ("floor_divide", "", 0), ("remainder mod", "mod", 0), ("fmod", "", 0), ("maximum", "maximum", 0),
    ("minimum", "minimum", 0), ("fmax", "", 0), ("fmin", "", 0), ("copysign", "", 0), ("nextafter", "", 0),
    ("equal", "eq", 0), ("not_equal", "neq", 0), ("less", "lt", 0), ("less_equal", "lte", 0),
    ("greater", "gt", 0), ("greater_equal", "gte", 0), ("logical_and", "logical_and", 0),
    ("logical_or", "logical_or", 0), ("logical_xor", "logical_xor", 0), ("bitwise_and", "", 0),
    ("bitwise_or", "", 0), ("bitwise_xor", "", 0), ("hypot", "", 2), ("logaddexp", "", 4),
    ("atan2 arctan2", "atan2", 4),
]  # fmt: skip

CASES = [
    *(case for names, methods, ulps in UNARY for case in ufunc_cases(names, methods, ulps=ulps)),
    *(case for names, methods, ulps in BINARY for case in ufunc_cases(names, methods, partner, ulps=ulps)),
    *ufunc_cases("gcd", "", partner, dtypes=INTEGERS),
    *ufunc_cases("lcm", "", partner, dtypes=INTEGERS),
    *ufunc_cases("pow power", "pow", small, ulps=16),
    *ufunc_cases("bitwise_left_shift left_shift", "", small, dtypes=BOOLS + INTEGERS),
    *ufunc_cases("bitwise_right_shift right_shift", "", small, dtypes=BOOLS + INTEGERS),
    # The reciprocal of an integer zero is whatever the processor makes of it in NumPy.
    both("reciprocal", lambda xp, x: xp.reciprocal(xp.where(x == 0, xp.ones_like(x), x)), ulps=2),
    in_place("addi", np.add, partner),
    in_place("subi", np.subtract, partner),
    in_place("muli", np.multiply, partner, ulps=2),
    in_place("divi", np.divide, partner, ulps=2),
    in_place("modi", np.remainder, partner),
    in_place("powi", np.power, small, ulps=16),
    in_place("negi", np.negative),
    in_place("signi", np.sign, ulps=2),
    both("NDArray.conj NDArray.conjugate", lambda xp, x: [x.conj(), x.conjugate()]),
    both("where", lambda xp, x: [xp.where(x.real > 1, x, partner(x)), xp.where(x, 2, x)]),
    both("where", lambda xp, x: xp.where(x)),
    both("clip", lambda xp, x: [xp.clip(x, 1, 3), xp.clip(x, None, 2.5), xp.clip(x, partner(x), None)]),
    both("NDArray.clip", lambda xp, x: [x.clip(-1000, 2), x.clip(max=1)], dtypes=REALS),
    both("round around", lambda xp, x: [xp.round(x), xp.around(x)]),
    both(
        "round NDArray.round",
        lambda xp, x: [xp.round(x, 2), x.round(-1), x.round(1)],
        dtypes=INTEGERS + FLOATS + COMPLEXES,
    ),
    both("isclose", lambda xp, x: [xp.isclose(x, partner(x), 0.25, 0.5), xp.isclose(x, 1, atol=2)]),
    both("allclose", lambda xp, x: [xp.allclose(x, x), xp.allclose(x, partner(x))]),
    both("array_equal", lambda xp, x: [xp.array_equal(x, y) for y in (x, partner(x), x[None])]),
    method("shape_equals", lambda a, b: a.shape == b.shape, lambda a: partner(a).T),
    method("content_equals", np.array_equal, partner),
    method("content_equals", lambda a, b: a.dtype == b.dtype, lambda a: np.asarray(a).astype("complex128")),
    method("content_equals", lambda a, b: bool((a == b).all()), lambda a: 1),
    method("all_close", np.allclose, partner),
    method("all_close", lambda a, b: False, lambda a: a[None]),
]
