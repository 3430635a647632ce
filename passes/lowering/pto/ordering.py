"""Rules for flags, barriers and fences, and for signals to other cores and devices."""

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Operation, SSAValue

from ascendir.dialects import aicore, pto
from ascendir.dialects.aicore import BarrierOp, CopyOp, Index, ScalarOp, SetFlagOp, WaitFlagOp
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.lowering.pto.compute import variant
from ascendir.passes.lowering.pto.context import UNIT, Context, RuleTable
from ascendir.passes.lowering.pto.footprints import transfer
from ascendir.passes.lowering.pto.handles import pointee
from ascendir.passes.lowering.windows import Window

RULES = RuleTable()

CUBE_AND_BOTH_VECTORS = 2
"""The usual mode of a cross-core flag."""

_REMOTE: dict[str, Attribute] = {"remote": UNIT}
_JOINED_CORES = {"aiv_only": "vector", "aic_only": "cube", "mix": "all"}


def _pipe(context: Context, attribute: pto.PipeAttr) -> Pipe:
    if attribute.pipe is None:
        raise context.builder.unsupported(
            f"{context.chip.name} has no {attribute.data}", f"name one of {', '.join(Pipe)}"
        )
    return attribute.pipe


@RULES.rule(pto.FlagOp)
def lower_flag(context: Context, op: pto.FlagOp) -> None:
    flag = SetFlagOp if isinstance(op, pto.SetFlagOp) else WaitFlagOp
    source, dest = _pipe(context, op.src_pipe), _pipe(context, op.dst_pipe)
    context.builder.issue(flag.of(source, dest, op.event_id.id))


@RULES.rule(pto.DynFlagOp)
def lower_dynamic_flag(context: Context, op: pto.DynFlagOp) -> None:
    flag = SetFlagOp if isinstance(op, pto.SetFlagDynOp) else WaitFlagOp
    source, dest = _pipe(context, op.src_pipe), _pipe(context, op.dst_pipe)
    context.builder.issue(flag.of(source, dest, context.builder.index(op.event_id)))


@RULES.rule(pto.EventOp)
def lower_event(context: Context, op: pto.EventOp) -> None:
    """PTOAS turns these into plain flags, even within one pipe."""
    flag = SetFlagOp if isinstance(op, pto.RecordEventOp) else WaitFlagOp
    context.builder.issue(flag.of(op.src_op.pipe, op.dst_op.pipe, op.event_id.id))


@RULES.rule(pto.BarrierOp)
def lower_barrier(context: Context, op: pto.BarrierOp) -> None:
    context.builder.issue(BarrierOp.of(_pipe(context, op.pipe)))


@RULES.rule(pto.BarrierSyncOp)
def lower_barrier_sync(context: Context, op: pto.BarrierSyncOp) -> None:
    context.builder.issue(BarrierOp.of(op.op_type.pipe))


@RULES.rule(pto.TSyncOp)
def lower_tsync(context: Context, op: pto.TSyncOp) -> None:
    """`TSYNC` waits for the events among its operands, and no value of the IR is an event."""


@RULES.rule(pto.CrossCoreFlagOp)
def lower_cross_core_flag(context: Context, op: pto.CrossCoreFlagOp) -> None:
    flag_id: Index = (
        op.event_id.value.data if op.event_id is not None else context.builder.index(op.operands[0])
    )
    mode = CUBE_AND_BOTH_VECTORS if op.ffts_mode is None else op.ffts_mode.value.data
    pipe = _pipe(context, op.pipe)
    if isinstance(op, pto.SyncSetOp):
        context.builder.issue(aicore.SignalOp.of(pipe, flag_id, mode))
    else:
        held = pipe if context.chip.cores_share_local_memory else Pipe.S
        context.builder.issue(aicore.AwaitOp.of(held, flag_id, mode))


def _global_view(context: Context, source: SSAValue) -> SSAValue:
    """A view, or the first element behind a pointer."""
    is_pointer = isinstance(source.type, pto.PtrType)
    window = pointee(context, source).sized(1) if is_pointer else context.window(source)
    return context.view(window, source)


@RULES.rule(pto.SyncAllOp)
def lower_sync_all(context: Context, op: pto.SyncAllOp) -> None:
    builder = context.builder
    builder.issue(BarrierOp.of(Pipe.ALL))
    if op.gm_workspace is not None:
        counter = _global_view(context, op.gm_workspace)
        cores = [builder.scalar(op.used_cores)] if op.used_cores else []
        builder.issue(ScalarOp.of(Pipe.S, "count_arrival", cores, [counter]))
        builder.issue(aicore.FlushCacheOp.of(counter))
    builder.issue(aicore.SyncAllOp.of(_JOINED_CORES[op.core_type.data]))


