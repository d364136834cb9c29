"""Reshaping, joining, splitting, repeating and padding, against NumPy."""

import itertools

import numpy as np
import pytest

import ndx
from tests.support import DTYPES, LAYOUTS, assert_same, lay_out, sample, threads, tuned

AxisError = np.exceptions.AxisError


def assert_alike(got, want):
    """The same values, in the same order in memory."""
    assert_same(got, want)
    flags = np.asarray(got).flags
    assert (flags.c_contiguous, flags.f_contiguous) == (want.flags.c_contiguous, want.flags.f_contiguous)


CALLS = [
    *[("reshape", (shape, order)) for shape in [-1, (4, -1), (3, 4, 5, 1)] for order in "CFA"],
    *[("ravel", (order,)) for order in "CFAK"],
    *[("transpose", args) for args in [(), ((2, 0, -1, 1),)]],
    ("swapaxes", (0, -1)),
    *[("moveaxis", args) for args in [(0, -1), ((0, 1), (3, 0)), ((), ())]],
    *[("expand_dims", (axis,)) for axis in [0, -1, (0, 5), (-2, 1)]],
    *[("squeeze", args) for args in [(), (1,), ((-3,),), ((),)]],
    *[("flip", args) for args in [(), (2,), ((0, -1),), ((),)]],
    *[("rot90", (k, axes)) for k in range(-1, 5) for axes in [(0, 2), (-1, 0)]],
    *[("diagonal", (offset, *axes)) for offset in [0, 2, -1, 9, -9] for axes in [(0, 2), (3, 0)]],
    ("broadcast_to", ((2, 3, 6, 4, 5),)),
    *[
        ("roll", args)
        for args in [(7,), ((1, 2),), (-2, 3), (1, (0, 2)), ((1, 2), 2), ((1, -7, 2), (0, 3, 0))]
    ],
    *[
        ("repeat", args)
        for args in [(2,), (0, 2), (3, 1), (2, -1), ([2], 0), ([0, 9, 1], 0), ([1, 0, 2, 3, 0], 3)]
    ],
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_values_layouts_and_sharing_are_numpys(layout):
    for name, args in CALLS:
        x, a = lay_out(sample((3, 1, 4, 5), "float32"), layout)
        got, want = getattr(ndx, name)(x, *args), getattr(np, name)(a, *args)
        (assert_same if (name, layout) == ("roll", "broadcast") else assert_alike)(got, want)
        assert np.shares_memory(np.asarray(got), np.asarray(x)) == np.shares_memory(want, a), (name, args)
        assert got._writeable == want.flags.writeable, (name, args)


@pytest.mark.parametrize(
    ("name", "args", "error"),
    [
        ("reshape", (5,), ValueError),
        ("reshape", (-1, "K"), ValueError),
        ("ravel", ("Z",), ValueError),
        ("swapaxes", (0, 2), AxisError),
        ("moveaxis", ((0, 0), (0, 1)), ValueError),
        ("moveaxis", (0, (0, 1)), ValueError),
        ("expand_dims", (3,), AxisError),
        ("expand_dims", ((0, 0),), ValueError),
        ("expand_dims", (tuple(range(63)),), ValueError),
        ("squeeze", (0,), ValueError),
        ("flip", (2,), AxisError),
        ("rot90", (1, (0,)), ValueError),
        ("diagonal", (0, 1, -1), ValueError),
        ("roll", ((1, 2), (0, 1, 0)), ValueError),
        ("roll", (1, 2), AxisError),
        ("tile", (-1,), ValueError),
        ("tile", ((2**40, 2**40),), ValueError),
        ("repeat", (-1,), ValueError),
        ("repeat", ([1, -1], 0), ValueError),
        ("repeat", ([1, 2], 1), ValueError),
        ("repeat", ([2**62] * 3, 1), ValueError),
        ("repeat", (np.ones(2), 0), TypeError),
        ("split", (2, 1), ValueError),
        ("split", (0,), ValueError),
        ("pad", (-1,), ValueError),
        ("pad", (2**62,), ValueError),
        ("pad", (1.5,), TypeError),
        ("pad", ([1, 2, 3],), ValueError),
        ("pad", (1, "no such mode"), ValueError),
    ],
)
def test_bad_arguments_are_refused(name, args, error):
    with pytest.raises(error):
        getattr(ndx, name)(ndx.array(np.zeros((2, 3))), *args)


def test_reshape_copies_only_as_told():
    x = ndx.array(sample((4, 6)))
    assert not np.shares_memory(np.asarray(ndx.reshape(x, -1, copy=True)), np.asarray(x))
    assert np.shares_memory(np.asarray(ndx.reshape(x.T, -1, "F", copy=False)), np.asarray(x))
    with pytest.raises(ValueError):
        ndx.reshape(x.T, -1, copy=False)


def test_broadcasting_several():
    assert ndx.broadcast_shapes() == ()
    assert ndx.broadcast_shapes((3, 1), 4, (0, 1, 1)) == (0, 3, 4)
    with pytest.raises(ValueError, match=r"shape \(2,\) and arg 1 with shape \(3,\)"):
        ndx.broadcast_shapes(2, 3)
    given = (sample((3, 1)), [1, 2], 0.5)
    for got, want in zip(ndx.broadcast_arrays(*given), np.broadcast_arrays(*given), strict=True):
        assert_same(got, want)


@pytest.mark.parametrize("task_size", [64, 4096])
def test_joining_any_layouts_along_any_axis(task_size):
    with tuned(task_size=task_size):
        for layouts, axis in itertools.product(itertools.product(LAYOUTS, repeat=2), range(-3, 1)):
            xs, arrays = zip(
                *(lay_out(sample((5, 6, 7), "int16", k), layouts[k % 2]) for k in range(3)), strict=True
            )
            same = assert_same if "broadcast" in layouts else assert_alike
            same(ndx.concat(xs, axis), np.concatenate(arrays, axis))
            assert_same(ndx.stack(xs, axis), np.stack(arrays, axis))
            if layouts == ("c", "c"):
                assert ndx.stack(xs, axis)._c_contiguous


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(
    ("pieces", "rows", "widest"), [(3000, 1, 9), (1500, 200, 3), (3, 90_000, 4), (5, 3, 90_000)]
)
def test_joining_many_or_large_pieces(count, pieces, rows, widest):
    widths = np.random.default_rng(0).integers(0, widest, pieces)
    whole = sample((rows, widths.sum()), "float32")
    parts = [ndx.array(part) for part in np.split(whole, np.cumsum(widths)[:-1], 1)]
    with threads(count):
        assert_same(ndx.concat(parts, axis=1), whole)
        assert_same(ndx.concat([part.T for part in parts]), whole.T)


def test_joining_promotes_and_casts():
    for first, second in itertools.product(DTYPES, repeat=2):
        a, b = sample(3, first), sample(3, second)
        assert_same(ndx.concat([ndx.array(a), b]), np.concatenate([a, b]))
    assert_same(ndx.stack([np.float32(1), 2.5]), np.array([1, 2.5]))
    assert_same(ndx.concat([[[1], [2]], 3], axis=None), np.array([1, 2, 3]))
    assert_same(ndx.concat(ndx.array([[1], [2]])), np.array([1, 2]))
    assert_same(ndx.concat([[1.5], [2]], dtype="int8", casting="unsafe"), np.array([1, 2], "int8"))
    out = ndx.array([0.0, 1.0, 2.0])
    assert ndx.concat([out[1:], out[:1]], out=out) is out and out.tolist() == [1, 2, 0]


def test_what_cannot_be_joined_is_named():
    with pytest.raises(ValueError, match=r"\(2, 3\), but array 1 has shape \(2, 4\)"):
        ndx.concat([np.ones((2, 3)), np.ones((2, 4))])
    for join in (ndx.concat, ndx.stack):
        for error, arrays, options in [
            (ValueError, [], {}),
            (ValueError, [[1], [[1]]], {}),
            (AxisError, [[1]], {"axis": 2}),
            (TypeError, [[1.5]], {"dtype": int}),
            (TypeError, iter([[1]]), {}),
            (ValueError, [[1]], {"out": ndx.array([0, 0])}),
        ]:
            with pytest.raises(error):
                join(arrays, **options)
    with pytest.raises(ValueError, match="zero-dimensional"):
        ndx.concat([1, 2])


def test_splitting():
    x, a = lay_out(sample((4, 6)), "c")
    for name, args in [
        ("split", (2,)),
        ("split", (3, -1)),
        ("split", ([0, 5, 2, 9], 1)),
        ("split", (np.array([1]),)),
        ("array_split", (4, 1)),
        ("array_split", (6,)),
    ]:
        for got, want in zip(getattr(ndx, name)(x, *args), getattr(np, name)(a, *args), strict=True):
            assert_same(got, want)
    assert_same(ndx.stack(ndx.unstack(x, axis=1), axis=1), a)


@pytest.mark.parametrize("shape", [(), (0,), (3,), (2, 3), (70, 1, 90)])
def test_tiling(shape):
    for layout, reps in itertools.product(["c", "fortran", "pending"], [(), 0, 1, 3, (2, 1), (2, 1, 3, 2)]):
        x, a = lay_out(sample(shape), layout)
        tiled = ndx.tile(x, reps)
        x[...] = 0
        assert_same(tiled, np.tile(a, reps))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_padding(mode):
    rng = np.random.default_rng(1)
    for layout in LAYOUTS * 8:
        x, a = lay_out(sample(tuple(rng.integers(1, 6, rng.integers(1, 4))), "int32"), layout)
        widths = rng.integers(0, 14, (a.ndim, 2))
        if mode == "constant":
            values = rng.integers(0, 9, (a.ndim, 2))
            assert_alike(
                ndx.pad(x, widths, constant_values=values), np.pad(a, widths, constant_values=values)
            )
        else:
            assert_same(ndx.pad(x, widths, mode), np.pad(a, widths, mode))
    x, a = lay_out(sample((4, 5)), "fortran")
    for widths in [0, 2, (1, 3), [(1, 0), (0, 2)], [[1], [2]]]:
        assert_alike(ndx.pad(x, widths, mode), np.pad(a, widths, mode))
    assert_same(ndx.pad(x, {-1: (1, 2)}, mode), np.pad(a, [(0, 0), (1, 2)], mode))


@pytest.mark.numpy_answers
def test_numpys_other_modes_go_back_to_numpy():
    x, a = lay_out(sample((4, 5)), "c")
    assert_same(np.pad(x, 1, "mean"), np.pad(a, 1, "mean"))
    assert_same(np.pad(x, 1, mode="linear_ramp"), np.pad(a, 1, mode="linear_ramp"))


def test_only_a_constant_extends_an_empty_axis():
    a = np.zeros((0, 2))
    assert_same(ndx.pad(a, 1, constant_values=(7, 8)), np.pad(a, 1, constant_values=(7, 8)))
    assert ndx.pad(a, [(0, 0), (1, 1)], "wrap").shape == (0, 4)
    with pytest.raises(ValueError, match="empty"):
        ndx.pad(a, 1, "edge")


def test_the_methods_with_djls_meanings():
    x, a = lay_out(sample((2, 3, 4)), "c")
    for got, want in [
        (x.reshape(4, -1), a.reshape(4, -1)),
        (x.reshape([4, 6], order="F"), a.reshape(4, 6, order="F")),
        (x.flatten("F"), a.flatten("F")),
        (x.flatten(0, 1), a.reshape(6, 4)),
        (x.flatten(-2, order="F"), a.reshape(2, 12, order="F")),
        (x[0, 0, 0].flatten(), a[0, 0, :1]),
        (x.transpose(1, 0, 2), a.transpose(1, 0, 2)),
        (x.flip(0, 2), a[::-1, :, ::-1]),
        (x.flip([1]), a[:, ::-1]),
        (x.broadcast(2, 2, 3, 4), np.stack([a, a])),
        (x.repeat_axes(2), a.repeat(2, 0).repeat(2, 1).repeat(2, 2)),
        (x.repeat_axes([3, 2]), a.repeat(3, 1).repeat(2, 2)),
        (x.repeat_axes([1, 2], 0), a.repeat([1, 2], 0)),
        (x.repeat_axes(shape=(6, 4)), a.repeat(2, 1)),
        (x[0, 0].repeat_axes([1, 0, 2, 1]), a[0, 0].repeat([1, 0, 2, 1])),
        (x[0, 0, 0].repeat_axes(2), a[0, 0, :1].repeat(2)),
        (x.tile(2), np.tile(a, (2, 2, 2))),
        (x.tile([2]), np.tile(a, 2)),
        (x.tile(2, -2), np.tile(a, (2, 1))),
        (x.tile(shape=(3, 12)), np.tile(a, 3)),
        (x.pad([1, 2], 5), np.pad(a, [(0, 0), (0, 0), (1, 2)], constant_values=5)),
        (x.pad([-1, 2, 1, -2]), np.pad(a[:, :1, 1:], [(0, 0), (1, 0), (0, 2)])),
    ]:
        assert_same(got, want)
    assert not np.shares_memory(np.asarray(x.flatten()), np.asarray(x))
    pieces = x.split([0, 1], 1)
    assert isinstance(pieces, ndx.NDList) and [p.shape[1] for p in pieces] == [0, 1, 2]
    for call in [
        lambda: x.flatten(2, 1),
        lambda: x.repeat_axes([1] * 4),
        lambda: x.repeat_axes(2, shape=(8,)),
        lambda: x.tile(shape=(5,)),
        lambda: x.tile([2], 0),
        lambda: x.pad([1]),
        lambda: x.pad([-3, -2]),
    ]:
        with pytest.raises(ValueError):
            call()


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("shape", [(70, 130), (3, 3001), (3001, 3), (2, 70, 65)])
def test_a_large_copy_or_fill_goes_between_any_layouts(shape, dtype):
    a = sample(shape, dtype)
    for source, target in itertools.product(LAYOUTS, [each for each in LAYOUTS if each != "broadcast"]):
        (x, values), (y, _) = lay_out(a, source), lay_out(np.zeros_like(a), target)
        y[...] = x
        assert y.tobytes() == x.tobytes() == values.tobytes(), (source, target)
        y[..., 1:] = 7
        assert_same(y, np.where(np.arange(shape[-1]) > 0, np.array(7, dtype), values))
    for source in LAYOUTS:
        x, values = lay_out(a, source)
        assert_same(ndx.tile(x, (2, 3)), np.tile(values, (2, 3)))
        assert_same(ndx.isfinite(x), np.isfinite(values))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_lone_copy_or_join_that_fits_the_cache(layout, dtype):
    x, a = lay_out(sample((70, 71), dtype), layout)
    ndx.wait(x)
    for move in (
        lambda xp, m: xp.concatenate([m, m[:1], m[::-2]]),
        lambda xp, m: xp.concatenate([m[:, 3:4], m, xp.broadcast_to(m[0, 0], (70, 2))], 1),
        lambda xp, m: xp.append(m, m[0]),
        lambda xp, m: xp.roll(m, 5, 1),
        lambda xp, m: m.T.copy(),
        lambda xp, m: m.copy(),
        lambda xp, m: xp.full_like(m, 3),
    ):
        assert_same(move(ndx, x), move(np, a))
