"""An instruction as the simulator prepares it, and what it does to memory."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascendir.dialects.target import Pipe, Space
from ascendir.passes.diagnostics import Code, Note
from ascendir.sim.faults import Log, Stop
from ascendir.sim.memory import Region
from ascendir.sim.operations.call import Array, Call, Meaning, OperandError, Output
from ascendir.sim.results import Source

_GARBAGE, _DEFINED = np.array(True), np.array(False)


@dataclass(frozen=True, eq=False)
class Instruction:
    source: Source
    pipe: Pipe
    operation: str
    options: dict[str, str | int]
    meaning: Meaning | None
    """None if it is run for its time and order alone."""
    is_atomic: bool = False


class Operands(NamedTuple):
    """As they were when the instruction was issued."""

    ins: list[Region | Array]
    outs: list[Region]
    scratch: list[Region]

    @property
    def read(self) -> list[Region]:
        return [each for each in self.ins if isinstance(each, Region)]


class Results(NamedTuple):
    values: list[Array]
    garbage: list[Array | None]


def compute(instruction: Instruction, operands: Operands, *, is_kept: bool) -> Results | None:
    """Read the operands. `is_kept` says that memory may change before the results are written."""
    meaning, outs = instruction.meaning, operands.outs
    if meaning is not None and not outs:
        return Results([], [])
    if meaning is None or not outs[0].size:
        return None
    ins = [each.read() if isinstance(each, Region) else each for each in operands.ins]
    call = Call(ins, [Output(each.sizes, each.layout.dtype) for each in outs], instruction.options)
    try:
        values = meaning.compute(call)
    except (OperandError, ValueError) as error:
        raise Stop(Code.BAD_OPERAND, instruction.source, f"cannot run: {error}") from None
    masks = [each.garbage() if isinstance(each, Region) else None for each in operands.ins]
    garbage: list[Array | None] = [None] * len(outs)
    if any(mask is not None for mask in masks):
        known = [
            np.broadcast_to(_DEFINED, value.shape) if mask is None else mask
            for mask, value in zip(masks, ins, strict=True)
        ]
        garbage = [mask if mask.any() else None for mask in meaning.spread(call, known)]
    return Results([np.array(value) for value in values] if is_kept else list(values), garbage)


def commit(instruction: Instruction, operands: Operands, results: Results | None, log: Log) -> None:
    if results is None:
        return
    for region in operands.scratch:
        region.mark(_GARBAGE)
    for region, values, garbage in zip(operands.outs, *results, strict=True):
        region.write(region.read() + values if instruction.is_atomic else values)
        if (
            garbage is not None
            and region.memory.space is Space.GM
            and not region.layout.is_handover
        ):
            count = np.count_nonzero(np.broadcast_to(garbage, region.sizes))
            log.warn(
                Code.UNDEFINED_DATA,
                instruction.source,
                f"stores {count} of {region.size} elements to {region.memory.name} that depend on "
                "local memory that was never written",
                Note("the simulator starts local memory at zero, and a device does not"),
            )
            garbage = None
        region.mark(garbage)
