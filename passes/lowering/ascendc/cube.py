"""Rules for the cube: loads of fractals, fills and products."""

from xdsl.dialects.builtin import IntegerType, StringAttr, UnitAttr, f32
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.target import Pipe, Space
from ascendir.dialects.target.costs import FRACTAL
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc import fixpipe, image_loads
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.conversions import from_bits
from ascendir.passes.lowering.ascendc.fractals import (
    in_bytes,
    left_matrix,
    pairs,
    result_matrix,
    right_matrix,
    tensor_in,
)
from ascendir.passes.lowering.ascendc.routes import on_its_routes
from ascendir.passes.lowering.ascendc.variants import (
    choose,
    is_zero,
    issue_variants,
    only_before_a5,
    only_with,
)
from ascendir.passes.lowering.builder import Cell

RULES = RuleTable(fixpipe.RULES | image_loads.RULES)

_FRACTAL_BYTES = FRACTAL * BLOCK_BYTES
_RESULT_FRACTAL_BYTES = FRACTAL * FRACTAL * 4
_L0 = (Space.L0A, Space.L0B)


def _load(
    context: Context, src: Tensor, source: SSAValue, target: SSAValue, operation: str = "copy"
) -> None:
    pipe = Pipe.MTE2 if src.space is Space.GM else Pipe.MTE1
    context.issue(aicore.CopyOp(pipe, operation, [source], [target]))


@RULES.rule("load_data_l0", "load_data_g2l")
@on_its_routes
def lower_fractal_load(context: Context, op: ApiOp) -> None:
    scalars, fields = context.scalars, context.fields(op["params"])
    src = tensor_in(context, op, "src", Space.L1, Space.GM)
    dst = tensor_in(context, op, "dst", *_L0, *[Space.L1] * (src.space is Space.GM))
    src, dst = in_bytes(context, src), in_bytes(context, dst)
    block, transposes = dst.per_block, fields["ifTranspose"]
    only_with(context, fields, addrMode=0)
    if block != FRACTAL or src.space is Space.GM:
        only_with(context, fields, ifTranspose=0)
    first = fields["startIndex"]
    if context.chip.is_like_a5:
        # The library hands the fields to the newer instruction, which reads them differently.
        if src.space is Space.GM:
            only_with(context, fields, srcStride=1)
        first = scalars.mul(first, fields["srcStride"])
        first = choose(context, transposes, 0, first) if dst.space is Space.L0B else first
    sizes, size = [fields["repeatTimes"], FRACTAL, block], FRACTAL * block
    source = context.view(
        context.at(src, scalars.mul(first, _FRACTAL_BYTES)),
        sizes,
        [
            scalars.mul(fields["srcStride"], size),
            choose(context, transposes, 1, block),
            choose(context, transposes, block, 1),
        ],
    )
    pitch = scalars.mul(scalars.add(fields["dstGap"], 1), size)
    _load(context, src, source, context.view(dst, sizes, [pitch, block, 1]))


@RULES.rule("load_data_2d_v2")
@on_its_routes
def lower_matrix_load(context: Context, op: ApiOp) -> None:
    """Both sides are columns of fractals. A transpose goes by squares of one block's length."""
    scalars, fields = context.scalars, context.fields(op["params"])
    src, dst = (in_bytes(context, context.tensor(op[name])) for name in ("src", "dst"))
    block, transposes = dst.per_block, fields["ifTranspose"]
    if context.tensor(op["dst"]).is_packed or src.space is Space.GM:
        only_with(context, fields, ifTranspose=0)
    first = scalars.mul(fields["kStartPosition"], fields["srcStride"])
    first = scalars.mul(scalars.add(first, fields["mStartPosition"]), _FRACTAL_BYTES)
    read, written = (scalars.mul(fields[n], FRACTAL * block) for n in ("srcStride", "dstStride"))
    rows, square = scalars.mul(fields["mStep"], FRACTAL), block * block
    kept, turned = (choose(context, transposes, *each) for each in ((0, rows), (rows, 0)))
    forms = (
        ([kept, fields["kStep"], block], [block, read, 1], [block, written, 1]),
        (
            [scalars.div(turned, block), fields["kStep"], block, block],
            [square, read, 1, block],
            [written, square, block, 1],
        ),
    )
    for sizes, reads, writes in (each for each in forms if each[0][0] != 0):
        source = context.view(context.at(src, first), sizes, reads)
        _load(context, src, source, context.view(dst, sizes, writes))


