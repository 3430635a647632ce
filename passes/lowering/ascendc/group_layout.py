"""Where a cube group's queues and messages lie, and which AIC serves which."""

from collections.abc import Callable
from typing import NamedTuple, cast

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from ascendir.dialects.aicore import Index
from ascendir.passes.lowering.ascendc.context import NO_STORAGE, Context
from ascendir.passes.lowering.builder import INDEX, Handle

AIVS_PER_AIC = 2
SLOTS = 4
"""The messages that one queue holds."""

_FOLDS: dict[Callable[[SSAValue, SSAValue], Operation], Callable[[int, int], int]] = {
    arith.DivSIOp: lambda left, right: left // right,
    arith.RemSIOp: lambda left, right: left % right,
    arith.MaxSIOp: max,
    arith.MinSIOp: min,
    arith.ShLIOp: lambda left, right: left << min(right, 63),
    arith.AndIOp: lambda left, right: left & right,
}


def apply(
    context: Context, op: Callable[[SSAValue, SSAValue], Operation], left: Index, right: Index
) -> Index:
    if isinstance(left, int) and isinstance(right, int):
        return _FOLDS[op](left, right)
    operands = context.scalars.value(left, INDEX), context.scalars.value(right, INDEX)
    return context.builder.shared((op, *operands), lambda: op(*operands))


def quotient(context: Context, dividend: Index, divisor: Index) -> Index:
    """A divisor below 1 breaks a rule, which has its own finding."""
    return apply(context, arith.DivSIOp, dividend, apply(context, arith.MaxSIOp, divisor, 1))


class Group(NamedTuple):
    """One core's copy of a handle. Each AIC has a table with a row per slot, a column per queue."""

    message_bytes: int
    area: Index = NO_STORAGE
    first_aic: Index = 0
    aics: Index = 0
    queues: Index = 0
    share: Index = 0
    """The queues of each AIC, but for the last, which has the rest."""
    event: Index = 0
    table: Index = 0
    """Of the AIC that this core is, or that serves its queue."""
    column: Index = 0
    row: Index = 0
    """Where an AIV's next message goes, or an AIC's comes from."""

    @property
    def handle(self) -> Handle:
        return Handle(self.message_bytes, self[1:])

    @classmethod
    def of(cls, handle: Handle) -> "Group":
        return cls(cast(int, handle.kind), *handle.parts)

    def address(self, context: Context, row: Index, column: Index) -> Index:
        """Of a message in this core's table."""
        scalars = context.scalars
        rows = scalars.add(scalars.mul(self.table, SLOTS), row)
        number = scalars.add(scalars.mul(rows, self.share), column)
        return scalars.add(self.area, scalars.mul(number, self.message_bytes))

    def area_bytes(self, context: Context) -> Index:
        scalars = context.scalars
        return scalars.mul(scalars.mul(self.aics, self.share), SLOTS * self.message_bytes)

    def queue(self, context: Context, column: Index) -> Index:
        return context.scalars.add(context.scalars.mul(self.table, self.share), column)

    def columns(self, context: Context) -> Index:
        """The queues in this core's table."""
        rest = context.scalars.sub(self.queues, self.queue(context, 0))
        return apply(context, arith.MinSIOp, self.share, rest)


def lay_out(
    context: Context, message_bytes: int, area: Index, start: Index, size: Index, queues: Index
) -> Group:
    scalars = context.scalars
    aics = scalars.div(size, AIVS_PER_AIC)
    share = quotient(context, scalars.add(queues, scalars.sub(aics, 1)), aics)
    return Group(message_bytes, area, scalars.div(start, AIVS_PER_AIC), aics, queues, share)


def shares(group: Group) -> list[range] | None:
    """The queues of each AIC, if the numbers are known."""
    aics, queues, share = group.aics, group.queues, group.share
    if not (isinstance(aics, int) and isinstance(queues, int) and isinstance(share, int)):
        return None
    return [range(queues)[aic * share : (aic + 1) * share] for aic in range(aics)]
