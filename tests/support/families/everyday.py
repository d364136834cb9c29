"""NumPy's everyday names. Each case is one program, run with ndx and with NumPy as `xp`."""

import numpy as np

import ndx
from tests.support import DTYPES, FLOATS, INTEGERS, REALS
from tests.support.cases import Case

PRECISE = ["int32", "float32", "float64", "complex128"]
PRECISE_REALS = PRECISE[:3]
SMALL = (40, 41)


def both(names, program, dtypes=DTYPES, **options):
    """A case for each name, where `program(f, x)` gets the function of that name."""
    return [
        Case(
            name,
            lambda x, name=name: program(getattr(ndx, name), x),
            lambda a, name=name: program(getattr(np, name), a),
            dtypes,
            **options,
        )
        for name in names.split()
    ]


def same(names, program, dtypes=DTYPES, **options):
    """A case in which `program(xp, x)` gets the module."""
    return Case(names, lambda x: program(ndx, x), lambda a: program(np, a), dtypes, **options)


def holed(x):
    """A copy with NaN at every third place, and so in whole columns of some shapes."""
    y = x.copy()
    if x.dtype.kind not in "biu" and x.ndim:
        y.flat[1::3] = np.nan
    return y


def axes(x):
    return [None, *range(x.ndim)]


def written(action):
    def program(xp, x):
        y = xp.array(x, order="C")
        action(xp, y)
        return y

    return program


def flat_writes(xp, y):
    y.flat[-1] = y.flat[0]
    y.flat[::-2] = [1, 0, 1]
    y.flat[[0, 0]] = 0


def nan_extremes(f, x):
    return [f(holed(x), axis, keepdims=axis == 0) for axis in axes(x)]


def inserts(f, x):
    found = [f(x, 1, 1), f(x, [2, 0, 2], [1, 0, 1]), f(x, slice(None, None, 2), 0), f(x, [-1], [1, 0])]
    return found + [f(x, 1, x.take(0, axis), axis) for axis in range(x.ndim)]


def read_only(xp, x):
    y = x.copy()[...]
    y.setflags(write=False)
    return [y.flags.writeable, y[...].flags.writeable, y.flags.owndata]


def sliding(f, x):
    v = x.reshape(-1)
    pairs = [(v, v[:n]) for n in (1, 4, 5, 20)] + [(v[:2], v), (v[:3], v)]
    return [f(a, b, mode) for a, b in pairs for mode in ("full", "same", "valid")]


def histograms(f, x):
    found = [f(x), f(x, 7, (-1.0, 2.5)), f(x, [-3, 0, 0, 1, 50]), f(x, 1000), f(x, "sturges")]
    return [*found, f(x, 4, weights=np.ones(x.shape, "int16")), f(x, [-200, 0, 1, 200], density=True)]


def coordinates(f, x):
    flat = (abs(x).astype("int64") % 24)[()]
    return [f(flat, (2, 3, 4)), f(flat, (2, 3, 4), "F")]


