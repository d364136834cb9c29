"""examples/gpt2.py, on a tiny random checkpoint."""

import json
import pathlib
import runpy
import types

import numpy as np
import pytest
import scipy.special

import ndx

gpt2 = types.SimpleNamespace(**runpy.run_path(str(pathlib.Path(__file__).parents[2] / "examples/gpt2.py")))

WIDTH, HEADS, LAYERS, PLACES = 256, 4, 2, 24
MERGES = ["h e", "l l", "he ll", "Ġ hell"]
PROMPT = [5, 200, 17, 258, 3, 99]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("gpt2"), np.random.default_rng(0)
    visible = [*range(33, 127), *range(161, 173), *range(174, 256), *range(256, 324)]
    spellings = [*map(chr, visible), *(merge.replace(" ", "") for merge in MERGES)]
    (folder / "vocab.json").write_text(json.dumps({each: k for k, each in enumerate(spellings)}))
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *MERGES]), "utf-8")
    (folder / "config.json").write_text(json.dumps({"n_layer": LAYERS, "n_head": HEADS}))
    block = {"ln_1": (1,), "attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "ln_2": (1,)}
    block |= {"mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}
    layers = {"ln_f": (1,)} | {f"h.{k}.{name}": sides for k in range(LAYERS) for name, sides in block.items()}
    shapes = {"wte.weight": (len(spellings), WIDTH), "wpe.weight": (PLACES, WIDTH)}
    for name, sides in layers.items():
        shapes |= {f"{name}.weight": [WIDTH * side for side in sides], f"{name}.bias": WIDTH * sides[-1]}
    arrays = {name: 0.1 * rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    arrays |= {name: a + 1 for name, a in arrays.items() if "ln_" in name and "weight" in name}
    ndx.save_safetensors(folder / "model.safetensors", arrays)
    return folder


def reference(model, tokens):
    """The logits after each token: in float64, a head at a time, and with no cache."""

    def norm(x, gain, bias):
        return (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + 1e-5) * gain + bias

    def dense(x, weight, bias):
        return x @ weight.astype(float) + bias

    words = model["wte"].astype(float)
    x = words[tokens] + model["wpe"][: len(tokens)].astype(float)
    future = np.triu(np.full((len(x), len(x)), -np.inf), 1)
    for block in model["blocks"]:
        parts = np.split(dense(norm(x, *block["ln_1"]), *block["attn.c_attn"]), 3 * HEADS, 1)
        heads = [parts[head::HEADS] for head in range(HEADS)]
        mixed = [scipy.special.softmax(q @ k.T / len(q.T) ** 0.5 + future, 1) @ v for q, k, v in heads]
        x = x + dense(np.hstack(mixed), *block["attn.c_proj"])
        h = dense(norm(x, *block["ln_2"]), *block["mlp.c_fc"])
        x = x + dense(
            h * scipy.special.expit((8 / np.pi) ** 0.5 * (h + 0.044715 * h**3)), *block["mlp.c_proj"]
        )
    return norm(x, *model["ln_f"]) @ words.T


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_the_cache_gives_the_logits_of_the_whole_text(folder, dtype):
    model, forward = gpt2.load(folder, dtype), ndx.fuse(gpt2.forward)
    assert model["wte"].dtype == dtype
    cache, want = np.empty((LAYERS, 2, HEADS, PLACES, WIDTH // HEADS), np.float32), reference(model, PROMPT)
    for start, end in (0, 3), (3, 5), (5, 6):
        logits = forward(model, cache, PROMPT[start:end], start)
        assert type(logits) is np.ndarray and logits.dtype == np.float32
        np.testing.assert_allclose(logits, want[end - 1], atol=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_the_command_prints_the_likeliest_tokens(folder, dtype, capsys):
    model, tokenizer = gpt2.load(folder, dtype), gpt2.Tokenizer(folder)
    tokens = tokenizer.encode("hello hello")
    for _ in range(4):
        tokens.append(int(reference(model, tokens)[-1].argmax()))
    gpt2.main(
        ["hello hello", "--tokens", "4", "--folder", str(folder), *["--bfloat16"] * (dtype == "bfloat16")]
    )
    assert capsys.readouterr().out == tokenizer.decode(tokens) + "\n"


def test_the_tokenizer_merges_and_loses_nothing(folder):
    tokenizer, text = gpt2.Tokenizer(folder), "It's 3\u00b2 o_k,  naïve\n\t日本 \x00\xad"
    assert tokenizer.encode("hello hello") == [258, ord("o") - 33, 259, ord("o") - 33]
    assert tokenizer.decode(tokenizer.encode(text)) == text


@pytest.mark.parametrize(("prompt", "count"), [([], 1), (PROMPT, PLACES)])
def test_a_text_that_is_empty_or_too_long_is_refused(folder, prompt, count):
    with pytest.raises(ValueError, match=f"at most {PLACES}"):
        gpt2.generate(gpt2.load(folder), prompt, count)
