"""The products other than matmul, with NumPy's wider signatures, and the methods made of them."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import ndx
from tests.support import assert_same, lay_out, sample, threads, tuned


def pair(left, right, dtype="int64"):
    return sample(left, dtype, 1), sample(right, dtype, 2)


@pytest.mark.parametrize("name", ["dot", "inner"])
def test_every_pair_of_ranks(name):
    shapes = [(), (3,), (4,), (2, 3), (3, 3), (3, 2), (2, 3, 3), (4, 3, 2), (0, 3), (3, 0)]
    for a, b in itertools.starmap(pair, itertools.product(shapes, repeat=2)):
        try:
            want = getattr(np, name)(a, b)
        except ValueError:
            with pytest.raises(ValueError, match="not aligned"):
                getattr(ndx, name)(a, b)
        else:
            assert_same(getattr(ndx, name)(a, b), want)


def test_a_python_number_is_not_weak_in_dot():
    a = sample(3, "float32")
    assert_same(ndx.dot(a, 2.0), a.astype(float) * 2)


@pytest.mark.parametrize("name", ["dot", "inner", "vdot", "vecdot", "tensordot"])
def test_only_tensordot_gives_an_array_for_a_sum_over_everything(name):
    result = getattr(ndx, name)([1, 2], [3, 4], **({"axes": 1} if name == "tensordot" else {}))
    assert (result.item(), result._is_scalar_value) == (11, name != "tensordot")


def test_dot_wants_an_out_of_the_exact_dtype():
    a, b = pair((2, 3), (3, 2))
    out = np.zeros((2, 2), np.int64)
    assert ndx.dot(a, b, out) is out
    np.testing.assert_array_equal(out, a @ b)
    with pytest.raises(ValueError, match="dtype"):
        ndx.dot(a, b, out=ndx.zeros((2, 2)))


@pytest.mark.parametrize(
    "axes", [0, 1, 2, (1, 1), ([1, 0], [0, 2]), ([-1], [-3]), ([], []), ([0, 1, 2], [2, 1, 0])]
)
def test_tensordot(axes):
    a, b = pair((2, 3, 3), (3, 3, 2))
    assert_same(ndx.tensordot(a, b, axes), np.tensordot(a, b, axes))


@pytest.mark.parametrize(
    ("axes", "error"),
    [(([0], [0]), ValueError), (([1, 1], [0, 1]), ValueError), (([1], []), ValueError), (4, IndexError)],
)
def test_tensordot_refuses_axes_that_do_not_pair_up(axes, error):
    with pytest.raises(error):
        ndx.tensordot(*pair((2, 3, 3), (3, 3, 2)), axes)


def windows_of(x, *window):
    return ndx.lib.stride_tricks.sliding_window_view(x, *window)


def small(shape, dtype, seed=0):
    """Whole numbers, whose sums are exact in any order."""
    values = sample(shape, "uint8", seed) % 3
    return (values + 1j * values[::-1] if "complex" in dtype else values).astype(dtype)


CONVOLUTIONS = [
    ("ijkl,kl->ij", (70, 150), ((3, 5), (0, 1)), (3, 5)),
    ("ijckl,kl->ijc", (40, 50, 3), ((3, 3), (0, 1)), (3, 3)),
    ("nchwij,ocij->nohw", (2, 5, 19, 31), ((3, 3), (2, 3)), (7, 5, 3, 3)),
    ("ocij,nchwij->nohw", (2, 30, 9, 31), ((3, 3), (2, 3)), (50, 30, 3, 3)),
    ("nhwcij,ijco->nhwo", (2, 19, 31, 20), ((3, 2), (1, 2)), (3, 2, 20, 9)),
    ("nchwij,cij->nchw", (2, 3, 19, 31), ((3, 3), (2, 3)), (3, 3, 3)),
    ("nchwij,nohw->ocij", (3, 2, 50, 61), ((3, 2), (2, 3)), (3, 4, 48, 60)),
    ("tck,ock->to", (900, 4), (5, 0), (6, 4, 5)),
]


@pytest.mark.parametrize("row", CONVOLUTIONS, ids=lambda row: row[0])
@pytest.mark.parametrize("dtypes", ["float32 float32", "uint8 float64", "int32 int32", "complex64 float32"])
def test_convolution_by_windows(row, dtypes):
    subscripts, image, window, weights = row
    turn = -1 if subscripts[0] == "o" else 1
    w = small(weights, dtypes.split()[1], 1)
    for layout in ("c", "fortran", "reversed", "strided"):
        x, a = lay_out(small(image, dtypes.split()[0]), layout)
        want = np.einsum(subscripts, *[sliding_window_view(a, *window), w][::turn], optimize=True)
        with threads(3):
            assert_same(ndx.einsum(subscripts, *[windows_of(x, *window), ndx.array(w)][::turn]), want)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_convolution_makes_no_matrix_of_the_windows(dtype):
    a, w = small((4, 8, 60, 60), dtype), sample((4, 8, 5, 5), "float32")
    x, axes = ndx.array(a), ((1, 4, 5), (1, 2, 3))
    with ndx.Scope(limit=8 * a.size), threads(1):
        got = np.array(ndx.tensordot(windows_of(x, (5, 5), (2, 3)), ndx.array(w), axes))
    with threads(3):
        assert_same(ndx.tensordot(windows_of(x, (5, 5), (2, 3)), ndx.array(w), axes), got)
    want = np.tensordot(sliding_window_view(a, (5, 5), (2, 3)), w.astype(float), axes)
    np.testing.assert_allclose(got, want, atol=1e-5 * abs(want).max())


def test_the_gradient_of_a_convolution():
    a, w, g = (sample(shape, seed=k) for k, shape in enumerate([(2, 3, 6, 7), (4, 3, 2, 3), (2, 4, 5, 5)]))

    def loss(x, weights):
        return (ndx.einsum("nchwij,ocij->nohw", windows_of(x, (2, 3), (2, 3)), weights) * g).sum()

    of_image, of_weights = ndx.grad(loss, (0, 1))(ndx.array(a), ndx.array(w))
    want = np.zeros_like(a)
    for i, j in np.ndindex(2, 3):
        want[:, :, i : i + 5, j : j + 5] += np.einsum("nohw,oc->nchw", g, w[:, :, i, j])
    assert_same(of_image, want, atol=1e-11)
    assert_same(
        of_weights, np.einsum("nchwij,nohw->ocij", sliding_window_view(a, (2, 3), (2, 3)), g), atol=1e-11
    )


@pytest.mark.parametrize("output", ["n", "", "i"])
def test_a_large_product_on_the_way_is_made_in_parts(output):
    rows, core = small((4001, 30), "float64"), small((30, 30, 30), "float64", 1)
    subscripts, x = f"ijk,ni,nj,nk->{output}", ndx.array(rows)
    with ndx.Scope(limit=8 * rows.nbytes):
        got = ndx.einsum(subscripts, ndx.array(core), x, x, x)
        terms = ((rows @ core.reshape(900, 30).T).reshape(-1, 30, 30) * rows[:, None]).sum(2) * rows
        assert_same(got, np.einsum(f"ni->{output}", terms))


@pytest.mark.parametrize("dtype", ["float32", "int32", "complex64", "bool"])
def test_a_long_convolution_of_a_column(dtype):
    table, weights = small((30_000, 2), dtype), small(100, dtype, 1)
    column = ndx.array(table)[:, 0]
    with ndx.Scope(limit=2 * table.nbytes):
        assert_same(ndx.convolve(column, weights, "valid"), np.convolve(table[:, 0], weights, "valid"))


def test_vecdot_conjugates_and_broadcasts_all_but_its_axis():
    a, b = pair((3, 1), (4, 3, 5), "complex128")
    assert_same(ndx.vecdot(a, b, axis=-2), (a.conj() * b).sum(-2), rtol=1e-13)
    assert_same(ndx.vecdot(a, b, axis=-2, keepdims=True), (a.conj() * b).sum(-2, keepdims=True), rtol=1e-13)
    with pytest.raises(ValueError, match="differ in the axis"):
        ndx.vecdot(a, b)


def test_vdot_flattens_and_wants_equal_sizes():
    a, b = pair((2, 3), (3, 2), "complex128")
    assert_same(ndx.vdot(a, b), np.vdot(a, b), rtol=1e-13)
    with pytest.raises(ValueError, match="different sizes"):
        ndx.vdot(a, [1])


def test_cross_along_other_axes():
    a, b = pair((3, 4), (5, 1, 3))
    assert_same(ndx.cross(a, b, axisa=0, axisc=1), np.cross(a, b, axisa=0, axisc=1))
    assert_same(ndx.cross(a, a[::-1], axis=0), np.cross(a, a[::-1], axis=0))
    assert_same(ndx.cross([1, 0, 0], [0, 1.0, 0]), np.array([0, 0, 1.0]))


def test_cross_puts_short_vectors_in_the_plane():
    a, b = pair((4, 3), (4, 3))
    flat_a, flat_b = a * [1, 1, 0], b * [1, 1, 0]
    assert_same(ndx.cross(a[:, :2], b), np.cross(flat_a, b))
    assert_same(ndx.cross(a, b[:, :2]), np.cross(a, flat_b))
    assert_same(ndx.cross(a[:, :2], b[:, :2]), np.cross(flat_a, flat_b)[:, 2])


def test_batch_dot_does_not_broadcast():
    x = ndx.ones((2, 3, 3))
    for other in (x[0], x[:1], x[None]):
        with pytest.raises(ValueError, match="equal leading lengths"):
            x.batch_dot(other)


def test_the_norm_method_is_entrywise_over_two_axes():
    x = ndx.array([[1.0, -2.0], [3.0, 4.0]])
    assert_same(x.norm(1, (0, 1), keepdims=True), np.array([[10.0]]))
    assert_same(ndx.zeros((2, 2)).normalize(), np.zeros((2, 2)))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "float64"])
def test_einsum_gives_the_same_from_a_recipe_as_step_by_step(dtype):
    lengths, terms = {"i": 3, "j": 4, "k": 5}, ["i", "j", "ij", "ji", "jk", "ijk", "ii"]
    for inputs in [*itertools.product(terms), *itertools.product(terms, terms)]:
        arrays = [ndx.array(sample([lengths[label] for label in each[::-1]], dtype)).T for each in inputs]
        for output in ["", "ik", *terms[:-1]]:
            if set(output) <= set("".join(inputs)):
                text = f"{','.join(inputs)}->{output}"
                got, want = ndx.einsum(text, *arrays), ndx.einsum(text, *arrays, casting="equiv")
                assert (type(got), got.strides, repr(got)) == (type(want), want.strides, repr(want)), text


@pytest.mark.parametrize("dtype", ["bool", "int8", "float32", "float64"])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_small_vectors_convolve_to_the_bits_of_large_ones(mode, dtype):
    for size, count, function in itertools.product([1, 9, 200], [1, 4, 16], [ndx.convolve, ndx.correlate]):
        x, weights = ndx.array(sample(size, dtype))[::-1], ndx.array(sample(count, dtype, 1))
        with tuned(lazy_size=0):
            want = function(x, weights, mode).tobytes()
        assert function(x, weights, mode).tobytes() == want
