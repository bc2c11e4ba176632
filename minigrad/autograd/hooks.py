"""Watching a gradient as it passes: `register_hook` and `retain_grad`."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from minigrad.autograd.engine import accumulate
from minigrad.autograd.node import Node

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

RETAIN = "retain_grad"  # the key of the hook that fills a non-leaf's `.grad`


class RemovableHandle:
    """Returned when a hook is registered. Call `remove()`, or use it in a `with` block."""

    def __init__(self, hooks: dict[Any, Callable], hook: Callable) -> None:
        self._hooks = hooks
        self._key = object()
        hooks[self._key] = hook

    def remove(self) -> None:
        self._hooks.pop(self._key, None)

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()


def register_hook(self: Tensor, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
    """Call `hook(grad)` whenever this tensor's gradient is computed. It may return a new one."""
    hooks = _hooks_of(self)
    handle = RemovableHandle(hooks, hook)
    if RETAIN in hooks:
        hooks[RETAIN] = hooks.pop(RETAIN)  # last, so that `.grad` shows what the hooks made
    return handle


def retain_grad(self: Tensor) -> None:
    """Have backward fill the `.grad` of this tensor, though it is not a leaf."""
    hooks = _hooks_of(self)
    owner = weakref.ref(self)  # the tensor holds its node, so the node must not hold the tensor

    def keep(grad: Tensor) -> None:
        if (tensor := owner()) is not None:
            accumulate(tensor, grad)

    if self._node is not None:
        hooks[RETAIN] = keep


def retains_grad(self: Tensor) -> bool:
    """Whether `retain_grad` was called on this tensor."""
    return self._node is not None and RETAIN in (self._node._hooks or {}).get(self._index, ())


def move_retained(old: Node, old_index: int, new: Node, new_index: int) -> None:
    """A retained `.grad` is about a tensor's current values, so it follows an in-place edit."""
    if old._hooks and RETAIN in old._hooks.get(old_index, ()):
        _hooks_on(new, new_index)[RETAIN] = old._hooks[old_index].pop(RETAIN)


def _hooks_of(tensor: Tensor) -> dict[Any, Callable]:
    """A leaf keeps its own hooks. Other tensors leave theirs with the node, which outlives them."""
    if not tensor.requires_grad:
        raise RuntimeError(
            "This tensor does not require grad, so no gradient will reach it. Create it, or the "
            "tensors that it comes from, with requires_grad=True."
        )
    if tensor._node is None:
        if tensor._hooks is None:
            tensor._hooks = {}
        return tensor._hooks
    return _hooks_on(tensor._node, tensor._index)


def _hooks_on(node: Node, index: int) -> dict[Any, Callable]:
    if node._hooks is None:
        node._hooks = {}
    return node._hooks.setdefault(index, {})
