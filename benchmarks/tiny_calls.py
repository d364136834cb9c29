"""Single calls on scalars and tiny arrays beside NumPy's: what Python's loops are made of.

python benchmarks/tiny_calls.py           all of them
python benchmarks/tiny_calls.py sum dot   those whose text holds one of these words
"""

import statistics
import sys
import timeit

import numpy as np

import ndx

# s, t: float64 scalars; j, k: int32 ones; u: a uint8 one; a, b, w: 8 float64; n: 8 int32; m, z: 4 x 4;
# i: 3 positions; c: a mask for a.
GROUPS = {
    "Scalars": """
        s + t; s * 2.0; s / t; s ** 2; -s; abs(s); s < t; bool(s < 1); j + k; j + 1; j // 2; j % k; j * s
        u & 1; u >> 1; u ^ 5; j == 3; max(j, k); float(s); int(j); hash(j); xp.sqrt(s); xp.exp(s); s.item()
    """,
    "Elements and slices": """
        a[3]; a[j]; m[1, 2]; m[j, k]; w[3] = 1.0; w[3] = s; w[j] = k; z[1, 2] += s; n[2] = 7; a.item(4)
        a.flat[3]; a[1:5]; a[::2]; a[:j]; m[1]; m[:, 1]; m[1, :3]; m[1:, ::2]; a[:, None]; m.T; list(a)
        len(a); m.shape; w[1:5] = 0.0; w[1:5] = a[:4]; z[:, 1] = a[:4]; w[1:5] += a[:4]; a[i]; m[i, 0]; a[c]
        w[i] = 0; w[c] = 0
    """,
    "Formulas": """
        a + b; a * 2.0; a * s; a ** 2; a < b; n + 1; n * a; m + a[:4]; m[:, 1] * m[:, 2]; w += b; w *= 1.0
        xp.exp(a); xp.add(a, b, out=w); xp.where(c, a, b); xp.maximum(a, 0); xp.clip(a, 1, 2); a.round(2)
        a.astype("float32"); xp.isclose(a, b); a @ b; xp.dot(a, b); m @ m; xp.outer(a, b); xp.linalg.norm(a)
        xp.einsum("i,i", a, b); xp.interp(a, b, b); xp.gcd(n, n)
    """,
    "Reductions and sorts": """
        a.sum(); xp.sum(a); m.sum(0); m.sum(axis=1); a.mean(); a.std(); a.max(); a.argmax(); m.argmin(1)
        c.any(); n.sum(); xp.count_nonzero(c); a.cumsum(); xp.diff(a); xp.sort(a); a.argsort()
        xp.searchsorted(b, s); xp.nonzero(c); xp.unique(n); xp.bincount(n); xp.median(a)
        xp.maximum.accumulate(a); xp.add.reduce(a)
    """,
    "Making and arranging": """
        xp.zeros(8); xp.empty((4, 4)); xp.ones(8); xp.full(8, 2.0); xp.zeros_like(a); xp.empty_like(m)
        xp.eye(3); xp.arange(8); xp.linspace(0, 1, 8); xp.array([1.0, 2.0, 3.0]); xp.array([s, t])
        xp.array([a, b]); xp.asarray(a); xp.ascontiguousarray(a); a.copy(); xp.copy(a); m.flatten(); m.ravel()
        a.reshape(2, 4); xp.reshape(a, (2, 4)); m.transpose(1, 0); m.swapaxes(0, 1); xp.expand_dims(a, 0)
        m.squeeze(); xp.flip(a); xp.concatenate([a, b]); xp.stack([a, b]); xp.vstack([a, b])
        xp.hstack([a, b]); xp.append(a, s); xp.roll(a, 1); xp.tile(a, 2); a.repeat(2); a.take(i)
        xp.delete(a, 1); xp.diag(m); m.trace(); w.fill(0); xp.copyto(w, a); xp.fill_diagonal(z, 0)
        xp.add.at(w, i, 1); a.tolist(); a.tobytes()
    """,
}
SETUP = """
a = xp.arange(1.0, 9); b = a + 1; w = a.copy(); c = a > 4; n = a.astype("int32"); i = xp.array([3, 1, 2])
m = xp.arange(16.0).reshape(4, 4).copy(); z = m.copy()
s, t, j, k, u = a[1], a[2], n[1], n[2], n.astype("u1")[6]
"""


def nanoseconds(call: str) -> list[float]:
    """The best times of NumPy and of ndx, which take turns."""
    timers = [timeit.Timer(call, SETUP, globals={"xp": xp}) for xp in (np, ndx)]
    number = max(20, min(2000, int(3e-4 * 20 / max(timer.timeit(20) for timer in timers))))
    rounds = [[timer.timeit(number) for timer in timers] for _ in range(12)]
    return [min(times) / number * 1e9 for times in zip(*rounds, strict=True)]


def main(words: list[str]) -> None:
    for title, text in GROUPS.items():
        calls = [call.strip() for line in text.splitlines() for call in line.split(";") if call.strip()]
        ratios = {}
        for call in calls:
            if not words or any(word in call or word == title for word in words):
                numpy, own = nanoseconds(call)
                ratios[call] = numpy / own
                print(f"{call:28} NumPy {numpy:6.0f} ns  ndx {own:6.0f} ns {numpy / own:6.2f}x", flush=True)
        if ratios:
            worst, mean = min(ratios, key=ratios.get), statistics.geometric_mean(ratios.values())
            print(f"{title}: {mean:.2f}x in geometric mean, and {ratios[worst]:.2f}x for {worst}\n")


if __name__ == "__main__":
    main(sys.argv[1:])
