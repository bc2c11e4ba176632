"""Whether ops are being recorded for a backward pass. Each thread has its own answer."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Generator
from types import GeneratorType
from typing import Any

from minigrad_kernels.memory import WORKSPACE


def run_step(step: Callable[..., Any], ctx: Any, args: tuple | list) -> Any:
    """Call an op's forward or backward, where NumPy is silent and reuses its large buffers."""
    return WORKSPACE.copy().run(step, ctx, *args)


class _State(threading.local):
    def __init__(self) -> None:
        self.recording = True
        self.run_step = run_step  # a profiler or a NaN detector wraps this to watch every op


state = _State()


def unobserved(a: Any, b: Any) -> bool:
    """Whether an op on two tensors may skip its node: no graph needs it, and no probe watches."""
    wanted = state.recording and (a.requires_grad or b.requires_grad)
    return not wanted and state.run_step is run_step


def is_grad_enabled() -> bool:
    """Whether ops on this thread are being recorded."""
    return state.recording


class _Recording:
    """Turns recording on or off in a `with` block, or in a decorated function."""

    def __init__(self, mode: bool) -> None:
        self.mode = mode
        self._before: list[bool] = []

    def __enter__(self) -> None:
        self._before.append(state.recording)
        state.recording = self.mode

    def __exit__(self, *error: object) -> None:
        state.recording = self._before.pop()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def decorated(*args: Any, **kwargs: Any) -> Any:
            with _Recording(self.mode):
                result = function(*args, **kwargs)
            return self._resuming(result) if isinstance(result, GeneratorType) else result

        return decorated

    def _resuming(self, generator: Generator) -> Generator:
        """A generator's body runs between its caller's lines, so switch at every step."""
        sent = None
        while True:
            try:
                with _Recording(self.mode):
                    item = generator.send(sent)
            except StopIteration as end:
                return end.value
            sent = yield item


class _Fixed(_Recording):
    """A mode that needs no argument, and so may decorate without parentheses."""

    def __new__(cls, mode: Any = True) -> Any:
        return cls(True)(mode) if callable(mode) else super().__new__(cls)


class no_grad(_Fixed):
    """Record nothing, for evaluation and for weight updates: `with no_grad():`."""

    def __init__(self, _: object = None, /) -> None:
        super().__init__(False)


class enable_grad(_Fixed):
    """Record again, inside `no_grad`."""

    def __init__(self, _: object = None, /) -> None:
        super().__init__(True)


class inference_mode(_Fixed):
    """The same as `no_grad`. With `mode=False`, the same as `enable_grad`."""

    def __init__(self, mode: bool = True) -> None:
        super().__init__(not mode)


class set_grad_enabled(_Recording):
    """Turn recording on or off: from now on, or only for a `with` block."""

    def __init__(self, mode: bool) -> None:
        super().__init__(bool(mode))
        super().__enter__()

    def __enter__(self) -> None:
        if not self._before:  # the first entry was made by the call itself
            super().__enter__()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.__exit__()
        return super().__call__(function)
