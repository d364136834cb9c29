"""Histograms and files take a large formula a part at a time."""

import numpy as np
import pytest

import ndx
from tests.support import assert_same, sample, threads

A, B = sample((1500, 1), seed=1), sample(1400, seed=2)
SOURCES = {
    "broadcast": lambda xp: xp.array(A) * xp.array(B) + 1,
    "transposed": lambda xp: (xp.array(A) - xp.array(B)).T,
    "long rows": lambda xp: xp.arange(2_100_000.0).reshape(3, -1) / 1e5 - 7,
    "drawn": lambda xp: xp.random.default_rng(0).uniform(-9, 9, 2_000_003),
}
BUDGET = "9MB"  # each of those has over 16


def compare(got, want, **tolerance):
    for ours, theirs in zip(got, want, strict=True):
        assert_same(ours, theirs, **tolerance)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    "options", [(), (300, (-2, 5)), ([-3, 0, 0.1, 7],), (np.linspace(-4, 4, 33),)], ids=len
)
def test_a_histogram_of_more_than_the_budget(source, options):
    with ndx.Scope(limit=BUDGET):
        compare(ndx.histogram(SOURCES[source](ndx), *options), np.histogram(SOURCES[source](np), *options))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float16", "float32", "float64"])
def test_values_on_and_beside_every_edge(dtype):
    for bins, span in [(7, (0, 100)), (256, (0, 256)), (1000, (-3.3, 71.9)), (3, (1, 4))]:
        if dtype == "float16" and bins == 1000:
            continue  # its edges would coincide
        edges = np.histogram_bin_edges(np.zeros(1, dtype), bins, span)
        near = np.concatenate([edges, np.nextafter(edges, 999), np.nextafter(edges, -999)])
        values = np.append(near, [np.nan, np.inf, -np.inf] if "float" in dtype else 0).astype(dtype)
        a = np.resize(values, 70_000)
        assert_same(ndx.histogram(ndx.array(a), bins, span)[0], np.histogram(a[a == a], edges)[0])


def test_weights_give_the_same_bits_however_they_come():
    a = SOURCES["drawn"](np)
    with ndx.Scope(limit=BUDGET), threads(3):
        x = SOURCES["drawn"](ndx)
        streamed = np.array(ndx.histogram(x, 50, (-9, 9), weights=x * x)[0])
    with threads(1):
        assert_same(ndx.histogram(a, 50, (-9, 9), weights=a * a)[0], streamed)
    np.testing.assert_allclose(streamed, np.histogram(a, 50, (-9, 9), weights=a * a)[0], rtol=1e-12)


def test_two_dimensions_and_plain_counts():
    x, a = SOURCES["drawn"](ndx), SOURCES["drawn"](np)
    with ndx.Scope(limit=BUDGET), threads(2):
        compare(ndx.histogram2d(x, x * x, (9, 40)), np.histogram2d(a, a * a, (9, 40)))
        assert_same(ndx.bincount((x * x).astype("uint8")), np.bincount((a * a).astype("uint8")))
        assert_same(ndx.bincount((x * x * 99).astype(int), x), np.bincount((a * a * 99).astype(int), a))


@pytest.mark.parametrize("source", SOURCES)
def test_saving_more_than_the_budget(source, tmp_path):
    want = SOURCES[source](np)
    with ndx.Scope(limit="4MB"):
        x = SOURCES[source](ndx)
        ndx.save(tmp_path / "x.npy", x)
        ndx.savez(tmp_path / "x.npz", x=x, small=x[:2])
        ndx.save_safetensors(tmp_path / "x.safetensors", {"x": x})
    np.save(tmp_path / "theirs.npy", want)
    assert (tmp_path / "x.npy").read_bytes() == (tmp_path / "theirs.npy").read_bytes()
    with np.load(tmp_path / "x.npz") as archive:
        assert np.array_equal(archive["x"], want) and np.array_equal(archive["small"], want[:2])
    assert_same(ndx.load(tmp_path / "x.safetensors")["x"], want)


def test_a_formula_of_a_mapped_file(tmp_path):
    a = SOURCES["drawn"](np)
    np.save(tmp_path / "in.npy", a)
    with ndx.Scope(limit=BUDGET):
        x = abs(ndx.load(tmp_path / "in.npy", mmap_mode="r") * 2)
        compare(ndx.histogram(x, 20), np.histogram(abs(a * 2), 20))
        ndx.save(tmp_path / "out.npy", x)
    assert np.array_equal(np.load(tmp_path / "out.npy"), abs(a * 2))
