"""Making sparse arrays, and converting them among the formats, to SciPy's and to bytes."""

import copy
import pickle
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import ndx
from tests.sparse.test_sparse import (
    COO,
    CSR,
    DENSE,
    FORMATS,
    ROW_SPARSE,
    assert_holds,
    dtypes,
    example,
    examples,
    holey,
    seeds,
    twins,
)
from tests.support import LAYOUTS, assert_same, lay_out


@examples
@given(twins(), st.sampled_from(ndx.SparseFormat))
def test_conversions_keep_the_values(pair, fmt):
    x, a = pair
    assert_holds(x, a)
    if fmt is DENSE:
        assert_same(x.to_sparse(fmt), a)
    elif fmt is CSR and a.ndim != 2:
        with pytest.raises(ValueError, match="needs two axes"):
            x.to_sparse(fmt)
    else:
        y = x.to_sparse(fmt)
        assert_holds(y, a, fmt)
        rows = a.any(tuple(range(1, a.ndim))).sum() * np.prod(a.shape[1:])
        assert y.nnz == (rows if fmt is ROW_SPARSE else np.count_nonzero(a))


@examples
@given(st.integers(1, 6), st.integers(1, 6), st.integers(0, 30), dtypes, seeds)
def test_unsorted_and_repeated_entries_are_summed_as_in_scipy(m, n, count, dtype, seed):
    dtype = "float32" if dtype == "float16" else dtype
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(0, m, count), rng.integers(0, n, count)
    data = holey((count,), dtype, seed)
    want = sp.coo_array((data, (rows, columns)), shape=(m, n)).tocsr()
    by_row = np.argsort(rows, kind="stable")
    indptr = np.searchsorted(rows[by_row], np.arange(m + 1))
    for x in (
        ndx.sparse.coo(data, np.stack([rows, columns]), (m, n)).to_sparse(CSR),
        ndx.sparse.csr(data[by_row], indptr, columns[by_row].astype("uint8"), (m, n)),
    ):
        assert_same(x.data, want.data)
        assert_same(x.indices, want.indices.astype("int64"))
        assert_same(x.indptr, want.indptr.astype("int64"))

    blocks, table = holey((count, n, 2), dtype, seed), np.zeros((m, n, 2), dtype)
    np.add.at(table, rows, blocks)
    assert_holds(ndx.sparse.row_sparse(blocks, rows, table.shape), table, ROW_SPARSE)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("fmt", FORMATS)
def test_any_layout_converts(layout, fmt):
    x, a = lay_out(holey((9, 7), seed=5), layout)
    assert_holds(x.to_sparse(fmt.name), a, fmt)


@pytest.mark.parametrize(
    ("make", "parts", "complaint"),
    [
        ("csr", ([1, 2], [0, 1, 2], [0, 3], (2, 3)), "index 3 is out of range for axis 1"),
        ("csr", ([1, 2], [0, 1, 2], [0, -1], (2, 3)), "index -1 is out of range"),
        ("csr", ([1, 2], [0, 1, 2], [0, 2**32], (2, 3)), "out of range"),
        ("csr", ([1, 2], [0, 3, 2], [0, 1], (2, 3)), "must not decrease"),
        ("csr", ([1, 2], [1, 1, 2], [0, 1], (2, 3)), "must start at 0"),
        ("csr", ([1, 2], [0, 1, 9], [0, 1], (2, 3)), "ends at 9"),
        ("csr", ([1, 2], [0, 1, 1], [0, 1], (2, 3)), "ends at 1"),
        ("csr", ([1], [0], [0], (0, 3)), "ends at 0"),
        ("csr", ([1, 2], [0, 2], [0, 1], (2, 3)), "indptr must have shape"),
        ("csr", ([1, 2], [0, 1, 2], [0], (2, 3)), "indices must have shape"),
        ("csr", ([[1, 2]], [0, 1, 2], [0, 1], (2, 3)), "list of entries"),
        ("csr", ([1], [0, 1], [0], (1, 2, 3)), "two axes"),
        ("csr", ([], [0], [], (0, -1)), "negative"),
        ("coo", ([1], [[0], [2]], (2, 2)), "out of range for axis 1"),
        ("coo", ([1], np.array([[2**63]], "uint64"), (2,)), "out of range"),
        ("coo", ([1], [[0]], (2, 2)), "a row for each"),
        ("coo", ([1], [[0, 1], [0, 1]], (2, 2)), "indices must have shape"),
        ("coo", ([1], [0, 1], (2, 2)), "indices must have shape"),
        ("coo", ([1], [], ()), "at least one axis"),
        ("coo", ([1], [[0], [0]], (2**40, 2**40)), "too big|overflow|large"),
        ("row_sparse", ([[1, 2]], [3], (3, 2)), "out of range for axis 0"),
        ("row_sparse", ([[1, 2]], [0], (3, 3)), "list of entries"),
        ("row_sparse", ([[1, 2]], [0, 1], (3, 2)), "indices must have shape"),
    ],
)
def test_bad_parts_are_refused(make, parts, complaint):
    with pytest.raises(ValueError, match=complaint):
        getattr(ndx.sparse, make)(*parts)


