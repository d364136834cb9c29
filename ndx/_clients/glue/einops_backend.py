"""Lets einops.rearrange and its kin take ndx arrays. einops finds a backend by its being a subclass."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from einops._backends import AbstractBackend

import ndx
from ndx import NDArray

from ..._base.typing import ArrayLike


class Backend(AbstractBackend):  # type: ignore[misc]
    framework_name = "ndx"

    def is_appropriate_type(self, tensor: object) -> bool:
        return isinstance(tensor, NDArray)

    def from_numpy(self, x: ArrayLike) -> NDArray:
        return ndx.asarray(x)

    def to_numpy(self, x: NDArray) -> Any:
        return x.to_numpy()

    def arange(self, start: int, stop: int) -> NDArray:
        return ndx.arange(start, stop)

    def is_float_type(self, x: NDArray) -> bool:
        return ndx.isdtype(x.dtype, ("real floating", "complex floating"))

    def stack_on_zeroth_dimension(self, tensors: Sequence[NDArray]) -> NDArray:
        return ndx.stack(tensors)

    def add_axis(self, x: NDArray, new_position: int) -> NDArray:
        return ndx.expand_dims(x, new_position)

    def tile(self, x: NDArray, repeats: tuple[int, ...]) -> NDArray:
        return ndx.tile(x, repeats)

    def concat(self, tensors: Sequence[NDArray], axis: int) -> NDArray:
        return ndx.concat(tensors, axis=axis)

    def einsum(self, pattern: str, *operands: NDArray) -> Any:
        return np.einsum(pattern, *operands)
