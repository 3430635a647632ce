"""Rules for reductions: of everything, of each repeat, of each block, and along an axis."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector import basic, library
from ascendir.dialects.ascendc.vector.parameters import Reduce, ReduceOrder
from ascendir.dialects.target import Pipe
from ascendir.passes.lowering.ascendc.context import Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.lanes import Lanes, Piece, operand_of, piece_count
from ascendir.passes.lowering.ascendc.vector.steps import (
    BLOCKS_PER_REPEAT,
    known,
    mnemonics,
    temporary,
    vector_step,
)

RULES = RuleTable()


def _kind(op: ApiOp) -> str:
    """`sum`, `max` or `min`."""
    return op.ROW.cxx_name[-3:].lower()


def _results(
    context: Context, dst: Tensor, first: Index, sizes: Sequence[Index], pitch: Index
) -> SSAValue:
    """A matrix of results, which need not start on a block."""
    start = context.at(dst, context.scalars.mul(first, dst.element_bytes))
    return context.view(start, sizes, [pitch, 1], unaligned=True)


@RULES.rule(*mnemonics(basic.TOTALS))
def lower_total(context: Context, op: ApiOp) -> None:
    """Most forms end with the scalar unit, which stores the result between real flags."""
    scalars, kind, src = context.scalars, _kind(op), operand_of(context, op, "src")
    lanes = Lanes(context, [src])
    pieces = lanes.pieces(op, most_repeats=None)
    has_index = kind != "sum" and known(context, op, "calIndex") != 0
    ins = [each for piece in pieces for each in (lanes.view(src, piece), *lanes.numbering(piece))]
    result = _results(context, context.tensor(op["dst"]), 0, [1, 1 + has_index], 1)
    repeats, scratch = pieces[0].repeats, list[SSAValue]()
    if kind != "sum" or repeats is not None:
        if repeats is None:
            repeats = scalars.ceil_div(pieces[0].run.length, lanes.count)
        partial_results = scalars.mul(repeats, 1 if kind == "sum" else 2)
        scratch.append(context.view(context.tensor(op["work"]), [partial_results]))
    order = "value_index" if has_index else None
    steps: list[Operation] = [vector_step(f"total_{kind}", ins, [result], scratch, order=order)]
    if kind != "sum" or repeats in (None, 1):
        steps += context.handshake(Pipe.V, Pipe.S)
        steps.append(aicore.ScalarOp.of(Pipe.S, "copy", [result], [result]))
        steps += [*context.handshake(Pipe.S, Pipe.V), *context.handshake(Pipe.S, Pipe.MTE3)]
    context.issue(*steps)


@RULES.rule(*mnemonics(basic.REPEAT_REDUCTIONS))
def lower_repeat_reduction(context: Context, op: ApiOp) -> None:
    """The result's stride counts what one repeat gives."""
    scalars, src, dst = context.scalars, operand_of(context, op, "src"), context.tensor(op["dst"])
    order = None if _kind(op) == "sum" else op.member("order", ReduceOrder)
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
        _results(context, dst, scalars.mul(first, pitch), [repeats, width], pitch)
        for first, repeats in stretches
    ]
    context.issue(
        vector_step(
            f"repeat_{_kind(op)}",
            ins,
            outs,
            pieces=piece_count(outs),
            order=None if order is None else order.name.removeprefix("ORDER_").lower(),
        )
    )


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
        _results(
            context,
            dst,
            scalars.add(scalars.mul(repeat, pitch), block),
            [piece.repeats or 0, piece.run.groups],
            pitch,
        )
        for piece, (repeat, block) in zip(pieces, places, strict=True)
    ]
    ins = [lanes.view(src, piece) for piece in pieces]
    context.issue(vector_step(f"group_{_kind(op)}", ins, outs, pieces=piece_count(pieces)))


@RULES.rule(*mnemonics(library.AXIS_REDUCTIONS))
def lower_axis_reduction(context: Context, op: ApiOp) -> None:
    src, shape = context.tensor(op["src"]), [context.index(each) for each in op.all("srcShape")]
    if len(shape) != 2:
        problem = f"a reduction along an axis takes a matrix, not {len(shape)} axes"
        raise context.builder.unsupported(problem, "merge neighbouring axes")
    rows, cols = shape
    padded = context.scalars.round_up(cols, src.per_block)
    matrix = context.view(src, shape, [padded if known(context, op, "srcInnerPad") else cols, 1])
    along_rows = op.member("pattern", Reduce) is Reduce.AR
    sizes, pitch = ([rows, 1], 1) if along_rows else ([1, cols], cols)
    result = context.view(context.tensor(op["dst"]), sizes, [pitch, 1])
    scratch = [matrix] if op.number("isReuseSource") else temporary(context, op)
    masks.restore_mask(context)
    operation = f"{'row' if along_rows else 'col'}_{_kind(op)}"
    context.issue(vector_step(operation, [matrix], [result], scratch))
