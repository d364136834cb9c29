"""Times patterns that are more than a formula: on ndx arrays and under fuse, against NumPy.

python benchmarks/patterns.py [PART_OF_A_NAME ...]

A pattern is NumPy code. For ndx arrays, the same function runs with `np` standing for ndx.
"""

import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from timing import race

import ndx


class Pattern(NamedTuple):
    function: Any
    inputs: Callable[[], list[Any]]
    target: float  # times NumPy, on two cores


PATTERNS: dict[str, Pattern] = {}


def pattern(target: float, inputs: Callable[[], list[Any]]) -> Callable[[Any], Any]:
    return lambda function: PATTERNS.setdefault(function.__name__, Pattern(function, inputs, target)).function


def floats(*shape: int, count: int = 1, dtype: Any = float) -> Callable[[], list[Any]]:
    return lambda: [np.random.default_rng(seed).random(shape, dtype) for seed in range(count)]


# ---- Rolls ----


@pattern(5, floats(2000, 2000))
def roll_2d(u):
    return u + 0.1 * (np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1) - 4 * u)


@pattern(5, floats(160, 160, 160, dtype=np.float32))
def roll_3d(u):
    total = -6 * u
    for axis in range(3):
        total = total + np.roll(u, 1, axis=axis) + np.roll(u, -1, axis=axis)
    return u + 0.1 * total


def cells() -> list[Any]:
    return [np.random.default_rng(0).integers(0, 2, (2000, 2000), np.uint8)]


@pattern(3, cells)
def life_nested(board):
    steps = -1, 0, 1
    count = sum(np.roll(np.roll(board, i, 0), j, 1) for i in steps for j in steps if i or j)
    return ((count == 3) | ((board == 1) & (count == 2))).astype(np.uint8)


@pattern(3, cells)
def life_separable(board):
    columns = board + np.roll(board, 1, 0) + np.roll(board, -1, 0)
    count = columns + np.roll(columns, 1, 1) + np.roll(columns, -1, 1) - board
    return ((count == 3) | ((board == 1) & (count == 2))).astype(np.uint8)


# ---- Pads ----


@pattern(8, floats(2000, 2000))
def pad_edge(u):
    p = np.pad(u, 1, mode="edge")
    return u + 0.1 * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u)


@pattern(8, floats(2000, 2000, dtype=np.float32))
def pad_reflect(image):
    p = np.pad(image, 1, mode="reflect")
    across = p[:-2, 2:] + 2 * p[1:-1, 2:] + p[2:, 2:] - p[:-2, :-2] - 2 * p[1:-1, :-2] - p[2:, :-2]
    down = p[2:, :-2] + 2 * p[2:, 1:-1] + p[2:, 2:] - p[:-2, :-2] - 2 * p[:-2, 1:-1] - p[:-2, 2:]
    return np.sqrt(across * across + down * down)


# ---- Joins ----


@pattern(6, floats(2_000_000, count=2))
def join_formula(a, b):
    both = np.concatenate([a * b + 1, a - 2 * b])
    return both * both + 0.5 * both


@pattern(6, floats(2_000_000, count=3))
def join_reduction(x, y, z):
    return np.stack([x * y - z, y * z - x, z * x - y]).max(axis=0)


# ---- Masks ----


def masked() -> list[Any]:
    z, y, chance = floats(4_000_000, count=3)()
    return [z, y, chance < 0.5]


@pattern(20, masked)
def mask_assign(z, y, m):
    z[m] = 0.5 * z[m] * z[m] + 0.25 * y[m]
    return z


@pattern(20, masked)
def mask_update(z, y, m):
    z[m] += 0.1 * (y[m] - z[m])
    return z


# ---- Gathers ----


def positions() -> list[Any]:
    rng = np.random.default_rng(0)
    return [rng.random(1000), rng.integers(0, 1000, 4_000_000), rng.random(4_000_000)]


@pattern(4, positions)
def gather_index(table, index, x):
    return table[index] * x + 1


@pattern(4, positions)
def gather_take(table, index, x):
    cell = (x * 999).astype(np.int64)
    left = np.take(table, cell)
    return left + (x * 999 - cell) * (np.take(table, cell + 1) - left)


def rows() -> list[Any]:
    rng = np.random.default_rng(0)
    return [rng.random((10_000, 16)), *rng.integers(0, 10_000, (2, 250_000))]


@pattern(4, rows)
def gather_rows(table, left, right):
    return ((table[left] - table[right]) ** 2).sum(axis=1)


# ---- Windows ----


def arrays(*shapes: tuple[int, ...], dtype: Any = float) -> Callable[[], list[Any]]:
    return lambda: [np.random.default_rng(seed).random(shape, dtype) for seed, shape in enumerate(shapes)]


@pattern(3, arrays((1500, 1500), (5, 5)))
def windows_filter(image, weights):
    return np.einsum("ijkl,kl->ij", np.lib.stride_tricks.sliding_window_view(image, (5, 5)), weights)


@pattern(3, arrays((8, 32, 66, 66), (32, 32, 3, 3), dtype=np.float32))
def windows_layer(images, weights):
    windows = np.lib.stride_tricks.sliding_window_view(images, (3, 3), axis=(2, 3))
    return np.maximum(np.tensordot(windows, weights, axes=((1, 4, 5), (1, 2, 3))), 0)


