"""ndx.linalg: results against NumPy's or against their definitions, on each side of every threshold."""

import itertools

import numpy as np
import pytest

import ndx
from ndx import linalg
from tests.support import assert_same, sample, threads

BOTH = ["float64", "complex128"]
# Our own kernel, one call to LAPACK, and panels shared out over the pool.
SQUARES = [
    (1, 1),
    (2, 2),
    (13, 3, 3),
    (2, 1500, 4, 4),
    (5, 8, 8),
    (3, 9, 9),
    (300, 12, 12),
    (256, 256),
    (2, 301, 301),
]
OBLONGS = [(4, 4), (2, 7, 3), (2, 3, 7), (200, 5, 6), (70, 50), (0, 3), (3, 0), (0, 0), (0, 2, 3), (2, 3, 0)]
ORDERS = [None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]


def adjoint(a):
    return np.conj(a).swapaxes(-1, -2)


def assert_near(got, want, tolerance=1e-10):
    """Relative to the largest magnitude, since small entries come from cancellation."""
    assert_same(got, want, atol=tolerance * np.abs(want).max(initial=1e-300))


def needs_pivoting(shape, dtype):
    """Well-conditioned matrices whose large entries are scattered off the diagonal."""
    n = shape[-1]
    rows = np.random.default_rng(0).random(shape[:-1]).argsort(-1)
    return sample(shape, dtype) / (8 * n) + np.eye(n)[rows]


@pytest.mark.parametrize("dtype", BOTH)
@pytest.mark.parametrize("shape", [*SQUARES, (0, 0), (3, 0, 0), (0, 3, 3), (0, 9, 9)], ids=str)
def test_elimination(shape, dtype):
    a = needs_pivoting(shape, dtype)
    assert_near(linalg.inv(a), np.linalg.inv(a))
    assert_near(linalg.det(a), np.linalg.det(a))
    for got, want in zip(linalg.slogdet(2 * a), np.linalg.slogdet(2 * a), strict=True):
        assert_near(got, want)
    for columns in (0, 1, 8, 9, 70):
        b = sample((*shape[:-1], columns), seed=1)
        assert_near(linalg.solve(a, b), np.linalg.solve(a, b))
    vector = sample(shape[-1], seed=2)
    assert_near(linalg.solve(a, vector), np.linalg.inv(a) @ vector)


@pytest.mark.parametrize("n", [3, 10])
def test_solve_broadcasts_stacks(n):
    a, b = needs_pivoting((4, 1, n, n), "float64"), sample((5, n, 2), "complex64")
    assert_near(linalg.solve(a, b), np.linalg.solve(a, b[None]))
    for wrong in (b[:, 1:], np.ones((3, 2, n, 2)), np.ones(n + 1), 1.0):
        with pytest.raises(ValueError, match="right-hand side"):
            linalg.solve(a, wrong)


