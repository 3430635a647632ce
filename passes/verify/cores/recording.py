"""Executes one core of a launch, and keeps all that bears on its order with the others."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ascendir.dialects import aicore
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.analysis.cores.closed_forms import address_of
from ascendir.passes.analysis.paths.graph import FlagStep
from ascendir.passes.analysis.tree import Access, Barrier, CrossCoreOp, Loop
from ascendir.passes.verify.witness.execution import End, Execution
from ascendir.passes.verify.witness.memory import Extent
from ascendir.passes.verify.witness.scalars import Launch
from ascendir.passes.verify.witness.unknowns import Unknowns


class Touched(NamedTuple):
    access: Access
    extents: Sequence[Extent | None]


class Met(NamedTuple):
    statement: CrossCoreOp
    id: int
    address: int | None
    length: int
    """Of the words at that address."""
    slot: int


class Event(NamedTuple):
    time: int
    what: FlagStep | Barrier | Touched | Met


class Recording(Execution):
    def __init__(
        self, unknowns: Unknowns, watched: Collection[Access], launch: Launch, steps: int
    ) -> None:
        super().__init__(unknowns, {}, launch, steps)
        self.events: list[Event] = []
        self._watched = watched
        self._signalling = {
            loop
            for each in unknowns.statements
            if isinstance(each, CrossCoreOp) and (each.signals or each.waits)
            for loop in each.block.loops
        }

    def _order(self, sync: FlagStep | Barrier) -> None:
        self.events.append(Event(self._trace.steps, sync))

    def _meet_others(self, op: CrossCoreOp) -> None:
        scalars, window = self._scalars, op.window
        place = (scalars[address_of(window)], scalars[window.sizes[0]]) if window else (None, 0)
        slot = op.op.slot if isinstance(op.op, aicore.SyncAllOp) else None
        met = Met(op, scalars[op.id], *place, scalars[self._kernel.values[slot]] if slot else 0)
        self.events.append(Event(self._trace.steps, met))

    def _touch(self, access: Access, extents: Sequence[Extent | None]) -> None:
        if _polls(access):
            raise End
        if access in self._watched and any(extents):
            self.events.append(Event(self._trace.steps, Touched(access, extents)))

    def _may_shorten(self, loop: Loop) -> bool:
        return loop not in self._signalling


def _polls(access: Access) -> bool:
    """What follows a spin on GM may be ordered by it, and no data is computed here."""
    spins = [loop.counter.depth for loop in access.block.loops if loop.header]
    is_wait = aicore.is_remote(access.op) and access.pipe is Pipe.S
    return any(
        window.type.space is Space.GM
        and not writes
        and (is_wait or max(each.depth for each in window.place) < max(spins, default=0))
        for _, window, writes in access.touches
    )
