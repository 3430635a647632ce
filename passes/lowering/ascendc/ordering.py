"""Rules for flags, event ids, barriers, signals between cores and the scalar cache."""

from xdsl.dialects import arith

from ascendir.dialects import aicore
from ascendir.dialects.aicore import MAX_BUFFERS, QueueAction, QueueState
from ascendir.dialects.ascendc import ApiOp, CacheLine, HardEvent, PipeName
from ascendir.dialects.target import EVENT_IDS, Pipe, Space
from ascendir.passes.bookkeeping import EVENT_IDS_OF
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, Queue, RuleTable
from ascendir.passes.lowering.builder import Cell

RULES = RuleTable()

AUTHORS_IDS = 6
"""Id 6 is reserved, and 7 is the compiler's."""


@RULES.rule("set_flag", "wait_flag")
def lower_flag(context: Context, op: ApiOp) -> None:
    source, destination = op.member("event", HardEvent).pipes
    raises, flag_id = op.ROW.mnemonic == "set_flag", context.index(op["id"])
    if source is destination:
        # Within one pipe, the library's set is a barrier and its wait is nothing.
        return context.issue(aicore.BarrierOp.of(source)) if raises else None
    if (
        isinstance(op["id"].owner, arith.ConstantOp)
        and isinstance(flag_id, int)
        and flag_id >= aicore.FIRST_BORROWED_ID
    ):
        # The checker would take it for one of the ids that the framework hands out.
        problem = "names id {value}, which does not exist"
        context.require(flag_id, EVENT_IDS - 1, Code.FLAG_ID, problem, "use 0 to 5")
    if raises and isinstance(flag_id, int) and flag_id < EVENT_IDS:
        problem = "uses id {value}, which the toolchain keeps for itself"
        context.require(flag_id, AUTHORS_IDS - 1, Code.FLAG_ID, problem, "use 0 to 5", warns=True)
    context.issue(
        (aicore.SetFlagOp if raises else aicore.WaitFlagOp).of(source, destination, flag_id)
    )


@RULES.rule("pipe_barrier")
def lower_barrier(context: Context, op: ApiOp) -> None:
    context.issue(aicore.BarrierOp.of(op.member("pipe", PipeName).pipe))


def event_ids(context: Context, event: HardEvent) -> Cell:
    """Those that AllocEventID has given out."""
    pool = Queue(-1, f"{EVENT_IDS_OF}{event.name}", MAX_BUFFERS, Space.STACK, event.pipes)
    return context.state(pool, QueueState(EVENT_IDS).encode())


@RULES.rule("pipe.alloc_event_id")
def lower_alloc_event_id(context: Context, op: ApiOp) -> None:
    pool = event_ids(context, op.member("event", HardEvent))
    slot, _ = context.call_queue(pool, QueueAction.TAKE_LOWEST)
    context.give(op, context.scalars.add(slot, aicore.FIRST_POOLED_ID))


@RULES.rule("pipe.fetch_event_id")
def lower_fetch_event_id(context: Context, op: ApiOp) -> None:
    pool = event_ids(context, op.member("event", HardEvent))
    slot, _ = context.call_queue(pool, QueueAction.PEEK_LOWEST)
    context.give(op, context.scalars.add(slot, aicore.FIRST_BORROWED_ID))


@RULES.rule("pipe.release_event_id")
def lower_release_event_id(context: Context, op: ApiOp) -> None:
    pool = event_ids(context, op.member("event", HardEvent))
    slot = context.scalars.sub(context.index(op["id"]), aicore.FIRST_POOLED_ID)
    context.call_queue(pool, QueueAction.FREE, slot)


@RULES.rule("cross_core_set_flag")
def lower_signal(context: Context, op: ApiOp) -> None:
    pipe = op.member("pipe", PipeName).pipe
    context.issue(aicore.SignalOp.of(pipe, context.index(op["flagId"]), op.number("modeId")))


@RULES.rule("cross_core_wait_flag")
def lower_await(context: Context, op: ApiOp) -> None:
    """Before a5 the wait holds all issue, whichever pipe it names."""
    pipe = op.member("pipe", PipeName).pipe if context.chip.cores_share_local_memory else Pipe.S
    context.issue(aicore.AwaitOp.of(pipe, context.index(op["flagId"]), op.number("modeId")))


@RULES.rule("sync_all_hard", "sync_all_soft")
def lower_sync_all(context: Context, op: ApiOp) -> None:
    """The soft form's counting in its workspaces is left out: only the join is modelled."""
    cores = "vector" if op.number("isAIVOnly") else "all"
    context.issue(aicore.BarrierOp.of(Pipe.ALL), aicore.SyncAllOp.of(cores))


@RULES.rule("data_sync_barrier")
def lower_data_sync_barrier(context: Context, op: ApiOp) -> None:
    context.issue(aicore.FenceOp.create())


@RULES.rule("data_cache_clean_invalid_global", "data_cache_clean_invalid_global_nodccidst")
def lower_cache_flush(context: Context, op: ApiOp) -> None:
    is_line = op.member("entireType", CacheLine) is CacheLine.SINGLE_CACHE_LINE
    line = context.view(context.tensor(op["dst"]), [1]) if is_line else None
    context.issue(aicore.FlushCacheOp.of(line))
