"""Consistent cuts: where a few cores can be at one moment.

In any state of a launch, no core has ended more waits on a counter than each of its senders has
fired sets. Each core of a cut stands at one statement, in unknown iterations, so those are linear
claims about its tallies. A fault needs a certain cut, and z3 shows that there is none. Cores that
the cut leaves out may be anywhere, which only allows more.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations, permutations, product
from typing import NamedTuple

from ascendir.passes.analysis.cores.caching import Caching, is_cached
from ascendir.passes.analysis.cores.channels import Channels, CounterId, Meeting
from ascendir.passes.analysis.cores.lags import UNBOUNDED, Lags, OnPipe
from ascendir.passes.analysis.cores.semaphores import FULL
from ascendir.passes.analysis.cores.sharing import Hazard
from ascendir.passes.analysis.cores.tallies import Tally
from ascendir.passes.analysis.cores.team import CUBE, VECTORS, Frame, SymbolicCore
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.scalar.polynomial import ONE, ZERO, Poly, is_non_negative
from ascendir.passes.analysis.scalar.solver import QUERY_LIMIT, bearing_on
from ascendir.passes.analysis.tree import Access, CrossCoreOp

Clause = tuple[Poly, ...]
"""It holds if one of them is not negative."""


class Position(NamedTuple):
    """A core with an op under way. If that is a wait, it is the first that has not ended."""

    core: SymbolicCore
    statement: OnPipe | None
    """None once all its waits have ended."""
    hazard: Hazard = Hazard.BYTES
    """For the others, a scalar access lasts from the fill of its line to the write-back."""
    is_in_order: bool = False
    """Each wait is taken to hold all issue, which can only hang more."""
    is_first_of: CounterId | None = None
    """The core need not have got there: only that counter's earlier waits have ended."""


