"""NDIndex, its resolved forms, and DJL's methods for getting and setting."""

import copy

import numpy as np
import pytest

import ndx
from ndx import NDArrayIndexer, NDIndex, NDIndexFullPick, NDIndexFullSlice, NDIndexFullTake
from tests.support import assert_same, sample

A = np.arange(12).reshape(3, 4)
MASK = [True, False, True]


@pytest.fixture
def m():
    return ndx.array(A)


def pick(axis, positions):
    return NDIndex().add_all_dim(axis).add_pick_dim(positions)


@pytest.mark.parametrize(
    ("index", "numpy_index"),
    [
        (NDIndex(), ()),
        (NDIndex(1, -2), (1, -2)),
        (NDIndex("-1, 1::2"), np.s_[-1, 1::2]),
        (NDIndex(" 1 : 9 : , * , "), np.s_[1:9, :]),
        (NDIndex("{}:{}:{}, {}", 2, -9, np.int8(-1), 0), np.s_[2:-9:-1, 0]),
        (NDIndex("-9::-1"), np.s_[-9::-1]),
        (NDIndex("..., 2"), np.s_[..., 2]),
        (NDIndex(":2, null, 0, None, {}", None), np.s_[:2, None, 0, None, None]),
        (NDIndex(":, {}", [3.9, 0.2]), np.s_[:, [3, 0]]),
        (NDIndex("{}", np.array([[2], [0]])), np.s_[[[2], [0]],]),
        (NDIndex("{}", []), np.s_[[],]),
        (NDIndex("{}, 1:3", MASK), np.s_[MASK, 1:3]),
        (NDIndex("{}, {}", [0, 2], [1, 3]), np.s_[[0, 2], [1, 3]]),
        (NDIndex().add_boolean_index(A % 5), A % 5 != 0),
        (NDIndex().add_ellipse_dim().add_slice_dim(None, 1, -1), np.s_[..., :1:-1]),
        (NDIndex(0).add_indices("null").add_indices(1), np.s_[0, None, 1]),
        (NDIndex.slice_axis(1, 1, 3), np.s_[:, 1:3]),
    ],
    ids=lambda value: repr(value) if isinstance(value, NDIndex) else "",
)
def test_an_index_stands_for_a_numpy_tuple(index, numpy_index):
    want, indexer = A[numpy_index], NDArrayIndexer()
    written = A.copy()
    written[numpy_index] = -want
    resolved = [
        form.from_index(index, A.shape) for form in (NDIndexFullSlice, NDIndexFullTake, NDIndexFullPick)
    ]
    for form in [index, *(form for form in resolved if form is not None)]:
        m = ndx.array(A)
        assert_same(indexer.get(m, form), want)
        indexer.set(m, form, -want)
        assert_same(m, written)
    m = ndx.array(A)
    assert_same(m[index], want)
    assert_same(m.get(index), want)
    m[index] = -want
    assert_same(m, written)


def test_get_takes_positions_strings_and_arrays(m):
    assert m.get(1, 2).item() == m.get(m[0, 1], 2).item() == 6
    assert_same(m.get("{}:{}, *", 1, 9), A[1:])
    assert_same(m.get(m > 8), A[A > 8])
    assert_same(m.get(ndx.array([2.0, 0.5])), A[[2, 0]])
    assert np.shares_memory(np.asarray(m.get("::-1, 0")), np.asarray(m))


@pytest.mark.parametrize(
    "text", ["", " ", ",", "1,,2", "a", "1.5", "1 2", "- 1", "+1", "1:2:3:4", "..., ...", "{}", "{0}"]
)
def test_bad_syntax_is_a_value_error(text):
    with pytest.raises(ValueError):
        NDIndex(text)


def test_bad_arguments_fail_and_leave_the_index_as_it_was():
    index = NDIndex("0, ...")
    for error, call in [
        (ValueError, lambda: index.add_indices("1", 2)),
        (ValueError, lambda: index.add_indices("1, ...")),
        (ValueError, index.add_ellipse_dim),
        (ValueError, lambda: index.add_all_dim(-1)),
        (TypeError, lambda: index.add_indices("1, {}", 1.5)),
        (TypeError, lambda: index.add_indices("{}", "1")),
        (TypeError, lambda: index.add_indices("{}:", [1])),
        (TypeError, lambda: index.add_indices("{}:", None)),
        (TypeError, lambda: index.add_indices(1, None)),
        (TypeError, lambda: index.add_pick_dim(["a"])),
    ]:
        with pytest.raises(error):
            call()
    assert repr(index) == "NDIndex('0, ...')"


