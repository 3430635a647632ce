"""Rules for the DMA engine outside the cores, which a session drives through a scratch tile."""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator

from ascendir.dialects import pto
from ascendir.dialects.aicore import BarrierOp, CopyOp, Index, ScalarOp
from ascendir.dialects.location import position_of
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.passes.lowering.builder import Handle
from ascendir.passes.lowering.pto.comm import handshakes, relay
from ascendir.passes.lowering.pto.context import Context, RuleTable
from ascendir.passes.lowering.pto.inlined import Inlined, inlined_ops, written_operands
from ascendir.passes.lowering.pto.layout import flat, raw_bytes
from ascendir.passes.lowering.pto.ordering import REMOTE, global_view
from ascendir.passes.lowering.pto.stack import receive_answer

RULES = RuleTable()

_CONTROL_BYTES = 32
"""The library passes one word at a time, and a copy moves a whole block."""


class _Session(NamedTuple):
    scratch: Index
    workspace: Index
    flag_id: Index
    scratch_bytes: Index

    @staticmethod
    def of(context: Context, source: SSAValue) -> "_Session":
        return _Session(*context.builder.cell(source).handle.parts)

    @property
    def handle(self) -> Handle:
        return Handle(_Session, tuple(self))

    def views(self, context: Context) -> tuple[list[SSAValue], list[SSAValue]]:
        scratch = raw_bytes(Space.UB, self.scratch, _CONTROL_BYTES)
        workspace = raw_bytes(Space.GM, self.workspace, _CONTROL_BYTES)
        return [context.view(scratch)], [context.view(workspace)]


_EVENT = Handle("event", ())


def _command(context: Context, session: _Session, *started: Operation) -> None:
    """The library drains all pipes before it rings the engine's bell, and again afterwards."""
    scratch, workspace = session.views(context)
    context.builder.issue(
        ScalarOp(Pipe.S, "engine_command", [], scratch),
        BarrierOp(Pipe.ALL),
        *started,
        CopyOp(Pipe.MTE3, "engine_command", scratch, workspace),
        *handshakes(Pipe.MTE3, Pipe.MTE2, [session.flag_id]),
        BarrierOp(Pipe.ALL),
    )


@RULES.rule(pto.BuildAsyncSessionOp)
def lower_build_session(context: Context, op: pto.BuildAsyncSessionOp) -> None:
    scratch = flat(context.scalars, context.window(op.scratch))
    size = context.scalars.mul(scratch.sizes[0], scratch.element_bytes)
    flag_id = 0 if op.sync_id is None else op.sync_id.value.data
    workspace = context.builder.index(op.workspace)
    session = _Session(scratch.start(context.scalars), workspace, flag_id, size)
    _command(context, session)
    context.builder.bind(op.result, session.handle)


@RULES.rule(pto.MakePrefetchContextOp)
def lower_prefetch_context(context: Context, op: pto.MakePrefetchContextOp) -> None:
    session = _Session(op.SCRATCH.start, context.builder.index(op.workspace), 0, len(op.SCRATCH))
    context.builder.bind(op.result, session.handle)


@RULES.rule(pto.GetPrefetchSessionOp)
def lower_prefetch_session(context: Context, op: pto.GetPrefetchSessionOp) -> None:
    context.builder.bind(op.result, _Session.of(context, op.context).handle)


@RULES.rule(pto.PrefetchAsyncOp)
def lower_prefetch(context: Context, op: pto.PrefetchAsyncOp) -> None:
    _command(context, _Session.of(context, op.context))
    context.builder.bind(op.result, _EVENT)


@RULES.rule(pto.AsyncTransferOp)
def lower_async_transfer(context: Context, op: pto.AsyncTransferOp) -> None:
    """The engine is no pipe of the core. Its copy counts as one on MTE3, until the last barrier."""
    ins, outs = [global_view(context, op.src)], [global_view(context, op.dst)]
    session = _Session.of(context, op.session)
    context.builder.bind(op.result, _EVENT)
    if isinstance(op, pto.PutAsyncOp) and context.chip.is_like_a5:
        # There the library puts through the scratch tile, on the core's pipes and with no barrier.
        staging = context.view(raw_bytes(Space.UB, session.scratch, session.scratch_bytes))
        return context.builder.issue(*relay(ins, [staging], outs, [session.flag_id]))
    _command(context, session, CopyOp(Pipe.MTE3, "copy", ins, outs, attributes=REMOTE))
    if rival := next(_rivals(context, op), None):
        message = f"{rival.name} uses a buffer that {op.name} may still be copying"
        notes = (
            Note("the copy starts here", position_of(op)),
            Note("no flag orders the engine: call comm.wait_async_event first"),
        )
        finding = Finding(Code.POSSIBLE_RACE, message, position_of(rival), notes, Severity.WARNING)
        context.builder.findings[finding] = None


def _rivals(context: Context, op: pto.AsyncTransferOp) -> Iterator[Operation]:
    """The ops that may touch the copy's buffers before it is awaited, whatever their bytes."""
    start = Inlined(op, context.builder.origin.calls, context.program.graph)
    source, dest = start.roots([op.src]), start.roots([op.dst])
    for each in _while_in_flight(context, start):
        has_access = not isinstance(each.op, _WITHOUT_ACCESS) and not each.op.regions
        if has_access and not each.op.has_trait(IsTerminator):
            used, written = each.roots(each.op.operands), each.roots(written_operands(each.op))
            if dest & used or source & written:
                yield each.op


def _while_in_flight(context: Context, start: Inlined) -> Iterator[Inlined]:
    """What follows up to a wait that is sure to run, and each loop's next iteration before it."""
    own = set(context.program_ops)
    every = inlined_ops(context.program.kernel.body.block.ops, start.graph)
    ops = [each for each in every if each.op in own]
    position, around, event = ops.index(start), start.around, start.roots(start.op.results)
    depth = 0
    for each in ops[position + 1 :]:
        if isinstance(each.op, pto.WaitAsyncEventOp) and each.roots(each.op.operands[:1]) == event:
            if each.around == around[: len(each.around)]:
                depth = len(each.around)
                break
        yield each
    for body in around[depth:]:
        if not isinstance(body[0].parent_op(), scf.IfOp):
            yield from (each for each in ops[:position] if body in each.around)
            return


_WITHOUT_ACCESS = (
    arith.SelectOp,
    pto.AddPtrOp,
    pto.MakeTensorViewOp,
    pto.PartitionViewOp,
    pto.PointerCastOp,
    pto.ViewQueryOp,
)


@RULES.rule(pto.AsyncEventOp)
def lower_async_event(context: Context, op: pto.AsyncEventOp) -> None:
    """A poll ends with a barrier, but none is made if the event is known to be complete."""
    scratch, workspace = _Session.of(context, op.session).views(context)
    context.builder.issue(CopyOp(Pipe.MTE2, "engine_status", workspace, scratch))
    receive_answer(context, op.result, "engine_status", [])
