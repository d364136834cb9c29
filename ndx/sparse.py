"""Sparse arrays from their parts.

Each function copies what it is given. Indices may come in any order, and entries at one position are summed.
An index out of range, or lengths that disagree, are a ValueError.
"""

from __future__ import annotations

from ._base.public import publish
from ._base.typing import ArrayLike, DTypeLike, ShapeLike
from ._core import NDArray
from ._core import arrays as _arrays
from ._core import sparse as _sparse
from ._interop import gates as _gates

__all__ = ["coo", "csr", "row_sparse"]


def csr(
    data: ArrayLike, indptr: ArrayLike, indices: ArrayLike, shape: ShapeLike, *, dtype: DTypeLike = None
) -> NDArray:
    """A CSR matrix. Row `i` has `data[indptr[i]:indptr[i + 1]]`, in the columns that `indices` gives.

    >>> ndx.sparse.csr([5, 7], indptr=[0, 1, 2], indices=[2, 0], shape=(2, 3)).to_dense().tolist()
    [[0, 0, 5], [7, 0, 0]]
    """
    return _sparse.csr(_arrays.asarray(data, dtype), indptr, indices, shape)


def coo(data: ArrayLike, indices: ArrayLike, shape: ShapeLike, *, dtype: DTypeLike = None) -> NDArray:
    """A COO array of any rank from 1 up. `indices` has a row for each axis, and a column for each of `data`.

    >>> ndx.sparse.coo([5, 7], indices=[[0, 1], [2, 0]], shape=(2, 3)).to_dense().tolist()
    [[0, 0, 5], [7, 0, 0]]
    """
    return _sparse.coo(_arrays.asarray(data, dtype), indices, shape)


def row_sparse(data: ArrayLike, indices: ArrayLike, shape: ShapeLike, *, dtype: DTypeLike = None) -> NDArray:
    """A ROW_SPARSE array, whose slice `indices[k]` along the first axis is `data[k]`.

    >>> ndx.sparse.row_sparse([[5, 7]], indices=[1], shape=(2, 2)).to_dense().tolist()
    [[0, 0], [5, 7]]
    """
    return _sparse.row_sparse(_arrays.asarray(data, dtype), indices, shape)


_gates.gate_functions(__all__, globals())
publish(globals())
