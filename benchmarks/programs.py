"""Times the programs in workloads.py under NumPy, on ndx arrays, and as NumPy code under ndx.fuse.

python benchmarks/programs.py [NAME ...]
"""

import statistics
import sys
from typing import Any

import numpy as np
from timing import race
from workloads import WORKLOADS

import ndx


def as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def measure(name: str) -> list[float]:
    """Seconds for NumPy, ndx and ndx.fuse, once their results are seen to agree."""
    program, make_inputs = WORKLOADS[name]
    inputs = make_inputs()
    arrays = [ndx.array(a) for a in inputs]
    fused = ndx.fuse(lambda *args: program(np, *args))
    wanted = as_tuple(program(np, *inputs))
    for results in (program(ndx, *arrays), fused(*inputs)):
        for got, want in zip(as_tuple(results), wanted, strict=True):
            # A value on the edge of a threshold may fall on either side of it.
            if (
                got.shape != want.shape
                or np.isclose(np.asarray(got), want, rtol=1e-3, atol=1e-4).mean() < 0.9999
            ):
                raise SystemExit(f"{name}: ndx and NumPy disagree")
    return race(
        lambda: program(np, *inputs),
        lambda: ndx.wait(*as_tuple(program(ndx, *arrays))),
        lambda: fused(*inputs),
    )


def main(names: list[str]) -> dict[str, float]:
    """Prints a line for each program as it is done. Returns how many times faster ndx ran each."""
    names = names or list(WORKLOADS)
    if unknown := [name for name in names if name not in WORKLOADS]:
        raise SystemExit(f"there is no program {unknown[0]!r}; the programs are {', '.join(WORKLOADS)}")
    print(f"{'ms':28}{'NumPy':>9}{'ndx':>9}{'fuse':>9}{'ndx':>9}{'fuse':>9}")
    ratios = []
    for number, name in enumerate(names, 1):
        print(f"{number:2}/{len(names):<3}{name:22}", end="", flush=True)
        numpy, *ours = measure(name)
        ratios.append([numpy / t for t in ours])
        print("".join(f"{t * 1e3:9.2f}" for t in (numpy, *ours)) + "".join(f"{r:8.1f}x" for r in ratios[-1]))
    means = "".join(f"{statistics.geometric_mean(column):8.1f}x" for column in zip(*ratios, strict=True))
    print(f"{'geometric mean':55}{means}")
    return {name: row[0] for name, row in zip(names, ratios, strict=True)}


if __name__ == "__main__":
    main(sys.argv[1:])
