"""DJL's encodings of arrays and lists."""

import io
import json
import pathlib

import numpy as np
import pytest

import ndx
from tests.support import DTYPES, assert_same, sample

DJL = pathlib.Path(__file__).parents[3] / "shared" / "data" / "djl"
BEYOND_DJL = {
    "nd_list": ["complex128"],
    "npz": ["complex64", "complex128"],
    "safetensors": ["int16", "uint16", "uint32", "uint64", "complex64", "complex128"],
}
ENCODINGS = list(BEYOND_DJL)

needs_samples = pytest.mark.skipif(not DJL.is_dir(), reason="the files written by DJL are absent")

# The int16 array [1, 256] in each version of the record.
BODY = b"\0\5DENSE\0\5INT16\0\0\0\1\0\0\0\0\0\0\0\2\0\0\0\1\0?"
GOLDEN = {
    1: b"\0\4NDAR\0\0\0\1" + BODY + b"\0\0\0\4\1\0\0\1",
    2: b"\0\4NDAR\0\0\0\2\1\0\1w" + BODY + b"\0\0\0\4\1\0\0\1",
    3: b"\0\4NDAR\0\0\0\3\1\0\1w" + BODY + b"<\0\0\0\4\1\0\0\1",
}


def named(name, values=(1, 256), dtype="int16"):
    x = ndx.array(values, dtype)
    x.name = name
    return x


def described(x):
    strings = x.dtype.kind == "U"
    values = x.to_string_array() if strings else x.tolist()
    return {
        "name": x.name,
        "dtype": "string" if strings else x.dtype.name,
        "shape": [*x.shape],
        "values": values,
    }


@pytest.mark.parametrize("version", GOLDEN)
def test_each_version_of_the_record_is_read(version):
    x = ndx.NDArray.decode(GOLDEN[version] + b"ignored")
    assert described(x) == described(named("w" if version > 1 else None))


def test_the_bytes_written_never_change():
    arrays = ndx.NDList(named("w"))
    header = b'{"w":{"dtype":"I32","shape":[1],"data_offsets":[0,4]}}'
    assert arrays[0].encode() == GOLDEN[3]
    assert arrays.encode() == arrays.get_as_bytes() == b"\0\0\0\1" + GOLDEN[3]
    arrays = ndx.NDList(named("w", [2**24 + 1], "int32"))
    assert arrays.encode("safetensors") == bytes([len(header)]) + bytes(7) + header + b"\1\0\0\1"


def test_byte_order_bfloat16_and_the_format_field():
    assert ndx.NDArray.decode(GOLDEN[3].replace(b"<", b">")).tolist() == [256, 1]
    assert ndx.NDArray.decode(GOLDEN[3].replace(b"\5DENSE", b"\3CSR")).tolist() == [1, 256]
    record = GOLDEN[3].replace(b"\5INT16", b"\10BFLOAT16").replace(b"<", b">")[:-4] + b"\x3f\xc0\xc0\0"
    assert_same(ndx.NDArray.decode(record), np.array([1.5, -2], "float32"))


@needs_samples
def test_what_djl_wrote_is_read_and_written_back_byte_for_byte():
    for file, expected in json.loads((DJL / "expected.json").read_text()).items():
        data, single = (DJL / file).read_bytes(), expected["encoding"] == "array"
        decoded = (ndx.NDArray if single else ndx.NDList).decode(data)
        for got in decoded, ndx.load(DJL / file), ndx.load(DJL / file, mmap=True):
            assert [described(x) for x in ([got] if single else got.values())] == expected["arrays"]
        if expected["version"] == 3 and file not in ("int32_big_endian.nd", "float16_layout.nd"):
            assert decoded.encode() == data


@pytest.mark.parametrize(
    ("name", "data"),
    [("", b""), ("a\0", b"a\xc0\x80"), ("é", b"\xc3\xa9"), ("\U0001f600", b"\xed\xa0\xbd\xed\xb8\x80")],
)
def test_text_is_javas_modified_utf8(name, data):
    record = GOLDEN[3].replace(b"\0\1w", len(data).to_bytes(2, "big") + data)
    assert named(name).encode() == record and ndx.NDArray.decode(record).name == name


