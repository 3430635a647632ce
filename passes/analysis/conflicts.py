"""Dependence analysis: which sites conflict. A sweep over their hulls spares it most pairs.

Uses of the same bytes, in the same way, on the same pipe form one *class*, which is one bit. A pipe
is known to be complete only up to some point, so its latest use in a class stands for all earlier
ones. A kernel that cycles through a pool of tiles thus has few bits however long it is, and a class
that conflicts with nothing has none.

A use whose bytes change with the iteration is a class of its own. In local memory, those of
different loop nests are compared by their hulls alone, of which there are few.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from math import isfinite, prod
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerAttr

from ascendir.dialects.aicore import CubeOp, Instruction
from ascendir.dialects.aicore.instructions import INSTANT, UNFINISHED
from ascendir.dialects.target import Chip, Pipe, Space
from ascendir.passes.analysis.alias.footprint import Footprint
from ascendir.passes.analysis.alias.guarded import Question
from ascendir.passes.analysis.alias.overlap import APART, Certainty, Overlap, rests_on_unknowns
from ascendir.passes.analysis.circumstances import circumstances_of
from ascendir.passes.analysis.paths.graph import Graph, Site, Use
from ascendir.passes.analysis.paths.sites import Aliases
from ascendir.passes.analysis.scalar.polynomial import Atom, Interval, Poly
from ascendir.passes.analysis.tree import Block, Branch, Loop


class AccessKind(NamedTuple):
    pipe: Pipe
    writes: bool
    library: bool
    streams: bool
    """It accumulates into a tile so large that the cube keeps successive products in order."""
    claims: bool
    """It takes over a queue's slot, which another core filled once it had the credit for it."""
    announces: bool
    """It holds up nothing that comes later, as when it tells others that stores are done."""
    continues: bool
    """It is the rest of an earlier access, which has been compared with all before it."""
    may_be_over: bool


@dataclass(eq=False)
class _Class:
    footprint: Footprint
    kind: AccessKind
    site: Site
    """The only one, if the footprint changes from iteration to iteration."""
    bit: int = 0
    conflicts: int = 0
    covers: int = 0


@dataclass(eq=False)
class _Place:
    """The classes on one footprint."""

    footprint: Footprint
    classes: dict[tuple[AccessKind, Site | None], _Class] = field(
        default_factory=dict[tuple[AccessKind, Site | None], _Class]
    )
    is_written: bool = False
    sides: int = -1
    """Those that all its uses lie in, of the branches that run at most once."""

    @cached_property
    def nest(self) -> Loop | None:
        """The outermost loop around its uses, if counters alone move them in local memory."""
        footprint = self.footprint
        if not footprint.depth or footprint.space is Space.GM or footprint.buffer is not None:
            return None
        if any(map(rests_on_unknowns, footprint.polys())):
            return None
        nests = {each.site.statement.block.loops[:1] for each in self.classes.values()}
        is_bounded = all(map(isfinite, footprint.hull()))
        return next(iter(nests.pop()), None) if is_bounded and len(nests) == 1 else None


class _Reach(NamedTuple):
    """All that decides whether a class conflicts with one of another loop nest."""

    space: Space
    hull: Interval
    sides: int
    kind: AccessKind

    def meets(self, other: "_Reach") -> bool:
        (low, high), (other_low, other_high) = self.hull, other.hull
        is_near = low <= other_high and other_low <= high and self.space is other.space
        return is_near and not _are_exclusive(self.sides, other.sides)


class Conflict(NamedTuple):
    earlier: Use
    later: Use
    overlap: Overlap


