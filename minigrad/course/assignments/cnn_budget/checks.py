"""The checks for the CNN on a budget. Run them with `minigrad check`."""

import numpy as np

import minigrad
from minigrad import nn, optim
from minigrad.course import allowed, assert_close, part
from minigrad.vision.datasets import FashionMNISTSample

BUDGET = 8000


def data(train):
    with allowed():
        sample = FashionMNISTSample(train=train)
    return sample.data.unsqueeze(1) / 255, sample.targets


def examine(model):
    """Check the rules for a model, and return its size."""
    assert isinstance(model, nn.Module), f"expected an nn.Module, got {type(model).__name__}"
    with minigrad.no_grad():
        shape = tuple(model.eval()(minigrad.zeros(3, 1, 28, 28)).shape)
    assert shape == (3, 10), f"3 images should give scores of shape (3, 10), not {shape}"
    assert any(isinstance(m, nn.Conv2d) for m in model.modules()), "the model has no nn.Conv2d"
    size = 0
    for _, weights in model.named_parameters():
        size += weights.detach().numpy().size
    assert size <= BUDGET, f"the model has {size:,} parameters, and the budget is {BUDGET:,}"
    return size


def accuracy(model, images, labels):
    with minigrad.no_grad():
        guesses = minigrad.cat([model.eval()(batch).argmax(1) for batch in images.split(100)])
    return (guesses == labels).sum().item() / len(labels)


def reach(work, target):
    model, test = work.make_model(), data(train=False)
    examine(model)
    assert accuracy(model, *test) < 0.5, "make_model must return an untrained model"
    work.fit(model.train(), *data(train=True))
    size, reached = examine(model), accuracy(model, *test)
    assert reached >= target, f"the test accuracy is {reached:.1%}, and the target is {target:.0%}"
    return f"The test accuracy is {reached:.1%}, with {size:,} parameters."


@part(1)
def counting(work):
    """Counting parameters."""
    assert_close(work.count_parameters(nn.Linear(784, 10)), 7850, "the size of Linear(784, 10)")
    # BEGIN HIDDEN TESTS
    model = nn.Sequential(nn.Sequential(nn.Conv2d(3, 4, 5), nn.BatchNorm2d(4)), nn.ReLU())
    assert_close(work.count_parameters(model), 312, "the size of a convolution and a batch norm")
    assert_close(work.count_parameters(nn.ReLU()), 0, "the size of a ReLU")
    # END HIDDEN TESTS


@part(2)
def stepping(work):
    """One training step."""
    model = nn.Linear(2, 2, bias=False)
    nn.init.zeros_(model.weight)
    batch = optim.SGD(model.parameters(), lr=2.0), minigrad.eye(2), minigrad.tensor([0, 1])
    loss = work.train_step(model, *batch)
    assert isinstance(loss, float), f"the loss should be a float, not {type(loss).__name__}"
    assert_close(loss, np.log(2), "the loss of a model that knows nothing", rtol=1e-5)
    assert_close(model.weight, [[0.5, -0.5], [-0.5, 0.5]], "the weights after one step", rtol=1e-5)
    work.train_step(model, *batch)
    assert_close(model.weight[0, 0], 0.7689414, "a weight after a second step", rtol=1e-5)
    # BEGIN HIDDEN TESTS
    model = nn.Linear(4, 3, bias=False).double()
    optimizer, weights = optim.SGD(model.parameters(), lr=0.3), model.weight.detach().numpy().copy()
    for count in (5, 1, 7):
        x, labels = np.random.default_rng(count).normal(size=(count, 4)), np.arange(count) % 3
        odds = np.exp(x @ weights.T)
        chances = odds / odds.sum(1, keepdims=True)
        weights -= 0.3 * (chances - np.eye(3)[labels]).T @ x / count
        loss = work.train_step(model, optimizer, minigrad.tensor(x), minigrad.tensor(labels).long())
        assert_close(loss, -np.log(chances[range(count), labels]).mean(), "the loss of a batch")
        assert_close(model.weight, weights, f"the weights after a batch of {count}")
    # END HIDDEN TESTS


@part(2)
def budget(work):
    """A CNN within the budget."""
    model = work.make_model()
    size = examine(model)
    assert work.make_model() is not model, "make_model must make a new model each time"
    return f"It has {size:,} parameters."


@part(2)
def good(work):
    """85% on the test images."""
    return reach(work, 0.85)


@part(3)
def better(work):
    """87% on the test images."""
    return reach(work, 0.87)
