"""Operations on sparse arrays, against SciPy and against their dense twins in NumPy."""

import io
import operator

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import ndx
from tests.support import DTYPES, LAYOUTS, assert_same, lay_out, sample, threads, tuned

DENSE, ROW_SPARSE, CSR, COO = ndx.SparseFormat
FORMATS = [CSR, COO, ROW_SPARSE]
examples = settings(max_examples=120, deadline=None, derandomize=True, database=None)
dtypes = st.sampled_from(DTYPES)
seeds = st.integers(0, 2**16)
lengths = st.integers(0, 6)


def holey(shape, dtype="float64", seed=0):
    """Small whole numbers, so that sums are exact in any order, with many zeros and some empty rows."""
    rng = np.random.default_rng(seed)
    a = rng.integers(0 if np.dtype(dtype).kind == "u" else -5, 6, shape)
    if np.dtype(dtype).kind == "c":
        a = a + 1j * rng.integers(-5, 6, shape)
    kept = rng.random(shape) < rng.choice([0, 0.2, 0.5, 0.5, 1])
    kept[rng.random(shape[0]) < 0.3] = False
    return np.where(kept, a, 0).astype(dtype)


@st.composite
def twins(draw, ranks=(1, 2, 2, 3), shape=None):
    """A sparse array and its dense twin."""
    if shape is None:
        shape = tuple(draw(lengths) for _ in range(draw(st.sampled_from(ranks))))
    a = holey(shape, draw(dtypes), draw(seeds))
    return ndx.array(a).to_sparse(draw(st.sampled_from(FORMATS[len(shape) != 2 :]))), a


def assert_holds(x, want, fmt=None, **tolerance):
    """`x` is sparse, with its entries in order and none repeated, and has the values of `want`."""
    assert x.is_sparse
    assert fmt in (None, x.sparse_format)
    assert (x.shape, x.dtype) == (want.shape, want.dtype)
    assert_same(x.to_dense(), want, **tolerance)
    keys = np.asarray(x.indices)
    if x.sparse_format is CSR:
        keys = np.stack([np.repeat(np.arange(len(x)), np.diff(x.indptr)), keys])
    if x.sparse_format is not ROW_SPARSE and keys.size:
        keys = np.ravel_multi_index(tuple(keys), x.shape)
    assert keys.size == len(x.data)
    assert np.all(np.diff(keys) > 0)


def example(fmt=CSR):
    a = np.array([[0, 2, 0, 0], [0, 0, 0, 0], [3, 0, -4, 0.5]])
    return ndx.array(a).to_sparse(fmt), a


# ---- Elementwise ----

UFUNCS = [f for name, f in ndx._core.ufuncs.items()]


def check_elementwise(function, operands, dense):
    """The result is the dense engine's; or it is refused, as filling zeros or as the dense call is."""
    sparse = [x for x in operands if getattr(x, "is_sparse", False)]
    zeros = [
        np.zeros((), a.dtype) if any(x is s for s in sparse) else a
        for x, a in zip(operands, dense, strict=True)
    ]
    try:
        want, fill = np.asarray(function(*dense)), np.asarray(function(*zeros))
    except (TypeError, ValueError, OverflowError):
        with pytest.raises((TypeError, ValueError, OverflowError)):
            function(*operands)
        return
    if function in (ndx.add, ndx.subtract) and fill.ndim:
        assert_same(function(*operands), want)
    elif function is ndx.divide and len(sparse) == 1 and operands[0] is sparse[0]:
        got = np.asarray(function(*operands).to_dense())
        np.testing.assert_array_equal(got[dense[0] != 0], want[dense[0] != 0])
    elif fill.any():
        with pytest.raises(TypeError, match=r"would fill .* to_dense\(\)"):
            function(*operands)
    else:
        assert_holds(function(*operands), want)


