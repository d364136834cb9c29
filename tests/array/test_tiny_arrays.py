"""Operations on scalars and tiny arrays reuse dead results, which must never show."""

import itertools
import operator
import weakref

import numpy as np
import pytest

import ndx
from tests.support import sample


def outcome(function, operands):
    try:
        result = function(*operands)
    except (TypeError, ValueError, OverflowError) as error:
        return type(error)
    values = np.array(result)
    return result.dtype, result.shape, result.strides, result._is_scalar_value, repr(values.tolist())


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32", "float64", "complex64"])
@pytest.mark.parametrize("name", [name for name, f in ndx._core.ufuncs.items() if f.nin < 3])
def test_a_reused_result_is_what_the_general_path_gives(name, dtype):
    function, matrix = ndx._core.ufuncs[name], ndx.array(sample((3, 5), dtype))
    arrays = [
        matrix,
        matrix[1],
        matrix[2, ::-1],
        matrix[1:2],
        matrix[0, 0],
        matrix[1, 1, ...],
        matrix.astype("int32"),
    ]
    for operands in itertools.product([*arrays, 3, -0.1, 2**24 + 1, 2**63, True], repeat=function.nin):
        with ndx.debug():  # which takes no short cut, and leaves spares behind
            want = outcome(function, operands)
        assert outcome(function, operands) == want, operands


REAL = ["bool", "int8", "uint8", "int32", "uint32", "int64", "uint64", "float16", "float32", "float64"]
OPERATORS = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and_", "or_", "xor"]
OPERATORS += ["lshift", "rshift", "eq", "ne", "lt", "le", "gt", "ge"]
NUMBERS = [0, 1, 2, -3, 7, 64, 255, 2**31, 2**53 + 1, 2**63, 0.1, -0.0, 1e-44, 1e39, float("nan"), True]


