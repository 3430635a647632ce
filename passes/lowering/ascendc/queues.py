"""Rules for queues. Each becomes a state, addresses, and a ready and a free flag for each buffer.

The flags' ids are symbols. Real ids are only counted against the pool: following the framework's
choice of the lowest free one would make thousands of states out of three queues. Only a queue of
depth 0 keeps its ids, and one on a5's vector cores has mutexes in place of flags.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import MAX_BUFFERS, Index, QueueAction, QueueState
from ascendir.dialects.ascendc import ApiOp, HardEvent, TPosition
from ascendir.dialects.ascendc.types import BufferType
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc import held_flags, mutexes
from ascendir.passes.lowering.ascendc.context import (
    NO_QUEUE,
    NO_STORAGE,
    Context,
    Queue,
    RuleTable,
    Tensor,
)
from ascendir.passes.lowering.ascendc.ordering import event_ids
from ascendir.passes.lowering.ascendc.tensors import element_of
from ascendir.passes.lowering.builder import Cell, Handle

RULES = RuleTable()

_ROUTES: dict[TPosition, tuple[TPosition, TPosition]] = {
    **{
        p: (TPosition.GM, p)
        for p in (TPosition.VECIN, TPosition.A1, TPosition.B1, TPosition.C1, TPosition.TSCM)
    },
    **{
        p: (TPosition.A1, p)
        for p in (TPosition.A2, TPosition.B2, TPosition.C2, TPosition.C2PIPE2GM)
    },
    TPosition.VECCALC: (TPosition.VECCALC, TPosition.VECCALC),
    TPosition.VECOUT: (TPosition.VECOUT, TPosition.GM),
    TPosition.CO1: (TPosition.CO1, TPosition.GM),
}
"""The two positions of the `TQueBind` that a `TQue` is."""

_READY = {
    (Space.GM, Space.UB): (Pipe.MTE2, Pipe.V),
    (Space.UB, Space.GM): (Pipe.V, Pipe.MTE3),
    (Space.UB, Space.UB): (Pipe.MTE2, Pipe.MTE3),
    (Space.GM, Space.L1): (Pipe.MTE2, Pipe.MTE1),
    (Space.UB, Space.L1): (Pipe.MTE3, Pipe.MTE1),
    (Space.L1, Space.FIXPIPE): (Pipe.MTE1, Pipe.FIX),
    (Space.L0C, Space.GM): (Pipe.M, Pipe.FIX),
    **{(Space.L1, space): (Pipe.MTE1, Pipe.M) for space in (Space.L0A, Space.L0B, Space.BIAS)},
    **{(Space.GM, space): (Pipe.MTE2, Pipe.M) for space in (Space.L0A, Space.L0B)},
}
NO_TAG = -1
OF_A_PIPE = 0
"""The owner of a queue whose buffers come from no `TBufPool`."""
_USER_POSITIONS = (TPosition.GM, TPosition.VECIN, TPosition.VECOUT, TPosition.VECCALC)


def _ready_flag(context: Context, source: TPosition, destination: TPosition) -> tuple[Pipe, Pipe]:
    if (ready := _READY.get((source.space, destination.space))) is None:
        problem = f"no queue leads from {source.name} to {destination.name}"
        raise context.builder.unsupported(
            problem, "use VECIN, VECOUT or a cube position, or a TBuf"
        )
    return ready


@RULES.rule("queue", "que_bind")
def lower_queue(context: Context, op: ApiOp) -> None:
    declared = cast(BufferType, op.result.type)
    first, last = declared.positions[0], declared.positions[-1]
    source, destination = (
        (first, last) if len(declared.positions) == 2 else _ROUTES.get(first, (first, first))
    )
    queue = Queue(
        len(context.queues),
        f"the queue {op.result.name_hint}" if op.result.name_hint else f"a {first.name} queue",
        declared.depth.data,
        source.space if destination.space is Space.GM else destination.space,
        _ready_flag(context, source, destination),
    )
    unused = (0, 0, *[NO_STORAGE] * MAX_BUFFERS)
    cell = context.builder.values[op.result] = context.declare_queue(Handle(queue, unused))
    # In a loop, it takes the place of the last iteration's queue.
    await_free_flags(context, cell)
    close_queue(context, cell)
    context.update(cell, *unused)


@RULES.rule("to_que_bind")
def lower_to_que_bind(context: Context, op: ApiOp) -> None:
    context.builder.values[op.result] = context.builder.cell(op["queue"])


def _has_mutexes(context: Context, queue: Queue) -> bool:
    return mutexes.are_used(context) and queue.space is Space.UB


def _kept_ids(context: Context, queue: Queue, pipes: tuple[Pipe, Pipe] | None) -> Cell:
    """For each buffer: its flag's id between two pipes, or else its mutex."""
    return context.state(("kept ids", queue.number, pipes), *[0] * MAX_BUFFERS)


