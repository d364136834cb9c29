"""Scalars are numbers to Python and to other libraries, as NumPy's are, and arrays are not."""

import collections.abc
import contextlib
import copy
import math
import numbers
import pickle
import sqlite3
import statistics
from fractions import Fraction

import numpy as np
import pytest

import ndx
from tests.support import COMPLEXES, DTYPES, FLOATS, assert_same

TOWER = [numbers.Number, numbers.Complex, numbers.Real, numbers.Rational, numbers.Integral]
CONTAINERS = [collections.abc.Iterable, collections.abc.Sized]
REALS = [dtype for dtype in DTYPES if dtype not in (*COMPLEXES, "bool")]


def kinds_of(x):
    protocols = [hasattr(x, name) for name in ("__len__", "__iter__")]
    return [isinstance(x, kind) for kind in TOWER + CONTAINERS], protocols, np.iterable(x)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [3, 50_000])
def test_a_scalar_is_the_kind_of_number_that_numpys_is(dtype, n):
    a, x = np.ones(n, dtype), ndx.ones(n, dtype)
    ways = [
        *(lambda v: v[0], lambda v: v.max(), lambda v: v[0] * v[1], lambda v: next(iter(v)), lambda v: v @ v),
        *(
            lambda v: v[:1].reshape(())[()],
            lambda v: v[0].real,
            lambda v: v[0] == v[1],
            lambda v: v[0].copy(),
        ),
        *(
            lambda v: copy.deepcopy(v[0]),
            lambda v: pickle.loads(pickle.dumps(v[0])),
            lambda v: v[0].astype("f4"),
        ),
        *(
            lambda v: v,
            lambda v: v[:1],
            lambda v: v[:1].reshape(()),
            lambda v: v[0][...],
            lambda v: v[0][None],
        ),
    ]
    for way in ways * 2:  # the second time, tiny results are reused ones
        got, want = way(x), way(a)
        assert isinstance(got, ndx.NDArray) and got.dtype == want.dtype
        assert kinds_of(got) == kinds_of(want)


def test_asking_what_a_scalar_is_computes_nothing():
    total = ndx.arange(1e6).sum()
    assert isinstance(total, numbers.Real) and total.is_pending


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_type_of_a_scalar_makes_scalars_and_names_its_dtype(dtype):
    kind = type(ndx.ones(1, dtype)[0])
    assert type(kind(1)) is kind and kind(1) == 1 and kind() == 0 and type(kind(ndx.ones(2).sum())) is kind
    assert np.dtype(kind) == ndx.zeros(1, kind).dtype == dtype
    assert pickle.loads(pickle.dumps(kind)) is kind


@pytest.mark.parametrize("dtype", REALS)
def test_the_standard_library_takes_scalars(dtype):
    values = np.array([1.5, 2, 7, 4.25]).astype(dtype)
    ours, plain = list(ndx.array(values)), values.tolist()
    for x, number in zip(ours, plain, strict=True):
        for use in (round, math.floor, math.ceil, math.trunc, hash, "{:7.2f}".format, "%d".__mod__):
            assert use(x) == use(number) and type(use(x)) is type(use(number))
        assert x.as_integer_ratio() == number.as_integer_ratio() and x.is_integer() == (number % 1 == 0)
        assert x + Fraction(1, 2) == Fraction(1, 2) + x == number + 0.5
    for summary in (
        statistics.mean,
        statistics.fmean,
        statistics.median,
        statistics.variance,
        statistics.stdev,
    ):
        assert float(summary(ours)) == pytest.approx(summary(plain), rel=1e-3 if dtype in FLOATS else 1e-15)


def test_integers_are_exact():
    big = ndx.array([2**64 - 1], "uint64")[0]
    assert math.floor(big) == math.ceil(big) == Fraction(big) == 2**64 - 1 and big.bit_count() == 64
    assert Fraction(ndx.arange(4).sum(), ndx.arange(5).max()) == Fraction(3, 2)


def test_sqlite_stores_numbers():
    scalars = [ndx.full(1, 1, dtype)[0] for dtype in [*REALS, "bool"]]
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        for x in scalars:
            kind = "real" if x.dtype.kind == "f" else "integer"
            assert database.execute("select ?1, typeof(?1)", (x,)).fetchone() == (1, kind)
        with pytest.raises(sqlite3.ProgrammingError):
            database.execute("select ?", (ndx.ones(1, "c8")[0],))


