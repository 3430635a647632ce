"""The canonicalization patterns of `pto`."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from ascendir.dialects.integers import literal
from ascendir.dialects.interfaces import EndsWithBlock, is_fixed
from ascendir.dialects.pto import queue_setup, sync, views
from ascendir.dialects.pto.attributes import EventAttr
from ascendir.dialects.pto.syntax import INDEX
from ascendir.dialects.pto.tile_handles import ValidColsOp, ValidExtentOp, ValidRowsOp
from ascendir.dialects.pto.tile_type import MultiTileBufType
from ascendir.dialects.pto.tiles import AllocTileOp, GetValidShapeOp, MultiTileGetOp
from ascendir.dialects.rewriting import adapt_standard_ops, add_traits, canonicalizes

_EVENT_IDS = range(8)
"""Those that PTO has a name for."""

adapt_standard_ops()
for _op_class in (
    queue_setup.AicInitializePipeOp,
    queue_setup.AivInitializePipeOp,
    queue_setup.InitializeL2G2LPipeOp,
    queue_setup.InitializeL2LPipeOp,
):
    add_traits(_op_class, EndsWithBlock())


def _index(number: int, rewriter: PatternRewriter) -> SSAValue:
    return rewriter.insert(arith.ConstantOp(IntegerAttr(number, INDEX))).result


@canonicalizes(views.AddPtrOp)
def fold_zero_offset(op: views.AddPtrOp, rewriter: PatternRewriter) -> None:
    if literal(op.offset) == 0:
        rewriter.replace(op, (), [op.ptr])


@canonicalizes(views.GetViewDimOp, views.GetViewStrideOp)
def fold_view_query(op: views.ViewQueryOp, rewriter: PatternRewriter) -> None:
    view, dimension = op.view.owner, literal(op.dimension)
    if isinstance(view, views.MakeTensorViewOp) and is_fixed(op.view):
        numbers = view.shape if isinstance(op, views.GetViewDimOp) else view.strides
        if dimension is not None and dimension in range(len(numbers)):
            rewriter.replace(op, (), [numbers[dimension]])


@canonicalizes(GetValidShapeOp, ValidRowsOp, ValidColsOp)
def fold_valid_shape(op: GetValidShapeOp | ValidExtentOp, rewriter: PatternRewriter) -> None:
    tile = op.source.owner
    if isinstance(tile, AllocTileOp) and is_fixed(op.source):
        extents = list(zip(tile.tile.valid_shape, (tile.valid_row, tile.valid_col), strict=True))
        asked = [extents[op.AXIS]] if isinstance(op, ValidExtentOp) else extents
        values = [given if fixed is None else _index(fixed, rewriter) for fixed, given in asked]
        rewriter.replace(op, (), values)


@canonicalizes(MultiTileGetOp)
def pick_default_slot(op: MultiTileGetOp, rewriter: PatternRewriter) -> None:
    """A computed number that is out of range picks slot 0, but once folded it is an error."""
    assert isinstance(op.source.type, MultiTileBufType)
    slot = literal(op.slot)
    if slot is not None and slot not in range(op.source.type.count):
        op.operands = [op.source, _index(0, rewriter)]


@canonicalizes(sync.SetFlagDynOp, sync.WaitFlagDynOp)
def use_literal_id(op: sync.DynFlagOp, rewriter: PatternRewriter) -> None:
    number = literal(op.event_id)
    if number is not None and number in _EVENT_IDS:
        flag = sync.SetFlagOp if isinstance(op, sync.SetFlagDynOp) else sync.WaitFlagOp
        attributes = {**op.attributes, "event_id": EventAttr(number)}
        rewriter.replace(op, flag.create(attributes=attributes, location=op.location))