def _keep(context: Context, cell: Cell, ids: Sequence[Index]) -> None:
    context.update(cell, *ids, *[ids[0]] * (MAX_BUFFERS - len(ids)))


def _pick(context: Context, slot: Index, choices: Sequence[Index]) -> Index:
    chosen, scalars = choices[0], context.scalars
    for number, other in enumerate(choices[1:], 1):
        if other not in (NO_STORAGE, choices[0]):
            chosen = scalars.select(scalars.equal(slot, number), other, chosen)
    return chosen


def _signal(
    context: Context,
    raises: bool,
    queue: Queue,
    pipes: tuple[Pipe, Pipe],
    slot: Index,
    when: bool | SSAValue = True,
) -> None:
    """One side of a buffer's handover from the first pipe to the second."""
    if not (context.runs(*pipes) and context.reaches(queue.space)):
        return
    if _has_mutexes(context, queue):
        mutex = _pick(context, slot, _kept_ids(context, queue, None).handle.parts)
        if raises:
            return mutexes.signal(context, pipes[0], mutex)
        # It waits on the first use too, for the queue that had this mutex before a Reset.
        return mutexes.wait(context, pipes[1], mutex)
    if when is False:
        return
    if queue.depth == 0:
        flag_id = _pick(context, slot, _kept_ids(context, queue, pipes).handle.parts)
    else:
        flag_id = context.scalars.add(slot, aicore.FIRST_QUEUE_ID + MAX_BUFFERS * queue.number)
    if raises:
        held_flags.check_draw(context, pipes)
    flag = aicore.SetFlagOp if raises else aicore.WaitFlagOp
    context.builder.issue_if(when, flag(*pipes, flag_id))


def open_queue(context: Context, cell: Cell, length: Index, addresses: Sequence[Index]) -> None:
    queue, count = cast(Queue, cell.handle.kind), len(addresses)
    state = QueueState(count)
    if count and mutexes.are_used(context):
        # A vector core spends them on the cube's queues too.
        _keep(context, _kept_ids(context, queue, None), mutexes.take(context, count))
    elif count and queue.depth == 0 and context.runs(*queue.ready):
        for pipes in (queue.ready, queue.free):
            pool = event_ids(context, HardEvent["_".join(pipes)])
            slots = [context.call_queue(pool, QueueAction.TAKE_LOWEST)[0] for _ in range(count)]
            ids = [context.scalars.add(slot, aicore.FIRST_POOLED_ID) for slot in slots]
            _keep(context, _kept_ids(context, queue, pipes), ids)
        for slot in range(count):
            _signal(context, True, queue, queue.free, slot)
        state = state._replace(flagged=(1 << count) - 1)
    context.update(cell, state.encode(), length, *addresses, *[NO_STORAGE] * (MAX_BUFFERS - count))


def open_queue_of_any_size(
    context: Context,
    cell: Cell,
    length: Index,
    addresses: Sequence[Index],
    count: Index,
    least: int,
) -> None:
    """Each count from `least` to the number of addresses becomes a path of the checker's."""
    scalars = context.scalars
    if cast(Queue, cell.handle.kind).depth == 0 or mutexes.are_used(context):
        problem = "the number of this queue's buffers must be known"
        raise context.builder.unsupported(problem, "make it a constant, or give it with --arg")
    state: Index = QueueState(least).encode()
    for each in range(least + 1, len(addresses) + 1):
        state = scalars.select(scalars.at_least(count, each), QueueState(each).encode(), state)
    context.update(cell, state, length, *addresses, *[NO_STORAGE] * (MAX_BUFFERS - len(addresses)))
    # The paths part here, while the checker still knows which queues have the same count.
    context.call_queue(cell, QueueAction.COUNT)


