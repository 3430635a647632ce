"""Rules for conversions: plain, after arithmetic, by the scale in a register, and of 4 bits."""

from collections.abc import Callable, Mapping, Sequence

from xdsl.dialects.builtin import IntegerType, f16, i16, i32, i64
from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector import basic, casts
from ascendir.dialects.ascendc.vector.parameters import RoundMode
from ascendir.dialects.constraints import type_name
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable
from ascendir.passes.lowering.ascendc.vector.elementwise import keep_last_repeat_fresh
from ascendir.passes.lowering.ascendc.vector.lanes import (
    Lanes,
    Operand,
    Piece,
    end_count_form,
    halved,
    operand_of,
    piece_count,
)
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap
from ascendir.passes.lowering.ascendc.vector.steps import (
    BYTE,
    at_address,
    barrier_if,
    library_scratch,
    mnemonics,
    refuse_on_a5,
    vector_step,
)
from ascendir.passes.lowering.builder import Cell

RULES = RuleTable()

_HALF_ONE = 0x3C00
_SCALES = 16
"""In a table, one for each element of a block."""
_TABLE_ADDRESSES = 1 << 14
_FUSED = {"AddReluCast": "add_relu", "SubReluCast": "sub_relu", "MulCast": "mul"}
_SUMMED_AT_A_TIME = 2048


def _scale(context: Context) -> Cell:
    """The register's bits, and whether they are the previous kernel's. A run takes those for 1."""
    return context.state("dequantization scale", _HALF_ONE, 1)


def _scale_bits(context: Context) -> Index:
    bits, is_inherited = _scale(context).handle.parts
    if context.runs(Pipe.V):
        problem = "multiplies by the scale that the previous kernel left"
        hint = "call SetDeqScale before it, or cast through f32"
        context.require(is_inherited, 0, Code.CORE_STATE, problem, hint, warns=True)
    return bits


@RULES.rule("set_deqscale")
def lower_set_scale(context: Context, op: ApiOp) -> None:
    refuse_on_a5(context, op)
    context.update(_scale(context), context.index(op["bits"]), 0)


def _sources(context: Context, op: ApiOp) -> dict[str, Operand]:
    return {n: operand_of(context, op, n) for n in ("src", "src0", "src1") if op.get(n)}


def _step(
    context: Context,
    op: ApiOp,
    operation: str,
    pieces: Sequence[Piece],
    uses: Mapping[str, Use],
    further: Callable[[Piece], Sequence[SSAValue]] = lambda _: (),
    scratch: Sequence[SSAValue] = (),
    **options: str,
) -> aicore.Instruction:
    """Each piece reads its views of the sources, and then what `further` gives it."""
    sources = [use for name, use in uses.items() if name != "dst"]
    ins = [
        each
        for n, piece in enumerate(pieces)
        for each in (*(use.views[n] for use in sources), *further(piece))
    ]
    outs, count = uses["dst"].views, piece_count(pieces)
    step = vector_step(operation, ins, outs, scratch, pieces=count, **options)
    limit_overlap(context, op, step, **uses)
    keep_last_repeat_fresh(step, uses, pieces)
    end_count_form(context, op)
    return step


def _lane_by_lane(context: Context, op: ApiOp) -> tuple[list[Piece], dict[str, Use]]:
    operands = {"dst": operand_of(context, op, "dst"), **_sources(context, op)}
    lanes = Lanes(context, list(operands.values()))
    pieces = lanes.pieces(op)
    return pieces, {name: lanes.use(each, pieces) for name, each in operands.items()}


@RULES.rule(*mnemonics(basic.CASTS))
def lower_cast(context: Context, op: ApiOp) -> None:
    """Integers saturate, and floats overflow to infinity."""
    src, dst = (context.tensor(op[name]).element for name in ("src", "dst"))
    mode = op.member("roundMode", RoundMode).name.removeprefix("CAST_").lower()
    if "i4" in (type_name(src), type_name(dst)):
        return _cast_nibbles(context, op, "dst" if type_name(dst) == "i4" else "src", mode)
    is_scaled = (type_name(src), dst) == ("i32", f16) and not context.chip.is_like_a5
    if is_scaled and (bits := _scale_bits(context)) != _HALF_ONE:
        return _scale_to_half(context, op, bits)
    saturate = "on" if isinstance(dst, IntegerType) else "off"
    lanewise = _lane_by_lane(context, op)
    context.issue(_step(context, op, "convert", *lanewise, round=mode, saturate=saturate))


def _scale_to_half(context: Context, op: ApiOp, bits: Index) -> None:
    scale = [context.scalars.value(bits, i64)]
    context.issue(_step(context, op, "scale_to_half", *_lane_by_lane(context, op), lambda _: scale))


