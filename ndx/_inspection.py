"""Devices, and what the namespace says about itself to Array API clients."""

from __future__ import annotations

import enum
from typing import Any, NoReturn, TypeAlias

import numpy as np

__all__ = ["Device", "SparseFormat", "__array_api_version__", "__array_namespace_info__"]

__array_api_version__ = "2025.12"

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", __array_api_version__)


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


FORMATS = tuple(SparseFormat)  # in the order of the core's numbers


def format_number(fmt: SparseFormat | str) -> int:
    """The core's number for a format, or for its name in either case."""
    return FORMATS.index(SparseFormat(fmt.lower() if isinstance(fmt, str) else fmt))


DeviceLike: TypeAlias = Device | str | None


def check_device(device: DeviceLike) -> None:
    """Raises ValueError unless `device` is the CPU or was not given."""
    if device is not None:
        Device(device)


class __array_namespace_info__:
    """The Array API standard's inspection utilities."""

    def capabilities(self) -> dict[str, bool | int]:
        """The optional features of the standard that ndx has."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Device:
        """The device of new arrays."""
        return Device.CPU

    def devices(self) -> tuple[Device, ...]:
        """Every device."""
        return tuple(Device)

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, np.dtype[Any]]:
        """The dtype that each kind of value gets when none is asked for."""
        check_device(device)
        return {
            "real floating": np.dtype("float64"),
            "complex floating": np.dtype("complex128"),
            "integral": np.dtype("int64"),
            "indexing": np.dtype("int64"),
        }

    def dtypes(
        self, *, device: DeviceLike = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, np.dtype[Any]]:
        """The standard's dtypes by name, or those of one `kind`. The standard leaves float16 out."""
        from ._dtypes import DTYPES, isdtype  # which imports this module

        check_device(device)
        standard = (dtype for dtype in DTYPES if dtype != np.float16)
        return {dtype.name: dtype for dtype in standard if kind is None or isdtype(dtype, kind)}
