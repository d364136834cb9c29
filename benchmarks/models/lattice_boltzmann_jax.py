"""lattice_boltzmann.py for jax.jit, a direction at a time: with broadcasts over all nine it is far slower."""

import jax
import jax.numpy as jnp

from .lattice_boltzmann import CX, CY, OMEGA, OPPOSITE, STEPS, WEIGHTS


def step(f, cylinder):
    rho = sum(f[i] for i in range(9))
    ux = sum(CX[i] * f[i] for i in range(9)) / rho
    uy = sum(CY[i] * f[i] for i in range(9)) / rho
    speed = 1.5 * (ux**2 + uy**2)
    streamed = []
    for i in range(9):
        cu = 3 * (CX[i] * ux + CY[i] * uy)
        feq = WEIGHTS[i] * rho * (1 + cu + 0.5 * cu**2 - speed)
        relaxed = jnp.where(cylinder, f[OPPOSITE[i]], f[i] - OMEGA * (f[i] - feq))
        streamed.append(jnp.roll(relaxed, (CX[i], CY[i]), axis=(0, 1)))
    return jnp.stack(streamed)


@jax.jit
def run(f, cylinder):
    return jax.lax.fori_loop(0, STEPS, lambda _, f: step(f, cylinder), f)
