"""Fuzzing targets for the parsers, each beside an independent reader.

    python -m tests.robustness.fuzz TARGET CORPUS_FOLDER [libFuzzer's flags, such as -max_total_time=600]

A target takes any bytes, and returns whether ndx accepted them. It raises if ndx gives an error that is not
documented, allocates more than the input can hold, disagrees with the other reader, or cannot write what it
read. libFuzzer, which comes with atheris, bounds the time and the resident memory.
"""

import contextlib
import io
import math
import random
import re
import struct
import sys
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import safetensors

import ndx
from tests.support import DTYPES, assert_same, lay_out, sample

TEXT = ["größe", "a\0b", "\U0001f600", ""]


def contents(arrays):
    """Names, shapes and elements, in a form that `==` compares exactly."""
    return [(x.name, x.shape, x.to_array() if x.dtype.kind == "U" else elements(x)) for x in arrays]


def elements(x):
    a = np.asarray(x)
    a = a.astype(a.dtype.newbyteorder("="))
    return a.dtype.name, a.tobytes()


def decoded(decode, data, expansion=4):
    """`decode(data)` under a budget that the input justifies, or the message of its ValueError."""
    with ndx.Scope(limit=expansion * len(data) + 64) as scope:
        try:
            return scope.keep(decode(data))
        except ValueError as error:
            assert len(str(error)) < 2000
            return str(error)


def from_stored(data, code, shape, order="<"):
    if code != "bfloat16":
        return np.frombuffer(data, np.dtype(code).newbyteorder(order)).reshape(shape)
    return (np.frombuffer(data, order + "u2").astype("u4") << 16).view("f4").reshape(shape)


def written(save, *args, **named):
    save(stream := io.BytesIO(), *args, **named)
    return stream.getvalue()


def seed_arrays():
    shapes = [(2, 3), (), (0, 2), (3,)]
    return [ndx.array(sample(shapes[n % 4], dtype)) for n, dtype in enumerate(DTYPES[:-1])]


# ---- DJL's records and lists ----


class JavaReader:
    """Reads as a DataInputStream would. Bad input raises one of `ERRORS`."""

    ERRORS = (struct.error, ValueError, KeyError)
    CODES = {name.upper(): name for name in [*DTYPES[1:-1], "bfloat16"]} | {"BOOLEAN": "bool"}

    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, form):
        values = struct.unpack_from(">" + form, self.data, self.at)
        self.at += struct.calcsize(">" + form)
        return values

    def one(self, form, low=0, high=2**31):
        (value,) = self.take(form)
        if not low <= value <= high:
            raise ValueError(value)
        return value

    def text(self):
        (data,) = self.take(f"{self.one('H')}s")
        pattern = (
            rb"[\0-\x7f]|\xc0\x80|[\xc2-\xdf][\x80-\xbf]|(?:\xe0(?=[\xa0-\xbf])|[\xe1-\xef])[\x80-\xbf]{2}"
        )
        units = b""
        if b"".join(groups := re.findall(pattern, data)) != data:
            raise ValueError(data)
        for first, *rest in groups:
            unit = first & (0x7F, 0x1F, 0x0F)[len(rest)]
            for byte in rest:
                unit = unit << 6 | byte & 0x3F
            units += unit.to_bytes(2, "big")
        return units.decode("utf-16-be", "surrogatepass")

    def record(self):
        if self.text() != "NDAR" or self.data[self.at - 6 : self.at - 4] != b"\0\4":
            raise ValueError("magic")
        version = self.one("i", 1, 3)
        name = self.text() if version > 1 and self.one("B", 0, 1) else None
        _, code = self.text(), self.text()
        shape = tuple(self.one("q", 0, 2**63) for _ in range(self.one("i", 0, 32)))
        self.take(f"{self.one('i', len(shape), len(shape))}H")
        if code == "STRING":
            count = self.one("i", math.prod(shape), math.prod(shape))
            return (
                name,
                shape,
                list(np.array([self.text() for _ in range(count)], object).reshape(shape).flat),
            )
        order = {b"<": "<", b">": ">"}[self.take("c")[0]] if version > 2 else "<"
        (data,) = self.take(f"{self.one('i')}s")
        return name, shape, elements(from_stored(data, self.CODES[code], shape, order))


