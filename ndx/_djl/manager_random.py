"""The random methods of a manager. They draw from NumPy's global state, which `ndx.random.seed` seeds."""

from __future__ import annotations

import operator
from typing import Any, SupportsIndex

import numpy as np

from .._base.arguments import as_ints
from .._base.dtypes import numpy_dtype
from .._base.typing import ArrayLike, DTypeLike, ShapeLike
from .._core import NDArray
from .._core import arrays as _arrays


def _float_dtype(name: str, dtype: DTypeLike) -> np.dtype[Any]:
    found = numpy_dtype("float32" if dtype is None else dtype)
    if found.kind != "f":
        raise TypeError(f"{name}: dtype must be a real floating-point type of NumPy's, not {found}")
    return found


def _as_counts(name: str, counts: ArrayLike, dtype: DTypeLike) -> ArrayLike:
    """Casts integers that are not negative, and refuses to wrap them around."""
    counts, dtype = np.asarray(counts), numpy_dtype(dtype)
    if dtype.kind not in "iuf":
        raise TypeError(
            f"{name}: dtype must be an integer or real floating-point type of NumPy's, not {dtype}"
        )
    if dtype.kind != "f" and int(counts.max(initial=0)) > np.iinfo(dtype).max:
        raise ValueError(f"{name}: {counts.max()} does not fit in {dtype}")
    return counts.astype(dtype, copy=False)


def _rounded_within(values: ArrayLike, dtype: np.dtype[Any], low: float, high: float) -> ArrayLike:
    """Casts values from `[low, high]`, keeping them there if `dtype` has a number in that interval."""
    with np.errstate(over="ignore"):
        least, greatest = dtype.type(low), dtype.type(high)
        if float(least) < low:
            least = np.nextafter(least, dtype.type(np.inf))
        if float(greatest) > high:
            greatest = np.nextafter(greatest, dtype.type(-np.inf))
        values = np.asarray(values, dtype)
    return values.clip(least, greatest, out=values) if least <= greatest else values


def _for_each_element(shape: ShapeLike, *parameters: ArrayLike) -> tuple[ArrayLike, ...]:
    """The arguments of a NumPy distribution that draws `shape` values for each element of its parameters."""
    lengths = as_ints(shape)
    arrays = np.broadcast_arrays(*map(np.asarray, _arrays.steady(parameters)))
    return (*(a.reshape(a.shape + (1,) * len(lengths)) for a in arrays), arrays[0].shape + lengths)


