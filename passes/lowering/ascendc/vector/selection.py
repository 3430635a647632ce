"""Rules for comparisons, which give one bit for each element, and for choices by such bits."""

from xdsl.dialects.builtin import IntegerType, Signedness
from xdsl.ir import Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.types import TensorType
from ascendir.dialects.ascendc.vector import basic, library
from ascendir.dialects.ascendc.vector.parameters import CMPMODE, SELMODE
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.lanes import (
    Lanes,
    Piece,
    Run,
    operand_of,
    piece_count,
)
from ascendir.passes.lowering.ascendc.vector.steps import (
    library_scratch,
    mnemonics,
    temporary,
    vector_step,
)

RULES = RuleTable()

_BYTE = IntegerType(8, Signedness.UNSIGNED)


def bit_view(context: Context, tensor: Tensor, bits: Index) -> SSAValue:
    count = context.scalars.ceil_div(bits, 8)
    return context.view(tensor._replace(element=_BYTE), [count])


@RULES.rule(*mnemonics(basic.COMPARISONS))
def lower_compare(context: Context, op: ApiOp) -> None:
    """The instruction has no mask: it compares whole repeats."""
    scalars = context.scalars
    sources = [operand_of(context, op, name) for name in ("src", "src0", "src1") if op.get(name)]
    lanes = Lanes(context, sources)
    if (given := op.get("count")) is None:
        masks.mask_of(context, op)
        repeats = context.index(op["repeatTimes"])
        (piece,) = lanes.masked(masks.Mask(lanes.count), repeats)
        count = scalars.mul(repeats, lanes.count)
    else:
        count = context.index(given)
        if context.chip.compares_whole_repeats:
            left_out = scalars.rem(count, lanes.count)
            problem = "leaves out its last {value} elements, since it compares whole repeats only"
            way_out = f"round the count up to a multiple of {lanes.count}"
            context.require(left_out, 0, Code.BAD_OPERAND, problem, way_out, warns=True)
            count = scalars.mul(scalars.div(count, lanes.count), lanes.count)
        piece = Piece(Run(0, count))
    ins = [lanes.view(source, piece) for source in sources]
    ins += [context.builder.scalar(value)] if (value := op.get("scalar")) else []
    bits = bit_view(context, context.tensor(op["dst"]), count)
    relation = op.member("cmpMode", CMPMODE).name.lower()
    context.issue(vector_step("compare_to_bits", ins, [bits], relation=relation))


@RULES.rule(*mnemonics(basic.SELECTIONS))
def lower_select(context: Context, op: ApiOp) -> None:
    """In mode 0 every repeat takes the same bits. The others pass through the library's scratch."""
    dst = operand_of(context, op, "dst")
    sources = [operand_of(context, op, name) for name in ("src0", "src1") if op.get(name)]
    scalar = [context.builder.scalar(value)] if (value := op.get("scalar")) else []
    lanes = Lanes(context, [dst, *sources])
    pieces = lanes.pieces(op)
    reuses_bits = op.member("selMode", SELMODE) is SELMODE.VSEL_CMPMASK_SPR
    ins: list[SSAValue] = []
    for piece in pieces:
        end = (
            context.scalars.min(lanes.end(piece), lanes.count) if reuses_bits else lanes.end(piece)
        )
        ins.append(bit_view(context, context.tensor(op["selMask"]), end))
        ins += [*(lanes.view(source, piece) for source in sources), *scalar]
        ins += lanes.numbering(piece)
    outs = [lanes.view(dst, piece) for piece in pieces]
    scratch = [] if reuses_bits else library_scratch(context, _BYTE, BLOCK_BYTES)
    steps: list[Operation] = [aicore.BarrierOp.of(Pipe.V)] if scratch else []
    context.issue(
        *steps, vector_step("select_by_bits", ins, outs, scratch, pieces=piece_count(pieces))
    )


@RULES.rule(*mnemonics(library.BYTE_SELECTIONS))
def lower_select_by_bytes(context: Context, op: ApiOp) -> None:
    """A zero in the mask chooses the first source."""
    info = context.fields(op["info"])

    def matrix(name: str, pitch: str = "srcLastAxis") -> SSAValue:
        if not isinstance(op[name].type, TensorType):
            return context.builder.scalar(op[name])
        sizes = [info["firstAxis"], info["srcLastAxis"]]
        return context.view(context.tensor(op[name]), sizes, [info[pitch], 1])

    masks.restore_mask(context)
    ins = [matrix("mask", "maskLastAxis"), matrix("src1"), matrix("src0")]
    context.issue(vector_step("where", ins, [matrix("dst")], temporary(context, op)))
