"""NumPy functions under ndx.fuse."""

import collections
import dataclasses

import numpy as np
import pytest

import ndx
from tests.support import assert_same, sample

N = 50_000


def test_fuse_gives_numpy_results_for_numpy_arguments_with_no_temporaries():
    def rms_error(a, b):
        return np.sqrt(np.mean((a - b) ** 2))

    a, b = sample(N), sample(N, seed=1)
    with ndx.Scope() as scope:
        got = ndx.fuse(rms_error)(a, b=b)
        assert scope.peak_bytes < 100
    assert type(got) is np.float64 and got == pytest.approx(rms_error(a, b), rel=1e-14)
    own = ndx.fuse(lambda v: v + 1)(ndx.array(a))
    assert not own.is_pending
    assert_same(own, a + 1)


def test_fuse_converts_results_inside_containers():
    Pair = collections.namedtuple("Pair", "same total")
    Box = dataclasses.make_dataclass("Box", ["value"], frozen=True)
    a = sample(N)
    got = ndx.fuse(lambda v: {"pair": Pair(v, v.sum()), "rest": [Box(v * 2), "text"]})(a)
    assert got["pair"].same is a and type(got["pair"].total) is np.float64
    assert type(got["rest"][0].value) is np.ndarray and np.array_equal(got["rest"][0].value, a * 2)


def test_an_array_that_a_fused_function_returns_twice_is_one_array():
    first, second = ndx.fuse(lambda x: [x * 2] * 2)(np.ones(3))
    assert first is second


def test_a_fused_generator_yields_numpy_arrays():
    @ndx.fuse
    def doubled(x):
        yield x * 2

    assert [type(y) for y in doubled(np.ones(3))] == [np.ndarray]


def test_writes_through_fused_arguments_are_ordered_even_when_they_overlap():
    def program(p, q):
        before = q * 2
        p += 1
        between = q * 2
        np.asarray(p)[:] = 0
        after = q * 2
        np.asarray(p)[:] = 3
        return before, between, after

    a, b = sample(N), sample(N)
    for got, want in zip(ndx.fuse(program)(a, a[::-1]), program(b, b[::-1]), strict=True):
        assert np.array_equal(got, want)
    assert np.array_equal(a, b)


@pytest.mark.parametrize("fails", [False, True])
def test_what_a_fused_function_stores_is_safe_afterwards(fails):
    stored = []

    @ndx.fuse
    def keep(v):
        stored.extend([v, v * 2])
        assert stored[1].is_pending
        if fails:
            raise KeyError

    a = np.ones(N)
    if fails:
        with pytest.raises(KeyError):
            keep(a)
    else:
        keep(a)
    later = stored[0] + 1
    a[:] = 9
    for result in (stored[1], later):
        assert_same(result, np.full(N, 2.0))


@pytest.mark.parametrize("other", [np.ma.array([1.0]), np.array([None]), np.zeros(1, ">f8")])
def test_fuse_runs_as_it_is_when_given_another_kind_of_array(other):
    assert ndx.fuse(lambda a, b: (type(a), type(b)))(np.ones(2), other) == (np.ndarray, type(other))