@pytest.mark.parametrize("function", UFUNCS, ids=lambda f: f.__name__)
def test_every_elementwise_function_on_sparse_operands(function):
    for seed, dtype in enumerate(["float64", "uint8", "complex64", "bool", "float16", "float32"]):
        dense = [holey((5, 4), dtype, 3 * seed + k) for k in range(function.nin)]
        operands = [
            ndx.array(a).to_sparse(FORMATS[(seed + k * (seed // 3)) % 3]) for k, a in enumerate(dense)
        ]
        check_elementwise(function, operands, dense)


BINARY = [
    ndx.add,
    ndx.subtract,
    ndx.multiply,
    ndx.divide,
    ndx.maximum,
    ndx.less,
    ndx.logical_and,
    ndx.not_equal,
]


@examples
@given(twins(), st.sampled_from(BINARY), st.data())
def test_two_sparse_operands(pair, function, data):
    (x, a), (y, b) = pair, data.draw(twins(shape=pair[1].shape))
    check_elementwise(function, [x, y], [a, b])


@settings(examples, max_examples=300)
@given(twins(), st.sampled_from(BINARY), st.booleans(), st.data())
def test_a_sparse_and_a_dense_operand(pair, function, swapped, data):
    x, a = pair
    shape = [data.draw(st.sampled_from([1, n])) for n in a.shape[data.draw(st.integers(0, a.ndim)) :]]
    b = sample(shape, data.draw(dtypes)) if shape else data.draw(st.sampled_from([0, 2, -1.5, 1j, True]))
    order = slice(None, None, -1 if swapped else 1)
    check_elementwise(function, [x, b][order], [a, b][order])


@pytest.mark.parametrize("fmt", FORMATS)
def test_operators_methods_and_numpy_all_arrive(fmt):
    x, a = example(fmt)
    d = sample((3, 4))
    for formula in (
        lambda v: -abs(+v) * 2,
        lambda v: 2 * v / 4 - v,
        lambda v: v**2 + v,
        lambda v: d * v * d[0] * ndx.array(d[:, :1]),
        lambda v: np.float64(3) * v,
        lambda v: (v > 1) | (v < -1),
        lambda v: np.multiply(v, 2, dtype="float32"),
        lambda v: np.tanh(np.maximum(v, 0)),
        lambda v: np.where(v > 0, v, 0),
        lambda v: sum([v, v]),
        lambda v: v.astype("int8"),
        lambda v: np.transpose(v).mT.T.swapaxes(0, 1),
        lambda v: np.take(v, [2, 0], axis=0),
        lambda v: np.real(v * 1j) + (v * 1j).imag,
        lambda v: np.copy(v).conj(),
        lambda v: np.round(v),
        lambda v: ndx.special.gelu(ndx.special.relu(np.degrees(v))),
        lambda v: np.clip(v, -1, 2),
    ):
        assert_holds(formula(x), np.asarray(formula(ndx.array(a))))
    for formula in (
        lambda v: v + d,
        lambda v: d - v,
        lambda v: v @ d.T,
        lambda v: d.T @ v,
        lambda v: np.matmul(v, d[0]),
        lambda v: np.dot(d[:, 0], v),
        lambda v: v.dot(d.T),
        lambda v: np.sum(v, axis=0),
        lambda v: np.add.reduce(v),
        lambda v: np.mean(v),
    ):
        assert_same(formula(x), formula(a), atol=1e-14)
    assert_holds(x.mul(2).sub(x).square().sqrt().neg(), -abs(a), fmt)


@pytest.mark.parametrize("fmt", FORMATS)
@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_a_stored_negative_zero_keeps_its_sign(fmt, dtype):
    data = np.array([-0.0, 1, 2], dtype)
    x = ndx.sparse.coo(data, [[0, 2, 2], [1, 0, 0]], (3, 2)).to_sparse(fmt)
    assert_same(ndx.signbit(x.to_dense()), [[False, True], [False, False], [False, False]])
    assert ndx.signbit(x[0, 1])
    ones = ndx.ones((3, 2), dtype).to_sparse(fmt)
    assert_holds(ndx.copysign(ones, x), np.array([[1, -1], [1, 1], [1, 1]], dtype))


@pytest.mark.parametrize("columns", [3000, 2**33])
@pytest.mark.parametrize("fmt", [CSR, COO])
@pytest.mark.parametrize("dtype", ["int8", "int16", "float32", "float64", "complex128"])
def test_long_patterns_merge_as_in_scipy(columns, fmt, dtype):
    rng, matrices = np.random.default_rng(0), []
    for _ in range(2):
        at = rng.integers(0, 90, 100_000) * 2, columns - 1 - rng.integers(0, 3000, 100_000)
        matrices.append(sp.coo_array((rng.uniform(1, 2, 100_000), at), (200, columns)).tocsr().astype(dtype))
    x, y = (ndx.array(a).to_sparse(fmt) for a in matrices)
    for function in (operator.add, operator.mul):
        with threads(3):
            got, want = function(x, y).to_sparse(CSR), function(*matrices)
        for part in ("indptr", "indices", "data"):
            np.testing.assert_array_equal(getattr(got, part), getattr(want, part))


def test_what_is_not_stored_stays_zero_in_a_product():
    x, a = example()
    with np.errstate(all="ignore"):
        for got, want in ((x * np.inf, sp.csr_array(a) * np.inf), (x / 0, sp.csr_array(a) / np.float64(0))):
            assert_holds(got, want.toarray())
    assert_holds(x / x.sum(1, keepdims=True), np.array([a[0] / 2, a[1], a[2] / -0.5]))
    assert (x * x[::-1]).nnz == 0
    v = np.array([1, np.nan, 1, 1])
    assert_same(x @ v, sp.csr_array(a) @ v)


@pytest.mark.parametrize("fmt", FORMATS)
def test_in_place(fmt):
    x, a = example(fmt)
    same, values = x, x.data
    x *= 2
    x.negi()
    assert_same(values, x.data)
    x += example()[0][[1, 0, 1]]
    assert x is same
    assert_holds(x, -2 * a + a[[1, 0, 1]], fmt)

    x = example(fmt)[0]
    for w in (ndx.ones((3, 4), "float32"), ndx.ones((4, 3), "float32").T, np.ones((3, 4), "float32")):
        w -= x
        np.add(w, 3 * x, out=w)
        assert_same(ndx.asarray(w), (1 + 2 * a).astype("float32"))
        w *= x
        assert_same(ndx.asarray(w), ((1 + 2 * a) * a).astype("float32"))

    whole = x.astype(int)
    for target, other in ((ndx.ones((3, 4), int), x), (whole, x), (whole, x[::-1]), (x, a), (x, 1)):
        before = target.to_dense()
        with pytest.raises(TypeError):
            target += other
        assert_same(target.to_dense(), before)


# ---- Moving entries ----


@examples
@given(twins(), st.data())
def test_transposing(pair, data):
    x, a = pair
    axes = data.draw(st.permutations(range(a.ndim)))
    assert_holds(x.transpose(axes), a.transpose(axes))
    assert_holds(x.T, a.T, CSR if x.sparse_format is CSR else None)


@examples
@given(twins(), st.slices(8), seeds)
def test_choosing_rows(pair, rows, seed):
    x, a = pair
    rng = np.random.default_rng(seed)
    positions = rng.integers(-len(a), max(len(a), 1), (2, 3 if len(a) else 0))
    for index in (rows, (rows, ...), positions[0], rng.random(len(a)) < 0.5, [], ...):
        assert_holds(x[index], a[index], x.sparse_format)
    assert_holds(ndx.take(x, positions, axis=0), a[positions], COO)
    for row, want in zip(x, a, strict=True):
        (assert_holds if want.ndim else assert_same)(row, want)
    if a.size:
        at = tuple(int(rng.integers(-n, n)) for n in a.shape)
        assert_same(x[at], a[at])
        assert_holds(x[(*at[:-1], rows)], a[(*at[:-1], rows)])
    for index in (len(a), [-len(a) - 1], (0,) * (a.ndim + 1), np.ones(len(a) + 1, bool)):
        with pytest.raises(IndexError):
            x[index]


# ---- Sums and products ----


@examples
@given(twins(), st.booleans(), st.data())
def test_sums_and_means(pair, keepdims, data):
    x, a = pair
    axes = data.draw(st.none() | st.sets(st.integers(0, a.ndim - 1), min_size=1).map(tuple))
    assert_same(x.sum(axes, keepdims=keepdims), a.sum(axes, keepdims=keepdims))
    assert_same(x.sum(axes, dtype="complex64"), a.sum(axes, "complex64"))
    want = ndx.array(a).mean(axes, keepdims=keepdims)
    got = x.mean(axes, keepdims=keepdims)
    assert_same(got, want, rtol=2 * np.finfo(want.dtype).eps)
    assert got._is_scalar_value == want._is_scalar_value


@pytest.mark.parametrize("dtype", DTYPES)
def test_sums_of_a_matrix_with_more_entries_than_rows_or_columns(dtype):
    a = sample((9, 12), dtype) * (np.arange(12) % 3 > 0)
    x, slack = ndx.array(a).to_sparse(CSR), 100 * np.finfo(dtype).eps if a.dtype.kind in "fc" else 0
    for axis in (0, 1):
        assert_same(x.sum(axis), a.sum(axis), atol=slack)
        assert_same(x.sum(axis, dtype=dtype), a.sum(axis, dtype), atol=slack)


def test_long_sums_of_float32_stay_accurate():
    n = 300_000
    x = ndx.sparse.csr(np.full(n, 0.1, "float32"), [0, n], np.arange(n), (1, n))
    assert_same(x.sum(1), np.float32([n / 10]), rtol=1e-7)


@settings(examples, max_examples=300)
@given(twins(ranks=(1, 2, 2, 2)), dtypes, st.sampled_from(LAYOUTS), st.data())
def test_products(pair, dtype, layout, data):
    x, a = pair
    stack, free = data.draw(st.sampled_from([((), ()), ((), (0,)), ((), (1,)), ((), (3,)), ((2,), (9,))]))
    y, b = lay_out(holey((*stack, a.shape[-1], *free), dtype, 5), layout)
    assert_same(x @ y, a @ b)
    y, b = lay_out(holey((*stack, *free, len(a)), dtype, 5), layout)
    assert_same(y @ x, b @ a)
    assert (y @ x)._is_scalar_value == ((b @ a).ndim == 0)


def skewed(m, n, entries, dtype, seed=0):
    """A matrix with a few rows longer than a task, and runs of empty ones."""
    rng = np.random.default_rng(seed)
    rows = (rng.random(entries) ** 12 * m).astype(int) * 7 % m
    matrix = sp.csr_array((rng.normal(size=entries), (rows, rng.integers(0, n, entries))), shape=(m, n))
    return (matrix * 4).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "complex128"])
def test_products_at_every_width(dtype):
    matrix = skewed(300, 1500, 6000, dtype)
    x = ndx.asarray(matrix)
    for width in [*range(1, 20), 31, 32, 33, 64, 100, 128, 255]:
        right, left = sample((1500, width), dtype), sample((width, 300), dtype)
        tolerance = {"float32": 2e-2, "int32": 0}.get(dtype, 1e-10)
        assert_same(x @ right, matrix @ right, atol=tolerance)
        assert_same(left @ x, left @ matrix, atol=tolerance)


@pytest.mark.parametrize("shape", [(40_000, 90_000), (40_000, 50)])
@pytest.mark.parametrize("width", [(), (12,)])
def test_large_results_do_not_depend_on_threads(shape, width):
    matrix = skewed(*shape, 600_000, "float64")
    x = ndx.asarray(matrix)
    right, left = sample((shape[1], *width)), sample((*width, shape[0]))
    results = []
    for count in (1, 3):
        with threads(count):
            results.append([x @ right, left @ x, x.T.data, x.T.indices, x.T.indptr])
    flipped = matrix.T.tocsr()
    wanted = [matrix @ right, left @ matrix, flipped.data, flipped.indices, flipped.indptr]
    for one, several, want in zip(*results, wanted, strict=True):
        assert_same(several, one)
        np.testing.assert_allclose(np.asarray(one), want, rtol=0, atol=1e-8)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("width", [(), (3,)])
def test_complex_products_make_of_an_infinity_what_dense_ones_do(dtype, width):
    a, b = np.array([[complex(np.inf, np.nan)]], dtype), np.full((1, *width), 1 + 1j, dtype)
    x = ndx.array(a).to_sparse(CSR)
    for product in (x @ b, b.T @ x):
        assert np.isnan(np.asarray(product).real).all()
        assert np.isnan(np.asarray(product).imag).all()


def test_misaligned_products_are_refused():
    x = example()[0]
    for left, right in ((x, np.ones(3)), (np.ones((2, 4)), x), (x, 2.0)):
        with pytest.raises(ValueError, match="not aligned"):
            ndx.matmul(left, right)
    with pytest.raises(ValueError, match="broadcast"):
        x + np.ones(3)


# ---- Nothing goes dense in silence ----


@pytest.mark.parametrize("fmt", FORMATS)
@pytest.mark.parametrize(
    "use",
    [
        *(np.asarray, np.array, memoryview, bytes, float, bool, np.from_dlpack, ndx.exp, np.cos, np.cumsum),
        *(ndx.ones_like, ndx.max, ndx.sort, np.linalg.norm, np.histogram, operator.methodcaller("tolist")),
        lambda x: x + 1,
        lambda x: 1 / x,
        lambda x: np.corrcoef(x),
        lambda x: ndx.save(io.BytesIO(), x),
        lambda x: x.clip(1, 2),
        lambda x: x.clip(0, np.ones(4)),
        lambda x: np.array_equal(x, x),
        lambda x: x == 0,
        lambda x: x @ x.T,
        lambda x: x * x[:1],
        lambda x: x[:, 1],
        lambda x: x[None],
        lambda x: x[..., 0],
        lambda x: x.reshape(-1),
        lambda x: x.sum(()),
        lambda x: 2.0 in x,
        lambda x: ndx.take(x, [0], axis=1),
        lambda x: ndx.full_like(x, 2),
        lambda x: ndx.array([x, x]),
        lambda x: ndx.concat([x, x]),
        lambda x: ndx.add(x, x, where=np.ones(4, bool)),
        lambda x: ndx.ones((3, 4))[x > 0],
        lambda x: operator.setitem(x, (0, 0), 1.0),
        lambda x: operator.setitem(ndx.ones((3, 4)), ..., x),
    ],
)
def test_other_operations_point_to_to_dense(fmt, use):
    with pytest.raises(TypeError, match=r"sparse.*to_dense\(\)"):
        use(example(fmt)[0])


# ---- Scopes and laziness ----


@pytest.mark.parametrize("fmt", FORMATS)
def test_scopes_own_both_parts(fmt):
    dense = ndx.array(holey((200, 100), seed=5))
    with ndx.Scope() as outer:
        with ndx.Scope() as inner:
            kept, lost = dense.to_sparse(fmt), dense.to_sparse(fmt)
            ndx.wait(kept, lost)
            assert inner.live_bytes == 2 * kept.nbytes > 0
            inner.keep(kept)
            assert inner.live_bytes == kept.nbytes
        assert outer.live_bytes == kept.nbytes
        assert (lost.is_released, lost.sparse_format, lost.shape) == (True, fmt, (200, 100))
        assert "closed" in repr(lost)
        for use in (lambda: lost * 2, lambda: lost.data, lost.to_dense, lambda: lost[0], lambda: lost.T):
            with pytest.raises(ndx.ClosedError, match="sparse array"):
                use()

        with ndx.Scope(limit=kept.nbytes - 1) as tight:
            with pytest.raises(ndx.BudgetError):
                kept.attach(tight)
            with pytest.raises(ndx.BudgetError):
                ndx.wait(dense.to_sparse(fmt))
            assert tight.live_bytes == 0
        with ndx.Scope() as brief:
            kept += kept[::-1]
            ndx.wait(kept)
            assert (kept.manager, brief.live_bytes) == (outer, 0)
        assert_holds(kept, np.asarray(dense + dense[::-1]))
        kept.close()
        assert outer.live_bytes == 0


def test_fuse_passes_sparse_arrays_through():
    x, a = example()
    product, doubled = ndx.fuse(lambda x, v: (np.abs(x @ v), 2 * x))(x, np.ones(4))
    assert type(product) is type(np.abs(x @ np.ones(4)))
    np.testing.assert_array_equal(product, abs(a.sum(1)))
    assert_holds(doubled, 2 * a, CSR)


def test_functions_of_the_values_are_lazy():
    x, a = example()
    with tuned(lazy_size=0):
        y = ndx.tanh(x * 2)
        assert y.is_pending
        x *= 0
        assert_holds(y, np.tanh(a * 2), rtol=1e-15)
