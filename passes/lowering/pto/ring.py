"""The protocol of a queue between a cube core and its vector cores: signals, credits, cursors."""

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from ascendir.dialects.aicore import AwaitOp, Index, SignalOp
from ascendir.dialects.aicore.signal_rules import CUBE_AND_VECTORS, PAIRWISE
from ascendir.dialects.target import Core, Pipe
from ascendir.passes.lowering.builder import Cell, Handle
from ascendir.passes.lowering.pto.context import Context
from ascendir.passes.lowering.scalars import Condition

_SECOND_VECTOR_CORE = 16


@dataclass(frozen=True)
class Queue:
    """What is fixed when a queue is set up."""

    slots: int
    local_slots: int
    slot_size: int
    flag_base: int
    is_two_way: bool
    is_split: bool
    global_ring: Index | None
    """None where the producer writes the consumer's local memory."""
    vector_buffer: Index | None
    cube_buffer: Index | None
    epilogue: tuple[str, ...] | None
    has_unit_flag: bool

    @property
    def period(self) -> int:
        """The number of slots that one credit gives back."""
        return self.slots if self.slots <= 2 else self.slots // 2


class Cursors(NamedTuple):
    """Those that choose a buffer count no further than the ring is long."""

    push_slot: Index = 0
    pushes: Index = 0
    pop_slot: Index = 0
    local_slot: Index = 0
    """Used only if the consumer's own ring has another length."""
    pop_phase: Index = 0
    """Pops modulo the period. Used only if the period does not divide the ring."""


class Ring:
    """One core's end of a queue."""

    def __init__(self, context: Context, cell: Cell) -> None:
        queue = cell.handle.kind
        assert isinstance(queue, Queue)
        self.queue = queue
        self.on_cube = context.program.core is Core.CUBE
        self._context = context
        self._scalars = context.scalars
        self._cell = cell

    @property
    def _cursors(self) -> Cursors:
        return Cursors(*self._cell.handle.parts)

    def _update(self, cursors: Cursors) -> None:
        self._context.builder.assign(self._cell, Handle(self.queue, tuple(cursors)))

    def _next(self, cursor: Index, length: int) -> Index:
        return self._scalars.rem(self._scalars.add(cursor, 1), length)

    def _flag(
        self, op: type[SignalOp | AwaitOp], pipe: Pipe, *, produces: bool, is_credit: bool
    ) -> list[Operation]:
        """Each direction has an id for `ready` and the next for `free`, cube to vector first."""
        queue = self.queue
        is_second_ring = queue.is_two_way and produces != self.on_cube
        flag_id = queue.flag_base + 2 * is_second_ring + is_credit
        if self._context.chip.cores_share_local_memory:
            offsets = (0, _SECOND_VECTOR_CORE) if self.on_cube and queue.is_split else (0,)
            flags = [op(pipe, flag_id + offset, PAIRWISE) for offset in offsets]
        else:
            flags = [op(Pipe.S if op is AwaitOp else pipe, flag_id, CUBE_AND_VECTORS)]
        for each in flags:
            each.of_queue = UnitAttr()
        return [*flags]

    @property
    def push_pipe(self) -> Pipe:
        return Pipe.FIX if self.on_cube else Pipe.MTE3

    @property
    def _pop_pipe(self) -> Pipe:
        if self.queue.global_ring is not None:
            return Pipe.MTE2
        return Pipe.MTE1 if self.on_cube else Pipe.V

    def _await_credit_if(self, first: Condition, second: Condition) -> None:
        waits = self._flag(AwaitOp, self.push_pipe, produces=True, is_credit=True)
        self._context.builder.issue_if(self._scalars.both(first, second), *waits)

    @property
    def _credits(self) -> int:
        """How many credits the producer can run ahead."""
        return -(-self.queue.slots // self.queue.period)

    def take_empty_slot(self) -> Index:
        """Push i waits if the ring has been filled once and the period divides i."""
        scalars, cursors, period = self._scalars, self._cursors, self.queue.period
        is_full = scalars.at_least(cursors.pushes, self._credits * period)
        self._await_credit_if(is_full, scalars.equal(scalars.rem(cursors.pushes, period), 0))
        following = self._next(cursors.push_slot, self.queue.slots)
        self._update(cursors._replace(push_slot=following, pushes=scalars.add(cursors.pushes, 1)))
        return cursors.push_slot

    def signal_ready(self) -> None:
        flags = self._flag(SignalOp, self.push_pipe, produces=True, is_credit=False)
        self._context.builder.issue(*flags)

    def close(self) -> None:
        """The producer ends by taking the credits that it has not used.

        Those are one for each of the last periods, but none for a period that is only begun.
        """
        scalars, pushes, period = self._scalars, self._cursors.pushes, self.queue.period
        for credit in range(1, self._credits + 1):
            is_whole = credit < self._credits or scalars.equal(scalars.rem(pushes, period), 0)
            self._await_credit_if(scalars.at_least(pushes, credit * period), is_whole)

    def take_full_slot(self) -> tuple[Index, Index]:
        """The slot in the queue's ring, and the slot in the consumer's own."""
        queue, cursors = self.queue, self._cursors
        flags = self._flag(AwaitOp, self._pop_pipe, produces=False, is_credit=False)
        self._context.builder.issue(*flags)
        advanced = cursors._replace(pop_slot=self._next(cursors.pop_slot, queue.slots))
        local_slot = cursors.pop_slot
        if queue.global_ring is not None and queue.local_slots != queue.slots:
            local_slot = cursors.local_slot
            advanced = advanced._replace(local_slot=self._next(local_slot, queue.local_slots))
        if queue.slots % queue.period:
            advanced = advanced._replace(pop_phase=self._next(cursors.pop_phase, queue.period))
        self._update(advanced)
        return cursors.pop_slot, local_slot

    def return_credit(self) -> None:
        """The consumer signals whenever the period divides the number of its pops."""
        queue, cursors = self.queue, self._cursors
        phase = cursors.pop_phase if queue.slots % queue.period else cursors.pop_slot
        is_due = self._scalars.equal(self._scalars.rem(phase, queue.period), 0)
        flags = self._flag(SignalOp, self._pop_pipe, produces=False, is_credit=True)
        self._context.builder.issue_if(is_due, *flags)

    def global_slot(self, slot: Index, *, produces: bool) -> Index:
        queue = self.queue
        assert queue.global_ring is not None
        is_second_ring = queue.is_two_way and produces != self.on_cube
        position = self._scalars.add(slot, queue.slots * is_second_ring)
        return self._scalars.add(queue.global_ring, self._scalars.mul(position, queue.slot_size))

    def local_slot(self, slot: Index, *, of_cube: bool, size: int | None = None) -> Index:
        base = self.queue.cube_buffer if of_cube else self.queue.vector_buffer
        if base is None:
            raise self._context.builder.unsupported(
                "the queue has no buffer on the consumer's side for this direction",
                "give it one where it is initialized",
            )
        return self._scalars.add(base, self._scalars.mul(slot, size or self.queue.slot_size))
