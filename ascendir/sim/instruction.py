"""An instruction as the simulator prepares it, and what it does to memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ascendir.dialects.aicore.overlap import OVERLAP, Extent, parse_rules, violation
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.diagnostics import Code, Note
from ascendir.passes.timing.operands import Cost
from ascendir.sim.faults import Log, Stop
from ascendir.sim.memory import Region
from ascendir.sim.operations.call import Array, Call, Meaning, OperandError, Output
from ascendir.sim.results import Source

_ATOMIC: dict[str | int, np.ufunc] = {"max": np.maximum, "min": np.minimum}
_UNDEFINED_MASK, _DEFINED = np.array(True), np.array(False)


@dataclass(frozen=True, eq=False)
class Instruction:
    source: Source
    pipe: Pipe
    operation: str
    options: dict[str, str | int]
    meaning: Meaning | None
    """None if it is run for its time and order alone."""
    is_atomic: bool = False
    is_plain_copy: bool = False
    """It moves one view to another, with data and without options."""
    costs: dict[tuple[object, ...], Cost] = field(default_factory=dict[tuple[object, ...], Cost])
    """By the kinds of its views."""


@dataclass(eq=False)
class Term:
    """A product that `matmul_hold` leaves in the library's own L0C, which is no memory here."""

    values: Array | None = None
    undefined_mask: Array | None = None


class Sum(NamedTuple):
    """What `matmul_store` reads there."""

    terms: tuple[Term, ...]

    def read(self) -> Array:
        known = [each.values for each in self.terms if each.values is not None]
        if not known or len({each.shape for each in known}) > 1:
            raise OperandError("it stores no product, or a sum of products of different shapes")
        return reduce(np.add, known)

    def undefined_mask(self) -> Array | None:
        masks = [each.undefined_mask for each in self.terms if each.undefined_mask is not None]
        return reduce(np.logical_or, masks) if masks else None


class Operands:
    """As they were when the instruction was issued."""

    __slots__ = ("ins", "outs", "read", "scratch", "term")

    def __init__(
        self,
        ins: Sequence[Region | Sum | Array],
        outs: Sequence[Region],
        scratch: Sequence[Region],
        term: Term | None = None,
    ) -> None:
        self.ins, self.outs, self.scratch = ins, outs, scratch
        self.term = term
        """Where the result goes, in place of `outs`."""
        self.read = [each for each in ins if type(each) is Region]


Results = tuple[Sequence[Array], Sequence[Array | None]]
"""The values of each output, and which of them are undefined."""


def compute(instruction: Instruction, operands: Operands, *, is_kept: bool) -> Results | None:
    """Read the operands. `is_kept` says that memory may change before the results are written."""
    meaning, outs = instruction.meaning, operands.outs
    if instruction.is_plain_copy:
        (source,), (dest,) = operands.read, outs
        is_alike = source.sizes == dest.sizes and source.layout.dtype == dest.layout.dtype
        if is_alike and dest.size and not is_kept and source.undefined_mask() is None:
            return (source.read(),), (None,)
    if meaning is not None and not outs and operands.term is None:
        return (), ()
    if meaning is None or (outs and not outs[0].size):
        return None
    try:
        values, undefined_mask = _apply(meaning, instruction, operands)
    except (OperandError, ValueError) as error:
        problem = str(error)
    except (LookupError, TypeError):
        # An author of `aicore` may give an operation any operands. From a lowering, it is our bug.
        if not instruction.source.name.startswith("aicore."):
            raise
        problem = f"its operands or attributes are not those of '{instruction.operation}'"
    else:
        return [np.array(value) for value in values] if is_kept else values, undefined_mask
    raise Stop(Code.BAD_OPERAND, instruction.source, f"cannot run: {problem}")


def _apply(meaning: Meaning, instruction: Instruction, operands: Operands) -> Results:
    outs = operands.outs
    ins = [each if isinstance(each, np.ndarray) else each.read() for each in operands.ins]
    call = Call(ins, [Output(each.sizes, each.layout.dtype) for each in outs], instruction.options)

    def fitted(results: Sequence[Array]) -> Sequence[Array]:
        return results if operands.term else _fitted(results, outs)

    values = fitted(meaning.compute(call))
    masks = [None if isinstance(e, np.ndarray) else e.undefined_mask() for e in operands.ins]
    if all(mask is None for mask in masks):
        return values, [None] * len(values)
    known = [
        np.broadcast_to(_DEFINED, value.shape) if mask is None else mask
        for mask, value in zip(masks, ins, strict=True)
    ]
    spread = fitted(meaning.spread(call, known))
    return values, [mask if mask.any() else None for mask in spread]


def _fitted(results: Sequence[Array], outs: Sequence[Region]) -> Sequence[Array]:
    if len(results) != len(outs):
        raise OperandError(f"it gives {len(results)} results for {len(outs)} outputs")
    for result, out in zip(results, outs, strict=True):
        if result.shape != out.sizes and out.size and not _broadcasts(result.shape, out.sizes):
            sides = ("x".join(map(str, side)) for side in (result.shape, out.sizes))
            raise OperandError("it gives {} elements for an output of {}".format(*sides))
    return results


def _broadcasts(shape: Sequence[int], target: Sequence[int]) -> bool:
    pairs = zip_longest(reversed(shape), reversed(target), fillvalue=1)
    return all(length in (1, wanted) for length, wanted in pairs)


def check_overlap(instruction: Instruction, operands: Operands, log: Log) -> None:
    regions = [*operands.ins, *operands.outs, *operands.scratch]
    for rule in parse_rules(str(instruction.options[OVERLAP])):
        written, other = regions[rule.written], regions[rule.other]
        assert isinstance(written, Region) and isinstance(other, Region)
        if written.memory is not other.memory or not (
            written.low < other.high and other.low < written.high
        ):
            continue
        if fault := violation(rule, _extent(written), _extent(other)):
            report = Code.BAD_OPERAND, instruction.source, fault.problem, Note(fault.hint)
            if not fault.warns:
                raise Stop(*report)
            log.warn(*report)


def _extent(region: Region) -> Extent:
    return Extent(region.origin, region.element_bytes, region.array.shape, region.array.strides)


def commit(instruction: Instruction, operands: Operands, results: Results | None, log: Log) -> None:
    if results is None:
        return
    if term := operands.term:
        (term.values,), (term.undefined_mask,) = results
        return
    for region in operands.scratch:
        region.mark(_UNDEFINED_MASK)
    for region, values, undefined_mask in zip(operands.outs, *results, strict=True):
        if instruction.is_atomic:
            values = _ATOMIC.get(instruction.options["atomic"], np.add)(region.read(), values)
        region.write(values)
        if undefined_mask is not None and region.memory.size is not None:
            # It may be padding, or be overwritten. What is left in an output is judged at the end.
            region.memory.undefined_store = region.memory.undefined_store or instruction.source
        elif (
            undefined_mask is not None
            and region.memory.space is Space.GM
            and not region.layout.is_handover
        ):
            count = np.count_nonzero(np.broadcast_to(undefined_mask, region.sizes))
            unit = "bytes" if region.element_bytes == 1 else "elements"
            log.warn(
                Code.UNDEFINED_DATA,
                instruction.source,
                f"stores {count} of {region.size} {unit} to {region.memory.name} that depend on "
                "local memory that was never written",
                Note("the simulator starts local memory at zero, and a device does not"),
            )
            undefined_mask = None
        if undefined_mask is not None or not region.is_defined:
            region.mark(undefined_mask)
