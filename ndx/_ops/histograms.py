"""Counting values in bins."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal

from .._base.arguments import as_array
from .._base.dtypes import result_type
from .._base.typing import ArrayLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import engine as _engine
from .._core import gradients as _gradients
from .._core import sorting as _sorting
from .._interop.bridged import histogram_bin_edges
from .conversion import asarray
from .elementwise import where
from .joining import concat, stack
from .ranges import linspace
from .scans import diff
from .shapes import atleast_2d
from .slabs import slabs
from .sorting import searchsorted, sort
from .ufuncs import fmax, fmin

__all__ = ["digitize", "histogram", "histogram2d", "histogramdd"]

# The elements that are counted at a time. It fixes the order in which weights are added.
_SLAB = 1 << 18


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> NDArray:
    """The bin of each element, among edges that rise or fall. A bin holds its right edge if `right`."""
    values, edges = as_array(x), as_array(bins)
    side: Literal["left", "right"] = "left" if right else "right"
    if "c" in (values.dtype.kind, edges.dtype.kind):
        raise TypeError("digitize: needs real numbers")
    if edges.ndim == 1 and not (edges[1:] < edges[:-1]).any():
        return searchsorted(edges, values, side=side)
    if edges.ndim != 1 or (edges[1:] > edges[:-1]).any():
        raise ValueError("digitize: bins must be a vector that only rises or only falls")
    return edges.size - searchsorted(edges[::-1], values, side=side)


def _edges(x: NDArray, bins: ArrayLike, span: Sequence[Any] | None) -> NDArray:
    if as_array(bins).ndim:
        edges = as_array(bins)
        if edges.ndim > 1 or not edges.size or (edges[1:] < edges[:-1]).any():
            raise ValueError("histogram: bins must be a number, or a vector of edges that never falls")
        return edges
    count = operator.index(bins)
    if count < 1:
        raise ValueError(f"histogram: the number of bins must be positive, not {count}")
    low, high = span if span is not None else (x.min(), x.max()) if x.size else (0, 1)
    _engine.wait([each for each in (low, high) if isinstance(each, NDArray)])
    if not -math.inf < float(low) <= float(high) < math.inf:
        raise ValueError(f"histogram: the range [{low}, {high}] must be finite and in order")
    if low == high:
        low, high = low - 0.5, high + 0.5
    return linspace(low, high, count + 1)


def _slots(edges: NDArray, x: NDArray) -> NDArray:
    """Each element's bin, counted from 1; what lies outside the edges, or is NaN, falls just beyond."""
    return searchsorted(edges, x, side="right") - (x == edges[-1])


def _counts_by_sorting(edges: NDArray, x: NDArray) -> NDArray:
    """How many elements have each slot. It is quicker than a search for each."""
    rising = sort(x)
    ends = concat([searchsorted(rising, edges[:-1]), searchsorted(rising, edges[-1:], side="right")])
    return diff(ends, prepend=0, append=x.size)


def _even_slots(edges: NDArray, dtype: Any) -> Callable[[NDArray], NDArray] | None:
    """If the edges are even, a function that finds `_slots` by arithmetic, which fuses into one pass."""

    def edge(guess: NDArray) -> NDArray:
        return guess * width + low if reproduced else edges[guess.astype("int32")]

    def compute(x: NDArray) -> NDArray:
        guess = fmin(fmax(((x - low) * scale).floor(), 0), count - 1)  # it is off by one at most
        slot = guess + 1 - (x < edge(guess)) + ((x >= edge(guess + 1)) & (guess < count - 1))
        return where(x <= high, slot, count + 1).astype("int32")

    count, low, high = edges.size - 1, edges[0], edges[-1]
    if edges.dtype.char not in "fd" or result_type(dtype, edges.dtype) != edges.dtype:
        return None
    least_range = 4e-6 * count * max(abs(float(low)), abs(float(high)), 1e-24)
    if not 0 < count < 2**20 or not least_range < float(high) - float(low) < 1e30:
        return None
    width = (high - low) / count
    error = float(abs(_arrays.iota(count).astype(edges.dtype) * width + low - edges[:-1]).max())
    scale, reproduced = 1 / width, error == 0
    return compute if error < float(width) / 4 else None


