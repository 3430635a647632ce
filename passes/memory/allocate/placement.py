"""Places a module's tiles and reserved buffers, and writes their addresses into it."""

from collections.abc import Mapping, Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import BoolAttr, IntegerAttr, ModuleOp, i32, i64
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from ascendir.dialects import pto
from ascendir.dialects.integers import bounds_of
from ascendir.dialects.location import position_of
from ascendir.dialects.target import Chip, Space
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note
from ascendir.passes.lowering.calls import CallGraph, nested_ops
from ascendir.passes.lowering.errors import unsupported
from ascendir.passes.lowering.pto.layout import allocated_bytes
from ascendir.passes.memory.allocate.in_place import in_place_leaders, merge_chains
from ascendir.passes.memory.allocate.live_ranges import LiveRange, live_ranges
from ascendir.passes.memory.allocate.packing import Arena, Buffer, pack, peak
from ascendir.passes.memory.allocate.scratch import add_scratch_tiles

_Allocation = pto.AllocOp | pto.ReserveBufferOp


def place_tiles(
    module: ModuleOp, chip: Chip, limits: Mapping[Space, int] | None = None
) -> set[Operation]:
    """Give an address to all that lacks one, and return those. Others stay as they are.

    `limits` say from which address on a memory is to stay free.
    """
    if not any(map(_is_unplaced, nested_ops(module))):
        return set()
    graph = CallGraph(module)
    kernels = [k for k in graph.kernels if any(map(_is_unplaced, graph.reachable_ops(k)))]
    ops = dict.fromkeys(op for kernel in kernels for op in graph.reachable_ops(kernel))
    if add_scratch_tiles(ops, chip):
        graph = CallGraph(module)
    # A function that several kernels call is placed with the first, and is fixed for the others.
    addresses: dict[_Allocation, int] = {}
    for kernel in kernels:
        ranges, steps = live_ranges(kernel, graph, chip)
        allocations = [op for op in graph.reachable_ops(kernel) if isinstance(op, _Allocation)]
        for space in chip.memories:
            here = [op for op in allocations if _space(op) is space]
            unplaced = [op for op in here if op not in addresses and _is_unplaced(op)]
            if buffers := _buffers(unplaced, ranges, len(steps), chip):
                taken = [_bytes_of(op, chip, addresses) for op in here if op not in buffers]
                taken += _bytes_without_allocation(steps, space, chip)
                if limits and space in limits:
                    taken.append(range(limits[space], chip.memories[space].size))
                try:
                    addresses |= _place(buffers, taken, space, chip, steps)
                except FindingsError:
                    tight, _ = live_ranges(kernel, graph, chip, is_tight=True)
                    buffers = _buffers(unplaced, tight, len(steps), chip)
                    addresses |= _place(buffers, taken, space, chip, steps)
    return {_write_address(op, address) for op, address in addresses.items()}


def _buffers(
    allocations: Sequence[_Allocation], ranges: Mapping[Operation, LiveRange], end: int, chip: Chip
) -> dict[_Allocation, Buffer]:
    buffers: dict[_Allocation, Buffer] = {}
    for op in allocations:
        if isinstance(op, pto.ReserveBufferOp):
            # The other core may write it at any time.
            buffers[op] = Buffer(_size(op, chip), 0, end)
        elif live := ranges.get(op):
            buffers[op] = Buffer(_size(op, chip), live.first, live.last)
        else:
            buffers[op] = Buffer(_size(op, chip), -1 - len(buffers), -1 - len(buffers))
    return buffers


def _is_unplaced(op: Operation) -> bool:
    if isinstance(op, pto.AllocOp):
        return op.addr is None
    return isinstance(op, pto.ReserveBufferOp) and op.base is None


def _space(op: _Allocation) -> Space:
    return op.tile.space if isinstance(op, pto.AllocOp) else op.space.space


def _size(op: _Allocation, chip: Chip) -> int:
    if isinstance(op, pto.AllocOp):
        return allocated_bytes(op.allocated, chip)
    return op.size.value.data


def _bytes_of(op: _Allocation, chip: Chip, addresses: Mapping[_Allocation, int]) -> range:
    """All the bytes that an allocation with an address may cover."""
    if op in addresses:
        bounds = (addresses[op], addresses[op])
    elif isinstance(op, pto.AllocOp):
        bounds = bounds_of(op.operands[0])
    else:
        bounds = (op.base.value.data, op.base.value.data) if op.base is not None else None
    return _covered(op, bounds, _size(op, chip))


