"""ndx.check: what it compares, what it lets pass, and what it catches."""

import operator
import threading

import numpy as np
import pytest

import ndx
from ndx._core import fuse as core
from ndx._fuse.checking import difference
from tests.support import sample

N = 40_000


def everyday(x, m):
    y = np.exp(-x * x) * np.cos(8 * x) + np.abs(x) ** 1.5
    y += np.where(x > 0, np.tanh(x), 0.5)
    y[1:] = np.diff(np.clip(y, 0.1, 2))
    y[y > 1] = 1
    np.multiply(y, 2, out=y)
    centred = m - m.mean(axis=0)
    spreads = (m + 1000).std(), np.var(m, axis=1), centred.sum(axis=0), centred.sum()
    return y, y[y > 0], y.argmax(), *spreads, centred.T @ centred, m.dot(m), np.add.outer(m[0], m[1])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_right_work_passes_and_keeps_its_bits(dtype):
    x, m = sample(N, dtype), sample((200, 200), dtype)
    with ndx.check() as check:
        checked = ndx.fuse(everyday)(x, m)
    assert check.failure is None and check.operations > 25
    assert f"NumPy repeated {check.operations} fused operations on " in str(check)
    for got, want in zip(checked, ndx.fuse(everyday)(x, m), strict=True):
        assert type(got) is type(want) and np.array_equal(got, want, equal_nan=True)


def test_no_side_effect_runs_twice():
    def program(x, log, rng):
        log.append(np.sin(x).sum() > 0)
        x += np.exp(x) * 0 + rng.integers(10, size=N)
        np.add(x, 1, out=x)
        x[::2] *= 2
        x[x > 15] -= 1
        return rng.integers(1000)

    def outcome(function):
        x, log = np.ones(N), []
        return function(x, log, np.random.default_rng(0)), log, x.tolist()

    with ndx.check() as check:
        assert outcome(ndx.fuse(program)) == outcome(program)
    assert check.operations > 5


@pytest.fixture(scope="module")
def nearly_sine():
    """A function that the engine takes for the sine, and that differs from it in the tenth digit."""

    def nearly_sine(x):
        return np.sin(x) * (1 + 1e-10 * (x > 0.5))

    function = np.vectorize(nearly_sine, signature="(n)->(n)")
    core.know(function, "map", "sin", 1)
    return function


@ndx.fuse
def wave(sine, x, log):
    y = np.cos(x) + 1
    y = y + sine(x)
    log.append("went on")
    return y + sine(x)


def test_the_first_line_that_differs_is_named(nearly_sine):
    x, log = np.linspace(0, 1, N), []
    with pytest.raises(AssertionError) as raised, ndx.check() as check:
        wave(nearly_sine, x, log)
    line = wave.__code__.co_firstlineno + 3
    assert f"test_check.py:{line}: nearly_sine differs from NumPy's: 20,000 of 40,000" in str(raised.value)
    assert "first at [20000]" in str(check) and check.failure is raised.value and not log
    wave(nearly_sine, x, log)
    assert log  # nothing checks any more


def test_a_failure_that_another_thread_catches_still_ends_the_block(nearly_sine):
    def work():
        with pytest.raises(AssertionError):
            wave(nearly_sine, np.ones(N), [])

    with pytest.raises(AssertionError, match="differs"), ndx.check():
        (thread := threading.Thread(target=work)).start()
        thread.join()


def test_a_check_of_nothing_says_so():
    with ndx.check() as check:
        ndx.fuse(np.exp)(np.ones(3))
    assert "nothing to compare" in repr(check)


X = np.array([1.0, -1.0, 1e-3])


@pytest.mark.parametrize(
    ("function", "args", "got", "found"),
    [
        (np.exp, [X], np.nextafter(np.exp(X), 9), ""),
        (np.exp, [X], np.exp(X) * (1 + 1e-13), "3 of 3 elements, first at [0]"),
        (np.exp, [X], np.exp(X).astype("f4"), "ndarray of float32"),
        (np.exp, [X], np.exp(X)[None], "shape (1, 3)"),
        (np.sqrt, [X], np.array([1, np.nan, np.sqrt(1e-3)]), ""),
        (np.sqrt, [X], np.array([1, 0, np.sqrt(1e-3)]), "ndx gives 0.0 and NumPy nan"),
        (operator.truediv, [X, 0], np.array([np.inf, np.inf, np.inf]), "first at [1]"),
        (operator.add, [np.array([2**60]), 0], np.array([2**60 + 1]), "1 of 1 element"),
        (X.sum, [], np.float64(1e-3 + 1e-15), ""),  # its terms cancel
        (X.sum, [], np.float64(1e-3 + 1e-11), "ndx gives 0.00100000001"),
        (X.std, [], X.std() + 1e-9, "ndx gives"),
        (X.sum, [], 1e-3, "ndx gives float and NumPy float64"),
        (operator.add, [X, X[:2]], X, "NumPy raises ValueError"),
    ],
)
def test_only_rounding_is_allowed(function, args, got, found):
    with np.errstate(all="ignore"):
        said = difference(function, tuple(args), {}, got)
    assert found in said and bool(said) == bool(found)


def test_a_sum_that_is_better_than_numpys_passes():
    columns = np.full((500_000, 2), 0.1, np.float32)
    with ndx.check() as check:
        sums = ndx.fuse(np.sum)(columns, axis=0)
    assert check.operations == 1 and abs(sums[0] - 50_000) < 1 < abs(columns.sum(axis=0)[0] - 50_000)
