"""One run of a vector function: what it touches, and its place among the jobs of V."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ascendir.dialects.target import Space
from ascendir.passes.timing.operands import Cost, Traffic
from ascendir.sim.checks.race_detector import Dependences, Execution
from ascendir.sim.hardware.accesses import take_time
from ascendir.sim.hardware.pipe import HardwarePipe
from ascendir.sim.instruction import Instruction, Operands
from ascendir.sim.memory import Layout, Memory, Region
from ascendir.sim.operations.call import Array
from ascendir.sim.results import Source

_BYTES = Layout(np.dtype(np.uint8), None, is_library=False, is_handover=False)


@dataclass(frozen=True, eq=False)
class Site:
    """One load or store of the function."""

    instruction: Instruction
    writes: bool

    @property
    def source(self) -> Source:
        return self.instruction.source


def runs_of(starts: Array, ends: Array) -> list[tuple[int, int]]:
    """The union of these intervals."""
    order = np.argsort(starts, kind="stable")
    starts, ends = starts[order], np.maximum.accumulate(ends[order])
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    firsts, lasts = starts[np.r_[0, gaps + 1]], ends[np.r_[gaps, -1]]
    return list(zip(firsts.tolist(), lasts.tolist(), strict=True))


class Activation:
    def __init__(self, pipe: HardwarePipe) -> None:
        self.pipe, self.machine = pipe, pipe.machine
        self.cycles, self.gm_bytes, self.instructions = 0.0, 0, 0
        self.has_fence = False
        self._touched = defaultdict[tuple[Site, Memory], list[Array]](list)

    def touch(self, site: Site, memory: Memory, intervals: Array) -> None:
        """Each row of `intervals` is a first byte and an end."""
        if memory.is_tracked and len(intervals):
            self._touched[site, memory].append(intervals)

    def footprints(self) -> Iterator[tuple[Site, list[Region]]]:
        """Those of stores come first, since the function may read what it has written."""
        for (site, memory), parts in sorted(
            self._touched.items(), key=lambda e: not e[0][0].writes
        ):
            runs = runs_of(*np.concatenate(parts).T)
            yield site, [memory.region(_BYTES, (low, -1, 1, 0, high - low)) for low, high in runs]


@dataclass(eq=False, slots=True)
class FunctionJob:
    """It starts when all before it on V is complete, and its effects are there from its start."""

    instruction: Instruction
    body: Callable[[Activation], None]
    serial: int
    _is_paced: bool = False

    @property
    def source(self) -> Source:
        return self.instruction.source

    def run(self, pipe: HardwarePipe) -> bool:
        machine = pipe.machine
        if not machine.is_in_order:
            pipe.free = max(pipe.free, pipe.done)
            if machine.adversary and not self._is_paced:
                self._is_paced = True
                pipe.free += machine.adversary.pace(pipe.track).delay
            if not pipe.may_act():
                return False
        self.body(run := Activation(pipe))
        machine.instructions_left -= run.instructions
        parts, bound, steps = list[Execution](), pipe.bound_done, set[tuple[int, bool]]()
        for site, regions in run.footprints():
            operands = Operands([], regions, []) if site.writes else Operands([*regions], [], [])
            machine.blanks.note(site.instruction, operands)
            if not machine.is_in_order:
                part = Execution(
                    site.instruction, pipe.track, pipe.number + 1, self.serial, pipe.clock
                )
                part.has_fence = run.has_fence
                found = machine.race_detector.inspect(part, operands, pipe.clock)
                bound = max(bound, found.bound)
                steps.update(found.earlier)
                machine.race_detector.record(part, operands)
                parts.append(part)
                _meet_scalar_cache(pipe, part, operands)
        if not machine.is_in_order:
            whole = Execution(
                self.instruction, pipe.track, pipe.number + 1, self.serial, pipe.clock
            )
            # Threads name no view, so L2 keeps nothing for them.
            traffic = (Traffic(0, True, run.gm_bytes, run.gm_bytes, 0),) if run.gm_bytes else ()
            cost = Cost(run.cycles, machine.costs.vector_latency, traffic)
            take_time(pipe, whole, cost, (), Dependences(bound, 0, 0, sorted(steps)))
            for part in parts:
                part.end, part.bound_end, part.step = whole.end, whole.bound_end, whole.step
        return True


def _meet_scalar_cache(pipe: HardwarePipe, part: Execution, operands: Operands) -> None:
    lines = pipe.machine.lines
    for region in operands.outs:
        if region.memory in lines.held:
            lines.note_transfer(part, region, pipe.clock)
    for region in operands.read if lines.dirty else ():
        if region.space is Space.GM:
            lines.warn_of_unflushed(region, part.instruction.source)
