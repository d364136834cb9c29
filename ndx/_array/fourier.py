"""Complex numbers and Fourier transforms as methods."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import SupportsIndex

from .._base.typing import ArrayLike
from .._core import NDArray
from .._core import arrays as _arrays
from .._core import fourier as _fourier
from .._ops import rearranging, windows


class FourierMethods:
    def complex(self: NDArray) -> NDArray:
        """Complex numbers from the (real, imaginary) pairs along the last axis, which must have length 2."""
        return _fourier.from_pairs(self)

    def view_as_real(self: NDArray) -> NDArray:
        """The inverse of `complex`: a copy with the two parts of each number along a new last axis."""
        return _fourier.to_pairs(self)

    def fft(self: NDArray, n: SupportsIndex | None = None, axis: SupportsIndex = -1) -> NDArray:
        """The discrete Fourier transform along `axis`, cut or padded with zeros to `n` points first."""
        from .. import fft

        return fft.fft(self, n, axis)

    def ifft(self: NDArray, n: SupportsIndex | None = None, axis: SupportsIndex = -1) -> NDArray:
        """The inverse of `fft`."""
        from .. import fft

        return fft.ifft(self, n, axis)

    def rfft(self: NDArray, n: SupportsIndex | None = None, axis: SupportsIndex = -1) -> NDArray:
        """The first `n // 2 + 1` entries of `fft` of a real array."""
        from .. import fft

        return fft.rfft(self, n, axis)

    def irfft(self: NDArray, n: SupportsIndex | None = None, axis: SupportsIndex = -1) -> NDArray:
        """The inverse of `rfft`. `n` is the length of the result."""
        from .. import fft

        return fft.irfft(self, n, axis)

    def fft2(
        self: NDArray, s: Sequence[SupportsIndex] | None = None, axes: Sequence[SupportsIndex] = (-2, -1)
    ) -> NDArray:
        """`fft` along each of `axes`, with the lengths `s`."""
        from .. import fft

        return fft.fft2(self, s, axes)

    def ifft2(
        self: NDArray, s: Sequence[SupportsIndex] | None = None, axes: Sequence[SupportsIndex] = (-2, -1)
    ) -> NDArray:
        """The inverse of `fft2`."""
        from .. import fft

        return fft.ifft2(self, s, axes)

    def stft(
        self: NDArray,
        n_fft: SupportsIndex,
        hop_length: SupportsIndex | None = None,
        center: bool = True,
        window: ArrayLike = None,
        *,
        normalize: bool = False,
        return_complex: bool = True,
    ) -> NDArray:
        """The short-time Fourier transform of a signal or a batch of them, as `(..., frequencies, frames)`.

        A frame of `n_fft` samples starts every `hop_length` (by default `n_fft // 4`), is multiplied by
        `window`, and goes through `rfft`, or `fft` if it is complex. `center` first reflects `n_fft // 2`
        samples at each end. `normalize` divides by `sqrt(n_fft)`, and `return_complex=False` applies
        `view_as_real`.
        """
        from .. import fft

        length = operator.index(n_fft)
        hop = length // 4 if hop_length is None else operator.index(hop_length)
        if self.ndim not in (1, 2):
            raise ValueError(f"stft: needs a signal or a batch of signals, got shape {self.shape}")
        if length < 1 or hop < 1:
            raise ValueError(f"stft: n_fft and hop_length must be positive, got {length} and {hop}")
        signal = (
            rearranging.pad(self, [(0, 0), (length // 2,) * 2][-self.ndim :], "reflect") if center else self
        )
        if signal.shape[-1] < length:
            raise ValueError(f"stft: a frame of {length} samples does not fit in {signal.shape[-1]}")
        frames = windows.sliding_window_view(signal, length, -1)[..., ::hop, :]
        if window is not None:
            weights = _arrays.asarray(window, None)
            if weights.shape != (length,):
                raise ValueError(f"stft: the window must have shape ({length},), got {weights.shape}")
            frames = frames * weights
        transform = fft.fft if frames.dtype.kind == "c" else fft.rfft
        spectra = transform(frames, norm="ortho" if normalize else None).mT
        return spectra if return_complex else _fourier.to_pairs(spectra)
