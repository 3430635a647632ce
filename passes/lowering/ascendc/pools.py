"""Rules for `TBufPool`, which hands out buffers from a part of a pipe's memory."""

from typing import NamedTuple, cast

from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.types import TBufPoolType
from ascendir.dialects.target import Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable
from ascendir.passes.lowering.ascendc.local_memory import (
    Pool,
    buffer_count,
    carve,
    new_pool,
    restart,
    used_bytes,
)
from ascendir.passes.lowering.ascendc.queues import end_queues
from ascendir.passes.lowering.builder import Cell, Handle

RULES = RuleTable()


class BufferPool(NamedTuple):
    """The kind of its handle, whose parts are its start and its length."""

    pool: Pool
    space: Space
    most_buffers: int


def pool_of(context: Context, op: ApiOp) -> Pool:
    """That of the pipe or the `TBufPool` on which a method is called."""
    kind = context.builder.cell(op.operands[0]).handle.kind
    return kind.pool if isinstance(kind, BufferPool) else cast(Pool, kind)


def check_pool(context: Context, op: ApiOp, space: Space) -> None:
    """After a `TBufPool` has handed something out. Only the vendor's debug build checks this."""
    kind, parts = context.builder.cell(op.operands[0]).handle
    if not isinstance(kind, BufferPool):
        return
    if space is not kind.space:
        problem = f"takes a buffer of {space.upper()} from a pool in {kind.space.upper()}"
        return context.fail(Code.BAD_OPERAND, problem, "give the pool the buffer's position")
    start, length = parts
    used = context.scalars.sub(used_bytes(context, kind.pool, space), start)
    problem = "brings the pool's buffers to {value} bytes, of {limit}"
    hint = "give the pool more with InitBufPool, which it needs again after each Reset"
    context.require(used, length, Code.MEMORY_OVERFLOW, problem, hint)
    problem = "brings the pool to {value} buffers, and it has room for {limit}"
    count, hint = buffer_count(context, kind.pool), "raise the second argument of TBufPool<>"
    context.require(count, kind.most_buffers, Code.BAD_OPERAND, problem, hint)


def _place(context: Context, cell: Cell, start: Index, length: Index, buffers: Index) -> None:
    kind = cast(BufferPool, cell.handle.kind)
    context.update(cell, start, length)
    restart(context, kind.pool, kind.space, start, buffers)


@RULES.rule("tbuf_pool")
def lower_pool(context: Context, op: ApiOp) -> None:
    declared = cast(TBufPoolType, op.result.type)
    if (space := declared.positions[0].space) not in (Space.UB, Space.L1):
        raise context.builder.unsupported("a pool lies in UB or L1", "give it such a position")
    kind = BufferPool(new_pool(context), space, declared.depth.data)
    context.builder.bind(op.result, Handle(kind, (0, 0)))
    _place(context, context.builder.cell(op.result), 0, 0, 0)


@RULES.rule("pipe.init_buf_pool")
def lower_init_pool(context: Context, op: ApiOp) -> None:
    """One that shares takes the whole place of the other, whatever length it asks for."""
    cell, scalars = context.builder.cell(op["pool"]), context.scalars
    kind = cast(BufferPool, cell.handle.kind)
    length = scalars.round_up(context.index(op["length"]), BLOCK_BYTES)
    if shared := op.get("shared"):
        other, (start, room) = context.builder.cell(shared).handle
        if cast(BufferPool, other).space is not kind.space:
            problem, hint = "shares a pool of another memory", "give both pools one position"
            context.fail(Code.BAD_OPERAND, problem, hint)
        problem, hint = "asks for {value} bytes of a pool that has {limit}", "ask for fewer"
        context.require(length, room, Code.MEMORY_OVERFLOW, problem, hint)
        length = room
    else:
        start = carve(context, pool_of(context, op), kind.space, length)
        check_pool(context, op, kind.space)
    _place(context, cell, start, length, buffer_count(context, kind.pool))


@RULES.rule("tbuf_pool.reset")
def lower_reset(context: Context, op: ApiOp) -> None:
    """It forgets its place too."""
    end_queues(context, pool_of(context, op).number)
    _place(context, context.builder.cell(op["pool"]), 0, 0, 0)
