"""transformer.py for jax.jit."""

import math

import jax
import jax.numpy as jnp

from .transformer import HEADS


def linear(x, p):
    return x @ p["w"] + p["b"]


def layer_norm(x, p):
    mean, variance = x.mean(axis=-1, keepdims=True), x.var(axis=-1, keepdims=True)
    return (x - mean) / jnp.sqrt(variance + 1e-5) * p["gain"] + p["bias"]


def gelu(x):
    return 0.5 * x * (1 + jnp.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def softmax(x):
    e = jnp.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def attention(x, block):
    n, width = x.shape
    parts = jnp.split(linear(x, block["qkv"]), 3, axis=-1)
    q, k, v = [part.reshape(n, HEADS, -1).transpose(1, 0, 2) for part in parts]
    scores = q @ k.transpose(0, 2, 1) / math.sqrt(width // HEADS)
    scores = jnp.where(jnp.tril(jnp.ones((n, n), bool)), scores, -1e9)
    return linear((softmax(scores) @ v).transpose(1, 0, 2).reshape(n, width), block["mix"])


@jax.jit
def run(model, prompt):
    x = model["words"][prompt] + model["places"][: len(prompt)]
    for block in model["blocks"]:
        x = x + attention(layer_norm(x, block["norm1"]), block)
        x = x + linear(gelu(linear(layer_norm(x, block["norm2"]), block["up"])), block["down"])
    return layer_norm(x, model["norm"]) @ model["words"].T