def _cast_nibbles(context: Context, op: ApiOp, packed_name: str, mode: str) -> None:
    """Two lanes share a byte, so that side's views are of bytes."""
    refuse_on_a5(context, op, " of 4-bit integers")
    plain_name = "src" if packed_name == "dst" else "dst"
    packed, plain = (operand_of(context, op, name) for name in (packed_name, plain_name))
    if packed.block_stride != 1:
        problem = "4-bit integers are modelled only with a block stride of 1"
        raise context.builder.unsupported(problem, "cast into neighbouring blocks")
    packed = packed._replace(tensor=packed.tensor._replace(element=BYTE))
    lanes = Lanes(context, [plain])
    pieces = lanes.pieces(op)
    for piece in pieces:
        for number in (piece.run.first, piece.run.length, piece.run.step):
            problem, hint = "splits a byte of two 4-bit integers", "take lanes in pairs"
            context.require(context.scalars.rem(number, 2), 0, Code.BAD_OPERAND, problem, hint)
    uses = {
        plain_name: lanes.use(plain, pieces),
        packed_name: lanes.use(packed, [halved(context, piece) for piece in pieces]),
    }
    operation = "to_nibbles" if packed_name == "dst" else "from_nibbles"
    context.issue(_step(context, op, operation, pieces, uses, round=mode))


@RULES.rule(*mnemonics(casts.FUSED))
def lower_fused(context: Context, op: ApiOp) -> None:
    refuse_on_a5(context, op)
    operation = f"{_FUSED[op.ROW.cxx_name]}_convert"
    context.issue(_step(context, op, operation, *_lane_by_lane(context, op)))


@RULES.rule(*mnemonics(casts.SCALED))
def lower_scaled(context: Context, op: ApiOp) -> None:
    """A block of 16 bits gives half a block of bytes, and the other half stays as it is."""
    refuse_on_a5(context, op)
    scalars, bits = context.scalars, _scale_bits(context)
    src, dst = (operand_of(context, op, name) for name in ("src", "dst"))
    if src.tensor.element_bytes != 2:
        return _scale_to_half(context, op, bits)
    lanes = Lanes(context, [src], src.per_block)
    count = op.get("count")
    pieces = lanes.counted(context.index(count)) if count else lanes.pieces(op)
    half = src.per_block * op.number("halfBlock")
    outs = [_half_blocks(context, dst, piece, half) for piece in pieces]
    scales = scalars.value(bits, i64)
    if op.number("isVecDeq"):
        address = scalars.mul(scalars.rem(bits, _TABLE_ADDRESSES), BLOCK_BYTES)
        scales = context.view(at_address(context, i64, address), [_SCALES])
    uses = {"dst": Use(dst.tensor, outs), "src": lanes.use(src, pieces)}

    def further(piece: Piece) -> list[SSAValue]:
        return [scales, *lanes.numbering(piece)]

    context.issue(_step(context, op, "scale_to_bytes", pieces, uses, further))


def _half_blocks(context: Context, dst: Operand, piece: Piece, start: int) -> SSAValue:
    scalars, run, lanes = context.scalars, piece.run, BLOCK_BYTES // 2
    block = scalars.mul(dst.block_stride, BLOCK_BYTES)
    pitch = scalars.mul(8 if dst.repeat_stride is None else dst.repeat_stride, BLOCK_BYTES)
    within = scalars.add(scalars.rem(run.first, lanes), start)
    offset = scalars.add(scalars.mul(scalars.div(run.first, lanes), block), within)
    axes = [(piece.repeats or 0, pitch), (run.length, 1)]
    if run.groups != 1:
        axes.insert(1, (run.groups, scalars.mul(run.step // lanes, block)))
    tensor = context.at(dst.tensor, scalars.add(scalars.mul(piece.first_repeat, pitch), offset))
    return context.view(tensor, [n for n, _ in axes], [s for _, s in axes], unaligned=True)


@RULES.rule(*mnemonics(casts.SCALED_SUMS))
def lower_scaled_sum(context: Context, op: ApiOp) -> None:
    """It keeps its intermediate values in the library's scratch, and in both of its sources."""
    refuse_on_a5(context, op)
    scalars, scale = context.scalars, [context.scalars.value(_scale_bits(context), i64)]
    if not op.get("count") and not op.number("isSetMask"):
        problem = "AddDeqRelu is not modelled with isSetMask = false, since it resets the mask"
        raise context.builder.unsupported(problem, "pass it the mask")
    pieces, uses = _lane_by_lane(context, op)
    src0, src1 = (context.tensor(op[name]) for name in ("src0", "src1"))
    lanes = Lanes(context, [Operand(src0)])
    length = lanes.end(pieces[-1])
    # Each batch leaves halves at the start of its part of the second source.
    batches = scalars.div(scalars.sub(length, 1), _SUMMED_AT_A_TIME) if length != 0 else 0
    scratch = [
        context.view(src0, [length]),
        context.view(
            src1._replace(element=i16),
            [scalars.add(length, scalars.mul(batches, _SUMMED_AT_A_TIME))],
        ),
        *library_scratch(context, i32, _SUMMED_AT_A_TIME),
    ]
    step = _step(context, op, "add_scale_relu", pieces, uses, lambda _: scale, scratch)
    context.issue(step, *barrier_if(context, True))