@pattern(3, arrays((8, 96, 96, 16), (3, 3, 16, 32), dtype=np.float32))
def windows_channels(images, weights):
    windows = np.lib.stride_tricks.sliding_window_view(images, (3, 3), axis=(1, 2))
    return np.einsum("nhwcij,ijco->nhwo", windows, weights, optimize=True)


# ---- Draws ----


@pattern(3, lambda: [4_000_000])
def draws_circle(n):
    rng = np.random.default_rng(0)
    x, y = rng.random(n), rng.random(n)
    return 4 * (x * x + y * y < 1).mean()


@pattern(3, lambda: [2_000_000])
def draws_integral(n):
    points = np.random.default_rng(0).uniform(-1, 1, (n, 3))
    return np.exp(-(points**2).sum(axis=1)).mean()


@pattern(3, lambda: [4_000_000])
def draws_global(n):
    np.random.seed(0)
    return 4 * (np.random.rand(n) ** 2 + np.random.rand(n) ** 2 < 1).mean()


# ---- Small products ----


@pattern(3, arrays((3000, 3000), (3000,)))
def formula_by_vector(a, x):
    return 1.5 * a @ x + x


@pattern(2, arrays((200_000, 3, 3), (200_000, 3, 1), (200_000, 3, 1)))
def stack_by_vectors(turns, points, shifts):
    return turns @ points + shifts


@pattern(1, arrays((1_000_000, 12), (12,), (1_000_000,)))
def tall_by_vector(samples, weights, labels):
    return ((samples @ weights - labels) ** 2).mean()


# ---- Columns ----


@pattern(3, arrays((2000, 500), (500,)))
def columns_spread(x, centre):
    return ((x - centre) ** 2).sum(axis=0)


@pattern(3, arrays((2000, 2000), (2000, 1)))
def columns_weighted(x, weights):
    return (weights * x).max(axis=0)


# ---- Small steps ----


@pattern(3, floats(5000, count=2))
def steps_heat(a, b):
    for _ in range(300):
        a[1:-1] = a[1:-1] + 0.1 * (a[2:] - 2 * a[1:-1] + a[:-2]) + 0.01 * b[1:-1]
    return a


@pattern(3, floats(5000, count=2))
def steps_burgers(u, force):
    for k in range(300):
        dt = 0.05 / (k + 1)
        carried = u[1:-1] * (u[1:-1] - u[:-2])
        u[1:-1] = u[1:-1] - dt * carried + 0.2 * (u[2:] - 2 * u[1:-1] + u[:-2]) + dt * (force[1:-1] - u[1:-1])
    return u


# ---- Writes ----


@pattern(3, floats(2000, 2000))
def write_stencil(u):
    u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    return u


@pattern(3, floats(4_000_000, count=2))
def write_update(a, b):
    a += 0.1 * (b - a * a)
    return a


@pattern(3, floats(4_000_000, count=2))
def write_several(m, g):
    m *= 0.9
    m += 0.1 * g
    m -= 0.01 * m * m
    return m


@pattern(3, floats(2000, 2000))
def write_increment(u):
    u[1:-1, 1:-1] += 0.1 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
    return u


@pattern(3, floats(4_000_000, count=3))
def write_slices(x, v, force):
    v[1:-1] += 0.01 * (force[1:-1] - x[1:-1])
    x[1:-1] += 0.01 * v[1:-1]
    return x


@pattern(3, arrays((1_000_000, 4), (1_000_000,), (1_000_000,)))
def write_columns(out, x, y):
    for k in range(4):
        out[:, k] = (x + k * y) / (1 + x * x)
    return out


# ---- The driver ----


def times(each: Pattern) -> list[float]:
    function, inputs = each.function, each.inputs()
    ported = FunctionType(function.__code__, function.__globals__ | {"np": ndx}, None, function.__defaults__)
    fused = ndx.fuse(function)

    def copies(convert: Callable[[Any], Any]) -> list[Any]:
        return [convert(x) if isinstance(x, np.ndarray) else x for x in inputs]

    plain, own, under_fuse = copies(np.array), copies(ndx.array), copies(np.array)

    def on_ndx() -> Any:
        result = ported(*own)
        ndx.wait_all()
        return result

    want = function(*plain)
    tolerance = 1e-4 if want.dtype == np.float32 else 1e-9
    for got in np.array(on_ndx()), fused(*under_fuse):
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, strict=True)
    # NumPy's threads spin for a tenth of a second after a product.
    return race(lambda: function(*plain), on_ndx, lambda: fused(*under_fuse), rounds=2, seconds=0.2)


def main(parts: list[str]) -> None:
    names = [name for name in PATTERNS if not parts or any(part in name for part in parts)]
    if not names:
        raise SystemExit(f"there is no such pattern; the patterns are {', '.join(PATTERNS)}")
    print(f"{'':20}{'NumPy, ms':>10}{'ndx arrays':>12}{'fuse':>8}{'target':>8}")
    for name in names:
        numpy, own, fused = times(PATTERNS[name])
        print(
            f"{name:20}{numpy * 1e3:10.2f}{numpy / own:11.1f}x{numpy / fused:7.1f}x{PATTERNS[name].target:7}x"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
