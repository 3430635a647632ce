"""Rules for the ops that name memory, and for the scalar unit's accesses to it."""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import StringAttr, i64
from xdsl.ir import SSAValue

from ascendir.dialects import aicore, pto
from ascendir.dialects.aicore import Index
from ascendir.dialects.target import Space
from ascendir.passes.lowering.builder import INDEX
from ascendir.passes.lowering.pto.context import NO_ADDRESS, Context, RuleTable
from ascendir.passes.lowering.pto.layout import (
    flat,
    slot_stride,
    tile_window,
    view_type,
    with_valid_shape,
)
from ascendir.passes.lowering.windows import Indices, Window, dense_strides

RULES = RuleTable()


def valid_shape(
    context: Context, tile: pto.TileBufType, operands: Sequence[SSAValue | None] = (None, None)
) -> Indices:
    """A number in the type outranks an operand, and without either the whole tile is valid."""
    return tuple(
        static if static is not None else context.builder.index(operand) if operand else whole
        for static, operand, whole in zip(
            tile.valid_shape, operands, (tile.rows, tile.cols), strict=True
        )
    )


def tile_at(context: Context, tile: pto.TileBufType, address: Index, valid: Indices) -> Window:
    window = tile_window(tile, context.chip)._replace(address=address)
    return with_valid_shape(context.scalars, window, tile, context.chip, valid)


def pointee(context: Context, pointer: SSAValue) -> Window:
    """All that lies behind a pointer: a vector of unknown length."""
    assert isinstance(pointer.type, pto.PtrType)
    stored_as = view_type(pointer.type.space, pointer.type.element_type)
    return Window.whole(stored_as, context.builder.index(pointer), (-1,), (1,))


def root_of(value: SSAValue) -> SSAValue:
    """The pointer that a view or another pointer was made from, as far as the text says."""
    while isinstance(
        value.owner, pto.AddPtrOp | pto.MakeTensorViewOp | pto.PartitionViewOp | pto.PointerCastOp
    ):
        value = value.owner.operands[0]
    return value


def slot_shape(context: Context, view: pto.TensorViewType) -> Indices:
    shape = tuple(length for length in view.shape if length is not None)
    if len(shape) != len(view.shape):
        raise context.builder.unsupported("the slot's shape is unknown", "write it in the type")
    return shape


def _indices(context: Context, sources: Sequence[SSAValue]) -> Indices:
    return tuple(map(context.builder.index, sources))


@RULES.rule(pto.AllocOp)
def lower_alloc_tile(context: Context, op: pto.AllocOp) -> None:
    """The handle of a multi-buffer tile is that of its first slot."""
    builder, tile, address = context.builder, op.tile, op.addr
    if address is None:
        raise builder.unsupported(
            "the tile has no address, and sync is only right for one placement",
            "give it an `addr`, or place the tiles first with `-p place-tiles`",
        )
    valid = valid_shape(context, tile, (op.valid_row, op.valid_col))
    window = tile_at(context, tile, builder.index(address), valid)
    semantics = op.attributes.get("pto.view_semantics")
    if isinstance(semantics, StringAttr) and semantics.data == "subview":
        # The type is the parent's, for its strides, but the address lies inside the parent.
        window = window._replace(shape=valid, extent=valid)
    builder.bind(op.results[0], window.handle)


def _slot_number(context: Context, source: SSAValue, count: int) -> Index:
    """PTOAS compares the number with each slot's but the first, which is thus the default."""
    slot = context.builder.index(source)
    if isinstance(slot, SSAValue) and isinstance(slot.owner, arith.RemUIOp):
        if 0 < context.builder.constants.get(slot.owner.rhs, 0) <= count:
            return slot
    return context.choose(slot, range(count))


@RULES.rule(pto.MultiTileGetOp)
def lower_multi_tile_get(context: Context, op: pto.MultiTileGetOp) -> None:
    slots, first = op.source.type, context.window(op.source)
    assert isinstance(slots, pto.MultiTileBufType)
    slot = _slot_number(context, op.slot, slots.count)
    address = context.scalars.add(first.address, context.scalars.mul(slot, slot_stride(slots.tile)))
    context.builder.bind(op.result, first._replace(address=address).handle)


@RULES.rule(pto.DeclareTileOp)
def lower_declare_tile(context: Context, op: pto.DeclareTileOp) -> None:
    tile = op.result.type
    window = tile_at(context, tile, NO_ADDRESS, valid_shape(context, tile))
    context.builder.bind(op.result, window.handle)


