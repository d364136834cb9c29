"""Every file, folder and heading that the manual or a comment names is there."""

import ast
import functools
import io
import re
import tokenize
from pathlib import Path

import pytest

from tests.project.rooms import ROOT

TOPS = ["benchmarks", "csrc", "docs", "examples", "ndx", "tests", "tools", ".ci"]
FILES = [
    *(path for path in ROOT.iterdir() if path.is_file()),
    *(path for top in TOPS for path in (ROOT / top).rglob("*") if path.is_file()),
]
PAGES = sorted(path for path in FILES if path.suffix == ".md" and path.name != "CHANGELOG.md")

SOURCE = r"[\w./-]*\w\.(?:c|h|def|py|pyi|md|sh|toml|ipynb|svg)(?![\w(]|\.\w)"
FOLDER = rf"(?:{'|'.join(map(re.escape, TOPS))})/(?:\w+/)+|(?<=`)(?:\w+/)+(?=`)"
NAMED = re.compile(rf"(?<![\w./*<>{{}}-])(?:{SOURCE}|{FOLDER})")
# What a build makes, other projects' files, and the reader's own.
ELSEWHERE = re.compile(r"(build|dist|ndx/lib)/.*|(Python|immintrin)\.h|(example|script)\.py")


@functools.cache
def endings():
    """A path may be named by its end: `plan.c`, `engine/tape.h` or `bind/`."""
    whole = {path.relative_to(ROOT).as_posix() for path in FILES}
    whole |= {f"{folder.as_posix()}/" for path in whole for folder in Path(path).parents}
    return {path.split("/", cut)[-1] for path in whole for cut in range(path.count("/") + 1)}


def prose_of(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix in (".c", ".h", ".def"):
        return "\n".join(re.findall(r"/\*.*?\*/|//[^\n]*", text, re.DOTALL))
    if path.suffix in (".py", ".pyi"):
        tokens = tokenize.generate_tokens(io.StringIO(text).readline)
        alone = (node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Expr))
        comments = [token.string for token in tokens if token.type == tokenize.COMMENT]
        return "\n".join(comments + [str(node.value) for node in alone if isinstance(node, ast.Constant)])
    return text


def missing_in(prose):
    names = [name.removeprefix("../").removeprefix("./") for name in NAMED.findall(prose)]
    return [name for name in names if name not in endings() and not ELSEWHERE.fullmatch(name)]


def test_a_missing_path_is_noticed():
    prose = "See csrc/engine/, `ops/`, ops.def and tests/gone.py; `gone/` has gone.c. Take x.c(), and/or a/b."
    assert missing_in(prose) == ["tests/gone.py", "gone/", "gone.c"]


def test_every_named_path_exists():
    sources = [path for path in FILES if path.suffix in (".c", ".h", ".def", ".py", ".pyi", ".sh", ".toml")]
    read = [*PAGES, *sources, ROOT / "Makefile"]
    assert [f"{path.relative_to(ROOT)}: {name}" for path in read for name in missing_in(prose_of(path))] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"
