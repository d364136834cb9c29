"""SciPy's sparse arrays, in and out. Both ways copy, so SciPy never holds indices that a kernel reads."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from .._base.devices import SparseFormat
from .._base.dtypes import is_half
from .._base.typing import DTypeLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import sparse as _sparse


def is_scipy_sparse(obj: object) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(obj)


def from_scipy(matrix: Any, dtype: DTypeLike) -> NDArray:
    """CSR for a compressed matrix, and COO for any other. Repeats are summed before any cast."""
    if matrix.format in ("csr", "csc") and matrix.ndim == 2:
        by_rows, used = matrix.format == "csr", slice(int(matrix.indptr[-1]))
        shape = matrix.shape if by_rows else matrix.shape[::-1]
        x = _sparse.csr(matrix.data[used], matrix.indptr, matrix.indices[used], shape)
        return _arrays.asarray(x if by_rows else x.T, dtype)
    matrix = matrix.tocoo()
    coordinates = matrix.coords if hasattr(matrix, "coords") else (matrix.row, matrix.col)
    return _arrays.asarray(_sparse.coo(matrix.data, coordinates, matrix.shape), dtype)


def to_scipy(x: NDArray) -> Any:
    scipy_sparse = importlib.import_module("scipy.sparse")
    if is_half(x.dtype):
        raise TypeError(f"to_scipy: SciPy's sparse arrays cannot hold {x.dtype}; cast with astype first")
    compressed = x.ndim == 2 and x.sparse_format is not SparseFormat.COO
    x = x.to_sparse(SparseFormat.CSR if compressed else SparseFormat.COO)
    data, indices = x.data.to_numpy(), x.indices.copy().to_numpy()
    if compressed:
        return scipy_sparse.csr_array((data, indices, x.indptr.copy().to_numpy()), shape=x.shape)
    return scipy_sparse.coo_array((data, tuple(indices)), shape=x.shape)
