"""Proves that signals between cores pair up, overflow no counter and form no cycle of waits."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import product
from typing import NamedTuple

from ascendir.dialects.aicore.signal_rules import MAX_SIGNAL_COUNT
from ascendir.passes.analysis.cores.channels import CounterId, FlagId, Meeting
from ascendir.passes.analysis.cores.cuts import Clause, Cuts, Position
from ascendir.passes.analysis.cores.tallies import Tally
from ascendir.passes.analysis.cores.team import Role, SymbolicCore
from ascendir.passes.analysis.scalar.polynomial import ZERO, Poly
from ascendir.passes.analysis.tree import CrossCoreOp

_MOST_CUTS = 2_000


class Flaw(Enum):
    STARVES = auto()
    """There are more waits than sets."""
    LEAKS = auto()
    OVERFLOWS = auto()
    CYCLES = auto()


class Doubt(NamedTuple):
    """A flaw that the proof does not rule out."""

    flaw: Flaw
    role: Role
    statement: CrossCoreOp
    counter: CounterId
    claims: Sequence[Clause]
    """What a launch meets that has it."""
    surplus: Poly = ZERO
    """The sets less the waits, by the kernel's end."""
    others: Sequence[Position] = ()


def _last(tally: Tally) -> CrossCoreOp:
    statement = max(tally.statements, key=lambda each: each.before.position)
    assert isinstance(statement, CrossCoreOp)
    return statement