def _bytes_without_allocation(steps: Sequence[Operation], space: Space, chip: Chip) -> list[range]:
    taken: list[range] = []
    for op in steps:
        if isinstance(op, pto.AssignOp) and op.result.type.space is space:
            taken.append(_covered(op, bounds_of(op.addr), allocated_bytes(op.result.type, chip)))
        elif isinstance(op, pto.MakePrefetchContextOp) and space is Space.UB:
            taken.append(op.SCRATCH)
    return taken


def _covered(op: Operation, bounds: tuple[int, int] | None, size: int) -> range:
    if bounds is None:
        raise unsupported(
            op,
            "this tile's address is computed, so other tiles cannot be placed clear of it",
            "give every tile of this memory an address, or none",
        )
    return range(bounds[0], bounds[1] + size)


def _may_use_library_scratch(op: Operation) -> bool:
    """A row broadcast without a tmp does, and so may an extraction within UB into fractals."""
    if not isinstance(op, pto.TileOp):
        return False
    if op.operation == "extract" and op.route == (Space.UB, Space.UB):
        return op.tile_in(pto.Role.DEST).slayout is not pto.BoxLayout.NONE_BOX
    return op.operation.startswith("row_expand_") and pto.Role.TMP not in op.roles


def _place(
    buffers: Mapping[_Allocation, Buffer],
    taken: Sequence[range],
    space: Space,
    chip: Chip,
    steps: Sequence[Operation],
) -> dict[_Allocation, int]:
    memory = chip.memories[space]
    scratch = chip.library_scratch if space is Space.UB else range(0)
    arena = Arena(memory.size, memory.alignment, [*taken, scratch])
    addresses = pack(list(buffers.values()), arena)
    if addresses is not None:
        return dict(zip(buffers, addresses, strict=True))
    leaders = in_place_leaders(buffers, steps)
    chains = merge_chains(buffers, leaders)
    addresses = pack(list(chains.values()), arena)
    if addresses is None and scratch and not any(map(_may_use_library_scratch, steps)):
        arena = arena._replace(taken=taken)
        addresses = pack(list(chains.values()), arena)
    if addresses is None:
        raise FindingsError(_overflow(chains, arena, space, steps))
    of_chain = dict(zip(chains, addresses, strict=True))
    return {op: of_chain[leader] for op, leader in leaders.items()}


def _overflow(
    buffers: Mapping[_Allocation, Buffer], arena: Arena, space: Space, steps: Sequence[Operation]
) -> Finding:
    needed, step = peak([b._replace(size=arena.aligned(b.size)) for b in buffers.values()])
    live = [op for op, buffer in buffers.items() if buffer.first <= step <= buffer.last]
    live.sort(key=lambda op: -buffers[op].size)
    free = sum(map(len, arena.gaps()))
    message = (
        f"the tiles do not fit in {space.name}: {needed} bytes are live here, "
        f"and {free} of its {arena.capacity} are free"
    )
    if needed <= free:
        message += ", but no placement was found that leaves each tile in one piece"
    notes = [Note(f"{buffers[op].size} bytes are allocated here", position_of(op)) for op in live]
    hint = Note("use smaller tiles, or finish with some before filling others")
    where = steps[step] if step > 0 else live[0]
    return Finding(Code.MEMORY_OVERFLOW, message, position_of(where), (*notes[:4], hint))


def _write_address(op: _Allocation, address: int) -> Operation:
    if isinstance(op, pto.ReserveBufferOp):
        # Level 3 takes a base only from a buffer that is not automatic.
        op.base, op.auto_alloc = IntegerAttr(address, i32), BoolAttr.from_bool(False)
        return op
    constant = arith.ConstantOp(IntegerAttr(address, i64))
    constant.result.name_hint = f"c{address}_i64"
    placed = type(op)(op.allocated, constant.result, op.valid_row, op.valid_col)
    placed.attributes = op.attributes | placed.attributes
    constant.location = placed.location = op.location
    placed.results[0].name_hint = op.results[0].name_hint
    Rewriter.replace_op(op, [constant, placed])
    return placed