def djl(data):
    is_list = data[4:10] == b"\0\4NDAR"
    reader = JavaReader(data)
    try:
        want = [reader.record() for _ in range(reader.one("i") if is_list else 1)]
    except reader.ERRORS:
        want = None
    got = decoded(ndx.NDList.decode if is_list else ndx.NDArray.decode, data)
    if isinstance(got, str):
        assert want is None, got
        return False
    got = got if is_list else ndx.NDList(got)
    assert contents(got) == want
    if len(data) < 2**15:  # a raw NUL is written as two bytes, and text holds 65535
        assert contents(ndx.NDList.decode(got.encode())) == want
    return True


def djl_seeds():
    arrays = [*seed_arrays(), ndx.Scope.system().create(TEXT)]
    for x, name in zip(arrays, TEXT, strict=False):
        x.name = name
    record = ndx.array([1, 2], "uint16").encode()
    variants = [record.replace(b"<", b">"), record.replace(b"\6UINT16", b"\x08BFLOAT16")]
    variants += [record.replace(b"<", b"").replace(b"\3\0", version, 1) for version in (b"\1", b"\2\0")]
    return [*(x.encode() for x in arrays), ndx.NDList(arrays[-3:]).encode(), *variants]


# ---- safetensors ----

SAFETENSORS_KINDS = {"BOOL": "bool", "BF": "bfloat", "F": "float", "I": "int", "U": "uint", "C": "complex"}
# What the safetensors package reads and ndx does not, and the reverse: Python's JSON is the more lenient.
BEYOND_NDX = "no dtype|axes|comes twice|too (big|large)|beyond 64 bits|needs a dtype|not a safetensors"
BEYOND_SAFETENSORS = "invalid JSON"


def framed(data):
    """A header and its data, parted by a NUL, become a file: a fuzzer seldom gets the length right."""
    header, _, rest = data.partition(b"\0")
    return len(header).to_bytes(8, "little") + header + rest if data[:1] == b"{" else data


def tensor_contents(name, tensor):
    if tensor["dtype"].startswith("F8"):  # whose values have a test of their own
        return name, tuple(tensor["shape"]), mock.ANY
    kind, bits = re.fullmatch(r"(\D+)(\d*)", tensor["dtype"]).groups()
    a = from_stored(tensor["data"], SAFETENSORS_KINDS[kind] + bits, tensor["shape"])
    return name, a.shape, elements(a)


def safetensors_file(data):
    data = framed(data)
    try:
        want = safetensors.deserialize(data)
    except safetensors.SafetensorError as error:
        want = str(error)
    metadata = decoded(lambda data: ndx.load_metadata(io.BytesIO(data)), data)
    got = metadata if isinstance(metadata, str) else decoded(ndx.NDList.decode, data)
    if isinstance(got, str):
        assert isinstance(want, str) or re.search(BEYOND_NDX, got), got
        return False
    if isinstance(want, str):
        assert re.search(BEYOND_SAFETENSORS, want), want
    else:
        assert sorted(contents(got)) == sorted(tensor_contents(*item) for item in want)
    again = written(ndx.save_safetensors, got, metadata)
    assert len(safetensors.deserialize(again)) == len(got)
    assert contents(ndx.load(io.BytesIO(again)).values()) == contents(got)
    assert ndx.load_metadata(io.BytesIO(again)) == metadata
    return True


def safetensors_seeds():
    arrays = seed_arrays()
    files = [written(ndx.save_safetensors, {"x": x}) for x in arrays]
    files.append(written(ndx.save_safetensors, dict(zip(TEXT, arrays, strict=False)), {"k": "v\n"}))
    parts = [(file[8:], int.from_bytes(file[:8], "little")) for file in files]
    seeds = [rest[:length] + b"\0" + rest[length:] for rest, length in parts]
    return [*seeds, files[-1], seeds[3].replace(b"I16", b"BF16")]


