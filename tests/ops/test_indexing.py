"""x[index] and x[index] = value, and the functions that gather and scatter, against NumPy."""

import threading
import weakref

import numpy as np
import pytest

import ndx
from tests.support import DTYPES, LAYOUTS, assert_same, lay_out, sample, threads, tuned

SIZES = ["bool", "int16", "float32", "float64", "complex128"]
WRITABLE = [layout for layout in LAYOUTS if layout != "broadcast"]
ERRORS = (IndexError, ValueError, TypeError, OverflowError)


def choose(rng, options):
    return options[rng.integers(len(options))]


def random_index(rng, shape):
    """A NumPy index tuple, which now and then is wrong for the shape."""
    items, axis = [], 0
    picked = tuple(rng.integers(1, 4, rng.integers(1, 3)))
    while axis < len(shape) + (rng.random() < 0.02) and rng.random() < 0.9:
        n = (*shape, 1)[axis]
        reach = max(n + (rng.random() < 0.03), 1)
        kind = choose(rng, ["int", "int", "slice", "slice", "slice", "array", "array", "mask", "other"])
        if kind == "int":
            position = int(rng.integers(-reach, reach))
            items.append(choose(rng, [position, position, np.int8(position), np.array(position)]))
        elif kind == "slice":
            bounds = [choose(rng, [None, int(rng.integers(-n - 2, n + 3))]) for _ in range(2)]
            items.append(slice(*bounds, choose(rng, [None, None, 1, 2, -1, -3, 2**70])))
        elif kind == "array":
            own = choose(rng, [picked, picked, picked[-1:], (1,), (*picked[:-1], 1), (0,)])
            array = rng.integers(-reach, reach, own).astype(choose(rng, ["int64", "int32", "int8"]))
            items.append(choose(rng, [array, array, array.tolist()]))
        elif kind == "mask":
            covered = shape[axis : axis + rng.integers(1, 4)] if rng.random() < 0.97 else (n + 1,)
            items.append(rng.random(covered) < 0.6)
            axis += len(covered) - 1
        else:
            items.append(choose(rng, [None, None, ..., True, False, np.True_, np.array(True)]))
            axis += rng.integers(0, 3) if items[-1] is ... else 0
            continue
        axis += 1
    return tuple(items)


def as_ndx(rng, index):
    """The same index, with some of its arrays and scalars ours."""

    def convert(item):
        if not isinstance(item, (np.ndarray, np.generic)) or rng.random() < 0.3:
            return item
        if isinstance(item, np.generic):
            return ndx.array(item)[()]
        return lay_out(item, choose(rng, WRITABLE))[0]

    items = tuple(map(convert, index))
    return items[0] if len(items) == 1 and rng.random() < 0.5 else items


def random_array(rng, layouts):
    shape = tuple(int(choose(rng, [0, 1, 2, 2, 3, 3, 4, 4, 5, 5, 9, 17])) for _ in range(rng.integers(0, 5)))
    values = sample(shape, choose(rng, SIZES), seed=rng.integers(1000))
    return lay_out(values, choose(rng, layouts) if values.size else "c")


def outcome(action, *args):
    """The result, or the type of the error. What NumPy only deprecates counts as the error it has become."""
    try:
        return action(*args)
    except ERRORS as error:
        return next(kind for kind in ERRORS if isinstance(error, kind))
    except DeprecationWarning as warning:
        return IndexError if "Out of bound" in str(warning) else ValueError


@pytest.fixture(params=["small", "large"])
def either_path(request):
    with tuned(**({"lazy_size": 0, "task_size": 64} if request.param == "large" else {})):
        yield


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_random_indices_read_what_numpy_reads(either_path):
    rng = np.random.default_rng(1)
    for _ in range(2500):
        x, a = random_array(rng, LAYOUTS)
        index = random_index(rng, a.shape)
        got, want = outcome(x.__getitem__, as_ndx(rng, index)), outcome(a.__getitem__, index)
        if isinstance(want, type):
            assert got is want, (a.shape, index)
            continue
        assert not isinstance(got, type), (a.shape, index)
        assert_same(got, want)
        assert got._is_scalar_value == isinstance(want, np.generic), (a.shape, index)
        assert np.shares_memory(np.asarray(got), np.asarray(x)) == np.shares_memory(want, a), (a.shape, index)


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_random_indices_write_what_numpy_writes(either_path):
    rng = np.random.default_rng(2)
    for _ in range(2500):
        x, a = random_array(rng, WRITABLE)
        index = random_index(rng, a.shape)
        selected = outcome(a.__getitem__, index)
        shape = () if isinstance(selected, type) else selected.shape
        shapes = [shape, shape, (), shape[1:], (*shape[:-1], 1), (1, *shape), (7,)] if shape else [()]
        value = sample(choose(rng, shapes), choose(rng, [a.dtype, "int8"]), seed=rng.integers(1000))
        ours = lay_out(value, choose(rng, WRITABLE) if value.size else "c")[0]
        got, want = outcome(x.__setitem__, as_ndx(rng, index), ours), outcome(a.__setitem__, index, value)
        assert got is want, (a.shape, index, value.shape)
        assert_same(x, a)


