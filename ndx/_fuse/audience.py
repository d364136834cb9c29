"""Reads the filters of warnings. The engine is silent about floating-point errors, which changes only what is
printed, unless a filter makes NumPy's warning an error, or asks for each one as `pytest.warns` does. Then the
work is left to NumPy.
"""

import functools
from typing import Any

import numpy as np

_ERRORS = {"divide": "divide by zero", "over": "overflow", "invalid": "invalid value"}
_ASKING = frozenset({"error", "always", "all"})
_PLACES = [*(each.__name__ for each in vars(np).values() if type(each) is np.ufunc), "cast", "dot", "reduce"]


@functools.lru_cache(maxsize=64)
def _asks_for(filters: tuple[Any, ...], words: str) -> bool:
    messages = {f"{words} encountered in {place}" for place in _PLACES}
    for action, pattern, category, module, line in filters:
        if issubclass(RuntimeWarning, category):
            matched = (
                set(filter(getattr(pattern, "match", None) or pattern.__eq__, messages))
                if pattern
                else messages
            )
            if matched and action in _ASKING:
                return True
            if not module and not line:  # or else it may not be about the code at hand
                messages = messages - matched
    return False


def listens(filters: tuple[Any, ...]) -> bool | None:
    """Whether they ask for a warning that NumPy would give now. None if they ask for none at any time."""
    asked = [error for error, words in _ERRORS.items() if _asks_for(filters, words)]
    modes: Any = np.geterr()
    return any(modes[error] != "ignore" for error in asked) if asked else None
