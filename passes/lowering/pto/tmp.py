"""Which bytes of its tmp an op overwrites. The library never asks how large the tile is."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerType, f32

from ascendir.dialects import pto
from ascendir.dialects.aicore import Index
from ascendir.dialects.pto import Role
from ascendir.passes.lowering.pto.context import Context
from ascendir.passes.lowering.pto.layout import BLOCK_BYTES, REPEAT_BYTES, raw_bytes
from ascendir.passes.lowering.scalars import Scalars
from ascendir.passes.lowering.windows import Window

_TUNED_REDUCTIONS = ((64, 128), (32, 256), (16, 512), (8, 1024))
"""The shapes of f32 whose rows are reduced by routines of their own."""
_WIDENED_AT_ONCE = 240


class _Operands(NamedTuple):
    op: pto.TileOp
    sources: Sequence[Window]
    dest: Window
    tmp: Window


class _Use(NamedTuple):
    size: Index
    """From the tile's start."""
    is_exact: bool = True
    """Otherwise the size is a lower bound, and all of the tile counts as written."""


def _span(scalars: Scalars, rows: Index, pitch: Index, last: Index) -> Index:
    """Rows that are `pitch` bytes apart, of which the last has `last` bytes."""
    return scalars.add(scalars.mul(scalars.sub(rows, 1), pitch), last)


def _in_rows(scalars: Scalars, tmp: Window, rows: Index, row_bytes: Index) -> _Use:
    pitch = scalars.mul(tmp.strides[0], tmp.element_bytes)
    return _Use(_span(scalars, rows, pitch, row_bytes))


def _row_bytes(scalars: Scalars, window: Window) -> Index:
    return scalars.mul(window.sizes[1], window.element_bytes)


def _like_result(scalars: Scalars, given: _Operands) -> _Use:
    return _in_rows(scalars, given.tmp, given.dest.sizes[0], _row_bytes(scalars, given.dest))


def _power(scalars: Scalars, given: _Operands) -> _Use:
    is_integer = isinstance(given.dest.type.element, IntegerType)
    return _Use(0) if is_integer else _like_result(scalars, given)


def _broadcast(scalars: Scalars, given: _Operands) -> _Use:
    """A column is widened to one block a row, eight rows at a time."""
    rows = scalars.round_up(given.dest.sizes[0], 8)
    is_long = scalars.at_least(given.dest.sizes[0], 256)
    return _Use(scalars.mul(scalars.select(is_long, _WIDENED_AT_ONCE, rows), BLOCK_BYTES))


def _row_reduction(scalars: Scalars, given: _Operands) -> _Use:
    """Floats fold each row into one repeat, unless it is one. The others need a single block."""
    (source,) = given.sources
    if given.op.operation == "row_prod" or isinstance(source.type.element, IntegerType):
        return _Use(BLOCK_BYTES)
    length = _row_bytes(scalars, source)
    if not isinstance(length, int) or (
        source.type.element == f32 and source.sizes in _TUNED_REDUCTIONS
    ):
        return _Use(0, is_exact=False)
    if length <= REPEAT_BYTES:
        return _Use(0)
    return _in_rows(scalars, given.tmp, source.sizes[0], REPEAT_BYTES)._replace(is_exact=False)


def _column_sum(scalars: Scalars, given: _Operands) -> _Use:
    (source,) = given.sources
    if not given.op.option("isBinary") or source.sizes[0] == 1:
        return _Use(0)
    return _in_rows(
        scalars, given.tmp, scalars.div(source.sizes[0], 2), _row_bytes(scalars, source)
    )


