"""A kernel's source ops as they run, with calls followed, and the buffers that each may name."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.dialects.func import CallOp
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ascendir.dialects import pto
from ascendir.passes.lowering.calls import CallGraph
from ascendir.passes.lowering.pto.handles import root_of

Calls = tuple[Operation, ...]
"""Those that lead to an op, outermost first."""
Root = tuple[SSAValue, Calls]


class Inlined(NamedTuple):
    op: Operation
    calls: Calls
    graph: CallGraph

    def roots(self, values: Iterable[SSAValue]) -> set[Root]:
        """What these operands may have been made from, through calls, branches and loops."""
        pending = [(value, self.calls) for value in values]
        seen: set[Root] = set()
        roots: set[Root] = set()
        while pending:
            value, calls = pending.pop()
            if (place := (root_of(value), calls)) not in seen:
                seen.add(place)
                pending += (sources := _sources(*place, self.graph))
                roots.update(() if sources else [place])
        return roots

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
    if isinstance(owner, Block):
        op, index = owner.parent_op(), owner.args.index(value)
        if isinstance(op, scf.ForOp | scf.WhileOp):
            return [(each, calls) for each in _carried(op, value)]
        return [(calls[-1].operands[index], calls[:-1])] if calls else []
    assert isinstance(value, OpResult)
    match owner:
        case CallOp():
            returned = _handed_on(graph.callees[owner].body.block)
            return [(returned[value.index], (*calls, owner))]
        case arith.SelectOp():
            return [(owner.lhs, calls), (owner.rhs, calls)]
        case scf.IfOp() | pto.FusionRegionOp():
            return [(_handed_on(region.block)[value.index], calls) for region in owner.regions]
        case scf.ForOp() | scf.WhileOp():
            return [(each, calls) for each in _carried(owner, value)]
        case _:
            return []


def _carried(loop: scf.ForOp | scf.WhileOp, value: SSAValue) -> list[SSAValue]:
    """Where a loop's result, or an argument of one of its blocks, comes from."""
    owner = value.owner
    siblings: Sequence[SSAValue] = owner.args if isinstance(owner, Block) else owner.results
    index = list[SSAValue](siblings).index(value)
    if isinstance(loop, scf.ForOp):
        index -= isinstance(owner, Block)
        return [loop.iter_args[index], _handed_on(loop.body.block)[index]] if index >= 0 else []
    if owner is loop.before_region.block:
        return [loop.arguments[index], _handed_on(loop.after_region.block)[index]]
    return [_handed_on(loop.before_region.block)[index + 1]]


def _handed_on(block: Block) -> list[SSAValue]:
    return list(block.last_op.operands) if block.last_op else []


def written_operands(op: Operation) -> list[SSAValue]:
    """Those through which an op may write to GM."""
    if isinstance(op, pto.TileOp):
        return op.operands_in(pto.Role.GLOBAL_DEST, pto.Role.GLOBAL_TMP)
    if isinstance(op, pto.TransferOp | pto.AsyncTransferOp):
        return [op.dst]
    return [] if isinstance(op, pto.LoadScalarOp) else list(op.operands)
