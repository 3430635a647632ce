"""Rules for the calls on a cube group's handle. Each does nothing on the other kind of core."""

from xdsl.dialects.builtin import i8, i64
from xdsl.ir import Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import HangWording, Index, Until
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.groups import CubeMsgState, PipeMode
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import NO_STORAGE, Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.group_layout import SLOTS, Group, quotient
from ascendir.passes.lowering.ascendc.group_limits import MESSAGE_ALIGNMENT, demand
from ascendir.passes.lowering.builder import INDEX

RULES = RuleTable()

_FOR_THE_AIC = HangWording(
    "FreeMessage on a message of queue {number}",
    taken="the callback was given that message and has not freed it",
    unclaimed="no AIC serves the queue; make the group with CreateCubeResGroup, and launch "
    "enough blocks for its AICs",
    abandoned="its AIC, {partner}, has ended",
)
_FOR_AN_AIV = HangWording(
    "a message on queue {number}",
    taken="the callback did not call FreeMessage on the one in that slot, which a device would "
    "serve again and again",
    unclaimed="no AIV has bound the queue with AssignQueue",
    abandoned="its AIV, {partner}, has ended without SetQuit",
)


def _byte(context: Context, address: Index) -> SSAValue:
    return context.view(Tensor(Space.GM, i8, address), [1])


def _client_key(context: Context, group: Group, column: Index) -> Index:
    """Keys are addresses, so that those of two groups differ."""
    return context.scalars.add(group.address(context, 0, column), 1)


def _server_key(context: Context, group: Group) -> Index:
    return group.address(context, 0, 0)


def _claim(context: Context, key: Index, number: Index, problem: str, hint: str) -> None:
    operands = context.scalars.value(key, i64), context.scalars.value(number, INDEX)
    code = Code.CUBE_GROUP.value
    context.builder.emit(aicore.ClaimOp(*operands, code, problem, f"to fix it, {hint}"))


def claim_table(context: Context, group: Group) -> None:
    problem = "serves queue {number} at an address where {partner} serves another group's"
    key, first = _server_key(context, group), group.queue(context, 0)
    _claim(context, key, first, problem, "make both groups from one KfcWorkspace")


def watch(
    context: Context, group: Group, until: Until, message: Index, state: Index, column: Index
) -> aicore.WatchOp:
    """The op, not yet placed, that waits for the other side to change a message's state."""
    scalars, is_client = context.scalars, context.core is Core.VECTOR
    partner = _server_key(context, group) if is_client else _client_key(context, group, column)
    return aicore.WatchOp(
        until,
        _byte(context, message),
        scalars.value(state, INDEX),
        scalars.value(partner, i64),
        scalars.value(group.queue(context, column), INDEX),
        _FOR_THE_AIC if is_client else _FOR_AN_AIV,
    )


def _group(context: Context, op: ApiOp) -> Group:
    group = Group.of(context.builder.cell(op["group"]).handle)
    if group.area == NO_STORAGE:
        hint = "assign it the result of CreateCubeResGroup first"
        demand(context, 1, 0, "is called on a handle that stands for no group", hint)
        return group._replace(area=0)
    return group


def _update(context: Context, op: ApiOp, group: Group) -> None:
    context.builder.assign(context.builder.cell(op["group"]), group.handle)


def _head(context: Context, group: Group) -> Index:
    """What offsets count from."""
    return group.address(context, 0, group.column if context.core is Core.VECTOR else 0)


def _offset(context: Context, op: ApiOp, group: Group) -> Index:
    distance = context.scalars.sub(context.pointer(op["msg"]), _head(context, group))
    return quotient(context, distance, group.message_bytes)


def _set_state(context: Context, message: Index, state: CubeMsgState) -> list[Operation]:
    view = _byte(context, message)
    store = aicore.StoreOp(context.scalars.value(int(state), i8), view)
    return [store, aicore.FlushCacheOp(view), aicore.PublishOp(Pipe.S, view)]


def _is_by_dma(context: Context, op: ApiOp) -> bool:
    if op.number("pipeMode") not in list(PipeMode):
        raise context.builder.unsupported("this is no PipeMode", "use 0 (scalar) or 1 (MTE3)")
    return op.member("pipeMode", PipeMode) is PipeMode.MTE3_MODE


@RULES.rule("cube_group.assign_queue")
def lower_assign_queue(context: Context, op: ApiOp) -> None:
    if context.core is not Core.VECTOR:
        return
    scalars, group, queue = context.scalars, _group(context, op), context.index(op["queueId"])
    hint = "pass a number from 0 to msgQueueSize - 1"
    demand(context, 0, queue, "binds queue {limit}", hint)
    if group.queues != 0:
        problem = "binds queue {value}, and the group's last is {limit}"
        demand(context, queue, scalars.sub(group.queues, 1), problem, hint)
    table = quotient(context, queue, group.share)
    group = group._replace(table=table, column=scalars.sub(queue, scalars.mul(table, group.share)))
    _update(context, op, group)
    problem = "binds queue {number}, which {partner} has bound too"
    key = _client_key(context, group, group.column)
    _claim(context, key, queue, problem, "give each AIV a queue of its own")


