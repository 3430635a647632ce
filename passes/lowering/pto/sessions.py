"""Rules for the DMA engine outside the cores, which a session drives through a scratch tile."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.aicore import BarrierOp, CopyOp, Index, ScalarOp
from ascendir.dialects.location import position_of
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.passes.lowering.builder import Handle
from ascendir.passes.lowering.pto.comm import handshakes
from ascendir.passes.lowering.pto.context import Context, RuleTable
from ascendir.passes.lowering.pto.handles import root_of
from ascendir.passes.lowering.pto.layout import raw_bytes
from ascendir.passes.lowering.pto.ordering import REMOTE, global_view
from ascendir.passes.lowering.pto.stack import receive_answer

RULES = RuleTable()

_CONTROL_BYTES = 32
"""The library passes one word at a time, and a copy moves a whole block."""


class _Session(NamedTuple):
    scratch: Index
    workspace: Index
    flag_id: Index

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
        ScalarOp.of(Pipe.S, "engine_command", [], scratch),
        BarrierOp.of(Pipe.ALL),
        *started,
        CopyOp.of(Pipe.MTE3, "engine_command", scratch, workspace),
        *handshakes(Pipe.MTE3, Pipe.MTE2, [session.flag_id]),
        BarrierOp.of(Pipe.ALL),
    )


@RULES.rule(pto.BuildAsyncSessionOp)
def lower_build_session(context: Context, op: pto.BuildAsyncSessionOp) -> None:
    scratch = context.window(op.scratch).start(context.scalars)
    flag_id = 0 if op.sync_id is None else op.sync_id.value.data
    session = _Session(scratch, context.builder.index(op.workspace), flag_id)
    _command(context, session)
    context.builder.bind(op.result, session.handle)


@RULES.rule(pto.MakePrefetchContextOp)
def lower_prefetch_context(context: Context, op: pto.MakePrefetchContextOp) -> None:
    session = _Session(op.SCRATCH.start, context.builder.index(op.workspace), 0)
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
    copy = CopyOp.of(Pipe.MTE3, "copy", ins, outs, attributes=REMOTE)
    _command(context, _Session.of(context, op.session), copy)
    context.builder.bind(op.result, _EVENT)
    if rival := next(_rivals(context, op), None):
        message = f"{rival.name} uses a buffer that {op.name} may still be copying"
        notes = (
            Note("the copy starts here", position_of(op)),
            Note("no flag orders the engine: call comm.wait_async_event first"),
        )
        finding = Finding(Code.POSSIBLE_RACE, message, position_of(rival), notes, Severity.WARNING)
        context.builder.findings[finding] = None


def _rivals(context: Context, start: pto.AsyncTransferOp) -> Iterator[Operation]:
    """The ops that may touch the copy's buffers before it is awaited, whatever their bytes."""
    waits = [
        use.operation
        for use in start.result.uses
        if isinstance(use.operation, pto.WaitAsyncEventOp) and use.operation.parent is start.parent
    ]
    ops = context.program_ops
    if waits:
        ops = list(takewhile(lambda op: op not in waits, ops[ops.index(start) :]))
    elif start.parent_op() is context.program.kernel:
        ops = ops[ops.index(start) :]
    source, dest = root_of(start.src), root_of(start.dst)
    for op in ops:
        if op is not start and not isinstance(op, _WITHOUT_ACCESS) and not op.regions:
            used = {root_of(value) for value in op.operands}
            if dest in used or source in map(root_of, _written(op)):
                yield op


_WITHOUT_ACCESS = (
    pto.AddPtrOp,
    pto.MakeTensorViewOp,
    pto.PartitionViewOp,
    pto.PointerCastOp,
    pto.ViewQueryOp,
)


def _written(op: Operation) -> list[SSAValue]:
    """The operands that an op may write."""
    if isinstance(op, pto.TileOp):
        return op.operands_in(pto.Role.GLOBAL_DEST)
    if isinstance(op, pto.TransferOp | pto.AsyncTransferOp):
        return [op.dst]
    return [] if isinstance(op, pto.LoadScalarOp) else list(op.operands)


@RULES.rule(pto.AsyncEventOp)
def lower_async_event(context: Context, op: pto.AsyncEventOp) -> None:
    """A poll ends with a barrier, but none is made if the event is known to be complete."""
    scratch, workspace = _Session.of(context, op.session).views(context)
    context.builder.issue(CopyOp.of(Pipe.MTE2, "engine_status", workspace, scratch))
    receive_answer(context, op.result, "engine_status", [])
