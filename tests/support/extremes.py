"""The values at which arithmetic goes wrong, and a comparison that tells them apart."""

import itertools

import numpy as np

import ndx


def special_values(dtype):
    """Zeros, small numbers and the ends of the range; infinities and NaN; bools that are neither 0 nor 1."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([0, 1, 2, 128, 255], np.uint8).view(dtype)
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = {0, 1, 2, 3, 7, 100, -1, -2, -7, info.bits - 1, info.bits, info.bits + 1, -info.bits}
        values |= {info.min, info.min + 1, info.max // 3, info.max // 2 + 1, info.max - 1, info.max}
        values |= {2**47 - 1, -(2**47), 2**48 - 1, 2**48, 2**53 + 1}
        return np.array(sorted(v for v in values if info.min <= v <= info.max), dtype)
    info = np.finfo(dtype)
    if dtype.kind == "f":
        ends = [info.smallest_subnormal, info.tiny, 1 / info.eps, info.max, np.inf, np.nan]
        sizes = np.array([0, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 7, 1000, *ends], dtype)
        return np.concatenate([sizes, -sizes])
    parts = [0.0, -0.0, 1, -2, 3.5, np.inf, -np.inf, np.nan]
    return np.array(list(itertools.product(parts, parts)), info.dtype).view(dtype).ravel()


def scattered(count, dtype, seed=0):
    """Seeded values of every magnitude: all that an integer dtype has, and twelve decades of floats."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return rng.integers(0, 2, count).astype(dtype)
    if dtype.kind in "iu":
        bits = rng.integers(0, 256, count * dtype.itemsize, np.uint8).view(dtype)
        return bits >> rng.integers(0, 8 * dtype.itemsize, count).astype(dtype)
    values = rng.normal(size=(2, count)) * 10 ** rng.uniform(-8, 4, count)
    return (values[0] + 1j * values[1] if dtype.kind == "c" else values[0]).astype(dtype)


def agreement(got, want, tolerance, signed_zeros):
    """Where two real arrays have the same value, NaN counting as one."""
    same = got == want
    if signed_zeros:
        same &= np.signbit(got) == np.signbit(want)
    near = np.isfinite(want) & (abs(got - want) <= tolerance) & (got != want)
    return same | near | (np.isnan(got) & np.isnan(want))


def assert_agrees(got, want, inputs=(), ulps=0, signed_zeros=True, floor=0):
    """`got` has the shape, dtype and values of `want`, and a failure shows the inputs that caused it.

    Finite values may differ by `ulps` epsilons of their magnitude, or of `floor` if that is more.
    """
    assert isinstance(got, ndx.NDArray), type(got)
    got, want = np.asarray(got), np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype), [getattr(a, "dtype", a) for a in inputs]
    if want.dtype.kind in "fc":
        with np.errstate(all="ignore"):
            info = np.finfo(want.dtype)
            parts = [np.where(np.isfinite(part), abs(part), 0) for part in (want.real, want.imag)]
            tolerance = ulps * float(info.eps) * np.maximum(np.maximum(*parts), max(floor, info.tiny))
            right = agreement(got.real, want.real, tolerance, signed_zeros)
            right &= agreement(got.imag, want.imag, tolerance, signed_zeros)
    else:
        right = got == want
    if not right.all():
        at = tuple(np.argwhere(~right)[0])
        given = [np.broadcast_to(value, want.shape)[at] for value in inputs]
        raise AssertionError(f"{(~right).sum()} wrong; at {at}, {given} gave {got[at]!r}, not {want[at]!r}")
