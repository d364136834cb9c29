import numpy as np

import ndx
from tests.support.cases import Case

from .elementwise import both, method


def flat_list(kinds):
    def reference(a):
        if a.dtype.kind not in kinds:
            raise TypeError
        return a.ravel().tolist()

    return reference


def copied_to(x):
    target = ndx.empty(x.shape, "complex128")
    assert x.copy_to(target) is None
    return target


CASES = [
    both("NDArray.copy", lambda xp, x: [x.copy(order) for order in "CFAK"]),
    both("NDArray.astype", lambda xp, x: [x.astype(dtype) for dtype in (bool, "f2", float, np.complex64)]),
    both("NDArray.tobytes", lambda xp, x: [x.tobytes(), x.tobytes("F"), x.tobytes("A")]),
    method("duplicate", np.copy),
    method("to_dense", np.copy),
    method("get_as_object", np.copy),
    method("to_type", np.ndarray.astype, lambda a: "float32"),
    method("to_device", lambda a, device, copy: a, lambda a: "cpu", lambda a: True),
    Case("NDArray.copy_to", copied_to, lambda a: a.astype("complex128")),
    method("to_byte_array", np.ndarray.tobytes),
    method("get_as_bytes", np.ndarray.tobytes),
    method("to_byte_buffer", lambda a, direct: memoryview(a.tobytes()), lambda a: a.ndim != 2),
    method("to_uint8_array", lambda a: list(a.tobytes())),
    method("get_as_string", lambda a: a.tobytes().decode("utf-8", "replace")),
    method("to_array", flat_list("biufc")),
    method("to_boolean_array", flat_list("b"), dtypes=["bool", "uint8"]),
    *(method(f"to_{width}_array", flat_list("iu")) for width in ("short", "int", "long")),
    *(
        method(f"to_unsigned_{width}_array", flat_list("u"), dtypes=["uint8", "int8", "uint64"])
        for width in ("short", "int")
    ),
    *(method(f"to_{width}_array", flat_list("f")) for width in ("float", "double")),
    Case("NDArray.tolist", lambda x: repr(x.tolist()), lambda a: repr(a.tolist()), large=(100, 101)),
    Case("NDArray.item", lambda x: x.reshape(-1)[-1:].item(), lambda a: a.reshape(-1)[-1:].item()),
    Case("NDArray.to_numpy", lambda x: x.to_numpy().tobytes(), np.ndarray.tobytes),
]
