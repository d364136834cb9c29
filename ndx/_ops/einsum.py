"""Einstein summation: diagonals and transposes are views, and products are matmul or one fused reduction."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from .._base.arguments import as_array, check_order
from .._base.dtypes import Casting, may_cast, numpy_dtype
from .._base.output import deliver_cast
from .._base.typing import ArrayLike, DTypeLike
from .._core import MAX_NDIM, NDArray
from .._core import arrays as _arrays
from .._core import engine as _engine
from .._core import layout as _layout
from .._core import products as _products
from .._core import reductions as _reductions
from .._core.sparse import format_of
from .conversion import asarray
from .joining import concat

__all__ = ["einsum"]

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
# Labels for the axes that "..." stands for.
_UNNAMED = "".join(map(chr, range(0x3B1, 0x3B1 + MAX_NDIM)))
# The elements of a product on the way that are not worth cutting further.
_PART = 1 << 18


class _Term(NamedTuple):
    values: NDArray
    labels: str  # one for each axis, all different

    def arranged(self, labels: str) -> NDArray:
        """A view with these axes, where those that it lacks have length 1."""
        if labels == self.labels:
            return self.values
        order = [self.labels.index(label) for label in labels if label in self.labels]
        view = _arrays.permute_dims(self.values, order)
        if len(order) == len(labels):
            return view
        return view[tuple(slice(None) if label in self.labels else None for label in labels)]

    def in_memory_order(self, labels: str) -> str:
        if len(labels) < 2:
            return labels
        strides = dict(zip(self.labels, self.values.strides, strict=True))
        return "".join(sorted(labels, key=lambda label: -abs(strides[label])))

    def part(self, label: str, start: int, stop: int) -> _Term:
        if label not in self.labels:
            return self
        return _Term(
            self.values[(*[slice(None)] * self.labels.index(label), slice(start, stop))], self.labels
        )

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


@functools.lru_cache(maxsize=256)
def _parse(subscripts: str, *shapes: tuple[int, ...]) -> tuple[list[str], str, dict[str, int]]:
    """A label for each axis of each operand and of the result, and the length that each stands for."""
    left, arrow, right = subscripts.partition("->")
    if left.count(",") + 1 != len(shapes):
        raise ValueError(f"einsum: {subscripts!r} does not describe {len(shapes)} operands")
    inputs = [_expanded(each, len(shape)) for each, shape in zip(left.split(","), shapes, strict=True)]
    unnamed = len(set("".join(inputs)) - set(_LETTERS))
    if not arrow:
        right = "..." + "".join(sorted(each for each in left if each in _LETTERS and left.count(each) == 1))
    if unnamed and "..." not in right:
        raise ValueError(f"einsum: the result of {subscripts!r} needs '...' for the unnamed axes")
    output = _expanded(right, len(right.replace("...", "")) + unnamed)
    if len(set(output)) < len(output) or not set(output) <= set("".join(inputs)):
        raise ValueError(f"einsum: the result of {subscripts!r} repeats a subscript, or has a new one")
    return inputs, output, _lengths(inputs, shapes)


def _lengths(inputs: Sequence[str], shapes: Sequence[tuple[int, ...]]) -> dict[str, int]:
    lengths: dict[str, int] = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        for label, n in zip(labels, shape, strict=True):
            known = lengths.get(label, 1)
            if n != shape[labels.index(label)] or (n != known and 1 not in (n, known)):
                raise ValueError(f"einsum: the shapes {shapes} differ on axes that share a subscript")
            lengths[label] = known if n == 1 else n
    return lengths


def _as_term(x: NDArray, labels: str, lengths: dict[str, int]) -> _Term:
    """Takes the diagonal of each repeated label, and drops the axes that only broadcast."""
    if 1 not in x.shape and len(set(labels)) == len(labels):
        return _Term(x, labels)
    axes = list(zip(labels, x.shape, x.strides, strict=True))
    kept = "".join(dict.fromkeys(label for label, n, _ in axes if n == lengths[label]))
    if kept != labels:
        strides = [sum(stride for label, _, stride in axes if label == each) for each in kept]
        x = _layout.restride(x, x.dtype, [lengths[label] for label in kept], strides, True)
    return _Term(x, kept)


def _contract(a: _Term, b: _Term, wanted: Collection[str], lengths: dict[str, int]) -> _Term:
    batch = rows = inner = columns = ""
    m = k = n = 1
    for label in dict.fromkeys(a.labels + b.labels):
        if label not in b.labels:
            rows, m = rows + label, m * lengths[label]
        elif label not in a.labels:
            columns, n = columns + label, n * lengths[label]
        elif label in wanted:
            batch += label
        else:
            inner, k = inner + label, k * lengths[label]
    if k == 1 or m == n == 1:
        labels = a.labels + columns if len(a.labels) >= len(b.labels) else b.labels + rows
        return _Term(a.arranged(labels) * b.arranged(labels), labels).summed_to(wanted)
    rows, columns = a.in_memory_order(rows), b.in_memory_order(columns)
    left, right = a.arranged(batch + rows + inner), b.arranged(batch + inner + columns)
    return _Term(_products.contract(left, right, len(batch), len(inner)), batch + rows + columns)


def _needed(terms: Sequence[str], output: str, *besides: int) -> set[str]:
    return set(output).union(*(labels for k, labels in enumerate(terms) if k not in besides))


def _size(labels: Collection[str], lengths: dict[str, int]) -> int:
    return math.prod(lengths[label] for label in labels)


def _path(terms: list[str], output: str, lengths: dict[str, int]) -> list[tuple[int, int, str]]:
    """Which two terms to multiply each time, and the labels of their product, which replaces the first.

    They are those whose product shrinks the work most, with outer products last.
    """

    def kept(i: int, j: int) -> str:
        needed = _needed(terms, output, i, j)
        return "".join(label for label in dict.fromkeys(terms[i] + terms[j]) if label in needed)

    def cost(pair: tuple[int, int]) -> tuple[bool, int]:
        a, b = (terms[k] for k in pair)
        return set(a).isdisjoint(b), _size(kept(*pair), lengths) - _size(a, lengths) - _size(b, lengths)

    path = []
    while len(terms) > 2:
        i, j = min(itertools.combinations(range(len(terms)), 2), key=cost)
        terms[i] = kept(i, j)
        path.append((i, j, terms[i]))
        del terms[j]
    return [*path, (0, 1, output)]


def _follow(path: list[tuple[int, int, str]], terms: list[_Term], lengths: dict[str, int]) -> _Term:
    for i, j, wanted in path:
        terms[i] = _contract(terms[i], terms[j], wanted, lengths)
        del terms[j]
    return terms[0]


def _product(terms: list[_Term], output: str, lengths: dict[str, int]) -> _Term:
    """In parts along one axis, if a product on the way would dwarf all the terms and the result."""
    path = _path([term.labels for term in terms], output, lengths)
    if len(path) == 1:
        return _follow(path, terms, lengths)
    largest = max((labels for *_, labels in path[:-1]), key=lambda labels: _size(labels, lengths))
    size, needed = _size(largest, lengths), max(_size(output, lengths), *(term.values.size for term in terms))
    if size <= 2 * max(needed, _PART):
        return _follow(path, terms, lengths)
    label = max(largest, key=lambda each: (lengths[each] > 1 and each in output, lengths[each]))
    step = max(lengths[label] * max(needed // 2, _PART) // size, 1)
    parts: list[NDArray] = []
    for start in range(0, lengths[label], step):
        stop = min(start + step, lengths[label])
        part = _follow(
            path, [term.part(label, start, stop) for term in terms], lengths | {label: stop - start}
        )
        parts.append(
            part.arranged(output) if label in output or not start else parts.pop() + part.arranged(output)
        )
        _engine.wait([parts[-1]])
    return _Term(concat(parts, axis=output.index(label)) if label in output else parts[0], output)


@functools.lru_cache(maxsize=256)
def _recipe(subscripts: str, dtype: Any, *shapes: tuple[int, ...]) -> Callable[..., NDArray] | None:
    """The few calls that `einsum` comes to for a sum or one product, if no axis needs arranging."""
    inputs, output, lengths = _parse(subscripts.replace(" ", ""), *shapes)
    first, last = inputs[0], inputs[-1]
    if any(len(set(labels)) < len(labels) for labels in inputs) or min(lengths.values(), default=0) < 2:
        return None
    if any(1 in shape for shape in shapes):
        return None
    axes = tuple(axis for axis, label in enumerate(first) if label not in output)
    if first.endswith(last) and output == "".join(label for label in first if label in output):
        if len(inputs) == 1:
            return (lambda x: _reductions.sum(x, axes, False, dtype)) if axes else None
        if not axes:
            return operator.mul
        if first == last:
            return lambda x, y: _reductions.sum(x * y, axes, False, dtype)
    if len(first) <= 2 and len(last) <= 2 and first[-1] == last[0] and output == first[:-1] + last[1:] != "":
        return (
            (lambda x, y: _products.contract(x, y, 0, 1))
            if len(inputs) == 2 and len(lengths) == len(output) + 1
            else None
        )
    return None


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
    if out is None and dtype is None and order == "K" and casting == "safe" and 2 <= len(operands) <= 3:
        text, x, y = operands[0], operands[1], operands[-1]
        if type(x) is type(y) is NDArray and type(text) is str and (common := x.dtype) is y.dtype:
            shapes = (x.shape,) if len(operands) == 2 else (x.shape, y.shape)
            if not (format_of(x) or format_of(y)) and (recipe := _recipe(text, common, *shapes)):
                return recipe(*operands[1:])
    subscripts, given = _as_text(operands)
    arrays, order = [as_array(each) for each in given], check_order(order)
    if order == "A":
        order = "F" if all(x._f_contiguous for x in arrays) else "C"
    inputs, output, lengths = _parse(subscripts, *[x.shape for x in arrays])
    if dtype is None:
        dtype = _arrays.result_dtype(arrays if out is None else [*arrays, out])
    dtype = numpy_dtype(dtype)
    casts = [(x.dtype, dtype) for x in arrays]
    casts.append((dtype, getattr(out, "dtype", dtype)))
    for source, target in casts:
        if not may_cast(source, target, casting):
            raise TypeError(f"einsum: cannot cast {source} to {target} under the rule {casting!r}")
    cast = _products.cast_compactly if len(arrays) > 1 else asarray
    arrays = [x if x.dtype == dtype else cast(x, dtype) for x in arrays]
    terms = [_as_term(x, labels, lengths) for x, labels in zip(arrays, inputs, strict=True)]
    spelled = [term.labels for term in terms]
    terms = [term.summed_to(_needed(spelled, output, k)) for k, term in enumerate(terms)]
    result = _product(terms, output, lengths) if len(terms) > 1 else terms[0]
    return deliver_cast("einsum", _arrays.as_scalar(asarray(result.arranged(output), order=order)), out)
