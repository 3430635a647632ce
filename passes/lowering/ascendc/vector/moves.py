"""Rules for the calls that give elements a new place."""

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.types import TensorType
from ascendir.dialects.ascendc.vector import basic
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable
from ascendir.passes.lowering.ascendc.variants import choose
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.lanes import Lanes, operand_of, piece_count
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap
from ascendir.passes.lowering.ascendc.vector.registers import Register
from ascendir.passes.lowering.ascendc.vector.selection import bit_view
from ascendir.passes.lowering.ascendc.vector.steps import (
    BLOCKS_PER_REPEAT,
    REPEAT_BYTES,
    known,
    mnemonics,
    refuse_on_a5,
    vector_step,
)
from ascendir.passes.lowering.builder import INDEX

RULES = RuleTable()

_PATTERNS = {1: (0, 2), 2: (1, 2), 3: (0, 4), 4: (1, 4), 5: (2, 4), 6: (3, 4), 7: (0, 1)}
"""The first lane that each of GatherMask's own patterns keeps, and the step to the next."""


@RULES.rule(*mnemonics(basic.GATHERS))
def lower_gather(context: Context, op: ApiOp) -> None:
    """The offsets are data, so all of the source from its base on counts as read."""
    dst, offsets = operand_of(context, op, "dst"), operand_of(context, op, "srcOffset")
    src = context.at(context.tensor(op["src"]), context.index(op["srcBaseAddr"]))
    table = context.view(src, [context.scalars.div(src.size, src.element_bytes)], unaligned=True)
    if op.get("count"):
        masks.require_normal_mode(context)
    lanes = Lanes(context, [dst])
    pieces = lanes.pieces(op)
    result, chosen = lanes.use(dst, pieces), lanes.use(offsets, pieces)
    ins = [each for view in chosen.views for each in (table, view)]
    step = vector_step("gather_bytes", ins, result.views, pieces=piece_count(pieces))
    # A result further on in the source's buffer may well lie behind all that the offsets reach.
    tables = [table] if dst.tensor.address == src.address else []
    limit_overlap(context, op, step, dst=result, srcOffset=chosen, src=Use(src, tables))
    if op.get("count"):
        masks.spoil_mask(context)
    context.issue(step)


@RULES.rule("gatherb")
def lower_block_gather(context: Context, op: ApiOp) -> None:
    """Each repeat fetches eight blocks. A block stride of 0 counts as 1."""
    refuse_on_a5(context, op)
    scalars, dst, src = context.scalars, operand_of(context, op, "dst"), context.tensor(op["src"])
    sizes = [context.index(op["repeatTimes"]), BLOCKS_PER_REPEAT, dst.per_block]
    steps = dst.repeat_stride or 0, choose(context, dst.block_stride, dst.block_stride, 1)
    strides = [scalars.mul(each, dst.per_block) for each in steps]
    result = Use(dst.tensor, [context.view(dst.tensor, sizes, [*strides, 1])])
    table = context.view(src, [scalars.div(src.size, src.element_bytes)])
    offsets = context.view(context.tensor(op["offset"]), sizes[:2], [BLOCKS_PER_REPEAT, 1])
    masks.fill_mask(context)
    step = vector_step("gather_each_block", [table, offsets], result.views)
    tables = [table] if dst.tensor.address == src.address else []
    context.issue(limit_overlap(context, op, step, dst=result, src=Use(src, tables)))


@RULES.rule("brcb_l0")
def lower_block_broadcast(context: Context, op: ApiOp) -> None:
    """Each repeat fills eight blocks from eight elements."""
    scalars, dst = context.scalars, operand_of(context, op, "dst")
    sizes = [context.index(op["repeatTimes"]), BLOCKS_PER_REPEAT, dst.per_block]
    strides = [
        scalars.mul(each or 0, dst.per_block) for each in (dst.repeat_stride, dst.block_stride)
    ]
    src = context.tensor(op["src"])
    source = Use(src, [context.view(src, sizes, [BLOCKS_PER_REPEAT, 1, 0])])
    result = Use(dst.tensor, [context.view(dst.tensor, sizes, [*strides, 1])])
    if not op.number("keepsMask"):
        masks.fill_mask(context)
    step = vector_step("copy", source.views, result.views)
    context.issue(limit_overlap(context, op, step, dst=result, src=source))


@RULES.rule("gather_mask")
def lower_gather_mask(context: Context, op: ApiOp) -> None:
    """In its counter mode, each repeat takes `mask` elements instead of 256 bytes."""
    scalars, params, src = context.scalars, context.fields(op["params"]), context.tensor(op["src"])
    per_block, repeats = src.per_block, params["repeatTimes"]
    length: Index = REPEAT_BYTES // src.element_bytes
    if known(context, op, "reduceMode"):
        length = context.index(op["mask"])
    pitch, dst = scalars.mul(params["src0RepeatStride"], per_block), context.tensor(op["dst"])
    if (stride := params["src0BlockStride"]) == 1:
        source = context.view(src, [repeats, length], [pitch, 1])
    elif length == REPEAT_BYTES // src.element_bytes:
        sizes = [repeats, BLOCKS_PER_REPEAT, per_block]
        source = context.view(src, sizes, [pitch, scalars.mul(stride, per_block), 1])
    else:
        problem = "GatherMask is modelled in counter mode only with a block stride of 1"
        raise context.builder.unsupported(problem, "bring the blocks together with Copy")
    masks.spoil_mask(context)
    if isinstance(op["pattern"].type, TensorType):
        return _gather_by_bits(context, op, source, length)
    if (pattern := known(context, op, "pattern")) not in _PATTERNS:
        raise context.builder.unsupported(f"GatherMask has no pattern {pattern}", "use 1 to 7")
    first, step = _PATTERNS[pattern]
    kept = scalars.div(scalars.add(length, step - 1 - first), step)
    result = context.view(dst, [repeats, kept], [kept, 1])
    picks = vector_step("every_nth", [source], [result], first=first, step=step)
    context.issue(limit_overlap(context, op, picks, dst=Use(dst, [result]), src=Use(src, [source])))
    if count := Register.KEPT.if_read(context):
        store = aicore.StoreOp(scalars.value(scalars.mul(repeats, kept), i64), count[0])
        context.issue(store, *Register.KEPT.written(context, count))
    context.give(op, scalars.mul(repeats, kept))


def _gather_by_bits(context: Context, op: ApiOp, source: SSAValue, length: Index) -> None:
    """How many it keeps is data, so all of the result that it could reach counts as written."""
    scalars, params, dst = context.scalars, context.fields(op["params"]), context.tensor(op["dst"])
    repeats, pitch = params["repeatTimes"], scalars.mul(params["src1RepeatStride"], 8 * BLOCK_BYTES)
    end = scalars.add(scalars.mul(scalars.sub(repeats, 1), pitch), length)
    bits = bit_view(context, context.tensor(op["pattern"]), end)
    room = scalars.div(dst.room, dst.element_bytes)
    result = context.view(dst, [scalars.min(scalars.mul(repeats, length), room)])
    ins = [source, bits, scalars.value(pitch, INDEX), result]
    is_counted = op.result.first_use is not None
    if is_counted:
        refuse_on_a5(context, op, " that counts by a pattern of bits")
    count = [Register.KEPT.view(context)] if is_counted else Register.KEPT.if_read(context)
    step = vector_step("compress", ins, [result, *count])
    context.issue(step, *Register.KEPT.written(context, count))
    context.give(op, Register.KEPT.load(context) if is_counted else 0)
