"""Every gradient rule, against finite differences to second order and against PyTorch, in both modes."""

import functools
import itertools
import pathlib
import re

import numpy as np
import pytest

import ndx
from ndx._core import ufuncs


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def draw(rng, shape, dtype, low=-1.0, high=1.0):
    values = np.asarray(rng.uniform(low, high, shape))
    return values + 1j * rng.uniform(0.2, 1, shape) if np.dtype(dtype).kind == "c" else values


def inner(weights, arrays):
    """The real inner product, for arrays of ndx or of PyTorch."""
    return sum((y * w.conj()).real.sum() for w, y in zip(weights, arrays, strict=True))


def as_list(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def as_loss(function, points, rng):
    """A random linear function of all the results, and its weights."""
    results = as_list(function(*map(ndx.array, points)))
    weights = [np.asarray(draw(rng, y.shape, y.dtype)) for y in results]
    return (lambda xs: inner(map(ndx.array, weights), as_list(function(*xs)))), weights


def assert_slope(loss, points, rng):
    """Compares the gradient with a fourth-order central difference, in a random direction for each array."""
    gradients = ndx.grad(loss)([ndx.array(x) for x in points])
    for k, (x, gradient) in enumerate(zip(points, gradients, strict=True)):
        assert (gradient.shape, gradient.dtype) == (x.shape, x.dtype)
        way, step = draw(rng, x.shape, x.dtype), 1e-5
        at = {
            t: loss([ndx.array(x + t * step * way if j == k else p) for j, p in enumerate(points)]).item()
            for t in (-2, -1, 1, 2)
        }
        measured = (8 * (at[1] - at[-1]) - (at[2] - at[-2])) / (12 * step)
        assert np.vdot(way, np.asarray(gradient)).real == pytest.approx(measured, rel=1e-6, abs=1e-7)


def check_forward(function, points):
    """The forward mode is the adjoint of the reverse, for several directions at once."""
    rng = np.random.default_rng(2)
    loss, weights = as_loss(function, points, rng)
    ways = [[np.asarray(draw(rng, x.shape, x.dtype)) for x in points] for _ in range(3)]
    gradients = ndx.grad(loss)(list(points))

    def moved(t):
        return as_list(
            function(*(x + sum(t[j] * ways[j][k] for j in range(3)) for k, x in enumerate(points)))
        )

    columns = ndx.jacobian(lambda t: [*moved(t), t])(np.zeros(3))[:-1]
    for j, way in enumerate(ways):
        slopes = ndx.jvp(lambda *xs: as_list(function(*xs)), tuple(points), tuple(way))[1]
        assert inner(weights, slopes) == pytest.approx(inner(way, gradients), rel=1e-9, abs=1e-11)
        for slope, column in zip(slopes, columns, strict=True):
            np.testing.assert_allclose(column[..., j], slope, rtol=1e-9, atol=1e-11)


def check_differences(function, points):
    check_forward(function, points)
    rng = np.random.default_rng(1)
    loss, _ = as_loss(function, points, rng)
    assert_slope(loss, points, rng)
    # The loss is squared so that the gradients that enter each rule are themselves recorded.
    gradient = ndx.grad(lambda xs: (loss(xs) + 1) ** 2)
    assert_slope(as_loss(lambda *xs: gradient(list(xs)), points, rng)[0], points, rng)


def check_peer(torch, function, peer, points):
    loss, weights = as_loss(function, points, np.random.default_rng(2))
    tensors = [torch.tensor(x, requires_grad=True) for x in points]
    total = inner(map(torch.tensor, weights), as_list(peer(*tensors)))
    wanted = torch.autograd.grad(total, tensors, materialize_grads=True)
    for got, want in zip(ndx.grad(loss)([ndx.array(x) for x in points]), wanted, strict=True):
        np.testing.assert_allclose(np.asarray(got), want.numpy(force=True), rtol=1e-9, atol=1e-11)


# ---- The op table ----

TABLE = (pathlib.Path(__file__).parents[2] / "csrc/engine/table/ops.def").read_text()
ROWS = re.findall(r"^NDX_OP\((\w+), \d, (\w+), (\w+),.*\"\)$", TABLE, re.MULTILINE)
DIFFERENTIABLE = [
    (name, dtype)
    for name, accepts, rule in ROWS
    if accepts not in ("NDX_BITS", "NDX_INTEGER")
    and rule not in ("NDX_COMPARE", "NDX_TO_BOOL", "NDX_LOGICAL")
    for dtype in (["float64"] if accepts == "NDX_REAL" else ["float64", "complex128"])
]
DOMAINS = dict.fromkeys(["sqrt", "log", "log2", "log10", "log1p", "pow", "xlogy"], (0.3, 3))
DOMAINS |= dict.fromkeys(["asin", "acos", "atanh", "erfinv"], (-0.9, 0.9)) | {"acosh": (1.2, 4)}


def table_case(name, dtype):
    rng, function = np.random.default_rng(3), ufuncs[name]
    shapes = [(3, 4)] if function.nin == 1 else [(3, 1, 4), (2, 1)]
    points = [draw(rng, shape, dtype, *DOMAINS.get(name, (-3, 3))) for shape in shapes]
    return (functools.partial(function, np.arange(4) % 2 == 0) if name == "where" else function), points


def torch_function(torch, name):
    return {
        "copy": torch.clone,
        "where": functools.partial(torch.where, torch.arange(4) % 2 == 0),
        "sign": torch.sgn,
        "rint": torch.round,
        "floor_divide": lambda x, y: torch.div(x, y, rounding_mode="floor"),
        "cbrt": lambda x: x.sign() * x.abs() ** (1 / 3),
        "gammaln": torch.lgamma,
    }.get(name) or getattr(torch, name)


def test_the_walk_covers_the_op_table():
    assert {name for name, *_ in ROWS} == set(ufuncs)


@pytest.mark.parametrize(("name", "dtype"), DIFFERENTIABLE)
def test_an_elementwise_rule_matches_finite_differences(name, dtype, laziness):
    check_differences(*table_case(name, dtype))


@pytest.mark.parametrize(("name", "dtype"), [row for row in DIFFERENTIABLE if row[0] != "where"])
def test_a_branch_that_is_not_chosen_contributes_zero_at_any_value(name, dtype):
    function, values = ufuncs[name], [0, 1, -1, np.inf, -np.inf, np.nan]
    points = list(np.array(list(itertools.product(values, repeat=function.nin)), dtype).T)
    assert not np.any(ndx.grad(lambda xs: ndx.where(False, function(*xs), 0).real.sum())(points))


# PyTorch neither orders nor rounds complex numbers.
UNORDERED = ("maximum", "minimum", "fmax", "fmin", "rint")


@pytest.mark.parametrize(
    ("name", "dtype"), [row for row in DIFFERENTIABLE if row[1] == "float64" or row[0] not in UNORDERED]
)
def test_an_elementwise_rule_matches_pytorch(name, dtype, torch):
    function, points = table_case(name, dtype)
    check_peer(torch, function, torch_function(torch, name), points)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float16", 5e-2)])
@pytest.mark.parametrize("name", [name for name, dtype in DIFFERENTIABLE if dtype == "float64"])
def test_an_elementwise_rule_keeps_a_narrow_dtype(name, dtype, tolerance):
    function, points = table_case(name, "float64")
    gradient = ndx.grad(lambda xs: function(*xs).sum())
    points = [x.astype(dtype) for x in points]
    for got, want in zip(gradient(points), gradient([x.astype(float) for x in points]), strict=True):
        assert got.dtype == dtype
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


# ---- Everything else. `m` is ndx or torch; a pair gives PyTorch's spelling second. ----


def hermitian(a):
    return a + a.conj().mT


def projectors(v):
    """What is left of some column vectors when their phases are forgotten."""
    return v[..., :, None, :] * v[..., None, :, :].conj()


def svd_parts(m, a, **options):
    u, s, vh = m.linalg.svd(a, **options)
    u, vh = u[..., : s.shape[-1]], vh[..., : s.shape[-1], :]
    return s, projectors(u), projectors(vh.mT), u @ vh


def eigh_parts(m, a, triangle):
    values, vectors = m.linalg.eigh(hermitian(a), UPLO=triangle)
    return values, projectors(vectors)


def written(m, x, y):
    h = x * 2
    h[0] = 3
    h[1, ::2] = y[:2] * h[2, 1]
    h.T[3] *= y[1]
    h[2, 0] = y[3]
    h += y
    return m.sin(h)


def scattered(m, x, y):
    h = x * x
    h[[2, 0], 1:3] = y[:2]
    h[m.asarray(np.arange(12).reshape(3, 4) % 5 == 0)] = y[3]
    h[:, m.asarray([True, False, False, True])] += y[:2]
    return h * h


def filled(m, x, y):
    h = m.zeros((4, 4), dtype=x.dtype)
    for i in range(3):
        h[i + 1] = m.tanh((h[i] + y) * x[i])
    return h


def overwritten(m, x, y):
    h = x * y
    z = m.exp(h) * h
    h[...] = 0
    h[1:] = z[:-1]
    z[0] = z[1] * z[0]
    z *= z
    z[1:] = z[:-1]
    z[[0, 2, 0, 0], 1] = y
    return z, h


def added_at(m, x, y):
    h = x * 1
    ndx._core.indexing.add_at(h, ([0, 2, 0], slice(None)), y)
    return h * h


def parts_written(m, x):
    z = m.zeros(x.shape, dtype=m.complex128)
    z.real[...] = x
    z.imag[1:] = x[:-1] ** 2
    return z * z


ORDER = np.array([[3, 0, 0], [1, 2, 1], [0, 0, 3]])
MASK = np.arange(12).reshape(3, 4) % 3 > 0
M, V, CUBE, SQUARES, TALL, WIDE = (3, 4), (4,), (2, 3, 4), (2, 3, 3), (2, 5, 3), (2, 3, 5)
ORDERS = (1, 2, 3, np.inf, -1)
SCANS = (ndx.cumulative_sum, ndx.cumulative_prod)

ANY_DTYPE = {
    "sum": ([CUBE], lambda m, x: (x.sum(), m.sum(x, (0, 2)), m.sum(x, axis=1, keepdims=True))),
    "mean": ([CUBE], lambda m, x: (x.mean(), m.mean(x, -1))),
    "prod": ([CUBE], lambda m, x: (x.prod(), m.prod(x, 1), m.prod(x, axis=0, keepdims=True))),
    "prod over two axes": ([CUBE], lambda m, x: x.prod((0, 2)), lambda m, x: x.prod(2).prod(0)),
    "var and std": ([CUBE], lambda m, x: (m.var(x, 1, correction=1), m.std(x, (0, 2), correction=0))),
    "cumsum": ([CUBE], lambda m, x: (m.cumsum(x, 1), m.cumsum(x.mT, 2))),
    "cumprod": ([CUBE], lambda m, x: (m.cumprod(x, 2), m.cumprod(x.mT, 0))),
    "scans with an initial value": (
        [M],
        lambda m, x: [f(x, axis=1, include_initial=True)[:, 1:] for f in SCANS],
        lambda m, x: (x.cumsum(1), x.cumprod(1)),
    ),
    "diff": ([M], lambda m, x: m.diff(x)),
    "reshape": ([CUBE], lambda m, x: (x.reshape(4, 6), x.mT.reshape(-1), (x.mT * 2).reshape(2, 2, 2, 3))),
    "moveaxis": ([CUBE], lambda m, x: (m.moveaxis(x, 0, 2), m.moveaxis(m.sin(m.moveaxis(x, 0, 2)), 0, 1))),
    "broadcast_to": ([(3, 1)], lambda m, x: (m.broadcast_to(x, CUBE), m.broadcast_to(x[1:], (2, 5))[:, 1])),
    "slices": ([CUBE], lambda m, x: (x[1], x[:, 1:, ::2], x[..., None, 2], x[1, 2, 3], x[:0], x[0][1:][0])),
    "flip": ([CUBE], lambda m, x: (m.flip(x, (0, 2)), m.flip(x[1:], (1,)))),
    "diagonal": ([SQUARES], lambda m, x: (m.diagonal(x, 1, 1, 2), m.trace(x[0]))),
    "triangles": ([M], lambda m, x: (m.tril(x), m.triu(x, 1))),
    "concat": ([M, (2, 4)], lambda m, x, y: (m.concat([x, y, x]), m.concat([x.T, 1 * y.T], axis=-1))),
    "stack": ([V, V], lambda m, x, y: (m.stack([x, y, x], axis=1), m.stack([x[0], y[1]]))),
    "roll and tile": ([M], lambda m, x: (m.roll(x, (1, -2), (0, 1)), m.tile(x, (2, 1, 2)))),
    "repeat": (
        [M],
        lambda m, x: (m.repeat(x, 2, axis=1), m.repeat(x, m.asarray([2, 0, 1]), axis=0)),
        lambda m, x: (x.repeat_interleave(2, 1), x.repeat_interleave(m.asarray([2, 0, 1]), 0)),
    ),
    "pad": (
        [M],
        lambda m, x: (m.pad(x, 1), m.pad(x, ((0, 0), (2, 3)), mode="reflect")),
        lambda m, x: (m.nn.functional.pad(x, (1, 1, 1, 1)), m.nn.functional.pad(x, (2, 3), "reflect")),
    ),
    "gather": ([CUBE], lambda m, x: (x[[1, 1, 0]], x[:, :, ORDER], x[[0, 1], :, [-1, 2]], x.mT[1, ORDER])),
    "masks": ([M], lambda m, x: (x[m.asarray(MASK)], x.T[m.asarray(MASK.T)], x[:, m.asarray(MASK[0])])),
    "take_along_axis": (
        [M],
        lambda m, x: m.take_along_axis(x, ORDER, axis=1),
        lambda m, x: m.take_along_dim(x, m.asarray(ORDER), 1),
    ),
    "writes through views": ([M, V], written, None),
    "scatter": ([M, V], scattered),
    "a recurrence in place": ([M, V], filled),
    "writes over kept values": ([M, V], overwritten, None),
    "add_at": ([M, V], added_at, None),
    "matmul": ([CUBE, (4, 2)], lambda m, x, y: (x @ y, y.T @ x.mT, x[:, None] @ x.mT)),
    "matmul of vectors": ([CUBE, V], lambda m, x, v: (x @ v, v @ x.mT, v @ v, x[0] @ v, v @ x[0].T)),
    "tensordot": (
        [CUBE, (4, 5, 3)],
        lambda m, x, y: m.tensordot(x, y, axes=([1, 2], [2, 0])),
        lambda m, x, y: m.tensordot(x, y, ([1, 2], [2, 0])),
    ),
    "other products": (
        [(2, 3), (2, 3)],
        lambda m, x, y: (m.linalg.vecdot(x, y), m.outer(x[0], y[1]), m.linalg.cross(x, y)),
    ),
    "vector norms": ([M], lambda m, x: [m.linalg.vector_norm(x, axis=1, ord=p) for p in ORDERS]),
    "matrix norms": ([CUBE], lambda m, x: [m.linalg.matrix_norm(x, ord=p) for p in ("fro", "nuc", 1, 2)]),
    "inv": ([SQUARES], lambda m, a: (m.linalg.inv(a), m.linalg.matrix_power(a, -2))),
    "solve": (
        [SQUARES, (3, 2)],
        lambda m, a, b: (m.linalg.solve(a, b), m.linalg.solve(a, b[:, 0]), m.linalg.solve(a[0], a)),
    ),
    "det": ([SQUARES], lambda m, a: (m.linalg.det(a), m.linalg.det(a[0]))),
    "slogdet": ([SQUARES], lambda m, a: (*m.linalg.slogdet(a), *m.linalg.slogdet(a[0]))),
    "cholesky": ([WIDE], lambda m, a: [m.linalg.cholesky(a @ a.conj().mT, upper=u) for u in (False, True)]),
    "qr": ([TALL], lambda m, a: (*m.linalg.qr(a), *m.linalg.qr(a.mT), *m.linalg.qr(a[:, :3]))),
    "qr in other modes": (
        [TALL],
        lambda m, a: (m.linalg.qr(a, "r"), m.linalg.qr(a, "complete")[0][..., :3]),
        lambda m, a: m.linalg.qr(a)[::-1],
    ),
    "eigh": ([SQUARES], lambda m, a: (*eigh_parts(m, a, "L"), *eigh_parts(m, a, "U"))),
    "eigvalsh": ([SQUARES], lambda m, a: m.linalg.eigvalsh(hermitian(a))),
    "svd of a tall matrix": ([TALL], lambda m, a: svd_parts(m, a, full_matrices=False)),
    "svd of a wide matrix": ([WIDE], lambda m, a: svd_parts(m, a, full_matrices=True)),
    "pinv": ([TALL], lambda m, a: m.linalg.pinv(a)),
    "fft": ([M], lambda m, x: (m.fft.fft(x), m.fft.fft(x, 6, 0, "ortho"), m.fft.ifft(x, 3), m.fft.fftn(x))),
    "irfft": ([M], lambda m, x: [*(m.fft.irfft(x, n) for n in (None, 7, 3, 10)), m.fft.irfftn(x)]),
    "hfft": ([M], lambda m, x: m.fft.hfft(x)),
    "complex parts": ([M], lambda m, x: ((x + 1j).real, (x * 1j).imag, (x * 1j).T[1].imag)),
}  # fmt: skip
REAL = {
    "max and min": ([CUBE], lambda m, x: (m.amax(x), m.amin(x, (0, 2)), m.amax(x, axis=1, keepdims=True))),
    "sort": (
        [CUBE],
        lambda m, x: (m.sort(x, axis=1), m.sort(x.mT, descending=True)),
        lambda m, x: (x.sort(1).values, x.mT.sort(descending=True).values),
    ),
    "top_k": ([CUBE], lambda m, x: m.top_k(x, 2)[0], lambda m, x: x.topk(2).values),
    "median and quantile": (
        [M],
        lambda m, x: (m.median(x, axis=0), m.median(x), m.quantile(x, 0.3, axis=1)),
        lambda m, x: (x.median(0).values, x.quantile(0.5), x.quantile(0.3, 1)),
    ),
    "softmax": ([M], lambda m, x: (x.softmax(0), x.log_softmax(1))),
    "activations": (
        [M],
        lambda m, x: [getattr(m.special, name)(x) for name in ("relu", "gelu", "selu", "mish")],
        lambda m, x: [getattr(m.nn.functional, name)(x) for name in ("relu", "gelu", "selu", "mish")],
    ),
    "clip": ([M, V], lambda m, x, y: (m.clip(x, -0.5, 0.5), m.clip(x, y, y + 0.5))),
    "powers by a number": ([M], lambda m, x: [abs(x) ** p for p in (0, 1, 2, 3, 4, 0.5, -1, 1.7)] + [2**x]),
    "rfft": ([(3, 5)], lambda m, x: (m.fft.rfft(x), m.fft.rfft(x, 4), m.fft.rfft(x, 8, 0), m.fft.rfftn(x))),
    "overlapping frames": (
        [(2, 9)],
        lambda m, x: m.lib.stride_tricks.sliding_window_view(x[:, ::-1], 4, -1)[:, ::2],
        lambda m, x: x.flip(1).unfold(1, 4, 2),
    ),
    "writes to complex parts": ([M], parts_written),
    "linspace": ([(), ()], lambda m, a, b: m.linspace(a, b, 5), None),
}  # fmt: skip
CASES = [(name, dtype) for name in ANY_DTYPE for dtype in ("float64", "complex128")]
CASES += [(name, "float64") for name in REAL]


def case(name, dtype):
    shapes, function, *peer = (ANY_DTYPE | REAL)[name]
    rng = np.random.default_rng(4)
    return function, (peer or [function])[0], [draw(rng, shape, dtype) for shape in shapes]


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_a_rule_matches_finite_differences(name, dtype, laziness):
    function, _, points = case(name, dtype)
    check_differences(functools.partial(function, ndx), points)


@pytest.mark.parametrize(("name", "dtype"), [row for row in CASES if case(*row)[1]])
def test_a_rule_matches_pytorch(name, dtype, torch):
    function, peer, points = case(name, dtype)
    check_peer(torch, functools.partial(function, ndx), functools.partial(peer, torch), points)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(
    "function", [lambda x: x.prod(1), lambda x: ndx.cumprod(x, 1)], ids=["prod", "cumprod"]
)
def test_products_with_zeros_have_exact_derivatives(function, dtype):
    x = draw(np.random.default_rng(5), (3, 7), dtype)
    x[0, 2] = x[1, 0] = x[1, 4] = 0
    check_differences(function, [x])


@pytest.mark.parametrize("name", ["sqrt", "log", "log1p", "asin", "acos", "atan", "asinh", "acosh", "atanh"])
def test_on_a_branch_cut_the_gradient_is_that_of_the_side_that_the_zero_names(name):
    def points(gap):
        pairs = [(along, side * gap) for along in (-2.5, -0.5, 0.5, 2.5) for side in (1, -1)]
        return ndx.array([complex(*pair[::way]) for pair in pairs for way in (1, -1)])

    gradient = ndx.grad(lambda z: (ufuncs[name](z) * (1 + 2j)).real.sum())
    np.testing.assert_allclose(gradient(points(0.0)), gradient(points(1e-12)), rtol=1e-9)


def test_a_singular_matrix_has_its_cofactors_for_a_gradient():
    got = ndx.grad(np.linalg.det)(np.array([[1.0, 2.0], [2.0, 4.0]]))
    np.testing.assert_allclose(got, [[4, -2], [-2, 1]], rtol=1e-14)


def test_the_gradient_of_gammaln_is_digamma_over_its_range():
    special = pytest.importorskip("scipy.special")
    x = np.concatenate([np.geomspace(1e-12, 1e12, 200), np.linspace(-40.3, 3, 200)])
    got = ndx.grad(lambda x: ndx.special.gammaln(x).sum())(x)
    np.testing.assert_allclose(got, special.digamma(x), rtol=1e-12, atol=1e-14)
