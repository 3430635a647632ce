"""Dataflow over the graph: a forward worklist solver, and backward searches for a nearest step."""

from collections import deque
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from typing import TypeVar

from ascendir.passes.analysis.paths.graph import Graph, Node

_State = TypeVar("_State")
_Found = TypeVar("_Found")


def solve_forward(
    graph: Graph, transfer: Callable[[Node, _State], _State], join: Callable[[list[_State]], _State]
) -> dict[Node, _State]:
    """The least fixed point: the state after each node. The join of no states is the bottom.

    `transfer` is given a result of `join`, and may change it in place. Nodes are taken in the order
    of the text, so that a loop settles before what follows it is visited.
    """
    nodes = sorted(graph.nodes, key=lambda node: node.position)
    order = {node: number for number, node in enumerate(nodes)}
    after = dict.fromkeys(nodes, join([]))
    stale, waiting = list(range(len(nodes))), set(nodes)
    while stale:
        node = nodes[heappop(stale)]
        waiting.remove(node)
        state = transfer(node, join([after[edge.source] for edge in node.edges]))
        if state != after[node]:
            after[node] = state
            for successor in graph.successors[node]:
                if successor not in waiting:
                    waiting.add(successor)
                    heappush(stale, order[successor])
    return after


def nearest_before(
    node: Node,
    end: int | None,
    find: Callable[[Node, int | None], _Found | None],
    *,
    shortest_only: bool = False,
) -> Iterator[_Found]:
    """On each path to the step `end` of a node, the last thing that `find` finds, nearest first.

    `find` looks at a node's steps before an index, or at all of them if that is None.
    `shortest_only` keeps to the path that a finding describes.
    """
    queue, seen = deque([(node, end)]), set[Node]()
    while queue:
        node, end = queue.popleft()
        if (found := find(node, end)) is not None:
            yield found
            continue
        for source, _, _ in node.edges[:1] if shortest_only else node.edges:
            if source not in seen:
                seen.add(source)
                queue.append((source, None))
