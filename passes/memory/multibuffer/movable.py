"""Which tiles may move, and the paths of a kernel with each access traced to its tile."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i64
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects import aicore, pto
from ascendir.dialects.integers import constant_of
from ascendir.dialects.interfaces import CrossCoreSync
from ascendir.dialects.pto.queues import PushOp, PushToOp
from ascendir.dialects.target import Chip, Space
from ascendir.dialects.value_flow import incoming_values
from ascendir.passes.analysis.paths.graph import Graph
from ascendir.passes.analysis.scalar.polynomial import Kind
from ascendir.passes.lowering import Lowered, lower
from ascendir.passes.lowering.calls import CallGraph, nested_ops
from ascendir.passes.lowering.pto.layout import tile_bytes
from ascendir.passes.options import BuildOptions
from ascendir.passes.worklist import reachable

MARK_BITS = 40
_ACCESSES = (pto.TileOp, pto.GetValOp, PushOp, PushToOp)
_VALID_SHAPES = (pto.SetValidShapeOp, pto.GetValidShapeOp)
_WINDOWS = (pto.SubviewOp, pto.ReshapeOp)
_CHOICES = (arith.SelectOp, scf.ForOp, scf.WhileOp, scf.YieldOp, scf.ConditionOp)


@dataclass(frozen=True, eq=False)
class Tile:
    """An allocation with a constant address, of which every use is known."""

    op: pto.AllocTileOp
    address: int
    size: int
    users: Sequence[Operation]
    """Also those of its windows, and of the values that `select` and `scf` pass it on as."""
    starts_undefined: bool
    """Its author gave it no address, so it holds nothing from before the kernel."""

    @cached_property
    def is_plain(self) -> bool:
        """Only accesses use it, so each of them may be given a handle of its own."""
        return all(isinstance(user, _ACCESSES) for user in self.users)

    @property
    def is_chosen(self) -> bool:
        return any(isinstance(user, _CHOICES) for user in self.users)


def movable_tiles(module: ModuleOp, chip: Chip, placed: Container[Operation]) -> list[Tile]:
    """`placed` are the allocations whose addresses are not the author's."""
    tiles: list[Tile] = []
    for op in (op for kernel in CallGraph(module).kernels for op in nested_ops(kernel)):
        if not isinstance(op, pto.AllocTileOp) or op.addr is None:
            continue
        handles = reachable(list[SSAValue](op.results), _passed_on_as)
        users = [use.operation for handle in handles for use in handle.uses]
        if (address := constant_of(op.addr)) is not None and all(map(_is_known_use, users)):
            tiles.append(Tile(op, address, tile_bytes(op.tile, chip), users, op in placed))
    return tiles


def _passed_on_as(handle: SSAValue) -> Iterator[SSAValue]:
    for user in (use.operation for use in handle.uses):
        if isinstance(user, (*_WINDOWS, arith.SelectOp)):
            yield user.result
        elif isinstance(user, _CHOICES) and (owner := user if user.regions else user.parent_op()):
            args = (arg for region in owner.regions for b in region.blocks for arg in b.args)
            yield from (v for v in (*args, *owner.results) if handle in incoming_values(v))


def _is_known_use(op: Operation) -> bool:
    # The matrix unit finds a tile's exponents by the tile's address.
    if isinstance(op, pto.TileOp) and op.operation.endswith(("_mx", "bind_exponents")):
        return False
    return isinstance(op, _ACCESSES + _VALID_SHAPES + _WINDOWS + _CHOICES)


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


def loses_track(graph: Graph, tiles: Sequence[Tile], lowered: Lowered) -> bool:
    """Whether a path does not know which of the chosen tiles one of its accesses has."""
    users = {user for tile in tiles if tile.is_chosen for user in tile.users}
    return any(
        atom.kind in (Kind.SELECT, Kind.CARRIED) or abs(factor) >> MARK_BITS - 1
        for site in graph.sites
        if lowered.origins[site.statement.op].op in users
        for use in site.uses
        if use.footprint.space is not Space.GM
        for atoms, factor in use.window.address.terms
        for atom in atoms
    )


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
