"""Words of GM that one core sets and another takes, as `IBSet` and `IBWait` do.

Each is a channel of depth one, whose name is its address. So its tallies are functions of the
launch's `word`, and the partner of a wait is whichever core names the same one.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ascendir.dialects import aicore
from ascendir.passes.analysis.cores.closed_forms import address_of
from ascendir.passes.analysis.cores.symbols import slope_of
from ascendir.passes.analysis.cores.tallies import Tally
from ascendir.passes.analysis.cores.team import Role, SymbolicCore, Team
from ascendir.passes.analysis.scalar.polynomial import ZERO, Kind, Poly
from ascendir.passes.analysis.tree import CrossCoreOp, Statement


class WordId(NamedTuple):
    """A set waits for the word to be empty, and a wait for it to be full."""

    is_full: bool

    def __str__(self) -> str:
        return "its word to be set" if self.is_full else "its last set to be taken"

    @property
    def initial(self) -> int:
        return int(not self.is_full)


FULL, EMPTY = WordId(True), WordId(False)


def state_of(statement: CrossCoreOp) -> WordId | None:
    """That which it waits for or brings about, if it is a part of a semaphore."""
    op = statement.op
    if not isinstance(op, aicore.PublishOp | aicore.WatchOp) or op.semaphore is None:
        return None
    return WordId((op.semaphore.data == "set") == statement.signals)


class Semaphores:
    def __init__(self, team: Team) -> None:
        self._team, self._launch = team, team.launch
        self.words: dict[tuple[Role, Statement], Poly] = {}
        """Each statement's, as an offset in their one buffer."""
        self.sets: dict[tuple[Role, WordId], Tally] = {}
        self.waits: dict[tuple[Role, WordId], Tally] = {}
        self._buffers: set[Poly] = set()
        for role in team.roles.values():
            self._add(role)

    def _add(self, role: Role) -> None:
        launch = self._launch
        ops = [e for e in role.kernel.body.walk() if isinstance(e, CrossCoreOp) and state_of(e)]
        for each in ops:
            assert each.window is not None
            address = role.forms[address_of(each.window)]
            buffer, word = address.split(lambda atoms, _: atoms[0].kind is Kind.POINTER)
            self.words[role, each] = word
            self._buffers.add(buffer)
        for state in (FULL, EMPTY) if ops else ():
            for tallies, signals in ((self.sets, True), (self.waits, False)):
                own = (each for each in ops if (state_of(each), each.signals) == (state, signals))
                weights: dict[Statement, Poly] = {
                    e: launch.symbols.zero(self.words[role, e] - launch.word.poly) for e in own
                }
                tallies[role, state] = Tally(role, launch, weights)

    def for_word(self, count: Poly, word: Poly) -> Poly:
        return self._launch.symbols.at(count, self._launch.word, word)

    def total(self, core: SymbolicCore, tally: Tally, word: Poly) -> Poly:
        return self.for_word(self._team.frame(core).own(tally.total), word)

    def are_private(self) -> bool:
        """Whether each word has at most one core that sets it, and one that takes it."""
        team, word = self._team, self._launch.word.poly
        for (role, state), tally in self.sets.items():
            for other in (each for each, own in self.sets if own == state):
                blocks = [team.later_block] * team.has_many_blocks
                for block in blocks + [team.block] * (other is not role):
                    one = self.total(SymbolicCore(role, team.block), tally, word)
                    two = self.total(SymbolicCore(other, block), self.sets[other, state], word)
                    if not self._launch.solver.refutes([one - 1, two - 1]):
                        return False
        return len(self._buffers) < 2

    def partners(
        self, core: SymbolicCore, state: WordId, word: Poly, *, who_wait: bool = False
    ) -> Iterator[SymbolicCore]:
        """Where to look for the core that brings the state about. Its block need not exist."""
        launch, tallies = self._launch, self.waits if who_wait else self.sets
        for role in (each for each, own in tallies if own == state):
            blocks = {ZERO: None, launch.blocks - 1: None, core.block: None}
            for each in tallies[role, state].statements:
                form = self.words[role, each]
                if not form.depth and (slope := slope_of(form, launch.block)):
                    rest = word - (form - launch.block.poly * slope)
                    blocks[launch.symbols.floor(rest if slope > 0 else -rest, abs(slope))] = None
            yield from (SymbolicCore(role, each) for each in blocks)
