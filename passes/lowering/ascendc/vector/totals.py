"""Rules for `ReduceSum`, `ReduceMax` and `ReduceMin`, which give one result for all repeats."""

from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector import basic
from ascendir.dialects.target import Pipe
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.lanes import Lanes, Piece, end_count_form, operand_of
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap
from ascendir.passes.lowering.ascendc.vector.reductions import kind_of, results
from ascendir.passes.lowering.ascendc.vector.registers import Register
from ascendir.passes.lowering.ascendc.vector.steps import (
    BLOCKS_PER_REPEAT,
    known,
    mnemonics,
    vector_step,
)

RULES = RuleTable()

_SUMMED_IN_REGISTERS = 4
"""On a5, up to this many repeats of a count need no scratch."""


@RULES.rule(*mnemonics(basic.TOTALS))
def lower_total(context: Context, op: ApiOp) -> None:
    kind, src, is_a5 = kind_of(op), operand_of(context, op, "src"), context.chip.is_like_a5
    is_one_instruction = kind == "sum" and op.get("count") is not None
    if not is_one_instruction:
        masks.require_normal_mode(context)
    lanes = Lanes(context, [src])
    pieces = lanes.pieces(op, most_repeats=None)
    has_index = kind != "sum" and known(context, op, "calIndex") != 0
    read = lanes.use(src, pieces)
    ins = [
        each
        for view, piece in zip(read.views, pieces, strict=True)
        for each in (view, *lanes.numbering(piece))
    ]
    result = results(context, context.tensor(op["dst"]), 0, [1, 1 + has_index], 1)
    if is_a5:
        partial = _work_on_a5(context, op, lanes, pieces[0])
    else:
        partial = 0 if is_one_instruction else _work(context, op, lanes, pieces[0], has_index)
    work = context.tensor(op["work"])
    scratch = [] if partial == 0 else [context.view(work, [partial])]
    order = "value_index" if has_index else None
    register = Register.SUM if kind == "sum" else Register.EXTREME
    kept = register.if_read(context) if is_one_instruction or kind != "sum" else []
    step = vector_step(f"total_{kind}", ins, [result, *kept], scratch, order=order)
    if not has_index:
        limit_overlap(context, op, step, work=Use(work, scratch), src=read)
    context.issue(step, *register.written(context, kept))
    is_empty = 0 in (pieces[0].run.length, pieces[0].repeats)
    if is_a5:
        # Only to keep the sum for `GetAccVal`.
        if is_one_instruction and src.tensor.element_bytes < 8:
            context.issue(*context.handshake(Pipe.V, Pipe.S))
    elif not is_empty:
        context.issue(
            *context.handshake(Pipe.V, Pipe.S),
            aicore.ScalarOp(Pipe.S, "copy", [result], [result]),
            *context.handshake(Pipe.S, Pipe.V),
            *context.handshake(Pipe.S, Pipe.MTE3),
            when=is_one_instruction or _ends_on_scalar_unit(context, op, lanes, has_index),
        )
    if is_one_instruction:
        end_count_form(context, op)
    elif op.get("count") or has_index or kind != "sum" or pieces[0].repeats != 1:
        masks.spoil_mask(context)


def _ends_on_scalar_unit(
    context: Context, op: ApiOp, lanes: Lanes, has_index: bool
) -> bool | SSAValue:
    """Before a5. Otherwise its last instruction writes the result, and no flag follows."""
    scalars, count = context.scalars, op.get("count")
    length = context.index(count or op["repeatTimes"])
    if has_index:
        return scalars.at_least(length, lanes.count + 1 if count else 2)
    return kind_of(op) != "sum" or scalars.at_least(scalars.sub(lanes.count, length), 0)


def _work(context: Context, op: ApiOp, lanes: Lanes, piece: Piece, has_index: bool) -> Index:
    """The elements that it writes of `work` before a5: a result, or a pair, for each repeat."""
    scalars, repeats = context.scalars, piece.repeats
    if repeats is None:
        whole = scalars.div(piece.run.length, lanes.count)
        repeats = scalars.select(scalars.at_least(whole, 1), whole, 1)
    if kind_of(op) == "sum":
        return repeats
    pairs = scalars.mul(repeats, 2)
    if not has_index:
        return pairs
    # The indices of each round are needed at the end, so each round starts on a new block.
    per_block = lanes.count // BLOCKS_PER_REPEAT
    second = scalars.mul(scalars.ceil_div(pairs, lanes.count), 2)
    third = scalars.select(scalars.at_least(second, 3), scalars.round_up(second, per_block), 0)
    rounds = scalars.add(scalars.add(scalars.round_up(pairs, per_block), third), 2)
    tail = scalars.select(_ends_on_scalar_unit(context, op, lanes, has_index), 2, 0)
    return scalars.select(scalars.at_least(repeats, 2), rounds, tail)


def _work_on_a5(context: Context, op: ApiOp, lanes: Lanes, piece: Piece) -> Index:
    scalars = context.scalars
    if kind_of(op) != "sum" or context.tensor(op["src"]).element_bytes == 8:
        return 0
    repeats, most = piece.repeats or 0, 1
    if piece.repeats is None or masks.counts_elements(context) == 1:
        repeats, most = scalars.ceil_div(lanes.end(piece), lanes.count), _SUMMED_IN_REGISTERS
    return scalars.select(scalars.at_least(repeats, most + 1), repeats, 0)
