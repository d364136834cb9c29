"""Making arrays: from other data, from a shape, and from a few numbers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, SupportsIndex, overload

import numpy as np

from .._base.arguments import as_ints, check_order
from .._base.devices import DeviceLike, check_device
from .._base.dtypes import as_dtype
from .._base.ownership import composite
from .._base.typing import ArrayLike, DTypeLike, ShapeLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import ranges as _ranges
from .._core import sparse as _sparse
from .._interop import bridge as _bridge
from .._interop import tensors as _foreign
from .._interop.scipy_sparse import from_scipy, is_scipy_sparse

__all__ = [
    "arange", "array", "asarray", "copy", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like",
    "identity", "linspace", "meshgrid", "ones", "ones_like", "tri", "tril", "triu", "zeros", "zeros_like",
]  # fmt: skip

_SAFE = 2**52  # integers within this bound, and their differences, are exact as floats too


# ---- From other data ----


def lies_in(x: NDArray, order: str) -> bool:
    return x._c_contiguous if order == "C" else x._f_contiguous if order == "F" else True


def _copy(obj: ArrayLike, dtype: DTypeLike, order: str) -> NDArray:
    if hasattr(obj, "tocoo") and is_scipy_sparse(obj):
        return from_scipy(obj, dtype)
    copied = _arrays.copy_as(obj, dtype, order)
    return _arrays.asarray(copied, None) if copied._is_scalar_value else copied


def _share(obj: ArrayLike, dtype: DTypeLike, order: str) -> NDArray:
    refusal = "copy=False, but a copy is needed"
    if not isinstance(obj, (NDArray, np.ndarray)):
        if isinstance(obj, (Sequence, int, float, complex, np.generic)) and not _has_buffer(obj):
            raise ValueError(f"{refusal} to make an array from {type(obj).__name__}")
        try:
            obj = (
                _foreign.share(obj, False)
                if hasattr(obj, "__dlpack__")
                else np.asarray(_arrays.steady(obj), copy=False)
            )
        except BufferError as error:
            raise ValueError(f"{refusal}: {error}") from error
    wanted = as_dtype(obj.dtype.newbyteorder("=") if dtype is None else dtype)
    if obj.dtype != wanted:
        raise ValueError(f"{refusal} to convert {obj.dtype} to {wanted}")
    x = obj if isinstance(obj, NDArray) and obj._is_scalar_value else _arrays.asarray(obj, None)
    if not lies_in(x, order):
        raise ValueError(f"{refusal} to lay the array out in {order} order")
    return x


def _has_buffer(obj: Any) -> bool:
    try:
        memoryview(obj).release()
    except TypeError:
        return False
    return not isinstance(obj, np.generic)


def asarray(
    obj: ArrayLike,
    /,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> NDArray:
    """`obj` as an array, sharing its memory whenever that is possible.

    `copy=True` always copies, and `copy=False` raises ValueError where a copy is needed. Work on memory that
    is shared with NumPy runs at once, since ndx cannot see NumPy write; `array` and `fuse` avoid that.
    A sparse array of SciPy's is copied, and stays sparse.
    """
    plain = order is None and device is None and copy is None
    if plain and (dtype is None or not hasattr(obj, "tocoo")):
        try:
            return _arrays.asarray(obj, dtype)
        except TypeError:
            if not is_scipy_sparse(obj):
                raise
    check_device(device)
    order = check_order(order)
    if is_scipy_sparse(obj):
        if copy is False:
            raise ValueError("copy=False, but a copy is needed to take in a sparse array of SciPy's")
        return from_scipy(obj, dtype)
    if copy is not None:
        return (_copy if copy else _share)(obj, dtype, order)
    x = _arrays.asarray(obj, dtype)
    return x if lies_in(x, order) else _arrays.copy_as(x, None, order)


def array(
    obj: ArrayLike,
    /,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: str | None = None,
    ndmin: int = 0,
    device: DeviceLike = None,
) -> NDArray:
    """A copy of `obj` in ndx's own memory, with at least `ndmin` axes. The rest is as in `asarray`."""
    if copy and order is None and device is None and not ndmin:
        return _copy(obj, dtype, "K")
    x = asarray(obj, dtype, order, device=device, copy=copy)
    return x[(None,) * (ndmin - x.ndim)] if ndmin > x.ndim else x


