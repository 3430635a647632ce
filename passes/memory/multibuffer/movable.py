"""Which tiles may move, and the paths of a kernel with each access traced to its tile."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i64
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects import aicore, pto
from ascendir.dialects.integers import constant_of
from ascendir.dialects.interfaces import CrossCoreSync
from ascendir.dialects.pto.queues import PushOp, PushToOp
from ascendir.dialects.target import Chip, Space
from ascendir.passes.lowering import Lowered, lower
from ascendir.passes.lowering.calls import CallGraph, nested_ops
from ascendir.passes.lowering.pto.layout import tile_bytes
from ascendir.passes.options import BuildOptions

MARK_BITS = 40
_ACCESSES = (pto.TileOp, pto.GetValOp, PushOp, PushToOp)
_VALID_SHAPES = (pto.SetValidShapeOp, pto.GetValidShapeOp)
_WINDOWS = (pto.SubviewOp, pto.ReshapeOp)


class Tile(NamedTuple):
    """An allocation with a constant address, of which every use is known."""

    op: pto.AllocTileOp
    address: int
    size: int
    is_plain: bool
    """Only accesses use it, so each of them may be given a handle of its own."""


def movable_tiles(module: ModuleOp, chip: Chip) -> list[Tile]:
    tiles: list[Tile] = []
    for op in (op for kernel in CallGraph(module).kernels for op in nested_ops(kernel)):
        if not isinstance(op, pto.AllocTileOp) or op.addr is None:
            continue
        address, users = constant_of(op.addr), list(_users(op.result))
        if address is not None and all(map(_is_known_use, users)):
            is_plain = all(isinstance(user, _ACCESSES) for user in users)
            tiles.append(Tile(op, address, tile_bytes(op.tile, chip), is_plain))
    return tiles


def _users(handle: SSAValue) -> Iterator[Operation]:
    for use in handle.uses:
        yield use.operation
        if isinstance(use.operation, _WINDOWS):
            yield from _users(use.operation.result)


def _is_known_use(op: Operation) -> bool:
    # The matrix unit finds a tile's exponents by the tile's address.
    if isinstance(op, pto.TileOp) and op.operation.endswith(("_mx", "bind_exponents")):
        return False
    return isinstance(op, _ACCESSES + _VALID_SHAPES + _WINDOWS)


def lower_marked(
    module: ModuleOp, tiles: Sequence[Tile], chip: Chip, options: BuildOptions
) -> Lowered:
    """Lowers with each tile's number, from 1, in the high bits of its address.

    Whatever the lowering makes of a handle, each access then says which tile it came from.
    """
    addresses = [tile.op.operands[0] for tile in tiles]
    marks = [
        arith.ConstantOp(IntegerAttr(tile.address + (number << MARK_BITS), i64))
        for number, tile in enumerate(tiles, 1)
    ]
    for tile, mark in zip(tiles, marks, strict=True):
        Rewriter.insert_op(mark, InsertPoint.before(tile.op))
        tile.op.operands[0] = mark.result
    try:
        return lower(module, chip, options)
    finally:
        for tile, mark, address in zip(tiles, marks, addresses, strict=True):
            tile.op.operands[0] = address
            Rewriter.erase_op(mark)


def exposed_spaces(lowered: Lowered, chip: Chip) -> set[Space]:
    """The memories into which another core may write at addresses that it expects."""
    for op in nested_ops(lowered.module) if chip.cores_share_local_memory else ():
        is_foreign = isinstance(op, aicore.ViewOp) and op.owner is not None and op.handover is None
        meets = op.has_trait(CrossCoreSync)
        if is_foreign or (meets and not _serves_a_queue(lowered.origins[op].op)):
            return {Space.UB, Space.L1}
    return set()


def _serves_a_queue(op: Operation) -> bool:
    """A queue is set up and closed by ops that are none of its calls."""
    return not isinstance(op, pto.CrossCoreFlagOp | pto.SyncAllOp)
