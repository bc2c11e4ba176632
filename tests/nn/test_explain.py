"""An error inside a model names the layer, its place, both shapes, and what would fit."""

import pickle

import pytest

import minigrad as mg
from minigrad import nn


class Net(nn.Module):
    def __init__(self, *layers):
        super().__init__()
        self.features = nn.Sequential(*layers)

    def forward(self, x):
        return self.features(x)


def message_of(model, x, kind=RuntimeError):
    with pytest.raises(kind) as caught:
        model(x)
    assert type(caught.value) is kind
    return str(caught.value)


def test_the_linear_layer_after_a_flatten():
    net = Net(nn.Conv2d(1, 4, 3), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(64, 10))
    assert message_of(net, mg.ones(2, 1, 8, 8)).split("\n\n")[1].splitlines() == [
        "In layer `features.3` of Net, Linear(in_features=64, out_features=10, bias=True):",
        "  input shape:  (2, 36)",
        "  weight shape: (10, 64)",
        "  The layer has in_features=64, but in_features=36 would fit this input.",
    ]


@pytest.mark.parametrize(
    ("layer", "shape", "advice"),
    [
        (nn.Linear(8, 2), (2, 3, 4, 5), "nn.Flatten() before the layer: then in_features=60"),
        (nn.Conv2d(3, 2, 3), (2, 5, 4, 4), "in_channels=5 would fit"),
        (nn.Conv2d(4, 2, 3, groups=2), (2, 2, 5, 5), "in_channels=2 would fit"),
        (nn.Conv2d(1, 2, 3), (7, 4, 4), "unsqueeze(1)"),
        (nn.Conv2d(3, 2, 3), (2, 8, 8, 3), "permute"),
        (nn.Conv2d(3, 2, 3), (2, 48), "(batch, 3, height, width) would fit"),
        (nn.Conv2d(1, 2, 5, padding=1), (2, 1, 2, 6), "kernel_size=(4, 5) would fit"),
        (nn.Conv1d(3, 2, 3), (2, 5, 4), "in_channels=5 would fit"),
        (nn.ConvTranspose2d(3, 2, 3), (2, 5, 1, 1), "in_channels=5 would fit"),
        (nn.MaxPool2d(3), (2, 1, 2, 5), "kernel_size=(2, 3) would fit"),
        (nn.AvgPool(4), (2, 1, 3), "kernel_size=(3,) would fit"),
        (nn.BatchNorm2d(3), (2, 5, 4, 4), "num_features=5 would fit"),
        (nn.LayerNorm(3), (2, 5), "normalized_shape=(5,) would fit"),
        (nn.GroupNorm(2, 4), (2, 6, 3), "num_channels=6 would fit"),
        (nn.LSTM(3, 4), (6, 2, 5), "input_size=5 would fit"),
        (nn.Unflatten(1, (2, 2)), (2, 6), "product is 6"),
    ],
    ids=str,
)
def test_each_layer_says_what_would_fit(layer, shape, advice):
    message = message_of(Net(nn.Identity(), Net(layer)), mg.ones(shape))
    assert f"`features.1.features.0` of Net, {layer}" in message
    assert str(shape) in message and advice in message
    assert message.count("In layer") == 1


def test_other_exception_types_are_kept():
    assert "BatchNorm1d(3) would fit" in message_of(nn.BatchNorm2d(3), mg.ones(2, 3), ValueError)
    lookup = Net(nn.Embedding(4, 2))
    assert "num_embeddings=10 would fit" in message_of(lookup, mg.tensor([1, 9]), IndexError)


def test_an_op_in_a_users_forward_is_placed_too():
    class Block(nn.Module):
        def forward(self, x):
            return x + x[:, :2]

    message = message_of(Net(nn.ReLU(), Block()), mg.ones(4, 3))
    assert "`features.1` of Net, Block()" in message and "(4, 3)" in message


def test_a_users_own_error_is_left_alone():
    class Picky(nn.Module):
        def forward(self, x):
            raise ValueError("mine")

    assert message_of(Net(Picky()), mg.ones(1), ValueError) == "mine"


def test_a_layer_used_twice_has_both_places_and_the_error_pickles():
    layer = nn.Linear(2, 3)
    with pytest.raises(RuntimeError, match="`0` or `1` of Sequential") as caught:
        nn.Sequential(layer, layer)(mg.ones(2))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_no_advice_when_the_shape_is_not_the_trouble():
    assert "would fit" not in message_of(Net(nn.Linear(2, 3)), mg.ones(2, dtype=mg.float64))


def test_an_argument_that_makes_no_sense_keeps_its_own_error():
    for layer in (nn.MaxPool2d((2, 2, 2)), nn.MaxPool2d(2, dilation=0), nn.MaxPool2d(2, 0)):
        assert "would fit" not in message_of(Net(layer), mg.ones(1, 1, 4, 4))


def test_a_broken_repr_does_not_hide_the_error():
    class Broken(nn.Linear):
        def extra_repr(self):
            return self.missing

    assert "`features.0` of Net, Broken." in message_of(Net(Broken(2, 3)), mg.ones(4))
