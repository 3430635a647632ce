"""Rules for the ops that read or change the address, or the shape, behind a handle."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType, i64
from xdsl.ir import SSAValue

from ascendir.dialects import pto
from ascendir.dialects.aicore import CopyOp
from ascendir.dialects.pto.syntax import literal
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.lowering.builder import INDEX
from ascendir.passes.lowering.pto.compute import lower_tile_op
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


@RULES.rule(pto.TileAddressOp)
def lower_tile_address(context: Context, op: pto.TileAddressOp) -> None:
    address = context.placed(context.window(op.source)).start(context.scalars)
    context.builder.bind(op.result, context.scalars.value(address, i64))


@RULES.rule(pto.PointerCastOp)
def lower_pointer_cast(context: Context, op: pto.PointerCastOp) -> None:
    value, wanted = context.builder.scalar(op.source), op.result.type
    if isinstance(value.type, IntegerType) and value.type.bitwidth < i64.bitwidth:
        value = context.builder.emit(arith.ExtUIOp(value, i64)).result
    as_type = wanted if isinstance(wanted, IntegerType) else i64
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


def _scale_bindings(context: Context) -> list[tuple[SSAValue, SSAValue]]:
    """The matrix and the scaling tile of each `tget_scale_addr`."""
    bindings = (op for op in context.program_ops if op.name == "pto.tget_scale_addr")
    return [(op.operands[0], op.operands[1]) for op in bindings]


def _stays_put(tile: SSAValue) -> bool:
    owner = tile.owner
    return isinstance(owner, pto.AllocTileOp) and literal(owner.operands[0]) is not None


def _claim_for_scales(context: Context, op: pto.TileOp) -> None:
    """Bound scales lie beside their matrix, whatever address their tile was given.

    Where other scales may have lain there, the op that fills these claims the matrix: all that
    read the old scales have read that too.
    """
    (scales,) = op.operands_in(pto.Role.DEST)
    if not isinstance(scales.type, pto.TileBufType) or scales.type.space is not Space.FIXPIPE:
        return
    if (pipe := op.pipe(context.chip)) is not Pipe.MTE1:
        return
    bindings = _scale_bindings(context)
    for matrix in (matrix for matrix, bound in bindings if bound is scales):
        sharing = {bound for other, bound in bindings if _space(other) is _space(matrix)}
        if len(sharing) > 1 or not _stays_put(scales):
            if matrix not in context.builder.values:
                raise context.builder.unsupported(
                    "these scales are bound to a matrix that does not exist yet",
                    "allocate the matrix before this op",
                )
            claimed = context.view(context.window(matrix), matrix)
            context.builder.issue(CopyOp.of(pipe, "claim", [], [claimed]))


def _space(tile: SSAValue) -> Space:
    assert isinstance(tile.type, pto.TileBufType)
    return tile.type.space


@RULES.rule(pto.TILE_OPS["tmov"])
@RULES.rule(pto.TILE_OPS["textract"])
def lower_move(context: Context, op: pto.TileOp) -> None:
    _claim_for_scales(context, op)
    lower_tile_op(context, op)
