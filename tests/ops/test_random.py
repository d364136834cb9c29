import copy
import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest

import ndx
from tests.support import assert_same, tuned

# Parameters for each method that takes `size`.
PARAMETERS = {
    **dict.fromkeys(
        [
            "exponential",
            "gumbel",
            "laplace",
            "logistic",
            "lognormal",
            "normal",
            "poisson",
            "random",
            "rayleigh",
            "standard_cauchy",
            "standard_exponential",
            "standard_normal",
            "uniform",
            "random_sample",
            "tomaxint",
        ],
        (),
    ),
    **dict.fromkeys(
        ["chisquare", "pareto", "power", "standard_gamma", "standard_t", "weibull", "zipf"], (2.5,)
    ),
    **dict.fromkeys(["beta", "f", "gamma", "noncentral_chisquare", "vonmises", "wald"], (2.0, 3.0)),
    **dict.fromkeys(["geometric", "logseries"], (0.3,)),
    **dict.fromkeys(["binomial", "negative_binomial"], (9, 0.4)),
    **dict.fromkeys(["integers", "randint"], (3, 90)),
    "choice": (50,),
    "dirichlet": ([1.0, 2.0, 3.0],),
    "hypergeometric": (9, 7, 5),
    "multinomial": (20, [0.2, 0.3, 0.5]),
    "multivariate_hypergeometric": ([5, 6, 7], 4),
    "multivariate_normal": ([0.0, 1.0], [[2.0, 0.5], [0.5, 1.0]]),
    "noncentral_f": (3.0, 4.0, 2.0),
    "triangular": (0.0, 1.0, 3.0),
}


def twins(kind="default_rng"):
    return getattr(ndx.random, kind)(7), getattr(np.random, kind)(7)


def assert_drawn(got, want):
    if isinstance(want, np.ndarray | np.generic):
        assert_same(got, want)
        assert got._is_scalar_value == isinstance(want, np.generic)
    else:
        assert (type(got), got) == (type(want), want)


def check_distributions(ours, theirs):
    for name in filter(lambda name: hasattr(theirs, name), PARAMETERS):
        for size in (None, (), 0, 5, (2, 3)):
            want = getattr(theirs, name)(*PARAMETERS[name], size=size)
            assert_drawn(getattr(ours, name)(*PARAMETERS[name], size=size), want)


@pytest.mark.parametrize("kind", ["default_rng", "RandomState"])
def test_a_seed_gives_numpys_stream(kind):
    ours, theirs = twins(kind)
    check_distributions(ours, theirs)
    assert ours.bytes(9) == theirs.bytes(9)
    assert_same(ours.permutation(9), theirs.permutation(9))


def test_the_module_functions_share_numpys_global_state():
    ndx.random.seed(7)
    theirs = np.random.RandomState(7)
    assert np.random.rand() == theirs.rand()
    assert_same(ndx.random.rand(2, 3), theirs.rand(2, 3))
    assert_drawn(ndx.random.randn(), theirs.randn())
    assert_drawn(ndx.random.randint(5, size=3, dtype="int8"), theirs.randint(5, size=3, dtype="int8"))
    state = ndx.random.get_state()
    first = ndx.random.normal(size=3)
    ndx.random.set_state(state)
    assert_same(first, np.random.normal(size=3))


@pytest.mark.parametrize("kind", ["Generator", "RandomState"])
def test_every_method_of_numpy_is_there_with_a_docstring(kind):
    for name in dir(getattr(np.random, kind)):
        if not name.startswith("_"):
            assert getattr(getattr(ndx.random, kind), name).__doc__, name


def test_every_function_of_numpy_is_there_with_a_docstring():
    missing = set(np.random.__all__) - set(ndx.random.__all__)
    assert missing <= {"get_bit_generator", "set_bit_generator"}
    assert all(inspect.getdoc(getattr(ndx.random, name)) for name in ndx.random.__all__)


