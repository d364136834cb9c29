"""Functions that rearrange elements without computing on them: views where NumPy gives views, else copies."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np

from .._base.arguments import as_array, as_ints, checked_axis, distinct_axes
from .._base.output import check_out, deliver_exactly
from .._base.ownership import composite
from .._base.typing import ArrayLike, Axes, DTypeLike, ShapeLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import manipulation as _manipulation

__all__ = [
    "array_split",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "concatenate",
    "diagonal",
    "expand_dims",
    "flip",
    "moveaxis",
    "pad",
    "permute_dims",
    "ravel",
    "repeat",
    "reshape",
    "roll",
    "rot90",
    "split",
    "squeeze",
    "stack",
    "swapaxes",
    "tile",
    "transpose",
    "unstack",
]

# The values of ndx_copy_mode, in csrc/ops/view.h.
IF_NEEDED, NEVER, ALWAYS = range(3)


def _in_reading_order(x: NDArray, order: str | None) -> NDArray:
    """A view of `x` whose C order is the given order of `x`."""
    if order in ("C", "c", None):
        return x
    if order in ("F", "f"):
        return x.T
    if order in ("A", "a"):
        return x.T if x._f_contiguous and not x._c_contiguous else x
    if order not in ("K", "k"):
        raise ValueError(f"order must be one of 'C', 'F', 'A' or 'K', not {order!r}")
    # Axes that do not move through memory keep their places, as in NumPy.
    axes, strides = list(range(x.ndim)), x.strides
    moving = [axis for axis in axes if strides[axis] and x.shape[axis] > 1]
    for place, axis in zip(moving, sorted(moving, key=lambda axis: -abs(strides[axis])), strict=True):
        axes[place] = axis
    return _arrays.permute_dims(x, axes)


def reshape(
    x: ArrayLike, /, shape: ShapeLike, order: str | None = "C", *, copy: bool | None = None
) -> NDArray:
    """The elements of `x` in a new shape, of which one length may be -1.

    They are read and placed in `order`: "C", "F" or "A". The result is a view if it can be; `copy=True`
    always copies, and `copy=False` raises ValueError rather than copy.
    """
    mode = IF_NEEDED if copy is None else ALWAYS if copy else NEVER
    if order == "C":
        return _arrays.reshape(x, shape, mode)
    if order in ("K", "k"):
        raise ValueError("reshape: order 'K' is not permitted")
    x = as_array(x)
    source = _in_reading_order(x, order)
    if source is x:
        return _arrays.reshape(x, shape, mode)
    return _arrays.reshape(source, as_ints(shape)[::-1], mode).T


def ravel(x: ArrayLike, /, order: str | None = "C") -> NDArray:
    """The elements of `x` as a contiguous vector, which is a view if they already lie in `order`."""
    source = _in_reading_order(as_array(x), order)
    return _arrays.reshape(source, -1, IF_NEEDED if source._c_contiguous else ALWAYS)


def flatten(x: NDArray, order: str | None) -> NDArray:
    return _arrays.reshape(_in_reading_order(x, order), -1, ALWAYS)


def permute_dims(x: ArrayLike, /, axes: Axes = None) -> NDArray:
    """A view whose axis `i` is axis `axes[i]` of `x`. By default the axes are reversed."""
    return _arrays.permute_dims(x, axes)


transpose = permute_dims


def swapaxes(x: ArrayLike, /, axis1: SupportsIndex, axis2: SupportsIndex) -> NDArray:
    """A view with two axes exchanged."""
    x = as_array(x)
    axes, first, second = list(range(x.ndim)), checked_axis(axis1, x.ndim), checked_axis(axis2, x.ndim)
    axes[first], axes[second] = second, first
    return _arrays.permute_dims(x, axes)


def moveaxis(x: ArrayLike, /, source: ShapeLike, destination: ShapeLike) -> NDArray:
    """A view with the axes `source` at the places `destination`, and the others in their old order."""
    x = as_array(x)
    moved, places = (
        distinct_axes("moveaxis", source, x.ndim),
        distinct_axes("moveaxis", destination, x.ndim),
    )
    if len(moved) != len(places):
        raise ValueError(f"moveaxis: {len(moved)} source axes, but {len(places)} destinations")
    axes = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        axes.insert(place, axis)
    return _arrays.permute_dims(x, axes)


def expand_dims(x: ArrayLike, /, axis: ShapeLike = 0) -> NDArray:
    """A view with a new axis of length 1 at each of the given places in the result."""
    return _manipulation.expand_dims(x, axis)


def squeeze(x: ArrayLike, /, axis: Axes = None) -> NDArray:
    """A view without the given axes, which must have length 1. By default all such axes go."""
    return _manipulation.squeeze(x, axis)


def flip(x: ArrayLike, /, axis: Axes = None) -> NDArray:
    """A view with the given axes, or all, reversed."""
    flipped = _manipulation.flip(x, axis)
    return flipped if flipped.ndim else flipped[()]


def rot90(x: ArrayLike, /, k: SupportsIndex = 1, axes: Sequence[SupportsIndex] = (0, 1)) -> NDArray:
    """A view turned by `k` right angles, from the first of `axes` towards the second."""
    x = as_array(x)
    plane = distinct_axes("rot90", axes, x.ndim)
    if len(plane) != 2:
        raise ValueError(f"rot90: needs two axes, got {axes}")
    turns = operator.index(k) % 4
    flipped = _manipulation.flip(x, ([], plane[1], plane, plane[0])[turns])
    return swapaxes(flipped, *plane) if turns % 2 else flipped


def diagonal(
    x: ArrayLike, /, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
) -> NDArray:
    """A read-only view of `x[i, i + offset]` over two axes. The diagonal becomes the last axis."""
    return _manipulation.diagonal(x, offset, axis1, axis2)


def broadcast_to(x: ArrayLike, /, shape: ShapeLike) -> NDArray:
    """A read-only view of `x`, repeated to fill `shape`."""
    return _arrays.broadcast_to(x, shape)


def broadcast_shapes(*shapes: ShapeLike) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    given = [as_ints(shape) for shape in shapes]
    result = []
    for lengths in itertools.zip_longest(*(shape[::-1] for shape in given), fillvalue=1):
        if min(lengths) < 0:
            raise ValueError("negative dimensions are not allowed")
        longer = set(lengths) - {1}
        if len(longer) > 1:
            raise ValueError(f"shapes {', '.join(map(str, given))} cannot be broadcast together")
        result.append(longer.pop() if longer else 1)
    return tuple(result[::-1])


@composite
def broadcast_arrays(*arrays: ArrayLike) -> tuple[NDArray, ...]:
    """The arrays at their common shape. Those that had to grow are read-only views."""
    given = [_arrays.asarray(x, None) for x in arrays]
    shape = broadcast_shapes(*(x.shape for x in given))
    return tuple(x if x.shape == shape else _arrays.broadcast_to(x, shape) for x in given)


def _joined_dtype(
    name: str, arrays: Sequence[ArrayLike], out: Any, dtype: DTypeLike, casting: Any
) -> DTypeLike:
    """The dtype to join in, once the casts to it are found to be allowed. None is the promoted dtype."""
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"{name}: needs a sequence of arrays, not a {type(arrays).__name__}")
    if out is not None:
        if dtype is not None:
            raise TypeError(f"{name}: takes `out` or `dtype`, but not both")
        check_out(name, out)
        dtype = out.dtype
    if dtype is None and casting == "same_kind":
        return None
    target = _arrays.result_dtype(list(arrays)) if dtype is None else np.dtype(dtype)
    for source in {as_array(x).dtype for x in arrays}:
        if not np.can_cast(source, target, casting):
            raise TypeError(f"{name}: cannot cast from {source} to {target} under the rule {casting!r}")
    return target


def concat(
    arrays: Sequence[ArrayLike],
    /,
    axis: SupportsIndex | None = 0,
    out: NDArray | None = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> NDArray:
    """Joins arrays along an axis that they have. With `axis=None` they are flattened first."""
    dtype = _joined_dtype("concat", arrays, out, dtype, casting)
    if axis is None:
        if dtype is None and len(arrays):
            dtype = _arrays.result_dtype(list(arrays))
        arrays, axis = [_arrays.reshape(x, -1, IF_NEEDED) for x in arrays], 0
    return deliver_exactly("concat", _manipulation.concat(arrays, axis, dtype), out)


concatenate = concat


def stack(
    arrays: Sequence[ArrayLike],
    /,
    axis: SupportsIndex = 0,
    out: NDArray | None = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> NDArray:
    """Joins arrays of one shape along a new axis."""
    dtype = _joined_dtype("stack", arrays, out, dtype, casting)
    return deliver_exactly("stack", _manipulation.stack(arrays, axis, dtype), out)


def unstack(x: ArrayLike, /, *, axis: SupportsIndex = 0) -> tuple[NDArray, ...]:
    """The slices of `x` along an axis: the inverse of `stack`."""
    return tuple(moveaxis(x, axis, 0))


def _is_count(indices_or_sections: Any) -> bool:
    return not getattr(indices_or_sections, "ndim", hasattr(indices_or_sections, "__len__"))


def array_split(x: ArrayLike, /, indices_or_sections: Any, axis: SupportsIndex = 0) -> list[NDArray]:
    """As `split`, but a count need not divide the axis: the first pieces are then one longer."""
    x = as_array(x)
    axis = checked_axis(axis, x.ndim)
    if _is_count(indices_or_sections):
        count = int(indices_or_sections)
        if count <= 0:
            raise ValueError(f"split: the number of sections must be positive, not {count}")
        each, longer = divmod(x.shape[axis], count)
        indices_or_sections = itertools.accumulate([each + 1] * longer + [each] * (count - longer - 1))
    before = (slice(None),) * axis
    return [x[(*before, slice(*ends))] for ends in itertools.pairwise([0, *indices_or_sections, None])]


def split(x: ArrayLike, /, indices_or_sections: Any, axis: SupportsIndex = 0) -> list[NDArray]:
    """Views that cut `x` along an axis: at the given positions, or into a number of equal pieces."""
    x = as_array(x)
    length = x.shape[checked_axis(axis, x.ndim)]
    if _is_count(indices_or_sections) and int(indices_or_sections) > 0 and length % indices_or_sections:
        raise ValueError(f"split: a length of {length} has no equal division into {indices_or_sections}")
    return array_split(x, indices_or_sections, axis)


def roll(x: ArrayLike, /, shift: ShapeLike, axis: Axes = None) -> NDArray:
    """A copy shifted along axes, with what leaves one end entering at the other.

    With `axis=None` the flattened array is shifted. Shifts and axes pair up, and one serves for several.
    """
    x = as_array(x)
    if axis is None:
        return _arrays.reshape(roll(_arrays.reshape(x, -1, IF_NEEDED), shift, 0), x.shape, IF_NEEDED)
    shifts, axes = as_ints(shift), as_ints(axis)
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"roll: {len(shifts)} shifts do not pair up with {len(axes)} axes")
    totals = [0] * x.ndim
    for step, along in zip(shifts * len(axes), axes * len(shifts) if len(axes) == 1 else axes, strict=False):
        totals[checked_axis(along, x.ndim)] += step
    return _manipulation.roll(x, [total % (n or 1) for total, n in zip(totals, x.shape, strict=True)])


def tile(x: ArrayLike, /, reps: ShapeLike) -> NDArray:
    """Copies of `x` side by side: `reps` counts them along each of the last axes."""
    return _manipulation.tile(x, reps)


def repeat(x: ArrayLike, /, repeats: ArrayLike, axis: SupportsIndex | None = None) -> NDArray:
    """Each slice along an axis, or each element of the flattened array, `repeats` times in a row.

    `repeats` is one count for all, or a count for each.
    """
    x = as_array(x)
    if axis is None or x.ndim == 0:
        x = _arrays.reshape(x, -1, IF_NEEDED)
    if not isinstance(repeats, int) and not hasattr(repeats, "dtype"):
        repeats = _arrays.asarray(repeats, np.int64)
    return _manipulation.repeat(x, repeats, 0 if axis is None else axis)


def pad(
    x: ArrayLike, /, pad_width: ArrayLike, mode: str = "constant", *, constant_values: ArrayLike = None
) -> NDArray:
    """A copy with every axis extended at both ends.

    `pad_width` is one width for all, a pair (before, after), a pair for each axis, or a dict from axes to
    widths or pairs. The modes extend `1 2 3` like this:

        constant    0 0 | 1 2 3 | 0 0    or with `constant_values`, given as the widths are
        edge        1 1 | 1 2 3 | 3 3
        reflect     3 2 | 1 2 3 | 2 1
        symmetric   2 1 | 1 2 3 | 3 2
        wrap        2 3 | 1 2 3 | 1 2
    """
    x = as_array(x)
    if constant_values is not None and mode != "constant":
        raise ValueError(f"pad: mode {mode!r} takes no constant_values")
    if isinstance(pad_width, dict):
        named = {checked_axis(axis, x.ndim): as_ints(width) for axis, width in pad_width.items()}
        pad_width = [(pair := named.get(axis, (0,))) * (2 if len(pair) == 1 else 1) for axis in range(x.ndim)]
    widths = as_array(pad_width)
    if widths.dtype.kind not in "iu":
        raise TypeError(f"pad: the widths must be integers, not {widths.dtype}")
    before, after = _arrays.broadcast_to(widths, (x.ndim, 2)).T.tolist()
    return _manipulation.pad(x, before, after, mode, 0 if constant_values is None else constant_values)