_SQUARES = {
    0: ([4, 16, 32], [512, 32, 1], [32, 1]),
    1: ([2, 16, 32], [16, 1, 32], [32, 1]),
    2: ([1, 16, 16], [256, 1, 16], [16, 1]),
    4: ([2, 2, 8, 8], [64, 128, 1, 8], [64, 8, 1]),
}
"""By the bytes of an element, how a square is transposed. It takes up to four fractals.

Those of int4b_t, under 0, are read in order and transposed by the instruction's operation.

The sizes, of which the first counts the fractals written; the strides in the source; and the
strides within a fractal written.
"""


@RULES.rule("load_data_with_transpose")
@on_its_routes
def lower_transposing_load(context: Context, op: ApiOp) -> None:
    scalars, fields = context.scalars, context.fields(op["params"])
    src, dst = tensor_in(context, op, "src", Space.L1), tensor_in(context, op, "dst", *_L0)
    only_with(context, fields, addrMode=0)
    square, read, written = _SQUARES[0 if dst.is_packed else dst.element_bytes]
    operation, src, dst = (
        "transpose_nibbles" if dst.is_packed else "copy",
        in_bytes(context, src),
        in_bytes(context, dst),
    )
    size, sizes = FRACTAL * dst.per_block, [fields["repeatTimes"], *square]
    source = context.view(
        context.at(src, scalars.mul(fields["startIndex"], square[0] * _FRACTAL_BYTES)),
        sizes,
        [scalars.mul(fields["srcStride"], square[0] * size), *read],
    )
    pitches = [scalars.mul(scalars.add(fields[gap], 1), size) for gap in ("dstGap", "dstFracGap")]
    _load(context, src, source, context.view(dst, sizes, [*pitches, *written]), operation)


@RULES.rule("init_const_value", "fill_matrix")
def lower_fill(context: Context, op: ApiOp) -> None:
    only_before_a5(context, op)
    scalars, fields, dst = context.scalars, context.fields(op["params"]), context.tensor(op["dst"])
    if dst.space not in (Space.L1, *_L0):
        problem = f"cannot fill {dst.space.upper()}"
        return context.fail(Code.BAD_OPERAND, problem, "it takes L1, L0A and L0B")
    pipe, unit = (Pipe.MTE2, 1) if dst.space is Space.L1 else (Pipe.MTE1, FRACTAL)
    word, unit = IntegerType(8 * dst.element_bytes), unit * dst.per_block
    length = scalars.mul(fields["blockNum"], unit)
    pitch = scalars.add(length, scalars.mul(fields["dstGap"], unit))
    target = context.view(dst._replace(element=word), [fields["repeatTimes"], length], [pitch, 1])
    value = from_bits(context, fields["initValue"], word)
    context.issue(aicore.CopyOp(pipe, "fill", [value], [target]))


def hf32_setting(context: Context, setting: str) -> Cell:
    return context.state(("hf32", setting), 0)


@RULES.rule("set_hf32_mode", "set_hf32_trans_mode")
def lower_set_hf32(context: Context, op: ApiOp) -> None:
    if context.runs(Pipe.M):
        context.update(
            hf32_setting(context, op.ROW.mnemonic), choose(context, context.index(op["mode"]), 1, 0)
        )


@RULES.rule("set_mm_layout_transform")
def lower_set_direction(context: Context, op: ApiOp) -> None:
    """It only chooses the order in which Mmad makes its fractals, and a call is one step here."""


