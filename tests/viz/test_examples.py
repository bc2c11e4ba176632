import numpy as np
import pytest
from matplotlib.figure import Figure

import minigrad
from minigrad import viz


def pixels(figure):
    return np.array([axes.images[0].get_array() for axes in figure.axes])


def test_marks_right_and_wrong_predictions():
    scores = minigrad.tensor([[2.0, 1.0], [3.0, 1.0]], requires_grad=True)
    figure = viz.image_grid(minigrad.rand(2, 1, 3, 3), [0, 1], scores, ["cat", "dog"])
    captions = [(axes.get_title(), axes.get_xlabel()) for axes in figure.axes]
    assert captions == [("✓ cat", ""), ("✗ cat", "true: dog")]


def test_labels_may_be_any_captions():
    figure = viz.image_grid(np.zeros((2, 3, 3)), ["before", "after"])
    assert [axes.get_title() for axes in figure.axes] == ["before", "after"]


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x,
        lambda x: minigrad.tensor(x / 255, requires_grad=True),
        lambda x: list(minigrad.tensor(x)),
        lambda x: x.transpose(0, 2, 3, 1),
        lambda x: (x / 255 - 0.5) / 0.25,
    ],
    ids=["bytes", "tensor", "list", "channels last", "normalised"],
)
def test_every_form_of_an_image_looks_the_same(form):
    images = np.linspace(0, 255, 60).astype(np.uint8).reshape(2, 3, 2, 5)
    expected = images.transpose(0, 2, 3, 1) / 255
    np.testing.assert_allclose(pixels(viz.image_grid(form(images))), expected, atol=1e-6)


def test_a_dark_image_stays_dark():
    assert pixels(viz.image_grid(minigrad.eye(2).to(minigrad.bfloat16) / 4)).max() == 0.25


def test_draws_on_a_subfigure_and_says_when_it_leaves_images_out(monkeypatch):
    monkeypatch.setattr("minigrad.viz.examples.MOST_IMAGES", 3)
    figure = Figure()
    part = figure.subfigures(2)[1]
    assert viz.image_grid(np.zeros((1000, 2, 2)), figure=part) is figure
    assert len(part.axes) == 3 and part.get_supxlabel() == "the first 3 of 1,000 images"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros((2, 5, 6, 6)),), r"shape \(2, 5, 6, 6\)"),
        ((np.zeros((0, 1, 6, 6)),), "not empty"),
        (([np.zeros((2, 2)), np.zeros((3, 3))],), "one regular shape"),
        ((np.zeros((2, 6, 6)), [1]), "1 labels for 2"),
        ((np.zeros((1, 6, 6)), None, [0.7]), "one is 0.7"),
        ((np.zeros((1, 6, 6)), [-1], None, ["a"]), "class -1 has no name"),
    ],
)
def test_bad_images(arguments, message):
    with pytest.raises(ValueError, match=message):
        viz.image_grid(*arguments)


def test_confusion_matrix_has_a_row_for_each_true_class():
    arguments = minigrad.tensor([0, 0, 0, 0, 1]), [0, 1, 1, 1, 1], ["a", "b", "never seen"]
    figure = viz.confusion_matrix(*arguments)
    assert pixels(figure)[0].tolist() == [[1, 3, 0], [0, 1, 0], [0, 0, 0]]
    assert figure.axes[0].get_title("left") == "40.0% of 5 right"
    shares = viz.confusion_matrix(*arguments, normalize=True).axes[0].texts
    assert [text.get_text() for text in shares] == ["25%", "75%", "100%"]


def test_many_classes_get_a_colour_bar_and_no_numbers():
    labels = np.arange(100, dtype=np.uint8)
    matrix, _bar = viz.confusion_matrix(labels, labels).axes
    assert not matrix.texts and np.array_equal(matrix.images[0].get_array(), np.eye(100))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [0]), "1 predictions for 2"),
        (([0, -100], [0, 0]), "class -100"),
        (([0, 2], [0, 0], ["a", "b"]), "class 2"),
        (([10**9], [0]), "too many"),
        (([], []), "at least one"),
    ],
)
def test_bad_classes(arguments, message):
    with pytest.raises(ValueError, match=message):
        viz.confusion_matrix(*arguments)
