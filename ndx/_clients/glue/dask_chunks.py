"""Makes ndx arrays chunks of Dask arrays, and "ndx" a value of Dask's `array.backend` setting."""

from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.backends import ArrayBackendEntrypoint, array_creation_dispatch
from dask.array.chunk_types import register_chunk_type
from dask.array.dispatch import percentile_lookup, to_numpy_dispatch

import ndx
from ndx import NDArray


def _creator(name: str, keyword: str = "meta") -> Any:
    def create(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get(keyword) is None:
            kwargs[keyword] = ndx.empty(0)
        with dask.config.set({"array.backend": "numpy"}):
            return getattr(da, name)(*args, **kwargs)

    return staticmethod(create)


class Backend(ArrayBackendEntrypoint):  # type: ignore[misc]
    ones, zeros, empty, full = map(_creator, ("ones", "zeros", "empty", "full"))
    arange = _creator("arange", "like")
    # Dask draws with NumPy's generators, and such arrays have NumPy chunks until `to_backend`.
    RandomState = np.random.RandomState
    default_bit_generator = np.random.PCG64

    @classmethod
    def to_backend(cls, data: Any, **kwargs: Any) -> Any:
        return data if isinstance(data._meta, NDArray) else data.map_blocks(ndx.asarray, **kwargs)


def _to_numpy(chunk: NDArray) -> Any:
    return chunk.to_numpy()


register_chunk_type(NDArray)
percentile_lookup.register(NDArray, percentile_lookup.dispatch(np.ndarray))
to_numpy_dispatch.register(NDArray, _to_numpy)
array_creation_dispatch.register_backend("ndx", Backend())
