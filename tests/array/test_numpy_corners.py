"""Corners of NumPy that programs rely on: its constructor, flags, spellings and limits."""

import inspect
import mmap
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest

import ndx
from tests.support import assert_same

PROGRAMS = [
    # Spellings, and what only NumPy allows.
    *(f"r = np.array([2.0, 1.0, 3.0]).argsort(kind={kind!r})" for kind in ("m", "Q", "heap", "s")),
    *(f"r = np.{name}([1, 2, 3], [4, 5], {mode})" for name in ("convolve", "correlate") for mode in range(3)),
    "r = np.array([1.0, 2.0]).astype(int, casting='same_value')",
    "r = np.arange(6).reshape(2, -2)",
    "r = np.histogram([1, 2], [])[0]",
    "r = np.zeros(1); np.percentile(np.arange(5), 50, out=r)",
    "r = np.asarray(np.ones((1,) * 40).shape)",
    "r = np.polyval([1, 2], np.poly1d([3, 1]))(np.arange(2))",
    # Tolerances that are Python's numbers take the array's precision.
    *(
        f"r = np.isclose(np.ones(3, {dtype!r}), {b}, atol={atol}, rtol=0.5 - 2**-53)"
        for dtype in "efdF"
        for b in (2, 2.0, 2 + 0j, "np.float64(2)")
        for atol in (0, 0.0, "np.zeros(3, 'f4')")
    ),
    # Layouts.
    *(
        f"x = np.arange(12).reshape(3, 4, order={order!r}); r = np.array(np.{call}.strides)"
        for order in "CF"
        for call in (
            "delete(x, 1, 1)", "delete(x, slice(2), 1)", "insert(x, 1, 9, 0)", "insert(x, [0, 2], 9, 1)",
            "einsum('ij,ij->ij', x, x, order='A')",
        )
    ),
    *(
        f"x = {made}; x.resize((3, 2)); x.resize((2, 4)); x.resize((5, 1)); r = x"
        for made in ("np.arange(6)", "np.array([[0, 1], [2, 3]], order='F')", "np.ones((2, 3), order='F')")
    ),
    *(
        f"f = {made}.flags; r = np.array([f.num, f.behaved, f.carray, f['CA'], f['B'], f['X'], f['O']], int)"
        for made in (
            "np.ones((2, 3))", "np.ones((2, 3), order='F')", "np.ones((2, 3))[:, ::2]",
            "np.zeros_like(np.ones((2, 3, 4)).transpose(1, 0, 2))", "np.broadcast_to(1, 3)",
        )
    ),
    "r = np.array([np.ones(2).flags == np.zeros(3).flags, np.ones(2).flags == np.ones(4)[::2].flags])",
    "r = np.arange(4); r.flat[True] = 9; r.flat[False] = 7",
    "f = np.ones((2, 3)).flat; r = np.array([f.coords for _ in f])",
]  # fmt: skip


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_gives_numpys_result(program):
    ours, theirs = {"np": ndx}, {"np": np}
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        try:
            exec(program, theirs)
        except ValueError as error:  # a spelling that this version of NumPy lacks
            pytest.skip(str(error))
    exec(program, ours)
    assert_same(ndx.asarray(ours["r"]), theirs["r"])


def test_vectorize_is_numpys_class():
    half = ndx.vectorize(lambda x: x / 2 if x else 0)
    half.otypes = "d"
    assert isinstance(half, np.vectorize) and isinstance(half(ndx.arange(3)), ndx.NDArray)
    assert half(ndx.arange(3)).tolist() == [0, 0.5, 1]

    @ndx.vectorize(otypes=[float])
    def double(x):
        """Twice x."""
        return 2 * x

    assert_same(double(ndx.arange(2)), np.array([0.0, 2.0]))
    assert double.__name__ == "double" and double.__doc__ == "Twice x."


