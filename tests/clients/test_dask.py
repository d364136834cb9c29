"""ndx arrays as Dask's chunks: under its threads, and on a cluster of two processes on loopback."""

import os
from unittest import mock

import numpy as np
import pytest

import ndx
from tests.support import assert_same, run_python, sample

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

WORKER_BYTES = 400 * 10**6

OPERATIONS = {
    "elementwise": lambda d: da.exp(-d * d) / (1 + abs(d)) + 2,
    "where": lambda d: da.where(d > 0, d, 0.1 * d).clip(-1, 1),
    "astype": lambda d: d.astype("float32"),
    "broadcast": lambda d: d - d.mean(axis=0),
    "sum": lambda d: d.sum(),
    "prod": lambda d: d.prod(axis=1),
    "mean": lambda d: d.mean(axis=1, keepdims=True),
    "std": lambda d: d.std(axis=0, ddof=1),
    "var": lambda d: d.var(),
    "max": lambda d: d.max(axis=0),
    "argmin": lambda d: d.argmin(axis=1),
    "argmax": lambda d: d.argmax(),
    "any": lambda d: (d > 3.9).any(axis=0),
    "nanmean": lambda d: da.nanmean(da.log(abs(d)) + da.where(d > 3, np.nan, 0), axis=0),
    "cumsum": lambda d: d.cumsum(axis=0),
    "topk": lambda d: d.topk(3, axis=0),
    "matmul": lambda d: d.T @ d,
    "matvec": lambda d: d @ d[0],
    "dot": lambda d: d.dot(d.T),
    "tensordot": lambda d: da.tensordot(d, d, axes=(0, 0)),
    "einsum": lambda d: da.einsum("ij,ik->jk", d, d),
    "slice": lambda d: d[3:30:2, ::-1],
    "element": lambda d: d[17, 5],
    "list": lambda d: d[[30, 1, 17, 1]],
    "mask": lambda d: d[d[:, 0] > 0],
    "rechunk": lambda d: d.rechunk((7, 12)),
    "reshape": lambda d: d.reshape(4, 10, 12).transpose(2, 0, 1),
    "concatenate": lambda d: da.concatenate([d, d + 1], axis=1),
    "stack": lambda d: da.stack([d, -d]),
    "roll": lambda d: da.roll(d, 3, axis=0),
    "zeros_like": lambda d: da.zeros_like(d),
    "overlap": lambda d: d.map_overlap(lambda x: x - np.roll(x, 1, 0), depth=1, boundary="reflect"),
    "singular values": lambda d: da.linalg.svd(d.rechunk((20, 12)))[1],
}
# Dask derives the sample that describes these from a scalar, and makes NumPy's array of any scalar.
DESCRIBED_BY_NUMPY = {"sum", "var", "argmin", "argmax", "element"}


