"""Writes that read their own target give NumPy's values, and need no copy of the result."""

import threading

import numpy as np
import pytest

import ndx
from tests.support import assert_same, sample, threads, tuned

SETTINGS = [
    (1, {}),
    (1, {"lazy_size": 0, "tile_bytes": 0, "jit_work": 0}),
    (3, {"lazy_size": 0, "tile_bytes": 0, "cost_scale": 100_000}),
]


def window(rng, shape, lengths, steps):
    """A view with these lengths and steps, somewhere in an array."""
    key = []
    for whole, length, step in zip(shape, lengths, steps, strict=True):
        extent = (length - 1) * abs(step) + 1
        start = int(rng.integers(whole - extent + 1))
        key.append(slice(start, start + extent, abs(step)))
    return lambda a: a[tuple(key)][tuple(slice(None, None, -1 if step < 0 else 1) for step in steps)]


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64", "complex128"])
@pytest.mark.parametrize("shape", [(30_000,), (300, 101), (5000, 7), (3, 9000), (90, 20, 19)])
def test_stencils_in_place(shape, dtype):
    for seed in range(24):
        rng = np.random.default_rng(seed)
        steps = rng.choice([1, 1, 1, -1, 2], len(shape)).tolist()
        margin = rng.choice([1, 2, 3, 700])
        lengths = [max((n - min(margin, n // 3)) // abs(s), 1) for n, s in zip(shape, steps, strict=True)]
        target, *views = (window(rng, shape, lengths, steps) for _ in range(4))
        count, thresholds = SETTINGS[seed % 3]
        a = sample(shape, dtype, seed)
        x = ndx.array(a)
        with threads(count), tuned(**thresholds):
            for each in (a, x):
                target(each)[...] = views[0](each) + views[1](each) - views[2](each)
                target(each)[...] = views[0](each)
                target(each).__isub__(views[1](each))
        assert_same(x, a)


@pytest.mark.parametrize(("count", "thresholds"), SETTINGS)
def test_a_broadcast_part_of_the_target_is_read_as_it_was(count, thresholds):
    a = sample((150, 130), "int32")
    x = ndx.array(a)
    with threads(count), tuned(**thresholds):
        for xp, each in ((np, a), (ndx, x)):
            for k in (0, 77, 129):
                each[:] = xp.minimum(each, each[:, k, None] + each[k])
                each -= each[k, ::-1]
                each[1:] = each[:-1] - each[k] + each[1:, k, None]
    assert_same(x, a)


def test_a_stencil_in_place_takes_no_memory():
    a = sample((400, 300))
    x = ndx.array(a)
    with ndx.Scope() as scope:
        for each in (a, x):
            each[1:-1] = 0.5 * (each[2:] + each[:-2]) - each[7]
        assert scope.peak_bytes < 1000
    assert_same(x, a)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_value_outlives_the_write_that_spoils_its_operands(order):
    a = sample((200, 100))
    x, other = ndx.array(a), sample((199, 100)).copy(order)
    want, got = other * (a[1:] + 1).copy(order), ndx.array(other) * (x[1:] + 1).copy(order)
    a[:-1], x[:-1] = want, got
    later = got + 1
    for each in (a, x):
        each *= 3
    assert_same(got, want)
    assert_same(later, want + 1)
    assert_same(x, a)


def test_another_thread_may_read_the_value_during_the_write():
    a = sample(400_000)
    for _ in range(10):
        x, seen = ndx.array(a), []
        value = x[2:] + x[:-2]
        reader = threading.Thread(target=lambda value=value, seen=seen: seen.append(float(value.max())))
        reader.start()
        x[1:-1] = value
        reader.join()
        assert seen == [(a[2:] + a[:-2]).max()]


def test_updates_that_read_their_target_wait_and_share_a_pass():
    a = sample((200, 100))
    x = ndx.array(a)
    wanted, held = a * 2, x * 2
    for each in (a, x):
        each += 0.1 * (1 - each * each)
        each *= 3
        each -= each * each
    assert len(ndx.explain(x).passes) == 1
    assert_same(x, a)
    assert_same(held, wanted)


@pytest.mark.parametrize("witness", [lambda x: x[::2], np.asarray, np.from_dlpack, memoryview])
def test_whatever_shares_the_memory_sees_an_update_at_once(witness):
    a = sample(20_000)
    x = ndx.array(a)
    seen, wanted = witness(x), witness(a)
    for each in (a, x):
        each += each * each
    assert not x.is_pending
    assert np.array_equal(np.asarray(seen), wanted)


def test_an_update_takes_a_new_buffer_only_in_place_of_a_temporary():
    x = ndx.array(sample(20_000))
    mean = x.mean()
    x -= mean
    assert not x.is_pending
    with ndx.Scope(limit="1MB"):
        y = ndx.array(sample(20_000))
        y += y * y
        assert not y.is_pending


def test_an_update_that_waits_is_charged_to_the_scope_of_its_target():
    a = sample(20_000)
    with ndx.Scope() as outer:
        x = ndx.array(a)
        with ndx.Scope() as inner:
            x += x * x
            assert x.is_pending
        assert_same(x, a + a * a)
        assert (outer.live_bytes, inner.peak_bytes) == (a.nbytes, 0)


alone = pytest.mark.skipif("threading.active_count() > 1", reason="other threads forbid it")


@alone
@pytest.mark.parametrize(("count", "thresholds"), [*SETTINGS, (1, {"jit_work": 1 << 62, "stream_bytes": 0})])
@pytest.mark.parametrize("shape", [(20_001,), (150, 131)])
def test_a_result_takes_over_the_buffer_of_a_dying_operand(shape, count, thresholds):
    def steps(xp):
        yield lambda x: 2 * x + x * x
        yield lambda x: xp.floor_divide(x, 0.25)
        yield lambda x: x.__iadd__(x * x)

    a = sample(shape)
    with threads(count), tuned(**thresholds), ndx.Scope() as scope:
        x = ndx.array(a)
        for theirs, ours in zip(steps(np), steps(ndx), strict=True):
            a, x = theirs(a), ours(x)
            ndx.wait(x)
        assert scope.peak_bytes < 1.1 * a.nbytes
        assert_same(x, a)


@pytest.mark.parametrize(
    "formula",
    [
        lambda xp, x: [x + x.T],
        lambda xp, x: [x[::-1] + 1],
        lambda xp, x: [x + x[3]],
        lambda xp, x: [x + xp.roll(x, 1, 0)],
        lambda xp, x: [x + 1, x * 2],
        lambda xp, x: [(y := x + 1) * 2, y],
        lambda xp, x: [x + 1, x.max(axis=0)],
        lambda xp, x: [x + 1, x[1:]],
        lambda xp, x: [x - x.max(axis=0), x.copy()],
        lambda xp, x: [x.view("int64") >> 3, x > 0],
    ],
)
@pytest.mark.parametrize("together", [False, True])
def test_a_buffer_that_is_still_needed_is_not_taken_over(formula, together):
    a = sample((130, 130))
    results = formula(ndx, ndx.array(a))
    ndx.wait(results if together else results[0])
    for got, want in zip(results, formula(np, a), strict=True):
        assert_same(got, want)


@pytest.mark.parametrize("shape", [(), (20_000,)])
def test_a_value_that_is_its_own_mask_is_written_only_where_it_is_true(shape):
    a, flags = sample(20_000) > 0, np.zeros(shape, bool)
    flags.flat[1::3] = True
    x, mask = ndx.array(a), ndx.array(flags)
    np.copyto(a, flags, where=flags)
    ndx.copyto(x, mask, where=mask)
    assert_same(x, a)
