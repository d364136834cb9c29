"""Arrays a part at a time, so that a pending one is never stored whole (csrc/ops/slab.h)."""

from collections.abc import Iterator, Sequence

from .._core import NDArray
from .._core import engine as _engine


def slabs(arrays: Sequence[NDArray], most: int, resumes: bool = False) -> Iterator[list[NDArray]]:
    """Matching parts of arrays of one shape, in C order: computed vectors of at most so many elements.

    The shape alone says where they are cut.
    """
    first = arrays[0]
    if first.size <= most:
        yield [_engine.slab(x, resumes).reshape(-1) for x in arrays]
        return
    rows = most // (first.size // len(first))
    for start in range(0, len(first), rows or 1):
        part = slice(start, start + rows) if rows else start
        yield from slabs([x[part] for x in arrays], most, resumes or start > 0)
