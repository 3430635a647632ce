"""The rule for `BilinearInterpolation`: sums of gathered blocks, each with a weight."""

from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector import basic
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.lanes import MAX_REPEATS, Lanes, Operand, piece_count
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap
from ascendir.passes.lowering.ascendc.vector.steps import (
    BLOCKS_PER_REPEAT,
    BYTE,
    known,
    mnemonics,
    refuse_on_a5,
    vector_step,
)

RULES = RuleTable()


@RULES.rule(*mnemonics(basic.INTERPOLATIONS))
def lower_interpolation(context: Context, op: ApiOp) -> None:
    """Its tmp takes all gathered blocks, and then a block for each weight."""
    refuse_on_a5(context, op)
    scalars, src, weights = context.scalars, context.tensor(op["src0"]), context.tensor(op["src1"])
    rows, terms = context.index(op["repeatTimes"]), context.index(op["hRepeat"])
    problem = "is given hRepeat * vRepeat = {value}, and takes at most {limit}"
    gathers = scalars.mul(rows, terms)
    context.require(gathers, MAX_REPEATS, Code.BAD_OPERAND, problem, "split the call")
    pitch = scalars.div(context.index(op["vROffset"]), src.per_block)
    dst = Operand(context.tensor(op["dst"]), context.index(op["dstBlkStride"]), pitch)
    masks.restore_mask(context)
    lanes = Lanes(context, [dst])
    pieces = lanes.pieces(op)
    shape, blocks = [rows, terms, BLOCKS_PER_REPEAT], scalars.mul(terms, BLOCKS_PER_REPEAT)
    by_block = [blocks, BLOCKS_PER_REPEAT, 1]
    sources = [
        context.view(src, [scalars.div(src.size, src.element_bytes)]),
        context.view(context.tensor(op["src0Offset"]), shape, by_block),
        context.view(
            weights, shape, by_block if known(context, op, "repeatMode") else [terms, 1, 0]
        ),
    ]
    spread = scalars.div(weights.size, BLOCKS_PER_REPEAT * weights.element_bytes)
    needed = scalars.mul(scalars.add(gathers, spread), BLOCKS_PER_REPEAT * BLOCK_BYTES)
    tmp = context.tensor(op["tmp"])._replace(element=BYTE)
    work, result = Use(tmp, [context.view(tmp, [needed])]), lanes.use(dst, pieces)
    ins = [each for piece in pieces for each in (*sources, *lanes.numbering(piece))]
    step = vector_step("gather_weighted", ins, result.views, work.views, pieces=piece_count(pieces))
    context.issue(limit_overlap(context, op, step, tmp=work, src0=Use(src, sources[:1])))
