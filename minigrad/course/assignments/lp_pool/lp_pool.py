"""Lp pooling. README.md has the task; `minigrad check` tries your work."""

import numpy as np

from minigrad import from_numpy
from minigrad.autograd import Function


def output_size(length, size, stride):
    """How many windows of `size`, `stride` apart, fit in `length` pixels. At least one does."""
    # BEGIN SOLUTION
    return (length - size) // stride + 1
    # END SOLUTION


def lp_pool2d(x, p, size, stride):
    """y = (sum of |x|^p over each window)^(1/p).

    x is an array (N, C, H, W), and `size` and `stride` are (rows, columns). y is (N, C, H', W').
    """
    # BEGIN SOLUTION
    rows, columns = map(output_size, x.shape[2:], size, stride)
    y = np.zeros((*x.shape[:2], rows, columns), x.dtype)
    for i, j in np.ndindex(rows, columns):
        top, left = i * stride[0], j * stride[1]
        window = np.abs(x[:, :, top : top + size[0], left : left + size[1]])
        largest = window.max(axis=(2, 3))
        scale = np.where(largest > 0, largest, 1)
        powers = (window / scale[:, :, None, None]) ** p
        y[:, :, i, j] = scale * powers.sum(axis=(2, 3)) ** (1 / p)
    return y
    # END SOLUTION


def lp_pool2d_backward(grad, x, y, p, size, stride):
    """The gradient of the loss by x, in the shape of x.

    `y` is what the forward pass returned, and `grad`, of the same shape, is the gradient by y.
    """
    # BEGIN SOLUTION
    dx = np.zeros_like(x)
    divisor = np.where(y > 0, y, 1)
    for i, j in np.ndindex(y.shape[2:]):
        top, left = i * stride[0], j * stride[1]
        place = np.s_[:, :, top : top + size[0], left : left + size[1]]
        share = (np.abs(x[place]) / divisor[:, :, i, j, None, None]) ** (p - 1)
        dx[place] += grad[:, :, i, j, None, None] * np.sign(x[place]) * share
    return dx
    # END SOLUTION


class LpPool2d(Function):
    """The op on tensors: `LpPool2d.apply(x, p, size, stride)`.

    `tensor.detach().numpy()` is a tensor's array, and `from_numpy(array)` goes the other way.
    """

    @staticmethod
    def forward(ctx, x, p, size, stride):
        """Return y as a tensor. Leave what backward will need on `ctx`, as in `ctx.p = p`."""
        # BEGIN SOLUTION
        y = from_numpy(lp_pool2d(x.detach().numpy(), p, size, stride))
        ctx.save_for_backward(x, y)
        ctx.settings = p, size, stride
        return y
        # END SOLUTION

    @staticmethod
    def backward(ctx, grad):
        """`grad` is a tensor. Return four things: the gradient by x, and None for each setting."""
        # BEGIN SOLUTION
        arrays = [tensor.detach().numpy() for tensor in (grad, *ctx.saved_tensors)]
        return from_numpy(lp_pool2d_backward(*arrays, *ctx.settings)), None, None, None
        # END SOLUTION
