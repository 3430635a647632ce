"""On a5's vector cores each buffer of a queue owns a mutex, and the queue uses no flags."""

from xdsl.dialects.builtin import UnitAttr

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.target import Core, Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context
from ascendir.passes.lowering.builder import Cell

_FOR_QUEUES = 28
"""The library keeps the other ids."""


def _taken(context: Context) -> Cell:
    return context.state("mutexes", 0)


def are_used(context: Context) -> bool:
    return context.chip.has_buffer_ids and context.core is Core.VECTOR


def take(context: Context, count: int) -> list[Index]:
    (first,) = _taken(context).handle.parts
    total = context.scalars.add(first, count)
    context.update(_taken(context), total)
    problem = "brings the queues to {value} buffers, and there are mutexes for {limit}"
    hint = "give the queues fewer buffers in all, or use a TBuf where no queue is needed"
    context.require(total, _FOR_QUEUES, Code.FLAG_ID, problem, hint)
    return [context.scalars.add(first, slot) for slot in range(count)]


def release_all(context: Context) -> None:
    context.update(_taken(context), 0)


def signal(context: Context, pipe: Pipe, mutex: Index) -> None:
    """Whoever waits next comes after the pipe's earlier ops."""
    lock = aicore.LockOp(pipe, mutex)
    lock.no_wait = UnitAttr()
    context.issue(lock, aicore.UnlockOp(pipe, mutex))


def wait(context: Context, pipe: Pipe, mutex: Index) -> None:
    context.issue(aicore.LockOp(pipe, mutex), aicore.UnlockOp(pipe, mutex))
