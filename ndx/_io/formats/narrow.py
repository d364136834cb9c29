"""The floats that are widened as they are read, by their names in safetensors. Each is exactly a float32."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

# The bits of the fraction, the bias of the exponent, and the codes of NaN, for those of eight bits.
_FLOAT8 = {
    "F8_E4M3": (3, 7, [0x7F, 0xFF]),
    "F8_E5M2": (2, 15, [0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF]),
    "F8_E4M3FNUZ": (3, 8, [0x80]),
    "F8_E5M2FNUZ": (2, 16, [0x80]),
    "F8_E8M0": (0, 127, [0xFF]),
}

STORED_AS: dict[str, np.dtype[Any]] = {"BF16": np.dtype("u2"), **dict.fromkeys(_FLOAT8, np.dtype("u1"))}


@functools.cache
def _values(code: str) -> np.ndarray[Any, Any]:
    """The value of each byte."""
    fraction_bits, bias, nans = _FLOAT8[code]
    if code == "F8_E8M0":  # a power of two, with no sign and no zero
        values = np.ldexp(1.0, np.arange(256) - bias)
    else:
        exponent, fraction = np.divmod(np.arange(128), 1 << fraction_bits)
        significand = fraction + ((exponent > 0) << fraction_bits)
        positive = np.ldexp(significand.astype(float), np.maximum(exponent, 1) - bias - fraction_bits)
        if code == "F8_E5M2":  # the only one with infinities
            positive[0x7C] = np.inf
        values = np.concatenate([positive, -positive])
    values[nans] = np.nan
    return values.astype(np.float32)


def widen(code: str, bits: np.ndarray[Any, Any], out: np.ndarray[Any, Any]) -> None:
    if code == "BF16":  # the upper half of the float32 of the same value
        np.left_shift(bits, 16, out=out.view(np.uint32), dtype=np.uint32)
    else:
        _values(code).take(bits, out=out, mode="clip")
