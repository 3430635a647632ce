"""Trace selection: one likely path through a kernel, with long loops cut short."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Operation

from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.paths.graph import Edge, EdgeKind, Graph, Node, Site
from ascendir.passes.analysis.tree import Access, Barrier, Block, Branch, Loop

ASSUMED_ITERATIONS = 8
"""How often a loop is taken to run when the launch decides it."""
_ITERATIONS_WALKED = (8, 4, 2, 2, 1)
"""For a loop that holds no other, one that holds those, and so on."""
_OVERRUN = 48
"""A path may have to finish a period of its cursors before it can leave a loop."""


@dataclass(eq=False, slots=True)
class Event:
    step: Site | Barrier
    iterations: tuple[int, ...]
    """Of the loops around it, outermost first."""
    weight: float = 1
    """How many runs of the step it stands for."""


class Shortcut(NamedTuple):
    """A run of a loop, by its events. Those from `steady` on stand for the iterations left out."""

    start: int
    steady: int
    stop: int
    repeats: float


class Trace(NamedTuple):
    events: list[Event]
    shortcuts: list[Shortcut]
    """Inner ones before those around them."""


class _Exit(NamedTuple):
    edge: Edge
    target: Node


def trace(graph: Graph, dropped: Container[Operation]) -> Trace:
    """Where the launch decides a branch, the path takes the side with more work."""
    walk = _Walk(graph, dropped)
    return Trace(walk.events(), walk.shortcuts)


class _Walk:
    def __init__(self, graph: Graph, dropped: Container[Operation]) -> None:
        self._graph, self._dropped = graph, dropped
        self._exits: defaultdict[Node, list[_Exit]] = defaultdict(list)
        for node in graph.nodes:
            for edge in node.edges:
                self._exits[edge.source].append(_Exit(edge, node))
        self._work: dict[Block, int] = {}
        self._limits: dict[Loop, int] = {}
        self._survey(graph.kernel.body)
        self._events: list[Event] = []
        self.shortcuts: list[Shortcut] = []
        self._starts: dict[Loop, list[int]] = {}
        """For each loop that is running, the event with which each of its iterations began."""

    def _survey(self, block: Block) -> int:
        """Returns how deep the loops within the block nest."""
        self._work[block], height = sum(isinstance(each, Access) for each in block.statements), 0
        for statement in block.statements:
            inner = max(map(self._survey, statement.blocks), default=0)
            self._work[block] += sum(self._work[each] for each in statement.blocks)
            if isinstance(statement, Loop):
                walked = _ITERATIONS_WALKED[min(inner, len(_ITERATIONS_WALKED) - 1)]
                self._limits[statement] = min(walked, likely_iterations(statement))
            height = max(height, inner + isinstance(statement, Loop))
        return height

    def events(self) -> list[Event]:
        node = self._graph.nodes[0]
        while True:
            iterations = tuple([len(starts) - 1 for starts in self._starts.values()])
            self._events += (
                Event(step, iterations)
                for step in node.steps
                if isinstance(step, Site) or (isinstance(step, Barrier) and self._stops_all(step))
            )
            if not self._exits[node]:
                return self._events
            (_, kind, loop), node = self._choose(self._exits[node])
            if not isinstance(loop, Loop):
                continue
            if kind is EdgeKind.LEAVE:
                self._extrapolate(loop, self._starts.pop(loop))
            elif kind is not EdgeKind.SKIP:
                self._starts.setdefault(loop, []).append(len(self._events))
                if len(self._starts[loop]) > self._limits[loop] + _OVERRUN:
                    return self._events

    def _stops_all(self, barrier: Barrier) -> bool:
        return barrier.pipe is Pipe.ALL and barrier.op not in self._dropped

    def _choose(self, exits: Sequence[_Exit]) -> _Exit:
        def appeal(way: _Exit) -> int:
            _, kind, statement = way.edge
            if isinstance(statement, Branch):
                return self._work[statement.then if kind is EdgeKind.THEN else statement.otherwise]
            if isinstance(statement, Loop) and kind is EdgeKind.LEAVE:
                return 1 if len(self._starts[statement]) >= self._limits[statement] else -1
            return -1 if kind is EdgeKind.SKIP else 0

        return max(exits, key=appeal) if len(exits) > 1 else exits[0]

    def _extrapolate(self, loop: Loop, starts: Sequence[int]) -> None:
        steady = -(-len(starts) // 2)
        missing = likely_iterations(loop) - len(starts)
        if missing > 0 and starts[-steady] < len(self._events):
            cut = Shortcut(starts[0], starts[-steady], len(self._events), missing / steady)
            self.shortcuts.append(cut)
            for event in self._events[cut.steady :]:
                event.weight *= 1 + cut.repeats


def likely_iterations(loop: Loop) -> int:
    return loop.constant_trip_count or int(min(loop.max_trip_count, ASSUMED_ITERATIONS))
