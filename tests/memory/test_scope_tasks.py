"""Scopes across functions, generators, asyncio tasks and threads."""

import asyncio
import contextvars
import functools
import inspect
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndx
from tests.support import assert_same, threads, tuned

SYSTEM = ndx.Manager.system()


def innermost():
    return ndx.zeros(1).manager


def is_lazy():
    with tuned(lazy_size=0):
        return (ndx.array([1.0, 2.0]) + 1).is_pending


@pytest.fixture(autouse=True)
def nothing_is_left_entered():
    yield
    assert innermost() is SYSTEM
    assert is_lazy()


# ---- scoped ----


def test_a_scoped_function_keeps_what_it_returns():
    made = []

    @ndx.scoped
    def step(x, *, by):
        """One step."""
        made.append(x + by)
        return {"next": made[0] * 2, "from a child": ndx.Manager().ones(2), "given": x}

    x = ndx.ones(3)
    with ndx.Scope() as outer:
        result = step(x, by=1)
        assert [y.manager for y in result.values()] == [outer, outer, SYSTEM]
        assert result["next"].tolist() == [4, 4, 4]
        with pytest.raises(ndx.ClosedError, match=r"step' \(opened at .*test_scope_tasks\.py"):
            made[0] + 1
    assert (step.__name__, step.__doc__) == ("step", "One step.")


def test_scoped_takes_a_name_a_limit_and_any_kind_of_callable():
    class Model:
        @ndx.scoped(name="forward", limit="1kB")
        def forward(self, n):
            return ndx.array(np.ones(n))

        @ndx.scoped
        @staticmethod
        def owner():
            return innermost()

        def __call__(self):
            yield innermost()

    assert Model().forward(10).manager is SYSTEM
    with pytest.raises(ndx.BudgetError, match="'forward'"):
        Model().forward(1000)
    assert not Model().owner().is_open
    assert next(ndx.scoped(Model())()) is not SYSTEM
    assert ndx.scoped(functools.partial(innermost))() is not SYSTEM
    with pytest.raises(TypeError, match="function"):
        ndx.scoped("name")


def test_a_scoped_generator_steps_out_at_each_yield():
    state = []

    @ndx.scoped
    def counter():
        state.append(ndx.zeros(2))
        with ndx.Scope() as inner, ndx.eager():
            while step := (yield state[0] + 0):
                assert (innermost(), is_lazy()) == (inner, False)
                state[0] += step
        return state[0] * 10

    generator = counter()
    with ndx.Scope() as turn:
        first = next(generator)
        assert (innermost(), is_lazy()) == (turn, True)
    assert generator.send(3).tolist() == [3, 3]
    assert first.manager is innermost() is SYSTEM
    with pytest.raises(StopIteration) as stop:
        next(generator)
    assert stop.value.value.tolist() == [30, 30]
    assert state[0].is_released


@pytest.mark.parametrize("end", ["close", "throw", "drop"])
def test_a_scoped_generator_cleans_up_inside_its_scope(end):
    seen = []

    @ndx.scoped
    def source():
        x = ndx.ones(2)
        try:
            try:
                yield x + 1
            except ValueError:
                yield "caught"
        finally:
            seen.extend([x, x.tolist(), innermost() is x.manager])

    generator = source()
    yielded = weakref.ref(next(generator))
    assert yielded() is None
    assert generator.throw(ValueError()) == "caught"
    if end == "close":
        generator.close()
    elif end == "throw":
        with pytest.raises(KeyError):
            generator.throw(KeyError())
    del generator
    assert (seen[0].is_released, seen[1:]) == (True, [[1, 1], True])


def test_scoped_coroutines_and_asynchronous_generators():
    made = []

    @ndx.scoped
    async def double(x):
        made.append(x + x)
        await asyncio.sleep(0)
        return x * 2

    @ndx.scoped
    async def powers():
        x = ndx.ones(1)
        for _ in range(3):
            made.append(x + 0)
            yield (x := await double(x))

    async def main():
        results = []
        async for x in powers():
            assert innermost() is SYSTEM
            results.append(x)
        unfinished = powers()
        await anext(unfinished)
        await unfinished.aclose()
        return results

    assert inspect.iscoroutinefunction(double)
    assert [x.item() for x in asyncio.run(main())] == [2, 4, 8]
    assert [x.is_released for x in made] == [True] * 8


