"""shallow_water.py for jax.jit."""

import jax
import jax.numpy as jnp

from .shallow_water import DT, DX, GRAVITY, STEPS


def slope(q, axis):
    return (jnp.roll(q, -1, axis) - jnp.roll(q, 1, axis)) / (2 * DX)


def average(q):
    return 0.25 * (jnp.roll(q, 1, 0) + jnp.roll(q, -1, 0) + jnp.roll(q, 1, 1) + jnp.roll(q, -1, 1))


def step(h, hu, hv):
    u, v = hu / h, hv / h
    pressure = 0.5 * GRAVITY * h**2
    new_h = average(h) - DT * (slope(hu, 0) + slope(hv, 1))
    new_hu = average(hu) - DT * (slope(hu * u + pressure, 0) + slope(hu * v, 1))
    new_hv = average(hv) - DT * (slope(hv * u, 0) + slope(hv * v + pressure, 1))
    return new_h, new_hu, new_hv


@jax.jit
def run(h, hu, hv):
    return jax.lax.fori_loop(0, STEPS, lambda _, state: step(*state), (h, hu, hv))[0]
