"""What the tests of gradients share."""

import numpy as np
import pytest

import ndx

SIZES = pytest.mark.parametrize("n", [5, 40_000])


def leaf(values, dtype=None):
    x = ndx.array(values, dtype=dtype)
    x.attach_gradient()
    return x


def gradient_of(function, values):
    x = leaf(values)
    with ndx.GradientCollector() as collector:
        collector.backward(function(x))
    return np.asarray(x.grad)
