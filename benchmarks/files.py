"""Loading and saving beside NumPy, with a warm page cache. Run: python benchmarks/files.py [directory]

ndx syncs what it saves and NumPy does not, so saves are timed with the sync turned off, and once with it.
"""

import contextlib
import os
import pathlib
import sys
import tempfile
import time
from unittest import mock

import numpy as np

import ndx

# Elements of float32, and how many times each case runs.
SIZES = {"4 KB": (1_000, 100), "4 MB": (1_000_000, 12), "64 MB": (16_000_000, 6)}


def best_times(rounds, *calls):
    best = [float("inf")] * len(calls)
    for _ in range(rounds):  # the calls take turns, so that a slow moment touches them all
        for position, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[position] = min(best[position], time.perf_counter() - start)
            pathlib.Path("new.npy").unlink(missing_ok=True)
    return best


def ignore(file):
    pass


def report(case, size, theirs, ours):
    print(f"{case:24}{size:>7}{theirs * 1e3:12.3f}{ours * 1e3:12.3f}{theirs / ours:9.2f}x", flush=True)


def measure(size, count, rounds):
    a = np.random.default_rng(0).random(count, np.float32)
    x = ndx.array(a)
    np.save("a.npy", a)
    np.savez("a.npz", a=a)
    np.save("theirs.npy", a)
    ndx.save("ours.npy", x)
    cases = {
        "load npy": (lambda: np.load("a.npy"), lambda: ndx.load("a.npy")),
        "map npy": (lambda: np.load("a.npy", "r"), lambda: ndx.load("a.npy", "r")),
        "load npz": (lambda: np.load("a.npz")["a"], lambda: ndx.load("a.npz")["a"]),
        "save npy, new file": (lambda: np.save("new.npy", a), lambda: ndx.save("new.npy", x)),
        "save npy, over a file": (lambda: np.save("theirs.npy", a), lambda: ndx.save("ours.npy", x)),
    }
    with mock.patch("os.fsync", ignore), mock.patch("ndx._io.formats.replacing._sync_directory", ignore):
        for case, calls in cases.items():
            report(case, size, *best_times(rounds, *calls))
    report("  with ndx's sync", size, *best_times(2, *cases["save npy, over a file"]))
    for name in os.listdir():
        os.unlink(name)


def main():
    print(f"{'':31}{'NumPy, ms':>12}{'ndx, ms':>12}{'speed':>10}")
    parent = sys.argv[1] if len(sys.argv) > 1 else None
    with tempfile.TemporaryDirectory(dir=parent) as directory, contextlib.chdir(directory):
        for size, (count, rounds) in SIZES.items():
            measure(size, count, rounds)


if __name__ == "__main__":
    main()
