"""Laziness, tiles and threads never show in a result."""

import os

import numpy as np
import pytest
from random_programs import grow, run
from support import threads, tuned

import ndx

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "error::numpy.exceptions.ComplexWarning")

PROGRAMS = int(os.environ.get("NDX_TEST_PROGRAMS", "150"))
SETTINGS = [
    (1, {}),
    (1, {"lazy_size": 0, "jit_work": 0}),
    (
        3,
        {
            "lazy_size": 0,
            "tile_bytes": 0,
            "task_size": 100,
            "cost_scale": 100_000,
            "stream_bytes": 0,
            "jit_work": 0,
        },
    ),
    (3, {"lazy_size": 40, "max_steps": 4, "orphan_bytes": 0, "task_size": 3000, "cost_scale": 100_000}),
]


def bits(array):
    return array.shape, array.dtype, array.tobytes()


def outcomes(program):
    with ndx.eager():
        yield run(program, ndx)
    for count, thresholds in SETTINGS:
        with threads(count), tuned(**thresholds):
            yield run(program, ndx)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("batch", range(5))
def test_the_same_bits_however_a_program_runs_and_numpys_values(batch, exact):
    for seed in range(batch, PROGRAMS, 5):
        program = grow(seed, 40, exact)
        listing = f"seed {seed}:\n" + "\n".join(program)
        eager, *others = outcomes(program)
        for other in others:
            assert [bits(a) for a in other] == [bits(a) for a in eager], listing
        for got, want in zip(eager, run(program, np), strict=True):
            assert (got.shape, got.dtype) == (want.shape, want.dtype), listing
            if exact:
                assert np.array_equal(got, want), listing
