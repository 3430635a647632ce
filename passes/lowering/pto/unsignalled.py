"""Warns of data that passes between the two programs of a kernel without sections.

Such a kernel reads like one program, but no flag that we could add orders its two halves.
"""

from collections.abc import Iterator

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascendir.dialects import pto
from ascendir.dialects.location import position_of
from ascendir.dialects.target import Core
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.passes.lowering.calls import CallGraph
from ascendir.passes.lowering.pto.inlined import Root, inlined_ops, written_operands
from ascendir.passes.lowering.pto.sections import implied_cores

_SIGNALS = (pto.CrossCoreFlagOp, pto.SyncAllOp, pto.QueueOp)


def unsignalled_exchanges(kernel: FuncOp, graph: CallGraph) -> Iterator[Finding]:
    implied = implied_cores(kernel, graph)
    if not implied or any(isinstance(op, _SIGNALS) for op in graph.reachable_ops(kernel)):
        return
    first: dict[tuple[Root, Core, bool], Operation] = {}
    reported: set[Root] = set()
    for top, core in implied.items():
        other = Core.VECTOR if core is Core.CUBE else Core.CUBE
        for op, buffer, writes in _accesses(top, graph):
            first.setdefault((buffer, core, writes), op)
            earlier = first.get((buffer, other, True)) or (
                first.get((buffer, other, False)) if writes else None
            )
            if earlier and buffer not in reported:
                reported.add(buffer)
                yield _warning(op, core, earlier, other)


def _accesses(top: Operation, graph: CallGraph) -> Iterator[tuple[Operation, Root, bool]]:
    """Each with its buffer, and whether it may write."""
    for each in inlined_ops([top], graph):
        if isinstance(each.op, pto.TileOp | pto.TransferOp | pto.CollectiveOp):
            written = written_operands(each.op)
            for view in (v for v in each.op.operands if isinstance(v.type, pto.ShapedType)):
                yield from ((each.op, root, view in written) for root in each.roots([view]))


def _warning(op: Operation, core: Core, earlier: Operation, other: Core) -> Finding:
    message = (
        f"{op.name} runs on the {core} core and shares a buffer with the {other} core, "
        "but no signal orders the two"
    )
    notes = (
        Note(f"the {other} core uses it here", position_of(earlier)),
        Note("to fix it, put a sync.set after the one op and a sync.wait before the other"),
    )
    return Finding(Code.POSSIBLE_RACE, message, position_of(op), notes, Severity.WARNING)