CASES = [
    *both("shape ndim size iscomplexobj isrealobj", lambda f, x: f(x)),
    *both("isscalar", lambda f, x: [f(x[...]), f(x.sum()), f(1.0), f([1])]),
    *both("asanyarray ascontiguousarray asfortranarray flipud fliplr", lambda f, x: f(x)),
    *both("atleast_1d atleast_2d atleast_3d", lambda f, x: [f(x), f(x, 1.5)]),
    *both("vstack hstack dstack column_stack", lambda f, x: f([x, x != 0, x])),
    *both("vsplit hsplit dsplit", lambda f, x: f(x, [1, 3]), large=(30, 31, 32)),
    *both("append", lambda f, x: [f(x, 1), f(x, [0.5]), *(f(x, x, axis) for axis in range(x.ndim))]),
    *both("block", lambda f, x: [f([[x, x], [x, x]]), f([x, x]), f(x)]),
    *both("resize", lambda f, x: [f(x, (3, 11)), f(x, 2), f(x, (0, 2))]),
    *both("delete", lambda f, x: [f(x, -1), f(x, []), f(x, slice(1, None, 2), 0), f(x, [0, 2, 0], -1)]),
    *both("insert", inserts),
    *both("diag diagflat", lambda f, x: [f(x, k) for k in (0, 2, -1)], large=SMALL),
    same("copyto", written(lambda xp, y: xp.copyto(y, y[..., :1], where=y != y[..., -1:]))),
    same("fill_diagonal", written(lambda xp, y: xp.fill_diagonal(y, [1, 0]))),
    same("fill_diagonal", written(lambda xp, y: xp.fill_diagonal(y.T, 1, wrap=True)), large=(4, 30)),
    *both("indices", lambda f, x: [f(x.shape), f(x.shape, "float32", sparse=True)]),
    *both("fromfunction", lambda f, x: f(lambda *at: sum(at, x), x.shape, dtype="int8")[()], PRECISE),
    *both("ix_", lambda f, x: f(x.reshape(-1), [1, 0], [])),
    *both("ndenumerate", lambda f, x: list(f(x)), large=SMALL),
    *both("logspace", lambda f, x: [f(x, 1, 4), f(0, 2, 3, False, abs(x), axis=-1)], ["float64"], ulps=16),
    *both("frombuffer", lambda f, x: f(b"1" + x.tobytes(), x.dtype, offset=1)),
    *both("fromiter", lambda f, x: f(x.flat, x.dtype), large=SMALL),
    *both("tril_indices triu_indices", lambda f, x: [f(len(x)), f(len(x), -1, x.shape[-1])]),
    *both("diag_indices", lambda f, x: f(len(x), x.ndim)),
    *both("tril_indices_from triu_indices_from diag_indices_from", lambda f, x: f(x), large=(40, 40)),
    *both("unravel_index", coordinates, PRECISE),
    *both(
        "ravel_multi_index",
        lambda f, x: [f((x, 1), (7, 3), ("wrap", "raise")), f((x, x), (5, 9), "clip", "F")],
    ),
    # Terms that cancel would test the order of the additions, which differs between instruction sets.
    *both("nansum nanmean", lambda f, x: [f(holed(x + 20), k) for k in axes(x)], PRECISE, ulps=200),
    *both("nanvar nanstd", lambda f, x: [f(holed(x), k) for k in axes(x)], PRECISE, ulps=200),
    *both("nanvar nanstd", lambda f, x: f(holed(x), -1, ddof=3, keepdims=True), ["float64"], ulps=20),
    *both("nanprod nancumprod", lambda f, x: f(holed(x), -1), PRECISE, ulps=8, large=(9000, 5)),
    *both("nancumsum", lambda f, x: [f(holed(x), k) for k in axes(x)], PRECISE, ulps=200, large=SMALL),
    *both("nanmax nanmin", nan_extremes),
    *both("nanmedian", nan_extremes, PRECISE_REALS, ulps=1),
    *both("nanargmax nanargmin", nan_extremes, REALS),
    *both("nan_to_num", lambda f, x: [f(holed(x)), f(holed(x) / 0), f(x[None] / 0, False, 1, 2, 3)], PRECISE),
    *both("angle", lambda f, x: [f(x), f(x, deg=True)], PRECISE, ulps=4),
    *both("fabs isreal iscomplex", lambda f, x: f(x)),
    *both("fix", lambda f, x: f(x)[()], FLOATS),
    *both("isposinf isneginf", lambda f, x: f(x / 0)),
    *both("divmod", lambda f, x: f(x, x.dtype.type(3)), INTEGERS + FLOATS),
    *both("heaviside", lambda f, x: [f(holed(x), x), f(x != x, x)]),
    *both("sinc", lambda f, x: f(np.float32([0, 1])[:, None, None, None] * x), PRECISE, ulps=16),
    *both("select", lambda f, x: f([x == 0, x.real > 1, x.real > 0], [x, x * x, x != x], x), PRECISE_REALS),
    *both("polyval", lambda f, x: f([2, 0, 1], x[None]), PRECISE, ulps=4),
    *both("interp", lambda f, x: [f(x, [-2, 0.3, 7.5], [1, 4, -1]), f(x, [0.5, 2.5], [3, 1], -1, 9)], REALS),
    *both("kron", lambda f, x: [f(x, [[1, 2]]), f(np.int8([1, 0, 1]), x)]),
    *both("convolve correlate", sliding, ["bool", "int8", *PRECISE], ulps=8),
    *both(
        "trapezoid",
        lambda f, x: [f(x, dx=2), f(x, x, axis=0), f(x, np.arange(len(x)), axis=0)],
        PRECISE,
        ulps=900,
    ),
    *both("gradient", lambda f, x: [f(x), f(x, 0.5, axis=-1)], PRECISE, ulps=4),
    *both(
        "gradient",
        lambda f, x: f(x.cumsum(0), np.arange(len(x)) ** 2, axis=0, edge_order=2),
        PRECISE,
        ulps=16,
    ),
    *both("ptp", lambda f, x: [f(x, k) for k in axes(x)]),
    *both("average", lambda f, x: f(abs(x), returned=True), PRECISE, ulps=8),
    *both("average", lambda f, x: f(abs(x), 0, np.arange(1, len(x) + 1), True), PRECISE, ulps=16),
    *both("cov", lambda f, x: [f(x), f(x, x, rowvar=False, bias=True)], PRECISE_REALS, ulps=16, large=SMALL),
    *both("cov", lambda f, x: f(x.cumsum(), x.T.cumsum()), ["complex128"], ulps=16, large=SMALL),
    *both(
        "cov",
        lambda f, x: f(
            x.cumsum(-1), fweights=np.arange(x.shape[-1]) + 1, aweights=np.arange(x.shape[-1]) + 0.5
        ),
        PRECISE,
        ulps=16,
    ),
    *both("corrcoef", lambda f, x: f(x), PRECISE, ulps=16),
    *both("digitize", lambda f, x: [f(holed(x), [-1, 0, 0, 3]), f(x, [3, 1, 0], right=True)]),
    *both("histogram", histograms, ["uint8", *PRECISE_REALS], ulps=4),
    *both(
        "histogram2d", lambda f, x: f(x.ravel(), x.T.ravel(), [3, [-1, 0, 2]]), ["int32", "float64"], ulps=2
    ),
    *both("histogramdd", lambda f, x: f(x, 3, density=True), ["int32", "float64"], ulps=4, large=(9000, 3)),
    *both(
        "einsum", lambda f, x: [f("...i,...i", x, x), f("i...,j...->ji...", x[:2], x[:3])], PRECISE, ulps=16
    ),
    same("NDArray.view", lambda xp, x: [x.view(), x.copy().view("uint8"), x.view(f"i{x.itemsize}")], REALS),
    same(
        "NDArray.flat", lambda xp, x: [x.flat[-1], x.flat[1::2], x.flat[[[0]]], written(flat_writes)(xp, x)]
    ),
    same("NDArray.resize", written(lambda xp, y: y.resize(3, 5, refcheck=False))),
    same("NDArray.setflags", lambda xp, x: read_only(xp, x[None])),
    same("NDArray.byteswap", lambda xp, x: x.byteswap(), INTEGERS),
    same("NDArray.choose", lambda xp, x: (x != 0).choose([x, 1 + x]), PRECISE),
    same("NDArray.getfield", lambda xp, x: x.getfield("uint8")),
    same("NDArray.setfield", written(lambda xp, y: y.setfield(1, "uint8")), INTEGERS),
    Case(
        "NDArray.is_integer NDArray.as_integer_ratio",
        lambda x: [x.max().is_integer(), x.max().as_integer_ratio()],
        lambda a: [float(a.max()).is_integer(), a.max().item().as_integer_ratio()],
        REALS,
    ),
    same("clip NDArray.clip", lambda xp, x: x.clip(0, 2, xp.zeros(x.shape), where=x > 1), PRECISE_REALS),
]
