"""Schedules a dependence graph as early as it allows, and finds the critical path."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ascendir.profiling.graph import END, FREE, LAUNCH, Graph, Kind


class Link(NamedTuple):
    """One instruction of the critical path."""

    node: int
    event: int
    """That it waited for."""
    kind: Kind | None
    """None if that was its pipe."""
    lag: float
    cycles: float
    """From its start to the event that the next one waited for."""


class Replay:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        trace, edges, gap = graph.trace, graph.edges, graph.gap
        occupancy, latency = graph.occupancy, graph.latency
        times = self._times = [0.0] * (3 * len(trace) + 1)
        ahead = self._ahead = [LAUNCH] * len(trace)
        pipes, pipe_of = [LAUNCH] * (max(graph.pipe) + 1), graph.pipe
        for node in graph.order:
            pipe, first = pipe_of[node], 3 * node
            ahead[node] = free = pipes[pipe]
            start = times[free] + gap[node]
            for event, lag, _ in edges[node]:
                if times[event] + lag > start:
                    start = times[event] + lag
            times[first] = start
            times[first + FREE] = start = start + occupancy[node]
            times[first + END] = start + latency[node]
            pipes[pipe] = first + FREE
        self._end = max(times[END::3])

    @cached_property
    def cycles(self) -> float:
        """With the skipped instructions that those on the critical path stand for."""
        trace = self.graph.trace
        if not self.graph.has_weights:
            return self._end
        return sum((link.lag + link.cycles) * trace[link.node].weight for link in self.path)

    @cached_property
    def path(self) -> list[Link]:
        return list(self._backwards())[::-1]

    def _backwards(self) -> Iterator[Link]:
        graph, times = self.graph, self._times
        event, flow = 3 * times[END::3].index(self._end) + END, Kind.FLOW
        while event != LAUNCH:
            node = event // 3
            cycles = times[event] - times[3 * node]
            event, lag, kind = self._ahead[node], graph.gap[node], None
            for edge in graph.edges[node]:
                # Of two that tie, the one that no change of sync or buffers removes is the cause.
                later = times[edge[0]] + edge[1] - times[event] - lag
                if later > 1e-6 or (later > -1e-6 and edge[2] is flow):
                    event, lag, kind = edge
            yield Link(node, event, kind, lag, cycles)
