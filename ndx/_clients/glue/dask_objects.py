"""Tells Dask how large an array is, and when two are the same."""

import math
import pickle
import sys
import weakref
from typing import Any

from dask.base import normalize_token
from dask.hashing import hash_buffer_hex
from dask.sizeof import sizeof

import ndx
from ndx import NDArray

from ..._base.arguments import PLAIN_TYPES

# Dask cannot spill ndx's cache of freed buffers, so the cache gets only this part of a worker's memory.
_CACHE_SHARE = 1 / 16
_fitted: weakref.WeakSet[Any] = weakref.WeakSet()


def _fit_cache_to_worker() -> None:
    try:
        worker = sys.modules["distributed"].get_worker()
    except (KeyError, AttributeError, ValueError):
        return
    if worker not in _fitted and worker.memory_manager.memory_limit:
        _fitted.add(worker)
        share = int(worker.memory_manager.memory_limit * _CACHE_SHARE)
        ndx.set_cache_limit(min(share, ndx.set_cache_limit(share)))


def _size(x: NDArray) -> int:
    """A worker measures each result in the thread that made it, as its task ends, so it is computed here.

    Left pending, it would hold inputs that Dask believes are freed, and run later on the worker's event loop.
    """
    _fit_cache_to_worker()
    if x.is_released:
        return 0
    if x.is_sparse or type(x) not in PLAIN_TYPES:
        return x.nbytes
    if x.is_pending:
        ndx.wait(x)
    repeats = [length for length, stride in zip(x.shape, x.strides, strict=True) if stride == 0 and length]
    return x.nbytes // math.prod(repeats)


def _token(x: NDArray) -> tuple[str, ...]:
    """Hashes of the pickle and of its buffers, which covers every kind of array and copies no dense one."""
    buffers: list[pickle.PickleBuffer] = []
    frame = pickle.dumps(x, protocol=5, buffer_callback=buffers.append)
    return ("ndx", *map(hash_buffer_hex, (frame, *(buffer.raw() for buffer in buffers))))


sizeof.register(NDArray, _size)
normalize_token.register(NDArray, _token)
