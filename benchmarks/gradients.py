"""Gradients beside eager PyTorch and jax.jit, in float32. Run: python benchmarks/gradients.py"""

import importlib.util

import numpy as np
import torch
from timing import race

import ndx

jax = importlib.import_module("jax") if importlib.util.find_spec("jax") else None

RATE = 0.01


def network_loss(m, log_softmax, parameters, x, targets):
    w1, b1, w2, b2 = parameters
    return -(log_softmax(m.tanh(x @ w1 + b1) @ w2 + b2) * targets).sum() / len(x)


def long_loss(m, x, y):
    error = m.tanh(x * y + 0.5) * m.exp(-x * x) - y
    return (m.sqrt(error * error + 1) + 0.1 * m.log1p(x * x) + m.sin(x) * y).mean()


def training_steps(inputs, hidden, batch):
    """One step of plain gradient descent for each library. Each returns the first weights."""
    rng = np.random.default_rng(0)
    shapes = [(inputs, hidden), (hidden,), (hidden, 10), (10,)]
    start = [(0.05 * rng.standard_normal(shape)).astype("float32") for shape in shapes]
    data = (
        rng.standard_normal((batch, inputs), "float32"),
        np.eye(10, dtype="float32")[rng.integers(10, size=batch)],
    )

    ours, our_data = [ndx.array(p) for p in start], [ndx.array(a) for a in data]
    for p in ours:
        p.attach_gradient()

    def with_ndx():
        with ndx.GradientCollector() as collector:
            collector.backward(network_loss(ndx, lambda z: z.log_softmax(1), ours, *our_data))
        for p in ours:
            p -= RATE * p.grad
        return ours[0]

    theirs, their_data = [torch.tensor(p, requires_grad=True) for p in start], [torch.tensor(a) for a in data]

    def with_torch():
        network_loss(torch, lambda z: z.log_softmax(1), theirs, *their_data).backward()
        with torch.no_grad():
            for p in theirs:
                p.sub_(p.grad, alpha=RATE)
                p.grad = None
        return theirs[0].detach()

    if not jax:
        return with_ndx, with_torch
    state, jax_data = [jax.numpy.array(p) for p in start], [jax.numpy.array(a) for a in data]

    @jax.jit
    def update(parameters, x, targets):
        gradients = jax.grad(lambda ps: network_loss(jax.numpy, jax.nn.log_softmax, ps, x, targets))(
            parameters
        )
        return [p - RATE * g for p, g in zip(parameters, gradients, strict=True)]

    def with_jax():
        state[:] = update(state, *jax_data)
        return state[0].block_until_ready()

    return with_ndx, with_torch, with_jax


def long_gradients(size):
    """The loss and its gradient for each library. Each returns the gradient."""
    x, y = np.random.default_rng(0).standard_normal((2, size), "float32")
    ours = ndx.array(x), ndx.array(y)
    our_gradient = ndx.value_and_grad(lambda x, y: long_loss(ndx, x, y))
    theirs = torch.tensor(x, requires_grad=True), torch.tensor(y)
    calls = [
        lambda: our_gradient(*ours)[1],
        lambda: torch.autograd.grad(long_loss(torch, *theirs), theirs[0])[0],
    ]
    if jax:
        jax_data = jax.numpy.array(x), jax.numpy.array(y)
        jax_gradient = jax.jit(jax.value_and_grad(lambda x, y: long_loss(jax.numpy, x, y)))
        calls.append(lambda: jax.block_until_ready(jax_gradient(*jax_data))[1])
    return calls


def main():
    print(f"{ndx.get_num_threads()} threads; PyTorch {torch.__version__} with {torch.get_num_threads()}")
    print(f"{'':36}{'ndx':>12}{'PyTorch':>12}{'':7}{'jax.jit' if jax else '':>12}")
    for name, calls in {
        "step of 64-32-10, batch 32": training_steps(64, 32, 32),
        "step of 784-256-10, batch 256": training_steps(784, 256, 256),
        "elementwise loss, 4 million values": long_gradients(4_000_000),
    }.items():
        got, *wanted = [np.asarray(call()).copy() for call in calls]
        for want in wanted:
            np.testing.assert_allclose(got, want, atol=1e-5 * abs(want).max())
        own, *others = race(*calls, rounds=4, seconds=0.15)
        print(
            f"{name:36}{own * 1e6:9,.0f} us" + "".join(f"{t * 1e6:9,.0f} us{t / own:6.1f}x" for t in others)
        )


if __name__ == "__main__":
    main()