@pytest.mark.parametrize("name", OPERATIONS)
def test_chunks_stay_ndx_arrays(name):
    a = sample((40, 12))
    got, want = (OPERATIONS[name](da.from_array(x, chunks=(15, 5))) for x in (ndx.array(a), a))
    assert type(got._meta) is (np.ndarray if name in DESCRIBED_BY_NUMPY else ndx.NDArray)
    result = got.compute()
    assert isinstance(result, ndx.NDArray) and got.dtype == want.dtype
    assert_same(result, want.compute(), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("name", sorted(DESCRIBED_BY_NUMPY))
def test_work_goes_on_in_ndx_from_what_dask_describes_by_numpy(name):
    a = sample((40, 12))
    d = da.from_array(ndx.array(a), chunks=(15, 5))
    got, want = OPERATIONS[name](d), OPERATIONS[name](da.from_array(a, chunks=(15, 5))).compute()
    assert isinstance((d.T - got)._meta, ndx.NDArray)
    assert_same((d.T - got).compute(), a.T - want, rtol=1e-10, atol=1e-12)
    assert isinstance((got + 1).compute(), ndx.NDArray)
    assert type(got.map_blocks(np.asarray).compute()) is np.ndarray


def test_an_ndx_operand_leaves_the_result_to_dask():
    a = sample((6, 6))
    x, d = ndx.array(a), da.from_array(ndx.array(a), chunks=3)
    for got, want in [
        (x + d, a + a),
        (d * x, a * a),
        (x @ d, a @ a),
        (x < d, a < a),
        (d - x.max(), a - a.max()),
    ]:
        assert isinstance(got, da.Array)
        assert_same(got.compute(), want, atol=1e-12)


def test_ndx_is_a_backend():
    with dask.config.set({"array.backend": "ndx"}):
        made = [da.ones(6, chunks=4), da.zeros(6, chunks=4), da.full(6, 2, chunks=4), da.arange(6, chunks=4)]
    for got, want in zip(made, [np.ones(6), np.zeros(6), np.full(6, 2), np.arange(6)], strict=True):
        assert_same(got.compute(), want)
    moved = da.arange(6, chunks=4).to_backend("ndx")
    assert_same(moved.compute(), np.arange(6))
    assert type(moved.to_backend("numpy").compute()) is np.ndarray


def test_sizes_are_those_of_the_data():
    x = ndx.arange(10**6) * 2
    assert dask.sizeof.sizeof(x) == 8 * 10**6 and not x.is_pending
    assert dask.sizeof.sizeof(x[::4]) == 2 * 10**6
    assert dask.sizeof.sizeof(ndx.broadcast_to(x, (50, 10**6))) == 8 * 10**6
    assert 0 < dask.sizeof.sizeof(ndx.eye(1000).to_sparse("csr")) < 10**5
    x.close()
    assert dask.sizeof.sizeof(x) == 0


def test_tokens_follow_shape_dtype_and_values():
    def token(x):
        return dask.tokenize.tokenize(x, ensure_deterministic=True)

    x = ndx.arange(10**5) + 0
    assert token(x) == token(ndx.array(np.arange(10**5))) == token(ndx.repeat(x, 2)[::2])
    others = [
        x,
        x.reshape(100, -1),
        x.reshape(-1, 100).T,
        x.astype("uint64"),
        x[::-1],
        x[:0],
        x[0],
        x[0, ...],
    ]
    tokens = [*map(token, others), token(np.arange(10**5))]
    x[70_000] = 0
    assert len({*tokens, token(x)}) == len(tokens) + 1


def test_serialization_copies_nothing():
    x = ndx.array(sample((500, 400)))
    header, frames = distributed.protocol.serialize(x)
    back = distributed.protocol.deserialize(header, frames)
    assert_same(back, x)
    assert np.shares_memory(np.frombuffer(frames[-1], np.uint8), np.asarray(x))
    assert np.shares_memory(np.asarray(back), np.asarray(x))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    if "NDX_SANITIZE" in os.environ:
        pytest.skip("the sanitizers' own memory is beyond the workers' limit")
    settings = {
        "temporary-directory": str(tmp_path_factory.mktemp("dask")),
        "distributed.scheduler.allowed-failures": 0,
        "distributed.worker.memory.target": 0.25,
    }
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": WORKER_BYTES}
    with (
        mock.patch.dict(os.environ),  # a cluster leaves its workers' variables set here
        dask.config.set(settings),
        distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_workers_keep_to_one_thread_each(client):
    assert list(client.run(lambda: ndx.get_num_threads()).values()) == [1, 1]


def test_chunks_cross_between_workers(client):
    a = sample((600, 400))
    d = da.from_array(ndx.array(a), chunks=(150, 400))
    assert_same((d.rechunk((600, 100)).T @ da.tanh(d)).compute(), a.T @ np.tanh(a), atol=1e-9)
    for method in ("tasks", "p2p"):
        assert_same(d.rechunk((600, 100), method=method).blocks[0, 1].compute(), a[:, 100:200])
    first, second = client.scheduler_info()["workers"]
    made = client.submit(ndx.arange, 10**6, workers=[first])
    changed = client.submit(lambda x: ndx.add(x, 1, out=x), made, workers=[second])
    assert_same(changed.result(), np.arange(10**6) + 1)


def test_a_job_larger_than_the_workers_memory(client):
    before = set(client.scheduler_info()["workers"])
    count = 3 * WORKER_BYTES // 8
    with dask.config.set({"array.backend": "ndx"}):
        held = (da.arange(count, chunks=10**6) % 1000).persist()
    distributed.wait(held)
    assert sum(client.nbytes(summary=False).values()) >= 3 * WORKER_BYTES
    spilled = client.run(lambda dask_worker: dask_worker.data.spilled_total.memory)
    assert sum(spilled.values()) >= 2 * WORKER_BYTES
    assert_same((held * held).sum().compute(), np.int64(count // 1000 * sum(n * n for n in range(1000))))
    assert set(client.scheduler_info()["workers"]) == before  # none was killed for its memory
    assert max(client.run(lambda: ndx.memory().cached_bytes).values()) <= WORKER_BYTES / 16


@pytest.mark.parametrize("dtype", ["float64", "int32"])
def test_percentile(dtype):
    a = sample(100, dtype)
    got, want = (da.percentile(da.from_array(x, 30), [0, 25, 90]).compute() for x in (ndx.array(a), a))
    np.testing.assert_allclose(np.asarray(got), want)


def test_chunks_stay_ndx_arrays_under_query_planning():
    program = """
        import ndx, dask.array as da
        total = (da.from_array(ndx.ones((4, 2)), 2) + 1).sum(axis=0).compute()
        assert isinstance(total, ndx.NDArray) and total.tolist() == [8, 8]
    """
    run_python(program, DASK_ARRAY__QUERY_PLANNING="True")
