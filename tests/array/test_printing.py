"""repr and str against NumPy's, and the debug string against DJL's."""

import numpy as np
import pytest

import ndx
from tests.support import DTYPES, lay_out, sample


class Ndx_array(np.ndarray):
    """NumPy prints a subclass under its name, and this one is as long as ours."""


def numpy_repr(a):
    return repr(a.view(Ndx_array)).replace("Ndx_array", "ndx.array")


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (3,), (40,), (2, 3, 2), (1001,), (7, 8, 30), (2, 600)])
@pytest.mark.parametrize("dtype", DTYPES)
def test_text_is_numpys(shape, dtype):
    for layout in ("fortran", "reversed", "pending"):
        x, a = lay_out(sample(shape, dtype), layout)
        assert (str(x), repr(x)) == (str(a), numpy_repr(a))


@pytest.mark.parametrize("edgeitems", [1, 2, 50])
def test_print_options_are_followed(edgeitems):
    a = sample((6, 9))
    with np.printoptions(precision=2, threshold=5, edgeitems=edgeitems, linewidth=40):
        assert (str(ndx.array(a)), repr(ndx.array(a))) == (str(a), numpy_repr(a))


@pytest.mark.parametrize("dtype", DTYPES)
def test_scalars_print_as_numpys(dtype):
    a = sample(3, dtype)
    scalar = ndx.array(a)[1]
    assert str(scalar) == str(a[1])
    assert repr(scalar) == (f"ndx.bool({a[1]})" if dtype == "bool" else repr(a[1]).replace("np.", "ndx."))


def test_a_vast_array_prints_at_once():
    a = np.broadcast_to(np.arange(10**5), (10**5,) * 3)
    assert repr(ndx.broadcast_to(ndx.arange(10**5), a.shape)) == numpy_repr(a)


def test_printing_leaves_nothing_behind():
    x = ndx.array(sample(10**6))
    pending = x + 1
    with ndx.Collector.manual() as collector:
        assert repr(x) and x.to_string()
    assert collector.size == 0
    assert pending.is_pending == (x + 1).is_pending == (ndx.array(x) + 1).is_pending


def test_a_closed_array_still_prints():
    x = ndx.ones((2, 3))
    x.close()
    assert repr(x) == str(x) == "<ndx.NDArray, closed, shape=(2, 3), dtype=float64>"
    assert x.to_string() == "This array is already closed"


def test_an_array_that_cannot_be_computed_still_prints():
    x = ndx.ones(3)
    ndx._core.engine.fail_nth_allocation(1)
    try:
        text = repr(x)
    finally:
        ndx._core.engine.fail_nth_allocation(0)
    assert text == "<ndx.NDArray, not computed (MemoryError), shape=(3,), dtype=float64>"


def test_debug_string_of_nested_blocks():
    assert ndx.arange(8, dtype="float32").reshape(2, 2, 2).to_string() == (
        "ND: (2, 2, 2) cpu() float32\n[[[0., 1.],\n  [2., 3.],\n ],\n [[4., 5.],\n  [6., 7.],\n ],\n]\n"
    )


def test_debug_string_header():
    x = ndx.zeros(3, bool)
    x.name = "w"
    assert x.to_debug_string(with_content=False) == "w: (3) cpu() boolean\n"


@pytest.mark.parametrize(
    ("values", "body"),
    [
        ([], "[]"),
        (5, "5"),
        (2.5, "2.5"),
        ([True, False], "[ true, false]"),
        ([1, 2], "[ 1,  2]"),
        ([[1, -20], [300, 4]], "[[  1, -20],\n [300,   4],\n]"),
        ([1, -(10**8)], "[ 1.00000000e+00, -1.00000000e+08]"),
        ([0, 0.25, 0.5, 12.18249], "[ 0.    ,  0.25  ,  0.5   , 12.1825]"),
        ([-1.5, 100], "[ -1.5, 100. ]"),
        ([1, np.nan, -np.inf], "[  1.,  nan, -inf]"),
        ([np.nan], "[nan]"),
        ([-1.25, 5000, np.inf], "[-1.25000000e+00,  5.00000000e+03,     inf]"),
        ([1e-5], "[ 1.00000000e-05]"),
        ([1 + 2j], "[(1+2j)]"),
    ],
)
def test_debug_string_elements(values, body):
    assert ndx.array(values).to_string().partition("\n")[2] == body + "\n"


@pytest.mark.parametrize(
    ("limits", "body"),
    [
        ({"max_rows": 2, "max_columns": 2}, "[[ 0,  1, ... 2 more],\n [ 4,  5, ... 2 more],\n ... 1 more]"),
        ({"max_size": 5}, "Exceed max print size:\n{ 0,  1,  2,  3,  4, ... 7 more}"),
        (
            {"max_depth": 1, "max_rows": 1, "max_columns": 2},
            "Exceed max print dimension:\n{ 0,  1, ... 10 more}",
        ),
    ],
)
def test_debug_string_limits(limits, body):
    assert ndx.arange(12).reshape(3, 4).to_debug_string(**limits).partition("\n")[2] == body + "\n"
