"""DJL's gradient methods."""

from __future__ import annotations

from .._base.devices import SparseFormat, format_number
from .._base.typing import ArrayLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import gradients as _gradients
from .._core import sparse as _sparse
from .._derivatives.collector import zeroed_at
from .._derivatives.operands import at_entries


class GradientsMethods:
    @property
    def requires_grad(self: NDArray) -> bool:
        """Whether a `GradientCollector` gives this array a `grad`. Only floats and complex numbers can."""
        return _gradients.requires_grad(self)

    @requires_grad.setter
    def requires_grad(self: NDArray, wanted: bool) -> None:
        _gradients.set_requires_grad(self, wanted)

    def attach_gradient(self: NDArray, sparse_format: SparseFormat | str | None = None) -> None:
        """Sets `requires_grad`. The gradient has `sparse_format`, by default that of this array.

        With ROW_SPARSE, the gradient of a row lookup costs and holds only the rows that were looked up.
        """
        number = format_number(self.sparse_format if sparse_format is None else sparse_format)
        if number:
            _sparse.zeros(number, (0,) * self.ndim, self.dtype)  # refuses a format that does not fit the rank
        _gradients.set_requires_grad(self, True)
        _gradients.set_gradient_format(self, number)

    @property
    def grad(self: NDArray) -> NDArray | None:
        """The gradient, of this array's shape and dtype: zeros at first, None unless `requires_grad`."""
        return _gradients.gradient_of(self, zeroed_at.get())

    @grad.setter
    def grad(self: NDArray, value: ArrayLike) -> None:
        gradient = _gradients.gradient_of(self, zeroed_at.get())
        if gradient is None:
            raise RuntimeError("this array has no gradient to set: call attach_gradient() first")
        if self.is_sparse:
            self.data.grad = None if value is None else at_entries(self, value)
        elif gradient.is_sparse:
            cleared = value is None or (isinstance(value, int | float) and value == 0)
            _gradients.replace_gradient(self, gradient.zeros_like() if cleared else value)
        else:
            _arrays.assign(gradient, 0 if value is None else value)

    def stop_gradient(self: NDArray) -> NDArray:
        """A copy through which no gradient flows back."""
        return _gradients.stop_gradient(self)

    def scale_gradient(self: NDArray, scale: float) -> NDArray:
        """A copy through which the gradient flows back multiplied by `scale`."""
        if self.is_sparse:
            return _sparse.with_values(self, self.data.scale_gradient(scale))
        factor = float(scale)
        (result,) = _gradients.record_rule(
            lambda operands, residuals, seeds, tape: (seeds[0] * factor,),
            (self,),
            (),
            (self.stop_gradient(),),
        )
        return result