def _tally(columns: list[NDArray], edges: list[NDArray], weights: NDArray | None) -> NDArray:
    """The counts in every combination of slots, flat. The columns and the weights have one shape."""
    if weights is not None and weights.dtype.kind == "c":
        return _tally(columns, edges, weights.real) + 1j * _tally(columns, edges, weights.imag)
    edges = [each.stop_gradient() for each in edges]
    even = [_even_slots(each, x.dtype) for each, x in zip(edges, columns, strict=True)]
    locators = [found or functools.partial(_slots, each) for found, each in zip(even, edges, strict=True)]
    length = math.prod(each.size + 1 for each in edges)
    order = sorted(range(columns[0].ndim), key=lambda axis: -abs(columns[0].strides[axis]))
    arrays = [x.stop_gradient() for x in columns] + ([] if weights is None else [weights])

    def count(parts: list[NDArray]) -> NDArray:
        if even == [None] and weights is None:
            return _counts_by_sorting(edges[0], parts[0])
        slots = locators[0](parts[0])
        for locate, each, x in zip(locators[1:], edges[1:], parts[1:], strict=False):
            slots = (slots.astype(int) if length >= 2**31 else slots) * (each.size + 1) + locate(x)
        return _sorting.tally(slots, None if weights is None else parts[-1], length)

    arrays = [_arrays.permute_dims(x, order) for x in arrays]
    if _gradients.is_recorded(weights):  # whose gradient needs every slot anyway
        return count([x.reshape(-1) for x in arrays])
    counted = map(count, slabs(arrays, max(_SLAB, 4 * length)))
    total = next(counted)
    for counts in counted:
        total += counts
    return total


def histogram(
    a: ArrayLike,
    bins: ArrayLike = 10,
    range: Sequence[Any] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[NDArray, NDArray]:
    """The number of elements in each bin, and the edges. The last bin alone holds its right edge.

    `bins` is a number of even bins over `range`, a vector of edges, or a rule of `histogram_bin_edges`.
    """
    x, w = as_array(a), None if weights is None else as_array(weights)
    if w is not None and w.shape != x.shape:
        raise ValueError(f"histogram: the weights have shape {w.shape}, but the data has shape {x.shape}")
    if x.dtype.kind == "c":
        raise TypeError("histogram: needs real numbers")
    x = asarray(x, "uint8" if x.dtype.kind == "b" else None)
    if isinstance(bins, str):
        bins = histogram_bin_edges(x, bins, range, w)
    edges = _edges(x, bins, range)
    if not as_array(bins).ndim:
        edges = asarray(edges, _arrays.result_dtype([x, *(() if range is None else range), 0.0]))
        if (edges[1:] <= edges[:-1]).any():
            raise ValueError(f"histogram: the range is too narrow for {bins} bins of {edges.dtype}")
    counts = _tally([x], [edges], w)[1 : edges.size]
    counts = asarray(counts, None if w is None else w.dtype)
    return counts / (edges[1:] - edges[:-1]).astype(float) / counts.sum() if density else counts, edges


def histogramdd(
    sample: ArrayLike,
    bins: ArrayLike = 10,
    range: Sequence[Any] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[NDArray, list[NDArray]]:
    """A histogram of the rows of a matrix, or of a list of coordinate vectors, and each axis's edges."""
    points = as_array(sample)
    columns = list(points.T if points.ndim == 2 and hasattr(sample, "shape") else atleast_2d(points))
    each_bins = bins if isinstance(bins, (list, tuple)) or as_array(bins).ndim else [bins] * len(columns)
    spans = [None] * len(columns) if range is None else range
    if points.ndim > 2 or not len(each_bins) == len(spans) == len(columns):
        raise ValueError(
            f"histogramdd: a sample of shape {points.shape} needs bins and a range for each axis"
        )
    edges = [_edges(*each) for each in zip(columns, each_bins, spans, strict=True)]
    shape, w = [each.size + 1 for each in edges], None if weights is None else as_array(weights)
    if math.prod(shape) >= 2**63:
        raise ValueError("histogramdd: there are too many bins")
    if not columns or (w is not None and (w.shape != columns[0].shape or w.dtype.kind == "c")):
        raise ValueError(
            f"histogramdd: a sample of shape {points.shape} needs an axis, and one real weight for each point"
        )
    counts = _tally(columns, edges, w).reshape(shape)
    counts = counts[(slice(1, -1),) * len(shape)].astype(float, "C")
    if density:
        total = counts.sum()
        for axis, each in enumerate(edges):
            counts = counts / (each[1:] - each[:-1]).reshape(-1, *(1,) * (len(edges) - axis - 1))
        counts = counts / total
    return counts, edges


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: ArrayLike = 10,
    range: Sequence[Any] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[NDArray, NDArray, NDArray]:
    """A histogram of points, with `x` down the rows, and the edges for `x` and for `y`."""
    if (isinstance(bins, (list, tuple)) or as_array(bins).ndim) and len(bins) > 2:
        bins = [bins, bins]
    counts, edges = histogramdd(stack([x, y], 1), bins, range, density, weights)
    return counts, edges[0], edges[1]