def _transpose(scalars: Scalars, given: _Operands) -> _Use:
    """It holds the result, in whole blocks of columns and whole groups of rows."""
    (source,), size = given.sources, given.dest.element_bytes
    rows = scalars.round_up(source.sizes[0], 32 if size == 1 else 16)
    cols = scalars.round_up(source.sizes[1], BLOCK_BYTES // size)
    return _Use(scalars.mul(scalars.mul(rows, cols), size))


def _gather(scalars: Scalars, given: _Operands) -> _Use:
    """Byte offsets go into the result itself where its elements are wide enough."""
    dest = given.dest
    if dest.element_bytes == 4:
        return _Use(0)
    pitch, last = scalars.mul(dest.strides[0], 4), scalars.mul(dest.sizes[1], 4)
    return _Use(_span(scalars, dest.sizes[0], pitch, last))


def _gather_matches(scalars: Scalars, given: _Operands) -> _Use:
    """A byte for each element of the tmp, then an index for each of the source, then a column."""
    source, tmp = given.op.tile_in(Role.SOURCE), given.op.tile_in(Role.TMP)
    column = source.rows * pto.element_bytes(source.element_type)
    return _Use(tmp.rows * tmp.cols + 4 * source.rows * source.cols + column)


def _remainder(scalars: Scalars, given: _Operands) -> _Use:
    """One row. With two tiles, a mask follows at the result's row stride."""
    if len(given.sources) == 1:
        return _Use(_row_bytes(scalars, given.dest))
    pitch = given.dest.strides[0]
    count = scalars.add(pitch, scalars.mul(scalars.ceil_div(pitch, 64), 2))
    return _Use(scalars.mul(count, 4), is_exact=False)


def _prelu(scalars: Scalars, given: _Operands) -> _Use:
    """A row of bits for each row, and below them the address of one of these."""
    rows = scalars.add(given.dest.sizes[0], 1)
    return _in_rows(scalars, given.tmp, rows, 16 // given.dest.element_bytes * 2)


def _sort(scalars: Scalars, given: _Operands) -> _Use:
    """A row that ends within a group of 32 is copied and padded."""
    values = given.sources[0]
    cols = values.sizes[1]
    if not isinstance(cols, int) or cols > 32 * 255:
        return _Use(0, is_exact=False)
    return _Use((cols + -cols % 32) * values.element_bytes if cols % 32 else 0)


def _merge(scalars: Scalars, given: _Operands) -> _Use:
    """It holds the merged lists, unless the merge stops with the first that runs out."""
    total: Index = 0
    for source in given.sources:
        total = scalars.add(total, _row_bytes(scalars, source))
    return _Use(0, is_exact=False) if given.op.option("exhausted") else _Use(total)


def _quantize(scalars: Scalars, given: _Operands) -> _Use:
    source = given.sources[0]
    pitch = scalars.mul(source.strides[0], 4)
    return _Use(_span(scalars, source.sizes[0], pitch, _row_bytes(scalars, source)), False)


def _iota(scalars: Scalars, given: _Operands) -> _Use:
    return _Use(1792 if given.dest.element_bytes == 2 else 768, is_exact=False)


_USES: dict[str, Callable[[Scalars, _Operands], _Use]] = {
    **dict.fromkeys(("row_sum", "row_max", "row_min", "row_prod"), _row_reduction),
    "rsqrt": lambda scalars, given: _Use(BLOCK_BYTES),
    "select_rows": lambda scalars, given: _Use(32 // given.dest.element_bytes),
    "select_rows_scalar": lambda scalars, given: _Use(given.dest.element_bytes),
    "xor": _like_result,
    "power": _power,
    "col_sum": _column_sum,
    "transpose": _transpose,
    "gather": _gather,
    "gather_compare": _gather_matches,
    "remainder": _remainder,
    "prelu": _prelu,
    "sort32": _sort,
    "merge_lists": _merge,
    "quantize_rows": _quantize,
    "iota": _iota,
}


def written_part(
    context: Context, op: pto.TileOp, sources: Sequence[Window], dest: Window
) -> Window | None:
    """None if the op leaves its tmp alone. A tile that is too small is a finding."""
    scalars, tmp = context.scalars, context.window(op.operands_in(Role.TMP)[0]).full()
    rule = _broadcast if op.operation.startswith("row_expand_") else _USES.get(op.operation)
    if rule is None:
        return tmp
    size, is_exact = rule(scalars, _Operands(op, sources, dest, tmp))
    room = scalars.mul(tmp.span(scalars), tmp.element_bytes)
    problem = "writes {value} bytes of its tmp, which has {limit}"
    context.require(size, room, problem, "give it a larger tmp")
    if not is_exact or not isinstance(size, int) or not isinstance(room, int) or size >= room:
        return tmp
    if size <= 0:
        return None
    if tmp.strides != (tmp.extent[1], 1):
        return tmp
    return raw_bytes(tmp.type.space, tmp.start(scalars), size)
