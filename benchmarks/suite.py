"""Times the programs of NPBench as they are, fused, and in its own ports to Numba, and draws the chart.

python benchmarks/suite.py CHECKOUT [NAME ...]

CHECKOUT is a clone of https://github.com/spcl/npbench. With no names, the README's chart is drawn again.
"""

import json
import multiprocessing
import runpy
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import chart
import numpy as np

import ndx

PRESET, LEAST_CALLS, MOST_CALLS, SECONDS = "M", 4, 30, 0.3
CHART = Path(__file__).parents[1] / "docs" / "npbench.svg"
# Its orbits magnify a change of one bit, in NumPy too, so only its first energies are compared.
CHAOTIC = "nbody"


class Program:
    def __init__(self, checkout: Path, name: str) -> None:
        self.about = json.loads((checkout / "bench_info" / f"{name}.json").read_bytes())["benchmark"]
        self.folder = checkout / "npbench" / "benchmarks" / self.about["relative_path"]
        self.values = dict(self.about["parameters"][PRESET])
        if start := self.about.get("init"):
            np.random.seed(0)
            [initialise] = self.versions("", start["func_name"])
            made, names = initialise(*map(self.values.get, start["input_args"])), start["output_args"]
            self.values |= zip(names, made if names[1:] else [made], strict=True)

    def versions(self, suffix: str, function: str = "") -> list[Callable[..., Any]]:
        paths = sorted(self.folder.glob(f"{self.about['module_name']}{suffix}.py"))
        return [runpy.run_path(str(path))[function or self.about["func_name"]] for path in paths]

    def best_time(self, function: Callable[..., Any]) -> tuple[float, list[Any]]:
        """In seconds, with what it returns and its arrays afterwards."""
        times: list[float] = []
        while len(times) < LEAST_CALLS or (len(times) < MOST_CALLS and sum(times[1:]) < SECONDS):
            arrays = {name: np.copy(self.values[name]) for name in self.about["array_args"]}
            args = [(self.values | arrays)[name] for name in self.about["input_args"]]
            start = time.perf_counter()
            result = function(*args)
            times.append(time.perf_counter() - start)
        results = list(result) if isinstance(result, tuple) else [result] * (result is not None)
        return min(times), [*results, *arrays.values()]


def measure(checkout: Path, name: str, peer: str) -> tuple[float, list[Any]]:
    program = Program(checkout, name)
    if peer != "Numba":
        [function] = program.versions("_numpy")
        return program.best_time(ndx.fuse(function) if peer == "ndx" else function)
    times = []
    for version in program.versions("_numba_n*"):
        with suppress(Exception):  # Numba refuses some of them
            times.append(program.best_time(version)[0])
    return min(times, default=0), []


def in_a_process(*args: Any) -> tuple[float, list[Any]]:
    """So that no library's threads spin beside another's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *args).result()


def check(name: str, results: list[Any], wanted: list[Any]) -> None:
    """By the suite's own rule."""
    pairs = list(zip(results, wanted, strict=True))
    for got, want in [(a[:50], b[:50]) for a, b in pairs[:2]] if name == CHAOTIC else pairs:
        if not np.allclose(want, got, equal_nan=True) and not (
            np.linalg.norm(want - got) < 1e-5 * np.linalg.norm(want)
        ):
            raise SystemExit(f"{name}: fused, it gives another result")


def draw(ratios: dict[str, dict[str, float]]) -> None:
    series = {f"{peer}, {geometric_mean(each.values()):.1f}x": each for peer, each in ratios.items()}
    title = f"NPBench on {ndx.get_num_threads()} cores: times faster than NumPy"
    CHART.write_text(chart.bar_chart(title, series), encoding="utf-8")


def main(checkout: Path, names: list[str]) -> None:
    fused: dict[str, float] = {}
    ported: dict[str, float] = {}
    print(f"{'ms':26}{'NumPy':>10}{'fused':>10}{'Numba':>10}")
    for name in names or sorted(path.stem for path in (checkout / "bench_info").glob("*.json")):
        (plain, wanted), (ours, results), (theirs, _) = (
            in_a_process(checkout, name, peer) for peer in ("NumPy", "ndx", "Numba")
        )
        check(name, results, wanted)
        print(f"{name:26}" + "".join(f"{t * 1e3 or np.nan:10.2f}" for t in (plain, ours, theirs)), flush=True)
        fused[name] = plain / ours
        ported |= {name: plain / theirs} if theirs else {}
    print(f"Fused: {geometric_mean(fused.values()):.2f}x NumPy in geometric mean")
    if ported:
        print(
            f"and {geometric_mean(fused[k] / ported[k] for k in ported):.2f}x Numba on {len(ported)} programs"
        )
    if not names:
        draw({"Unchanged, under ndx.fuse": fused, "Ported to Numba": ported})


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:]) if sys.argv[1:] else sys.exit(__doc__)
