"""a5's mutexes. On its vector cores each buffer of a queue owns one, in place of flags."""

from xdsl.dialects.builtin import UnitAttr

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp, PipeName
from ascendir.dialects.target import Core, Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.builder import Cell

RULES = RuleTable()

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


def _lent(context: Context) -> Cell:
    """How many the author holds, the first of them, and where the last one ended."""
    return context.state("mutexes of the author", 0, 0, 0)


@RULES.rule("alloc_mutex_id")
def lower_alloc(context: Context, op: ApiOp) -> None:
    scalars, (held, first, _) = context.scalars, _lent(context).handle.parts
    (mutex,) = take(context, 1)
    first = scalars.select(scalars.equal(held, 0), mutex, first)
    context.update(_lent(context), scalars.add(held, 1), first, scalars.add(mutex, 1))
    context.give(op, mutex)


@RULES.rule("release_mutex_id")
def lower_release(context: Context, op: ApiOp) -> None:
    """Any free id would do, so they come back together, unless a queue has taken some since."""
    scalars, (held, first, end) = context.scalars, _lent(context).handle.parts
    (total,), held = _taken(context).handle.parts, scalars.max(scalars.sub(held, 1), 0)
    context.update(_lent(context), held, first, end)
    are_last = scalars.equal(scalars.add(held, scalars.sub(total, end)), 0)
    context.update(_taken(context), scalars.select(are_last, first, total))


@RULES.rule("lock", "unlock")
def lower_lock(context: Context, op: ApiOp) -> None:
    if not context.chip.has_buffer_ids:
        problem = f"does nothing on {context.chip.name}, which has no mutexes"
        return context.fail(Code.WRONG_CORE, problem, "use flags, or give --target a5", warns=True)
    mutex, pipe = context.index(op["id"]), op.member("pipe", PipeName).pipe
    problem = "names mutex {value}, and the library keeps those above {limit}"
    context.require(mutex, _FOR_QUEUES - 1, Code.FLAG_ID, problem, "take one with AllocMutexID")
    kind = aicore.LockOp if op.ROW.mnemonic == "lock" else aicore.UnlockOp
    return context.issue(kind(pipe, mutex))
