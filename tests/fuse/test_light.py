"""Light code calls the originals of functions that it would not change, and no bit shows it."""

import sys

import numpy as np
import pytest

import ndx
from tests.fuse.support import large, load, observed

MODEL = """
    from math import exp

    def leaf(x):
        return {leaf}

    def descend(n, x):
        return descend(n - 1, x) if n else {leaf}

    def drive(callee, values):
        results = []
        for value in values:
            results.append(callee(*value))
        return results
"""


class Spy:
    """An operand that tells which code adds to it."""

    def __add__(self, other):
        return sys._getframe(1).f_code


@pytest.mark.parametrize(("name", "first"), [("leaf", ()), ("descend", (3,))])
def test_small_work_runs_in_the_original(name, first, tmp_path):
    model = load(tmp_path, MODEL.format(leaf="x + exp(0)"))
    callee = getattr(model, name)
    codes = ndx.fuse(model.drive)(callee, [(*first, Spy())] * 5000)
    assert codes[0] is not callee.__code__ and callee.__code__ in codes


def test_large_work_is_fused_again(tmp_path):
    model = load(tmp_path, MODEL.format(leaf="x * 2 + x * x - 1"))
    with observed() as events:
        ndx.fuse(model.drive)(model.leaf, [(1.0,)] * 5000 + [(large(size=500_000),)] * 100)
    assert events["fused"]


@pytest.mark.parametrize("leaf", ["exp(x)", "np.exp(x)", "x**1.5", "abs(x * (1 + 1j))", "1.5**x"])
@pytest.mark.parametrize(("name", "first"), [("leaf", ()), ("descend", (3,))])
def test_what_has_bits_of_its_own_reaches_the_engine_at_once(leaf, name, first, tmp_path):
    model = load(tmp_path, MODEL.format(leaf=leaf))
    drive, callee = ndx.fuse(model.drive), getattr(model, name)
    drive(callee, [(*first, 1.0)] * 5000)
    model.exp = np.exp
    with observed() as events:
        drive(callee, [(*first, 1.0)] * 5000 + [(*first, large())])
    assert {"exp", "pow", "abs"} & {name for name, _ in events["fused"]}
