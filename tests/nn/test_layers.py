"""What layers and functions give for inputs small enough to work out by hand."""

import copy
import math

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.nn import functional as F


@pytest.mark.parametrize("rank", [1, 2, 3, 4])
def test_pools_take_their_rank_from_the_input(rank):
    x = mg.arange(2.0 * 2**rank).reshape(1, 2, *[2] * rank)
    assert nn.MaxPool(2)(x).flatten().tolist() == [2**rank - 1, 2 * 2**rank - 1]
    assert nn.AvgPool(2)(x).flatten().tolist() == [(2**rank - 1) / 2, (3 * 2**rank - 1) / 2]
    assert nn.MaxPool(2, return_indices=True)(x)[1].shape == (1, 2, *[1] * rank)
    with pytest.raises(RuntimeError, match=r"axes after \(N, C\)"):
        nn.AvgPool(2)(mg.ones(2, 2))


def test_var():
    x = mg.tensor([[1.0, 3.0], [2.0, 6.0]])
    assert nn.Var()(x).item() == pytest.approx(14 / 3)
    assert nn.Var(1, correction=0, keepdim=True)(x).tolist() == [[1], [4]]
    assert repr(nn.Var((0, 1))) == "Var(dim=(0, 1), correction=1, keepdim=False)"


def test_a_seed_gives_pytorchs_weights():
    mg.manual_seed(0)
    layer = nn.Linear(2, 1)
    assert layer.weight[0].tolist() == pytest.approx([-0.00529398, 0.37932295])
    assert layer.bias.tolist() == pytest.approx([-0.58198076])


def test_batch_norm_keeps_running_statistics_only_in_training():
    layer = nn.BatchNorm1d(1, momentum=None)
    layer(mg.tensor([[0.0], [2.0]]))
    layer(mg.tensor([[2.0], [8.0]]))
    assert layer.eval()(mg.tensor([[13.0]])).item() == pytest.approx(math.sqrt(10))
    assert [buffer.item() for buffer in layer.buffers()] == pytest.approx([3, 10, 2])
    layer.reset_parameters()
    assert [buffer.item() for buffer in layer.buffers()] == [0, 1, 0]


def test_embedding_padding_row_stays_zero():
    layer = nn.Embedding(3, 2, padding_idx=1)
    layer(mg.tensor([0, 1, 0])).sum().backward()
    assert layer.weight[1].tolist() == [0, 0]
    assert layer.weight.grad.tolist() == [[2, 2], [0, 0], [0, 0]]
    frozen = nn.Embedding.from_pretrained(mg.eye(2), padding_idx=0)
    assert frozen(mg.tensor(0)).tolist() == [1, 0] and not frozen.weight.requires_grad


def test_dropout_keeps_the_mean():
    mg.manual_seed(0)
    y = nn.Dropout(0.75)(mg.ones(4000))
    assert set(y.tolist()) == {0, 4} and y.mean().item() == pytest.approx(1, abs=0.1)
    planes = nn.Dropout2d()(mg.ones(4, 8, 3, 3)).sum((2, 3))
    assert set(planes.flatten().tolist()) == {0, 18}


def lazy_net():
    return nn.Sequential(nn.LazyConv2d(2, 3), nn.LazyBatchNorm2d(), nn.Flatten(), nn.LazyLinear(1))


def test_lazy_layers_become_plain_and_an_earlier_optimizer_still_trains_them():
    net = copy.deepcopy(lazy_net()).double()
    optimizer = mg.optim.SGD(net.parameters(), lr=1)
    for use in (nn.init.zeros_, lambda param: param.numel()):
        with pytest.raises(ValueError, match="one batch"):
            use(net[0].weight)
    net(mg.randn(5, 3, 4, 4, dtype=mg.float64)).sum().backward()
    assert [type(layer) for layer in net] == [nn.Conv2d, nn.BatchNorm2d, nn.Flatten, nn.Linear]
    assert (net[0].in_channels, net[1].num_features, net[3].in_features) == (3, 2, 8)
    assert {type(buffer) for buffer in net.buffers()} == {mg.Tensor}
    before = net[3].bias.item()
    optimizer.step()
    assert net[3].bias.item() == pytest.approx(before - 5)


def test_lazy_layers_keep_weights_that_were_loaded():
    source, target, x = lazy_net(), lazy_net(), mg.randn(5, 3, 4, 4)
    source(x)
    target.load_state_dict(source.state_dict())
    assert target.eval()(x).tolist() == source.eval()(x).tolist()


