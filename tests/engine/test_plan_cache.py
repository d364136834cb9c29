"""A kept plan gives what a new one would, whatever has changed since it was made."""

import itertools

import numpy as np
import pytest

import ndx
from tests.support import assert_same, sample, tuned

NUMBERS = [2, 2.0, 0.5, 3, 4, -0.0, 0.0, 1e-50, 1 + 2**-40, 1]


@pytest.fixture(autouse=True)
def everything_waits():
    with tuned(lazy_size=0):
        yield


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32"])
def test_constants_that_were_equal_or_powers_of_two(dtype):
    def formula(xp, x, p, q, r):
        return (x * p + x * q) / r - xp.full(x.shape, q, "float32") / p

    a = sample(50, dtype)
    x = ndx.array(a)
    for numbers in itertools.product(NUMBERS, repeat=3):
        want = formula(np, a, *numbers)
        for _ in range(3):
            assert np.array_equal(np.asarray(formula(ndx, x, *numbers)), want, equal_nan=True), numbers


def test_operands_that_were_the_same_or_as_far_apart():
    arrays = [sample(70, seed=seed) for seed in range(2)]
    ours = [ndx.array(a) for a in arrays]
    places = list(itertools.product(range(2), (0, 1, 2, 9)))
    for chosen in itertools.product(places, repeat=3):
        for _ in range(3):
            for each in (arrays, ours):
                to, x, y = (each[k][start : start + 60] for k, start in chosen)
                to[1:] = (x * 0.25)[1:] - y[:-1] * 0.5 + 1
        for got, want in zip(ours, arrays, strict=True):
            assert_same(got, want)


def test_operands_that_were_aligned():
    raw = np.zeros(1000, "uint8")
    for start in (0, 0, 0, 8, 3, 3, 3, 16):
        raw[start : start + 800].view("float64")[:] = a = sample(100, seed=start)
        x = ndx.array(raw)[start : start + 800].view("float64")
        assert_same(ndx.exp(x) * 0 + x, a)


def test_work_that_is_read_again_is_stored_as_it_would_be_without_the_cache():
    x = ndx.array(sample(5000))
    for _ in range(4):
        shared = ndx.exp(x)
        stored = [ndx.wait(shared + k) or not shared.is_pending for k in range(3)]
        assert stored == [False, True, True]


def test_more_forms_than_the_cache_holds():
    a = sample(1200)
    x = ndx.array(a)
    for n in [*range(2, 1200), *range(2, 100)]:
        for k in range(3):
            assert np.array_equal(np.asarray(x[:n] * k + 1), a[:n] * k + 1)
