"""Ordinary array programs. Each takes a namespace and its inputs, and is written as NumPy's users write."""

from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any
Inputs = Callable[[], list[Array]]

WORKLOADS: dict[str, tuple[Callable[..., Any], Inputs]] = {}


def noise(shape: int | tuple[int, ...], dtype: str = "float64", high: float = 1.0, seed: int = 0) -> Array:
    return np.random.default_rng(seed).uniform(0, high, shape).astype(dtype)


def several(count: int, shape: int | tuple[int, ...], dtype: str = "float64", high: float = 1.0) -> Inputs:
    return lambda: [noise(shape, dtype, high, seed) for seed in range(count)]


def workload(inputs: Inputs) -> Callable[[Callable[..., Any]], None]:
    def register(program: Callable[..., Any]) -> None:
        WORKLOADS[program.__name__] = program, inputs

    return register


@workload(several(2, (512, 512)))
def reaction_diffusion(xp: Any, u: Array, v: Array) -> Any:
    u, v = u.copy(), v.copy()
    ui, vi = u[1:-1, 1:-1], v[1:-1, 1:-1]
    for _ in range(10):
        lu = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * ui
        lv = v[:-2, 1:-1] + v[2:, 1:-1] + v[1:-1, :-2] + v[1:-1, 2:] - 4 * vi
        reaction = ui * vi * vi
        ui += 0.16 * lu - reaction + 0.035 * (1 - ui)
        vi += 0.08 * lv + reaction - 0.1 * vi
    return u, v


@workload(several(1, (1000, 1000)))
def jacobi(xp: Any, grid: Array) -> Any:
    grid = grid.copy()
    for _ in range(10):
        grid[1:-1, 1:-1] = 0.25 * (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:])
    return grid


@workload(several(2, (200_000, 3), "float32"))
def particles(xp: Any, position: Array, velocity: Array) -> Any:
    position, velocity = position.copy(), velocity.copy()
    for _ in range(10):
        distance = xp.sqrt((position**2).sum(axis=1, keepdims=True) + 0.1)
        velocity -= 0.01 * position / distance**3
        position += 0.01 * velocity
    return position, velocity


@workload(several(1, (512, 512), "uint8", 2))
def game_of_life(xp: Any, cells: Array) -> Any:
    cells = cells.copy()
    for _ in range(20):
        rows = cells[:-2] + cells[1:-1] + cells[2:]
        around = rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] - cells[1:-1, 1:-1]
        cells[1:-1, 1:-1] = (around == 3) | ((around == 2) & (cells[1:-1, 1:-1] == 1))
    return cells


@workload(lambda: [noise((500, 500)) * 2.5 - 2 + 1j * (noise((500, 500), seed=1) * 2 - 1)])
def mandelbrot(xp: Any, c: Array) -> Any:
    z, count = xp.zeros_like(c), xp.zeros(c.shape, dtype="int32")
    for _ in range(15):
        inside = xp.abs(z) < 2
        z = xp.where(inside, z * z + c, z)
        count += inside
    return count


@workload(several(1, (2000, 3000, 3), "uint8", 256))
def photo_adjust(xp: Any, photo: Array) -> Any:
    light = photo.astype("float32") / 255
    grey = 0.299 * light[..., 0] + 0.587 * light[..., 1] + 0.114 * light[..., 2]
    vivid = grey[..., None] + 1.3 * (light - grey[..., None])
    return (xp.sqrt(xp.clip(vivid, 0, 1)) * 255).astype("uint8")


@workload(several(1, (2000, 3000), "float32"))
def sobel_edges(xp: Any, image: Array) -> Any:
    down, along = image[2:] - image[:-2], image[:, 2:] - image[:, :-2]
    gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    gx = along[:-2] + 2 * along[1:-1] + along[2:]
    return xp.hypot(gx, gy) > 1.5


@workload(several(1, (200_000, 20)))
def column_moments(xp: Any, table: Array) -> Any:
    z = (table - table.mean(axis=0)) / table.std(axis=0)
    return (z**3).mean(axis=0), (z**4).mean(axis=0) - 3


@workload(lambda: [noise((100_000, 32)), noise(100_000, seed=1).round()])
def logistic_regression(xp: Any, features: Array, labels: Array) -> Any:
    weights = xp.zeros(features.shape[1])
    for _ in range(5):
        p = 1 / (1 + xp.exp(-(features @ weights)))
        weights -= 0.5 * (features.T @ (p - labels)) / len(labels)
    return weights, -xp.mean(labels * xp.log(p) + (1 - labels) * xp.log(1 - p))


@workload(several(1, (20_000, 250)))
def option_paths(xp: Any, shocks: Array) -> Any:
    prices = 100 * xp.exp(xp.cumsum(0.0002 + 0.04 * (shocks - 0.5), axis=1))
    return xp.maximum(prices.mean(axis=1) - 100, 0).mean()


@workload(several(1, 4_000_000, "float32"))
def fir_filter(xp: Any, signal: Array) -> Any:
    taps = np.hanning(18)[1:-1].tolist()
    return sum(tap * signal[k : len(signal) - len(taps) + k] for k, tap in enumerate(taps))


@workload(several(1, 2**22, "float32"))
def spectrogram(xp: Any, signal: Array) -> Any:
    window = (0.5 - 0.5 * xp.cos(2 * np.pi * xp.arange(512) / 512)).astype("float32")
    return 10 * xp.log10(xp.abs(xp.fft.rfft(signal.reshape(-1, 512) * window)) ** 2 + 1)
