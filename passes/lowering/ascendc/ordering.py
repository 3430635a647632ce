"""Rules for flags, event ids, barriers and the scalar cache."""

from xdsl.dialects import arith

from ascendir.dialects import aicore
from ascendir.dialects.aicore import MAX_BUFFERS, QueueAction, QueueState
from ascendir.dialects.ascendc import ApiOp, CacheLine, HardEvent, PipeName
from ascendir.dialects.ascendc.sync import DROPPED_FLAGS, DcciDst
from ascendir.dialects.target import EVENT_IDS, Core, Pipe, Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc import held_flags
from ascendir.passes.lowering.ascendc.context import Context, Queue, RuleTable
from ascendir.passes.lowering.ascendc.cross_core import warn_of_missing_pipe
from ascendir.passes.lowering.ascendc.kernel_types import declared_type, served_matmuls
from ascendir.passes.lowering.builder import Cell
from ascendir.passes.rule_findings import EVENT_IDS_OF

RULES = RuleTable()

AUTHORS_IDS = 6
"""Id 6 is reserved, and 7 is the compiler's."""


def _is_dropped(context: Context, event: str, *pipes: Pipe) -> bool:
    """Whether this core does without a flag of a pipe that it lacks."""
    missing = [pipe for pipe in pipes if pipe not in context.chip.pipes[context.core]]
    if not missing or not any({*pipes} <= {*each} for each in context.chip.pipes.values()):
        return False
    if context.chip.is_like_a5 or event in DROPPED_FLAGS[context.core]:
        # Without a type, a cube core's flag may be all that tells the kernel's kind.
        return (
            context.is_mixed
            or context.core is Core.CUBE
            or bool(declared_type(context.program.kernel))
        )
    if context.is_mixed:
        warn_of_missing_pipe(context, missing[0])
    return context.is_mixed


@RULES.rule("set_flag", "wait_flag")
def lower_flag(context: Context, op: ApiOp) -> None:
    event = op.member("event", HardEvent)
    source, destination = event.pipes
    if _is_dropped(context, event.name, source, destination):
        return
    raises, flag_id = op.ROW.mnemonic == "set_flag", context.index(op["id"])
    if source is destination:
        # Within one pipe, the library's set is a barrier and its wait is nothing.
        return context.issue(aicore.BarrierOp(source)) if raises else None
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
    if raises and event is HardEvent.MTE3_S and context.core is Core.VECTOR and flag_id == 0:
        problem = "sets id 0 of MTE3->S, which the client of REGIST_MATMUL_OBJ keeps up"
        hint = "take an id with FetchEventID or AllocEventID"
        context.require(served_matmuls(context), 0, Code.FLAG_ID, problem, hint, warns=True)
    flag_id = held_flags.as_pooled(context, (source, destination), flag_id)
    context.issue((aicore.SetFlagOp if raises else aicore.WaitFlagOp)(source, destination, flag_id))


@RULES.rule("pipe_barrier")
def lower_barrier(context: Context, op: ApiOp) -> None:
    pipe = op.member("pipe", PipeName).pipe
    if context.core is Core.CUBE and pipe is Pipe.V:
        return
    if context.core is Core.CUBE and pipe is Pipe.MTE3 and context.chip.is_like_a5:
        return
    if not context.runs(pipe):
        return warn_of_missing_pipe(context, pipe)
    context.issue(aicore.BarrierOp(pipe))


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


@RULES.rule("data_sync_barrier")
def lower_data_sync_barrier(context: Context, op: ApiOp) -> None:
    context.issue(aicore.FenceOp.create())


@RULES.rule("data_cache_clean_invalid_global", "data_cache_clean_invalid_global_nodccidst")
def lower_cache_flush(context: Context, op: ApiOp) -> None:
    kind = op.number("dcciDst", DcciDst.CACHELINE_OUT)
    if kind == DcciDst.CACHELINE_UB:
        problem, hint = "is for UB, and cleans no line of GM", "pass DcciDst::CACHELINE_OUT"
        return context.fail(Code.BAD_OPERAND, problem, hint, warns=True)
    if kind == DcciDst.CACHELINE_ATOMIC and not context.chip.is_like_a5:
        problem = f"asks for CACHELINE_ATOMIC, which {context.chip.name} does not support"
        context.fail(Code.BAD_OPERAND, problem, "pass DcciDst::CACHELINE_OUT")
    is_line = op.member("entireType", CacheLine) is CacheLine.SINGLE_CACHE_LINE
    line = context.view(context.tensor(op["dst"]), [1]) if is_line else None
    context.issue(aicore.FlushCacheOp(line))