@pytest.mark.parametrize(
    "index", [1.0, "a", [1.5], np.zeros(0), 2**70, [2**70], {}, (..., ...), [slice(1)], (None,) * 99]
)
def test_what_is_no_index_is_an_index_error(index):
    x = ndx.array([1, 2, 3])
    with pytest.raises(IndexError):
        x[index]
    with pytest.raises(IndexError):
        x[index] = 0


def test_errors_name_the_position_and_the_axis():
    x = ndx.array(np.zeros((2, 3, 4)))
    for index in [(0, slice(None), 7), (0, slice(None), [1, 7, 9]), ([0], None, ..., [7])]:
        with pytest.raises(IndexError, match="index 7 is out of bounds for axis 2 with size 4"):
            x[index]
    with pytest.raises(IndexError, match=r"shapes \(2,\) \(3,\)"):
        x[[0, 1], [0], [0, 1, 2]]
    with pytest.raises(IndexError, match="along axis 1; size of axis is 3"):
        x[0, [True, False]]
    with pytest.raises(ValueError, match="step cannot be zero"):
        x[::0]
    with pytest.raises(TypeError, match="slice indices"):
        x[1.0:]
    with pytest.raises(ValueError, match="delete"):
        del x[0]


@pytest.mark.parametrize("index", [0, slice(1), [0], [], [True, False, True], (...,)])
def test_a_read_only_array_refuses_every_write(index):
    x = ndx.broadcast_to(ndx.array([1, 2, 3]), (3,))
    with pytest.raises(ValueError, match="read-only"):
        x[index] = 0


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", DTYPES)
def test_python_numbers_are_stored_or_refused_as_in_numpy(dtype):
    refusals = {300: OverflowError} if dtype in ("int8", "uint8") else {}
    if dtype.startswith("u"):
        refusals[-3] = OverflowError
    for value in [True, 7, -3, 300, 2.75, 1j, float("nan"), float("inf"), 2**70]:
        for index in [1, slice(2), [0, 2], [True, False, True]]:
            a, x = np.zeros(3, dtype), ndx.array(np.zeros(3, dtype))
            want = refusals.get(value) or outcome(a.__setitem__, index, value)
            assert outcome(x.__setitem__, index, value) is want, (value, index)
            assert_same(x, a)


@pytest.mark.parametrize("index", [0, slice(1)])
def test_a_float_scalar_that_no_integer_holds_is_refused(index):
    x = ndx.array([1, 2])
    for value, error in [(np.nan, ValueError), (np.inf, OverflowError)]:
        for scalar in (np.float32(value), ndx.array([value])[0]):
            assert outcome(x.__setitem__, index, scalar) is error
        assert outcome(np.array([1, 2]).__setitem__, index, np.float32(value)) is error
    x[index] = np.float32(-7.9)
    assert x.tolist() == [-7, 2]


def test_an_element_is_a_copy_and_a_view_computes_nothing():
    x = ndx.array([1, 2, 3])
    x[0], x[2] = x[2], x[0]
    assert x.tolist() == [3, 2, 1]
    with tuned(lazy_size=0):
        y = x + 1
        assert y[1:, None].is_pending and y.is_pending
        assert y[-1].item() == 2


def test_a_scalar_takes_explicit_writes_but_shares_with_no_view():
    scalar = ndx.array([1.0])[0]
    scalar[...] = 2
    scalar[None][0] = 5
    assert scalar.item() == 2
    scalar[True] = 3
    assert scalar.item() == 3


