import numpy as np

import ndx
from tests.support.cases import Case


def function(name, call, numpy_name=None):
    """`call(f, x)` for a function of ours and NumPy's."""
    ours = getattr(ndx, name)
    return Case(name, lambda x: call(ours, x), lambda a: call(getattr(np, numpy_name or name), a))


def method(name, run, reference=None):
    """With no reference, NumPy has the method too."""
    return Case(f"NDArray.{name}", run, reference or run)


def each_axis(x, action):
    return [action(axis) for axis in range(x.ndim)]


def some_counts(x, axis):
    return np.arange(x.shape[axis]) % 3


def repeat_every_axis(a):
    a = np.atleast_1d(a)
    for axis in range(a.ndim):
        a = a.repeat(2, axis)
    return a


def pad_in_every_mode(pad, x):
    modes = ["constant", "edge", "reflect", "symmetric", "wrap"] if x.size else ["constant"]
    return [pad(x[None], (0, 1) if min(x.shape, default=0) < 3 else (2, 1), mode) for mode in modes]


CASES = [
    function("reshape", lambda f, x: [f(x, (1, x.size)), f(x, x.shape[::-1], order="F")]),
    function("ravel", lambda f, x: [f(x, order) for order in "CF"]),
    function("permute_dims", lambda f, x: f(x, [*range(1, x.ndim), 0][: x.ndim]), "transpose"),
    function("transpose", lambda f, x: f(x)),
    function("swapaxes", lambda f, x: f(x, 0, -1)),
    function("moveaxis", lambda f, x: f(x, 0, -1)),
    function("expand_dims", lambda f, x: f(x, (0, -1))),
    function("squeeze", lambda f, x: [f(x), f(x[None], 0)]),
    function("flip", lambda f, x: [f(x), *each_axis(x, lambda axis: f(x, axis))]),
    function("rot90", lambda f, x: [f(x, k) for k in range(4)]),
    function("diagonal", lambda f, x: [f(x), f(x, 1, -1, 0)]),
    function("broadcast_to", lambda f, x: f(x, (2, *x.shape))),
    function("broadcast_arrays", lambda f, x: f(x, np.ones((2, 1, 1, 1), "float64"))),
    function("broadcast_shapes", lambda f, x: f(x.shape, (2, 1, 1, 1))),
    function("concat", lambda f, x: each_axis(x, lambda axis: f([x, x, x], axis)), "concatenate"),
    function("concatenate", lambda f, x: f([x, x.T], None)),
    function("stack", lambda f, x: [f([x, x], axis) for axis in range(x.ndim + 1)]),
    Case("unstack", lambda x: ndx.unstack(x, axis=-1), lambda a: tuple(np.moveaxis(a, -1, 0))),
    function("split", lambda f, x: [f(x, [1, 2], -1), f(x, 2)]),
    function("array_split", lambda f, x: f(x, 3, -1)),
    function("roll", lambda f, x: [f(x, 5), *each_axis(x, lambda axis: f(x, (-2, 1), (axis, 0)))]),
    function("tile", lambda f, x: f(x, (2, 3))),
    function("repeat", lambda f, x: [f(x, 2), *each_axis(x, lambda axis: f(x, some_counts(x, axis), axis))]),
    function("pad", pad_in_every_mode),
    method("reshape", lambda x: x.reshape(1, x.size)),
    method("ravel", lambda x: x.ravel("F")),
    method("flatten", lambda x: [x.flatten(), x.flatten("F")]),
    method("squeeze", lambda x: x.squeeze()),
    method("transpose", lambda x: x.transpose(*range(x.ndim)[::-1])),
    method("swapaxes", lambda x: x.swapaxes(0, -1)),
    method("diagonal", lambda x: x.diagonal(-1)),
    method("repeat", lambda x: x.repeat(3)),
    method("swap_axes", lambda x: x.swap_axes(0, -1), lambda a: a.swapaxes(0, -1)),
    method("expand_dims", lambda x: x.expand_dims(-1), lambda a: a[..., None]),
    method("flip", lambda x: x.flip(), np.flip),
    method("rotate90", lambda x: x.rotate90(), np.rot90),
    method("broadcast", lambda x: x.broadcast(2, *x.shape), lambda a: np.stack([a, a])),
    method("concat", lambda x: x.concat(x, -1), lambda a: np.concatenate([a, a], -1)),
    method("stack", lambda x: x.stack(x, -1), lambda a: np.stack([a, a], -1)),
    method("split", lambda x: x.split([0, 2]), lambda a: np.split(a, [0, 2])),
    method("repeat_axes", lambda x: x.repeat_axes(2), repeat_every_axis),
    method("tile", lambda x: x.tile(2), lambda a: np.tile(a, (2,) * max(a.ndim, 1))),
    method(
        "pad",
        lambda x: x[None].pad([2, 1], 1),
        lambda a: np.pad(a[None], [(0, 0)] * a.ndim + [(2, 1)], constant_values=1),
    ),
]
