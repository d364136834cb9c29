"""Times NumPy code as it is and fused: the cases of unchanged.py, and the script in reaction/.

python benchmarks/fusing.py [NAME ...]
"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from timing import race
from unchanged import CASES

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


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in MEASURES]:
        raise SystemExit(f"there is no case {unknown[0]!r}; the cases are {', '.join(MEASURES)}")
    print(f"{'ms':22}{'NumPy':>11}{'fused':>11}")
    for name in names or MEASURES:
        print(f"{name:22}", end="", flush=True)
        numpy, fused = MEASURES[name]()
        print(f"{numpy * 1e3:11.4g}{fused * 1e3:11.4g}{numpy / fused:8.2f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