class Conflicts:
    """Fills in the masks of a graph's sites."""

    def __init__(self, graph: Graph, aliases: Aliases, *, is_for_compiler: bool = False) -> None:
        """The compiler is taken to put a barrier wherever bounds alone leave a doubt."""
        self._is_for_compiler = is_for_compiler
        self._chip, self._aliases = graph.kernel.chip, aliases
        self._guarded = graph.kernel.overlaps
        self._overlaps, self._circumstances = (
            self._guarded.unguarded,
            circumstances_of(graph.kernel),
        )
        self._bits = 0
        self._sides: dict[Block, int] = {}
        self._branches: dict[Branch, int] = {}
        self._conflicts_by_pair: dict[tuple[Site, Site, Loop | None], Conflict | None] = {}
        self.of_pipe = dict.fromkeys(Pipe, 0)
        """The classes that each pipe issues."""
        places: dict[Footprint, _Place] = {}
        members: list[tuple[Site, _Class]] = []
        self._kinds = {
            site: [(use, kind_of(site, use, self._chip)) for use in site.uses]
            for site in graph.sites
        }
        for site, uses in self._kinds.items():
            for use, kind in uses:
                footprint = use.footprint
                place = places.get(footprint) or places.setdefault(footprint, _Place(footprint))
                key = kind, site if footprint.depth else None
                if key not in place.classes:
                    place.classes[key] = _Class(footprint, kind, site)
                place.is_written |= use.writes
                place.sides &= self._sides_of(site.statement.block)
                members.append((site, place.classes[key]))
        for first, second in self._neighbours(list(places.values())):
            are_exclusive = _are_exclusive(first.sides, second.sides)
            for earlier in () if are_exclusive else first.classes.values():
                for later in second.classes.values():
                    self._relate(earlier, later, first is second)
                    if first is not second:
                        self._relate(later, earlier, False)
        self._relate_nests(places.values())
        for site, member in members:
            site.issues |= member.bit
            site.conflicts |= member.conflicts
            site.covers |= member.covers

    def _sides_of(self, block: Block) -> int:
        """Each branch outside all loops has two neighbouring bits."""
        if block not in self._sides:
            parent = block.parent
            self._sides[block] = self._sides_of(parent.block) if parent else 0
            if isinstance(parent, Branch) and not block.loops:
                number = self._branches.setdefault(parent, len(self._branches))
                self._sides[block] |= (1 if block is parent.then else 2) << 3 * number
        return self._sides[block]

    def _memory(self, footprint: Footprint) -> tuple[Space, Atom | None]:
        buffer = footprint.buffer if footprint.space is Space.GM else None
        return footprint.space, None if buffer is None else self._aliases.get(buffer, buffer)

    def _neighbours(self, places: list[_Place]) -> Iterator[tuple[_Place, _Place]]:
        """The pairs, one of them written, that their hulls do not keep apart."""
        memories: defaultdict[tuple[Space, Atom | None], list[_Place]] = defaultdict(list)
        for place in places:
            memories[self._memory(place.footprint)].append(place)
        anywhere = memories.get((Space.GM, None), [])
        for (space, buffer), group in memories.items():
            by_buffer: defaultdict[Atom | None, list[_Place]] = defaultdict(list)
            for place in group:
                by_buffer[place.footprint.buffer].append(place)
            for own in by_buffer.values():
                yield from _sweep(own)
            for (one, own), (other, theirs) in combinations(by_buffer.items(), 2):
                if space is Space.GM or not (one and other and one.generation == other.generation):
                    yield from _pairs(own, theirs)
            if space is Space.GM and buffer is not None:
                yield from _pairs(anywhere, group)

    def _relate(self, earlier: _Class, later: _Class, same_bytes: bool) -> None:
        if not _needs_order(earlier.kind, later.kind, self._chip, same_bytes):
            return
        counters: list[Atom | None] = [None]
        if earlier.footprint.depth and later.footprint.depth:
            first, second = earlier.site.statement, later.site.statement
            counters = [None] if first.before.position < second.before.position else []
            counters += [loop.counter for loop in first.block.loops if loop in second.block.loops]
        elif earlier.footprint.depth:
            counters += [loop.counter for loop in earlier.site.statement.block.loops[:1]]
        for counter in counters:
            if self._overlaps.may_overlap(earlier.footprint, later.footprint, counter):
                later.conflicts |= self._bit_of(earlier)
                is_final = self._overlaps.always_meet(earlier.footprint, later.footprint)
                if is_final and not later.kind.claims:
                    later.covers |= earlier.bit
                return

    def _relate_nests(self, places: Iterable[_Place]) -> None:
        nests = defaultdict[Loop, dict[_Reach, list[_Class]]](dict)
        for place in places:
            if place.nest is not None:
                where = place.footprint.space, place.footprint.hull(), place.sides
                for each in place.classes.values():
                    nests[place.nest].setdefault(_Reach(*where, each.kind), []).append(each)
        # A class gets its bit when the first conflict with it is found.
        bits, unnumbered = defaultdict[_Reach, int](int), defaultdict[_Reach, list[_Class]](list)
        for nest in sorted(nests, key=lambda loop: loop.before.position):
            for later, classes in nests[nest].items():
                conflicts = 0
                for earlier, waiting in unnumbered.items():
                    if later.meets(earlier) and _needs_order(earlier.kind, later.kind, self._chip):
                        while waiting:
                            bits[earlier] |= self._bit_of(waiting.pop())
                        conflicts |= bits[earlier]
                for each in classes:
                    each.conflicts |= conflicts
            for reach, classes in nests[nest].items():
                unnumbered[reach] += classes

    def _bit_of(self, member: _Class) -> int:
        if not member.bit:
            member.bit, self._bits = 1 << self._bits, self._bits + 1
            self.of_pipe[member.kind.pipe] |= member.bit
            if member.kind.pipe is not Pipe.SERVER:
                self.of_pipe[Pipe.ALL] |= member.bit
        return member.bit

    def conflict(self, earlier: Site, later: Site, carrier: Loop | None) -> Conflict | None:
        """The surest conflict of two sites in different iterations of `carrier`, or in the same."""
        key = earlier, later, carrier
        if key not in self._conflicts_by_pair:
            is_apart = carrier is not None and carrier.encloses(earlier.statement)
            self._conflicts_by_pair[key] = self._conflict(
                earlier, later, carrier if is_apart else None
            )
        return self._conflicts_by_pair[key]

    def _conflict(self, earlier: Site, later: Site, carrier: Loop | None) -> Conflict | None:
        found, counter = None, carrier.counter if carrier else None
        for first, one_way in self._kinds[earlier]:
            for second, other_way in self._kinds[later]:
                if first.footprint.space is not second.footprint.space:
                    continue
                overlap = self._overlap(first, second, (one_way, other_way), counter)
                if overlap.certainty and self._consults_guards(earlier, later):
                    question = self.question(earlier, later, (first, second), carrier)
                    overlap = self._guarded.refine(question, overlap)
                if overlap.certainty and (other_way.claims or one_way.may_be_over):
                    overlap = overlap._replace(certainty=Certainty.POSSIBLE)
                if overlap.certainty is Certainty.CERTAIN:
                    return Conflict(first, second, overlap)
                if overlap.certainty and found is None:
                    found = Conflict(first, second, overlap)
        return found

    def _consults_guards(self, earlier: Site, later: Site) -> bool:
        """The compiler's flags order other pairs too, so none is predicted for lack of effort."""
        if self._is_for_compiler:
            return earlier.pipe is not later.pipe
        return not self._guarded.has_given_up

    def question(
        self, earlier: Site, later: Site, uses: tuple[Use, Use], carrier: Loop | None
    ) -> Question:
        """All that is known where the two uses take place."""
        first, second = uses
        return self._circumstances.question(
            (earlier.statement, first.window, first.footprint),
            (later.statement, second.window, second.footprint),
            carrier if carrier and carrier.encloses(earlier.statement) else None,
        )

    def _overlap(
        self, first: Use, second: Use, kinds: tuple[AccessKind, AccessKind], counter: Atom | None
    ) -> Overlap:
        buffers = {self._memory(first.footprint)[1], self._memory(second.footprint)[1]}
        if len(buffers - {None}) > 1:
            return APART
        if not _needs_order(*kinds, self._chip, first.footprint == second.footprint):
            return APART
        return self._overlaps.between(first.footprint, second.footprint, counter)


