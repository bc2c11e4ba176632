"""Noticing when a submission lets a library do the task.

Python tells a profiler about every call. That sees a function under any of its names, as a method
and from inside a layer, and is not fooled by a comment that mentions it, as reading the source is.
"""

import functools
import inspect
import pkgutil
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from types import CodeType, FrameType
from typing import Any

from minigrad.course.errors import CourseError

_excuses: list[None] = []  # one for each `with allowed()` block that is open


@contextmanager
def allowed() -> Iterator[None]:
    """Let a check call what the assignment forbids, to work out the expected answer.

    Keep calls of the student's code outside the block.
    """
    _excuses.append(None)
    try:
        yield
    finally:
        _excuses.pop()


def home_of(name: str) -> str:
    """Where `name` is defined: "minigrad.softmax" is at home as "minigrad.ops.softmax.softmax"."""
    package, dot, _ = name.partition(".")
    if not dot or not find_spec(package):
        return name  # importing a whole framework, only to forbid it, would take seconds
    try:
        named = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError):
        raise CourseError(f"forbid names {name!r}, which does not exist") from None
    thing = inspect.unwrap(named)
    if inspect.ismodule(thing):
        return thing.__name__
    if inspect.isfunction(thing):
        return _name_of_code(thing.__code__, thing.__globals__)
    if inspect.isclass(thing):
        return f"{thing.__module__}.{thing.__qualname__}"
    if package == "numpy" and thing is not named:  # C, but it calls a Python namesake on its way
        return f"numpy._core.multiarray.{thing.__name__}"
    if inspect.ismethoddescriptor(thing) or inspect.isbuiltin(thing):
        return _name_of_builtin(thing)
    raise CourseError(f"forbid names {name!r}, which is compiled in a way that hides its calls")


def _name_of_code(code: CodeType, names: dict[str, Any]) -> str:
    return f"{names.get('__name__')}.{code.co_qualname}"


def _name_of_builtin(function: Any) -> str:
    return f"{getattr(function, '__module__', None)}.{function.__qualname__}"


@contextmanager
def watching(names: Sequence[str]) -> Iterator[list[str]]:
    """Yield a list, which gets the first call in the block of something that is in `names`."""
    homes = tuple(home_of(name) + "." for name in names)
    calls: list[str] = []

    @functools.cache
    def is_near(module: object) -> bool:
        """A quick test that rules out nearly every call, as there may be millions."""
        prefix = f"{module}."
        return any(home.startswith(prefix) or prefix.startswith(home) for home in homes)

    def watch(frame: FrameType, event: str, builtin: Any) -> None:
        if event == "call" and is_near(frame.f_globals.get("__name__")):
            name = _name_of_code(frame.f_code, frame.f_globals)
        elif event == "c_call" and is_near(builtin.__module__):
            name = _name_of_builtin(builtin)
        else:
            return
        if f"{name}.".startswith(homes) and not (calls or _excuses or _is_harmless(name)):
            calls.append(name)

    before = sys.getprofile()
    if homes:
        threading.setprofile(watch)
        sys.setprofile(watch)
    try:
        yield calls
    finally:
        sys.setprofile(before)
        threading.setprofile(before)


def _is_harmless(name: str) -> bool:
    """The grader's own calls do not count, and nor does importing a module."""
    if name.startswith("minigrad.course."):
        return True
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "_find_and_load":
        frame = frame.f_back
    return frame is not None


def refusal(call: str) -> str:
    return f"This earns nothing, since it calls {call}. The task is to write that part yourself."