def copy(x: ArrayLike, /, order: str | None = "K") -> NDArray:
    """A copy of `x`, by default in the same order in memory."""
    return _copy(x, None, check_order(order))


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> NDArray:
    """An array that shares the memory of any object with `__dlpack__`, such as a PyTorch or JAX array.

    It is read-only if the producer says so, or is too old to say. `copy=True` always copies, and `copy=False`
    raises BufferError where the producer would have to. `device="cpu"` asks it to move data from elsewhere.
    """
    check_device(device)
    if isinstance(x, NDArray):
        shared = _arrays.permute_dims(x, tuple(range(x.ndim)))
    else:
        shared = _foreign.borrow_tensor(x, to_cpu=device is not None, copy=None if copy else copy)
    return _copy(shared, None, "K") if copy else shared


# ---- From a shape ----


def _axes_like(x: NDArray, order: str, ndim: int) -> Sequence[int]:
    """The axes of a new array, outermost in memory first."""
    if order == "K" and ndim == x.ndim and not x._c_contiguous and not x._f_contiguous:
        strides = x.strides
        return sorted(range(ndim), key=lambda axis: -abs(strides[axis]))
    follows = order == "A" or (order == "K" and ndim == x.ndim)
    fortran = x._f_contiguous and not x._c_contiguous if follows else order == "F"
    return range(ndim)[::-1] if fortran else range(ndim)


def _make(
    make: Callable[[ShapeLike, DTypeLike], NDArray],
    shape: ShapeLike,
    dtype: DTypeLike,
    order: str | None,
    device: DeviceLike,
) -> NDArray:
    if device is not None:
        check_device(device)
    if order == "C" or check_order(order, "CF") == "C":
        return make(shape, dtype)
    return _arrays.as_owner(make(as_ints(shape)[::-1], dtype).T)


@composite
def _make_like(
    make: Callable[[ShapeLike, DTypeLike], NDArray],
    x: ArrayLike,
    dtype: DTypeLike,
    order: str | None,
    shape: ShapeLike | None,
    device: DeviceLike,
) -> NDArray:
    check_device(device)
    model = _arrays.asarray(x, None)
    lengths = model.shape if shape is None else as_ints(shape)
    dtype = model.dtype if dtype is None else dtype
    if stored_as := _sparse.format_of(model):
        if make not in (_arrays.zeros, _arrays.empty):
            raise TypeError(
                f"a sparse ({model.sparse_format.name}) array cannot be filled; call to_dense() first"
            )
        return _sparse.zeros(stored_as, lengths, dtype)
    axes = _axes_like(model, check_order(order), len(lengths))
    if axes == range(len(lengths)):
        return make(lengths, dtype)
    inverse = [axes.index(axis) for axis in range(len(axes))]
    return _arrays.as_owner(_arrays.permute_dims(make([lengths[axis] for axis in axes], dtype), inverse))


def _ones(shape: ShapeLike, dtype: DTypeLike) -> NDArray:
    return _arrays.full(shape, 1.0, dtype)


def empty(
    shape: ShapeLike, dtype: DTypeLike = None, order: str | None = "C", *, device: DeviceLike = None
) -> NDArray:
    """An array whose elements are not set, float64 by default."""
    return _make(_arrays.empty, shape, dtype, order, device)


def zeros(
    shape: ShapeLike, dtype: DTypeLike = None, order: str | None = "C", *, device: DeviceLike = None
) -> NDArray:
    """An array of zeros, float64 by default."""
    return _make(_arrays.zeros, shape, dtype, order, device)


