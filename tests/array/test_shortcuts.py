"""A shortcut through the gate, and the reader of plain lists, must never show."""

import inspect
import itertools
import random

import numpy as np
import pytest

import ndx
from ndx._array.shortcuts import shortcut
from ndx._interop import gates

GATES = {
    gate.__qualname__: gate
    for gate in [*(getattr(ndx, name) for name in dir(ndx)), *vars(ndx.NDArray).values()]
    if isinstance(gate, ndx._core.Gate) and "_shortcuts" in vars(gate)
}
ARRAYS = """m; m.T; m[:, ::2]; v; v[::-1]; v[:0]; v[0]; v[0, ...]; k; k > 1; k.astype("u1"); v * 1j
    ndx.broadcast_to(v, (2, 4)); [1, 2]; 2; 0.5; np.ones(4); (v, v); [m, m]"""
AXES = "None; 0; 1; -1; 5; (0, 1); (); True"
VALUES = "0; 300; -1; 0.5; True; None; v; v[0]; k[0]; m; k; [1, 2]"
SHAPES = "4; -1; (2, 6); (3, 4); [4, 3]; (); (2, -1); 0; 1.5"
CHOICES = {
    "axis axis1 axis2 source destination offset axes": AXES,
    "shape reps": SHAPES,
    "dtype": "None; float; bool; 'f4'; np.dtype('u1'); np.int32; 'U3'; '>f8'; 'nothing'; True",
    "keepdims descending": "False; True",
    "ddof decimals minlength": "0; 1; 7",
    "value val src fill_value min max weights": VALUES,
    "where": "True; v > 1; m > 5; k; False",
    "indices repeats": "k; k[0]; -k; 9 * k; k > 1; v; k.astype('u8'); 2; -1; [0, 1]",
}
CHOICES = {name: text for names, text in CHOICES.items() for name in names.split()}


def outcome(function, positional, named):
    m = ndx.array(np.arange(12.0).reshape(3, 4))
    names = {"ndx": ndx, "np": np, "m": m, "v": ndx.array([3.0, 1, 2, 0]), "k": ndx.array([2, 0, 1, 2])}
    args = [eval(text, names) for text in positional]
    try:
        results = function(*args, **{name: eval(text, names) for name, text in named.items()})
    except (TypeError, ValueError, IndexError, OverflowError, AttributeError) as error:
        return type(error), [repr(names[name]) for name in "mvk"]
    seen = [repr(names[name]) for name in "mvk"]
    for x in results if isinstance(results, tuple) else [results]:
        if not isinstance(x, ndx.NDArray):
            seen.append(repr(x))
            continue
        values = None if "empty" in function.__name__ else repr(x)
        strides = [stride for stride, n in zip(x.strides, x.shape, strict=True) if n > 1 and x.size]
        shares = [x is each or np.shares_memory(x, each) for each in (m, names["v"])]
        seen.append((type(x), x.dtype, x.shape, strides, x.flags.writeable, values, shares))
    return seen


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("name", GATES)
def test_a_shortcut_gives_what_its_function_does(name):
    gate, rng = GATES[name], random.Random(name)
    plain = gates.gated(lambda *args, **kwargs: gate.__wrapped__(*args, **kwargs), gate._theirs)
    plain.__name__ = gate.__name__
    parameters = list(inspect.signature(gate).parameters.values())
    for _ in range(80):
        positional, named = [], {}
        for place, each in enumerate(parameters):
            choices = CHOICES.get(each.name, ARRAYS).replace("\n", ";").split(";")
            text = rng.choice(choices[:13] if each.name == "self" else choices).strip()
            if each.kind == each.VAR_POSITIONAL:
                positional += [text, "-1"][: rng.randrange(3)]
            elif each.default is each.empty:
                positional.append(text)
            elif each.name in CHOICES and rng.random() < 0.5:
                by_place = len(positional) == place and each.kind != each.KEYWORD_ONLY and rng.random() < 0.5
                positional.append(text) if by_place else named.update({each.name: text})
        assert outcome(gate, positional, named) == outcome(plain, positional, named), (positional, named)


def test_a_shortcut_applies_only_to_the_form_that_it_names():
    def function(x, /, axis=-1, out=None, *, keep=False):
        return "function"

    shortcut(function, lambda *given: NotImplemented if given[0] == 0 else given, "x", "axis", 7, axis=(int,))
    gate = gates.gated(function, None, True)
    assert [gate(1), gate(1, 2), gate(1, axis=3, out=None)] == [(1, -1, 7), (1, 2, 7), (1, 3, 7)]
    others = [gate(0), gate(1, None), gate(1, 2, 3), gate(1, keep=True), gate(iter([1])), gate([object()])]
    assert others == ["function"] * 6
    for args, kwargs in [((), {}), ((), {"x": 1}), ((1, 2), {"axis": 3}), ((1, 2, None, 4), {})]:
        with pytest.raises(TypeError):
            gate(*args, **kwargs)


ITEMS = [True, 1, -1, 300, 2**40, 2**53 + 1, 2**63, 0.1, 1e300, float("nan"), 1j]
ITEMS += [np.dtype(name).type(3) for name in ("bool", "int8", "uint8", "uint64", "float16", "complex64")]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", [None, "bool", "uint8", "int64", "float16", "float32", "complex128"])
def test_lists_of_numbers_and_scalars_are_read_as_numpy_reads_them(dtype):
    def read(xp, items):
        own = [xp.array(each)[()] if isinstance(each, np.generic) else each for each in items]
        try:
            made = xp.array([own, tuple(own)], dtype)
        except (TypeError, ValueError, OverflowError):
            return None
        return made.dtype, repr(made.tolist())

    for items in [*itertools.product(ITEMS, repeat=2), *itertools.permutations(ITEMS[12:16], 3)]:
        if dtype is None or not any(isinstance(each, np.complex64) for each in items):
            assert read(ndx, items) == read(np, items), items


@pytest.mark.parametrize("size", [3, 10_000])
def test_lists_of_arrays_are_read_in_c_order(size):
    a = np.arange(2.0 * size).reshape(size, 2)
    x = ndx.array(a)
    made = ndx.array([[x.T, a.T.astype("f4")], [(x + 1).T, [a[:, 0].tolist(), x[::-1, 1]]]])
    want = np.array([[a.T, a.T.astype("f4")], [(a + 1).T, [a[:, 0].tolist(), a[::-1, 1]]]])
    np.testing.assert_array_equal(made, want, strict=True)
    assert made.flags.c_contiguous and made.flags.owndata
    for ragged in [x, x[1:]], [x[0], 1.0], [[1.0, 2.0], [x[0], x[0]]]:
        with pytest.raises(ValueError, match="inhomogeneous"):
            ndx.array(ragged)


@pytest.mark.parametrize("key", [4, -1, [1, -4], [[7]], slice(3, 9, 2), slice(None, None, -1), [], ...])
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T, lambda x: x[::-1, 1::2]])
def test_flat_positions_count_in_c_order(view, key):
    a = np.arange(600).reshape(20, 30)
    x = ndx.array(a)
    np.testing.assert_array_equal(view(x).flat[key], view(a).ravel()[key], strict=True)
    view(x).flat[key] = view(a).flat[key] = -5
    assert x.tolist() == a.tolist() and list(view(x).flat) == list(view(a).flat)
    assert view(x).item(-7) == view(a).item(-7)
    for beyond in lambda: view(x).flat[[600]], lambda: view(x).item(600), lambda: view(x).take([-601]):
        with pytest.raises(IndexError):
            beyond()
