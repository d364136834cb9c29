"""The products other than matmul, with NumPy's wider signatures, and the methods made of them."""

import itertools

import numpy as np
import pytest

import ndx
from tests.support import assert_same, sample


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
