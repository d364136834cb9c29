"""Fused code beside libraries, NumPy's warnings, and ndx's own arrays, scopes and gradients."""

import collections
import dataclasses
import warnings

import numpy as np
import pytest

import ndx
from tests.fuse.support import N, fused_call, large, observed, on_the_engine
from tests.support import assert_same


def test_a_reduction_needs_no_temporaries():
    def rms_error(a, b):
        return np.sqrt(np.mean((a - b) ** 2))

    a, b = large(), large(1)
    with on_the_engine() as events:
        got = ndx.fuse(rms_error)(a, b=b)
    assert len(events["pass"]) == 1
    assert type(got) is np.float64 and got == pytest.approx(rms_error(a, b), rel=1e-14)


def test_containers_get_numpy_s_objects():
    Pair = collections.namedtuple("Pair", "same total")
    Holder = dataclasses.make_dataclass("Holder", ["value"], frozen=True)
    a = large()
    with observed() as events:
        got = ndx.fuse(lambda v: {"pair": Pair(v, v.sum()), "rest": [Holder(v * 2 + 0)] * 2})(a)
    assert events["fused"] and got["pair"].same is a and type(got["pair"].total) is np.float64
    assert type(got["rest"][0].value) is np.ndarray and np.array_equal(got["rest"][0].value, a * 2)


def test_writes_through_arguments_are_ordered_even_when_they_overlap():
    def program(p, q):
        before = q * 2
        p += 1
        between = q * 2
        np.asarray(p)[:] = 0
        after = q * 2
        np.frombuffer(p)[:] = 3
        return before, between, after

    a, b = large(), large()
    for got, want in zip(fused_call(program, a, a[::-1]), program(b, b[::-1]), strict=True):
        assert np.array_equal(got, want)
    assert np.array_equal(a, b)


class Writer(np.ndarray):
    """Making one writes to `target`."""

    target = None

    def __array_finalize__(self, parent):
        Writer.target += 1

    def __class_getitem__(cls, key):
        Writer.target += 1


@pytest.mark.parametrize(
    "use",
    [lambda a: a.view(Writer), lambda a: max([1], key=Writer), lambda a: Writer[0]],
    ids=["view", "key", "item"],
)
def test_a_class_is_unknown_code(use):
    def program(a):
        before = a * 2 + 1
        use(a)
        return before

    Writer.target = np.ones(N)
    assert (fused_call(program, Writer.target) == 3).all() and (Writer.target == 2).all()


def test_pandas_finds_variables_in_the_frame():
    pd = pytest.importorskip("pandas")

    def select(frame, a):
        limit = a * 0.5 + 0.5  # noqa: F841
        return frame.query("x > @limit"), frame[a * 2 > 3]

    frame, a = pd.DataFrame({"x": large(1)}), large()
    for got, want in zip(fused_call(select, frame, a), select(frame, a), strict=True):
        pd.testing.assert_frame_equal(got, want)


def test_a_function_defined_in_fused_code_is_fused_when_a_library_calls_it():
    def program(a):
        def step(x):
            return x * 2 + 1

        return list(map(step, [a]))

    assert np.array_equal(fused_call(program, large())[0], large() * 2 + 1)


def mixed(a, turns):
    total = 0.0
    for k in range(turns):
        total = total * 0.5 + k
    b = np.exp(a) * np.sin(a) ** 3 + a**1.5 + total
    return b, b.sum(), np.tanh(a).std(), a @ b


@pytest.mark.parametrize("size", [100, 4095, 4096, 16_383, 16_384, N])
def test_bits_do_not_depend_on_earlier_calls(size):
    fused, a, seen = ndx.fuse(mixed), large(size=size), set()
    with on_the_engine():
        for other, calls in [(N, 1), (10, 2000), (N, 3), (9000, 40), (10, 1)]:
            for _ in range(calls):
                fused(np.ones(other), 3)
            seen.add(b"".join(each.tobytes() for each in fused(a, 500)))
    assert len(seen) == 1


def ratio(a, b):
    c = a / b + 1
    return c * 2


def test_errstate_is_obeyed_at_the_line():
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError) as caught:
        ndx.fuse(ratio)(large(), np.zeros(N))
    assert caught.tb.tb_next.tb_lineno == ratio.__code__.co_firstlineno + 1


@pytest.mark.parametrize(
    "options", [{}, {"category": RuntimeWarning}, {"message": "divide by"}, {"module": __name__}], ids=str
)
def test_a_filter_that_makes_numpy_s_warning_an_error_is_obeyed(options):
    with warnings.catch_warnings():
        fused_call(ratio, large(), np.zeros(N))
        warnings.filterwarnings("error", **options)
        with pytest.raises(RuntimeWarning, match="divide by zero encountered in divide"):
            ndx.fuse(ratio)(large(), np.zeros(N))
        with np.errstate(all="ignore"):
            fused_call(ratio, large(), np.zeros(N))
    fused_call(ratio, large(), np.zeros(N))


def test_a_test_that_expects_numpy_s_warning_gets_it():
    with pytest.warns(RuntimeWarning, match="divide by zero") as caught:
        ndx.fuse(ratio)(large(), np.zeros(N))
    assert [each.lineno for each in caught] == [ratio.__code__.co_firstlineno + 1]


@pytest.mark.parametrize("options", [{"category": DeprecationWarning}, {"message": "Mean of empty"}], ids=str)
def test_filters_of_other_warnings_change_nothing(options):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", **options)
        fused_call(ratio, large(), np.zeros(N))


def test_ndx_arrays_come_out_computed():
    a = large()
    own, [other] = ndx.fuse(lambda v: (v + 1, [v * 2]))(ndx.array(a))
    assert not own.is_pending and not other.is_pending
    assert_same(own, a + 1)


def test_an_ndx_array_meets_pending_work_and_later_writes():
    def program(x, a):
        y = x + (a * 2 + 1)
        z = x * a
        a += 1
        return y, z

    a = large()
    y, z = fused_call(program, ndx.ones(N), a.copy())
    assert_same(y, 1 + (a * 2 + 1))
    assert_same(z, a)


def test_numpy_s_results_outlive_a_scope_and_are_not_charged_to_it():
    a = large()
    with ndx.Scope(limit=10_000) as scope:
        result = fused_call(ratio, a, a)
        assert scope.peak_bytes == 0
    assert (result == 4).all()


def test_gradients_pass_through():
    def loss(w):
        return np.sum(w * w * (a * 2 + 1))

    a, w = large(), large(1)
    for gradient in (ndx.grad(ndx.fuse(loss)), ndx.fuse(ndx.grad(loss))):  # whose own rewriter takes over
        np.testing.assert_allclose(np.asarray(gradient(ndx.array(w))), 2 * w * (a * 2 + 1), rtol=1e-15)
