from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from . import NDArray

def adapter_base() -> type[NDArray]: ...
def share_tensors_with(share: Callable[[Any], Any], /) -> None: ...
def bridge(
    errstate: ContextVar[Any],
    ignoring: Any,
    adopt: Callable[..., Any],
    otherwise: Callable[..., Any],
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    /,
) -> Any: ...
