"""Times a three-step expression from 1 element up, beside NumPy.

python benchmarks/sizes.py [LARGEST]
"""

import sys

import numpy as np
from timing import race

import ndx


def measure(size: int) -> list[float]:
    a, b = np.full(size, 1.5), np.full(size, 0.25)
    x, y = ndx.array(a), ndx.array(b)
    return race(lambda: (a + b) * a - 2.0, lambda: ndx.wait((x + y) * x - 2.0), seconds=0.03)


def main(largest: int) -> None:
    print(f"{'elements':>12}{'NumPy ns':>12}{'ndx ns':>12}   (for each element)")
    for size in (step * 10**power for power in range(9) for step in (1, 3)):
        if size <= largest:
            numpy, ours = measure(size)
            print(
                f"{size:12,}{numpy / size * 1e9:12.2f}{ours / size * 1e9:12.2f}{numpy / ours:8.1f}x",
                flush=True,
            )
    if largest >= 10**8:
        usual = ndx.set_cache_limit("2GB")
        print(f"{'2 GB cache':>12}{'':12}{measure(10**8)[1] * 10:12.2f}")
        ndx.set_cache_limit(usual)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10**8)
