import itertools
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest

import ndx
from ndx._core import fourier
from tests.support import LAYOUTS, assert_same, lay_out, sample, threads
from tests.support.families.fourier import stft, transformed

SINGLE_AND_DOUBLE = [("float32", "complex64"), ("float64", "complex128")]


def assert_near(got, want, ulps=6):
    """The error's norm is within a few epsilons of the result's."""
    assert isinstance(got, ndx.NDArray)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    error = np.abs(np.asarray(got) - want).astype("float64")
    size = np.abs(want).astype("float64")
    assert np.sqrt((error**2).sum()) <= ulps * np.finfo(want.dtype).eps * np.sqrt((size**2).sum())


def check_each_kind(shape, axis, n=None, layout="c", dtypes=SINGLE_AND_DOUBLE):
    for real, both in dtypes:
        for dtype, names in [(real, ["fft", "rfft"]), (both, ["fft", "ifft", "irfft"])]:
            x, a = lay_out(sample(shape, dtype), layout)
            for name in names:
                length = n or shape[axis]
                assert_near(getattr(ndx.fft, name)(x, length, axis), transformed(name, a, length, axis))


def test_every_short_length_agrees_with_numpy():
    for n in range(1, 70):
        check_each_kind((19, n), 1)


# Each butterfly, both sides of the largest prime that has one, and of the longest lines that lanes take.
@pytest.mark.parametrize(
    "n", [121, 127, 128, 131, 254, 256, 262, 315, 1000, 1125, 2048, 2310, 4096, 4099, 4608, 9216]
)
def test_single_lines_rows_and_columns_agree_with_numpy(n):
    check_each_kind((n,), 0)
    check_each_kind((3, n), 1)
    check_each_kind((15, n), 1)
    check_each_kind((n, 15), 0)


@pytest.mark.parametrize("n", [127**2, 3**10, 65537, 2**17, 2 * 70001])
def test_long_lines_agree_with_numpy(n):
    check_each_kind((n,), 0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_axis_of_any_layout_is_cut_or_padded(layout):
    for axis, n in itertools.product(range(3), [None, 5, 24, 131, 400]):
        check_each_kind((3, 17, 18), axis, n, layout, SINGLE_AND_DOUBLE[axis % 2 :][:1])
    for n in [None, 300, 301, 675, 1000, 1009]:
        check_each_kind((600,), 0, n, layout)


@pytest.mark.parametrize(("n", "ulps"), [(64, 1), (125, 1.5), (131, 2.5), (210, 1.5)])
def test_the_error_against_exact_arithmetic_is_about_one_rounding(n, ulps):
    a = sample(n, "complex64").astype("complex128")
    with mpmath.workdps(30):
        roots, values = mpmath.unitroots(n), [mpmath.mpc(value) for value in a]
        exact = np.array(
            [complex(mpmath.fdot(values, [roots[-j * k % n] for j in range(n)])) for k in range(n)]
        )
    for dtype in ("complex64", "complex128"):
        assert_near(ndx.fft.fft(a.astype(dtype)), exact.astype(dtype), ulps)


@pytest.mark.parametrize("norm", [None, "backward", "ortho", "forward"])
def test_norm_scales_as_in_numpy(norm):
    a = sample((6, 10))
    for name in ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "fftn", "ifftn", "rfftn", "irfftn"]:
        assert_near(getattr(ndx.fft, name)(a, norm=norm), getattr(np.fft, name)(a, norm=norm))


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_several_axes_take_lengths_in_any_order(name):
    a = sample((5, 6, 9))
    x, function, reference = ndx.array(a), getattr(ndx.fft, name), getattr(np.fft, name)
    for s, axes in [
        (None, (2, 0)),
        ((7, 4), (-1, 1)),
        ((3, 140, 9), (0, 1, 2)),
        ((4, 8), (1, 1)),
        ((9,), (2,)),
    ]:
        assert_near(function(x, s, axes), reference(a, s, axes))
    assert_near(function(x, (4, 7)), reference(a, (4, 7), (1, 2)))
    assert_near(function(x, (-1, 4), (0, 1)), reference(a, (5, 4), (0, 1)))
    assert_same(x, a)


def test_a_complex_input_is_not_overwritten():
    a = sample((16, 16), "complex128")
    x = ndx.array(a)
    ndx.fft.fft2(x), ndx.fft.irfft2(x), ndx.fft.irfft(x[0], 263)
    assert_same(x, a)


def test_the_result_lies_in_the_order_of_the_input():
    x = ndx.array(sample((6, 10)))
    assert ndx.fft.rfft(x, axis=0).strides == (160, 16)
    assert ndx.fft.fft(x.T).strides == (16, 160)


@pytest.mark.parametrize("n", [8, 9, 262, 263, 315, 1000])
def test_the_ends_of_a_real_spectrum_are_real(n):
    spectrum = np.array(ndx.fft.rfft(sample(n)))
    ends = [0, -1] if n % 2 == 0 else [0]
    assert not spectrum.imag[ends].any()
    clean = ndx.fft.irfft(spectrum, n)
    spectrum.imag[ends] = np.nan
    assert_same(ndx.fft.irfft(spectrum, n), clean)


def test_zeros_keep_the_sign_that_numpy_gives_them():
    for name in ("fft", "ifft", "rfft"):
        assert not np.signbit(np.asarray(getattr(ndx.fft, name)(np.ones(4))).imag).any()


