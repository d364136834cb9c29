"""Special functions, under SciPy's names, and the activation functions of neural networks.

All take real input and fuse with the work around them. Single precision stays single.
"""

from ._base.public import publish
from ._base.typing import ArrayLike, Axes
from ._core import NDArray
from ._core import activation as _activation
from ._core import ufuncs as _ufuncs
from ._interop import gates as _gates

__all__ = [
    "elu", "erf", "erfc", "erfinv", "expit", "gammaln", "gelu", "leaky_relu", "log_softmax", "mish", "relu",
    "selu", "sigmoid", "soft_plus", "soft_sign", "softmax", "swish", "xlogy",
]  # fmt: skip

erf = _ufuncs["erf"]
erfc = _ufuncs["erfc"]
erfinv = _ufuncs["erfinv"]
gammaln = _ufuncs["gammaln"]
sigmoid = _ufuncs["sigmoid"]
xlogy = _ufuncs["xlogy"]
expit = sigmoid


def softmax(x: ArrayLike, axis: Axes = None) -> NDArray:
    """`exp(x) / sum(exp(x))` along `axis`, by default over all elements, without overflow."""
    return _activation.softmax(x, axis)


def log_softmax(x: ArrayLike, axis: Axes = None) -> NDArray:
    """`log(softmax(x, axis))`, finite even where the softmax underflows to 0."""
    return _activation.log_softmax(x, axis)


def relu(x: ArrayLike) -> NDArray:
    """`maximum(x, 0)`, in the dtype of `x`."""
    return _activation.relu(x)


def leaky_relu(x: ArrayLike, alpha: float = 0.01) -> NDArray:
    """`x` where it is positive, else `alpha * x`."""
    return _activation.leaky_relu(x, alpha)


def elu(x: ArrayLike, alpha: float = 1.0) -> NDArray:
    """`x` where it is positive, else `alpha * (exp(x) - 1)`."""
    return _activation.elu(x, alpha)


def selu(x: ArrayLike) -> NDArray:
    """`1.0507... * elu(x, 1.6732...)`, which keeps a mean of 0 and a variance of 1."""
    return _activation.selu(x)


def gelu(x: ArrayLike) -> NDArray:
    """`x` times the standard normal distribution function at `x`: the exact form, not the one with tanh."""
    return _activation.gelu(x)


def soft_plus(x: ArrayLike) -> NDArray:
    """`log(1 + exp(x))`, without overflow."""
    return _activation.soft_plus(x)


def soft_sign(x: ArrayLike) -> NDArray:
    """`x / (1 + abs(x))`."""
    return _activation.soft_sign(x)


def swish(x: ArrayLike, beta: float = 1.0) -> NDArray:
    """`x * sigmoid(beta * x)`, also known as SiLU."""
    return _activation.swish(x, beta)


def mish(x: ArrayLike) -> NDArray:
    """`x * tanh(soft_plus(x))`."""
    return _activation.mish(x)


_gates.gate_functions(__all__, globals())
publish(globals())
