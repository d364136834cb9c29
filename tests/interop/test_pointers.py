"""ndx.from_pointer."""

import sys

import numpy as np
import pytest

import ndx


class Block:
    """Memory that counts its releases, and is spoilt by one."""

    def __init__(self, count=12):
        self.values, self.releases = np.arange(count, dtype="float64"), 0
        self.address = self.values.ctypes.data

    def release(self):
        self.releases += 1
        self.values[:] = np.nan

    def wrap(self, **options):
        return ndx.from_pointer(self.address, self.values.size, "float64", release=self.release, **options)


@pytest.mark.parametrize(
    "index", [np.s_[:], np.s_[::-1, 1::2], np.s_[1, 2, ...], np.s_[:0], np.s_[None, :, ::-3]], ids=str
)
def test_it_shares_the_memory_in_any_layout(index):
    a = np.arange(12, dtype="int16").reshape(3, 4)[index]
    x = ndx.from_pointer(a.ctypes.data, a.shape, a.dtype, strides=a.strides)
    np.testing.assert_array_equal(x.to_numpy(), a, strict=True)
    x[...] = -1
    assert (a == -1).all()


def test_it_reads_c_order_by_default_even_when_unaligned():
    raw = np.frombuffer(b"\0" + np.arange(6.0).tobytes(), "uint8")
    x = ndx.from_pointer(raw.ctypes.data + 1, (2, 3), float, readonly=True)
    assert (x + 1).tolist() == [[1, 2, 3], [4, 5, 6]]
    with pytest.raises(ValueError, match="read-only"):
        x[0][0] = 1
    assert not np.asarray(x).flags.writeable


def test_it_joins_a_scope_and_costs_nothing():
    block = Block(100_000)
    with ndx.Scope(limit=0) as scope:
        x = block.wrap()
        assert (x.manager, block.releases) == (scope, 0)
    assert (x.is_released, block.releases) == (True, 1)
    del x
    assert block.releases == 1


@pytest.mark.parametrize("use", [lambda x: x[::2], np.asarray, memoryview, lambda x: x.__dlpack__()])
def test_release_waits_for_the_last_user(use):
    block = Block()
    x = block.wrap()
    user = use(x)
    x.close()
    assert block.releases == 0
    del user
    assert block.releases == 1


def test_work_is_done_before_the_memory_goes():
    block = Block(100_000)
    y = ndx.fuse(lambda x: x * 2 + 1)(block.wrap()) - block.wrap(readonly=True)[:1].size
    assert block.releases == 2
    np.testing.assert_array_equal(y.to_numpy(), np.arange(100_000) * 2)


def test_an_empty_array_needs_no_address():
    block = Block()
    x = ndx.from_pointer(0, (0, 3), "float32", release=block.release)
    assert (x.shape, block.releases) == ((0, 3), 0)
    del x
    assert block.releases == 1


def test_a_release_that_raises_is_reported_once_and_hides_no_other_error(monkeypatch):
    reports, block = [], Block()
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reports.append(report.exc_type))
    with pytest.raises(ValueError, match="reshape"):
        ndx.from_pointer(block.address, 12, float, release=lambda: 1 / 0).reshape(5)
    assert reports == [ZeroDivisionError]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"address": 0}, ValueError, "no memory can lie"),
        ({"address": -8}, ValueError, "no memory can lie"),
        ({"address": 2**64 - 8}, ValueError, "no memory can lie"),
        ({"address": 16, "strides": (-24, 8)}, ValueError, "no memory can lie"),
        ({"address": 8.0}, TypeError, "address must be an int"),
        ({"shape": (2, -1)}, ValueError, "negative length"),
        ({"shape": (2, 1.5)}, TypeError, "shape must be integers"),
        ({"shape": (2**40, 2**40)}, ValueError, "too big"),
        ({"shape": (1,) * 33}, ValueError, "32"),
        ({"strides": (8,)}, ValueError, "differ in length"),
        ({"strides": (2**62, 8)}, ValueError, "too big"),
        ({"dtype": object}, TypeError, "no dtype object"),
        ({"dtype": np.dtype(float).newbyteorder()}, TypeError, "native byte order"),
    ],
    ids=str,
)
def test_a_bad_description_is_refused_and_the_memory_released(change, error, message):
    block = Block()
    good = {"address": block.address, "shape": (2, 3), "dtype": float, "release": block.release}
    with pytest.raises(error, match=message):
        ndx.from_pointer(**good | change)
    assert block.releases == 1


def test_a_capped_scope_refuses_it_and_the_memory_is_released():
    block = Block()
    with ndx.Scope() as scope:
        scope.cap()
        with pytest.raises(RuntimeError, match="capped"):
            block.wrap()
    assert block.releases == 1


def test_release_must_be_callable():
    with pytest.raises(TypeError, match="callable"):
        ndx.from_pointer(0, 0, float, release=1)
