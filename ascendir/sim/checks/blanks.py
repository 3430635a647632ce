"""Follows the outputs and the workspace of an operator, which hold nothing until it writes them."""

import numpy as np

from ascendir.dialects.location import Position
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.sim.faults import Log
from ascendir.sim.instruction import Instruction, Operands
from ascendir.sim.launch.parameters import BLOCK_BYTES, Allocation
from ascendir.sim.memory import Memory, Region
from ascendir.sim.operations.call import Array

ACCUMULATION = "accumulation into a blank"


class Blanks:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._accumulated: set[Memory] = set()
        """Those that the kernel reads before it writes them, as if its caller had filled them."""

    def note(self, instruction: Instruction, operands: Operands) -> None:
        for region in (*operands.read, *operands.outs) if instruction.is_atomic else operands.read:
            if region.memory.written is not None and region.size:
                self._read(instruction, region, region.written_mask(region.memory.written))
        for region in operands.outs:
            if region.memory.written is not None and region.size:
                region.note_written(region.memory.written)

    def _read(self, instruction: Instruction, region: Region, written: Array) -> None:
        """A copy may round each row up to a whole block."""
        missing = np.count_nonzero(~written, axis=-1).max() * region.element_bytes
        if not region.layout.is_library and (missing >= BLOCK_BYTES or not written.any()):
            self._accumulated.add(region.memory)
            verb = "accumulates into" if instruction.is_atomic else "reads"
            place = f"bytes {region.low} to {region.high - 1} of {region.memory.name}"
            self._log.warn(
                Code.UNDEFINED_DATA,
                instruction.source,
                f"{verb} {place} before all are written",
                Note("the framework does not clear it: write it first, or declare an InitValue"),
                cause=ACCUMULATION if instruction.is_atomic else None,
            )

    def judge(self, memory: Memory, output: Allocation, kernel: Position | None) -> list[Finding]:
        assert memory.written is not None
        unwritten = ~_elements(memory.written, output)
        if memory in self._accumulated:
            return []
        if unwritten.any():
            message = f"the kernel never writes {_described(unwritten)} of {memory.name}"
            hint = Note("check that the blocks and the loops cover the whole output, with its tail")
            return [Finding(Code.UNWRITTEN_OUTPUT, message, kernel, (hint,))]
        store = memory.undefined_store
        if (
            store
            and memory.undefined is not None
            and (left := _elements(memory.undefined, output)).any()
        ):
            elements = f"{_described(left)} of {memory.name}"
            message = f"{store.name} leaves {elements} depending on memory that was never written"
            hint = Note("set a buffer before it is read, and keep padding out of the result")
            return [
                Finding(Code.UNDEFINED_DATA, message, store.position, (hint,), Severity.WARNING)
            ]
        return []


def _elements(marks: Array, output: Allocation) -> Array:
    """Whether each has a marked byte."""
    return marks[: output.size].view(f"u{min(output.element_bytes, 8)}") != 0


def _described(mask: Array) -> str:
    count, first = np.count_nonzero(mask), int(mask.argmax())
    return f"{count} of the {mask.size} elements, the first at index {first},"
