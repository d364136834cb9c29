"""Checks of bfloat16 that also run in a process with no ml_dtypes."""

import importlib
import io
import pathlib
import pickle
import traceback
import warnings

import numpy as np
import pytest

import ndx

# Their cases give bytes, the names and limits of dtypes, or by NumPy's own rules another dtype.
UNLIKE = """
    NDArray.astype NDArray.byteswap NDArray.encode NDArray.get_as_bytes NDArray.get_as_string NDArray.getfield
    NDArray.irfft NDArray.like NDArray.setfield NDArray.to_byte_array NDArray.to_byte_buffer NDArray.to_numpy
    NDArray.to_uint8_array NDArray.tobytes NDArray.view can_cast empty empty_like fft.hfft fft.irfft
    fft.irfftn histogramdd load nan_to_num result_type save_safetensors
"""
# They refuse bfloat16 where they take float16. The histogram has more bins than its range has numbers.
REFUSING = "histogram save savez savez_compressed"
# These do so without ml_dtypes, since they or their cases hand the array to NumPy.
NEEDING = """
    NDArray.byteswap NDArray.choose NDArray.content_equals NDArray.getfield NDArray.setfield NDArray.to_numpy
    from_dlpack load
"""


def _compare(got, want):
    """`got` is for bfloat16 what `want` is for float16."""
    if isinstance(want, list | tuple):
        for pair in zip(got, want, strict=True):
            _compare(*pair)
    elif isinstance(want, ndx.NDArray):
        assert isinstance(got, ndx.NDArray) and got.shape == want.shape
        assert got.dtype == ("bfloat16" if want.dtype == "float16" else want.dtype)
        got, want = (np.asarray(each.to_dense().astype(complex)) for each in (got, want))
        scale = np.abs(want[np.isfinite(want)]).max(initial=1)
        np.testing.assert_allclose(got, want, atol=4 * 2**-7 * scale)
    else:
        assert got == (pytest.approx(want, rel=2**-6) if isinstance(want, float | complex) else want)


def _outcome(case, values, dtype):
    try:
        return case.run(ndx.array(values, dtype))
    except (ArithmeticError, LookupError, TypeError, ValueError, BufferError) as error:
        return error


def sweep(has_ml_dtypes):
    """Runs the case of each public operation on both halves, with values that both hold."""
    families = pathlib.Path(__file__).parent.glob("families/[!_]*.py")
    cases = [
        case
        for path in families
        for case in importlib.import_module(f"{__package__}.families.{path.stem}").CASES
    ]
    rng, refusing = np.random.default_rng(0), set()
    inputs = [rng.integers(-12, 13, shape) / 4 for shape in [(), (0,), (7,), (4, 4), (2, 3, 3)]]
    with warnings.catch_warnings(action="ignore"):
        for case in cases:
            name = case.names.split()[0]
            for values in inputs:
                got, want = _outcome(case, values, "bfloat16"), _outcome(case, values, "float16")
                if isinstance(got, Exception) and not isinstance(want, Exception):
                    assert "bfloat16" in "".join(traceback.format_exception_only(got)), (name, got)
                    refusing.add(name)
                elif not isinstance(want, Exception) and name not in UNLIKE.split():
                    try:
                        _compare(got, want)
                    except AssertionError as error:
                        error.add_note(f"{name}, for shape {values.shape}")
                        raise
    assert refusing == {*REFUSING.split(), *([] if has_ml_dtypes else NEEDING.split())}, refusing


def check_the_stand_in():
    x = ndx.array([1.5, np.float32(-2), 0.1], "bfloat16")
    assert x.dtype == ndx.bfloat16 and x.dtype == "bfloat16" and x.dtype not in ("V2", "float16", "uint16")
    assert (str(x.dtype), x.dtype.itemsize, repr(ndx.bfloat16(0.1))) == ("bfloat16", 2, "ndx.bfloat16(0.1)")
    assert repr(x) == "ndx.array([ 1.5, -2. ,  0.1], dtype=bfloat16)" and "bfloat16" in x._repr_html_()
    assert np.asarray(x, "float32").tolist() == x.tolist() == ndx.from_dlpack(x).tolist()
    for way in np.asarray, ndx.NDArray.to_numpy, ndx.unwrap:
        with pytest.raises(TypeError, match="only with the package ml_dtypes"):
            way(x)
    file = io.BytesIO()
    ndx.save_safetensors(file, {"x": x, "reversed": x[::-1]})
    loaded = ndx.load(io.BytesIO(file.getvalue()), keep_dtype=True)
    for copy in loaded["x"], loaded["reversed"][::-1], *(pickle.loads(pickle.dumps(x, n)) for n in (4, 5)):
        assert (copy.dtype, copy.tolist()) == (x.dtype, x.tolist())
    assert pickle.loads(pickle.dumps((x[0], x.dtype))) == (1.5, x.dtype)
