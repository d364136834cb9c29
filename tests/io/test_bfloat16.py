"""bfloat16 in files and pickles."""

import io
import json
import pickle

import ml_dtypes
import numpy as np
import pytest
import safetensors

import ndx
from tests.support import LAYOUTS, lay_out, sample

A = sample((30, 40)).astype(ml_dtypes.bfloat16)


def assert_holds(x, a):
    assert isinstance(x, ndx.NDArray) and (x.dtype, x.shape, x.tobytes()) == (a.dtype, a.shape, a.tobytes())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_safetensors_both_ways(tmp_path, layout):
    (x, a), path = lay_out(A, layout), tmp_path / "w.safetensors"
    ndx.save_safetensors(path, {"w": x})
    ((_, entry),) = safetensors.deserialize(path.read_bytes())
    assert (entry["dtype"], bytes(entry["data"])) == ("BF16", a.tobytes())
    assert_holds(ndx.load(path)["w"], a.astype(np.float32))
    assert_holds(ndx.load(path, keep_dtype=True)["w"], a)
    with ndx.Scope() as scope:
        assert_holds(scope.load(path, keep_dtype=True)["w"], a)


@pytest.mark.parametrize("name", ["w.safetensors", "index.json"])
def test_kept_weights_are_mapped_and_multiplied_where_they_lie(tmp_path, name):
    ndx.save_safetensors(tmp_path / "w.safetensors", {"w": ndx.ones((1000, 512), "bfloat16")})
    (tmp_path / "index.json").write_text(json.dumps({"weight_map": {"w": "w.safetensors"}}))
    with ndx.Scope(limit="100KB"):
        w = ndx.load(tmp_path / name, mmap=True, keep_dtype=True)["w"]
        assert w.dtype == "bfloat16" and (w @ ndx.ones(512, "float32") == 512).all()


def test_a_djl_record_holds_it_in_either_byte_order():
    record = ndx.array(A).encode()
    swapped = record[: -A.nbytes].replace(b"<", b">") + A.view(np.uint16).byteswap().tobytes()
    for data in record, swapped:
        assert_holds(ndx.NDArray.decode(data), A.astype(np.float32))
        assert_holds(ndx.load(io.BytesIO(data), keep_dtype=True), A)


@pytest.mark.parametrize("save", [ndx.save, ndx.savez, ndx.savez_compressed])
@pytest.mark.parametrize("wrap", [ndx.array, np.array])
def test_numpys_formats_refuse_it_and_write_nothing(tmp_path, save, wrap):
    with pytest.raises(TypeError, match=r"no code for bfloat16; use ndx\.save_safetensors"):
        save(tmp_path / "w", wrap(A))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("protocol", [2, 5])
def test_pickle(layout, protocol):
    x, a = lay_out(A, layout)
    assert_holds(pickle.loads(pickle.dumps(x, protocol)), a)
    scalar = pickle.loads(pickle.dumps(x[1, 2], protocol))
    assert type(scalar) is type(x[1, 2]) and scalar == a[1, 2]
