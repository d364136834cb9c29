"""Each operation on small arrays, in each layout, against NumPy's own answer."""

import itertools

import numpy as np
import pytest

import ndx
from tests.fuse.support import load

from .support import compiling, portrait

DTYPES = ["float64", "float32", "uint8", "int64", "complex128"]
SHAPES = [(3, 3), (1, 9), (9, 1), (2, 3), (17, 11), (3, 150), (0, 3)]
LAYOUTS = [
    lambda x, n, m: x[:n, :m].copy(),
    lambda x, n, m: x[:n, :m].copy("F"),
    lambda x, n, m: x[:n, :m],
    lambda x, n, m: x[:m, :n].T,
    lambda x, n, m: x[: 2 * n : 2, : 2 * m : 2],
    lambda x, n, m: x[:n, :m][::-1],
    lambda x, n, m: x[:m, :n].T[:, ::-1],
    lambda x, n, m: np.broadcast_to(x[0, :m], (n, m)),
]
DATA = np.random.default_rng(0).normal(size=(2, 300, 300)) * 9


def operands(dtype, shape):
    whole = (
        DATA[0] + 1j * DATA[1] if "complex" in dtype else abs(DATA[0]) if "u" in dtype else DATA[0]
    ).astype(dtype)
    return [layout(whole, *shape) for layout in LAYOUTS]


def agree(folder, statement, pairs):
    source = f"""
        def once(x, y):
            z = None
            for _ in range(1):
                {statement}
            return z
    """
    once = load(folder, source).once
    fused = ndx.fuse(once)

    def result(function, x, y):
        try:
            z = function(x, y)
        except (ValueError, TypeError, IndexError) as error:
            return repr(error)
        if type(z) is not np.ndarray:
            return portrait(z, {})
        is_shared = [z is x, z.base is None, np.shares_memory(z, x)]
        return portrait(z.copy("K"), {}), z.flags.c_contiguous, z.flags.f_contiguous, is_shared

    with compiling() as loops:
        for x, y in pairs:
            assert result(fused, x, y) == result(once, x, y), (x.dtype, x.shape, x.strides, y.strides)
    assert loops[0].compiling_seconds and not loops[0].refusal
    return not loops[0].left_to_python


REDUCTIONS = [
    f"z = x.{name}({axis})"
    for name in ("sum", "prod", "mean", "var", "max", "argmin")
    for axis in ("", "axis=0", "axis=1")
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize(
    "statement",
    [
        *REDUCTIONS,
        "z = np.std(x, ddof=1)",
        "z = x.sum(axis=0, keepdims=True)",
        "z = np.minimum(x, 0 * x).max()",
        "z = np.abs(x).max()",
        "z = np.linalg.norm(x, axis=1)",
        "z = np.count_nonzero(x > 1)",
        "z = np.exp(x)",
        "z = np.clip(x, 1, 5)",
        "z = x.astype(np.complex128)",
        "z = np.ones_like(x)",
        "z = x + np.ones(x.shape) + np.full(x.shape, 2)",
        "z = x.real",
        "z = (x * 1j).imag",
        "z = x.conj()",
        "z = x.reshape(-1, 3)",
        "z = x.ravel()",
        "z = x.flatten()",
        "z = x[x > 1]",
        "z = x[x[:, 0] > 1]",
        "z = x[x.argmax(axis=0)]",
        "z = np.roll(x, -4, axis=1)",
        "z = np.roll(x[0], 2)",
        "z = np.diff(x)",
        "z = x @ np.eye(x.shape[1])",
        "z = sum(x[0]) + max(x[:, 0])",
        "z = x[0, x[0] > 1]",
        "z = x.copy(); z[z > 1] *= 2",
        "z = x.copy(); z[0][x[-1] > 1] = 7",
        "z = np.cross(x[0], x[-1])",
        "z = x[:, :1] * x[:1]",
    ],
)
def test_an_operation_on_one_matrix(statement, tmp_path):
    compiled = [
        agree(tmp_path, statement, [(x, x) for shape in SHAPES for x in operands(dtype, shape)[:-1]])
        for dtype in DTYPES
    ]
    assert compiled[0]


@pytest.mark.parametrize("dtype", ["complex64", "complex128", "float32", "float64"])
@pytest.mark.parametrize(
    "statement", ["z *= w", "z *= z[:]", "z /= w", "z **= w", "z **= 1.7", "z = z * w", "z = np.exp(z) ** w"]
)
def test_inexact_work_in_either_direction(statement, dtype, tmp_path):
    whole = (DATA[0] + 1j * DATA[1] if "complex" in dtype else abs(DATA[0])).astype(dtype) / 9
    cases = itertools.product([1, -1, 2, -2], [1, -1, 2], [1, 1, 1, 1, 2, 20])
    pairs = [(whole[k : k + 2, :40], np.array(case)) for k, case in enumerate(cases)]
    operands = "z = x[0].copy()[:: y[0]][: y[2]]; w = x[1, :: y[1]][: y[2]]"
    assert agree(tmp_path, f"{operands}; {statement}", pairs)


@pytest.mark.parametrize("statement", ["z = x * y", "z = np.where(x > 0, y, y[0])", "z = x @ y.T"])
@pytest.mark.parametrize("other", ["float64", "int64"])
def test_an_operation_on_two(statement, other, tmp_path):
    pairs = [
        pair
        for shape in SHAPES[:-1]
        for pair in itertools.product(operands("float64", shape), operands(other, shape))
    ]
    assert agree(tmp_path, statement, pairs)
