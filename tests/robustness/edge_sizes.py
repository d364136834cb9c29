"""Gives each argument of each public callable sizes near overflow, and arrays that are empty or vast.

    python -m tests.robustness.edge_sizes [share of the cases] [pattern for the names]

There must be no crash. Where NumPy has the same call, ndx must give its result or refuse as it does, and must
not hang where NumPy is quick.
"""

import contextlib
import functools
import math
import os
import re
import resource
import signal
import sys

import numpy as np

import ndx
from tests.support.calls import UNPREDICTABLE, agree, namespace, summary, sweep, values

EDGES = [
    0,
    -1,
    -4,
    2**31,
    -(2**31) - 1,
    2**32 + 1,
    2**59,
    2**62,
    2**63 - 1,
    -(2**63),
    2**63,
    2**64 - 1,
    2**64,
]
ARRAY = r"A\((\([\d, ]*\))(, '\w+')?\)"
INTEGER = rf"{ARRAY}|'\w+'|(?<![\w.])(\d+)(?![\w.])"

# Known differences from NumPy: a pattern for the call, and one for the outcomes.
DIFFERENCES = [
    # ndx refuses, as docs/coming-from-numpy.md says.
    (str(2**64), "beyond 64 bits|no object arrays|not fit 64 bits|not supported for dtype float64"),
    (r"\(-\d", "negative dimensions|must not be negative|no array has the shape"),
    ("edge_order", "must be 1 or 2"),
    (f"uint64|{2**64 - 1}", "out of bounds for any axis|does not fit 64 bits"),
    (r"\d{9}", "gives (Memory|Budget)Error|too large for LAPACK"),
    ("as_strided", "would leave the array's memory"),
    ("where=", "must be (an array of )?bool"),
    (r"A\(\(.*\b0\b", r"vector of edges|but out has shape|must be square"),
    (r"(cov|corrcoef)\(A\(\(.*\b0\b", ""),
    ("tensorsolve.*axes", "repeated|list.remove"),
    # NumPy's integers wrap or overflow.
    ("offset|decimals|ddof|ndmin|range=|logical_|tri[lu]|k=|uint64", "NumPy OverflowError"),
    (r"(ddof|correction|tri|roll).*\d{19}", ""),
    (r"\d{10}", r"gives AxisError|kth -?\d+ is out of|cannot make an array of"),
    # NumPy refuses what has a meaning.
    (f"{2**64}|uint64", "NumPy (TypeError|UFunc)"),
    ("quantile|percentile", "NumPy ValueError.'zero-size"),
    ("mgrid", "NumPy ValueError.'negative"),
    # The order of a partition, the dtype of an empty factor and the infinities of a product are not fixed.
    (r"partition.*\(0,\)|(eig|eigvals|pinv)\(A\(\(.*\b0\b|matrix_power.*\d{10}", r"gives \[.*NumPy \["),
]
# NumPy writes out of bounds for these, and would crash a later case.
SPOILS_NUMPY = rf"bincount.*{2**63 - 1}"


def integer_variants(source):
    """Each integer in turn, and then all at once, at each edge."""
    spots = [match.span(3) for match in re.finditer(INTEGER, source) if match[3] and "lambda" not in source]
    for edge in EDGES:
        yield from (f"{source[:start]}({edge}){source[end:]}" for start, end in spots)
        if len(spots) > 1:
            yield re.sub(INTEGER, lambda match, edge=edge: f"({edge})" if match[3] else match[0], source)
    if re.fullmatch(r"\(\d, \d\)", source):
        yield from (f"(0, {2**59})", f"({2**59}, 0)", f"({2**62}, 0, {2**62})")
    if source.isdigit():
        yield from (f"np.uint64({2**64 - 1})", f"xp.array({2**64 - 1}, 'uint64')")
    if "'int64'" in source:
        for edge in EDGES[1:-1]:
            filled = rf"xp.full(\1, {edge}, '{'uint64' if edge >= 2**63 else 'int64'}')"
            yield re.sub(r"A\((\([\d, ]*\)), 'int64'\)", filled, source)