@RULES.rule("cube_group.alloc_message")
def lower_alloc_message(context: Context, op: ApiOp) -> None:
    group = _group(context, op)
    message = group.address(context, group.row, group.column)
    context.bind_pointer(op.result, message)
    if context.core is Core.VECTOR:
        if _is_by_dma(context, op):
            context.issue(aicore.WaitFlagOp(Pipe.MTE3, Pipe.S, group.event))
        free = int(CubeMsgState.FREE)
        context.issue(watch(context, group, Until.EQUAL, message, free, group.column))
        row = context.scalars.rem(context.scalars.add(group.row, 1), SLOTS)
        _update(context, op, group._replace(row=row))


@RULES.rule("cube_group.post_message")
def lower_post_message(context: Context, op: ApiOp) -> None:
    """In MTE3 mode the bytes do not pass through UB here, but arrive when they would."""
    group, message = _group(context, op), context.pointer(op["msg"])
    context.give(op, _offset(context, op, group))
    if context.core is not Core.VECTOR:
        return
    starts = range(0, group.message_bytes, MESSAGE_ALIGNMENT)
    lines = [_byte(context, context.scalars.add(message, start)) for start in starts]
    context.issue(*map(aicore.FlushCacheOp, reversed(lines)))
    if _is_by_dma(context, op):
        context.issue(
            *context.handshake(Pipe.S, Pipe.MTE3),
            aicore.BarrierOp(Pipe.MTE3),
            aicore.PublishOp(Pipe.MTE3, _byte(context, message)),
            aicore.SetFlagOp(Pipe.MTE3, Pipe.S, group.event),
        )
    else:
        context.issue(aicore.PublishOp(Pipe.S, _byte(context, message)))


@RULES.rule("cube_group.post_fake_msg")
def lower_post_fake(context: Context, op: ApiOp) -> None:
    context.give(op, _offset(context, op, _group(context, op)))
    if context.core is Core.VECTOR:
        context.issue(*_set_state(context, context.pointer(op["msg"]), CubeMsgState.FAKE))


@RULES.rule("cube_group.set_quit")
def lower_set_quit(context: Context, op: ApiOp) -> None:
    if context.core is Core.VECTOR:
        group, message = _group(context, op), context.pointer(op["msg"])
        aiv_id = _byte(context, context.scalars.add(message, 1))
        store = aicore.StoreOp(context.scalars.value(group.column, i8), aiv_id)
        context.issue(store, *_set_state(context, message, CubeMsgState.QUIT))


@RULES.rule("cube_group.wait")
def lower_wait(context: Context, op: ApiOp) -> None:
    if context.core is not Core.VECTOR:
        return context.give(op, 1)
    scalars, group, free = context.scalars, _group(context, op), int(CubeMsgState.FREE)
    distance = scalars.mul(context.index(op["offset"]), group.message_bytes)
    message = scalars.add(_head(context, group), distance)
    until = Until.EQUAL if op.number("sync", 1) else Until.TEST
    state = context.builder.emit(watch(context, group, until, message, free, group.column)).result
    is_free = until is Until.EQUAL or scalars.equal(state, free)
    context.give(op, scalars.select(is_free, 1, 0))


@RULES.rule("cube_group.free_message")
def lower_free_message(context: Context, op: ApiOp) -> None:
    scalars, group, message = context.scalars, _group(context, op), context.pointer(op["msg"])
    offset = _offset(context, op, group)
    context.give(op, offset)
    if context.core is not Core.CUBE:
        return
    if state := op.get("waitState"):
        row = quotient(context, offset, group.share)
        column = scalars.sub(offset, scalars.mul(row, group.share))
        context.issue(watch(context, group, Until.EQUAL, message, context.index(state), column))
    context.issue(*_set_state(context, message, CubeMsgState.FREE))


@RULES.rule("cube_group.set_skip_msg")
def lower_set_skip(context: Context, op: ApiOp) -> None:
    if context.core is Core.CUBE:
        scalars, group = context.scalars, _group(context, op)
        count = context.index(op["skipCnt"])
        left = scalars.sub(scalars.sub(group.columns(context), group.column), 1)
        problem = "skips {value} queues, and this AIC has {limit} after the current one"
        demand(context, count, left, problem, "merge only the messages of one AIC's queues")
        _update(context, op, group._replace(column=scalars.add(group.column, count)))
