"""Builds one `.pyx` file in the current folder. `compiler.py` runs this as a script."""

import json
import sys
from typing import Any


def build(name: str, source: str, simd: str, include: list[str], kernels: str) -> None:
    from Cython.Build import cythonize
    from Cython.Compiler.Errors import CompileError
    from setuptools import Distribution, Extension
    from setuptools.command.build_ext import build_ext
    from setuptools.errors import BaseError, CCompilerError

    sys.path.append(kernels)
    from minigrad_kernels import toolchain

    class WithOurFlags(build_ext):
        def build_extension(self, extension: Any) -> None:
            openmp = toolchain.openmp(self.compiler)
            vectors = toolchain.instruction_sets(self.compiler).get(simd, [])
            compiling, linking = openmp or ([], [])
            extension.extra_compile_args[:0] = [
                *toolchain.optimise(self.compiler),
                *vectors,
                *compiling,
            ]
            extension.extra_link_args[:0] = linking
            super().build_extension(extension)
            if not openmp:
                print("warning: this compiler has no OpenMP, so `prange` will run on one thread.")

    macros: Any = [("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
    try:
        extensions = cythonize(
            Extension(name, [source], include_dirs=include, define_macros=macros),
            include_path=include,
            compiler_directives={"language_level": 3, "embedsignature": True},
            annotate=True,
            quiet=True,
        )
    except CompileError:
        sys.exit(1)  # Cython has printed the error
    command = WithOurFlags(Distribution({"ext_modules": extensions}))
    command.build_lib, command.build_temp = ".", "objects"
    command.ensure_finalized()
    try:
        command.run()
    except (BaseError, CCompilerError) as error:
        sys.exit(f"The C compiler failed, or there is none: {error}")


if __name__ == "__main__":
    build(**json.loads(sys.argv[1]))
