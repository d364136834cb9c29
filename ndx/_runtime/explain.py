"""What the engine would run to compute some arrays."""

from typing import NamedTuple

from .._base.trees import leaves
from .._base.typing import READERS, ArrayLike, Step
from .._core import engine as _engine


class Pass(NamedTuple):
    """One sweep over memory."""

    elements: int
    bytes_read: int
    bytes_written: int
    steps: tuple[str, ...]


class Explanation(str):
    """The passes as text, which also shows as it is at a prompt, and as a diagram in a notebook.

    `passes` has them as data.
    """

    passes: tuple[Pass, ...]
    _programs: list[list[Step]]

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from .._notebook.diagram import explanation_html

        return explanation_html(self)


def _step_text(number: int, steps: list[Step]) -> str:
    name, dtype, inputs, constant, _, nbytes, _ = steps[number]
    call = f"{name}({', '.join(f'v{k}' for k in inputs)})"
    if name == "constant" and any(other[0].startswith("draw") and number in other[2] for other in steps):
        return f"v{number} = 128 bits of a generator's state"
    if name == "constant":
        return f"v{number} = {dtype} {constant:.7g}"
    if name == "piece":
        return f"v{number} = piece of {constant:,} elements"
    if name in READERS and not inputs:
        return f"v{number} = load {nbytes:,} bytes of {dtype}"
    if name in READERS:
        return f"v{number} = {call} {'by' if name == 'matmul' else 'in'} {nbytes:,} bytes of {dtype}"
    if nbytes:
        return f"{call} to {nbytes:,} bytes"
    return f"v{number} = {call} as {dtype}"


def _describe(elements: int, steps: list[Step]) -> Pass:
    read: dict[int, int] = {}
    written = 0
    for name, _, _, _, storage, nbytes, whole in steps:
        if name in READERS:  # views of one array overlap, and are read from memory once
            read[storage] = min(read.get(storage, 0) + nbytes, whole)
        else:
            written += nbytes
    return Pass(elements, sum(read.values()), written, tuple(_step_text(k, steps) for k in range(len(steps))))


def explain(*arrays: ArrayLike) -> Explanation:
    """The passes that `ndx.wait(*arrays)` would run, with the bytes that each reads and writes. Runs none.

    >>> x = ndx.ones(1_000_000)
    >>> len(ndx.explain(ndx.exp(x * 2 + 1)).passes)
    1
    """
    plan = _engine.explain(leaves(arrays))
    passes = tuple(_describe(elements, steps) for elements, steps, _ in plan)
    lines = []
    for number, (each, (_, _, compiled)) in enumerate(zip(passes, plan, strict=True), 1):
        traffic = f"reads {each.bytes_read:,} bytes, writes {each.bytes_written:,}"
        if compiled:
            traffic += f", can run {compiled} operation{'s' * (compiled > 1)} as machine code"
        lines += [f"pass {number}: {each.elements:,} elements, {traffic}", *(f"  {s}" for s in each.steps)]
    result = Explanation("\n".join(lines) or "nothing is pending")
    result.passes, result._programs = passes, [steps for _, steps, _ in plan]
    return result
