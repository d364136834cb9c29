"""Sizes and positions near overflow, and arrays of more than 2**31 elements."""

import itertools

import numpy as np
import pytest

import ndx


@pytest.mark.parametrize("position", [2**63, 2**64 - 1])
def test_a_lone_uint64_position_does_not_wrap(position):
    x = ndx.arange(3)
    for index in (position, np.uint64(position), ndx.array(position), ndx.array([position])[0]):
        with pytest.raises(IndexError):
            x[index]
        with pytest.raises(IndexError):
            x[index] = 7
    assert x.tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["less", "less_equal", "equal", "not_equal", "greater", "greater_equal"])
def test_two_python_integers_compare_exactly(name):
    numbers = [-(10**400), -(2**63) - 1, -(2**63), True, 2**64 - 1, 2**64, 2**64 + 1, 10**400]
    for x, y in itertools.product(numbers, repeat=2):
        assert getattr(ndx, name)(x, y).item() is getattr(np, name)(x, y, dtype=object)


def test_split_refuses_an_unequal_division_before_it_makes_pieces():
    with pytest.raises(ValueError, match="no equal division"):
        ndx.split(ndx.ones(3), 2**62)
