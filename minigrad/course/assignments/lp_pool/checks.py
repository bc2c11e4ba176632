"""The checks for Lp pooling. Run them with `minigrad check`."""

import numpy as np

import minigrad
from minigrad.course import assert_close, part

PAIR, APART, OVERLAPPING = (1, 2), (1, 2), (1, 1)


def row(*values, dtype=np.float64):
    """One image, with one channel and one row."""
    return np.array(values, dtype).reshape(1, 1, 1, -1)


# BEGIN HIDDEN TESTS
CASES = [  # shape, p, size, stride
    ((2, 3, 6, 6), 2, (2, 2), (2, 2)),
    ((2, 2, 7, 10), 3, (3, 2), (2, 3)),
    ((1, 2, 6, 5), 1, (2, 4), (1, 1)),
    ((3, 1, 9, 8), 1.5, (1, 2), (3, 4)),
    ((1, 1, 4, 3), 4, (4, 3), (1, 2)),
]


def reference(x, p, size, stride):
    """y, a random upstream gradient and dx. It works in logarithms, so nothing overflows."""
    x = x.astype(np.float64)
    windows = np.lib.stride_tricks.sliding_window_view(x, size, axis=(2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1]]
    y, dx = np.zeros(windows.shape[:4]), np.zeros_like(x)
    grad = np.random.default_rng(1).normal(size=y.shape)
    for n, c, i, j in np.ndindex(y.shape):
        taps = np.argwhere(windows[n, c, i, j]) + (i * stride[0], j * stride[1])
        values = x[n, c][tuple(taps.T)]
        logs = np.log(np.abs(values))
        log_y = np.logaddexp.reduce(p * logs) / p
        y[n, c, i, j] = np.exp(log_y)
        slopes = np.sign(values) * np.exp((p - 1) * (logs - log_y))
        dx[n, c][tuple(taps.T)] += grad[n, c, i, j] * slopes
    return y, grad, dx


def compare(work, direction, x, *settings):
    y, grad, dx = reference(x, *settings)
    what = "{} of {} {} with p={}, size={}, stride={}".format(
        direction, x.dtype, x.shape, *settings
    )
    given = [x] if direction == "forward" else [grad.astype(x.dtype), x, y.astype(x.dtype)]
    copies = [array.copy() for array in given]
    if direction == "forward":
        result = work.lp_pool2d(*copies, *settings)
        assert_close(result, y, what, rtol=1e-4, atol=0)
    else:
        result = work.lp_pool2d_backward(*copies, *settings)
        assert_close(result, dx, what, rtol=1e-3, atol=1e-3 if x.dtype == np.float32 else 1e-9)
    assert result.dtype == x.dtype, f"{what}: the result is {result.dtype}"
    assert all(map(np.array_equal, given, copies)), f"{what}: an input was changed"


def compare_ordinary(work, direction):
    for shape, *settings in CASES:
        x = np.random.default_rng(0).normal(size=shape)
        compare(work, direction, x, *settings)
        compare(work, direction, x.astype(np.float32), *settings)


def compare_extreme(work, direction):
    """Sizes differ between channels and across the image, so no one scale suits every window."""
    x = np.random.default_rng(2).normal(size=(2, 2, 5, 9))
    x[:, 0] *= 1e4
    x[:, :, :, 4:] *= 1e-8
    x[0, :, :3, :3] = 0
    for p in (1, 2, 30, 500):
        compare(work, direction, x, p, (2, 3), (1, 2))
        compare(work, direction, x.astype(np.float32), p, (2, 3), (1, 2))


# END HIDDEN TESTS
@part(1)
def counting(work):
    """The number of windows."""
    assert_close(work.output_size(7, 3, 2), 3, "output_size(7, 3, 2)")
    assert_close(work.output_size(8, 3, 2), 3, "output_size(8, 3, 2)")
    # BEGIN HIDDEN TESTS
    for length, size, stride in np.ndindex(9, 4, 4):
        given = length + size + 1, size + 1, stride + 1
        assert_close(
            work.output_size(*given), len(range(0, length + 1, stride + 1)), f"for {given}"
        )
    # END HIDDEN TESTS


@part(3)
def forward(work):
    """Forward."""
    x = row(3, -4, 5, 12)
    assert_close(work.lp_pool2d(x, 2, PAIR, APART), row(5, 13), "p=2 on [3, -4, 5, 12]")
    assert_close(work.lp_pool2d(x, 1, PAIR, OVERLAPPING), row(7, 9, 17), "p=1 at stride 1")
    y = work.lp_pool2d(np.ones((2, 3, 5, 7), np.float32), 3, (2, 4), (1, 2))
    assert_close(y, np.full((2, 3, 4, 2), 2), "p=3 on ones, with 2 x 4 windows")
    assert y.dtype == np.float32, f"float32 went in, but {y.dtype} came out"
    # BEGIN HIDDEN TESTS
    compare_ordinary(work, "forward")
    # END HIDDEN TESTS


@part(3)
def backward(work):
    """Backward."""
    dx = work.lp_pool2d_backward(row(10), row(3, -4, 9), row(5), 2, PAIR, APART)
    assert_close(dx, row(6, -8, 0), "dx of [3, -4, 9] with p=2 and a gradient of 10")
    dx = work.lp_pool2d_backward(row(10, 5), row(3, 4, 3), row(5, 5), 2, PAIR, OVERLAPPING)
    assert_close(dx, row(6, 12, 3), "dx of [3, 4, 3], whose middle pixel is in two windows")
    # BEGIN HIDDEN TESTS
    compare_ordinary(work, "backward")
    # END HIDDEN TESTS


@part(1)
def extreme_forward(work):
    """Forward, with a large p or a window of zeros."""
    y = work.lp_pool2d(row(100, -50, 0.001, 0, 0, 0), 500, PAIR, APART)
    assert_close(y, row(100, 0.001, 0), "p=500 on [100, -50, 0.001, 0, 0, 0]")
    # BEGIN HIDDEN TESTS
    compare_extreme(work, "forward")
    # END HIDDEN TESTS


@part(1)
def extreme_backward(work):
    """Backward, with a large p or a window of zeros."""
    dx = work.lp_pool2d_backward(row(2, 3), row(-100, 50, 0, 0), row(100, 0), 500, PAIR, APART)
    assert_close(dx, row(-2, 0, 0, 0), "dx of [-100, 50, 0, 0] with p=500")
    # BEGIN HIDDEN TESTS
    compare_extreme(work, "backward")
    # END HIDDEN TESTS


@part(1)
def autograd(work):
    """The op in a graph."""
    x = minigrad.tensor(row(3, -4), requires_grad=True)
    y = work.LpPool2d.apply(x, 2, PAIR, APART)
    assert_close(y, row(5), "LpPool2d of [3, -4]")
    (10 * y).sum().backward()
    assert_close(x.grad, row(6, -8), "x.grad")
    # BEGIN HIDDEN TESTS
    calls = []
    for shape, *settings in CASES:  # every forward first, as in a network with several pools
        x = minigrad.tensor(np.random.default_rng(3).normal(size=shape), requires_grad=True)
        calls.append((x, work.LpPool2d.apply(x, *settings), settings))
    for x, y, settings in calls:
        expected, grad, dx = reference(x.detach().numpy(), *settings)
        assert_close(y, expected, f"LpPool2d with p, size, stride = {settings}")
        y.backward(minigrad.tensor(grad))
        assert_close(x.grad, dx, f"x.grad with p, size, stride = {settings}")
    # END HIDDEN TESTS
