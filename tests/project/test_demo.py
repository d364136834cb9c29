"""make demo, and python -m ndx."""

import importlib.util
import itertools
import re
import subprocess
import sys

import numpy as np
import pytest

import ndx
from tests.project.rooms import ROOT
from tests.support import DTYPES, sample

# Under a name of its own, as when it is run: `fuse` never follows ndx's own modules.
_spec = importlib.util.spec_from_file_location("demo", importlib.util.find_spec("ndx.__main__").origin)
demo = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(demo)


@pytest.fixture
def run_on(tmp_path, capsys):
    """Runs the demo on an array or on a file's bytes, and gives its status, output and errors."""

    def run(content):
        path = tmp_path / "data.npy"
        path.write_bytes(content) if isinstance(content, bytes) else np.save(path, content)
        return demo.main([str(path)]), *capsys.readouterr()

    return run


def assert_agrees(status, out, err):
    assert (status, err) == (0, "")
    assert out.count("  agree\n") == len(demo.FUNCTIONS)


def test_make_demo_runs_a_script_both_ways_to_one_result():
    recipe = (ROOT / "Makefile").read_text().partition("\ndemo:")[2].partition("\n\n")[0]
    commands = [[sys.executable, *words.split(), "100"] for words in re.findall("/python (.*)", recipe)]
    plain, fused = (subprocess.check_output(each, cwd=ROOT, text=True).splitlines() for each in commands)
    assert commands[1][1:4] == ["-m", "ndx", "run"] and plain[0] == fused[0] and "mean" in plain[0]


def test_runs_as_a_module(tmp_path):
    np.save(tmp_path / "data.npy", sample((300, 200)))
    command = [sys.executable, "-m", "ndx", tmp_path / "data.npy"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert_agrees(done.returncode, done.stdout, done.stderr)


def test_makes_its_own_data(monkeypatch, capsys):
    monkeypatch.setattr(demo, "SAMPLE_SHAPE", (256, 512))
    assert_agrees(demo.main([]), *capsys.readouterr())


@pytest.mark.parametrize("dtype", [*DTYPES, ">i4", ">f8", "longdouble"])
def test_takes_any_dtype_and_shape(run_on, dtype):
    for shape in [(), (1,), (50,), (7, 9), (2, 3, 4, 5)]:
        assert_agrees(*run_on(sample(shape, dtype)))


def test_takes_awkward_values(run_on):
    for data in (np.zeros((4, 4)), np.full((999, 2), 1e300), [[1, np.nan], [np.inf, -np.inf]], [np.nan]):
        assert_agrees(*run_on(data))
    assert_agrees(*run_on(np.asfortranarray(sample((300, 200)))))


def test_takes_a_photograph_and_a_table(run_on):
    datasets = pytest.importorskip("sklearn.datasets")
    assert_agrees(*run_on(datasets.load_sample_image("china.jpg")[:200]))
    assert_agrees(*run_on(datasets.load_breast_cancer().data))


def test_peak_memory_counts_both_libraries():
    x = sample((1024, 1024))
    for _ in range(2):  # the second time, ndx's buffer comes from its cache
        assert demo.peak_bytes(demo.gelu, x) >= 2 * x.nbytes
        assert x.nbytes <= demo.peak_bytes(ndx.fuse(demo.gelu), x) < 1.2 * x.nbytes


def test_a_wrong_result_fails(run_on, monkeypatch):
    calls = itertools.count()
    monkeypatch.setattr(demo, "FUNCTIONS", [lambda x: x + 1e-6 * next(calls), demo.gelu])
    status, out, _ = run_on(sample(10))
    assert (status, out.count("DIFFER"), out.count("agree")) == (1, 1, 1)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not a .npy file"),
        (b"1,2,3\n4,5,6\n", "not a .npy file"),
        (b"\x93NUMPY\x01\x00\x06\x00{'a':(", "damaged"),
        (np.array(["a", "b"]), "holds <U1, not numbers"),
        (np.zeros(3, "i4,f4"), "not numbers"),
        (np.array([{}, 1], object), "not an array of numbers"),
        (np.zeros((3, 0)), "no elements"),
    ],
)
def test_a_bad_file_is_refused_with_the_reason(run_on, content, reason):
    status, out, err = run_on(content)
    assert (status, out) == (2, "")
    assert reason in err and "data.npy" in err


def test_a_cut_or_missing_file_is_refused(run_on, tmp_path, capsys):
    np.save(tmp_path / "whole.npy", np.ones(100))
    status, _, err = run_on((tmp_path / "whole.npy").read_bytes()[:-8])
    assert status == 2 and "damaged" in err
    assert demo.main([str(tmp_path / "absent.npy")]) == demo.main([str(tmp_path)]) == 2
    assert "No such file" in capsys.readouterr().err
