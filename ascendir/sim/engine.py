"""Runs one launch: sets up the buffers, runs the grid, and gathers the results."""

from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from ascendir.dialects.target import Space
from ascendir.passes.lowering import Lowered, chip_of
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.faults import Stop
from ascendir.sim.grid import Grid
from ascendir.sim.hangs import hang_of
from ascendir.sim.launch import Launch, Parameter, Program, Schedule
from ascendir.sim.machine import Machine, address_of_buffer
from ascendir.sim.memory import Memory
from ascendir.sim.operations.call import Array
from ascendir.sim.results import Run
from ascendir.sim.survey import Survey, survey


def simulate(lowered: Lowered, program: Program, launch: Launch) -> Run:
    usage, wants_data = survey(program), launch.with_data
    launch = replace(launch, with_data=wants_data or usage.steers_by_data)
    parameters = [each for each in program.parameters.values() if each.is_buffer]
    buffers = {number: _buffer(each, launch, usage) for number, each in enumerate(parameters, 1)}
    machine = Machine(chip_of(lowered.module, None), launch, buffers)
    pointers = {each.name: address_of_buffer(n) for n, each in enumerate(parameters, 1)}
    grid = Grid(machine, lowered, program, pointers)
    for parameter, memory in zip(parameters, buffers.values(), strict=True):
        memory.is_settled = partial(grid.is_settled, usage.users[parameter.name])
    try:
        with np.errstate(all="ignore"):
            grid.start()
            machine.run()
        stopped = [hang_of(grid.running, len(grid.waiting))] if grid.running else []
    except Stop as stop:
        stopped = [stop.finding]
    results = zip(parameters, buffers.values(), strict=True) if wants_data else ()
    return Run(
        [*machine.log.findings.values(), *stopped],
        not stopped,
        {each.name: _contents(each, memory, launch) for each, memory in results},
        grid.timing() if launch.schedule is Schedule.TIMED and not stopped else None,
        machine.spans,
        machine.arrows,
    )


def _buffer(parameter: Parameter, launch: Launch, usage: Survey) -> Memory:
    given, is_written = launch.buffers[parameter.name], parameter.name in usage.written
    memory = Memory(f"%{parameter.name}", Space.GM, np.zeros(0, np.uint8), is_tracked=is_written)
    if not callable(given):
        array = np.array(given, order="C", copy=True if is_written else None)
        memory.data = array.reshape(-1).view(np.uint8)
    elif launch.with_data or parameter.name in usage.scalar_read:
        memory.fill = given
    else:
        memory.fill = lambda count: np.zeros(count, dtype_of(parameter.type))
    return memory


def _contents(parameter: Parameter, memory: Memory, launch: Launch) -> Array:
    given, dtype = launch.buffers[parameter.name], dtype_of(parameter.type)
    if not callable(given):
        return memory.data.view(given.dtype).reshape(given.shape)
    elements = memory.data[: -(-memory.extent // dtype.itemsize) * dtype.itemsize].view(dtype)
    return (
        elements.reshape(memory.shape)
        if memory.shape and prod(memory.shape) == elements.size
        else elements
    )
