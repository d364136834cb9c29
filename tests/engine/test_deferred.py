"""Large writes wait, and run together as one pass. That shows only in time and memory."""

import contextlib
import threading
import tracemalloc

import numpy as np
import pytest

import ndx
from tests.engine.test_writes import SETTINGS, alone, window
from tests.support import assert_same, sample, threads, tuned

N = 70_000


def both(*shapes):
    plain = [sample(shape, seed=seed) for seed, shape in enumerate(shapes)]
    return plain, [ndx.array(a) for a in plain]


def increment(u, v):
    u[1:-1] += 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2])


def two_arrays(u, v):
    u[1:-1] = u[2:] + v[:-2]
    v[1:-1] = v[2:] * v[:-2]


def coupled(u, v):
    reaction = u[1:-1] * v[1:-1] * v[1:-1]
    u[1:-1] += u[2:] + u[:-2] - reaction
    v[1:-1] += v[2:] + v[:-2] + reaction


def forwarded(u, v):
    v[1:] *= 0.9
    v[1:] += u[:-1]
    u[1:] -= 0.1 * v[1:]


def halves(u, v):
    u[:N] = v[N:] * 2
    u[N:] = v[:N] + 1


def interleaved(u, v):
    u[::2] += v[1::2]
    u[1::2] -= v[::2]


def exchanged(u, v):
    u[1:], v[1:] = v[1:] + 1, u[1:].copy()


STEPS = [increment, two_arrays, coupled, forwarded, halves, interleaved, exchanged]


@alone
@pytest.mark.parametrize(("count", "thresholds"), SETTINGS)
@pytest.mark.parametrize("step", STEPS)
def test_writes_share_a_pass_and_store_nothing_else(step, count, thresholds):
    plain, own = both(2 * N, 2 * N)
    step(*plain)
    with threads(count), tuned(**thresholds), ndx.Scope() as scope:
        step(*own)
        (only,) = ndx.explain(own).passes
        assert "write" in only.steps[-1]
        ndx.wait(own)
        assert scope.peak_bytes < 1000
    for x, a in zip(own, plain, strict=True):
        assert_same(x, a)