def edge_scalars(dtype):
    if dtype == "bool":
        return list(ndx.array([False, True]))
    if dtype[0] == "f":
        info = np.finfo(dtype)
        return list(ndx.array(np.array([-0.0, 0.1, -3, info.max, info.smallest_subnormal, np.nan], dtype)))
    return list(ndx.array(np.array([0, 5, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)))


def in_general(function, cases):
    with ndx.debug():
        return [outcome(function, operands) for operands in cases]


@pytest.mark.parametrize("name", OPERATORS)
def test_arithmetic_on_scalars_is_what_the_general_path_gives(name):
    function, scalars = getattr(operator, name), [each for dtype in REAL for each in edge_scalars(dtype)]
    scalars += list(ndx.array([1 + 1j, 1 + 2j, 2 + 0j, complex(0, np.nan), complex(np.nan, 0)]))
    cases = [*itertools.product(scalars, scalars + NUMBERS), *itertools.product(NUMBERS, scalars)]
    cases = cases[len(name) % 2 :: 2]
    for operands, want in zip(cases, in_general(function, cases), strict=True):
        assert outcome(function, operands) == want, operands


@pytest.mark.parametrize("dtype", [*REAL, "complex64"])
def test_a_scalar_is_the_number_that_numpy_reads(dtype):
    bits = np.random.default_rng(0).integers(0, 256, 4096, "uint8")
    a = np.arange(2**16, dtype="uint16").view(dtype) if dtype == "float16" else bits.view(dtype)
    x = ndx.array(a)
    assert repr(x.tolist()) == repr(a.tolist())
    assert [repr(x.item(k)) for k in range(99)] == [repr(a.item(k)) for k in range(99)]
    assert [bool(each) for each in x[:99]] == [bool(each) for each in a[:99]]


@pytest.mark.parametrize("dtype", REAL)
def test_an_element_is_written_as_the_general_path_writes_it(dtype):
    def written(index, value):
        x = ndx.zeros(2, dtype)
        x[index] = value
        return x

    for value in [*NUMBERS, *(each for other in REAL for each in edge_scalars(other))]:
        assert outcome(written, (1, value)) == outcome(written, (np.int8(1), value)), value


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32", "complex128"])
@pytest.mark.parametrize("name", ["add", "multiply", "divide", "less", "bitwise_xor"])
def test_a_tiny_write_in_place_is_numpys_under_overlap(name, dtype):
    views = [np.s_[:5], np.s_[2:7], np.s_[9::-2], np.s_[:1]]
    for left, right, out in itertools.product(views, [*views, 2, 0.5], views):
        results = []
        for xp in np, ndx:
            x = xp.array(np.arange(1, 13).astype(dtype))
            try:
                getattr(xp, name)(x[left], x[right] if isinstance(right, slice) else right, out=x[out])
            except (TypeError, ValueError):
                x = xp.zeros(1)
            results.append(np.asarray(x))
        np.testing.assert_allclose(results[1], results[0], rtol=1e-15, strict=True)


def test_a_tiny_write_in_place_comes_after_the_work_that_reads_it():
    x = ndx.ones(4)
    pending = ndx.ones((5000, 4)) * x
    x += 1
    assert pending.max() == 1 and x.tolist() == [2] * 4


def test_scalars_index_and_bound_slices():
    a = np.arange(24).reshape(4, 6)
    x, (minus, one, three) = ndx.array(a), ndx.array([-1, 1, 3], "int8")
    assert x[one, minus] == a[1, -1] and x.flat[three] == 3
    assert x[three:one:-1, None, minus].tolist() == a[3:1:-1, None, -1].tolist()
    with pytest.raises(IndexError):
        x[ndx.array([2**64 - 1], "uint64")[0]]


def test_a_truth_value_that_is_kept_stays_as_it_was():
    low, high = ndx.array([1.0, 2.0])
    before = ndx.memory().live_bytes
    kept = [low < high, ndx.ones(10_000) * (low > high), np.asarray(low == high), low != high]
    (low < high).name = "named"
    assert (low < high).name is None
    (low < high).close()
    assert not low > high and [each.max().item() for each in kept] == [True, 0, False, True]
    del kept
    assert ndx.memory().live_bytes == before


def test_a_reused_result_has_no_past():
    x = ndx.ones(5)
    first = x + x
    first.name, uid, reference = "first", first.uid, weakref.ref(first)
    del first
    second = x + x
    assert (second.name, reference()) == (None, None) and second.uid != uid


def test_memory_in_use_is_not_reused():
    x = ndx.ones(5)
    kept = [(x + x)[1:], np.asarray(x + x), ndx.ones((5000, 5)) * (x + x)]
    for _ in range(20):
        assert (x * 7).tolist() == [7] * 5
    assert all((np.asarray(each) == 2).all() for each in kept)


def test_reused_results_have_owners_and_budgets():
    x = ndx.ones(5)
    spares = [x + x for _ in range(8)]
    spares.clear()
    before = ndx.memory()
    with ndx.Scope(limit=100) as scope:
        first, second = x + x, -x
        assert (first.manager, len(scope), scope.live_bytes) == (scope, 2, 80)
        with pytest.raises(ndx.BudgetError):
            x * 2
    assert first.is_released and second.is_released
    assert (ndx.memory().live_bytes, ndx.memory().arrays) == (before.live_bytes, before.arrays)

    manager = ndx.Manager()
    owned = manager.ones(5, dtype="float64")
    assert (x + owned).manager is manager
    manager.cap()
    with pytest.raises(RuntimeError, match="capped"):
        x + owned
    manager.close()


@pytest.mark.parametrize(
    "write",
    [
        lambda s: operator.setitem(s, (), 5),
        lambda s: operator.setitem(s, ..., 5),
        lambda s: ndx.add(s, 3, out=s),
    ],
)
def test_a_scalar_that_is_written_counts_as_its_new_value(write):
    low, high = ndx.array([2.0, 3.0])
    write(low)
    assert low > high and (low + high).item() == 8


@pytest.mark.parametrize("dtype", ["bool", "float32", "complex128"])
def test_a_few_positions_are_taken_as_many_are(dtype):
    a, positions = sample(9, dtype), np.array([3, -1, 0, 8, -9, 3])
    x, at = ndx.array(a), ndx.array(positions)
    for _ in range(2):  # the first leaves a spare
        assert x[::-1][at[::2]].tolist() == a[::-1][positions[::2]].tolist()
    with pytest.raises(IndexError):
        x[at[:3] - 9]


KEYS = """i; [2, -1, 2]; i[::-1]; m; m[::-1]; i.astype("i4"); [True, False, True]; [i[0], 1]; []; [9]
    5 * i; (i,); i, 1; -1, i; i, i; [0, 1], i; i, [1]; i, 7; i[0], [1, 0]; i, slice(None)
    i, None; m, 0; m > 1; i[None]"""


@pytest.mark.parametrize("key", [each.strip() for each in KEYS.replace("\n", ";").split(";")])
@pytest.mark.parametrize("dtype", ["bool", "int16", "float16", "float32", "float64", "complex128"])
def test_a_few_elements_are_read_and_written_as_in_numpy(dtype, key):
    def run(xp, view, flat, value):
        whole = xp.array(sample((4, 6), dtype))
        x = view(whole)
        index = eval(key, {"i": xp.array([2, 0, -1]), "m": xp.array(sample(x.shape, "bool"))})
        items = x.flat if flat else x
        try:
            read = [items[index].tolist() for _ in range(2)]  # the first leaves a spare
            items[index] = value(whole)
        except (IndexError, ValueError):
            read = None
        return read, whole.tolist()

    views = lambda x: x, lambda x: x.T, lambda x: x[::-1, ::2], lambda x: x[1], lambda x: x[::-1, 0]
    values = lambda x: 1, lambda x: x[3, 3], lambda x: x[1, :3].copy(), lambda x: x[2, 5::-2].copy()
    for view, value in itertools.product(views, values):
        for flat in (False, True) if key in ("i", "[2, -1, 2]", "i[::-1]", "5 * i") else (False,):
            assert run(ndx, view, flat, value) == run(np, view, flat, value)


def test_a_write_of_a_few_elements_heeds_overlap_readers_and_protection():
    x = ndx.arange(8.0)
    x[[1, 2, 3]] = x[:3]
    assert x.tolist() == [0, 0, 1, 2, 4, 5, 6, 7]
    large = ndx.array(np.zeros(10_000))
    pending = large + 1
    large[[3]], large.flat[[4]] = 5, 6
    assert pending.max() == 1 and large.sum() == 11
    x.flags.writeable = False
    for target in x, x.flat:
        with pytest.raises(ValueError, match="read-only"):
            target[[0]] = 1


@pytest.mark.parametrize("dtype", [*REAL, "complex64", "complex128"])
@pytest.mark.parametrize("name", ["add", "mul", "truediv", "pow", "lt"])
def test_numpys_scalars_act_as_ndxs_own(name, dtype):
    function, theirs = getattr(operator, name), np.dtype(dtype).type(3)
    own = ndx.array(np.array([theirs]))[0]
    for kind, shape in itertools.product(["uint8", "float32", "float64"], [(), (5,), (200,), (5000,)]):
        x = ndx.array(sample(shape, kind))[()]
        for _ in range(2):  # the first call of a ufunc of NumPy's is the one that finds its counterpart
            assert outcome(function, (x, theirs)) == outcome(function, (x, own))
            assert outcome(function, (theirs, x)) == outcome(function, (own, x))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64", "complex128"])
@pytest.mark.parametrize("n", [33, 63, 64, 65, 128, 513, 4095, 9001])
def test_a_small_update_writes_only_its_target_under_any_overlap(n, dtype):
    def run(xp):
        x, flags = xp.array(sample(3 * n + 9, dtype).round()), xp.zeros(n + 2, bool)
        target = x[3 : n + 3]
        for other in 2, x[0], target, x[2 : n + 2], x[4 : n + 4], x[-n:], x[n + 3 :: 2][:n], x[5]:
            target += other
            xp.subtract(other, x[-n:], out=target)
        xp.square(x[-n:], out=target)
        xp.equal(target, x[1], out=flags[1:-1])
        return x.tolist(), flags.tolist()

    assert run(ndx) == run(np)
