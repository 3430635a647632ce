"""Plans the signals between the cube and the vector half of a kernel that has none.

The order to keep is that of the text. Each dependence gets a set after its producer and a wait
before its consumer, in the innermost block that holds both. One that a loop carries is primed
before the loop and drained after it, with as many credits as the iterations that it spans.

One cube section beside one vector section may instead be two programs that run side by side. If
each has a loop and a slot is refilled in every iteration, the order of the text would lose all
stores but the last. Such loops are *paired*: the k-th load takes the k-th store.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from math import prod
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.dialects.scf import ForOp, WhileOp
from xdsl.ir import Block, Operation

from ascendir.dialects.aicore.signal_rules import MAX_SIGNAL_COUNT
from ascendir.dialects.target import Core, Pipe
from ascendir.passes.analysis.cores.races import Party, Races, Rivalry
from ascendir.passes.analysis.scalar.polynomial import Atom, Kind, Poly

_MOST_CREDITS, _IDLE_CREDITS = 4, 2
"""A dependence may span more iterations. One that only keeps a counter small gets the fewer."""

Path = tuple[Operation, ...]
"""The source ops that hold an access, outermost first, and then its own."""


@dataclass(frozen=True)
class Handshake:
    sender: Core
    pipe: Pipe
    after: Path
    before: Path
    scope: tuple[Block | None, ...]
    """The sender's and the receiver's block, which both run equally often."""
    loops: tuple[Path, Path] | None = None
    """Likewise, the loop that carries it."""
    credits: int = 0
    cleans: bool = False
    """The sender's access is a scalar store, which stays in its cache."""
    invalidates: bool = False
    is_paired: bool = False


class _End(NamedTuple):
    party: Party
    path: Path

    @property
    def core(self) -> Core:
        return self.party.core.role.kernel.core


def _path_of(party: Party) -> Path:
    op, calls = party.core.role.analysis.origin(party.touch.access.op)
    path: list[Operation] = []
    for each in (op, *reversed(calls)):
        while each is not None and not isinstance(each, FuncOp):
            path.append(each)
            each = each.parent_op()
    return tuple(reversed(path))


def _is_loop(op: Operation) -> bool:
    return isinstance(op, ForOp | WhileOp)


def _moves_on(poly: Poly, counter: Atom) -> bool:
    """Whether it does more than go round a ring."""
    return any(
        each == counter
        or (each.kind is not Kind.MOD and any(_moves_on(a, counter) for a in each.args))
        for each in poly.atoms
    )


