"""Warns of ops that PTOAS refuses at level 3, where it supplies no scratch tile itself."""

from collections.abc import Iterator

from ascendir.dialects import pto
from ascendir.dialects.location import position_of
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.passes.lowering.driver import Program


def missing_scratch(program: Program) -> Iterator[Finding]:
    """Placing tiles adds the scratch, so this concerns kernels that came with addresses."""
    for op in program.graph.reachable_ops(program.kernel):
        if isinstance(op, pto.TileOp) and op.lacks_tmp(program.chip):
            message = (
                f"{op.name} has no scratch tile, and for {program.chip.name} PTOAS refuses that "
                "in a kernel with addresses"
            )
            hint = Note("give it a tmp tile, or leave the addresses out so that one is added")
            yield Finding(Code.MISSING_SCRATCH, message, position_of(op), (hint,), Severity.WARNING)
