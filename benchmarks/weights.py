"""Times products with weights of 16 bits, and GPT-2 as examples/gpt2.py has it.

python benchmarks/weights.py [FOLDER_OF_THE_CHECKPOINT]

It needs ml_dtypes, and without a folder huggingface_hub.
"""

import functools
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from timing import race

import ndx

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import gpt2

DTYPES = "float32", "bfloat16", "float16"
SENTENCE, TOKENS = "The tallest mountain on Earth is in Asia. ", 40


def products() -> None:
    rng = np.random.default_rng(0)
    w = ndx.array(rng.standard_normal((30_000, 1024), np.float32))
    v, u, rows = (ndx.array(rng.standard_normal(s, np.float32)) for s in (1024, 30_000, (128, 1024)))
    weights = [w.astype(dtype) for dtype in DTYPES]
    ndx.wait(*weights)
    cases = {
        "w @ vector": lambda w: w @ v,
        "vector @ w": lambda w: u @ w,
        "128 rows @ w.T": lambda w: rows @ w.T,
    }
    print(f"{'ms, w of 30,000 x 1,024':26}" + "".join(f"{dtype:>16}" for dtype in DTYPES))
    for name, case in cases.items():
        times = race(*(functools.partial(case, each) for each in weights), rounds=5)
        print(f"{name:26}" + "".join(f"{t * 1e3:9.2f} {times[0] / t:5.2f}x" for t in times))


def seconds(function: Callable[..., object], *args: object) -> float:
    time.sleep(0.2)  # NumPy's threads spin for a while after a product
    start = time.perf_counter()
    function(*args)
    return time.perf_counter() - start


def language_model(folder: Path) -> None:
    text, fused = gpt2.Tokenizer(folder).encode(SENTENCE * 30), ndx.fuse(gpt2.generate)
    wide, narrow = gpt2.load(folder), gpt2.load(folder, "bfloat16")
    runs = {"NumPy, float32": (gpt2.generate, wide), "fused, float32": (fused, wide)}
    runs["fused, bfloat16"] = fused, narrow
    assert gpt2.generate(wide, text[:6], 10) == fused(wide, text[:6], 10)
    print(f"\n{'GPT-2, new tokens a second':26}" + "".join(f"{name:>16}" for name in runs))
    for prompt in text[:6], text[:256]:
        times = np.min([[seconds(*run, prompt, TOKENS) for run in runs.values()] for _ in range(4)], axis=0)
        name = f"{TOKENS} after {len(prompt)} tokens"
        print(f"{name:26}" + "".join(f"{TOKENS / t:9.1f} {times[0] / t:5.2f}x" for t in times))


if __name__ == "__main__":
    products()
    language_model(Path(sys.argv[1]) if sys.argv[1:] else gpt2.download())
