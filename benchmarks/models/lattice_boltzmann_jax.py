"""lattice_boltzmann.py for jax.jit."""

import jax
import jax.numpy as jnp

from .lattice_boltzmann import CX, CY, OMEGA, OPPOSITE, STEPS, WEIGHTS


@jax.jit
def step(f, cylinder):
    cx, cy, weights = CX[:, None, None], CY[:, None, None], WEIGHTS[:, None, None]
    rho = f.sum(axis=0)
    ux = (f * cx).sum(axis=0) / rho
    uy = (f * cy).sum(axis=0) / rho
    cu = 3 * (cx * ux + cy * uy)
    feq = weights * rho * (1 + cu + 0.5 * cu**2 - 1.5 * (ux**2 + uy**2))
    relaxed = jnp.where(cylinder, f[OPPOSITE], f - OMEGA * (f - feq))
    return jnp.stack([jnp.roll(relaxed[i], (CX[i], CY[i]), axis=(0, 1)) for i in range(9)])


@jax.jit
def run(f, cylinder):
    return jax.lax.fori_loop(0, STEPS, lambda _, f: step(f, cylinder), f)
