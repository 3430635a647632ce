"""Rules that hand local memory out: `InitBuffer`, `TBuf` and `LocalMemAllocator`."""

from typing import cast

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerAttr, i1
from xdsl.ir import OpResult
from xdsl.utils.hints import isa

from ascendir.dialects.aicore import MAX_BUFFERS, Index
from ascendir.dialects.ascendc import ApiOp, Hardware
from ascendir.dialects.ascendc.types import AllocatorType, TBufPoolType, TBufType
from ascendir.dialects.target import Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc import mutexes, pipes, queues
from ascendir.passes.lowering.ascendc.context import (
    BLOCK_BYTES,
    NO_STORAGE,
    Context,
    Queue,
    RuleTable,
    Tensor,
)
from ascendir.passes.lowering.ascendc.local_memory import (
    SPACES,
    free_ub,
    require_fit,
    require_pipe,
    take,
)
from ascendir.passes.lowering.ascendc.pools import check_pool, pool_of
from ascendir.passes.lowering.ascendc.tensors import element_of, static_tensor
from ascendir.passes.lowering.builder import Handle

RULES = RuleTable(pipes.RULES)


def _length(context: Context, op: ApiOp, space: Space) -> Index:
    if space not in SPACES:
        raise context.builder.unsupported("this position has no local memory", "choose another")
    return context.scalars.round_up(context.index(op["length"]), BLOCK_BYTES)


def _bounds(count: Index) -> tuple[int, int]:
    """Of a choice among constants, such as `isDouble ? 2 : 1`."""
    if isinstance(count, int):
        return count, count
    match op := count.owner:
        case arith.ConstantOp() if isa(op.value, IntegerAttr):
            return _bounds(op.value.value.data)
        case arith.SelectOp():
            sides = [*_bounds(op.lhs), *_bounds(op.rhs)]
            return min(sides), max(sides)
        case scf.IfOp() if isinstance(count, OpResult):
            ends = (end for region in op.regions if (end := region.block.last_op))
            sides = [each for end in ends for each in _bounds(end.operands[count.index])]
            return min(sides), max(sides)
        case arith.ExtUIOp() | arith.ExtSIOp() | arith.TruncIOp() | arith.IndexCastOp():
            least, most = _bounds(op.input)
            # Only a small count comes through every conversion unchanged.
            if least >= 0 and most <= MAX_BUFFERS and op.input.type != i1:
                return least, most
        case _:
            pass
    return 0, MAX_BUFFERS


@RULES.rule("pipe.init_queue")
def lower_init_queue(context: Context, op: ApiOp) -> None:
    cell, count = context.builder.cell(op["queue"]), context.index(op["num"])
    queue, pool = cast(Queue, cell.handle.kind), pool_of(context, op)
    least, most = _bounds(count)
    if most > MAX_BUFFERS and mutexes.are_used(context) and queue.space is Space.UB:
        problem = f"a queue of more than {MAX_BUFFERS} buffers is not modelled"
        raise context.builder.unsupported(problem, "use fewer buffers")
    problem = f"gives {queue.name} {{value}} buffers, and there are event ids for {{limit}}"
    context.require(count, MAX_BUFFERS, Code.FLAG_ID, problem, "use fewer buffers")
    length = _length(context, op, queue.space)
    if isinstance(count, int):
        addresses = take(context, pool, queue.space, max(0, min(count, MAX_BUFFERS)), length)
        queues.open_queue(context, cell, length, addresses)
    else:
        problem, hint = f"gives {queue.name} no buffers", "keep the count at 1 or more"
        context.require(1, count, Code.QUEUE, problem, hint)
        least, most = (max(1, min(each, MAX_BUFFERS)) for each in (least, most))
        addresses = take(context, pool, queue.space, count, length, most)
        queues.open_queue_of_any_size(context, cell, length, addresses, count, least)
    check_pool(context, op, queue.space)
    is_of_pool = isinstance(op["pipe"].type, TBufPoolType)
    context.update(queues.owner_of(context, cell), pool.number if is_of_pool else queues.OF_A_PIPE)
    if "local_tensor.set_user_tag" in context.calls:
        context.update(queues.user_tags(context, queue.number), *[queues.NO_TAG] * MAX_BUFFERS)


@RULES.rule("tbuf")
def lower_tbuf(context: Context, op: ApiOp) -> None:
    space = cast(TBufType, op.result.type).positions[0].space
    context.builder.bind(op.result, Handle(space, (NO_STORAGE, 0)))


@RULES.rule("pipe.init_buffer")
def lower_init_buffer(context: Context, op: ApiOp) -> None:
    cell = context.builder.cell(op["buffer"])
    space = cast(Space, cell.handle.kind)
    length = _length(context, op, space)
    context.update(cell, *take(context, pool_of(context, op), space, 1, length), length)
    check_pool(context, op, space)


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


@RULES.rule("stack_buffer")
def lower_stack_buffer(context: Context, op: ApiOp) -> None:
    require_pipe(context)
    context.builder.bind(op.result, free_ub(context, element_of(op.result)).handle)