def owner_of(context: Context, cell: Cell) -> Cell:
    """The number of the `TBufPool` that a queue's buffers come from."""
    return context.state(("owner", cast(Queue, cell.handle.kind).number), OF_A_PIPE)


def end_queues(context: Context, owner: int | None) -> None:
    """Waits for the free flags of one owner's queues, or of all, and takes their buffers away."""
    scalars = context.scalars
    for cell in context.queues:
        is_own = owner is None or scalars.equal(owner_of(context, cell).handle.parts[0], owner)
        if is_own is not False:
            state, *rest = cell.handle.parts
            context.update(cell, scalars.select(is_own, state, 0), *rest)
            await_free_flags(context, cell)
            close_queue(context, cell)
            context.update(cell, scalars.select(is_own, cell.handle.parts[0], state), *rest)


def _queue(context: Context, op: ApiOp) -> tuple[Cell, Queue]:
    cell = context.builder.cell(op["queue"])
    queue, mnemonic = cast(Queue, cell.handle.kind), op.ROW.mnemonic
    is_in_place = mnemonic.endswith("_in_place")
    if not mnemonic.endswith(("enque_tensor", "free_tensor")) and is_in_place != (queue.depth == 0):
        problem = f"does not exist in this form for {queue.name}, whose depth is {queue.depth}"
        hint = "a queue of depth 0, and no other, has its tensor passed to AllocTensor and DeQue"
        context.fail(Code.QUEUE, problem, hint)
    return cell, queue


def _pipe_at(position: TPosition, other: TPosition) -> Pipe:
    """The pipe that takes a mutex for one end of a route."""
    if position is TPosition.GM:
        return Pipe.MTE2 if other is TPosition.VECIN else Pipe.MTE3
    if position is TPosition.VECCALC or other is TPosition.GM:
        return Pipe.V
    return Pipe.MTE2 if position is TPosition.VECIN else Pipe.MTE3


def _route(context: Context, op: ApiOp, queue: Queue) -> tuple[Pipe, Pipe]:
    if "srcUserPos" not in op.attributes:
        return queue.ready
    source, destination = (op.member(name, TPosition) for name in ("srcUserPos", "dstUserPos"))
    if source not in _USER_POSITIONS or destination not in _USER_POSITIONS:
        problem = f"cannot name the route from {source.name} to {destination.name}"
        context.fail(Code.BAD_OPERAND, problem, "name GM, VECIN, VECOUT or VECCALC")
        return queue.ready
    flag = _ready_flag(context, source, destination)
    if _has_mutexes(context, queue):
        return _pipe_at(source, destination), _pipe_at(destination, source)
    return flag


def _hand_out(context: Context, op: ApiOp, cell: Cell, slot: Index) -> None:
    queue, (_, length, *addresses) = cast(Queue, cell.handle.kind), cell.handle.parts
    target = op.get("tensor")
    # Without buffers the call itself is the fault, and no path goes on to use this address.
    address = _pick(context, slot, addresses) if addresses[0] != NO_STORAGE else 0
    tensor = Tensor(
        queue.space, element_of(target or op.result), address, length, length, queue.number, slot
    )
    if target:
        context.builder.assign(context.builder.cell(target), tensor.handle)
    else:
        context.builder.bind(op.result, tensor.handle)


def _own_slot(context: Context, op: ApiOp, queue: Queue) -> Index:
    return context.slot_in(queue, context.tensor(op["tensor"]))


@RULES.rule("que_bind.alloc_tensor", "que_bind.alloc_tensor_in_place")
def lower_alloc_tensor(context: Context, op: ApiOp) -> None:
    cell, queue = _queue(context, op)
    slot, is_flagged = context.call_queue(cell, QueueAction.TAKE)
    _hand_out(context, op, cell, slot)
    _signal(context, False, queue, queue.free, slot, is_flagged)