@pytest.mark.parametrize("n", [2, 3, 8, 9, 300])
@pytest.mark.parametrize("dtype", BOTH)
def test_one_singular_matrix_raises_at_the_call(n, dtype):
    a = needs_pivoting((5, n, n), dtype)
    a[3, :, n // 2] = 0
    for call in (linalg.inv, lambda a: linalg.solve(a, np.ones(n)), lambda a: ndx.array(a).inverse()):
        with pytest.raises(np.linalg.LinAlgError, match="Singular matrix"):
            call(a)
    sign, logarithm = linalg.slogdet(a)
    assert (linalg.det(a)[3].item(), sign[3].item(), logarithm[3].item()) == (0, 0, -np.inf)
    assert np.isinf(np.asarray(linalg.cond(a, 1))).tolist() == [False, False, False, True, False]


def test_the_textbook_singular_matrices_are_refused():
    counting = [np.arange(start, start + n * n).reshape(n, n) for n in (3, 4) for start in (0, 1)]
    for a in [[[1, 2], [2, 4]], [[3, 6], [1, 2]], [[1, 3], [3, 9]], *counting]:
        assert linalg.det(a).item() == 0
        with pytest.raises(linalg.LinAlgError, match="Singular matrix"):
            linalg.inv(a)


def test_subnormal_pivots_do_not_overflow():
    tiny = 2.0**-1060
    assert_same(
        linalg.solve(np.array([[4, 1], [2, 3]]) * tiny, np.array([6, 8]) * tiny), np.array([1.0, 2.0])
    )


def test_a_tiny_system_has_the_same_bits_alone_and_in_a_stack():
    a = sample((11, 5, 5))
    assert_same(linalg.inv(a), np.stack([np.asarray(linalg.inv(matrix)) for matrix in a]))


@pytest.mark.parametrize("repeats", [1, 5])
@pytest.mark.parametrize("unit", [1, 1j])
def test_a_determinant_overflows_only_if_its_value_does(repeats, unit):
    a = np.diag(np.repeat([2.0**1000, 2.0**1000, 2.0**-1000, 2.0**-1000], repeats)) * unit
    assert linalg.det(a).item() == 1
    huge = np.eye(4 * repeats) * 1e300 * unit
    assert linalg.det(huge).item() == np.inf
    assert linalg.slogdet(huge).logabsdet.item() == pytest.approx(4 * repeats * np.log(1e300), rel=1e-14)


@pytest.mark.parametrize("dtype", BOTH)
@pytest.mark.parametrize("shape", [*SQUARES, (0, 0)], ids=str)
def test_cholesky_reads_one_triangle(shape, dtype):
    root = needs_pivoting(shape, dtype)
    a = root @ adjoint(root)
    want, junk = np.linalg.cholesky(a), np.full(shape, np.nan)
    assert_near(linalg.cholesky(np.tril(a) + np.triu(junk, 1)), want)
    assert_near(linalg.cholesky(np.triu(a) + np.tril(junk, -1), upper=True), adjoint(want))


@pytest.mark.parametrize(("n", "place"), [(3, 2), (20, 9), (300, 0), (300, 150), (300, 299)])
def test_cholesky_refuses_what_is_not_positive_definite(n, place):
    a = np.eye(n)
    a[place, place] = -1
    with pytest.raises(linalg.LinAlgError, match="not positive definite"):
        linalg.cholesky(a)


@pytest.mark.parametrize("dtype", BOTH)
@pytest.mark.parametrize("shape", OBLONGS, ids=str)
def test_qr_in_every_mode(shape, dtype):
    a = sample(shape, dtype)
    assert_near(linalg.qr(a, "r"), np.linalg.qr(a, "r"))
    for mode in ("reduced", "complete", "raw"):
        for got, want in zip(linalg.qr(a, mode=mode), np.linalg.qr(a, mode), strict=True):
            assert_near(got, want)


@pytest.mark.parametrize("dtype", BOTH)
@pytest.mark.parametrize("shape", OBLONGS, ids=str)
@pytest.mark.parametrize("full", [False, True])
def test_svd_has_orthonormal_factors_that_rebuild_the_matrix(shape, dtype, full):
    a, least = sample(shape, dtype), min(shape[-2:])
    got, want = linalg.svd(a, full_matrices=full), np.linalg.svd(a, full_matrices=full)
    assert [(x.shape, x.dtype) for x in got] == [(x.shape, x.dtype) for x in want]
    assert_near(got.S, want[1])
    assert_near((got.U[..., :least] * got.S[..., None, :]) @ got.Vh[..., :least, :], a)
    for factor in (np.asarray(got.U), adjoint(np.asarray(got.Vh))):
        assert np.allclose(adjoint(factor) @ factor, np.eye(factor.shape[-1]))


@pytest.mark.parametrize("dtype", BOTH)
def test_the_svd_of_a_hermitian_matrix(dtype):
    a = sample((3, 6, 6), dtype)
    a += adjoint(a)
    u, s, vh = linalg.svd(a, hermitian=True)
    assert_near(s, np.linalg.svd(a)[1])
    assert_near(linalg.svd(a, compute_uv=False, hermitian=True), np.linalg.svd(a)[1])
    assert_near((u * s[..., None, :]) @ vh, a)
    assert_near(linalg.pinv(a, hermitian=True), np.linalg.pinv(a))


@pytest.mark.parametrize("dtype", BOTH)
@pytest.mark.parametrize("shape", [(1, 1), (100, 5, 5), (60, 60), (2, 0, 0)], ids=str)
def test_eigenpairs_satisfy_their_equation(shape, dtype):
    a = sample(shape, dtype)
    values, vectors = linalg.eig(a)
    assert values.dtype == vectors.dtype == np.complex128
    assert_near(a @ vectors, np.asarray(vectors * values[..., None, :]))
    assert_near(linalg.vector_norm(vectors, axis=-2), np.ones(shape[:-1]))
    assert_near(ndx.sum(linalg.eigvals(a), axis=-1), a.trace(0, -2, -1).astype(complex))

    a += adjoint(a)
    for triangle, junk in (("L", np.triu(a * np.nan, 1)), ("u", np.tril(a * np.nan, -1))):
        values, vectors = linalg.eigh(a + junk, UPLO=triangle)
        assert_near(values, np.linalg.eigvalsh(a))
        assert_near(a @ vectors, np.asarray(vectors * values[..., None, :]))


@pytest.mark.parametrize("dtype", [*BOTH, "float32"])
@pytest.mark.parametrize("shape", [(9, 4), (4, 9), (5, 5), (80, 40), (0, 3), (3, 0)], ids=str)
@pytest.mark.parametrize("columns", [(), (1,), (3,), (0,)], ids=str)
def test_lstsq(shape, columns, dtype):
    a, b = sample(shape, dtype), sample((shape[0], *columns), dtype, seed=1)
    for got, want in zip(linalg.lstsq(a, b), np.linalg.lstsq(a, b, rcond=None), strict=True):
        assert_near(got, want, 1e-6 if dtype == "float32" else 1e-10)


def test_small_singular_values_count_as_zero():
    a = np.stack([np.diag([1, 1e-3, 1e-9, 0]), np.diag([10, 1, 1, 1e-3])])
    assert linalg.matrix_rank(a).tolist() == [3, 4]
    assert linalg.matrix_rank(a, 0.5).tolist() == [1, 3]
    assert linalg.matrix_rank(a, rtol=[1e-6, 0.5]).tolist() == [2, 1]
    assert_near(linalg.pinv(a, rtol=[1e-6, 0.5]), np.linalg.pinv(a, [1e-6, 0.5]))
    assert_near(linalg.pinv(a.astype("float32"), rtol=None), np.linalg.pinv(a.astype("float32"), 5e-7), 1e-6)
    _, residuals, rank, _ = linalg.lstsq(np.vstack([a[0], a[0]]), np.ones(8), rcond=1e-6)
    assert (residuals.shape, int(rank)) == ((0,), 2)
    for call in (linalg.pinv, linalg.matrix_rank):
        with pytest.raises(ValueError, match="both set"):
            call(a, 0.1, rtol=0.1)


@pytest.mark.parametrize("power", [-3, -1, 0, 1, 2, 5, 8])
def test_matrix_power(power):
    a = needs_pivoting((2, 3, 3), "float64")
    assert_near(linalg.matrix_power(a, power), np.linalg.matrix_power(a, power))


@pytest.mark.parametrize("dtype", ["int32", "float32", "complex128"])
def test_norms_of_every_order(dtype):
    a = sample((3, 4, 4), dtype)
    for order, axis, keepdims in itertools.product(ORDERS, [(1, 2), (2, 0), (-1, -2)], [False, True]):
        assert_near(linalg.norm(a, order, axis, keepdims), np.linalg.norm(a, order, axis, keepdims), 1e-6)
    for order, axis in itertools.product([None, 0, 1, 2, 3, 0.5, -1, np.inf, -np.inf], [0, -1, (1,)]):
        with np.errstate(divide="ignore"):
            assert_near(linalg.norm(a, order, axis), np.linalg.norm(a, order, axis), 1e-6)
    for order in ORDERS:
        assert_near(linalg.cond(a, order), np.linalg.cond(a, order).real, 1e-5)


def test_the_norms_of_nothing_are_zero():
    for order in (1, 2, np.inf, "fro", "nuc"):
        assert_same(linalg.matrix_norm(ndx.ones((2, 0, 3)), ord=order), np.zeros(2))


def test_a_norm_fuses_with_what_feeds_it():
    x, y = ndx.array(sample(1 << 20)), ndx.array(sample(1 << 20, seed=1))
    difference = x - y
    distance = float(linalg.norm(difference))
    assert difference.is_pending
    assert distance == pytest.approx(np.linalg.norm(np.asarray(x) - np.asarray(y)), rel=1e-13)


@pytest.mark.parametrize("shape", [(400, 400), (600, 10, 10)], ids=str)
def test_the_bits_do_not_depend_on_the_number_of_threads(shape):
    a = sample(shape)
    a = a @ adjoint(a) + np.eye(shape[-1])
    for call in (linalg.inv, linalg.cholesky, linalg.eigvalsh):
        with threads(1):
            alone = np.asarray(call(a))
        with threads(3):
            assert_same(call(a), alone)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("n", [2, 30])
def test_what_iterates_refuses_non_finite_input_quietly(value, n, capfd):
    a = sample((n, n))
    a[1, 0] = value
    calls = [
        linalg.svd,
        linalg.svdvals,
        linalg.eig,
        linalg.eigvals,
        linalg.eigh,
        linalg.eigvalsh,
        linalg.pinv,
    ]
    for call in [*calls, linalg.matrix_rank, lambda a: linalg.lstsq(a, np.ones(n))]:
        with pytest.raises(linalg.LinAlgError, match="infs or NaNs"):
            call(a)
    assert not np.isfinite(np.asarray(linalg.lstsq(sample((n, n)), a[:, 0])[0])).any()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("n", [3, 30])
def test_a_nan_flows_through_elimination(n):
    a = needs_pivoting((n, n), "float64")
    a[-1, -1] = np.nan
    for result in (linalg.det(a), linalg.inv(a), linalg.qr(a).R):
        assert np.isnan(np.asarray(result)).any()


def test_bad_arguments_are_named():
    square_only = [linalg.inv, linalg.det, linalg.slogdet, linalg.cholesky, linalg.eig, linalg.eigh]
    for call in square_only:
        with pytest.raises(linalg.LinAlgError, match="must be square"):
            call(np.ones((2, 3)))
    for call in [*square_only, linalg.qr, linalg.svd, linalg.pinv]:
        with pytest.raises(linalg.LinAlgError, match="at least two-dimensional"):
            call(np.ones(3))
        with pytest.raises(TypeError, match="float16"):
            call(np.eye(2, dtype="float16"))
    with pytest.raises(ValueError, match="Unrecognized mode 'thin'"):
        linalg.qr(np.eye(2), "thin")
    with pytest.raises(ValueError, match="UPLO"):
        linalg.eigh(np.eye(2), "X")
    with pytest.raises(ValueError, match="Invalid norm order 'fro' for vectors"):
        linalg.norm(np.ones(3), "fro")
    with pytest.raises(ValueError, match="Invalid norm order 3 for matrices"):
        linalg.norm(np.eye(2), 3)


def reduced_svd(a):
    return linalg.svd(a, full_matrices=False)


def solved_for(sides):
    return lambda a: ndx._core.linalg.lstsq(a, ndx.empty((*a.shape[:-1], sides), a.dtype), -1.0)


@pytest.mark.parametrize(
    ("function", "dtypes", "accepted", "refused"),
    [
        (linalg.eigh, BOTH, (32_766, 32_766), (32_767, 32_767)),
        (linalg.eigvalsh, BOTH, (10**6, 10**6), (10**8, 10**8)),
        (linalg.eigvals, BOTH, (10**6, 10**6), (10**8, 10**8)),
        (linalg.svdvals, BOTH, (10**6, 10**6), (10**8, 10**8)),
        (linalg.svdvals, BOTH, (2 * 10**9, 3), (2**31, 3)),
        (linalg.svdvals, BOTH, (3, 2 * 10**9), (3, 2**31)),
        (reduced_svd, ["float64"], (26_700, 26_700), (26_800, 26_800)),
        (reduced_svd, ["float64"], (10**6, 23_100), (10**6, 23_200)),
        (reduced_svd, ["complex128"], (20_700, 10**6), (20_800, 10**6)),
        (reduced_svd, BOTH, (10**9, 100), (2**31, 100)),
        (linalg.svd, BOTH, (6 * 10**7, 2), (7 * 10**7, 2)),
        (linalg.qr, BOTH, (2 * 10**9, 100), (100, 7 * 10**7)),
        (lambda a: linalg.qr(a, "complete"), BOTH, (6 * 10**7, 2), (7 * 10**7, 2)),
        (solved_for(1), BOTH, (2 * 10**9, 100), (50_000, 10**6)),
        (solved_for(10**4), BOTH, (10**6, 10**5), (10**6, 3 * 10**5)),
    ],
)
def test_a_size_is_refused_only_if_the_routines_own_workspace_is_too_long(
    function, dtypes, accepted, refused, monkeypatch
):
    """LAPACK is asked for its workspace even if the stack is empty. What the core refuses goes to NumPy."""
    monkeypatch.setattr(ndx._interop.gates, "_second_opinion", lambda theirs, refusal, *arguments: refusal)
    for dtype in dtypes:
        results = function(ndx.empty((0, *accepted), dtype))
        assert len(results[0] if isinstance(results, tuple) else results) == 0
        with pytest.raises(ValueError, match="32-bit"):
            function(ndx.empty((0, *refused), dtype))


def test_operands_are_left_as_they_were():
    a = np.asfortranarray(np.eye(20) + sample((20, 20)) / 100)
    x = ndx.asarray(a.copy(order="F"))
    for call in (linalg.inv, linalg.det, linalg.cholesky, linalg.qr, linalg.svd, linalg.eig, linalg.eigh):
        call(x)
        assert_same(x, a)


# ---- Large matrices, which the pool shares ----


def on_any_threads(function):
    with threads(1):
        alone = [np.asarray(x) for x in function()]
    with threads(3):
        for got, want in zip(function(), alone, strict=True):
            assert_same(got, want)
    return alone


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(200, 200), (431, 97), (130, 333), (2, 225, 193), (520, 513)], ids=str)
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_a_large_qr_is_numpys(dtype, shape, mode):
    a = sample(shape, dtype)
    got = on_any_threads(lambda: [*ndx.linalg.qr(a, mode), ndx.linalg.qr(a, "r")])
    for ours, theirs in zip(got, [*np.linalg.qr(a, mode), np.linalg.qr(a, "r")], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-10 * abs(theirs).max())


