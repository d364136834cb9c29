"""Ways to be sure that what a test calls is really fused.

pytest rewrites `assert`, so a function that holds one does not match its source, and runs as it is.
"""

import collections
import contextlib
import importlib.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import ndx
from ndx._core import fuse as core

N = 100_000


def large(seed=0, size=N):
    return np.random.default_rng(seed).uniform(0.5, 2, size)


@contextlib.contextmanager
def observed():
    """The observer's events, by kind."""
    events = collections.defaultdict(list)
    core.observe(lambda kind, *details: events[kind].append(details), False)
    try:
        yield events
    finally:
        core.observe(None, False)


@contextlib.contextmanager
def on_the_engine():
    """Fails unless the engine takes some work, and all that is followed is rewritten."""
    with observed() as events:
        yield events
    assert not events["original"] and events["fused"], dict(events)


def fused_call(function, *args, **kwargs):
    with on_the_engine():
        return ndx.fuse(function)(*args, **kwargs)


def load(folder, source, name="model"):
    """A module from a file of its own, with `np` and `ndx`."""
    path = Path(folder, f"{name}.py")
    path.write_text(textwrap.dedent(source), encoding="utf-8")
    module = importlib.util.module_from_spec(importlib.util.spec_from_file_location(name, path))
    module.np, module.ndx = np, ndx
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    return module


def run_script(folder, source, *options):
    """What a script prints in a process of its own, where it must end well and in silence."""
    path = Path(folder, "script.py")
    path.write_text("import os, sys, numpy as np, ndx\n" + textwrap.dedent(source), encoding="utf-8")
    places = [str(Path(ndx.__file__).parents[1]), str(Path(__file__).parents[2])]
    done = subprocess.run(
        [sys.executable, *options, str(path)],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(places)},
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