def test_a_dropped_scalar_leaves_nothing_to_the_next():
    x, before = ndx.array([1.0, 2.0]), ndx.memory().live_bytes
    scalar = x[0]
    scalar.name, uid, watcher = "first", scalar.uid, weakref.ref(scalar)
    del scalar
    scalar = x[1]
    assert (scalar.name, watcher(), scalar.item()) == (None, None, 2) and scalar.uid != uid
    with tuned(lazy_size=0):
        pending = x * scalar
    exported = memoryview(x[0])
    del scalar
    assert [x[k].item() for k in (0, 1, 1)] == [1, 2, 2]
    assert (pending.tolist(), exported.tolist()) == ([2, 4], 1)
    del pending, exported
    assert ndx.memory().live_bytes - before <= 0


def test_elements_count_against_a_budget():
    x = ndx.array([1.0])
    assert len([x[0] for _ in range(4)]) == 4
    with ndx.Scope(limit=8) as scope:
        scalar = x[0]
        assert scope.live_bytes == 8
        with pytest.raises(ndx.BudgetError):
            x[0]
    assert scalar.item() == 1


def test_a_closed_array_is_neither_indexed_nor_stored():
    x, closed = ndx.array([1.0]), ndx.array([1.0])[0, ...]
    closed.close()
    for action in [lambda: closed[()], lambda: closed.__setitem__((), 1.0), lambda: x.__setitem__(0, closed)]:
        with pytest.raises(ndx.ClosedError):
            action()


@pytest.mark.parametrize("layout", WRITABLE)
def test_a_few_columns_of_many_rows(layout, either_path):
    x, a = lay_out(sample((1000, 5), "int16"), layout)
    assert_same(x[:, [4, 0, 4]], a[:, [4, 0, 4]])
    for shape in [(1000, 3), (3,), ()]:
        x[:, [4, 0, 4]] = a[:, [4, 0, 4]] = sample(shape, "int16", seed=1)
        assert_same(x, a)


def test_a_write_does_not_change_pending_work():
    for index in [1, slice(2), [1, 1], np.array([True, True, False])]:
        with tuned(lazy_size=0):
            x = ndx.array([1, 2, 3])
            before = x * 2
            x[index] = 0
        assert before.tolist() == [2, 4, 6]


def test_writes_are_right_under_overlap(either_path):
    def program(x, guard):
        x[1:] = x[:-1]
        x[x % 7] = x[::-1]
        x[[3, 2, 1]] = x[:3]
        x[x > 40] = guard(x[5:6])
        x[x > 4] = guard(x[: int((x > 4).sum())])
        x[1:] += x[:-1]
        x[[0, 0, 4]] += 1
        x[2] += 1
        x[:] = x
        return x

    a = np.random.default_rng(3).permutation(200)
    # NumPy does not look for overlap when it assigns through a mask.
    assert_same(program(ndx.array(a), lambda view: view), program(a, np.copy))
    flags = ndx.array([True, False, True])
    flags[flags[::-1]] = False
    assert flags.tolist() == [False] * 3


def test_a_bad_position_anywhere_writes_nothing():
    x, positions = ndx.array(np.zeros(10)), np.arange(300_000) % 10
    positions[-2:] = 10, -11
    with threads(3), pytest.raises(IndexError, match="index 10 "):
        x[positions] = 1
    with threads(3), pytest.raises(IndexError, match="index 10 "):
        x[positions]
    assert_same(x, np.zeros(10))


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(("shape", "axis"), [((50,), 0), ((50, 40), 0), ((7, 50), 1), ((2, 50, 24), 1)])
def test_duplicates_take_their_turns_in_order_on_any_number_of_threads(count, shape, axis):
    index = (slice(None),) * axis + (np.random.default_rng(4).integers(-50, 50, 20_000),)
    for layout in ["c", "reversed"]:
        x, a = lay_out(sample(shape, "float32"), layout)
        values = sample(a[index].shape, "float32", seed=1)
        with threads(count):
            assert_same(x[index], a[index])
            x[index] = a[index] = values
            assert_same(x, a)
            ndx._core.indexing.add_at(x, index, values)
        np.add.at(a, index, values)
        assert_same(x, a)


