"""The jobs that touch memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ascendir.dialects.target import Pipe, Space
from ascendir.passes.timing.costs import cost_of
from ascendir.passes.timing.operands import Cost
from ascendir.sim.checks.race_detector import Dependences, Execution
from ascendir.sim.hardware.hostile_schedule import Pace
from ascendir.sim.hardware.machine import Machine
from ascendir.sim.hardware.pipe import HardwarePipe
from ascendir.sim.instruction import Instruction, Operands, Results, commit, compute
from ascendir.sim.memory import Region
from ascendir.sim.results import Executed, Source, Span


def take_time(
    pipe: HardwarePipe,
    execution: Execution,
    cost: Cost,
    views: Sequence[Region],
    dependences: Dependences,
    latency: float | None = None,
) -> None:
    """`latency` is that which a hostile schedule has chosen."""
    machine, start = pipe.machine, pipe.free
    occupancy, own_latency, served = cost.occupancy, cost.latency, start
    if cost.traffic:
        occupancy, own_latency, served = machine.gm.transfer(start, cost, views, pipe, 1)
    pipe.number += 1
    pipe.free = max(start + occupancy, served)
    end = max(dependences.follows, pipe.free + (own_latency if latency is None else latency))
    if machine.adversary and pipe.track.pipe in machine.chip.self_ordered:
        # A write is held only for the latest reader, which must not overtake an earlier one.
        end = max(end, pipe.done)
    busy, usage = (
        max(0, end - max(start, pipe.done)),
        machine.usage[execution.instruction.source, pipe.track],
    )
    pipe.busy += busy
    pipe.occupied += occupancy
    usage[0] += busy
    usage[1] += 1
    pipe.bound_free = max(pipe.bound_free, dependences.bound) + occupancy
    execution.end, execution.bound_end = end, pipe.bound_free + own_latency
    pipe.done, pipe.bound_done = max(pipe.done, end), max(pipe.bound_done, execution.bound_end)
    machine.cycles, machine.bound = max(machine.cycles, end), max(machine.bound, pipe.bound_done)
    pipe.charge_waits()
    machine.trace_room -= 1
    if machine.trace_room >= 0:
        source, operation = execution.instruction.source, execution.instruction.operation
        if machine.launch.with_timeline:
            machine.spans.append(Span(pipe.track, start, end, source, False))
        execution.step, times = len(machine.trace), (pipe.issued, start, pipe.free, end)
        shared, earlier = pipe.free - start - occupancy, dependences.earlier
        flows, reuses = (
            tuple(n for n, is_flow in earlier if is_flow is way) for way in (True, False)
        )
        machine.trace.append(
            Executed(pipe.track, source, operation, *times, cost, shared, flows, reuses)
        )


@dataclass(eq=False, slots=True)
class InstructionJob:
    """An instruction. It writes as it completes, and reads then or as it starts."""

    instruction: Instruction
    operands: Operands
    serial: int
    """Among all that its core issues."""
    effect: Callable[[], None] | None = None
    """What a scalar access does instead of the instruction's meaning."""
    _pace: Pace | None = None

    @property
    def source(self) -> Source:
        return self.instruction.source

    def run(self, pipe: HardwarePipe) -> bool:
        machine = pipe.machine
        if machine.is_in_order:
            machine.blanks.note(self.instruction, self.operands)
            self._finish(machine, self._read(machine, is_kept=False))
            return True
        if machine.adversary and self._pace is None:
            self._pace = machine.adversary.pace(pipe.track)
            pipe.free += self._pace.delay
        if not pipe.may_act():
            return False
        execution = Execution(
            self.instruction, pipe.track, pipe.number + 1, self.serial, pipe.clock
        )
        dependences = machine.race_detector.inspect(execution, self.operands, pipe.clock)
        _, hold, follows, _ = dependences
        if hold > pipe.free:
            pipe.free = hold
            pipe.wake(hold)
            return False
        machine.race_detector.record(execution, self.operands)
        machine.blanks.note(self.instruction, self.operands)
        if machine.lines.held and pipe.track.pipe is not Pipe.S:
            for region in self.operands.outs:
                if region.memory in machine.lines.held:
                    machine.lines.note_transfer(execution, region, pipe.clock)
        cost = cost_of(self.instruction, self.operands.read, self.operands.outs, machine.costs)
        is_late = self._pace and not self._is_immediate(pipe)
        latency = self._pace.latency if self._pace and is_late else None
        views = [*self.operands.read, *self.operands.outs]
        take_time(pipe, execution, cost, views, dependences, latency)
        if self._is_immediate(pipe):
            self._finish(machine, self._read(machine, is_kept=False))
        elif self.effect or self.instruction.meaning is not None:
            self._finish_at(
                execution.end, machine, bool(self._pace and self._pace.reads_early and not follows)
            )
        return True

    def _is_immediate(self, pipe: HardwarePipe) -> bool:
        """The scalar unit waits for its loads, but a write to UB may land after later issues.

        Nothing holds an access to the library's own words for an earlier one, so those land now.
        """
        outs = self.operands.outs
        return pipe.track.pipe is Pipe.S and not (
            self._pace
            and any(each.memory.space is Space.UB and not each.layout.is_library for each in outs)
        )

    def _finish_at(self, end: float, machine: Machine, reads_early: bool) -> None:
        if reads_early:
            results = self._read(machine, is_kept=True)
            machine.at(end, lambda: self._finish(machine, results))
        else:
            machine.at(end, lambda: self._finish(machine, self._read(machine, is_kept=False)))

    def _read(self, machine: Machine, *, is_kept: bool) -> Results | None:
        if self.effect:
            return None
        for region in self.operands.read if machine.lines.dirty else ():
            if region.memory.space is Space.GM:
                machine.lines.warn_of_unflushed(region, self.source)
        return compute(self.instruction, self.operands, is_kept=is_kept)

    def _finish(self, machine: Machine, results: Results | None) -> None:
        if self.effect:
            self.effect()
        commit(self.instruction, self.operands, results, machine.log)


@dataclass(eq=False, slots=True)
class Errand:
    """Something that the scalar unit does at its time, and that takes none."""

    source: Source
    action: Callable[[], None]
    _is_paced: bool = False

    def run(self, pipe: HardwarePipe) -> bool:
        if pipe.machine.adversary and not self._is_paced:
            self._is_paced = True
            pipe.free += pipe.machine.adversary.pace(pipe.track).delay
        if not pipe.may_act():
            return False
        self.action()
        return True
