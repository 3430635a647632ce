"""Proves that the accesses of two cores are apart, or that no cut has both under way."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from ascendir.dialects.target import Space
from ascendir.passes.analysis.alias.footprint import footprint_of
from ascendir.passes.analysis.alias.guarded import Posed, Question, Side
from ascendir.passes.analysis.circumstances import Circumstances
from ascendir.passes.analysis.cores.channels import Channels
from ascendir.passes.analysis.cores.cuts import Clause, Cuts, Position, is_plainly_false
from ascendir.passes.analysis.cores.digits import conditions_to_meet
from ascendir.passes.analysis.cores.sharing import (
    Hazard,
    Memory,
    Touch,
    hazards_of,
    rivals,
    shared_touches,
)
from ascendir.passes.analysis.cores.team import SymbolicCore, Team
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.scalar.polynomial import Atom, Kind, Poly, is_non_negative
from ascendir.passes.analysis.scalar.solver import QUERY_LIMIT
from ascendir.passes.analysis.tree import Access

_MOST_SUSPECTS = 12


class Party(NamedTuple):
    touch: Touch
    core: SymbolicCore


class Rivalry(NamedTuple):
    """Two accesses that the proof has neither kept apart nor ordered."""

    hazard: Hazard
    memory: Memory
    parties: tuple[Party, Party]
    question: Question
    cut: Sequence[Position]

    @property
    def is_within_block(self) -> bool:
        return self.parties[0].core.block == self.parties[1].core.block


class Races:
    def __init__(self, team: Team, *, only_halves: bool = False) -> None:
        """With `only_halves`, it compares a cube core with its own vector cores alone."""
        self.team, self._launch, self._only_halves = team, team.launch, only_halves
        self._touches = shared_touches(team)
        accesses = {each: set[Access]() for each in team.analyses}
        for touch in (each for own in self._touches.values() for each in own):
            accesses[touch.role.analysis].add(touch.access)
        self.cuts = Cuts(Channels(team), accesses)
        self._circumstances = {each: Circumstances(each.kernel) for each in team.analyses}
        self._sides: dict[tuple[Party, bool], Side | None] = {}

    def rivalries(self, *, is_thorough: bool = False) -> Iterator[Rivalry]:
        """Unless it `is_thorough`, only the first of a memory has been put to z3.

        A few more follow it, as suspects for a fault that is certain.
        """
        found = Counter[tuple[Memory, bool]]()
        for first, second in rivals(self._touches):
            memory = second.memory if first.memory.name is None else first.memory
            for parties, hazard in product(
                self._placements(first, second), hazards_of(first, second)
            ):
                key = memory, parties[0].core.block == parties[1].core.block
                if found[key] < _MOST_SUSPECTS or is_thorough:
                    rivalry = self._examined(hazard, memory, parties)
                    if rivalry and ((found[key] and not is_thorough) or not self.refutes(rivalry)):
                        found[key] += 1
                        yield rivalry

    def _placements(self, first: Touch, second: Touch) -> Iterator[tuple[Party, Party]]:
        team = self.team
        is_pair = first.role is not second.role
        if self._only_halves:
            is_pair = first.role.kernel is not second.role.kernel
        blocks = [(team.block, team.block)] * is_pair
        if team.has_many_blocks and first.memory.space is Space.GM and not self._only_halves:
            blocks.append((team.block, team.later_block))
            blocks += [(team.later_block, team.block)] if first != second else []
        for one, other in blocks:
            yield (
                Party(first, SymbolicCore(first.role, one)),
                Party(second, SymbolicCore(second.role, other)),
            )

    def is_reread(self, touch: Touch) -> bool:
        """Whether what a store leaves can matter to its own core."""
        own = (each for each in self._touches[touch.memory] if each.role is touch.role)
        side = self._side(
            Party(touch, core := SymbolicCore(touch.role, self.team.block)), Hazard.BYTES
        )
        loads = (
            self._side(Party(e, replace(core, copy=1)), Hazard.BYTES) for e in own if not e.writes
        )
        overlaps = self._launch.overlaps.unguarded
        return "atomic" in touch.access.op.attributes or any(
            side and each and overlaps.may_overlap(side.footprint, each.footprint, None)
            for each in loads
        )

    def _side(self, party: Party, hazard: Hazard) -> Side | None:
        """None if it touches nothing."""
        key = party, hazard is Hazard.LINE and party.touch.is_cached
        if key not in self._sides:
            frame = self.team.frame(party.core, party.touch.access.block.loops)
            window = frame.window(party.touch.window(hazard))
            footprint = footprint_of(window, self._launch.symbols)
            self._sides[key] = footprint and Side(window, footprint)
        return self._sides[key]

    def _examined(
        self, hazard: Hazard, memory: Memory, parties: tuple[Party, Party]
    ) -> Rivalry | None:
        """All that needs no z3."""
        first, second = (self._side(each, hazard) for each in parties)
        overlaps = self._launch.overlaps.unguarded
        if not (first and second and overlaps.may_overlap(first.footprint, second.footprint, None)):
            return None
        cut = [Position(core, touch.access, hazard) for touch, core in parties]
        plain = [each._replace(hazard=Hazard.BYTES) for each in cut]
        order = self.cuts.consistency(cut)
        if hazard is Hazard.CACHE and order == self.cuts.consistency(plain):
            if not any(map(self._cache_matters, parties)):
                return None
        rivalry = Rivalry(hazard, memory, parties, Question(first, second), cut)
        guards = [(each,) for position in cut for each in self.cuts.guards(position)]
        if is_plainly_false([*order, *guards]) or is_plainly_false(self._digits(rivalry)):
            return None
        return rivalry

    def _cache_matters(self, party: Party) -> bool:
        caching, access = self.cuts.caching(party.core.role.analysis), party.touch.access
        return bool(caching.unflushed[access] or caching.stale[access])

    def _digits(self, rivalry: Rivalry) -> list[Clause]:
        first, second = (side.footprint for side in rivalry.question[:2])
        if first.buffer != second.buffer:
            return []
        overlaps = self._launch.overlaps.unguarded
        (low, length), (start, other) = (
            overlaps.any_run(first, False),
            overlaps.any_run(second, True),
        )
        return [(each,) for each in conditions_to_meet(start - low, (length, other), self.is_index)]

    def is_index(self, atom: Atom) -> bool:
        """Whether it counts blocks, iterations or rows, and so is no size."""
        if atom.args:
            return any(self.is_index(each) for each in atom.poly.leaves())
        return atom not in self._launch.symbols.constants and atom.kind is not Kind.POINTER

    def guarded(self, rivalry: Rivalry) -> Question:
        """With all that is known where each of the two runs."""
        sides: list[Side] = []
        for side, (touch, core) in zip(rivalry.question[:2], rivalry.parties, strict=True):
            frame = self.team.frame(core, touch.access.block.loops)
            window = touch.window(rivalry.hazard)
            lemmas, fits = self._circumstances[core.role.analysis].beyond_guards(
                touch.access, window
            )
            guards = tuple(frame.guards(touch.access.block))
            spans = zip(window.shape, window.offsets, window.sizes, strict=True)
            lemmas += tuple(n - start - size for n, start, size in spans if n.interval()[0] >= 0)
            sides.append(
                Side(side.window, side.footprint, guards, frame.all(lemmas), frame.all(fits))
            )
        return Question(sides[0], sides[1])

    def posed(self, rivalry: Rivalry) -> Posed | None:
        return self._launch.overlaps.pose(self.guarded(rivalry))

    def refutes(self, rivalry: Rivalry, *given: Poly) -> bool:
        """`given` is not negative."""
        cuts, cut = self.cuts, rivalry.cut
        guards = [each for position in cut for each in cuts.guards(position)]
        blocks = {atom for _, core in rivalry.parties for atom in core.block.atoms}
        placing = [*given, *(each for each in guards if not blocks.isdisjoint(each.closure()))]
        if cuts.refutes_with_relays(cut):
            return True
        if not rivalry.is_within_block and self._keeps_below(rivalry, given):
            return True
        if (posed := self.posed(rivalry)) is None:
            return self._launch.overlaps.can_hold(placing) is False
        claims = [
            *((each,) for each in (*posed.both_run, *posed.meet, *placing)),
            *self._digits(rivalry),
        ]
        if cuts.refutes_with_relays(cut, claims):
            return True
        fits = [(each,) for each in posed.fits]
        return (
            bool(fits)
            and cuts.refutes(cut, [*claims, *fits])
            and self._launch.overlaps.can_hold([*posed.both_run, *posed.fits]) is True
        )

    def _keeps_below(self, rivalry: Rivalry, given: Sequence[Poly]) -> bool:
        """The usual reason, and half the question: one block ends before the next starts."""
        first, second = self.guarded(rivalry)[:2]
        is_first = rivalry.parties[0].core.block == self.team.block
        low, high = (first, second) if is_first else (second, first)
        strides = (d.stride for each in (low, high) for d in each.footprint.dimensions)
        if low.footprint.buffer != high.footprint.buffer or not all(map(is_non_negative, strides)):
            return False
        claims = [low.footprint.start + low.footprint.span - high.footprint.start - 1]
        claims += (low.footprint.span - 1, *given, *low.conditions, *low.invariants)
        return self._launch.solver.refutes([*claims, *high.invariants], QUERY_LIMIT * 4)

    def orders(self, analysis: Analysis, earlier: Access, later: Access) -> bool:
        """Whether signals order each run of one access before all later ones of the other."""
        shared = [loop for loop in earlier.block.loops if loop in later.block.loops]
        cuts = Cuts(self.cuts.channels, {analysis: {earlier, later}})
        roles = (each for each in self.team.roles.values() if each.analysis is analysis)
        for role, level in product(roles, range(len(shared) + 1)):
            if level == len(shared) and earlier.before.position >= later.before.position:
                continue
            cut = [
                Position(SymbolicCore(role, self.team.block, copy), access)
                for copy, access in enumerate((earlier, later))
            ]
            counters = zip(*(cuts.frame(each).counters for each in cut), strict=False)
            gaps: list[Poly] = [second.poly - first.poly for first, second in counters]
            claims = [(each,) for gap in gaps[:level] for each in (gap, -gap)]
            claims += [(gaps[level] - 1,)] if level < len(shared) else []
            if not cuts.refutes_with_relays(cut, claims):
                return False
        return True
