"""Trace selection: one path through a kernel, with long loops cut short.

The walk evaluates what it can. Where the launch or the data decides, it assumes a trip count or a
side of a branch, and says so.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

from ascendir.dialects.aicore import step_queue
from ascendir.passes.analysis.paths.relevance import entry_condition, step_of
from ascendir.passes.analysis.scalar.polynomial import ONE, Poly
from ascendir.passes.analysis.tree import (
    Access,
    Barrier,
    Block,
    Branch,
    CrossCoreOp,
    Flag,
    KernelTree,
    Loop,
    QueueCall,
    Statement,
)
from ascendir.passes.timing.pricing import Cache
from ascendir.passes.timing.scalar import scalar_cycles
from ascendir.passes.timing.shapes import Shape, shapes_of
from ascendir.passes.timing.valuation import Valuation

ASSUMED_ITERATIONS = 8
"""How often a loop is taken to run when the launch decides it."""
_LEAST_WALKED = (8, 4, 2, 2, 1)
"""The iterations of a loop that holds no other, of one that holds those, and so on."""


@dataclass(eq=False, slots=True)
class Event:
    step: Access | Flag | Barrier | CrossCoreOp | float
    """A number is the cycles of a block's scalar arithmetic."""
    iterations: tuple[int, ...]
    """Of the loops around it, outermost first."""
    shapes: tuple[Shape, ...] = ()
    missed: float = 0
    """The share of its loads that L2 does not have."""
    flag_id: int | None = None
    weight: float = 1
    """How many runs of the step it stands for."""


@dataclass(frozen=True)
class _Shortcut:
    """A run of a loop, by its events. Those from `steady` on stand for the iterations left out."""

    start: int
    steady: int
    stop: int
    repeats: float


@dataclass
class Trace:
    events: list[Event] = field(default_factory=list[Event])
    shortcuts: list[_Shortcut] = field(default_factory=list[_Shortcut])
    """Inner ones before those around them."""
    trip_counts: dict[Loop, int] = field(default_factory=dict[Loop, int])
    """Those that it assumes."""
    branches: dict[Branch, None] = field(default_factory=dict[Branch, None])
    """Those of which it assumes a side."""

    def cycles(self, ends: Sequence[float]) -> float:
        """Of the whole path, if its events are complete at these times."""
        stops, added = [0], [0.0]
        for cut in self.shortcuts:
            # Work from before the loop may still be in flight, and must not hide its pace.
            earlier = ends[cut.start : cut.steady] or ends[max(0, cut.start - 1) : cut.start]
            period = max(0, max(ends[cut.steady : cut.stop]) - max(earlier, default=0))
            within = added[-1] - added[bisect_right(stops, cut.steady) - 1]
            stops.append(cut.stop)
            added.append(added[-1] + cut.repeats * (period + within))
        return max(ends, default=0) + added[-1]


def trace(
    kernel: KernelTree,
    accesses: int,
    launch: Valuation | None = None,
    *,
    is_light: bool = False,
    with_flags: bool = False,
) -> Trace:
    """With about so many accesses. It assumes the side with more work, unless it `is_light`."""
    walk = _Walk(kernel, launch or Valuation(), is_light, with_flags)
    walk.visit(kernel.body, accesses, ())
    return walk.trace


def likely_iterations(loop: Loop) -> int:
    return loop.constant_trip_count or int(min(loop.max_trip_count, ASSUMED_ITERATIONS))


