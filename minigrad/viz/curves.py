"""How training goes: learning curves, and the size of the gradient in each layer."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from minigrad import nn
from minigrad.viz.figures import Canvas, canvas, literal, style_chart, whole
from minigrad.viz.inputs import as_array
from minigrad.viz.style import MUTED, RED, SERIES

MOST_LAYER_NAMES = 40


def learning_curves(
    history: Mapping[str, Sequence[float]],
    axes: Sequence[Axes] | None = None,
    *,
    xlabel: str = "epoch",
) -> Figure:
    """Plot each list in `history` against 1, 2, 3...

    Keys that end in the same word share a panel: "train_loss" with "test_loss", or "SGD loss" with
    "Adam loss". `axes`, if given, has one Axes for each panel.
    """
    panels = _panels(history)
    if axes is None:
        columns = min(len(panels), 3)
        rows = -(-len(panels) // columns)
        figure = canvas(None, 1 + 4 * columns, 3.3 * rows)
        axes = [figure.add_subplot(rows, columns, i + 1) for i in range(len(panels))]
    places = list(np.ravel(np.array(axes, dtype=object)))
    if len(places) < len(panels):
        raise ValueError(f"history needs an Axes for each of {list(panels)}, but got {len(places)}")

    runs = list(dict.fromkeys(run for curves in panels.values() for run in curves))
    for place, (measure, curves) in zip(places, panels.items(), strict=False):
        lines = [
            _plot(place, values, SERIES[runs.index(run) % len(SERIES)])
            for run, values in curves.items()
        ]
        if any(curves):
            place.legend(lines, [literal(run or measure) for run in curves], frameon=False)
        style_chart(place)
        place.set_title(literal(measure), loc="left", fontweight="bold")
        place.set_xlabel(literal(xlabel))
        place.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        if measure.lower() in ("accuracy", "acc") and all((v <= 1).all() for v in curves.values()):
            place.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    return whole(places[0].figure)


def _panels(history: Mapping[str, Sequence[float]]) -> dict[str, dict[str, np.ndarray]]:
    """The curves by what they measure, and then by whose they are: panels["loss"]["train"]."""
    if not isinstance(history, Mapping):
        raise TypeError(
            f"history must be a dict such as {{'train_loss': [0.9, 0.6]}}, not a "
            f"{type(history).__name__}"
        )
    if not history:
        raise ValueError("history is empty, so there is nothing to plot")
    words = {key: re.split(r"[_/ ]+", str(key).strip("_/ ")) for key in history}
    endings = [parts[-1] for parts in words.values()]
    panels: dict[str, dict[str, np.ndarray]] = {}
    for key, (*run, measure) in words.items():
        values = as_array(history[key], f"history[{key!r}]")
        if values.ndim != 1:
            raise ValueError(f"history[{key!r}] must be a list of numbers, not {values.shape}")
        if endings.count(measure) == 1 and measure not in ("loss", "accuracy"):
            run, measure = [], " ".join([*run, measure])  # "learning_rate" is one thing
        curves = panels.setdefault(measure, {})
        curves[str(key) if " ".join(run) in curves else " ".join(run)] = values
    return panels


def _plot(axes: Axes, values: np.ndarray, colour: str) -> object:
    steps, few = np.arange(1, len(values) + 1), len(values) <= 30
    (line,) = axes.plot(steps, values, "o-" if few else "-", c=colour, lw=2 if few else 1.2, ms=4)
    if len(broken := steps[~np.isfinite(values)]):  # or a run that blew up would just seem short
        axes.axvline(broken[0], color=colour, linestyle=":")
        axes.annotate(
            f"{values[broken[0] - 1]} ",
            (broken[0], 0.5),
            xycoords=("data", "axes fraction"),
            color=colour,
            ha="right",
        )
    return line


def gradient_flow(
    model: nn.Module | Mapping[str, nn.Module], figure: Canvas | None = None
) -> Figure:
    """Plot the mean |gradient| of each layer's weights, on a log scale. Call it after backward().

    A slope means that gradients vanish or explode on their way back. Pass a dict of models, such as
    {"sigmoid": a, "ReLU": b}, to compare them.
    """
    models = model if isinstance(model, Mapping) else {"": model}
    if not models:
        raise ValueError("gradient_flow needs at least one model")
    flows = {label: _gradient_sizes(each) for label, each in models.items()}
    names = max(([*flow] for flow in flows.values()), key=len)
    figure = canvas(figure, min(11, max(6, 0.3 * len(names))), 3.9)
    axes = figure.add_subplot()
    axes.set_yscale("log")

    lines = []
    for i, flow in enumerate(flows.values()):
        sizes = np.array([np.nan if size is None else size for size in flow.values()])
        sizes[~np.isfinite(sizes) | (sizes == 0)] = np.nan
        if np.isnan(sizes).all() and len(flows) == 1:
            axes.set_ylim(1e-6, 1)  # a log scale cannot find limits in nothing
        lines += axes.plot(sizes, "o-", color=SERIES[i % len(SERIES)], lw=2, ms=5)
        for place, size in enumerate(flow.values()):
            if np.isnan(sizes[place]):  # a log scale has no room for these, and they matter most
                axes.annotate(
                    "no gradient" if size is None else "zero" if size == 0 else str(size),
                    (place, 0.03 + 0.28 * (i % 3)),
                    xycoords=("data", "axes fraction"),
                    color=RED if len(flows) == 1 else lines[-1].get_color(),
                    rotation=90,
                    ha="center",
                    va="bottom",
                )
    if isinstance(model, Mapping):
        axes.legend(lines, [literal(label) for label in flows], frameon=False)

    ticks = range(0, len(names), -(-len(names) // MOST_LAYER_NAMES))
    if all(list(flow) == names for flow in flows.values()):
        labels = [literal(names[i], 28) for i in ticks]
        axes.set_xticks(ticks, labels, rotation=45, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(ticks, [str(i + 1) for i in ticks])
    style_chart(axes)
    axes.set_xlim(-0.5, len(names) - 0.5)
    axes.set_xlabel("layer, from the input to the output", color=MUTED)
    axes.set_title("mean |gradient| of the weights", loc="left", fontweight="bold")
    return whole(figure)


def _gradient_sizes(model: nn.Module) -> dict[str, float | None]:
    if not isinstance(model, nn.Module):
        raise TypeError(f"gradient_flow takes an nn.Module, not {type(model).__name__}")
    sizes: dict[str, float | None] = {}
    for path, layer in model.named_modules():
        own = dict(layer.named_parameters(recurse=False))
        weights = [p for name, p in own.items() if "bias" not in name] or list(own.values())
        grads = [as_array(p.grad, "grad").ravel() for p in weights if p.grad is not None]
        if weights:
            kind = type(layer).__name__
            name = f"{path} {kind}" if path.isdigit() else path or kind
            sizes[name] = float(np.abs(np.concatenate(grads)).mean()) if grads else None
    if all(size is None for size in sizes.values()):
        raise RuntimeError(
            f"no parameter of this {type(model).__name__} has a gradient. Call gradient_flow "
            f"after loss.backward(), and before zero_grad()."
        )
    return sizes
