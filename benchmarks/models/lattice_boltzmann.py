"""Flow past a cylinder by the D2Q9 lattice-Boltzmann method, in NumPy."""

import numpy as np

CX = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1])
CY = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)
OPPOSITE = np.array([0, 3, 4, 1, 2, 7, 8, 5, 6])
OMEGA = 1.6
STEPS = 20


def equilibrium(rho, ux, uy):
    speed = 1.5 * (ux**2 + uy**2)
    feq = np.empty((9, *rho.shape))
    for i in range(9):
        cu = 3 * (CX[i] * ux + CY[i] * uy)
        feq[i] = WEIGHTS[i] * rho * (1 + cu + 0.5 * cu**2 - speed)
    return feq


def inputs(nx=800, ny=400):
    x, y = np.meshgrid(np.arange(nx), np.arange(ny), indexing="ij")
    cylinder = (x - nx / 4) ** 2 + (y - ny / 2) ** 2 < (ny / 9) ** 2
    ux = 0.05 * (1 + 0.01 * np.sin(2 * np.pi * y / ny))
    return equilibrium(np.ones((nx, ny)), ux, np.zeros((nx, ny))), cylinder


def run(f, cylinder):
    f = f.copy()
    for _ in range(STEPS):
        rho = f.sum(axis=0)
        ux = (f * CX[:, None, None]).sum(axis=0) / rho
        uy = (f * CY[:, None, None]).sum(axis=0) / rho
        relaxed = f - OMEGA * (f - equilibrium(rho, ux, uy))
        for i in range(9):
            relaxed[i, cylinder] = f[OPPOSITE[i], cylinder]
        for i in range(9):
            f[i] = np.roll(relaxed[i], (CX[i], CY[i]), axis=(0, 1))
    return f
