"""HTML views, the magics, completion, and the tour in a real kernel."""

import base64
import inspect
import io
import itertools
import os
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest

import ndx
from ndx._interop.strings import StringArray
from tests.support import DTYPES, LAYOUTS, lay_out, sample

TOUR = Path(__file__).parents[2] / "docs" / "tour.ipynb"
MARKUP = "<b onclick='f()'>\"&amp;$x$</b>"


def parsed(obj):
    """The view as a tree, which also shows that it is well formed."""
    return ET.fromstring(re.sub(r"(<img [^>]*)>", r"\1/>", obj._repr_html_()))


def words(obj):
    return " ".join(parsed(obj).itertext())


def picture(x):
    image = pytest.importorskip("PIL.Image")
    data = base64.b64decode(parsed(x).find(".//img").get("src").partition(",")[2])
    return np.asarray(image.open(io.BytesIO(data)))


def closed_array():
    x = ndx.ones((3, 4))
    x.close()
    return x


def test_the_view_states_the_facts():
    with ndx.Scope("model"):
        x = ndx.array([[1.5, 2], [3, np.nan]], dtype="float32")
        x.name = "weights"
        shown = words(x)
    for fact in ("weights", "(2, 2)", "float32", "16 bytes", "scope 'model'", "1.5", "1 NaN or infinite"):
        assert fact in shown
    assert "closed" in words(x) and "'model'" in words(x)


