"""Dask with ndx chunks beside Dask with NumPy chunks. Run: python benchmarks/dask_chunks.py [--cluster]"""

import argparse
import contextlib
import time

import dask
import dask.array as da
import numpy as np

import ndx

SHAPE, CHUNKS, ROUNDS = (16_000, 1000), (2000, 1000), 3


def gelu_mean(x):
    return (0.5 * x * (1 + da.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))).mean()


def haversine_max(x):
    a = da.sin((x - 0.3) / 2) ** 2 + da.cos(x) * 0.95 * da.sin(x / 2) ** 2
    return (12742 * da.arcsin(da.sqrt(a))).max(axis=0)


def anomalies(x):
    return (abs(x - x.mean(axis=0)) > x.std(axis=0)).sum(axis=0)


def column_sums(x):
    return x.sum(axis=0)


def product(x):
    return x[:, :200].T @ x[:, 200:400]


def rechunk(x):
    return x.rechunk((SHAPE[0], 125)).max(axis=0)


JOBS = (gelu_mean, haversine_max, anomalies, column_sums, product, rechunk)


@contextlib.contextmanager
def cluster():
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, silence_logs="ERROR") as workers, Client(workers):
        yield


def measure(job, inputs):
    """The best time for each input. They take turns, so that a slow moment touches both."""
    best, results = [float("inf")] * len(inputs), [None] * len(inputs)
    for _ in range(ROUNDS):
        for k, x in enumerate(inputs):
            start = time.perf_counter()
            results[k] = np.asarray(job(x).compute())  # np.asarray computes whatever is still pending
            best[k] = min(best[k], time.perf_counter() - start)
    np.testing.assert_allclose(*results, rtol=1e-9)
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cluster", action="store_true", help="use two worker processes, not threads")
    with cluster() if parser.parse_args().cluster else contextlib.nullcontext():
        data = da.random.default_rng(0).random(SHAPE, chunks=CHUNKS)
        inputs = dask.persist(data, data.map_blocks(ndx.array))
        for x in inputs:
            float(x.sum().compute())  # waits until the chunks are in memory
        print(f"{'job':16}{'NumPy chunks':>14}{'ndx chunks':>14}{'speed-up':>10}")
        for job in JOBS:
            theirs, ours = measure(job, inputs)
            print(f"{job.__name__:16}{theirs * 1e3:11.0f} ms{ours * 1e3:11.0f} ms{theirs / ours:9.1f}x")


if __name__ == "__main__":
    main()
