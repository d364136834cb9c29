"""Measures the float32 kernels of one argument on all 2^32 inputs: python -m tools.sweep [NAME ...]"""

from __future__ import annotations

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import compiler

# Only the reference and the comparison get these. The kernels are the objects of the release build.
QUICK = ["-O3", "-march=native", "-fno-trapping-math"]


def build() -> Path:
    program = compiler.folder("") / "sweep"
    units = [unit for unit in compiler.units() if unit.source.parts[1] != "python"]
    compiler.compile_stale(units)
    archive = program.with_suffix(".a")  # so that the linker takes only what the kernels need
    archive.unlink(missing_ok=True)
    compiler.run(["ar", "rcs", str(archive), *(str(unit.output) for unit in units)])
    inputs = ["tools/sweep.c", str(archive), "-lm"]
    compiler.run([*compiler.compiler(), *compiler.FLAGS, *QUICK, *inputs, "-o", str(program)])
    return program


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the functions to measure (default: all)")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take one in N blocks of inputs")
    options = parser.parse_args()

    program = build()
    known = subprocess.check_output([program], text=True).split()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no sweep for {', '.join(unknown)}; choose from {', '.join(known)}")
    commands = [[str(program), name, str(options.every)] for name in options.names or known]
    with ThreadPoolExecutor(compiler.jobs()) as pool:
        return any(list(pool.map(subprocess.call, commands)))


if __name__ == "__main__":
    sys.exit(main())
