"""Rules for queues. Each becomes a state, addresses, and a ready and a free flag for each buffer.

The flags' ids are symbols. Real ids are only counted against the pool: following the framework's
choice of the lowest free one would make thousands of states out of three queues. On a5 the
framework uses mutexes, which order the same pipes in the same way.
"""

from typing import cast

from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import MAX_BUFFERS, Index, QueueAction
from ascendir.dialects.ascendc import ApiOp, TPosition
from ascendir.dialects.ascendc.types import BufferType
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.lowering.ascendc.context import NO_STORAGE, Context, Queue, RuleTable, Tensor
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
        # Depth 0 is the in-place form, which has no limit but its buffers.
        declared.depth.data or MAX_BUFFERS,
        source.space if destination.space is Space.GM else destination.space,
        _ready_flag(context, source, destination),
    )
    unused = (0, 0, *[NO_STORAGE] * MAX_BUFFERS)
    cell = context.builder.values[op.result] = context.declare_queue(Handle(queue, unused))
    # In a loop, it takes the place of the last trip's queue.
    close_queue(context, cell)
    context.update(cell, *unused)


@RULES.rule("to_que_bind")
def lower_to_que_bind(context: Context, op: ApiOp) -> None:
    context.builder.values[op.result] = context.builder.cell(op["queue"])


def _flag(
    context: Context,
    raises: bool,
    queue: Queue,
    pipes: tuple[Pipe, Pipe],
    slot: Index,
    when: bool | SSAValue = True,
) -> None:
    if context.runs(*pipes) and context.reaches(queue.space) and when is not False:
        first = aicore.FIRST_QUEUE_ID + MAX_BUFFERS * queue.number
        flag = aicore.SetFlagOp if raises else aicore.WaitFlagOp
        context.builder.issue_if(when, flag.of(*pipes, context.scalars.add(slot, first)))


def _queue(context: Context, op: ApiOp) -> tuple[Cell, Queue]:
    cell = context.builder.cell(op["queue"])
    return cell, cast(Queue, cell.handle.kind)


def _route(context: Context, op: ApiOp, queue: Queue) -> tuple[Pipe, Pipe]:
    if "srcUserPos" not in op.attributes:
        return queue.ready
    return _ready_flag(
        context, *(op.member(name, TPosition) for name in ("srcUserPos", "dstUserPos"))
    )


def _hand_out(context: Context, op: ApiOp, cell: Cell, slot: Index) -> None:
    queue, (_, length, *addresses) = cast(Queue, cell.handle.kind), cell.handle.parts
    target = op.get("tensor")
    # Without buffers the call itself is the fault, and no path goes on to use this address.
    address = addresses[0] if addresses[0] != NO_STORAGE else 0
    for number, other in enumerate(addresses[1:], 1):
        if other != NO_STORAGE:
            address = context.scalars.select(context.scalars.equal(slot, number), other, address)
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
    _flag(context, False, queue, queue.free, slot, is_flagged)


@RULES.rule("que_bind.enque_tensor", "que_bind.enque_tensor_pos")
def lower_enque(context: Context, op: ApiOp) -> None:
    cell, queue = _queue(context, op)
    slot, _ = context.call_queue(cell, QueueAction.PUT, _own_slot(context, op, queue))
    _flag(context, True, queue, _route(context, op, queue), slot)


@RULES.rule("que_bind.deque_tensor", "que_bind.deque_tensor_in_place", "que_bind.deque_tensor_pos")
def lower_deque(context: Context, op: ApiOp) -> None:
    cell, queue = _queue(context, op)
    slot, _ = context.call_queue(cell, QueueAction.GET)
    _hand_out(context, op, cell, slot)
    _flag(context, False, queue, _route(context, op, queue), slot)


@RULES.rule("que_bind.free_tensor")
def lower_free(context: Context, op: ApiOp) -> None:
    cell, queue = _queue(context, op)
    slot, _ = context.call_queue(cell, QueueAction.FREE, _own_slot(context, op, queue))
    _flag(context, True, queue, queue.free, slot)


def _await_free_flags(context: Context, cell: Cell) -> None:
    queue = cast(Queue, cell.handle.kind)
    for slot, address in enumerate(cell.handle.parts[2:]):
        if address != NO_STORAGE:
            _, is_flagged = context.call_queue(cell, QueueAction.SETTLE, slot)
            _flag(context, False, queue, queue.free, slot, is_flagged)


@RULES.rule("que_bind.free_all_event")
def lower_free_all_event(context: Context, op: ApiOp) -> None:
    _await_free_flags(context, context.builder.cell(op["queue"]))


def close_queue(context: Context, cell: Cell) -> None:
    _await_free_flags(context, cell)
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
