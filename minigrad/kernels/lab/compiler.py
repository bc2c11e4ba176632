"""`compile`: from your own Cython to a module, built the way minigrad's kernels are."""

import hashlib
import importlib.metadata
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from pathlib import Path
from types import ModuleType

import numpy as np

import minigrad_kernels
from minigrad.kernels import dispatch

KERNELS = Path(minigrad_kernels.__file__).parent
BUILDER = Path(__file__).with_name("builder.py")
HEADERS = ("*.pxd", "*.pxi", "*.h")  # files beside a source that it may include
# What is worth passing on from a build that worked. The C compiler's warnings are about Cython's
# own code, and Cython would hint at every index that has a bounds check.
_REMARKS = re.compile(
    r"^(?:warning|performance hint): (?!.*boundscheck).*(?:\n\t.*)*", re.MULTILINE
)


class CompileError(RuntimeError):
    """Cython or the C compiler refused the code. The message is theirs."""

    def _render_traceback_(self) -> list[str]:
        """A notebook shows this in place of a traceback, which would only be minigrad's own."""
        return [f"CompileError: {self}"]


def compile(source: str | os.PathLike[str]) -> ModuleType:
    """Compile Cython, given as text or as the path of a `.pyx` file, and return the module.

    `prange` runs on OpenMP, and `minigrad_kernels.simd` can be cimported, for float32. Bounds
    checks stay on unless the code turns them off. Unchanged code is compiled only once. Raises
    `CompileError` with the compiler's message.
    """
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"compile takes Cython code or a .pyx path, not {type(source).__name__}")
    if isinstance(source, str) and ("\n" in source or not source.endswith(".pyx")):
        return _module(textwrap.dedent(source), "cell", None)
    path = Path(source).expanduser()
    return _module(path.read_text(encoding="utf-8-sig"), path.stem, path.resolve().parent)


def _module(code: str, stem: str, folder: Path | None) -> ModuleType:
    # Python cannot load a compiled module twice, so each version of the code gets its own name.
    name = f"_{re.sub('[^A-Za-z0-9]', '_', stem)[:30]}_{_fingerprint(code, folder)}"
    if name in sys.modules:
        return sys.modules[name]
    library = _cache() / (name + sysconfig.get_config_var("EXT_SUFFIX"))
    if not library.exists():
        _build(code, name, stem, folder, library)
    spec = importlib.util.spec_from_file_location(name, library)
    assert spec and spec.loader
    try:
        module = importlib.util.module_from_spec(spec)
    except ImportError as error:  # a C function that was declared, but is in no library
        library.unlink(missing_ok=True)
        raise CompileError(f"{stem}.pyx compiled, but cannot be loaded: {error}") from None
    try:
        spec.loader.exec_module(module)
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return sys.modules.setdefault(name, module)


def _fingerprint(code: str, folder: Path | None) -> str:
    """A hash of everything that the compiled module depends on."""
    try:
        tools = [importlib.metadata.version(tool) for tool in ("Cython", "setuptools")]
    except importlib.metadata.PackageNotFoundError as error:
        raise ModuleNotFoundError(
            f"compiling needs {error.name}, which comes with minigrad's `lab` extra. Install it "
            f"with: pip install Cython setuptools"
        ) from None
    settings = [os.environ.get(key) for key in ("CC", "CFLAGS", "CPPFLAGS", "LDFLAGS")]
    digest = hashlib.sha256(repr((code, tools, settings, np.__version__, dispatch.SIMD)).encode())
    for place in filter(None, (KERNELS, folder)):
        for path in sorted(path for pattern in HEADERS for path in place.glob(pattern)):
            digest.update(path.read_bytes())
    digest.update(BUILDER.read_bytes() + (KERNELS / "toolchain.py").read_bytes())
    return digest.hexdigest()[:16]


def _cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(os.environ.get("MINIGRAD_CACHE") or Path(home, "minigrad")).absolute() / "cython"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(
            f"cannot make {folder} for compiled code ({error.strerror}). Set MINIGRAD_CACHE to a "
            f"folder that you can write to."
        ) from None
    return folder


def _build(code: str, name: str, stem: str, folder: Path | None, library: Path) -> None:
    """Build in another process, which is the one way to collect all that a C compiler says."""
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        source = Path(scratch, re.sub(r"\W", "_", stem, flags=re.ASCII) + ".pyx")
        source.write_text(code, encoding="utf-8")
        job = {
            "name": name,
            "source": source.name,
            "simd": dispatch.SIMD or "baseline",
            "include": [str(p) for p in (folder, KERNELS, KERNELS.parent, np.get_include()) if p],
            "kernels": str(KERNELS.parent),
        }
        done = subprocess.run(
            [sys.executable, "-P", BUILDER, json.dumps(job)],
            cwd=scratch,
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        said = done.stdout.strip()
        if done.returncode:
            raise CompileError(f"{stem}.pyx did not compile.\n\n{said[:10_000]}")
        shutil.move(source.with_suffix(".html"), annotation(library))
        os.replace(
            Path(scratch, library.name), library
        )  # all or nothing, even if two build at once
    for remark in _REMARKS.findall(said):
        print(remark, file=sys.stderr)


def annotation(library: str | Path) -> Path:
    """Cython's page on a compiled module, in which the lines that call Python are yellow."""
    return Path(library).with_suffix(".html")
