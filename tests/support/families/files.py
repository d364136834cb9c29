import io

import numpy as np
import safetensors.numpy

import ndx
from tests.support import REALS
from tests.support.cases import Case


def written(save, *args, **kwargs):
    stream = io.BytesIO()
    save(stream, *args, **kwargs)
    stream.seek(0)
    return stream


CASES = [
    Case("save", lambda x: written(ndx.save, x).read(), lambda a: written(np.save, a).read()),
    Case("load", lambda x: ndx.load(written(np.save, np.asarray(x))), lambda a: a),
    Case("savez", lambda x: ndx.asarray(np.load(written(ndx.savez, x))["arr_0"]), lambda a: a),
    Case(
        "savez_compressed",
        lambda x: ndx.asarray(np.load(written(ndx.savez_compressed, x=x))["x"]),
        lambda a: a,
    ),
    Case(
        "save_safetensors",
        lambda x: written(ndx.save_safetensors, {"x": x}).read(),
        lambda a: safetensors.numpy.save({"x": a.copy()}),
        dtypes=[*REALS, "complex64"],
    ),
    Case(
        "NDArray.encode NDArray.decode",
        lambda x: ndx.NDArray.decode(x.encode()),
        lambda a: a,
        dtypes=[*REALS, "complex64"],
    ),
]
