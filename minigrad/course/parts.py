"""What a `checks.py` is made of: functions that each earn some points by returning."""

import inspect
import math
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.course.errors import CourseError

VISIBILITIES = ("visible", "after_due_date", "after_published", "hidden")
_MODULE = "_checks_"  # not "checks": under that name, students can import their own copy only


@dataclass(frozen=True)
class Part:
    """One line of the grade."""

    function: Callable[[Any], object]
    points: float
    visibility: str

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def title(self) -> str:
        return (inspect.getdoc(self.function) or self.name).splitlines()[0].rstrip(".")

    def __call__(self, work: Any) -> object:
        return self.function(work)


def part(points: float, *, visibility: str = "visible") -> Callable[[Callable[..., Any]], Part]:
    """Make a function of `checks.py` a part of the grade, worth all of `points` or none.

        @part(2)
        def doubling(work):
            "The first line is the title that students see."
            assert work.double(4) == 8, "double(4) should be 8"

    `work` has the names that the student's file defines. The part is earned if the function
    returns; a string that it returns goes into the report. `visibility` says when Gradescope
    shows the part: "visible", "after_due_date", "after_published" or "hidden".
    """
    if type(points) not in (int, float) or not 0 < points < math.inf:
        raise ValueError(f"a part is worth a positive number, as in @part(2), not {points!r}")
    if visibility not in VISIBILITIES:
        raise ValueError(f"visibility is one of {', '.join(VISIBILITIES)}, not {visibility!r}")

    def register(function: Callable[..., Any]) -> Part:
        if function.__module__ == "__main__":
            raise SystemExit("To run these checks, type: minigrad check")
        if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
            raise TypeError(f"{function.__name__} must be a plain function, with no yield or async")
        if len(inspect.signature(function).parameters) != 1:
            raise TypeError(f"{function.__name__} must take one argument, the student's work")
        if isinstance(function.__globals__.get(function.__name__), Part):
            raise ValueError(f"two parts are called {function.__name__}")
        return Part(function, points, visibility)

    return register


def read_parts(path: Path) -> list[Part]:
    """Run a `checks.py`, and return its parts in order."""
    try:
        with _neighbours_importable(path.parent):
            names = runpy.run_path(str(path), run_name=_MODULE)
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise CourseError(f"{where}: {type(error).__name__}: {error}") from None
    return list(dict.fromkeys(value for value in names.values() if isinstance(value, Part)))


@contextmanager
def _neighbours_importable(folder: Path) -> Iterator[None]:
    """They are forgotten afterwards, so that a student's `import` does not get the master's."""
    known, wrote_no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.append(str(folder))
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = wrote_no_bytecode
        for name in set(sys.modules) - known:
            if Path(getattr(sys.modules[name], "__file__", None) or "").parent == folder:
                del sys.modules[name]


def assert_close(
    actual: Any, expected: Any, what: str = "the result", *, rtol: float = 1e-6, atol: float = 1e-9
) -> None:
    """Fail unless the shapes are equal, and |actual - expected| <= atol + rtol |expected|.

    It takes numbers, lists, arrays and tensors. The message starts with `what`, and shows the first
    wrong element. NaN matches only NaN, and an infinity only itself.
    """
    wanted = _numbers(expected)
    if actual is None:
        raise AssertionError(f"{what}: got None. Is a `return` missing?")
    try:
        found = _numbers(actual)
    except (TypeError, ValueError):
        raise AssertionError(f"{what}: expected numbers, got {type(actual).__name__}") from None
    if found.shape != wanted.shape:
        raise AssertionError(f"{what}: expected shape {wanted.shape}, got {found.shape}")
    wrong = np.argwhere(~np.isclose(found, wanted, rtol, atol, equal_nan=True))
    if len(wrong):
        at = tuple(wrong[0].tolist())
        place = f" at {list(at)} ({len(wrong)} of {found.size} elements differ)" if at else ""
        raise AssertionError(f"{what}: expected {wanted[at]:.10g}, got {found[at]:.10g}{place}")


def _numbers(value: Any) -> np.ndarray:
    array = np.asarray(value.detach() if hasattr(value, "detach") else value)
    if array.dtype.kind in "OSUc":  # astype would read "3" as 3, None as NaN, and 3 + 4j as 3
        raise TypeError(f"expected real numbers, got {type(value).__name__} of {array.dtype}")
    return array.astype(np.float64)
