"""The checks for the bug hunt. Run them with `minigrad check`.

The inputs below are spoilers. Hunt with your own tool before you read on.
"""

import numpy as np

from minigrad.course import assert_close, part


def no_forward(x):
    raise AssertionError("backward must use a formula, and not call forward")


def examine(layer, definition, x):
    """Move x a little in a random direction, and see whether backward foretold the change."""
    name = type(layer).__name__
    random = np.random.default_rng(1)
    y = definition(x)
    grad, direction = random.normal(size=y.shape), random.normal(size=x.shape)
    given_x, given_grad = x.copy(), grad.copy()
    assert_close(layer.forward(given_x), y, f"{name}.forward, which was right")
    layer.forward = no_forward
    dx = layer.backward(given_grad)
    assert dx is not None, f"{name}.backward returned None"
    change = ((definition(x + 1e-6 * direction) - y) * grad).sum() / 1e-6
    is_right = dx.shape == x.shape and np.isclose((dx * direction).sum(), change, 1e-4, 1e-4)
    is_tidy = np.array_equal(given_x, x) and np.array_equal(given_grad, grad)
    assert is_right and is_tidy, f"{name}.backward still has a bug"


def numbers(*shape):
    return np.random.default_rng(0).normal(size=shape)


@part(2)
def nudging(work):
    """The numerical gradient."""
    x = np.array([[1.0, -2.0], [3.0, 0.0]])
    slopes = work.numerical_gradient(lambda x: (x**2).sum(), x)
    assert_close(x, [[1, -2], [3, 0]], "x, after the call")
    assert_close(slopes, 2 * x, "the slopes of (x**2).sum()", atol=1e-6)
    slopes = work.numerical_gradient(lambda x: (x**2).sum(), x, step=0.5)
    assert_close(slopes, 2 * x, "the same with step=0.5, which is exact if you nudge both ways")
    # BEGIN HIDDEN TESTS
    x = numbers(2, 3, 2).swapaxes(0, 1)
    slopes = work.numerical_gradient(lambda x: np.sin(x.sum()) + x[1, 0, 1], x)
    expected = np.full(x.shape, np.cos(x.sum()))
    expected[1, 0, 1] += 1
    assert_close(slopes, expected, "the slopes by a transposed 3-D array", atol=1e-6)
    slopes = work.numerical_gradient(lambda x: (x**3).sum(), np.array([2.0]), step=0.5)
    assert_close(slopes, [12.25], "the estimate for x**3 at 2, with step=0.5")
    # END HIDDEN TESTS


@part(1)
def swish(work):
    """Swish."""
    examine(work.Swish(), lambda x: x / (1 + np.exp(-x)), numbers(5))
    # BEGIN HIDDEN TESTS
    examine(work.Swish(), lambda x: x / (1 + np.exp(-x)), 3 * numbers(2, 3, 4))
    # END HIDDEN TESTS


@part(1)
def permute(work):
    """Permute."""
    examine(work.Permute((1, 2, 0)), lambda x: x.transpose(1, 2, 0), numbers(3, 3, 3))
    # BEGIN HIDDEN TESTS
    for order in ((0, 2, 3, 1), (3, 0, 1, 2), (1, 3, 0, 2), (0, 1, 2, 3), (1, 0, 2, 3)):
        examine(work.Permute(order), lambda x, axes=order: x.transpose(axes), numbers(2, 3, 4, 5))
    # END HIDDEN TESTS


@part(2)
def lookup(work):
    """Lookup."""
    examine(work.Lookup([3, 1, 0, 1]), lambda x: x[[3, 1, 0, 1]], numbers(5, 2))
    # BEGIN HIDDEN TESTS
    for words in ([2, 2, 2, 2, 2], [0], [4, 0, 4, 1, 0, 4, 3, 3]):
        examine(work.Lookup(words), lambda x, words=words: x[words], numbers(6, 3))
    # END HIDDEN TESTS


@part(2)
def shares(work):
    """Shares."""
    examine(work.Shares(), lambda x: x / x.sum(), np.exp(numbers(4)))
    # BEGIN HIDDEN TESTS
    for shape in ((3, 3), (2, 3, 4), (5, 1)):
        examine(work.Shares(), lambda x: x / x.sum(-1, keepdims=True), np.exp(numbers(*shape)))
    # END HIDDEN TESTS


@part(2)
def residual(work):
    """Residual."""
    examine(work.Residual(), lambda x: x + np.tanh(x), numbers(5))
    # BEGIN HIDDEN TESTS
    examine(work.Residual(), lambda x: x + np.tanh(x), 2 * numbers(3, 2, 4))
    # END HIDDEN TESTS
