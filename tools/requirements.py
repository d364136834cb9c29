"""Prints the requirements of the build and of one extra: `python -m tools.requirements test`."""

import sys
import tomllib
from pathlib import Path


def requirements(extra: str) -> list[str]:
    settings = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
    extras = {"build": [], **settings["project"]["optional-dependencies"]}
    if extra not in extras:
        raise SystemExit(f"there is no extra {extra!r}; the extras are {', '.join(extras)}")
    return [*settings["build-system"]["requires"], *extras[extra]]


if __name__ == "__main__":
    print(*requirements(sys.argv[1]), sep="\n")