# ---- npy and npz ----


def numpy_file(data):
    if not data.startswith((b"\x93NUMPY", b"PK")) or data[8:9] == b"{":
        return False
    got = decoded(ndx.NDList.decode, data, expansion=1032)
    if isinstance(got, str):
        return False
    is_list, arrays = data.startswith(b"PK"), got
    with warnings.catch_warnings(action="ignore"):
        try:
            want = np.load(io.BytesIO(data))
            want = [want[name] for name in want.zip.namelist() if name[-1:] != "/"] if is_list else [want]
        except Exception:  # NumPy evaluates the header, and is stricter about quotes and leading zeros
            want = None
    if want is not None and (not is_list or len(set(got.keys())) == len(got)):
        assert [(x.shape, elements(x)) for x in arrays] == [(a.shape, elements(a)) for a in want]
    for x in arrays:
        assert elements(np.load(io.BytesIO(written(ndx.save, x)))) == elements(x)
    return True


def numpy_seeds():
    arrays = [np.asarray(x) for x in seed_arrays()]
    singles = [written(np.save, a) for a in [*arrays, arrays[4].T, arrays[8].astype(">u8")]]
    return [*singles, written(np.savez, *arrays[:2]), written(np.savez_compressed, x=arrays[4])]


# ---- Index strings ----

SHAPES = [(), (5,), (0,), (3, 4), (1, 0, 2), (2, 3, 4), (2, 1, 3, 2, 2)]
INTEGERS = [0, 1, -1, 2, -3, 2**31, 2**63 - 1, -(2**63), 2**64]
ARRAYS = [
    [0, -1],
    [[1], [0]],
    [7],
    [True, False],
    [True, False, True],
    np.ones((3, 4), bool),
    np.array([], int),
]


def read_index(text, rng):
    """The tuple that `text` stands for, or None if it is malformed, and the arguments drawn for it."""
    arguments, items = [], []

    def number(word, choices=INTEGERS):
        if word == "{}":
            arguments.append(rng.choice(choices))
            return np.array(arguments[-1]) if isinstance(arguments[-1], list) else arguments[-1]
        if not (word.isascii() and word.removeprefix("-").isdigit()):
            raise ValueError(word)
        return int(word)

    words = {"...": ..., "*": slice(None), "null": None, "None": None}
    try:
        for word in map(str.strip, text.rstrip().removesuffix(",").split(",")):
            if word in words:
                items.append(words[word])
            elif ":" in word:
                items.append(
                    slice(*(number(part.strip()) if part.strip() else None for part in word.split(":")))
                )
            else:
                items.append(number(word, [*INTEGERS[:5], *INTEGERS, *ARRAYS, None]))
    except (ValueError, TypeError):
        return None, [0] * text.count("{}")
    return tuple(items) if sum(item is ... for item in items) < 2 else None, arguments


def index_string(data):
    text, rng = data.decode(errors="replace"), random.Random(zlib.crc32(data))
    items, arguments = read_index(text, rng)
    try:
        index = ndx.NDIndex(text, *arguments)
    except ValueError:
        assert items is None
        return False
    assert items is not None
    plain = not any(isinstance(item, np.ndarray) for item in items)
    if plain:
        assert repr(ndx.NDIndex(repr(index).split("'")[1])) == repr(index)
    for shape in rng.sample(SHAPES, 3):
        x, a = lay_out(sample(shape, "int16"), rng.choice(["c", "fortran", "strided", "reversed", "pending"]))
        try:
            # Older NumPy only warns of an index out of bounds, if the result is empty.
            with warnings.catch_warnings(action="error", category=DeprecationWarning):
                want = a[items]
        except (IndexError, ValueError, OverflowError, DeprecationWarning):
            want = None
        if want is None or want.ndim > 32:
            for use in (x.__getitem__, lambda index, x=x: x.set(index, 1)):
                with contextlib.suppress(IndexError, ValueError):
                    use(index)
                    raise AssertionError(f"{index} is taken for the shape {shape}")
        else:
            assert_same(x[index], want)
            if (resolved := ndx.NDIndexFullSlice.from_index(index, shape)) is not None:
                assert_same(ndx.NDArrayIndexer().get(x, resolved), want)
            a[items] = value = sample(want.shape, "int16", seed=1)
            x.set(index, value)
        assert_same(x, a)
    return True


