"""Kernels with one known mistake each. A function that matches one probably makes that mistake."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad.kernels.dispatch import Kernel
from minigrad.kernels.lab.catalog import family, parameters, twin
from minigrad_kernels.geometry import Window

Variant = tuple[str, str, Kernel]  # the mistake, advice, and a kernel that makes it


def variants(name: str) -> Iterator[Variant]:
    if "correction" in parameters(name):
        yield from _divisors(name)
    if "window" in parameters(name):
        yield from _geometries(name)
    yield from _formulas(name)


def changed(name: str, **changes: Any) -> Kernel:
    """The twin with some arguments changed: each to a value, or by a function of the old one."""

    def kernel(*arguments: Any) -> Any:
        named = dict(zip(parameters(name), arguments, strict=True))
        for key, change in changes.items():
            named[key] = change(named[key]) if callable(change) else change
        return twin(name)(**named)

    return kernel


def _divisors(name: str) -> Iterator[Variant]:
    advice = "Divide by n - correction, which for the usual correction of 1 is N - 1."
    yield "N for N-1", f"It divides by n. {advice}", changed(name, correction=0)
    yield (
        "N-1 whatever the correction",
        "It always divides by n - 1. Divide by n - correction: batch norm passes 0, to get N.",
        changed(name, correction=1),
    )

    def mean_too(x: np.ndarray, correction: float) -> tuple:
        mean = x.sum(1) / (x.shape[1] - correction)
        return ((x - mean[:, None]) ** 2).sum(1) / (x.shape[1] - correction), mean

    if name == "var":
        yield "N-1 in the mean", "Only the variance is corrected. The mean divides by n.", mean_too


def _geometries(name: str) -> Iterator[Variant]:
    def misread(field: str, value: Any) -> Kernel:
        def tampered(window: Window) -> Window:  # it keeps its output shape
            window = copy.copy(window)
            object.__setattr__(window, field, getattr(window, value) if value == "size" else value)
            return window

        return changed(name, window=tampered)

    rule = "At output i, tap k reads cell i * stride + k * dilation - low."
    yield "the dilation ignored", rule, misread("dilation", (1, 1))
    yield "the stride ignored", rule, misread("stride", (1, 1))
    yield "the window's size used as its stride", rule, misread("stride", "size")
    yield "the padding not subtracted", rule, misread("padding", ((0, 0), (0, 0)))


def _formulas(name: str) -> Iterator[Variant]:
    right = twin(name)
    if family(name) == "conv":
        flipped = (
            changed(name, weight=lambda weight: weight[..., ::-1, ::-1])
            if "weight" in parameters(name)
            else lambda *arguments: right(*arguments)[..., ::-1, ::-1]
        )
        advice = "Tap (0, 0) reads the top left cell: a network's convolution is a correlation."
        yield "the weights flipped", advice, flipped
    match name:
        case "max_pool2d":
            advice = "winner counts taps within the window, row by row: kh * KW + kw."
            yield "a cell's number for a tap's", advice, _numbering_cells
            yield "the minimum for the maximum", "Is a comparison the wrong way round?", _min_pool
            yield (
                "a maximum that starts from 0",
                "Every cell may be negative. Start from the first real cell, or from -inf.",
                lambda x, window: _from_zero(*right(x, window)),
            )
        case "max_pool2d_backward":
            yield (
                "the gradient sent to every cell",
                "Only the cell that won had any effect on the output, so it gets all the gradient.",
                lambda grad, _, window: twin("avg_pool2d_backward")(
                    grad, window, np.ones(window.output_shape)
                ),
            )
        case "reduce_extreme":
            yield (
                "a search that starts from 0",
                "0 may beat every cell. Start from the first cell, or from an infinity.",
                lambda x, largest: _from_zero(*right(x, largest), largest),
            )
        case "softmax_backward":
            advice = "Every y depends on every x of its line: dx = y * (grad - sum(grad * y))."
            yield "only the Jacobian's diagonal", advice, lambda grad, y: grad * y * (1 - y)
            yield "only the Jacobian's diagonal", advice, lambda grad, y: grad * y
            yield "sum(grad) for sum(grad * y)", advice, lambda grad, y: y * (grad - _sum(grad))
        case "log_softmax_backward":
            advice = "y holds logarithms, and dx = grad - exp(y) * sum(grad)."
            yield "y for exp(y)", advice, lambda grad, y: grad - y * _sum(grad)
            yield "only the Jacobian's diagonal", advice, lambda grad, y: grad * (1 - np.exp(y))
            yield "sum(grad) left out", advice, lambda grad, y: grad - np.exp(y)
        case "logsumexp":
            advice = "y = top + log(sum(exp(x - top))), where top is the line's maximum."
            yield "the maximum not added back", advice, lambda x: right(x) - x.max(1)
        case "var":
            yield (
                "the standard deviation for the variance",
                "Take no square root.",
                lambda *arguments: (np.sqrt(right(*arguments)[0]), right(*arguments)[1]),
            )
        case "relu_backward":
            advice = "y is ReLU's output, so it is 0 wherever the input was cut off. Test y > 0."
            yield "`>=` for `>`", advice, lambda grad, y: grad
        case "adam_step":
            advice = "The averages start at 0, so divide each by 1 - beta**step."
            yield "no bias correction", advice, changed(name, step=np.inf)


def _sum(lines: np.ndarray) -> np.ndarray:
    return lines.sum(1, keepdims=True)


def _from_zero(best: np.ndarray, index: np.ndarray, largest: bool = True) -> tuple:
    beaten = best > 0 if largest else best < 0
    return np.where(beaten, best, 0), np.where(beaten, index, 0)


def _min_pool(x: np.ndarray, window: Window) -> tuple:
    y, winner = twin("max_pool2d")(-x, window)
    return -y, winner


def winning_cells(winner: np.ndarray, window: Any) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of the cell that each winning tap reads."""
    kh, kw = np.divmod(winner.astype(np.int64), window.size[1])
    i, j = np.indices(window.output_shape)
    return window.cell(0, i, kh), window.cell(1, j, kw)


def _numbering_cells(x: np.ndarray, window: Window) -> tuple:
    y, winner = twin("max_pool2d")(x, window)
    h, w = winning_cells(winner, window)
    return y, h * window.input_shape[1] + w