@RULES.rule(pto.DeclareGlobalOp)
def lower_declare_global(context: Context, op: pto.DeclareGlobalOp) -> None:
    shape = slot_shape(context, op.result.type)
    stored_as = view_type(Space.GM, op.result.type.element_type)
    window = Window.whole(stored_as, NO_ADDRESS, shape, dense_strides(context.scalars, shape))
    context.builder.bind(op.result, window._replace(is_handover=True).handle)


@RULES.rule(pto.SubviewOp)
def lower_subview(context: Context, op: pto.SubviewOp) -> None:
    tile = op.result.type
    offsets = _indices(context, op.offsets)
    part = context.window(op.source).part(context.scalars, offsets, (tile.rows, tile.cols))
    valid = valid_shape(context, tile, (op.valid_row, op.valid_col))
    context.builder.bind(op.result, part.sized(*valid).handle)


@RULES.rule(pto.ReshapeOp)
def lower_reshape(context: Context, op: pto.ReshapeOp) -> None:
    tile = op.result.type
    address = context.window(op.source).start(context.scalars)
    window = tile_at(context, tile, address, valid_shape(context, tile))
    context.builder.bind(op.result, window.handle)


@RULES.rule(pto.BitcastOp)
def lower_bitcast(context: Context, op: pto.BitcastOp) -> None:
    source = context.window(op.source)
    window = tile_at(context, op.result.type, source.start(context.scalars), source.sizes)
    context.builder.bind(op.result, window.handle)


@RULES.rule(pto.SetValidShapeOp)
def lower_set_valid_shape(context: Context, op: pto.SetValidShapeOp) -> None:
    tile = op.source.type
    assert isinstance(tile, pto.TileBufType)
    valid = _indices(context, (op.valid_row, op.valid_col))
    window = with_valid_shape(context.scalars, context.window(op.source), tile, context.chip, valid)
    context.builder.assign(context.builder.cell(op.source), window.handle)


@RULES.rule(pto.GetValidShapeOp)
def lower_get_valid_shape(context: Context, op: pto.GetValidShapeOp) -> None:
    for result, size in zip(op.results, context.window(op.source).sizes, strict=True):
        context.builder.bind(result, context.scalars.value(size, INDEX))


@RULES.rule(pto.AddPtrOp)
def lower_add_pointer(context: Context, op: pto.AddPtrOp) -> None:
    moved = pointee(context, op.ptr).part(context.scalars, _indices(context, [op.offset]), (-1,))
    context.builder.bind(op.result, context.scalars.value(moved.start(context.scalars), i64))


@RULES.rule(pto.MakeTensorViewOp)
def lower_make_tensor_view(context: Context, op: pto.MakeTensorViewOp) -> None:
    behind = pointee(context, op.ptr)
    shape, strides = _indices(context, op.shape), _indices(context, op.strides)
    window = Window.whole(behind.type, behind.address, shape, strides)
    context.builder.bind(op.result, window.handle)


@RULES.rule(pto.PartitionViewOp)
def lower_partition_view(context: Context, op: pto.PartitionViewOp) -> None:
    offsets, sizes = _indices(context, op.offsets), _indices(context, op.sizes)
    part = context.window(op.source).part(context.scalars, offsets, sizes)
    context.builder.bind(op.result, part.handle)


def element_view(context: Context, container: SSAValue, indices: Sequence[SSAValue]) -> SSAValue:
    """One element behind a pointer, of an array, or at a flat offset into a tile."""
    if isinstance(container.type, pto.PtrType):
        window = pointee(context, container)
    elif isinstance(container.type, pto.TileBufType):
        window = flat(context.scalars, context.window(container))
    else:
        window = context.window(container)
    element = window.part(context.scalars, _indices(context, indices), (1,) * len(indices))
    return context.view(element, container)


def load(context: Context, result: SSAValue, view: SSAValue) -> None:
    op = aicore.LoadOp(view, result.type)
    context.builder.issue(op)
    context.builder.bind(result, op.result)


def store(context: Context, value: SSAValue, view: SSAValue) -> None:
    context.builder.issue(aicore.StoreOp(context.builder.scalar(value), view))


@RULES.rule(pto.LoadScalarOp)
def lower_load_scalar(context: Context, op: pto.LoadScalarOp) -> None:
    load(context, op.result, element_view(context, op.ptr, [op.offset]))


@RULES.rule(pto.GetValOp)
def lower_get_value(context: Context, op: pto.GetValOp) -> None:
    load(context, op.result, element_view(context, op.source, [op.offset]))