def index_seeds():
    texts = ["1", "-1, 1::2", "..., null, *", "{}:{}:{}, None", "{}, :, {}", " 0 : -1 , {},", "::-1, ..., {}"]
    return [text.encode() for text in [*texts, f"{2**63}:{-(2**63)}:{-(2**63)}", "null," * 30]]


# ---- Running ----

EDGES = [0, 1, 2, 3, 32, 33, 2**31 - 1, 2**31, 2**32, 2**62, 2**63 - 1, 2**63, 2**64 - 1, 2**64]
NUMBERS = [b"%d" % n for n in [*EDGES, -1, -2, -(2**63)]]
BINARY = [(n % 256**width).to_bytes(width, "big") for n in EDGES for width in (1, 2, 4, 8)]
JSON = (
    rb"""[ ] { } , : " \ud800 \u0000 null NaN 1e3 1.0 -0 true BF16 C64 F4 "a":1, "__metadata__":{},""".split()
)


class Target(NamedTuple):
    check: Callable
    seeds: Callable
    tokens: list  # what the format's syntax is made of, which random bytes seldom spell


TARGETS = {
    "djl": Target(djl, djl_seeds, [*BINARY, b"\xc0\x80", b"\xed\xa0\x80", b"\0\6STRING", b"\0\7BOOLEAN"]),
    "safetensors": Target(safetensors_file, safetensors_seeds, [*NUMBERS, *JSON]),
    "numpy": Target(numpy_file, numpy_seeds, [*NUMBERS, *BINARY, *b"( ) , L ' True > | f2 ?".split()]),
    "index": Target(
        index_string, index_seeds, [*NUMBERS, b" ", *b": :: , ,: ,0 ,{} {} ..., null, *,".split() * 3]
    ),
}


def mutated(data, rng, tokens):
    """`data` with a few tokens or random bytes written over it or into it."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(data) + 1)
        new = rng.choice(tokens) if rng.random() < 0.7 else rng.randbytes(rng.choice([1, 1, 1, 2, 4, 8]))
        data[at : at + rng.choice([len(new), len(new), 1, 0, len(new) + 1])] = new
    return bytes(data)


def main(name, corpus, *flags):
    import atheris

    check, seeds, tokens = TARGETS[name]
    Path(corpus).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        assert check(seed)
        Path(corpus, f"seed-{number}").write_bytes(seed)
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith(("ndx._io.formats.", "ndx._djl.ndindex", "ndx._interop.strings")):
            for function in functions_of(module, module.__file__):
                atheris.instrument_func(function)

    def mutate(data, most, seed):
        return mutated(data, random.Random(seed), tokens)[:most] if seed % 2 else atheris.Mutate(data, most)

    bounds = ["-timeout=10", "-rss_limit_mb=1024", "-print_final_stats=1", f"-artifact_prefix={corpus}-"]
    atheris.Setup(
        [sys.argv[0], corpus, *bounds, *flags], lambda data: check(data) and None, custom_mutator=mutate
    )
    atheris.Fuzz()


def functions_of(module, file):
    classes = [each for each in vars(module).values() if isinstance(each, type)]
    for namespace in module, *classes:
        for value in vars(namespace).values():
            value = getattr(value, "__wrapped__", value)
            if hasattr(value, "__code__") and value.__code__.co_filename == file:
                yield value


if __name__ == "__main__":
    main(*sys.argv[1:])
