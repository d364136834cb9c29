import numpy as np

from tests.support import BOOLS, FLOATS, INTEGERS, REALS
from tests.support.cases import Case

from .manipulation import each_axis, function, method


def positions(shape, length):
    """Seeded positions of both signs, with repeats; none if the axis is empty."""
    return np.random.default_rng(0).integers(-length, length or 1, shape if length else 0)


def along(x, axis):
    return positions(x.shape, x.shape[axis]).reshape(x.shape)


def flags(n):
    return np.arange(n) % 3 != 1


def written(write):
    """What a copy of the input holds after `write`."""

    def run(x):
        copy = x.copy()
        write(copy)
        return copy

    return run


def set_case(name, write, reference):
    return method(name, written(write), written(reference))


def last(x):
    return (-1,) * x.ndim


def getter(name, dtypes, read=lambda element: element.item()):
    return Case(f"NDArray.{name}", lambda x: getattr(x, name)(*last(x)), lambda a: read(a[last(a)]), dtypes)


def mask_sequences(a):
    if a.ndim < 2 or a.size == 0:
        raise ValueError
    result = a.copy()
    for row, length in enumerate(np.arange(len(a)) % 5):
        result[row, length:] = 1
    return result


CASES = [
    function(
        "take",
        lambda f, x: [
            f(x, positions(9, x.size)),
            each_axis(x, lambda k: f(x, positions((2, 3), x.shape[k]), k)),
        ],
    ),
    function("take_along_axis", lambda f, x: each_axis(x, lambda axis: f(x, along(x, axis), axis))),
    function("put", lambda f, x: written(lambda y: f(y, positions(9, y.size), [0, 1]))(x)),
    function("put_along_axis", lambda f, x: written(lambda y: f(y, along(y, 0), x, 0))(x)),
    function(
        "compress", lambda f, x: [f(flags(x.size), x), each_axis(x, lambda k: f(flags(x.shape[k]), x, k))]
    ),
    function("nonzero", lambda f, x: f(x if x.ndim else x[None])),
    function("argwhere", lambda f, x: f(x)),
    function("flatnonzero", lambda f, x: f(x)),
    method("take", lambda x: x.take(positions(9, x.size))),
    method("put", written(lambda x: x.put(positions(9, x.size), [0, 1]))),
    method("compress", lambda x: x.compress(flags(x.size))),
    method("nonzero", lambda x: x[None].nonzero()),
    method("fill", written(lambda x: x.fill(1))),
    method("argwhere", lambda x: x.argwhere(), lambda a: np.argwhere(np.atleast_1d(a))),
    method("get", lambda x: [x.get("..., null"), x.get(x != 0)], lambda a: [a[..., None], a[a != 0]]),
    set_case("set", lambda x: x.set("::-1", x), lambda a: a.__setitem__(slice(None, None, -1), a.copy())),
    set_case("set_scalar", lambda x: x.set_scalar(last(x), 1), lambda a: a.__setitem__(last(a), 1)),
    method("get_scalar", lambda x: x.get_scalar(*last(x)), lambda a: a[last(a)]),
    getter("get_boolean", BOOLS),
    getter("get_int", INTEGERS),
    getter("get_long", INTEGERS),
    getter("get_float", FLOATS),
    getter("get_double", FLOATS),
    getter("get_byte", ["bool", "int8", "uint8"], lambda element: element.view("int8").item()),
    getter("get_uint8", ["bool", "int8", "uint8"], lambda element: element.view("uint8").item()),
    method("gather", lambda x: x.gather(along(x, -1), -1), lambda a: np.take_along_axis(a, along(a, -1), -1)),
    method(
        "scatter",
        lambda x: x.scatter(along(x, 0), x, 0),
        written(lambda a: np.put_along_axis(a, along(a, 0), a.copy(), 0)),
    ),
    method(
        "gather_nd",
        lambda x: x.gather_nd([positions(9, min(x.shape))] * x.ndim),
        lambda a: a[(positions(9, min(a.shape)),) * a.ndim],
    ),
    method(
        "boolean_mask", lambda x: x.boolean_mask(flags(x.shape[-1]), -1), lambda a: a[..., flags(a.shape[-1])]
    ),
    method("sequence_mask", lambda x: x.sequence_mask(np.arange(len(x)) % 5, 1), mask_sequences),
    Case(
        "NDArray.one_hot",
        lambda x: x.one_hot(3),
        lambda a: np.asarray(a.astype("int64")[..., None] == np.arange(3), "float32"),
        REALS,
    ),
]
