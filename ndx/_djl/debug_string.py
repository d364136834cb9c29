"""Arrays as Deep Java Library prints them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._base.dtypes import from_bytes, kind_of
from .._core import NDArray
from .._core import contents as _contents

_Format = Callable[[Any], str]


def _decimals(value: float) -> tuple[int, int]:
    """The decimals that `value` needs at 7 significant digits: in its mantissa, and written in full."""
    mantissa, exponent = f"{value:.6e}".split("e")
    places = len(mantissa.rstrip("0").partition(".")[2])
    return places, max(places - int(exponent), 0)


def _integer_format(values: list[int]) -> _Format:
    if len(values) == 1:
        return str
    if max(map(abs, values)) >= 1e8:
        return lambda value: f"{float(np.float32(value)): .8e}"
    width = max(2, *(len(str(value)) for value in values))
    return lambda value: f"{value:{width}}"


def _float_format(values: list[float]) -> _Format:
    finite = [value for value in values if math.isfinite(value)]
    magnitudes = [abs(value) for value in finite if value] or [1]
    low, high = min(magnitudes), max(magnitudes)
    if high > 1e8 or low < 1e-4 or high / low > 1000:
        width = 4 + max(_decimals(value)[0] for value in finite) + any(value < 0 for value in values)
        return lambda value: f"{value: .8e}" if math.isfinite(value) else f"{value:>{width}}"

    places = min(4, max((_decimals(value)[1] for value in finite), default=0))
    width = max(len(f"{value:#.{places}f}") for value in values)
    return lambda value: (
        f"{value:#{width}.{places}f}".rstrip("0").ljust(width)
        if math.isfinite(value)
        else f"{value:>{width}}"
    )


def _format(kind: str, values: list[Any]) -> _Format:
    if kind == "b":
        return lambda value: " true" if value else "false"
    if kind == "c" or not values:
        return repr
    return _float_format(values) if kind == "f" else _integer_format(values)


def _row(shown: list[Any], length: int, form: _Format) -> str:
    more = [f"... {length - len(shown)} more"] if length > len(shown) else []
    return ", ".join([*map(form, shown), *more])


def _block(block: list[Any], depth: int, form: _Format, max_rows: int, max_columns: int) -> Iterable[str]:
    yield "["
    if isinstance(block[0], list):
        for position, child in enumerate(block[:max_rows]):
            yield " " * (depth + 1) if position else ""
            yield from _block(child, depth + 1, form, max_rows, max_columns)
        if len(block) > max_rows:
            yield f"{' ' * (depth + 1)}... {len(block) - max_rows} more"
        yield " " * depth
    else:
        yield _row(block[:max_columns], len(block), form)
    yield "],\n" if depth else "]\n"


def _header(x: NDArray) -> str:
    shape, dtype = ", ".join(map(str, x.shape)), "boolean" if x.dtype.kind == "b" else x.dtype.name
    gradient = " hasGradient" if x.requires_grad else ""
    return f"{'ND' if x.name is None else x.name}: ({shape}) {x.device}() {dtype}{gradient}\n"


def _body(x: NDArray, max_size: int, max_depth: int, max_rows: int, max_columns: int) -> str:
    if x.is_sparse:
        return f"{x.sparse_format.name} with {x.nnz} stored elements\n"
    if x.size == 0:
        return "[]\n"
    if x.ndim and (x.size > max_size or x.ndim > max_depth):
        count = min(max_size, max_rows * max_columns, x.size)
        shown = from_bytes(_contents.leading(x, count), x.dtype)[:count].tolist()
        row = _row(shown, x.size, _format(kind_of(x.dtype), shown))
        return f"Exceed max print {'size' if x.size > max_size else 'dimension'}:\n{{{row}}}\n"
    flat = from_bytes(_contents.tobytes(x, False), x.dtype)
    form = _format(kind_of(x.dtype), flat.tolist())
    if x.ndim == 0:
        return form(flat.item()) + "\n"
    return "".join(_block(flat.reshape(x.shape).tolist(), 0, form, max_rows, max_columns))


def debug_string(
    x: NDArray, max_size: int, max_depth: int, max_rows: int, max_columns: int, with_content: bool
) -> str:
    if min(max_size, max_depth, max_rows, max_columns) < 0:
        raise ValueError("to_debug_string: a limit is negative")
    if x.is_released:
        return "This array is already closed"
    return _header(x) + (_body(x, max_size, max_depth, max_rows, max_columns) if with_content else "")
