"""Drops each planned flag or barrier that the kernel is proved without.

Taking sync away never orders anything, so what is needed when its turn comes stays needed, and one
pass leaves nothing that could be deleted.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.ordering import Action, Prover, Race, Sync
from ascendir.passes.analysis.tree import Gap
from ascendir.passes.sync.plan import Fence, Item, Role, by_gap


class Proof:
    """The ordering proof of a kernel with a plan in it."""

    def __init__(self, analysis: Analysis, items: Sequence[Item]) -> None:
        self._items = items
        self._ops: defaultdict[Item, list[Sync]] = defaultdict(list)
        planned: defaultdict[Gap, list[Sync]] = defaultdict(list)
        for gap, placed in by_gap(items).items():
            for _, role, item in placed:
                ops = _as_sync(item, role)
                planned[gap] += ops
                self._ops[item] += ops
        self._prover = Prover(analysis.graph, analysis.conflicts, planned)
        self._dependants: defaultdict[Hashable, dict[int, None]] = defaultdict(dict)
        self.races = [race for n in range(len(self._prover.obligations)) for race in self._prove(n)]

    def _prove(self, number: int) -> list[Race]:
        relied_on: set[Hashable] = set()
        races = self._prover.races(self._prover.obligations[number], relied_on)
        for owner in relied_on:
            self._dependants[owner][number] = None
        return races

    def needed(self) -> list[Item]:
        """The items that stay. Each gets as its reason a race that there would be without it."""
        needless = {item for item in sorted(self._items, key=_turn) if self._try_without(item)}
        return [item for item in self._items if item not in needless]

    def _try_without(self, item: Item) -> bool:
        actions = [op.action for op in self._ops[item]]
        for op in self._ops[item]:
            op.action = Action.NOTHING
        obligations, own = self._prover.obligations, item.reason.later.statement
        for number in sorted(
            self._dependants[item], key=lambda n: obligations[n].site.statement is not own
        ):
            if races := self._prove(number):
                item.reason = races[0]
                for op, action in zip(self._ops[item], actions, strict=True):
                    op.action = action
                return False
        return True


def _turn(item: Item) -> tuple[int, int]:
    """Who is tried first.

    Rings cost most ops. A flag in an outer block waits earlier than its access needs. Barriers come
    last, because a flag that stayed in a barrier's stead would stall a second pipe.
    """
    if isinstance(item, Fence):
        return 2, 0
    return 0 if item.ring else 1, len(item.block.loops)


def _as_sync(item: Item, role: Role) -> list[Sync]:
    if isinstance(item, Fence):
        return [Sync(Action.BARRIER, item.pipe, (), item)]
    flags = tuple((item, turn) for turn in range(item.turns))
    if role is Role.PRIME:
        return [Sync(Action.SET, item.source, (flag,), item) for flag in flags]
    if role is Role.SET:
        return [Sync(Action.SET, item.source, flags, item)]
    # A drain awaits every flag, and the one that was set last says most.
    return [Sync(Action.WAIT, item.destination, flags[:1] if role is Role.DRAIN else flags, item)]
