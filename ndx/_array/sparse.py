"""An array's format, conversion among the formats, and the parts of a sparse array."""

from __future__ import annotations

from typing import Any

from .._base.devices import FORMATS, SparseFormat, format_number
from .._base.typing import ArrayLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import sparse as _sparse
from .._interop import scipy_sparse


def _checked(x: NDArray, part: str) -> NDArray:
    if not _sparse.format_of(x):
        raise AttributeError(f"only a sparse array has {part}; call to_sparse() first")
    return x


class SparseMethods:
    @property
    def sparse_format(self: NDArray) -> SparseFormat:
        """How the elements are stored."""
        return FORMATS[_sparse.format_of(self)]

    @property
    def is_sparse(self: NDArray) -> bool:
        """Whether the format is any but DENSE."""
        return self.sparse_format is not SparseFormat.DENSE

    def to_sparse(self: NDArray, fmt: SparseFormat | str) -> NDArray:
        """A copy in format `fmt`. CSR needs two axes; ROW_SPARSE stores the rows that are not all zero."""
        return _sparse.to_format(self, format_number(fmt))

    def to_dense(self: NDArray) -> NDArray:
        """A dense copy, also of a dense array."""
        return _sparse.to_format(self, 0) if self.is_sparse else self.copy()

    def to_scipy(self: NDArray) -> Any:
        """A copy as SciPy's `csr_array`; or its `coo_array`, if this is COO or is not a matrix."""
        return scipy_sparse.to_scipy(self)

    @property
    def nnz(self: NDArray) -> int:
        """The number of elements that a sparse array stores, which may include zeros."""
        return _sparse.values(_checked(self, "nnz")).size

    @property
    def data(self: NDArray) -> Any:
        """A sparse array's stored values, which can be written. A dense array's memory, as a memoryview."""
        if _sparse.format_of(self):
            return _sparse.values(self)
        return memoryview(self).toreadonly() if self._is_scalar_value else memoryview(self)

    @data.setter
    def data(self: NDArray, data: ArrayLike) -> None:
        _arrays.assign(_sparse.values(_checked(self, "data that can be assigned")), data)

    @property
    def indices(self: NDArray) -> NDArray:
        """A sparse array's columns (CSR), coordinates by axis (COO) or rows (ROW_SPARSE); read-only."""
        return _sparse.indices(_checked(self, "indices"))

    @property
    def indptr(self: NDArray) -> NDArray:
        """Where each row of a CSR array starts in `data`, and where the last one ends; read-only."""
        if self.sparse_format is not SparseFormat.CSR:
            raise AttributeError(f"only a CSR array has an indptr, and this is {self.sparse_format.name}")
        return _sparse.pointers(self)

    def with_data(self: NDArray, data: ArrayLike) -> NDArray:
        """A sparse array with this one's indices, which it shares, and a copy of `data` for its values."""
        return _sparse.with_values(self, _arrays.copy_as(data, None, "C"))
