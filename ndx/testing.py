"""NumPy's assertions, run on views of ndx arrays."""

import numpy.testing

from ._base.public import publish
from ._interop.bridged import from_numpy

__all__ = [
    "assert_allclose", "assert_almost_equal", "assert_approx_equal", "assert_array_almost_equal",
    "assert_array_almost_equal_nulp", "assert_array_equal", "assert_array_less", "assert_array_max_ulp",
    "assert_equal", "assert_raises",
]  # fmt: skip

assert_allclose = from_numpy("assert_allclose", numpy.testing)
assert_almost_equal = from_numpy("assert_almost_equal", numpy.testing)
assert_approx_equal = from_numpy("assert_approx_equal", numpy.testing)
assert_array_almost_equal = from_numpy("assert_array_almost_equal", numpy.testing)
assert_array_almost_equal_nulp = from_numpy("assert_array_almost_equal_nulp", numpy.testing)
assert_array_equal = from_numpy("assert_array_equal", numpy.testing)
assert_array_less = from_numpy("assert_array_less", numpy.testing)
assert_array_max_ulp = from_numpy("assert_array_max_ulp", numpy.testing)
assert_equal = from_numpy("assert_equal", numpy.testing)
assert_raises = numpy.testing.assert_raises


def __getattr__(name: str) -> object:
    if name not in numpy.testing.__all__:
        raise AttributeError(f"module 'ndx.testing' has no attribute {name!r}")
    return getattr(numpy.testing, name)


publish(globals())
