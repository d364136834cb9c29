"""Scopes: who owns an array, what closing does, and what survives it."""

import collections
import contextlib
import dataclasses
import gc
import sys
import types
import weakref

import numpy as np
import pytest

import ndx
from tests.support import assert_same, tuned

SYSTEM = ndx.Manager.system()


def live():
    return ndx.memory().live_bytes


def block(value=1.0):
    """A computed array of 8,000 bytes."""
    return ndx.array(np.full(1000, value))


@pytest.fixture(autouse=True)
def nothing_is_left_entered():
    yield
    assert ndx.zeros(1).manager is SYSTEM


@pytest.fixture
def before():
    gc.collect()
    return live()


class Closeable:
    def __init__(self, action=lambda: None):
        self.action, self.closes = action, 0

    def close(self):
        self.closes += 1
        self.action()


# ---- Who owns a new array ----


def test_owner_is_the_maker_then_the_innermost_then_the_first_owned_operand():
    first, second = ndx.Manager(), ndx.Manager()
    a, b, free = first.ones(3), second.ones(3), ndx.ones(3)
    assert [x.manager for x in (a + b, b + a, free + b, free + free)] == [first, second, second, SYSTEM]
    assert a[1:].manager is first
    with ndx.Scope() as outer, ndx.Scope() as inner:
        assert inner.parent is outer
        assert (a + b).manager is inner
        assert second.ones(3).manager is second
        assert ndx.Manager().parent is inner


def test_a_composite_operation_owns_its_result_as_one_call_would():
    fresh = ndx._interop.gates.gated(lambda *operands, **keywords: ndx.zeros(2), None)
    first, second = ndx.Manager(), ndx.Manager()
    a, b, free = first.ones(3), second.ones(3), ndx.ones(3)
    results = [fresh(free, 1), fresh(free, b, a), fresh([free, a], b), fresh(free, other=b)]
    assert [x.manager for x in results] == [SYSTEM, second, first, second]
    with ndx.Scope() as scope:
        assert fresh(a).manager is scope


def test_entering_the_system_manager_takes_results_from_their_operands_owner():
    x = ndx.Manager().ones(3)
    with SYSTEM:
        assert (x + 1).manager is SYSTEM
    assert SYSTEM.is_open


def test_in_place_operations_keep_the_owner():
    x = block()
    with ndx.Scope():
        x += block()
        x[:2] = 7
        assert ndx.add(x, 1, out=x) is x
    assert x.manager is SYSTEM
    assert x[:3].tolist() == [8, 8, 3]


def test_scalars_are_values_that_no_scope_closes():
    with tuned(lazy_size=0), ndx.Scope() as scope:
        x = block(2.0)
        total, first, zero_d = (x + x).sum(), x[0], x[0, ...]
        assert total.attach(scope) is SYSTEM
        assert total not in scope
    assert (total.is_pending, float(total), float(first)) == (False, 4000, 2)
    assert zero_d.is_released


def test_a_scope_holds_its_arrays_weakly(before):
    with ndx.Scope() as scope:
        x, y = block(), block()
        dropped = weakref.ref(block())
        assert dropped() is None
        assert (len(scope), [id(item) for item in scope]) == (2, [id(x), id(y)])
        assert x in scope
        del y
        assert (len(scope), scope.live_bytes, live() - before) == (1, 8000, 8000)
    assert scope
    assert (len(scope), scope.live_bytes, scope.peak_bytes) == (0, 0, 24000)


def test_a_dropped_scope_goes_without_closing_and_is_found_through_its_arrays():
    children = len(SYSTEM._children())
    x = ndx.Manager("lost", limit=5000).ones(3)
    assert (x.manager.name, x.manager.limit, x.is_released) == ("lost", 5000, False)
    assert x.manager is x.manager
    del x
    assert len(SYSTEM._children()) <= children


# ---- Closing ----


def test_closing_frees_arrays_that_a_list_a_cycle_or_a_traceback_still_names(before):
    def fail():
        local = block()  # noqa: F841
        raise KeyError

    with pytest.raises(KeyError) as caught, ndx.Scope():
        named = [block(), block()[::2]]
        cycle = {"array": block()}
        cycle["self"] = cycle
        child = ndx.Manager().zeros(1000)
        assert live() >= before + 24000
        fail()
    assert live() == before
    in_frame = caught.traceback[-1].locals["local"]
    assert all(x.is_released for x in (*named, cycle["array"], child, in_frame))


@pytest.mark.parametrize("share", [np.asarray, memoryview, np.from_dlpack, "view"])
def test_shared_memory_outlives_the_array_and_goes_with_its_last_user(share, before):
    with ndx.Scope() as outer:
        with ndx.Scope() as scope:
            x = ndx.array(np.arange(1000.0))
            first, second = (scope.keep(x[::-1][::-1]) if share == "view" else share(x) for _ in range(2))
        block(-1.0)  # would reuse the buffer, were it free
        assert x.is_released
        assert outer.live_bytes == live() - before == 8000
        del first
        assert second.tolist() == list(range(1000))
        del second
        assert outer.live_bytes == live() - before == 0


