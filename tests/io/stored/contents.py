"""What the files in the folders beside this one hold. `python contents.py FOLDER` writes them.

Each folder was written by the release that it is named for, and never changes. So a value here never changes
either: a later release only adds values, and a folder of its own.
"""

import pathlib
import pickle
import sys

import numpy as np

import ndx

DTYPES = ["bool", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))]
DTYPES += ["float16", "float32", "float64", "complex64", "complex128"]
MODULES = ["", "linalg", "fft", "random", "special", "sparse", "testing", "engines", "lib.stride_tricks"]
METADATA = {"step": "100", "größe": "数"}


def values(dtype):
    a = np.array([[0, 1, 2], [100, 5, 127]])
    return {"b": a % 2, "u": a, "i": -a, "f": a / -4, "c": a / 4 - 2j * a}[np.dtype(dtype).kind].astype(dtype)


def named(x, name):
    x.name = name
    return x


def arrays(without=()):
    """An NDList with each dtype, and with each kind of shape, order and name."""
    each = [named(ndx.array(values(dtype)), dtype) for dtype in DTYPES if dtype not in without]
    return ndx.NDList(
        *each,
        named(ndx.array(values("float32")).T, "fortran"),
        named(ndx.array(values("int16"))[::-1, ::2], "strided/größe 数"),
        named(ndx.zeros((0, 2)), "empty"),
        named(ndx.array(2.5), "no axes"),
        ndx.array([np.nan, np.inf, -0.0, 5e-324]),
    )


def strings():
    return named(ndx.Scope.system().create(["a", "", "\U0001f600\0b", "ß"], (2, 2)), "words")


def sparse():
    dense = ndx.array([[0, 1.5, 0], [0, 0, 0], [2, 0, 3]])
    return [named(dense.to_sparse(form), form) for form in ("csr", "coo", "row_sparse")]


def array_kinds():
    scalars = [ndx.array(values(dtype))[1, 0] for dtype in DTYPES]
    return {"list": arrays(), "scalars": scalars, "strings": strings(), "sparse": sparse()}


def objects():
    """The other public things that pickle."""
    square, counts = ndx.array([[2.0, 0], [0, 1]]), ndx.array([3, 1, 3])
    generator, state = ndx.random.default_rng(7), ndx.random.RandomState(7)
    generator.random(3), state.rand(3)
    take, pick = (
        ndx.NDIndex("{}", ndx.array([1, 0])),
        ndx.NDIndex().add_all_dim().add_pick_dim(ndx.array([[1], [0]])),
    )
    return {
        "generator": generator,
        "random state": state,
        "devices": list(ndx.Device),
        "sparse formats": list(ndx.SparseFormat),
        "indices": [
            ndx.NDIndex("1:, ..., ::2"),
            ndx.NDIndex().add_boolean_index(ndx.array([True, False])),
            take,
            pick,
        ],
        "resolved indices": [
            ndx.NDIndexFullSlice.from_index(ndx.NDIndex("1:, ::2"), (2, 3)),
            ndx.NDIndexFullTake.from_index(take, (2, 3)),
            ndx.NDIndexFullPick.from_index(pick, (2, 3)),
        ],
        "results": [
            *(getattr(ndx.linalg, name)(square) for name in ("eig", "eigh", "qr", "slogdet", "svd")),
            *(getattr(ndx, f"unique_{name}")(counts) for name in ("all", "counts", "inverse")),
        ],
        "limits": [ndx.finfo("float32"), ndx.iinfo("int16")],
        "memory": ndx.MemoryUsage(1, 2, 3, 4),
        "errors": [ndx.BudgetError("a"), ndx.ClosedError("b"), ndx.UnsupportedOperation("c")],
    }


def others():
    """Things whose contents depend on the moment or the release."""
    x = ndx.array([1.0, 2.0])
    return {
        "report": ndx.report(),
        "explanation": ndx.explain(ndx.ones(100_000).cumsum() + 1),
        "flags": x.flags,
        "flat": x.flat,
        "namespace info": ndx.__array_namespace_info__(),
        "indexer": ndx.NDArrayIndexer(),
        "bound method": x.sum,
        "custom_vjp": ndx.custom_vjp(ndx.sin),
    }


def find(path):
    found = ndx
    for name in path.split("."):
        found = getattr(found, name)
    return found


def public_names():
    """Each public function, class and object, and each method of the main classes, by its path from ndx."""
    paths = []
    for module in MODULES:
        paths += [f"{module}.{name}".lstrip(".") for name in (find(module) if module else ndx).__all__]
    for kind in "NDArray", "NDList", "NDIndex", "Scope", "random.Generator", "random.RandomState":
        methods = [name for name in dir(find(kind)) if callable(getattr(find(kind), name))]
        paths += [f"{kind}.{name}" for name in methods if not name.startswith("_")]
    return {path: find(path) for path in paths}


def only_picklable(things):
    def pickles(thing):
        try:
            pickle.loads(pickle.dumps(thing))
        except (TypeError, AttributeError, pickle.PicklingError):
            return False
        return True

    return {name: thing for name, thing in things.items() if pickles(thing)}


def write(folder):
    for protocol in 0, 2, 5:
        (folder / f"arrays.{protocol}.pickle").write_bytes(pickle.dumps(array_kinds(), protocol))
    for protocol in 2, 5:
        (folder / f"objects.{protocol}.pickle").write_bytes(pickle.dumps(objects(), protocol))
    (folder / "others.pickle").write_bytes(pickle.dumps(only_picklable(others())))
    (folder / "names.pickle").write_bytes(pickle.dumps(only_picklable(public_names())))

    buffers = []
    header = pickle.dumps(ndx.array(values("float64")).T, 5, buffer_callback=buffers.append)
    (folder / "out_of_band.pickle").write_bytes(header)
    (folder / "out_of_band.buffer").write_bytes(buffers[0].raw())

    with open(folder / "arrays.npy", "wb") as file:  # one after another
        for x in arrays():
            ndx.save(file, x)
    ndx.savez(folder / "stored.npz", arrays())
    ndx.savez_compressed(folder / "deflated.npz", arrays())
    ndx.save_safetensors(folder / "saved.safetensors", arrays(["complex128"]), METADATA)

    records = ndx.NDList([*arrays(["complex128"]), strings(), *sparse()])
    (folder / "records.nd").write_bytes(b"".join(x.encode() for x in records))
    (folder / "encoded.ndlist").write_bytes(records.encode())
    (folder / "empty.ndlist").write_bytes(ndx.NDList().encode())
    (folder / "encoded.npz").write_bytes(arrays().encode("npz"))
    (folder / "encoded.safetensors").write_bytes(arrays(["complex64", "complex128"]).encode("safetensors"))


if __name__ == "__main__":
    write(pathlib.Path(sys.argv[1]))
