"""Operations on scalars and tiny arrays reuse dead results, which must never show."""

import itertools
import weakref

import numpy as np
import pytest

import ndx
from tests.support import sample


def outcome(function, operands):
    try:
        result = function(*operands)
    except (TypeError, ValueError, OverflowError) as error:
        return type(error)
    values = np.array(result)
    return result.dtype, result.shape, result.strides, result._is_scalar_value, repr(values.tolist())


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize("name", [name for name, f in ndx._core.ufuncs.items() if f.nin < 3])
def test_a_reused_result_is_what_the_general_path_gives(name, dtype):
    function, matrix = ndx._core.ufuncs[name], ndx.array(sample((3, 5), dtype))
    arrays = [
        matrix,
        matrix[1],
        matrix[2],
        matrix[1:2],
        matrix[0, 0],
        matrix[1, 1, ...],
        matrix.astype("int32"),
    ]
    for operands in itertools.product([*arrays, 3, -0.1, 2**24 + 1, 2**63, True], repeat=function.nin):
        with ndx.debug():  # which takes no short cut, and leaves spares behind
            want = outcome(function, operands)
        assert outcome(function, operands) == want, operands


def test_a_reused_result_has_no_past():
    x = ndx.ones(5)
    first = x + x
    first.name, uid, reference = "first", first.uid, weakref.ref(first)
    del first
    second = x + x
    assert (second.name, reference()) == (None, None) and second.uid != uid


def test_memory_in_use_is_not_reused():
    x = ndx.ones(5)
    kept = [(x + x)[1:], np.asarray(x + x), ndx.ones((5000, 5)) * (x + x)]
    for _ in range(20):
        assert (x * 7).tolist() == [7] * 5
    assert all((np.asarray(each) == 2).all() for each in kept)


def test_reused_results_have_owners_and_budgets():
    x = ndx.ones(5)
    spares = [x + x for _ in range(8)]
    spares.clear()
    before = ndx.memory()
    with ndx.Scope(limit=100) as scope:
        first, second = x + x, -x
        assert (first.manager, len(scope), scope.live_bytes) == (scope, 2, 80)
        with pytest.raises(ndx.BudgetError):
            x * 2
    assert first.is_released and second.is_released
    assert (ndx.memory().live_bytes, ndx.memory().arrays) == (before.live_bytes, before.arrays)

    manager = ndx.Manager()
    owned = manager.ones(5, dtype="float64")
    assert (x + owned).manager is manager
    manager.cap()
    with pytest.raises(RuntimeError, match="capped"):
        x + owned
    manager.close()