def test_arrays_serve_as_parameters_and_sizes():
    ours, theirs = twins()
    loc, p = np.arange(3.0), np.array([0.1, 0.2, 0.7])
    with tuned(lazy_size=0):
        pending = ndx.array(loc) + 0
    four = ndx.array([1, 3]).sum()
    assert_same(ours.normal(pending, four, (four, 3)), theirs.normal(loc, 4, (4, 3)))
    assert_drawn(ours.choice(pending, p=ndx.array(p)), theirs.choice(loc, p=p))
    assert_same(ours.permutation(four), theirs.permutation(4))
    assert_same(ours.standard_gamma(pending), theirs.standard_gamma(loc))
    assert_same(ours.standard_gamma(pending, (2, 3)), theirs.standard_gamma(loc, (2, 3)))
    assert_same(ours.standard_gamma(loc, (2, 3), "float32"), theirs.standard_gamma(loc, (2, 3), "float32"))
    assert_same(ours.random(four, "float32"), theirs.random(4, "float32"))
    assert ndx.random.default_rng(four).random() == np.random.default_rng(4).random()


def test_a_choice_among_strings_stays_with_numpy():
    ours, theirs = twins()
    assert ours.choice(["a", "b", "c"]) == theirs.choice(["a", "b", "c"])
    assert ours.permutation(["a", "b", "c"]).tolist() == theirs.permutation(["a", "b", "c"]).tolist()


@pytest.mark.parametrize("name", ["random", "standard_normal", "normal", "poisson"])
def test_results_are_charged_to_the_scope_and_fuse(name):
    with ndx.Scope() as scope, tuned(lazy_size=0):
        x = getattr(ndx.random.default_rng(0), name)(size=10_000)
        assert scope.live_bytes >= 80_000
        assert (x + 1).is_pending
    assert x.is_released


def test_a_result_belongs_with_its_operand():
    manager = ndx.Manager()
    assert ndx.random.default_rng(0).permutation(manager.arange(5)).manager is manager
    manager.close()


@pytest.mark.parametrize("kind", ["default_rng", "RandomState"])
def test_shuffle_writes_in_place_after_pending_readers(kind):
    ours, theirs = twins(kind)
    a = np.arange(40.0).reshape(10, 4)
    x = ndx.array(a)
    with tuned(lazy_size=0):
        before = x + 0
    ours.shuffle(x[::2, 1:])
    assert_same(before, a)
    theirs.shuffle(a[::2, 1:])
    assert_same(x, a)

    with pytest.raises(ValueError, match="read-only"):
        ours.shuffle(ndx.broadcast_to(x, (2, 10, 4)))
    items, others = list(range(9)), list(range(9))
    ours.shuffle(items), theirs.shuffle(others)
    assert items == others


def test_shuffles_take_an_axis():
    ours, theirs = twins()
    a = np.arange(24).reshape(4, 6)
    x = ndx.array(a)
    ours.shuffle(x, axis=1), theirs.shuffle(a, axis=1)
    assert_same(ours.permutation(x, 1), theirs.permutation(a, 1))
    assert_same(ours.permuted(x, axis=0), theirs.permuted(a, axis=0))
    assert ours.permuted(x, axis=1, out=x) is x
    assert_same(x, theirs.permuted(a, axis=1))


def test_out_is_filled_after_its_pending_readers():
    ours, theirs = twins()
    x = ndx.ones(6)
    with tuned(lazy_size=0):
        before = x + 1
    assert ours.standard_exponential(method="inv", out=x) is x
    assert_same(x, theirs.standard_exponential(6, method="inv"))
    assert_same(before, np.full(6, 2.0))
    plain = np.zeros(3)
    assert ours.random(out=plain) is plain
    with pytest.raises(TypeError):
        ours.random(dtype="float32", out=x)
    with pytest.raises(ValueError, match=r"shape|size"):
        ours.standard_gamma([1.0, 2.0], 3)
    with pytest.raises(ValueError, match="size"):
        ours.random(5, out=x)
    with pytest.raises(TypeError, match="out must be an array"):
        ours.random(out=0.5)


@pytest.mark.parametrize("kind", ["default_rng", "RandomState"])
def test_a_pickle_or_a_deep_copy_goes_on_from_the_same_state(kind):
    ours, _ = twins(kind)
    ours.random(3)
    copies = [pickle.loads(pickle.dumps(ours)), copy.deepcopy(ours)]
    want = ours.random(4)
    for other in copies:
        assert_same(other.random(4), want)


