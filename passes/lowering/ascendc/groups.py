"""Rules that make cube groups and their workspace."""

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index, QueueAction
from ascendir.dialects.ascendc import ApiOp, HardEvent
from ascendir.dialects.target import Core, Pipe
from ascendir.passes.lowering.ascendc import group_limits
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.group_layout import Group, lay_out
from ascendir.passes.lowering.ascendc.group_server import Server
from ascendir.passes.lowering.ascendc.ordering import event_ids
from ascendir.passes.lowering.builder import Handle

RULES = RuleTable()


@RULES.rule("kfc_workspace")
def lower_workspace(context: Context, op: ApiOp) -> None:
    """On an AIV it holds an id of MTE3_S, with the flag up, until its scope ends."""
    event: Index = 0
    if context.core is Core.VECTOR:
        pool = event_ids(context, HardEvent.MTE3_S)
        slot, _ = context.call_queue(pool, QueueAction.TAKE_LOWEST)
        event = context.scalars.add(slot, aicore.FIRST_POOLED_ID)
        context.issue(aicore.SetFlagOp(Pipe.MTE3, Pipe.S, event))

        def destroy() -> None:
            context.issue(aicore.WaitFlagOp(Pipe.MTE3, Pipe.S, event))
            context.call_queue(pool, QueueAction.FREE, slot)

        context.builder.at_exit.append(destroy)
    context.builder.bind(op.result, Handle("workspace", (context.pointer(op["workspace"]), event)))


@RULES.rule("kfc_workspace.get")
def lower_get_workspace(context: Context, op: ApiOp) -> None:
    context.bind_pointer(op.result, context.builder.cell(op["desc"]).handle.parts[0])


@RULES.rule("kfc_workspace.update")
def lower_update_workspace(context: Context, op: ApiOp) -> None:
    _take(context, op, context.index(op["offset"]))


def _take(context: Context, op: ApiOp, length: Index) -> None:
    cell = context.builder.cell(op["desc"])
    address, event = cell.handle.parts
    context.update(cell, context.scalars.add(address, length), event)


@RULES.rule("cube_group.empty")
def lower_empty_handle(context: Context, op: ApiOp) -> None:
    context.builder.bind(op.result, Group(group_limits.held_message_bytes(context, op)).handle)


def _make(context: Context, op: ApiOp, area: Index, event: Index) -> Group:
    start, size, queues = (
        context.index(op[name]) for name in ("blockStart", "blockSize", "msgQueueSize")
    )
    group_limits.check_kernel(context, op)
    length = group_limits.held_message_bytes(context, op)
    if not group_limits.check_arguments(context, start, size, queues):
        return Group(length, area, event=event)
    group = lay_out(context, length, area, start, size, queues)._replace(event=event)
    group_limits.check_shape(context, group, start, size)
    group_limits.check_against_others(context, group, event if op.get("evtIDIn") else None)
    if context.program.options.explain:
        group_limits.explain(context, op, group)
    return group


@RULES.rule("cube_group")
def lower_constructor(context: Context, op: ApiOp) -> None:
    event = context.index(op["evtIDIn"])
    group_limits.check_event(context, event)
    group = _make(context, op, context.pointer(op["workspace"]), event)
    context.builder.bind(op.result, group.handle)


@RULES.rule("create_cube_res_group")
def lower_create(context: Context, op: ApiOp) -> None:
    server = Server(context, op)
    group = _make(context, op, *context.builder.cell(op["desc"]).handle.parts)
    _take(context, op, group.area_bytes(context))
    context.builder.bind(op.result, group.handle)
    # A group that has been reported as malformed has no queues to serve.
    if context.core is Core.CUBE and group.share != 0:
        server.run_if_member(group)
