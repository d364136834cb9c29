"""Small products and gathers of rows are steps of the formula that follows, and keep their bits."""

import numpy as np
import pytest

import ndx
from tests.engine.test_writes import SETTINGS
from tests.support import assert_same, lay_out, sample, threads, tuned

PRODUCTS = [
    ((40_000, 3), (3,)),
    ((33_000, 37), (37,)),
    ((20,), (20, 33_001)),
    ((11_000, 9), (9, 3)),
    ((3000, 70), (70, 13)),
    ((11_001, 3, 3), (11_001, 3, 1)),
    ((2100, 4, 4), (2100, 4, 4)),
    ((300, 11, 20), (300, 20, 11)),
    ((7, 7), (700, 7, 7)),
    ((33_000, 1, 9), (33_000, 9, 1)),
    ((30, 40, 5, 9), (30, 40, 9, 6)),
]


@pytest.mark.parametrize("shapes", PRODUCTS)
def test_a_product_is_never_stored_for_a_formula(shapes):
    x, y = (ndx.array(sample(shape)) for shape in shapes)
    (only,) = ndx.explain(((x @ y) ** 2 + 1).sum()).passes
    assert only.bytes_written == 8 and only.bytes_read == x.nbytes + y.nbytes
    assert any("matmul" in step for step in only.steps)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shapes", PRODUCTS)
def test_a_product_has_the_same_bits_however_it_is_read(shapes, dtype):
    def uses(x, y):
        yield x @ y
        yield (x @ y) * 2 + 1
        yield (x @ y).sum(axis=0)
        yield (x @ y).T[::-1] + 1
        yield ndx.roll(x @ y, 1, 0) + x @ y
        yield (z := x @ y + 1) - z.max(axis=-1, keepdims=True)

    for k, layouts in enumerate([("c", "c"), ("fortran", "c"), ("strided", "fortran"), ("c", "reversed")]):
        (x, a), (y, b) = (
            lay_out(sample(s, dtype), layout) for s, layout in zip(shapes, layouts, strict=True)
        )
        with ndx.eager():
            wanted = list(uses(x, y))
        assert_same(wanted[0], a @ b, atol=1000 * np.finfo(dtype).eps)
        with threads(SETTINGS[k % 3][0]), tuned(**SETTINGS[k % 3][1]):
            for got, want in zip(uses(x, y), wanted, strict=True):
                assert_same(got, want)


def test_a_product_that_is_held_is_computed_once():
    x, y = ndx.array(sample((40_000, 9))), ndx.array(sample(9))
    held = x @ y + 1
    ndx.wait(held.sum())
    assert not held.is_pending


def test_a_write_does_not_reach_a_product_of_its_target():
    a, b = sample((20_000, 3), "int8").astype(float), sample((3, 3), "int8").astype(float)
    outcomes = []
    for xp in np, ndx:
        x, y = xp.array(a), xp.array(b)
        x[::-1] = x @ y + 1
        held = x @ y
        y[0], x[5] = 0, 0
        outcomes.append(np.array([x, held]))
    assert np.array_equal(*outcomes)


@pytest.mark.parametrize(("count", "thresholds"), SETTINGS)
@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
@pytest.mark.parametrize("row", [(2,), (3,), (1, 17), (5, 7), (3001,)])
def test_rows_are_gathered_by_the_formula(row, dtype, count, thresholds):
    a = sample((100, *row), dtype)
    index = np.random.default_rng(0).integers(-50, 50, (2, 20_000 // np.prod(row)), np.int32)
    table, positions = ndx.array(a)[::-2], ndx.array(index)
    with threads(count), tuned(**thresholds):
        alone, fused = table[positions], table[positions] + 1
        assert len(ndx.explain(fused).passes) == 1 and "rows" in ndx.explain(fused)
        assert_same(fused, a[::-2][index] + 1)
        table[...], positions[1, -1] = 0, 50
        assert_same(alone, a[::-2][index])
        with pytest.raises(IndexError, match="index 50 is out of bounds for axis 0 with size 50"):
            table[positions]
