"""The uniform draws that ndx makes itself: NumPy's numbers, and NumPy's state after them."""

import numpy as np
import pytest

import ndx
from tests.fuse.support import load, observed
from tests.support import assert_same, threads

N = 20_000
CALLS = {
    "doubles": lambda g: g.random(N + 1),
    "shaped": lambda g: g.random((7, N // 4, 3)),
    "even floats": lambda g: g.random(N, np.float32),
    "odd floats": lambda g: g.random(size=N + 3, dtype="float32"),
    "scaled": lambda g: g.uniform(-2, 0.3, (N, 2)),
    "one float": lambda g: g.random(1, np.float32),
    "normal": lambda g: g.normal(size=3),
    "integers": lambda g: g.integers(9, size=3, dtype=np.int32),
}


@pytest.mark.parametrize("bits", ["PCG64", "MT19937", "PCG64DXSM", "Philox"])
def test_any_sequence_of_draws_follows_numpys_stream(bits):
    ours, theirs = (
        ndx.random.Generator(getattr(np.random, bits)(7)),
        np.random.Generator(getattr(np.random, bits)(7)),
    )
    drawn = []
    for name in np.random.default_rng(0).choice(list(CALLS), 60):
        drawn.append((CALLS[name](ours), CALLS[name](theirs)))
        np.testing.assert_equal(ours.bit_generator.state, theirs.bit_generator.state)
    for got, want in reversed(drawn):
        assert_same(got, want)


def test_the_older_generator_keeps_its_spare_normal():
    ours, theirs = ndx.random.RandomState(3), np.random.RandomState(3)
    for call in (
        lambda g: g.randn(1),
        lambda g: g.rand(N, 2),
        lambda g: g.randint(9, size=1, dtype=np.int32),
        lambda g: g.random_sample(624 * 40),
        lambda g: g.uniform(1, 4, 300_001),
        lambda g: g.randn(1),
    ):
        assert_same(call(ours), call(theirs))
        np.testing.assert_equal([np.asarray(x) for x in ours.get_state()], theirs.get_state())


VIEWS = [
    lambda x: x[::-1],
    lambda x: x[:, 0],
    lambda x: x[1::3, 1:],
    lambda x: x[::700, ::2] + x[0, :1],
    lambda x: x[::-1, ::-2],
    lambda x: x.T.copy(),
    lambda x: x.reshape(100, -1).T.copy(),
    lambda x: x[:, 0] * x[:, 1] - x[:, 4],
    lambda x: x[5, 2] + x[:, :1] + x,
    lambda x: x.max(axis=1),
]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("view", range(len(VIEWS)))
def test_a_view_of_pending_draws(dtype, view):
    x = ndx.random.default_rng(1).random((N, 5), dtype)
    assert x.is_pending
    with threads(3):
        assert_same(VIEWS[view](x) * 2, VIEWS[view](np.random.default_rng(1).random((N, 5), dtype)) * 2)


def test_far_into_the_stream():
    far, ours, theirs = 2**40 + 12_345, ndx.random.default_rng(2), np.random.default_rng(2)
    theirs.bit_generator.advance(far)
    assert_same(ours.random(far + N)[far:] + 0, theirs.random(N))
    assert ours.random() == theirs.random()


def test_draws_in_a_formula_take_no_memory():
    ours, theirs = ndx.random.default_rng(5), np.random.default_rng(5)
    with ndx.Scope(limit="100KB"):
        inside = (ours.random(10**6) ** 2 + ours.uniform(-1, 1, 10**6) ** 2 < 1).sum()
        plan = ndx.explain(inside)
        assert len(plan.passes) == 1 and plan.count("draw(") == 2 and "complex" not in plan
        assert inside == (theirs.random(10**6) ** 2 + theirs.uniform(-1, 1, 10**6) ** 2 < 1).sum()


@pytest.mark.parametrize(
    "call",
    [
        lambda g: g.uniform(2, 1, N),
        lambda g: g.uniform(0, np.inf, N),
        lambda g: g.uniform(-1e308, 1e308, N),
        lambda g: g.random((N, -1)),
        lambda g: g.random(N, int),
        lambda g: g.random(N * 1.0),
    ],
)
def test_what_numpy_refuses_leaves_the_generator_alone(call):
    ours = ndx.random.default_rng(0)
    with pytest.raises((TypeError, ValueError, OverflowError)):
        call(ours)
    assert ours.random() == np.random.default_rng(0).random()


def test_under_fuse_numpys_own_generators_join_the_pass(tmp_path):
    source = """
        def pi(rng, n):
            x = rng.random(n)
            y = rng.uniform(-1, high=1, size=n)
            jitter = rng.normal(size=n) * np.random.rand(n)
            return (x * x + y * y + jitter < 1).sum(), y, rng.random(), np.random.random(3)
    """
    pi, results = load(tmp_path, source).pi, []
    for function in pi, ndx.fuse(pi):
        np.random.seed(4)
        with observed() as events:
            results.append(function(np.random.default_rng(8), 100_000))
    np.testing.assert_equal(*results)
    assert results[1][1].flags.owndata
    assert {"random", "uniform", "rand"} <= {name for name, _ in events["fused"]}
    assert not {"unknown call", "attribute"} & {reason for reason, *_ in events["pass"]}
    with ndx.check():
        np.random.seed(4)
        np.testing.assert_equal(function(np.random.default_rng(8), 100_000), results[0])
