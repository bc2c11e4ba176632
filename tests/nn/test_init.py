import math

import pytest

import minigrad as mg
from minigrad import nn
from minigrad.nn import init


@pytest.mark.parametrize(
    ("fill", "options", "std"),
    [
        (init.uniform_, {"a": -3, "b": 3}, math.sqrt(3)),
        (init.normal_, {"std": 0.02}, 0.02),
        (init.xavier_uniform_, {"gain": 2}, 2 * math.sqrt(2 / 450)),
        (init.xavier_normal_, {}, math.sqrt(2 / 450)),
        (init.kaiming_uniform_, {"a": 1}, math.sqrt(1 / 90)),
        (init.kaiming_normal_, {"mode": "fan_out", "nonlinearity": "relu"}, math.sqrt(2 / 360)),
    ],
)
def test_the_spread_follows_the_fan(fill, options, std):
    mg.manual_seed(0)
    weight = nn.Parameter(mg.empty(40, 10, 3, 3))
    assert fill(weight, **options) is weight and weight.is_leaf
    assert weight.std().item() == pytest.approx(std, rel=0.05)


def test_constants():
    weight = nn.Parameter(mg.empty(2, 2))
    assert init.ones_(weight).tolist() == [[1, 1], [1, 1]]
    assert init.eye_(weight).tolist() == [[1, 0], [0, 1]]
    init.constant_(weight[0], 7)
    init.zeros_(weight[:, 1])
    assert weight.tolist() == [[7, 0], [0, 0]]
    with pytest.raises(TypeError, match="not None"):
        init.zeros_(nn.Linear(1, 1, bias=False).bias)


def test_orthogonal():
    wide, tall = init.orthogonal_(mg.empty(3, 5), gain=2), init.orthogonal_(mg.empty(5, 3))
    assert mg.allclose(wide @ wide.T, 4 * mg.eye(3), atol=1e-5)
    assert mg.allclose(tall.T @ tall, mg.eye(3), atol=1e-5)


def test_a_layer_with_no_inputs_gives_its_bias():
    assert nn.Linear(0, 2)(mg.empty(1, 0)).tolist() == [[0, 0]]
