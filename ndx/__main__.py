"""Runs a few NumPy functions as they are and under ndx.fuse, and compares results, time and memory."""

import argparse
import sys
import time
import tracemalloc
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import ndx

Array: TypeAlias = np.ndarray[Any, Any]
Function: TypeAlias = Callable[[Array], Any]

SAMPLE_SHAPE = (4096, 1024)
TOLERANCE = 1e-8  # far above what the order of a sum changes, for data between -1 and 1
ROUNDS, PATIENCE_SECONDS = 7, 1.0


def gelu(x: Array) -> Any:
    return 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def softmax(x: Array) -> Any:
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def standardise(x: Array) -> Any:
    d = x - x.mean(axis=0)
    return d / np.sqrt((d * d).mean(axis=0) + 1e-5)


def damped_wave(x: Array) -> Any:
    return np.exp(-x * x) * np.cos(8 * x) + 0.1 * np.sin(3 * x)


def huber_loss(x: Array) -> Any:
    error = np.abs(x - 0.25)
    return np.mean(np.where(error < 0.5, 0.5 * error**2, 0.5 * (error - 0.25)))


FUNCTIONS = (gelu, softmax, standardise, damped_wave, huber_loss)


def read(path: str) -> Array:
    """The numbers in a .npy file. Raises OSError or ValueError, with the reason."""
    with open(path, "rb") as file:
        if file.read(6) != np.lib.format.MAGIC_PREFIX:
            raise ValueError("not a .npy file, such as numpy.save writes")
    try:
        data = np.lib.format.open_memmap(path, mode="r")  # type: ignore[no-untyped-call, unused-ignore]
    except Exception as error:  # NumPy's header parser raises several kinds
        raise ValueError(f"damaged, or not an array of numbers ({error})") from error
    if data.dtype.kind not in "biufc":
        raise ValueError(f"holds {data.dtype}, not numbers")
    if data.size == 0:
        raise ValueError(f"has no elements (its shape is {data.shape})")
    return np.asarray(data)


def scaled(data: Array) -> Array:
    """The data as float64 between -1 and 1, where one tolerance suits every function."""
    x = np.array(np.abs(data) if data.dtype.kind == "c" else data, np.float64, ndmin=1)
    x /= np.abs(x).max(initial=0, where=np.isfinite(x)) or 1
    return x


def agree(got: Any, want: Any) -> bool:
    same_kind = (type(got), got.shape, got.dtype) == (type(want), want.shape, want.dtype)
    return same_kind and np.allclose(got, want, TOLERANCE, TOLERANCE, equal_nan=True)


def best_seconds(function: Function, x: Array) -> float:
    times: list[float] = []
    while len(times) < ROUNDS and sum(times) < PATIENCE_SECONDS:
        start = time.perf_counter()
        function(x)
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(function: Function, x: Array) -> int:
    """The most memory in use during a call, result included. Both libraries report to tracemalloc."""
    tracemalloc.stop()
    tracemalloc.start()
    try:
        function(x)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def compare(function: Function, x: Array) -> bool:
    """Prints one row of the table, and says whether the results agree."""
    both = function, ndx.fuse(function)
    same = agree(both[1](x), function(x))
    plain, fused = (best_seconds(each, x) for each in both)
    memory = "".join(f"{peak_bytes(each, x) / 1e6:10.2f} MB" for each in both)
    times = f"{plain * 1e3:10.2f} ms{fused * 1e3:10.2f} ms{plain / fused:9.1f}x"
    print(f"{function.__name__:12}{times}{memory}  {'agree' if same else 'DIFFER'}", flush=True)
    return same


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m ndx",
        description=__doc__,
        epilog="The exit status is 1 if any results differ, and 2 if the file cannot be used. "
        "To run a program of your own, see `python -m ndx run --help`.",
    )
    parser.add_argument("file", nargs="?", metavar="FILE.npy", help="your array (default: random numbers)")
    path = parser.parse_args(arguments).file
    source = "random numbers" if path is None else path
    try:
        data = np.random.default_rng(0).standard_normal(SAMPLE_SHAPE) if path is None else read(path)
        print(f"ndx {ndx.__version__} (threads: {ndx.get_num_threads()}) and NumPy {np.__version__}")
        taken = "magnitudes in float64" if data.dtype.kind == "c" else "float64"
        print(f"{source}: {data.dtype.name} of shape {data.shape}, as {taken} scaled to at most 1\n")
        heading = f"{'NumPy time':>13}{'fused time':>13}{'speed-up':>10}{'NumPy peak':>13}{'fused peak':>13}"
        print(f"{'function':12}{heading}  results")
        with np.errstate(all="ignore"):
            x = scaled(data)
            verdicts = [compare(function, x) for function in FUNCTIONS]
    except (OSError, ValueError, MemoryError) as error:
        print(f"{parser.prog}: {source}: {getattr(error, 'strerror', None) or error}", file=sys.stderr)
        return 2
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    if sys.argv[1:2] != ["run"]:
        sys.exit(main(sys.argv[1:]))
    from ._fuse.runner import run

    run(sys.argv[2:])
