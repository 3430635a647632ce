"""What a run leaves out, found by a dry run of every core.

Two iterations are alike if they issue the same ops, with the same flags, sizes and local addresses.
If also no two views of a written buffer overlap, one draws just the findings of the other.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from xdsl.dialects import scf
from xdsl.ir import Operation

from ascendir.dialects.target import Core as Kind
from ascendir.sim.faults import Stop
from ascendir.sim.grid import Grid
from ascendir.sim.hardware.core import Core, Registers
from ascendir.sim.hardware.machine import Machine
from ascendir.sim.interp.blocks import finish
from ascendir.sim.interp.loops import Loops
from ascendir.sim.interp.program import Compiled
from ascendir.sim.interp.steps import RegisterFile
from ascendir.sim.results import CoreName
from ascendir.sim.skipping.dry_run import DryCompiler, DryCore, DrySteps
from ascendir.sim.skipping.footprints import Footprints, Unskippable
from ascendir.sim.skipping.periods import Skip, choose

_LEAST_SAVED = 0.5


class _Gap(NamedTuple):
    skip: Skip
    carried: list[Any]
    """The loop's values after it."""
    loops: int
    """How many loops its core has entered by then."""


@dataclass
class Plan:
    gaps: dict[tuple[CoreName, int], _Gap] = field(default_factory=dict[tuple[CoreName, int], _Gap])
    """By the core, and by how many loops it has entered."""
    weights: dict[int, float] = field(default_factory=dict[int, float])
    """How many blocks each stands for that is run."""
    share: float = 0
    """Of the work, what is left out."""
    _loops: defaultdict[CoreName, int] = field(default_factory=lambda: defaultdict(int))

    def iterate(
        self, loop: Operation, r: Registers, values: Iterable[int], places: Sequence[int]
    ) -> Iterator[int]:
        core: Core = r[0]
        self._loops[core.name] += 1
        if (gap := self.gaps.get((core.name, self._loops[core.name]))) is None:
            yield from values
            return
        (start, end, resume), weight, rest = gap.skip, core.weight, iter(values)
        yield from islice(rest, start)
        core.weigh(weight * gap.skip.weight)
        yield from islice(rest, end - start)
        core.weigh(weight)
        self._loops[core.name] = gap.loops
        for place, value in zip(places, gap.carried, strict=True):
            r[place] = value
        yield from islice(rest, resume - end, None)


class _Planner:
    def __init__(self, whole: Collection[Operation]) -> None:
        self._whole, self.shortened = whole, set[Operation]()
        self.plan, self.name = Plan(), CoreName(0, "")
        self.loops = self.saved = 0
        self._chosen: dict[int, Skip | None] = {}

    def iterate(
        self, loop: Operation, r: Registers, values: Iterable[int], places: Sequence[int]
    ) -> Iterator[int]:
        core: DryCore = r[0]
        self.loops += 1
        key, start, before = (self.name, self.loops), len(core.issued), core.work
        signatures: list[int] = []
        states: list[tuple[list[Any], int, int]] = []
        for value in values:
            states.append(([r[place] for place in places], self.loops, core.work - self.saved))
            yield value
            signatures.append(core.take(start))
        core.issued.append(signature := hash(tuple(signatures)))
        if signature not in self._chosen:
            self._chosen[signature] = choose(signatures, (core.work - before) / (len(states) or 1))
        if (skip := self._chosen[signature]) and loop not in self._whole:
            self.shortened.add(loop)
            carried, loops, left = states[skip.resume]
            self.plan.gaps[key] = _Gap(skip, carried, loops)
            self.saved += left - states[skip.end][2]


def plan_skips(machine: Machine, grid: Grid) -> Plan | None:
    """None if little can be left out. The findings of the scalar unit go to the machine's log."""
    try:
        plan = _plan(machine, grid)
    except (Unskippable, Stop, OverflowError):
        return None
    return plan if plan.share >= _LEAST_SAVED else None


def _loops_around(op: Operation) -> set[Operation]:
    outer = op.parent_op()
    if outer is None:
        return set()
    return _loops_around(outer) | ({outer} if isinstance(outer, scf.ForOp | scf.WhileOp) else set())


def _passes(footprints: Footprints) -> set[Operation]:
    """Loops that go over the same data. A sample of one would not find the other's in L2."""
    found = set[Operation]()
    for pair in footprints.sharing():
        first, second = map(_loops_around, pair)
        if first - second and second - first:
            found |= first ^ second
    return found


def _plan(machine: Machine, grid: Grid, whole: Collection[Operation] = ()) -> Plan:
    """The loops in `whole` are not shortened."""
    planner, footprints = _Planner(whole), Footprints(machine.buffers)
    compiled, all_steps = dict[Kind, Compiled](), list[DrySteps]()
    for kind, function in grid.program.functions.items():
        all_steps.append(steps := DrySteps(registers := RegisterFile(), machine, footprints))
        loops = Loops(registers, machine.launch.max_trips, planner.iterate)
        compiled[kind] = DryCompiler(registers, steps, loops, grid.source_of, {}).function(function)
    blocks, work, left = range(machine.launch.blocks), 0, defaultdict[int, int](int)
    waves = defaultdict[int, list[int]](list)
    for block in blocks:
        for name, kind in grid.kinds.items():
            core, planner.name = DryCore(machine), CoreName(block, name)
            planner.loops = planner.saved = 0
            finish(compiled[kind].run([core, *grid.registers(compiled[kind], planner.name)]))
            waves[block // grid.slots].append(core.take(0))
            work, left[block] = work + core.work, left[block] + core.work - planner.saved
    for steps in all_steps:
        steps.flush()
    footprints.require_apart()
    if (passes := _passes(footprints)) & planner.shortened:
        return _plan(machine, grid, passes)
    plan, weights = planner.plan, dict.fromkeys(waves, 1.0)
    if skip := choose([hash(tuple(each)) for each in waves.values()], work / len(blocks)):
        weights |= dict.fromkeys(range(skip.start, skip.end), skip.weight)
        weights |= dict.fromkeys(range(skip.end, skip.resume), 0)
    plan.weights = {each: weight for each in blocks if (weight := weights[each // grid.slots])}
    plan.share = 1 - sum(left[each] for each in plan.weights) / (work or 1)
    return plan
