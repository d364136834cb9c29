"""The Gray-Scott model of two chemicals that react and diffuse on a periodic grid."""

import numpy as np


def laplacian(z):
    return (
        np.roll(z, 1, axis=0)
        + np.roll(z, -1, axis=0)
        + np.roll(z, 1, axis=1)
        + np.roll(z, -1, axis=1)
        - 4 * z
    )


class GrayScott:
    def __init__(self, n, du=0.16, dv=0.08, feed=0.035, kill=0.06, seed=0):
        self.du, self.dv, self.feed, self.kill = du, dv, feed, kill
        rng = np.random.default_rng(seed)
        self.u = np.ones((n, n))
        self.v = np.zeros((n, n))
        middle = slice(n // 2 - n // 10, n // 2 + n // 10)
        self.u[middle, middle] = 0.5
        self.v[middle, middle] = 0.25
        self.u += 0.02 * rng.random((n, n))
        self.v += 0.02 * rng.random((n, n))

    def step(self, dt=1.0):
        reaction = self.u * self.v**2
        self.u += dt * (self.du * laplacian(self.u) - reaction + self.feed * (1 - self.u))
        self.v += dt * (self.dv * laplacian(self.v) + reaction - (self.feed + self.kill) * self.v)

    def coverage(self):
        return (self.v > 0.1).mean()
