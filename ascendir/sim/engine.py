"""Runs one launch: sets up the buffers, runs the grid, and gathers the results."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np
from xdsl.ir import Operation

from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.diagnostics import Code, FindingsError
from ascendir.passes.lowering import Lowered, chip_of
from ascendir.sim.checks.deadlock import deadlock
from ascendir.sim.faults import Stop, finding_at
from ascendir.sim.grid import Grid
from ascendir.sim.hardware.buffers import make_buffers
from ascendir.sim.hardware.machine import Machine, address_of_buffer
from ascendir.sim.launch.binding import kernel_position
from ascendir.sim.launch.buffer_uses import survey
from ascendir.sim.launch.parameters import Allocation, Launch, Program, Role, Schedule
from ascendir.sim.memory import Memory
from ascendir.sim.results import Run


def simulate(
    lowered: Lowered, program: Program, launch: Launch, unplanned: Collection[Operation] = ()
) -> Run:
    """The `unplanned` functions get the compiler's sync as they run."""
    usage, wants_data = survey(program, launch.shares), launch.with_data
    launch = replace(launch, with_data=wants_data or usage.steers_by_data)
    parameters = [each for each in program.parameters.values() if each.is_buffer]
    buffers = make_buffers(parameters, launch, usage)
    machine = Machine(chip_of(lowered.module, None), launch, dict(enumerate(buffers.values(), 1)))
    pointers = {name: address_of_buffer(n) for n, name in enumerate(buffers, 1)}
    allocations = {n: each for n, each in launch.buffers.items() if isinstance(each, Allocation)}
    pointers |= {name: 0 for name, each in allocations.items() if each.role is Role.ABSENT}
    try:
        grid = Grid(machine, lowered, program, pointers, unplanned)
    except Stop as stop:
        raise FindingsError(stop.finding) from None
    users = defaultdict[Memory, set[tuple[Core, Pipe]]](set)
    for name, buffer in buffers.items():
        users[buffer.memory] |= usage.users[name]
    for memory, pipes in users.items():
        memory.is_settled = partial(grid.is_settled, pipes)
    try:
        with np.errstate(all="ignore"):
            grid.start()
            machine.run()
        blocked = (pipe for core in grid.running for pipe in core.blocked_pipes())
        stopped = machine.stops
        if machine.cut_off:
            problem = "is one instruction too many for this run"
            stopped.append(finding_at(Code.TRIP_LIMIT, machine.cut_off, problem))
        elif grid.running and not stopped:
            stopped.append(deadlock(blocked, len(grid.waiting)))
    except Stop as stop:
        stopped = [stop.finding, *machine.stops]
    unfinished = [
        finding
        for name, each in allocations.items()
        if each.role is Role.OUTPUT and not stopped
        for finding in machine.blanks.judge(buffers[name].memory, each, kernel_position(program))
    ]
    return Run(
        [*machine.log.findings.values(), *stopped, *unfinished],
        not stopped,
        {name: buffer.contents() for name, buffer in buffers.items() if wants_data},
        grid.timing() if launch.schedule is Schedule.TIMED and not stopped else None,
        machine.spans,
        machine.arrows,
        {space: end for space, end in machine.reached.items() if end and space is not Space.STACK},
        trace=machine.trace,
        trace_is_whole=machine.trace_room >= 0,
    )
