"""DJL's gradient methods."""

from __future__ import annotations

from .._core import NDArray
from .._core import arrays as _arrays
from .._core import gradients as _gradients
from .._typing import ArrayLike


class GradientsMethods:
    @property
    def requires_grad(self: NDArray) -> bool:
        """Whether a `GradientCollector` gives this array a `grad`. Only floats and complex numbers can."""
        return _gradients.requires_grad(self)

    @requires_grad.setter
    def requires_grad(self: NDArray, wanted: bool) -> None:
        _gradients.set_requires_grad(self, wanted)

    def attach_gradient(self: NDArray, sparse_format: None = None) -> None:
        """Sets `requires_grad`."""
        if sparse_format is not None:
            raise ValueError(f"attach_gradient: gradients are dense, and cannot be {sparse_format!r}")
        _gradients.set_requires_grad(self, True)

    @property
    def grad(self: NDArray) -> NDArray | None:
        """The gradient, of this array's shape and dtype: zeros at first, None unless `requires_grad`."""
        return _gradients.gradient_of(self)

    @grad.setter
    def grad(self: NDArray, value: ArrayLike) -> None:
        gradient = _gradients.gradient_of(self)
        if gradient is None:
            raise RuntimeError("this array has no gradient to set: call attach_gradient() first")
        _arrays.assign(gradient, 0 if value is None else value)

    def stop_gradient(self: NDArray) -> NDArray:
        """A copy through which no gradient flows back."""
        return _gradients.stop_gradient(self)

    def scale_gradient(self: NDArray, scale: float) -> NDArray:
        """A copy through which the gradient flows back multiplied by `scale`."""
        factor = float(scale)
        (result,) = _gradients.record_rule(
            lambda operands, residuals, seeds: (seeds[0] * factor,), (self,), (), (self.stop_gradient(),)
        )
        return result
