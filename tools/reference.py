"""Writes docs/reference.md from the package's signatures and docstrings: `python -m tools.reference`."""

import inspect
import operator
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from types import FunctionType, MethodDescriptorType, ModuleType
from typing import Any

import ndx
from ndx._interop import bridged, shared
from ndx._ops.distributions import Distributions

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
MODULES = ["linalg", "fft", "special", "random", "sparse", "engines", "lib", "lib.stride_tricks"]
CLASSES = [
    "NDArray",
    "Scope",
    "Collector",
    "NDList",
    "NDIndex",
    "NDArrayIndexer",
    "GradientCollector",
    "custom_vjp",
    "ufunc",
    "random.Generator",
]
SAID_ELSEWHERE = {"NDList": set(dir(list)), "random.Generator": set(dir(Distributions))}

INTRODUCTION = """# Reference

Every public name, with the first paragraph of its docstring; `help(name)` has the rest. A function of
the type `ndx.ufunc`, such as `add` or `exp`, also takes `out=`, `dtype=` and `where=`. A `Generator` also
has the distributions of `ndx.random`. `python -m tools.reference` writes this page.

The `ndx` namespace is the Array API standard 2025.12, with its `linalg` and `fft` extensions;
[coming from NumPy](coming-from-numpy.md) has the conformance suite's result.
"""


def public_names(space: Any) -> list[str]:
    return sorted(name for name in getattr(space, "__all__", dir(space)) if not name.startswith("_"))


def is_made_by_calling(kind: type) -> bool:
    return kind.__module__ != "ndx.lib" and not issubclass(
        kind, BaseException | Enum | tuple | ndx.NDArray | ndx.ufunc
    )


def parameters(member: Any, is_method: bool) -> str:
    if isinstance(member, ndx._core.ufunc):
        return ["(x)", "(x1, x2)", "(condition, x1, x2)"][member.nin - 1]
    if not callable(member) or (isinstance(member, type) and not is_made_by_calling(member)):
        return ""
    try:
        found = list(inspect.signature(member).parameters.values())[is_method:]
    except ValueError:
        return "(...)"
    plain = (type(None), bool, int, float, str, tuple)
    shown = [
        p.replace(
            annotation=p.empty, default=p.default if p.default is p.empty or type(p.default) in plain else ...
        )
        for p in found
    ]
    return str(inspect.Signature(shown)).replace("Ellipsis", "...")


def takes_self(space: Any, name: str) -> bool:
    if not isinstance(space, type):
        return False
    unbound = (FunctionType, MethodDescriptorType, ndx._core.Gate)
    return isinstance(inspect.getattr_static(space, name), unbound)


def escaped(cell: str) -> str:
    return cell.replace("|", "\\|")


def is_numpys(member: Any) -> bool:
    return str(getattr(member, "__module__", "")).startswith("numpy")


def section(title: str, space: Any, skipped: set[str]) -> Iterator[str]:
    yield f"\n## {title}\n\n| Name | Meaning |\n|---|---|"
    others = []
    for name in public_names(space):
        member = getattr(space, name)
        if name in skipped or isinstance(member, ModuleType):
            continue
        if is_numpys(member) or isinstance(member, str | int | float | None):
            others.append(f"`{name}`")
            continue
        summary = " ".join((inspect.getdoc(member) or "").split("\n\n")[0].split())
        cells = f"`{name}{parameters(member, takes_self(space, name))}`", summary
        yield f"| {' | '.join(map(escaped, cells))} |"
    if others:
        yield f"\nAlso: {', '.join(others)}."


def listing(title: str, meaning: str, names: list[str]) -> str:
    return f"\n## {title}\n\n{meaning}\n\n" + ", ".join(f"`{name}`" for name in sorted(names))


def page() -> str:
    lines = [INTRODUCTION.rstrip(), *section("ndx", ndx, {*bridged.__all__, *shared.__all__})]
    lines.append(
        listing(
            "Over the bridge",
            "These call NumPy on views of their arguments and adopt the result. They have no gradient.",
            bridged.__all__,
        )
    )
    lines.append(listing("NumPy's own", "These are NumPy's objects themselves.", shared.__all__))
    for name in MODULES + CLASSES:
        lines += section(f"ndx.{name}", operator.attrgetter(name)(ndx), SAID_ELSEWHERE.get(name, set()))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
