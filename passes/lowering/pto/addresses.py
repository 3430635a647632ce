"""Rules for the ops that read or change the address, or the shape, behind a handle."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType, i64
from xdsl.utils.hints import isa

from ascendir.dialects import pto
from ascendir.passes.lowering.builder import INDEX
from ascendir.passes.lowering.pto.context import Context, RuleTable
from ascendir.passes.lowering.pto.handles import root_of, tile_at

RULES = RuleTable()


@RULES.rule(pto.AssignOp)
def lower_assign(context: Context, op: pto.AssignOp) -> None:
    """The result is the operand under another name: both follow later changes."""
    builder, tile = context.builder, op.result.type
    cell = builder.values[op.result] = builder.cell(op.tile)
    moved = tile_at(context, tile, builder.index(op.addr), context.window(op.tile).sizes)
    builder.assign(cell, moved.handle)


def lower_address(context: Context, op: pto.TileAddressOp | pto.ViewAddressOp) -> None:
    address = context.placed(context.window(op.source)).start(context.scalars)
    context.builder.bind(op.result, context.scalars.value(address, i64))


RULES.rule(pto.TileAddressOp)(lower_address)
RULES.rule(pto.ViewAddressOp)(lower_address)


@RULES.rule(pto.PointerCastOp)
def lower_pointer_cast(context: Context, op: pto.PointerCastOp) -> None:
    value, wanted = context.builder.scalar(op.source), op.result.type
    if isa(value.type, IntegerType) and value.type.bitwidth < i64.bitwidth:
        value = context.builder.emit(arith.ExtUIOp(value, i64)).result
    as_type = wanted if isa(wanted, IntegerType) else i64
    context.builder.bind(op.result, context.scalars.value(value, as_type))


@RULES.rule(pto.ValidExtentOp)
def lower_valid_extent(context: Context, op: pto.ValidExtentOp) -> None:
    size = context.window(op.source).sizes[op.AXIS]
    context.builder.bind(op.result, context.scalars.value(size, INDEX))


@RULES.rule(pto.ViewQueryOp)
def lower_view_query(context: Context, op: pto.ViewQueryOp) -> None:
    window, view = context.window(op.view), op.view.type
    assert isinstance(view, pto.ShapedType)
    numbers = window.sizes
    if isinstance(op, pto.GetViewStrideOp):
        numbers = window.strides
        takes_views = any(isinstance(a.type, pto.ShapedType) for a in context.program.kernel.args)
        if takes_views and not isinstance(root_of(op.view).type, pto.PtrType):
            raise context.builder.unsupported(
                "the strides of a view that the kernel is given are unknown",
                "pass a pointer and its strides, and make the view inside",
            )
    chosen = context.choose(context.builder.index(op.dimension), numbers[-len(view.shape) :])
    context.builder.bind(op.result, context.scalars.value(chosen, INDEX))
