"""Pure formulas that NumPy, PyTorch and JAX all run as written, for compilers.py.

Each takes a namespace, that library's `erf` and its inputs, and returns a tuple of arrays.
"""

import math
from collections.abc import Callable
from typing import Any

from workloads import Array, Inputs, noise, several

FORMULAS: dict[str, tuple[Callable[..., Any], Inputs]] = {}


def formula(inputs: Inputs) -> Callable[[Callable[..., Any]], None]:
    def register(function: Callable[..., Any]) -> None:
        FORMULAS[function.__name__] = function, inputs

    return register


@formula(lambda: [noise(4_000_000, high=high, seed=high) + low for low, high in [(5, 25), (1, 99), (1, 9)]])
def black_scholes(xp: Any, erf: Any, price: Array, strike: Array, years: Array) -> Any:
    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(price / strike) + (rate + 0.5 * volatility**2) * years) / spread
    n1, n2 = 0.5 + 0.5 * erf(d1 * math.sqrt(0.5)), 0.5 + 0.5 * erf((d1 - spread) * math.sqrt(0.5))
    discounted = strike * xp.exp(-rate * years)
    call = price * n1 - discounted * n2
    return call, call - price + discounted


@formula(several(4, 4_000_000, high=1.5))
def haversine(xp: Any, erf: Any, lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Any:
    a = xp.sin((lat2 - lat1) / 2) ** 2 + xp.cos(lat1) * xp.cos(lat2) * xp.sin((lon2 - lon1) / 2) ** 2
    return (12742 * xp.arcsin(xp.sqrt(a)),)


@formula(several(1, (8192, 1024), "float32", high=8))
def softmax(xp: Any, erf: Any, x: Array) -> Any:
    e = xp.exp(x - xp.amax(x, axis=-1, keepdims=True))
    return (e / e.sum(axis=-1, keepdims=True),)


@formula(lambda: [noise((8192, 1024), "float32"), *several(2, 1024, "float32")()])
def layer_norm(xp: Any, erf: Any, x: Array, gain: Array, bias: Array) -> Any:
    centred = x - x.mean(axis=-1, keepdims=True)
    return (centred / xp.sqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-5) * gain + bias,)


@formula(lambda: [noise(8_000_000, "float32", high=8) - 4])
def gelu(xp: Any, erf: Any, x: Array) -> Any:
    return (0.5 * x * (1 + xp.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))),)


@formula(several(1, (2048, 2048)))
def heat_stencil(xp: Any, erf: Any, u: Array) -> Any:
    middle = u[1:-1, 1:-1]
    return (middle + 0.1 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * middle),)


@formula(lambda: [noise((50_000, 32), "float32"), noise((16, 32), "float32", seed=1)])
def nearest_centre(xp: Any, erf: Any, points: Array, centres: Array) -> Any:
    return (((points[:, None] - centres) ** 2).sum(axis=-1).argmin(axis=1),)


@formula(several(4, 4_000_000, "float32"))
def adam_step(xp: Any, erf: Any, weights: Array, gradient: Array, mean: Array, square: Array) -> Any:
    mean = 0.9 * mean + 0.1 * gradient
    square = 0.999 * square + 0.001 * gradient * gradient
    return weights - 0.001 * mean / (xp.sqrt(square) + 1e-8), mean, square


@formula(several(4, 2048))
def forces(xp: Any, erf: Any, x: Array, y: Array, z: Array, mass: Array) -> Any:
    dx, dy, dz = x - x[:, None], y - y[:, None], z - z[:, None]
    squared = dx * dx + dy * dy + dz * dz + 0.01
    pull = mass / (squared * xp.sqrt(squared))
    return (pull * dx).sum(axis=1), (pull * dy).sum(axis=1), (pull * dz).sum(axis=1)


@formula(several(3, 8_000_000))
def weighted_error(xp: Any, erf: Any, got: Array, want: Array, weights: Array) -> Any:
    return ((weights * (got - want) ** 2).sum(),)