@pytest.mark.parametrize("n", [15, 16, 131])
def test_a_row_is_not_touched_by_its_neighbours(n):
    a = sample((9, n))
    clean = np.asarray(ndx.fft.rfft(a))
    a[4, 2] = np.nan
    spoilt = np.asarray(ndx.fft.rfft(a))
    assert np.isnan(spoilt[4]).all()
    np.testing.assert_array_equal(np.delete(spoilt, 4, 0), np.delete(clean, 4, 0))


@pytest.mark.parametrize("shape", [(700, 256), (300, 262), (5, 2**17), (70001,), (3**11,)])
def test_the_bits_do_not_depend_on_the_threads(shape):
    x, results = ndx.array(sample(shape, "float32")), []
    for count in (1, 3):
        with threads(count):
            spectrum = ndx.fft.rfft(x)
            results.append([np.asarray(y).tobytes() for y in (spectrum, ndx.fft.irfft(spectrum, shape[-1]))])
    assert results[0] == results[1]


def test_threads_share_tables_that_others_evict():
    a = sample(40000)

    def work(first):
        for n in range(first, first + 4):
            assert_near(ndx.fft.rfft(a, n), np.fft.rfft(a, n))
            fourier.cache_clear()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [30000, 30000, 30002, 30010]))


def test_the_cache_of_tables_is_bounded():
    fourier.cache_clear()
    assert fourier.cache_bytes() == 0
    ndx.fft.fft(sample(20011))
    large = fourier.cache_bytes()
    for n in range(1, 128):
        ndx.fft.fft(sample(n))
    assert 0 < fourier.cache_bytes() < large / 2


def test_out_receives_the_result_even_in_place():
    a = sample((4, 6), "complex128")
    x, other = ndx.array(a), np.zeros((4, 6), "complex64")
    assert ndx.fft.fft(x, out=other) is other
    assert ndx.fft.fft2(x, out=x) is x
    assert_near(ndx.asarray(other), np.fft.fft(a).astype("complex64"))
    assert_near(x, np.fft.fft2(a))


def test_an_empty_line_is_padded_with_zeros():
    assert_same(ndx.fft.fft(np.zeros((2, 0)), 3), np.zeros((2, 3), complex))
    assert_same(ndx.fft.irfft(np.zeros((0, 5), "complex64")), np.zeros((0, 8), "float32"))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, r"data points \(0\)", lambda x: ndx.fft.fft(x, 0)),
        (ValueError, r"data points \(-1\)", lambda x: ndx.fft.ifft(x, -1)),
        (ValueError, r"data points \(0\)", lambda x: ndx.fft.irfft(x[:, :1])),
        (ValueError, "norm must be", lambda x: ndx.fft.fft(x, norm="unit")),
        (ValueError, "1 lengths for 2 axes", lambda x: ndx.fft.fftn(x, (3,), (0, 1))),
        (ValueError, "out has shape", lambda x: ndx.fft.fft(x, out=ndx.zeros((3, 2, 4), complex))),
        (TypeError, "float64", lambda x: ndx.fft.fft(x, out=x)),
        (TypeError, "out must be an array", lambda x: ndx.fft.fft(x, out=[])),
        (TypeError, "real input", lambda x: ndx.fft.rfft(x * 1j)),
        (TypeError, "integer", lambda x: ndx.fft.fft(x, 4.0)),
        (IndexError, "axis", lambda x: ndx.fft.fft(x, axis=2)),
        (IndexError, "axis", lambda x: ndx.fft.rfftn(x, axes=())),
        ((ValueError, MemoryError), None, lambda x: ndx.fft.fft(x, 2**62)),
        (ValueError, "integer", lambda x: ndx.fft.fftfreq(2.5)),
        (ValueError, "negative", lambda x: ndx.fft.fftfreq(-2)),
        (ValueError, "gpu", lambda x: ndx.fft.fftfreq(2, device="gpu")),
        (TypeError, "floating", lambda x: ndx.fft.fftfreq(2, dtype=int)),
        (ValueError, "length 2", lambda x: x.complex()),
        (TypeError, "real input", lambda x: (x[:, :2] * 1j).complex()),
        (TypeError, "complex input", lambda x: x.view_as_real()),
        (ValueError, "positive", lambda x: x.stft(2)),
        (ValueError, "does not fit", lambda x: x.stft(8, center=False)),
        (ValueError, "window", lambda x: x.stft(4, window=[1.0])),
    ],
)
def test_bad_input_is_refused_by_name(error, message, call):
    x = ndx.ones((2, 4))
    with pytest.raises(error, match=message):
        call(x)
    assert_same(x, np.ones((2, 4)))


def test_frequencies_take_a_dtype():
    assert_same(ndx.fft.fftfreq(7, d=0.1, dtype=ndx.float32), np.fft.fftfreq(7, 0.1).astype("float32"))
    assert_same(ndx.fft.rfftfreq(8, device="cpu", dtype=ndx.float32), np.fft.rfftfreq(8).astype("float32"))


def test_one_pair_makes_a_scalar():
    z = ndx.array([10.0, 12.0], "float32").complex()
    assert_same(z, np.complex64(10 + 12j))
    assert hash(z) == hash(10 + 12j)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("shape", [(500,), (3, 500)])
def test_stft_windows_and_normalises_its_frames(shape, dtype):
    a, window = sample(shape, dtype), np.hanning(65)[:-1].astype("float32")
    x = ndx.array(a)
    assert_near(x.stft(64), stft(a, 64, 16))
    assert_near(x.stft(33, 50, False), stft(a, 33, 50, False))
    want = stft(a, 64, 20, window=window) / 8
    got = x.stft(64, 20, window=window, normalize=True, return_complex=False)
    assert_near(got, np.stack([want.real, want.imag], -1))
