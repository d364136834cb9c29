"""An array as bytes that make it again: DJL's record, and pickle."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, SupportsIndex

from .. import _files
from .._core import NDArray

if TYPE_CHECKING:
    from .._core.scopes import Scope


class EncodingMethods:
    def encode(self: NDArray) -> bytes:
        """The name, dtype, shape and elements as DJL's record, which holds under 2 GiB and no complex128."""
        return _files.encode_array(self)

    @staticmethod
    def decode(data: _files.Encoded, *, manager: Scope | None = None) -> NDArray:
        """The array that `encode` wrote, here or in DJL, owned by `manager` if one is given."""
        return _files.decode_array(data, manager)

    def __reduce_ex__(self: NDArray, protocol: SupportsIndex, /) -> tuple[Any, ...]:
        from .. import _pickle

        return _pickle.reduce(self, operator.index(protocol))
