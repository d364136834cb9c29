"""Sparse arrays beside SciPy's. Run: python benchmarks/sparse_arrays.py [products] [others] [scale]

The peak of memory that `scale` shows is the process's, so run it alone for that.
"""

import resource
import sys
import time

import numpy as np
import scipy.sparse as sp
from timing import race

import ndx

ROWS, ENTRIES = 200_000, 2_000_000


def random_matrix(kind, dtype="float64", seed=0):
    """Uniform rows have about ten entries each. In a power law, the length of row k goes as 1 / k."""
    rng = np.random.default_rng(seed)
    weights = np.ones(ROWS) if kind == "uniform" else rng.permutation(1 / np.arange(1, ROWS + 1))
    indptr = np.r_[0, rng.multinomial(ENTRIES, weights / weights.sum()).cumsum()].astype("int32")
    parts = rng.random(ENTRIES, dtype), rng.integers(0, ROWS, ENTRIES, "int32"), indptr
    matrix = sp.csr_array(parts, shape=(ROWS, ROWS))
    matrix.sum_duplicates()
    return matrix


def compare(name, formula, *operands):
    ours = [ndx.array(x) for x in operands]
    theirs, mine = race(lambda: formula(*operands), lambda: ndx.wait(formula(*ours)), rounds=5, seconds=0.03)
    print(f"{name:44}{theirs * 1e3:9.2f} ms{mine * 1e3:9.2f} ms{theirs / mine:7.2f}x", flush=True)


def products():
    for kind in ("uniform", "power law"):
        for dtype in ("float64", "float32"):
            matrix = random_matrix(kind, dtype)
            for width in ((), (4,), (16,), (64,)):
                dense = np.random.default_rng(1).random((ROWS, *width), dtype)
                what = f"matrix of {width[0]}" if width else "vector"
                compare(f"CSR @ {what}, {kind}, {dtype}", lambda a, x: a @ x, matrix, dense)


def others():
    matrix, other, rng = random_matrix("uniform"), random_matrix("uniform", seed=1), np.random.default_rng(2)
    rows = rng.integers(0, ROWS, ROWS // 10)
    compare("vector @ CSR", lambda x, a: x @ a, rng.random(ROWS), matrix)
    compare("matrix of 16 @ CSR", lambda x, a: x @ a, rng.random((16, ROWS)), matrix)
    compare("transpose, as CSR", lambda a: a.T.tocsr() if sp.issparse(a) else a.T, matrix)
    compare("half of the rows", lambda a: a[: ROWS // 2], matrix)
    compare("a tenth of the rows, at random", lambda a: a[rows], matrix)
    compare("sum of each row", lambda a: a.sum(1), matrix)
    compare("sum of each column", lambda a: a.sum(0), matrix)
    compare("CSR + CSR", lambda a, b: a + b, matrix, other)
    compare("CSR * CSR", lambda a, b: a * b, matrix, other)
    compare("tanh(2 * CSR)", lambda a: np.tanh(2 * a), matrix)


def embedding_step(rows, batch):
    table, ids = ndx.ones((rows, 64), "float32"), ndx.array(np.random.default_rng(0).integers(0, rows, batch))
    table.attach_gradient(ndx.SparseFormat.ROW_SPARSE)

    def step():
        with ndx.GradientCollector() as collector:
            collector.backward((table[ids] ** 2).sum())
        table.subi(0.01 * table.grad)

    step()
    return race(step)[0]


def scale():
    n, entries, rng = 1_000_000, 10_000_000, np.random.default_rng(0)
    data, indices, v = rng.random(entries), rng.integers(0, n, (2, entries)), ndx.array(rng.random(n))
    start = time.perf_counter()
    a = ndx.sparse.coo(data, indices, (n, n)).to_sparse("csr")
    flipped = a.T
    ndx.wait(a @ v, flipped @ v, *ndx.grad(lambda a, v: ((a @ v) ** 2).sum(), (0, 1))(a, v))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{n:,} squared, {a.nnz:,} entries: built, transposed, multiplied and differentiated")
    print(f"  in {time.perf_counter() - start:.2f} s; peak memory {peak / 1e6:.0f} MB, inputs included")
    del data, indices, a, flipped
    for rows, batch in ((10_000, 256), (1_000_000, 256), (1_000_000, 4096)):
        print(
            f"a step on {batch:,} rows of a {rows:,} x 64 table: {embedding_step(rows, batch) * 1e6:.0f} us"
        )


if __name__ == "__main__":
    parts = sys.argv[1:] or ["scale", "products", "others"]
    for part in parts:
        if part != "scale":
            print(f"{f'{ROWS:,} squared, {ndx.get_num_threads()} threads':44}{'SciPy':>12}{'ndx':>12}")
        {"products": products, "others": others, "scale": scale}[part]()