@RULES.rule("mmad", "mmad_with_bias")
def lower_mmad(context: Context, op: ApiOp) -> None:
    scalars, fields = context.scalars, context.fields(op["params"])
    for name, space in {"dst": Space.L0C, "fm": Space.L0A, "filter": Space.L0B}.items():
        if (found := context.tensor(op[name]).space) is not space:
            problem = f"cannot have its {name} in {found.upper()}"
            return context.fail(Code.BAD_OPERAND, problem, f"put it in {space.upper()}")
    only_with(context, fields, fmOffset=0, enSsparse=0, enWinogradA=0, enWinogradB=0)
    m, n, k = fields["m"], fields["n"], fields["k"]
    left, dst = context.tensor(op["fm"]), context.tensor(op["dst"])
    if is_packed := left.is_packed:
        left, k = in_bytes(context, left), pairs(context, k, "k")
    right = right_matrix(context, in_bytes(context, context.tensor(op["filter"])), k, n)
    column = scalars.mul(scalars.round_up(m, FRACTAL), FRACTAL)
    result = result_matrix(context, dst, m, n, column)
    if context.reaches(Space.L0C):
        problem = f"writes its result {{value}} bytes past a multiple of {_RESULT_FRACTAL_BYTES}"
        past = scalars.rem(dst.address, _RESULT_FRACTAL_BYTES)
        context.require(past, 0, Code.MISALIGNED, problem, "start it at a whole fractal of L0C")
    from_table: Index = 0
    if op.get("bias") is None:
        if context.chip.is_like_a5:
            only_with(context, fields, cmatrixSource=0)
        else:
            from_table = fields["cmatrixSource"]
        adds = choose(context, fields["isBias"], 1, is_zero(context, fields["cmatrixInitVal"]))
        start = result
    else:
        clears = fields["cmatrixInitVal"]
        clears = choose(context, fields["isBias"], 0, clears) if context.chip.is_like_a5 else clears
        problem = "leaves its bias out, because cmatrixInitVal starts the sums from zero"
        context.require(clears, 0, Code.BAD_OPERAND, problem, "set it to false", warns=True)
        adds = is_zero(context, clears)
        start = context.view(tensor_in(context, op, "bias", Space.BIAS), [n])
    # A single row lies in L0A as a plain vector.
    is_row = choose(context, fields["disableGemv"], 0, is_zero(context, scalars.sub(m, 1)))
    lefts = {
        True: context.view(left, [is_row, k], [0, 1]) if is_row != 0 else None,
        False: left_matrix(context, left, m, k, fields["kDirectionAlign"]) if is_row != 1 else None,
    }

    # Without a tensor for it, the bias lies at the start of its table.
    table = Tensor(Space.BIAS, dst.element, 0, context.chip.memories[Space.BIAS].usable)
    from_table = choose(context, adds, from_table, 0) if from_table != 0 else 0
    bias = context.view(table, [choose(context, from_table, n, 0)]) if from_table != 0 else None
    (rounds,) = hf32_setting(context, "set_hf32_mode").handle.parts if left.element == f32 else (0,)
    (to_zero,) = hf32_setting(context, "set_hf32_trans_mode").handle.parts if rounds != 0 else (0,)

    def variant(
        adds: bool, is_row: bool, from_table: bool, rounds: bool, to_zero: bool
    ) -> aicore.Instruction:
        ins = ((bias if from_table else start) if adds else None, lefts[is_row], right)
        options: dict[str, Attribute] = {"nibbles": UnitAttr()} if is_packed else {}
        if rounds:
            options["hf32"] = StringAttr("zero" if to_zero else "even")
        return aicore.CubeOp(
            Pipe.M, "matmul", [each for each in ins if each], [result], (), options
        )

    if context.runs(Pipe.M):
        context.unit_flags.before_product(fields["unitFlag"])
    issue_variants(context, [adds, is_row, from_table, rounds, to_zero], variant)
