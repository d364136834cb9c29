"""Timing on a noisy machine: the contenders take turns, and each keeps its best time."""

import time
from collections.abc import Callable


def race(*contenders: Callable[[], object], rounds: int = 3, seconds: float = 0.05) -> list[float]:
    """The best seconds for a call of each contender. Quick calls are timed in batches."""
    best = [float("inf")] * len(contenders)
    for _ in range(rounds):
        for k, call in enumerate(contenders):
            batch, end = 1, time.perf_counter() + seconds
            while True:
                start = time.perf_counter()
                for _ in range(batch):
                    call()
                took = time.perf_counter() - start
                best[k] = min(best[k], took / batch)
                batch *= 4 if took < 2e-4 else 1
                if start + took > end:
                    break
    return best
