from math import inf, nan

import numpy as np
import pytest

import minigrad as mg
import minigrad.nn.functional as F
from tests.ops.shorthand import check, counting, floats, gradient

every_axis = pytest.mark.parametrize(
    ("rank", "axis"), [(rank, axis) for rank in (1, 2, 3) for axis in range(rank)]
)


def along(tensor, rank, axis):
    """A 1-D signal or filter, laid along one axis of `rank`."""
    return tensor.reshape(*tensor.shape[:-1], *[-1 if a == axis else 1 for a in range(rank)])


def definition(x, weight, stride, padding, dilation, groups):
    """Pad with zeros, then add a shifted copy of the input for each tap of each filter."""
    x = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in padding)])
    axes = zip(x.shape[2:], weight.shape[2:], stride, dilation, strict=True)
    shape = [(n - d * (k - 1) - 1) // s + 1 for n, k, s, d in axes]
    y = np.zeros((len(x), len(weight), *shape), x.dtype)
    for o, c, *tap in np.ndindex(weight.shape):
        channel = o // (len(weight) // groups) * weight.shape[1] + c
        axes = zip(tap, shape, stride, dilation, strict=True)
        cells = [slice(t * d, t * d + (m - 1) * s + 1, s) for t, m, s, d in axes]
        y[:, o] += weight[o, c, *tap] * x[:, channel, *cells]
    return y


@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_random_geometries_against_the_definition(rank, groups):
    rng = np.random.default_rng(rank)
    conv, transposed = getattr(F, f"conv{rank}d"), getattr(F, f"conv_transpose{rank}d")
    for _ in range(8):
        size, stride, dilation = rng.integers(1, [[4], [4], [3]], (3, rank))
        padding, shape = rng.integers(0, 3, rank), (size - 1) * dilation + rng.integers(1, 4, rank)
        x = rng.integers(-9, 10, (2, 2 * groups, *shape)).astype(float)
        weight = rng.integers(-9, 10, (3 * groups, 2, *size)).astype(float)
        expected = definition(x, weight, stride, padding, dilation, groups)
        x, weight = mg.tensor(x, requires_grad=True), mg.tensor(weight)
        y = conv(x, weight, None, stride, padding, dilation, groups)
        check(y, expected)
        # The transposed convolution is the convolution's gradient.
        extra = (shape + 2 * padding - dilation * (size - 1) - 1) % stride
        y.backward(y.detach())
        assert transposed(y, weight, None, stride, padding, extra, groups, dilation).equal(x.grad)


@every_axis
def test_same_padding_puts_the_odd_cell_on_the_high_side(rank, axis):
    x, weight = along(floats([[1, 2, 3]]), rank, axis), along(floats([[[1, 10]]]), rank, axis)
    conv = getattr(F, f"conv{rank}d")
    check(conv(x, weight, padding="same").flatten(1), [[21, 32, 3]])
    check(conv(x, weight, padding="same", dilation=3).flatten(1), [[30, 1, 2]])


@every_axis
def test_the_weight_gradient_keeps_groups_apart(rank, axis):
    def conv(weight):
        x = along(counting(2, 2, 2), rank, axis)
        return getattr(F, f"conv{rank}d")(x, along(weight, rank, axis), groups=2)

    check(gradient(conv, mg.ones(4, 1, 1)), [[[10]], [[10]], [[18]], [[18]]])


@every_axis
def test_padding_is_literal_zeros(rank, axis):
    x, weight = along(floats([[1, 2]]), rank, axis), along(floats([[[inf, 1, 1]]]), rank, axis)
    check(getattr(F, f"conv{rank}d")(x, weight, padding="same").flatten(), [nan, inf])


def test_output_padding_adds_cells_that_no_weight_reaches():
    y = F.conv_transpose1d(floats([[1]]), floats([[[inf, 2]]]), output_padding=2, dilation=3)
    check(y, [[inf, 0, 0, 2, 0, 0]])


def test_integers_stay_exact():
    x, weight = mg.tensor([[2**53, 1]]), mg.tensor([[[1, 1]]])
    assert F.conv1d(x, weight).tolist() == [[2**53 + 1]]
    assert F.conv_transpose1d(x, weight).tolist() == [[2**53, 2**53 + 1, 1]]


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("batch", [(), (1,)], ids=["unbatched", "batched"])
@pytest.mark.parametrize("op", ["conv", "conv_transpose"])
def test_the_result_can_be_edited_in_place(op, batch, rank):
    def doubled(x):
        y = getattr(F, f"{op}{rank}d")(x.reshape(*batch, 1, *[1] * rank), mg.ones([1] * (rank + 2)))
        y *= 2
        return y

    check(gradient(doubled, 5), 2)
