"""A recorded value in each numeric argument of each public callable gives the right gradient, or an error.

The calls come from calls.py, which walks the public names. Each is made with ndx's arrays in the other
arguments and with NumPy's, and through NumPy's function of the same name. The loss reads the result and also
the arguments, which the call may have written.
"""

import functools
import re
import warnings

import numpy as np
import pytest

import ndx
from tests.support import calls

# These give the bare values on purpose, or change what has a gradient.
BARE = (
    r"\.(item|tolist|to_(\w+_)?array|get_(float|double)|stop_gradient|scale_gradient)\("
    r"|\.(close|attach_gradient)\("
)
# These read memory that nothing has written, or draw from a stream that no seed fixes.
UNREPEATABLE = r"empty|\.like\(|ndx\.NDArray\(|default_rng\((?!0\)\.)"
SKIPPED = re.compile(f"{BARE}|{UNREPEATABLE}|finfo")  # whose largest number swamps the loss
NUMBER = re.compile(r"A\((\([\d, ]*\))\)|(?<![\w.'])\d+(\.\d+)?(?![\w.'(])")
STEP = 1e-6


@functools.cache
def scatter(shape, seed):
    return np.random.default_rng(seed).uniform(0.5, 1, shape)


def generic(shape, dtype, seed):
    """Values with no ties, far enough from those of calls.py's that every call still works."""
    values = calls.values(shape, dtype)
    return np.asarray(values + scatter(shape, seed) / 8) if values.dtype.kind == "f" else values


def numbers_in(result):
    if isinstance(result, tuple | list | ndx.NDList):
        return [x for item in result for x in numbers_in(item)]
    if isinstance(result, ndx.NDArray | np.ndarray | np.generic) and result.dtype.kind in "fc":
        return [result.to_dense() if getattr(result, "is_sparse", False) else result]
    return [np.asarray(result)] if isinstance(result, float | complex) else []


def loss_of(source, xp, others):
    """The call as a function of `p`, with a weight for every number that it returns or may write."""
    code = compile(source, "<call>", "eval")

    def loss(p):
        made = [p]

        def array(shape, dtype="float64"):
            made.append(others.array(generic(shape, dtype, len(made))))
            return made[-1]

        ndx.random.seed(0)
        np.random.seed(0)
        found = numbers_in([eval(code, calls.namespace(xp, A=array, p=p)), made])
        parts = [ndx.asarray(x) * scatter(x.shape, 100 + k) for k, x in enumerate(found)]
        return sum(((x * (1 + 2j)).real if x.dtype.kind == "c" else x).sum() for x in parts), found

    return loss


def fault_of(loss, point):
    """None if the call is refused or its slope unknown; else what is wrong with its gradient, or ""."""
    way = scatter(point.shape, 99)
    try:
        value, gradient = ndx.value_and_grad(lambda p: loss(p)[0])(ndx.array(point))
    except Exception:
        return None
    found = loss(ndx.array(point))[1]
    step = STEP if all(np.finfo(x.dtype).bits == 64 for x in found) else STEP**0.5
    low, middle, high = (loss(ndx.array(point + k * step * way))[0].item() for k in (-1, 0, 1))
    left, right, got = (middle - low) / step, (high - middle) / step, (gradient * way).sum().item()
    if not np.isfinite([left, right, got]).all():
        return None
    if value != pytest.approx(middle, rel=step):
        return f"the value is {value} when recorded, and else {middle}"
    # At a corner, anything between the two slopes is right.
    slack = 10 * step * (1 + abs(left) + abs(right))
    return "" if min(left, right) - slack <= got <= max(left, right) + slack else f"{got}, not {right}"


def trials(found):
    """Each call with `p` for one of its float arrays, or for a number in what it varies; and p's value."""
    for call in found:
        for k, argument in enumerate(call.arguments):
            blanked = re.sub(r"A\(\([\d, ]*\), '\w+'\)", lambda other: "_" * len(other[0]), argument)
            for match in NUMBER.finditer(blanked):
                source = call._replace(varied=k).source(
                    argument[: match.start()] + "p" + argument[match.end() :]
                )
                if match[1]:
                    yield source, generic(eval(match[1]), "float64", 0)
                elif k == call.varied:
                    yield source, np.asarray(float(match[0]) + 1 / 16)


def swept(subjects):
    """The faults, and how many gradients were compared."""
    faults, compared = [], 0
    for found in subjects:
        for source, point in dict(trials(found())).items():
            if SKIPPED.search(source):
                continue
            for xp, others in [(ndx, ndx), (ndx, np), (np, np)]:
                if (xp is np and "xp." not in source) or (xp is not others and "A(" not in source):
                    continue
                with ndx.Scope():
                    fault = fault_of(loss_of(source, xp, others), point)
                compared += fault is not None
                if fault:
                    faults.append(f"{source} with xp = {xp.__name__}, A = {others.__name__}.array: {fault}")
    return faults, compared


@pytest.fixture(autouse=True)
def quiet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(action="ignore"):
        yield


def test_every_numeric_argument_has_its_gradient_or_refuses():
    faults, compared = swept(calls.subjects().values())
    assert not faults, "\n".join(faults)
    assert compared > 2000, compared


# These touch files, print, change the process's settings, or make arrays of raw memory.
NO_ARITHMETIC = (
    r"_|set|get|save|load|from|gen|memmap|info|test|show|print|array_|errstate|dump|tofile"
    r"|nditer|nested|ndarray|recarray"
)
FORMS = [
    (calls.VECTOR,), (calls.MATRIX,), (calls.VECTOR,) * 2, (calls.VECTOR,) * 3, (calls.VECTOR, "0.5"),
    ("3", "0.5"), ("0.5", "2"), (calls.MASK, calls.VECTOR), (calls.POSITIONS, calls.VECTOR),
    (calls.VECTOR, calls.MASK, calls.VECTOR), (calls.VECTOR, calls.POSITIONS, calls.VECTOR),
    (calls.VECTOR, calls.VECTOR, calls.VECTOR, "0.5"),
]  # fmt: skip


def test_so_does_every_argument_of_what_numpy_computes():
    def of_any_form(callee):
        return lambda: [
            calls.Call(f"{callee}({'{}, ' * len(form)})", form, k) for form in FORMS for k in range(len(form))
        ]

    own = calls.subjects()
    names = [name for name in np.__all__ if name not in own and callable(getattr(np, name))]
    callees = [f"xp.{name}" for name in names if not re.match(NO_ARITHMETIC, name)]
    methods = [name for name in dir(np.ndarray) if callable(getattr(np.ndarray, name))]
    callees += [f"{calls.VECTOR}.{name}" for name in methods if not re.match(NO_ARITHMETIC, name)]
    callees += [f"xp.add.{name}" for name in ("at", "reduceat", "outer")]
    faults, compared = swept(map(of_any_form, callees))
    assert not faults, "\n".join(faults)
    assert compared > 100, compared


def test_the_sweep_sees_a_dropped_gradient():
    def dropping():
        return calls.written_calls("xp.full(3, ndx.asarray({}).sum().item ())", "0.5")

    assert swept([dropping])[0]
