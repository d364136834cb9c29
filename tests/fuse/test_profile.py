"""ndx.profile: what it records of real code, and what it says of given figures."""

import threading
import xml.etree.ElementTree as ET
from collections import Counter

import numpy as np
import pytest

import ndx
from ndx._core import engine
from ndx._core import fuse as core
from ndx._fuse.findings import Line, findings_of
from tests.support import sample


def profiled(function, *args):
    """The profile of a call, and its lines by their distance from the function's first."""
    with ndx.profile() as profile:
        ndx.fuse(function)(*args)
    first = function.__code__.co_firstlineno
    return profile, {line.number - first: line for line in profile.lines if line.filename == __file__}


def test_each_line_has_what_fused_and_what_ended_its_pass():
    ndimage = pytest.importorskip("scipy.ndimage")

    def segment(image):
        weight = np.exp(-image * image)
        labels, _ = ndimage.label(image > 1)
        ordered = np.sort(weight * 2 + 1)
        wide = image.astype(np.longdouble) + 1
        return (ordered + 1).sum(), labels, wide

    profile, lines = profiled(segment, sample((400, 400)))
    assert lines[1].fused == {"negative": 1, "multiply": 1, "exp": 1} and not lines[1].passes
    assert lines[2].passes == {"unknown call: scipy.ndimage.label": 1} and lines[2].pass_seconds > 0
    assert lines[3].passes == {"NumPy call: numpy.sort": 1}
    assert lines[4].declined["add"] == 1
    assert lines[5].passes == {"value needed": 1}
    text = str(profile)
    assert "pass ended by: unknown call: scipy.ndimage.label\n" in text and text == repr(profile)
    assert f"test_profile.py:{lines[1].number}  weight = np.exp(-image * image)\n" in text


def test_a_pass_that_runs_as_a_frame_ends_is_counted():
    def rows(image):
        z = image - 1
        weight = np.exp(z)
        np.percentile(image[0], 90)
        score = weight * z
        return np.sqrt(np.mean(score, axis=1))

    before = engine.tune("orphan_bytes", 2**16)
    try:
        _, lines = profiled(lambda image: [rows(image)], sample((1500, 1500)))
    finally:
        engine.tune("orphan_bytes", before)
    assert lines[0].passes == {"stored": 1} and lines[0].pass_seconds > 0


def test_a_function_that_runs_as_it_is_has_its_reason():
    def peek(x):
        return locals()

    profile, _ = profiled(lambda x: peek(np.exp(x)), sample(100_000))
    place = f"peek (test_profile.py:{peek.__code__.co_firstlineno})"
    assert "\nNot rewritten\n" in str(profile) and f"{place}\n      it names `locals`" in str(profile)


def test_time_goes_to_the_programs_own_line_and_names_the_library():
    def wait(event):
        event.wait(0.01)

    with ndx.profile() as profile:
        while not any(line.inside for line in profile.lines):
            wait(threading.Event())
    (line,) = (line for line in profile.lines if line.function.endswith(".wait"))
    assert line.source == "event.wait(0.01)" and not line.is_rewritten
    assert 0 < line.inside["threading.Event.wait"] <= line.seconds <= profile.seconds


def test_other_threads_are_seen_and_tools_nest():
    with ndx.profile() as outer, ndx.check() as check:
        with ndx.profile() as inner:
            (thread := threading.Thread(target=ndx.fuse(lambda: np.exp(np.ones(100_000))))).start()
            thread.join()
        ndx.fuse(np.exp)(np.ones(100_000))
    counts = [sum(line.fused["exp"] for line in each.lines) for each in (inner, outer)]
    assert counts == [1, 2] and check.operations >= 2


def test_an_error_stops_it_and_it_can_go_on():
    profile = ndx.profile()
    for _ in range(2):
        with pytest.raises(RuntimeError, match="already running"), profile:
            ndx.fuse(np.exp)(np.ones(100_000))
            profile.start()
        assert core.get_observer() is None
    assert "2 operations fused into 2 passes" in str(profile)


def advice(*lines, refused=None):
    findings = findings_of(list(lines), refused or {}, 1.0, 0.0)
    return findings.sections.get("What to change", [])


def line(number=1, function="f", filename="/a/model.py", **fields):
    return Line(filename, number, function, **{"is_rewritten": True, "sampled_seconds": 0.4} | fields)


def ended(reason, number=1, **fields):
    fields = {"fused": Counter(["add"]), **fields}
    return line(number, passes=Counter([reason]), pass_seconds=0.4, **fields)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([line(inside={"numpy.sort": 0.4})], "NumPy runs numpy.sort itself"),
        ([line(inside={"skimage.gaussian": 0.4})], "skimage.gaussian. If it is written in NumPy"),
        ([line(declined=Counter(["add"]))], "NumPy did the work of add"),
        ([line()], "write it on whole arrays"),
        ([line(is_rewritten=False, inside={"numpy.ones": 0.2})], "f ran as it is"),
        ([line(function="<module>", is_rewritten=False)], "python -m ndx run"),
        ([ended("unknown call: print")], "what print reads"),
        ([ended("unknown type: pandas.Series")], "Using pandas.Series"),
        ([ended("stored"), ended("stored", 2)], "local variables"),
        ([ended("stored", n, function="<module>") for n in (1, 2)], "Put these steps in a function"),
    ],
)
def test_advice_fits_the_cause(lines, words):
    ((places, said),) = advice(*lines)
    assert words in said and places in ("model.py:1 (40%)", "model.py:1, model.py:2 (80%)")


def test_advice_is_by_weight_and_only_where_it_matters():
    assert advice(ended("write"), ended("stored", 2), line(3, sampled_seconds=0.01)) == []
    assert advice(ended("stored"), ended("stored", 2, fused=Counter())) == []
    pieces = advice(line(sampled_seconds=0.1), line(2, "g"), refused={("/a/model.py", 2, "g"): "why"})
    assert [places for places, _ in pieces] == ["model.py:2 (40%)", "model.py:1 (10%)"]
    assert "g was not rewritten" in pieces[0][1]


def test_a_long_profile_keeps_its_heaviest_lines_and_tells_files_apart():
    lines = [line(n, sampled_seconds=n, fused=Counter(["add"])) for n in range(1, 100)]
    findings = findings_of([*lines, line(filename="/b/model.py", sampled_seconds=999)], {}, 1.0, 0.0)
    assert [row.place for row in findings.rows[::24]] == ["/a/model.py:76", "/b/model.py:1"]
    assert findings.left_out.startswith("75 other lines")


def test_source_is_shown_as_text():
    profile, _ = profiled(lambda x: np.exp(x) if "<b>&$" else 0, sample(100_000))
    assert '"<b>&$"' in "".join(ET.fromstring(profile._repr_html_()).itertext())
    assert "\x1b" not in str(findings_of([line(source="x  # \x1b[2J")], {}, 1.0, 0.0))