def test_an_index_that_does_not_fit_fails_at_use(m):
    for index in [
        NDIndex(0, 0, 0),
        NDIndex(3),
        NDIndex(":, {}", [-5]),
        NDIndex("{}", [True]),
        NDIndex(0).add_pick_dim([0]),
        pick(2, [0]),
        pick(1, [0, 1]),
        pick(1, [0, 1, 4]),
    ]:
        with pytest.raises(IndexError):
            m.get(index)
        with pytest.raises(IndexError):
            m.set(index, -1)
    with pytest.raises(ValueError, match="zero"):
        m.get("::0")
    with pytest.raises(IndexError):
        NDIndexFullSlice.from_index(NDIndex(3), m.shape)
    assert_same(m, A)


def test_rank_and_ellipsis_index():
    index = NDIndex("0, null, ..., {}, {}, :", A > 1, [0])
    assert (index.rank, index.ellipsis_index) == (5, 2)
    assert (NDIndex().rank, NDIndex().ellipsis_index) == (0, -1)


def test_resolved_forms():
    full = NDIndexFullSlice.from_index(NDIndex("-1, 1::2"), (3, 4))
    assert (full.min, full.max, full.step) == ((2, 1), (3, 4), (1, 2))
    assert (full.shape, full.to_squeeze, full.squeezed_shape) == ((1, 2), (0,), (2,))
    take = NDIndexFullTake.from_index(NDIndex(":, {}, *", [3.0]), (3, 4, 5))
    assert (take.indices.tolist(), take.axis) == ([3], 1)
    assert NDIndexFullPick.from_index(pick(1, [0, 0, 0]), (3, 4)).axis == 1
    for index in [NDIndex("null"), NDIndex("{}", MASK), NDIndex("0, {}", [0]), NDIndex(0).add_pick_dim([0])]:
        for form in (NDIndexFullSlice, NDIndexFullTake, NDIndexFullPick):
            assert form.from_index(index, (3, 4)) is None


def test_a_pick_gives_each_row_its_own_position(m):
    assert m.get(pick(1, [3, 0, 1])).tolist() == [[3], [4], [9]]
    assert m.get(pick(0, [2, 0, 1, 0]).add_all_dim()).tolist() == [[8, 1, 6, 3]]
    assert m[pick(1, [[0, 1], [1, -2]])].tolist() == [[0, 1], [5, 6]]
    m.set(pick(1, [3, 0, 1]), [[-1], [-2], [-3]])
    assert m.tolist() == [[0, 1, 2, -1], [-2, 5, 6, 7], [8, -3, 10, 11]]


def test_an_index_outlives_the_scope_it_was_built_in(m):
    with ndx.Scope():
        index = NDIndex("{}", [2.0])
    assert_same(m[index], A[[2]])


def test_set_takes_values_at_their_own_places_and_functions(m):
    m.set(m > 9, -m)
    m.set(m == 0, 50)
    calls = []
    m.set(":, 1", lambda column: calls.append(column.shape) or column * 10)
    assert calls == [(3,)]
    assert m.tolist() == [[50, 10, 2, 3], [4, 50, 6, 7], [8, 90, -10, -11]]


def test_set_with_one_argument_overwrites_everything(m):
    m.T.set(range(12))
    assert_same(m, A.reshape(4, 3).T)
    m.set((A * 2).tobytes())
    assert_same(m, A * 2)
    for data in [1, [1] * 4, b"abc"]:
        with pytest.raises(ValueError, match="holds"):
            m.set(data)


def test_set_scalar_writes_exactly_one_element(m):
    m.set_scalar("0, 3:", 99)
    for index in ["0", "0, 4:", NDIndex("{}, 0", [0]), "0, 0, null"]:
        with pytest.raises(ValueError):
            m.set_scalar(index, -1)
    assert_same(m, np.where(A == 3, 99, A))


