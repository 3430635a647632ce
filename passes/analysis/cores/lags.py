"""What a core's own sync adds to its signals and waits: the walk of `happens_before.py` again.

A set follows only its own pipe and what flags order before that. A wait may hold only one pipe. So
some sets can fire while an earlier access is still in flight, and an access can start before some
earlier waits have ended. The *lag* is how many, at most.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.happens_before import sets_and_waits
from ascendir.passes.analysis.paths.graph import FlagStep, Graph, Node, Site, Step
from ascendir.passes.analysis.tree import Access, Barrier, CrossCoreOp, ProgramPoint, Statement

UNBOUNDED = 8
"""A lag of this many stands for any."""
_DRAINED = frozenset(Pipe) - {Pipe.SERVER}

OnPipe = Access | CrossCoreOp
_Frontier = frozenset[Hashable]
_Lags = dict[Statement, int]


class _Skipped(NamedTuple):
    """What a slice steps over, and so may have run any number of times."""

    statements: list[OnPipe]


_Event = OnPipe | FlagStep | Barrier | _Skipped


class Lags:
    def __init__(self, graph: Graph, accesses: Collection[Access]) -> None:
        """It is asked only about these accesses, and about waits."""
        self._graph, self._accesses = graph, accesses
        self._walks: dict[tuple[OnPipe, frozenset[Statement]], _Lags | None] = {}

    def of_sets(self, sets: frozenset[Statement], earlier: OnPipe) -> int:
        """How many of these can fire after `earlier` was issued and before it is complete."""
        lag = 0
        for each in sets:
            assert isinstance(each, CrossCoreOp)
            if earlier.pipe not in (each.pipe, Pipe.S) and _may_follow(each, earlier):
                lags = self._walk(each, sets)
                lag = max(lag, UNBOUNDED if lags is None else lags.get(earlier, 0))
        return lag

    def of_waits(self, waits: frozenset[Statement], later: OnPipe) -> int:
        """How many of these, issued before `later`, may not have ended when it starts."""
        earlier = [each for each in waits if _may_follow(later, each)]
        if all(each.pipe in (later.pipe, Pipe.S) for each in earlier if isinstance(each, OnPipe)):
            return 0
        lags = self._walk(later, waits)
        return UNBOUNDED if lags is None else max(lags.get(each, 0) for each in earlier)

    def _walk(self, start: OnPipe, counted: frozenset[Statement]) -> _Lags | None:
        """Each slice orders no more than the kernel does, so the least lag of any holds."""
        if (start, counted) not in self._walks:
            found = [self._from(places, start, counted) for places in self._places[start].values()]
            common = set(found[0]).intersection(*found) if found else ()
            lags = {each: min(own[each] for own in found) for each in common}
            self._walks[start, counted] = lags if found else None
        return self._walks[start, counted]

    def _from(
        self, places: list[tuple[Node, int]], start: OnPipe, counted: frozenset[Statement]
    ) -> _Lags:
        lags: _Lags = {}
        counts_sets = start in counted and isinstance(start, CrossCoreOp) and start.signals
        own: _Frontier = frozenset((start.pipe, Pipe.S))
        stack = [(node, index, own, int(counts_sets)) for node, index in places]
        seen: set[tuple[Node, _Frontier, int]] = set()
        while stack:
            node, end, frontier, count = stack.pop()
            for event in reversed(self._events[node][:end]):
                if isinstance(event, FlagStep | Barrier):
                    frontier = _before(event, frontier)
                    continue
                is_skipped = isinstance(event, _Skipped)
                for each in event.statements if is_skipped else (event,):
                    is_loose = each.pipe not in frontier
                    if each in counted and (counts_sets or is_loose):
                        count = UNBOUNDED if is_skipped else min(count + 1, UNBOUNDED)
                for each in event.statements if is_skipped else (event,):
                    if each.pipe not in frontier:
                        lags[each] = max(lags.get(each, 0), count)
            for edge in node.edges if not self._pipes <= frontier else ():
                if (edge.source, frontier, count) not in seen:
                    seen.add((edge.source, frontier, count))
                    stack.append((edge.source, len(self._events[edge.source]), frontier, count))
        return lags

    def _matters(self, statement: Statement) -> bool:
        return isinstance(statement, CrossCoreOp) or statement in self._accesses

    @cached_property
    def _pipes(self) -> frozenset[Pipe]:
        sync = (each for each in self._graph.kernel.body.walk() if isinstance(each, CrossCoreOp))
        return frozenset(each.pipe for each in (*self._accesses, *sync))

    @cached_property
    def _events(self) -> dict[Node, list[_Event]]:
        runs = {id(node.steps): node.steps for node in self._graph.nodes}
        events = {key: list(self._events_of(steps)) for key, steps in runs.items()}
        return {node: events[id(node.steps)] for node in self._graph.nodes}

    def _events_of(self, steps: list[Step]) -> Iterator[_Event]:
        points = [n for n, step in enumerate(steps) if isinstance(step, ProgramPoint)]
        skipped: dict[int, _Skipped] = {}
        for first, last in pairwise(points) if self._graph.slices is not None else ():
            point, between = steps[first], steps[first + 1 : last]
            assert isinstance(point, ProgramPoint)
            whole = point.block.statements[point.index]
            shown = [each.statement if isinstance(each, Site) else each for each in between]
            inner = (whole, *(each for block in whole.blocks for each in block.walk()))
            hidden = [s for s in inner if isinstance(s, OnPipe) and self._matters(s)]
            # Their order among the sync that it shows is lost, so they stand on both sides.
            skipped[first + 1] = skipped[last] = _Skipped([s for s in hidden if s not in shown])
        for number, step in enumerate(steps):
            yield from [skipped[number]] if number in skipped else ()
            event = step.statement if isinstance(step, Site) else step
            if isinstance(event, FlagStep | Barrier):
                yield event
            elif isinstance(event, OnPipe) and self._matters(event):
                yield event

    @cached_property
    def _places(self) -> defaultdict[OnPipe, defaultdict[Node, list[tuple[Node, int]]]]:
        """For each statement, by the first node of each slice that has it."""
        places = defaultdict[OnPipe, defaultdict[Node, list[tuple[Node, int]]]](
            lambda: defaultdict(list)
        )
        entry = self._graph.nodes[0]
        for node, events in self._events.items():
            entry = entry if node.edges else node
            for index, event in enumerate(events):
                if isinstance(event, OnPipe):
                    places[event][entry].append((node, index))
        return places


def _may_follow(later: Statement, earlier: Statement) -> bool:
    is_in_one_loop = bool(later.block.loops) and later.block.loops[:1] == earlier.block.loops[:1]
    return is_in_one_loop or earlier.before.position < later.before.position


def _before(sync: FlagStep | Barrier, frontier: _Frontier) -> _Frontier:
    if isinstance(sync, Barrier):
        return frontier | _DRAINED if sync.pipe is Pipe.ALL else frontier
    for name, is_set in sets_and_waits(sync):
        if is_set and name in frontier:
            frontier = frontier - {name} | {name.source}
        elif not is_set and name.destination in frontier:
            frontier |= {name}
    return frontier
