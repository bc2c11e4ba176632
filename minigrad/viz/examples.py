"""What a classifier gets right and wrong: image by image, and class by class."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from minigrad.viz.figures import Canvas, canvas, literal, show_image, whole
from minigrad.viz.inputs import as_images, as_labels, class_name, to_unit_range
from minigrad.viz.style import GREEN, INK, MUTED, RED

MOST_IMAGES = 128
MOST_CLASSES = 2000
MOST_CLASS_NAMES = 40
MOST_CLASSES_WITH_COUNTS = 20


def image_grid(
    images: Any,
    labels: Any = None,
    predictions: Any = None,
    classes: Sequence[str] | None = None,
    figure: Canvas | None = None,
    *,
    columns: int = 8,
) -> Figure:
    """Show images, (N, C, H, W) or (N, H, W), each under its label or its prediction.

    `predictions` are class numbers or (N, classes) scores. With both, mistakes are marked, and say
    what the answer was. `classes` names the numbers; `labels` may also be any captions.
    """
    pixels = as_images(images)
    if columns < 1:
        raise ValueError(f"columns must be at least 1, not {columns}")
    truths = _captions(labels, "labels", len(pixels), classes)
    guesses = _captions(predictions, "predictions", len(pixels), classes)
    shown = to_unit_range(pixels[:MOST_IMAGES])
    columns = min(columns, len(shown))
    rows = math.ceil(len(shown) / columns)
    caption_height = 0.2 * (bool(truths) + bool(guesses))
    aspect = min(2, max(0.3, shown.shape[1] / shown.shape[2]))
    side = 1.2 if columns > 4 else 1.7
    figure = canvas(figure, side * columns, (side * aspect + caption_height) * rows + 0.1)

    for i, image in enumerate(shown):
        axes = figure.add_subplot(rows, columns, i + 1)
        show_pixels(axes, image)
        if truths and guesses:
            _mark(axes, guesses[i], truths[i])
        elif truths or guesses:
            axes.set_title(literal((truths or guesses)[i], round(14 * side)), fontsize=9, pad=3)
    if len(shown) < len(pixels):
        figure.supxlabel(f"the first {len(shown)} of {len(pixels):,} images", color=MUTED)
    return whole(figure)


def show_pixels(axes: Axes, image: np.ndarray) -> None:
    """Draw an (H, W, C) image whose values run from 0 to 1."""
    show_image(axes, image[..., 0] if image.shape[2] == 1 else image, cmap="gray", vmin=0, vmax=1)


def _captions(values: Any, what: str, count: int, classes: Sequence[str] | None) -> list[str]:
    if values is None:
        return []
    listed = isinstance(values, (list, tuple)) or (isinstance(values, np.ndarray) and values.ndim)
    if listed and all(isinstance(value, str) for value in values):
        if len(values) != count:
            raise ValueError(f"there are {len(values)} {what} for {count} examples")
        return list(values)
    return [class_name(number, classes) for number in as_labels(values, what, count)]


def _mark(axes: Axes, guess: str, truth: str) -> None:
    """A tick or a cross as well as a colour, since not everyone can tell red from green."""
    if guess == truth:
        axes.set_title(f"✓ {literal(guess, 14)}", fontsize=9, pad=3, color=GREEN)
    else:
        axes.set_title(f"✗ {literal(guess, 14)}", fontsize=9, pad=3, color=RED, fontweight="bold")
        axes.set_xlabel(f"true: {literal(truth, 12)}", fontsize=9, labelpad=2, color=INK)
        axes.set_frame_on(True)
        axes.spines[:].set(color=RED, linewidth=2.5)


def confusion_matrix(
    labels: Any,
    predictions: Any,
    classes: Sequence[str] | None = None,
    figure: Canvas | None = None,
    *,
    normalize: bool = False,
) -> Figure:
    """Count how often each true class (a row) was given each prediction (a column).

    `predictions` are class numbers or (N, classes) scores. With `normalize`, each row shows
    percentages of its class.
    """
    counts = _count_pairs(labels, predictions, classes)
    size = len(counts)
    values = counts / np.maximum(1, counts.sum(1, keepdims=True)) if normalize else counts
    side = min(8, 2.6 + 0.38 * size)
    figure = canvas(figure, side + 0.3, side)
    axes = figure.add_subplot()
    image = axes.imshow(values, cmap="Blues", vmin=0, interpolation="nearest")

    ticks = range(0, size, math.ceil(size / MOST_CLASS_NAMES))
    names = [literal(class_name(i, classes), 18) for i in ticks]
    slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(ticks, names, **(slant if max(map(len, names)) > 2 else {}))
    axes.set_yticks(ticks, names)
    axes.tick_params(length=0, labelsize=9)
    axes.set(xlabel="predicted class", ylabel="true class", frame_on=False)
    title = f"{counts.trace() / counts.sum():.1%} of {counts.sum():,} right"
    axes.set_title(title, loc="left", fontweight="bold")

    if size > MOST_CLASSES_WITH_COUNTS:
        figure.colorbar(image, shrink=0.7, format=PercentFormatter(1) if normalize else None)
    else:
        for row, column in zip(*counts.nonzero(), strict=True):
            value = values[row, column]
            text = str(value) if not normalize else f"{value:.0%}" if value >= 0.01 else "<1%"
            colour = "white" if value > 0.55 * values.max() else INK
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=9)
    return whole(figure)


def _count_pairs(labels: Any, predictions: Any, classes: Sequence[str] | None) -> np.ndarray:
    truths = as_labels(labels, "labels")
    guesses = as_labels(predictions, "predictions", len(truths))
    if not len(truths):
        raise ValueError("a confusion matrix needs at least one example")
    both = np.concatenate([truths, guesses])
    size = both.max() + 1 if classes is None else len(classes)
    if size > MOST_CLASSES:
        raise ValueError(f"{size:,} classes are too many to draw: the limit is {MOST_CLASSES:,}")
    if len(strays := both[(both < 0) | (both >= size)]):
        raise ValueError(f"class {strays[0]} is not one of the {size} classes, which count from 0")
    return np.bincount(truths * size + guesses, minlength=size * size).reshape(size, size)
