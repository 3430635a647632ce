"""Rules that hand local memory out: `InitBuffer`, `TBuf` and `LocalMemAllocator`."""

from typing import cast

from ascendir.dialects.aicore import MAX_BUFFERS, Index
from ascendir.dialects.ascendc import ApiOp, Hardware
from ascendir.dialects.ascendc.types import AllocatorType, TBufType
from ascendir.dialects.target import Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc import mutexes, pipes
from ascendir.passes.lowering.ascendc.context import (
    BLOCK_BYTES,
    NO_STORAGE,
    Context,
    Queue,
    RuleTable,
    Tensor,
)
from ascendir.passes.lowering.ascendc.local_memory import SPACES, require_fit, take
from ascendir.passes.lowering.ascendc.queues import open_queue
from ascendir.passes.lowering.ascendc.tensors import element_of, static_tensor
from ascendir.passes.lowering.builder import Handle

RULES = RuleTable(pipes.RULES)


def _length(context: Context, op: ApiOp, space: Space) -> Index:
    if space not in SPACES:
        raise context.builder.unsupported("this position has no local memory", "choose another")
    return context.scalars.round_up(context.index(op["length"]), BLOCK_BYTES)


@RULES.rule("pipe.init_queue")
def lower_init_queue(context: Context, op: ApiOp) -> None:
    cell, count = context.builder.cell(op["queue"]), context.index(op["num"])
    queue = cast(Queue, cell.handle.kind)
    if not isinstance(count, int):
        problem = "the number of a queue's buffers must be known"
        raise context.builder.unsupported(problem, "make it a constant, or give it with --arg")
    if count > MAX_BUFFERS and mutexes.are_used(context) and queue.space is Space.UB:
        problem = f"a queue of more than {MAX_BUFFERS} buffers is not modelled"
        raise context.builder.unsupported(problem, "use fewer buffers")
    problem = f"gives {queue.name} {{value}} buffers, and there are event ids for {{limit}}"
    context.require(count, MAX_BUFFERS, Code.FLAG_ID, problem, "use fewer buffers")
    count, length = max(0, min(count, MAX_BUFFERS)), _length(context, op, queue.space)
    addresses = take(context, pipes.pool_of(context, op), queue.space, count, length)
    open_queue(context, cell, length, addresses)


@RULES.rule("tbuf")
def lower_tbuf(context: Context, op: ApiOp) -> None:
    space = cast(TBufType, op.result.type).positions[0].space
    context.builder.bind(op.result, Handle(space, (NO_STORAGE, 0)))


@RULES.rule("pipe.init_buffer")
def lower_init_buffer(context: Context, op: ApiOp) -> None:
    cell = context.builder.cell(op["buffer"])
    space = cast(Space, cell.handle.kind)
    length = _length(context, op, space)
    context.update(cell, *take(context, pipes.pool_of(context, op), space, 1, length), length)


@RULES.rule("tbuf.get_tensor", "tbuf.get_with_offset")
def lower_get(context: Context, op: ApiOp) -> None:
    """A length sets the size that the tensor reports. What bounds its accesses is the buffer."""
    space, (address, length) = context.builder.cell(op["buffer"]).handle
    tensor = Tensor(cast(Space, space), element_of(op.result), address, length, length)
    if offset := op.get("offset"):
        tensor = context.at(tensor, context.index(offset))
    if count := op.get("len"):
        tensor = tensor._replace(size=context.bytes_of(tensor, context.index(count)))
    context.builder.bind(op.result, tensor.handle)


@RULES.rule("local_mem_allocator")
def lower_allocator(context: Context, op: ApiOp) -> None:
    hardware = cast(AllocatorType, op.result.type).hardware.data
    if hardware not in list(Hardware) or Hardware(hardware).space not in SPACES:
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
    # The allocator does not round, so the next tensor may be off its alignment.
    end = context.scalars.add(address, tensor.size)
    require_fit(context, space, end)
    context.update(cell, end)
    context.builder.bind(op.result, tensor.handle)
