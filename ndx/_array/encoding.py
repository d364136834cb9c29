"""An array as bytes that make it again: DJL's record, pickle, and the file that it is mapped from."""

from __future__ import annotations

import operator
from typing import Any, SupportsIndex

from .._base.typing import Encoded
from .._core import NDArray
from .._core import files as _files
from .._core.scopes import Scope


class EncodingMethods:
    def encode(self: NDArray) -> bytes:
        """The name, dtype, shape and elements as DJL's record, which holds under 2 GiB and no complex128."""
        from .._io.formats.encodings import encode_array

        return encode_array(self)

    @staticmethod
    def decode(data: Encoded, *, manager: Scope | None = None) -> NDArray:
        """The array that `encode` wrote as `data`, here or in DJL, owned by `manager` if one is given."""
        from .._io.formats.encodings import decode_array

        return decode_array(data, manager)

    def flush(self: NDArray) -> None:
        """Wait until the writes to a file that `load` mapped are on the disk. For other arrays, nothing."""
        _files.flush(self)

    def __reduce_ex__(self: NDArray, protocol: SupportsIndex, /) -> tuple[Any, ...]:
        from .. import _pickle

        return _pickle.reduce(self, operator.index(protocol))
