"""Where and how an array's elements are stored: its device and its format."""

from __future__ import annotations

import enum
from typing import NoReturn, TypeAlias

__all__ = ["Device", "SparseFormat"]


class Device(enum.StrEnum):
    """Where an array's data lives. There is one device, which equals the string "cpu"."""

    CPU = "cpu"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ValueError(f"unsupported device {value!r}: ndx computes on 'cpu' only")

    def __repr__(self) -> str:
        return f"ndx.Device({self.value!r})"


class SparseFormat(enum.Enum):
    """How an array stores its elements."""

    DENSE = "dense"
    ROW_SPARSE = "row_sparse"
    CSR = "csr"
    COO = "coo"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ValueError(f"the formats are {', '.join(repr(each.value) for each in cls)}, not {value!r}")


FORMATS = tuple(SparseFormat)  # in the order of the core's numbers


def format_number(fmt: SparseFormat | str) -> int:
    """The core's number for a format, or for its name in either case."""
    return FORMATS.index(SparseFormat(fmt.lower() if isinstance(fmt, str) else fmt))


DeviceLike: TypeAlias = Device | str | None


def check_device(device: DeviceLike) -> None:
    """Raises ValueError unless `device` is the CPU or was not given."""
    if device is not None:
        Device(device)
