"""Reading an autograd graph, and rehearsing its backward pass without leaving a mark on it."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import minigrad
from minigrad import Tensor
from minigrad.autograd import engine
from minigrad.autograd.node import Node
from minigrad.nn.hooks import Tap
from minigrad.ops.norm import Normalize
from minigrad.ops.shape import View

if TYPE_CHECKING:
    from minigrad.autograd.node import Edge

Output = tuple[Any, int]  # a node and which of its results, or a leaf and 0


def edges_of(node: Any) -> list[Edge]:
    return [edge for edge in node._edges if edge]


def newest_first(root: Node | Tensor) -> Iterator[Node]:
    """Every op behind `root`, in the order in which the backward pass visits them."""
    queue = [(-root._birth, root)] if isinstance(root, Node) else []
    seen = {root}
    while queue:
        node = heapq.heappop(queue)[1]
        yield node
        for source, *_ in edges_of(node):
            if isinstance(source, Node) and source not in seen:
                seen.add(source)
                heapq.heappush(queue, (-source._birth, source))


def norm_parts(nodes: list[Node]) -> dict[Node, Node]:
    """A norm reshapes its inputs, works, and reshapes the result back: to a reader, that is one op.

    The norm and its inputs' reshapes are each mapped to the node of that last reshape.
    """
    uses = Counter(edge[0] for node in nodes for edge in edges_of(node))

    def private_inputs(node: Node, op: type) -> list[Node]:
        sources = [edge[0] for edge in edges_of(node) if uses[edge[0]] == 1]
        return [s for s in sources if isinstance(s, Node) and s._function is op]

    parts: dict[Node, Node] = {}
    for last in nodes:
        if last._function is View and last not in parts:
            for norm in private_inputs(last, Normalize):
                parts |= dict.fromkeys([norm, *private_inputs(norm, View)], last)
    return parts


def rehearse(
    nodes: list[Node], start: Edge, seed: Tensor
) -> Iterator[tuple[Node, list[tuple[Output, Tensor, Tensor]]]]:
    """For each op, yield what its backward sends: (where to, the gradient, the sum there so far).

    Unlike the engine, this frees nothing, runs no hooks and fills no `.grad`.
    """
    totals: dict[Output, Tensor] = {start[:2]: seed}
    for node in nodes:
        grads = [totals.pop((node, i), None) for i in range(len(node._outputs))]
        sent = []
        with minigrad.no_grad():
            for edge, grad in _backward(node, grads):
                output = edge[:2]
                totals[output] = totals[output] + grad if output in totals else grad
                sent.append((output, grad, totals[output]))
        yield node, sent


def _backward(node: Node, grads: list) -> list[tuple[Edge, Tensor]]:
    if all(grad is None for grad in grads):
        return []
    if node._function is Tap:  # the identity, which is there only to call a module's hooks
        pairs = zip(node._edges[1:], grads, strict=True)
        return [(edge, grad) for edge, grad in pairs if edge and grad is not None]
    return engine._differentiate(node, grads)
