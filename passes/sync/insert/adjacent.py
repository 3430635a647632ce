"""The plainest sync: a barrier, or a set with its wait beside it, right before what needs it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.happens_before import Race
from ascendir.passes.analysis.tree import Access, Freedom, Loop, ProgramPoint, Statement
from ascendir.passes.sync.insert.cuts import ancestry
from ascendir.passes.sync.insert.plan import Channel, Item, PlannedBarrier, set_at, wait_at


class Demand(NamedTuple):
    """The races of one consumer with the ops of one pipe."""

    place: Statement
    """The consumer, or the outermost loop around it that holds none of the producers."""
    source: Pipe
    destination: Pipe
    races: list[Race]

    def met_at(self, point: ProgramPoint) -> Item:
        if self.source is self.destination:
            return PlannedBarrier(self.source, point, self.races[0])
        sets, waits = [set_at(point)], [wait_at(point)]
        return Channel(self.source, self.destination, point.block, sets, waits, self.races[0])


def demands(races: Iterable[Race]) -> list[Demand]:
    """In the order of their consumers."""
    grouped: dict[tuple[Access, Pipe], list[Race]] = {}
    for race in sorted(races, key=lambda race: race.later.statement.before.position):
        grouped.setdefault((race.later.statement, race.earlier.pipe), []).append(race)
    return [
        Demand(_place(consumer, group), source, consumer.pipe, group)
        for (consumer, source), group in grouped.items()
    ]


def _place(consumer: Access, races: Sequence[Race]) -> Statement:
    around = [each for each in ancestry(consumer) if each.block.freedom is not Freedom.NOTHING]
    loops = [
        loop
        for loop in around
        if isinstance(loop, Loop) and not any(loop.encloses(r.earlier.statement) for r in races)
    ]
    return loops[-1] if loops else around[0]
