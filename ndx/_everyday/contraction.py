"""Einstein summation: diagonals and transposes are views, and products are matmul or one fused reduction."""

from __future__ import annotations

import itertools
import math
import operator
import string
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import NDArray
from .._core import arrays as _arrays
from .._core import layout as _layout
from .._creation import asarray, check_order
from .._dtypes import Casting
from .._manipulation import as_array
from .._ownership import composite
from .._statistics import _deliver
from .._typing import ArrayLike, DTypeLike

__all__ = ["einsum"]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
# Labels for the axes that "..." stands for, of which an array has at most 32.
_UNNAMED = "".join(map(chr, range(0x3B1, 0x3B1 + 32)))


class _Term(NamedTuple):
    values: NDArray
    labels: str  # one for each axis, all different

    def arranged(self, labels: str) -> NDArray:
        """A view with these axes, where those that it lacks have length 1."""
        order = [self.labels.index(label) for label in labels if label in self.labels]
        view = _arrays.permute_dims(self.values, order)
        if len(order) == len(labels):
            return view
        return view[tuple(slice(None) if label in self.labels else None for label in labels)]

    def summed_to(self, wanted: Collection[str]) -> _Term:
        axes = [axis for axis, label in enumerate(self.labels) if label not in wanted]
        if not axes:
            return self
        kept = "".join(label for label in self.labels if label in wanted)
        return _Term(self.values.sum(axes, dtype=self.values.dtype), kept)


def _spelled(sublist: Sequence[Any]) -> str:
    if any(each is not ... and not 0 <= operator.index(each) < len(_LETTERS) for each in sublist):
        raise ValueError(f"einsum: the subscripts {sublist} must be from 0 to {len(_LETTERS) - 1}")
    return "".join("..." if each is ... else _LETTERS[each] for each in sublist)


def _as_text(arguments: Sequence[Any]) -> tuple[str, Sequence[ArrayLike]]:
    """The subscripts and the operands, from either way of giving them."""
    if len(arguments) < 2:
        raise ValueError("einsum: needs subscripts and at least one operand")
    if isinstance(arguments[0], str):
        return arguments[0].replace(" ", ""), arguments[1:]
    inputs = ",".join(map(_spelled, arguments[1::2]))
    return (f"{inputs}->{_spelled(arguments[-1])}" if len(arguments) % 2 else inputs), arguments[:-1:2]


def _expanded(subscripts: str, ndim: int) -> str:
    named = subscripts.replace("...", "", 1)
    if not set(named) <= set(_LETTERS):
        raise ValueError(f"einsum: {subscripts!r} may hold only letters and one '...'")
    labels = subscripts.replace("...", _UNNAMED[: max(ndim - len(named), 0)][::-1])
    if len(labels) != ndim:
        raise ValueError(f"einsum: {subscripts!r} does not fit an array with {ndim} axes")
    return labels


def _parse(subscripts: str, arrays: Sequence[NDArray]) -> tuple[list[str], str]:
    """A label for each axis of each operand, and of the result."""
    left, arrow, right = subscripts.partition("->")
    if left.count(",") + 1 != len(arrays):
        raise ValueError(f"einsum: {subscripts!r} does not describe {len(arrays)} operands")
    inputs = [_expanded(each, x.ndim) for each, x in zip(left.split(","), arrays, strict=True)]
    unnamed = len(set("".join(inputs)) - set(_LETTERS))
    if not arrow:
        right = "..." + "".join(sorted(each for each in left if each in _LETTERS and left.count(each) == 1))
    if unnamed and "..." not in right:
        raise ValueError(f"einsum: the result of {subscripts!r} needs '...' for the unnamed axes")
    output = _expanded(right, len(right.replace("...", "")) + unnamed)
    if len(set(output)) < len(output) or not set(output) <= set("".join(inputs)):
        raise ValueError(f"einsum: the result of {subscripts!r} repeats a subscript, or has a new one")
    return inputs, output


def _lengths(inputs: Sequence[str], arrays: Sequence[NDArray]) -> dict[str, int]:
    lengths: dict[str, int] = {}
    for labels, x in zip(inputs, arrays, strict=True):
        for label, n in zip(labels, x.shape, strict=True):
            known = lengths.get(label, 1)
            if n != x.shape[labels.index(label)] or (n != known and 1 not in (n, known)):
                shapes = ", ".join(str(each.shape) for each in arrays)
                raise ValueError(f"einsum: the shapes {shapes} differ on axes that share a subscript")
            lengths[label] = known if n == 1 else n
    return lengths