class RandomMethods:
    """The methods of `Scope` that draw random numbers. Each result belongs to the scope."""

    __slots__ = ()

    def _own(self: Any, values: ArrayLike, dtype: DTypeLike = None) -> NDArray:
        with np.errstate(over="ignore"):
            result: NDArray = self.create(np.asarray(values, dtype))
        return result

    def random_uniform(
        self, low: float, high: float, shape: ShapeLike, *, dtype: DTypeLike = None
    ) -> NDArray:
        """Draw uniformly from `[low, high)`, as float32 by default."""
        dtype, low, high = _float_dtype("random_uniform", dtype), float(low), float(high)
        if not low <= high:
            raise ValueError(f"random_uniform: low must not exceed high, got {low} and {high}")
        values = np.random.uniform(low, high, as_ints(shape))
        return self._own(_rounded_within(values, dtype, low, float(np.nextafter(high, low))))

    def random_integer(self, low: int, high: int, shape: ShapeLike, *, dtype: DTypeLike = None) -> NDArray:
        """Draw integers uniformly from `[low, high)`, as int32 by default."""
        low, high = _arrays.steady((low, high))
        return self._own(np.random.randint(low, high, as_ints(shape), "int32" if dtype is None else dtype))

    def random_normal(
        self, shape: ShapeLike, *, loc: float = 0, scale: float = 1, dtype: DTypeLike = None
    ) -> NDArray:
        """Draw from the normal distribution of mean `loc` and deviation `scale`, as float32 by default."""
        dtype = _float_dtype("random_normal", dtype)
        loc, scale = _arrays.steady((loc, scale))
        return self._own(np.random.normal(loc, scale, as_ints(shape)), dtype)

    def truncated_normal(
        self, shape: ShapeLike, *, loc: float = 0, scale: float = 1, dtype: DTypeLike = None
    ) -> NDArray:
        """Draw as `random_normal` does, redrawing values more than `2 * scale` from `loc`."""
        dtype, loc, scale = _float_dtype("truncated_normal", dtype), float(loc), float(scale)
        if scale < 0:
            raise ValueError(f"truncated_normal: scale must not be negative, got {scale}")
        values = np.random.standard_normal(as_ints(shape))
        outside = np.flatnonzero(abs(values) > 2)
        while outside.size:
            values.flat[outside] = redrawn = np.random.standard_normal(outside.size)
            outside = outside[abs(redrawn) > 2]
        return self._own(_rounded_within(loc + scale * values, dtype, loc - 2 * scale, loc + 2 * scale))

    def random_permutation(self, n: SupportsIndex, *, dtype: DTypeLike = None) -> NDArray:
        """Return `0, 1, ..., n - 1` in random order, as int64 by default."""
        if (n := operator.index(n)) < 0:
            raise ValueError(f"random_permutation: n must not be negative, got {n}")
        if dtype is not None and numpy_dtype(dtype).kind == "f" and n - 1 > 2 ** (np.finfo(dtype).nmant + 1):
            raise ValueError(f"random_permutation: {np.dtype(dtype)} cannot tell {n} integers apart")
        order = np.random.permutation(n)
        return self._own(_as_counts("random_permutation", order, "int64" if dtype is None else dtype))

    def random_multinomial(
        self, n: SupportsIndex, p: ArrayLike, shape: ShapeLike = (), *, dtype: DTypeLike = None
    ) -> NDArray:
        """Count the outcomes of `n` trials with probabilities `p`, as int32 by default.

        The result has shape `shape + (len(p),)`. The last outcome takes whatever probability is left.
        """
        given = np.asarray(_arrays.steady(p))
        if given.ndim != 1:
            raise ValueError(f"random_multinomial: p must have one axis, got shape {given.shape}")
        chances = given.astype(np.float64)
        # Probabilities in a narrow type may add up to a little over 1, which NumPy would refuse.
        if given.dtype.kind == "f" and 1 < chances.sum() <= 1 + 4 * float(np.finfo(given.dtype).eps):
            chances /= chances.sum()
        counts = np.random.multinomial(operator.index(n), chances, as_ints(shape))
        return self._own(_as_counts("random_multinomial", counts, "int32" if dtype is None else dtype))

    def sample_normal(
        self, mu: ArrayLike, sigma: ArrayLike, shape: ShapeLike = (), *, dtype: DTypeLike = None
    ) -> NDArray:
        """Draw `shape` normal values for each `mu` and `sigma`, on new last axes; float32 by default."""
        dtype = _float_dtype("sample_normal", dtype)
        return self._own(np.random.normal(*_for_each_element(shape, mu, sigma)), dtype)

    def sample_poisson(self, lam: ArrayLike, shape: ShapeLike = (), *, dtype: DTypeLike = None) -> NDArray:
        """Draw `shape` Poisson counts for each rate `lam`, on new last axes; float32 by default."""
        counts = np.random.poisson(*_for_each_element(shape, lam))
        return self._own(_as_counts("sample_poisson", counts, "float32" if dtype is None else dtype))

    def sample_gamma(
        self, alpha: ArrayLike, beta: ArrayLike, shape: ShapeLike = (), *, dtype: DTypeLike = None
    ) -> NDArray:
        """Draw `shape` gamma values for each `alpha` and scale `beta`, on new last axes (float32)."""
        dtype = _float_dtype("sample_gamma", dtype)
        return self._own(np.random.gamma(*_for_each_element(shape, alpha, beta)), dtype)
