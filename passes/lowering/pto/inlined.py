"""A kernel's source ops as they run, with calls followed, and the buffers that each may name."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Block, Operation, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.value_flow import incoming_values, yielded
from ascendir.passes.lowering.calls import CallGraph
from ascendir.passes.lowering.pto.handles import root_of
from ascendir.passes.worklist import reachable

Calls = tuple[Operation, ...]
"""Those that lead to an op, outermost first."""
Root = tuple[SSAValue, Calls]


class Inlined(NamedTuple):
    op: Operation
    calls: Calls
    graph: CallGraph

    def roots(self, values: Iterable[SSAValue]) -> set[Root]:
        """What these operands may have been made from, through calls, branches and loops."""

        def sources(place: Root) -> list[Root]:
            return [(root_of(value), calls) for value, calls in _sources(*place, self.graph)]

        places = reachable(((root_of(value), self.calls) for value in values), sources)
        return {place for place in places if not _sources(*place, self.graph)}

    @property
    def around(self) -> list[tuple[Block, Calls]]:
        """The bodies of loops and branches that hold it, outermost first."""
        found: list[tuple[Block, Calls]] = []
        for depth, op in reversed(list(enumerate((*self.calls, self.op)))):
            block = op.parent
            while block is not None and (owner := block.parent_op()) is not None:
                if isinstance(owner, scf.ForOp | scf.WhileOp | scf.IfOp):
                    found.append((block, self.calls[:depth]))
                block = owner.parent
        return found[::-1]


def inlined_ops(ops: Iterable[Operation], graph: CallGraph, calls: Calls = ()) -> Iterator[Inlined]:
    """In the order of the text. A function's ops come once for each call, and in its place."""
    for op in (inner for outer in ops for inner in outer.walk()):
        if isinstance(op, CallOp):
            yield from inlined_ops(graph.callees[op].body.block.ops, graph, (*calls, op))
        else:
            yield Inlined(op, calls, graph)


def _sources(value: SSAValue, calls: Calls, graph: CallGraph) -> list[Root]:
    """The values that this one only passes on."""
    owner = value.owner
    if isinstance(owner, CallOp):
        returned = yielded(graph.callees[owner].body.block)
        return [(returned[owner.results.index(value)], (*calls, owner))]
    if isinstance(owner, arith.SelectOp):
        return [(owner.lhs, calls), (owner.rhs, calls)]
    if isinstance(owner, Block) and isinstance(owner.parent_op(), FuncOp):
        return [(calls[-1].operands[owner.args.index(value)], calls[:-1])] if calls else []
    return [(each, calls) for each in incoming_values(value)]


def written_operands(op: Operation) -> list[SSAValue]:
    """Those through which an op may write to GM."""
    if isinstance(op, pto.TileOp):
        return op.operands_in(pto.Role.GLOBAL_DEST, pto.Role.GLOBAL_TMP)
    if isinstance(op, pto.TransferOp | pto.AsyncTransferOp):
        return [op.dst]
    return [] if isinstance(op, pto.LoadScalarOp) else list(op.operands)
