"""Times NumPy code as it is and fused: the cases of unchanged.py, and the script in reaction/.
The case `rewriting` times the rewriter itself.

python benchmarks/fusing.py [NAME ...]
"""

import inspect
import os
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from timing import race
from unchanged import CASES, ShallowWater

import ndx

SCRIPT = Path(__file__).parent / "reaction" / "simulate.py"

# The script as one cell of an IPython session, after the cells given as arguments.
SESSION = f"""
import sys
from IPython.core.interactiveshell import InteractiveShell
shell, cells, sys.argv[1:] = InteractiveShell.instance(), sys.argv[1:], []
sys.path.insert(0, {str(SCRIPT.parent)!r})
for cell in [*cells, {SCRIPT.read_text()!r}]:
    shell.run_cell(cell).raise_error()
"""

# The call of `step` fails at its first line, once it has been rewritten.
FIRST_CALLS = """
import contextlib, time, numpy as np, ndx

{page}

def nothing(x):
    pass

for function in nothing, step:
    start = time.perf_counter()
    with contextlib.suppress(AttributeError):
        ndx.fuse(function)(None)
    print(time.perf_counter() - start)
"""


def function_times(name: str) -> list[float]:
    function, use = CASES[name]
    fused = ndx.fuse(function)
    np.testing.assert_allclose(flat(use(fused)), flat(use(function)), rtol=1e-9, atol=1e-12)
    return race(lambda: use(function), lambda: use(fused), rounds=5, seconds=0.1)


def flat(result: object) -> np.ndarray:
    return np.concatenate([np.ravel(part) for part in (result if isinstance(result, tuple) else [result])])


def script_times(*commands: list[str]) -> list[float]:
    """The best time that the script reports under each command, once they are seen to print the same."""
    best, printed = [float("inf")] * len(commands), set()
    for _ in range(3):
        for k, command in enumerate(commands):
            output = subprocess.check_output([sys.executable, *command], text=True)
            results, _, seconds = output.rpartition("seconds")
            printed.add(results)
            best[k] = min(best[k], float(seconds))
    if len(printed) > 1:
        raise SystemExit(f"ndx and NumPy disagree: {printed}")
    return best


MEASURES: dict[str, Callable[[], list[float]]] = {
    **{name: partial(function_times, name) for name in CASES},
    "script_runner": partial(script_times, [str(SCRIPT)], ["-m", "ndx", "run", str(SCRIPT)]),
    "script_ipython": partial(script_times, ["-c", SESSION], ["-c", SESSION, "%load_ext ndx", "%ndx on"]),
}


def rewriting_times() -> list[float]:
    """The first fused call in a process, and then the first of a function that fills a page."""
    page = textwrap.dedent(inspect.getsource(ShallowWater.step)).splitlines()
    page += page[1:]
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "page.py")
        script.write_text(FIRST_CALLS.format(page="\n".join(page)))
        cached = [sys.executable, "-X", f"pycache_prefix={folder}", str(script)]
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        runs = [subprocess.check_output(cached, env=environment).split() for _ in range(6)]
    return [min(map(float, column)) for column in zip(*runs, strict=True)]


def main(names: list[str]) -> None:
    known = [*MEASURES, "rewriting"]
    if unknown := [name for name in names if name not in known]:
        raise SystemExit(f"there is no case {unknown[0]!r}; the cases are {', '.join(known)}")
    print(f"{'ms':22}{'NumPy':>11}{'fused':>11}")
    for name in names or known:
        if name == "rewriting":
            for title, seconds in zip(
                ["loading the rewriter", "rewriting a page"], rewriting_times(), strict=True
            ):
                print(f"{title:33}{seconds * 1e3:11.4g}")
            continue
        print(f"{name:22}", end="", flush=True)
        numpy, fused = MEASURES[name]()
        print(f"{numpy * 1e3:11.4g}{fused * 1e3:11.4g}{numpy / fused:8.2f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
