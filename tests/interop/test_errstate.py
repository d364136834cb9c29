"""errstate and seterr act on ndx's operations as they do on NumPy's, unless they are at the default."""

import asyncio
import inspect
import operator
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndx

both_sizes = pytest.mark.parametrize("n", [4, 20_000])

FAULTS = {
    "divide": lambda xp, n: 1 / xp.zeros(n),
    "divide integers": lambda xp, n: xp.arange(n) // 0,
    "divmod": lambda xp, n: divmod(xp.ones(n), 0),
    "log": lambda xp, n: xp.log(xp.zeros(n)),
    "invalid": lambda xp, n: xp.sqrt(-xp.ones(n)),
    "overflow": lambda xp, n: xp.exp(xp.full(n, 100, "f4")),
    "underflow": lambda xp, n: xp.full(n, 1e-200) * 1e-200,
    "scalars": lambda xp, n: xp.ones(n)[0] / xp.zeros(n)[0],
    "in place": lambda xp, n: operator.itruediv(xp.ones(n), 0),
    "in place, of itself": lambda xp, n: operator.itruediv(x := xp.zeros(n), x),
    "out": lambda xp, n: xp.log(x := xp.zeros(n), out=x),
    "positional out": lambda xp, n: xp.log(x := xp.zeros(n), x),
    "at": lambda xp, n: xp.add.at(xp.full(n, 1e308), [0], 1e308),
    "sum": lambda xp, n: xp.full(n, 1e308).sum(),
    "reduce": lambda xp, n: xp.multiply.reduce(xp.full(n, 1e200)),
    "mean": lambda xp, n: xp.mean(xp.full(n, 1e308)),
    "cast": lambda xp, n: xp.full(n, np.nan).astype(int),
    "narrowing": lambda xp, n: xp.asarray(xp.full(n, 1e300), "f4"),
    "storing NaN": lambda xp, n: operator.setitem(xp.arange(n), ..., xp.full(n, np.nan)),
    "storing too little": lambda xp, n: operator.setitem(xp.ones(n, "f4"), ..., xp.full(n, 1e-300)),
    "storing in float16": lambda xp, n: operator.setitem(xp.ones(n, "f2"), 0, 100_000),
    "bridged": lambda xp, n: xp.float_power(xp.zeros(n), -1),
    "through NumPy": lambda xp, n: np.log(xp.zeros(n)),
}
# Each overflows in a cast to the float32 ones that it is given.
STORES = {
    "everything": lambda xp, x: operator.setitem(x, ..., 1e300),
    "an element": lambda xp, x: operator.setitem(x, 1, -1e300),
    "an integer": lambda xp, x: operator.setitem(x, 1, 10**40),
    "a list": lambda xp, x: operator.setitem(x, slice(2), [1e300, 2]),
    "an array": lambda xp, x: operator.setitem(x, ..., xp.full(x.shape, 1e300)),
    "NumPy's array": lambda xp, x: operator.setitem(x, ..., np.full(x.shape, 1e300)),
    "a scalar": lambda xp, x: operator.setitem(x, 0, xp.full(2, 1e300)[0]),
    "a mask": lambda xp, x: operator.setitem(x, x > 0, 1e300),
    "positions": lambda xp, x: operator.setitem(x, [0, 2], xp.full(2, 1e300)),
    "flat": lambda xp, x: operator.setitem(x.flat, slice(2), 1e300),
    "real": lambda xp, x: setattr(x, "real", 1e300),
    "fill": lambda xp, x: x.fill(1e300),
    "fill_diagonal": lambda xp, x: xp.fill_diagonal(x.reshape(2, -1), 1e300),
    "copyto": lambda xp, x: xp.copyto(src=xp.full(x.shape, 1e300), dst=x),
    "put": lambda xp, x: np.put(x, [0], 1e300),
    "put, the method": lambda xp, x: x.put([0], 1e300),
    "put_along_axis": lambda xp, x: xp.put_along_axis(x, xp.arange(1), 1e300, 0),
}
HARMLESS = {
    "finite": lambda xp, n: xp.sqrt(xp.ones(n)) / 2,
    "NaN goes through": lambda xp, n: xp.full(n, np.nan) + np.inf,
    "masked out": lambda xp, n: xp.divide(1, x := xp.zeros(n), out=xp.ones(n), where=x > 0),
    "steps on the way": lambda xp, n: xp.sinc(xp.zeros(n)) + xp.nanmean(xp.full(n, 1.0)),
    "overlap": lambda xp, n: operator.itruediv((x := xp.arange(n, dtype=float) + 1)[1:], x[:-1]),
}


