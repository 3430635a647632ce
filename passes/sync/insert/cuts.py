"""Finds cuts of the control flow: places in a block of which every path passes exactly one.

A set belongs right after its producer and a wait right before its consumer. Where that op is in a
branch, the other side gets a twin; where the twins would gain nothing, one op outside does. Loops
and groups are never entered, since their bodies do not run exactly once.
"""

from collections.abc import Iterable, Iterator, Sequence

from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.tree import Block, Branch, Statement
from ascendir.passes.sync.insert.plan import Anchor, set_at, wait_at
from ascendir.passes.sync.insert.workload import Workload


def ancestry(statement: Statement) -> Iterator[Statement]:
    """The statement, and then those around it."""
    current: Statement | None = statement
    while current is not None:
        yield current
        current = current.block.parent


def lifted(statements: Iterable[Statement], block: Block) -> list[Statement]:
    """The statements of the block that are or hold any of these, in order."""
    found = {
        each for statement in statements for each in ancestry(statement) if each.block is block
    }
    return sorted(found, key=lambda each: each.index)


class Cutter:
    """Places the flag that one pipe's producers raise for another pipe's consumers."""

    def __init__(
        self,
        workload: Workload,
        pipes: tuple[Pipe, Pipe],
        producers: Sequence[Statement],
        consumers: Sequence[Statement],
    ) -> None:
        self._workload, (self._source, self._destination) = workload, pipes
        self._producers, self._consumers = producers, consumers

    def sets_after(self, statement: Statement) -> list[Anchor]:
        if isinstance(statement, Branch):
            sides = [(self._sets_in(block), block.points[-1]) for block in statement.blocks]
            if any(self._workload.between(self._source, at[0].point, end) for at, end in sides):
                return [anchor for anchors, _ in sides for anchor in anchors]
        return [set_at(statement.after)]

    def _sets_in(self, block: Block) -> list[Anchor]:
        producers = lifted(self._producers, block)
        return self.sets_after(producers[-1]) if producers else [set_at(block.points[0])]

    def waits_before(self, statement: Statement) -> list[Anchor]:
        if isinstance(statement, Branch):
            sides = [(block.points[0], self._waits_in(block)) for block in statement.blocks]
            if any(
                self._workload.held_up(self._destination, top, at[-1].point) for top, at in sides
            ):
                return [anchor for _, anchors in sides for anchor in anchors]
        return [wait_at(statement.before)]

    def _waits_in(self, block: Block) -> list[Anchor]:
        consumers = lifted(self._consumers, block)
        return self.waits_before(consumers[0]) if consumers else [wait_at(block.points[-1])]

    def round_trip(self, block: Block, *, on_every_path: bool) -> tuple[list[Anchor], list[Anchor]]:
        """Waits for an earlier iteration's sets, and this iteration's sets, each after its wait."""
        producers, consumers = lifted(self._producers, block), lifted(self._consumers, block)
        if not (producers or consumers or on_every_path):
            return [], []
        if producers and consumers and producers[-1].index >= consumers[0].index:
            last, first = producers[-1], consumers[0]
            if last is not first:
                return self.waits_before(first), self.sets_after(last)
            if not isinstance(first, Branch):
                return [wait_at(first.before)], [set_at(first.after)]
            if len(producers) == len(consumers) == 1 or on_every_path:
                return self._round_trips_in(first, on_every_path=on_every_path)
            return self._round_trips_in(first, on_every_path=True)
        if consumers:
            point = consumers[0].before
        else:
            point = producers[-1].after if producers else block.points[-1]
        return [wait_at(point)], [Anchor(point, 2)]

    def _round_trips_in(
        self, branch: Branch, *, on_every_path: bool
    ) -> tuple[list[Anchor], list[Anchor]]:
        sides = [self.round_trip(block, on_every_path=on_every_path) for block in branch.blocks]
        return [w for waits, _ in sides for w in waits], [s for _, sets in sides for s in sets]
