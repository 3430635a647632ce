"""The elements that a product of `Matmul` touches, in each format and memory."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import i8
from xdsl.ir import SSAValue

from ascendir.dialects.aicore import Fractal, Index
from ascendir.dialects.ascendc.matmul import ELEMENTS, ELEMENTS_ON_A5, JUDGED_ELEMENTS, CubeFormat
from ascendir.dialects.target import Space
from ascendir.dialects.target.costs import FRACTAL
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Tensor
from ascendir.passes.lowering.ascendc.fractals import fractal_view
from ascendir.passes.lowering.ascendc.matmul_object import SINGLE_SHAPE, Matmul
from ascendir.passes.lowering.ascendc.variants import choose, only_before_a5

_ROWS = (CubeFormat.ND, CubeFormat.VECTOR)
_SINGLE = {"a": ("singleCoreM", "singleCoreK"), "b": ("singleCoreK", "singleCoreN")}
_WHOLE = {"a": ("M", "Ka"), "b": ("Kb", "N")}
_FORMATS = {
    "a": (*_ROWS, CubeFormat.NZ),
    "b": (*_ROWS, CubeFormat.NZ),
    "c": (*_ROWS, CubeFormat.NZ, CubeFormat.ND_ALIGN),
    "bias": (*_ROWS, CubeFormat.NZ),
}


class Block(NamedTuple):
    """A part of the single shape: its sizes, and where it starts."""

    m: Index
    n: Index
    k: Index
    row: Index = 0
    column: Index = 0
    depth: Index = 0


class Stored(NamedTuple):
    tensor: Tensor
    row_length: Index | None = None
    """In place of what the shapes give."""


def whole_block(mm: Matmul) -> Block:
    return Block(*(mm[name] for name in SINGLE_SHAPE))


def passed_tensor(mm: Matmul, operand: str) -> Tensor:
    tensor, matrix, name = mm.context.tensor(mm.op["tensor"]), mm.matrix(operand), operand.upper()
    stored_as = next((each.name for each in CubeFormat if each == matrix.format), matrix.format)
    is_factor_in_l1 = tensor.space is Space.L1 and operand in _SINGLE
    if matrix.format not in ((CubeFormat.NZ,) if is_factor_in_l1 else _FORMATS[operand]):
        raise mm.refuse(f"{name} as {stored_as} in {matrix.position.name}", "use ND in GM, or NZ")
    is_fractal_factor = matrix.format == CubeFormat.NZ and operand in _SINGLE
    if (
        not (matrix.format in _ROWS or is_fractal_factor)
        or matrix.layout
        or tensor.space is Space.L1
    ):
        only_before_a5(mm.context, mm.op, f"{name} in this format, layout or position")
    # A result that is meant for UB goes through GM, and may be left there.
    is_in_place = tensor.space is matrix.position.space or (operand, tensor.space) == (
        "c",
        Space.GM,
    )
    if not is_in_place or tensor.element != matrix.element:
        raise mm.context.builder.unsupported(
            f"the type has {name} as {matrix.element} in {matrix.position.name}",
            "pass such a tensor, or change the type",
        )
    if tensor.space not in (Space.GM, Space.UB if mm.is_client else Space.L1):
        who = "a vector core's" if mm.is_client else "a cube core's"
        raise mm.refuse(f"{name} in {matrix.position.name}, for {who} object", "keep it in GM")
    return tensor


def check_types(mm: Matmul, operand: str) -> None:
    """Of C or of the bias, against those of A and B."""
    context = mm.context
    a, b, given = (str(mm.matrix(each).element) for each in ("a", "b", operand))
    a, b = ("i8", "i8") if a == b == "i4" else (a, b)
    if "i4" in (a, b):
        raise mm.refuse("one factor of int4b_t", "give A and B one type")
    if not {a, b, given} <= JUDGED_ELEMENTS:
        return
    table = ELEMENTS_ON_A5 if context.chip.is_like_a5 else ELEMENTS
    if a != b or a not in table:
        if operand == "c":
            problem = f"multiplies {a} by {b}, which {context.chip.name} cannot"
            hint = f"give A and B one type among {', '.join(table)}"
            context.fail(Code.BAD_OPERAND, problem, hint)
    elif given not in (allowed := table[a].bias if operand == "bias" else table[a].result):
        problem = f"has a {'bias' if operand == 'bias' else 'result'} of {given} for factors of {a}"
        context.fail(Code.BAD_OPERAND, problem, f"use one of {', '.join(allowed)}")


def is_quantized(mm: Matmul) -> bool:
    a, c = (str(mm.matrix(each).element) for each in "ac")
    return c in ("i8", "ui8") or (a in ("i8", "i4") and c == "f16")


def skip(mm: Matmul, tensor: Tensor, elements: Index) -> Tensor:
    offset = mm.context.bytes_of(tensor, elements)
    return tensor if offset == 0 else mm.context.at(tensor, offset)


def _dot(mm: Matmul, starts: tuple[Index, Index], strides: Sequence[Index]) -> Index:
    return mm.scalars.add(*map(mm.scalars.mul, starts, strides))


def _extents(mm: Matmul, operand: str, space: Space) -> tuple[Index, Index]:
    """Of the matrix that a factor is part of, before any transposing. A local one is no part."""
    is_static = mm.option("do_multi_data_load") and mm.option("tiling_singleCoreM") != -1
    is_part = space is Space.GM or (is_static if space is Space.L1 else mm.context.chip.is_like_a5)
    rows, columns = (_WHOLE if is_part else _SINGLE)[operand]
    return mm[rows], mm[columns]


def factor(mm: Matmul, operand: str, stored: Stored, block: Block, transposed: Index) -> SSAValue:
    """For NZ and for 4-bit elements, `transposed` is a constant. The latter come as bytes."""
    context, scalars, tensor = mm.context, mm.scalars, stored.tensor
    sizes = [block.m, block.k] if operand == "a" else [block.k, block.n]
    starts = (block.row, block.depth) if operand == "a" else (block.depth, block.column)
    rows, columns = _extents(mm, operand, tensor.space)
    if stored.row_length is not None:
        rows = columns = stored.row_length
    if tensor.is_packed:
        only_before_a5(context, mm.op, "a product of int4b_t")
        if tensor.space is not Space.GM:
            raise mm.refuse("int4b_t in local memory", "keep the factors in GM")
        inner, tensor = int(transposed == 0), tensor._replace(element=i8)
        problem = f"has rows of {operand.upper()} that end within a byte, which is not modelled"
        for length in (sizes[inner], (rows, columns)[inner]):
            context.require(scalars.rem(length, 2), 0, Code.UNSUPPORTED, problem, "make them even")
        sizes[inner], start = scalars.div(sizes[inner], 2), scalars.div(starts[inner], 2)
        starts = (starts[0], start) if inner else (start, starts[1])
        rows, columns = (
            (rows, scalars.div(columns, 2)) if inner else (scalars.div(rows, 2), columns)
        )
    if mm.matrix(operand).format != CubeFormat.NZ:
        strides = choose(context, transposed, 1, columns), choose(context, transposed, rows, 1)
        return context.view(skip(mm, tensor, _dot(mm, starts, strides)), sizes, strides)
    side = tensor.per_block
    # In L1, the rows of an 8-bit B come in pairs of fractals.
    is_paired = tensor.space is Space.L1 and operand == "b" and not transposed
    height = scalars.round_up(columns if transposed else rows, max(FRACTAL, side * is_paired))
    steps, strides = (side, height), [FRACTAL * side, scalars.mul(height, side)]
    fractal = Fractal(FRACTAL, side, side, 1)
    if transposed:
        steps, strides, fractal = steps[::-1], strides[::-1], Fractal(side, FRACTAL, 1, side)
    start = skip(mm, tensor, _dot(mm, starts, steps))
    return fractal_view(context, start, sizes, strides, fractal)


def per_column(mm: Matmul, tensor: Tensor, block: Block) -> SSAValue:
    return mm.context.view(skip(mm, tensor, block.column), [block.n])


def result(mm: Matmul, stored: Stored, block: Block, packs: Index) -> SSAValue:
    """With `packs`, the block is a matrix of its own at the tensor's start."""
    context, scalars, tensor = mm.context, mm.scalars, stored.tensor
    stored_as, width = mm.matrix("c").format, block.n
    starts = choose(context, packs, 0, block.row), choose(context, packs, 0, block.column)
    if stored_as == CubeFormat.NZ:
        splits = mm.option("is_enable_channel_split")
        side = tensor.per_block if splits else max(FRACTAL, tensor.per_block)
        height = scalars.round_up(mm["M"], FRACTAL) if splits else mm["M"]
        height = choose(context, packs, scalars.round_up(block.m, FRACTAL), height)
        sizes = [block.m, scalars.round_up(width, side if splits else FRACTAL)]
        start = skip(mm, tensor, _dot(mm, starts, (side, height)))
        # It stores no row beyond the last, so each row is a fractal here.
        strides = [side, scalars.mul(height, side)]
        return fractal_view(context, start, sizes, strides, Fractal(1, side, side, 1))
    row = choose(context, mm["Kc"], mm["Kc"], mm["N"])
    row = row if stored.row_length is None else stored.row_length
    if stored_as == CubeFormat.ND_ALIGN:
        # Packed rows are not spread, so each overwrites the padding of the one before.
        row = scalars.round_up(row, tensor.per_block)
        width = choose(context, packs, width, scalars.round_up(width, tensor.per_block))
    row = choose(context, packs, block.n, row)
    return context.view(skip(mm, tensor, _dot(mm, starts, (row, 1))), [block.m, width], [row, 1])
