"""Runs one launch: sets up the buffers, runs the grid, and gathers the results."""

import gc
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from xdsl.ir import Operation

from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.diagnostics import Code, FindingsError
from ascendir.passes.lowering import Lowered, chip_of
from ascendir.sim.checks.deadlock import deadlock
from ascendir.sim.faults import Log, Stop, finding_at
from ascendir.sim.grid import Grid
from ascendir.sim.hardware.buffers import make_buffers
from ascendir.sim.hardware.machine import Machine, address_of_buffer
from ascendir.sim.launch.binding import kernel_position
from ascendir.sim.launch.buffer_uses import Survey, survey
from ascendir.sim.launch.parameters import Allocation, Launch, Program, Role, Schedule
from ascendir.sim.memory import Memory
from ascendir.sim.results import Run
from ascendir.sim.skipping.plan import Plan, plan_skips


def simulate(
    lowered: Lowered, program: Program, launch: Launch, unplanned: Collection[Operation] = ()
) -> Run:
    """The `unplanned` functions get the compiler's sync as they run."""
    setup = partial(_Simulation, lowered, program, survey(program, launch.shares), unplanned)
    whole = setup(launch).start()
    if not (whole.is_long and (shortened := _shortened(setup, launch))):
        return whole.finish()
    run, found = shortened
    if not launch.with_data:
        return run
    del whole
    gc.collect()  # Cycles hold its buffers, which may take gigabytes.
    # Without a race, any schedule gives the same results, so those come from the quickest.
    computed = setup(replace(launch, schedule=Schedule.IN_ORDER)).start()
    if not (results := computed.finish()).finished:
        return setup(launch).start().finish()
    findings = [*(computed.machine.log.findings | found.findings).values()]
    return replace(run, findings=findings, buffers=results.buffers)


def _shortened(setup: Callable[[Launch], "_Simulation"], launch: Launch) -> tuple[Run, Log] | None:
    """Times a launch without what only repeats. None if that might change a finding or a result."""
    dry, timed = (setup(replace(launch, with_data=False)) for _ in range(2))
    if (plan := plan_skips(dry.machine, dry.grid)) is None:
        return None
    run, log = timed.start(plan).finish(), timed.machine.log
    if not run.finished or not dry.machine.log.findings.keys() <= log.findings.keys():
        return None
    if launch.with_data and any(each.code is Code.RACE for each in run.findings):
        return None
    return run, log


class _Simulation:
    def __init__(
        self,
        lowered: Lowered,
        program: Program,
        usage: Survey,
        unplanned: Collection[Operation],
        launch: Launch,
    ) -> None:
        self._wants_data, self._steers_by_data = launch.with_data, usage.steers_by_data
        launch = replace(launch, with_data=launch.with_data or usage.steers_by_data)
        parameters = [each for each in program.parameters.values() if each.is_buffer]
        self._buffers = buffers = make_buffers(parameters, launch, usage)
        chip, numbered = chip_of(lowered.module, None), dict(enumerate(buffers.values(), 1))
        self.machine = Machine(chip, launch, numbered)
        self._roles = {n: e for n, e in launch.buffers.items() if isinstance(e, Allocation)}
        pointers = {name: address_of_buffer(n) for n, name in enumerate(buffers, 1)}
        pointers |= {name: 0 for name, each in self._roles.items() if each.role is Role.ABSENT}
        self.grid = Grid(self.machine, lowered, program, pointers, unplanned)
        users = defaultdict[Memory, set[tuple[Core, Pipe]]](set)
        for name, buffer in buffers.items():
            users[buffer.memory] |= usage.users[name]
        for memory, pipes in users.items():
            memory.is_settled = partial(self.grid.is_settled, pipes)
        self._skipped = 0.0
        self._stop: Stop | None = None

    def start(self, plan: Plan | None = None) -> Self:
        try:
            self.grid.start(plan and plan.weights, plan and plan.iterate)
        except Stop as stop:
            raise FindingsError(stop.finding) from None
        self._skipped = plan.share if plan else 0
        self._advance(self.machine.begin)
        return self

    def _advance(self, action: Callable[[], None]) -> None:
        try:
            with np.errstate(all="ignore"):
                if self._stop is None:
                    action()
        except Stop as stop:
            self._stop = stop

    @property
    def is_long(self) -> bool:
        """Whether it has only begun, and is of a kind of which parts may be left out."""
        machine, launch = self.machine, self.machine.launch
        is_plain = not (self._steers_by_data or machine.has_blanks or launch.max_instructions)
        is_stopped = bool(self._stop or machine.stops)
        is_timed = launch.schedule is Schedule.TIMED
        return is_timed and machine.trace_room < 0 and is_plain and not is_stopped

    def finish(self) -> Run:
        machine, grid = self.machine, self.grid
        self._advance(machine.run)
        stopped = machine.stops
        if self._stop:
            stopped.insert(0, self._stop.finding)
        elif machine.cut_off:
            problem = "is one instruction too many for this run"
            stopped.append(finding_at(Code.TRIP_LIMIT, machine.cut_off, problem))
        elif grid.running and not stopped:
            blocked = (pipe for core in grid.running for pipe in core.blocked_pipes())
            stopped.append(deadlock(blocked, len(grid.waiting)))
        kernel = kernel_position(grid.program)
        unfinished = [
            finding
            for name, each in self._roles.items()
            if each.role is Role.OUTPUT and not stopped
            for finding in machine.blanks.judge(self._buffers[name].memory, each, kernel)
        ]
        is_timed = machine.launch.schedule is Schedule.TIMED and not stopped
        return Run(
            [*machine.log.findings.values(), *stopped, *unfinished],
            not stopped,
            {name: each.contents() for name, each in self._buffers.items() if self._wants_data},
            grid.timing(self._skipped) if is_timed else None,
            machine.spans,
            machine.arrows,
            {key: end for key, end in machine.reached.items() if end and key is not Space.STACK},
            trace=machine.trace,
            trace_is_whole=machine.trace_room >= 0 and not self._skipped,
            waits=machine.waits,
        )
