from math import exp, inf, log, nan

import pytest

import minigrad as mg
import minigrad.nn.functional as F
from tests.ops.shorthand import check, floats, gradient

every_loss = pytest.mark.parametrize("loss", [F.cross_entropy, F.nll_loss])
every_reduction = pytest.mark.parametrize("reduction", ["none", "sum", "mean"])


@every_reduction
@pytest.mark.parametrize("target", [floats([[0, 1]]), mg.tensor([1])], ids=["soft", "hard"])
@pytest.mark.parametrize("weight", [None, floats([2, 3])], ids=["plain", "weighted"])
def test_an_impossible_class_that_is_not_expected_costs_nothing(target, weight, reduction):
    def loss(x):
        return F.cross_entropy(x, target, weight, reduction=reduction).sum()

    check(loss(floats([[-inf, 0]])), 0)
    check(gradient(loss, [[-inf, 0]]), [[0, 0]])


def test_an_impossible_class_that_is_expected_costs_infinity():
    scores = floats([[-inf, 0]])
    check(F.cross_entropy(scores, floats([[0.5, 0.5]])), inf)
    check(F.cross_entropy(scores, mg.tensor([0])), inf)
    check(F.cross_entropy(scores, mg.tensor([1]), label_smoothing=0.1), inf)


@pytest.mark.parametrize(
    "options", [{}, {"label_smoothing": 0.1}, {"weight": floats([2, 3])}], ids=str
)
def test_with_every_target_ignored_the_mean_is_nan_and_the_gradient_zero(options):
    def loss(x, reduction="mean"):
        return F.cross_entropy(x, mg.tensor([-100]), reduction=reduction, **options)

    check(loss(floats([[1, 2]])), nan)
    check(loss(floats([[1, 2]]), "sum"), 0)
    check(gradient(loss, [[1, 2]]), [[0, 0]])


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("row", [[-inf, 0], [-inf, -inf], [nan, 0]], ids=str)
def test_an_ignored_row_does_not_spoil_the_loss(row, smoothing):
    loss = F.cross_entropy(floats([row, [0, 0]]), mg.tensor([-100, 1]), label_smoothing=smoothing)
    check(loss, log(2))


@every_loss
@every_reduction
@pytest.mark.parametrize("label", [-1, -2, 2, 2**40])
def test_a_label_outside_the_classes_is_refused_and_does_not_wrap(loss, reduction, label):
    with pytest.raises(IndexError, match=f"Target {label} is out of bounds"):
        loss(floats([[1, 2]]), mg.tensor([label]), reduction=reduction)


@every_loss
def test_any_number_can_be_the_ignored_label(loss):
    for label in (-1, 0, 255):
        check(loss(floats([[1, 2]]), mg.tensor([label]), ignore_index=label, reduction="none"), [0])


@pytest.mark.parametrize("target", [floats([[0, 1]]), mg.tensor([1])], ids=["soft", "hard"])
def test_negative_label_smoothing_is_refused(target):
    with pytest.raises(ValueError, match="between 0 and 1, not -0.1"):
        F.cross_entropy(floats([[1, 2]]), target, label_smoothing=-0.1)


def test_a_confident_answer_has_a_tiny_loss_and_not_zero():
    check(F.cross_entropy(floats([[0, -20]]), mg.tensor([0])), exp(-20), rtol=2e-6)


@every_loss
def test_editing_the_labels_before_backward_changes_nothing(loss):
    def edited(x):
        labels = mg.tensor([0])
        result = loss(x, labels)
        labels.fill_(1)
        return result

    assert gradient(edited, [[1, 2]]).equal(gradient(lambda x: loss(x, mg.tensor([0])), [[1, 2]]))