class Cuts:
    def __init__(self, channels: Channels, accesses: Mapping[Analysis, Collection[Access]]) -> None:
        """`accesses` are those at which a core may stand."""
        self.channels, self._team = channels, channels.team
        self._lags = {a: Lags(a.graph, accesses.get(a, ())) for a in channels.team.analyses}
        self.caching = cache(Caching)
        self.at_most, self.at_least = cache(self._at_most), cache(self._at_least)
        self.guards = cache(self._guards)
        self._laggards: dict[Meeting, Poly] = {}

    def senders(self, meeting: Meeting, receiver: SymbolicCore) -> list[SymbolicCore]:
        """One of them is always the one that has fired the fewest sets."""
        block = receiver.block
        if meeting.spans_blocks:
            if meeting not in self._laggards:
                self._laggards[meeting] = self._team.any_block()
            block = self._laggards[meeting]
        return [SymbolicCore(self._team.roles[each], block) for each in meeting.senders]

    def is_chosen(self, position: Position, tally: Tally) -> Clause:
        """That the statement at which a core stands counts for this tally, if it may."""
        weight = tally.weights.get(position.statement, ONE) if position.statement else ONE
        return (self.frame(position).own(weight) - 1,)

    def frame(self, position: Position) -> Frame:
        loops = position.statement.block.loops if position.statement else ()
        return self._team.frame(position.core, loops)

    def _guards(self, position: Position) -> list[Poly]:
        block = position.statement.block if position.statement else position.core.role.kernel.body
        return self.frame(position).guards(block)

    def fired(self, position: Position, meeting: Meeting) -> Poly | None:
        """At most this many of its sets."""
        return self.at_most(position, self.channels.sets_of(position.core.role, meeting))

    def _at_most(self, position: Position, tally: Tally) -> Poly | None:
        (core, at, *_), frame = position, self.frame(position)
        if at is None:
            return frame.own(tally.total)
        if position.hazard is not Hazard.BYTES and isinstance(at, Access) and is_cached(at):
            if self.caching(core.role.analysis).unflushed[at] & tally.statements:
                return None
        lags = self._lags[core.role.analysis]
        lag = 0 if position.is_in_order else lags.of_sets(tally.statements, at)
        # A core that waits in a barrier has arrived there.
        own = tally.weights.get(at, ZERO) if isinstance(at, CrossCoreOp) and at.waits else ZERO
        return None if lag == UNBOUNDED else frame.own(tally.before(at) + own) + lag

    def ended(self, position: Position, counter: CounterId) -> Poly | None:
        """At least this many of its waits."""
        if position.is_first_of not in (None, counter):
            return None
        return self.at_least(position, self.channels.waits_of(position.core.role, counter))

    def _at_least(self, position: Position, tally: Tally) -> Poly | None:
        (core, at, *_), frame = position, self.frame(position)
        if at is None:
            return frame.own(tally.total)
        if position.hazard is not Hazard.BYTES and isinstance(at, Access) and is_cached(at):
            # The old bytes around a store can undo a write, but hide nothing from a reader.
            matters = position.hazard is Hazard.LINE or not at.touches[0].writes
            if matters and self.caching(core.role.analysis).stale[at] & tally.statements:
                return None
        is_exact = position.is_in_order or (isinstance(at, CrossCoreOp) and at.waits)
        lag = 0 if is_exact else self._lags[core.role.analysis].of_waits(tally.statements, at)
        return None if lag == UNBOUNDED else frame.own(tally.before(at)) - lag

    def membership(self, position: Position, meeting: Meeting) -> Poly:
        """It is not negative if the meeting waits for this core."""
        member = self.channels.members.get((position.core.role, meeting), ZERO)
        return self._team.frame(position.core).own(member)

    def consistency(self, cut: Sequence[Position]) -> list[Clause]:
        clauses: dict[Clause, None] = {}
        for receiver in cut:
            for counter in self.channels.waits[receiver.core.role]:
                meetings = self.channels.feeding(receiver.core.role, counter)
                bounds = [list(self._bounds(cut, receiver, each)) for each in meetings]
                if not (bounds and all(bounds)) or (ended := self.ended(receiver, counter)) is None:
                    continue
                for senders in product(*bounds):
                    slack = sum((fired for fired, _ in senders), -ended)
                    clause = slack, *(-member - 1 for _, member in senders if member != ZERO)
                    if not any(each.interval()[0] >= 0 for each in clause):
                        clauses[clause] = None
        return [*clauses, *self._of_semaphores(cut)]

    def _of_semaphores(self, cut: Sequence[Position]) -> Iterator[Clause]:
        """For the words that either core names outside loops. Only a word's setter bounds it."""
        semaphores = self.channels.semaphores
        for sender, receiver in permutations(cut, 2) if semaphores else ():
            assert semaphores is not None
            sets = semaphores.sets.get((sender.core.role, FULL))
            waits = semaphores.waits.get((receiver.core.role, FULL))
            if not (sets and waits) or receiver.is_first_of:
                continue
            fired, ended = self.at_most(sender, sets), self.at_least(receiver, waits)
            words = {
                self._team.frame(core).own(word): None
                for core, tally in ((sender.core, sets), (receiver.core, waits))
                for each in tally.weights
                if not (word := semaphores.words[core.role, each]).depth
            }
            for word in words if fired and ended else ():
                assert fired and ended
                yield (
                    semaphores.for_word(fired - ended, word),
                    -semaphores.total(sender.core, sets, word),
                )

    def _bounds(
        self, cut: Sequence[Position], receiver: Position, meeting: Meeting
    ) -> Iterator[tuple[Poly, Poly]]:
        for each in cut:
            is_near = meeting.spans_blocks or each.core.block == receiver.core.block
            if is_near and each.core.role.name in meeting.senders:
                if (fired := self.fired(each, meeting)) is not None:
                    yield fired, self.membership(each, meeting)

    def refutes(self, cut: Sequence[Position], claims: Sequence[Clause] = ()) -> bool:
        """Whether no launch has the cores there while these hold."""
        clauses = [*claims, *self.consistency(cut)]
        guards = [each for position in cut for each in self.guards(position)]
        if is_plainly_false([*clauses, *((each,) for each in guards)]):
            return True
        atoms = (atom for clause in clauses for poly in clause for atom in poly.closure())
        return bool(clauses) and self._team.launch.solver.refutes(
            [*clauses, *bearing_on(atoms, guards)], QUERY_LIMIT * 2
        )

    def refutes_with_relays(self, cut: Sequence[Position], claims: Sequence[Clause] = ()) -> bool:
        """A signal may be passed on by the other kind of core in each of their blocks."""
        roles, relays = self._team.roles, list[SymbolicCore]()
        present = {(each.core.role.kernel.core, each.core.block) for each in cut}
        for position in cut:
            other = roles.get(VECTORS[0] if position.core.role.name == CUBE else CUBE)
            if other and (other.kernel.core, position.core.block) not in present:
                present.add((other.kernel.core, position.core.block))
                passes_on = any(role is other for role, _ in self.channels.sets)
                if passes_on and self.channels.waits[other]:
                    relays.append(SymbolicCore(other, position.core.block))
        is_connected = self.channels.spans_blocks or len({each.core.block for each in cut}) == 1
        return self._refutes_all(cut, claims, relays if is_connected else [])

    def _refutes_all(
        self, cut: Sequence[Position], claims: Sequence[Clause], relays: Sequence[SymbolicCore]
    ) -> bool:
        if self.refutes(cut, claims):
            return True
        return bool(relays) and all(
            self._refutes_all([*cut, Position(relays[0], each)], claims, relays[1:])
            for each in (None, *self.channels.wait_statements(relays[0].role))
        )


def is_plainly_false(clauses: Sequence[Clause]) -> bool:
    """Most cuts fail on one claim or on the sum of two, and so need no z3."""
    if any(all(is_non_negative(-each - 1) for each in clause) for clause in clauses):
        return True
    claims = [clause[0] for clause in clauses if len(clause) == 1]
    return any((one + other).interval()[1] < 0 for one, other in combinations(claims, 2))