@RULES.rule("que_bind.enque_tensor", "que_bind.enque_tensor_pos")
def lower_enque(context: Context, op: ApiOp) -> None:
    cell, queue = _queue(context, op)
    slot, _ = context.call_queue(cell, QueueAction.PUT, _own_slot(context, op, queue))
    _signal(context, True, queue, _route(context, op, queue), slot)


@RULES.rule("que_bind.deque_tensor", "que_bind.deque_tensor_pos")
def lower_deque(context: Context, op: ApiOp) -> None:
    cell, queue = _queue(context, op)
    slot, _ = context.call_queue(cell, QueueAction.GET)
    _hand_out(context, op, cell, slot)
    _signal(context, False, queue, _route(context, op, queue), slot)


@RULES.rule("que_bind.deque_tensor_in_place")
def lower_deque_in_place(context: Context, op: ApiOp) -> None:
    """Such a queue keeps no order: the call waits for the tensor that it is given."""
    cell, queue = _queue(context, op)
    slot, _ = context.call_queue(cell, QueueAction.GET_GIVEN, _own_slot(context, op, queue))
    _signal(context, False, queue, queue.ready, slot)


@RULES.rule("que_bind.free_tensor")
def lower_free(context: Context, op: ApiOp) -> None:
    cell, queue = _queue(context, op)
    slot, _ = context.call_queue(cell, QueueAction.FREE, _own_slot(context, op, queue))
    _signal(context, True, queue, queue.free, slot)


def await_free_flags(context: Context, cell: Cell) -> None:
    """With mutexes there are none, and nothing is ordered."""
    queue = cast(Queue, cell.handle.kind)
    for slot, address in enumerate(cell.handle.parts[2:]):
        if address != NO_STORAGE and not _has_mutexes(context, queue):
            _, is_flagged = context.call_queue(cell, QueueAction.SETTLE, slot)
            _signal(context, False, queue, queue.free, slot, is_flagged)


@RULES.rule("que_bind.free_all_event")
def lower_free_all_event(context: Context, op: ApiOp) -> None:
    await_free_flags(context, _queue(context, op)[0])


def close_queue(context: Context, cell: Cell) -> None:
    if _has_mutexes(context, cast(Queue, cell.handle.kind)):
        context.call_queue(cell, QueueAction.FORGET_QUEUED)
    context.call_queue(cell, QueueAction.CLOSE)


@RULES.rule(
    "que_bind.get_tensor_count_in_que",
    "que_bind.has_idle_buffer",
    "que_bind.has_tensor_in_que",
    "que_bind.vacant_in_que",
)
def lower_query(context: Context, op: ApiOp) -> None:
    (cell, queue), scalars = _queue(context, op), context.scalars
    count, has_idle = context.call_queue(cell, QueueAction.COUNT)
    answers = {
        "GetTensorCountInQue": lambda: count,
        "HasIdleBuffer": lambda: scalars.select(has_idle, 1, 0),
        "HasTensorInQue": lambda: scalars.select(scalars.at_least(count, 1), 1, 0),
        "VacantInQue": lambda: scalars.select(scalars.at_least(count, queue.depth), 0, 1),
    }
    context.give(op, answers[op.ROW.cxx_name]())


@RULES.rule("local_tensor.set_user_tag", "local_tensor.get_user_tag")
def lower_user_tag(context: Context, op: ApiOp) -> None:
    tensor, scalars = context.tensor(op["tensor"]), context.scalars
    if not isinstance(tensor.queue, int) or tensor.queue == NO_QUEUE:
        problem = "a tag is modelled only on a tensor of one known queue"
        raise context.builder.unsupported(problem, "keep it in a variable")
    tags = user_tags(context, tensor.queue)
    old = tags.handle.parts
    if tag := op.get("tag"):
        here = (scalars.equal(tensor.slot, slot) for slot in range(MAX_BUFFERS))
        context.update(tags, *map(scalars.select, here, [context.index(tag)] * MAX_BUFFERS, old))
        return
    chosen = old[0]
    for slot, each in enumerate(old[1:], 1):
        chosen = scalars.select(scalars.equal(tensor.slot, slot), each, chosen)
    context.give(op, chosen)


def user_tags(context: Context, queue: int) -> Cell:
    return context.state(("user tags", queue), *[NO_TAG] * MAX_BUFFERS)
