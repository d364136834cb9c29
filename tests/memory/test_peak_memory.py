"""Laziness needs no more memory than running each operation at once, and freed memory goes back."""

import os
import sys

import numpy as np
import pytest

import ndx
from tests.support import assert_same, run_python, tuned

N = 50_000
SLACK = 32 << 10  # stands for the 32 MB, so that arrays of 400 kB are large


def fresh(value=1.0, n=N):
    return ndx.array(np.full(n, value))


def replace_each():
    arrays = [fresh(k) for k in range(6)]
    for k in range(6):
        arrays[k] = arrays[k] * 2
    return arrays


def accumulate(n):
    total = fresh(n=n)
    for k in range(40):
        total = total + fresh(k, n)
    return [total]


def drop_after_use():
    x = fresh()
    mask = x > 0
    del x
    return [mask, fresh()]


PATTERNS = {
    "masks": lambda: [fresh(k) > 2 for k in range(6)],
    "sums": lambda: [fresh(k).sum() for k in range(6)],
    "slices": lambda: [fresh(k)[:10_000] + 1 for k in range(6)],
    "casts": lambda: [(fresh(k) + 1).astype("float16") for k in range(6)],
    "same size": lambda: [fresh(k) * 2 for k in range(6)],
    "pairs": lambda: [fresh(k) * fresh(2) for k in range(6)],
    "products": lambda: [(fresh(k, 300)[:, None] @ fresh(2, 300)[None]).max(0) for k in range(6)],
    "then another": lambda: [fresh() * 2, ndx.empty(N).fill(0), fresh(3)][::2],
    "then a pending one": lambda: [fresh() * 2, ndx.sort(ndx.ones(N))][:1],
    "replace each": replace_each,
    "accumulate": lambda: accumulate(N),
    "drop after use": drop_after_use,
}


def peak_and_values(pattern):
    with ndx.Scope() as scope:
        results = pattern()
        ndx.wait(results)
        return scope.peak_bytes, [x.tobytes() for x in results]


@pytest.mark.parametrize("pattern", PATTERNS.values(), ids=PATTERNS)
def test_pending_work_peaks_no_higher_than_work_done_at_once(pattern):
    with ndx.eager():
        eager_peak, want = peak_and_values(pattern)
    with tuned(orphan_bytes=SLACK):
        lazy_peak, got = peak_and_values(pattern)
    assert got == want
    assert lazy_peak <= eager_peak + SLACK


@pytest.mark.parametrize("last_user", [lambda x: x, lambda x: x[1:], np.asarray])
def test_a_large_operand_goes_with_its_last_user(last_user):
    with tuned(orphan_bytes=SLACK), ndx.Scope() as scope:
        x = fresh()
        x.flags.writeable = False
        total, user = x.sum(), last_user(x)
        del x
        assert total.is_pending
        del user
        assert scope.live_bytes == 8 and total == N


def test_a_chain_on_a_large_temporary_still_fuses():
    with tuned(orphan_bytes=SLACK):
        y = ndx.exp(fresh() * 2 + 1) - 1
        assert [each.bytes_read for each in ndx.explain(y).passes] == [8 * N] and "multiply" in ndx.explain(y)


def test_a_vast_result_is_not_computed_to_free_its_operand():
    with tuned(orphan_bytes=SLACK):
        table = fresh()[:, None] * fresh(2, 100)
        assert fresh().size and table.is_pending


def test_a_death_may_compute_while_an_exception_is_on_its_way():
    def fail(x):
        results.append(x.sum())
        return x

    results = []
    with tuned(orphan_bytes=SLACK), pytest.raises(ZeroDivisionError):
        _ = fail(fresh()), 1 / 0
    assert not results[0].is_pending and results[0] == N


def test_ctrl_c_while_a_death_computes_is_raised():
    x = fresh(n=10**6)
    total = x.sum()
    with tuned(orphan_bytes=SLACK), pytest.raises(KeyboardInterrupt):
        try:
            ndx._core.engine.interrupt_nth_look(1)
            del x
            for _ in range(1000):
                pass
        finally:
            ndx._core.engine.interrupt_nth_look(0)
    assert_same(total, 1e6)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.skipif("NDX_SANITIZE" in os.environ, reason="the sanitizers manage memory")
@pytest.mark.parametrize("n", [300, 1000, 12_000, 100_000])
def test_freed_memory_beyond_the_cache_goes_back(n):
    program = f"""
        import random, resource, numpy as np, ndx
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
        ndx.set_cache_limit("8MB")
        source, before = np.ones({n}), resident()
        arrays = [ndx.array(source) for _ in range(100_000_000 // source.nbytes)]
        last, during = arrays.pop(), resident()
        random.Random(0).shuffle(arrays)
        del arrays
        print(during - before, resident() - before)
    """
    during, after = map(int, run_python(program).split())
    assert during > 95e6 and after < 35e6


@pytest.mark.parametrize(
    "edit",
    [
        lambda xp, x: xp.insert(x, [5, -9, 5], [1, 2, 3]),
        lambda xp, x: xp.delete(x, [5, 9]),
        lambda xp, x: x.reshape(1000, -1).T.flat[[1, -2]],
        lambda xp, x: xp.take(x.reshape(1000, -1).T, [1, 2]),
    ],
)
def test_bytes_are_edited_with_no_array_of_positions(edit):
    a = np.arange(1_000_000).astype("uint8")
    x = ndx.array(a)
    with ndx.Scope(limit="2.5MB"):
        np.testing.assert_array_equal(edit(ndx, x), edit(np, a), strict=True)
