"""Rules for reductions: of each repeat, of each block, and along an axis."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector import basic, library
from ascendir.dialects.ascendc.vector.parameters import Reduce, ReduceOrder, ReduceType
from ascendir.dialects.target.costs import REPEAT_BYTES
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.lanes import (
    Lanes,
    Operand,
    Piece,
    halved,
    operand_of,
    piece_count,
)
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap
from ascendir.passes.lowering.ascendc.vector.registers import Register
from ascendir.passes.lowering.ascendc.vector.scratch import ScratchAllocator
from ascendir.passes.lowering.ascendc.vector.steps import (
    BLOCKS_PER_REPEAT,
    barrier_if,
    known,
    mnemonics,
    refuse_on_a5,
    vector_step,
)

RULES = RuleTable()

_ROWS_AT_A_TIME = 248
_KINDS = {"ReduceAll": "min", "ReduceAny": "max", "ReduceMean": "mean", "ReduceProd": "prod"}
_SUMS = ("sum", "mean")


def kind_of(op: ApiOp) -> str:
    """`sum`, `max` or `min`, and along an axis also `mean` or `prod`."""
    if "reduceType" in op.ROW.enums:
        return op.member("reduceType", ReduceType).name.lower()
    return _KINDS.get(op.ROW.cxx_name) or op.ROW.cxx_name[-3:].lower()


def results(
    context: Context, dst: Tensor, first: Index, sizes: Sequence[Index], pitch: Index
) -> SSAValue:
    """A matrix of results, which need not start on a block."""
    start = context.at(dst, context.scalars.mul(first, dst.element_bytes))
    return context.view(start, sizes, [pitch, 1], unaligned=True)


@RULES.rule(*mnemonics(basic.REPEAT_REDUCTIONS))
def lower_repeat_reduction(context: Context, op: ApiOp) -> None:
    """The result's stride counts what one repeat gives."""
    if not op.ROW.cxx_name.startswith("Whole"):
        refuse_on_a5(context, op)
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
    register = []
    if order is not None and masks.counts_elements(context) == 1:
        Register.EXTREME.spoil(context)
    elif order is not None:
        register = Register.EXTREME.if_read(context)
    step = vector_step(
        f"repeat_{kind_of(op)}",
        ins,
        [*outs, *register],
        pieces=piece_count(outs),
        order=None if order is None else order.name.removeprefix("ORDER_").lower(),
    )
    firsts = lanes.use(src, [pieces[0] for pieces in stretches.values()])
    limit_overlap(context, op, step, dst=Use(dst, outs), src=firsts)
    context.issue(step, *Register.EXTREME.written(context, register))


@RULES.rule(*mnemonics(basic.PAIR_REDUCTIONS))
def lower_pair_reduction(context: Context, op: ApiOp) -> None:
    """A pair without an active lane gives nothing. The result's stride counts half repeats."""
    refuse_on_a5(context, op)
    if kind_of(op) != "sum":
        raise context.builder.unsupported("pairs can only be summed", "use ReduceType::SUM")
    scalars, src = context.scalars, operand_of(context, op, "src")
    pitch = scalars.mul(context.index(op["dstRepStride"]), BLOCKS_PER_REPEAT // 2)
    dst, lanes = Operand(context.tensor(op["dst"]), 1, pitch), Lanes(context, [src])
    pieces = lanes.pieces(op)
    for run in (piece.run for piece in pieces):
        problem = "cannot be followed: a run of lanes that starts within a pair is not modelled"
        is_split = scalars.add(0 if run.length == 1 else scalars.rem(run.first, 2), run.step % 2)
        context.require(is_split, 0, Code.UNSUPPORTED, problem, "fill the gaps with zeros")
    read, sums = lanes.use(src, pieces), lanes.use(dst, [halved(context, e) for e in pieces])
    step = vector_step("pair_sum", read.views, sums.views, pieces=piece_count(pieces))
    context.issue(limit_overlap(context, op, step, dst=sums, src=read))


@RULES.rule(*mnemonics(basic.BLOCK_REDUCTIONS))
def lower_block_reduction(context: Context, op: ApiOp) -> None:
    """A block without an active lane gives nothing."""
    if "reduceType" in op.ROW.enums:
        refuse_on_a5(context, op)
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
    if op.ROW.cxx_name in _KINDS:
        refuse_on_a5(context, op)
    if op.ROW.cxx_name in _KINDS and src.element_bytes == 1:
        problem = f"{op.ROW.cxx_name} is not modelled for bytes"
        raise context.builder.unsupported(problem, "convert them to float")
    rows, cols = shape
    padded = context.scalars.round_up(cols, src.per_block)
    is_padded = known(context, op, "srcInnerPad") or not context.chip.is_like_a5
    matrix = Use(src, [context.view(src, shape, [padded if is_padded else cols, 1])])
    along_rows, dst = op.member("pattern", Reduce) is Reduce.AR, context.tensor(op["dst"])
    sizes, pitch = ([rows, 1], 1) if along_rows else ([1, cols], cols)
    result = Use(dst, [context.view(dst, sizes, [pitch, 1])])
    ends_with_barrier = not along_rows or kind_of(op) in _SUMS
    work, reuses = ScratchAllocator(context, op.get("tmp")), op.number("isReuseSource")
    needed = None
    if isinstance(rows, int) and isinstance(cols, int) and not context.chip.is_like_a5:
        needed = src.element_bytes * _partial_results(op, rows, cols, src.per_block)
    if not reuses and needed != 0:
        work.take(needed or 0, needed, stays_busy=not ends_with_barrier)
    elif reuses and along_rows and kind_of(op) == "prod":
        work.take(REPEAT_BYTES, REPEAT_BYTES, stays_busy=True)
    scratch = [*work.views, *(matrix.views if reuses and needed != 0 else ())]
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
    if kind_of(op) == "prod":
        # A repeat to spread a row's last block over, and a block for each row before the last.
        return lanes + (rows - 1) * per_block + max(folded(cols), per_block)
    if kind_of(op) not in _SUMS:
        return rows * (0 if cols <= per_block else per_block if cols < lanes else lanes)
    if cols <= lanes or rows <= 0:
        return 0
    # Each batch of rows starts one repeat a row further on.
    batches, rest = divmod(rows - 1, _ROWS_AT_A_TIME)
    last = batches * _ROWS_AT_A_TIME * lanes + (rest + 1) * folded(cols)
    return max(last, _ROWS_AT_A_TIME * ((batches - 1) * lanes + folded(cols)) if batches else 0)