@pytest.mark.parametrize("name", ["MT19937", "PCG64", "PCG64DXSM", "SFC64", "Philox"])
@pytest.mark.parametrize(
    "seed", [lambda xp: xp.arange(10), lambda xp: xp.arange(4).sum(), lambda xp: [xp.arange(3)[2], 1]]
)
def test_an_array_seeds_a_bit_generator(name, seed):
    kind, theirs = getattr(ndx.random, name), getattr(np.random, name)(seed(np))
    want = theirs.random_raw()
    for ours in kind(seed(ndx)), kind(ndx.random.SeedSequence(seed(ndx))):
        assert type(ours) is type(theirs) and ours.random_raw() == want
    assert (
        isinstance(theirs, kind)
        and issubclass(type(theirs), kind)
        and pickle.loads(pickle.dumps(kind)) is kind
    )

    class Mine(kind):
        pass

    assert type(Mine(seed(ndx))) is Mine and not isinstance(theirs, Mine)


def test_the_error_callback_and_the_buffer_size_are_set():
    heard = []
    with ndx.errstate(divide="call"):
        ndx.seterrcall(lambda kind, flag: heard.append(kind))
        ndx.setbufsize(4096)
        1 / ndx.zeros(2)
        assert ndx.geterrcall() is not None and ndx.getbufsize() == 4096
    assert heard == ["divide by zero"]


def test_a_ufunc_has_a_signature():
    assert list(inspect.signature(ndx.add).parameters)[:4] == ["x1", "x2", "out", "where"]
    assert inspect.signature(ndx.exp).bind(1, dtype="f4").arguments == {"x": 1, "dtype": "f4"}


def test_a_view_of_a_living_array_is_not_resized():
    x = ndx.arange(6)
    with pytest.raises(ValueError, match="does not own"):
        x.reshape(2, 3).resize(7)


@pytest.mark.parametrize("viewer", [lambda x: x[1:], np.asarray, memoryview])
def test_an_array_with_views_is_not_resized(viewer):
    x = ndx.arange(50_000)
    pending, view = x + 1, viewer(x)
    with pytest.raises(ValueError, match="has views"):
        x.resize(7)
    del view
    x.resize(3)
    assert x.tolist() == [0, 1, 2] and pending[-1] == 50_000


@pytest.mark.parametrize("dtype", "?bQefdD")
@pytest.mark.parametrize(
    "name",
    [
        "generic",
        "number",
        "integer",
        "signedinteger",
        "unsignedinteger",
        "inexact",
        "floating",
        "complexfloating",
    ],
)
def test_a_scalar_is_of_its_kind(name, dtype):
    ours, theirs, x = getattr(ndx, name), getattr(np, name), ndx.ones(2, dtype)
    want = np.issubdtype(dtype, theirs)
    assert isinstance(x[0], ours) == isinstance(np.ones(2, dtype)[0], ours) == want
    assert np.issubdtype(dtype, ours) == np.issubdtype(x.dtype, ours) == want
    assert not isinstance(x, ours) and not isinstance(ndx.asarray(x[0]), ours)
    assert ours.__subclasses__() == theirs.__subclasses__() and ours not in theirs.__subclasses__()
    assert ours in {theirs} and np.issubdtype(ours, ndx.generic) and pickle.loads(pickle.dumps(ours)) is ours


def test_pandas_selects_by_kind():
    table = pytest.importorskip("pandas").DataFrame({"i": [1], "f": [1.5], "s": ["a"], "b": [True]})
    for name in "number", "integer", "floating":
        assert table.select_dtypes(getattr(ndx, name)).equals(table.select_dtypes(getattr(np, name)))


@pytest.mark.parametrize("dtype", "efdD")
def test_finfo_has_numpys_exponents(dtype):
    for name in "machep", "negep", "iexp":
        assert getattr(ndx.finfo(dtype), name) == getattr(np.finfo(dtype), name)


def test_require_gives_an_owner():
    x = ndx.arange(6)
    assert ndx.require(x, requirements="O") is x
    for y in ndx.require(x[1:], requirements=["owndata"]), ndx.require([[1, 2], [3, 4]], "f4", "FO"):
        assert y.flags.owndata and y.flags.f_contiguous


def test_a_wrapper_of_an_ndx_array_crosses_the_bridge():
    class Wrapper:
        def __array__(self, dtype=None, copy=None):
            return ndx.arange(3)

    assert ndx.union1d(Wrapper(), [5]).tolist() == [0, 1, 2, 5]
    assert ndx.array([Wrapper(), Wrapper()]).tolist() == [[0, 1, 2]] * 2


