"""Checks one random program after another, and prints each that fails, cut down to what matters."""

import argparse
import faulthandler
import itertools
import sys
import time

from .checks import check, program_for, tally


def failure(program, seed):
    """What is wrong with a program, if anything."""
    try:
        check(program, seed)
    except Exception as error:
        return "\n".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", [])])
    return None


def kind_of(fault):
    """The start of its first line, and of its last, which names the statement."""
    lines = fault.splitlines()
    return lines[0][:40], lines[-1].partition(":")[0] if "wrong gradient" not in fault else ""


def shrunk(program, seed, fault):
    """Drops runs of statements, ever shorter, while the same kind of fault remains."""
    counts = tally.copy()
    for width in (8, 4, 2, 1, 1):
        for start in reversed(range(0, len(program), width)):
            shorter = program[:start] + program[start + width :]
            found = failure(shorter, seed)
            if found and kind_of(found) == kind_of(fault):
                program, fault = shorter, found
    tally.clear()
    tally.update(counts)
    return program, fault


def main():
    parser = argparse.ArgumentParser("python -m tests.robustness.programs", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--seconds", type=float, default=0, help="of processor time; 0 checks one program")
    options = parser.parse_args()
    faulthandler.enable()
    started, faults = time.process_time(), 0
    for seed in itertools.count(options.seed):
        print(seed, end="\r", file=sys.stderr, flush=True)  # so that a crash can be repeated
        program = program_for(seed)
        if fault := failure(program, seed):
            faults += 1
            program, fault = shrunk(program, seed, fault)
            print(f"Seed {seed}: {fault}", *program, sep="\n    ", end="\n\n", flush=True)
        if (seconds := time.process_time() - started) >= options.seconds:
            break
    counts = ", ".join(f"{count} {what}" for what, count in tally.items())
    print(f"Seeds {options.seed} to {seed} in {seconds:.0f} s: {faults} failed; {counts}")
    return faults > 0


sys.exit(main())