def test_string_arrays_travel_in_records_alone():
    words = ndx.Scope.system().create(["a", "", "\U0001f600\0b", "ß"], (2, 2))
    words.name = "words"
    assert described(ndx.NDArray.decode(words.encode())) == described(words)
    assert described(ndx.NDList.decode(ndx.NDList(words).encode())[0]) == described(words)
    for encoding in "npz", "safetensors":
        with pytest.raises(TypeError, match="string"):
            ndx.NDList(words).encode(encoding)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_lists_keep_their_order_and_names(encoding):
    dtypes = [dtype for dtype in DTYPES if dtype not in BEYOND_DJL[encoding]]
    arrays = ndx.NDList(named(dtype, sample((2, 3), dtype), dtype) for dtype in dtypes)
    arrays += [named(None, [], "int8"), named("last", 5, "int32"), named(None, dtype="int64")]
    decoded = ndx.NDList.decode(bytearray(arrays.encode(encoding)))
    assert decoded.keys() == [*dtypes, "arr_0", "last", "arr_1"]
    assert decoded[-1].name == ("arr_1" if encoding == "safetensors" else None)
    for got, want in zip(decoded, arrays, strict=True):
        assert_same(got, want)
    assert ndx.NDList.decode(ndx.NDList().encode(encoding)) == []


def test_the_npz_encoding_follows_djls_rules():
    arrays = ndx.NDList(ndx.array(sample((2, 3))).T, named("arr_x"))
    with np.load(io.BytesIO(data := arrays.encode("npz"))) as loaded:
        assert loaded.files == ["arr_0", "arr_x"] and loaded["arr_0"].flags.c_contiguous
    assert [x.name for x in ndx.NDList.decode(data)] == [None, None]


def test_only_records_take_the_same_name_twice():
    twins = ndx.NDList(named("w"), named("w"))
    assert ndx.NDList.decode(twins.encode()).keys() == ["w", "w"]
    for encoding in "npz", "safetensors":
        with pytest.raises(ValueError, match="two arrays have the name 'w'"):
            twins.encode(encoding)


def test_what_cannot_be_encoded():
    with pytest.raises(TypeError, match="complex128"):
        ndx.array([1j]).encode()
    for encoding, dtypes in BEYOND_DJL.items():
        for dtype in dtypes:
            with pytest.raises(TypeError, match=dtype):
                ndx.NDList(ndx.ones(2, dtype)).encode(encoding)
    with pytest.raises(ValueError, match="65535"):
        named("é" * 32768).encode()
    with pytest.raises(ValueError, match="under 2 GiB"):
        ndx.broadcast_to(ndx.zeros(1, "int8"), (2**31,)).encode()
    with pytest.raises(ValueError, match="'json'"):
        ndx.NDList().encode("json")


def test_a_list_is_indexed_by_name():
    arrays = ndx.NDList(named("w"), named(None), named("w"))
    assert arrays["w"] is arrays[0] and arrays["arr_0"] is dict(arrays)["arr_0"] is arrays.values()[1]
    assert "w" in arrays and "b" not in arrays and [key for key, _ in arrays.items()] == ["w", "arr_0", "w"]
    with pytest.raises(KeyError, match=r"no array is named 'b'.*'w'"):
        arrays["b"]
    ndx.savez(stream := io.BytesIO(), arrays[:2])
    assert ndx.NDList.decode(stream.getvalue()).keys() == ["w", "arr_0"]


def test_a_manager_owns_what_it_decodes_and_loads(tmp_path):
    ndx.save(path := tmp_path / "a.npy", [1, 2])
    with ndx.Scope() as manager, ndx.Scope() as inner:
        arrays = [manager.decode(GOLDEN[3]), ndx.NDArray.decode(GOLDEN[3], manager=manager)]
        arrays += ndx.NDList.decode(path.read_bytes(), manager=manager)
        arrays += [*manager.load(path), *manager.load(path, mmap=True)]
        assert [x.manager for x in arrays] == [manager] * 5 and ndx.load(path).manager is inner
    with pytest.raises(ndx.ClosedError):
        manager.decode(GOLDEN[3])