@pytest.mark.parametrize("dtype", DTYPES)
def test_accumulating_adds_once_for_each_occurrence(dtype):
    for index in [[0, 2, 0, 0], ([0, 0], [1, 1]), (slice(None), [1, 1]), np.eye(3, 4, dtype=bool), 1, (1, 2)]:
        x, a = lay_out(sample((3, 4), dtype), "unaligned")
        values = sample(a[index].shape, dtype, seed=1)
        ndx._core.indexing.add_at(x, index, values)
        np.add.at(a, index, values)
        assert_same(x, a)


@pytest.mark.parametrize("width", [3, 5, 7, 12, 17, 31, 33, 64, 65, 700])
def test_rows_of_every_width_move_whole(width):
    x, a = lay_out(sample((40, width), "uint8"), "c")
    rows = np.random.default_rng(5).permutation(40)[:30]
    assert_same(x[rows], a[rows])
    x[rows] = a[rows] = sample((30, width), "uint8", seed=1)
    assert_same(x, a)


@pytest.mark.parametrize("dtype", SIZES)
@pytest.mark.parametrize("density", [0, 0.02, 0.15, 0.5, 0.97, 1])
def test_masks_of_every_density_and_length(dtype, density):
    rng = np.random.default_rng(6)
    for n in [0, 1, 63, 64, 65, 200, 1031, 400_003]:
        a, mask = sample(n, dtype), rng.random(n) < density
        x = ndx.array(a)
        with threads(3):
            assert_same(x[mask], a[mask])
            assert_same(ndx.flatnonzero(mask), np.flatnonzero(mask))
            x[mask] = a[mask] = 1
            assert_same(x, a)
            x[mask] = a[mask] = sample(mask.sum(), dtype, seed=1)
        assert_same(x, a)


def test_values_and_a_mask_may_lie_in_the_array_that_they_change():
    for a in (sample(100_000, "bool"), sample(100_000, "int16")):
        x, mask = ndx.array(a), a > 0
        count = int(mask.sum())
        x[x if a.dtype == bool else mask] = x[:count]
        a[mask] = a[:count].copy()
        assert_same(x, a)


def test_too_few_or_too_many_values_for_a_mask_write_nothing():
    x = ndx.arange(6)
    for count in (0, 2, 4):
        with pytest.raises(ValueError, match=f"{count} values to the 3 elements"):
            x[x > 2] = ndx.zeros(count)
    assert_same(x, np.arange(6))


def test_any_non_zero_byte_is_true():
    raw = (np.arange(1000) * 37 % 256 * (np.arange(1000) % 3 > 0)).astype(np.uint8)
    assert_same(ndx.array(np.arange(1000))[raw.view(bool)], np.flatnonzero(raw))


@pytest.mark.parametrize("shape", [(), (0,), (9,), (3, 0), (70, 1), (40, 50), (5, 1, 7, 300)])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "float32", "complex64"])
def test_coordinates_of_non_zero_elements(shape, dtype, either_path):
    x, a = lay_out(sample(shape, dtype) * sample(shape, "bool", seed=1), "fortran")
    assert_same(ndx.argwhere(x), np.argwhere(a))
    assert_same(ndx.flatnonzero(x), np.flatnonzero(a))
    if not shape:
        with pytest.raises(ValueError, match="0-d"):
            ndx.nonzero(x)
        return
    for got, want in zip(ndx.nonzero(x), np.nonzero(a), strict=True):
        assert_same(got, want)


def test_indices_that_another_thread_changes_give_a_result_or_an_error():
    x, positions, mask = ndx.array(np.ones(300_000)), np.zeros(300_000, np.int64), np.zeros(300_000, bool)
    done = threading.Event()

    def meddle():
        while not done.is_set():
            for value in (1 << 40, 0):
                positions[-1000:], mask[::2] = value, value

    other = threading.Thread(target=meddle)
    other.start()
    try:
        for _ in range(10):
            taken = outcome(x.__getitem__, positions)
            assert taken is IndexError or np.asarray(taken).all()
            assert outcome(x.__setitem__, positions, 1) in (None, IndexError)
            assert set(np.unique(np.asarray(x[mask]))) <= {0, 1}
    finally:
        done.set()
        other.join()


