"""Two layers of fluid slide past each other, and roll up into vortices. Plain NumPy, under `ndx.fuse`.

python examples/flow.py [PICTURE.png [CELLS [SECONDS]]]

The picture, of the vorticity, needs Matplotlib.
"""

import sys

import numpy as np

import ndx

VISCOSITY = 1e-4


def slope(q, axis):
    return (np.roll(q, -1, axis) - np.roll(q, 1, axis)) * (len(q) / 2)


def laplacian(q):
    return (np.roll(q, 1, 0) + np.roll(q, -1, 0) + np.roll(q, 1, 1) + np.roll(q, -1, 1) - 4 * q) * len(q) ** 2


@ndx.fuse
class Fluid:
    """An incompressible fluid in a periodic unit square, held as its vorticity."""

    def __init__(self, cells):
        y, x = np.mgrid[:cells, :cells] / cells
        self.vorticity = slope(0.05 * np.sin(4 * np.pi * x), 1) - slope(
            np.tanh(30 * (0.25 - abs(y - 0.5))), 0
        )
        waves = (2 * np.pi) ** 2 * (
            np.fft.fftfreq(cells, 1 / cells)[:, None] ** 2 + np.arange(cells // 2 + 1) ** 2
        )
        self.inverse_waves = 1 / np.where(waves, waves, np.inf)

    def change(self, w):
        stream = np.fft.irfft2(np.fft.rfft2(w) * self.inverse_waves, w.shape)
        u, v = slope(stream, 0), -slope(stream, 1)
        # The mean of these two forms of transport conserves the square of the vorticity.
        transport = (u * slope(w, 1) + v * slope(w, 0) + slope(u * w, 1) + slope(v * w, 0)) / 2
        return VISCOSITY * laplacian(w) - transport

    def step(self, dt):
        w = self.vorticity
        for share in (1 / 3, 1 / 2, 1):
            w = self.vorticity + share * dt * self.change(w)
        self.vorticity = w


def main(path="flow.png", cells=512, seconds=1.0):
    from matplotlib.image import imsave

    fluid, steps = Fluid(int(cells)), round(2 * int(cells) * float(seconds))
    for _ in range(steps):
        fluid.step(float(seconds) / steps)
    imsave(path, fluid.vorticity, vmin=-30, vmax=30, cmap="RdBu_r", origin="lower")
    print(f"{steps} steps; the picture is {path}")
    return fluid.vorticity


if __name__ == "__main__":
    main(*sys.argv[1:])
