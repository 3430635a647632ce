"""Rules for the calls that compute each lane from the same lane of their sources."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerType

from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector import basic
from ascendir.dialects.ascendc.vector.parameters import RoundMode
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.vector.lanes import (
    Lanes,
    Operand,
    Piece,
    operand_of,
    piece_count,
)
from ascendir.passes.lowering.ascendc.vector.steps import mnemonics, vector_step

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
    "Adds": "add_scalar",
    "Muls": "mul_scalar",
    "Maxs": "max_scalar",
    "Mins": "min_scalar",
    "LeakyRelu": "leaky_relu",
    "ShiftLeft": "shift_left_scalar",
    "ShiftRight": "shift_right_scalar",
    "Axpy": "mul_add",
    "Duplicate": "fill",
    "Cast": "convert",
    "Copy": "copy",
}
READ_THEIR_RESULT = ("mul_add", "scale_add", "scale_add_relu")
"""It is their last input."""


@RULES.rule(*mnemonics(basic.ELEMENTWISE))
def lower_elementwise(context: Context, op: ApiOp) -> None:
    operation, dst = OPERATIONS[op.ROW.cxx_name], operand_of(context, op, "dst")
    if op.number("roundEn"):
        raise context.builder.unsupported("a shift that rounds is not modelled", "add half first")
    sources = [operand_of(context, op, name) for name in ("src", "src0", "src1") if op.get(name)]
    scalar = [context.builder.scalar(value)] if (value := op.get("scalar")) else []
    before = [dst] if operation in READ_THEIR_RESULT else []
    lanes = Lanes(context, [dst, *sources])
    pieces = lanes.pieces(op)
    ins = [
        each
        for piece in pieces
        for each in (
            *(lanes.view(source, piece) for source in sources),
            *scalar,
            *(lanes.view(source, piece) for source in before),
        )
    ]
    context.issue(
        vector_step(
            operation,
            ins,
            [lanes.view(dst, piece) for piece in pieces],
            scratch=(),
            pieces=piece_count(pieces),
            carried=_carried(context, dst, [*sources, *(None for _ in scalar), *before], pieces),
            **(_conversion(context, op, dst, sources[0]) if operation == "convert" else {}),
        )
    )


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


def _conversion(context: Context, op: ApiOp, dst: Operand, src: Operand) -> dict[str, str]:
    """Integers saturate, and floats overflow to infinity."""
    for element in (dst.tensor.element, src.tensor.element):
        if isinstance(element, IntegerType) and element.bitwidth == 4:
            raise context.builder.unsupported("4-bit integers are not modelled", "cast to 8 bits")
    return {
        "round": op.member("roundMode", RoundMode).name.removeprefix("CAST_").lower(),
        "saturate": "on" if isinstance(dst.tensor.element, IntegerType) else "off",
    }
