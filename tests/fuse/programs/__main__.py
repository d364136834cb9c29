"""Checks random programs under fuse, and prints each that fails, cut down to what matters."""

import argparse
import faulthandler
import itertools
import signal
import sys
import time

from .checks import Mismatch, check, tally
from .shrinking import shrunk
from .writing import program_for


class Endless(BaseException):
    """Cutting a program down may take the end out of a loop."""


def give_up(*_):
    raise Endless


def failure(source, seed, seconds):
    """What is wrong with a program, if anything. The first line says what kind of fault it is."""
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.1)
    try:
        check(source, seed)
    except Mismatch as error:
        return str(error)
    except (Exception, Endless) as error:
        return f"{type(error).__name__}\n{error}"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return None


def report(source, seed, fault):
    counts, kind = tally.copy(), fault.partition("\n")[0]
    if kind != "Endless":
        source = shrunk(source, lambda shorter: (failure(shorter, seed, 1) or "").partition("\n")[0] == kind)
        fault = failure(source, seed, 30) or fault
    print(f"Seed {seed}: {fault}\n{source}", flush=True)
    tally.clear()
    tally.update(counts)


def main():
    parser = argparse.ArgumentParser("python -m tests.fuse.programs", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--seconds", type=float, default=0, help="of processor time; 0 checks one program")
    options = parser.parse_args()
    faulthandler.enable()
    signal.signal(signal.SIGVTALRM, give_up)
    started, faults = time.process_time(), 0
    for seed in itertools.count(options.seed):
        print(seed, end="\r", file=sys.stderr, flush=True)  # so that a crash can be repeated
        source = program_for(seed)
        if fault := failure(source, seed, 30):
            faults += 1
            report(source, seed, fault)
        if (seconds := time.process_time() - started) >= options.seconds:
            break
    counts = ", ".join(f"{count} {what}" for what, count in tally.items())
    print(f"Seeds {options.seed} to {seed} in {seconds:.0f} s: {faults} failed; {counts}")
    return faults > 0


sys.exit(main())
