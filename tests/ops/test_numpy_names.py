"""NumPy's names beyond the standard: how they load, and what the cases in families/everyday.py cannot say."""

import ast
import inspect
import io
import pickle
import subprocess
import sys

import numpy as np
import pytest

import ndx
from ndx._interop import bridged, shared
from tests.support import assert_same, sample, tuned


def assert_alike(got, want, rtol=1e-13):
    """ndx's result for NumPy's: scalars for scalars, and sequences item by item."""
    if isinstance(want, tuple | list):
        assert len(got) == len(want)
        for pair in zip(got, want, strict=True):
            assert_alike(*pair, rtol)
    else:
        assert_same(
            got, want, rtol=rtol if want.dtype.kind in "fc" else 0, atol=rtol * (want.dtype.kind == "f")
        )
        assert ndx.isscalar(got) == np.isscalar(want)


def agree(source):
    """Evaluates an expression with each library as `np`."""
    arrays = {
        "m": sample((4, 5)),
        "v": sample(5, seed=1),
        "k": sample((4, 5), "int8"),
        "t": sample((3, 4, 4)),
    }
    got = eval(source, {"np": ndx} | {name: ndx.array(a) for name, a in arrays.items()})
    assert_alike(got, eval(source, {"np": np} | arrays))


# ---- The namespace ----


