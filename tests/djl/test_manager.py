"""DJL's managers, and moving and lending arrays among them."""

import contextlib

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
