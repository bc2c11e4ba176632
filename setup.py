"""Builds the kernels: each family once per instruction set and number type.

Without OpenMP they are built for one thread, and without a compiler not at all, in which case
minigrad runs on their Python twins. MINIGRAD_BUILD=strict makes either of those an error.
MINIGRAD_BUILD_SIMD=avx2 (or baseline, or avx512) leaves out the other optional instruction sets.
"""

import hashlib
import os
import re
import runpy
import shutil
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, find_namespace_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

PACKAGE = "minigrad_kernels"
SOURCE = Path("kernels", PACKAGE)
GENERATED = Path("build", "kernels")  # kept between builds, so that only what changed is redone
JOBS = min(8, os.cpu_count() or 1)
toolchain = runpy.run_path(str(SOURCE / "toolchain.py"))

SUPPORT = ("_machine", "_memory", "_shared")  # built once; _shared is Cython's own runtime code
FAMILIES = sorted(path.stem for path in SOURCE.glob("_*.pyx") if path.stem not in SUPPORT)
FOR_INTEGERS = ("_conv", "_gather", "_matmul", "_pool", "_reduce", "_scan", "_window")
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,  # each kernel checks its arguments once, before its loops
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "auto_pickle": False,
}


def translate(dtype, names):
    """Turn .pyx files into C. The floats share theirs; int64 needs its own, for the type checks."""
    from Cython.Build import cythonize

    folder = GENERATED / dtype / PACKAGE
    folder.mkdir(parents=True, exist_ok=True)
    for path in (SOURCE / "__init__.py", *SOURCE.glob("*.pyx"), *SOURCE.glob("*.px[di]")):
        text = path.read_text(encoding="utf-8")
        if dtype == "int64":
            text = text.replace("ctypedef double", "ctypedef int64_t")
        copy = folder / path.name
        if not copy.exists() or copy.read_text(encoding="utf-8") != text:
            copy.write_text(text, encoding="utf-8")
    cythonize(
        [
            Extension(f"{PACKAGE}.{name}", [str(folder / f"{name}.pyx")])
            if name != "_shared"
            else Extension(f"{PACKAGE}.{name}", [str(folder / f"{name}.c")])
            for name in names
        ],
        include_path=[str(folder.parent)],
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=f"{PACKAGE}._shared",
        nthreads=JOBS,
        quiet=True,
    )
    for name in set(names) & set(FAMILIES):
        # `cdef inline` is only a hint to the C compiler. A tile's size has to reach its loops as a
        # constant, so make the hint an order (simd.h's PRIMITIVE), for our own functions alone.
        path = folder / f"{name}.c"
        text = path.read_text(encoding="utf-8")
        forced, count = re.subn(r"(?m)^static CYTHON_INLINE (.* __pyx_f_)", r"PRIMITIVE \1", text)
        if count:
            path.write_text(forced, encoding="utf-8")
    return folder


