"""Machine code, bands and panels give the bits of the plain interpreter."""

import numpy as np
import pytest

import ndx
from tests.support import assert_same, sample, threads, tuned

UNARY = [
    "-{}",
    "abs({})",
    "xp.sqrt({})",
    "xp.square({})",
    "xp.reciprocal({})",
    "xp.floor({})",
    "{} / 4",
    "2.5 - {}",
]
BINARY = ["{} + {}", "{} - {}", "{} * {}", "{} / {}", "xp.maximum({}, {})", "xp.minimum({}, {})"]
CHOICES = [f"xp.where({{}} {relation} {{}}, {{}}, {{}})" for relation in ("<", "<=", ">", ">=", "==", "!=")]
CHOICES += ["xp.where(mask, {}, {})", "xp.where(mask := {} < {}, 1.5, {})", "({} > {}) * {}"]


def operands(shape, dtype):
    """Whole arrays with special values among them, and a row and a column to broadcast."""
    arrays = [sample(shape, dtype, seed).round(1) for seed in range(3)]
    for seed, a in enumerate(arrays):
        places = np.random.default_rng(seed).integers(0, a.size, 60)
        a.flat[places] = [0.0, -0.0, np.inf, -np.inf, np.nan, np.finfo(dtype).tiny / 4] * 10
    return [*arrays, sample(shape[1], dtype), sample((shape[0], 1), dtype)]


def evaluate(xp, arrays, seed):
    """A random formula of up to 90 steps, many values live at once. Each step is exactly rounded."""
    rng, values = np.random.default_rng(seed), [xp.array(a) for a in arrays]
    names = {"xp": xp, "v": values, "mask": values[0] > 0}
    reach = rng.choice([2, 5, 30])
    for _ in range(rng.integers(2, 90)):
        form = rng.choice([UNARY, BINARY, BINARY, CHOICES][rng.integers(4)])
        picks = [
            rng.integers(5) if rng.random() < 0.4 else -1 - rng.integers(min(reach, len(values)))
            for _ in "1234"
        ]
        values.append(eval(form.format(*(f"v[{k}]" for k in picks)), names))
    return values[-1], values[-3], values[len(values) // 2], names["mask"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(7, 19), (5, 301), (3, 1500)])
def test_machine_code_gives_numpys_values_and_the_interpreters_bits(shape, dtype):
    arrays = operands(shape, dtype)
    for seed in range(40):
        outcomes = []
        for jit_work in (0, 2**62):
            with tuned(lazy_size=0, jit_work=jit_work):
                results = evaluate(ndx, arrays, seed)
                ndx.wait(*results)
            outcomes.append([np.where(np.isnan(r := np.asarray(x)), np.nan, r).tobytes() for x in results])
        assert outcomes[0] == outcomes[1], seed
        for got, want in zip(results, evaluate(np, arrays, seed), strict=True):
            assert_same(got, want)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_machine_code_gives_a_backward_pass_the_interpreters_bits(dtype):
    gradient = ndx.grad(lambda v, w: ndx.where(v > 0, ndx.log(v) * w, v * v).sum())
    v, w = operands((40, 50), dtype)[:2]
    outcomes = []
    for jit_work in (0, 2**62):
        with tuned(lazy_size=0, jit_work=jit_work):
            g = np.asarray(gradient(ndx.array(v), ndx.array(w)))
        outcomes.append(np.where(np.isnan(g), np.nan, g).tobytes())
    assert outcomes[0] == outcomes[1]


def test_more_programs_than_the_code_cache_holds():
    x = ndx.array(sample(64))
    with tuned(lazy_size=0, jit_work=0):
        for n in range(1500):
            y, want = x, sample(64)
            for bit in f"{n:011b}":
                y, want = (y + 1, want + 1) if bit == "1" else (y * 3, want * 3)
            assert np.array_equal(y.to_numpy(), want)


def softmax(xp, x):
    e = xp.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def standardise(xp, x):
    return (x - x.mean(axis=-1, keepdims=True)) / x.std(axis=-1, keepdims=True)


def nearest(xp, x):
    return xp.sqrt(((x[..., None] - xp.arange(3.0)) ** 2).sum(axis=-1)).argmin(axis=-1)


def across_rows(xp, x):
    total = xp.exp(x).sum(axis=-1, keepdims=True)
    return xp.exp(x) / total + total[::-1] + total.max()


def keeps_its_middle(xp, x):
    e = xp.exp(xp.sin(x))
    return xp.where(e > e.mean(axis=-1, keepdims=True), e, xp.sin(x)).astype("float32")


def takes_from_two_passes(xp, x):
    first = xp.exp(x).sum(axis=-1, keepdims=True)
    second = xp.exp(x / first).sum(axis=-1, keepdims=True)
    return xp.exp(x) * xp.exp(x / first) / second


@pytest.mark.parametrize(
    "program", [softmax, standardise, nearest, across_rows, keeps_its_middle, takes_from_two_passes]
)
@pytest.mark.parametrize("shape", [(15, 300), (16, 300), (1001, 3), (6, 50, 37), (70, 2049), (17, 32769)])
def test_passes_that_run_in_a_band(program, shape):
    a = sample(shape)
    with ndx.eager():
        want = program(ndx, ndx.array(a))
    assert_same(want, program(np, a), rtol=1e-6 if want.dtype == "float32" else 1e-11, atol=1e-13)
    for count, task_size in [(1, 32768), (3, 500)]:
        with threads(count), tuned(lazy_size=0, task_size=task_size, cost_scale=1000, stream_bytes=0):
            assert_same(program(ndx, ndx.array(a)), want)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
@pytest.mark.parametrize("width", [3, 16, 32, 40, 64, 128])
def test_short_rows_that_repeat(width, dtype):
    a, b = sample((301, 1, width), dtype), sample((13, width), dtype, seed=1)
    assert_same(ndx.array(a) - ndx.array(b), a - b)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64", "complex128"])
@pytest.mark.parametrize("shape", [(130, 130), (2, 300, 300), (7, 2000), (2000, 63), (513, 64)])
def test_operands_that_lie_across_the_rows(shape, dtype):
    a, b = sample(shape, dtype), sample((*shape[:-2], shape[-1], shape[-2]), dtype, seed=1)
    x, y = ndx.array(a), ndx.array(b)
    assert_same(x + y.mT - y[..., ::-1].mT, a + b.swapaxes(-1, -2) - b[..., ::-1].swapaxes(-1, -2))
    x += y.mT
    assert_same(x, a + b.swapaxes(-1, -2))
