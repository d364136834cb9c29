"""Lookups and selections by a mask are part of the pass, and a masked write cancels its selections."""

import numpy as np
import pytest

import ndx
from tests.support import DTYPES, assert_same, lay_out, sample, threads, tuned

SHAPE = 120, 101
LAYOUTS = ["c", "fortran", "strided", "reversed", "pending", "unaligned", "borrowed"]


def steps_of(x):
    return [" ".join(each.steps) for each in ndx.explain(x).passes]


def positions(length, dtype="int64", seed=0):
    low = -length if np.dtype(dtype).kind == "i" else 0
    return np.random.default_rng(seed).integers(low, length, SHAPE).astype(dtype)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", ["int8", "uint8", "int16", "uint32", "int64", "uint64"])
def test_a_lookup_gives_numpys_items(kind, layout):
    for dtype in "bool", "float16", "float32", "int64", "complex128":
        (table, a), (index, i) = lay_out(sample(100, dtype), layout), lay_out(positions(100, kind), layout)
        assert_same(table[index], a[i])
        assert_same(
            ndx.where(index > 3, table[index], table[index[:, :1]]).T[::2],
            np.where(i > 3, a[i], a[i[:, :1]]).T[::2],
        )


def test_a_lookup_is_a_step_of_its_formula():
    a, i, j = sample((30, 40)), positions(30), positions(40, seed=1)
    table, rows, columns = map(ndx.array, (a, i, j))
    ndx.wait(table, rows, columns)
    result = table[rows, columns] * 2 + ndx.take(table, rows + 1)
    (steps,) = steps_of(result)
    assert steps.count("lookup(") == 2
    assert_same(result, a[i, j] * 2 + np.take(a, i + 1))


@pytest.mark.parametrize(
    "bounded",
    [
        lambda xp, i: i,
        lambda xp, i: i % 51,
        lambda xp, i: i % -52,
        lambda xp, i: i & 63,
        lambda xp, i: i & -2,
        lambda xp, i: xp.clip(i, -51, 49),
        lambda xp, i: xp.clip(i, 0, 50),
        lambda xp, i: xp.where(i > 0, 3, i),
        lambda xp, i: xp.minimum(i, 7),
        lambda xp, i: xp.minimum(i.astype("int8").astype("uint16"), 50),
        lambda xp, i: (i % 50).view("uint8").astype("int8") - 51,
        lambda xp, i: xp.arange(20_000),
    ],
)
def test_a_position_out_of_range_raises_at_the_call(bounded):
    i, a = positions(1000), sample(50)
    with pytest.raises(IndexError) as theirs:
        a[bounded(np, i)]
    with pytest.raises(IndexError, match=str(theirs.value)):
        ndx.array(a)[bounded(ndx, ndx.array(i))]


@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_what_one_lookup_has_checked_excuses_no_other(dtype):
    table, index = ndx.array(sample(100)), ndx.array(positions(100, dtype))
    pending = [table[index]]
    for wrong in (
        lambda: table[:99][index],
        lambda: table[index + 1],
        lambda: table[index - 1],
        lambda: table[-index],
    ):
        with pytest.raises(IndexError):
            wrong()
    index[3, 3] = 100
    with pytest.raises(IndexError):
        pending.append(table[index])


def test_a_lookup_reads_its_table_as_it_was():
    a, i = sample(20_000), np.random.default_rng(0).permutation(20_000)
    x, index = ndx.array(a), ndx.array(i)
    earlier = x[index]
    x[...] = x[index] + 1
    assert_same(earlier, a[i])
    assert_same(x, a[i] + 1)


@pytest.mark.parametrize("dtype", DTYPES)
def test_selections_are_packed_by_the_pass_that_computes_them(dtype):
    a, m, n = sample(SHAPE, dtype), sample(SHAPE, seed=1) > 0, sample(SHAPE, seed=2) > 3
    with threads(2), tuned(task_size=700, cost_scale=10**5):
        x = ndx.array(a.T).T + ndx.array(m)
        first, second = x[ndx.array(m)], x[ndx.array(n)]
        ndx.wait(first, second, x)
    assert_same(first, (a + m)[m])
    assert_same(second, (a + m)[n])


UPDATES = """
    z[m] = z[m] * z[m] + y[m]
    z[m] += 2 * y[m]
    z[m] *= z[m]
    z[m] = y[m]
    z[m] = z[::-1][m]
    z[m] = xp.where(y[m] > 0, z[m], y.max()) - xp.ones_like(z[m])
    z[z > 0] = z[z > 0] - y[z > 0]
    z[m] = z[m][::-1] + y[m]
    z[m] = z[m[::-1]] + 1
    z[m] = z.T[m.T] + 1
    z[m] = z[m] + xp.arange(int(m.sum())).astype(z.dtype)
    z[m] = z[m] - z[m].max()
    z[m] = (z + y)[m].astype("float64") * 3
    kept = z[m] + 1; z[m] = kept
    kept = z[m]; z[m] = kept * 2 + y[m]
    kept = z[m] + y[m]; z[m] = kept; z += 1; m[...] = False
    kept = z[m]; kept += 1; z[m] = kept; kept *= 2
    kept = z[m] * 2; y[m] = kept
    kept = z[m] + 1; z[...] = 0; z[m] = kept
    m[m] = z[m] > 0
"""


@pytest.mark.parametrize("source", UPDATES.strip().split("\n"), ids=str.strip)
def test_a_masked_write_of_selections_is_numpys(source):
    for layout in LAYOUTS:
        for dtype in "float32", "int32":
            arrays = [sample(SHAPE, dtype), sample(SHAPE, dtype, 1), sample(SHAPE, seed=2) > 1]
            ours, theirs = ({"xp": xp} for xp in (ndx, np))
            for name, a in zip("zym", arrays, strict=True):
                ours[name], theirs[name] = lay_out(a, layout)
            exec(source.strip(), ours)
            exec(source.strip(), theirs)
            for name in theirs.keys() & {"z", "y", "m", "kept"}:
                assert_same(ours[name], theirs[name])


@pytest.mark.parametrize("source", ["z[m] = z[m] * z[m] + y[m]", "z[m] += y[m] - z[m]"])
def test_a_masked_write_of_selections_stores_nothing_else(source):
    arrays = {name: ndx.array(sample(100_000, seed=seed)) for seed, name in enumerate("zy")}
    arrays["m"] = arrays["z"] > 0
    ndx.wait(*arrays.values())
    with ndx.Scope(limit=1000):
        exec(source, arrays)


def test_a_write_of_the_wrong_number_of_selected_values_is_refused():
    z = ndx.array(a := sample(SHAPE))
    with pytest.raises(ValueError, match="cannot assign"):
        z[z > 0] = z[z > 1] * 2
    assert_same(z, a)
