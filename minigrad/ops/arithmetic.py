"""The four operations, and negation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from minigrad import dtypes
from minigrad.autograd.function import Function, Node
from minigrad.ops.promotion import as_operand, elementwise, result_type

if TYPE_CHECKING:
    from minigrad.ops.promotion import Operand
    from minigrad.tensor import Tensor


class Add(Function):
    @staticmethod
    def forward(ctx: Node, a: Tensor, b: Tensor) -> np.ndarray:
        return a.numpy() + b.numpy()

    @staticmethod
    def backward(ctx: Node, grad: Tensor) -> tuple:
        return grad, grad


class Sub(Function):
    @staticmethod
    def forward(ctx: Node, a: Tensor, b: Tensor) -> np.ndarray:
        if a.dtype is dtypes.bool_:
            raise RuntimeError("Subtraction of bool tensors is not supported. Use `^` or `~`.")
        return a.numpy() - b.numpy()

    @staticmethod
    def backward(ctx: Node, grad: Tensor) -> tuple:
        return grad, -grad if ctx.needs_input_grad[1] else None


class Mul(Function):
    @staticmethod
    def forward(ctx: Node, a: Tensor, b: Tensor) -> np.ndarray:
        for_a, for_b = ctx.needs_input_grad
        ctx.save_for_backward(a if for_b else None, b if for_a else None)
        return a.numpy() * b.numpy()

    @staticmethod
    def backward(ctx: Node, grad: Tensor) -> tuple:
        a, b = ctx.saved_tensors
        return None if b is None else grad * b, None if a is None else grad * a


class Div(Function):
    @staticmethod
    def forward(ctx: Node, a: Tensor, b: Tensor) -> np.ndarray:
        ctx.save_for_backward(a if ctx.needs_input_grad[1] else None, b)
        return a.numpy() / b.numpy()

    @staticmethod
    def backward(ctx: Node, grad: Tensor) -> tuple:
        a, b = ctx.saved_tensors
        return grad / b, None if a is None else -grad * (a / b / b)


class Neg(Function):
    @staticmethod
    def forward(ctx: Node, x: Tensor) -> np.ndarray:
        if x.dtype is dtypes.bool_:
            raise RuntimeError("Negation of a bool tensor is not supported. Use `~`.")
        return -x.numpy()

    @staticmethod
    def backward(ctx: Node, grad: Tensor) -> Tensor:
        return -grad


def add(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    """input + alpha * other"""
    if type(alpha) is int and alpha == 1:
        return elementwise(Add, input, other)
    return _with_alpha(Add, input, other, alpha)


def sub(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    """input - alpha * other"""
    if type(alpha) is int and alpha == 1:
        return elementwise(Sub, input, other)
    return _with_alpha(Sub, input, other, alpha)


def _with_alpha(op: type[Function], input: Operand, other: Operand, alpha: float) -> Tensor:
    dtype = result_type(input, other)
    if not dtype.is_floating_point and result_type(alpha).is_floating_point:
        raise RuntimeError(
            f"{op.__name__.lower()}: alpha={alpha} is a float, but the tensors are {dtype}. "
            f"For integer tensors, alpha must be an integer."
        )
    exact = dtypes.working(dtype) if dtype.is_floating_point else dtype  # so as to round once
    scaled = mul(as_operand(other, exact), as_operand(alpha, exact))
    return as_operand(elementwise(op, as_operand(input, exact), scaled), dtype)


def mul(input: Operand, other: Operand) -> Tensor:
    """input * other"""
    return elementwise(Mul, input, other)


def div(input: Operand, other: Operand) -> Tensor:
    """input / other. Integers give a floating-point result."""
    return elementwise(Div, input, other, floating=True)


def neg(input: Tensor) -> Tensor:
    """-input"""
    return elementwise(Neg, input)
