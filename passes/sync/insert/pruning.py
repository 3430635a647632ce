"""Greedy redundancy elimination: drops each planned flag or barrier that the proof can do without.

Taking sync away never orders anything, so what is needed when it is tried stays needed, and one
pass is enough. The result is minimal, though not always the smallest.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence

from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.happens_before import Action, Prover, Race, Sync
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.pairing import planned_groups
from ascendir.passes.analysis.paths.graph import Graph
from ascendir.passes.analysis.tree import ProgramPoint, Statement
from ascendir.passes.sync.insert.plan import (
    Anchor,
    Channel,
    Item,
    PlannedBarrier,
    SyncRole,
    by_point,
)


class Proof:
    """The ordering proof of a kernel with a plan in it."""

    def __init__(
        self,
        analysis: Analysis,
        items: Sequence[Item] = (),
        only_direct: Collection[tuple[Pipe, Pipe]] | None = None,
        *,
        extends: "Proof | None" = None,
        is_brief: bool = False,
    ) -> None:
        """`extends` had some of these items, and what it proved stays proved."""
        self._places: dict[Sync, tuple[Anchor, SyncRole]] = {}
        planned: defaultdict[ProgramPoint, list[Sync]] = defaultdict(list)
        for point, placed in by_point(items).items():
            for phase, role, item in placed:
                for op in _as_sync(item, role, analysis.graph):
                    planned[point].append(op)
                    self._places[op] = Anchor(point, phase), role
        graph, conflicts = analysis.graph, analysis.conflicts
        self._prover = Prover(graph, conflicts, planned, only_direct, is_brief=is_brief)
        self._dependants: defaultdict[Hashable, dict[int, None]] = (
            extends._dependants if extends else defaultdict(dict)
        )
        numbers = extends._failed if extends else range(len(self._prover.obligations))
        self._failed: dict[int, list[Race]] = {
            n: races for n in numbers if (races := self._prove(n))
        }
        self.races = [race for races in self._failed.values() for race in races]

    def _prove(self, number: int) -> list[Race]:
        relied_on: set[Hashable] = set()
        races = self._prover.races(self._prover.obligations[number], relied_on)
        for owner in relied_on:
            self._dependants[owner][number] = None
        return races

    def needed(self, items: Sequence[Item]) -> list[Item]:
        """Those that stay. Each gets as its reason a race that there would be without it."""
        needless: set[Item] = set()
        for item in sorted(items, key=_priority):
            if race := self.drop([item], item.reason.later.statement):
                item.reason = race
            else:
                needless.add(item)
        return [item for item in items if item not in needless]

    def trim(self, items: Sequence[Item]) -> None:
        """Omits the ops that serve only paths on which their channel has nothing to order.

        In a loop of two iterations, for one, the last set and the drain may serve each other.
        """
        divisible = {
            item
            for item in items
            if isinstance(item, Channel)
            and item.stages == 1
            and (item.carried or len(item.sets) > 1)
        }
        for ops in planned_groups(self._prover.steps, divisible):
            channel = ops[0].owner
            assert isinstance(channel, Channel)
            is_part = len(ops) < len(self._prover.ops_of[channel])
            if is_part and self._drop(ops, channel.reason.later.statement) is None:
                channel.omitted.update(self._places[op] for op in ops)

    def drop(self, owners: Sequence[Hashable], suspect: Statement | None = None) -> Race | None:
        """Take sync away for good, unless that gives a race. The suspect is examined first."""
        return self._drop([op for owner in owners for op in self._prover.ops_of[owner]], suspect)

    def _drop(self, dropped: Sequence[Sync], suspect: Statement | None) -> Race | None:
        ops, owners = [(op, op.action) for op in dropped], {op.owner: None for op in dropped}
        for op in dropped:
            op.action = Action.NOTHING
        obligations = self._prover.obligations
        numbers = {number: None for owner in owners for number in self._dependants[owner]}
        for number in sorted(numbers, key=lambda n: obligations[n].site.statement is not suspect):
            if races := self._prove(number):
                for op, action in ops:
                    op.action = action
                return races[0]
        return None


def _priority(item: Item) -> tuple[int, int]:
    """Who is tried first.

    Rings cost most ops. A flag in an outer block waits earlier than its access needs. Barriers come
    last, because a flag that stayed in a barrier's stead would stall a second pipe. Of those, the
    ones that run most often come first.
    """
    if isinstance(item, PlannedBarrier):
        return 2, -len(item.point.block.loops)
    return 0 if item.carried else 1, len(item.block.loops)


def _as_sync(item: Item, role: SyncRole, graph: Graph) -> list[Sync]:
    if isinstance(item, PlannedBarrier):
        return [Sync(Action.BARRIER, item.pipe, (), item)]
    flags = tuple((item, stage) for stage in range(item.stages))
    carried = item.carried
    counter = carried.loop.counter if carried and carried.follows_counter(graph.moduli) else None
    if role is SyncRole.PRIME:
        return [Sync(Action.SET, item.source, (flag,), item) for flag in flags]
    if role is SyncRole.SET:
        return [Sync(Action.SET, item.source, flags, item, counter)]
    if role is SyncRole.WAIT:
        return [Sync(Action.WAIT, item.destination, flags, item, counter)]
    # A drain awaits every flag. Of those that move up, the one that was set last says most.
    awaited = flags if counter else flags[:1]
    return [Sync(Action.WAIT, item.destination, (flag,), item) for flag in awaited]
