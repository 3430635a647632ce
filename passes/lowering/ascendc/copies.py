"""Rules for DataCopy and its kin."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerAttr, f32, i8, i64
from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.constraints import type_name
from ascendir.dialects.target import Pipe, Space
from ascendir.dialects.target.costs import FRACTAL
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc import atomics, strided_copies
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.fractals import in_bytes
from ascendir.passes.lowering.ascendc.local_memory import free_ub, require_pipe
from ascendir.passes.lowering.ascendc.routes import on_its_routes
from ascendir.passes.lowering.ascendc.variants import (
    ATOMIC,
    choose,
    issue_variants,
    only_before_a5,
    only_with,
)
from ascendir.passes.lowering.ascendc.vector.masks import restore_mask
from ascendir.passes.lowering.builder import Cell

RULES = RuleTable(atomics.RULES | strided_copies.RULES)

_ROUTES = {
    (Space.GM, Space.UB): Pipe.MTE2,
    (Space.GM, Space.L1): Pipe.MTE2,
    (Space.UB, Space.GM): Pipe.MTE3,
    (Space.L1, Space.GM): Pipe.MTE3,
    (Space.UB, Space.UB): Pipe.V,
    (Space.L1, Space.BIAS): Pipe.MTE1,
    (Space.L1, Space.FIXPIPE): Pipe.FIX,
}
_ROWS_AT_ONCE = 255
_FILL_BYTES = {"init_output": 255 * BLOCK_BYTES, "init_global_memory": 255 * 256}
"""The most UB that a fill of GM borrows."""


_Axis = tuple[Index, Index]
"""A count, and a stride in bytes."""


class _Rows(NamedTuple):
    """One side of a transfer."""

    tensor: Tensor
    pitch: Index
    """From the start of one row to that of the next, in the tensor's elements."""


def _pipe(context: Context, dst: Tensor, src: Tensor) -> Pipe:
    pipe = _ROUTES.get((src.space, dst.space))
    if pipe is None:
        raise context.builder.unsupported(
            f"this form of copy from {src.space.upper()} to {dst.space.upper()} is not modelled",
            "go through GM, or use LoadData into L0 and Fixpipe out of it",
        )
    return pipe


def _view(
    context: Context, side: _Rows, rows: Index, length: Index, loops: Sequence[_Axis] = ()
) -> SSAValue:
    width = side.tensor.element_bytes
    axes = [(count, context.scalars.div(stride, width)) for count, stride in loops]
    axes += [(length, 1)] if rows == 1 else [(rows, side.pitch), (length, 1)]
    return context.view(side.tensor, [size for size, _ in axes], [stride for _, stride in axes])


def _loops(context: Context, dst: Tensor, src: Tensor) -> tuple[list[_Axis], list[_Axis]]:
    """Those of the source, and of the destination."""
    loops = strided_copies.loops_of(context, dst, src)
    return [(n, stride) for n, stride, _ in loops], [(n, stride) for n, _, stride in loops]


def _issue_transfer(
    context: Context, pipe: Pipe, operation: str, source: SSAValue, target: SSAValue, dst: Tensor
) -> None:
    def variant(adds: bool) -> aicore.Instruction:
        kind = aicore.VectorOp if pipe is Pipe.V else aicore.CopyOp
        return kind(pipe, operation, [source], [target], (), ATOMIC if adds else {})

    issue_variants(context, [atomics.store_adds(context, dst)], variant)


def _copy_rows(context: Context, dst: _Rows, src: _Rows, rows: Index, length: Index) -> None:
    pipe = _pipe(context, dst.tensor, src.tensor)
    if not context.reaches(dst.tensor.space) or not context.reaches(src.tensor.space):
        return
    if (element := atomics.added_as(context, dst.tensor)) != dst.tensor.element:
        dst, src = (_Rows(side.tensor._replace(element=element), side.pitch) for side in (dst, src))
    sides = zip((src, dst), _loops(context, dst.tensor, src.tensor), strict=True)
    source, target = (_view(context, side, rows, length, loops) for side, loops in sides)
    _issue_transfer(context, pipe, "copy", source, target, dst.tensor)


def _operands(context: Context, op: ApiOp) -> tuple[Tensor, Tensor]:
    return in_bytes(context, context.tensor(op["dst"])), in_bytes(
        context, context.tensor(op["src"])
    )


