"""Rules for reductions: of each repeat, of each block, and along an axis."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector import basic, library
from ascendir.dialects.ascendc.vector.parameters import Reduce, ReduceOrder
from ascendir.passes.lowering.ascendc.context import Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.lanes import Lanes, Piece, operand_of, piece_count
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap
from ascendir.passes.lowering.ascendc.vector.scratch import ScratchAllocator
from ascendir.passes.lowering.ascendc.vector.steps import (
    BLOCKS_PER_REPEAT,
    barrier_if,
    known,
    mnemonics,
    vector_step,
)

RULES = RuleTable()

_ROWS_AT_A_TIME = 248


def kind_of(op: ApiOp) -> str:
    """`sum`, `max` or `min`."""
    return op.ROW.cxx_name[-3:].lower()


def results(
    context: Context, dst: Tensor, first: Index, sizes: Sequence[Index], pitch: Index
) -> SSAValue:
    """A matrix of results, which need not start on a block."""
    start = context.at(dst, context.scalars.mul(first, dst.element_bytes))
    return context.view(start, sizes, [pitch, 1], unaligned=True)


@RULES.rule(*mnemonics(basic.REPEAT_REDUCTIONS))
def lower_repeat_reduction(context: Context, op: ApiOp) -> None:
    """The result's stride counts what one repeat gives."""
    scalars, src, dst = context.scalars, operand_of(context, op, "src"), context.tensor(op["dst"])
    order = None if kind_of(op) == "sum" else op.member("order", ReduceOrder)
    if order is ReduceOrder.ORDER_ONLY_INDEX:
        dst = dst._replace(element=i32)
    width = 2 if order in (ReduceOrder.ORDER_VALUE_INDEX, ReduceOrder.ORDER_INDEX_VALUE) else 1
    pitch = scalars.mul(context.index(op["dstRepStride"]), width)
    lanes = Lanes(context, [src])
    stretches: dict[tuple[Index, Index], list[Piece]] = {}
    for piece in lanes.pieces(op):
        stretches.setdefault((piece.first_repeat, piece.repeats or 0), []).append(piece)
    if len({len(pieces) for pieces in stretches.values()}) > 1:
        problem = "a block stride other than 1 is not modelled here after SetMaskCount"
        raise context.builder.unsupported(problem, "give a mask and a number of repeats")
    ins = [
        each
        for pieces in stretches.values()
        for piece in pieces
        for each in (lanes.view(src, piece), *lanes.numbering(piece))
    ]
    outs = [
        results(context, dst, scalars.mul(first, pitch), [repeats, width], pitch)
        for first, repeats in stretches
    ]
    step = vector_step(
        f"repeat_{kind_of(op)}",
        ins,
        outs,
        pieces=piece_count(outs),
        order=None if order is None else order.name.removeprefix("ORDER_").lower(),
    )
    firsts = lanes.use(src, [pieces[0] for pieces in stretches.values()])
    context.issue(limit_overlap(context, op, step, dst=Use(dst, outs), src=firsts))


@RULES.rule(*mnemonics(basic.BLOCK_REDUCTIONS))
def lower_block_reduction(context: Context, op: ApiOp) -> None:
    """A block without an active lane gives nothing."""
    scalars, src, dst = context.scalars, operand_of(context, op, "src"), context.tensor(op["dst"])
    lanes = Lanes(context, [src], src.per_block)
    pieces = lanes.pieces(op)
    places = [(each.first_repeat, scalars.div(each.run.first, src.per_block)) for each in pieces]
    if len(set(places)) < len(places) or any(each.run.step > src.per_block for each in pieces):
        problem = "a block reduction is not modelled under a mask with such gaps"
        raise context.builder.unsupported(problem, "fill the gaps with a neutral value")
    pitch = scalars.mul(context.index(op["dstRepStride"]), BLOCKS_PER_REPEAT)
    outs = [
        results(
            context,
            dst,
            scalars.add(scalars.mul(repeat, pitch), block),
            [piece.repeats or 0, piece.run.groups],
            pitch,
        )
        for piece, (repeat, block) in zip(pieces, places, strict=True)
    ]
    read = lanes.use(src, pieces)
    step = vector_step(f"group_{kind_of(op)}", read.views, outs, pieces=piece_count(pieces))
    context.issue(limit_overlap(context, op, step, dst=Use(dst, outs), src=read))


@RULES.rule(*mnemonics(library.AXIS_REDUCTIONS))
def lower_axis_reduction(context: Context, op: ApiOp) -> None:
    src, shape = context.tensor(op["src"]), [context.index(each) for each in op.all("srcShape")]
    if len(shape) != 2:
        problem = f"a reduction along an axis takes a matrix, not {len(shape)} axes"
        raise context.builder.unsupported(problem, "merge neighbouring axes")
    rows, cols = shape
    padded = context.scalars.round_up(cols, src.per_block)
    is_padded = known(context, op, "srcInnerPad") or not context.chip.is_like_a5
    matrix = Use(src, [context.view(src, shape, [padded if is_padded else cols, 1])])
    along_rows, dst = op.member("pattern", Reduce) is Reduce.AR, context.tensor(op["dst"])
    sizes, pitch = ([rows, 1], 1) if along_rows else ([1, cols], cols)
    result = Use(dst, [context.view(dst, sizes, [pitch, 1])])
    ends_with_barrier = not along_rows or kind_of(op) == "sum"
    work, reuses = ScratchAllocator(context, op.get("tmp")), op.number("isReuseSource")
    needed = None
    if isinstance(rows, int) and isinstance(cols, int) and not context.chip.is_like_a5:
        needed = src.element_bytes * _partial_results(op, rows, cols, src.per_block)
    if not reuses and needed != 0:
        work.take(needed or 0, needed, stays_busy=not ends_with_barrier)
    scratch = matrix.views if reuses and needed != 0 else work.views
    operation = f"{'row' if along_rows else 'col'}_{kind_of(op)}"
    step = vector_step(operation, matrix.views, result.views, scratch)
    limit_overlap(context, op, step, dst=result, src=matrix)
    work.keep_apart(step, dst=result, src=matrix)
    masks.restore_mask(context)
    context.issue(step, *barrier_if(context, ends_with_barrier))


def _partial_results(op: ApiOp, rows: int, cols: int, per_block: int) -> int:
    """The elements of scratch before a5. A sum folds the largest power of two onto itself."""
    lanes = per_block * BLOCKS_PER_REPEAT

    def folded(length: int) -> int:
        return 1 << (length - 1).bit_length() >> 1 if length > 0 else 0

    if op.member("pattern", Reduce) is Reduce.RA:
        return folded(rows) * -(-cols // per_block) * per_block
    if kind_of(op) != "sum":
        return rows * (0 if cols <= per_block else per_block if cols < lanes else lanes)
    if cols <= lanes or rows <= 0:
        return 0
    # Each batch of rows starts one repeat a row further on.
    batches, rest = divmod(rows - 1, _ROWS_AT_A_TIME)
    last = batches * _ROWS_AT_A_TIME * lanes + (rest + 1) * folded(cols)
    return max(last, _ROWS_AT_A_TIME * ((batches - 1) * lanes + folded(cols)) if batches else 0)
