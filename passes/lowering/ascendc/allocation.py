"""Rules that hand local memory out: `TPipe`, `TBuf` and `LocalMemAllocator`."""

from typing import cast

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute

from ascendir.dialects import aicore
from ascendir.dialects.aicore import MAX_BUFFERS, Index, QueueAction, QueueState
from ascendir.dialects.ascendc import ApiOp, HardEvent, Hardware
from ascendir.dialects.ascendc.types import AllocatorType, TBufType
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import (
    BLOCK_BYTES,
    NO_STORAGE,
    Context,
    Queue,
    RuleTable,
    Tensor,
)
from ascendir.passes.lowering.ascendc.group_limits import check_buffer
from ascendir.passes.lowering.ascendc.ordering import event_ids
from ascendir.passes.lowering.ascendc.queues import close_queue
from ascendir.passes.lowering.ascendc.tensors import element_of, static_tensor
from ascendir.passes.lowering.builder import Cell, Handle

RULES = RuleTable()

_SPACES = (Space.UB, Space.L1, Space.L0A, Space.L0B, Space.L0C, Space.BIAS, Space.FIXPIPE)
_MESSAGE_BYTES = 128
"""Before a5, a message to the cube core is built in the last bytes of UB."""
_OPEN, _DESTROYED = Handle("pipe", (1,)), Handle("pipe", (0,))


def used_bytes(context: Context, space: Space) -> Cell:
    """How much of a memory the pipe has handed out."""
    return context.state(("used", space), 0)


def free_ub(context: Context, element: Attribute) -> Tensor:
    """What `PopStackBuffer` gives: the UB above the pipe's buffers. Its room may be 0 or less."""
    (used,) = used_bytes(context, Space.UB).handle.parts
    end = context.chip.memories[Space.UB].usable - _MESSAGE_BYTES * (not context.chip.is_like_a5)
    room = context.scalars.sub(end, used)
    return Tensor(Space.UB, element, _apart(context, used), room, room)


def _apart(context: Context, address: Index) -> Index:
    if isinstance(address, int):
        return address
    operand = context.scalars.value(address, i64)
    return context.builder.shared(
        ("free", operand, context.generation),
        lambda: aicore.AllocateOp.of(operand, context.generation),
    )


def _take(context: Context, space: Space, length: Index) -> Index:
    """The address of the next `length` bytes of a memory."""
    cell = used_bytes(context, space)
    (address,) = cell.handle.parts
    context.update(cell, context.scalars.add(address, length))
    if isinstance(address, int) and isinstance(length, int):
        return address
    operand = context.scalars.value(address, i64)
    return context.builder.emit(aicore.AllocateOp.of(operand, context.generation)).result


def _require_fit(context: Context, space: Space, used: Index) -> None:
    if context.reaches(space):
        problem = f"brings the buffers in {space.upper()} to {{value}} bytes, of {{limit}}"
        size = context.chip.memories[space].usable
        context.require(used, size, Code.MEMORY_OVERFLOW, problem, "use fewer or shorter buffers")
        check_buffer(context, space, used)


def _length(context: Context, op: ApiOp, space: Space) -> Index:
    if space not in _SPACES:
        raise context.builder.unsupported("this position has no local memory", "choose another")
    return context.scalars.round_up(context.index(op["length"]), BLOCK_BYTES)


def _rewind(context: Context) -> None:
    for cell in context.queues:
        close_queue(context, cell)
    context.generation += 1
    for space in _SPACES:
        context.update(used_bytes(context, space), 0)


def _take_ids_back(context: Context) -> None:
    for event in HardEvent:
        context.call_queue(event_ids(context, event), QueueAction.RESET)


def _destroy(context: Context, pipe: Cell) -> None:
    if pipe.handle != _DESTROYED:
        _rewind(context)
        context.builder.issue(aicore.BarrierOp.of(Pipe.ALL))
        context.builder.assign(pipe, _DESTROYED)