class HandshakePlanner:
    def __init__(self, races: Races, is_section: Callable[[Operation], bool]) -> None:
        self._races, self._is_section = races, is_section
        analysis = races.team.analyses[0]
        self._kernel = analysis.origin(analysis.kernel.function).op
        module = self._kernel.get_toplevel_object()
        self._order = {op: number for number, op in enumerate(module.walk())}
        self._rivalries = list(races.rivalries(is_thorough=True))

    def plan(self) -> list[Handshake]:
        pairs = [(each, *(_End(p, _path_of(p)) for p in each.parties)) for each in self._rivalries]
        # No signal orders an op that both kinds of core run against itself.
        pairs = [(each, one, other) for each, one, other in pairs if one.path != other.path]
        sections = [each for each in self._kernel.walk() if self._is_section(each)]
        is_side_by_side = len(sections) == 2 and all(
            e.path[0] in sections for _, *ends in pairs for e in ends
        )
        depths = [self._paired_depth(*each) if is_side_by_side else 0 for each in pairs]
        paired = {self._outer_loops(a, b) for (_, a, b), n in zip(pairs, depths, strict=True) if n}
        found: list[Handshake] = []
        for (rivalry, one, other), depth in zip(pairs, depths, strict=True):
            writer, reader = (one, other) if one.party.touch.writes else (other, one)
            if self._outer_loops(one, other) in paired and not reader.party.touch.writes:
                found += self._of_paired_loops(rivalry, writer, reader, depth or 1)
            else:
                found += self._in_text_order(rivalry, one, other)
        needed = self._without_implied(found)
        return [*needed, *self._back_pressure(needed)]

    def _anchor(self, path: Path, level: int) -> Path:
        """A section always runs, so sync may as well stand next to the op within it."""
        return path[: level + 1 + len(list(takewhile(self._is_section, path[level:])))]

    def _split(self, one: _End, other: _End) -> int:
        pairs = zip(one.path, other.path, strict=False)
        return len(list(takewhile(lambda pair: pair[0] is pair[1], pairs)))

    def _outer_loops(self, one: _End, other: _End) -> frozenset[Operation]:
        return frozenset(self._anchor(each.path, 0)[-1] for each in (one, other))

    def _handshake(self, sender: _End, receiver: _End, levels: tuple[int, int]) -> Handshake:
        touch, pipe = sender.party.touch, sender.party.touch.access.pipe
        if pipe is Pipe.S:
            pipe = Pipe.FIX if sender.core is Core.CUBE else Pipe.MTE3
        return Handshake(
            sender.core,
            pipe,
            self._anchor(sender.path, levels[0]),
            self._anchor(receiver.path, levels[1]),
            (sender.path[levels[0]].parent, receiver.path[levels[1]].parent),
            cleans=touch.is_cached and touch.writes,
            invalidates=receiver.party.touch.is_cached,
        )

    def _in_text_order(self, rivalry: Rivalry, one: _End, other: _End) -> Iterator[Handshake]:
        level = self._split(one, other)
        is_exclusive = one.path[level].parent is not other.path[level].parent
        level -= is_exclusive
        first, second = sorted((one, other), key=lambda each: self._order[each.path[level]])
        if not is_exclusive:
            yield self._handshake(first, second, (level, level))
        loops = [n for n, op in enumerate(one.path[:level]) if _is_loop(op)]
        for sender, receiver in (
            [(second, first), (first, second)][: 1 + is_exclusive] if loops else ()
        ):
            loop = one.path[: loops[-1] + 1]
            if credits := self._distance(rivalry, sender, receiver, len(loops)):
                handshake = self._handshake(sender, receiver, (level, level))
                # Under a condition, fewer runs than iterations may lie between the two.
                credits = credits if loops[-1] == level - 1 else 1
                yield replace(handshake, loops=(loop, loop), credits=credits)

    def _counters(self, end: _End) -> list[Atom]:
        return self._races.team.frame(end.party.core, end.party.touch.access.block.loops).counters

    def _distance(self, rivalry: Rivalry, sender: _End, receiver: _End, depth: int) -> int:
        """In iterations of the innermost of these loops. 0 if no loop carries the dependence."""
        pairs = zip(self._counters(sender)[:depth], self._counters(receiver), strict=False)
        gaps = [later.poly - earlier.poly for earlier, later in pairs]

        def is_possible(level: int, *claims: Poly) -> bool:
            same = (each for gap in gaps[:level] for each in (gap, -gap))
            return not self._races.refutes(rivalry, *same, *claims)

        for distance in range(1, _MOST_CREDITS):
            if is_possible(depth - 1, gaps[-1] - distance, -gaps[-1] + distance):
                return distance
        is_carried = any(is_possible(level, gap - 1) for level, gap in enumerate(gaps))
        return _MOST_CREDITS * is_carried

    def _own_loops(self, end: _End) -> list[int]:
        """The places in its path of the outermost loops, as far as no branch comes between."""
        found, level = list[int](), 0
        while isinstance((anchor := self._anchor(end.path, level))[-1], ForOp):
            found.append((level := len(anchor)) - 1)
        return found

    def _paired_depth(self, rivalry: Rivalry, one: _End, other: _End) -> int:
        """How many loops of each half are paired, for the sake of this dependence."""
        writer, reader = (one, other) if one.party.touch.writes else (other, one)
        if reader.party.touch.writes or self._races.is_reread(writer.party.touch):
            return 0
        depth = 0
        sides = rivalry.question
        start = (sides.first if writer is one else sides.second).footprint.start
        for number in range(min(len(self._own_loops(each)) for each in (one, other))):
            roles = ((e.party.core.role, e.party.touch.access.block.loops) for e in (one, other))
            if len({role.forms.trips(loops[number]) for role, loops in roles}) > 1:
                break
            counter = self._counters(writer)[number]
            is_refilled = counter.interval[1] > 0 and not _moves_on(start, counter)
            depth = number + 1 if is_refilled else depth
        return depth

    def _of_paired_loops(
        self, rivalry: Rivalry, writer: _End, reader: _End, depth: int
    ) -> Iterator[Handshake]:
        own, other = (self._own_loops(each)[depth - 1] + 1 for each in (writer, reader))
        yield replace(self._handshake(writer, reader, (own, other)), is_paired=True)
        if credits := self._distance(rivalry, reader, writer, depth):
            loops = reader.path[:other], writer.path[:own]
            yield replace(
                self._handshake(reader, writer, (other, own)), loops=loops, credits=credits
            )

    def _without_implied(self, found: Sequence[Handshake]) -> list[Handshake]:
        kept = list(dict.fromkeys(found))
        for each in list(kept):
            if any(other is not each and self._implies(other, each) for other in kept):
                kept.remove(each)
        return kept

    def _implies(self, one: Handshake, other: Handshake) -> bool:
        is_alike = (one.sender, one.pipe, one.scope) == (other.sender, other.pipe, other.scope)
        if not is_alike or other.cleans > one.cleans or other.invalidates > one.invalidates:
            return False
        is_later = self._order[one.after[-1]] >= self._order[other.after[-1]]
        is_earlier = self._order[one.before[-1]] <= self._order[other.before[-1]]
        if other.loops and not one.loops and not (other.cleans or other.invalidates):
            return is_later or is_earlier
        return is_later and is_earlier and one.credits <= other.credits

    def _back_pressure(self, planned: Sequence[Handshake]) -> Iterator[Handshake]:
        """A sender that hears back late or never could run ahead until its counter overflows."""
        answers = list(planned)
        for each in planned:
            receiver = Core.CUBE if each.sender is Core.VECTOR else Core.VECTOR
            loops = [_innermost_loop(path) for path in (each.before, each.after)]
            if not all(loops):
                continue
            own = (e for e in answers if (e.sender, e.scope) == (receiver, each.scope[::-1]))
            lead = min((self._most_runs(each), *(max(e.credits, 1) + 1 for e in own)))
            key = each.sender, each.pipe, each.scope
            alike = sum((e.sender, e.pipe, e.scope) == key and not e.loops for e in planned)
            alike = 1 if each.loops else alike
            credits = min(_IDLE_CREDITS, max(1, MAX_SIGNAL_COUNT // alike - 1))
            if alike * lead + each.credits > MAX_SIGNAL_COUNT and lead > credits + 1:
                ends = each.before, each.after, each.scope[::-1], (loops[0], loops[1])
                answers.append(Handshake(receiver, Pipe.MTE2, *ends, credits))
                yield answers[-1]

    def _most_runs(self, handshake: Handshake) -> float:
        analysis = next(e for e in self._races.team.analyses if e.kernel.core is handshake.sender)
        loops = {loop for each in analysis.kernel.body.walk() for loop in each.block.loops}
        around = (e for e in loops if analysis.origin(e.op).op in handshake.after[:-1])
        return prod(each.max_trip_count for each in around)


def _innermost_loop(path: Path) -> Path:
    """Empty if it lies in none."""
    return path[: max((n + 1 for n, op in enumerate(path[:-1]) if _is_loop(op)), default=0)]
