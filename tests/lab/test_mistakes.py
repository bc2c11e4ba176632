"""`check` must catch and name planted mistakes, and pass right versions however written."""

from functools import partial

import numpy as np
import pytest

from minigrad import kernels
from tests.lab import versions as v

PLUS, TIE, PADDING = "`=` for `+=`", "the wrong tie", "padding that wins"
SWAP, UPSTREAM = "height and width swapped", "the upstream gradient ignored"
NO_MAXIMUM = "no maximum subtracted"


def lines_sum(a):
    return a.sum(1, keepdims=True)


# The kernel, a version of it, the `bug` to plant there, and the diagnosis: None if it has no name.
PLANTED = [
    ("max_pool2d", v.max_pool_numpy, "zeros", PADDING),
    ("max_pool2d", v.max_pool_numpy, "edge", PADDING),
    ("max_pool2d", v.max_pool_loops, "wraps", PADDING),
    ("max_pool2d", v.max_pool_numpy, "last", TIE),
    ("max_pool2d", v.max_pool_loops, ">=", TIE),
    ("max_pool2d", v.max_pool_numpy, "nanmax", "NaN lost"),
    ("max_pool2d", v.max_pool_loops, "zero", "a search that starts from a number"),
    ("max_pool2d", v.max_pool_loops, "strides", SWAP),
    ("max_pool2d", v.max_pool_loops, "one stride", SWAP),
    ("max_pool2d", v.max_pool_loops, "bounds", SWAP),
    ("max_pool2d", v.max_pool_loops, "shape", SWAP),
    ("max_pool2d", v.max_pool_loops, "columns", SWAP),
    ("max_pool2d", v.max_pool_loops, "KH", SWAP),
    ("max_pool2d", v.max_pool_loops, "plane", "a cell's number for a tap's"),
    ("max_pool2d", v.max_pool_loops, "dilation", "the dilation ignored"),
    ("max_pool2d_backward", v.max_pool_backward, "=", PLUS),
    ("max_pool2d_backward", v.max_pool_backward, "fancy +=", PLUS),
    ("max_pool2d_backward", v.max_pool_backward_by_masks, "=", PLUS),
    ("max_pool2d_backward", v.max_pool_backward, "ones", UPSTREAM),
    ("max_pool2d_backward", v.max_pool_backward, "KH", SWAP),
    ("avg_pool2d", v.avg_pool, "taps", "`divisor` ignored"),
    ("avg_pool2d", v.avg_pool, "edge", "the padding mishandled"),
    ("avg_pool2d_backward", v.avg_pool_backward, "=", PLUS),
    ("avg_pool2d_backward", v.avg_pool_backward, "ones", UPSTREAM),
    ("avg_pool2d_backward", v.avg_pool_backward, "in place", "an input changed"),
    ("conv2d", v.conv, "flipped", "the weights flipped"),
    ("conv2d", v.conv, "bias", "`bias` ignored"),
    ("conv2d", v.conv, "wraps", "the padding mishandled"),
    ("conv2d", v.conv, "=", PLUS),
    ("conv2d_backward_input", v.conv_backward_input, "=", PLUS),
    ("conv2d_backward_input", v.conv_backward_input, "hw", SWAP),
    ("conv2d_backward_weight", v.conv_backward_weight, "last image", PLUS),
    ("conv2d_backward_weight", v.conv_backward_weight, "ones", UPSTREAM),
    ("matmul", v.matmul, "=", PLUS),
    ("matmul", v.matmul, "empty", "memory that was never set"),
    ("matmul", v.matmul, "tail", None),
    ("matmul", lambda a, b: a @ b.T, None, "rows and columns swapped"),
    ("softmax_backward", lambda g, y: y * g - y * (g * y)[:, -1:], None, PLUS),
    ("softmax", v.softmax, "naive", NO_MAXIMUM),
    ("softmax", v.softmax, "clip", NO_MAXIMUM),
    ("softmax", v.softmax_with_math, None, NO_MAXIMUM),
    ("softmax", v.softmax, "global", "one maximum for several lines"),
    ("softmax", v.softmax, "zero", "a search that starts from a number"),
    ("softmax", v.softmax, "axis", "the wrong axis"),
    ("softmax", v.softmax, "in place", "an input changed"),
    ("softmax", v.softmax, "single", "too few digits for float64"),
    ("softmax", lambda x: v.softmax(x.astype(float)), None, "only float64 works"),
    ("softmax_backward", lambda g, y: y * (1 - y), None, UPSTREAM),
    ("softmax_backward", lambda g, y: np.zeros_like(y), None, UPSTREAM),
    ("softmax_backward", lambda g, y: g * (y - y * y), None, "only the Jacobian's diagonal"),
    ("softmax_backward", lambda g, y: y * (lines_sum(g * y) - g), None, "the wrong sign"),
    ("log_softmax", lambda x: x - np.log(lines_sum(np.exp(x))), None, NO_MAXIMUM),
    ("log_softmax", lambda x: np.log(v.softmax(x)), None, "the log of a softmax"),
    ("log_softmax_backward", lambda g, y: g - y * lines_sum(g), None, "y for exp(y)"),
    ("logsumexp", lambda x: np.log(np.exp(x).sum(1)), None, NO_MAXIMUM),
    ("var", lambda x, c: (x.var(1), x.mean(1)), None, "N for N-1"),
    ("var", lambda x, c: (x.var(1, ddof=1), x.mean(1)), None, "N-1 whatever the correction"),
    ("var", v.var_one_pass, None, "the one-pass formula"),
    ("var_backward", v.var_backward, "N", "N for N-1"),
    ("var_backward", v.var_backward, "ones", UPSTREAM),
    ("var_backward", v.var_backward, "two", "a factor of 2"),
    ("reduce_sum", lambda x: x.sum(2), None, "the wrong axis"),
    ("reduce_sum", lambda x: np.nansum(x, 1), None, "NaN lost"),
    ("reduce_extreme", v.extreme, "last", TIE),
    ("cumsum", v.cumsum, "forwards", "`reverse` misread"),
    ("add_along", v.add_along, "=", PLUS),
    ("relu", lambda x: np.where(x > 0, x, 0), None, "NaN lost"),
    ("relu_backward", lambda g, y: g * (y >= 0), None, "`>=` for `>`"),
    ("sgd_step", v.sgd, "decay", "`weight_decay` misread"),
    ("adam_step", v.adam, "biased", "no bias correction"),
]

