"""Rules for comparisons, which give one bit for each element, and for choices by such bits."""

from xdsl.ir import SSAValue

from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.types import TensorType
from ascendir.dialects.ascendc.vector import basic, library
from ascendir.dialects.ascendc.vector.parameters import CMPMODE, SELMODE
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.lanes import (
    Lanes,
    Piece,
    Run,
    end_count_form,
    operand_of,
    piece_count,
)
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap
from ascendir.passes.lowering.ascendc.vector.registers import Register
from ascendir.passes.lowering.ascendc.vector.scratch import ScratchAllocator
from ascendir.passes.lowering.ascendc.vector.steps import (
    BYTE,
    barrier_if,
    library_scratch,
    mnemonics,
    vector_step,
)

RULES = RuleTable()

_LEAST_TMP = 1024


def bit_view(context: Context, tensor: Tensor, bits: Index) -> SSAValue:
    count = context.scalars.ceil_div(bits, 8)
    return context.view(tensor._replace(element=BYTE), [count])


@RULES.rule(*mnemonics(basic.COMPARISONS))
def lower_compare(context: Context, op: ApiOp) -> None:
    """The instruction has no mask: it compares whole repeats."""
    scalars = context.scalars
    sources = [operand_of(context, op, name) for name in ("src", "src0", "src1") if op.get(name)]
    lanes = Lanes(context, sources)
    if (given := op.get("count")) is None:
        if context.chip.is_like_a5:
            masks.mask_of(context, op, lanes.count)
        repeats = context.index(op["repeatTimes"])
        (piece,) = lanes.masked(masks.Mask(lanes.count), repeats)
        count = scalars.mul(repeats, lanes.count)
    else:
        count = context.index(given)
        if context.chip.compares_whole_repeats:
            left_out = scalars.rem(count, lanes.count)
            problem = "leaves out its last {value} elements, since it compares whole repeats only"
            hint = f"round the count up to a multiple of {lanes.count}"
            context.require(left_out, 0, Code.BAD_OPERAND, problem, hint, warns=True)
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
    named = {name: operand_of(context, op, name) for name in ("src0", "src1") if op.get(name)}
    sources = list(named.values())
    scalar = [context.builder.scalar(value)] if (value := op.get("scalar")) else []
    lanes = Lanes(context, [dst, *sources])
    pieces = lanes.pieces(op)
    if not op.get("count") and op.number("isSetMask", 1) == 0:
        problem = "sets the mask from its argument, although it is told not to"
        hint = "pass it the mask, and leave isSetMask at true"
        context.require(1, pieces[0].run.length, Code.BAD_OPERAND, problem, hint, warns=True)
    reuses_bits = op.member("selMode", SELMODE) is SELMODE.VSEL_CMPMASK_SPR
    ins: list[SSAValue] = []
    for piece in pieces:
        end = (
            context.scalars.min(lanes.end(piece), lanes.count) if reuses_bits else lanes.end(piece)
        )
        ins.append(bit_view(context, context.tensor(op["selMask"]), end))
        ins += [*(lanes.view(source, piece) for source in sources), *scalar]
        ins += lanes.numbering(piece)
    uses = {name: lanes.use(each, pieces) for name, each in (named | {"dst": dst}).items()}
    # It spreads the scalar, or the address of the bits, over 32 elements.
    spread = 32 * (dst.tensor.element_bytes if scalar else 4)
    scratch = [] if reuses_bits else library_scratch(context, BYTE, spread)
    step = vector_step(
        "select_by_bits", ins, uses["dst"].views, scratch, pieces=piece_count(pieces)
    )
    end_count_form(context, op)
    Register.COMPARED.spoil(context)
    context.issue(
        *barrier_if(context, not reuses_bits),
        limit_overlap(context, op, step, **uses),
        *barrier_if(context, op.get("count") is not None and not scalar),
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

    ins = [matrix("mask", "maskLastAxis"), matrix("src1"), matrix("src0")]
    name = "src0" if isinstance(op["src0"].type, TensorType) else "src1"
    uses = {each: Use(context.tensor(op[each]), [matrix(each)]) for each in ("dst", name)}
    work, spoilt = ScratchAllocator(context, op["tmp"]), list[SSAValue]()
    if not context.chip.is_like_a5:
        # It first closes the gaps between the mask's rows, in place or in the tmp.
        scalars, mask = context.scalars, context.tensor(op["mask"])
        gap = scalars.sub(info["maskLastAxis"], info["srcLastAxis"])
        elements = scalars.mul(info["firstAxis"], info["srcLastAxis"])
        moved = scalars.select(scalars.equal(gap, 0), 0, elements)
        copy = scalars.round_up(scalars.mul(moved, mask.element_bytes), BLOCK_BYTES)
        if op.number("isReuseMask") and moved != 0:
            spoilt, copy = [context.view(mask, [moved])], 0
        work.take(scalars.add(_LEAST_TMP, copy))
    step = vector_step("where", ins, uses["dst"].views, [*work.views, *spoilt])
    work.keep_apart(step, **uses)
    masks.restore_mask(context)
    context.issue(limit_overlap(context, op, step, **uses), *barrier_if(context, True))
