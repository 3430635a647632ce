"""The findings of `aicore.queue` and `aicore.require`, for the checker and the simulator alike."""

from typing import NamedTuple

from ascendir.dialects.aicore import (
    FIRST_POOLED_ID,
    QueueAction,
    QueueFault,
    QueueOp,
    QueueState,
    RequireOp,
)
from ascendir.dialects.aicore.functions import MemType
from ascendir.dialects.location import Position
from ascendir.dialects.target import EVENT_IDS, Pipe
from ascendir.passes.diagnostics import Code, Finding, Note, Severity


class _Wording(NamedTuple):
    code: Code
    problem: str
    hint: str


_WORDINGS = {
    QueueFault.NO_BUFFERS: _Wording(
        Code.QUEUE, "uses {queue}, which has no buffers", "give it some with InitBuffer first"
    ),
    QueueFault.EXHAUSTED: _Wording(
        Code.DEADLOCK,
        "spins for ever: all {buffers} of the buffers of {queue} are in use",
        "call FreeTensor before this AllocTensor, or give InitBuffer more buffers",
    ),
    QueueFault.FULL: _Wording(
        Code.QUEUE,
        "overfills {queue}, whose depth is {depth}",
        "call DeQue before this EnQue, or declare a deeper queue",
    ),
    QueueFault.EMPTY: _Wording(
        Code.DEADLOCK,
        "finds {queue} empty: a device would hand out a stale buffer",
        "call EnQue on that path too, or skip this DeQue there",
    ),
    QueueFault.NOT_QUEUED: _Wording(
        Code.DEADLOCK,
        "waits for a tensor that is not in {queue}",
        "call EnQue on that tensor first, on every path",
    ),
    QueueFault.FOREIGN: _Wording(
        Code.QUEUE,
        "is given a tensor that does not come from {queue}",
        "hand it to the queue whose AllocTensor made it",
    ),
    QueueFault.NOT_HELD: _Wording(
        Code.QUEUE, "frees a tensor of {queue} a second time", "remove one FreeTensor"
    ),
    QueueFault.ALREADY_QUEUED: _Wording(
        Code.QUEUE, "is given a tensor that is still in {queue}", "take it out with DeQue first"
    ),
    QueueFault.FREED: _Wording(
        Code.RACE,
        "uses a tensor after FreeTensor gave it back to {queue}, whose next user may overwrite it",
        "move FreeTensor below the tensor's last use",
    ),
    QueueFault.FREED_THEN_PUT: _Wording(
        Code.RACE,
        "is given a tensor after FreeTensor gave it back to {queue}",
        "call FreeTensor only after the tensor's DeQue",
    ),
    QueueFault.STILL_QUEUED: _Wording(
        Code.FLAG_LEAK,
        "ends {queue} with a tensor that was enqueued and never dequeued, so its flag stays up",
        "call DeQue once for each EnQue",
    ),
    QueueFault.STILL_HELD: _Wording(
        Code.QUEUE, "ends {queue} with a tensor that was never freed", "call FreeTensor on it"
    ),
}
_OF_EVENT_IDS = {
    QueueFault.EXHAUSTED: _Wording(
        Code.FLAG_ID,
        "finds all {buffers} of {queue} taken",
        "release one with ReleaseEventID first",
    ),
    QueueFault.NOT_HELD: _Wording(
        Code.FLAG_ID, "releases one of {queue} that is not taken", "release each id once"
    ),
    QueueFault.FOREIGN: _Wording(
        Code.FLAG_ID, "is given none of {queue}", "release only what AllocEventID gave"
    ),
}
EVENT_IDS_OF = "the event ids of "
"""How the name of a queue that hands out ids, not buffers, begins."""

CAUSES = {
    QueueFault.FREED: (QueueAction.FREE, "it was freed here"),
    QueueFault.FREED_THEN_PUT: (QueueAction.FREE, "it was freed here"),
    QueueFault.NOT_HELD: (QueueAction.FREE, "it was first freed here"),
    QueueFault.ALREADY_QUEUED: (QueueAction.PUT, "it was enqueued here"),
    QueueFault.STILL_QUEUED: (QueueAction.PUT, "the last EnQue is here"),
    QueueFault.STILL_HELD: (QueueAction.TAKE, "the last AllocTensor is here"),
}
"""The earlier call that a finding points at."""


def stops(fault: QueueFault | None) -> bool:
    """Whether nothing can be said of the kernel after it."""
    return fault not in (None, QueueFault.FREED, QueueFault.STILL_HELD)


def pool_of(op: QueueOp) -> tuple[Pipe, Pipe] | None:
    """The pair of pipes, if it is their ids that the queue hands out."""
    source, _, destination = op.queue.data.removeprefix(EVENT_IDS_OF).partition("_")
    is_pool = op.queue.data.startswith(EVENT_IDS_OF) and {source, destination} <= set(Pipe)
    return (Pipe(source), Pipe(destination)) if is_pool else None


def held_ids(state: int) -> set[int]:
    """Those that a queue of ids has handed out."""
    held = QueueState.decode(state).held
    return {FIRST_POOLED_ID + slot for slot in range(EVENT_IDS) if held >> slot & 1}


def exhausted_pool_finding(
    pair: tuple[Pipe, Pipe], name: str, position: Position | None, *notes: Note
) -> Finding:
    message = f"{name} needs a ninth event id for {'->'.join(pair)}: all {EVENT_IDS} are taken"
    repair = Note(
        "to fix it, give the queues of this position fewer buffers in all, or hold fewer ids "
        "from AllocEventID"
    )
    return Finding(Code.FLAG_ID, message, position, (*notes, repair))


def queue_finding(
    op: QueueOp, fault: QueueFault, state: int, name: str, position: Position | None, *notes: Note
) -> Finding:
    wordings = _OF_EVENT_IDS if op.queue.data.startswith(EVENT_IDS_OF) else _WORDINGS
    code, problem, hint = wordings.get(fault) or _WORDINGS[fault]
    buffers, depth = QueueState.decode(state).buffers, op.depth.value.data
    message = f"{name} {problem.format(queue=op.queue.data, buffers=buffers, depth=depth)}"
    severity = Severity.WARNING if fault is QueueFault.STILL_HELD else Severity.ERROR
    return Finding(code, message, position, (*notes, Note(f"to fix it, {hint}")), severity)


def unmet_finding(
    op: RequireOp, value: object, limit: object, name: str, position: Position | None, *notes: Note
) -> Finding:
    problem = op.problem.data.replace("{value}", str(value)).replace("{limit}", str(limit))
    code = Code(op.code.data) if op.code.data in list(Code) else Code.BAD_OPERAND
    severity = Severity.WARNING if op.warning else Severity.ERROR
    # One that the source itself holds stands for no call, and its problem is a whole sentence.
    message = problem if name == RequireOp.name else f"{name} {problem}"
    return Finding(code, message, position, (*notes, Note(op.hint.data)), severity)


_LocalAccess = tuple[str, Position | None, MemType]


def missing_barrier_finding(earlier: _LocalAccess, later: _LocalAccess, common: str) -> Finding:
    """Of two accesses of one vector function, each by its name, its place and its class."""
    (first, there, source), (second, here, target) = earlier, later
    message = (
        f"{second} {'writes' if target.is_store else 'reads'} {common} of UB that {first} may "
        f"still be {'writing' if source.is_store else 'reading'}, in the same vector function"
    )
    fix = f"put LocalMemBar<MemType::{source}, MemType::{target}>() between them"
    return Finding(Code.LOCAL_MEM_BAR, message, here, (Note(f"{first} is here", there), Note(fix)))