RIGHT = [
    ("max_pool2d", v.max_pool_numpy),
    ("max_pool2d", partial(v.max_pool_numpy, winner_dtype=np.int8)),
    ("max_pool2d", v.max_pool_loops),
    ("max_pool2d_backward", v.max_pool_backward),
    ("max_pool2d_backward", v.max_pool_backward_by_masks),
    ("avg_pool2d", v.avg_pool),
    ("avg_pool2d_backward", v.avg_pool_backward),
    ("conv2d", v.conv),
    ("conv2d_backward_input", v.conv_backward_input),
    ("conv2d_backward_weight", v.conv_backward_weight),
    ("matmul", v.matmul),
    ("matmul", np.matmul),
    ("batched_matmul", np.matmul),
    ("softmax", v.softmax),
    ("softmax", v.softmax_online),
    ("softmax", lambda x: np.exp(x - v.logsumexp(x)[:, None])),
    ("softmax_backward", v.softmax_backward_by_jacobian),
    ("softmax_backward", lambda g, y: g * y - y * lines_sum(g * y)),
    ("log_softmax", lambda x: x - v.logsumexp(x)[:, None]),
    ("log_softmax_backward", lambda g, y: g - np.exp(y) * lines_sum(g)),
    ("logsumexp", v.logsumexp),
    ("var", lambda x, c: (x.var(1, ddof=c), x.mean(1))),
    ("var", v.var_welford),
    ("var_backward", v.var_backward),
    ("reduce_sum", lambda x: x[:, ::-1].cumsum(1)[:, -1]),
    ("reduce_prod", lambda x: x.prod(1)),
    ("reduce_extreme", v.extreme),
    ("cumsum", v.cumsum),
    ("window_sum", v.window_sum),
    ("add_along", v.add_along),
    ("relu", lambda x: np.maximum(x, 0)),
    ("relu_backward", lambda g, y: g * (y > 0)),
    ("sgd_step", v.sgd),
    ("adam_step", v.adam),
]


def table(rows, quick):
    """`make test` takes every `quick`th row, and `make test-slow` the others."""
    return [
        pytest.param(*row, id=f"{k}-{row[0]}", marks=[pytest.mark.slow] if k % quick else [])
        for k, row in enumerate(rows)
    ]


@pytest.mark.parametrize(("name", "version", "bug", "diagnosis"), table(PLANTED, 4))
def test_a_planted_mistake_is_caught_and_named(name, version, bug, diagnosis):
    report = kernels.check(name, partial(version, bug=bug) if bug else version)
    assert not report.passed
    assert report.mistake == diagnosis, report


@pytest.mark.parametrize(("name", "version"), table(RIGHT, 11))
def test_a_right_version_passes(name, version):
    report = kernels.check(name, version)
    assert report.passed, report
    assert report.mistake is None and all(report.trials.values())
