"""Lets the tests run on NumPy 1.26, although their reference is NumPy 2. On NumPy 2 this does nothing.

A test is skipped there if its own code asks for a function that 1.26 lacks, or if it is marked
`@pytest.mark.numpy2("what differs")`. Keywords narrow the mark to some parameters: `name=["sign", "floor"]`.
"""

import traceback
from pathlib import Path

import numpy as np
import pytest

from tests.support import NUMPY_2

RENAMED = {
    **{"a" + name: "arc" + name for name in ["sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh"]},
    "bitwise_invert": "invert",
    "bitwise_left_shift": "left_shift",
    "bitwise_right_shift": "right_shift",
    "concat": "concatenate",
    "permute_dims": "transpose",
    "pow": "power",
}

if not NUMPY_2:
    np._set_promotion_state("weak")  # NumPy 2's rules, which 1.26 has as an option
    for new, old in RENAMED.items():
        setattr(np, new, getattr(np, old))

    def pytest_runtest_setup(item):
        for mark in item.iter_markers("numpy2"):
            if all(item.callspec.params[name] in values for name, values in mark.kwargs.items()):
                pytest.skip(f"needs NumPy 2: {mark.args[0]}")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call():
        try:
            return (yield)
        except AttributeError as error:
            files = [Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__)]
            asker = next(file for file in reversed(files) if Path(np.__file__).parent not in file.parents)
            if any(error.obj is m for m in (np, np.linalg)) and Path(__file__).parent in asker.parents:
                pytest.skip(f"needs NumPy 2: {error.obj.__name__}.{error.name}")
            raise
