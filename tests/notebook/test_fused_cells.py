"""%ndx on, %%ndx profile and %%ndx check."""

import re
import sys
import warnings

import numpy as np
import pytest

import ndx


@pytest.fixture
def run(shell):
    def run(*cells):
        for cell in cells:
            result = shell.run_cell(cell, store_history=True)
        return result

    run("import asyncio, numpy as np\nx = np.linspace(0, 1, 100_000)").raise_error()
    return run


@pytest.fixture
def sines(run):
    """How many times a cell has the engine take a sine."""

    def sines(cell):
        with ndx.profile() as profile:
            run(cell).raise_error()
        return sum(line.fused["sin"] for line in profile.lines)

    return sines


def test_cells_fuse_from_on_to_off(run, sines, capsys):
    for state, count in ("on", 1), ("on", 1), ("off", 0), ("off", 0), ("on", 1):
        run(f"%ndx {state}", "%ndx")
        assert capsys.readouterr().out == f"{state}\n"
        assert sines("y = np.sin(x) * 2") == count
        run("assert type(y) is np.ndarray and y.flags.owndata").raise_error()


@pytest.mark.parametrize(
    ("cell", "count"),
    [
        ("np.sin(x) + 1", 1),
        ("earlier(x) + later(x) + own_module.wave(x)", 3),
        ("list(map(later, [x]))", 1),
        ("for _ in range(3): y = np.sin(x)", 3),
        ("await asyncio.sleep(0)\ny = np.sin(await asyncio.sleep(0, x))", 1),
        ("%time np.sin(x) + later(x)", 2),
        ("%time y = later(x)", 1),
        ("%%time\ndef timed(v): return np.sin(v)\ny = timed(x)\ntimed(y)", 2),
        ("%timeit -n 2 -r 2 later(x)", 4),
        ("%%timeit -n 2 -r 1 z = x + 1\ny = np.sin(z)\ny * 2", 2),
        ("%%capture\nnp.sin(x)", 1),
        ("%%ndx_scope\nnp.sin(x)", 1),
    ],
)
def test_what_fuses_when_on_does_not_when_off(run, sines, tmp_path, monkeypatch, cell, count):
    (tmp_path / "own_module.py").write_text("import numpy as np\ndef wave(v): return np.sin(v)")
    monkeypatch.syspath_prepend(tmp_path)
    run("import own_module\ndef earlier(v): return np.sin(v)", "%ndx on", "def later(v): return np.sin(v)")
    del sys.modules["own_module"]
    assert sines(cell) == count
    run("%ndx off")
    assert sines(cell) == 0


def test_timeit_computes_what_it_does_not_use(run):
    run("%ndx on")
    with ndx.profile() as profile:
        run("%timeit -n 3 -r 1 y = np.sin(x) * x + 1")
    assert sum(line.passes.total() for line in profile.lines) == 3


CELLS = [
    "y = x * 2 + 1\ny",
    "type(y), y.base, _ is y",
    "y * 2;",
    "'a string'",
    "for k in range(2): k + 1",
    "from __future__ import annotations",
    "def f(v: absent):\n    'Text.'\n    return v * 2 + np.ones(3)\nf.__annotations__, f.__doc__",
    "f(x)",
    "y = x + 1\ny[10**6]",
    "await asyncio.sleep(0, 5) + 1",
    "%time (x * 2).max()",
    "return 1",
    "x = (",
    "print(x is 1)",
    "sorted(name for name in dir() if name[0] != '_')",
]


def test_what_is_displayed_is_the_same(run, shell, capsys):
    def displayed(state):
        run("k = None", f"%ndx {state}")
        shell.compile.reset_compiler_flags()
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            run(*CELLS)
        text = re.sub(r"(In|Out)\[\d+\]|(CPU times|Wall time).*", "", "".join(capsys.readouterr()))
        return text, [str(each.message) for each in warned if each.category is SyntaxWarning]

    plain = displayed("off")
    assert displayed("on") == plain
    assert "could not be broadcast" in plain[0] and plain[1]


def test_a_cell_is_profiled_by_its_own_lines(run, shell, capsys):
    cell = run("%%ndx profile\ny = np.sin(x) + 1\nfloat(y[0])").execution_count
    out = capsys.readouterr().out
    assert f"In[{cell}]:2  y = np.sin(x) + 1\n" in out and "fused: sin, add" in out and "1.0\n" in out
    run("%ndx")
    assert capsys.readouterr().out == "off\n" and type(shell.user_ns["y"]) is np.ndarray


def test_a_cell_is_checked(run, capsys):
    run("%ndx on", "%%ndx check\ny = np.sin(x) + 1", "%ndx")
    assert (
        capsys.readouterr().out == "ndx check: NumPy repeated 2 fused operations on 1 line, and agrees\non\n"
    )


@pytest.mark.parametrize("cell", ["%ndx maybe", "%ndx profile", "%%ndx\n1", "%%ndx on\n1"])
def test_a_wrong_word_is_explained(run, cell):
    assert re.search("invalid choice|required", str(run(cell).error_in_exec))