class BuildKernels(build_ext):
    def build_extensions(self):
        try:
            self.extensions[:] = self.planned()
        except NoCompiler as reason:
            self.fall_back(f"{reason}, so minigrad will run on its slow Python twins")
            self.extensions[:] = []
        with ThreadPoolExecutor(JOBS) as pool:
            list(pool.map(self.build_extension, self.extensions))

    def copy_extensions_to_source(self):
        """For an editable install: the folders of the builds are not in a checkout."""
        for extension in self.extensions:
            Path("kernels", *extension.name.split(".")[:-1]).mkdir(parents=True, exist_ok=True)
        super().copy_extensions_to_source()

    def fall_back(self, message):
        if os.environ.get("MINIGRAD_BUILD") == "strict":
            raise SystemExit(f"error: {message}, which MINIGRAD_BUILD=strict forbids")
        self.warn(message)

    def planned(self):
        """The extensions that this compiler can build, each with its source and its flags."""
        import numpy

        if not toolchain["works"](self.compiler):
            raise NoCompiler("no C compiler that can find Python's headers was found")
        openmp = toolchain["openmp"](self.compiler)
        if openmp is None:
            self.fall_back("the compiler has no OpenMP, so the kernels will use one core")
        threaded, linked = openmp or ([], [])
        sets = toolchain["instruction_sets"](self.compiler)
        if only := os.environ.get("MINIGRAD_BUILD_SIMD"):
            sets = {name: sets[name] for name in sets if name in ("baseline", only)}
        floats, integers = (
            translate("float", [*SUPPORT, *FAMILIES]),
            translate("int64", FOR_INTEGERS),
        )

        optimise = toolchain["optimise_vectors"](self.compiler)

        planned = []
        for extension in self.extensions:
            *_, folder, name = extension.name.split(".")
            simd, dtype = ("baseline", "float32") if name in SUPPORT else folder.split("_")
            if simd not in sets:
                continue
            extension.sources = [str((integers if dtype == "int64" else floats) / f"{name}.c")]
            extension.include_dirs = [str(SOURCE), numpy.get_include()]
            extension.define_macros = [
                (f"MINIGRAD_{dtype.upper()}", "1"),
                *((f"BUILT_{s.upper()}", str(int(s in sets))) for s in ("avx2", "avx512")),
                ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
                ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
            ]
            extension.extra_compile_args = optimise + sets[simd]
            if name not in ("_memory", "_shared"):
                extension.extra_compile_args += threaded
                extension.extra_link_args = linked
            planned.append(extension)
        return planned

    def build_extension(self, extension):
        """Compile into a folder named after everything that matters, unless it is there already."""
        inputs = [Path(extension.sources[0]), *sorted(SOURCE.glob("*.h"))]
        settings = [
            *(getattr(self.compiler, tool, None) for tool in ("compiler_so", "linker_so")),
            *(extension.extra_compile_args, extension.extra_link_args, extension.define_macros),
            sysconfig.get_config_var("EXT_SUFFIX"),
        ]
        digest = hashlib.sha256(repr(settings).encode() + b"".join(map(Path.read_bytes, inputs)))
        target = Path(self.get_ext_fullpath(extension.name))
        folder = GENERATED / "compiled" / extension.name.removeprefix(f"{PACKAGE}.")
        built = folder / f"{digest.hexdigest()[:16]}{target.suffix}"
        if not built.exists():
            shutil.rmtree(folder, ignore_errors=True)
            objects = self.compiler.compile(
                extension.sources,
                str(folder),
                extension.define_macros,
                extension.include_dirs,
                extra_postargs=extension.extra_compile_args,
            )
            self.compiler.link_shared_object(
                objects,
                str(folder / target.name),
                libraries=self.get_libraries(extension),
                extra_postargs=extension.extra_link_args,
                export_symbols=self.get_export_symbols(extension),
            )
            (folder / target.name).rename(built)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)  # a running program may have the old one open
        shutil.copy(built, target)


class NoCompiler(Exception):
    pass


def extensions():
    """Every module that might be built. `BuildKernels` drops those that the compiler cannot."""
    names = [*SUPPORT, *(f"builds.baseline_int64.{family}" for family in FOR_INTEGERS)]
    names += [
        f"builds.{simd}_{dtype}.{family}"
        for family in FAMILIES
        for simd in ("baseline", "avx2", "avx512")
        for dtype in ("float32", "float64")
        if (family, dtype) != ("_random", "float64")
    ]
    return [Extension(f"{PACKAGE}.{name}", []) for name in names]


class BuildPython(build_py):
    def run(self):
        """Also pack the lessons, and what `minigrad autograder` needs to build minigrad again."""
        super().run()
        if not self.editable_mode:
            roots = ["setup.py", "pyproject.toml", "MANIFEST.in", "README.md", "LICENSE"]
            for path in (*map(Path, roots), *Path("tutorials").glob("*.*")):
                target = Path(self.build_lib, "minigrad", "course", "project", path)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, target)


def packages():
    found = find_namespace_packages(include=["minigrad", "minigrad.*"], exclude=["*.__pycache__"])
    return [*found, PACKAGE]


if __name__ == "__main__":  # Cython's worker processes may import this file
    setup(
        package_dir={"minigrad": "minigrad", PACKAGE: str(SOURCE)},
        packages=packages(),
        package_data={"": ["*"]},
        exclude_package_data={"": ["*.so", "*.pyd", "*.pyc"]},
        include_package_data=False,
        ext_modules=extensions(),
        cmdclass={"build_ext": BuildKernels, "build_py": BuildPython},
    )
