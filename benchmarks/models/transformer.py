"""The forward pass of a small GPT over one prompt, in NumPy."""

import math

import numpy as np

HEADS = 8


def inputs(tokens=256, width=512, layers=4, vocabulary=8000):
    rng = np.random.default_rng(0)

    def weights(*shape):
        return 0.03 * rng.standard_normal(shape, np.float32)

    def dense(rows, columns):
        return {"w": weights(rows, columns), "b": weights(columns)}

    def norm():
        return {"gain": 1 + weights(width), "bias": weights(width)}

    blocks = [
        {
            "norm1": norm(),
            "qkv": dense(width, 3 * width),
            "mix": dense(width, width),
            "norm2": norm(),
            "up": dense(width, 4 * width),
            "down": dense(4 * width, width),
        }
        for _ in range(layers)
    ]
    model = {"words": weights(vocabulary, width), "places": weights(tokens, width), "blocks": blocks}
    return model | {"norm": norm()}, rng.integers(vocabulary, size=tokens)


def linear(x, p):
    return x @ p["w"] + p["b"]


def layer_norm(x, p):
    mean, variance = x.mean(axis=-1, keepdims=True), x.var(axis=-1, keepdims=True)
    return (x - mean) / np.sqrt(variance + 1e-5) * p["gain"] + p["bias"]


def gelu(x):
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def attention(x, block):
    n, width = x.shape
    parts = np.split(linear(x, block["qkv"]), 3, axis=-1)
    q, k, v = [part.reshape(n, HEADS, -1).transpose(1, 0, 2) for part in parts]
    scores = q @ k.transpose(0, 2, 1) / math.sqrt(width // HEADS)
    scores = np.where(np.tril(np.ones((n, n), bool)), scores, -1e9)
    return linear((softmax(scores) @ v).transpose(1, 0, 2).reshape(n, width), block["mix"])


def run(model, prompt):
    x = model["words"][prompt] + model["places"][: len(prompt)]
    for block in model["blocks"]:
        x = x + attention(layer_norm(x, block["norm1"]), block)
        x = x + linear(gelu(linear(layer_norm(x, block["norm2"]), block["up"])), block["down"])
    return layer_norm(x, model["norm"]) @ model["words"].T
