"""Counting values in bins."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal

from .._base.arguments import as_array
from .._base.typing import ArrayLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._interop.bridged import histogram_bin_edges
from .conversion import asarray
from .elementwise import where
from .joining import stack
from .ranges import linspace
from .sets import bincount
from .shapes import atleast_2d
from .sorting import searchsorted

__all__ = ["digitize", "histogram", "histogram2d", "histogramdd"]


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
    if not -math.inf < float(low) <= float(high) < math.inf:
        raise ValueError(f"histogram: the range [{low}, {high}] must be finite and in order")
    if low == high:
        low, high = low - 0.5, high + 0.5
    return linspace(low, high, count + 1)


def _slots(x: NDArray, edges: NDArray) -> NDArray:
    """Each element's bin, counted from 1; what lies outside the edges, or is NaN, falls just beyond."""
    return searchsorted(edges, x, side="right") - (x == edges[-1])


def _even_slots(x: NDArray, edges: NDArray) -> NDArray:
    """`_slots` for even edges, by arithmetic that fuses into one pass."""
    count, low, high = edges.size - 1, edges[0], edges[-1]
    width = (high - low) / count
    reproduced = edges.dtype != "float16" and count < 2**20 and width > 4e-6 * max(abs(low), abs(high))
    if not reproduced or (_arrays.iota(count).astype(edges.dtype) * width + low != edges[:-1]).any():
        return _slots(x, edges)
    guess = ((x - low) / width).floor().clip(0, count - 1)  # it is off by one at most
    slot = guess + 1 - (x < guess * width + low) + ((x >= (guess + 1) * width + low) & (guess < count - 1))
    return where(x <= high, slot, count + 1).astype(int)


def _tally(slots: NDArray, weights: NDArray | None, count: int) -> NDArray:
    if weights is not None and weights.dtype.kind == "c":
        return bincount(slots, weights.real, count) + 1j * bincount(slots, weights.imag, count)
    return bincount(slots, weights, count)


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
    x = asarray(x, "uint8" if x.dtype.kind == "b" else None).reshape(-1)
    if isinstance(bins, str):
        bins = histogram_bin_edges(x, bins, range, w)
    edges = _edges(x, bins, range)
    if as_array(bins).ndim:
        slots = _slots(x, edges)
    else:
        edges = asarray(edges, _arrays.result_dtype([x, *(() if range is None else range), 0.0]))
        if (edges[1:] <= edges[:-1]).any():
            raise ValueError(f"histogram: the range is too narrow for {bins} bins of {edges.dtype}")
        slots = _even_slots(x, edges)
    counts = _tally(slots, None if w is None else w.reshape(-1), edges.size + 1)[1 : edges.size]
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
    shape, slots = [each.size + 1 for each in edges], asarray(0)
    if math.prod(shape) >= 2**63:
        raise ValueError("histogramdd: there are too many bins")
    for column, each in zip(columns, edges, strict=True):
        slots = slots * (each.size + 1) + _slots(column, each)
    counts = bincount(slots, weights, math.prod(shape)).reshape(shape)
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
