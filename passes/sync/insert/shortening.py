"""Ways to make a channel hold its id over less of the kernel, and what each is likely to cost."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.tree import Block, Loop
from ascendir.passes.sync.insert.cuts import Cutter, ancestry, lifted
from ascendir.passes.sync.insert.plan import (
    LAST_PHASE,
    PHASES,
    Channel,
    Point,
    Ring,
    set_at,
    wait_at,
)
from ascendir.passes.sync.insert.workload import Workload

_TRIPS = 8
"""How often a loop is taken to run."""
_POSITION, _ORDER = attrgetter("position"), attrgetter("order")


_Scope = tuple[Block, Point, Point]
"""A block around a loop, with the points on either side of that loop."""


class Option(NamedTuple):
    """A shorter form of a channel. Few are taken, so it is only built then."""

    cost: float
    sets: list[Point]
    waits: list[Point]
    ring: Ring | None

    @property
    def rank(self) -> tuple[float, int, int]:
        """The cheapest first, and of those the one that gives up least."""
        start, end = self.ring[1:3] if self.ring else (self.sets[0], self.waits[-1])
        return self.cost, start.order, -end.order

    def of(self, channel: Channel) -> Channel:
        return replace(channel, sets=self.sets, waits=self.waits, ring=self.ring)


class Shortener:
    """A set may move later and a wait earlier: that orders more, never less."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._known_scopes: dict[tuple[Loop, Block], list[_Scope]] = {}

    def _scopes(self, ring: Ring) -> list[_Scope]:
        key = ring.loop, ring.prime.gap.block
        if key not in self._known_scopes:
            self._known_scopes[key] = _scopes(*key)
        return self._known_scopes[key]

    def _cost(self, block: Block, crossed: int, set_point: Point, wait_point: Point) -> float:
        """Nothing if no op is crossed, and little while other work still lies in between."""
        slack = self._workload.between(Pipe.ALL, set_point.gap, wait_point.gap)
        return _TRIPS ** len(block.loops) / (1 + max(0, slack)) if crossed > 0 else 0

    def starting_after(self, channel: Channel, order: int) -> Iterator[Option]:
        if ring := channel.ring:
            for block, last, _ in self._scopes(ring):
                prime = _first_set_after(block, order)
                if prime and prime.gap.position <= last.gap.position and prime.phase <= 2:
                    drain = ring.drain if block is ring.drain.gap.block else wait_at(block.gaps[-1])
                    crossed = self._workload.between(channel.source, ring.prime.gap, prime.gap)
                    crossed += block is not ring.prime.gap.block
                    cost = self._cost(block, crossed, prime, channel.waits[0])
                    yield _with_ring(channel, cost, Ring(ring.loop, prime, drain, ring.turns))
                    return
        elif (point := _first_set_after(channel.block, order)) and point.order < channel.waits[
            0
        ].order:
            crossed = self._workload.between(channel.source, channel.sets[0].gap, point.gap)
            cost = self._cost(channel.block, crossed, point, channel.waits[0])
            yield Option(cost, [point], channel.waits, None)

    def ending_before(self, channel: Channel, order: int) -> Iterator[Option]:
        if ring := channel.ring:
            for block, _, first in self._scopes(ring):
                drain = _last_wait_before(block, order)
                if drain and drain.gap.position >= first.gap.position:
                    prime = ring.prime if block is ring.prime.gap.block else set_at(block.gaps[0])
                    crossed = self._workload.held_up(channel.destination, drain.gap, ring.drain.gap)
                    crossed += block is not ring.prime.gap.block
                    cost = self._cost(block, crossed, channel.sets[-1], drain)
                    yield _with_ring(channel, cost, Ring(ring.loop, prime, drain, ring.turns))
                    return
        elif (point := _last_wait_before(channel.block, order)) and point.order > channel.sets[
            -1
        ].order:
            crossed = self._workload.held_up(channel.destination, point.gap, channel.waits[-1].gap)
            cost = self._cost(channel.block, crossed, channel.sets[-1], point)
            yield Option(cost, channel.sets, [point], None)

    def merged(self, channel: Channel, other: Channel) -> Iterator[Option]:
        """One rotating ring for two. Trips stay as far apart, which fewer turns would spoil."""
        first, second, block = channel.ring, other.ring, channel.block
        if not (first and second and first.loop is second.loop and block is other.block):
            return
        turns = min(first.turns, second.turns)
        wait = _last_wait_before(block, min(channel.waits[0].order, other.waits[0].order) + 1)
        done = _first_set_after(block, max(channel.sets[-1].order, other.sets[-1].order) - 1)
        if turns > 1 and wait and done and first.prime.gap.block is second.prime.gap.block:
            prime = max(first.prime, second.prime, key=_ORDER)
            ring = Ring(first.loop, prime, min(first.drain, second.drain, key=_ORDER), turns)
            work = partial(self._workload.between, Pipe.ALL)
            held = min(work(each.waits[0].gap, each.sets[-1].gap) for each in (channel, other))
            share = (work(wait.gap, done.gap) - held) / work(block.gaps[0], block.gaps[-1])
            cost = _TRIPS ** len(block.loops) * (share + (first.turns != second.turns)) / turns**2
            yield Option(cost, [done], [wait], ring)

    def simplified(self, channel: Channel) -> Iterator[Option]:
        """The next plainer form: fewer turns, a set at the top of the trip, a pair side by side."""
        block, ring = channel.block, channel.ring
        if ring and ring.turns > 1:
            cost = _TRIPS ** len(block.loops) / ring.turns
            yield _with_ring(channel, cost, ring._replace(turns=ring.turns // 2))
        elif ring:
            consumers = [channel.reason.later.statement]
            cutter = Cutter(self._workload, (channel.source, channel.destination), [], consumers)
            places = lifted(consumers, block)
            waits = cutter.waits_before(places[0]) if places else [wait_at(block.gaps[0])]
            top = set_at(block.gaps[0])
            crossed = 1 + self._workload.between(
                channel.source, channel.sets[0].gap, block.gaps[-1]
            )
            cost = self._cost(block, crossed, top, waits[0]) * (1 if crossed > 1 else 1 / _TRIPS)
            yield Option(cost, [top], waits, None)
        elif channel.sets[0].gap is not channel.waits[-1].gap:
            wait = _last_wait_before(block, channel.waits[0].order + 1)
            assert wait is not None
            wait = wait if wait.gap is channel.waits[0].gap else wait_at(wait.gap)
            beside = Point(wait.gap, wait.phase - 1)
            if beside.order >= channel.sets[-1].order:
                yield Option(2 * _TRIPS ** len(block.loops), [beside], [wait], None)


def _with_ring(channel: Channel, cost: float, ring: Ring) -> Option:
    return Option(cost, channel.sets, channel.waits, ring)


def _scopes(loop: Loop, outermost: Block) -> list[_Scope]:
    """The blocks around a loop, from the outermost inwards."""
    scopes: list[_Scope] = []
    for statement in ancestry(loop):
        scopes.append((statement.block, set_at(statement.before), wait_at(statement.after)))
        if statement.block is outermost:
            break
    return scopes[::-1]


def _gap_index(block: Block, order: int) -> int:
    """That of the last gap of the block that starts at or before `order`, or -1."""
    return bisect_right(block.gaps, order // PHASES, key=_POSITION) - 1


def _first_set_after(block: Block, order: int) -> Point | None:
    index = max(0, _gap_index(block, order))
    for gap in block.gaps[index : index + 2]:
        for phase in range(0, LAST_PHASE, 2):
            if gap.position * PHASES + phase > order:
                return Point(gap, phase)
    return None


def _last_wait_before(block: Block, order: int) -> Point | None:
    index = _gap_index(block, order)
    for gap in reversed(block.gaps[max(0, index - 1) : index + 1]):
        for phase in (3, 1):
            if gap.position * PHASES + phase < order:
                return Point(gap, phase)
    return None