def reshaped(source, axis, length, others=None):
    """With `length` for one axis of each array, and `others`, if given, for the axis before that."""

    def change(match):
        shape = list(eval(match[1]))
        if shape:
            if others is not None:
                shape[(axis - 1) % len(shape)] = others
            shape[axis % len(shape)] = length
        return f"A({tuple(shape)}{match[2] or ''})"

    return re.sub(ARRAY, change, source)


def shape_variants(source, rng):
    for axis in range(3):
        yield reshaped(source, axis, 0)
        yield reshaped(source, axis, 0, 0)
        yield reshaped(source, axis, 0, 2**56)
    if rng.random() < 0.2:  # these often run until they are stopped
        yield from (reshaped(source, 0, 2**56), reshaped(source, 1, 2**31, 2**28))


def array(xp, shape, dtype="float64"):
    if max(shape, default=0) < 100:
        return xp.array(values(shape, dtype))
    return xp.broadcast_to(xp.ones((), dtype), shape) if math.prod(shape) else xp.zeros(shape, dtype)


class TooSlow(BaseException):
    pass


def give_up(*_):
    raise TooSlow


def outcome(xp, source, seconds=0):
    """The summary of the result, or the exception. With `seconds`, it may be TooSlow."""
    signal.signal(signal.SIGVTALRM, give_up)
    try:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
            with ndx.Scope(limit="100MB"):
                return summary(eval(source, namespace(xp, A=functools.partial(array, xp))))
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except (Exception, TooSlow) as error:
        return error.with_traceback(None)


@functools.cache
def numpy_has(source):
    """Whether this working call means the same in NumPy."""
    want = outcome(np, source)
    return (
        "ndx" not in source and not isinstance(want, Exception) and same(outcome(ndx, source), want, source)
    )


def same(got, want, source):
    masked = re.match(r"xp\.(\w+)\(.*where=", source)  # NumPy's ufuncs leave the rest uninitialised
    if re.search(UNPREDICTABLE, source) or (masked and isinstance(getattr(np, masked[1], None), np.ufunc)):
        got, want = (result[:2] if isinstance(result, list) else result for result in (got, want))
    return agree(got, want)


@contextlib.contextmanager
def silenced():
    """NumPy's LAPACK wrappers print what they refuse, and a sanitizer reports its `as_strided`."""
    stderr = os.dup(2)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    yield
    os.dup2(stderr, 2)
    os.close(stderr)


def check(plain, source, progress):
    want = None
    is_vast = re.search(r"\d{9}", source)
    if compared := numpy_has(plain) and not re.search(SPOILS_NUMPY, source):
        with progress.excusing(0.03), silenced():
            want = outcome(np, source, 0.01)
        compared = not isinstance(want, MemoryError | TooSlow)
    # With no answer from NumPy, the work may be real: a pass over 2**56 elements needs no memory.
    may_last = is_vast and not compared
    with progress.excusing(0.03, crash=False) if may_last else contextlib.nullcontext():
        got = outcome(ndx, source, 0.005 if may_last else 0)
    assert not isinstance(got, SystemError), repr(got)
    if compared and not (isinstance(got, Exception) and isinstance(want, Exception)):
        fault = f"gives {got!r:.120}, and NumPy {want!r:.120}".replace("\n", "")
        known = any(re.search(call, source) and re.search(text, fault) for call, text in DIFFERENCES)
        assert known or same(got, want, source), fault


def cases_of(calls, rng):
    found = {}
    for call in calls:
        plain, argument = call.source(), call.arguments[call.varied]
        variants = [*integer_variants(argument), *shape_variants(argument, rng)]
        for source in [*map(call.source, variants), *shape_variants(plain, rng)]:
            if source != plain:
                found[source] = functools.partial(check, plain, source)
    return found.items()


def limit_memory():
    """So that a vast allocation fails, and is not filled. The sanitizers need their address space."""
    if not os.environ.get("NDX_SANITIZE"):
        with open("/proc/self/statm") as sizes:
            nbytes = int(sizes.read().split()[0]) * resource.getpagesize() + 2**28
        resource.setrlimit(resource.RLIMIT_AS, (nbytes, nbytes))


def main(*args, **options):
    limit_memory()
    sweep(cases_of, *args, **options)


if __name__ == "__main__":
    main(*sys.argv[1:])