def test_indices_must_be_integers():
    with pytest.raises(TypeError, match="integers"):
        ndx.sparse.coo([1.0], [[0.5]], (2,))
    assert ndx.sparse.csr([], [0, 0], [], (1, 4), dtype="int8").dtype == "int8"


@pytest.mark.parametrize("fmt", FORMATS)
def test_no_write_reaches_the_indices(fmt):
    source = sp.csr_array(example()[1]).asformat("coo" if fmt is COO else "csr")
    x, a = ndx.asarray(source).to_sparse(fmt), example()[1]
    given_rows = np.array([0, 2])
    y = ndx.sparse.row_sparse(a[given_rows], given_rows, a.shape)
    exposed = [given_rows]
    for matrix in (source, x.to_scipy()):
        exposed += [matrix.data, *(matrix.coords if fmt is COO else (matrix.indices, matrix.indptr))]
    for array in exposed:
        array[...] = 2**30
    for part in (x.indices, *([x.indptr] if fmt is CSR else [])):
        for array in (part, np.asarray(part)):
            with pytest.raises(ValueError, match="read-only"):
                array[...] = -(2**30)
    assert_same(x @ np.ones(4), a.sum(1))
    assert_holds(y, a)


def test_values_are_shared_with_data_alone():
    values = ndx.array([1.0, 2.0])
    x = ndx.sparse.coo(values, [[0, 2]], (3,))
    others = [x.copy(), x.T, x[:], x.to_sparse(COO), x.with_data(x.data), copy.deepcopy(x), +x]
    values[...] = 7
    x.data[0] = 5
    assert_holds(x, np.array([5.0, 0, 2]))
    for other in others:
        assert_holds(other, np.array([1.0, 0, 2]))
    with pytest.raises(ValueError, match="stored values have shape"):
        x.with_data([1.0])


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csr_matrix])
@pytest.mark.parametrize("name", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
@pytest.mark.parametrize("shape", [(5, 7), (1, 1), (0, 3)])
def test_scipy_comes_in_and_goes_out(kind, name, shape):
    a = holey(shape, "float32", seed=5)
    matrix = kind(a).asformat(name)
    fmt = CSR if name in ("csr", "csc") else COO
    assert_holds(ndx.asarray(matrix), a, fmt)
    assert_holds(ndx.asarray(matrix, bool), a != 0, fmt)
    assert_holds(ndx.array(matrix), a, fmt)
    back = ndx.asarray(matrix).to_scipy()
    assert (back.format, back.dtype) == (fmt.value, a.dtype)
    np.testing.assert_array_equal(back.toarray(), a)
    with pytest.raises(ValueError, match="copy is needed"):
        ndx.asarray(matrix, copy=False)


@examples
@given(twins(), st.integers(2, pickle.HIGHEST_PROTOCOL))
def test_pickling_keeps_the_format(pair, protocol):
    x, a = pair
    x.name = "edges"
    y = pickle.loads(pickle.dumps(x, protocol))
    assert_holds(y, a, x.sparse_format)
    assert (y.name, y.nnz) == ("edges", x.nnz)


@pytest.mark.parametrize(
    ("fmt", "parts"),
    [
        (CSR, {"data": [2, 3, -4, 0.5], "indices": [1, 0, 2, 3], "indptr": [0, 1, 1, 4]}),
        (COO, {"data": [2, 3, -4, 0.5], "indices": [[0, 2, 2, 2], [1, 0, 2, 3]]}),
        (ROW_SPARSE, {"data": [[0, 2, 0, 0], [3, 0, -4, 0.5]], "indices": [0, 2]}),
    ],
)
def test_the_pickled_form_is_fixed_and_checked(fmt, parts):
    restore, (version, kind, name, fields) = example(fmt)[0].__reduce_ex__(4)
    assert (version, kind, fields["shape"]) == (1, fmt.value, (3, 4))
    assert {key: part.tolist() for key, part in fields.items() if key != "shape"} == parts
    with pytest.raises(ValueError, match="out of range"):
        restore(version, kind, name, {**fields, "indices": fields["indices"] + 3})


@pytest.mark.parametrize("fmt", FORMATS)
def test_encoding_names_the_format_and_comes_back_dense(fmt):
    x, a = example(fmt)
    name = len(fmt.name).to_bytes(2) + fmt.name.encode()
    assert x.encode() == ndx.array(a).encode().replace(b"\0\5DENSE", name)
    assert_same(ndx.NDArray.decode(x.encode()), a)


def test_columns_beyond_32_bits():
    n = 2**40
    x = ndx.sparse.csr([1.0, 2.0, 3.0], [0, 2, 3], [n - 1, 5, 2**32 + 5], (2, n))
    assert x.indices.tolist() == [5, n - 1, 2**32 + 5]
    assert (x + x[::-1]).to_sparse(COO).T.indices.tolist() == [
        [5, 5, 2**32 + 5, 2**32 + 5, n - 1, n - 1],
        [0, 1, 0, 1, 0, 1],
    ]
    assert x.sum(1).tolist() == [3, 3]
    assert x[0, n - 1] == 1
    assert x.to_sparse(COO).T[2**32 :: 5].nnz == 1


def test_the_manager_makes_sparse_arrays():
    a = np.array([[0, 1], [0, 0], [2, 0]], "float32")
    with ndx.Manager() as manager:
        made = {
            CSR: manager.create_csr([1.0, 2.0], [0, 1, 1, 2], [1, 0], (3, 2)),
            COO: manager.create_coo([1.0, 2.0], [[0, 2], [1, 0]], (3, 2)),
            ROW_SPARSE: manager.create_row_sparse([0.0, 1.0, 2.0, 0.0], [0, 2], (3, 2)),
        }
        for fmt, x in made.items():
            assert_holds(x, a, fmt)
            assert x.manager is manager
    assert all(x.is_released for x in made.values())


@pytest.mark.parametrize("fmt", FORMATS)
def test_describing(fmt):
    x, a = example(fmt)
    nnz = 8 if fmt is ROW_SPARSE else 4
    assert repr(x) == str(x) == f"<ndx.NDArray, {fmt.name}, shape=(3, 4), dtype=float64, nnz={nnz}>"
    assert fmt.name in x.to_debug_string()
    assert (type(x), len(x), x.size, np.shape(x)) == (ndx.NDArray, 3, 12, (3, 4))
    assert x.nbytes == {CSR: 32 + 32 + 16, COO: 32 + 32, ROW_SPARSE: 64 + 16}[fmt] < sys.getsizeof(x)
    assert ndx.result_type(x, 1j) == "complex128"
    for zeros in (x.zeros_like(), ndx.zeros_like(x), np.zeros_like(x), x.like()):
        assert_holds(zeros, np.zeros_like(a), fmt)
        assert zeros.nnz == 0
    assert not any(hasattr(ndx.array(a), name) for name in ("nnz", "indices", "indptr"))


def test_a_row_is_read_without_a_copy_of_all_indices():
    n = 200_000
    x, table = ndx.sparse.csr(np.ones(n), np.arange(n + 1), np.arange(n)[::-1], (n, n)), ndx.arange(n).copy()
    ndx.wait(table)
    with ndx.Scope(limit="100KB"):
        columns = x.indices[x.indptr[5] : x.indptr[7]]
        assert columns.tolist() == table[columns].tolist() == [n - 6, n - 7]
    pointers = x.indptr
    assert [pointers[k] for k in range(100)] == list(range(100)) and not pointers.is_pending
