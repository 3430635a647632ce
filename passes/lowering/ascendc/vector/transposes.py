"""Rules for transposes: of a square, of sixteen blocks, and between NCHW and NHWC."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector.parameters import TransposeType
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.conversions import is_number
from ascendir.passes.lowering.ascendc.variants import choose, only_with
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap
from ascendir.passes.lowering.ascendc.vector.steps import (
    BYTE,
    at_address,
    refuse_on_a5,
    vector_step,
)

RULES = RuleTable()

_SIDE = 16
"""Of the square that the unit transposes."""
_PACKED_ADDRESSES = 4
"""In a word of the list that the instruction reads."""
_BLOCK_NUMBERS = 1 << 13


@RULES.rule("transpose")
def lower_square(context: Context, op: ApiOp) -> None:
    src, dst = (
        Use(tensor, [context.view(tensor, [_SIDE, _SIDE], [_SIDE, 1])])
        for tensor in map(context.tensor, (op["src"], op["dst"]))
    )
    step = vector_step("transpose", src.views, dst.views)
    context.issue(limit_overlap(context, op, step, dst=dst, src=src))


@RULES.rule("transpose_with_params")
def lower_images(context: Context, op: ApiOp) -> None:
    refuse_on_a5(context, op, " with TransposeParamsExt")
    scalars, params = context.scalars, context.fields(op["params"])
    src, dst, kind = context.tensor(op["src"]), context.tensor(op["dst"]), params["transposeType"]
    if kind == TransposeType.TRANSPOSE_ND2ND_B16 and src.element_bytes == 2:
        only_with(context, params, hSize=_SIDE, wSize=_SIDE)
        return lower_square(context, op)
    if kind not in (TransposeType.TRANSPOSE_NCHW2NHWC, TransposeType.TRANSPOSE_NHWC2NCHW):
        problem = "Transpose is modelled between NCHW and NHWC, and for a square of 16 bits"
        raise context.builder.unsupported(problem, "give it one of these as a constant")
    channels, pixels = params["cSize"], scalars.mul(params["hSize"], params["wSize"])
    problem, hint = "has images that end within a block", "pad hSize * wSize to 32 bytes"
    context.require(scalars.rem(pixels, src.per_block), 0, Code.BAD_OPERAND, problem, hint)
    to_nhwc, image = kind == TransposeType.TRANSPOSE_NCHW2NHWC, scalars.mul(channels, pixels)
    rows, cols = (channels, pixels) if to_nhwc else (pixels, channels)
    sizes = [params["nSize"], rows, cols]
    source = Use(src, [context.view(src, sizes, [image, cols, 1])])
    result = Use(dst, [context.view(dst, [sizes[0], cols, rows], [image, rows, 1])])
    # One channel is only copied. Else it works in tiles of 16 blocks, or 32 for bytes.
    tiles = scalars.add(channels, 2) if to_nhwc else scalars.add(scalars.mul(channels, 2), 1)
    tile = _SIDE * BLOCK_BYTES * (2 if src.element_bytes == 1 else 1)
    needed = scalars.select(scalars.equal(channels, 1), 0, scalars.mul(tiles, tile))
    tmp = context.tensor(op["tmp"])._replace(element=BYTE)
    work = Use(tmp, [] if needed == 0 else [context.view(tmp, [needed])])
    step = vector_step("transpose_each", source.views, result.views, work.views)
    context.issue(limit_overlap(context, op, step, dst=result, src=source, tmp=work))


@RULES.rule("trans_data_to_5hd_tensor_list")
def lower_tensor_lists(context: Context, op: ApiOp) -> None:
    tensors = [context.tensor(each) for each in (*op.all("dstList"), *op.all("srcList"))]
    context.issue(_transposed_blocks(context, op, tensors))


@RULES.rule("trans_data_to_5hd_uint_list")
def lower_address_lists(context: Context, op: ApiOp) -> None:
    refuse_on_a5(context, op, " on lists of addresses")
    addresses = [context.index(each) for each in (*op.all("dstList"), *op.all("srcList"))]
    context.issue(_transposed_blocks(context, op, _tensors_at(context, op, addresses)))


@RULES.rule("trans_data_to_5hd")
def lower_address_tensors(context: Context, op: ApiOp) -> None:
    """The scalar unit packs each list into its first words, which the vector unit then reads."""
    refuse_on_a5(context, op, " on tensors of addresses")
    scalars, addresses, packed = context.scalars, list[Index](), list[SSAValue]()
    for name in ("dst", "src"):
        tensor = context.tensor(op[name])._replace(element=i64)
        words = [context.view(context.at(tensor, 8 * n), [1]) for n in range(_SIDE)]
        given = [context.builder.emit(aicore.LoadOp(each, i64)).result for each in words]
        for place, first in enumerate(range(0, _SIDE, _PACKED_ADDRESSES)):
            word: Index = 0
            for n, address in enumerate(given[first : first + _PACKED_ADDRESSES]):
                number = scalars.rem(scalars.div(address, BLOCK_BYTES), _BLOCK_NUMBERS)
                word = scalars.add(word, scalars.mul(number, 1 << 16 * n))
            context.issue(aicore.StoreOp(scalars.value(word, i64), words[place]))
        addresses += given
        packed.append(context.view(tensor, [_SIDE // _PACKED_ADDRESSES]))
    step = _transposed_blocks(context, op, _tensors_at(context, op, addresses), packed)
    context.issue(*context.handshake(Pipe.S, Pipe.V), step)


def _tensors_at(context: Context, op: ApiOp, addresses: Sequence[Index]) -> list[Tensor]:
    element = cast(Attribute, op.attributes.get("dtype"))
    if not is_number(element):
        problem = "TransDataTo5HD on addresses needs its element type"
        raise context.builder.unsupported(problem, "write TransDataTo5HD<T>")
    return [at_address(context, element, each) for each in addresses]


def _transposed_blocks(
    context: Context, op: ApiOp, tensors: Sequence[Tensor], lists: Sequence[SSAValue] = ()
) -> aicore.VectorOp:
    """A single repeat starts one stride in. Of bytes, it moves half of each block."""
    scalars, params = context.scalars, context.fields(op["params"])
    if len(tensors) != 2 * _SIDE or tensors[0].element_bytes > 4:
        problem = f"TransDataTo5HD is modelled for two lists of {_SIDE} blocks of up to 32 bits"
        raise context.builder.unsupported(problem, "cast the elements first")
    repeats, per_block = params["repeatTimes"], tensors[0].per_block
    if has_halves := per_block > _SIDE:
        refuse_on_a5(context, op, " of bytes")

    def blocks(side: Sequence[Tensor], name: str) -> list[SSAValue]:
        stride = params[f"{name}RepStride"]
        start = scalars.select(scalars.equal(repeats, 1), scalars.mul(stride, BLOCK_BYTES), 0)
        if has_halves:
            start = scalars.add(start, choose(context, params[f"{name}HighHalf"], _SIDE, 0))
            for each in side:
                problem, hint = "has a block that is off its alignment", "align it to 32 bytes"
                within = scalars.rem(each.address, BLOCK_BYTES)
                context.require(within, 0, Code.MISALIGNED, problem, hint)
        sizes, strides = [repeats, min(per_block, _SIDE)], [scalars.mul(stride, per_block), 1]
        return [
            context.view(context.at(each, start), sizes, strides, unaligned=has_halves)
            for each in side
        ]

    ins, outs = blocks(tensors[_SIDE:], "src"), blocks(tensors[:_SIDE], "dst")
    return vector_step("transpose_blocks", [*ins, *lists], outs)
