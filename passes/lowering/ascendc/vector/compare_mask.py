"""Rules for the calls that compare into a register of 128 bits, and choose by what it holds."""

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector import registers
from ascendir.dialects.ascendc.vector.parameters import CMPMODE, SELMODE
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.lanes import Lanes, operand_of, piece_count
from ascendir.passes.lowering.ascendc.vector.overlap import limit_overlap
from ascendir.passes.lowering.ascendc.vector.registers import Register
from ascendir.passes.lowering.ascendc.vector.selection import bit_view
from ascendir.passes.lowering.ascendc.vector.steps import (
    BYTE,
    at_address,
    mnemonics,
    refuse_on_a5,
    vector_step,
)

RULES = RuleTable()

_BITS = 128


def _register(context: Context) -> SSAValue:
    return Register.COMPARED.view(context, BYTE, _BITS // 8)


def _write(context: Context, operation: str, ins: list[SSAValue], **options: str) -> None:
    outs = [_register(context)]
    step = vector_step(operation, ins, outs, (), **options)
    context.issue(step, *Register.COMPARED.written(context, outs))


@RULES.rule(*mnemonics(registers.COMPARISONS))
def lower_compare(context: Context, op: ApiOp) -> None:
    refuse_on_a5(context, op)
    masks.require_normal_mode(context)
    sources = [operand_of(context, op, name) for name in ("src0", "src1")]
    lanes = Lanes(context, sources)
    ins = [
        each
        for piece in lanes.masked(masks.mask_of(context, op, lanes.count), 1)
        for each in (*(lanes.view(source, piece) for source in sources), *lanes.numbering(piece))
    ]
    _write(context, "compare_lanes", ins, relation=op.member("cmpMode", CMPMODE).name.lower())


@RULES.rule("set_cmp_mask")
def lower_set(context: Context, op: ApiOp) -> None:
    refuse_on_a5(context, op)
    _write(context, "copy", [bit_view(context, context.tensor(op["src"]), _BITS)])


@RULES.rule("get_cmp_mask")
def lower_get(context: Context, op: ApiOp) -> None:
    refuse_on_a5(context, op)
    Register.COMPARED.require_written(context)
    bits = bit_view(context, context.tensor(op["dst"]), _BITS)
    context.issue(vector_step("copy", [_register(context)], [bits]))


@RULES.rule(*mnemonics(registers.SELECTIONS))
def lower_select(context: Context, op: ApiOp) -> None:
    """By the mode, the register holds the bits, the second source, or the address of the bits."""
    refuse_on_a5(context, op)
    mode = op.member("selMode", SELMODE) if op.get("src1") else None
    if mode is SELMODE.VSEL_TENSOR_SCALAR_MODE:
        problem = "Select of two tensors issues no instruction in the mode for a scalar"
        raise context.builder.unsupported(problem, "pass the bits in place of the second source")
    Register.COMPARED.require_written(context)
    named = {name: operand_of(context, op, name) for name in ("src0", "src1") if op.get(name)}
    dst = operand_of(context, op, "dst")
    lanes = Lanes(context, [dst, *named.values()])
    pieces = lanes.pieces(op)
    uses = {name: lanes.use(each, pieces) for name, each in (named | {"dst": dst}).items()}

    def bits(end: Index) -> SSAValue:
        if mode is None:
            return bit_view(context, context.tensor(op["selMask"]), end)
        if mode is SELMODE.VSEL_CMPMASK_SPR:
            return _register(context)
        address = Register.COMPARED.load(context, i32)
        return bit_view(context, at_address(context, BYTE, address), end)

    if mode is SELMODE.VSEL_CMPMASK_SPR and lanes.count < _BITS:
        # Each repeat starts again at the first bit.
        first_bits = Register.COMPARED.view(context, BYTE, lanes.count // 8)
        choices = [first_bits for _ in pieces]
    else:
        choices = [bits(lanes.end(piece)) for piece in pieces]
    scalar = [Register.COMPARED.view(context, dst.tensor.element)] if mode is None else []
    ins = [
        each
        for n, piece in enumerate(pieces)
        for each in (
            choices[n],
            *(uses[name].views[n] for name in named),
            *scalar,
            *lanes.numbering(piece),
        )
    ]
    step = vector_step("select_by_bits", ins, uses["dst"].views, pieces=piece_count(pieces))
    context.issue(limit_overlap(context, op, step, **uses))
