import numpy as np

import ndx
from tests.support import REALS
from tests.support.cases import Case

from .elementwise import both


def over_axes(reduce, x, several=True):
    """`reduce` over everything, and over each choice of axes that `x` has."""
    axes = [None, *range(x.ndim), *([(0, -1)] if several and x.ndim > 1 else [])]
    return [reduce(x, axis=axis, keepdims=turn % 2 == 1) for turn, axis in enumerate(axes)]


def precisely(function):
    """NumPy's reduction, but accumulated in double precision: along most axes its own sums are naive."""

    def reduce(a, **options):
        wide = a.astype(np.result_type(a, np.float64)) if a.dtype.kind in "fc" else a
        return function(wide, **options).astype(function(a, **options).dtype)

    return reduce


def cases(spellings, reference, prepare=lambda x: x, several=True, **options):
    for name in spellings.split():
        owner, _, attribute = name.rpartition(".")
        function = getattr(ndx.NDArray if owner else ndx, attribute)
        yield Case(
            name,
            lambda x, function=function: over_axes(function, prepare(x), several),
            lambda a: over_axes(reference, prepare(a), several),
            **options,
        )


def positive(x):
    """Terms that cannot cancel, so that the error of a sum is small beside the sum."""
    return x if x.dtype.kind in "biu" else x + (4 + 4j if x.dtype.kind == "c" else 4)


def powers_of_two(x):
    """Factors whose product is exact in any order."""
    signs = np.where(np.asarray(x.real > 0), 1, -1).astype("int8")
    return x if x.dtype.kind in "biu" else (x * 0 + signs) * (2 if x.size < 10 else 1)


def varied(x):
    """Floats that differ along every axis: the spread of equal ones is only the rounding of their mean."""
    if x.dtype.kind in "biu" or x.size == 0 or x.ndim == 0 or x.strides[0]:
        return x
    return x + np.arange(x.size).reshape(x.shape).astype(x.dtype)


def sparse(x):
    return x * (x.real > 2)


def masked(xp, x):
    mask = np.arange(x.size).reshape(x.shape) % 3 != 1
    axis = -1 if x.ndim else None
    return [
        xp.sum(positive(x), axis, where=mask, initial=3),
        xp.prod(powers_of_two(x), axis, where=mask, initial=2),
        xp.mean(positive(x), axis, where=mask),
        xp.max(x, axis, where=mask, initial=1),
        xp.min(x, axis, where=mask, initial=1),
        xp.any(sparse(x), axis, where=mask),
        xp.all(x, axis, where=mask),
    ]


def masked_spread(xp, x):
    mask = np.arange(x.size).reshape(x.shape) % 3 != 1
    axis = -1 if x.ndim else None
    return [xp.var(x, axis, where=mask), xp.std(x, axis, where=mask, ddof=1, keepdims=True)]


CASES = [
    *cases("sum NDArray.sum", precisely(np.sum), positive, ulps=16),
    *cases("prod NDArray.prod", np.prod, powers_of_two),
    *cases("mean NDArray.mean", precisely(np.mean), positive, ulps=16),
    *cases("var NDArray.var", precisely(np.var), varied, ulps=16),
    *cases("std NDArray.std", precisely(np.std), varied, ulps=16),
    *cases("max amax NDArray.max", np.max),
    *cases("min amin NDArray.min", np.min),
    *cases("argmax NDArray.argmax NDArray.arg_max", np.argmax, several=False),
    *cases("argmin NDArray.argmin NDArray.arg_min", np.argmin, several=False),
    *cases("any NDArray.any", np.any, sparse),
    *cases("all NDArray.all", np.all),
    *cases("NDArray.none", lambda a, **options: ~np.any(a, **options), sparse),
    *cases("count_nonzero NDArray.count_nonzero", lambda a, **o: np.int64(np.count_nonzero(a, **o)), sparse),
    both("sum prod mean max min any all", masked, ulps=16),
    both("var std", masked_spread, dtypes=[*(d for d in REALS if d != "float16"), "complex64"], ulps=16),
]
