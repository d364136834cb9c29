"""The names that docs/coming-from-djl.md promises."""

import functools
import inspect
import pathlib
import re

import pytest

import ndx

PAGE = (pathlib.Path(__file__).parents[2] / "docs" / "coming-from-djl.md").read_text()
ROOTS = {
    "ndx": ndx,
    "x": ndx.NDArray,
    "manager": ndx.Manager,
    "scope": ndx.Scope,
    "arrays": ndx.NDList,
    "collector": ndx.Collector,
}
ROWS = "\n".join(line for line in PAGE.splitlines() if line.startswith("|"))
NAMES = sorted(set(re.findall(rf"(?<![\w.])(?:{'|'.join(ROOTS)})(?:\.\w+)+", ROWS)))


def test_every_name_in_the_tables_exists():
    def exists(name):
        root, *path = name.split(".")
        return functools.reduce(lambda owner, part: getattr(owner, part, None), path, ROOTS[root]) is not None

    assert len(NAMES) > 80
    assert [name for name in NAMES if not exists(name)] == []


@pytest.mark.parametrize("name", ["attach", "temp_attach", "return_resource"])
def test_a_manager_may_be_passed_by_keyword(name):
    x, manager = ndx.zeros(2), ndx.Manager()
    getattr(x, name)(manager=manager)
    assert x.manager is manager
    assert "manager" in inspect.signature(getattr(x, name)).parameters


def test_other_arguments_may_be_passed_by_keyword():
    x, manager = ndx.zeros(2), ndx.Manager()
    x.intern(other=ndx.ones(3))
    assert x.to_device(device="cpu") is manager.from_(x, dtype="float64") is x
    narrow = manager.from_(x, dtype="float32")
    assert (narrow.tolist(), narrow.dtype, narrow.manager) == ([1, 1, 1], "float32", manager)
