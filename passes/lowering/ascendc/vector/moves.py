"""Rules for the calls that give elements a new place."""

from collections.abc import Sequence

from xdsl.dialects.builtin import UnitAttr, i64
from xdsl.ir import Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.aicore.instructions import ORDERS_NOTHING
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.types import TensorType
from ascendir.dialects.ascendc.vector import basic
from ascendir.dialects.target import Pipe
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.lanes import Lanes, operand_of, piece_count
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap
from ascendir.passes.lowering.ascendc.vector.selection import bit_view
from ascendir.passes.lowering.ascendc.vector.steps import (
    BLOCKS_PER_REPEAT,
    REPEAT_BYTES,
    known,
    library_scratch,
    mnemonics,
    vector_step,
)
from ascendir.passes.lowering.builder import INDEX

RULES = RuleTable()

_SIDE = 16
"""Of the square that the unit transposes."""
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
    masks.fill_mask(context)
    step = vector_step("copy", source.views, result.views)
    context.issue(limit_overlap(context, op, step, dst=result, src=source))


@RULES.rule("transpose")
def lower_transpose(context: Context, op: ApiOp) -> None:
    src, dst = (
        Use(tensor, [context.view(tensor, [_SIDE, _SIDE], [_SIDE, 1])])
        for tensor in map(context.tensor, (op["src"], op["dst"]))
    )
    step = vector_step("transpose", src.views, dst.views)
    context.issue(limit_overlap(context, op, step, dst=dst, src=src))


@RULES.rule("trans_data_to_5hd_tensor_list")
def lower_block_transpose(context: Context, op: ApiOp) -> None:
    """A single repeat starts one stride in."""
    scalars, params = context.scalars, context.fields(op["params"])
    tensors = [context.tensor(each) for each in (*op.all("dstList"), *op.all("srcList"))]
    if len(tensors) != 2 * _SIDE or tensors[0].element_bytes not in (2, 4):
        problem = f"TransDataTo5HD is modelled for two lists of {_SIDE} tensors of 16 or 32 bits"
        raise context.builder.unsupported(problem, "cast the elements first")
    repeats, per_block = params["repeatTimes"], tensors[0].per_block

    def blocks(side: Sequence[Tensor], stride: Index) -> list[SSAValue]:
        start = scalars.select(scalars.equal(repeats, 1), scalars.mul(stride, BLOCK_BYTES), 0)
        strides = [scalars.mul(stride, per_block), 1]
        return [context.view(context.at(e, start), [repeats, per_block], strides) for e in side]

    ins = blocks(tensors[_SIDE:], params["srcRepStride"])
    outs = blocks(tensors[:_SIDE], params["dstRepStride"])
    context.issue(vector_step("transpose_blocks", ins, outs))


@RULES.rule("gather_mask")
def lower_gather_mask(context: Context, op: ApiOp) -> None:
    """In its counter mode, each repeat takes `mask` elements instead of 256 bytes."""
    scalars, params, src = context.scalars, context.fields(op["params"]), context.tensor(op["src"])
    per_block, repeats = src.per_block, params["repeatTimes"]
    length: Index = REPEAT_BYTES // src.element_bytes
    if known(context, op, "reduceMode"):
        length = context.index(op["mask"])
    if params["src0BlockStride"] != 1:
        problem = "GatherMask is modelled only with a block stride of 1"
        raise context.builder.unsupported(problem, "bring the blocks together with Copy")
    pitch = scalars.mul(params["src0RepeatStride"], per_block)
    source, dst = context.view(src, [repeats, length], [pitch, 1]), context.tensor(op["dst"])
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
    # The count stays in a register. The library's scratch stands in for it.
    register = library_scratch(context, i64, 1) if is_counted else []
    steps: list[Operation] = [vector_step("compress", ins, [result, *register])]
    if not is_counted or not context.runs(Pipe.V):
        context.give(op, 0)
        return context.issue(*steps)
    if not register:
        problem = f"the count that GatherMask keeps is not modelled on {context.chip.name}"
        raise context.builder.unsupported(problem, "use one of its own patterns")
    # The vendor reads the register with no flag, so these only hold a run until it is written.
    waits = context.handshake(Pipe.V, Pipe.S)
    for flag in waits:
        flag.attributes[ORDERS_NOTHING] = UnitAttr()
    context.issue(*steps, *waits)
    context.builder.finish_op()
    context.give(op, context.builder.emit(aicore.LoadOp(register[0], i64)).result)
