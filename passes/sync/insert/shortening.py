"""Ways to shorten a channel's live range, so that it holds its id less long, and their costs."""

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
    Anchor,
    Channel,
    LoopCarried,
    set_at,
    wait_at,
)
from ascendir.passes.sync.insert.workload import Workload

_ITERATIONS = 8
"""How often a loop is taken to run."""
_POSITION, _ORDER = attrgetter("position"), attrgetter("order")


_Scope = tuple[Block, Anchor, Anchor]
"""A block around a loop, with the points on either side of that loop."""


class Option(NamedTuple):
    """A shorter form of a channel. Few are taken, so it is only built then."""

    cost: float
    sets: list[Anchor]
    waits: list[Anchor]
    carried: LoopCarried | None

    @property
    def rank(self) -> tuple[float, int, int]:
        """The cheapest first, and of those the one that gives up least."""
        start, end = self.carried[1:3] if self.carried else (self.sets[0], self.waits[-1])
        return self.cost, start.order, -end.order

    def of(self, channel: Channel) -> Channel:
        return replace(channel, sets=self.sets, waits=self.waits, carried=self.carried)


class Shortener:
    """A set may move later and a wait earlier: that orders more, never less."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._known_scopes: dict[tuple[Loop, Block], list[_Scope]] = {}

    def _scopes(self, carried: LoopCarried) -> list[_Scope]:
        key = carried.loop, carried.prime.point.block
        if key not in self._known_scopes:
            self._known_scopes[key] = _scopes(*key)
        return self._known_scopes[key]

    def _cost(self, block: Block, crossed: int, set_anchor: Anchor, wait_anchor: Anchor) -> float:
        """Nothing if no op is crossed, and little while other work still lies in between."""
        slack = self._workload.between(Pipe.ALL, set_anchor.point, wait_anchor.point)
        return _ITERATIONS ** len(block.loops) / (1 + max(0, slack)) if crossed > 0 else 0

    def starting_after(self, channel: Channel, order: int) -> Iterator[Option]:
        if carried := channel.carried:
            for block, last, _ in self._scopes(carried):
                prime = _first_set_after(block, order)
                if prime and prime.point.position <= last.point.position and prime.phase <= 2:
                    drain = (
                        carried.drain
                        if block is carried.drain.point.block
                        else wait_at(block.points[-1])
                    )
                    crossed = self._workload.between(
                        channel.source, carried.prime.point, prime.point
                    )
                    crossed += block is not carried.prime.point.block
                    cost = self._cost(block, crossed, prime, channel.waits[0])
                    yield _with_carried(
                        channel, cost, LoopCarried(carried.loop, prime, drain, carried.stages)
                    )
                    return
        elif (anchor := _first_set_after(channel.block, order)) and anchor.order < channel.waits[
            0
        ].order:
            crossed = self._workload.between(channel.source, channel.sets[0].point, anchor.point)
            cost = self._cost(channel.block, crossed, anchor, channel.waits[0])
            yield Option(cost, [anchor], channel.waits, None)

    def ending_before(self, channel: Channel, order: int) -> Iterator[Option]:
        if carried := channel.carried:
            for block, _, first in self._scopes(carried):
                drain = _last_wait_before(block, order)
                if drain and drain.point.position >= first.point.position:
                    prime = (
                        carried.prime
                        if block is carried.prime.point.block
                        else set_at(block.points[0])
                    )
                    crossed = self._workload.held_up(
                        channel.destination, drain.point, carried.drain.point
                    )
                    crossed += block is not carried.prime.point.block
                    cost = self._cost(block, crossed, channel.sets[-1], drain)
                    yield _with_carried(
                        channel, cost, LoopCarried(carried.loop, prime, drain, carried.stages)
                    )
                    return
        elif (anchor := _last_wait_before(channel.block, order)) and anchor.order > channel.sets[
            -1
        ].order:
            crossed = self._workload.held_up(
                channel.destination, anchor.point, channel.waits[-1].point
            )
            cost = self._cost(channel.block, crossed, channel.sets[-1], anchor)
            yield Option(cost, channel.sets, [anchor], None)

    def merged(self, channel: Channel, other: Channel) -> Iterator[Option]:
        """One rotating flag for two. It keeps their distance, which fewer stages would not."""
        first, second, block = channel.carried, other.carried, channel.block
        if not (first and second and first.loop is second.loop and block is other.block):
            return
        stages = min(first.stages, second.stages)
        wait = _last_wait_before(block, min(channel.waits[0].order, other.waits[0].order) + 1)
        done = _first_set_after(block, max(channel.sets[-1].order, other.sets[-1].order) - 1)
        if stages > 1 and wait and done and first.prime.point.block is second.prime.point.block:
            prime = max(first.prime, second.prime, key=_ORDER)
            carried = LoopCarried(
                first.loop, prime, min(first.drain, second.drain, key=_ORDER), stages
            )
            work = partial(self._workload.between, Pipe.ALL)
            held = min(work(each.waits[0].point, each.sets[-1].point) for each in (channel, other))
            share = (work(wait.point, done.point) - held) / work(block.points[0], block.points[-1])
            cost = (
                _ITERATIONS ** len(block.loops)
                * (share + (first.stages != second.stages))
                / stages**2
            )
            yield Option(cost, [done], [wait], carried)

    def simplified(self, channel: Channel) -> Iterator[Option]:
        """The next plainer form: fewer stages, a set at the top of the body, an adjacent pair."""
        block, carried = channel.block, channel.carried
        if carried and carried.stages > 1:
            cost = _ITERATIONS ** len(block.loops) / carried.stages
            yield _with_carried(channel, cost, carried._replace(stages=carried.stages // 2))
        elif carried:
            consumers = [channel.reason.later.statement]
            cutter = Cutter(self._workload, (channel.source, channel.destination), [], consumers)
            places = lifted(consumers, block)
            waits = cutter.waits_before(places[0]) if places else [wait_at(block.points[0])]
            top = set_at(block.points[0])
            crossed = 1 + self._workload.between(
                channel.source, channel.sets[0].point, block.points[-1]
            )
            cost = self._cost(block, crossed, top, waits[0]) * (
                1 if crossed > 1 else 1 / _ITERATIONS
            )
            yield Option(cost, [top], waits, None)
        elif channel.sets[0].point is not channel.waits[-1].point:
            wait = _last_wait_before(block, channel.waits[0].order + 1)
            assert wait is not None
            wait = wait if wait.point is channel.waits[0].point else wait_at(wait.point)
            beside = Anchor(wait.point, wait.phase - 1)
            if beside.order >= channel.sets[-1].order:
                yield Option(2 * _ITERATIONS ** len(block.loops), [beside], [wait], None)


def _with_carried(channel: Channel, cost: float, carried: LoopCarried) -> Option:
    return Option(cost, channel.sets, channel.waits, carried)


def _scopes(loop: Loop, outermost: Block) -> list[_Scope]:
    """The blocks around a loop, from the outermost inwards."""
    scopes: list[_Scope] = []
    for statement in ancestry(loop):
        scopes.append((statement.block, set_at(statement.before), wait_at(statement.after)))
        if statement.block is outermost:
            break
    return scopes[::-1]


def _point_index(block: Block, order: int) -> int:
    """That of the last point of the block that starts at or before `order`, or -1."""
    return bisect_right(block.points, order // PHASES, key=_POSITION) - 1


def _first_set_after(block: Block, order: int) -> Anchor | None:
    index = max(0, _point_index(block, order))
    for point in block.points[index : index + 2]:
        for phase in range(0, LAST_PHASE, 2):
            if point.position * PHASES + phase > order:
                return Anchor(point, phase)
    return None


def _last_wait_before(block: Block, order: int) -> Anchor | None:
    index = _point_index(block, order)
    for point in reversed(block.points[max(0, index - 1) : index + 1]):
        for phase in (3, 1):
            if point.position * PHASES + phase < order:
                return Anchor(point, phase)
    return None