@RULES.rule("pipe")
def lower_pipe(context: Context, op: ApiOp) -> None:
    _take_ids_back(context)
    context.builder.bind(op.result, _OPEN)
    pipe = context.builder.cell(op.result)
    context.builder.at_exit.append(lambda: _destroy(context, pipe))


@RULES.rule("pipe.destroy")
def lower_destroy(context: Context, op: ApiOp) -> None:
    _destroy(context, context.builder.cell(op["pipe"]))


@RULES.rule("pipe.reset", "pipe.init")
def lower_reset(context: Context, op: ApiOp) -> None:
    _rewind(context)
    _take_ids_back(context)
    context.builder.assign(context.builder.cell(op["pipe"]), _OPEN)


@RULES.rule("pipe.init_queue")
def lower_init_queue(context: Context, op: ApiOp) -> None:
    cell, count = context.builder.cell(op["queue"]), context.index(op["num"])
    queue = cast(Queue, cell.handle.kind)
    if not isinstance(count, int):
        problem = "the number of a queue's buffers must be known"
        raise context.builder.unsupported(problem, "make it a constant, or give it with --arg")
    problem = f"gives {queue.name} {{value}} buffers, and there are event ids for {{limit}}"
    context.require(count, MAX_BUFFERS, Code.FLAG_ID, problem, "use fewer buffers")
    count, length = max(0, min(count, MAX_BUFFERS)), _length(context, op, queue.space)
    addresses = [_take(context, queue.space, length) for _ in range(count)]
    _require_fit(context, queue.space, used_bytes(context, queue.space).handle.parts[0])
    unused = [NO_STORAGE] * (MAX_BUFFERS - count)
    context.update(cell, QueueState(count).encode(), length, *addresses, *unused)


@RULES.rule("tbuf")
def lower_tbuf(context: Context, op: ApiOp) -> None:
    space = cast(TBufType, op.result.type).positions[0].space
    context.builder.bind(op.result, Handle(space, (NO_STORAGE, 0)))


@RULES.rule("pipe.init_buffer")
def lower_init_buffer(context: Context, op: ApiOp) -> None:
    cell = context.builder.cell(op["buffer"])
    space = cast(Space, cell.handle.kind)
    length = _length(context, op, space)
    context.update(cell, _take(context, space, length), length)
    _require_fit(context, space, used_bytes(context, space).handle.parts[0])


@RULES.rule("tbuf.get_tensor", "tbuf.get_with_offset")
def lower_get(context: Context, op: ApiOp) -> None:
    """A length sets the size that the tensor reports. What bounds its accesses is the buffer."""
    space, (address, length) = context.builder.cell(op["buffer"]).handle
    tensor = Tensor(cast(Space, space), element_of(op.result), address, length, length)
    if offset := op.get("offset"):
        tensor = context.at(tensor, context.index(offset))
    if count := op.get("len"):
        tensor = tensor._replace(
            size=context.scalars.mul(context.index(count), tensor.element_bytes)
        )
    context.builder.bind(op.result, tensor.handle)


@RULES.rule("local_mem_allocator")
def lower_allocator(context: Context, op: ApiOp) -> None:
    hardware = cast(AllocatorType, op.result.type).hardware.data
    if hardware not in list(Hardware) or Hardware(hardware).space not in _SPACES:
        raise context.builder.unsupported("this is no local memory", "name one from 1 (UB) to 7")
    context.builder.bind(op.result, Handle(Hardware(hardware).space, (0,)))


@RULES.rule("local_mem_allocator.get_cur_addr")
def lower_current_address(context: Context, op: ApiOp) -> None:
    context.give(op, context.builder.cell(op["allocator"]).handle.parts[0])


@RULES.rule("local_mem_allocator.alloc_dynamic")
def lower_alloc(context: Context, op: ApiOp) -> None:
    cell = context.builder.cell(op["allocator"])
    space, (address,) = cast(Space, cell.handle.kind), cell.handle.parts
    tensor = static_tensor(context, op, space, address, context.index(op["count"]))
    end = context.scalars.add(address, tensor.room)
    _require_fit(context, space, end)
    context.update(cell, end)
    context.builder.bind(op.result, tensor.handle)
