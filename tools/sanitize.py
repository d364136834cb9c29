"""Runs the tests under sanitizers: `python -m tools.sanitize address,undefined [pytest's arguments]`.

The package and its tests are copied beside the sanitized objects, so the module in ndx/ stays as it is.
The first report ends the run. NDX_ISA chooses the kernels, both to sanitize and to run.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from . import compiler, openblas

# The interpreter does not free all that it holds at exit, and a request too large must give a MemoryError.
# Paddle mixes up C++'s two kinds of delete; ndx uses neither.
OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:detect_stack_use_after_return=1"
    ":alloc_dealloc_mismatch=0",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    # OpenBLAS and NumPy synchronise in ways that the sanitizer cannot see, and a forked child starts a pool.
    "TSAN_OPTIONS": "halt_on_error=1:allocator_may_return_null=1:ignore_noninstrumented_modules=1"
    ":die_after_fork=0",
}


def stage(sanitizers: str) -> Path:
    """A copy of what the tests read, around a sanitized module."""
    root = compiler.folder(sanitizers).resolve() / "checkout"
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(".", root, ignore=shutil.ignore_patterns(".*", "build", "dist", "lib", "*.so"))
    openblas.install(root / "ndx" / "lib")
    compiler.build(root / "ndx" / f"_core{sysconfig.get_config_var('EXT_SUFFIX')}", sanitizers)
    return root


def runtimes(sanitizers: str) -> list[str]:
    """What must be loaded before an interpreter that was built without sanitizers.

    The runtime looks for C++'s `throw` as it starts, and SciPy throws.
    """
    names = {"address": "libasan.so", "thread": "libtsan.so"}
    wanted = [names[name] for name in sanitizers.split(",") if name in names]
    paths = [
        subprocess.check_output([*compiler.compiler(), f"-print-file-name={name}"], text=True).strip()
        for name in [*wanted, "libstdc++.so.6"]
    ]
    if missing := [path for path in paths if not os.path.isabs(path)]:
        raise compiler.BuildError(f"the sanitizers need GCC on Linux, with {' and '.join(missing)}")
    return paths


def main(sanitizers: str, *arguments: str) -> int:
    preload = runtimes(sanitizers)
    root = stage(sanitizers)
    environment = os.environ | {name: f"{value}:{os.getenv(name, '')}" for name, value in OPTIONS.items()}
    environment |= {"NDX_ISA": compiler.sanitized_isa()}
    environment["NDX_SANITIZE"] = sanitizers  # for the tests of the cache, which this build lacks
    environment |= {"LD_PRELOAD": " ".join(preload), "PYTHONMALLOC": "malloc", "PYTHONPATH": str(root)}
    # A report that pytest had captured would end with the process.
    command = [sys.executable, "-m", "pytest", "-q", "--capture=sys", *arguments]
    return subprocess.run(command, cwd=root, env=environment, check=False).returncode


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
    except compiler.BuildError as error:
        sys.exit(str(error))
