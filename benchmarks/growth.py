"""The peak memory and the time of each public operation at two sizes a factor of ten apart, beside NumPy's.

python benchmarks/growth.py             all of them, on bytes and on floats; it needs Linux
python benchmarks/growth.py sort nan    those whose name holds one of these words

Each operation gets the first of some usual forms of arguments that NumPy takes. A line is printed where ndx
needs over 1.5 times NumPy's memory or 3 times its time at the larger size, or grows 3 times as fast.
"""

import ctypes
import math
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import ndx

SIZES = (200_000, 2_000_000)
# v: a vector; m: a square matrix; c: a mask for v; i: positions in v; s: 5 sorted values.
FORMS = """
    v; m; v, 3; m, 1; v, s; s, v; v, v; m, m; c, v; v, i; c, v, v; v, i, v; v, 2, 9; v, c, v; [v, v]; [m, m]
    m, 0, 1; v, s, s; v, i, 0; v, i, v, 0
"""
# They take sizes or files, print, change settings, or do more than linear work on such operands.
LEFT_OUT = """
    apply_ array2string array_repr array_str broadcast_shapes convolve correlate diagflat empty eye from
    full get identity indices info kron linspace load logspace geomspace mask_indices matmul meshgrid ones
    outer poly print roots save set_ seterr setbuf show_ tri_ test vander zeros dot inner ix_ matrix
    histogramdd dump tofile tolist resize setflags
"""
SLACK = 1 << 20  # bytes that do not count


def operands(xp: Any, dtype: str, size: int) -> dict[str, Any]:
    rng, side = np.random.default_rng(0), math.isqrt(size)
    values = rng.uniform(1, 200, size).astype(dtype)
    arrays = {"v": values, "m": values[: side * side].reshape(side, side), "c": values > 100}
    arrays |= {"i": rng.integers(0, size, size), "s": np.arange(10, 110, 20).astype(dtype)}
    made = {name: xp.array(each) for name, each in arrays.items()}
    return ndx.wait(made) or made | {"xp": xp}


def calls(words: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each name, with the calls to try."""
    for prefix, theirs, own in ("xp.", np, ndx), ("", np.ndarray, ndx.NDArray):
        for name in sorted(set(dir(theirs)) & set(dir(own))):
            member = getattr(theirs, name)
            if name[0] == "_" or not callable(member) or isinstance(member, type):
                continue
            if any(word in name for word in LEFT_OUT.split()) or not any(w in name for w in words or [""]):
                continue
            forms = re.split(r"[;\n] *", FORMS.strip())
            forms = forms[name in ("diag", "tril", "triu") :]  # of a vector, they make a matrix
            if "stack" in name or "concat" in name:  # they would take a vector for a list of numbers
                forms = ["[v, v]"]
            forms = ["[c], [v]"] if name == "select" else forms
            if prefix:
                yield name, [f"xp.{name}({form})" for form in forms]
            else:
                yield name, [f"{form[0]}.{name}({form[3:]})" for form in forms if form[0] in "vm"]


def parts(result: Any) -> Any:
    return result if isinstance(result, tuple | list) else [result]


def peak() -> int:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024


def measure(call: Callable[[], Any]) -> tuple[int, float]:
    """The bytes that a first call adds to the process at its peak, and the seconds of the quicker of two."""
    ndx.trim()
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")
    before, times, grown = peak(), [], 0
    for _ in range(2):
        start = time.perf_counter()
        ndx.wait([each for each in parts(call()) if isinstance(each, ndx.NDArray)])
        times.append(time.perf_counter() - start)
        grown = grown or max(peak() - before, 1)
    return grown, min(times)


def is_modest(text: str, dtype: str) -> bool:
    """Whether NumPy takes the call, and on 400 elements gives a few results of modest size."""
    try:
        results = parts(eval(text, operands(np, dtype, 400)))
        return len(results) < 10 and max(map(np.size, results)) <= 16_000
    except Exception:
        return False


def main(words: list[str]) -> None:
    warnings.simplefilter("ignore")
    ctypes.CDLL(None).mallopt(-3, 1 << 16)  # M_MMAP_THRESHOLD, so that freed memory leaves the process
    tried = flagged = 0
    for dtype in "uint8", "float64":
        names = [[operands(xp, dtype, size) for xp in (np, ndx)] for size in SIZES]
        for _, texts in calls(words):
            if not (text := next((each for each in texts if is_modest(each, dtype)), None)):
                continue
            small, large = ([measure(eval(f"lambda: {text}", each)) for each in both] for both in names)
            (their_bytes, their_time), (own_bytes, own_time) = large
            growth = own_time / small[1][1] / max(their_time / small[0][1], 10)
            marks = {
                "memory": own_bytes > 1.5 * their_bytes + SLACK,
                "time": own_time > 3 * their_time + 1e-4,
                "growth": growth > 3 and own_time > their_time,
            }
            tried, flagged = tried + 1, flagged + any(marks.values())
            if any(marks.values()) or words:
                print(
                    f"{text:34}{dtype:8} NumPy {their_bytes / 1e6:6.1f} MB {their_time * 1e3:7.2f} ms  "
                    f"ndx {own_bytes / 1e6:6.1f} MB {own_time * 1e3:7.2f} ms  ",
                    *filter(marks.get, marks),
                    flush=True,
                )
            if ".sort(" in text or any(
                word in text for word in ("put", "place", "fill", "copyto", "partition")
            ):
                names = [[operands(xp, dtype, size) for xp in (np, ndx)] for size in SIZES]
    print(f"{flagged} of {tried} calls need more memory or time than that")


if __name__ == "__main__":
    main(sys.argv[1:])
