"""NumPy code as its users write it, which fusing.py times as it is and under ndx.fuse."""

import math
from types import SimpleNamespace

import numpy as np
from scipy.integrate import solve_ivp

N = 1_000_000
X, Y = np.random.default_rng(0).uniform(0.5, 2, (2, N))

# name: (the function to fuse, how a program uses it)
CASES = {}


def called_with(*args):
    def register(function):
        CASES[function.__name__] = function, lambda f: f(*args)
        return function

    return register


# One formula of 11 operations on a million elements, whose arrays come from a different place each time.


@called_with(X, Y)
def arguments(x, y):
    return np.sqrt(x * x + y * y) * 0.5 + (x - y) / (1 + x * y) - 2


@called_with(X, Y)
def asarray(x, y):
    x = np.asarray(x, dtype=float)
    y = np.asarray(y, dtype=float)
    return np.sqrt(x * x + y * y) * 0.5 + (x - y) / (1 + x * y) - 2


@called_with(X, Y)
def array(x, y):
    x = np.array(x)
    y = np.array(y)
    return np.sqrt(x * x + y * y) * 0.5 + (x - y) / (1 + x * y) - 2


@called_with(SimpleNamespace(x=X, y=Y))
def attributes(p):
    return np.sqrt(p.x * p.x + p.y * p.y) * 0.5 + (p.x - p.y) / (1 + p.x * p.y) - 2


@called_with([X, Y])
def lists(p):
    return np.sqrt(p[0] * p[0] + p[1] * p[1]) * 0.5 + (p[0] - p[1]) / (1 + p[0] * p[1]) - 2


@called_with({"x": X, "y": Y})
def dicts(p):
    return np.sqrt(p["x"] * p["x"] + p["y"] * p["y"]) * 0.5 + (p["x"] - p["y"]) / (1 + p["x"] * p["y"]) - 2


@called_with()
def module_globals():
    return np.sqrt(X * X + Y * Y) * 0.5 + (X - Y) / (1 + X * Y) - 2


@called_with()
def linspace():
    x = np.linspace(0.5, 2, N)
    y = np.linspace(2, 1, N)
    return np.sqrt(x * x + y * y) * 0.5 + (x - y) / (1 + x * y) - 2


@called_with()
def meshgrid():
    x, y = np.meshgrid(np.linspace(0.5, 2, 1000), np.linspace(2, 1, 1000))
    return np.sqrt(x * x + y * y) * 0.5 + (x - y) / (1 + x * y) - 2


# Work too small to gain, which must not lose.


@called_with(20_000)
def scalar_loop(n):
    x, v, energy = 1.0, 0.0, 0.0
    for i in range(n):
        v -= 0.001 * math.sin(x)
        x += 0.001 * v
        if i % 10 == 0:
            energy = max(energy, 0.5 * v * v + 1 - math.cos(x))
    return x, v, energy


@called_with(3.0, -7.0, 2.0)
def scalar_call(a, b, c):
    root = math.sqrt(b * b - 4 * a * c)
    return (-b - root) / (2 * a), (-b + root) / (2 * a)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@called_with(18)
def recursion(n):
    return fibonacci(n)


class Vector:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def plus(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def dot(self, other):
        return self.x * other.x + self.y * other.y


@called_with(3000)
def tiny_methods(n):
    place, step, work = Vector(0.0, 0.0), Vector(1.0, 2.0), 0.0
    for _ in range(n):
        place = place.plus(step)
        work += place.dot(step)
    return work


@called_with(X[:2000])
def element_loop(signal):
    smooth = np.empty_like(signal)
    smooth[0] = signal[0]
    for i in range(1, len(signal)):
        smooth[i] = 0.9 * smooth[i - 1] + 0.1 * signal[i]
    return smooth


@called_with(X[:3], Y[:3])
def tiny_call(a, b):
    d = a - b
    return d / np.sqrt(np.sum(d * d))


@called_with(np.array([1.0, 0.0, 0.0]), np.array([0.0, 1.0, 0.1]))
def tiny_loop(position, velocity):
    for _ in range(500):
        velocity = velocity - 0.01 * position / np.linalg.norm(position) ** 3
        position = position + 0.01 * velocity
    return position, velocity


def lorenz(t, state, sigma=10.0, rho=28.0, beta=8 / 3):
    x, y, z = state
    return np.array([sigma * (y - x), x * (rho - z) - y, x * y - beta * z])


def integrate(callback):
    return solve_ivp(callback, (0, 5), [1.0, 1.0, 1.0], rtol=1e-6).y[:, -1]


CASES["solve_ivp_callback"] = lorenz, integrate


# State on an object.


class ShallowWater:
    """Waves in a channel, on a staggered grid, with upwind fluxes."""

    def __init__(self, ny=100, nx=400):
        self.g, self.depth, self.drag = 9.81, 10.0, 1e-3
        self.dx = self.dy = 100.0
        self.dt = 0.2 * self.dx / math.sqrt(self.g * self.depth)
        y, x = np.mgrid[:ny, :nx]
        self.h = self.depth + np.exp(-((x - nx / 4) ** 2 + (y - ny / 2) ** 2) / 100)
        self.u = np.zeros((ny, nx + 1))
        self.v = np.zeros((ny + 1, nx))

    def step(self):
        dt = self.dt
        self.u[:, 1:-1] -= dt * (self.g * np.diff(self.h, axis=1) / self.dx + self.drag * self.u[:, 1:-1])
        self.v[1:-1, :] -= dt * (self.g * np.diff(self.h, axis=0) / self.dy + self.drag * self.v[1:-1, :])

        flux_x = np.zeros(self.u.shape)
        flux_y = np.zeros(self.v.shape)
        u, v = self.u[:, 1:-1], self.v[1:-1, :]
        flux_x[:, 1:-1] = u * np.where(u > 0, self.h[:, :-1], self.h[:, 1:])
        flux_y[1:-1, :] = v * np.where(v > 0, self.h[:-1, :], self.h[1:, :])
        self.h -= dt * (np.diff(flux_x, axis=1) / self.dx + np.diff(flux_y, axis=0) / self.dy)


def flood(step, steps=50):
    model = ShallowWater()
    for _ in range(steps):
        step(model)
    return model.h, model.u, model.v


CASES["shallow_water"] = ShallowWater.step, flood
