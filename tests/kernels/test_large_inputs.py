"""Inputs large enough to be cut into several blocks, sheets and pieces, against the twins."""

import numpy as np
import pytest

from minigrad_kernels import loader, threads
from minigrad_kernels.geometry import Window
from tests.kernels.test_against_twins import assert_agree, outcome

pytestmark = pytest.mark.skipif(not loader.COMPILED, reason="the kernels were not compiled")


def numbers(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def window(shape, size, stride=(1, 1), padding=(0, 0), dilation=(1, 1)):
    return Window(size, stride, [(p, p) for p in padding], dilation, shape)


def assert_agrees_at_any_thread_count(name, *args):
    expected = outcome(loader.twins()[name], name, args)
    before = threads.get()
    try:
        for simd in loader.instruction_sets():
            results = []
            for count in (1, 3):
                threads.set(count)
                results.append(outcome(loader.compiled(name, simd), name, args))
            assert_agree(name, args[0], results[0], expected)
            for one, other in zip(*results, strict=True):
                np.testing.assert_array_equal(one, other)
    finally:
        threads.set(before)


CONVOLUTIONS = {
    "bands of rows": (2, 3, 5, 1, window((45, 37), (3, 3), padding=(1, 1))),
    "strided bands": (1, 2, 3, 1, window((90, 61), (3, 2), (2, 2), (2, 1), (2, 1))),
    "stretches of one row": (2, 2, 4, 2, window((2, 2500), (1, 3), (1, 2), (0, 1))),
    "images in ragged blocks": (37, 4, 9, 1, window((6, 5), (3, 3), padding=(1, 1))),
    "many sheets and outputs": (3, 70, 150, 1, window((5, 4), (3, 3), padding=(1, 1))),
    "mirrored": (9, 32, 12, 2, window((15, 16), (3, 2), padding=(2, 1), dilation=(2, 1))),
    "mirrored, depthwise": (5, 3, 3, 3, Window((2, 4), (1, 1), ((0, 1), (1, 2)), (1, 1), (21, 20))),
    "one image": (1, 40, 72, 1, window((9, 9), (3, 3))),
    "depthwise": (21, 12, 12, 12, window((7, 7), (3, 3), (2, 2), (1, 1))),
    "more taps than a sheet likes": (2, 2, 3, 1, window((16, 17), (13, 14), padding=(1, 0))),
    "only padding in reach": (2, 1, 2, 1, window((2, 2), (2, 2), (9, 9), (5, 5))),
}


@pytest.mark.parametrize("case", CONVOLUTIONS)
def test_convolution(case):
    batch, inputs, outputs, groups, w = CONVOLUTIONS[case]
    x, weight = numbers(batch, inputs, *w.input_shape), numbers(outputs, inputs // groups, *w.size)
    grad = numbers(batch, outputs, *w.output_shape)
    assert_agrees_at_any_thread_count("conv2d", x, weight, numbers(outputs), w, groups)
    assert_agrees_at_any_thread_count("conv2d_backward_input", grad, weight, w, groups)
    assert_agrees_at_any_thread_count("conv2d_backward_weight", grad, x, w, groups)


def test_an_infinite_weight_reaches_only_the_cells_that_it_read():
    w, weight = window((48, 48), (3, 3), padding=(1, 1)), numbers(1, 1, 3, 3)
    weight[0, 0, 0, 0] = np.inf
    assert_agrees_at_any_thread_count("conv2d_backward_input", numbers(1, 1, 48, 48), weight, w, 1)


POOLS = {
    "pieces that end inside a plane": (9, window((59, 53), (2, 2), (2, 2))),
    "stretches of one row": (1, window((1, 17_001), (1, 3), (1, 2), (0, 1))),
    "stretches at stride 3": (2, window((1, 13_000), (1, 2), (1, 3), (0, 1))),
    "many small planes": (1001, window((3, 3), (2, 2), (1, 1))),
}


@pytest.mark.parametrize("case", POOLS)
def test_pooling(case):
    planes, w = POOLS[case]
    x, grad = numbers(1, planes, *w.input_shape), numbers(1, planes, *w.output_shape)
    winner = np.random.default_rng(0).integers(0, w.taps, grad.shape, np.uint8)
    divisor = 1 + abs(numbers(*w.output_shape))
    assert_agrees_at_any_thread_count("max_pool2d", x, w)
    assert_agrees_at_any_thread_count("max_pool2d_backward", grad, winner, w)
    assert_agrees_at_any_thread_count("avg_pool2d", x, w, divisor)
    assert_agrees_at_any_thread_count("avg_pool2d_backward", grad, w, divisor)


@pytest.mark.parametrize("layout", ["NN", "NT", "TN", "TT"])
@pytest.mark.parametrize("sizes", [(530, 20, 21), (19, 270, 410), (70, 270, 57), (3, 2100, 100)])
def test_matmul(sizes, layout):
    rows, depth, columns = sizes
    a = numbers(depth, rows).T if layout[0] == "T" else numbers(rows, depth)
    b = numbers(columns, depth).T if layout[1] == "T" else numbers(depth, columns)
    assert_agrees_at_any_thread_count("matmul", a, b)


@pytest.mark.parametrize("name", ["relu", "erf"])
def test_elementwise(name):
    assert_agrees_at_any_thread_count(name, numbers(50_001))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("simd", loader.instruction_sets())
def test_exp_and_log_are_right_to_the_last_bits_over_their_whole_range(simd, dtype):
    tiny, eps = np.finfo(dtype).smallest_subnormal, np.finfo(dtype).eps
    x = np.linspace(np.log(tiny) - 5, 0, 20_001).astype(dtype)
    e = np.exp(x.astype(np.longdouble))
    pairs = np.stack([np.zeros_like(x), x])[None]
    y = loader.compiled("softmax", simd)(pairs)[0, 1]
    np.testing.assert_allclose(y, e / (1 + e), rtol=4 * eps, atol=tiny)
    y = loader.compiled("logsumexp", simd)(pairs)[0]
    np.testing.assert_allclose(y, np.log1p(e), rtol=4 * eps, atol=tiny)
