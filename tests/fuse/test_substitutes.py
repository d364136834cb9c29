"""The functions that fused code gives to ndx's own: all that can be seen of a result is NumPy's."""

import itertools
import warnings

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import ndx
from ndx._core import fuse as core
from tests.fuse.support import load, observed

DTYPES = ["float64", "float32", "complex128", "int64", "int8", "bool"]
LAYOUTS = {
    "c": lambda a: a,
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1].copy()[::-1],
    "strided": lambda a: np.repeat(a, 2, -1)[..., ::2],
    "turned": lambda a: np.moveaxis(np.moveaxis(a, 0, -1).copy(), -1, 0),
}


@pytest.fixture(autouse=True)
def everything_is_large():
    threshold = core.set_threshold(0)
    yield
    core.set_threshold(threshold)


def operand(shape, dtype, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 4, shape) + (1j * rng.integers(-2, 3, shape) if "complex" in dtype else 0)
    return values.astype(dtype)


def layout_of(a):
    return a.dtype, a.shape, [s for s, n in zip(a.strides, a.shape, strict=True) if n > 1], a.flags.writeable


def outcome(function, arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", "(overflow|invalid value|divide by zero) encountered")
        try:
            result = function(*arguments)
        except Exception as error:
            return (type(error), str(error)), []
    results = result if type(result) is tuple else [result]
    facts = [type(result), [str(each.message) for each in caught]]
    for a in results:
        shares = [np.may_share_memory(a, each) for each in arguments]
        facts.append((type(a), layout_of(a), shares, a.base is not None and layout_of(a.base)))
    return facts, results


def compare(folder, expression, cases):
    """Returns the share of the cases in which the engine took the call."""
    fused = load(folder, f"@ndx.fuse\ndef f(x, y=None, z=None): return {expression}").f
    name, taken = expression.partition("(")[0].rpartition(".")[2], []
    for arguments in cases:
        with observed() as events:
            ours, got = outcome(fused, arguments)
        facts, wanted = outcome(fused.__wrapped__, arguments)
        assert ours == facts, [layout_of(each) for each in arguments]
        for a, b in zip(got, wanted, strict=True):
            tolerance = 1000 * np.finfo(b.dtype).eps if b.dtype.kind in "fc" else 0
            np.testing.assert_allclose(a * 1, b * 1, rtol=tolerance, atol=tolerance)
        taken.append({"dot": "matmul"}.get(name, name) in [event[0] for event in events["fused"]])
    return np.mean(taken)


def cases_of(shapes, change=lambda a: a):
    def case(dtypes, layouts):
        made = [operand(shape, dtypes[k], k) for k, shape in enumerate(shapes)]
        return [LAYOUTS[layouts[k]](change(a) if k == 0 else a) for k, a in enumerate(made)]

    for layouts in itertools.product(LAYOUTS, repeat=min(len(shapes), 2)):
        yield case(["float64"] * 3, layouts * 2)
    for dtypes in itertools.product(DTYPES, repeat=min(len(shapes), 2)):
        yield case(dtypes * 2, "ccc")


TAKEN = [
    ("np.einsum('ij,jk->ik', x, y)", (20, 7), (7, 30)),
    ("np.einsum('ij,jk->ki', x, y, optimize=True)", (20, 7), (7, 30)),
    ("np.einsum('bij,bkj->bik', x, y)", (4, 9, 7), (4, 11, 7)),
    ("np.einsum('bhid,bhjd->hjbi', x, y, optimize=True)", (2, 3, 9, 7), (2, 3, 11, 7)),
    ("np.einsum('aij,jkb->bika', x, y, optimize='greedy')", (1, 19, 7), (7, 11, 3)),
    ("np.einsum('...j,...j', x, y)", (5, 6, 7), (6, 7)),
    ("np.einsum('ij,ij', x, y)", (5, 6), (5, 6)),
    ("np.einsum('ij,kj->jik', x, y, optimize=True)", (15, 6), (14, 6)),
    ("np.einsum('ni,ij,nj->n', x, y, z, optimize=True)", (300, 4), (4, 5), (300, 5)),
    ("np.einsum('ni,ij,mj->mn', x, y, z)", (30, 4), (4, 5), (20, 5)),
    ("np.tensordot(x, y, ([2, 0], [0, 1]))", (3, 20, 5, 6), (5, 3, 11)),
    ("np.tensordot(x, y, axes=1)", (30, 20, 5), (5,)),
    ("np.matmul(x, y)", (40, 3, 3), (40, 3, 1)),
    ("np.dot(x, y)", (4, 5, 6, 7), (7, 3)),
    ("np.inner(x, y)", (13, 4, 5), (16, 5)),
    ("np.vdot(x, y)", (13, 4), (13, 4)),
    ("np.convolve(x, y)", (300,), (40,)),
    ("np.convolve(x, y, mode='same')", (7,), (300,)),
    ("np.correlate(x, y, 'valid')", (300,), (5,)),
    ("np.triu(x, k=1)", (13, 14)),
    ("np.tril(x, -2)", (3, 4, 13, 14)),
    ("np.cumsum(x)", (13, 14)),
    ("np.cumsum(x, axis=1)", (3, 13, 14)),
    ("x.cumsum(0)", (3, 13, 14)),
    ("np.linalg.norm(x)", (13, 14)),
    ("np.linalg.norm(x, axis=1, keepdims=True)", (13, 14, 5)),
    ("np.linalg.norm(x, 1, (0, 2))", (13, 14, 5, 3)),
    ("np.linalg.norm(x, np.inf, axis=-1)", (13, 14, 5)),
    ("np.fft.fft(x)", (13, 14, 5)),
    ("np.fft.ifft(x, 20, 0, 'ortho')", (13, 14, 5)),
    ("np.fft.rfft(x, axis=1)", (13, 14, 5)),
    ("np.fft.irfft(x, n=9)", (13, 14, 5)),
    ("np.fft.fft2(x)", (13, 14)),
    ("np.fft.ifftn(x, axes=(2, 0))", (13, 14, 5)),
    ("np.fft.rfftn(x, norm='forward')", (13, 14, 5)),
    ("np.fft.irfft2(x)", (3, 13, 14)),
    ("np.argsort(x, kind='stable')", (13, 14, 5)),
    ("np.searchsorted(np.sort(x), y.astype(x.dtype), 'right')", (40,), (50, 30)),
    ("np.median(x)", (13, 14)),
    ("np.median(x, axis=1)", (13, 14, 5)),
    ("np.nansum(x, 1)", (13, 14, 5)),
    ("np.gradient(x, 0.3, axis=1)", (13, 14, 5)),
    ("np.histogram(x)", (30, 41)),
    ("np.histogram(x, 7, (0.5, 3), density=True)", (30, 41)),
    ("np.histogram(x, bins=5, range=[-1, 2])", (300,)),
    ("np.histogram(x, 4, weights=y)", (30, 11), (30, 11)),
    ("np.histogram(x, np.linspace(0, 3, 7))", (300,)),
    ("np.histogram(x, bins=np.array([0, 0.1, 2, 2.5]))", (300,)),
    ("np.bincount(x.astype('i2'), minlength=9)", (300,)),
    ("np.bincount(x.astype(int), y)", (300,), (300,)),
    ("np.cov(x)", (5, 40)),
    ("np.cov(x, rowvar=False, ddof=3)", (40, 5)),
    ("np.corrcoef(x)", (5, 40)),
]


@pytest.mark.parametrize("row", TAKEN, ids=lambda row: row[0])
def test_a_substitute(row, tmp_path):
    assert compare(tmp_path, row[0], cases_of(row[1:])) > 0.4


@pytest.mark.parametrize(
    "call", ["cholesky(x)", "cholesky(x, upper=True)", "inv(x)", "det(x)", "solve(x, y)"]
)
@pytest.mark.parametrize("stack", [(), (3, 2)])
def test_elimination(call, stack, tmp_path):
    def definite(a):
        return a if a.dtype == bool else a.real.astype(a.dtype) + np.eye(9, dtype=a.dtype) * 30

    cases = cases_of([(*stack, 9, 9), (*stack, 9, 4)], definite)
    assert compare(tmp_path, f"np.linalg.{call}", [case for case in cases if case[0].dtype != bool]) > 0.4


@pytest.mark.parametrize(
    ("expression", "image", "window", "weights"),
    [
        ("np.einsum('ijkl,kl->ij', x, y)", (20, 30), ((3, 5), (0, 1)), (3, 5)),
        ("np.einsum('nchwij,ocij->nohw', x, y)", (2, 3, 9, 11), ((3, 3), (2, 3)), (5, 3, 3, 3)),
        (
            "np.einsum('nchwij,ocij->nohw', x, y, optimize=True)",
            (2, 3, 9, 11),
            ((3, 3), (2, 3)),
            (5, 3, 3, 3),
        ),
        ("np.einsum('nhwcij,ijco->nhwo', x, y)", (2, 9, 11, 3), ((3, 2), (1, 2)), (3, 2, 3, 5)),
        ("np.tensordot(x, y, ((1, 4, 5), (1, 2, 3)))", (2, 3, 9, 11), ((3, 3), (2, 3)), (5, 3, 3, 3)),
    ],
)
def test_windows(expression, image, window, weights, tmp_path):
    cases = [(sliding_window_view(x, *window), y) for x, y in cases_of([image, weights])]
    assert compare(tmp_path, expression, cases) > 0.4


@pytest.mark.parametrize(
    "expression",
    [
        "np.einsum('ij->ji', x)",
        "np.einsum('ij,jk->iz', x, y)",
        "np.einsum('ij,jk', x, y[1:])",
        "np.einsum('ij,jk', x, y, dtype='f4')",
        "np.tensordot(x, y)",
        "np.tensordot(x, y, 3)",
        "np.cumsum(x, 2)",
        "np.cumsum(x, dtype=object).astype(int)",
        "np.triu(x[0])",
        "np.triu(x, 1.5)",
        "np.convolve(x, y)",
        "np.convolve(x[0], [1, 2.5], 'neither')",
        "np.histogram(x, y[0].cumsum() + np.arange(9))",
        "np.histogram(x, y[0])",
        "np.histogram(x * 0)",
        "np.histogram(x / 0)",
        "np.histogram(x, 0)",
        "np.histogram(x, 3, (2, 1))",
        "np.histogram(x, 3, (1, 1))",
        "np.histogram(x, 3, weights=y[0])",
        "np.histogram(x, 'auto')",
        "np.bincount(x[0].astype(int) - 9)",
        "np.searchsorted(x[0], np.resize(y, 2000))",
        "np.median(np.where(x > 2, np.nan, x), axis=0)",
        "np.median(x, overwrite_input=False, keepdims=True)",
        "np.fft.fft(x, 0)",
        "np.fft.fftn(x, (4, 4))",
        "np.fft.fft2(x, axes=(0, 0))",
        "np.fft.irfft(x[:, :1])",
        "np.gradient(x)",
        "np.gradient(x[:1], axis=0)",
        "np.cov(x[:, :1])",
        "np.cov(x, ddof=9)",
        "np.cov(x[0])",
        "np.cov(x, y)",
        "np.linalg.norm(x, 2)",
        "np.linalg.norm(x, axis=(1, 1))",
        "np.linalg.inv(x * 0)",
        "np.linalg.cholesky(-x)",
        "np.linalg.solve(x, y[1:])",
        "np.linalg.solve(a=x + np.eye(9) * 30, b=y)",
    ],
)
def test_what_is_unusual_or_wrong(expression, tmp_path):
    compare(tmp_path, expression, [[operand((9, 9), "float64", seed) for seed in (0, 1)]])


def test_results_belong_to_no_scope_and_pass_the_check(tmp_path):
    source = "@ndx.fuse\ndef f(x): return np.linalg.inv(np.cov(x)), np.triu(x), np.tensordot(x, x.T, 1)"
    f, x = load(tmp_path, source).f, np.random.default_rng(0).random((60, 200))
    with ndx.Scope(limit=100), observed() as events:
        results = f(x)
    assert [event[0] for event in events["fused"]] == ["cov", "inv", "triu", "tensordot"]
    with ndx.check() as check:
        assert all(map(np.array_equal, f(x), results))
    assert check.operations == 4


def test_given_edges_come_back_themselves(tmp_path):
    f = load(tmp_path, "def f(x, e): e = e * 2; return np.histogram(x, e), e").f
    x, edges = np.random.default_rng(0).normal(size=1000), np.linspace(-1, 1, 9)
    with ndx.check():
        ndx.fuse(f)(x, edges)
    with observed() as events:
        (counts, same), doubled = ndx.fuse(f)(x, edges)
    assert same is doubled and ("histogram", 1000) in events["fused"]
    np.testing.assert_array_equal(counts, f(x, edges)[0][0])


def test_transforms_and_slopes_pass_the_check(tmp_path):
    source = (
        "@ndx.fuse\ndef f(x): return np.fft.irfft2(np.fft.rfft2(x)), np.gradient(x, axis=0), np.median(x)"
    )
    with ndx.check() as check:
        load(tmp_path, source).f(np.random.default_rng(0).normal(size=(60, 200)))
    assert check.operations == 4
