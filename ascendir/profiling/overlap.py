"""What more slots between the cores of a block, and a pipelined loop, do to a dependence graph."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from statistics import median

from ascendir.dialects.target import Core
from ascendir.profiling.changes import reordered
from ascendir.profiling.graph import LAUNCH, Edge, Graph, Kind
from ascendir.sim.results import Executed, Source


class Overlap:
    def __init__(self, graph: Graph, period: float) -> None:
        self._graph, self._period = graph, period
        self._crossings = _crossings_of(graph)
        self.stages = {source: count // 2 for source, count in self._crossings.items()}
        """How many round trips between the cores lie before the first run of each op."""
        trace = graph.trace
        self._flows = {
            (trace[other].track.core, trace[node].track.core)
            for node in graph.order
            for other in trace[node].flows
        }
        self._places = {n: at for nodes in graph.runs.values() for at, n in enumerate(nodes)}

    def with_slots(self, more: int) -> Graph:
        """Each stage also runs as many iterations behind the last, in buffers of its own."""
        graph, edges = self._graph, list(self._graph.edges)
        ranks: dict[int, float] = {}
        for node in graph.order:
            each = graph.trace[node]
            edges[node] = [new for old in edges[node] if (new := self._moved(each, old, more))]
            ranks[node] = each.start + more * self._period * self.stages[each.source]
        return reordered(graph, edges, ranks)

    def _moved(self, each: Executed, edge: Edge, more: int) -> Edge | None:
        graph, (event, lag, kind) = self._graph, edge
        other = graph.trace[event // 3]
        if event == LAUNCH or kind is Kind.FLOW or other.track.block != each.track.block:
            return edge
        if other.track.core == each.track.core:
            return edge if self.stages[other.source] <= self.stages[each.source] else None
        if kind is Kind.ISSUE or not self._leads_back(other, each):
            return edge
        stages = (self._crossings[other.source] + 1) // 2 - self.stages[each.source]
        runs = graph.runs[other.source, other.track]
        per_turn = max(1, round(len(runs) / graph.handovers.get(each.track.block, len(runs))))
        place = self._places[event // 3] - more * max(1, stages) * per_turn
        return (3 * runs[place] + event % 3, lag, kind) if place >= 0 else None

    def _leads_back(self, sender: Executed, receiver: Executed) -> bool:
        """Whether a wait is for a slot or for an earlier iteration, and not for its own data."""
        cores = sender.track.core, receiver.track.core
        return Core.CUBE in cores and (
            cores not in self._flows
            or self._crossings[receiver.source] < self._crossings[sender.source]
        )


def _crossings_of(graph: Graph) -> Mapping[Source, int]:
    """How often the data for the first run of each op has gone from one core to another."""
    trace, crossings = graph.trace, dict[Source, int]()
    for node in graph.order:
        if (each := trace[node]).source not in crossings:
            crossings[each.source] = max(
                (
                    crossings[other.source] + (other.track.core != each.track.core)
                    for other in (trace[e // 3] for e, _, k in graph.edges[node] if k is Kind.FLOW)
                    if other.track.block == each.track.block
                ),
                default=0,
            )
    return crossings


def period_of(graph: Graph, source: Source) -> float | None:
    """The usual time between two runs of the op that take new results from another core."""
    starts = defaultdict[object, dict[int, float]](dict)
    for node in graph.order:
        if (each := graph.trace[node]).source == source:
            senders = [e for e, _, _ in graph.edges[node] if graph.crosses_cores(node, e)]
            starts[each.track].setdefault(max(senders, default=LAUNCH), each.start)
    gaps = [b - a for times in starts.values() for a, b in pairwise(times.values())]
    return median(gaps) if gaps else None
