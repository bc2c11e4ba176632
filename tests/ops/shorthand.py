"""Short ways to write the small examples in the families' test files."""

import math

import numpy as np

import minigrad as mg


def floats(values):
    return mg.tensor(values, dtype=mg.float32)


def counting(*shape):
    """0, 1, 2, ... as float32, in `shape`."""
    return mg.arange(math.prod(shape), dtype=mg.float32).reshape(shape)


def gradient(function, at):
    """The gradient of `function(x).sum()`, for a tensor or for a list of float32 values."""
    x = (at.detach().clone() if mg.is_tensor(at) else floats(at)).requires_grad_()
    function(x).sum().backward()
    return x.grad


def check(tensor, expected, rtol=1e-6):
    """The shape must be that of `expected`, and each value right to a few float32 roundings."""
    actual = np.array(tensor.tolist()).reshape(tensor.shape)
    assert actual.shape == np.shape(expected)
    if actual.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=rtol, atol=0)
    else:
        np.testing.assert_array_equal(actual, expected)
