"""Fits the rates of an epidemic to noisy counts, with error bars. The solver is plain NumPy.

python examples/fit_ode.py [DAYS]
"""

import sys

import numpy as np
import scipy.optimize

import ndx

NAMES, TRUE = ["infection rate", "recovery rate", "first cases"], np.array([0.42, 0.11, 30.0])
PEOPLE = 100_000


def change(state, infection, recovery):
    healthy, ill = state
    caught = infection * healthy * ill / PEOPLE
    return np.array([-caught, caught - recovery * ill])


def ill_each_day(p, days):
    """By the classical Runge-Kutta method, a day to a step."""
    states = np.empty((days, 2))
    states[0] = PEOPLE - p[2], p[2]
    for day in range(days - 1):
        k1 = change(states[day], *p[:2])
        k2 = change(states[day] + k1 / 2, *p[:2])
        k3 = change(states[day] + k2 / 2, *p[:2])
        k4 = change(states[day] + k3, *p[:2])
        states[day + 1] = states[day] + (k1 + 2 * k2 + 2 * k3 + k4) / 6
    return states[:, 1]


def residuals(p, counts):
    return np.log(ill_each_day(p, len(counts)) / counts)


def main(days=80):
    counts = ill_each_day(TRUE, days) * np.random.default_rng(0).lognormal(0, 0.1, days)
    fit = scipy.optimize.least_squares(
        residuals, [0.3, 0.1, 10], ndx.jacobian(residuals), bounds=(0, [2, 1, PEOPLE]), args=[counts]
    )
    variance = fit.fun @ fit.fun / (days - len(fit.x))
    errors = np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac)) * variance)
    for name, value, error, true in zip(NAMES, fit.x, errors, TRUE, strict=True):
        print(f"{name:15}{value:8.4g} +- {error:<8.2g} (the counts were made with {true:g})")
    return fit.x, errors


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
