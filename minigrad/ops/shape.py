"""Ops that rearrange a tensor without touching its numbers. Their results are views."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd.function import Function, Node
from minigrad.autograd.views import as_view
from minigrad.ops.axes import around, axis_of, sizes_of

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


class View(Function):
    @staticmethod
    def forward(ctx: Node, x: Tensor, shape: tuple[int, ...]) -> np.ndarray:
        ctx.shape = x.numpy().shape
        try:
            if min(shape, default=0) >= -1:
                return x.numpy().reshape(shape)
        except ValueError:
            pass
        raise RuntimeError(f"shape '{list(shape)}' is invalid for input of size {x.numpy().size}")

    @staticmethod
    def backward(ctx: Node, grad: Tensor) -> tuple:
        return reshape(grad, ctx.shape), None


class Permute(Function):
    @staticmethod
    def forward(ctx: Node, x: Tensor, axes: list[int]) -> np.ndarray:
        ctx.axes = axes
        return x.numpy().transpose(axes)

    @staticmethod
    def backward(ctx: Node, grad: Tensor) -> tuple:
        return permute(grad, [ctx.axes.index(axis) for axis in range(grad.ndim)]), None


class Expand(Function):
    @staticmethod
    def forward(ctx: Node, x: Tensor, shape: tuple[int, ...]) -> np.ndarray:
        expanded = np.broadcast_to(x.numpy(), shape)  # read-only, as its elements share memory
        return x.numpy().reshape(shape) if expanded.size == x.numpy().size > 0 else expanded

    @staticmethod
    def backward(ctx: Node, grad: Tensor) -> tuple:
        return grad, None  # the engine sums over broadcast axes


def reshape(input: Tensor, *shape: Any) -> Tensor:
    """The same elements in a new shape; one size may be -1. A view if the strides allow it."""
    result = View.apply(input, sizes_of(shape))
    shared = input._array.flags.c_contiguous or np.may_share_memory(result._array, input._array)
    return as_view(result, input) if shared else result


def view(self: Tensor, *shape: Any) -> Tensor:
    """Like `reshape`, but refuses to copy."""
    result = reshape(self, *shape)
    if result._view is None:
        raise RuntimeError(
            f"view size {list(result.shape)} is not compatible with the input's size "
            f"{list(self.shape)} and its strides. Use .reshape(...) instead."
        )
    return result


def view_as(self: Tensor, other: Tensor) -> Tensor:
    """A view with the shape of `other`."""
    return view(self, other.shape)


def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merge the axes from `start_dim` to `end_dim` into one."""
    shape = input._array.shape
    first, last = axis_of(start_dim, len(shape)), axis_of(end_dim, len(shape))
    if first > last:
        raise RuntimeError(f"flatten: start_dim={start_dim} comes after end_dim={end_dim}")
    return reshape(input, *shape[:first], around(shape, first, last)[1], *shape[last + 1 :])


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """Insert an axis of size 1 at `dim`."""
    axis = axis_of(dim, input.ndim + 1)
    return reshape(input, (*input.shape[:axis], 1, *input.shape[axis:]))


def permute(input: Tensor, *dims: Any) -> Tensor:
    """Reorder the axes: axis i of the result is axis dims[i] of the input."""
    axes = [axis_of(dim, input.ndim) for dim in sizes_of(dims)]
    if sorted(axes) != list(range(input.ndim)):
        raise RuntimeError(f"permute: {axes} must name each of the {input.ndim} dimensions once")
    return as_view(Permute.apply(input, axes), input)


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Swap two axes."""
    a, b = axis_of(dim0, input.ndim), axis_of(dim1, input.ndim)
    axes = [b if axis == a else a if axis == b else axis for axis in range(input.ndim)]
    return as_view(Permute.apply(input, axes), input)


def expand(self: Tensor, *sizes: Any) -> Tensor:
    """Repeat axes of size 1, and add axes at the front, without copying. -1 keeps a size."""
    asked = sizes_of(sizes)
    new = len(asked) - self.ndim
    old = (1,) * new + tuple(self.shape)
    shape = tuple(old[i] if size == -1 and i >= new else size for i, size in enumerate(asked))
    if new < 0 or any(b < 0 or a not in (1, b) for a, b in zip(old, shape, strict=True)):
        raise RuntimeError(
            f"expand: shape {list(self.shape)} cannot become {list(asked)}, since only a "
            f"dimension of size 1 can be stretched"
        )
    return as_view(Expand.apply(self, shape), self)
