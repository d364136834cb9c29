"""Under fuse, rolls, pads, joins, lookups and masks join the pending work."""

import numpy as np
import pytest

import ndx
from tests.fuse.support import load, observed
from tests.support import sample

FORMULAS = """
    np.roll(a, 1, axis=0) + np.roll(np.roll(b, -1, 0), np.int64(2), 1) - 4 * a
    np.roll(a * 2, 5) + np.roll(a, (1, -1), (0, 1)).T.T
    np.pad(a * b, 1, mode="reflect")[2:, :-2] - np.pad(a, ((1, 0), (0, 1)), constant_values=2)[:-1, 1:]
    np.concatenate([a * b, a + 1], axis=1) * 2 + np.hstack((a, b))
    np.stack([a * b, a - b], -1) + np.dstack([a, b]) + np.array([a + 1, b]).transpose(1, 2, 0)
    sum(np.roll(np.roll(a, i, 0), j, 1) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j) + sum([a, b * 2])
    np.stack([a * i + b for i in range(4)]).max(axis=0)
    np.diff(a * b, axis=0, prepend=0, append=b[:1]) + 1
    table[(a * 10).astype(int) % 50] * b + np.take(table, (b * 30).astype(np.int8), mode="clip")
    ((a * b) ** 2)[mask] + b[mask]
"""


def inputs():
    return sample((200, 150)), sample((200, 150), seed=1), sample(50), sample((200, 150), seed=2) > 0


@pytest.mark.parametrize("source", FORMULAS.strip().split("\n"), ids=lambda source: source.strip()[:40])
def test_nothing_is_computed_before_the_result(source, tmp_path):
    function = load(tmp_path, f"def f(a, b, table, mask):\n    return {source.strip()}").f
    with observed() as events:
        got, want = ndx.fuse(function)(*inputs()), function(*inputs())
    np.testing.assert_array_equal(got, want, strict=True)
    assert (got.strides, got.base is None) == (want.strides, want.base is None)
    assert len(events["pass"]) == 1 and not events["numpy"], events


@pytest.mark.parametrize(
    "source",
    [
        "a[mask] = a[mask] * a[mask] + b[mask]",
        "a[mask] -= 2 * b[mask]",
        "a[None][0, mask] = b[None][-1, mask]",
    ],
)
def test_a_masked_write_of_selections_is_one_pass(source, tmp_path):
    function = load(tmp_path, f"def f(a, b, table, mask):\n    {source}").f
    ours, theirs = inputs(), inputs()
    with observed() as events:
        ndx.fuse(function)(*ours)
    function(*theirs)
    np.testing.assert_array_equal(ours[0], theirs[0])
    assert len(events["pass"]) == 1 and not events["numpy"], events


def test_a_position_out_of_range_raises_before_the_write(tmp_path):
    function = load(tmp_path, "def f(a, b, table, mask):\n    a[...] = table[(b * 20).astype(int)] + 1").f
    arrays = inputs()
    with pytest.raises(IndexError, match="out of bounds for axis 0 with size 50"):
        ndx.fuse(function)(*arrays)
    np.testing.assert_array_equal(arrays[0], inputs()[0])


def test_complex_squares_and_casts_to_integers_have_numpys_bits():
    def f(a, b):
        z = a + 1j * b
        return z**2 + a + z * z, (a * 1e9 / np.floor(b)).astype(np.int32) + 1

    with np.errstate(all="ignore"), observed() as events:
        for got, want in zip(ndx.fuse(f)(*inputs()[:2]), f(*inputs()[:2]), strict=True):
            assert got.tobytes() == want.tobytes()
    assert events["fused"]
