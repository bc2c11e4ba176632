"""What a picture of the autograd graph says: a box for each op and leaf, and what each step does."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad import Tensor
from minigrad.autograd.node import Node, edge_to
from minigrad.viz.inputs import as_array
from minigrad.viz.style import shortened
from minigrad.viz.tracing import Output, newest_first, rehearse

if TYPE_CHECKING:
    from minigrad.autograd.node import Edge

MOST_VALUES = 4  # a tensor with more is summed up in one number
MOST_OUTPUTS = 4  # of an op that has many, such as split


@dataclass(eq=False)
class Box:
    kind: str  # "op", "leaf", "constant", or "rest" for all that did not fit
    title: str
    inputs: list[Box] = field(default_factory=list)
    contents: dict[int, str] = field(default_factory=dict)  # for each output: shape, or values
    grads: dict[int, list[tuple[int, str]]] = field(default_factory=dict)  # (from step, text)


@dataclass
class Step:
    caption: str
    box: Box | None = None  # whose backward runs
    reached: list[Box] = field(default_factory=list)


class Story:
    """The boxes, each before its inputs, and the steps of the backward pass through them."""

    def __init__(self, tensor: Tensor, names: dict[str, Tensor], limit: int) -> None:
        self.start: Any = edge_to(tensor)
        self.nodes = list(newest_first(self.start[0]))
        self.notes: list[str] = []
        self.steps = [Step("The forward pass has built this graph.")]
        self.found: dict[Any, Box] = {}
        self.rest = Box("rest", "")
        self._choose_boxes(limit)
        self._box_for(self.start).contents[self.start[1]] = _contents(tensor)
        self._name(names)
        self.tensors = [tensor, *names.values()]

    @property
    def boxes(self) -> list[Box]:
        ops = [self.found[node] for node in self.nodes if node in self.found]
        rest = [self.rest] if self.rest.title else []
        return [*ops, *rest, *(box for box in self.found.values() if box.kind != "op")]

    def _choose_boxes(self, limit: int) -> None:
        """Take ops from the newest back, with their leaves, until there are `limit` boxes."""
        leaves: set[Tensor] = set()
        for node in self.nodes:
            if len(self.found) < limit:
                self.found[node] = Box("op", shortened(node._function.__name__, 32))
            for source, *_ in filter(None, node._edges):
                if not isinstance(source, Node) and source not in leaves:
                    leaves.add(source)
                    if len(self.found) < limit:
                        self.found[source] = Box("leaf", "leaf", contents={0: _contents(source)})
        if not self.nodes:
            self.found[self.start[0]] = Box("leaf", "leaf")

        for node in self.nodes:
            if user := self.found.get(node):
                sources = [self._box_for(edge) for edge in node._edges if edge]
                user.inputs = [b for i, b in enumerate(sources) if b is not self.rest or not i]
                if self.rest in sources and self.rest not in user.inputs:
                    user.inputs.append(self.rest)
        missing = Counter(
            isinstance(s, Node) for s in (*self.nodes, *leaves) if s not in self.found
        )
        counts = [(missing[True], "ops"), (missing[False], "leaves")]
        self.rest.title = " and ".join(f"{count:,} more {what}" for count, what in counts if count)
        if self.rest.title:
            self.notes.append(f"Only {limit} boxes are drawn: raise limit= for more.")

    def _box_for(self, edge: Edge) -> Box:
        source, index, shape, _ = edge
        box = self.found.get(source, self.rest)
        if box is not self.rest and len(box.contents) < MOST_OUTPUTS:
            box.contents.setdefault(index, str(tuple(shape)) if shape else "scalar")
        return box

    def _name(self, names: dict[str, Tensor]) -> None:
        labels: dict[Box, list[str]] = {}
        absent = []
        for name, tensor in names.items():
            edge = edge_to(tensor)
            box = self.found.get(edge[0]) if edge else self._constant(tensor)
            if box is None:
                absent.append(name)
            else:
                box.contents[edge[1] if edge else 0] = _contents(tensor)
                labels.setdefault(box, []).append(name)
        for box, given in labels.items():
            name = shortened(", ".join(given), 36)
            box.title = f"{name} = {box.title}" if box.kind == "op" else name
        if absent and not self.rest.title:
            self.notes.append(f"No gradient flows to {shortened(', '.join(absent), 40)}.")

    def _constant(self, tensor: Tensor) -> Box | None:
        """The graph has no edge to a tensor that needs no gradient, but ops may have saved it."""
        for node in self.nodes[: len(self.found)]:
            saved = [packed for packed in node._saved or () if packed and packed[3] is None]
            if node in self.found and any(packed[1] is tensor._edits for packed in saved):
                box = self.found.setdefault(tensor, Box("constant", ""))
                self.found[node].inputs.insert(0, box)
        return self.found.get(tensor)

    def run_backward(self, seed: Tensor) -> None:
        """Fill in the gradients and the steps. If the graph is spent, show the `.grad` it left."""
        try:
            self._rehearse(seed)
        except RuntimeError as error:
            del self.steps[1:]
            for box in self.found.values():
                box.grads.clear()
            kept = [t for t in (*self.found, *self.tensors) if isinstance(t, Tensor)]
            for tensor in kept:
                if tensor._grad is not None and (edge := edge_to(tensor)):
                    self._note_gradient(edge[:2], tensor._grad, 0)
            if any(node._saved is None for node in self.nodes):
                self.notes.append(
                    "backward() has freed this graph, so the gradients are those kept in .grad. "
                    "To see them all, draw the graph first."
                )
            else:
                self.notes.append(f"The backward pass fails: {shortened(error, 400)}")

    def _rehearse(self, seed: Tensor) -> None:
        root = self._box_for(self.start)
        self._note_gradient(self.start[:2], seed, 1)
        self.steps.append(Step(f"Backward starts at {_called(root)}, with {_grad(seed)}.", root))
        waiting = Counter(edge[:2] for node in self.nodes for edge in node._edges if edge)
        late: dict[Output, Tensor] = {}  # what the ops that are not drawn add to drawn leaves
        for node, sent in rehearse(self.nodes, self.start, seed):
            waiting.subtract(edge[:2] for edge in node._edges if edge)
            if node not in self.found:
                late |= {output: total for output, _, total in sent if output[0] in self.found}
                continue
            sent = [message for message in sent if message[0][0] in self.found]
            for output, _, total in sent:
                self._note_gradient(output, total, len(self.steps), waiting[output] > 0)
            reached = [self.found[output[0]] for output, _, _ in sent]
            caption = _caption(self.found[node], reached, [grad for _, grad, _ in sent])
            self.steps.append(Step(caption, self.found[node], reached))
        for output, total in late.items():
            self._note_gradient(output, total, len(self.steps))
        self.steps.append(Step("The backward pass is complete."))

    def _note_gradient(self, output: Output, grad: Tensor, step: int, more: bool = False) -> None:
        box = self.found.get(output[0])
        if box is not None and output[1] in box.contents:
            history = box.grads.setdefault(output[1], [])
            history.append((step, _grad(grad) + (" so far" if more else "")))


def _caption(box: Box, reached: list[Box], grads: list[Tensor]) -> str:
    if not reached:
        return f"{_called(box)} sends nothing to the boxes here."
    parts = [
        f"{_values(grad)} to {_called(target)}" if _is_small(grad) else f"to {_called(target)}"
        for target, grad in zip(reached[:3], grads, strict=False)
    ]
    parts += [f"to {len(reached) - 3} more"] * (len(reached) > 3)
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"{_called(box)} sends {'' if _is_small(grads[0]) else 'a gradient '}{listed}."


def _called(box: Box) -> str:
    return "a leaf" if box.title == "leaf" else box.title.partition(" = ")[0]


def _is_small(tensor: Tensor) -> bool:
    return tensor.numel() <= MOST_VALUES


def _contents(tensor: Tensor) -> str:
    if not tensor.ndim:
        return f"value {_values(tensor)}"
    shape = str(tuple(tensor.shape))
    return f"{shape} {_values(tensor)}" if _is_small(tensor) else shape


def _grad(grad: Tensor) -> str:
    if _is_small(grad):
        return f"grad {_values(grad)}"
    return f"mean |grad| {np.abs(as_array(grad, 'grad')).mean():.2g}"


def _values(tensor: Tensor) -> str:
    def written(value: Any, digits: int) -> str:
        if isinstance(value, list):
            return f"[{', '.join(written(item, 3) for item in value)}]"
        return f"{value + 0:.{digits}g}"  # adding 0 turns -0 into 0

    return written(as_array(tensor, "tensor").tolist(), 4) if tensor.numel() else "[]"
