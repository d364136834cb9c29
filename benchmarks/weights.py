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
PROMPT, TOKENS = "The tallest mountain on Earth is", 40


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


def seconds(call: Callable[[], object]) -> float:
    time.sleep(0.2)  # NumPy's threads spin for a while after a product
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def language_model(folder: Path) -> None:
    prompt, fused = gpt2.Tokenizer(folder).encode(PROMPT), ndx.fuse(gpt2.generate)
    wide, narrow = gpt2.load(folder), gpt2.load(folder, "bfloat16")
    runs = {
        "NumPy, float32": lambda: gpt2.generate(wide, prompt, TOKENS),
        "fused, float32": lambda: fused(wide, prompt, TOKENS),
        "fused, bfloat16": lambda: fused(narrow, prompt, TOKENS),
    }
    assert runs["NumPy, float32"]() == runs["fused, float32"]()
    times = np.min([[seconds(run) for run in runs.values()] for _ in range(4)], axis=0)
    print(f"\n{'GPT-2':26}{'tokens a second':>16}")
    for name, took in zip(runs, times, strict=True):
        print(f"{name:26}{TOKENS / took:9.1f} {times[0] / took:5.2f}x")


if __name__ == "__main__":
    products()
    language_model(Path(sys.argv[1]) if sys.argv[1:] else gpt2.download())
