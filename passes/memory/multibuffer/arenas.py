"""Where moved tiles may go: the limits that PTOAS and the runtime set, and what is reserved."""

from collections.abc import Iterable, Iterator, Sequence

from xdsl.ir import Operation, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.integers import constant_of
from ascendir.dialects.target import Chip, Space
from ascendir.passes.memory.allocate.packing import Arena

Stretch = tuple[Space, range]

_L0_ALIGNMENT = 512
"""PTOAS refuses other addresses in L0C too, although the chip needs less there."""
_A5_UB = 248 * 1024
"""The rest belongs to the runtime, and PTOAS's own planner keeps out of it."""
_A5_UB_WITH_THREADS = 128 * 1024
"""A table access runs as threads. Unless the launch asks for more, the rest is their data cache."""
_TO_VECTOR, _TO_CUBE = 1, 2


def arena_of(
    space: Space, chip: Chip, ops: Sequence[Operation], taken: Iterable[Stretch], in_use: int
) -> Arena:
    """For a kernel with these ops. Its author has vouched for the bytes below `in_use`."""
    memory = chip.memories[space]
    size = memory.size
    if space is Space.UB and chip.is_like_a5:
        ceiling = _A5_UB_WITH_THREADS if any(map(_accesses_table, ops)) else _A5_UB
        size = min(size, max(ceiling, in_use))
    alignment = _L0_ALIGNMENT if space is Space.L0C else memory.alignment
    barred = [*taken, (Space.UB, chip.library_scratch)]
    return Arena(size, alignment, [stretch for where, stretch in barred if where is space])


def _accesses_table(op: Operation) -> bool:
    return isinstance(op, pto.TileOp) and op.operation in ("gather_table", "scatter_table")


def reserved_bytes(ops: Sequence[Operation]) -> Iterator[Stretch]:
    """What a kernel sets aside, whether or not one of its own ops touches it."""
    for op in ops:
        if isinstance(op, pto.ReserveBufferOp) and op.base is not None:
            yield op.space.space, range(op.base.value.data, op.base.value.data + op.size.value.data)
        elif isinstance(op, pto.MakePrefetchContextOp):
            yield Space.UB, op.SCRATCH
        elif isinstance(op, pto.InitializeQueueOp):
            for space, buffer in _consumer_buffers(op):
                if buffer is not None and (base := constant_of(buffer)) is not None:
                    yield space, range(base, base + op.local_slots * op.slot_size.value.data)


def _consumer_buffers(op: pto.InitializeQueueOp) -> Iterable[tuple[Space, SSAValue | None]]:
    """Only those of the queue's directions: the other is often a placeholder at 0."""
    ways = ((Space.UB, _TO_VECTOR), (Space.L1, _TO_CUBE))
    spaces = [space for space, way in ways if op.dir_mask.value.data & way]
    if isinstance(op, pto.InitializeCoreQueueOp):
        buffers = {Space.UB: op.c2v_consumer_buf, Space.L1: op.v2c_consumer_buf}
        return [(space, buffers[space]) for space in spaces]
    return zip(spaces, op.operands[isinstance(op, pto.InitializeL2G2LPipeOp) :], strict=False)
