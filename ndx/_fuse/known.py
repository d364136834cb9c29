"""The functions that fused code knows, by the kinds of csrc/python/fuse/known.c. Any other is a barrier.

A *pure* function, given plain arguments, runs no code of the user's and writes no array, unless by a keyword
such as `out`. Each group has the number of arguments that may come by position before one that could be
written.
"""

import builtins
import functools
import math
import sys
from types import CodeType
from typing import Any

import numpy as np

from .._core import fuse as core
from .substitutes import SUBSTITUTES, draw_substitutes

_ANY = 64

# Where the op table has the Array API standard's name, NumPy has that too.
_MAPS = """
    add subtract multiply divide floor_divide remainder fmod pow negative positive abs sign square reciprocal
    conj maximum minimum fmax fmin copysign nextafter floor ceil trunc rint equal not_equal less less_equal
    greater greater_equal isnan isinf isfinite signbit logical_and logical_or logical_xor logical_not
    bitwise_and bitwise_or bitwise_xor bitwise_invert bitwise_left_shift bitwise_right_shift sqrt cbrt hypot
    exp exp2 expm1 log log2 log10 log1p logaddexp sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh
    atanh gcd lcm
"""
_REDUCTIONS = "sum mean var std max min argmax argmin any all"

# kind, detail, positional arguments, names
_FUNCTIONS = [
    ("map", "where", 3, "where"),
    ("reduce", "max", 2, "amax"),
    ("reduce", "min", 2, "amin"),
    ("matmul", "", 2, "matmul"),
    ("dot", "", 2, "dot"),
    ("outer", "", 2, "outer"),
    ("clip", "", 3, "clip"),
    ("copy", "K", 2, "copy"),
    *[("move", name, 2, name) for name in ("array", "concatenate", "stack")],
    *[
        ("move", name, _ANY, name)
        for name in (
            "roll",
            "pad",
            "diff",
            "arange",
            "linspace",
            "meshgrid",
            "hstack",
            "vstack",
            "dstack",
            "column_stack",
        )
    ],
    ("move", "take", 3, "take"),
    ("asarray", "", 3, "asarray asanyarray"),
    ("view", "", 1, "atleast_1d atleast_2d atleast_3d real imag fliplr flipud"),
    ("view", "", _ANY, "transpose swapaxes moveaxis squeeze expand_dims flip rot90"),
    ("reshape", "", 1, "ravel"),
    ("reshape", "", 2, "reshape"),
    (
        "layout",
        "",
        _ANY,
        "shape ndim size zeros_like ones_like empty_like full_like isscalar iscomplexobj isrealobj",
    ),
    ("pure", "", 1, "angle sinc"),
    (
        "pure",
        "",
        2,
        "round cumprod prod ptp nanmean nanmax nanmin",
    ),
    (
        "pure",
        "",
        _ANY,
        """
        zeros ones empty full eye identity logspace indices ndarray dtype finfo iinfo
        result_type ascontiguousarray asfortranarray broadcast_to broadcast_arrays tile repeat append split
        diag nonzero flatnonzero argwhere count_nonzero sort unique
        digitize interp cross kron average select isclose allclose array_equal isin polyval
        take_along_axis bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64
        complex128
        """,
    ),
]
_METHODS = [
    ("dot", "", 2, "dot"),
    ("clip", "", 3, "clip"),
    ("copy", "C", 2, "copy"),
    ("astype", "", _ANY, "astype"),
    ("move", "take", 3, "take"),
    ("view", "", _ANY, "transpose swapaxes squeeze"),
    ("reshape", "", 1, "ravel"),
    ("reshape", "", _ANY, "reshape"),
    ("pure", "", 1, "conj conjugate tolist nonzero"),
    ("pure", "", 2, "cumprod prod round flatten argsort"),
    ("pure", "", _ANY, "item view repeat diagonal"),
]
_BUILT_IN = [
    ("map", "abs", 1, "abs"),
    ("layout", "", 2, "len isinstance type"),
    ("pure", "", _ANY, "range int float complex bool min max round slice tuple list divmod pow"),
    ("pure", "+", _ANY, "sum"),
    ("pure", "", _ANY, "enumerate zip reversed"),
]


def _know_all(home: Any, groups: list[tuple[str, str, int, str]]) -> None:
    for kind, detail, positional, names in groups:
        for name in names.split():
            core.know(getattr(home, name), kind, detail, positional)


def _vouch() -> None:
    """Shows the core what NumPy gives here, where C leaves that to the processor and the compiler."""
    edges = [math.nan, math.inf, 1e30, 2.0**63, 5e9 + 300, 3e9, 2.0**31, 70000.5, 300.5, 200.5, 0.9]
    with np.errstate(all="ignore"):
        for real in np.float32, np.float64:
            values = np.array([*edges, *(-edge for edge in edges)] * 3, real)  # for vector loops and tails
            for integer in np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16:
                core.vouch(values, values.astype(integer))
            roots = np.sqrt(np.arange(2, 72, dtype=real))
            pairs = roots.view(np.result_type(real, 1j))
            core.vouch(pairs, np.square(pairs))


@functools.cache
def _know_draws() -> None:
    for function, substitute, positional in draw_substitutes():
        core.know_substitute(function, "draw", substitute, positional)
    _know_all(np.random.Generator, [("draw", "", 3, "standard_normal"), ("draw", "", 4, "normal integers")])
    _know_all(np.random.RandomState, [("draw", "", _ANY, "standard_normal normal randn randint")])


def prepare_for(code: CodeType) -> None:
    """Learns NumPy's generators once code may use them, since they are slow to import."""
    if "numpy.random" in sys.modules or not {"random", "numpy.random"}.isdisjoint(code.co_names):
        _know_draws()


def install() -> None:
    _vouch()
    for function, substitute, positional in SUBSTITUTES:
        core.know_substitute(function, "substitute", substitute, positional)
    reductions = [("reduce", name, 2, name) for name in _REDUCTIONS.split()]
    _know_all(
        np, [("map", name, getattr(np, name).nin, name) for name in _MAPS.split()] + reductions + _FUNCTIONS
    )
    _know_all(np.ndarray, reductions + _METHODS)
    _know_all(np.lib.stride_tricks, [("pure", "", 3, "sliding_window_view")])
    _know_all(builtins, _BUILT_IN)
    core.know(np.ufunc.outer, "ufunc.outer", "", 3)
    core.know(list.append, "keeps", "", 2)
    for each in vars(np).values():
        if type(each) is np.ufunc:
            core.know(each, "pure", "", each.nin)
    for each in vars(math).values():
        if type(each) is type(len):
            core.know(each, "pure", "", _ANY)
