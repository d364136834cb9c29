"""Derivatives of NumPy code beside the same under jax.jit, and a convolutional network beside PyTorch's.

python benchmarks/derivatives.py [PART OF A NAME]
"""

import sys

import jax
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from timing import race

import ndx

jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(0)


def beside_jax(ours, theirs, function, *args):
    """Each takes and gives NumPy's arrays, as a caller in SciPy would; JAX has its constants already."""
    own, compiled = ours(function(np)), jax.jit(theirs(function(jax.numpy)))
    constants = [jax.numpy.asarray(each) for each in args[1:]]
    return lambda: own(*args), lambda: np.asarray(compiled(args[0], *constants))


def decay(xp):
    return lambda p, t: p[0] * xp.exp(-p[1] * t) + p[2]


def model_and_jacobian():
    p, t, model = np.array([2.0, 1.3, 0.5]), np.linspace(0, 4, 200_000), decay(np)
    jacobian = ndx.jacobian(model)
    assert np.allclose(jacobian(p, t)[:, 0], np.exp(-p[1] * t))
    return lambda: jacobian(p, t), lambda: model(p, t)


def curve_fit():
    def squares(xp):
        return lambda p, t, y: xp.mean((p[0] * xp.exp(-p[1] * t) * xp.cos(p[2] * t + p[3]) - y) ** 2)

    t = np.linspace(0, 4, 200_000)
    return beside_jax(ndx.grad, jax.grad, squares, np.array([2.0, 1.3, 5, 0.5]), t, rng.normal(size=t.size))


def hessian():
    def logistic(xp):
        return lambda w, x, y: xp.mean(xp.logaddexp(0, -y * (x @ w))) + 0.01 * (w @ w)

    x, y = rng.normal(size=(10_000, 30)), rng.choice([-1.0, 1.0], 10_000)
    return beside_jax(ndx.hessian, jax.hessian, logistic, rng.normal(size=30) / 5, x, y)


def pde():
    def loss(xp):
        def step(_, u):
            around = xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1)
            return u + 0.1 * (around - 4 * u) + 0.01 * u * (1 - u)

        def looped(u, wanted):
            for k in range(20):
                u = step(k, u)
            return np.mean((u - wanted) ** 2)

        def scanned(u, wanted):  # JAX takes far longer over Python's loop
            return xp.mean((jax.lax.fori_loop(0, 20, step, u) - wanted) ** 2)

        return looped if xp is np else scanned

    return beside_jax(ndx.grad, jax.grad, loss, *rng.random((2, 256, 256)))


def network_loss(parameters, x, targets):
    *kernels, dense = parameters
    for kernel in kernels:
        x = np.maximum(np.einsum("nyxcij,ijco->nyxo", sliding_window_view(x, (3, 3), (1, 2)), kernel), 0)
        x = sliding_window_view(x, (2, 2), (1, 2))[:, ::2, ::2].max(axis=(4, 5))
    scores = x.reshape(len(x), -1) @ dense
    return np.mean(np.log(np.exp(scores).sum(axis=1)) - (scores * targets).sum(axis=1))


def network():
    """A step of descent: 3 x 3 convolutions to 16 and 32 channels, each pooled, on 64 images of 28 x 28."""
    start = [
        0.1 * rng.standard_normal(shape, "float32") for shape in [(3, 3, 1, 16), (3, 3, 16, 32), (800, 10)]
    ]
    x, labels = rng.standard_normal((64, 28, 28, 1), "float32"), rng.integers(10, size=64)
    ours, gradient = [ndx.array(p) for p in start], ndx.grad(network_loss)
    data = ndx.array(x), ndx.eye(10, dtype="float32")[labels]

    def with_ndx():
        for p, g in zip(ours, gradient(ours, *data), strict=True):
            p -= 0.01 * g
        ndx.wait(ours)
        return ours[-1]

    theirs = [
        torch.tensor(p.transpose(3, 2, 0, 1).copy() if p.ndim > 2 else p, requires_grad=True) for p in start
    ]
    images, wanted = torch.tensor(x.transpose(0, 3, 1, 2).copy()), torch.tensor(labels)

    def with_torch():
        h, functions = images, torch.nn.functional
        for kernel in theirs[:2]:
            h = functions.max_pool2d(functions.conv2d(h, kernel).relu(), 2)
        loss = functions.cross_entropy(h.permute(0, 2, 3, 1).flatten(1) @ theirs[2], wanted)
        with torch.no_grad():
            for p, g in zip(theirs, torch.autograd.grad(loss, theirs), strict=True):
                p.sub_(g, alpha=0.01)
        return theirs[-1].detach()

    return with_ndx, with_torch


CASES = {
    "Jacobian, 3 parameters, 200,000 points": (model_and_jacobian, "the model in NumPy"),
    "gradient of a curve fit, 200,000 points": (curve_fit, "jax.jit"),
    "Hessian of a logistic fit, 10,000 x 30": (hessian, "jax.jit"),
    "gradient of a PDE, 20 steps of 256 x 256": (pde, "jax.jit"),
    "step of a convolutional network": (network, "PyTorch"),
}


def main(part=""):
    for name, (make, peer) in CASES.items():
        if part in name:
            calls = make()
            got, want = (np.asarray(call()).copy() for call in calls)
            if make is not model_and_jacobian:
                np.testing.assert_allclose(got, want, atol=1e-5 * abs(want).max())
            own, other = race(*calls, rounds=4, seconds=0.15)
            print(f"{name:42}{own * 1e3:8.2f} ms{other * 1e3:8.2f} ms{other / own:6.2f}x  {peer}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
