"""What notebooks, completers and debuggers ask of an array."""

from __future__ import annotations

from .._core import ClosedError, NDArray


def _is_readable(x: NDArray, name: str) -> bool:
    try:
        getattr(x, name)
    except (AttributeError, ClosedError):
        return False
    return True


class DisplayMethods:
    def _repr_html_(self: NDArray) -> str | None:
        """A view for notebooks, or None where the text of `repr` serves better."""
        from .._notebook.array_view import array_html

        if type(self) is not NDArray or self.is_sparse:
            return None
        try:
            return array_html(self)
        except MemoryError:  # such as a spent budget, which must not stop anyone from looking
            return None

    def __dir__(self: NDArray) -> list[str]:
        """Inspectors read all that this lists, so a closed array leaves out what would raise."""
        names = object.__dir__(self)
        return [name for name in names if not self.is_released or _is_readable(self, name)]
