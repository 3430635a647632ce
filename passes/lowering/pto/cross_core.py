"""The rule for flags between cores, whose ids the library's barriers and queues use too."""

from ascendir.dialects import aicore, pto
from ascendir.dialects.aicore import Index
from ascendir.dialects.aicore.signal_rules import ALL_OF_A_KIND, CUBE_AND_VECTORS, PAIRWISE
from ascendir.dialects.target import Pipe
from ascendir.passes.lowering.pto.context import Context, RuleTable
from ascendir.passes.lowering.pto.ordering import pipe_of
from ascendir.passes.lowering.pto.queue_setup import barrier_counters, queue_counters
from ascendir.passes.lowering.signals import Reserved, check_signal

RULES = RuleTable()


def _mode(context: Context, op: pto.CrossCoreFlagOp) -> int:
    if isinstance(op, pto.SetCrossBlockOp | pto.WaitCrossBlockOp):
        return ALL_OF_A_KIND
    if isinstance(op, pto.SetIntraBlockOp | pto.WaitIntraBlockOp):
        return PAIRWISE if context.chip.cores_share_local_memory else CUBE_AND_VECTORS
    return CUBE_AND_VECTORS if op.ffts_mode is None else op.ffts_mode.value.data


def _reserved(context: Context) -> Reserved:
    reserved = barrier_counters(context)
    for op in context.program_ops:
        if isinstance(op, pto.InitializeQueueOp):
            reserved |= dict.fromkeys(queue_counters(context, op), "a queue")
    return reserved


@RULES.rule(pto.CrossCoreFlagOp)
def lower_cross_core_flag(context: Context, op: pto.CrossCoreFlagOp) -> None:
    """PTOAS drops the pipe of any wait but A5's pairwise one, so the others hold all issue."""
    builder, chip, core = context.builder, context.chip, context.program.core
    flag_id: Index = (
        builder.index(op.operands[0]) if op.event_id is None else op.event_id.value.data
    )
    mode, pipe = _mode(context, op), pipe_of(context, op.pipe)
    sets = isinstance(op, pto.SyncSetOp | pto.SetCrossBlockOp | pto.SetIntraBlockOp)
    if not sets and mode != PAIRWISE:
        pipe = Pipe.S
    reserved = _reserved(context)
    if check_signal(builder, chip, core, pipe, flag_id, mode, sets=sets, reserved=reserved):
        builder.issue((aicore.SignalOp if sets else aicore.AwaitOp)(pipe, flag_id, mode))