@pytest.mark.parametrize(("n", "scale"), [(200, 1), (225, 1e-200), (226, 1e200), (257, 0), (545, 1)])
@pytest.mark.parametrize("triangle", "LU")
def test_a_large_eigh(n, scale, triangle):
    a = sample((n, n)) * scale
    values, vectors, alone = on_any_threads(
        lambda: [*ndx.linalg.eigh(a, triangle), ndx.linalg.eigvalsh(a, triangle)]
    )
    half = np.tril(a if triangle == "L" else a.T)
    want = np.linalg.eigvalsh(a, triangle)
    tolerance = 1e-12 * abs(want).max()
    np.testing.assert_allclose([values, alone], [want, want], atol=tolerance)
    np.testing.assert_allclose((vectors * values) @ vectors.T, half + np.tril(half, -1).T, atol=tolerance)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(n), atol=1e-12)


def test_a_large_eigh_of_a_matrix_that_is_tridiagonal_already():
    a = 2 * np.eye(300) - np.eye(300, k=-1) - np.eye(300, k=1)
    np.testing.assert_allclose(
        ndx.linalg.eigh(a)[0], 2 - 2 * np.cos(np.arange(1, 301) * np.pi / 301), atol=1e-13
    )


@pytest.mark.parametrize(("dtype", "scale"), [("float64", 1), ("complex128", 1), ("float64", 1e300)])
@pytest.mark.parametrize("full", [False, True])
def test_a_tall_svd(dtype, scale, full):
    a = sample((2, 431, 97), dtype) * scale
    u, s, vh, alone = on_any_threads(lambda: [*ndx.linalg.svd(a, full), ndx.linalg.svdvals(a)])
    want = np.linalg.svd(a, compute_uv=False)
    np.testing.assert_allclose([s, alone], [want, want], rtol=1e-12)
    np.testing.assert_allclose((u[..., :97] * s[:, None]) @ vh, a, atol=1e-12 * want.max())
    np.testing.assert_allclose(u[1].conj().T @ u[1], np.eye(431 if full else 97), atol=1e-12)
