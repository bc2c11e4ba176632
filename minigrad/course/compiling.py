"""Compiling a student's Cython, less the functions that will not compile."""

import re
from collections.abc import Callable
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType

from minigrad import kernels
from minigrad.course.errors import CourseError, SubmissionError
from minigrad.course.mending import Mistake, without_each_suspect
from minigrad.course.text import shortened

MOST_ATTEMPTS = 12
_COMPLAINT = re.compile(r"^(?!warning|performance).*\.pyx:(\d+):\d+: (.+)$", re.MULTILINE)


def compile_mended(source: str, name: str, tell: Callable[..., None]) -> ModuleType:
    """Compile and import `source`, and report each mistake through `tell(note=text)`."""
    lines = source.split("\n")
    mistakes: list[str] = []
    for _ in range(MOST_ATTEMPTS):
        try:
            return kernels.compile("\n".join(lines) + "\n")
        except (Exception, SystemExit) as error:
            failure = f"{type(error).__name__}: {error}"
        if not (complaint := _COMPLAINT.search(failure)):
            break
        line = min(int(complaint[1]), len(lines))
        if mistakes and "undeclared name" in complaint[2] and _was_cut(complaint[2], source, lines):
            message = mistakes[-1]  # this function only called one that is gone
        else:
            shown = lines[line - 1].strip()[:200]
            message = f"Cython cannot compile {name}, line {line}: {complaint[2]}\n  {shown}"
            mistakes.append(message)
            tell(note=message)
        lines = next(without_each_suspect(lines, Mistake(line, message)))
    _check_tools()
    raise SubmissionError(f"{name} does not compile and load.\n{shortened(failure, 1500)}")


def _was_cut(complaint: str, source: str, lines: list[str]) -> bool:
    definition = re.compile(rf"^cdef\b.*\b{re.escape(complaint.split()[-1])}\(", re.MULTILINE)
    return bool(definition.search(source)) and not definition.search("\n".join(lines))


def _check_tools() -> None:
    """A missing compiler is not the student's mistake."""
    try:
        kernels.compile("def nothing():\n    pass\n")
    except Exception as error:
        raise CourseError(f"this machine cannot compile Cython. {error}") from None


def load_compiled(name: str, path: str) -> ModuleType:
    """Import what another process compiled."""
    spec = spec_from_file_location(name, path)
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