def _block_bytes(context: Context, dst: Tensor) -> int:
    """The unit of a DataCopy's length."""
    if dst.space is Space.BIAS and not context.chip.is_like_a5:
        return 64
    return 128 if dst.space is Space.FIXPIPE else BLOCK_BYTES


@RULES.rule("data_copy_l2")
@on_its_routes
def lower_counted_copy(context: Context, op: ApiOp) -> None:
    (dst, src), count = _operands(context, op), context.index(op["count"])
    unit = _block_bytes(context, dst)
    if type_name(context.tensor(op["dst"]).element) == "ui4":
        count = context.scalars.div(
            count, 2
        )  # It counts 4-bit floats singly, and int4b_t in pairs.
    left_out = context.scalars.rem(count, unit // dst.element_bytes)
    if context.reaches(dst.space) and context.reaches(src.space):
        problem = (
            f"leaves out its last {{value}} elements, as it moves whole blocks of {unit} bytes"
        )
        hint = f"make the count a multiple of {unit // dst.element_bytes}, or use DataCopyPad"
        context.require(left_out, 0, Code.SHORT_COPY, problem, hint, warns=True)
    _copy_rows(context, _Rows(dst, 0), _Rows(src, 0), 1, context.scalars.sub(count, left_out))


@RULES.rule("data_copy_l0")
@on_its_routes
def lower_block_copy(context: Context, op: ApiOp) -> None:
    dst, src = _operands(context, op)
    fields, scalars = context.fields(op["params"]), context.scalars
    unit = _block_bytes(context, dst) // dst.element_bytes
    length = scalars.mul(fields["blockLen"], unit)
    src_gap = scalars.mul(fields["srcStride"], src.per_block)
    target = _Rows(dst, scalars.add(length, scalars.mul(fields["dstStride"], unit)))
    source = _Rows(src, scalars.add(length, src_gap))
    _copy_rows(context, target, source, fields["blockCount"], length)


@RULES.rule("data_copy_enhanced")
def lower_enhanced_copy(context: Context, op: ApiOp) -> None:
    """The enhanced parameters matter only on the ways into and out of L0C."""
    only_before_a5(context, op)
    if context.tensor(op["dst"]).space is Space.L0C:
        raise context.builder.unsupported("a copy into L0C is not modelled", "give Mmad a bias")
    lower_block_copy(context, op)


@RULES.rule("data_copy_nz2nd")
@on_its_routes
def lower_copy_from_fractals(context: Context, op: ApiOp) -> None:
    """The library stores 16 columns at a time, from rows that each start at a block."""
    only_before_a5(context, op)
    (dst, src), fields, scalars = (
        _operands(context, op),
        context.fields(op["params"]),
        context.scalars,
    )
    if not context.reaches(src.space):
        return
    whole, rest = scalars.div(fields["dValue"], FRACTAL), scalars.rem(fields["dValue"], FRACTAL)
    matrix = scalars.mul(fields["srcNdMatrixStride"], FRACTAL * FRACTAL)
    column = scalars.mul(fields["srcNStride"], FRACTAL)
    if (element := atomics.added_as(context, dst)) != dst.element:
        dst, src = dst._replace(element=element), src._replace(element=element)
    for first, count, width in ((0, whole, FRACTAL), (whole, choose(context, rest, 1, 0), rest)):
        if count == 0:
            continue
        sizes, skipped = (
            [fields["ndNum"], count, fields["nValue"], width],
            scalars.mul(first, dst.element_bytes),
        )
        source = context.view(
            context.at(src, scalars.mul(skipped, column)),
            sizes,
            [matrix, column, scalars.round_up(width, src.per_block), 1],
        )
        target = context.view(
            context.at(dst, scalars.mul(skipped, FRACTAL)),
            sizes,
            [fields["dstNdMatrixStride"], FRACTAL, fields["dstDStride"], 1],
        )
        _issue_transfer(context, Pipe.MTE3, "copy", source, target, dst)


@RULES.rule("data_copy_nd2nz", "data_copy_dn2nz")
@on_its_routes
def lower_copy_to_fractals(context: Context, op: ApiOp) -> None:
    dst, src = _operands(context, op)
    fields, scalars = context.fields(op["params"]), context.scalars
    if src.space is not Space.GM or dst.space is Space.GM:
        raise context.builder.unsupported(
            "Nd2NzParams is modelled only from GM to local memory", "copy the matrix from GM"
        )
    block, is_by_columns = dst.per_block, "dnNum" in fields
    if is_by_columns:
        fields |= {"ndNum": fields["dnNum"], "srcNdMatrixStride": fields["srcDnMatrixStride"]}
    matrices, rows, cols = fields["ndNum"], fields["nValue"], fields["dValue"]
    steps = [scalars.mul(fields[name], block) for name in ("dstNzNStride", "dstNzC0Stride")]
    if dst.space is Space.UB:
        # The library's loop of padded copies packs the rows, and starts one matrix stride in.
        is_wide = dst.element == f32 and not context.chip.is_like_a5
        only_with(context, fields, ndNum=1, dstNzNStride=1 + is_wide)
        block *= 1 + is_wide
        dst = context.at(dst, scalars.mul(fields["dstNzMatrixStride"], dst.element_bytes))
        src = context.at(src, scalars.mul(fields["srcNdMatrixStride"], src.element_bytes))
        gap = scalars.sub(fields["srcDValue"], cols)
        problem = (
            "has {value} rows, and finds those after the first {limit} by dValue, not srcDValue"
        )
        hint = f"copy at most {_ROWS_AT_ONCE} rows at a time"
        context.require(
            choose(context, gap, rows, 0), _ROWS_AT_ONCE, Code.BAD_OPERAND, problem, hint
        )
    strides = [1, fields["srcDValue"]] if is_by_columns else [fields["srcDValue"], 1]
    source = context.view(src, [matrices, rows, cols], [fields["srcNdMatrixStride"], *strides])
    target = context.view(
        dst,
        [matrices, rows, scalars.ceil_div(cols, block), block],
        [fields["dstNzMatrixStride"], *steps, 1],
    )
    context.issue(aicore.CopyOp(_pipe(context, dst, src), "split_rows", [source], [target]))


def _local_pitch(context: Context, row_bytes: Index, gap_blocks: Index) -> Index:
    scalars = context.scalars
    return scalars.add(
        scalars.round_up(row_bytes, BLOCK_BYTES), scalars.mul(gap_blocks, BLOCK_BYTES)
    )


def _require_whole_elements(context: Context, tensor: Tensor, length: Index) -> None:
    problem, hint = "ends each row {value} bytes into an element", "give blockLen in bytes"
    rest = context.scalars.rem(length, tensor.element_bytes)
    context.require(rest, 0, Code.BAD_OPERAND, problem, hint, warns=True)


def _check_padded_load(context: Context, dst: Tensor, fields: dict[str, Index]) -> None:
    scalars, width = context.scalars, dst.element_bytes
    _require_whole_elements(context, dst, fields["blockLen"])
    if width == 8:
        # The instruction pads in words of 32 bits, each with the value's lower half.
        padding = choose(
            context, fields["isPad"], scalars.add(fields["leftPadding"], fields["rightPadding"]), 0
        )
        problem, hint = f"cannot pad {dst.element} with a value other than 0", "fill it afterwards"
        wrong = choose(context, fields["paddingValue"], padding, 0)
        context.require(wrong, 0, Code.BAD_OPERAND, problem, hint, warns=True)


def _pad_register(context: Context) -> Cell:
    """Whether it is set, and its bits."""
    return context.state("pad value", 0, 0)


@RULES.rule("set_mov_pad_val")
def lower_set_pad_value(context: Context, op: ApiOp) -> None:
    context.update(_pad_register(context), 1, context.index(op["bits"]))


@RULES.rule("data_copy_pad_l0", "data_copy_pad_l0_ext", "data_copy_compact_load")
@on_its_routes
def lower_padded_load(context: Context, op: ApiOp) -> None:
    """It writes whole blocks. Filler that the device leaves open is a row's first value."""
    (dst, src), scalars = _operands(context, op), context.scalars
    fields, width = context.fields(op["params"]) | context.fields(op["pad"]), dst.element_bytes
    rows, length, left = fields["blockCount"], fields["blockLen"], fields["leftPadding"]
    if "set_mov_pad_val" in context.calls:
        # A call with a value of its own sets the same register.
        pairs = zip((1, fields["paddingValue"]), _pad_register(context).handle.parts, strict=True)
        is_set, value = (choose(context, fields["isPad"], *each) for each in pairs)
        context.update(_pad_register(context), is_set, value)
        fields |= {"isPad": is_set, "paddingValue": value}
    padding = scalars.add(left, fields["rightPadding"])
    padded = scalars.add(length, scalars.mul(padding, width))
    if context.reaches(dst.space):
        _check_padded_load(context, dst, fields)
    source = _Rows(src._replace(element=i8), scalars.add(length, fields["srcStride"]))
    target = _Rows(dst._replace(element=i8), _local_pitch(context, padded, fields["dstStride"]))
    is_compact = "compact" in op.ROW.mnemonic
    uses_value = choose(context, fields["isPad"], 1 if is_compact else padding, 0)
    settings = [scalars.value(each, i64) for each in (left, uses_value, fields["paddingValue"])]
    (outer_reads, outer_writes), pipe = _loops(context, dst, src), _pipe(context, dst, src)
    ins = [_view(context, source, rows, length, outer_reads), *settings]
    options = {"element_bytes": IntegerAttr(width, i64)}
    if is_compact:
        rows, padded = 1, scalars.mul(rows, length)
    written = _view(context, target, rows, scalars.round_up(padded, BLOCK_BYTES), outer_writes)
    context.issue(aicore.CopyOp(pipe, "pad_rows", ins, [written], attributes=options))


@RULES.rule("data_copy_pad_l2", "data_copy_pad_l2_ext", "data_copy_compact_store")
@on_its_routes
def lower_exact_store(context: Context, op: ApiOp) -> None:
    dst, src = _operands(context, op)
    fields, scalars = context.fields(op["params"]), context.scalars
    length, is_compact = fields["blockLen"], "compact" in op.ROW.mnemonic
    if context.reaches(src.space):
        _require_whole_elements(context, src, length)
    extents: Sequence[Index] = (
        length,
        scalars.add(length, fields["dstStride"]),
        length if is_compact else _local_pitch(context, length, fields["srcStride"]),
    )
    # Lengths count bytes. Only a sum needs the elements, which cost the checker a division.
    is_whole = all(isinstance(n, int) and n % dst.element_bytes == 0 for n in extents)
    if not is_whole and atomics.atomic_mode(context).handle.parts[0] == 0:
        dst, src = dst._replace(element=i8), src._replace(element=i8)
    length, dst_pitch, src_pitch = (scalars.div(each, dst.element_bytes) for each in extents)
    _copy_rows(context, _Rows(dst, dst_pitch), _Rows(src, src_pitch), fields["blockCount"], length)


@RULES.rule("init_global_memory", "fill_global", "init_output")
def lower_fill_of_gm(context: Context, op: ApiOp) -> None:
    """The library fills the UB that no buffer has taken yet, and stores that over and over."""
    if not context.reaches(Space.UB):
        return
    scalars, dst, size = context.scalars, context.tensor(op["dst"]), context.index(op["size"])
    require_pipe(context)
    atomics.added_as(context, dst)
    free = free_ub(context, dst.element)
    problem = "needs {value} bytes of UB beyond the buffers, and there are {limit}"
    context.require(
        BLOCK_BYTES, free.room, Code.MEMORY_OVERFLOW, problem, "call it before InitBuffer"
    )
    most = _FILL_BYTES.get(op.ROW.mnemonic, _FILL_BYTES["init_global_memory"])
    count = scalars.div(scalars.min(free.room, most), dst.element_bytes)
    room = scalars.mul(count, dst.element_bytes)
    borrowed = context.view(free._replace(element=dst.element, room=room), [count], reach=room)
    given = op.get("value")
    value = context.builder.scalar(given) if given else scalars.value(0, i64)
    target = context.view(dst, [size])
    context.issue(
        aicore.VectorOp(Pipe.V, "fill", [value], [borrowed]),
        *context.handshake(Pipe.V, Pipe.MTE3),
    )
    _issue_transfer(context, Pipe.MTE3, "repeat", borrowed, target, dst)
    if not context.chip.is_like_a5:
        restore_mask(context)
    if op.ROW.mnemonic != "init_output":
        context.issue(aicore.BarrierOp(Pipe.MTE3))


@RULES.rule("printf", "dump_tensor")
def lower_debug_output(context: Context, op: ApiOp) -> None:
    """A build can leave these out, so no verdict may rest on the barriers within them."""
