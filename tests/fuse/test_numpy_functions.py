"""Under fuse, NumPy's functions keep their meaning."""

import io

import numpy as np
import pytest

from ndx._core import fuse as core
from tests.fuse.support import fused_call, large, load
from tests.support import sample


def assert_identical(got, want):
    assert type(got) is type(want)
    if isinstance(want, tuple | list):
        for pair in zip(got, want, strict=True):
            assert_identical(*pair)
    elif isinstance(want, np.ndarray | np.generic):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind in "fc":
            np.testing.assert_allclose(got, want, rtol=1e-12, atol=1e-12)
        else:
            np.testing.assert_array_equal(got, want)
    else:
        assert got == want


UNDER_FUSE = """
    np.zeros_like(m, dtype=object), np.full_like(m, 1, "U2"), np.ones_like(m, ">f4")
    np.ones_like(m, subok=False)
    np.result_type(m, "U3"), np.can_cast(k, object), np.common_type(k), np.shape(a=m), np.size(m, 1)
    np.sum(a=m, axis=0), np.sum(m, dtype=np.longdouble), np.mean(k, 0, object)
    np.max(m, keepdims=np._NoValue)
    np.pad(m, 1, "mean"), np.pad(m, 2, "reflect", reflect_type="odd"), np.sort(m, None, "heapsort")
    np.concatenate([v, ["text"]]), np.where(v > 0, "yes", "no"), np.where(v > 0, v, None), np.isin(k, ["a"])
    np.add(k, k, dtype="u1", casting="unsafe"), np.add(m, 1, order="F"), np.add(k, [decimal.Decimal(1)])
    np.add.reduce(k, dtype=object), np.hypot.reduce(m), np.multiply.outer(v, v)
    np.add.reduce(v, initial=None)
    np.divmod(k, 3), np.modf(m, out=(m * 0, m * 1)), np.clip(k, 0, 1.5, dtype="i2", casting="unsafe")
    np.linalg.eigvals(np.triu(m[:, :4])), np.linalg.eig(np.diag(v))[0], np.linalg.eigvals(m[:, :4]).dtype
    np.broadcast_arrays(v, [None])[1], np.r_["r", v], np.array_equal(m, None), np.histogram(v, "auto")
    np.hstack(collections.deque([v, v])), np.choose(k[0] % 2, collections.deque([v, -v]))
    m.astype(object), m.astype("U5"), m.astype(">f4").tobytes(), k.astype("datetime64[D]")
    m.astype(np.longdouble)
    m.view(np.ndarray), m.view([("x", "f8")]), m.view(np.matrix), m.sum(0, dtype="f8")
    m.flat[3], list(v.flat), m.T.flags.f_contiguous, m.dumps() != b"", v.data.format, m.mean().is_integer()
    m.sum(dtype=object), k.cumsum(dtype=object), m.std(0, None, None, 1), m.mean(dtype=np.longdouble)
    v == "text", v != None, v + np.ma.array(v), np.ma.masked_less(v, 0).sum()
    k * np.timedelta64(1, "s"), np.timedelta64(1, "s") * k, v + np.ones(5, "g"), v < np.ones(5, object)
    np.array2string(m, precision=2), np.shares_memory(m, m[1]), np.array(v, dtype=object), np.round(v, 1)
"""


@pytest.mark.parametrize("source", UNDER_FUSE.strip().split("\n"), ids=lambda source: source.strip()[:40])
def test_fuse_changes_no_answer(source, tmp_path):
    lines = f"""
        import collections, decimal
        def f(m, v, k):
            m, v, k = m * 1, v * 1, k * 1
            return {source}
    """
    function, arguments = load(tmp_path, lines).f, (sample((4, 5)), sample(5, seed=1), sample((4, 5), "int8"))
    threshold = core.set_threshold(0)
    try:
        assert_identical(fused_call(function, *arguments), function(*arguments))
    finally:
        core.set_threshold(threshold)


def test_numpy_s_save_stays_numpy_s():
    file = io.BytesIO()
    fused_call(lambda v: np.save(file, v * 2 + 1), large())
    assert np.array_equal(np.load(io.BytesIO(file.getvalue())), large() * 2 + 1)
