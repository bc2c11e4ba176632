"""Reading and writing with square brackets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd.function import Function, Node
from minigrad.autograd.knot import is_tensor, wrap
from minigrad.autograd.views import as_view
from minigrad.ops.cast import clone
from minigrad.ops.inplace import check_writable
from minigrad.ops.promotion import as_operand

if TYPE_CHECKING:
    from minigrad.ops.promotion import Operand
    from minigrad.tensor import Tensor


class Index(Function):
    @staticmethod
    def forward(ctx: Node, x: Tensor, key: tuple) -> np.ndarray:
        ctx.shape, ctx.key = x.shape, key
        return x.numpy()[key]

    @staticmethod
    def backward(ctx: Node, grad: Tensor) -> tuple:
        return IndexPut.apply(grad.new_zeros(ctx.shape), ctx.key, grad, True), None


class IndexPut(Function):
    @staticmethod
    def forward(ctx: Node, x: Tensor, key: tuple, values: Tensor, accumulate: bool) -> Tensor:
        ctx.key, ctx.accumulate = key, accumulate
        if not accumulate:
            x.numpy()[key] = values.numpy()
        elif _has_arrays(key):
            np.add.at(x.numpy(), key, values.numpy())  # `+=` would count a repeated index once
        else:
            x.numpy()[key] += values.numpy()
        ctx.mark_dirty(x)
        return x

    @staticmethod
    def backward(ctx: Node, grad: Tensor) -> tuple:
        grad_values = Index.apply(grad, ctx.key)
        if ctx.accumulate:
            return grad, None, grad_values, None
        if _has_arrays(ctx.key):
            grad_values = grad_values * wrap(_survivors(grad.shape, ctx.key))
        grad_x = IndexPut.apply(clone(grad), ctx.key, grad.new_zeros(()), False)
        return grad_x, None, grad_values, None


def _survivors(shape: tuple[int, ...], key: tuple) -> np.ndarray:
    """Which of the values written at `key` are still there: of repeated indices, the last."""
    cells = np.zeros(shape, np.int64)
    numbers = np.arange(cells[key].size).reshape(cells[key].shape)
    cells[key] = numbers
    return cells[key] == numbers


def _has_arrays(key: tuple) -> bool:
    return any(isinstance(part, (np.ndarray, list)) for part in key)


def _numpy_key(key: Any) -> tuple:
    parts = key if isinstance(key, tuple) else (key,)
    parts = tuple(part._array.copy() if is_tensor(part) else part for part in parts)
    # With an ellipsis, NumPy returns a 0-d view where it would return a scalar.
    return parts if any(part is ... for part in parts) else (*parts, ...)


def getitem(self: Tensor, key: Any) -> Tensor:
    """self[key]: a view for integers and slices, a copy for tensors and lists."""
    key = _numpy_key(key)
    result = Index.apply(self, key)
    return result if _has_arrays(key) else as_view(result, self)


def setitem(self: Tensor, key: Any, values: Operand) -> None:
    """self[key] = values"""
    check_writable(self, values)
    IndexPut.apply(self, _numpy_key(key), as_operand(values, self.dtype), False)


def index_put(input: Tensor, indices: tuple, values: Tensor, accumulate: bool = False) -> Tensor:
    """A copy of `input` with `values` written, or added, at `indices`."""
    return IndexPut.apply(clone(input), _numpy_key(tuple(indices)), values, accumulate)
