"""Adds the scratch tiles that PTOAS supplies itself at level 2, and demands at level 3."""

from collections.abc import Iterable

from xdsl.dialects.builtin import f32, i8, i32
from xdsl.ir import Attribute, Operation
from xdsl.rewriter import Rewriter

from ascendir.dialects import pto
from ascendir.dialects.pto import Role
from ascendir.dialects.pto.tile_form import DESTS
from ascendir.dialects.target import Chip, Space

_BLOCK_BYTES = 32
_SHAPED_LIKE_RESULT = ("xor", "power", "quantize_rows")
"""PTOAS compares the valid shape of their tmp with the other operands'."""


def add_scratch_tiles(ops: Iterable[Operation], chip: Chip) -> bool:
    """Give each op that lacks one a tile of its own, without an address. True if any did."""
    lacking = [op for op in ops if isinstance(op, pto.TileOp) and op.lacks_tmp(chip)]
    for op in lacking:
        allocation = pto.AllocTileOp(pto.TileBufType.new(_scratch_tile(op)))
        allocation.location = op.location
        allocation.result.name_hint = "tmp"
        Rewriter.replace_op(op, [allocation, op.with_tmp(allocation.result)])
    return bool(lacking)


def _ceil_div(count: int, step: int) -> int:
    return -(-count // step)


def _scratch_tile(op: pto.TileOp) -> pto.Tile:
    rows, cols, element = _scratch_shape(op)
    valid = rows, cols
    if op.operation in _SHAPED_LIKE_RESULT:
        valid_rows, valid_cols = op.tile_in(*DESTS).valid_shape
        valid = valid_rows or rows, valid_cols or cols
    return pto.Tile(Space.UB, element, rows, cols, valid)


def _scratch_shape(op: pto.TileOp) -> tuple[int, int, Attribute]:
    """Sized for the whole tile, so that it serves any valid shape."""
    dest = op.tile_in(*DESTS)
    if op.operation == "iota":
        return 1, 448 if pto.element_bytes(dest.element_type) == 2 else 192, f32
    source = op.tile_in(Role.SOURCE)
    element = source.element_type
    match op.operation:
        case "convert":
            return 1, _conversion_bytes(source, dest), i8
        case "col_sum":
            return _ceil_div(source.rows, 2), source.cols, element
        case "gather":
            indices = op.tile_in(Role.INDICES)
            return max(indices.rows, dest.rows), max(indices.cols, dest.cols), indices.element_type
        case "gather_compare":
            # The library keeps an index for each element, and each row's bound, behind one byte
            # for each element of the tmp.
            return source.rows, 2 * source.cols + 64, i32
        case "merge_lists":
            tiles = (value.type for value in op.operands_in(Role.SOURCE))
            total = sum(tile.cols for tile in tiles if isinstance(tile, pto.TileBufType))
            return 1, max(total, dest.cols), element
        case "prelu":
            # A bit for each element, and a row for the address of those bits.
            return dest.rows + 1, _ceil_div(dest.cols, 8 * _BLOCK_BYTES) * _BLOCK_BYTES, i8
        case "remainder":
            return len(op.operands_in(Role.SOURCE)), dest.cols, element
        case "select_rows":
            return 1, 16, i32
        case "select_rows_scalar":
            return 1, source.cols, element
        case "xor" | "power":
            return dest.rows, dest.cols, element
        case "sort32":
            return source.rows, _ceil_div(source.cols, 32) * 32, element
        case _:
            per_block = _BLOCK_BYTES // pto.element_bytes(element)
            return source.rows, _ceil_div(source.cols, per_block) * per_block, element


def _conversion_bytes(source: pto.TileBufType, dest: pto.TileBufType) -> int:
    """A narrowing that wraps goes through 32-bit integers, 64 elements to a repeat."""
    valid_rows, valid_cols = dest.valid_shape
    rows, cols = valid_rows or dest.rows, valid_cols or dest.cols
    if source.element_type != f32:
        width = min(cols, 64)
        return _BLOCK_BYTES * max(_ceil_div(width, 8), 4 + _ceil_div(width, 16))
    whole_repeats = 256 * min(cols // 64, 255)
    rest = cols % 64 if valid_cols else min(cols, 63)
    # The partial repeats of all rows are converted together, at the source's stride.
    blocks = (min(rows, 255) - 1) * (source.cols // 8) + _ceil_div(rest, 8) if rest else 1
    return max(whole_repeats, blocks * _BLOCK_BYTES)
