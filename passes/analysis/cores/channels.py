"""The counters through which cores wait for each other, and who raises each.

A *meeting* raises the counter of each of its receivers once all its senders have set. So a core's
k-th wait follows the k-th set of every sender. A barrier is a set and a wait in one statement.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Until, element_bytes
from ascendir.dialects.aicore.signal_rules import (
    ALL_OF_A_KIND,
    BOTH_VECTORS,
    PAIRWISE,
    SIGNAL_IDS,
    highest_id,
)
from ascendir.passes.analysis.cores.closed_forms import address_of
from ascendir.passes.analysis.cores.semaphores import Semaphores, WordId, state_of
from ascendir.passes.analysis.cores.symbols import depends_on
from ascendir.passes.analysis.cores.tallies import Tally
from ascendir.passes.analysis.cores.team import CUBE, VECTORS, Role, Team
from ascendir.passes.analysis.scalar.polynomial import ONE, ZERO, Poly
from ascendir.passes.analysis.tree import CrossCoreOp, Statement

SLOT_BYTES = 32
"""What a soft barrier keeps in GM for each core."""


class FlagId(NamedTuple):
    """Mode 4 has counters of its own."""

    number: int
    is_pairwise: bool

    def __str__(self) -> str:
        return f"flag {self.number}{' of mode 4' if self.is_pairwise else ''}"


class BarrierId(NamedTuple):
    cores: str
    address: Poly | None
    """Of a soft one's counters."""

    def __str__(self) -> str:
        return "the barrier"


CounterId = FlagId | BarrierId | WordId


class Meeting(NamedTuple):
    counter: CounterId
    senders: tuple[str, ...]
    receivers: tuple[str, ...]
    spans_blocks: bool = False


def flag_meeting(team: Team, sender: str, number: int, mode: int) -> Meeting:
    vectors = tuple(each for each in VECTORS if each in team.roles)
    if mode == PAIRWISE and sender == CUBE:
        which, number = divmod(number, SIGNAL_IDS)
        return Meeting(FlagId(number, True), (CUBE,), (VECTORS[which],))
    if mode == PAIRWISE:
        return Meeting(
            FlagId(number + SIGNAL_IDS * VECTORS.index(sender), True), (sender,), (CUBE,)
        )
    own, others = ((CUBE,), vectors) if sender == CUBE else (vectors, (CUBE,))
    receivers = own if mode in (ALL_OF_A_KIND, BOTH_VECTORS) else others
    return Meeting(FlagId(number, False), own, receivers, mode == ALL_OF_A_KIND)


def barrier_meeting(team: Team, op: aicore.SyncAllOp, address: Poly | None) -> Meeting:
    kind = op.cores.data
    roles = tuple(each for each in team.roles if kind == "all" or each.startswith(kind))
    return Meeting(BarrierId(kind, address), roles, roles, spans_blocks=True)


class Channels:
    def __init__(self, team: Team) -> None:
        self.team = team
        self.sets: dict[tuple[Role, Meeting], Tally] = {}
        self.waits: dict[Role, dict[CounterId, Tally]] = {}
        self.members: dict[tuple[Role, Meeting], Poly] = {}
        """Where a soft barrier is for the first few cores: it is not negative for those."""
        self.unfollowed: list[tuple[Role, CrossCoreOp]] = []
        """The waits for which it is not known what ends them."""
        self.meetings: dict[Meeting, None] = {}
        self._none = {each: Tally(each, team.launch, {}) for each in team.roles.values()}
        semaphores = Semaphores(team)
        self.semaphores = semaphores if semaphores.words and semaphores.are_private() else None
        for role in team.roles.values():
            self._add(role)

    def _add(self, role: Role) -> None:
        sets = defaultdict[Meeting, dict[Statement, Poly]](dict)
        waits = defaultdict[CounterId, dict[Statement, Poly]](dict)
        for each in role.kernel.body.walk():
            if not isinstance(each, CrossCoreOp):
                continue
            match op := each.op:
                case aicore.SignalOp():
                    for number, weight in self._ids(role, each, op.mode.value.data):
                        meeting = flag_meeting(self.team, role.name, number, op.mode.value.data)
                        sets[meeting][each] = weight
                case aicore.AwaitOp():
                    for number, weight in self._ids(role, each, op.mode.value.data):
                        waits[FlagId(number, op.mode.value.data == PAIRWISE)][each] = weight
                case aicore.SyncAllOp():
                    if (meeting := self._barrier(role, each, op)) is None:
                        self.unfollowed.append((role, each))
                    elif role.name in meeting.senders:
                        sets[meeting][each] = waits[meeting.counter][each] = ONE
                case aicore.WatchOp() if self.semaphores and state_of(each):
                    pass
                case aicore.WatchOp() if op.until.data != Until.ANY:
                    self.unfollowed.append((role, each))
                case _:
                    pass
        launch = self.team.launch
        self.meetings |= dict.fromkeys(sets)
        self.sets |= {(role, key): Tally(role, launch, own) for key, own in sets.items()}
        self.waits[role] = {key: Tally(role, launch, own) for key, own in waits.items()}

    def _ids(self, role: Role, flag: CrossCoreOp, mode: int) -> Iterator[tuple[int, Poly]]:
        form = role.forms[flag.id]
        low, high = form.interval()
        for number in range(highest_id(role.kernel.core, mode) + 1):
            if low <= number <= high:
                yield number, self.team.launch.symbols.zero(form - number)

    def _barrier(self, role: Role, barrier: CrossCoreOp, op: aicore.SyncAllOp) -> Meeting | None:
        if barrier.window is None or op.slot is None:
            return barrier_meeting(self.team, op, None)
        launch, slot = self.team.launch, role.forms[role.kernel.values[op.slot]]
        address, length = (
            role.forms[address_of(barrier.window)],
            role.forms[barrier.window.sizes[0]],
        )
        meeting = barrier_meeting(self.team, op, address)
        if any(each.depth or depends_on(each, launch.block) for each in (address, length)):
            return None
        if op.one_counter:
            # Any cores will do for its count, so only a count of all tells which have come.
            return meeting if slot in (ZERO, launch.blocks * len(meeting.senders)) else None
        count = launch.symbols.floor(
            length * element_bytes(barrier.window.type.element), SLOT_BYTES
        )
        member = self.members.setdefault((role, meeting), count - slot - 1)
        return meeting if member == count - slot - 1 else None

    @property
    def is_used(self) -> bool:
        return bool(self.meetings or self.unfollowed or self.semaphores or any(self.waits.values()))

    @property
    def spans_blocks(self) -> bool:
        return bool(self.semaphores) or any(each.spans_blocks for each in self.meetings)

    def feeding(self, role: Role, counter: CounterId) -> list[Meeting]:
        return [m for m in self.meetings if m.counter == counter and role.name in m.receivers]

    def sets_of(self, role: Role, meeting: Meeting) -> Tally:
        return self.sets.get((role, meeting)) or self._none[role]

    def waits_of(self, role: Role, counter: CounterId) -> Tally:
        return self.waits[role].get(counter) or self._none[role]

    def wait_statements(self, role: Role) -> list[CrossCoreOp]:
        found = {each for tally in self.waits[role].values() for each in tally.statements}
        words = self.semaphores.words if self.semaphores else ()
        found |= {each for own, each in words if own is role}
        ops = (each for each in found if isinstance(each, CrossCoreOp) and each.waits)
        return sorted(ops, key=lambda each: each.before.position)
