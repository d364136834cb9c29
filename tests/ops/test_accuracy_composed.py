"""The functions that are made of several rounded steps: activations, and functions of complex numbers.

Run as a script with a number of samples, it prints the worst errors that docs/accuracy.md quotes.
"""

import sys

import numpy as np
import pytest
from mpmath import mp

from tests.ops.test_accuracy import HAS_LONG_DOUBLE, TRIGONOMETRIC, compute, sigmoid, spread

pytestmark = pytest.mark.skipif(not HAS_LONG_DOUBLE, reason="the references need a long double")

SELU_ALPHA, SELU_SCALE = np.longdouble(["1.6732632423543772848170", "1.0507009873554804934193"])
PI = 4 * np.arctan(np.longdouble(1))


def elu(x, alpha=1):
    return np.where(x > 0, x, alpha * np.expm1(x))


def gelu(x):
    with mp.workprec(70):
        return x * np.longdouble([str(mp.ncdf(value)) for value in np.clip(x, -100, 100).astype(float)])


def log1p(z):
    """NumPy's adds the 1 first."""
    x, y = z.real, z.imag
    return np.where(
        abs(z) < 0.5, np.log1p(x * (2 + x) + y * y) / 2 + 1j * np.arctan2(y, 1 + x), np.log(1 + z)
    )


# For each function: its reference in long double, and its bound in ULP.
REAL = {
    "degrees": (lambda x: x * 180 / PI, 1),
    "radians": (lambda x: x * PI / 180, 1),
    "elu": (elu, 2),
    "selu": (lambda x: SELU_SCALE * elu(x, SELU_ALPHA), 2),
    "soft_plus": (lambda x: np.logaddexp(x, 0), 2),
    "soft_sign": (lambda x: x / (1 + abs(x)), 2),
    "swish": (lambda x: x * sigmoid(x), 2),
    "mish": (lambda x: x * np.tanh(np.logaddexp(x, 0)), 2),
    "gelu": (gelu, 2),
}
COMPLEX = {
    **{name: (getattr(np, name), 2) for name in ["abs", "multiply", "reciprocal", "sqrt"]},
    **{name: (getattr(np, name), 4) for name in ["divide", "exp", "exp2", "expm1", "log", "log2", "log10"]},
    **{name: (getattr(np, name), 6) for name in TRIGONOMETRIC},
    **{f"a{name}": (getattr(np, f"arc{name}"), 6) for name in TRIGONOMETRIC},
    "log1p": (log1p, 4),
    "sign": (lambda z: z / abs(z), 3),
    "pow": (np.power, 4),
}
FAMILIES = [(REAL, ["float32", "float64"]), (COMPLEX, ["complex64", "complex128"])]


def magnification(name, x, y=None):
    """The factor by which a formula magnifies the rounding of one of its steps."""
    if name == "exp2":  # an angle's error is relative, and the result's is then absolute
        return 1 + abs(x.imag)
    return 1 + abs(y) * (1 + abs(np.log(x))) if name == "pow" else 1


def arguments_for(name, dtype, count, seed):
    rng, part = np.random.default_rng(seed), np.finfo(dtype).dtype
    if part == dtype:
        return [spread(rng, part, count // 40 if name == "gelu" else count)]
    arity = 2 if name in ("multiply", "divide", "pow") else 1
    return [np.stack([spread(rng, part, count) for _ in "ri"], 1).view(dtype).ravel() for _ in range(arity)]


def worst_error(name, dtype, count, seed=0):
    """The greatest error of any part, in ULP of the result's size, and its arguments."""
    arguments, info = arguments_for(name, dtype, count, seed), np.finfo(dtype)
    wide = [a.astype(np.result_type(a, np.longdouble)) for a in arguments]
    want = (REAL | COMPLEX)[name][0](*wide)
    miss, size, factor = compute(name, *arguments) - want, abs(want), magnification(name, *wide)
    ulp = np.ldexp(np.longdouble(1), np.frexp(np.maximum(size, info.tiny))[1] - info.nmant - 1)
    errors = np.maximum(abs(miss.real), abs(miss.imag)) / ulp / factor
    counts = np.isfinite(arguments).all(axis=0) & (size < info.max) & (factor < 1e-3 / info.eps)
    errors = np.where(counts, np.where(np.isnan(errors), np.inf, errors), 0)
    return float(errors.max()), [a[errors.argmax()].item() for a in arguments]


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, dtype) for table, dtypes in FAMILIES for name in table for dtype in dtypes]
)
def test_error_is_within_its_bound(name, dtype):
    with np.errstate(all="ignore"):
        error, where = worst_error(name, dtype, 4000)
    assert 0 < error <= (REAL | COMPLEX)[name][1], where


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["swish", "mish", "gelu"])
def test_a_gate_keeps_its_bits_until_the_result_rounds_to_zero(name, dtype):
    edge = np.log(np.finfo(dtype).smallest_subnormal)
    x = ((-np.sqrt(-2 * edge) if name == "gelu" else edge) * np.linspace(0.8, 1.1, 400)).astype(dtype)
    want = REAL[name][0](x.astype(np.longdouble))
    assert (abs(compute(name, x) - want) <= 2 * np.spacing(abs(want).astype(dtype))).all()


def test_complex_powers_of_two_are_exact_to_the_ends_of_the_range():
    exponents = np.arange(-1074, 1024)
    np.testing.assert_array_equal(compute("exp2", exponents + 0j), np.ldexp(1.0, exponents))
    assert compute("exp2", np.array(1100 + 2.0**-200 * 1j)) == complex(np.inf, 2.0**900 * np.log(2))


if __name__ == "__main__":
    np.seterr(all="ignore")
    for table, dtypes in FAMILIES:
        for function_name in table:
            worst = [worst_error(function_name, dtype, int(sys.argv[1])) for dtype in dtypes]
            print(f"{function_name:10}", *(f"{error:5.2f} at {where!s:50}" for error, where in worst))
