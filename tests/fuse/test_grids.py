"""Under fuse, ranges and grids join the pending work, with NumPy's bits."""

import numpy as np
import pytest

import ndx
from tests.fuse.support import load, observed

TAKEN = """
    np.linspace(0.1, 7, n) ;; np.linspace(3, -1e300, num=np.int64(n), endpoint=False)
    np.linspace(-0.0, -1, n) ;; np.linspace(0, 1e-320, n) ;; np.linspace(np.float64(2), 2, n, True)
    np.arange(n) ;; np.arange(5, -3 * n, -3) ;; np.arange(n, step=2, dtype=float) ;; np.arange(n * 1.0)
    np.arange(-n, n, 1, np.float32) ;; np.arange(2**50, 2**50 + n) ;; np.arange(n, dtype=np.int32)
    np.arange(0, 10, 1e-4) ;; np.arange(-0.0, -30, -3e-4) ;; np.arange(0, -30, -3e-4)
"""
LEFT = """
    np.linspace(np.float32(0), 1, n) ;; np.linspace(0, 1j, n) ;; np.linspace(0, 9, n, dtype=int)
    np.linspace(0, [1, 2], n) ;; np.linspace(0, 2**60, n) ;; np.arange(0.1, 10, 1e-4) ;; np.arange(n, 0)
    np.arange(2**24, 2**24 + n, dtype=np.float32) ;; np.arange(n, dtype=np.uint8) ;; np.arange(np.int32(n))
    np.arange(0, 10, 1e-4, np.float32) ;; np.arange(2**62, 2**62 + n) ;; np.arange(n, None)
"""
GRIDS = ["u, v", "u, v[::-2], indexing='ij'", "u > 0, v, u[:3]", "v * 2, u, u[:2], indexing='ij'"]


def cases(text):
    return [each.strip() for line in text.strip().split("\n") for each in line.split(";;")]


def run(folder, body):
    """The events of a function whose results are seen to be NumPy's."""
    function = load(folder, f"def f(n, u, v):\n    {body}").f
    arguments = 100_001, np.linspace(-1, 1, 400), np.arange(500, dtype=np.int16)
    with observed() as events:
        results = ndx.fuse(function)(*arguments)
    for got, want in zip(results, function(*arguments), strict=True):
        assert (type(got), got.dtype, got.shape, got.strides) == (
            np.ndarray,
            want.dtype,
            want.shape,
            want.strides,
        )
        assert got.tobytes() == want.tobytes() and got.flags == want.flags
    return events


@pytest.mark.parametrize("source", cases(TAKEN))
def test_a_range_is_part_of_the_pass(source, tmp_path):
    events = run(tmp_path, f"x = {source}; return x, x * 2 + 1")
    assert len(events["fused"]) == 3 and len(events["pass"]) == 1


@pytest.mark.parametrize("source", cases(LEFT))
def test_other_ranges_are_numpys(source, tmp_path):
    run(tmp_path, f"x = {source}; return x, x * 2 + 1")


@pytest.mark.parametrize("arguments", GRIDS)
def test_grids_that_are_unpacked_are_part_of_the_pass(arguments, tmp_path):
    names = "x, y, z" if "u[:" in arguments else "x, y"
    events = run(tmp_path, f"{names} = np.meshgrid({arguments}); return x * y + 1, {names}")
    assert len(events["fused"]) == 3 and len(events["pass"]) == 1


@pytest.mark.parametrize("arguments", [*GRIDS, "u, v, sparse=True", "u.reshape(20, 20), v", "u, [1] * 500"])
def test_grids_that_are_kept_are_arrays(arguments, tmp_path):
    run(tmp_path, f"grids = np.meshgrid({arguments}); grids[0][0] = 1; return (*grids, u * 2 + 1)")


def test_a_grid_does_not_see_a_later_write(tmp_path):
    run(tmp_path, "w = u.copy(); x, y = np.meshgrid(w, v); w[0] = 9; x[1] = 5; return x + y, w")


def test_the_check_repeats_them(tmp_path):
    body = "x, y = np.meshgrid(np.arange(n), np.linspace(0, 1, n)[:3]); return x * y + 1"
    with ndx.check() as check:
        ndx.fuse(load(tmp_path, f"def f(n):\n    {body}").f)(100_000)
    assert check.operations == 5
