"""Ways to make a channel hold its id over less of the kernel, and what each is likely to cost."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.tree import Block
from ascendir.passes.sync.cuts import Cutter, ancestry, lifted
from ascendir.passes.sync.plan import LAST_PHASE, PHASES, Channel, Point, Ring, set_at, wait_at
from ascendir.passes.sync.workload import Workload

_TRIPS = 8
"""How often a loop is taken to run."""
_POSITION = attrgetter("position")


class Option(NamedTuple):
    cost: float
    channel: Channel


class Shortener:
    """A set may move later and a wait earlier: that orders more, never less."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload

    def _cost(self, block: Block, crossed: int, set_point: Point, wait_point: Point) -> float:
        """Nothing if no op is crossed, and little while other work still lies in between."""
        slack = self._workload.between(Pipe.ALL, set_point.gap, wait_point.gap)
        return _TRIPS ** len(block.loops) / (1 + max(0, slack)) if crossed > 0 else 0

    def starting_after(self, channel: Channel, order: int) -> Iterator[Option]:
        if ring := channel.ring:
            for block, last, _ in _scopes(ring):
                prime = _first_set_after(block, order)
                if prime and prime.gap.position <= last.gap.position and prime.phase <= 2:
                    drain = ring.drain if block is ring.drain.gap.block else wait_at(block.gaps[-1])
                    crossed = self._workload.between(channel.source, ring.prime.gap, prime.gap)
                    crossed += block is not ring.prime.gap.block
                    shorter = replace(channel, ring=ring._replace(prime=prime, drain=drain))
                    yield Option(self._cost(block, crossed, prime, channel.waits[0]), shorter)
                    return
        elif (point := _first_set_after(channel.block, order)) and point.order < channel.waits[
            0
        ].order:
            crossed = self._workload.between(channel.source, channel.sets[0].gap, point.gap)
            cost = self._cost(channel.block, crossed, point, channel.waits[0])
            yield Option(cost, replace(channel, sets=[point]))

    def ending_before(self, channel: Channel, order: int) -> Iterator[Option]:
        if ring := channel.ring:
            for block, _, first in _scopes(ring):
                drain = _last_wait_before(block, order)
                if drain and drain.gap.position >= first.gap.position:
                    prime = ring.prime if block is ring.prime.gap.block else set_at(block.gaps[0])
                    crossed = self._workload.held_up(channel.destination, drain.gap, ring.drain.gap)
                    crossed += block is not ring.prime.gap.block
                    shorter = replace(channel, ring=ring._replace(prime=prime, drain=drain))
                    yield Option(self._cost(block, crossed, channel.sets[-1], drain), shorter)
                    return
        elif (point := _last_wait_before(channel.block, order)) and point.order > channel.sets[
            -1
        ].order:
            crossed = self._workload.held_up(channel.destination, point.gap, channel.waits[-1].gap)
            cost = self._cost(channel.block, crossed, channel.sets[-1], point)
            yield Option(cost, replace(channel, waits=[point]))

    def simplified(self, channel: Channel) -> Iterator[Option]:
        """The next plainer form: fewer turns, a set at the top of the trip, a pair side by side."""
        block, ring = channel.block, channel.ring
        if ring and ring.turns > 1:
            cost = _TRIPS ** len(block.loops) / ring.turns
            yield Option(cost, replace(channel, ring=ring._replace(turns=ring.turns // 2)))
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
            yield Option(cost, replace(channel, sets=[top], waits=waits, ring=None))
        elif channel.sets[0].gap is not channel.waits[-1].gap:
            wait = _last_wait_before(block, channel.waits[0].order + 1)
            assert wait is not None
            wait = wait if wait.gap is channel.waits[0].gap else wait_at(wait.gap)
            pair = replace(channel, sets=[Point(wait.gap, wait.phase - 1)], waits=[wait])
            if pair.start >= channel.sets[-1].order:
                yield Option(2 * _TRIPS ** len(block.loops), pair)


def _scopes(ring: Ring) -> list[tuple[Block, Point, Point]]:
    """The blocks from the ring's own inwards, with the points on either side of its loop."""
    scopes: list[tuple[Block, Point, Point]] = []
    for statement in ancestry(ring.loop):
        scopes.append((statement.block, set_at(statement.before), wait_at(statement.after)))
        if statement.block is ring.prime.gap.block:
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
