"""Rules for the calls that compute each lane from the same lane of their sources."""

from collections.abc import Mapping, Sequence
from itertools import product

from xdsl.dialects.builtin import i16

from ascendir.dialects import aicore
from ascendir.dialects.aicore.overlap import Sharing
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector import basic
from ascendir.dialects.constraints import type_name
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.vector.lanes import (
    Lanes,
    Operand,
    Piece,
    end_count_form,
    operand_of,
    piece_count,
)
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap, share
from ascendir.passes.lowering.ascendc.vector.steps import mnemonics, refuse_on_a5, vector_step

RULES = RuleTable()

OPERATIONS = {
    "Abs": "abs",
    "Exp": "exp",
    "Ln": "log",
    "Neg": "neg",
    "Not": "not",
    "Reciprocal": "recip",
    "Relu": "relu",
    "Rsqrt": "rsqrt",
    "Sqrt": "sqrt",
    "Add": "add",
    "Sub": "sub",
    "Mul": "mul",
    "Div": "div",
    "Max": "max",
    "Min": "min",
    "And": "and",
    "Or": "or",
    "AddRelu": "add_relu",
    "SubRelu": "sub_relu",
    "MulAddDst": "mul_add",
    "FusedMulAdd": "scale_add",
    "FusedMulAddRelu": "scale_add_relu",
    "MulAddRelu": "scale_add_relu",
    "Adds": "add_scalar",
    "Muls": "mul_scalar",
    "Maxs": "max_scalar",
    "Mins": "min_scalar",
    "LeakyRelu": "leaky_relu",
    "ShiftLeft": "shift_left_scalar",
    "ShiftRight": "shift_right_scalar",
    "Axpy": "mul_add",
    "Duplicate": "fill",
    "Copy": "copy",
}
READ_THEIR_RESULT = ("mul_add", "scale_add", "scale_add_relu")
"""It is their last input."""
_SOURCES = ("src", "src0", "src1")


@RULES.rule(*(each for each in mnemonics(basic.ELEMENTWISE) if each != "exp_l2"))
def lower_elementwise(context: Context, op: ApiOp) -> None:
    operation, dst = OPERATIONS[op.ROW.cxx_name], operand_of(context, op, "dst")
    if op.number("roundEn"):
        refuse_on_a5(context, op, " with roundEn")
        operation = operation if type_name(dst.tensor.element)[0] == "u" else "shift_right_rounded"
    operands = {name: operand_of(context, op, name) for name in _SOURCES if op.get(name)}
    if operation in ("and", "or") and not context.chip.is_like_a5:
        # The instruction knows 16 bits only, and the count is passed on as it is.
        dst, operands = _in_halves(dst), {name: _in_halves(e) for name, e in operands.items()}
    sources = list(operands.values())
    scalar = [context.builder.scalar(value)] if (value := op.get("scalar")) else []
    before = [dst] if operation in READ_THEIR_RESULT else []
    lanes = Lanes(context, [dst, *sources])
    pieces = lanes.pieces(op)
    uses = {name: lanes.use(each, pieces) for name, each in (operands | {"dst": dst}).items()}
    ins = [
        each
        for n in range(len(pieces))
        for each in (
            *(uses[name].views[n] for name in operands),
            *scalar,
            *(uses["dst"].views[n] for _ in before),
        )
    ]
    if operation.startswith("shift"):
        _require_shift(context, op, dst)
    step = vector_step(
        operation,
        ins,
        uses["dst"].views,
        scratch=(),
        pieces=piece_count(pieces),
        carried=_carried(context, dst, [*sources, *(None for _ in scalar), *before], pieces),
        estimate=1 if operation in ("recip", "rsqrt") and not context.chip.is_like_a5 else None,
    )
    limit_overlap(context, op, step, **uses)
    keep_last_repeat_fresh(step, uses, pieces)
    end_count_form(context, op)
    context.issue(step)


def _in_halves(operand: Operand) -> Operand:
    tensor = operand.tensor
    return (
        operand._replace(tensor=tensor._replace(element=i16)) if tensor.per_block == 8 else operand
    )


def _require_shift(context: Context, op: ApiOp, dst: Operand) -> None:
    if not context.chip.is_like_a5:
        problem, bits = "shifts by {value}, and takes at most {limit}", 8 * dst.tensor.element_bytes
        amount = context.index(op["scalar"])
        context.require(amount, bits, Code.BAD_OPERAND, problem, "shift by less", warns=True)


def keep_last_repeat_fresh(
    step: aicore.Instruction, uses: Mapping[str, Use], pieces: Sequence[Piece]
) -> None:
    """In counter mode the last repeat is a piece of its own, which those before must not reach."""
    last = [n for n, piece in enumerate(pieces) if piece.first_repeat != 0]
    earlier = [n for n in range(len(pieces)) if n not in last]
    for name, first, second in product(uses, earlier, last):
        if name != "dst":
            written = uses["dst"]._replace(views=[uses["dst"].views[first]])
            read = uses[name]._replace(views=[uses[name].views[second]])
            share(step, Sharing.APART, ("dst", written), (name, read))


def _carried(
    context: Context, dst: Operand, ins: Sequence[Operand | None], pieces: Sequence[Piece]
) -> int | None:
    """The input through which each repeat reads what the last one wrote, as a running sum does."""
    if dst.repeat_stride != 0 or all(piece.repeats == 1 for piece in pieces):
        return None
    if any(piece.first_repeat != 0 for piece in pieces):
        problem = "a repeat stride of 0 for the result is not modelled after SetMaskCount"
        raise context.builder.unsupported(problem, "give a mask and a number of repeats")
    places = (each and (each.tensor.address, each.repeat_stride) for each in ins)
    return next((n for n, place in enumerate(places) if place == (dst.tensor.address, 0)), None)