def test_closing_computes_what_survives_and_nothing_else(before):
    with tuned(lazy_size=0), ndx.Scope() as scope:
        x = block(3.0)
        kept, unused = scope.keep(x * x), x + x
        assert kept.is_pending
        assert unused.is_pending
    assert (kept.is_pending, live() - before, scope.peak_bytes < 16000) == (False, 8000, True)
    assert_same(kept, np.full(1000, 9.0))


def test_closing_completes_when_a_survivor_cannot_be_computed():
    with tuned(lazy_size=0), ndx.Scope(limit=20000):
        with ndx.Scope() as scope:
            x, ballast = block(3.0), block()
            ballast.attach(scope.parent)
            kept = scope.keep(x * x)
        assert x.is_released
        with pytest.raises(ndx.BudgetError):
            kept.tolist()
        del ballast
        assert_same(kept, np.full(1000, 9.0))


def test_closing_releases_borrowed_memory():
    source = np.zeros(10)
    gone = weakref.ref(source)
    with ndx.Scope() as scope:
        x = ndx.asarray(source)
        del source
        assert scope.live_bytes == 0
    assert x.is_released
    assert gone() is None


def test_closing_twice_or_out_of_order_is_harmless():
    def suspended():
        with ndx.Scope() as scope:
            yield scope

    with ndx.Scope() as outer:
        generator = suspended()
        middle = next(generator)
        with ndx.Scope() as inner:
            x = block()
            generator.close()
            assert (x.is_released, middle.is_open, inner.is_open) == (True, False, False)
            assert block().manager is outer
        inner.close()
        assert block().manager is outer
        assert outer._children() == []
    with pytest.raises(ndx.ClosedError, match="is closed"), outer:
        pass


def test_a_deep_chain_and_a_wide_tree_close_and_go_without_recursion():
    top = scope = ndx.Manager()
    for _ in range(100_000):
        scope = scope.new_sub_manager()
    x, siblings = scope.zeros(3), [top.new_sub_manager() for _ in range(1000)]
    assert top.live_bytes == 12
    top.close()
    assert x.is_released
    assert not any(scope.is_open for scope in siblings)
    del top, scope, x
    with contextlib.ExitStack() as stack:
        for _ in range(100_000):
            stack.enter_context(ndx.Scope())


def test_a_million_scopes_take_constant_memory():
    x = ndx.zeros(3)
    blocks = sys.getallocatedblocks()
    for turn in range(1_000_000):
        with ndx.Scope() as scope:
            if turn % 100 == 0:
                x = scope.keep(x + 1)
    assert sys.getallocatedblocks() - blocks < 200
    assert x.tolist() == [10_000] * 3


# ---- keep and add ----


def test_keep_looks_inside_containers():
    @dataclasses.dataclass(slots=True)
    class State:
        weights: object
        rest: object = None

    pair = collections.namedtuple("pair", "left right")
    with ndx.Scope() as outer:
        with ndx.Scope() as scope:
            arrays = [block() for _ in range(6)]
            a, b, c, d, e, left_out = arrays
            tree = [a, (b, {"key": State(c, pair(d, "text"))}), ndx.NDList(e, a), State]
            tree.append(tree)
            for _ in range(10_000):
                tree = [tree]
            assert scope.keep(tree) is tree
            assert scope.live_bytes == 8000
        assert [x.manager for x in arrays[:5]] == [outer] * 5
        assert left_out.is_released


def test_keep_moves_only_what_the_scope_owns():
    other = ndx.Manager()
    free, theirs = block(), other.ones(3)
    with ndx.Scope(), ndx.Scope() as scope:
        scope.keep((free, theirs, 5))
    assert (free.manager, theirs.manager) == (SYSTEM, other)


def test_keep_saves_what_would_close_with_the_scope_from_below_or_on_loan():
    borrower = ndx.Manager()
    with ndx.Scope() as top:
        with ndx.Scope() as outer:
            lent, childs = block(), outer.new_sub_manager().ones(3)
            lent.temp_attach(borrower)
            with ndx.Scope():
                kept = outer.keep([block(), lent, childs])
        borrower.close()
        assert [x.manager for x in kept] == [top] * 3


class Slotted:
    __slots__ = ("x",)

    def __init__(self, x):
        self.x = x

    def get(self):
        return self.x


@pytest.mark.parametrize(
    "hide",
    [
        Slotted,
        lambda x: types.SimpleNamespace(inner=[Slotted(x)]),
        lambda x: collections.deque([x]),
        lambda x: {"x": x}.values(),
        lambda x: (each for each in [x]),
        lambda x: lambda: x,
        lambda x: Slotted(x).get,
        lambda x: x.flat,
    ],
)
def test_keep_finds_an_array_wherever_an_object_holds_it(hide):
    with ndx.Scope() as scope:
        x, other = block(), block()
        scope.keep(hide(x))
    assert not x.is_released and other.is_released


