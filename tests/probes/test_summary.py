import pytest

import minigrad
from minigrad import nn
from minigrad.autograd.watching import watchers
from minigrad.nn import functional as F
from tests.viz.helpers import state_of


def small_cnn(features=18):
    layers = nn.Conv2d(1, 2, 3, padding=1), nn.BatchNorm2d(2), nn.MaxPool2d(2), nn.Dropout()
    return nn.Sequential(nn.Sequential(*layers), nn.Flatten(), nn.Linear(features, 5))


def rows(report):
    return [(row.name, row.output_shape, row.parameters, row.flops) for row in report.layers]


def test_lists_shapes_parameters_and_flops():
    model = small_cnn()
    model[2].bias.requires_grad_(False)
    report = minigrad.summary(model, (3, 1, 6, 6))
    assert rows(report) == [
        ("0.0", (3, 2, 6, 6), 20, 2 * 3 * 2 * 36 * 9),
        ("0.1", (3, 2, 6, 6), 4, 0),
        ("0.2", (3, 2, 3, 3), 0, 0),
        ("0.3", (3, 2, 3, 3), 0, 0),
        ("1", (3, 18), 0, 0),
        ("2", (3, 5), 95, 2 * 3 * 18 * 5),
    ]
    assert (report.parameters, report.trainable, report.flops) == (119, 114, 4428)
    assert " ".join(str(report).splitlines()[3].split()) == "0.0 Conv2d (3, 2, 6, 6) 20 3,888"
    assert ">4,428</th>" in report._repr_html_()


@pytest.mark.parametrize(
    ("layer", "shape", "multiply_adds"),
    [
        (nn.Conv1d(4, 6, 3, groups=2), (1, 4, 5), 6 * 3 * 2 * 3),
        (nn.Conv3d(1, 2, 2), (1, 1, 3, 3, 3), 2 * 8 * 8),
        (nn.ConvTranspose2d(2, 3, 2, stride=2), (1, 2, 2, 2), 8 * 3 * 4),
        (nn.Linear(3, 2), (2, 5, 3), 10 * 3 * 2),
        (nn.LSTM(3, 2), (5, 1, 3), 5 * 4 * 2 * (3 + 2)),
    ],
)
def test_flops(layer, shape, multiply_adds):
    assert minigrad.summary(layer, shape).flops == 2 * multiply_adds


def test_the_batch_may_be_left_out():
    model = small_cnn()
    assert rows(minigrad.summary(model, (1, 6, 6))) == rows(minigrad.summary(model, (1, 1, 6, 6)))
    flat = nn.Sequential(nn.Flatten(), nn.Linear(12, 1))
    assert minigrad.summary(flat, (3, 2, 2)).layers[0].output_shape == (1, 12)


def test_shared_unused_and_functional_weights_add_up():
    class Odd(nn.Module):
        def __init__(self):
            super().__init__()
            self.twice, self.spare = nn.Linear(2, 2), nn.Linear(2, 1)
            self.own = nn.Parameter(minigrad.ones(4, 2))

        def forward(self, a, b):
            return F.linear(self.twice(self.twice(a + b)), self.own), a

    assert rows(minigrad.summary(Odd(), [(1, 2), (1, 2)])) == [
        ("", [(1, 4), (1, 2)], 8, 16),
        ("twice", (1, 2), 6, 8),
        ("twice", (1, 2), 0, 8),
        ("spare", None, 3, 0),
    ]


def test_an_embedding_is_given_integers():
    assert rows(minigrad.summary(nn.Embedding(5, 3), (2, 4))) == [("", (2, 4, 3), 15, 0)]


def test_the_model_is_left_as_it_was():
    class Restless(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("seen", minigrad.zeros(1))
            self.calls = 0

        def forward(self, x):
            self.seen += 1
            self.calls += 1
            return x + minigrad.randn(1)

    model = nn.Sequential(small_cnn(), Restless().eval())
    before = state_of(model)
    minigrad.summary(model, (2, 1, 6, 6))
    assert state_of(model) == before and model[1].calls == 0


def test_a_lazy_layer_stays_lazy():
    model = nn.Sequential(nn.LazyLinear(2))
    assert minigrad.summary(model, (1, 5)).parameters == 12
    assert model[0].has_uninitialized_params()


@pytest.mark.parametrize("shape", [(1, 6, 6), (4, 1, 6, 6)])
def test_a_model_that_does_not_fit_says_what_would(shape):
    model = small_cnn(features=20)
    before = state_of(model)
    with pytest.raises(RuntimeError, match="in_features=18 would fit"):
        minigrad.summary(model, shape)
    assert state_of(model) == before and not watchers()


def test_names_stay_text():
    model = nn.Sequential()
    model.add_module("<b>", nn.ReLU())
    assert "&lt;b&gt;" in minigrad.summary(model, (1,))._repr_html_()


@pytest.mark.parametrize(
    ("model", "shape", "error", "message"),
    [
        (F.relu, (1,), TypeError, "must be an nn.Module"),
        (nn.ReLU(), 3, TypeError, "not 3"),
        (nn.ReLU(), minigrad.ones(2), TypeError, "pass its .shape"),
        (nn.ReLU(), minigrad.ones(2).long(), TypeError, "pass its .shape"),
        (nn.ReLU(), (-1, 3), ValueError, "at least 1"),
    ],
)
def test_bad_arguments(model, shape, error, message):
    with pytest.raises(error, match=message):
        minigrad.summary(model, shape)