def test_scalars_and_adapters_keep_their_text():
    strings = StringArray(["a", "b"])
    assert ndx.ones(3).sum()._repr_html_() is strings._repr_html_() is None
    strings.close()
    assert strings._repr_html_() is None and "shape" in dict(inspect.getmembers(strings))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_array_has_a_view(dtype):
    shapes = [(), (0,), (3, 0), (1,), (50,), (1, 1), (7, 9), (6, 5, 3), (2, 3, 4, 5), (300, 200)]
    for shape, layout in zip(shapes, itertools.cycle(LAYOUTS), strict=False):
        x, _ = lay_out(sample(shape, dtype), layout if all(shape) else "c")
        assert f"shape {x.shape} · {dtype}" in words(x)
        assert (parsed(x).find(".//img") is not None) == (x.ndim > 1 and x.size > 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pair", [(0, 0), (np.nan, np.nan), (np.inf, 1), (-1.7e308, 1.7e308), (0, 5e-324)])
def test_extreme_values_have_a_view(pair):
    assert "4 values" in words(ndx.array([pair, pair], dtype="float64"))


@pytest.mark.parametrize("shape", [(10**12,), (10**6, 10**6), (10**5, 10**5, 3), (2,) * 32, (9,) * 12])
def test_the_view_of_a_huge_array_is_small(shape):
    x = ndx.broadcast_to(ndx.array(1.0), shape)
    assert "sampled" in words(x) and len(x._repr_html_()) < 20_000


def test_looking_computes_only_a_sample():
    with ndx.Scope() as scope:
        t = ndx.linspace(0, 1, 5000)
        x = ndx.sin(t[:, None] * t)
        assert "pending" in words(x)
        assert x.is_pending and scope.peak_bytes < 10**6


def test_the_heat_map_follows_the_values():
    pixels = picture(ndx.array([[-2, 0, 2], [2, np.nan, -2]]))
    assert pixels.shape == (2, 3, 4)
    assert pixels[0, 0, 2] > pixels[0, 0, 0] and pixels[0, 2, 0] > pixels[0, 2, 2]  # blue, then red
    assert (pixels[0, 0] == pixels[1, 2]).all()
    assert pixels[..., 3].tolist() == [[255, 255, 255], [255, 0, 255]]
    photograph = sample((20, 30, 3), "uint8")
    np.testing.assert_array_equal(picture(ndx.array(photograph)), photograph)


def test_the_histogram_counts():
    html = ndx.array([0, 0, 0, 0, 2, 2, 3])._repr_html_()
    assert re.findall(r"flex:1;[^>]*height:(\d+)px", html) == ["96", "0", "48", "24"]


def test_names_are_escaped():
    with ndx.Scope(MARKUP):
        x = ndx.array([1, 2])
        x.name = MARKUP
        views = [parsed(x), parsed(ndx.report())]
    for view in (*views, parsed(x)):
        assert view.find(".//b") is None and MARKUP in "".join(view.itertext())


def test_a_spent_budget_leaves_the_text():
    x = ndx.array(sample((300, 300)))
    with ndx.Scope(limit=0):
        assert x._repr_html_() is None


def test_a_report_is_a_table_of_the_moment_it_was_made():
    with ndx.Scope("model", limit="1MB") as scope:
        x = ndx.array(np.ones(2000))
        report = scope.report()
    rows = [["".join(cell.itertext()) for cell in row] for row in parsed(report).iter("tr")]
    assert rows[1][0].startswith("scope 'model'") and rows[1][1:5] == ["1", "16 kB", "16 kB", "1 MB"]
    assert rows[2][:3] == [f"float64 array of shape {x.shape}", "", "16 kB"]
    assert repr(report) == str(report) and "cached for reuse" in words(ndx.report())


def test_the_diagram_draws_each_step_and_edge():
    x = ndx.array(sample((500, 400)))
    y = ndx.exp(x) * x + 2
    view = parsed(ndx.explain(y))
    assert [node.text for node in view.iter("text")] == [
        *("load A, 1.6 MB", "exp", "multiply", "add(·, 2)", "store → B, 1.6 MB")
    ]
    assert len(view.findall(".//path")) == 5 and y.is_pending
    assert "nothing is pending" in words(ndx.explain(x))
    assert "store" in words(ndx.explain(ndx.full(10**6, 3.0)))


def test_no_edge_of_a_diagram_crosses_a_node():
    rng = np.random.default_rng(0)
    for _ in range(20):
        values = [ndx.array(sample(100_000, seed=seed)) for seed in range(3)]
        for _ in range(15):
            a, b = rng.integers(len(values), size=2)
            values.append(values[a] * values[b])
        for svg in parsed(ndx.explain(values[-1], values[-2].sum())).iter("svg"):
            nodes = [(int(r.get("x")) + int(r.get("width")) // 2, int(r.get("y"))) for r in svg.iter("rect")]
            assert len(set(nodes)) == len(nodes)
            for path in svg.iter("path"):
                lane, top, bottom = map(int, re.match(r"M(\d+) (\d+)V(\d+)", path.get("d")).groups())
                assert not any(x == lane and top <= y < bottom for x, y in nodes)


def test_inspectors_read_a_closed_array():
    x = closed_array()
    assert {"shape", "dtype", "is_released", "sum"} <= dict(inspect.getmembers(x)).keys()
    assert "T" in dir(ndx.ones(1)) and "T" not in dir(x)


def run(shell, cell):
    return shell.run_cell(cell, store_history=True).error_in_exec


def test_the_cell_magic_frees_what_out_still_names(shell, capsys):
    assert run(shell, "%%ndx_scope\nx = ndx.arange(10**6) * 2\nndx.wait(x)\nx") is None
    assert "1999998" in capsys.readouterr().out
    ((number, output),) = shell.user_ns["Out"].items()
    assert output is shell.user_ns["x"]
    with pytest.raises(ndx.ClosedError, match=rf"ndx_scope.*In\[{number}\]"):
        output.sum()


@pytest.mark.parametrize(("ending", "shown"), [(";", False), (" ;  # quiet\n\n", False), ("  # loud;", True)])
def test_a_semicolon_silences_the_cell_magic(shell, capsys, ending, shown):
    assert run(shell, "%%ndx_scope\nran = []\nran.append(1) or 6 * 7" + ending) is None
    assert ("42" in capsys.readouterr().out) == shown and shell.user_ns["ran"] == [1]


def test_the_cell_magic_keeps_what_it_is_told_to(shell):
    cell = "%%ndx_scope --keep y --keep z w\nx = ndx.ones(10**6)\ny = x + 1\nz = {'a': [x * 3]}\nw = 4"
    assert run(shell, cell) is None
    x, y, z = (shell.user_ns[name] for name in "xyz")
    assert x.is_released and (y.sum(), z["a"][0].sum()) == (2e6, 3e6)


def test_an_error_ends_the_cell_and_its_scope(shell):
    cell = "%%ndx_scope --limit 1MB --keep y z\nx = ndx.ones(9)\ny = x + 1\nndx.wait(ndx.ones(10**6))\nz = 1"
    assert isinstance(run(shell, cell), ndx.BudgetError)
    assert shell.user_ns["x"].is_released and shell.user_ns["y"].sum() == 18
    assert isinstance(run(shell, "%%ndx_scope\nx = ("), SyntaxError)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--limit lots", "512MB"),
        ("--keep", "at least one"),
        ("--keep a.b", "not the name"),
        ("--keep absent", "no such variable"),
        ("--fast", "unrecognized"),
        ("--limit '2", "quotation"),
    ],
)
def test_bad_options_are_explained(shell, options, reason):
    assert reason in str(run(shell, f"%%ndx_scope {options}\npass"))


def test_the_line_magic_reports(shell):
    run(shell, "x = ndx.ones(10**7); ndx.wait(x); x.name = 'big'")
    assert "'big'" in shell.run_line_magic("ndx_memory", "16")
    assert "'big'" not in shell.run_line_magic("ndx_memory", "0")


def test_ipython_completes_and_inspects_a_closed_array(shell, capsys):
    shell.user_ns["x"] = closed_array()
    for jedi in (False, True):
        shell.Completer.use_jedi = jedi
        with pytest.importorskip("IPython.core.completer").provisionalcompleter():
            assert any(match.text.endswith("shape") for match in shell.Completer.completions("x.", 2))
    for cell in ("x?", "x??", "%whos", "x", "[x]"):
        assert run(shell, cell) is None
    assert "Traceback" not in "".join(capsys.readouterr())


def test_the_tour_runs_in_a_kernel(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    pytest.importorskip("ipykernel")
    notebook = nbformat.read(TOUR, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    environment = {**os.environ, "PYTHONPATH": str(Path(ndx.__file__).resolve().parents[1])}
    nbclient.NotebookClient(notebook, timeout=120).execute(cwd=str(tmp_path), env=environment)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    views = [output.data["text/html"] for output in outputs if "text/html" in output.get("data", {})]
    expected = ["unknown call: numpy.percentile", "heat map", "<svg", "ndx_scope", "closed", "<table"]
    assert all(mark in view for mark, view in zip(expected, views, strict=True))
