"""DJL's managers, loans and NDList, and MXNet's collectors."""

import contextlib
import gc
import weakref

import numpy as np
import pytest

import ndx
from tests.support import assert_same

SYSTEM = ndx.Manager.system()


def block():
    """A computed array of 8,000 bytes."""
    return ndx.array(np.ones(1000))


def managers(count):
    return [ndx.Manager() for _ in range(count)]


# ---- Managers ----


def test_managers_form_a_tree_under_one_that_never_closes():
    top = ndx.Manager("top")
    child = top.new_sub_manager("child", limit=100)
    assert ndx.Manager is ndx.Scope
    assert (child.parent, top.parent, SYSTEM.parent, child.name, child.limit) == (
        top,
        SYSTEM,
        None,
        "child",
        100,
    )
    x = child.ones(2)
    top.close()
    SYSTEM.close()
    assert (x.is_released, child.is_open, SYSTEM.is_open) == (True, False, True)
    for use in (child.new_sub_manager, child.cap, lambda: child.ones(2), lambda: block().attach(child)):
        with pytest.raises(ndx.ClosedError, match="'child'"):
            use()
    with pytest.raises(ValueError, match="capped"):
        SYSTEM.cap()


def test_a_capped_managers_array_can_be_read_and_changed_in_place():
    with ndx.Scope() as entered:
        x = ndx.array([[3, 1], [2, 0]])
        entered.cap()
        assert (x.item(1), x.to_array(), x.to_int_array()) == (1, [3, 1, 2, 0], [3, 1, 2, 0])
    manager = ndx.Manager()
    x = manager.create([[3, 1], [2, 0]])
    manager.cap()
    x.sort()
    x.partition(0, axis=0)
    assert (x.item(1), x.to_array()) == (2, [0, 2, 1, 3])
    assert "4 values" in x._repr_html_()
    assert (len(manager), manager.live_bytes) == (1, x.nbytes)


SCALARS = """
    median(m) percentile(m,30) quantile(v,0.3) trace(m) vdot(m,m) inner(v,v) dot(v,v) einsum('ii',m) ptp(m)
    sum(m,where=mask) prod(m,where=mask) mean(m,where=mask) std(m,where=mask) max(m,initial=0,where=mask)
    any(m,where=mask) all(m,where=mask) nansum(m) nanprod(m) nanmean(m) nanstd(m) nanmax(m) nanmedian(m)
    nanargmin(m) nanargmax(m) average(v,weights=v) trapezoid(v) polyval(v,2) corrcoef(v) linalg.det(m)
    linalg.cond(m) linalg.matrix_rank(m) linalg.norm(m,1) linalg.trace(m) linalg.multi_dot([v,m,v])
"""


@pytest.mark.parametrize("entered", [False, True])
@pytest.mark.parametrize("call", SCALARS.split())
def test_a_capped_managers_arrays_still_give_scalars(call, entered):
    manager = ndx.Manager()
    m = manager.create([[3.0, 1], [2, 5]])
    names = {"ndx": ndx, "m": m, "v": m[0], "mask": m > 1}
    want = eval(f"ndx.{call}", names).item()
    manager.cap()
    with manager if entered else contextlib.nullcontext():
        assert eval(f"ndx.{call}", names).item() == want
        assert len(manager) == 3
        with pytest.raises(RuntimeError, match="capped"):
            ndx.median(m, 0)


def test_a_capped_manager_takes_only_loans_and_sub_managers():
    manager, other = managers(2)
    own, x = manager.ones(2), other.ones(2)
    manager.cap()
    for use in (lambda: manager.ones(2), lambda: own + 1, lambda: x.attach(manager)):
        with pytest.raises(RuntimeError, match="capped"):
            use()
    assert (x.manager, len(manager), manager.live_bytes) == (other, 1, 8)
    own += 1
    assert float(own.sum()) == 4
    with manager.new_sub_manager() as child:
        assert (own + 1).manager is child
        own.temp_attach(child)
    x.temp_attach(manager)
    assert own.manager is x.manager is manager


