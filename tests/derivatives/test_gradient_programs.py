"""Gradients of every public operation, and of random programs of views and writes, by finite differences."""

import numpy as np
import pytest

import ndx
from ndx._core import engine
from ndx._derivatives.outlines import leaves_of
from tests.ops.test_every_operation import FAMILIES


def assert_slope(loss, x, way):
    step = 1e-6
    found = (ndx.grad(loss)(x) * way).sum()
    measured = (float(loss(ndx.array(x + step * way))) - float(loss(ndx.array(x - step * way)))) / (2 * step)
    assert found == pytest.approx(measured, rel=1e-5, abs=1e-5)


# ---- Every operation ----

# These cases take bare values on purpose, make infinities, or change one triangle of a Hermitian matrix.
UNSUITED = {"array", "frombuffer", "nan_to_num", "linalg.eigh", "linalg.eigvalsh"}
UNSUITED |= {
    "load",
    "savez",
    "savez_compressed",
    "NDArray.encode NDArray.decode",
}  # a file holds values alone


def float_results(case, x):
    return [y for y in leaves_of(case.run(x)) if isinstance(y, ndx.NDArray) and y.dtype.char in "dD"]


def check_case(case, shape):
    """Whether the case had a gradient to check."""
    rng = np.random.default_rng(0)
    x, way = rng.uniform(0.1, 0.9, (2, *shape))
    try:
        weights = [rng.random(y.shape) + 1j * rng.random(y.shape) for y in float_results(case, ndx.array(x))]
    except (ValueError, TypeError, IndexError):  # the operation does not take this shape
        return False

    def loss(x):
        pairs = zip(float_results(case, x), weights, strict=True)
        return sum((ndx.where(ndx.isfinite(y), y * w, 0).real.sum() for y, w in pairs), 0.0)

    try:
        assert_slope(loss, x, way)
    except (RuntimeError, ValueError) as error:  # NumPy turns what a list's item raises into a ValueError
        assert "stop_gradient()" in f"{error} {error.__cause__}", case.names
        return False
    except AssertionError as error:
        raise AssertionError(f"{case.names} of shape {shape}") from error
    return bool(weights)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_every_operation_has_the_right_gradient_or_refuses():
    cases = [case for family in FAMILIES.values() for case in family]
    cases = [case for case in cases if "float64" in case.dtypes and case.names not in UNSUITED]
    assert sum(check_case(case, shape) for case in cases for shape in [(7,), (4, 4), (2, 3, 4)]) > 500


# ---- Random programs ----


def random_view(rng, a):
    for _ in range(rng.integers(3)):
        views = [a.T, a[::-1], a[..., rng.integers(a.shape[-1]) :: rng.integers(1, 3)], a.reshape(-1)]
        views += [a[rng.integers(len(a))]] if a.ndim > 1 else []
        views += [a.real, a.imag] if a.dtype.kind == "c" else []
        a = views[rng.integers(len(views))]
    return a


def fitted(rng, b, a):
    """Elements of `b` that can be written to `a`."""
    b = b.reshape(-1) if a.dtype.kind == "c" else b.reshape(-1).real
    if rng.integers(3) == 0:
        return b[rng.integers(b.size)]
    return b[: a.size].reshape(a.shape) if b.size >= a.size else b[rng.integers(b.size, size=a.shape)]


def run_program(seed, x):
    rng = np.random.default_rng(seed)
    pool = [x, ndx.sin(x.T), ndx.zeros((2, 3, 2)), x * (1 + 0.5j)]
    for _ in range(12):
        a, b = (random_view(rng, pool[k]) for k in rng.integers(len(pool), size=2))
        b, mask, rows = fitted(rng, b, a), rng.random(a.shape) < 0.5, rng.integers(len(a), size=3)
        match rng.integers(9):
            case 0:
                a[...] = b
            case 1:
                a *= b
            case 2:
                a += b
            case 3:
                a[rows] = fitted(rng, b, a[rows])
            case 4:
                a[mask] = b.reshape(-1)[0] if rng.integers(2) else a[mask] * 2
            case 5:
                a[(0,) * a.ndim] = 0.5
            case 6:
                ndx.multiply(a, b, out=a, where=mask)
            case 7:
                pool.append(ndx.cos(a * 0.3) * b)
            case _:
                pool.append(a)
    return sum((a * a * rng.random(a.shape)).real.sum() for a in pool)


def check_program(seed):
    x, way, weights = np.random.default_rng(seed).uniform(-0.8, 0.8, (3, 3, 4))
    assert_slope(lambda x: run_program(seed, x), x, way)
    assert_slope(lambda x: (ndx.grad(run_program, 1)(seed, x) * weights).sum(), x, way)


@pytest.mark.parametrize("lazy_size", [1, 4, 1000])
def test_random_views_and_writes_to_second_order(lazy_size):
    before = engine.tune("lazy_size", lazy_size)
    try:
        for seed in range(60):
            check_program(1000 * lazy_size + seed)
    finally:
        engine.tune("lazy_size", before)