def _are_exclusive(sides: int, others: int) -> bool:
    """A third bit for each branch stays clear, so that only its own two are neighbours."""
    return bool(sides << 1 & others or others << 1 & sides)


def _pairs(own: list[_Place], theirs: list[_Place]) -> Iterator[tuple[_Place, _Place]]:
    return ((a, b) for a in own for b in theirs if a.is_written or b.is_written)


def _sweep(group: list[_Place]) -> Iterator[tuple[_Place, _Place]]:
    """It leaves out the pairs of two different loop nests."""
    # A part that all addresses share, such as a block's offset, says nothing about their distance.
    starts = [place.footprint.start for place in group]
    shared = set(starts[0].terms).intersection(*(start.terms for start in starts))
    origin = Poly(tuple(sorted(t for t in shared if not any(a.depth for a in t[0]))), 0)
    hulls = sorted(((p.footprint.hull(origin), p) for p in group), key=lambda each: each[0])
    written = defaultdict[Loop | None, list[tuple[float, _Place]]](list)
    read = defaultdict[Loop | None, list[tuple[float, _Place]]](list)
    for (low, high), place in hulls:
        (written if place.is_written else read)[place.nest].append((high, place))
        for active in (written, read) if place.is_written else (written,):
            for nest in (place.nest, None) if place.nest else tuple(active):
                if remaining := [each for each in active.pop(nest, ()) if each[0] >= low]:
                    active[nest] = remaining
                yield from ((other, place) for _, other in remaining)


def keeps_products_in_order(sizes: Iterable[float], chip: Chip) -> bool:
    """For an accumulator of this shape."""
    return prod(-(-max(size, 0) // 16) for size in sizes) >= chip.ordered_accumulation_fractals


def kind_of(site: Site, use: Use, chip: Chip) -> AccessKind:
    streams = False
    if site.pipe is Pipe.M and isinstance(site.statement.op, CubeOp):
        ways = {other.writes for other in site.uses if other.footprint == use.footprint}
        # The smallest size counts: with a shape that is not known, the barrier is required.
        sizes = (size.interval()[0] for size in use.window.sizes)
        streams = len(ways) == 2 and keeps_products_in_order(sizes, chip)
    library = use.view.library is not None
    attributes = site.statement.op.attributes
    roles = is_claim(site), is_announcement(site) or INSTANT in attributes, UNFINISHED in attributes
    return AccessKind(site.pipe, use.writes, library, streams, *roles, may_be_over(site))


def may_be_over(site: Site) -> bool:
    return site.statement.op.attributes.get(UNFINISHED) == IntegerAttr.from_bool(False)


def is_announcement(site: Site) -> bool:
    op = site.statement.op
    return isinstance(op, Instruction) and op.is_announcement


def is_claim(site: Site) -> bool:
    """The credit may order what came before a claim, but it travels through another core."""
    op = site.statement.op
    return isinstance(op, Instruction) and op.is_claim


def _needs_order(
    earlier: AccessKind, later: AccessKind, chip: Chip, same_bytes: bool = False
) -> bool:
    if earlier.announces or later.continues:
        return False
    if not (earlier.writes or later.writes) or (earlier.library and later.library):
        return False
    if earlier.pipe is not later.pipe:
        return True
    return not (later.pipe in chip.self_ordered or (later.streams and same_bytes))