def test_the_names_load_at_first_use():
    script = """if True:
        import sys, ndx
        assert "ndx._ops.einsum" not in sys.modules and not hasattr(ndx, "__wrapped__")
        assert "ndx._ops.einsum" not in sys.modules
        assert ndx.einsum is vars(ndx)["einsum"] and "numpy.testing" not in sys.modules
        from ndx.lib.stride_tricks import as_strided
        from ndx import *
        assert polyfit is ndx.polyfit and linalg is ndx.linalg and {"einsum", "testing"} <= set(dir(ndx))
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_no_name_is_defined_twice():
    dir(ndx)
    homes = [
        module for name, module in sys.modules.items() if name.startswith(("ndx._ops.", "ndx._interop."))
    ]
    found = [(name, home) for home in homes for name in getattr(home, "__all__", ()) if name in vars(ndx)]
    assert len(dict(found)) == len(found) > 400
    assert all(
        inspect.unwrap(getattr(ndx, name)) is inspect.unwrap(getattr(home, name)) for name, home in found
    )


@pytest.mark.parametrize(
    ("name", "hint"), [("trapz", "ndx.trapezoid"), ("NaN", "ndx.nan"), ("f2py", "numpy.f2py")]
)
def test_a_missing_name_says_what_to_use(name, hint):
    with pytest.raises(AttributeError, match=f"use {hint}"):
        getattr(ndx, name)


def test_shared_and_bridged_names_are_numpy_s():
    for name in set(shared.__all__) & set(dir(np)) - {"ndarray", "ufunc"}:
        assert getattr(ndx, name) == getattr(np, name)
    for name in set(bridged.__all__) & set(dir(np)) - {"require", "vectorize"}:
        assert getattr(ndx, name).__wrapped__ is getattr(np, name)
    assert isinstance(ndx.ones(2), ndx.ndarray) and isinstance(ndx.add, ndx.ufunc)
    assert ndx.ndarray[int, float].__origin__ is ndx.NDArray
    assert ndx.issubdtype(ndx.ones(1, "f4").dtype, ndx.floating)


@pytest.mark.parametrize(
    "source",
    [
        "np.polyfit(v, v**2, 2), np.interp(0.5, np.sort(v), v), np.lexsort([k[0], k[1]])",
        "np.gcd(k, 6), np.gcd.reduce(k), np.modf(v), np.nanpercentile(m, [10, 50], axis=1)",
        "np.vectorize(lambda a, b: np.sin(a) if a > b else b)(v, 0.5), np.apply_along_axis(np.sort, 0, m)",
    ],
)
def test_bridged_results_are_ndx_arrays(source):
    agree(source)


def test_text_files_and_dumps(tmp_path):
    x, text = ndx.array(sample((2, 3))), io.StringIO()
    ndx.savetxt(text, x)
    assert_same(ndx.loadtxt(io.StringIO(text.getvalue())), x)
    x.tofile(tmp_path / "raw")
    assert_same(ndx.fromfile(tmp_path / "raw"), x.ravel())
    x.dump(tmp_path / "pickle")
    for pickled in (x.dumps(), (tmp_path / "pickle").read_bytes()):
        np.testing.assert_array_equal(pickle.loads(pickled), x)


@pytest.mark.filterwarnings("ignore:NumPy will stop allowing")
@pytest.mark.parametrize("values", [[300], [[1], (-1,)]])
def test_listed_integers_must_fit_the_dtype_on_any_numpy(values):
    with pytest.raises(OverflowError):
        ndx.array(values, "uint8")


def test_assertions():
    x = ndx.arange(3.0)
    ndx.testing.assert_allclose(x, [0, 1, 2 + 1e-9])
    ndx.testing.assert_equal({"total": x.sum()}, {"total": 3})
    with pytest.raises(AssertionError, match="Mismatched"):
        ndx.testing.assert_array_equal(x, x[::-1])


# ---- Grids, ranges, ufunc methods and einsum ----


@pytest.mark.parametrize(
    "source",
    [
        "np.mgrid[:4], np.mgrid[0:1:5j], np.mgrid[1:2:0.3], np.mgrid[0:3, -1:1:4j], np.mgrid[:2, 5:1:-2, :0]",
        "np.ogrid[:4], np.ogrid[0:3, 0:1:0.25], np.ogrid[k.max() - 3 : k.max(), 0:1:1j]",
        "np.r_[1, 2], np.r_[v, 0, 1:3, 0:1:3j], np.r_[m, m], np.r_['-1', m, k], np.r_[k[0], 1]",
        "np.r_['0,2', v, v], np.r_['1,2,0', v, v], np.r_['0,3,1', v, v], np.r_['0,3,-2', m, m]",
        "np.eye(N=2, M=3)",
        "np.c_[v, v], np.c_[m, m[:, 0]], np.c_[1, 2.5], np.c_[0:5, v], np.c_[t, t]",
        "np.arange(3, 9), np.arange(9, -4, -5), np.arange(5, 1), np.arange(2, 70000, 3)",
        "np.arange(1, 2, 0.1)",
        "np.add.reduce(k), np.multiply.reduce(m, None), np.maximum.reduce([v, -v]), np.add.reduce(v[0])",
        "np.logical_or.reduce(k > 50, 1), np.bitwise_xor.reduce(k, 1), np.minimum.reduce(m, 1, initial=-1)",
        "np.add.accumulate(m), np.multiply.accumulate(v), np.maximum.accumulate(m, 1)",
        "np.linalg.multi_dot([m.T, m, m.T, m, v]), np.linalg.multi_dot([v, m.T, m, v])",
        "np.linalg.tensorinv(t[0], 1), np.linalg.tensorsolve(t[0], v[:4])",
        "np.subtract.outer(m, v), np.power.outer(2, v), np.less.outer(1, 2)",
        "np.add.reduceat(m, [0, 3, 1], 1)",
    ],
)
def test_expressions_give_what_numpy_gives(source):
    agree(source)


def test_a_variance_takes_a_known_mean():
    agree("np.var(m, 1, mean=m[:, :1]), m.std(mean=m.mean()), np.nanvar(m, mean=0.5)")


@pytest.mark.parametrize("lazy_size", [0, 1000])
def test_short_and_long_ranges_have_the_same_bits(lazy_size):
    with tuned(lazy_size=lazy_size):
        for bounds in [(0.1, 7.3, 0.07), (-0.0, 3.0), (5, -40, -3)]:
            assert ndx.arange(*bounds).tobytes() == np.arange(*bounds).tobytes()


@pytest.mark.parametrize(
    ("name", "dtype", "value"),
    [("add", "f8", [1, 2, 3]), ("subtract", "u1", 9), ("maximum", "f4", 0.5), ("negative", "i8", None)],
)
def test_at_counts_every_repeat(name, dtype, value):
    a = sample((3, 3), dtype)
    x, operands = ndx.array(a), () if value is None else (value,)
    before = x + 0
    getattr(ndx, name).at(x, ([0, 2, 0], [1, 1, 1]), *operands)
    assert_same(before, a)
    getattr(np, name).at(a, ([0, 2, 0], [1, 1, 1]), *operands)
    assert_same(x, a)


def test_einsum_agrees_on_random_subscripts():
    rng = np.random.default_rng(0)
    for trial in range(400):
        lengths = dict(zip("abcdE", rng.integers(trial % 20 > 0, 4, 5), strict=True))
        inputs = ["".join(rng.choice(list(lengths), rng.integers(4))) for _ in range(rng.integers(1, 5))]
        used = sorted(set("".join(inputs)))
        output = "".join(rng.permutation(used)[: rng.integers(len(used) + 1)])
        dots = "..." * (trial % 3 == 0)
        subscripts = ",".join(dots + each for each in inputs) + (f"->{output}{dots}" if trial % 4 else "")
        arrays = []
        for each in inputs:
            leading = [(), (2,), (1,), (3, 2)][rng.integers(4)] if dots else ()
            dtype = rng.choice(["bool", "int8", "int64"] if trial % 2 else ["float64", "complex128"])
            arrays.append(sample((*leading, *map(lengths.get, each)), dtype, trial))
        got, want = ndx.einsum(subscripts, *map(ndx.array, arrays)), np.einsum(subscripts, *arrays)
        assert_same(got, want, atol=1e-9 * (want.dtype.kind in "fc"))


def test_einsum_takes_sublists_and_gives_views():
    agree("np.einsum(m, [0, 1], v, [1]), np.einsum(t, [..., 1, 1], [1, ...]), np.einsum('i,i', v, v)")
    x = ndx.zeros((2, 2))
    ndx.einsum("ii->i", x)[:] = 1
    assert_same(x, np.eye(2))


@pytest.mark.parametrize(
    "subscripts", ["ij", "i,j", "ij,jk", "ii,ij", "ij,ij->k", "ij,ij->ii", "i.,ij", "...,...->"]
)
def test_einsum_refuses_what_does_not_fit(subscripts):
    with pytest.raises(ValueError, match="einsum"):
        ndx.einsum(subscripts, ndx.ones((2, 3)), ndx.ones((2, 3)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("span", [(0, 1), (-0.3, 0.9), (1000, 1000.5)])
def test_a_histogram_is_exact_around_its_edges(dtype, span):
    edges = np.linspace(*span, 98).astype(dtype)
    a = np.concatenate([edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)])
    for x, given in ((a, None), (np.append(a, np.array([np.nan, np.inf, -np.inf], dtype)), span)):
        counts, found = ndx.histogram(x, 97, given)
        assert_same(counts, np.histogram(x, np.asarray(found))[0])


def test_the_margins_of_a_convolution_do_not_meet_an_infinity():
    agree("np.convolve(v, [np.inf, 1]), np.correlate([np.nan, 1], v, 'same')")


def test_nan_reductions_make_no_temporary():
    x = ndx.linspace(0, 1, 1 << 18).copy()
    ndx.wait(x)
    with ndx.Scope() as scope:
        ndx.wait(ndx.nansum(x), ndx.nanmean(x), ndx.nanmax(x), ndx.nanstd(x))
        assert scope.peak_bytes < x.nbytes / 4


@pytest.mark.numpy_answers
@pytest.mark.parametrize("name", ["var", "std"])
def test_a_given_mean_counts_in_a_dtype_that_ndx_lacks(name):
    a = np.arange(6.0)
    options = {"dtype": np.longdouble, "mean": np.zeros(1)}
    assert getattr(ndx.array(a), name)(**options) == getattr(np, name)(a, **options)


# ---- Layout ----


@pytest.mark.parametrize(
    "source",
    [
        "np.lib.stride_tricks.as_strided(m[1, 1:], (3, 2), (48, -8))",
        "np.lib.stride_tricks.as_strided(m, (2, 3))",
        "np.lib.stride_tricks.sliding_window_view(m, (2, 3))",
        "np.lib.stride_tricks.sliding_window_view(m, 2, 0)",
        "np.lib.stride_tricks.sliding_window_view(m * 2, (2, 2), (1, 1)).sum(-1)",
        "t.view('complex128'), (m + 1).view('int32')[:, ::2], m[::2].view('uint8'), m[1:].base",
    ],
)
@pytest.mark.parametrize("lazy_size", [0, 1000])
def test_views_of_any_layout(source, lazy_size):
    with tuned(lazy_size=lazy_size):
        agree(source)


@pytest.mark.parametrize(
    ("shape", "strides"),
    [
        ((6,), (8,)),
        ((3,), (-8,)),
        ((2,), (33,)),
        ((5,), (2**62,)),
        ((2, 2), (-(2**63),) * 2),
        ((-1,), (8,)),
        ((2,), ()),
    ],
)
def test_as_strided_stays_inside_the_memory(shape, strides):
    with pytest.raises(ValueError):
        ndx.lib.stride_tricks.as_strided(ndx.arange(6)[1:], shape, strides)


def test_a_write_through_another_dtype_comes_after_pending_reads():
    with tuned(lazy_size=0):
        x = ndx.ones(8) * 2
        doubled = x * 2
        x.view("int64")[:] = 0
    assert_same(doubled, np.full(8, 4.0))
    assert not x.any()


def test_writeable_can_be_restored_only_for_ndx_s_own_memory():
    x = ndx.zeros(3)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 1
    for other in (x[1:], ndx.frombuffer(bytes(8)), ndx.frombuffer(bytes(8))[:]):
        with pytest.raises(ValueError, match="writeable"):
            other.setflags(write=True)
    x.flags["WRITEABLE"] = True
    x[0] = 1
    assert x.flags.owndata and x.flags.aligned and x.base is None


def test_view_as_a_subclass_shares_memory():
    class Named(ndx.ndarray):
        pass

    x = ndx.zeros(3)
    view = x.view(Named)
    view[1] = 2
    assert type(view) is Named and x[1] == 2 and x.data[1] == 2 and x.ctypes.data == view.ctypes.data


# ---- Gradients and owners ----

DIFFERENTIABLE = [
    "np.einsum('ij,kj,k->i', m, m, m[:, 0])",
    "np.einsum('ii->i', m[:, 1:])",
    "np.hstack([m, np.vstack([m[1:], m[0]])])",
    "np.r_[m[0], 1, m[1]]",
    "np.diag(m[0])",
    "np.delete(m, 1, 0)",
    "np.insert(m, [0, 2], m[:2], 0)",
    "np.cov(m)",
    "np.corrcoef(m)",
    "np.nanstd(m, 0)",
    "np.nanmax(m, 1)",
    "np.nanmedian(m, 1)",
    "np.average(m, 1, m[0] ** 2)",
    "np.convolve(m.ravel(), m[0])",
    "np.correlate(m.ravel(), m.ravel(), 'same')",
    "np.gradient(m, axis=1)",
    "np.kron(m, m)",
    "np.polyval(m[0], m)",
    "np.trapezoid(m)",
    "np.sinc(m)",
    "np.add.outer(m, m)",
    "m.flat[1::3]",
    "np.lib.stride_tricks.as_strided(m[1], (3, 3), (8, -8))",
]


@pytest.mark.parametrize("source", DIFFERENTIABLE)
def test_gradients_flow_through_compositions(source):
    loss = eval(f"lambda m: np.sin({source}).sum()", {"np": ndx})
    m, direction = ndx.array(sample((4, 5)) / 4), ndx.array(sample((4, 5), seed=1))
    numeric = (loss(m + 1e-6 * direction) - loss(m - 1e-6 * direction)) / 2e-6
    assert float((ndx.grad(loss)(m) * direction).sum()) == pytest.approx(float(numeric), rel=1e-6)


@pytest.mark.parametrize(
    "source",
    ["m.view('f4')", "np.lib.stride_tricks.as_strided(m, (2,), (4,))", "np.unwrap(m)", "np.hypot.reduce(m)"],
)
def test_what_no_gradient_can_follow_raises_while_recording(source):
    with pytest.raises(RuntimeError, match="gradient"):
        ndx.grad(eval(f"lambda m: {source}.sum()", {"np": ndx}))(ndx.ones(4))


@pytest.mark.parametrize(
    "source", [*DIFFERENTIABLE, "np.histogram(m)[0]", "np.select([m > 0], [1])", "m.view('i8')"]
)
def test_results_belong_with_their_operands(source):
    manager = ndx.Manager()
    result = eval(source, {"np": ndx, "m": manager.create(sample((4, 5)))})
    manager.close()
    assert result.is_released


@pytest.mark.parametrize("module", [bridged, ndx._ops.ufuncs])
def test_a_type_checker_is_told_the_names_that_a_loop_makes(module):
    nodes = list(ast.walk(ast.parse(inspect.getsource(module))))
    told = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    told |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    listed = {
        name.id for node in nodes if isinstance(node, ast.Tuple) and len(node.elts) > 9 for name in node.elts
    }
    assert listed <= set(module.__all__) <= told
