"""Rules for the cube: loads into L0, products, and the way out of L0C."""

from xdsl.dialects.builtin import UnitAttr, bf16, f16
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Fractal, Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.cube import CO2Layout, QuantMode_t
from ascendir.dialects.target import Pipe, Space
from ascendir.dialects.target.costs import FRACTAL
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc import atomics, unit_flags
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.routes import on_its_routes
from ascendir.passes.lowering.ascendc.variants import (
    ATOMIC,
    choose,
    is_zero,
    issue_variants,
    only_with,
)

RULES = RuleTable()

_FRACTAL_BYTES = FRACTAL * BLOCK_BYTES
_RESULT_FRACTAL_BYTES = FRACTAL * FRACTAL * 4
_MAX_ROWS = 8192
_L0 = (Space.L0A, Space.L0B)
_RESULT_FRACTAL = Fractal(FRACTAL, FRACTAL, FRACTAL, 1)
_NARROWED: dict[Attribute, int] = {f16: QuantMode_t["F322F16"], bf16: QuantMode_t["F322BF16"]}


def _tensor_in(context: Context, op: ApiOp, name: str, *spaces: Space) -> Tensor:
    tensor = context.tensor(op[name])
    if tensor.space not in spaces:
        raise context.builder.unsupported(
            f"the {name} of {op.ROW.cxx_name} is not modelled in {tensor.space.upper()}",
            f"put it in {' or '.join(space.upper() for space in spaces)}",
        )
    return tensor


def _fractal_view(
    context: Context, tensor: Tensor, sizes: list[Index], strides: list[Index], fractal: Fractal
) -> SSAValue:
    scalars, last = context.scalars, 0
    for size, stride, side, step in zip(sizes, strides, fractal[:2], fractal[2:], strict=True):
        index = scalars.sub(size, 1)
        within = scalars.mul(scalars.rem(index, side), step)
        last = scalars.add(last, scalars.add(scalars.mul(scalars.div(index, side), stride), within))
    reach = scalars.mul(scalars.add(last, 1), tensor.element_bytes)
    return context.view(tensor, sizes, strides, fractal, 0 if 0 in sizes else reach)


def _left(context: Context, tensor: Tensor, m: Index, k: Index, aligns_k: Index) -> SSAValue:
    """A matrix in L0A. Its fractals follow one another along k, but on a5 along m."""
    scalars, block = context.scalars, tensor.per_block
    if context.chip.is_like_a5:
        strides = [FRACTAL * block, scalars.mul(scalars.round_up(m, FRACTAL), block)]
    else:
        width = choose(
            context, aligns_k, scalars.round_up(k, max(FRACTAL, block)), scalars.round_up(k, block)
        )
        strides = [scalars.mul(width, FRACTAL), FRACTAL * block]
    return _fractal_view(context, tensor, [m, k], strides, Fractal(FRACTAL, block, block, 1))


def _right(context: Context, tensor: Tensor, k: Index, n: Index) -> SSAValue:
    """A matrix in L0B. Its fractals follow one another along n, and each is stored by columns."""
    scalars, block = context.scalars, tensor.per_block
    strides = [scalars.mul(scalars.round_up(n, FRACTAL), block), FRACTAL * block]
    return _fractal_view(context, tensor, [k, n], strides, Fractal(block, FRACTAL, 1, block))


def _result(context: Context, tensor: Tensor, m: Index, n: Index, column: Index) -> SSAValue:
    """Fractals of 16 by 16, with `column` elements from one column of them to the next."""
    return _fractal_view(context, tensor, [m, n], [FRACTAL * FRACTAL, column], _RESULT_FRACTAL)


def _load(context: Context, src: Tensor, source: SSAValue, target: SSAValue) -> None:
    pipe = Pipe.MTE2 if src.space is Space.GM else Pipe.MTE1
    context.issue(aicore.CopyOp(pipe, "copy", [source], [target]))


@RULES.rule("load_data_l0", "load_data_g2l")
@on_its_routes
def lower_fractal_load(context: Context, op: ApiOp) -> None:
    scalars, fields = context.scalars, context.fields(op["params"])
    src = _tensor_in(context, op, "src", Space.L1, Space.GM)
    dst = _tensor_in(context, op, "dst", *_L0, *[Space.L1] * (src.space is Space.GM))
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


