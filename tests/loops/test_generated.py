"""A quick, seeded part of tests/loops/generated.py."""

import operator

import pytest

from ndx._fuse.loops import numbers

from . import generated


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_generated_loops_do_the_same_compiled(first):
    generated.tally.clear()
    for seed in range(first, first + 50):
        assert not (found := generated.difference(seed)), found
    assert generated.tally["left_to_python"] < generated.tally["steps"] / 5


def test_a_wrong_instruction_is_noticed(monkeypatch):
    monkeypatch.setitem(numbers._OF_FLOATS, operator.sub, "add")
    assert any(map(generated.difference, range(200)))
