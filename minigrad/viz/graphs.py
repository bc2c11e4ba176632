"""`graph`: a picture of the autograd graph, and of the backward pass through it."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from typing import Any

import minigrad
from minigrad import Tensor, nn
from minigrad.autograd.node import edge_to
from minigrad.viz import style
from minigrad.viz.boxes import Box, Story
from minigrad.viz.drawing import FOREVER, MONO, Drawing, element, text_width
from minigrad.viz.layout import Layout, Slot, arrange

MARGIN, PADDING, LINE = 16, 10, 15
TITLE_SIZE, TEXT_SIZE = 13, 11
NARROWEST = 340  # room for the captions
COLOURS = {  # fill and outline
    "op": (style.PALE_GREY, style.MUTED),
    "leaf": (style.PALE_BLUE, style.BLUE),
    "constant": ("white", style.MUTED),
    "rest": ("white", style.MUTED),
}


def graph(
    tensor: Tensor,
    names: Mapping[str, Tensor | nn.Module] | nn.Module | None = None,
    gradient: Tensor | None = None,
    *,
    limit: int = 250,
) -> Drawing:
    """Draw the ops and leaves behind `tensor`, each with its shape and its gradient.

    `names` labels tensors, as in {"x": x}; a module labels its parameters. The gradients come from
    a rehearsal of `tensor.backward(gradient)` that changes no `.grad` and frees nothing, so draw
    the graph before the real one. `.steps()` plays that pass op by op, and `.save("graph.svg")`
    writes the picture. At most `limit` boxes are drawn, the nearest to `tensor`.
    """
    if not isinstance(tensor, Tensor):
        raise TypeError(f"graph takes a Tensor, such as a loss, not {type(tensor).__name__}")
    if edge_to(tensor) is None:
        raise RuntimeError(
            "this tensor has no graph, since it does not require grad. Create the inputs with "
            "requires_grad=True, and compute it outside no_grad, without .detach() or .item()."
        )
    if limit < 1:
        raise ValueError(f"limit must be at least 1, not {limit}")
    if gradient is not None and getattr(gradient, "shape", None) != tensor.shape:
        raise ValueError(f"gradient must be a Tensor of shape {tuple(tensor.shape)}")

    story = Story(tensor, _named_tensors(names), limit)
    seed = minigrad.ones_like(tensor) if gradient is None else minigrad.as_tensor(gradient)
    story.run_backward(seed.detach().to(tensor.dtype).clone())
    if gradient is None and tensor.numel() > 1 and len(story.steps) > 1:
        story.notes.append("The result is not one number, so these are the gradients of its sum.")
    return _draw(story)


def _named_tensors(names: object) -> dict[str, Tensor]:
    if isinstance(names, nn.Module):
        names = {"": names}
    if not isinstance(names, Mapping | None):
        raise TypeError(f'names must be a dict such as {{"x": x}}, not {type(names).__name__}')
    tensors: dict[str, Tensor] = {}
    for name, value in (names or {}).items():
        if isinstance(value, nn.Module):
            tensors |= {k: p for k, p in value.named_parameters(str(name)) if p.requires_grad}
        elif isinstance(value, Tensor):
            tensors[str(name)] = value
        else:
            raise TypeError(f"names[{name!r}] must be a Tensor, not {type(value).__name__}")
    return tensors


def _draw(story: Story) -> Drawing:
    boxes = story.boxes
    number = {box: i for i, box in enumerate(boxes)}
    inputs = [[number[source] for source in box.inputs] for box in boxes]
    layout = arrange(list(map(_size, boxes)), inputs)
    width = max(layout.width, NARROWEST)
    letters = int(width / 6)
    # Under the graph come the caption of the step, and the notes.
    captions = [textwrap.wrap(step.caption, letters) for step in story.steps[:-1]]
    notes = [line for note in story.notes for line in textwrap.wrap(note, letters)]
    captions_top = MARGIN + layout.height + 8
    notes_top = captions_top + LINE * max(map(len, captions), default=0)
    drawing = Drawing("autograd graph", width + 2 * MARGIN, notes_top + LINE * len(notes) + MARGIN)
    for slot in {*layout.boxes, *(lane for lanes in layout.lanes.values() for lane in lanes)}:
        slot.x += MARGIN + (width - layout.width) / 2
        slot.y += MARGIN

    arrows = _arrows(layout, inputs)
    for points in (points for routes in arrows.values() for points in routes):
        drawing._add(_arrow(points, style.MUTED, 1.2))
    for box, slot in zip(boxes, layout.boxes, strict=True):
        _add_box(drawing, box, slot)

    slot = layout.boxes[0]
    for i, step in enumerate(story.steps):
        slot = layout.boxes[number[step.box]] if step.box else slot
        drawing._add_step(step.caption, slot.y)
        if step.box:
            marks = [_outline(slot, fill="none", stroke=style.RED, stroke_width=2.5)]
            for source in dict(step.sent):
                for points in arrows[number[source], number[step.box]]:
                    marks.append(
                        _arrow(points, "white", 2.5) + _arrow(points[::-1], style.RED, 2.2)
                    )
            drawing._add("".join(marks), i, i)
    for i, lines in enumerate(captions):
        drawing._captions[i] = _paragraph(lines, captions_top, style.INK)
    drawing._add(_paragraph(notes, notes_top, style.MUTED))
    return drawing


def _paragraph(lines: list[str], top: float, colour: str) -> str:
    return "".join(
        element("text", line, x=MARGIN, y=top + LINE * i, font_size=12, fill=colour)
        for i, line in enumerate(lines, 1)
    )


def _size(box: Box) -> tuple[float, float]:
    grads = [text for history in box.grads.values() for _, text in history]
    widths = [text_width(text, TEXT_SIZE) for text in (*box.contents.values(), *grads)]
    width = max([text_width(box.title, TITLE_SIZE), 50, *widths])
    return width + 2 * PADDING, LINE * (1 + len(box.contents) + len(box.grads)) + PADDING + 2


def _outline(slot: Slot, **look: Any) -> str:
    left = slot.x - slot.width / 2
    return element("rect", x=left, y=slot.y, width=slot.width, height=slot.height, rx=7, **look)


def _add_box(drawing: Drawing, box: Box, slot: Slot) -> None:
    fill, stroke = COLOURS[box.kind]
    dashes = {"stroke_dasharray": "4 3"} if fill == "white" else {}
    drawing._add(_outline(slot, fill=fill, stroke=stroke, **dashes))
    y = slot.y + (slot.height - _size(box)[1]) / 2 + LINE + 3
    centred: dict[str, Any] = {"x": slot.x, "text_anchor": "middle"}
    drawing._add(
        element("text", box.title, y=y, font_size=TITLE_SIZE, font_weight="bold", **centred)
    )
    small: dict[str, Any] = {"font_size": TEXT_SIZE, "font_family": MONO, **centred}
    for index, contents in sorted(box.contents.items()):
        y += LINE
        drawing._add(element("text", contents, y=y, **small))
        if history := box.grads.get(index):
            y += LINE
            ends = [step - 1 for step, _ in history[1:]] + [FOREVER]
            for (first, text), last in zip(history, ends, strict=True):
                drawing._add(element("text", text, y=y, fill=style.RED, **small), first, last)


Points = list[tuple[float, float]]


def _arrows(layout: Layout, inputs: list[list[int]]) -> dict[tuple[int, int], list[Points]]:
    """The route of each arrow, by (source, user). There are two for x * x."""
    arrows: dict[tuple[int, int], list[Points]] = {}
    for user, sources in enumerate(inputs):
        routes = []
        for source in sources:
            box = layout.boxes[source]
            points = [(box.x, box.y + box.height)]
            for lane in layout.lanes[source, user]:
                if len(points) > 1 and abs(points[-1][0] - lane.x) < 0.5:
                    points.pop()  # a straight run needs only its two ends
                else:
                    points.append((lane.x, lane.y))
                points.append((lane.x, lane.y + lane.height))
            routes.append(points)
            arrows.setdefault((source, user), []).append(points)
        # Arrows land side by side, in the order they come in. One from right above stays straight.
        routes.sort(key=lambda points: points[-1][0])
        end = layout.boxes[user]
        straight = [i for i, points in enumerate(routes) if abs(points[-1][0] - end.x) < 1]
        middle = sum(straight) / len(straight) if straight else (len(routes) - 1) / 2
        spacing = min(22, (end.width / 2 - PADDING) / max(1, middle, len(routes) - 1 - middle))
        for i, points in enumerate(routes):
            points.append((end.x + (i - middle) * spacing, end.y))
    return arrows


def _arrow(points: Points, colour: str, weight: float) -> str:
    """A curve that is vertical at each point, with a head at the last."""
    (tip_x, tip_y), size = points[-1], 4.5 + weight
    base = tip_y - size if tip_y > points[0][1] else tip_y + size
    x, y = points[0]
    path = f"M{x:.0f} {y:.0f}"
    for next_x, next_y in [*points[1:-1], (tip_x, base)]:
        half = (y + next_y) / 2
        if abs(next_x - x) < 0.5:
            path += f"V{next_y:.0f}"
        else:
            path += f"C{x:.0f} {half:.0f} {next_x:.0f} {half:.0f} {next_x:.0f} {next_y:.0f}"
        x, y = next_x, next_y
    head = f"M{tip_x:.0f} {tip_y:.0f}l{-0.6 * size:.1f} {base - tip_y:.1f}h{1.2 * size:.1f}z"
    line = element("path", d=path, fill="none", stroke=colour, stroke_width=weight)
    return line + element("path", d=head, fill=colour)
