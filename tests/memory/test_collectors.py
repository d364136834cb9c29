"""MXNet's collectors."""

import gc
import weakref

import pytest

import ndx
from tests.memory.test_scope import SYSTEM, block


def test_an_auto_collector_closes_its_arrays_after_each_use():
    collector, given = ndx.Collector.auto(), block()
    for _ in range(2):
        with collector as entered:
            forgotten = given + 1
            collector.clear()
            a, b = given + 2, given + 3
            assert (entered, collector.size, [id(x) for x in collector]) == (collector, 2, [id(a), id(b)])
        assert [x.is_released for x in (given, forgotten, a, b)] == [False, False, True, True]
        assert collector.size == 0
    with pytest.raises(ndx.ClosedError, match=r"collector \(opened at .*test_collectors\.py.*with_scope"):
        a + 1


def test_a_manual_collector_holds_its_arrays_across_uses_and_closes_none():
    collector = ndx.Collector.manual()
    with collector:
        first = weakref.ref(block())
        with ndx.Scope() as scope:
            block()
            scope.keep(block())
    with collector:
        x = ndx.Manager().ones(2)
        block().detach()
    block()
    assert (collector.size, x.is_released, first().manager) == (2, False, SYSTEM)
    collector.foreach(ndx.NDArray.close)
    assert [item.is_released for item in collector] == [True] * 2
    collector.clear()
    assert (collector.size, first()) == (0, None)


@pytest.mark.parametrize("make", [ndx.Collector.auto, ndx.Collector.manual])
def test_what_with_scope_returns_is_neither_collected_nor_closed(make):
    collector, made = make(), []

    def work(n):
        made.append(ndx.ones(n))
        return {"result": [made[0] + 1]}

    with ndx.Scope() as scope:
        with ndx.Collector.auto() as outer:
            (result,) = collector.with_scope(work, 2)["result"]
            assert outer.size == 0
        assert (result.tolist(), result.manager) == ([2, 2], scope)
        manual = make == ndx.Collector.manual
        assert (made[0].is_released, [id(x) for x in collector]) == (not manual, [id(made[0])] * manual)
    with pytest.raises(ValueError, match="negative"):
        collector.with_scope(work, -1)
    assert block().manager is SYSTEM


def test_a_manual_collector_holds_dropped_results_but_no_intermediates():
    def work():
        for n in range(1, 4):
            ndx.linspace(0, 1, n)
        x = ndx.array([1.0, 2.0])
        repr(x * 2)
        return [ndx.eye(5), 1 / 0]

    collector = ndx.Collector.manual()
    with pytest.raises(ZeroDivisionError):
        collector.with_scope(work)
    assert [x.shape for x in collector] == [(1,), (2,), (3,), (2,), (2,), (5, 5)]


def test_only_the_innermost_collector_collects():
    with ndx.Collector.manual() as outer:
        block()
        with ndx.Collector.auto():
            closed = block()
        with ndx.Collector.manual() as inner:
            block(), block()
    assert (outer.size, inner.size, closed.is_released) == (1, 2, True)


def test_a_dropped_collector_lets_its_arrays_go():
    with ndx.Collector.manual() as collector:
        gone = weakref.ref(block())
    del collector
    gc.collect()
    assert gone() is None