_SQUARES = {
    1: ([2, 16, 32], [16, 1, 32], [32, 1]),
    2: ([1, 16, 16], [256, 1, 16], [16, 1]),
    4: ([2, 2, 8, 8], [64, 128, 1, 8], [64, 8, 1]),
}
"""By the bytes of an element, how a square is transposed. It takes one fractal or two.

The sizes, of which the first counts the fractals written; the strides in the source; and the
strides within a fractal written.
"""


@RULES.rule("load_data_with_transpose")
@on_its_routes
def lower_transposing_load(context: Context, op: ApiOp) -> None:
    scalars, fields = context.scalars, context.fields(op["params"])
    src, dst = _tensor_in(context, op, "src", Space.L1), _tensor_in(context, op, "dst", *_L0)
    only_with(context, fields, addrMode=0)
    square, read, written = _SQUARES[dst.element_bytes]
    size, sizes = FRACTAL * dst.per_block, [fields["repeatTimes"], *square]
    source = context.view(
        context.at(src, scalars.mul(fields["startIndex"], square[0] * _FRACTAL_BYTES)),
        sizes,
        [scalars.mul(fields["srcStride"], square[0] * size), *read],
    )
    pitches = [scalars.mul(scalars.add(fields[gap], 1), size) for gap in ("dstGap", "dstFracGap")]
    _load(context, src, source, context.view(dst, sizes, [*pitches, *written]))


@RULES.rule("load_data_3d_l0_v2")
@on_its_routes
def lower_window_load(context: Context, op: ApiOp) -> None:
    """With a filter of 1 by 1, the image is a matrix with a row for each pixel."""
    scalars, fields = context.scalars, context.fields(op["params"])
    src, dst = _tensor_in(context, op, "src", Space.L1), _tensor_in(context, op, "dst", *_L0)
    zeros = [f"padList[{side}]" for side in range(4)] + ["enSmallK", "filterSizeW", "filterSizeH"]
    only_with(
        context, fields, filterW=1, filterH=1, strideW=1, strideH=1, **dict.fromkeys(zeros, 0)
    )
    block, rows, cols = src.per_block, fields["mExtension"], fields["kExtension"]
    pixels = scalars.mul(fields["l1H"], fields["l1W"])
    first = scalars.add(
        scalars.mul(fields["kStartPt"], pixels), scalars.mul(fields["mStartPt"], block)
    )
    src = context.at(src, scalars.mul(first, src.element_bytes))
    strides = [block, scalars.mul(pixels, block)]
    source = _fractal_view(context, src, [rows, cols], strides, Fractal(1, block, block, 1))
    if dst.space is Space.L0B:
        return _load(context, src, source, _right(context, dst, rows, cols))
    if not isinstance(transposes := fields["enTranspose"], int):
        raise context.builder.unsupported("enTranspose must be a constant", "branch on it")
    m, k = (cols, rows) if transposes else (rows, cols)
    target = _left(context, dst, m, k, transposes)
    operation = "transpose" if transposes else "copy"
    context.issue(aicore.CopyOp(Pipe.MTE1, operation, [source], [target]))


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
    right = _right(context, context.tensor(op["filter"]), k, n)
    column = scalars.mul(scalars.round_up(m, FRACTAL), FRACTAL)
    result = _result(context, dst, m, n, column)
    if context.reaches(Space.L0C):
        problem = f"writes its result {{value}} bytes past a multiple of {_RESULT_FRACTAL_BYTES}"
        past = scalars.rem(dst.address, _RESULT_FRACTAL_BYTES)
        context.require(past, 0, Code.MISALIGNED, problem, "start it at a whole fractal of L0C")
    if op.get("bias") is None:
        only_with(context, fields, cmatrixSource=0)
        adds = choose(context, fields["isBias"], 1, is_zero(context, fields["cmatrixInitVal"]))
        start = result
    else:
        clears = fields["cmatrixInitVal"]
        clears = choose(context, fields["isBias"], 0, clears) if context.chip.is_like_a5 else clears
        problem = "leaves its bias out, because cmatrixInitVal starts the sums from zero"
        context.require(clears, 0, Code.BAD_OPERAND, problem, "set it to false", warns=True)
        adds = is_zero(context, clears)
        start = context.view(_tensor_in(context, op, "bias", Space.BIAS), [n])
    # A single row lies in L0A as a plain vector.
    is_row = is_zero(context, scalars.sub(m, 1))
    lefts = {
        True: context.view(left, [is_row, k], [0, 1]) if is_row != 0 else None,
        False: _left(context, left, m, k, fields["kDirectionAlign"]) if is_row != 1 else None,
    }

    def variant(adds: bool, is_row: bool) -> aicore.Instruction:
        ins = (start if adds else None, lefts[is_row], right)
        return aicore.CubeOp(Pipe.M, "matmul", [each for each in ins if each], [result])

    unit_flags.before_product(context, fields["unitFlag"])
    issue_variants(context, [adds, is_row], variant)


