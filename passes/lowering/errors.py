"""The error for what cannot be lowered."""

from collections.abc import Sequence

from xdsl.ir import Operation

from ascendir.dialects.location import position_of
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note


def unsupported(
    op: Operation, problem: str, hint: str, calls: Sequence[Operation] = ()
) -> FindingsError:
    notes = [Note("called from here", position_of(call)) for call in reversed(calls)]
    return FindingsError(Finding(Code.UNSUPPORTED, problem, position_of(op), (*notes, Note(hint))))