@pytest.mark.parametrize("way_out", ["as_integer_ratio", "hex"])
def test_a_recorded_scalar_does_not_leave_as_a_number(way_out):
    with pytest.raises(RuntimeError, match="gradient"):
        ndx.grad(lambda x: (getattr(x.sum(), way_out)(), x.sum())[1])(ndx.ones(2))


def test_scikit_learn_takes_scalars_as_parameters():
    cluster, linear = (pytest.importorskip(f"sklearn.{name}") for name in ("cluster", "linear_model"))
    points = np.random.default_rng(0).random((20, 2))
    two, half = ndx.arange(3).max(), ndx.arange(2).mean()
    assert len(cluster.KMeans(two, tol=half, random_state=two).fit(points).cluster_centers_) == 2
    got, want = (linear.Ridge(alpha).fit(points, points[:, 0]).coef_ for alpha in (half, 0.5))
    np.testing.assert_array_equal(got, want)


def test_matplotlib_takes_scalars_as_settings():
    figures, agg = (pytest.importorskip(f"matplotlib.{name}") for name in ("figure", "backends.backend_agg"))

    def pixels(xp):
        two, half = xp.arange(3).max(), xp.arange(2).mean()
        canvas = agg.FigureCanvasAgg(figures.Figure((two, two), dpi=two * 20))
        axes = canvas.figure.add_subplot(two, two, two)
        axes.plot([0, 1], alpha=half, linewidth=two, marker="o", markevery=two, color=(half, half, 0))
        axes.hist([0, 1, 1], bins=two, rwidth=half)
        axes.scatter(half, half, s=two)
        axes.text(half, half, half, rotation=two, fontsize=two * 5, fontweight=two * 300)
        axes.errorbar([0, 1], [0, 1], yerr=half, errorevery=two)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())

    np.testing.assert_array_equal(pixels(ndx), pixels(np))


@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_pillow_takes_an_array_in_any_layout(channels):
    image = pytest.importorskip("PIL.Image")
    a = np.random.default_rng(0).integers(256, size=(150, 90, *channels), dtype="u1")
    for view in (lambda v: v, lambda v: v[::-2], lambda v: v.swapaxes(0, 1), lambda v: v // 2):
        with ndx.Scope():
            picture = image.fromarray(view(ndx.array(a)))
        assert_same(ndx.asarray(picture), view(a))


# ---- pandas ----


def assigned(table, way, key, value):
    (getattr(table, way) if way else table)[key] = value
    return table


PANDAS = {
    "iloc": lambda t, m, s: t.iloc[m],
    "iloc of both axes": lambda t, m, s: t.iloc[m, m[1:3]],
    "iloc of a series": lambda t, m, s: t["a"].iloc[m].to_frame(),
    "loc": lambda t, m, s: t.loc[m, ["b"]],
    "brackets": lambda t, m, s: t[m],
    "index": lambda t, m, s: t.index[m].to_frame(),
    "write by iloc": lambda t, m, s: assigned(t["a"].copy(), "iloc", m, 0).to_frame(),
    "write by loc": lambda t, m, s: assigned(t, "loc", (m, "b"), s),
    "column of a mask": lambda t, m, s: t.assign(c=m),
    "column of a scalar": lambda t, m, s: t.assign(c=s),
    "table of a scalar": lambda t, m, s: type(t)({"c": s}, index=t.index),
    "where": lambda t, m, s: t["a"].where(m, s).to_frame(),
    "fillna": lambda t, m, s: t.where(t > 2).fillna(s),
}


@pytest.mark.parametrize("name", PANDAS)
def test_pandas_reads_masks_and_scalars_as_numpys(name):
    pd = pytest.importorskip("pandas")
    got, want = (
        PANDAS[name](
            pd.DataFrame({"a": [1, 2, 3, 4], "b": [5.0, 6, 7, 8]}), xp.arange(4) > 1, xp.arange(2).mean()
        )
        for xp in (ndx, np)
    )
    pd.testing.assert_frame_equal(got, want)