def test_typed_getters(m):
    assert (m.get_int(1, 2), m.get_long(-1, -1), m[:1, :1].get_int()) == (6, 11, 0)
    assert (ndx.array([0.5]).get_float(), ndx.array([0.5]).get_double(0), (m > 0).get_boolean(0, 1)) == (
        0.5,
        0.5,
        True,
    )
    for dtype in ("uint8", "int8"):
        x = ndx.array(np.array([200], "uint8").view(dtype))
        assert (x.get_byte(0), x.get_uint8(0)) == (-56, 200)
    with pytest.raises(ValueError):
        m.get_scalar(0)
    for getter in (m.get_float, m.get_boolean, m.get_byte):
        with pytest.raises(TypeError):
            getter(0, 0)


def test_gather_and_scatter_crop_and_never_broadcast(m):
    assert m.gather([[3.0, 0.0]], 1).tolist() == [[3, 0]]
    assert m.gather_nd([[0, 2], [1, -1]]).tolist() == [1, 11]
    assert m.scatter([[1, 1]], [[7, 8, 9]] * 2, -1).tolist() == [[0, 8, 2, 3], *A[1:].tolist()]
    assert m.scatter([[2]], -1, 0)[2].tolist() == [-1, 9, 10, 11]
    assert_same(m, A)
    for call in [
        lambda: m.gather([0], 0),
        lambda: m.gather([[0] * 5], 0),
        lambda: m.scatter([[0, 1]], [[1]], 1),
        lambda: m.gather_nd(0),
    ]:
        with pytest.raises(ValueError):
            call()


def test_masking_methods():
    a = sample((3, 4, 2))
    x, want = ndx.array(a), a.copy()
    assert_same(x.boolean_mask([[0, 2]] * 4, 1), a[..., 1])
    assert_same(x.boolean_mask([1, 0], -1), a[..., :1])
    want[0], want[1, 2:] = -1, -1
    assert_same(x.sequence_mask([0, 2.5, 9], -1), want)
    for call in [
        lambda: x.boolean_mask(True),
        lambda: x.sequence_mask([1, 1]),
        lambda: x.sequence_mask([1, -1, 1]),
        lambda: x[0, 0].sequence_mask([1, 1]),
    ]:
        with pytest.raises(ValueError):
            call()


def test_one_hot():
    x = ndx.array([1.9, -1, 3, 0])
    assert_same(x.one_hot(2), np.array([[0, 1], [0, 0], [0, 0], [1, 0]], "float32"))
    assert_same(x[0].one_hot(3, 5, -1, "int8"), np.array([-1, 5, -1], "int8"))


def test_results_belong_to_the_manager_given_or_else_to_the_arrays():
    owner, other = ndx.Manager(), ndx.Manager()
    x = owner.create(A)
    assert x.get("0", manager=other).manager is x.take([0], manager=other).manager is other
    for result in [
        x.get("{}", [0]),
        x[0],
        x[1:],
        ndx.broadcast_arrays(x, [1])[1],
        x.one_hot(2),
        x.sequence_mask([1, 1, 1]),
        x.pad([1, 1]),
        x.tile(2),
        x.scatter([[0]], 1, 0),
    ]:
        assert result.manager is owner
    with other:
        assert x[0].manager is x[1:].manager is other
    owner.cap()
    with pytest.raises(RuntimeError):
        x[1:]
    owner.close()


@pytest.mark.parametrize(
    ("form", "index"),
    [
        (ndx.NDIndexFullSlice, ndx.NDIndex("1, ::2")),
        (ndx.NDIndexFullTake, ndx.NDIndex(":, {}", [2, 0])),
        (ndx.NDIndexFullPick, ndx.NDIndex(":").add_pick_dim([2, 0, 1])),
    ],
)
def test_a_resolved_form_is_not_taken_for_a_tuple_of_its_fields(form, index):
    x, y = ndx.arange(12).reshape(3, 4), ndx.arange(12).reshape(3, 4)
    resolved = form.from_index(index, x.shape)
    assert x[resolved].tolist() == x.get(resolved).tolist() == x[index].tolist()
    x[resolved] = y[index] = -1
    assert x.tolist() == y.tolist()


def test_a_copy_of_an_index_grows_by_itself():
    index = ndx.NDIndex(":")
    assert (copy.copy(index).add_indices(1).rank, index.rank) == (2, 1)
