"""Times matrix products and factorisations against NumPy's.

python benchmarks/products.py [PART_OF_A_NAME ...]

Each library has a turn of its own, and rests before it, since NumPy's threads spin for a while after a call.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from timing import race

import ndx

Case = tuple[Callable[..., Any], list[tuple[int, ...]], str]


def product(xp: Any, a: Any, b: Any) -> Any:
    return a @ b


CASES: dict[str, Case] = {
    "square, float64": (product, [(1500, 1500), (1500, 1500)], "f8"),
    "square, float32": (product, [(1024, 1024), (1024, 1024)], "f4"),
    "transposed": (lambda xp, a, b: a.T @ b.T, [(1024, 1024), (1024, 1024)], "f8"),
    "gram": (lambda xp, a: a.T @ a, [(1800, 1400)], "f8"),
    "a layer": (product, [(128, 768), (768, 3072)], "f4"),
    "eight rows": (product, [(8, 4000), (4000, 10_000)], "f4"),
    "matrix by vector": (product, [(4000, 5000), (5000,)], "f8"),
    "vector by matrix": (product, [(4000,), (4000, 5000)], "f8"),
    "narrow by vector": (product, [(1_000_000, 10), (10,)], "f8"),
    "stack of 3 x 3": (product, [(200_000, 3, 3), (200_000, 3, 3)], "f8"),
    "stack of 8 x 8": (product, [(20_000, 8, 8), (20_000, 8, 8)], "f8"),
    "few terms, then a formula": (lambda xp, a, b: xp.maximum(a @ b - 1, 0), [(100_000, 4), (4, 64)], "f8"),
    "solve": (lambda xp, a, b: xp.linalg.solve(a, b), [(1500, 1500), (1500,)], "f8"),
    "inv": (lambda xp, a: xp.linalg.inv(a), [(1000, 1000)], "f8"),
    "qr": (lambda xp, a: xp.linalg.qr(a), [(1000, 1000)], "f8"),
    "eigh": (lambda xp, a: xp.linalg.eigh(a), [(1000, 1000)], "f8"),
    "svd, tall": (lambda xp, a: xp.linalg.svd(a, full_matrices=False), [(4000, 300)], "f8"),
    "svd, square": (lambda xp, a: xp.linalg.svd(a), [(800, 800)], "f8"),
}


def seconds(xp: Any, case: Case) -> float:
    function, shapes, dtype = case
    operands = [xp.array(np.random.default_rng(k).random(shape, dtype)) for k, shape in enumerate(shapes)]
    wait = getattr(xp, "wait", id)
    time.sleep(0.2)
    return race(lambda: wait(function(xp, *operands)))[0]


def main(parts: list[str]) -> None:
    print(f"{'ms':28}{'NumPy':>9}{'ndx':>9}{'x NumPy':>9}")
    for name, case in CASES.items():
        if not parts or any(part in name for part in parts):
            ours, theirs = seconds(ndx, case), seconds(np, case)
            print(f"{name:28}{theirs * 1e3:9.2f}{ours * 1e3:9.2f}{theirs / ours:9.2f}")


if __name__ == "__main__":
    main(sys.argv[1:])
