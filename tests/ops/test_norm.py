import numpy as np
import pytest

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn
from tests.ops.shorthand import check, floats, gradient

# Each of these normalises a whole vector, of even length, in its own way.
NORMS = {
    "layer": lambda x: F.layer_norm(x, x.shape),
    "batch": lambda x: F.batch_norm(x.reshape(-1, 1), None, None, training=True).flatten(),
    "batch of images": lambda x: F.batch_norm(
        x.reshape(2, 1, -1), None, None, training=True
    ).flatten(),
    "group": lambda x: F.group_norm(x.reshape(1, 2, -1), 1).flatten(),
}
every_norm = pytest.mark.parametrize("norm", NORMS.values(), ids=NORMS)


@every_norm
@pytest.mark.parametrize("offset", [40_000, 16_000_000])
def test_a_large_mean_does_not_cancel_the_variance(norm, offset):
    x = floats([0, 1, 2, 3])
    check(norm(x + offset), [-1.341635, -0.447212, 0.447212, 1.341635])
    near, far = (gradient(lambda x: norm(x)[0], at) for at in (x, x + offset))
    check(far, near.numpy(), rtol=1e-5)


@every_norm
@pytest.mark.parametrize("large", [1e30, 3e38])
def test_a_variance_too_large_for_float32(norm, large):
    check(norm(floats([large, -large])), [1, -1])


@every_norm
@pytest.mark.parametrize("create_graph", [False, True])
def test_the_gradient_with_a_variance_too_large_for_float32(norm, create_graph):
    x = floats([1e30, -1e30, 1e30, -1e30]).requires_grad_()
    (slope,) = mg.autograd.grad(norm(x)[0], x, create_graph=create_graph)
    np.testing.assert_allclose(slope.detach() * 1e30, [0.5, 0, -0.5, 0], atol=1e-6)


@every_norm
@pytest.mark.parametrize("value", [0.1, 1e30])
def test_a_constant_becomes_exactly_zero(norm, value):
    check(norm(mg.full((14,), value)), [0] * 14)


@every_norm
def test_a_long_average_is_as_good_as_in_double(norm):
    x = mg.tensor(np.tile(np.float32([100.1, 102.1]), 50_000))
    check(norm(x)[:2], [-0.999995, 0.999995])


def test_batch_norm_divides_by_the_biased_variance_and_remembers_the_unbiased():
    for layer, shape in ((nn.BatchNorm1d(1), (2, 1)), (nn.BatchNorm2d(1), (1, 1, 1, 2))):
        check(layer(floats([0, 2]).reshape(shape)).flatten(), [-0.999995, 0.999995])
        check(layer.running_mean, [0.1])
        check(layer.running_var, [1.1])


@pytest.mark.parametrize(
    ("layer", "shape"), [(nn.BatchNorm1d, (1, 2)), (nn.BatchNorm2d, (1, 2, 1, 1))]
)
def test_batch_norm_cannot_train_on_one_value_per_channel(layer, shape):
    layer, x = layer(2), floats([1, 2]).reshape(shape)
    with pytest.raises(ValueError, match="more than 1 value per channel"):
        layer(x)
    check(layer.eval()(x).flatten(), [0.999995, 1.99999])


def test_a_later_update_of_the_running_statistics_does_not_change_a_gradient():
    def evaluated(x):
        mean, variance = floats([0]), floats([4])
        y = F.batch_norm(x, mean, variance, eps=0)
        F.batch_norm(floats([[0], [100]]), mean, variance, training=True)
        return y

    check(gradient(evaluated, [[1]]), [[0.5]])


@pytest.mark.parametrize("dtype", [mg.float16, mg.bfloat16])
def test_halves_may_have_float32_parameters(dtype):
    x, weight = mg.tensor([[0, 2], [2, 0]], dtype=dtype), floats([2, 4])
    for y in (F.layer_norm(x, (2,), weight), F.batch_norm(x, None, None, weight, training=True)):
        assert y.dtype is dtype
        check(y, [[-2, 4], [2, -4]])
