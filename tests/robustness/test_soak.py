"""A short soak, in a process of its own so that all it counts is its own."""

import os
import sys

import pytest

from tests.support import run_python


@pytest.mark.skipif(sys.platform != "linux", reason="reads the resident size from /proc")
def test_mixed_operations_on_four_threads_are_right_and_leak_nothing():
    unbounded = "soak.SLACK['resident kB'] = 10**9" * ("NDX_SANITIZE" in os.environ)  # they reuse no memory
    run_python(f"from tests.robustness import soak\n{unbounded}\nsoak.soak(10_000)")
