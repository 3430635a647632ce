"""A queue of buffers within one core, as a number that each call turns into the next."""

from enum import StrEnum
from functools import cache
from typing import NamedTuple, Self

MAX_BUFFERS = 8
_FIELD_BITS = (4, 3, MAX_BUFFERS, MAX_BUFFERS, 4)
_SLOT_BITS = 3


class QueueAction(StrEnum):
    TAKE = "take"
    """Hold the next free buffer in turn. The answer says whether its free flag is up."""
    TAKE_LOWEST = "take_lowest"
    PEEK_LOWEST = "peek_lowest"
    PUT = "put"
    GET = "get"
    GET_GIVEN = "get_given"
    """Take one buffer out of the queue, wherever it stands."""
    FORGET_QUEUED = "forget_queued"
    FREE = "free"
    USE = "use"
    """The buffer must still be held, unless it is another queue's."""
    SETTLE = "settle"
    """Forget a buffer's free flag. The answer says whether it was up."""
    CLOSE = "close"
    RESET = "reset"
    """Take every buffer back."""
    COUNT = "count"
    """How many buffers are queued. The answer says whether any buffer is free."""


class QueueFault(StrEnum):
    NO_BUFFERS = "no-buffers"
    EXHAUSTED = "exhausted"
    FULL = "full"
    EMPTY = "empty"
    NOT_QUEUED = "not-queued"
    FOREIGN = "foreign"
    NOT_HELD = "not-held"
    ALREADY_QUEUED = "already-queued"
    FREED = "freed"
    FREED_THEN_PUT = "freed-then-put"
    STILL_QUEUED = "still-queued"
    STILL_HELD = "still-held"


class QueueState(NamedTuple):
    buffers: int
    cursor: int = 0
    held: int = 0
    flagged: int = 0
    """Both are masks of buffers."""
    queued: tuple[int, ...] = ()

    @classmethod
    def decode(cls, number: int) -> Self:
        fields: list[int] = []
        for bits in _FIELD_BITS:
            number, value = divmod(number, 1 << bits)
            fields.append(value)
        buffers, cursor, held, flagged, count = fields
        queued = tuple((number >> _SLOT_BITS * n) % MAX_BUFFERS for n in range(count))
        return cls(buffers, cursor, held, flagged, queued)

    def encode(self) -> int:
        number = sum(slot << _SLOT_BITS * n for n, slot in enumerate(self.queued))
        fields = self.buffers, self.cursor, self.held, self.flagged, len(self.queued)
        for bits, value in reversed(list(zip(_FIELD_BITS, fields, strict=True))):
            number = number << bits | value
        return number


class QueueOutcome(NamedTuple):
    state: int
    slot: int
    answer: int
    fault: QueueFault | None = None


@cache
def step_queue(action: QueueAction, number: int, slot: int, depth: int) -> QueueOutcome:
    """A negative slot stands for a buffer of another queue, and depth 0 for no limit."""
    state = QueueState.decode(number)

    def fail(fault: QueueFault) -> QueueOutcome:
        return QueueOutcome(number, max(slot, 0), 0, fault)

    def succeed(following: QueueState, slot: int, answer: int = 0) -> QueueOutcome:
        return QueueOutcome(following.encode(), slot, int(answer != 0))

    buffers, cursor, held, flagged, queued = state
    bit = 1 << slot if 0 <= slot < buffers else 0
    turn = range(cursor, cursor + buffers) if action is QueueAction.TAKE else range(buffers)
    free = next((n % buffers for n in turn if not held >> n % buffers & 1), None)
    match action:
        case QueueAction.SETTLE:
            return succeed(state._replace(flagged=flagged & ~bit), slot, flagged & bit)
        case QueueAction.CLOSE if queued:
            return fail(QueueFault.STILL_QUEUED)
        case QueueAction.CLOSE:
            return QueueOutcome(0, 0, 0, QueueFault.STILL_HELD if held else None)
        case QueueAction.COUNT:
            return succeed(state, len(queued), free is not None)
        case QueueAction.FORGET_QUEUED:
            return succeed(state._replace(queued=()), 0)
        case QueueAction.RESET:
            return succeed(QueueState(buffers), 0)
        case QueueAction.USE if slot < 0:
            return succeed(state, slot)
        case _ if not buffers:
            return fail(QueueFault.FREED if action is QueueAction.USE else QueueFault.NO_BUFFERS)
        case QueueAction.TAKE | QueueAction.TAKE_LOWEST | QueueAction.PEEK_LOWEST:
            if free is None:
                return fail(QueueFault.EXHAUSTED)
            taken = state._replace(held=held | 1 << free, flagged=flagged & ~(1 << free))
            if action is QueueAction.TAKE:
                return succeed(
                    taken._replace(cursor=(free + 1) % buffers), free, flagged >> free & 1
                )
            return succeed(
                taken._replace(flagged=0) if action is QueueAction.TAKE_LOWEST else state, free
            )
        case QueueAction.GET:
            if not queued:
                return fail(QueueFault.EMPTY)
            return succeed(state._replace(queued=queued[1:]), queued[0])
        case _ if not bit:
            return fail(QueueFault.FOREIGN)
        case QueueAction.GET_GIVEN:
            if slot not in queued:
                return fail(QueueFault.NOT_QUEUED)
            return succeed(state._replace(queued=tuple(n for n in queued if n != slot)), slot)
        case QueueAction.PUT if not held & bit:
            return fail(QueueFault.FREED_THEN_PUT)
        case _ if not held & bit:
            return fail(QueueFault.NOT_HELD if action is QueueAction.FREE else QueueFault.FREED)
        case QueueAction.USE:
            return succeed(state, slot)
        case _ if slot in queued:
            return fail(QueueFault.ALREADY_QUEUED)
        case QueueAction.PUT if 0 < depth <= len(queued):
            return fail(QueueFault.FULL)
        case QueueAction.PUT:
            return succeed(state._replace(queued=(*queued, slot)), slot)
        case QueueAction.FREE:
            return succeed(state._replace(held=held & ~bit, flagged=flagged | bit), slot)
