"""Looks for cores that wait for each other, in a kernel where each wait has its set.

From each wait it follows who holds whom up, with one more core in the cut at each step, until no
launch allows that cut or it closes. A chain of semaphores can run through any number of blocks. It
is cut short by induction: some core at a semaphore has the lowest number, or the highest.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from ascendir.passes.analysis.cores.channels import CounterId, Meeting
from ascendir.passes.analysis.cores.cuts import Clause, Cuts, Position
from ascendir.passes.analysis.cores.semaphores import WordId, state_of
from ascendir.passes.analysis.cores.team import Role, SymbolicCore
from ascendir.passes.analysis.scalar.polynomial import ZERO, Poly
from ascendir.passes.analysis.tree import CrossCoreOp

_MOST_CUTS, _MOST_SEMAPHORES = 2_000, 3


class Cycle(NamedTuple):
    cut: list[Position]
    counter: CounterId
    """The one that the first core waits for."""
    claims: list[Clause]


class _Reason(NamedTuple):
    """Why a core may be held up."""

    counter: CounterId
    senders: Sequence[Position]
    claims: list[Clause]


def _state_at(position: Position) -> WordId | None:
    return state_of(position.statement) if isinstance(position.statement, CrossCoreOp) else None


def _number(core: SymbolicCore) -> Poly:
    return core.block * 2 + core.role.subblock


class Cycles:
    def __init__(self, cuts: Cuts) -> None:
        self._cuts, self._channels, self._team = cuts, cuts.channels, cuts.channels.team
        self._cuts_left, self._direction = _MOST_CUTS, 1
        self._cleared: set[tuple[Role, object]] = set()
        """The waits at which no core can hang."""

    def first(self) -> Cycle | None:
        roots = [
            Position(SymbolicCore(role, self._team.block), wait, is_in_order=True)
            for role in self._team.roles.values()
            for wait in self._channels.wait_statements(role)
        ]
        words = list(filter(_state_at, roots))
        if found := self._from_any(words):
            self._direction = -1
            if self._from_any(words):
                return found
        self._cleared |= {(each.core.role, each.statement) for each in words}
        for root in (each for each in roots if each not in words):
            if found := self._from_any([root]):
                return found
            self._cleared.add((root.core.role, root.statement))
        return None

    def _from_any(self, roots: Sequence[Position]) -> Cycle | None:
        return next(filter(None, (self._closed([each], [each], []) for each in roots)), None)

    def _closed(
        self, cut: list[Position], unexplained: list[Position], claims: list[Clause]
    ) -> Cycle | None:
        """A cut in which each core waits for another of it, if there may be one."""
        waiter, *rest = unexplained
        reasons = self._at_semaphore if _state_at(waiter) else self._at_counter
        for counter, senders, own in reasons(waiter, cut):
            new = [each for each in dict.fromkeys(senders) if each not in cut]
            larger, more = [*cut, *new], [*claims, *own]
            for each in filter(_state_at, new):
                more.append(((_number(each.core) - _number(cut[0].core)) * self._direction,))
            self._cuts_left -= 1
            if self._cuts_left >= 0 and self._cuts.refutes(larger, more):
                continue
            left = [*rest, *(each for each in new if each.statement)]
            is_long = sum(map(bool, map(_state_at, larger))) > _MOST_SEMAPHORES
            if not left or is_long or self._cuts_left < 0:
                return Cycle(larger, counter, [*more, *self._cuts.consistency(larger)])
            if found := self._closed(larger, left, more):
                return found._replace(counter=counter)
        return None

    def _waits_of(self, core: SymbolicCore) -> Iterator[Position]:
        for wait in self._channels.wait_statements(core.role):
            if (core.role, wait) not in self._cleared:
                yield Position(core, wait, is_in_order=True)

    def _at_counter(self, waiter: Position, cut: Sequence[Position]) -> Iterator[_Reason]:
        """A sender that has ended has sent all it has to, so not all of them have."""
        cuts, role = self._cuts, waiter.core.role
        for counter, waits in self._channels.waits[role].items():
            meetings = self._channels.feeding(role, counter)
            if waiter.statement not in waits.weights:
                continue
            for senders in product(*(list(self._laggards(m, waiter, cut)) for m in meetings)):
                is_twice = len({each.core for each in senders}) < len(set(senders))
                if is_twice or not any(each.statement for each in senders):
                    continue
                pairs = list(zip(senders, meetings, strict=True))
                fired = sum((cuts.fired(*each) or ZERO for each in pairs), ZERO)
                claims = [
                    ((cuts.ended(waiter, counter) or ZERO) - fired,),
                    cuts.is_chosen(waiter, waits),
                ]
                yield _Reason(counter, senders, [*claims, *((cuts.membership(*e),) for e in pairs)])

    def _laggards(
        self, meeting: Meeting, waiter: Position, cut: Sequence[Position]
    ) -> Iterator[Position]:
        for core in self._cuts.senders(meeting, waiter.core):
            known = [each for each in cut if each.core == core]
            yield from known or (*self._waits_of(core), Position(core, None))

    def _at_semaphore(self, waiter: Position, cut: Sequence[Position]) -> Iterator[_Reason]:
        cuts, semaphores, state = self._cuts, self._channels.semaphores, _state_at(waiter)
        assert semaphores and state and waiter.statement
        role, block = waiter.core.role, self._team.any_block()
        word = cuts.frame(waiter).own(semaphores.words[role, waiter.statement])
        ended = cuts.at_least(waiter, semaphores.waits[role, state]) or ZERO
        others = (SymbolicCore(each, block) for each in self._team.roles.values())
        for sender in (*cut, *(each for core in others for each in self._waits_of(core))):
            if sets := semaphores.sets.get((sender.core.role, state)):
                fired = semaphores.for_word(cuts.at_most(sender, sets) or ZERO, word)
                left = semaphores.total(sender.core, sets, word) - fired
                claims = [(semaphores.for_word(ended, word) - fired - state.initial,), (left - 1,)]
                known = (each.core for each in cut if each.core.role is sender.core.role)
                gaps = (each.block - block for each in known if sender not in cut)
                yield _Reason(state, [sender], [*claims, *((gap - 1, -gap - 1) for gap in gaps)])
