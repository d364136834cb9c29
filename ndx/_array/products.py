"""Products, norms and inverses as methods."""

from __future__ import annotations

from .._base.arguments import as_array
from .._base.typing import ArrayLike, Axes
from .._core import NDArray
from .._ops import products
from .._ops.ufuncs import maximum


class ProductsMethods:
    def dot(self: NDArray, other: ArrayLike, out: ArrayLike | None = None) -> NDArray:
        """`ndx.dot(self, other)`, for operands of any rank."""
        return products.dot(self, other, out)

    def mat_mul(self: NDArray, other: ArrayLike) -> NDArray:
        """The matrix product `self @ other`."""
        return products.matmul(self, other)

    def batch_dot(self: NDArray, other: ArrayLike) -> NDArray:
        """`self @ other` for two stacks of matrices whose leading lengths are equal; nothing broadcasts."""
        right = as_array(other)
        if self.ndim < 3 or self.shape[:-2] != right.shape[:-2]:
            raise ValueError(
                f"a batched product needs 3 or more axes and equal leading lengths, "
                f"but the shapes are {self.shape} and {right.shape}"
            )
        return products.matmul(self, right)

    batch_mat_mul = batch_dot

    def inverse(self: NDArray) -> NDArray:
        """The inverse of each matrix on the last two axes. A singular one raises LinAlgError."""
        from .. import linalg

        return linalg.inv(self)

    trace = products.trace

    def norm(self: NDArray, ord: float = 2, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
        """`ndx.linalg.vector_norm` of order `ord`: over two axes it is still taken entry by entry."""
        from .. import linalg

        return linalg.vector_norm(self, ord=ord, axis=axis, keepdims=keepdims)

    def normalize(self: NDArray, ord: float = 2, axis: Axes = 1, eps: float = 1e-12) -> NDArray:
        """The array divided by its norms of order `ord` along `axis`, or by `eps` where a norm is smaller."""
        return self / maximum(self.norm(ord, axis, keepdims=True), eps)
