"""Finds the loops that fill or drain a queue, so that it matters how many iterations they make."""

from collections.abc import Iterable
from math import inf

from ascendir.dialects.aicore import QueueAction
from ascendir.passes.analysis.scalar.polynomial import Interval
from ascendir.passes.analysis.tree import Block, Branch, Loop, QueueCall

_HELD = {QueueAction.TAKE: 1, QueueAction.TAKE_LOWEST: 1, QueueAction.FREE: -1}
_QUEUED = {QueueAction.PUT: 1, QueueAction.GET: -1}


def is_unbalanced(loop: Loop) -> bool:
    """Whether every iteration leaves some queue fuller than it found it, or every one emptier."""
    calls = (each for each in loop.body.walk() if isinstance(each, QueueCall))
    queues = {call.op.attributes["queue"] for call in calls}
    changes = (_change(loop.blocks, queue, kind) for queue in queues for kind in (_HELD, _QUEUED))
    return any(low > 0 or high < 0 for low, high in changes)


def _change(blocks: Iterable[Block], queue: object, weights: dict[QueueAction, int]) -> Interval:
    """The least and the most that running the blocks in turn adds to a count."""
    parts: list[Interval] = []
    for statement in (each for block in blocks for each in block.statements):
        if isinstance(statement, QueueCall) and statement.op.attributes["queue"] == queue:
            weight = weights.get(statement.action, 0)
            parts.append((weight, weight))
        elif isinstance(statement, Branch):
            sides = [_change([block], queue, weights) for block in statement.blocks]
            parts.append((min(low for low, _ in sides), max(high for _, high in sides)))
        elif isinstance(statement, Loop):
            low, high = _change(statement.blocks, queue, weights)
            parts.append((-inf if low < 0 else 0, inf if high > 0 else 0))
        else:
            parts.append(_change(statement.blocks, queue, weights))
    return sum(low for low, _ in parts), sum(high for _, high in parts)