CREATIONS = {
    "floats": (lambda m: m.create([[1.5, 2], [3, 4]]), np.float32([[1.5, 2], [3, 4]])),
    "ints": (lambda m: m.create(range(6), (2, -1)), np.int32([[0, 1, 2], [3, 4, 5]])),
    "bools": (lambda m: m.create([True, False]), np.array([True, False])),
    "complex": (lambda m: m.create(2j), np.complex64(2j)),
    "nothing": (lambda m: m.create([]), np.float32([])),
    "typed": (lambda m: m.create(np.float64([[1, 2], [3, 4]]).T, 4), np.float64([1, 3, 2, 4])),
    "typed rows": (lambda m: m.create([np.int64([1, 2])] * 2), np.int64([[1, 2], [1, 2]])),
    "NumPy scalar": (lambda m: m.create(np.float64(2)), np.float64(2)),
    "ndx scalar": (lambda m: m.create(ndx.ones(2).sum()), np.float64(2)),
    "wide": (lambda m: m.create([2**40], dtype="int64"), np.int64([2**40])),
    "bytes": (lambda m: m.create(np.float32([1, 2]).tobytes(), (2, 1)), np.float32([[1], [2]])),
    "typed bytes": (lambda m: m.create(b"\x01\x02", dtype="uint8"), np.uint8([1, 2])),
    "shape": (lambda m: m.create(shape=(0, 3)), np.empty((0, 3), "float32")),
    "from": (lambda m: m.from_(np.int8([1, 2])), np.int8([1, 2])),
    "zeros": (lambda m: m.zeros(()), np.zeros((), "float32")),
    "ones": (lambda m: m.ones((2, 3), dtype="uint8"), np.ones((2, 3), "uint8")),
    "full of ints": (lambda m: m.full(2, 7), np.int32([7, 7])),
    "full of floats": (lambda m: m.full(2, 0.1), np.float32([0.1, 0.1])),
    "full of bools": (lambda m: m.full(2, True), np.array([True, True])),
    "arange of ints": (lambda m: m.arange(5), np.arange(5, dtype="int32")),
    "arange down": (lambda m: m.arange(5, 0, -2), np.int32([5, 3, 1])),
    "arange of floats": (lambda m: m.arange(1, 2, 0.25), np.float32([1, 1.25, 1.5, 1.75])),
    "linspace": (lambda m: m.linspace(0, 1, 7, False), np.linspace(0, 1, 7, False, dtype="float32")),
    "eye": (lambda m: m.eye(2, cols=4, k=1), np.eye(2, 4, 1, "float32")),
}


@pytest.mark.parametrize("name", CREATIONS)
def test_a_manager_makes_arrays_of_djls_types_and_owns_them(name):
    make, want = CREATIONS[name]
    manager = ndx.Manager()
    with ndx.Scope():
        x = make(manager)
    assert_same(x, want)
    assert [id(item) for item in manager] == [id(x)]
    assert manager.live_bytes == want.nbytes
    manager.close()
    assert x.is_released
    with pytest.raises(ndx.ClosedError):
        make(manager)


@pytest.mark.parametrize("n", [0, 1, 2, 9, 100_000])
def test_the_hanning_window_is_periodic(n):
    want = np.hanning(n + 1)[:-1]
    assert_same(ndx.Manager().hanning_window(n), want.astype("float32"), atol=1e-7)
    assert_same(ndx.Manager().hanning_window(n, dtype="float64"), want, atol=1e-15)


def test_create_and_from_copy_foreign_data():
    manager, source, x = ndx.Manager(), np.zeros(3), ndx.zeros(3)
    copies = [manager.create(source), manager.from_(source), manager.create(x)]
    source[:] = x[:] = 1
    assert [y.tolist() for y in copies] == [[0, 0, 0]] * 3
    assert manager.from_(x) is x
    assert x.manager is SYSTEM


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda m: m.create(), TypeError),
        (lambda m: m.create(["a", 1]), TypeError),
        (lambda m: m.create([1, 2, 3], (2, 2)), ValueError),
        (lambda m: m.create(b"abc"), ValueError),
        (lambda m: m.create([2**31]), OverflowError),
        (lambda m: m.full(2, -(2**31) - 1), OverflowError),
        (lambda m: m.arange(2**31 - 1, 2**31 + 1), OverflowError),
        (lambda m: m.eye(2, 3), TypeError),
        (lambda m: m.hanning_window(-1), ValueError),
    ],
)
def test_a_manager_refuses_bad_input_and_stays_empty(make, error):
    manager = ndx.Manager()
    with pytest.raises(error):
        make(manager)
    assert (len(manager), ndx.zeros(1).manager) == (0, SYSTEM)


# ---- Moving arrays ----


def test_attach_and_detach_move_the_array_and_its_charge():
    first, second = managers(2)
    x = block()
    assert (x.attach(first), x.attach(second)) == (SYSTEM, first)
    assert (first.live_bytes, second.live_bytes) == (0, 8000)
    view = x[:2]
    x.detach()
    view.attach(first)
    assert (first.live_bytes, second.live_bytes) == (0, 0)
    second.close()
    assert (x.manager, x.is_released, x.get_resource_nd_arrays()[0] is x) == (SYSTEM, False, True)
    with pytest.raises(TypeError, match="Scope"):
        x.attach(None)


def test_loans_nest():
    a, b, c = managers(3)
    x = a.add(block())
    x.temp_attach(b)
    x.temp_attach(c)
    assert (x.manager, a.live_bytes, c.live_bytes) == (c, 0, 8000)
    c.close()
    assert x.manager is b
    b.close()
    assert (x.manager, a.live_bytes) == (a, 8000)
    with pytest.raises(ValueError, match="system manager"):
        x.temp_attach(SYSTEM)


