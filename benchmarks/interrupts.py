"""How long Ctrl-C may have to wait: the longest stretch of each computation in which no signal is handled.

python benchmarks/interrupts.py [log2 of the number of elements] [part of a case's name]
"""

import io
import itertools
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

import ndx

CASES = """
ndx.sin(x) ** x
ndx.sin(tall).sum(axis=0)
ndx.sin(tall).argmax(axis=0)
ndx.special.softmax(square, axis=1)
square.T + square
x.cumsum()
x.cumprod()
square.cumsum(axis=0)
ndx.sort(x)
ndx.sort(ndx.where(x > 1, ndx.nan, x))
ndx.argsort(x)
ndx.argsort(small)
ndx.argsort(small % 2 + 1j * x)
ndx.median(x)
ndx.unique_inverse(positions)
ndx.isin(small, positions)
ndx.searchsorted(ndx.arange(n), positions[::8])
ndx.bincount(positions, x)
x[positions]
x[x > 0]
wide[[1, 0]]
ndx.repeat(x, small % 3)
ndx.concat([ndx.sin(x) ** x, x])
ndx.roll(ndx.sin(x) ** x, 1)
ndx.pad(x, 3, "reflect")
ndx.fft.rfft(x)
ndx.fft.fft(x[: n // 8 - 1])
ndx.fft.fft2(square)
wide.reshape(2048, -1) @ wide.reshape(-1, 2048)
small.reshape(512, -1) @ small.reshape(-1, 512)
ndx.linalg.inv(square[:3000, :3000])
ndx.grad(lambda x: ndx.sin(x[positions]).sum())(x)
ndx.Manager().create_coo(x, ndx.stack([positions // side, positions % side]), square.shape)
square.to_sparse("CSR")
csr.T
csr + csr[::-1]
csr.to_dense()
square[:4] @ csr
x.tobytes()
x[: n // 8].tolist()
ndx.save(io.BytesIO(), x)
""".strip().splitlines()


def longest_wait(compute: Callable[[], object]) -> tuple[float, float]:
    """That, and the time of the whole computation, in seconds."""
    handled = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: handled.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
    result = compute()
    ndx.wait_all()
    signal.setitimer(signal.ITIMER_REAL, 0)
    handled.append(time.perf_counter())
    del result
    return max(b - a for a, b in itertools.pairwise(handled)), handled[-1] - handled[0]


def operands(side: int) -> dict[str, Any]:
    n, rng = side * side, ndx.random.default_rng(0)
    x, positions = rng.normal(size=n), rng.integers(n, size=n)
    square, small = x.reshape(side, side), positions % 100
    csr = ndx.where(square > 0, square, 0).to_sparse("CSR")
    tall, wide = x.reshape(-1, 2), x.reshape(2, -1)
    ndx.wait_all()
    return {"ndx": ndx, "io": io, **locals()}


def main(bits: str = "26", chosen: str = "") -> None:
    names = operands(2 ** (int(bits) // 2))
    print("longest wait     whole")
    for case in CASES:
        if chosen in case:
            wait, whole = longest_wait(lambda case=case: eval(case, names))
            print(f"{wait * 1e3:9.0f} ms{whole:8.2f} s  {case}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
