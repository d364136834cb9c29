"""Names for places and callables, as their user would write them."""

import os
import sys
from collections import Counter
from collections.abc import Iterable
from types import MethodType, ModuleType
from typing import Any


def file_name(filename: str) -> str:
    """`In[3]` for a notebook's cell, and a path from the working folder for a file under it."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell and (cell := shell.compile.format_code_name(filename)):
        return str(cell[1])
    try:
        return filename.removeprefix(os.path.join(os.getcwd(), ""))
    except OSError:  # the program has removed it
        return filename


def short_names(filenames: Iterable[str]) -> dict[str, str]:
    """Each file's name, without its folder unless another has the same."""
    names = {each: file_name(each) for each in filenames}
    counts = Counter(map(os.path.basename, names.values()))
    bases = {name: base for name in names.values() if counts[base := os.path.basename(name)] == 1}
    return {each: bases.get(name, name) for each, name in names.items()}


def public_name(module: str | None, qualname: str) -> str:
    """`scipy.ndimage.label` for what `scipy.ndimage._measurements` defines."""
    if module in (None, "builtins", "__main__"):
        return qualname
    head, parts = qualname.partition(".")[0], str(module).split(".")

    def found_in(name: str) -> object:
        home = sys.modules.get(name)
        return vars(home).get(head) if type(home) is ModuleType else None

    thing = found_in(str(module))
    homes = (".".join(parts[:n]) for n in range(1, len(parts)))
    home = next((each for each in homes if thing is not None and found_in(each) is thing), module)
    return f"{home}.{qualname}"


def _text_of(thing: Any, attribute: str) -> str | None:
    """Never calls the thing's `__getattr__`, which is the program's code."""
    try:
        value = (type if issubclass(type(thing), type) else object).__getattribute__(thing, attribute)
    except AttributeError:
        return None
    return value if type(value) is str else None


def callable_name(thing: Any) -> str:
    """The name of a function, a method or a class, and for any other object that of its class."""
    if type(thing) is MethodType:
        thing = thing.__func__
    if name := _text_of(thing, "__qualname__") or _text_of(thing, "__name__"):
        return public_name(_text_of(thing, "__module__"), name)
    return callable_name(type(thing))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