def test_an_error_that_both_find_is_told_in_the_words_of_both():
    with pytest.raises(ValueError) as theirs:
        np.pad(np.ones(2), -1)
    with pytest.raises(ValueError) as ours:
        ndx.pad(ndx.ones(2), -1)
    assert str(ours.value) == str(theirs.value)
    assert [note.endswith("pad: a width is negative") for note in ours.value.__notes__] == [True]


def test_array_wrap_gives_an_ndx_array():
    x = ndx.ones(2)
    assert_same(x.__array_wrap__(np.arange(3)), np.arange(3))
    assert ndx.isscalar(x.__array_wrap__(np.array(1.0), None, True))


@pytest.mark.parametrize(
    "call",
    [
        lambda: ndx.full(2, float("nan"), int),
        lambda: ndx.lib.stride_tricks.as_strided(ndx.ones(2), (4,), (8,)),
        lambda: ndx.linalg.eigvalsh(ndx.array([[ndx.nan, 1], [1, 1]])),
    ],
)
def test_numpy_is_not_asked_for_nonsense(call):
    with pytest.raises(ValueError):
        call()


# ---- The constructor ----


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"order": "F"},
        {"offset": 16},
        {"offset": 3},
        {"strides": (8, 24)},
        {"offset": 88, "strides": (-24, -8)},
    ],
)
def test_the_constructor_views_a_buffer(options):
    memory = bytearray(np.arange(12).tobytes())
    x, want = ndx.ndarray((2, 3), "i8", memory, **options), np.ndarray((2, 3), "i8", memory, **options)
    assert type(x) is ndx.NDArray and x.strides == want.strides
    x[1, 2] = -5
    assert want[1, 2] == -5 and x.tolist() == want.tolist()


def test_the_constructor_holds_its_buffer():
    memory = mmap.mmap(-1, 80)
    x = ndx.ndarray(10, buffer=memory)
    with pytest.raises(BufferError):
        memory.close()
    del x
    memory.close()


def test_the_rest_of_the_constructor():
    class Mine(ndx.NDArray):
        pass

    x = ndx.arange(4)
    ndx.ndarray(2, int, x, 8)[:] = 7
    assert x.tolist() == [0, 7, 7, 3]
    assert type(Mine(2, "u1", b"ab")) is Mine and not ndx.ndarray(2, "u1", b"ab").flags.writeable
    assert ndx.ndarray((2, 3), order="F").strides == (8, 16)
    assert ndx.ndarray(1, "S2", b"ab").tolist() == [b"ab"] and ndx.ndarray(1, object).tolist() == [None]
    with pytest.raises(TypeError, match="too small"):
        ndx.ndarray(3, "u1", b"ab")
    with pytest.raises(ValueError, match="strides"):
        ndx.ndarray(2, "u1", b"ab", strides=(2,))


# ---- Attributes ----


def test_base_is_the_array_that_was_viewed():
    for x in ndx.arange(6), ndx.ones((2, 3), order="F"), ndx.ones(3) + 1, ndx.ones(50_000) + 1:
        assert x.base is None and x[1:].base is x and x.T[::2][None].base is x
    view = ndx.arange(6)[2:]
    assert view.base.tolist() == list(range(6)) and view.base is view[1:].base


@pytest.mark.parametrize(
    "end", [ndx.NDArray.close, lambda x: x.intern(ndx.ones(2)), lambda x: x.resize(9, refcheck=False)]
)
def test_base_outlives_its_handle(end):
    x = ndx.arange(4)
    view = x[1:]
    end(x)
    assert view.base is not x and view.base.tolist() == [0, 1, 2, 3]


def test_dtype_and_strides_can_be_assigned():
    x = ndx.arange(4, dtype="<u2")
    x.strides = 0
    assert x.tolist() == [0] * 4
    y = ndx.array([1, 2], "<u2")
    y.dtype = "u1"
    assert y.tolist() == [1, 0, 2, 0]
    with pytest.raises(ValueError, match="leave the array's memory"):
        y.strides = 2