def ones(
    shape: ShapeLike, dtype: DTypeLike = None, order: str | None = "C", *, device: DeviceLike = None
) -> NDArray:
    """An array of ones, float64 by default."""
    return _make(_ones, shape, dtype, order, device)


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: DeviceLike = None,
) -> NDArray:
    """An array filled with `fill_value`, which is broadcast and by default gives the dtype."""
    check_device(device)
    filled = _arrays.full(shape, fill_value, dtype)
    return filled if check_order(order, "CF") == "C" else _arrays.copy_as(filled, None, "F")


def empty_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike = None,
    order: str | None = "K",
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike = None,
) -> NDArray:
    """An array whose elements are not set, by default with the shape, dtype and order of `x`."""
    return _make_like(_arrays.empty, x, dtype, order, shape, device)


def zeros_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike = None,
    order: str | None = "K",
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike = None,
) -> NDArray:
    """An array of zeros, by default with the shape, dtype and order of `x`."""
    return _make_like(_arrays.zeros, x, dtype, order, shape, device)


def ones_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike = None,
    order: str | None = "K",
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike = None,
) -> NDArray:
    """An array of ones, by default with the shape, dtype and order of `x`."""
    return _make_like(_ones, x, dtype, order, shape, device)


@composite
def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "K",
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike = None,
) -> NDArray:
    """An array filled with `fill_value`, by default with the shape, dtype and order of `x`."""
    if isinstance(fill_value, (int, float, complex)):
        return _make_like(lambda s, d: _arrays.full(s, fill_value, d), x, dtype, order, shape, device)
    filled = empty_like(x, dtype, order, shape=shape, device=device)
    _arrays.assign(filled, fill_value)
    return filled


# ---- From a few numbers ----


def as_number(value: Any) -> Any:
    if isinstance(value, (float, int, complex, np.generic)):
        return value
    x = _arrays.asarray(value, None)
    if x.ndim:
        raise TypeError(f"arange: needs numbers, got an array of shape {x.shape}")
    _bridge.check_unrecorded("arange", x)
    return x.dtype.type(x.item())


def _range_dtype(*numbers: Any) -> DTypeLike:
    """The dtype that holds the numbers, but at least int64."""
    dtype: type = int
    for number in numbers:
        if type(number) is float:
            dtype = float
        elif type(number) is not int or abs(number) >= 2**63:
            return np.result_type(np.int64, *(np.asarray(each).dtype for each in _arrays.steady(numbers)))
    return dtype


def _count_steps(span: Any, step: Any) -> int:
    """How many steps begin short of `span`. A complex quotient counts by its lesser part, as in NumPy."""
    if step == 0:
        raise ZeroDivisionError("arange: step is zero")
    quotient = span / step
    if span != 0 and quotient == 0:  # it underflowed
        return int(math.copysign(1, quotient.real) > 0)
    if isinstance(quotient, (complex, np.complexfloating)):
        quotient = min(quotient.real, quotient.imag)
    if not abs(quotient) < 2.0**63:
        raise ValueError(f"arange: cannot make an array of {quotient} elements")
    return max(math.ceil(quotient), 0)


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike = None,
    *,
    device: DeviceLike = None,
) -> NDArray:
    """The numbers from `start` up to but not including `stop`, `step` apart. One bound alone is `stop`.

    The result is int64 if every argument is an integer. A large one takes no memory while it only feeds
    other work.
    """
    check_device(device)
    if stop is None:
        start, stop = None, start
    if stop is None:
        raise TypeError("arange: needs a stop")
    if dtype is None and type(stop) is type(step) is int and step and -_SAFE < stop < _SAFE:
        if start is None and step == 1:
            return _arrays.iota(stop if stop > 0 else 0)
        if type(start) is int and -_SAFE < start < _SAFE and -_SAFE < step < _SAFE:
            return _ranges.integers(start, step, len(range(start, stop, step)))
    start, stop = 0 if start is None else as_number(start), as_number(stop)
    step = 1 if step is None else as_number(step)
    if dtype is None:
        dtype = _range_dtype(start, stop, step)
    count = _count_steps(stop - start, step)
    # Like NumPy, this rounds the first two elements to the dtype and continues from them.
    return _ranges.progression(_arrays.asarray([start, start + step][:count], dtype), count)


