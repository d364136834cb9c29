"""How near ndx comes to the memory's speed, and what a function's first call costs.

python benchmarks/limits.py
"""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from timing import race

import ndx

SIZE = 30_000_000


def bandwidth() -> None:
    """The yardstick is memcpy on as many threads, counting the bytes read and the bytes written."""
    source, target = np.ones(SIZE), np.ones(SIZE)
    x, y = ndx.array(source), ndx.array(source)
    threads = ndx.get_num_threads()
    parts = np.array_split(target, threads), np.array_split(source, threads)
    with ThreadPoolExecutor(threads) as pool:
        cases = {
            "memcpy": (2, lambda: list(pool.map(np.copyto, *parts))),
            "x.sum()": (1, lambda: ndx.wait(x.sum())),
            "(x + y) * x - 2": (3, lambda: ndx.wait((x + y) * x - 2)),
        }
        times = race(*(call for _, call in cases.values()))
    rates = [streams * source.nbytes / t / 1e9 for (streams, _), t in zip(cases.values(), times, strict=True)]
    for name, rate in zip(cases, rates, strict=True):
        print(f"{name:22}{rate:6.1f} GB/s{rate / rates[0]:7.0%}")


def first_call() -> None:
    """Each formula is new to the process, so its first call plans it and makes its machine code."""
    x = ndx.array(np.linspace(0, 1, 100_000))
    ndx.wait(x * x + x)  # starts the threads, and leaves a buffer whose pages are mapped
    extra = []
    for steps in range(3, 33):
        times = []
        for _ in range(5):
            start, y = time.perf_counter(), x
            for k in range(steps):
                y = y * x + k
            ndx.wait(y)
            times.append(time.perf_counter() - start)
            del y
        extra.append(times[0] - min(times[1:]))
    print(f"first call            {np.median(extra) * 1e3:6.2f} ms more than a later one, in the median")


def main() -> None:
    bandwidth()
    first_call()


if __name__ == "__main__":
    main()