def _check_layout(context: Context, dst: Tensor, m: Index, n: Index, by_rows: int) -> None:
    if not by_rows:
        problem, hint = f"stores fractals, and its nSize is no multiple of {FRACTAL}", "round it up"
        context.require(context.scalars.rem(n, FRACTAL), 0, Code.BAD_OPERAND, problem, hint)
    elif dst.space is Space.L1 and not context.chip.is_like_a5:
        context.fail(Code.BAD_OPERAND, f"cannot store rows in L1 on {context.chip.name}", "use NZ")
    else:
        problem, hint = "stores {value} rows, and the most is {limit}", "split the call"
        context.require(m, _MAX_ROWS, Code.BAD_OPERAND, problem, hint)


def _drain(
    context: Context, op: ApiOp, fields: dict[str, Index], by_rows: Index, relu: Index
) -> None:
    scalars, src = context.scalars, _tensor_in(context, op, "src", Space.L0C)
    dst = _tensor_in(context, op, "dst", Space.GM, Space.L1)
    mode = QuantMode_t["NoQuant"] if dst.element == src.element else _NARROWED.get(dst.element)
    if mode is None or (mode and src.element.name != "f32"):
        raise context.builder.unsupported(
            f"quantizing {src.element} to {dst.element} is not modelled",
            "keep the type, or narrow f32 to f16 or bf16",
        )
    only_with(context, fields, quantPre=int(mode))
    if not isinstance(by_rows, int):
        raise context.builder.unsupported("the layout must be a constant", "branch on it")
    m, n = fields["mSize"], fields["nSize"]
    if context.reaches(Space.L0C):
        _check_layout(context, dst, m, n, by_rows)
    source = _result(context, src, m, n, scalars.mul(fields["srcStride"], FRACTAL))
    if by_rows:
        target = context.view(dst, [m, n], [fields["dstStride"], 1])
    else:
        target = _result(context, dst, m, n, scalars.mul(fields["dstStride"], dst.per_block))

    def variant(clamps: bool, adds: bool) -> aicore.Instruction:
        attributes = {**(ATOMIC if adds else {}), **({"relu": UnitAttr()} if clamps else {})}
        return aicore.CopyOp(Pipe.FIX, "copy", [source], [target], (), attributes)

    if context.reaches(Space.L0C):
        unit_flags.before_drain(context, fields["unitFlag"])
        atomics.added_as(context, dst)
        issue_variants(context, [relu, atomics.store_adds(context, dst)], variant)


@RULES.rule("fixpipe")
@on_its_routes
def lower_fixpipe(context: Context, op: ApiOp) -> None:
    fields, config = context.fields(op["params"]), op.get("config")
    layout = context.fields(config)["format"] if config else CO2Layout.ROW_MAJOR
    if layout == CO2Layout.COLUMN_MAJOR:
        raise context.builder.unsupported("COLUMN_MAJOR is not modelled", "use ROW_MAJOR or NZ")
    only_with(context, fields, isChannelSplit=0, **({"ndNum": 1} if layout != 0 else {}))
    if context.chip.is_like_a5 or context.tensor(op["dst"]).space is Space.GM:
        context.issue(aicore.BarrierOp(Pipe.FIX))
    _drain(context, op, fields, layout, fields["reluEn"])


@RULES.rule("data_copy_co12dst")
@on_its_routes
def lower_copy_of_result(context: Context, op: ApiOp) -> None:
    fields = context.fields(op["params"])
    only_with(context, fields, channelSplit=0, clipReluPre=0, eltWiseOp=0)
    _drain(context, op, fields, fields["nz2ndEn"], fields["reluPre"])


@RULES.rule("set_fixpipe_nz2nd_flag")
def lower_matrix_count(context: Context, op: ApiOp) -> None:
    """Its strides lie between matrices, so one matrix needs neither."""
    only_with(context, {"ndNum": context.index(op["ndNum"])}, ndNum=1)