def test_a_subclass_of_a_lazy_layer_keeps_its_forward():
    class Doubled(nn.LazyLinear):
        def forward(self, x):
            return 2 * super().forward(x)

    layer, x = Doubled(2), mg.ones(3)
    assert layer(x).tolist() == layer(x).tolist() == (2 * F.linear(x, *layer.parameters())).tolist()


@pytest.mark.parametrize("name", ["relu6", "leaky_relu", "elu", "silu"])
def test_in_place_activations_write_over_their_input(name):
    x = mg.tensor([-1.0, 8.0])
    expected = getattr(F, name)(x).tolist()
    assert getattr(F, name)(x, inplace=True) is x and x.tolist() == expected


@pytest.mark.parametrize("dtype", [mg.float16, mg.bfloat16])
@pytest.mark.parametrize("function", [F.gelu, F.silu, F.softplus, lambda x: F.mse_loss(x, x * 0)])
def test_half_precision_rounds_once(function, dtype):
    x = mg.linspace(-4, 4, 33).to(dtype)
    assert function(x).dtype is dtype
    assert function(x).tolist() == function(x.float()).to(dtype).tolist()


def test_smooth_functions_have_the_right_slope_at_zero_and_far_out():
    for function, slopes in [(F.softplus, [0, 0.5, 1]), (F.logsigmoid, [1, 0.5, 0])]:
        x = mg.tensor([-1e4, 0, 1e4], requires_grad=True)
        function(x).sum().backward()
        assert x.grad.tolist() == slopes


def test_binary_cross_entropy_stays_finite():
    p = mg.tensor([0.0, 1.0, 0.0, 1.0], requires_grad=True)
    loss = F.binary_cross_entropy(p, mg.tensor([0.0, 1.0, 1.0, 0.0]), reduction="none")
    loss.sum().backward()
    assert loss.tolist() == [0, 0, 100, 100]
    assert p.grad.tolist() == pytest.approx([0, 0, -1e12, 1e12])
    assert F.binary_cross_entropy_with_logits(mg.tensor([1e4]), mg.zeros(1)).item() == 1e4


def test_losses_warn_of_broadcasting_and_of_old_arguments():
    with pytest.warns(UserWarning, match=r"\(3,\) that is different to the input size \(3, 1\)"):
        F.mse_loss(mg.ones(3, 1), mg.ones(3))
    with pytest.warns(UserWarning, match="reduction='sum'"):
        assert nn.L1Loss(size_average=False)(mg.ones(3), mg.zeros(3)).item() == 3
    with pytest.warns(UserWarning, match="dim=1"):
        assert nn.Softmax()(mg.ones(1, 2)).tolist() == [[0.5, 0.5]]


def test_interpolate():
    x = mg.tensor([[[0.0, 4.0]]])
    assert F.interpolate(x, scale_factor=2)[0, 0].tolist() == [0, 0, 4, 4]
    assert F.interpolate(x, 4, mode="linear")[0, 0].tolist() == [0, 1, 3, 4]
    assert F.interpolate(x, 3, mode="linear", align_corners=True)[0, 0].tolist() == [0, 2, 4]
    assert F.interpolate(x.long(), 3)[0, 0].tolist() == [0, 0, 4]
    for size in (1, 2, 4):
        assert not np.shares_memory(F.interpolate(x, size).numpy(), x.numpy())


def test_attention_with_equal_keys_is_a_mean_of_what_it_may_see():
    same, value = mg.ones(3, 2), mg.tensor([[2.0], [4.0], [9.0]])
    causal = F.scaled_dot_product_attention(same, same, value, is_causal=True)
    assert causal.flatten().tolist() == pytest.approx([2, 3, 5])
    mask = mg.tensor([[False, True, True], [False] * 3, [True, False, False]])
    assert F.scaled_dot_product_attention(same, same, value, mask).tolist() == [[6.5], [0], [2]]


def test_lstm_is_its_cell_in_a_loop():
    lstm, cell, x = nn.LSTM(2, 3), nn.LSTMCell(2, 3), mg.randn(4, 5, 2)
    cell.load_state_dict({key[:-3]: value for key, value in lstm.state_dict().items()})
    output, (h, c) = lstm(x)
    state = None
    for step, expected in zip(x, output, strict=True):
        state = cell(step, state)
        assert mg.allclose(state[0], expected, atol=1e-6)
    assert mg.equal(h[0], output[-1]) and mg.allclose(c[0], state[1], atol=1e-6)
