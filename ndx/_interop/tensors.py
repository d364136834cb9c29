"""Other libraries' tensors, whose memory ndx shares."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .._base.dtypes import as_dtype
from .._core import NDArray
from .._core import dlpack as _dlpack
from .._core import foreign as _foreign

# The base of NDArrayAdapter, for those who must tell an adapter without loading its module.
AdapterBase = _foreign.adapter_base()


def is_tensor_of(library: str, x: object) -> bool:
    """Whether `x` is a `library.Tensor`. If the library has not been imported, it cannot be."""
    return isinstance(x, getattr(sys.modules.get(library), "Tensor", ()))


def _torch_memory(x: Any) -> Any:
    """`x.numpy()`, which refuses bfloat16. Its bits would not refuse to lose a gradient."""
    torch = sys.modules["torch"]
    if x.dtype != torch.bfloat16 or (x.requires_grad and torch.is_grad_enabled()):
        return x.numpy()
    return x.view(torch.int16).numpy().view(as_dtype("bfloat16"))


def _resolve(x: Any, may_copy: bool) -> Any:
    """`x`, unless it is a PyTorch view whose memory holds the conjugates or negatives of its values.

    That gives a NumPy copy, read-only since a write would not reach the tensor.
    """
    if not is_tensor_of("torch", x) or not (x.is_conj() or x.is_neg()):
        return x
    if not may_copy:
        raise BufferError("copy=False, but the tensor is a conjugated or negated view")
    values = _torch_memory(x.resolve_conj().resolve_neg())
    values.flags.writeable = False
    return values


def borrow(x: Any, to_cpu: bool = False, copy: bool | None = None) -> NDArray:
    """What `x.__dlpack__` lends, asking in the old way if it does not know the new."""
    try:
        capsule = x.__dlpack__(max_version=(1, 0), dl_device=(1, 0) if to_cpu else None, copy=copy)
    except TypeError:
        capsule = x.__dlpack__()
    return _dlpack.consume(capsule)


def borrow_tensor(x: Any, to_cpu: bool, copy: bool | None) -> NDArray:
    """`borrow`, with the care that PyTorch needs."""
    x = _resolve(x, copy is not False)
    shared = borrow(x, to_cpu, copy)
    if is_tensor_of("torch", x) and x.is_cpu:
        _torch_memory(x)  # from now on `resize_` raises, where it would free the memory under us
    return shared


def share(x: Any, may_copy: bool = True) -> NDArray | np.ndarray[Any, Any]:
    """The memory of an object that has `__dlpack__`, or a copy if it cannot be shared."""
    if isinstance(x, np.ndarray):
        return x
    try:
        if is_tensor_of("torch", x):
            values = _resolve(x, may_copy)
            return np.asarray(_torch_memory(x) if values is x else values)  # the same memory, sooner
        return borrow(x, copy=None if may_copy else False)
    except (BufferError, RuntimeError, TypeError, ValueError):  # producers disagree on how to refuse
        if (
            not may_copy
            or not hasattr(x, "__array__")
            or is_tensor_of("torch", x)
            or is_tensor_of("paddle", x)
        ):
            raise
    return np.asarray(x)


_foreign.share_tensors_with(share)
