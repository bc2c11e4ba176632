"""Reading an autograd graph, and rehearsing its backward pass without leaving a mark on it."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import minigrad
from minigrad import Tensor
from minigrad.autograd import engine
from minigrad.autograd.node import Node
from minigrad.nn.hooks import Tap

if TYPE_CHECKING:
    from minigrad.autograd.node import Edge

Output = tuple[Any, int]  # a node and which of its results, or a leaf and 0


def newest_first(root: Node | Tensor) -> Iterator[Node]:
    """Every op behind `root`, in the order in which the backward pass visits them."""
    queue = [(-root._birth, root)] if isinstance(root, Node) else []
    seen = {root}
    while queue:
        node = heapq.heappop(queue)[1]
        yield node
        for source, *_ in filter(None, node._edges):
            if isinstance(source, Node) and source not in seen:
                seen.add(source)
                heapq.heappush(queue, (-source._birth, source))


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
