"""The scripts in examples/, run small."""

import runpy

import numpy as np
import pytest
import scipy.ndimage

import ndx
from tests.project.rooms import ROOT


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def test_the_fit_finds_the_rates_within_its_error_bars(capsys):
    script = example("fit_ode")
    values, errors = script["main"](50)
    assert (abs(values - script["TRUE"]) < 3 * errors).all() and (errors < 0.1 * values).all()
    assert capsys.readouterr().out.count("+-") == 3


def test_the_flow_is_numpys_and_is_drawn(tmp_path, monkeypatch):
    image = pytest.importorskip("matplotlib.image")
    fused = example("flow")["main"](tmp_path / "flow.png", "96", "0.2")
    monkeypatch.setattr(ndx, "fuse", lambda each: each)
    plain = example("flow")
    np.testing.assert_allclose(fused, plain["main"](tmp_path / "plain.png", 96, 0.2), atol=1e-9)
    assert abs(fused - plain["Fluid"](96).vorticity).max() > 1 and abs(fused.sum()) < 1e-8
    assert image.imread(tmp_path / "flow.png").shape == (96, 96, 4)


def test_the_edges_of_an_image_larger_than_the_budget(tmp_path, capsys):
    script, source, target = example("large_image"), tmp_path / "image.npy", tmp_path / "edges.npy"
    script["make_rings"](source, 1000)
    assert script["main"](source, target, "1MB") <= 1e6 < source.stat().st_size
    grey = np.load(source) @ [0.299, 0.587, 0.114]
    want = np.hypot(scipy.ndimage.sobel(grey, 0), scipy.ndimage.sobel(grey, 1))[1:-1, 1:-1] / 4
    assert abs(np.load(target) - want).max() <= 1.001 and want.max() > 100
    assert "] 100%" in capsys.readouterr().err
