"""Writes a plan into the author's IR, through each lowered op's link to its origin."""

from collections.abc import Iterable, Sequence

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator

from ascendir.dialects.aicore import IMPLICIT, Index
from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.tree import Freedom, Loop, ProgramPoint
from ascendir.passes.lowering import Origin
from ascendir.passes.stages import compute_stage
from ascendir.passes.sync.insert.explanation import CLOSING, WHY, explain
from ascendir.passes.sync.insert.plan import Channel, Item, PlannedBarrier, SyncRole, by_point
from ascendir.passes.sync.insert.spelling import Spelling


class Writer:
    def __init__(self, analysis: Analysis, spelling: Spelling, *, explains: bool) -> None:
        self._analysis, self._spelling, self._explains = analysis, spelling, explains
        self._stages: dict[tuple[Loop, int], SSAValue] = {}
        self._rotating_ids: dict[Channel, SSAValue] = {}

    def write(self, items: Iterable[Item]) -> None:
        for point, placed in by_point(items).items():
            # The first sets go right after the producer, ahead of any scalar work that follows it.
            follows = point.index > 0 and point.block.freedom is Freedom.ANY
            follows = (
                follows and IMPLICIT not in point.block.statements[point.index - 1].op.attributes
            )
            early = [each for each in placed if follows and each.phase == 0]
            ops = [op for _, role, item in early for op in self._ops(item, role)]
            if ops:
                self._insert(
                    ops, self._analysis.origin(point.block.statements[point.index - 1].op), True
                )
            ops = [op for _, role, item in placed[len(early) :] for op in self._ops(item, role)]
            if ops:
                self._insert(ops, self._next_origin(point), False)

    def close(self) -> None:
        barrier = self._spelling.barrier(Pipe.ALL)
        if self._explains:
            barrier.attributes[WHY] = StringAttr(CLOSING)
        self._insert([barrier], self._next_origin(self._analysis.kernel.body.points[-1]), False)

    def _next_origin(self, point: ProgramPoint) -> Origin:
        block = point.block
        if point.index < len(block.statements):
            return self._analysis.origin(block.statements[point.index].op)
        assert block.parent is not None or block.terminator is not None
        if block.parent is None or not isinstance(block.parent.op, scf.IfOp):
            assert block.terminator is not None
            return self._analysis.origin(block.terminator)
        branch, calls = self._analysis.origin(block.parent.op)
        region = branch.regions[block.parent.blocks.index(block)]
        if not region.blocks:
            region.add_block(Block([scf.YieldOp()]))
        assert region.block.last_op is not None
        return Origin(region.block.last_op, calls)

    def _insert(self, ops: list[Operation], anchor: Origin, after: bool) -> None:
        for op in ops:
            op.location = anchor.op.location
        ops = self._spelling.for_core(ops, self._analysis.kernel.core, surroundings_of(anchor))
        after = after and not anchor.op.has_trait(IsTerminator)
        Rewriter.insert_op(ops, (InsertPoint.after if after else InsertPoint.before)(anchor.op))

    def _ops(self, item: Item, role: SyncRole) -> list[Operation]:
        if isinstance(item, PlannedBarrier):
            ops = [self._spelling.barrier(item.pipe)]
        else:
            ids: Sequence[Index] = range(item.first_id, item.first_id + item.stages)
            if item.stages > 1 and role in (SyncRole.SET, SyncRole.WAIT):
                ids = [self._rotating_id(item)]
            raises = role in (SyncRole.SET, SyncRole.PRIME)
            ops = [self._spelling.flag(raises, item.source, item.destination, i) for i in ids]
        if self._explains:
            for op in ops:
                op.attributes[WHY] = StringAttr(explain(item, role, self._analysis))
        return ops

    def _rotating_id(self, channel: Channel) -> SSAValue:
        assert channel.carried is not None
        key = channel.carried.loop, channel.stages
        if key not in self._stages:
            loop = self._analysis.origin(channel.carried.loop.op).op
            assert isinstance(loop, scf.ForOp)
            self._stages[key] = compute_stage(loop, channel.stages)
        if channel.first_id and channel not in self._rotating_ids:
            stage = self._stages[key]
            assert isinstance(stage.owner, Operation)
            first = arith.ConstantOp(IntegerAttr(channel.first_id, IndexType()))
            total = arith.AddiOp(stage, first)
            total.result.name_hint = "flag_id"
            Rewriter.insert_op([first, total], InsertPoint.after(stage.owner))
            self._rotating_ids[channel] = total.result
        return self._rotating_ids.get(channel, self._stages[key])


def surroundings_of(origin: Origin) -> list[Operation]:
    """The ops that hold a source op and its calls, the kernel's function last."""
    return [each for op in (origin.op, *reversed(origin.calls)) for each in _around(op)]


def _around(op: Operation) -> list[Operation]:
    """The ops that hold it, up to its function."""
    parents: list[Operation] = []
    while not isinstance(op, FuncOp) and (parent := op.parent_op()) is not None:
        parents.append(op := parent)
    return parents
