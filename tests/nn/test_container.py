import pytest

import minigrad as mg
from minigrad import nn


@pytest.mark.parametrize("make", [nn.ModuleList, lambda layers: nn.Sequential(*layers)])
def test_a_sequence_acts_as_a_list(make):
    a, b, c, d = (nn.Linear(1, 1) for _ in range(4))
    layers = make([a, b])
    layers.append(c).insert(0, d)
    assert list(layers) == [d, a, b, c] and layers[-1] is c and list(layers[1:3]) == [a, b]
    assert layers.pop(1) is a
    layers[0] = a
    del layers[-1]
    layers += [d]
    assert list(layers + make([c])) == [a, b, d, c] and type(layers[:1]) is type(layers)
    assert [name for name, _ in layers.named_children()] == ["0", "1", "2"]
    with pytest.raises(IndexError, match="3 is out of range"):
        layers[3]
    with pytest.raises(TypeError, match="takes a Module"):
        layers.insert(0, print)
    assert list(layers) == [a, b, d]


def test_sequential_runs_in_order_and_keeps_names():
    net = nn.Sequential({"first": nn.ReLU(), "second": nn.Softmax(0)})
    assert net(mg.tensor([-1.0, -5.0])).tolist() == [0.5, 0.5]
    assert net[1:].second is net.second
    with pytest.raises(TypeError, match=r"Sequential\(\*layers\)"):
        nn.Sequential([nn.ReLU()])


def test_appending_to_a_slice_overwrites_nothing():
    tail = nn.Sequential(nn.ReLU(), nn.Tanh())[1:].append(nn.Sigmoid())
    assert [type(layer) for layer in tail] == [nn.Tanh, nn.Sigmoid]


def test_module_dict():
    layers = nn.ModuleDict({"b": nn.Linear(1, 1, bias=False)})
    layers.update([("a", nn.ReLU())])
    assert list(layers.keys()) == ["b", "a"] and "a" in layers and layers.b is layers["b"]
    assert list(layers.state_dict()) == ["b.weight"]
    assert isinstance(layers.pop("a"), nn.ReLU) and len(layers) == 1
    assert len(list(nn.Sequential(nn.ModuleDict(), nn.ModuleDict()).children())) == 2


def test_parameter_list():
    params = nn.ParameterList([mg.ones(2)]).append(nn.Parameter(mg.zeros(3)))
    params[0] = mg.ones(1)
    assert [p.tolist() for p in params.parameters()] == [[1], [0, 0, 0]]
    assert len(params[1:]) == 1 and params[-1].requires_grad


def test_repr_nests_and_folds_repeats():
    net = nn.Sequential(nn.ModuleList([nn.ReLU(), nn.ReLU(), nn.Tanh()]))
    assert repr(net).splitlines() == [
        "Sequential(",
        "  (0): ModuleList(",
        "    (0-1): 2 x ReLU()",
        "    (2): Tanh()",
        "  )",
        ")",
    ]
