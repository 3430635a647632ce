"""The jobs that touch memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from ascendir.dialects.target import Pipe, Space
from ascendir.passes.timing.costs import cost_of
from ascendir.passes.timing.operands import Cost
from ascendir.sim.checks.race_detector import Dependences, Execution
from ascendir.sim.hardware.hostile_schedule import Pace
from ascendir.sim.hardware.machine import Machine
from ascendir.sim.hardware.pipe import HardwarePipe, Skipped
from ascendir.sim.instruction import Instruction, Operands, Results, commit, compute
from ascendir.sim.memory import Region
from ascendir.sim.results import Executed, Source, Span

_MOST_COSTS = 1024


def take_time(
    pipe: HardwarePipe,
    execution: Execution,
    cost: Cost,
    views: Sequence[Region],
    dependences: Dependences,
    latency: float | None = None,
    runs: int = 1,
) -> None:
    """`latency` is that which a hostile schedule has chosen. `cost` is that of all `runs`."""
    machine, start, weight, done = pipe.machine, pipe.free, pipe.weight, pipe.done
    occupancy, own_latency, served = cost.occupancy, cost.latency, start
    if cost.traffic:
        occupancy, own_latency, served = machine.gm.transfer(start, cost, views, pipe, weight)
    pipe.number += 1
    pipe.free = free = served if served > start + occupancy else start + occupancy
    end = free + (own_latency if latency is None else latency)
    if dependences.follows > end:
        end = dependences.follows
    if machine.adversary and pipe.track.pipe in machine.chip.self_ordered:
        # A write is held only for the latest reader, which must not overtake an earlier one.
        end = max(end, done)
    if dependences.bound > pipe.bound_free:
        pipe.bound_free = dependences.bound
    pipe.bound_free += occupancy
    execution.end, execution.bound_end = end, (bound_end := pipe.bound_free + own_latency)
    if weight != 1:
        _extrapolate(pipe.skipped, end, bound_end, weight)
    usage = pipe.usage[execution.instruction]
    usage[1] += runs * weight
    pipe.occupied += occupancy * weight
    if end > done:
        usage[0] += (end - (start if start > done else done)) * weight
        pipe.done = end
    if bound_end > pipe.bound_done:
        pipe.bound_done = bound_end
    if pipe.idle_waits:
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
            Executed(pipe.track, source, operation, *times, cost, shared, flows, reuses, weight)
        )


def _extrapolate(skipped: Skipped, end: float, bound_end: float, weight: float) -> None:
    """Each op that it stands for would have carried the core's last completion as much further."""
    skipped.time += (weight - 1) * max(0, end - max(each.done for each in skipped.pipes))
    skipped.bound += (weight - 1) * max(0, bound_end - max(e.bound_done for e in skipped.pipes))


def _cost(instruction: Instruction, operands: Operands, machine: Machine) -> Cost:
    known, kinds = instruction.costs, tuple([e.kind for e in (*operands.read, *operands.outs)])
    if (cost := known.get(kinds)) is None:
        if len(known) > _MOST_COSTS:
            known.clear()
        cost = known[kinds] = cost_of(instruction, operands.read, operands.outs, machine.costs)
    return cost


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
        machine, instruction, operands = pipe.machine, self.instruction, self.operands
        if machine.is_in_order:
            machine.blanks.note(instruction, operands)
            self._complete(machine)
            return True
        if machine.adversary and self._pace is None:
            self._pace = machine.adversary.pace(pipe.track)
            pipe.free += self._pace.delay
        if pipe.free > machine.now and not pipe.may_act():
            return False
        execution = Execution(instruction, pipe.track, pipe.number + 1, self.serial, pipe.clock)
        dependences = machine.race_detector.inspect(execution, operands, pipe.clock)
        if dependences.hold > pipe.free:
            pipe.free = dependences.hold
            pipe.wake(pipe.free)
            return False
        machine.race_detector.record(execution, operands)
        if machine.has_blanks:
            machine.blanks.note(instruction, operands)
        if machine.lines.held and pipe.track.pipe is not Pipe.S:
            for region in operands.outs:
                if region.memory in machine.lines.held:
                    machine.lines.note_transfer(execution, region, pipe.clock)
        pace, is_immediate = self._pace, instruction.pipe is Pipe.S and self._is_immediate()
        cost, views = _cost(instruction, operands, machine), (*operands.read, *operands.outs)
        latency = pace.latency if pace and not is_immediate else None
        take_time(pipe, execution, cost, views, dependences, latency)
        if is_immediate:
            self._complete(machine)
        elif self.effect or instruction.meaning is not None:
            if pace and pace.reads_early and not dependences.follows:
                results = self._read(machine, is_kept=True)
                machine.at(execution.end, partial(self._finish, machine, results))
            else:
                machine.at(execution.end, partial(self._complete, machine))
        return True

    def _is_immediate(self) -> bool:
        """The scalar unit waits for its loads, but a write to UB may land after later issues.

        Nothing holds an access to the library's own words for an earlier one, so those land now.
        """
        return not self._pace or not any(
            each.memory.space is Space.UB and not each.layout.is_library
            for each in self.operands.outs
        )

    def _complete(self, machine: Machine) -> None:
        self._finish(machine, self._read(machine, is_kept=False))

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
