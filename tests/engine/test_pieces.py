"""Rolls, pads and joins are part of the pass, and give the bits that stored arrays give."""

import numpy as np
import pytest

import ndx
from tests.support import assert_same, sample, threads, tuned

MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]


def moved(xp, rng, x):
    """A random roll, pad, join, view or formula of `x`."""
    axis, pick = int(rng.integers(x.ndim)), lambda *choices: choices[rng.integers(len(choices))]
    along, n = (slice(None),) * axis, x.shape[axis]
    form = rng.integers(10) if x.size < 4000 else pick(0, 1, 6, 7, 8, 9)
    if form == 0:
        return xp.roll(x, int(rng.integers(-n, n + 1)), axis)
    if form == 1:
        return x + xp.roll(x, rng.integers(-2, 3, x.ndim).tolist(), tuple(range(x.ndim)))
    if form == 2:
        return xp.pad(x, rng.integers(0, pick(2, 3, 9), (x.ndim, 2)).tolist(), pick(*MODES))
    if form == 3:
        parts = [x * 2, xp.flip(x, axis), x[(*along, slice(1))] > 0, xp.ones_like(x), x[(*along, slice(0))]]
        return xp.concatenate([pick(*parts) for _ in range(rng.integers(6))] + [x], axis)
    if form == 4 and x.ndim < 4:
        return xp.stack([x - k for k in range(pick(2, 3, 5))], pick(axis, -1))
    if form == 5:
        return xp.diff(x, axis=axis, prepend=x[(*along, slice(-1, None))])
    if form == 6:
        return x[(*along, slice(int(rng.integers(n)), None, pick(1, 1, 2, -1, -3)))]
    if form == 7:
        return pick(x.T, x.reshape(-1), x[(*along, n // 2, None)], xp.roll(x, 3))
    return x[(*along, slice(1, None))] - x[(*along, slice(-1))] if n > 2 else x + 1


def chain(xp, seed):
    rng = np.random.default_rng(seed)
    shape = [(300,), (9, 40), (3, 700), (5, 6, 7), (130, 2)][seed % 5]
    x = xp.array(sample(shape, ["float32", "float64", "uint8", "int16", "complex128"][seed // 5 % 5], seed))
    for _ in range(rng.integers(1, 7)):
        x = moved(xp, rng, x)
    return x


def outcomes(seed):
    """Each is computed from a chain that is still pending."""
    ends = [lambda x: x, ndx.sum, lambda x: x.sum(0), lambda x: x - x.mean(-1, keepdims=True)]
    ends += [lambda x: x.real.argmax(0)]
    return [np.array(end(chain(ndx, seed))) for end in ends]


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_pieces_give_the_bits_of_stored_arrays(first):
    for seed in range(first, first + 100):
        with ndx.eager():
            want = outcomes(seed)
        np.testing.assert_array_equal(want[0], chain(np, seed), strict=True)
        for jit_work, tile_bytes in (0, 56 << 10), (2**62, 0):
            thresholds = {"jit_work": jit_work, "tile_bytes": tile_bytes, "task_size": 300}
            with threads(2), tuned(lazy_size=0, cost_scale=10**5, **thresholds):
                for got, expected in zip(outcomes(seed), want, strict=True):
                    assert (got.strides, got.tobytes()) == (expected.strides, expected.tobytes()), seed


@pytest.mark.parametrize("shape", [(70_000,), (300, 250), (3, 30_000), (40, 41, 43), (2500, 30)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_large_pass_cut_into_cells_gives_numpys_values(shape, order):
    def results(xp, x, y):
        rolled = sum(xp.roll(x * y, shift, axis) for axis in range(x.ndim) for shift in (-1, 2, 33))
        padded = (
            xp.pad(x, 2, "symmetric")[(slice(1, -3),) * x.ndim]
            - xp.pad(y, (0, 1))[(slice(1, None),) * x.ndim]
        )
        joined = xp.concatenate([x + 1, y[..., :1], xp.roll(y, 1, 0), xp.arange(x.size).reshape(shape)], -1)
        y[...] = xp.roll(x, -1, -1) + y
        return rolled, padded + rolled, joined, y

    a, b = np.asarray(sample(shape, "int32"), order=order), sample(shape, "int32", 1)
    want = results(np, a, b.copy())
    for jit_work in 0, 2**62:
        with threads(2), tuned(jit_work=jit_work, stream_bytes=jit_work, cost_scale=100):
            got = results(ndx, ndx.array(a), ndx.array(b))
            ndx.wait(*got)
        for ours, theirs in zip(got, want, strict=True):
            assert_same(ours, theirs)


def stencil(p):
    return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: ndx.roll(x, 1, 0) + ndx.roll(ndx.roll(x, -1, 0), 1, 1) - x,
        lambda x: ndx.roll(x * x, (1, 2), (0, 1)).sum(),
        *[lambda x, mode=mode: stencil(ndx.pad(x, 1, mode)) for mode in MODES],
        lambda x: ndx.concat([x * 2, ndx.exp(x), x, x + 1], axis=1).max(axis=0),
        lambda x: ndx.stack([x * 2, x + 1], axis=-1) ** 2,
        lambda x: ndx.diff(x + 1, prepend=0.0, append=x[:, :1]),
    ],
)
def test_a_formula_with_pieces_is_one_pass(formula):
    x = ndx.array(sample((200, 100)))
    ndx.wait(x)
    (only,) = ndx.explain(formula(x)).passes
    assert any("piece of" in step for step in only.steps) and any("place(" in step for step in only.steps)


def test_costly_work_is_stored_and_not_repeated_for_each_roll():
    x = ndx.exp(ndx.array(sample((200, 100))))
    total = x + sum(ndx.roll(x, shift, axis) for shift in (-1, 1) for axis in (0, 1))
    assert str(ndx.explain(total)).count("exp(") == 1


def test_work_that_two_rolls_need_is_not_stored():
    x = ndx.array(sample((200, 100)))
    ndx.wait(x)
    flux = x * x / (x + 9) + 1
    assert len(ndx.explain(ndx.roll(flux, 1, 0) - ndx.roll(flux, -1, 0)).passes) == 1


def test_rolls_of_rolls_make_programs_of_bounded_size():
    a = sample((30, 30, 30), "int32")
    x = ndx.array(a)
    for turn in range(60):
        a, x = (xp.roll(y, (1, turn, -1), (0, 1, 2)) for xp, y in ((np, a), (ndx, x)))
    assert max(len(each.steps) for each in ndx.explain(x).passes) < 1000
    assert_same(x, a)


def test_a_pending_roll_does_not_see_a_later_write():
    a = sample((200, 100))
    x = ndx.array(a)
    rolled = ndx.roll(x, 1, 1)
    x += ndx.roll(x, 1, 0)
    assert_same(rolled, np.roll(a, 1, 1))
    assert_same(x, a + np.roll(a, 1, 0))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float16", "float32", "complex128"])
@pytest.mark.parametrize(
    "shape", [(2, 9000), (16, 9000), (17, 9000), (40, 3, 257), (40, 3, 256), (300, 5, 30), (3, 1, 90, 100)]
)
def test_a_fold_of_a_few_wide_rows_keeps_its_bits_and_layout(shape, dtype):
    a = sample(shape, dtype)
    if a.dtype.kind == "f":
        a[..., 0], a[..., 1], a.flat[2], a.flat[3] = -0.0, 0.0, np.nan, np.inf
    axis = 1 if len(shape) == 3 else (0, 1) if len(shape) == 4 else 0
    folds = [ndx.sum, ndx.mean, ndx.any, ndx.all] + [ndx.max, ndx.min, ndx.nanmax] * (a.dtype.kind != "c")
    for fold in folds:
        for keepdims, view in (
            (False, lambda x: x),
            (True, lambda x: x.T.copy().T),
            (True, lambda x: ndx.flip(x).swapaxes(-1, len(shape) // 2)),
        ):
            got = fold(view(ndx.array(a)), axis=axis, keepdims=keepdims)
            with ndx.eager():
                want = fold(view(ndx.array(a)), axis=axis, keepdims=keepdims)
            assert (got.dtype, got.strides, got.tobytes()) == (want.dtype, want.strides, want.tobytes())


def test_a_fold_along_a_stack_is_a_formula():
    x = ndx.array(sample(20_000))
    ndx.wait(x)
    (only,) = ndx.explain(ndx.stack([x * x, x + 1, x - 2]).mean(axis=0) * 3).passes
    assert not any("piece" in step for step in only.steps)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_cells_of_whole_vectors_in_longer_rows_are_written_past_the_cache(dtype):
    a = sample((256, 129), dtype)
    for wide in (a[:, :128], a[:, :64]):
        x, y = ndx.array(wide), ndx.array(a[:, :1])
        with tuned(stream_bytes=0, jit_work=0):
            got = np.array(ndx.concat([x * 2 + 1, y - 1], axis=1))
        assert_same(ndx.array(got), np.concatenate([wide * 2 + 1, a[:, :1] - 1], axis=1))