@pytest.mark.parametrize("layout", WRITABLE)
def test_take_and_put_in_every_mode(layout):
    for mode, indices in [
        ("raise", [[-1, 2], [0, 2]]),
        ("wrap", [70, -61, 3]),
        ("clip", [-5, 99]),
        ("raise", []),
    ]:
        x, a = lay_out(sample((3, 4, 5)), layout)
        for axis in [None, 0, 1, -1]:
            assert_same(ndx.take(x, indices, axis, mode=mode), np.take(a, indices, axis, mode=mode))
        for values in [9, [1, 2], np.arange(10), []]:
            ndx.put(x, indices, values, mode)
            np.put(a, indices, values, mode)
            assert_same(x, a)
    with pytest.raises(IndexError, match=r"index 60 .* size 60"):
        ndx.put(x, [0, 60], -1)
    assert_same(x, a)


def test_take_checks_its_arguments():
    x, out = ndx.array([[1, 2], [3, 4]]), ndx.array([0.0, 0.0])
    assert ndx.take(x, 3)._is_scalar_value
    assert ndx.take(x, [3, 0], out=out) is out and out.tolist() == [4, 1]
    for error, args in [
        (IndexError, ([4],)),
        (TypeError, (np.ones(1),)),
        (np.exceptions.AxisError, ([0], 2)),
        (ValueError, ([0], None, out)),
        (ValueError, ([0], 0, None, "skip")),
    ]:
        with pytest.raises(error):
            ndx.take(x, *args)
    with pytest.raises(IndexError):
        ndx.take(x[:0], [0], mode="wrap")
    with pytest.raises(IndexError):
        ndx.compress([0, 0, 1], x, 0)
    with pytest.raises(TypeError):
        ndx.put([1, 2], [0], 1)


@pytest.mark.parametrize("layout", WRITABLE)
@pytest.mark.parametrize(("shape", "axis"), [((6, 4, 5), 0), ((3, 1, 1), 1), ((1, 4, 9), -1), ((3, 4, 0), 2)])
def test_along_an_axis_each_row_has_its_own_positions(layout, shape, axis, either_path):
    x, a = lay_out(sample((3, 4, 5)), layout)
    indices, values = np.random.default_rng(7).integers(-3, 3, shape), sample(shape, seed=1)
    assert_same(ndx.take_along_axis(x, indices, axis), np.take_along_axis(a, indices, axis))
    ndx.put_along_axis(x, indices, values, axis)
    np.put_along_axis(a, indices, values, axis)
    assert_same(x, a)


def test_along_no_axis_positions_are_flat():
    x = ndx.array([[1, 2], [3, 4]]).T
    ndx.put_along_axis(x, [1, 3], 0, None)
    assert ndx.take_along_axis(x, [0, 1, 2, 3], None).tolist() == [1, 0, 2, 0]
    with pytest.raises(ValueError, match="axes"):
        ndx.take_along_axis(x, [0], 0)
    with pytest.raises(IndexError, match="integers"):
        ndx.take_along_axis(x, [[0.0]], 0)


@pytest.mark.parametrize("make", [ndx.array, ndx.asarray])
def test_threads_that_assign_through_disjoint_masks_lose_nothing(make):
    x, owners, lost = make(np.zeros(300_000)), np.arange(300_000) % 6, []

    def write(owner):
        mask = ndx.array(owners == owner)
        for value in range(40):
            x[mask] = value
            if not (x[mask] == value).all():
                lost.append((owner, value))

    writers = [threading.Thread(target=write, args=(owner,)) for owner in range(6)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert not lost


@pytest.mark.parametrize("size", [5, 100_001])
def test_a_mask_that_views_its_target_is_read_before_the_write(size):
    flags = np.arange(size) % 3 != 1
    x = ndx.array(flags)
    x[x[::-1]] = False
    assert_same(x, flags & ~flags[::-1])
    x[x] = False
    assert not x.any()


def test_a_long_scatter_checks_first_and_reads_its_old_positions():
    rng = np.random.default_rng(0)
    a, at, values = (
        np.zeros((300, 400), "uint8"),
        rng.integers(-300, 300, (2, 200_000)),
        sample(200_000, "uint8"),
    )
    x, places, stored = ndx.array(a), ndx.array(at), ndx.array(values)
    a[*at] = values
    np.add.at(a, tuple(at), values)
    x[*places] = stored
    ndx.add.at(x, tuple(places), stored)
    assert_same(x, a)
    places[1, -1] = 400
    with pytest.raises(IndexError, match="index 400"):
        x[*places] = 1
    assert_same(x, a)
    order = rng.permutation(100_000)
    x = ndx.array(order)
    x[x] = ndx.arange(100_000)  # the write changes its own positions
    assert_same(x, order.argsort())