@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = ...,
    endpoint: bool = ...,
    retstep: Literal[False] = ...,
    dtype: DTypeLike = ...,
    axis: SupportsIndex = ...,
    *,
    device: DeviceLike = ...,
) -> NDArray: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = ...,
    endpoint: bool = ...,
    *,
    retstep: Literal[True],
    dtype: DTypeLike = ...,
    axis: SupportsIndex = ...,
    device: DeviceLike = ...,
) -> tuple[NDArray, NDArray]: ...
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike = None,
) -> NDArray | tuple[NDArray, NDArray]:
    """`num` evenly spaced numbers from `start` to `stop`, which is left out unless `endpoint` is true.

    Bounds that are arrays give a sequence for each element, along a new `axis`. An integer dtype rounds down.
    With `retstep`, the result is the numbers and their spacing.
    """
    check_device(device)
    samples = _ranges.linspace(start, stop, num, endpoint, dtype, axis)
    return (samples, _ranges.linspace_step(start, stop, num, endpoint)) if retstep else samples


def _diagonal(k: SupportsIndex) -> int:
    """`k`, within 64 bits. All diagonals that far out miss the matrix alike."""
    return max(-(2**63), min(operator.index(k), 2**63 - 1))


def eye(
    n_rows: SupportsIndex | None = None,
    n_cols: SupportsIndex | None = None,
    /,
    k: SupportsIndex = 0,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    N: SupportsIndex | None = None,
    M: SupportsIndex | None = None,
    device: DeviceLike = None,
) -> NDArray:
    """A matrix of zeros with ones on the diagonal `k` places above the main one.

    `N` and `M` are NumPy's names for `n_rows` and `n_cols`.
    """
    check_device(device)
    if (n_rows is not None and N is not None) or (n_cols is not None and M is not None):
        raise TypeError("eye: a length is given under both of its names")
    n_rows = N if n_rows is None else n_rows
    if n_rows is None:
        raise TypeError("eye: needs a number of rows")
    if n_cols is None:
        n_cols = n_rows if M is None else M
    matrix = _ranges.eye(n_rows, n_cols, _diagonal(k), dtype)
    return matrix if check_order(order, "CF") == "C" else _arrays.copy_as(matrix, None, "F")


def identity(n: SupportsIndex, dtype: DTypeLike = None) -> NDArray:
    """The identity matrix with `n` rows."""
    return eye(n, dtype=dtype)


def tri(
    N: SupportsIndex, M: SupportsIndex | None = None, k: SupportsIndex = 0, dtype: DTypeLike = None
) -> NDArray:
    """An `N` by `M` matrix with ones on and below diagonal `k`, and zeros above it."""
    return _ranges.tri(N, N if M is None else M, _diagonal(k), dtype)


def tril(x: ArrayLike, /, k: SupportsIndex = 0) -> NDArray:
    """A copy of the matrices in `x` with zeros above diagonal `k`."""
    return _ranges.tril(x, _diagonal(k))


def triu(x: ArrayLike, /, k: SupportsIndex = 0) -> NDArray:
    """A copy of the matrices in `x` with zeros below diagonal `k`."""
    return _ranges.triu(x, _diagonal(k))


@composite
def meshgrid(
    *arrays: ArrayLike, indexing: str = "xy", sparse: bool = False, copy: bool = True
) -> tuple[NDArray, ...]:
    """Coordinate grids from coordinate vectors. "xy" swaps the first two axes, which "ij" leaves in order.

    With `sparse`, each grid has length 1 on the axes along which it would repeat. With `copy=False`, the
    grids are views of the vectors.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy" and len(axes) > 1:
        axes[:2] = 1, 0
    grids = [
        _arrays.reshape(vector, [-1 if other == axis else 1 for other in range(len(axes))], 0)
        for vector, axis in zip(arrays, axes, strict=True)
    ]
    if not sparse:
        shape = [grids[axis].size for axis in axes]
        grids = [_arrays.broadcast_to(grid, shape) for grid in grids]
    return tuple(_arrays.copy_as(grid, None, "C") if copy else grid for grid in grids)
