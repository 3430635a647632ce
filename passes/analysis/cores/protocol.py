"""Proves that signals between cores pair up, overflow no counter and form no cycle of waits."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import product
from typing import NamedTuple

from ascendir.dialects.aicore.signal_rules import MAX_SIGNAL_COUNT
from ascendir.passes.analysis.cores.channels import CounterId, FlagId, Meeting
from ascendir.passes.analysis.cores.cuts import Clause, Cuts, Position
from ascendir.passes.analysis.cores.cycles import Cycles
from ascendir.passes.analysis.cores.semaphores import FULL
from ascendir.passes.analysis.cores.tallies import Tally
from ascendir.passes.analysis.cores.team import Role, SymbolicCore
from ascendir.passes.analysis.scalar.polynomial import ZERO, Poly
from ascendir.passes.analysis.tree import CrossCoreOp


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
        found += (*self._unmatched_words(Flaw.STARVES), *self._unmatched_words(Flaw.LEAKS))
        found += (each for key in counters for each in self._overflows(*key))
        if not any(each.flaw is Flaw.STARVES for each in found):
            found += self._cycles()
        return list({(each.flaw, each.statement): each for each in reversed(found)}.values())[::-1]

    def _imbalances(self, role: Role, counter: CounterId) -> Iterator[Doubt]:
        cuts, meetings = self._cuts, self._channels.feeding(role, counter)
        receiver = Position(SymbolicCore(role, self._team.block), None)
        waits = self._channels.waits_of(role, counter)
        for cores in product(*(cuts.senders(each, receiver.core) for each in meetings)):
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
        waits = self._channels.waits_of(receiver.role, counter)
        for signal in sorted(sets.statements, key=lambda each: each.before.position):
            assert isinstance(signal, CrossCoreOp)
            here = Position(sender, signal)
            count = cuts.frame(here).own(sets.before(signal)) + others + 1
            chosen = cuts.frame(here).own(sets.weights[signal]) - 1
            places = [
                Position(receiver, each) for each in self._channels.wait_statements(receiver.role)
            ]
            places = [each for each in places if each.statement in waits.weights]
            if sender.role is receiver.role:
                places = [here]
            elif cuts.fired(Position(sender, None), meeting) != cuts.ended(
                Position(receiver, None), counter
            ):
                places.append(Position(receiver, None))
            for there in places:
                lead = count - (cuts.ended(there, counter) or ZERO)
                cut = [here, there._replace(is_first_of=counter)]
                claims = [(lead - MAX_SIGNAL_COUNT - 1,), (chosen,), cuts.is_chosen(there, waits)]
                if not cuts.refutes(cut, claims):
                    claims += [(each,) for place in cut for each in cuts.guards(place)]
                    yield Doubt(Flaw.OVERFLOWS, sender.role, signal, counter, claims, total)

    def _unmatched_words(self, flaw: Flaw) -> Iterator[Doubt]:
        """A wait without its set starves. A word that stays full leaks into the next launch."""
        cuts, semaphores, launch = self._cuts, self._channels.semaphores, self._team.launch
        if semaphores is None:
            return
        leaks, sets, waits = flaw is Flaw.LEAKS, semaphores.sets, semaphores.waits
        own, others = (sets, waits) if leaks else (waits, sets)
        for (role, state), tally in own.items():
            for each in () if leaks and state != FULL else tally.weights:
                assert isinstance(each, CrossCoreOp)
                here = Position(SymbolicCore(role, self._team.block), each)
                word = cuts.frame(here).own(semaphores.words[role, each])
                need = semaphores.total(here.core, tally, word) - state.initial
                claims: list[Clause] = [(claim,) for claim in (need - 1, *cuts.guards(here))]
                for core in semaphores.partners(here.core, state, word, who_wait=leaks):
                    met = semaphores.total(core, others[core.role, state], word)
                    claims.append((need - met - 1, -core.block - 1, core.block - launch.blocks))
                if not cuts.refutes([], claims):
                    surplus = sum((clause[0] for clause in claims), ZERO)
                    yield Doubt(flaw, role, each, state, claims, surplus)

    def _cycles(self) -> Iterator[Doubt]:
        if cycle := Cycles(self._cuts).first():
            (root, *others), counter, claims = cycle
            assert isinstance(root.statement, CrossCoreOp)
            claims += [(each,) for place in cycle.cut for each in self._cuts.guards(place)]
            yield Doubt(Flaw.CYCLES, root.core.role, root.statement, counter, claims, others=others)