@pytest.mark.parametrize("shape", [(3000,), (60, 41), (500, 7), (12, 10, 19)])
def test_random_runs_of_writes(shape):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        steps = rng.choice([1, 1, 1, -1, 2], len(shape)).tolist()
        lengths = [(n - rng.choice([1, 2, n // 2 + 1])) // abs(s) for n, s in zip(shape, steps, strict=True)]
        views = [window(rng, shape, lengths, steps) for _ in range(rng.choice([1, 2, 4]))]
        picks = rng.integers(0, 12, (8, 7)).tolist()
        outcomes = []
        for xp in np, ndx:
            arrays = [xp.array(sample(shape, dtype, seed)) for dtype in ("int64", "int32", "int32")]
            held = [views[0](arrays[0]) + 1]
            with threads(SETTINGS[seed % 3][0]), tuned(**SETTINGS[seed % 3][1] | {"lazy_size": 0}):
                for form, *numbers in picks:
                    p, q, r = (views[i % len(views)](arrays[k % 3]) for i, k in np.reshape(numbers, (3, 2)))
                    if form < 4:
                        p += q - r
                    elif form < 6:
                        held.append(q + r)
                    elif form < 8:
                        p[...] = held.pop() if form == 6 and len(held) > 1 else held[-1]
                    else:
                        p[...] = [q.copy(), xp.roll(q, 1, 0), q + r[:1], q - r.max(axis=0)][form - 8]
                outcomes.append([np.array(x) for x in arrays + held])
        assert all(map(np.array_equal, *outcomes)), seed


@pytest.mark.parametrize("witness", [np.asarray, memoryview, np.frombuffer])
@pytest.mark.parametrize("writable", [False, True])
def test_an_export_sees_a_write_at_once(witness, writable):
    (a,), (x,) = both(N)
    seen = np.asarray(witness(x if writable else ndx.broadcast_to(x, N)))
    for each in a, x:
        each[1:] += each[:-1] * 2
    assert np.array_equal(seen, a)


@alone
def test_a_write_dies_with_its_array():
    with ndx.Scope() as scope:
        x, y = ndx.array(sample(N)), ndx.array(sample(N))
        x[1:] = y[1:] * 2
        assert x.is_pending
        del x, y
        assert scope.live_bytes == 0


def test_closing_the_scope_of_an_operand_frees_it():
    (a, b), (x, _) = both(N, N)
    with ndx.Scope() as scope:
        x[1:] = ndx.array(b)[1:] * 2
    a[1:] = b[1:] * 2
    assert scope.live_bytes == 0
    assert_same(x, a)


def test_positions_that_were_checked_are_checked_again_after_a_write():
    table, positions = ndx.arange(10.0), ndx.array(np.arange(N) % 10)
    first = table[positions]
    positions[1:] += 1
    with pytest.raises(IndexError):
        table[positions]
    assert_same(first, np.arange(N) % 10.0)


def test_threads_that_start_later_see_the_whole_write():
    (a,), (x,) = both(20 * N)
    for each in a, x:
        each[1:-1] += each[2:] - each[:-2]
    seen = []
    readers = [threading.Thread(target=lambda: seen.append(float(x[-N:].max()))) for _ in range(3)]
    for action in threading.Thread.start, threading.Thread.join:
        for reader in readers:
            action(reader)
    assert seen == [a[-N:].max()] * 3


@pytest.mark.parametrize("step", STEPS)
def test_a_lack_of_memory_loses_no_write(step):
    for nth in range(1, 40):
        plain, own = both(2 * N, 2 * N)
        held = own[0] * 2
        wanted = plain[0] * 2
        step(*plain), step(*own)
        ndx._core.engine.fail_nth_allocation(nth)
        with contextlib.suppress(MemoryError):
            ndx._core.engine.wait_all()
        ndx._core.engine.fail_nth_allocation(0)
        for x, a in zip([*own, held], [*plain, wanted], strict=True):
            assert_same(x, a)


# ---- Under fuse ----


@alone
@pytest.mark.parametrize("step", STEPS[:-1])
def test_fused_writes_store_nothing_else(step):
    plain, fused = both(2 * N, 2 * N)[0], both(2 * N, 2 * N)[0]
    step(*plain)
    step = ndx.fuse(step)
    step(*both(2 * N, 2 * N)[0])  # the rewriter allocates
    tracemalloc.start()
    try:
        step(*fused)
        assert tracemalloc.get_traced_memory()[1] < 8 * N
    finally:
        tracemalloc.stop()
    assert np.array_equal(fused, plain)


def interrupted(u, v, error):
    damped = v[1:] * 0.9
    v[1:] = damped
    u[1:] -= 0.1 * v[1:]
    u[error]
    u[1:] = 2 * v[1:]


class Raising:
    def __index__(self):
        raise KeyboardInterrupt


@pytest.mark.parametrize("error", [2 * N, Raising()])
def test_an_exception_leaves_arrays_as_numpy_would(error):
    outcomes = both(N, N)[0], both(N, N)[0]
    for function, arrays in zip([interrupted, ndx.fuse(interrupted)], outcomes, strict=True):
        with pytest.raises((IndexError, KeyboardInterrupt)):
            function(*arrays, error)
    assert np.array_equal(*outcomes)


def smoothed(u, v):
    v[1:-1] = u[2:] + u[:-2]
    u[1:-1] = v[1:-1] - (v[1:-1] * 2).reshape(-1, 1).max(axis=0)


def test_ctrl_c_leaves_no_write_for_later():
    for nth in range(1, 8):
        arrays = both(20 * N, 20 * N)[0]
        ndx._core.engine.interrupt_nth_look(nth)
        with contextlib.suppress(KeyboardInterrupt):
            ndx.fuse(smoothed)(*arrays)
        ndx._core.engine.interrupt_nth_look(0)
        before = np.array(arrays)
        ndx.wait_all()
        assert np.array_equal(arrays, before)


def seen_through(u, alias, read):
    u[1:] = u[:-1] * 2 + 1
    if read == 0:
        return alias[1:] + alias[:-1] * 2
    if read == 1:
        return alias[5] + alias[:9] * 2
    if read == 2:
        return np.sort([alias[:9]])
    total = 0.0
    for item in alias[:9]:
        total += item
        u[1:] += u[:-1] * 0.5
    return total


@pytest.mark.parametrize("read", range(4))
@pytest.mark.parametrize("alias", [lambda u: u[:], lambda u: np.frombuffer(memoryview(u))])
def test_numpy_and_aliases_see_a_fused_write(alias, read):
    a, b = sample(N), sample(N)
    assert np.array_equal(ndx.fuse(seen_through)(a, alias(a), read), seen_through(b, alias(b), read))
    assert np.array_equal(a, b)