def _as_term(x: NDArray, labels: str, lengths: dict[str, int]) -> _Term:
    """Takes the diagonal of each repeated label, and drops the axes that only broadcast."""
    axes = list(zip(labels, x.shape, x.strides, strict=True))
    kept = "".join(dict.fromkeys(label for label, n, _ in axes if n == lengths[label]))
    if kept != labels:
        strides = [sum(stride for label, _, stride in axes if label == each) for each in kept]
        x = _layout.restride(x, x.dtype, [lengths[label] for label in kept], strides, True)
    return _Term(x, kept)


def _contract(a: _Term, b: _Term, wanted: Collection[str], lengths: dict[str, int]) -> _Term:
    shared = [label for label in a.labels if label in b.labels]
    batch = "".join(label for label in shared if label in wanted)
    inner = "".join(label for label in shared if label not in wanted)
    rows, columns = ("".join(label for label in term.labels if label not in shared) for term in (a, b))
    m, k, n = (math.prod(map(lengths.__getitem__, group)) for group in (rows, inner, columns))
    if k == 1 or m == n == 1:
        labels = a.labels + columns if len(a.labels) >= len(b.labels) else b.labels + rows
        return _Term(a.arranged(labels) * b.arranged(labels), labels).summed_to(wanted)
    stack = [lengths[label] for label in batch]
    left = a.arranged(batch + rows + inner).reshape(*stack, m, k)
    right = b.arranged(batch + inner + columns).reshape(*stack, k, n)
    labels = batch + rows + columns
    return _Term((left @ right).reshape([lengths[label] for label in labels]), labels)


def _needed(terms: Sequence[_Term], output: str, *besides: int) -> set[str]:
    return set(output).union(*(term.labels for k, term in enumerate(terms) if k not in besides))


def _next_pair(terms: Sequence[_Term], output: str, lengths: dict[str, int]) -> tuple[int, int]:
    """The two terms whose product shrinks the work most, with outer products last."""

    def cost(pair: tuple[int, int]) -> tuple[bool, int]:
        a, b = (terms[k] for k in pair)
        kept = set(a.labels + b.labels) & _needed(terms, output, *pair)
        growth = math.prod(lengths[label] for label in kept) - a.values.size - b.values.size
        return set(a.labels).isdisjoint(b.labels), growth

    return min(itertools.combinations(range(len(terms)), 2), key=cost) if len(terms) > 2 else (0, 1)


@composite
def einsum(
    *operands: Any,
    out: ArrayLike | None = None,
    dtype: DTypeLike = None,
    order: str | None = "K",
    casting: Casting = "safe",
    optimize: Any = False,
) -> NDArray:
    """Sums products as the subscripts say: `einsum("ij,jk->ik", a, b)` is `a @ b`.

    Operands are always multiplied two at a time in a greedy order, so `optimize` changes nothing. With one
    operand and no sum, the result is a view.
    """
    subscripts, given = _as_text(operands)
    arrays, order = [as_array(each) for each in given], check_order(order)
    inputs, output = _parse(subscripts, arrays)
    lengths = _lengths(inputs, arrays)
    if dtype is None:
        dtype = _arrays.result_dtype(arrays if out is None else [*arrays, out])
    for source, target in [*((x.dtype, dtype) for x in arrays), (dtype, getattr(out, "dtype", dtype))]:
        if source != target and not np.can_cast(source, target, casting):
            raise TypeError(f"einsum: cannot cast {source} to {np.dtype(target)} under the rule {casting!r}")
    terms = [_as_term(asarray(x, dtype), labels, lengths) for x, labels in zip(arrays, inputs, strict=True)]
    terms = [term.summed_to(_needed(terms, output, k)) for k, term in enumerate(terms)]
    while len(terms) > 1:
        i, j = _next_pair(terms, output, lengths)
        terms[i] = _contract(terms[i], terms[j], _needed(terms, output, i, j), lengths)
        del terms[j]
    return _deliver("einsum", _arrays.as_scalar(asarray(terms[0].arranged(output), order=order)), out)
