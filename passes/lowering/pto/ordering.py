"""Rules for flags, barriers and fences, and for barriers across cores."""

from xdsl.ir import Attribute, SSAValue

from ascendir.dialects import aicore, pto
from ascendir.dialects.aicore import (
    FIRST_BORROWED_ID,
    BarrierOp,
    Index,
    ScalarOp,
    SetFlagOp,
    WaitFlagOp,
    instructions,
)
from ascendir.dialects.target import EVENT_IDS, Core, Pipe, Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.builder import INDEX
from ascendir.passes.lowering.pto.context import UNIT, Context, RuleTable
from ascendir.passes.lowering.pto.handles import pointee

RULES = RuleTable()

REMOTE: dict[str, Attribute] = {instructions.REMOTE: UNIT}
JOINED_CORES = {"aiv_only": "vector", "aic_only": "cube", "mix": "all"}


def pipe_of(context: Context, attribute: pto.PipeAttr) -> Pipe:
    if attribute.pipe is None:
        raise context.builder.unsupported(
            f"{context.chip.name} has no {attribute.data}", f"name one of {', '.join(Pipe)}"
        )
    return attribute.pipe


def _flag_id(context: Context, flag_id: Index) -> Index:
    if isinstance(flag_id, int) and flag_id >= FIRST_BORROWED_ID:
        # It would be taken for one of the ids that Ascend C's framework hands out.
        problem, last = "names id {value}, which does not exist", EVENT_IDS - 1
        context.require(flag_id, last, problem, f"use 0 to {last}", Code.FLAG_ID)
    return flag_id


@RULES.rule(pto.FlagOp)
def lower_flag(context: Context, op: pto.FlagOp) -> None:
    flag = SetFlagOp if isinstance(op, pto.SetFlagOp) else WaitFlagOp
    source, dest = pipe_of(context, op.src_pipe), pipe_of(context, op.dst_pipe)
    context.builder.issue(flag(source, dest, _flag_id(context, op.event_id.id)))


@RULES.rule(pto.DynFlagOp)
def lower_dynamic_flag(context: Context, op: pto.DynFlagOp) -> None:
    flag = SetFlagOp if isinstance(op, pto.SetFlagDynOp) else WaitFlagOp
    source, dest = pipe_of(context, op.src_pipe), pipe_of(context, op.dst_pipe)
    context.builder.issue(flag(source, dest, _flag_id(context, context.builder.index(op.event_id))))


@RULES.rule(pto.EventOp)
def lower_event(context: Context, op: pto.EventOp) -> None:
    """PTOAS turns these into plain flags, even within one pipe."""
    flag = SetFlagOp if isinstance(op, pto.RecordEventOp) else WaitFlagOp
    context.builder.issue(flag(op.src_op.pipe, op.dst_op.pipe, _flag_id(context, op.event_id.id)))


@RULES.rule(pto.BarrierOp)
def lower_barrier(context: Context, op: pto.BarrierOp) -> None:
    context.builder.issue(BarrierOp(pipe_of(context, op.pipe)))


@RULES.rule(pto.BarrierSyncOp)
def lower_barrier_sync(context: Context, op: pto.BarrierSyncOp) -> None:
    context.builder.issue(BarrierOp(op.op_type.pipe))


@RULES.rule(pto.TSyncOp)
def lower_tsync(context: Context, op: pto.TSyncOp) -> None:
    """`TSYNC` waits for the events among its operands, and no value of the IR is an event."""


@RULES.rule(pto.BufferIdOp)
def lower_buffer_id(context: Context, op: pto.BufferIdOp) -> None:
    """A release in mode 1 fires no earlier than one in mode 0, which thus stands for it."""
    builder, chip = context.builder, context.chip
    if not chip.has_buffer_ids:
        raise builder.unsupported(
            f"{chip.name} has no buffer ids", "use flags, or choose the target a5"
        )
    if op.mode_number not in (0, 1):
        raise builder.unsupported(f"mode {op.mode_number} is not modelled", "use mode 0 or 1")
    pipe = pipe_of(context, op.op_type) if isinstance(op.op_type, pto.PipeAttr) else op.op_type.pipe
    lock_id = builder.index(op.operands[0]) if op.literal_id is None else op.literal_id
    if isinstance(op, pto.ReleaseBufOp | pto.ReleaseBufDynOp):
        return builder.issue(aicore.UnlockOp(pipe, lock_id))
    lock = aicore.LockOp(pipe, lock_id)
    lock.no_wait = UNIT if op.mode_number else None
    builder.issue(lock)


@RULES.rule(pto.SetFftsOp)
def lower_set_ffts(context: Context, op: pto.SetFftsOp) -> None:
    """Only the hardware touches the memory behind it."""


def global_view(context: Context, source: SSAValue) -> SSAValue:
    """A view, or the first element behind a pointer."""
    is_pointer = isinstance(source.type, pto.PtrType)
    window = pointee(context, source).sized(1) if is_pointer else context.window(source)
    return context.view(window, source)


@RULES.rule(pto.SyncAllOp)
def lower_sync_all(context: Context, op: pto.SyncAllOp) -> None:
    builder = context.builder
    builder.issue(BarrierOp(Pipe.ALL))
    cores = JOINED_CORES[op.core_type.data]
    if op.gm_workspace is None:
        return builder.issue(aicore.SyncAllOp(cores))
    counter = global_view(context, op.gm_workspace)
    used = builder.index(op.used_cores) if op.used_cores else 0
    join = aicore.SyncAllOp(cores, counter, context.scalars.value(used, INDEX))
    join.one_counter = UNIT
    arrival = ScalarOp(Pipe.S, instructions.COUNT_ARRIVAL, [], [counter])
    builder.issue(arrival, aicore.FlushCacheOp(counter), join)


@RULES.rule(pto.CacheInvalidOp)
def lower_cache_invalid(context: Context, op: pto.CacheInvalidOp) -> None:
    if op.space.space is not Space.GM:
        raise context.builder.unsupported("only global memory is cached", "name the space `gm`")
    view = global_view(context, op.addr) if op.addr else None
    context.builder.issue(aicore.FlushCacheOp(view))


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
    context.builder.issue(*map(BarrierOp, drained), aicore.FenceOp.create())