@RULES.rule(pto.CacheInvalidOp)
def lower_cache_invalid(context: Context, op: pto.CacheInvalidOp) -> None:
    if op.space.space is not Space.GM:
        raise context.builder.unsupported("only global memory is cached", "name the space `gm`")
    view = _global_view(context, op.addr) if op.addr else None
    context.builder.issue(aicore.FlushCacheOp.of(view))


@RULES.rule(pto.FenceOp)
def lower_fence(context: Context, op: pto.FenceOp) -> None:
    """On a cube core PTOAS drains each pipe that reaches GM, and orders nothing between them."""
    if op.scope.data == "local_memory":
        raise context.builder.unsupported(
            "PTOAS has no code for a fence on local memory", "use flags or a barrier"
        )
    core = context.program.core
    drained = [Pipe.ALL]
    if core is Core.CUBE:
        pipes = context.chip.pipes[core]
        drained = [pipe for pipe in (Pipe.MTE2, Pipe.MTE3, Pipe.FIX) if pipe in pipes]
    context.builder.issue(*map(BarrierOp.of, drained), aicore.FenceOp.create())


def _signal_word(context: Context, op: pto.SignalOp) -> SSAValue:
    window = context.window(op.signal)
    return context.view(window.sized(*(1 for _ in window.sizes)), op.signal)


@RULES.rule(pto.CommNotifyOp)
def lower_notify(context: Context, op: pto.CommNotifyOp) -> None:
    """The barrier follows the store, so the signal does not wait for earlier transfers."""
    word = _signal_word(context, op)
    attributes = _REMOTE | ({} if op.notify_op.data == "set" else variant("atomic", "add"))
    value = context.builder.scalar(op.value)
    context.builder.issue(
        ScalarOp.of(Pipe.S, "notify", [value], [word], attributes=attributes),
        aicore.FlushCacheOp.of(word),
        aicore.FenceOp.create(),
        BarrierOp.of(Pipe.ALL),
    )


@RULES.rule(pto.CommWaitOp)
def lower_wait(context: Context, op: pto.CommWaitOp) -> None:
    """The library's barrier comes only after many failed polls, so it cannot be relied on."""
    ins = [_global_view(context, op.signal), context.builder.scalar(op.value)]
    attributes = _REMOTE | {"compare": StringAttr(op.cmp.data)}
    context.builder.issue(ScalarOp.of(Pipe.S, "wait_until", ins, [], attributes=attributes))


def _handshake(source: Pipe, dest: Pipe, flag_id: int) -> list[Operation]:
    return [SetFlagOp.of(source, dest, flag_id), WaitFlagOp.of(source, dest, flag_id)]


def _fits(context: Context, tensor: Window, tile: Window) -> bool:
    rows: Index = 1
    for size in tensor.sizes[:-1]:
        rows = context.scalars.mul(rows, size)
    return all(
        need == room or (isinstance(need, int) and isinstance(room, int) and need <= room)
        for need, room in zip((rows, tensor.sizes[-1]), tile.sizes, strict=True)
    )


@RULES.rule(pto.CommPutOp)
def lower_put(context: Context, op: pto.CommPutOp) -> None:
    """Each staging tile has its own id. One round stands for all the chunks of a large tensor."""
    source = context.window(op.src)
    source_view, dest_view = context.view(source, op.src), _global_view(context, op.dst)
    attributes = _REMOTE | (variant("atomic", op.atomic_type.data) if op.atomic_type else {})
    for flag_id, staging in enumerate(op.operands[2:]):
        tile = context.window(staging)
        operation = "copy_chunks"
        if op.pong is None and _fits(context, source, tile):
            operation, tile = "copy", transfer(context.scalars, source, tile)[1]
        staged = context.view(tile, staging)
        context.builder.issue(
            CopyOp.of(Pipe.MTE2, operation, [source_view], [staged]),
            *_handshake(Pipe.MTE2, Pipe.MTE3, flag_id),
            BarrierOp.of(Pipe.ALL),
            CopyOp.of(Pipe.MTE3, operation, [staged], [dest_view], attributes=attributes),
            *_handshake(Pipe.MTE3, Pipe.MTE2, flag_id),
        )