def test_keep_refuses_a_closed_array_and_moves_nothing():
    with ndx.Scope() as scope:
        x, closed = block(), block()
        closed.close()
        with pytest.raises(ndx.ClosedError):
            scope.keep([x, closed])
        assert x.manager is scope


def test_keep_after_closing_raises():
    with ndx.Scope() as scope:
        x = block()
    with pytest.raises(ndx.ClosedError):
        scope.keep(x)


def test_added_objects_close_once_latest_first_and_before_the_arrays():
    order = []
    with ndx.Scope() as outer:
        with ndx.Scope() as scope:
            x = block(5.0)
            first = scope.add(Closeable(lambda: order.append(float(x[0]))))
            scope.add(Closeable(lambda: order.append("second")))
            scope.new_sub_manager().add(Closeable(lambda: order.append("child's")))
            kept = scope.keep(scope.add(Closeable()))
            assert scope.add(first) is first
            assert (len(scope), first in scope, kept in outer) == (1, True, True)
        assert (order, kept.closes) == (["child's", "second", 5], 0)
        scope.close()
    assert (first.closes, kept.closes) == (1, 1)


def test_add_attaches_an_array_and_refuses_what_cannot_close():
    x, scope = block(), ndx.Scope()
    assert scope.add(x).manager is scope
    with pytest.raises(TypeError, match="close"):
        scope.add([])
    scope.close()
    with pytest.raises(ndx.ClosedError):
        scope.add(Closeable())
    let_go = weakref.ref(SYSTEM.add(Closeable()))
    assert let_go() is None


def test_closing_completes_whatever_added_objects_do():
    late = Closeable()
    with pytest.raises(ZeroDivisionError) as caught, ndx.Scope() as scope:
        x = block()
        objects = [
            scope.add(Closeable(action))
            for action in (lambda: 1 / 0, scope.close, lambda: {}["key"], lambda: scope.add(late))
        ]
    assert isinstance(caught.value.__context__, KeyError)
    assert [item.closes for item in (*objects, late)] == [1] * 5
    assert x.is_released


# ---- Closed arrays ----


@pytest.mark.parametrize(
    "use",
    [
        *(lambda x: x + 1, lambda x: x[0], lambda x: x.tolist(), lambda x: x.handle, lambda x: x.detach()),
        *(np.asarray, memoryview, ndx.sum, lambda x: x.__enter__(), lambda x: ndx.ones(3).intern(x)),
    ],
)
def test_using_a_closed_array_says_who_closed_it_and_how_to_keep_it(use):
    with ndx.Scope("step"):
        line = sys._getframe().f_lineno - 1
        x = ndx.ones(3)
    with pytest.raises(ndx.ClosedError, match=rf"'step' \(opened at .*test_scope.py:{line}\).*scope\.keep"):
        use(x)


def test_a_closed_array_still_describes_itself():
    with ndx.ones((2, 3), "int16") as x:
        x.name, uid = "weights", x.uid
    x.close()
    assert (x.shape, x.dtype, x.name, x.uid, x.manager) == ((2, 3), np.int16, "weights", uid, SYSTEM)
    assert "closed" in repr(x)
    with pytest.raises(ndx.ClosedError, match=r"int16 array 'weights' of shape \(2, 3\) .* close\(\)"):
        x + 1
    assert issubclass(ndx.ClosedError, RuntimeError)


@pytest.mark.parametrize("name", ["é" * 500, "\udc80\0", "𝄞" * 500, "%s%n"])
def test_any_name_fits_in_a_message(name):
    with ndx.Scope(name) as scope:
        x = block()
        x.name = name
        assert "8000 bytes" in scope.report()
    with pytest.raises(ndx.ClosedError, match="keep"):
        x + 1
    assert scope.name == x.name == name


def test_a_name_cannot_tie_an_array_into_a_cycle():
    class Text(str):
        pass

    x, name = block(), Text("x")
    name.array, x.name = x, name
    gone = weakref.ref(x)
    del x, name
    assert gone() is None
    with pytest.raises(TypeError, match="str or None"):
        ndx.Scope(name=3)


def test_a_dying_instance_of_a_subclass_is_not_found_in_its_scope():
    class Array(ndx.NDArray):
        pass

    class Witness:
        def __del__(self):
            seen.append(list(scope))
            scope.close()

    seen = []
    with ndx.Scope() as scope:
        x = Array(3)
        x.witness = Witness()
        assert x.manager is scope
        del x
    assert seen == [[]]


def test_a_dying_array_is_not_found_in_its_scope():
    seen = []
    with ndx.Scope() as scope:
        x = block()
        watcher = weakref.ref(x, lambda _: (seen.append(list(scope)), scope.close()))
        del x
    assert (watcher(), seen) == (None, [[]])