class _Walk:
    def __init__(
        self, kernel: KernelTree, values: Valuation, is_light: bool, with_flags: bool
    ) -> None:
        self.values, self.trace = values, Trace()
        self._is_light, self._with_flags = is_light, with_flags
        self._cache = Cache(kernel.chip.costs.gm)
        self._arithmetic = scalar_cycles(kernel.function, kernel.chip.costs)
        self._work: dict[Block | Statement, int] = {}
        """The accesses of one likely run."""
        self._least: dict[Loop, int] = {}
        self._bounds: dict[Loop, tuple[Poly, Poly]] = {}
        self._survey(kernel.body)

    def _survey(self, block: Block) -> int:
        """Returns how deep the loops within the block nest."""
        height = 0
        for statement in block.statements:
            inner = max(map(self._survey, statement.blocks), default=0)
            works = [self._work[each] for each in statement.blocks]
            self._work[statement] = max(works, default=int(isinstance(statement, Access)))
            if isinstance(statement, Loop):
                self._work[statement] = sum(works) * max(1, likely_iterations(statement))
                self._least[statement] = _LEAST_WALKED[min(inner, len(_LEAST_WALKED) - 1)]
                self._bounds[statement] = entry_condition(statement), step_of(statement)
            height = max(height, inner + isinstance(statement, Loop))
        self._work[block] = sum(self._work[each] for each in block.statements)
        return height

    def visit(self, block: Block, budget: float, iterations: tuple[int, ...]) -> None:
        events, values = self.trace.events, self.values
        source = block.terminator and block.terminator.parent
        if source and (cycles := self._arithmetic.get(source)):
            events.append(Event(cycles, iterations))
        for statement in block.statements:
            share = budget * self._work[statement] / (self._work[block] or 1)
            match statement:
                case Access():
                    shapes = shapes_of(statement, values)
                    missed = self._cache.missed(statement, shapes, values)
                    events.append(Event(statement, iterations, shapes, missed))
                case Flag() | CrossCoreOp() if self._with_flags:
                    events.append(Event(statement, iterations, flag_id=values.of(statement.id)))
                case Barrier():
                    events.append(Event(statement, iterations))
                case QueueCall():
                    self._call(statement)
                case Branch():
                    self._branch(statement, share, iterations)
                case Loop():
                    self._loop(statement, share, iterations)
                case _:
                    for inner in statement.blocks:
                        self.visit(inner, share, iterations)

    def _call(self, call: QueueCall) -> None:
        state, slot = self.values.of(call.state), self.values.of(call.slot)
        if state is not None and slot is not None:
            results = step_queue(call.action, state, slot, call.depth)[:3]
            for atom, value in zip(call.results, results, strict=False):
                self.values.assign(atom, value)

    def _branch(self, branch: Branch, budget: float, iterations: tuple[int, ...]) -> None:
        if (holds := self.values.of(branch.condition)) is None:
            holds = (self._work[branch.then] >= self._work[branch.otherwise]) != self._is_light
            self.trace.branches[branch] = None
            # Another test of the same condition has to agree.
            if atom := branch.condition.atom or (ONE - branch.condition).atom:
                self.values.assign(atom, int(holds == (branch.condition.atom is not None)))
        self.visit(branch.then if holds else branch.otherwise, budget, iterations)
        for atom, if_true, if_false in branch.results:
            self.values.assign(atom, self.values.of(if_true if holds else if_false))

    def _trip_count(self, loop: Loop) -> int | None:
        room, step = map(self.values.of, self._bounds[loop])
        if loop.header or room is None or step is None or step <= 0:
            return None
        return max(0, room // step + 1)

    def _loop(self, loop: Loop, budget: float, outer: tuple[int, ...]) -> None:
        values, events, known = self.values, self.trace.events, self._trip_count(loop)
        count = likely_iterations(loop) if known is None else known
        affordable = int(budget) // max(1, sum(self._work[each] for each in loop.blocks))
        # A power of two, so that its second half holds whole periods of the slots.
        limit = max(self._least[loop], 1 << affordable.bit_length() >> 1)
        walked = count if count <= max(limit, affordable) else limit
        carried = [values.of(each.first) for each in loop.carried]
        results = [values.of(each.first) for each in loop.results]
        starts: list[int] = []
        while len(starts) < walked or loop.header:
            values.forget(loop.counter.depth)
            values.assign(loop.counter, len(starts))
            for each, value in zip(loop.carried, carried, strict=True):
                values.assign(each.atom, value)
            start, iterations = len(events), (*outer, len(starts))
            if loop.header:
                self.visit(loop.header, budget / max(1, walked), iterations)
                results = [values.of(each.next) for each in loop.results]
                holds = values.of(loop.condition)
                if holds == 0 or len(starts) >= (limit if holds else walked):
                    count, known = len(starts), len(starts) if holds == 0 else None
                    break
            starts.append(start)
            self.visit(loop.body, budget / max(1, walked), iterations)
            carried = [values.of(each.next) for each in loop.carried]
            results = [values.of(each.next) for each in loop.results]
        values.forget(loop.counter.depth)
        for each, value in zip(loop.results, results, strict=True):
            values.assign(each.atom, value if count == len(starts) else None)
        if known is None:
            self.trace.trip_counts[loop] = count
        self._extrapolate(starts, count)

    def _extrapolate(self, starts: Sequence[int], count: int) -> None:
        events, steady = self.trace.events, max(1, len(starts) // 2)
        if count > len(starts) and starts[-steady] < len(events):
            cut = _Shortcut(starts[0], starts[-steady], len(events), (count - len(starts)) / steady)
            self.trace.shortcuts.append(cut)
            for event in events[cut.steady :]:
                event.weight *= 1 + cut.repeats
