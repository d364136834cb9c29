"""Ten formulas on ndx, NumPy, PyTorch, torch.compile and jax.jit. It needs the `peers` extra.

python benchmarks/compilers.py [NAME ...]

Each library has a process of its own, so that none meets another's threads or heap, and the processes take
turns. The first call, which compiles, is timed apart, and its result is checked against NumPy's.
"""

import contextlib
import functools
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from formulas import FORMULAS
from timing import race

ROUNDS = 3

# Binds a formula to its inputs. The call returns once its results are computed.
Binder = Callable[[Callable[..., Any], list[Any]], Callable[[], Any]]


def on_ndx(formula: Callable[..., Any], inputs: list[Any]) -> Callable[[], Any]:
    import ndx

    arrays = [ndx.array(a) for a in inputs]

    def call() -> Any:
        results = formula(ndx, ndx.special.erf, *arrays)
        ndx.wait(*results)
        return results

    return call


def on_numpy(formula: Callable[..., Any], inputs: list[Any]) -> Callable[[], Any]:
    from scipy.special import erf

    return functools.partial(formula, np, erf, *inputs)


def on_torch(formula: Callable[..., Any], inputs: list[Any], compiled: bool = False) -> Callable[[], Any]:
    import torch

    def function(*tensors: Any) -> Any:
        return formula(torch, torch.erf, *tensors)

    torch.compiler.reset()  # every formula has the code of `function`, which would be compiled for any shape
    tensors = [torch.tensor(a) for a in inputs]
    return functools.partial(torch.compile(function, fullgraph=True) if compiled else function, *tensors)


def on_jax(formula: Callable[..., Any], inputs: list[Any]) -> Callable[[], Any]:
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", "cpu")
    function = jax.jit(functools.partial(formula, jax.numpy, jax.lax.erf))
    arrays = jax.block_until_ready([jax.numpy.array(a) for a in inputs])
    return lambda: jax.block_until_ready(function(*arrays))


LIBRARIES: dict[str, Binder] = {
    "ndx": on_ndx,
    "NumPy": on_numpy,
    "PyTorch": on_torch,
    "torch.compile": functools.partial(on_torch, compiled=True),
    "jax.jit": on_jax,
}

bound: Callable[[], Any]  # in a library's process, the formula that it was last given


def first_call(library: str, name: str) -> tuple[float, list[Any]]:
    global bound
    formula, make_inputs = FORMULAS[name]
    bound = LIBRARIES[library](formula, make_inputs())
    start = time.perf_counter()
    results = bound()
    return time.perf_counter() - start, [np.asarray(each) for each in results]


def later_call() -> float:
    time.sleep(0.2)  # the threads of the library before this one spin for a while
    return race(bound, rounds=1, seconds=0.3)[0]


def measure(name: str, processes: dict[str, ProcessPoolExecutor]) -> tuple[list[float], list[float]]:
    """The seconds of each library's first call, and of its best."""
    firsts = {library: each.submit(first_call, library, name).result() for library, each in processes.items()}
    for library, (_, results) in firsts.items():
        for got, want in zip(results, firsts["NumPy"][1], strict=True):
            # Two centres may be equally near, but for rounding.
            close = (got.shape, got.dtype) == (want.shape, want.dtype) and np.isclose(got, want, 1e-4, 1e-5)
            if np.mean(close) < (0.9999 if want.dtype.kind == "i" else 1):
                raise SystemExit(f"{name}: {library} and NumPy disagree")
    rounds = [[each.submit(later_call).result() for each in processes.values()] for _ in range(ROUNDS)]
    return [seconds for seconds, _ in firsts.values()], [min(column) for column in zip(*rounds, strict=True)]


def show(label: str, seconds: list[float]) -> None:
    print(f"{label:24}" + "".join(f"{each * 1e3:15.1f}" for each in seconds), flush=True)


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in FORMULAS]:
        raise SystemExit(f"there is no formula {unknown[0]!r}; the formulas are {', '.join(FORMULAS)}")
    print(f"{'ms':24}" + "".join(f"{library:>15}" for library in LIBRARIES))
    spawn, firsts, bests = multiprocessing.get_context("spawn"), [], []
    with contextlib.ExitStack() as stack:
        processes = {library: stack.enter_context(ProcessPoolExecutor(1, spawn)) for library in LIBRARIES}
        for name in names or FORMULAS:
            first, best = measure(name, processes)
            show(name, best)
            firsts.append(first)
            bests.append(best)
    show("first call, median", [statistics.median(column) for column in zip(*firsts, strict=True)])
    over_numpy = statistics.geometric_mean(numpy / ours for ours, numpy, *_ in bests)
    over_best = statistics.geometric_mean(min(others) / ours for ours, *others in bests)
    print(f"In geometric mean ndx is {over_numpy:.1f}x NumPy, and {over_best:.2f}x the fastest of the others")


if __name__ == "__main__":
    main(sys.argv[1:])