def test_a_loan_is_released_if_the_lender_has_closed():
    lender, borrower = managers(2)
    x = lender.ones(2)
    x.temp_attach(borrower)
    lender.close()
    assert x.tolist() == [1, 1]
    borrower.close()
    assert x.is_released


@pytest.mark.parametrize("order", [1, -1])
def test_a_loan_returns_through_lenders_that_close_together(order):
    x = block()
    with ndx.Scope():
        for borrower in managers(3)[::order]:
            x.temp_attach(borrower)
    assert (x.manager, x.is_released) == (SYSTEM, False)


def test_attach_cancels_loans_and_return_resource_ends_them():
    a, b, c, d = managers(4)
    moved, returned = a.ones(2), a.ones(2)
    for manager in (b, c):
        ndx.NDList(moved, returned).temp_attach(manager)
    moved.attach(d)
    b.cap()
    assert returned.return_resource(b) is None
    c.close()
    assert (moved.manager, returned.manager) == (d, b)
    b.close()
    d.close()
    assert (moved.is_released, returned.manager) == (True, a)


def test_intern_takes_over_the_data_and_keeps_the_identity():
    mine, theirs = managers(2)
    x, other = mine.zeros(3), theirs.add(block())
    x.name, uid, view = "x", x.uid, x[:2]
    handle = other.handle
    assert x.intern(other) is x.intern(x) is None
    assert_same(x, np.ones(1000))
    assert (x.name, x.uid, x.manager, x.handle, other.is_released) == ("x", uid, mine, handle, True)
    assert (view.tolist(), mine.live_bytes, theirs.live_bytes) == ([0, 0], 8012, 0)
    assert uid != other.uid
    x.intern(x.sum())
    assert (x.item(), x.manager, x._is_scalar_value) == (1000, mine, False)
    for heir, giver in ((x, np.ones(2)), (x.sum(), x)):
        with pytest.raises(TypeError, match="intern"):
            heir.intern(giver)


def test_exports_outlive_intern():
    x = block()
    exports = [np.asarray(x), memoryview(x)]
    x.intern(ndx.zeros((2, 2), "int8"))
    ndx.array(np.zeros(1000))
    assert [(export.shape, sum(export)) for export in exports] == [((1000,), 1000)] * 2
    assert np.asarray(x).shape == (2, 2)


# ---- NDList ----


def named(*names):
    arrays = [ndx.full(i + 1, i) for i in range(len(names))]
    for x, name in zip(arrays, names, strict=True):
        x.name = name
    return arrays


def test_an_ndlist_finds_arrays_by_position_name_and_identity():
    a, b, c = named("a", "b", "b")
    items = ndx.NDList(a, b, c)
    assert items.shapes == ndx.NDList(iter(items)).shapes == [(1,), (2,), (3,)]
    assert (ndx.NDList(c).shapes, ndx.NDList().shapes) == ([(3,)], [])
    assert items.get(-1) is c and items.get("b") is b and items.head() is a
    assert (items.get("z"), items.remove("z"), items.contains("a"), items.contains("z")) == (
        None,
        None,
        True,
        False,
    )
    assert (c in items, c + 0 in items, items.index(c), items.count(c)) == (True, False, 2, 1)
    assert items.remove("b") is b and items.remove(c) is c and items.singleton_or_throw() is a
    assert items.add_all([b, c]) is items
    for part in (items.sub_nd_list(1), items[1:], items[1:2] + items[2:], items[1:].copy()):
        assert (type(part), part.shapes) == (ndx.NDList, [(2,), (3,)])
    for use in (items.singleton_or_throw, ndx.NDList().head, lambda: items.get(3)):
        with pytest.raises(IndexError):
            use()


def test_an_ndlist_holds_only_arrays():
    items = ndx.NDList(block())
    for change in (
        lambda: items.append(1),
        lambda: items.insert(0, np.ones(2)),
        lambda: items.extend([block(), None]),
        lambda: items.__setitem__(0, 1),
        lambda: items.__setitem__(slice(1), [1]),
        lambda: items.__iadd__([1]),
        lambda: ndx.NDList(1),
    ):
        with pytest.raises(TypeError, match="holds ndx arrays"):
            change()
    assert items.shapes == [(1000,)]


def test_an_ndlist_moves_and_closes_its_arrays_together():
    first, second = managers(2)
    with ndx.NDList(named("a", "b")) as items:
        arrays = items.get_resource_nd_arrays()
        items.attach(first)
        items.temp_attach(second)
        assert (items.manager, len(second)) == (second, 2)
        items.return_resource(first)
        assert len(first) == 2
        items.detach()
        assert len(first) == 0
        copies = items.to_device("cpu", copy=True)
    assert (items, [x.is_released for x in arrays]) == ([], [True, True])
    assert copies.get("b").tolist() == [1, 1]


# ---- Collectors ----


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
    with pytest.raises(ndx.ClosedError, match=r"collector \(opened at .*test_manager\.py.*with_scope"):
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