def test_the_event_loop_finishes_scoped_generators_inside_their_scopes(caplog):
    seen, unfinished = [], []

    @ndx.scoped
    async def source():
        x = ndx.ones(1)
        try:
            yield
        finally:
            await asyncio.sleep(0)
            seen.append(innermost() is x.manager is not SYSTEM)

    async def main():
        for _ in range(10):
            unfinished.append(source())
            await anext(unfinished[-1])

    asyncio.run(main())
    assert (seen, caplog.records) == ([True] * 10, [])


# ---- Tasks and threads ----


def test_interleaved_tasks_never_close_each_others_arrays():
    async def work(number):
        for _ in range(20):
            with ndx.Scope() as scope:
                x = ndx.full(4, number)
                for _ in range(number + 1):
                    await asyncio.sleep(0)
                    x = x + 1
                assert (x.manager, scope.parent, x.tolist()) == (scope, SYSTEM, [2 * number + 1] * 4)
            assert x.is_released

    async def main():
        await asyncio.gather(*map(work, range(6)))

    asyncio.run(main())


def test_a_task_outlives_the_scope_it_was_started_in():
    async def child(closed):
        free = ndx.ones(2)
        assert is_lazy()
        with ndx.Scope():
            own = ndx.ones(2)
            await closed.wait()
            return (free + own).tolist()

    async def main():
        closed = asyncio.Event()
        with ndx.Scope() as scope, ndx.eager():
            task = asyncio.create_task(child(closed))
            assert await asyncio.to_thread(innermost) is SYSTEM
            assert innermost() is scope
        closed.set()
        return await task

    assert asyncio.run(main()) == [2, 2]


def test_a_copied_context_does_not_inherit_even_once_the_original_has_gone():
    scope = ndx.Scope()
    context = contextvars.Context()
    context.run(scope.__enter__)
    copy = context.copy()
    del context
    assert [again.run(innermost) for again in [copy.copy() for _ in range(10)]] == [SYSTEM] * 10


def test_a_scope_can_be_left_from_another_thread():
    def suspended():
        with ndx.Scope(), ndx.eager():
            yield ndx.ones(2)

    generator = suspended()
    x = next(generator)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(generator.close).result()
    assert x.is_released
    assert (x := ndx.Manager().ones(2) + 1).manager is not SYSTEM


def test_eight_threads_never_close_each_others_arrays():
    barrier = threading.Barrier(8)

    def work(number):
        total = ndx.zeros(50_000)
        for _ in range(15):
            with ndx.Scope() as outer:
                x = ndx.full(50_000, float(number))
                barrier.wait(30)
                with ndx.Scope() as inner:
                    y = inner.keep(x + 1)
                assert (y.manager, outer.parent) == (outer, SYSTEM)
                total = outer.keep(total + y)
        return total

    with ndx.Scope() as main, ThreadPoolExecutor(8) as pool:
        totals = list(pool.map(work, range(8)))
        assert len(main) == 0
    for number, total in enumerate(totals):
        assert_same(total, np.full(50_000, 15.0 * (number + 1)))


@pytest.mark.parametrize("whole_scope", [False, True])
def test_closing_under_a_computing_thread_gives_the_result_or_closed_error(whole_scope):
    values = np.arange(400_000.0)

    def compute(x, started):
        try:
            while True:
                started.set()
                assert float((x * 2 + 1).sum()) == values.size**2
        except ndx.ClosedError:
            return True

    with threads(2), ThreadPoolExecutor(2) as pool:
        for _ in range(10):
            manager, started = ndx.Manager(), threading.Event()
            x = manager.create(values)
            futures = [pool.submit(compute, x, started) for _ in range(2)]
            started.wait(30)
            (manager if whole_scope else x).close()
            ndx.array(-values)  # would reuse the buffer, were it free
            assert all(future.result(30) for future in futures)


# ---- Modes ----


def test_eager_nests_and_ends_with_an_exception():
    with pytest.raises(KeyError), ndx.eager():
        with ndx.eager(), ndx.Scope():
            assert not is_lazy()
        assert not is_lazy()
        raise KeyError
    assert is_lazy()


def test_the_environment_sets_both_modes():
    program = "import ndx\nx = ndx.ones(10**6) + 1\nprint(x.is_pending, ndx.report())"
    environment = {**os.environ, "NDX_EAGER": "1", "NDX_DEBUG": "1"}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert output.startswith("False")
    assert "made at <string>:2" in output
