"""Where a function cannot be rewritten, or someone is watching, it runs as it is."""

import bdb
import cProfile
import sys
import warnings

import numpy as np
import pytest

import ndx
from ndx._fuse import compiler
from tests.fuse.support import fused_call, large, load, observed, on_the_engine


def runs_as_it_is(function):
    """The warnings of three calls, and the reason that the observer is given."""
    a = large()
    with warnings.catch_warnings(record=True, action="always") as caught, observed() as events:
        warnings.filterwarnings("ignore", ".* encountered")
        for _ in range(3):
            assert np.array_equal(ndx.fuse(function)(a), a * 2 + 1)
    [(code, why)] = events["original"]
    assert code is function.__code__ and not events["fused"]
    assert all(each.filename == __file__ for each in caught)
    return [str(each.message) for each in caught], why


def test_missing_source_warns_once():
    [warning], why = runs_as_it_is(eval("lambda a: a * 2 + 1"))
    assert why == "its source is not available"
    assert warning == f"ndx.fuse runs <lambda> as it is, because {why}"


@pytest.mark.parametrize(
    "now", ["def f(a):\n    return a * 3 + 1\n", "\ndef f(a):\n    return a * 2 + 1\n", "def (", ""]
)
def test_changed_source_warns_once(now, tmp_path):
    module = load(tmp_path, "def f(a):\n    return a * 2 + 1\n")
    (tmp_path / "model.py").write_text(now)
    [warning], why = runs_as_it_is(module.f)
    assert why.startswith("its source") and warning.endswith(why)


def test_the_warning_is_never_an_error():
    with warnings.catch_warnings(action="error"):
        assert ndx.fuse(eval("lambda a: a + 1"))(1) == 2


def test_a_signal_handler_s_exception_passes_through_the_rewriter(monkeypatch):
    def handler(*args):
        raise TimeoutError

    monkeypatch.setattr(compiler, "Statements", handler)
    with pytest.raises(TimeoutError):
        ndx.fuse(lambda a: a * 3 + 1)(1)


def test_a_failure_of_the_rewriter_is_not_the_user_s(monkeypatch):
    monkeypatch.setattr(compiler, "Statements", None)
    [_], why = runs_as_it_is(lambda a: a * 2 + 1)
    assert why.startswith("the rewriter failed: TypeError")


@pytest.mark.parametrize("body", ["locals()['a'] * 2 + 1", "eval('a * 2') + 1", "exec('') or a * 2 + 1"])
def test_code_that_reads_its_frame_needs_no_warning(body, tmp_path):
    caught, why = runs_as_it_is(load(tmp_path, f"def f(a): return {body}").f)
    assert not caught and why.startswith("it names")


def test_a_callee_without_source_needs_no_warning():
    def caller(a, callee):
        return callee(a * 2 + 1) - 1

    a = large()
    with warnings.catch_warnings(), observed() as events:
        warnings.filterwarnings("error", "ndx")
        assert np.array_equal(ndx.fuse(caller)(a, eval("lambda a: a + 1")), a * 2 + 1 + 1 - 1)
    assert events["fused"] and len(events["original"]) == 1


def test_source_in_another_encoding_and_with_warnings_of_its_own(tmp_path):
    path = tmp_path / "old.py"
    path.write_bytes(b"# coding: latin-1\r\ndef f(a):\r\n\x0c\treturn '\xe9\\d', a * 2 + 1, a is 1\r\n")
    names = {}
    with warnings.catch_warnings(action="ignore"):
        exec(compile(path.read_bytes(), str(path), "exec"), names)
    with warnings.catch_warnings(record=True, action="default") as caught:
        assert fused_call(names["f"], large())[0] == "é\\d"
    assert not caught


def formula(a, start=lambda: None):
    b = a * 2 + 1
    start()
    c = b * b + 1
    d = c - b
    return d


class Stepper(bdb.Bdb):
    """Steps through `formula`, and looks at its variables."""

    def __init__(self, **options):
        super().__init__(**options)
        self.lines, self.kinds = [], set()

    def user_line(self, frame):
        if frame.f_code.co_name == "formula":
            self.lines.append(frame.f_lineno - frame.f_code.co_firstlineno)
            self.kinds |= {type(value) for name, value in frame.f_locals.items() if name in "abcd"}


BACKENDS = [{}] + [{"backend": "monitoring"}] * (sys.version_info >= (3, 14))


@pytest.mark.parametrize("options", BACKENDS)
def test_a_debugger_steps_through_the_original(options):
    debugger, fused = Stepper(**options), ndx.fuse(formula)
    with on_the_engine():
        fused(large())
    with observed() as events:
        debugger.runcall(fused, large())
    assert debugger.lines == [1, 2, 3, 4, 5] and debugger.kinds == {np.ndarray} and not events["fused"]


@pytest.mark.parametrize("options", BACKENDS)
def test_a_debugger_that_starts_inside_sees_arrays(options):
    debugger, a = Stepper(**options), large()
    try:
        result = fused_call(formula, a, debugger.set_trace)
    finally:
        debugger.set_continue()
    assert set(debugger.lines) >= {3, 4, 5} and debugger.kinds == {np.ndarray}
    assert np.array_equal(result, formula(a))


def test_a_profiler_sees_fused_code_by_its_own_name():
    with cProfile.Profile() as profile:
        fused_call(formula, large())
    assert "formula" in {getattr(entry.code, "co_name", "") for entry in profile.getstats()}


EXCERPTS = {
    "ends in brackets": "def f(a):\n    return (\n        a * 2 + 1\n    )\n",
    "ends in dead code": "def f(a):\n    return a * 2 + 1\n    b = a\n    global c\n",
    "is under a condition": "if np:\n\n    def f(a):\n        return a * 2 + 1\n\nelse:\n    f = None\n",
    "uses an import": "from os import environ\ndef f(a):\n    environ.get('')\n    return a * 2 + 1\n",
}


@pytest.mark.parametrize("name", EXCERPTS)
def test_a_definition_is_found_whether_or_not_its_own_lines_suffice(name, tmp_path):
    assert np.array_equal(fused_call(load(tmp_path, EXCERPTS[name]).f, large()), large() * 2 + 1)
