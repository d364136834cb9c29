import re

from tools import reference


def test_the_reference_lists_every_public_name():
    def names(page):
        return re.findall(r"(?m)(?:^\| |^|, |: )`(\w+)", page)

    stored = reference.PAGE.read_text(encoding="utf-8")
    assert set(names(reference.page())) <= set(names(stored)), "run python -m tools.reference"
    assert {"matmul", "rfft", "polyfit", "temp_attach", "float32"} <= set(names(stored))