class Protocol:
    def __init__(self, cuts: Cuts) -> None:
        self._cuts, self._channels, self._team = cuts, cuts.channels, cuts.channels.team
        self._laggards: dict[Meeting, Poly] = {}
        self._cuts_left = _MOST_CUTS

    def doubts(self) -> list[Doubt]:
        """A cycle is looked for only where each wait has its set, since a hang is known else."""
        counters = {
            (role, counter): None
            for role in self._team.roles.values()
            for counter in (
                *self._channels.waits[role],
                *(each.counter for each in self._channels.meetings if role.name in each.receivers),
            )
        }
        found = [each for key in counters for each in self._imbalances(*key)]
        found += (each for key in counters for each in self._overflows(*key))
        if not any(each.flaw is Flaw.STARVES for each in found):
            found += self._cycles()
        return list({(each.flaw, each.statement): each for each in reversed(found)}.values())[::-1]

    def _senders(self, meeting: Meeting, receiver: SymbolicCore) -> list[SymbolicCore]:
        """One of them is always the one that has fired the fewest sets."""
        block = receiver.block
        if meeting.spans_blocks:
            if meeting not in self._laggards:
                self._laggards[meeting] = self._team.any_block()
            block = self._laggards[meeting]
        return [SymbolicCore(self._team.roles[each], block) for each in meeting.senders]

    def _imbalances(self, role: Role, counter: CounterId) -> Iterator[Doubt]:
        cuts, meetings = self._cuts, self._channels.feeding(role, counter)
        receiver = Position(SymbolicCore(role, self._team.block), None)
        waits = self._channels.waits_of(role, counter)
        for cores in product(*(self._senders(each, receiver.core) for each in meetings)):
            senders = [(Position(core, None), m) for core, m in zip(cores, meetings, strict=True)]
            surplus = sum((cuts.fired(*each) or ZERO for each in senders), ZERO)
            surplus -= cuts.ended(receiver, counter) or ZERO
            given = [*(cuts.membership(*each) for each in senders), *cuts.guards(receiver)]
            given += (guard for sender, _ in senders for guard in cuts.guards(sender))
            starves = [(each,) for each in (-surplus - 1, *given)]
            if waits.statements and not cuts.refutes([], starves):
                yield Doubt(Flaw.STARVES, role, _last(waits), counter, starves, surplus)
            leaks = [(each,) for each in (surplus - 1, *given)]
            if meetings and isinstance(counter, FlagId) and not cuts.refutes([], leaks):
                sender, sets = next(
                    (r, t) for (r, m), t in self._channels.sets.items() if m in meetings
                )
                yield Doubt(Flaw.LEAKS, sender, _last(sets), counter, leaks, surplus)

    def _overflows(self, role: Role, counter: CounterId) -> Iterator[Doubt]:
        """It is enough that one sender cannot run ahead, since the counter waits for all."""
        receiver, meetings = (
            SymbolicCore(role, self._team.block),
            self._channels.feeding(role, counter),
        )
        senders = {each: self._senders_beside(each, receiver) for each in meetings}
        totals = {m: self._cuts.fired(Position(own[0], None), m) for m, own in senders.items()}
        for meeting in meetings if isinstance(counter, FlagId) else ():
            others = sum((total or ZERO for m, total in totals.items() if m != meeting), ZERO)
            first = None
            for sender in senders[meeting]:
                if (doubt := next(self._leads(sender, meeting, receiver, others), None)) is None:
                    break
                first = first or doubt
            else:
                yield from filter(None, [first])

    def _senders_beside(self, meeting: Meeting, receiver: SymbolicCore) -> list[SymbolicCore]:
        roles = sorted(meeting.senders, key=lambda each: each != receiver.role.name)
        return [SymbolicCore(self._team.roles[each], receiver.block, copy=1) for each in roles]

    def _leads(
        self, sender: SymbolicCore, meeting: Meeting, receiver: SymbolicCore, others: Poly
    ) -> Iterator[Doubt]:
        """The sets that may fire while the receiver has that many left to take."""
        cuts, counter = self._cuts, meeting.counter
        sets = self._channels.sets_of(sender.role, meeting)
        total = self._team.frame(sender).own(sets.total) + others
        if total.interval()[1] <= MAX_SIGNAL_COUNT:
            return
        waits = self._channels.waits_of(receiver.role, counter).statements
        for signal in sorted(sets.statements, key=lambda each: each.before.position):
            assert isinstance(signal, CrossCoreOp)
            here = Position(sender, signal)
            count = cuts.frame(here).own(sets.before(signal)) + others + 1
            chosen = cuts.frame(here).own(sets.weights[signal]) - 1
            places = [
                Position(receiver, each) for each in self._channels.wait_statements(receiver.role)
            ]
            places = [each for each in places if each.statement in waits]
            if sender.role is receiver.role:
                places = [here]
            elif cuts.fired(Position(sender, None), meeting) != cuts.ended(
                Position(receiver, None), counter
            ):
                places.append(Position(receiver, None))
            for there in places:
                lead = count - (cuts.ended(there, counter) or ZERO)
                cut = [here, there._replace(is_first_of=counter)]
                claims = [(lead - MAX_SIGNAL_COUNT - 1,), (chosen,), *self._is_for(there, counter)]
                if not cuts.refutes(cut, claims):
                    claims += [(each,) for place in cut for each in cuts.guards(place)]
                    yield Doubt(Flaw.OVERFLOWS, sender.role, signal, counter, claims, total)

    def _is_for(self, position: Position, counter: CounterId) -> list[Clause]:
        """That the wait at which a core stands is for this counter."""
        tally = self._channels.waits_of(position.core.role, counter)
        if position.statement is None or position.statement not in tally.weights:
            return []
        return [(self._cuts.frame(position).own(tally.weights[position.statement]) - 1,)]

    def _cycles(self) -> Iterator[Doubt]:
        """Follows who waits for whom from each wait, until no cut allows that or it closes.

        A cycle is found from the first of its waits, so no later search goes through that one.
        """
        done: set[tuple[Role, CrossCoreOp]] = set()
        for role in self._team.roles.values():
            for wait in self._channels.wait_statements(role):
                root = Position(SymbolicCore(role, self._team.block), wait, is_in_order=True)
                if found := self._closed([root], [root], [], done):
                    cut, claims = found
                    counter = next(
                        c for c, t in self._channels.waits[role].items() if wait in t.weights
                    )
                    claims += [(each,) for place in cut for each in self._cuts.guards(place)]
                    yield Doubt(Flaw.CYCLES, role, wait, counter, claims, others=cut[1:])
                    return
                done.add((role, wait))

    def _closed(
        self,
        cut: list[Position],
        unexplained: list[Position],
        claims: list[Clause],
        done: set[tuple[Role, CrossCoreOp]],
    ) -> tuple[list[Position], list[Clause]] | None:
        """A cut in which each core waits for another of it, if there may be one."""
        if not unexplained:
            return cut, [*claims, *self._cuts.consistency(cut)]
        waiter, *rest = unexplained
        role = waiter.core.role
        for counter, waits in self._channels.waits[role].items():
            meetings = self._channels.feeding(role, counter)
            if waiter.statement not in waits.weights:
                continue
            choices = [
                list(self._places(each, waiter, cut, done, len(meetings))) for each in meetings
            ]
            for senders in product(*choices):
                if all(each.statement is None for each in senders) or len(
                    {each.core for each in senders}
                ) < len(set(senders)):
                    continue
                pairs = list(zip(senders, meetings, strict=True))
                fired = sum((self._cuts.fired(*each) or ZERO for each in pairs), ZERO)
                lack = (self._cuts.ended(waiter, counter) or ZERO) - fired
                more = [*claims, (lack,), *self._is_for(waiter, counter)]
                more += [(self._cuts.membership(*each),) for each in pairs]
                new = [each for each in dict.fromkeys(senders) if each not in cut]
                self._cuts_left -= 1
                if self._cuts_left < 0:
                    return cut, claims
                if not self._cuts.refutes([*cut, *new], more):
                    blocked = [each for each in new if each.statement]
                    if found := self._closed([*cut, *new], [*rest, *blocked], more, done):
                        return found
        return None

    def _places(
        self,
        meeting: Meeting,
        waiter: Position,
        cut: Sequence[Position],
        done: set[tuple[Role, CrossCoreOp]],
        meetings: int,
    ) -> Iterator[Position]:
        """Where the sender may be that holds it up. One that has ended has sent all it has to."""
        for core in self._senders(meeting, waiter.core):
            if known := [each for each in cut if each.core == core]:
                yield known[0]
                continue
            for wait in self._channels.wait_statements(core.role):
                if (core.role, wait) not in done:
                    yield Position(core, wait, is_in_order=True)
            yield from [Position(core, None)] * (meetings > 1)
