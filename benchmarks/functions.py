"""The transcendental functions beside NumPy's, on arrays that fit the cache.

python benchmarks/functions.py
"""

import numpy as np
from timing import race

import ndx

TRANSCENDENTAL = ["exp", "log", "sin", "tan", "tanh", "asin", "atan", "cbrt"]


def compare(label: str, theirs: str, ours: str, a: np.ndarray) -> None:
    names = [{"xp": xp, "x": xp.array(a)} for xp in (np, ndx)]
    numpy, own = race(eval(f"lambda: {theirs}", names[0]), eval(f"lambda: {ours}", names[1]))
    print(f"{label:32}{numpy * 1e6:12.2f}{own * 1e6:12.2f}{numpy / own:8.2f}x", flush=True)


def main() -> None:
    print(f"{'30,000 elements':32}{'NumPy, us':>12}{'ndx, us':>12}")
    for dtype in ("float32", "float64"):
        a = np.linspace(0.01, 0.99, 30_000, dtype=dtype)
        for name in TRANSCENDENTAL:
            compare(f"{name}, {dtype}", f"xp.{name}(x)", f"xp.wait(xp.{name}(x))", a)


if __name__ == "__main__":
    main()