def test_generators_spawn_and_share_as_numpys_do():
    ours, theirs = twins()
    for child, other in zip(ours.spawn(2), theirs.spawn(2), strict=True):
        assert_same(child.random(3), other.random(3))
    assert ndx.random.default_rng(ours) is ours
    assert ndx.random.default_rng(theirs).bit_generator is theirs.bit_generator
    got = ndx.random.Generator(ndx.random.Philox(3)).integers(9, size=5)
    assert_same(got, np.random.Generator(np.random.Philox(3)).integers(9, size=5))


def test_importing_ndx_does_not_import_numpy_random():
    code = "import sys, numpy; before = set(sys.modules); import ndx; print(*set(sys.modules) - before)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "ndx" in imported.split()
    assert "numpy.random" not in imported


@pytest.fixture
def manager():
    ndx.random.seed(1)
    made = ndx.Manager()
    yield made
    made.close()


MANAGER_DRAWS = [
    ("random_uniform", (2, 5, (3, 2)), "float32", lambda r: r.uniform(2, 5, (3, 2))),
    ("random_integer", (-4, 9, 6), "int32", lambda r: r.randint(-4, 9, 6, "int32")),
    ("random_normal", ((),), "float32", lambda r: r.normal(size=())),
    ("random_permutation", (7,), "int64", lambda r: r.permutation(7)),
    ("random_multinomial", (9, [0.25, 0.75], (3,)), "int32", lambda r: r.multinomial(9, [0.25, 0.75], 3)),
    ("sample_normal", ([0, 9], [1, 2], 3), "float32", lambda r: r.normal([[0], [9]], [[1], [2]], (2, 3))),
    ("sample_poisson", ([1, 50],), "float32", lambda r: r.poisson([1, 50])),
    ("sample_gamma", ([1, 4], 3, (2, 1)), "float32", lambda r: r.gamma([[[1]], [[4]]], 3, (2, 2, 1))),
]


@pytest.mark.parametrize(("name", "args", "dtype", "reference"), MANAGER_DRAWS)
def test_a_manager_owns_what_it_draws_from_the_global_state(manager, name, args, dtype, reference):
    with ndx.Scope():
        x = getattr(manager, name)(*args)
    assert x.manager is manager
    assert_same(x, np.asarray(reference(np.random.RandomState(1)), dtype))
    wide = "int64" if "int" in dtype else "float64"
    assert getattr(manager, name)(*args, dtype=wide).dtype == wide


def test_rounding_keeps_uniform_values_below_high(manager):
    values = np.asarray(manager.random_uniform(0.1, 1, 50_000, dtype="float16")).astype("float64")
    assert 0.1 <= values.min() < 0.101
    assert 0.999 < values.max() < 1


def test_truncated_normal_redraws_its_tails(manager):
    values = np.asarray(manager.truncated_normal((200, 250), loc=3, scale=2))
    assert 3.99 < abs(values - 3).max() < 4
    assert values.std() == pytest.approx(2 * 0.8796, rel=0.01)


def test_float32_probabilities_may_add_up_to_just_over_one(manager):
    counts = manager.random_multinomial(100, manager.create([0.1] * 10 + [0.0], dtype="float32"))
    assert (int(counts.sum()), int(counts[-1])) == (100, 0)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda m: m.random_uniform(2, 1, 3)),
        (TypeError, lambda m: m.random_normal(3, dtype="int32")),
        (ValueError, lambda m: m.truncated_normal(3, scale=-1)),
        (ValueError, lambda m: m.random_integer(0, 2**40, 3)),
        (ValueError, lambda m: m.random_permutation(-1)),
        (ValueError, lambda m: m.random_permutation(300, dtype="uint8")),
        (ValueError, lambda m: m.random_multinomial(3, [[0.5, 0.5]])),
        (ValueError, lambda m: m.sample_normal([1, 2], [1, 2, 3])),
    ],
)
def test_a_manager_refuses_bad_parameters(manager, error, call):
    with pytest.raises(error):
        call(manager)
    assert len(manager) == 0
