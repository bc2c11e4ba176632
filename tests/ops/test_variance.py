from math import inf, nan

import numpy as np
import pytest

import minigrad as mg
from tests.ops.shorthand import check, floats, gradient

# The same four cells along the last axis, along the first, and over two that are not neighbours.
every_layout = pytest.mark.parametrize(
    ("shape", "dim"), [((4,), None), ((1, 4), 1), ((4, 1), 0), ((2, 1, 2), (0, 2))]
)


@every_layout
@pytest.mark.parametrize("offset", [40_000, 16_000_000])
def test_a_large_mean_does_not_cancel_the_variance(shape, dim, offset):
    x = floats([0, 1, 2, 3]).reshape(shape) + offset
    check(x.var(dim, correction=0).sum(), 1.25)
    check(gradient(lambda x: x.var(dim, correction=0), x).flatten(), [-0.75, -0.25, 0.25, 0.75])


@every_layout
@pytest.mark.parametrize("scale", [1e30, 1e-30])
def test_std_squares_in_double(shape, dim, scale):
    x = floats([1, -1, 1, -1]).reshape(shape) * scale
    check(x.std(dim, correction=0).sum(), scale)
    check(gradient(lambda x: x.std(dim, correction=0), x).flatten(), [0.25, -0.25, 0.25, -0.25])


def test_a_correction_of_n_or_more_divides_by_zero():
    check(floats([1, 2]).var(correction=2), inf)
    check(floats([1, 2]).var(correction=3), inf)
    check(floats([[[1, 2]], [[3, 4]]]).std((0, 2), correction=5), [inf])
    check(floats([1]).var(), nan)
    check(mg.zeros(0).std(), nan)


def test_the_spellings_of_correction():
    x = floats([1, 2, 6])
    for variance in (x.var(False), x.var(0, False), x.var(unbiased=False), x.var(ddof=0)):
        check(variance, 14 / 3)
    check(x.var(), 7)
    check(x.var(correction=0.5), 14 / 2.5)
    check(mg.nn.Var(0, correction=2, keepdim=True)(x), [14])


@pytest.mark.parametrize("value", [2, 0.1, 1e30])
@pytest.mark.parametrize("dtype", [mg.float32, mg.float64])
@pytest.mark.parametrize(
    ("shape", "dim"), [((3,), None), ((7,), 0), ((7, 19), 0), ((3, 2, 7), (0, 2))]
)
def test_a_constant_has_no_spread_and_no_gradient(value, dtype, shape, dim):
    x = mg.full(shape, value, dtype=dtype, requires_grad=True)
    for op in (mg.std, mg.var):
        assert not op(x, dim).any()
        for create_graph in (False, True):
            assert not mg.autograd.grad(op(x, dim).sum(), x, create_graph=create_graph)[0].any()


def test_a_long_variance_is_as_good_as_in_double():
    array = np.random.default_rng(0).normal(100.1, 0.01, (100_000, 2)).astype(np.float32)
    for dim in (0, None):
        variance, mean = mg.var_mean(mg.tensor(array), dim)
        check(variance, array.astype(np.float64).var(dim, ddof=1))
        check(mean, array.astype(np.float64).mean(dim))
