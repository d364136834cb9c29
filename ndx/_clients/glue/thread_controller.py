"""Shows ndx's thread pool to threadpoolctl, so that `threadpool_limits` reaches it."""

import os

import threadpoolctl

import ndx
from ndx import _core


class Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = internal_api = "ndx"
    filename_prefixes = (os.path.basename(_core.__file__).lower(),)
    check_symbols = ("PyInit__core",)

    def set_additional_attributes(self) -> None:
        if os.path.realpath(self.filepath) != os.path.realpath(_core.__file__):
            self.dynlib = None  # another package's `_core`: with no symbols to show, it is passed over

    def get_num_threads(self) -> int:
        return ndx.get_num_threads()

    def set_num_threads(self, num_threads: int) -> None:
        ndx.set_num_threads(max(1, min(num_threads, 96)))

    def get_version(self) -> str:
        return ndx.__version__


threadpoolctl.register(Controller)
