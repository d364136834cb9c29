"""What to say about a name that ndx lacks."""

import importlib

import numpy as np

# Names that NumPy has dropped or is dropping, and other libraries' words for what ndx has.
_INSTEAD = {
    "Inf": "ndx.inf", "Infinity": "ndx.inf", "NAN": "ndx.nan", "NINF": "-ndx.inf", "NaN": "ndx.nan",
    "PINF": "ndx.inf", "alltrue": "ndx.all", "asfarray": "ndx.asarray(x, float)", "asscalar": "x.item()",
    "bool8": "ndx.bool", "cat": "ndx.concat", "cfloat": "ndx.complex128", "complex": "Python's complex",
    "complex_": "ndx.complex128", "cumproduct": "ndx.cumprod", "float": "Python's float",
    "float_": "ndx.float64", "in1d": "ndx.isin", "infty": "ndx.inf", "int": "Python's int",
    "math": "Python's math module", "product": "ndx.prod", "round_": "ndx.round", "row_stack": "ndx.vstack",
    "sometrue": "ndx.any", "tensor": "ndx.array", "trapz": "ndx.trapezoid",
    "mat": "ndx.asmatrix",
    "NDManager": "ndx.Manager", "NDScope": "ndx.Scope", "ResourceScope": "ndx.Scope", "Tensor": "ndx.NDArray",
    "NDArrayCollector": "ndx.Collector", "jit": "ndx.fuse", "from_numpy": "ndx.asarray",
}  # fmt: skip
_SUBMODULES = ("special", "linalg", "fft", "sparse", "random")
_IN_NUMPY = frozenset(dir(np))


class Advice:
    """The message of the AttributeError for `ndx.<name>`.

    It is worked out when it is read, since that imports modules, and programs try `hasattr` on each module
    while they walk `sys.modules`.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __str__(self) -> str:
        return _advice(self._name)

    def __repr__(self) -> str:
        return repr(str(self))

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def _advice(name: str) -> str:
    missing = f"module 'ndx' has no attribute {name!r}"
    if name in _INSTEAD:
        return f"{missing}; use {_INSTEAD[name]}"
    if name in _IN_NUMPY:
        return f"{missing}; use numpy.{name}"
    for home in _SUBMODULES:
        if name in importlib.import_module(f"ndx.{home}").__all__:
            return f"{missing}; use ndx.{home}.{name}"
    try:
        getattr(np, name)
    except AttributeError as error:
        if str(error) != missing.replace("'ndx'", "'numpy'"):  # NumPy once had it, and says what replaced it
            return f"{missing}, and nor has NumPy: {error}"
    return missing  # to which Python adds the nearest spelling