def heard(work, xp, n):
    events = []
    with xp.errstate(all="call", call=lambda kind, flag: events.append(kind)):
        work(xp, n)
    return events


@both_sizes
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_heard_as_in_numpy(name, n):
    assert heard(FAULTS[name], ndx, n) == heard(FAULTS[name], np, n) != []
    with pytest.raises(FloatingPointError), ndx.errstate(all="raise"):
        FAULTS[name](ndx, n)


@both_sizes
@pytest.mark.parametrize("name", HARMLESS)
def test_no_other_is_heard_and_the_bits_are_the_same(name, n):
    with ndx.errstate(all="raise"):
        watched = HARMLESS[name](ndx, n)
    assert watched.tobytes() == HARMLESS[name](ndx, n).tobytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("state", [{}, {"divide": "ignore"}, {"all": "ignore"}])
def test_the_default_and_less_are_silent_and_lazy(state):
    with np.errstate(**state):
        assert (1 / ndx.zeros(20_000)).is_pending
        for work in FAULTS.values():
            work(ndx, 4)


def test_a_warning_names_the_users_line():
    with warnings.catch_warnings(record=True, action="always") as caught, np.errstate(all="warn"):
        line, result = inspect.currentframe().f_lineno, ndx.log(ndx.zeros(20_000))
    assert [(w.filename, w.lineno, str(w.message)) for w in caught] == [
        (__file__, line, "divide by zero encountered in log")
    ]
    assert result[0] == -np.inf


def test_the_state_at_the_line_counts():
    before = 1 / ndx.zeros(20_000)
    old = ndx.seterr(divide="raise")
    try:
        assert before[0] == np.inf
        with pytest.raises(FloatingPointError):
            1 / ndx.zeros(3)
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(lambda: 1 / ndx.zeros(3)).result()[0] == np.inf
    finally:
        ndx.seterr(**old)
    assert (1 / ndx.zeros(20_000)).is_pending


def test_each_task_has_its_own_state():
    async def divide(mode):
        with ndx.errstate(divide=mode):
            await asyncio.sleep(0)
            return float(1 / ndx.zeros(()))

    async def both():
        return await asyncio.gather(divide("ignore"), divide("raise"), return_exceptions=True)

    quiet, loud = asyncio.run(both())
    assert quiet == np.inf and isinstance(loud, FloatingPointError)


def test_a_write_that_raises_changes_nothing():
    x = ndx.ones(3)
    with pytest.raises(FloatingPointError), ndx.errstate(divide="raise"):
        x /= 0
    assert x.tolist() == [1, 1, 1]


@both_sizes
@pytest.mark.parametrize("name", STORES)
def test_the_cast_of_a_store_is_heard_before_it_writes(name, n):
    x, a = ndx.ones(n, "f4"), np.ones(n, "f4")
    with pytest.raises(FloatingPointError), ndx.errstate(over="raise"):
        STORES[name](ndx, x)
    assert x.tolist() == a.tolist()
    assert heard(STORES[name], ndx, x) == heard(STORES[name], np, a) == ["overflow"]
    assert x.tolist() == a.tolist()


def test_a_watched_store_is_done_once_and_keeps_its_errors():
    class Doubling(ndx.NDArray):
        def __setitem__(self, index, value):
            super().__setitem__(index, 2 * value)

    x = ndx.zeros(3, "f4")
    with ndx.errstate(all="raise"):
        x.view(Doubling)[:2] = 1.5
        x[2] = np.inf
        with pytest.raises(IndexError):
            x[[3]] = 0.5
        with pytest.raises(ValueError, match="broadcast"):
            x[:] = [0.5, 1.5]
    assert x.tolist() == [3, 3, np.inf]


def test_gradients_are_recorded_meanwhile():
    slope = ndx.grad(lambda x: ndx.log(x).sum())
    with ndx.errstate(all="raise"):
        assert slope(np.array([2.0, 4.0])).tolist() == [0.5, 0.25]
        with pytest.raises(FloatingPointError):
            slope(np.zeros(2))
