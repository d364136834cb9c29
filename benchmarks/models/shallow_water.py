"""A collapsing mound of water in a periodic basin, by the Lax-Friedrichs scheme, in NumPy."""

import numpy as np

GRAVITY, DX, DT = 9.81, 1.0, 0.05
STEPS = 20


def inputs(n=700):
    x = np.linspace(-1, 1, n)
    h = 1 + 0.5 * np.exp(-50 * (x[:, None] ** 2 + x**2))
    return h, np.zeros((n, n)), np.zeros((n, n))


def slope(q, axis):
    return (np.roll(q, -1, axis) - np.roll(q, 1, axis)) / (2 * DX)


def average(q):
    return 0.25 * (np.roll(q, 1, 0) + np.roll(q, -1, 0) + np.roll(q, 1, 1) + np.roll(q, -1, 1))


def step(h, hu, hv):
    u, v = hu / h, hv / h
    pressure = 0.5 * GRAVITY * h**2
    new_h = average(h) - DT * (slope(hu, 0) + slope(hv, 1))
    new_hu = average(hu) - DT * (slope(hu * u + pressure, 0) + slope(hu * v, 1))
    new_hv = average(hv) - DT * (slope(hv * u, 0) + slope(hv * v + pressure, 1))
    return new_h, new_hu, new_hv


def run(h, hu, hv):
    for _ in range(STEPS):
        h, hu, hv = step(h, hu, hv)
    return h
