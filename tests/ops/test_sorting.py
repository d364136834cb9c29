"""Sorts, selections and searches, on the inputs that take each path."""

import contextlib
import itertools

import numpy as np
import pytest

import ndx
from tests.support import (
    DTYPES,
    FLOATS,
    LAYOUTS,
    assert_same,
    computed_by_ndx,
    lay_out,
    sample,
    scribbling,
    threads,
)

# Around a vector, a tiny row, a network, a short split, a sampled pivot and a row that threads share.
LENGTHS = [
    *range(1, 20),
    31,
    32,
    33,
    63,
    64,
    65,
    127,
    128,
    129,
    257,
    1024,
    1025,
    2049,
    4100,
    8200,
    16383,
    16384,
]


def any_bits(shape, dtype, seed=0):
    """Values from the dtype's whole range, with repeats, both zeros, infinities and NaNs of both signs."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    size = int(np.prod(shape))
    if dtype.kind == "b":
        return sample(shape, dtype, seed)
    if dtype.kind == "c":
        return any_bits(2 * size, f"f{dtype.itemsize // 2}", seed).view(dtype).reshape(shape)
    a = np.frombuffer(rng.bytes(size * dtype.itemsize), dtype).copy()
    if dtype.kind == "f":
        special = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1.0, 1 + np.finfo(dtype).eps]
    else:
        special = [0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max]
    chosen = rng.random(size) < 0.3
    a[chosen] = rng.choice(np.array(special, dtype), chosen.sum())
    return a.reshape(shape)


def stable_order(a, axis=-1, descending=False):
    if not descending:
        return np.argsort(a, axis, "stable")
    return a.shape[axis] - 1 - np.flip(np.argsort(np.flip(a, axis), axis, "stable"), axis)


def assert_same_bits(got, want):
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    assert np.asarray(got).tobytes() == want.tobytes()


def check_sorts(a, axis=-1, descending=False, x=None):
    x = ndx.array(a) if x is None else x
    order = stable_order(a, axis, descending)
    assert_same_bits(ndx.argsort(x, axis, descending=descending), order)
    assert_same_bits(ndx.sort(x, axis, descending=descending), np.take_along_axis(a, order, axis))


def check_partitions(a, kth):
    """Along the last axis. A stable order has one element for each place, so it tells where each may go."""
    order = stable_order(a)
    positions = np.asarray(ndx.argpartition(a, kth))
    values = np.asarray(ndx.partition(a, kth))
    edges = sorted({0, a.shape[-1], *(k % a.shape[-1] + side for k in kth for side in (0, 1))})
    for start, end in itertools.pairwise(edges):
        wanted = order[..., start:end]
        np.testing.assert_array_equal(np.sort(positions[..., start:end]), np.sort(wanted))
        part = np.sort(values[..., start:end], kind="stable")  # with AVX-512, NumPy's default errs on float16
        np.testing.assert_array_equal(part, np.take_along_axis(a, wanted, -1))
    bits = f"u{min(a.itemsize, 8)}"
    np.testing.assert_array_equal(np.sort(values.view(bits)), np.sort(a.view(bits)))


def patterns(n):
    up, rng = np.arange(n), np.random.default_rng(n)
    yield from (up, up[::-1], np.minimum(up, n - up), up % 2, up % 129, np.zeros(n, int), np.roll(up, 1))
    yield np.where(rng.random(n) < 0.95, 5000, rng.integers(0, 10000, n))
    yield 1 << rng.integers(0, 31, n)
    yield up * 10**6 % 7919


@pytest.mark.parametrize("dtype", DTYPES)
def test_sorts_are_stable_and_keep_every_bit(dtype):
    for n in LENGTHS:
        check_sorts(any_bits(n, dtype, n), descending=n % 3 == 0)
    for shape in [(1000, 2), (700, 5), (333, 16), (300, 17), (20, 300)]:
        check_sorts(any_bits(shape, dtype), descending=shape[1] % 2 == 1)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_any_axis_and_layout(layout, axis):
    x, a = lay_out(any_bits((9, 21, 6), "float32"), layout)
    check_sorts(a, axis, x=x)
    assert ndx.argsort(x, axis).strides == np.argsort(a, axis).strides
    if layout != "broadcast":
        assert ndx.sort(x, axis).strides == np.sort(a, axis).strides


@pytest.mark.parametrize("dtype", ["int32", "float64"])
@pytest.mark.parametrize("n", [3000, 70001])
def test_patterned_input(dtype, n):
    for a in patterns(n):
        check_sorts(a.astype(dtype))
        check_partitions(a.astype(dtype), [n // 3])


@pytest.mark.parametrize("count", [1, 2, 7])
def test_long_rows_on_any_number_of_threads(count):
    with threads(count):
        check_sorts(any_bits(150_001, "float32"))
        check_sorts(any_bits((9, 33_000), "int64"), descending=True)


@pytest.mark.parametrize("n", [50, 5000, 40000])
def test_keys_that_differ_only_in_their_last_bits(n):
    rng = np.random.default_rng(n)
    for clusters in (2, n // 3):
        a = rng.integers(-(2**63), 2**63 - 99, clusters)[rng.integers(0, clusters, n)] + rng.integers(
            0, 99, n
        )
        check_sorts(a)
        check_partitions(a, [0, n // 2, n // 2 + 1, n // 2 + 9, -1])
        assert_same(ndx.top_k(a, n // 7, largest=False)[1], stable_order(a)[: n // 7])


@pytest.mark.parametrize("dtype", DTYPES)
def test_partitions(dtype):
    for shape in [(1,), (40, 7), (5, 100), (3, 1500), (9000,), (40000,)]:
        a, n = any_bits(shape, dtype), shape[-1]
        check_partitions(a, [n // 20])
        check_partitions(a, [-1, n // 2, 0, n // 2, n * 7 // 8])


def test_a_partition_does_not_depend_on_the_threads():
    a, results = sample((5, 140_000), "float32"), set()
    for count in (1, 3):
        with threads(count):
            results.add(bytes(ndx.partition(a, [9, 70_000])) + bytes(ndx.argpartition(a, 50_000)))
    assert len(results) == 1


@pytest.mark.parametrize("dtype", DTYPES)
def test_top_k_is_the_start_of_a_stable_sort(dtype):
    for shape, axis in [((30, 9), 1), ((200, 7), 0), ((2, 3000), 1), ((40000,), 0)]:
        a = any_bits(shape, dtype)
        for largest in (True, False):
            order = stable_order(a, axis, largest)
            for k in (0, 1, shape[axis] // 3, shape[axis]):
                values, positions = ndx.top_k(a, k, axis, largest=largest)
                assert_same_bits(positions, order.take(range(k), axis))
                assert_same_bits(values, np.take_along_axis(a, np.asarray(positions), axis))


def test_sorting_in_place_writes_through_a_view():
    a = sample((6, 8))
    x = ndx.array(a)
    x[::2, ::-1].sort()
    a[::2, ::-1].sort()
    assert_same(x, a)


@pytest.mark.numpy_answers
def test_another_thread_may_change_the_input():
    a = any_bits(50_000, "float64")
    sorter, bins = np.arange(a.size), np.zeros(a.size, "int64")
    fillings = [any_bits(a.size, "float64", 1), -np.zeros(a.size), sample(a.size)]

    def write(turn):
        a[:], sorter[::2], bins[::2] = fillings[turn % len(fillings)], turn % 2 << 40, turn % 2 << 20

    # By the time that NumPy is asked, the sorter may be in range again.
    with scribbling(write), computed_by_ndx(but=["searchsorted: a position in sorter is out of range"]):
        for _ in range(5):
            assert ndx.sort(a).shape == ndx.partition(a, 9).shape == a.shape
            assert np.array_equal(np.sort(np.asarray(ndx.argsort(a))), np.arange(a.size))
            assert ndx.bincount(bins).sum() <= a.size
            with contextlib.suppress(ValueError):
                assert ndx.searchsorted(a, a, sorter=sorter).max() <= a.size


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(dtype, side):
    for n, m in [(0, 3), (1, 5), (2, 70), (1000, 9), (1000, 1000), (5000, 200), (300, 40000)]:
        a, values = any_bits(n, dtype), any_bits(m, dtype, 1)
        order = stable_order(a)
        want = np.searchsorted(a[order], values, side)
        assert_same(ndx.searchsorted(a[order[::-1]][::-1], values, side), want)
        assert_same(ndx.searchsorted(a, values, side, order.astype("int32")), want)


def test_searchsorted_promotes_and_gives_scalars():
    a = np.sort(sample(500, "int8"))
    for value in (3, 2.5, 1000, -np.inf, np.nan, True, np.float32(7), [[1.5, 2j]]):
        got = ndx.searchsorted(a, value)
        assert_same(got, np.searchsorted(a, value))
        assert got._is_scalar_value == (got.ndim == 0)


METHODS = [
    *("linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf", "averaged_inverted_cdf"),
    *(
        "closest_observation",
        "interpolated_inverted_cdf",
        "hazen",
        "weibull",
        "median_unbiased",
        "normal_unbiased",
    ),
]


@pytest.mark.parametrize("method", METHODS)
def test_quantiles_have_numpys_bits(method):
    q = np.concatenate([np.linspace(0, 1, 41), np.random.default_rng(0).random(9)])
    for n in (1, 2, 5, 10, 11, 1000):
        for dtype in ("float64", "float32", "int32", "uint8"):
            a = sample((3, n), dtype, n)
            assert_same(ndx.quantile(a, q, 1, method=method), np.quantile(a, q, 1, method=method))
        a = sample(n)
        assert_same(ndx.percentile(a, q * 100, method=method), np.percentile(a, q * 100, method=method))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_python_number_as_q_keeps_the_dtype(dtype):
    got = ndx.quantile(np.array([3, 1, 2, 8], dtype), 0.75)
    assert_same(got, np.array(4.25, dtype))
    assert got._is_scalar_value


def test_quantiles_of_integers_do_not_wrap():
    assert ndx.quantile(np.array([-100, 100], "int8"), 0.25) == -50
    assert ndx.quantile(np.array([-(2**63), 2**63 - 1]), 0.5) == 0


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), (2, 1), (0, 1, 2)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_order_statistics_over_axes_propagate_nan(axis, keepdims):
    q = [[0.2, 0.5], [0.0, 1.0]]
    for has_nan in (False, True):
        a = sample((4, 25, 6))
        a[1, 2, 3] = np.nan if has_nan else 0
        assert_same(ndx.median(a, axis, keepdims=keepdims), np.median(a, axis, keepdims=keepdims))
        for method in ("linear", "lower"):
            options = {"method": method, "keepdims": keepdims}
            assert_same(ndx.quantile(a, q, axis, **options), np.quantile(a, q, axis, **options))


def test_order_statistics_fill_out():
    a, out = sample((5, 4)), ndx.empty(4)
    assert ndx.median(a, 0, out) is out
    assert_same(out, np.median(a, 0))
    assert ndx.percentile(a, 10, 0, out) is out
    assert_same(out, np.percentile(a, 10, 0))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ndx.sort(x, 1), np.exceptions.AxisError, "axis 1"),
        (lambda x: ndx.sort(x[0]), np.exceptions.AxisError, "axis -1"),
        (lambda x: ndx.sort(x, 0.5), TypeError, "integer"),
        (lambda x: ndx.sort(x, kind="bubble"), ValueError, "kind"),
        (lambda x: ndx.argsort(x, order="name"), ValueError, "fields"),
        (lambda x: x.sort(None), TypeError, "axis"),
        (lambda x: ndx.broadcast_to(x, (2, 5)).sort(), ValueError, "read-only"),
        (lambda x: x.partition(5), ValueError, "out of bounds"),
        (lambda x: x.partition([1, -6]), ValueError, "out of bounds"),
        (lambda x: x.partition(2**64 - 1), ValueError, "out of bounds"),
        (lambda x: x.partition(1.0), TypeError, "integers"),
        (lambda x: x.argpartition([[1]]), ValueError, "1-d"),
        (lambda x: x.top_k(6), ValueError, "k must"),
        (lambda x: x.top_k(-1), ValueError, "k must"),
        (lambda x: x.searchsorted(1, "middle"), ValueError, "side"),
        (lambda x: x[None].searchsorted(1), ValueError, "1-d"),
        (lambda x: x.searchsorted(1, sorter=[0, 1]), ValueError, "sorter"),
        (lambda x: x.searchsorted(1, sorter=[0, 1, 5, 3, 4]), ValueError, "out of range"),
        (lambda x: x.searchsorted(1, sorter=x), TypeError, "integers"),
        (lambda x: ndx.quantile(x, 1.5), ValueError, r"\[0, 1\]"),
        (lambda x: ndx.percentile(x, [5, np.nan]), ValueError, r"\[0, 100\]"),
        (lambda x: ndx.quantile(x, 0.5, method="best"), ValueError, "method"),
        (lambda x: ndx.quantile(x * 1j, 0.5), TypeError, "real"),
        (lambda x: ndx.median(x, (0, 0)), ValueError, "repeated"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(call, error, message):
    a = sample(5)
    x = ndx.array(a)
    with pytest.raises(error, match=message):
        call(x)
    assert_same(x, a)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint16"])
def test_long_rows_of_narrow_integers_are_counted(dtype):
    length = 4 << 8 * np.dtype(dtype).itemsize
    for shape in (3, length - 1), (3, length):
        a = (
            np.random.default_rng(0)
            .integers(0, 256, (shape[0], 2 * shape[1]), "uint8")
            .view(dtype)[:, : shape[1]]
        )
        want = np.sort(a != 0 if dtype == "bool" else a, kind="stable")
        assert_same(ndx.sort(a), want)
        assert_same(ndx.sort(a, descending=True), want[:, ::-1])
