import numpy as np

import ndx
from tests.support import COMPLEXES, DTYPES, REALS
from tests.support.cases import Case

# The real inverse of float16 is float16, but for several axes it is float32.
NO_HALF = [dtype for dtype in DTYPES if dtype != "float16"]


def transformed(name, a, *args, **keywords):
    """NumPy's transform, computed in double precision and given the dtype that NumPy 2 gives."""
    if name.startswith(("rfft", "ihfft")) and a.dtype.kind == "c":
        raise TypeError("real input only")
    result = getattr(np.fft, name)(a.astype(np.result_type(a, np.float64)), *args, **keywords)
    if a.dtype.char not in "efF":
        return result
    if a.dtype.char == "e" and name in ("irfft", "hfft"):
        return result.astype("float16")
    return result.astype("complex64" if result.dtype.kind == "c" else "float32")


def some_axes(x):
    if not x.ndim:
        raise IndexError("no axis to transform")
    return x


def stft(a, n_fft, hop, center=True, window=1):
    if a.ndim not in (1, 2):
        raise ValueError("a signal or a batch of them")
    if center:
        a = np.pad(a, [(0, 0)] * (a.ndim - 1) + [(n_fft // 2, n_fft // 2)], "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(a, n_fft, axis=-1)[..., ::hop, :]
    frames = frames if isinstance(window, int) else frames * window
    return transformed("fft" if frames.dtype.kind == "c" else "rfft", frames).swapaxes(-1, -2)


def from_pairs(a):
    if a.shape[-1] != 2:
        raise ValueError("pairs only")
    return (a[..., 0] + 1j * a[..., 1].astype("float64")).astype("F" if a.dtype.char in "ef" else "D")


def function(name, *args, dtypes=DTYPES, **keywords):
    return Case(
        f"fft.{name}",
        lambda x: getattr(ndx.fft, name)(some_axes(x), *args, **keywords),
        lambda a: transformed(name, some_axes(a), *args, **keywords),
        dtypes,
        ulps=8,
    )


def method(name, *args):
    return Case(
        f"NDArray.{name}", lambda x: getattr(x, name)(*args), lambda a: transformed(name, a, *args), ulps=8
    )


CASES = [
    function("fft"),
    function("ifft", axis=0, norm="ortho"),
    function("rfft"),
    function("irfft"),
    function("hfft"),
    function("ihfft", norm="forward"),
    *(function(name) for name in ("fftn", "ifftn", "rfftn", "fft2", "ifft2", "rfft2", "irfft2")),
    function("irfftn", dtypes=NO_HALF),
    method("fft", 6, 0),
    method("ifft"),
    method("rfft", 9),
    method("irfft"),
    method("fft2", (3, 4), (1, 0)),
    method("ifft2"),
    Case("fft.fftshift", lambda x: ndx.fft.fftshift(x, -1), lambda a: np.fft.fftshift(a, -1)),
    Case(
        "fft.ifftshift", lambda x: ndx.fft.ifftshift(some_axes(x)), lambda a: np.fft.ifftshift(some_axes(a))
    ),
    Case(
        "fft.fftfreq",
        lambda x: ndx.fft.fftfreq(x.size, 0.3),
        lambda a: np.fft.fftfreq(a.size, 0.3),
        ["int32"],
    ),
    Case("fft.rfftfreq", lambda x: ndx.fft.rfftfreq(x.size), lambda a: np.fft.rfftfreq(a.size), ["int32"]),
    Case("NDArray.stft", lambda x: x.stft(4, 3), lambda a: stft(a, 4, 3), ulps=8),
    Case("NDArray.complex", lambda x: x[..., :2].complex(), lambda a: from_pairs(a[..., :2]), REALS),
    Case(
        "NDArray.view_as_real",
        lambda x: x.view_as_real(),
        lambda a: np.stack([a.real, a.imag], -1),
        COMPLEXES,
    ),
]
