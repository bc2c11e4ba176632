"""Placing the boxes of a graph in rows, so that every arrow points down and misses every box.

The result sits alone in the bottom row, and each box is one row above the highest box that uses
it. An arrow that has further to go gets a thin slot, a lane, in each row on its way. The rows are
filled from the bottom up: everything would like to be straight above what it feeds, and where
wishes collide, the longest chain gets its way. That keeps the trunk of a network straight.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

ROW_GAP, BOX_GAP, LANE_WIDTH = 30, 16, 2


@dataclass(eq=False)
class Slot:
    """A box or a lane. `x` is its middle, and `y` its top."""

    width: float
    height: float
    depth: int  # the length of the longest chain above it
    is_lane: bool = False
    feeds: list[tuple[Slot, int]] = field(default_factory=list)  # a slot below, and which input
    x: float = 0
    y: float = 0


@dataclass
class Layout:
    boxes: list[Slot]
    lanes: dict[tuple[int, int], list[Slot]]  # for (source, user): what its arrow passes through
    width: float
    height: float


def arrange(sizes: Sequence[tuple[float, float]], inputs: Sequence[Sequence[int]]) -> Layout:
    """Lay out boxes of these (width, height). Box 0 is the result; inputs[i] all come after i."""
    levels, depths = [0] * len(sizes), [0] * len(sizes)
    for user, sources in enumerate(inputs):
        for source in sources:
            levels[source] = max(levels[source], levels[user] + 1)
    for user in reversed(range(len(sizes))):
        depths[user] = max((depths[source] + 1 for source in inputs[user]), default=0)

    boxes = [Slot(*size, depth) for size, depth in zip(sizes, depths, strict=True)]
    rows: list[list[Slot]] = [[] for _ in range(max(levels) + 1)]
    for box, level in zip(boxes, levels, strict=True):
        rows[level].append(box)

    trails = [[box] for box in boxes]  # each box, and then the lanes below it, which arrows share
    lanes = {}
    for user, sources in enumerate(inputs):
        for position, source in enumerate(sources):
            trail, drop = trails[source], levels[source] - levels[user]
            while len(trail) < drop:
                lane = Slot(LANE_WIDTH, 0, -1, is_lane=True)
                rows[levels[source] - len(trail)].append(lane)
                trail[-1].feeds.append((lane, 0))
                trail.append(lane)
            trail[drop - 1].feeds.append((boxes[user], position))
            lanes[source, user] = trail[1:drop]

    for row in rows[1:]:
        _fill(row)
    return Layout(boxes, lanes, *_settle(rows))


def _wish(slot: Slot) -> float:
    """A box follows the deepest boxes that it feeds, and a lane runs straight on if it can."""
    if slot.is_lane and (onward := [below for below, _ in slot.feeds if below.is_lane]):
        return onward[0].x
    deepest = max(below.depth for below, _ in slot.feeds)
    return fmean(below.x for below, _ in slot.feeds if below.depth == deepest)


def _fill(row: list[Slot]) -> None:
    """Give each slot an x. Slots that would overlap join in a group, which moves as one."""
    wishes = {slot: _wish(slot) for slot in row}
    # Lanes go left of the trunk, because a layer's parameters, its later inputs, go right.
    pulls = {slot: fmean(below.x for below, _ in slot.feeds) for slot in row}
    row.sort(key=lambda slot: (wishes[slot], not slot.is_lane, pulls[slot], slot.feeds[0][1]))
    groups: list[list[Slot]] = []
    for slot in row:
        group = [slot]
        _pack(group, wishes)
        while groups and _gap(groups[-1][-1], group[0]) < BOX_GAP - 0.01:
            group = groups.pop() + group
            _pack(group, wishes)
        groups.append(group)


def _gap(left: Slot, right: Slot) -> float:
    return right.x - left.x - (left.width + right.width) / 2


def _pack(group: list[Slot], wishes: dict[Slot, float]) -> None:
    """Put slots side by side, as near as can be to the wishes of the deepest among them."""
    edge = 0.0
    for slot in group:
        slot.x = edge + slot.width / 2
        edge += slot.width + BOX_GAP
    deepest = max(slot.depth for slot in group)
    shift = fmean(wishes[slot] - slot.x for slot in group if slot.depth == deepest)
    for slot in group:
        slot.x += shift


def _settle(rows: list[list[Slot]]) -> tuple[float, float]:
    """Give each slot a y, move the whole to start at (0, 0), and return its size."""
    slots = [slot for row in rows for slot in row]
    left = min(slot.x - slot.width / 2 for slot in slots)
    right = max(slot.x + slot.width / 2 for slot in slots)
    y = 0.0
    for row in reversed(rows):
        height = max(slot.height for slot in row)
        for slot in row:
            slot.x, slot.y, slot.height = slot.x - left, y, height
        y += height + ROW_GAP
    return right - left, y - ROW_GAP
