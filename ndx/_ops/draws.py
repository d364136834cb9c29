"""Uniform draws that ndx makes itself. They are NumPy's to the bit, and leave its generator as it would.

Each function returns None, having changed nothing, for whatever NumPy must draw or refuse.
"""

import functools
import math
from typing import Any

import numpy as np

from .._core import MAX_NDIM, NDArray
from .._core import ranges as _ranges

# The numbers from which it is quicker than NumPy, even with no formula to join.
LARGE = 16384
_FACTOR, _WORD = 0x2360ED051FC65DA4_4385DF649FCCF645, 2**64
_FLOATS: dict[Any, Any] = {np.float64: np.float64, float: np.float64, np.float32: np.float32}
_FLOATS |= {name: kind for kind in (np.float64, np.float32) for name in (np.dtype(kind), kind.__name__)}


def _shape_of(size: Any, least: int, most: int) -> tuple[int, ...] | None:
    if type(size) is int and size < least:
        return None
    shape = tuple(size) if type(size) in (tuple, list) else (size,)
    if not 0 < len(shape) <= MAX_NDIM or not all(type(n) in (int, np.int64) and n > 0 for n in shape):
        return None
    shape = tuple(map(int, shape))
    return shape if least <= math.prod(shape) < most else None


def _from_pcg(state: dict[str, Any], shape: tuple[int, ...], dtype: Any) -> NDArray | None:
    first, increment, count = state["state"]["state"], state["state"]["inc"], math.prod(shape)
    if dtype is np.float32 and state["has_uint32"]:  # half of an earlier word comes first
        return None
    halves = [first % _WORD, first // _WORD, increment % _WORD, increment // _WORD]
    drawn = _ranges.draw_pcg(np.array(halves, np.uint64), shape, dtype)
    factor = pow(_FACTOR, count if dtype is np.float64 else (count + 1) // 2, (_FACTOR - 1) * _WORD**2)
    last = state["state"]["state"] = (factor * first + (factor - 1) // (_FACTOR - 1) * increment) % _WORD**2
    if dtype is np.float32:
        folded = (last ^ last // _WORD) % _WORD
        state["has_uint32"], state["uinteger"] = (
            count % 2,
            (folded * (_WORD + 1) >> (last >> 122)) % _WORD >> 32,
        )
    return drawn


def _from_twister(state: dict[str, Any], shape: tuple[int, ...], dtype: Any) -> NDArray | None:
    if dtype is not np.float64 or not 0 <= state["state"]["pos"] <= 624:
        return None
    words = np.empty(625, np.uint32)
    words[:-1], words[-1] = state["state"]["key"], state["state"]["pos"]
    drawn, after = _ranges.draw_twister(words, shape)
    *state["state"]["key"], state["state"]["pos"] = after.tolist()
    return drawn


@functools.cache
def _rounds_twice() -> bool:
    """Whether NumPy's `uniform` rounds its product before it adds. Its compiler chose that."""
    scaled, plain = np.random.default_rng(0).uniform(0.1, 0.7, 64), np.random.default_rng(0).random(64)
    return bool((scaled == 0.1 + (0.7 - 0.1) * plain).all())


def _draw(
    source: Any, shape: tuple[int, ...], dtype: Any, bounds: tuple[float, float] | None
) -> NDArray | None:
    if type(source) not in (np.random.Generator, np.random.RandomState):
        return None
    bits = source._bit_generator
    make = {np.random.PCG64: _from_pcg, np.random.MT19937: _from_twister}.get(type(bits))
    if make is None:
        return None
    with bits.lock:
        state = bits.state
        drawn = make(state, shape, dtype)
        if drawn is not None:
            drawn = drawn if bounds is None else drawn * (bounds[1] - bounds[0]) + bounds[0]
            bits.state = state
    return drawn


def random(source: Any, size: Any, dtype: Any, least: int = LARGE, most: int = 2**56) -> NDArray | None:
    """`source.random(size, dtype)`, if that is from `least` up to `most` numbers."""
    shape = _shape_of(size, least, most)
    if shape is None or not isinstance(dtype, type | str | np.dtype) or dtype not in _FLOATS:
        return None
    return _draw(source, shape, _FLOATS[dtype], None)


def uniform(
    source: Any, low: Any, high: Any, size: Any, least: int = LARGE, most: int = 2**56
) -> NDArray | None:
    """`source.uniform(low, high, size)`, likewise."""
    shape = _shape_of(size, least, most)
    if shape is None or not all(type(x) in (int, float, np.float64) and abs(x) < 1e300 for x in (low, high)):
        return None
    bounds = float(low), float(high)
    return _draw(source, shape, np.float64, bounds) if low < high and _rounds_twice() else None
