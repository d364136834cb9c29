"""Builds the extension module. `python setup.py build_ext -i` rebuilds what changed, in place."""

import sys
import sysconfig
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

sys.path.insert(0, str(Path(__file__).parent))
from tools import compiler


class BuildCore(build_ext):
    def build_extension(self, ext: Extension) -> None:
        includes = [sysconfig.get_path("include"), sysconfig.get_path("platinclude"), numpy.get_include()]
        try:
            compiler.build(Path(self.get_ext_fullpath(ext.name)), includes)
        except compiler.BuildError as error:
            raise CompileError(str(error)) from None


setup(ext_modules=[Extension("ndx._core", sources=[])], cmdclass={"build_ext": BuildCore})
