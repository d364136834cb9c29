"""GPT-2 in plain NumPy, with a cache of keys and values. `ndx.fuse` gives its products to the engine.

    python examples/gpt2.py "The tallest mountain on Earth is" [--tokens 40] [--bfloat16] [--folder DIR]

Without a folder, huggingface_hub fetches the published checkpoint (550 MB). --bfloat16 needs ml_dtypes.
"""

import argparse
import itertools
import json
import math
import re
from pathlib import Path

import numpy as np

import ndx

FILES = ["model.safetensors", "config.json", "vocab.json", "merges.txt"]


def layer_norm(x, gain, bias):
    x = x - x.mean(axis=-1, keepdims=True)
    return x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-5) * gain + bias


def linear(x, weight, bias):
    return x @ weight + bias


def gelu(x):
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def attend(qkv, keys, values, start):
    """Adds the tokens from `start` on to the cache. Each then looks at itself and those before it."""
    count, (heads, _, depth) = len(qkv), keys.shape
    end = start + count
    q, keys[:, start:end], values[:, start:end] = qkv.reshape(count, 3, heads, depth).transpose(1, 2, 0, 3)
    scores = q @ keys[:, :end].transpose(0, 2, 1) / math.sqrt(depth)
    if count > 1:
        scores = np.where(np.tri(count, end, start, bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    mixed = weights @ values[:, :end] / weights.sum(axis=-1, keepdims=True)
    return mixed.transpose(1, 0, 2).reshape(count, -1)


def forward(model, cache, tokens, start):
    """The logits of the token that follows `tokens`, which begin at position `start`."""
    x = model["wte"][tokens].astype(np.float32) + model["wpe"][start : start + len(tokens)]
    for block, (keys, values) in zip(model["blocks"], cache, strict=True):
        qkv = linear(layer_norm(x, *block["ln_1"]), *block["attn.c_attn"])
        x = x + linear(attend(qkv, keys, values, start), *block["attn.c_proj"])
        hidden = gelu(linear(layer_norm(x, *block["ln_2"]), *block["mlp.c_fc"]))
        x = x + linear(hidden, *block["mlp.c_proj"])
    return model["wte"] @ layer_norm(x[-1], *model["ln_f"])


def generate(model, prompt, count):
    """The likeliest next token, `count` times over."""
    (most, width), heads = model["wpe"].shape, model["heads"]
    if not 0 < len(prompt) <= most - count:
        raise ValueError(f"the prompt must have a token, and with what follows it at most {most}")
    cache = np.empty((len(model["blocks"]), 2, heads, len(prompt) + count, width // heads), np.float32)
    tokens, start = list(prompt), 0
    for _ in range(count):
        logits = forward(model, cache, tokens[start:], start)
        start = len(tokens)
        tokens.append(int(logits.argmax()))
    return tokens[len(prompt) :]


def load(folder, dtype="float32"):
    """The checkpoint as NumPy arrays. Its matrices, which are nearly all of it, get `dtype`."""
    config, stored = json.loads((folder / "config.json").read_bytes()), ndx.load(folder / "model.safetensors")

    def take(name):
        x = stored.pop(name)
        return np.asarray(x.astype(dtype, copy=False) if x.ndim == 2 else x)

    def pair(name):
        return take(f"{name}.weight"), take(f"{name}.bias")

    parts = "ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj"
    blocks = [{part: pair(f"h.{k}.{part}") for part in parts} for k in range(config["n_layer"])]
    embeddings = {"wte": take("wte.weight"), "wpe": take("wpe.weight")}
    return embeddings | {"blocks": blocks, "ln_f": pair("ln_f"), "heads": config["n_head"]}


class Tokenizer:
    """Byte-pair encoding. The vocabulary spells each byte as a visible character."""

    WORD = re.compile(r"'(?:[stmd]|re|ve|ll)| ?[^\W\d_]+| ?\d+| ?(?:[^\s\w]|_)+|\s+(?!\S)|\s+")

    def __init__(self, folder):
        self.numbers = json.loads((folder / "vocab.json").read_bytes())
        merges = (folder / "merges.txt").read_text("utf-8").splitlines()[1:]
        self.ranks = {tuple(line.split()): rank for rank, line in enumerate(merges)}
        spare = itertools.count(256)
        self.letters = [chr(b if b != 32 and chr(b).isprintable() else next(spare)) for b in range(256)]

    def encode(self, text):
        tokens = []
        for word in self.WORD.findall(text):
            parts = [self.letters[byte] for byte in word.encode()]
            while found := [
                (self.ranks[pair], k)
                for k, pair in enumerate(itertools.pairwise(parts))
                if pair in self.ranks
            ]:
                _, k = min(found)
                parts[k : k + 2] = [parts[k] + parts[k + 1]]
            tokens += [self.numbers[part] for part in parts]
        return tokens

    def decode(self, tokens):
        spellings = {number: spelling for spelling, number in self.numbers.items()}
        letters = "".join(spellings[token] for token in tokens)
        return bytes(map(self.letters.index, letters)).decode(errors="replace")


def download():
    from huggingface_hub import snapshot_download

    return Path(snapshot_download("openai-community/gpt2", allow_patterns=FILES))


def main(arguments=None):
    parser = argparse.ArgumentParser(description="Continues a text with GPT-2.")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=40, help="how many to add")
    parser.add_argument("--bfloat16", action="store_true", help="halves the memory that each token reads")
    parser.add_argument("--folder", type=Path, help=f"one that holds {', '.join(FILES)}")
    options = parser.parse_args(arguments)
    folder = options.folder or download()
    model, tokenizer = load(folder, "bfloat16" if options.bfloat16 else "float32"), Tokenizer(folder)
    tokens = ndx.fuse(generate)(model, tokenizer.encode(options.prompt), options.tokens)
    print(options.prompt + tokenizer.decode(tokens))


if __name__ == "__main__":
    main()
