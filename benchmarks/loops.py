"""Times the loops of loop_programs.py as they are, fused, and under Numba, and compares their results.

python benchmarks/loops.py [NAME ...]

A first call counts the compilation of its program, but not the start of the tool: each has compiled another
function by then.
"""

import importlib.util
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from types import FunctionType

import loop_programs
import numba
import numpy as np
from timing import race

import ndx

PLAIN = vars(loop_programs)


def under_numba() -> dict[str, Callable[..., object]]:
    """A second copy of the programs, in which every function is Numba's, since it calls no others."""
    module = importlib.util.module_from_spec(loop_programs.__spec__)
    loop_programs.__spec__.loader.exec_module(module)
    names = vars(module)
    names.update({name: numba.njit(f) for name, f in names.items() if isinstance(f, FunctionType)})
    return names


def total(values):
    result = 0.0
    for value in values:
        result += value
    return result


def first_call(call: Callable[[], object]) -> tuple[float, tuple[object, ...]]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result if isinstance(result, tuple) else (result,)


def measure(name: str, compiled: Callable[..., object]) -> list[float]:
    """Seconds: plain, fused and Numba's at their best, then the first call of the last two."""
    versions = PLAIN[name], ndx.fuse(PLAIN[name]), compiled
    calls = [partial(version, *loop_programs.ARGUMENTS[name]) for version in versions]
    (_, expected), (fused_first, fused), (numba_first, numbas) = map(first_call, calls)
    for want, ours, theirs in zip(expected, fused, numbas, strict=True):
        if type(ours) is not type(want):
            raise SystemExit(f"{name}: fused, a {type(want).__name__} became a {type(ours).__name__}")
        np.testing.assert_allclose(ours, want, rtol=1e-9, atol=1e-9, err_msg="fused", strict=True)
        np.testing.assert_allclose(theirs, want, rtol=1e-9, atol=1e-9, err_msg="Numba")
    return [*race(*calls), fused_first, numba_first]


def show(name: str, times: list[float]) -> None:
    plain, fused, numbas, *_ = times
    columns = "".join(f"{seconds * 1e3:13.4g}" for seconds in times)
    print(f"{name:16}{columns}{plain / fused:11.1f}x{numbas / fused:11.2f}x", flush=True)


def main(names: list[str]) -> None:
    known = loop_programs.ARGUMENTS
    if unknown := [name for name in names if name not in known]:
        raise SystemExit(f"there is no program {unknown[0]!r}; the programs are {', '.join(known)}")
    for tool in ndx.fuse, numba.njit:
        tool(total)(np.ones(10_000))
    compiled, rows = under_numba(), []
    heads = "".join(f"{head:>13}" for head in ["plain", "fused", "Numba", "first fused", "first Numba"])
    print(f"{'ms':16}{heads}{'over plain':>12}{'over Numba':>12}")
    for name in names or known:
        rows.append(measure(name, compiled[name]))
        show(name, rows[-1])
    show("geometric mean", [geometric_mean(column) for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main(sys.argv[1:])
