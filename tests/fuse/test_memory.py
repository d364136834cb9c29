"""Results are NumPy's own, and fused code keeps nothing alive that the original would have let go."""

import gc
import sys
import tracemalloc
import weakref

import numpy as np
import pytest

import ndx
from tests.fuse.programs import checks
from tests.fuse.programs.writing import program_for
from tests.fuse.support import N, fused_call, large, on_the_engine, run_script


def formula(a):
    return a * 2 + 1


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("size", [0, 10, N, 3 * N])
def test_a_result_owns_its_data_and_can_be_resized(size):
    a = large()
    result = fused_call(formula, a)
    assert result.flags.owndata and result.base is None
    result.resize(size)
    assert np.array_equal(result[:N], formula(a)[:size]) and not result[N:].any()
    result.resize(size + 5)
    result.__setstate__(a.__reduce__()[2])
    assert np.array_equal(result, a)


def test_resizing_inside_fused_code():
    def grow(n):
        a = np.ones(n)
        b = a * 2 + 1
        c = b * b + a
        a.resize(4 * n)
        b.resize(2)
        d = c + 1
        view = d[1:]
        try:
            d.resize(2)
        except ValueError:
            return a.sum(), b.sum(), c.sum(), view.sum()

    assert fused_call(grow, N) == grow(N)


def test_tracemalloc_sees_a_result_come_and_go():
    a, fused = large(), ndx.fuse(formula)
    fused(a)

    def numpy_s():
        snapshot = tracemalloc.take_snapshot()
        return sum(each.size for each in snapshot.traces if each.domain == np.lib.tracemalloc_domain)

    tracemalloc.start()
    try:
        result = fused_call(formula, a)
        assert numpy_s() == result.nbytes
        del result
        assert numpy_s() == 0
    finally:
        tracemalloc.stop()


def test_operands_and_results_die_with_their_last_reference(no_collector):
    def work(a, fails):
        b = a * 2 + 1
        c = b[1:] * a[1:]
        a += b
        return c + a if fails else (c, (a * b).sum())

    a = large()
    references = sys.getrefcount(a)
    with on_the_engine():
        c, _ = ndx.fuse(work)(a, False)
        with pytest.raises(ValueError):
            ndx.fuse(work)(a, True)
    assert sys.getrefcount(a) == references
    watched = [weakref.ref(a), weakref.ref(c)]
    del a, c
    assert [each() for each in watched] == [None, None]


def test_a_variable_s_old_value_dies_after_a_barrier(no_collector):
    def work(a):
        b = a * 2 + 1
        watched = weakref.ref(b)
        b = b * 2 + 1
        return watched() is None

    assert fused_call(work, large())


@pytest.mark.parametrize("in_a_cycle", [False, True])
def test_a_closure_dies_as_soon_as_it_would_have(in_a_cycle, no_collector):
    def make(a):
        if not in_a_cycle:
            return lambda times: a * 2 + times

        def again(times):
            return again(times - 1) if times else a * 2 + 1

        return again

    fused_call(make(large()), 1)
    a = large()
    watched = weakref.ref(a)
    fused_call(make(a), 1)
    del a
    if in_a_cycle:
        gc.collect(0)
    assert watched() is None


def test_a_namespace_that_is_dropped_is_collected(tmp_path):
    path = tmp_path / "model.py"
    path.write_text("def f():\n    return a * 2 + 1\n")
    names = {"a": large()}
    exec(compile(path.read_text(), str(path), "exec"), names)
    fused_call(names["f"])
    watched = weakref.ref(names["a"])
    del names
    gc.collect()
    assert watched() is None


def test_programs_leak_nothing():
    """Far fewer blocks than there are operations, once the caches are full."""

    def blocks_after_a_round():
        for seed, source in sources.items():
            setting = checks.Setting(5, 0, 0, seed % 2 == 0)
            with checks.tuned(setting, 2**60):
                checks.run(source, seed, setting, fused=True)
        ndx._rewriting.source.LOADED.clear()
        ndx._rewriting.source._read.cache_clear()
        ndx._fuse.compiler.REFUSED.clear()
        ndx._rewriting.following._place_of.cache_clear()
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        gc.collect()
        gc.collect()
        return sys.getallocatedblocks(), ndx.memory().live_bytes

    sources = {seed: program_for(seed) for seed in range(60)}
    blocks_after_a_round()
    first, second = blocks_after_a_round(), blocks_after_a_round()
    assert second[0] - first[0] < 30 and second[1] == first[1]


LOOPS = {
    "a recurrence": "x = x * 0.5 + a",
    "fresh operands": "x = x + np.full(n, k)",
    "fresh views": "x = x + np.ones(2 * n)[::2]",
    "fresh results of a library": "x = x + rng.random(n) * 2",
    "an update": "x += np.full(n, 0.5) * a",
    "a stencil": "x[1:-1] = 0.5 * (x[2:] + x[:-2])",
    "several chains": "x, y = x * 0.5 + np.ones(n), y * 0.5 + np.ones(n)",
    "sums that are kept": "total = total + (np.ones(n) * a).reshape(-1, n // 50).sum(axis=0)",
    "small parts": "total = total + np.ones(n)[: n // 50] * 2",
}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_needs_no_more_memory_than_numpy_s(loop, tmp_path):
    source = f"""
        import re
        from tests.fuse.support import on_the_engine
        def work(n, turns):
            a, x, y, total = np.ones(n), np.ones(n), np.ones(n), np.ones(n // 50)
            rng = np.random.default_rng(0)
            for k in range(turns):
                {LOOPS[loop]}
            return x, y, total
        def peak(function):
            function(2_500_000, 40)
            with open("/proc/self/status") as file:
                return int(re.search(r"VmHWM:\\s*(\\d+)", file.read())[1]) * 1024 / 20e6
        plain = peak(work)
        with on_the_engine():
            print(peak(ndx.fuse(work)) - plain)
    """
    assert float(run_script(tmp_path, source)) < 2.5  # arrays
