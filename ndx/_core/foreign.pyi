from collections.abc import Callable
from typing import Any

from . import NDArray

def adapter_base() -> type[NDArray]: ...
def share_tensors_with(share: Callable[[Any], Any], /) -> None: ...
