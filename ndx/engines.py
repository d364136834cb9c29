"""Ready adapters for the tensors of other engines. Neither engine is ever imported by ndx."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._base.public import publish
from ._base.typing import DTypeLike
from ._interop import tensors
from ._interop.adapter import NDArrayAdapter

__all__ = ["TensorAdapter", "wrap"]


class TensorAdapter(NDArrayAdapter):
    """A PaddlePaddle or PyTorch `tensor` as an array. It shares its memory, and follows its shape."""

    def __init__(self, tensor: Any) -> None:
        if not (tensors.is_tensor_of("torch", tensor) or tensors.is_tensor_of("paddle", tensor)):
            raise TypeError(
                f"needs a PaddlePaddle or PyTorch tensor, got {type(tensor).__name__}; "
                "ndx.asarray takes any array"
            )
        self._tensor = tensor
        self.dtype = tensors.share(tensor.detach(), may_copy=True).dtype

    @property
    def tensor(self) -> Any:
        """The engine's own tensor, for the operations that it should run."""
        self._check_open()
        return self._tensor

    @property  # type: ignore[misc]
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._last_shape if self._tensor is None else tuple(self._tensor.shape)

    _tensor: Any = None
    _last_shape: tuple[int, ...] = ()

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        shared = np.asarray(tensors.share(self._tensor, may_copy=copy is not False))
        return shared.astype(shared.dtype if dtype is None else dtype, copy=bool(copy))

    def release(self) -> None:
        """Lets go of the tensor, which lives on if others hold it."""
        self._last_shape, self._tensor = self.shape, None


def wrap(tensor: Any, /) -> TensorAdapter:
    """An adapter over a PaddlePaddle or PyTorch `tensor` on the CPU, which joins a scope like a new array.

    ndx neither reads nor writes it while it requires a gradient, which that would lose.
    """
    return TensorAdapter(tensor)


publish(globals())