def test_a_function_binds_to_a_class_as_numpys_does():
    class Backend:
        array, zeros, total = ndx.array, ndx.zeros, ndx.sum

        def __array__(self, dtype=None, copy=None):
            return np.arange(4)

    assert (
        Backend().array([1]).tolist() == [1] and Backend().zeros(2).shape == (2,) and Backend().total() == 6
    )


# ---- Conversions ----

DISCARDS = {
    "astype": lambda z: z.astype(float),
    "asarray": lambda z: ndx.asarray(z, "f4"),
    "array": lambda z: ndx.array(np.asarray(z), int),
    "full": lambda z: ndx.full(z.size, z, float),
    "slice": lambda z: ndx.zeros(z.size).__setitem__(slice(None), z),
    "element": lambda z: ndx.zeros(2).__setitem__(0, z[0]),
    "mask": lambda z: ndx.zeros(z.size).__setitem__(z != 0, z),
    "copyto": lambda z: ndx.copyto(ndx.zeros(z.size), z, casting="unsafe"),
    "out": lambda z: z.sum(out=ndx.zeros(())),
    "sum": lambda z: z.sum(dtype=float),
    "mean": lambda z: z.mean(dtype=float),
    "cumsum": lambda z: z.cumsum(dtype=float),
}


@pytest.mark.parametrize("size", [3, 50_000])
@pytest.mark.parametrize("name", DISCARDS)
def test_a_discarded_imaginary_part_is_told(name, size):
    with pytest.warns(np.exceptions.ComplexWarning) as heard:
        DISCARDS[name](ndx.full(size, 1 + 2j))
    assert [warning.filename for warning in heard] == [__file__]


def test_what_discards_nothing_is_silent():
    z, x = ndx.full(3, 1 + 2j), ndx.zeros(3)
    with warnings.catch_warnings(action="error"):
        assert z.astype(bool).all() and z.astype("c8")[0] == z[0] and z.var() == 0
        with pytest.raises(np.exceptions.ComplexWarning):
            x[:] = z
    assert not x.any()


@pytest.mark.parametrize("value", [np.array(["1", "2"]), np.array([1, 2], object), np.array([1, 2], "g")])
def test_an_array_that_only_numpy_holds_can_be_assigned(value):
    x = ndx.zeros(4)
    x[:2], x[[3, 2]] = value, value
    assert x.tolist() == [1, 2, 2, 1]


def test_a_huge_integer_is_in_no_integer_array():
    assert 10**400 not in ndx.arange(3) and 2**64 not in ndx.array([2**64 - 1], "u8")


def test_a_scan_refuses_an_out_with_no_axes():
    for scan in (ndx.cumsum, ndx.nancumprod, ndx.cumulative_sum, ndx.maximum.accumulate, ndx.NDArray.cumprod):
        with pytest.raises(ValueError):
            scan(ndx.ones(3), out=ndx.ones(()))


def test_looking_for_a_name_imports_nothing_and_finds_all():
    code = """if True:
        import sys, ndx
        assert not any(hasattr(each, "no_such_name") for each in sys.modules.values())
        later = [name for home in ndx._LATER for name in __import__("ndx." + home, fromlist="_").__all__]
        assert {*later} <= {*ndx._numpy.__all__, *ndx._OWN_LATER} and ndx.NDArrayAdapter
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_name_that_numpy_dropped_has_its_advice():
    with pytest.raises(AttributeError, match=r"nor has NumPy.*bytes_"):
        ndx.string_  # noqa: B018


def test_bmat_reads_its_callers_names():
    left, right = ndx.ones((1, 2)), ndx.zeros((1, 1))
    assert ndx.bmat("left, right").tolist() == ndx.bmat([[left, right]]).tolist() == [[1, 1, 0]]


def test_a_grid_of_long_doubles_is_numpys():
    key = (slice(np.longdouble(0), 1, 0.25),)
    assert ndx.mgrid[key].dtype == np.longdouble and np.array_equal(ndx.ogrid[key][0], np.ogrid[key][0])


def test_a_bridged_result_owns_its_memory():
    x, kept = ndx.union1d([1], [2]), np.arange(3)
    assert x.flags.owndata and not ndx.asarray(kept).flags.owndata and not ndx.asarray(kept[1:]).flags.owndata
    x.resize(3)
    assert x.tolist() == [1, 2, 0]
