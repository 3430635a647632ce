"""Which part of each operand a tile op touches.

The library takes its loop bounds from one operand's valid shape and applies them to the others.
"""

from collections.abc import Callable, Sequence
from math import prod

from ascendir.dialects.aicore import Index
from ascendir.dialects.pto import TileOp
from ascendir.dialects.target import Space
from ascendir.passes.lowering.pto.layout import BLOCK_BYTES, flat
from ascendir.passes.lowering.scalars import Scalars
from ascendir.passes.lowering.windows import Window

Windows = Sequence[Window]
Footprint = Callable[[Scalars, Windows, Window], tuple[Windows, Window]]
"""From the sources and the destination, to the parts of them that are touched."""

_SCALED_TOGETHER = 32


def _whole(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    return [source.full() for source in sources], dest.full()


def _valid(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    return sources, dest


def _elementwise(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    return [source.sized(*dest.sizes) for source in sources], dest


def _cut(scalars: Scalars, length: Index, valid: Index, extent: Index) -> Index:
    """The lesser of a length and a valid length, which is at most `extent`."""
    if isinstance(length, int) and isinstance(extent, int) and length >= extent:
        return valid
    return scalars.min(length, valid)


def _count(sizes: Sequence[Index]) -> int | None:
    known = [size for size in sizes if isinstance(size, int)]
    return prod(known) if len(known) == len(sizes) else None


def transfer(scalars: Scalars, tensor: Window, tile: Window) -> tuple[Window, Window]:
    """The tensor's last dimension gives the tile's columns, and the others its rows."""
    count = _count(tile.sizes)
    if count is not None and count == _count(tensor.sizes):
        return tensor, tile
    sizes = list(tensor.sizes)
    if len(sizes) == 1 and tile.extent[1] == 1:
        length = _cut(scalars, sizes[0], tile.sizes[0], tile.extent[0])
        return tensor.sized(length), tile.sized(length, 1)
    row_axes = [axis for axis, size in enumerate(sizes[:-1]) if size != 1]
    if len(row_axes) > 1:
        return tensor, tile
    cols = sizes[-1] = _cut(scalars, sizes[-1], tile.sizes[1], tile.extent[1])
    if len(sizes) == 1:
        rows = _cut(scalars, 1, tile.sizes[0], tile.extent[0])
        return tensor.sized(scalars.mul(rows, cols)), tile.sized(rows, cols)
    axis = row_axes[0] if row_axes else -2
    rows = sizes[axis] = _cut(scalars, sizes[axis], tile.sizes[0], tile.extent[0])
    return tensor.sized(*sizes), tile.sized(rows, cols)


def _copy(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    (source,) = sources
    if source.type.space is Space.GM:
        source, dest = transfer(scalars, source, dest)
    elif dest.type.space is Space.GM:
        dest, source = transfer(scalars, dest, source)
    elif dest.type.space in (Space.L0A, Space.L0B):
        source = source.sized(*dest.sizes)
    elif source.type.space is dest.type.space:
        sizes = [scalars.min(*pair) for pair in zip(source.sizes, dest.sizes, strict=True)]
        source, dest = source.sized(*sizes), dest.sized(*sizes)
    else:
        dest = dest.sized(*source.sizes)
    return [source], dest


def _fill_pad(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    return sources, dest.full()


def _concat(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    rows = dest.sizes[0]
    left, right = (source.sized(rows, source.sizes[1]) for source in sources)
    return [left, right], dest.sized(rows, scalars.add(left.sizes[1], right.sizes[1]))


def _transpose(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    return sources, dest.sized(*reversed(sources[0].sizes))


def _gather(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    table, indices = sources
    return [flat(scalars, table), indices.sized(*dest.sizes)], dest


def _matmul(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    """Before the factors may stand an accumulator or a bias, and then two tiles of exponents."""
    *others, left, right = sources
    (rows, depth), cols = left.sizes, right.sizes[1]
    read = [
        addend.sized(1 if addend.type.space is Space.BIAS else rows, cols)
        for addend in others[: len(others) % 2]
    ]
    if len(others) > 1:
        groups = scalars.ceil_div(depth, _SCALED_TOGETHER)
        read += [others[-2].sized(rows, groups), others[-1].sized(groups, cols)]
    return [*read, left, right.sized(depth, cols)], dest.sized(rows, cols)


def _gemv(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    *others, left, right = sources
    return _matmul(scalars, [*others, left.sized(1, right.sizes[0]), right], dest)


def _row_reduce(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    return sources, dest.sized(sources[0].sizes[0], 1)


def _col_reduce(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    return sources, dest.sized(1, sources[0].sizes[1])


def _row_expand(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    return [sources[0].sized(dest.sizes[0], 1)], dest


def _col_expand(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    *others, row = sources
    return [*(other.sized(*dest.sizes) for other in others), row.sized(1, dest.sizes[1])], dest


def is_column(window: Window) -> bool:
    """Whether a broadcast takes one value from each row, and not a block of 32 bytes."""
    return window.strides[0] == 1


def broadcast_position(sources: Windows, dest: Window) -> int:
    """Which of two sources is repeated along the rows: the second, unless only it fits `dest`."""
    first, second = sources
    if is_column(first) != is_column(second):
        return 0 if is_column(first) else 1
    is_block = first.sizes[1] == BLOCK_BYTES // first.element_bytes
    return 0 if is_block and first.sizes[1] != second.sizes[1] == dest.sizes[1] else 1


def _row_broadcast(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    touched = [source.sized(*dest.sizes) for source in sources]
    position = broadcast_position(sources, dest)
    repeated = sources[position]
    cols = 1 if is_column(repeated) else BLOCK_BYTES // repeated.element_bytes
    touched[position] = repeated.sized(dest.sizes[0], scalars.min(cols, repeated.extent[1]))
    return touched, dest


def _sort(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    values, indices = sources
    rows, cols = dest.sizes[0], values.sizes[1]
    index_rows = 1 if indices.sizes[0] == 1 else rows
    return [values.sized(rows, cols), indices.sized(index_rows, cols)], dest


def _partial(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    return [each.sized(*map(scalars.min, each.sizes, dest.sizes)) for each in sources], dest


def _compare(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    """The mask is written in whole repeats, and for `ne` in whole rows."""
    sizes = sources[0].sizes
    return [source.sized(*sizes) for source in sources], dest.sized(sizes[0], dest.extent[1])


def _select(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    (mask, *choices), (rows, cols) = sources, dest.sizes
    bits = mask.sized(rows, scalars.ceil_div(cols, 8 * mask.element_bytes))
    return [bits, *(choice.sized(rows, cols) for choice in choices)], dest


def _quantize(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    values, *others = sources
    parameters = (_row_broadcast(scalars, (values, each), values)[0][1] for each in others)
    return [values, *parameters], dest.sized(*values.sizes)


def _dequantize(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    codes, *parameters = sources
    return [codes.sized(*dest.sizes), *(each.sized(dest.sizes[0], 1) for each in parameters)], dest


def _gather_blocks(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    (table, offsets), (rows, cols) = sources, dest.sizes
    blocks = scalars.ceil_div(cols, BLOCK_BYTES // dest.element_bytes)
    return [flat(scalars, table), offsets.sized(rows, blocks)], dest


def _gather_matches(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    return sources, dest.sized(sources[0].sizes[0], dest.extent[1])


def _scatter(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
    """All of the destination is zeroed first."""
    values, indices = sources
    return [values.sized(*indices.sizes), indices], flat(scalars, dest)


def _gather_pattern(op: TileOp) -> Footprint:
    digits = str(op.option("maskPattern"))[1:]
    first, step = digits[::-1].index("1"), len(digits) // digits.count("1")
    picks_rows = op.option("axis") == "col"

    def footprint(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
        rows, cols = sources[0].sizes
        kept = scalars.div(scalars.add(rows if picks_rows else cols, step - 1 - first), step)
        if picks_rows:
            return sources, dest.sized(kept, cols)
        # The elements that are kept follow each other, whatever the destination's stride.
        return sources, flat(scalars, dest).sized(scalars.mul(rows, kept))

    return footprint


def _used_indices(scalars: Scalars, indices: Window, tile: Window, by_row: bool) -> Window:
    rows, cols = tile.sizes
    if indices.type.space is Space.GM:
        start, pitch = indices.start(scalars), indices.strides[-2:][0]
        shape, strides = ((1, rows), (rows, 1)) if by_row else ((rows, cols), (pitch, 1))
        return Window.whole(indices.type, start, shape, strides)
    if not by_row:
        return indices.sized(rows, cols)
    return indices.sized(rows, 1) if indices.sizes[1] == 1 else indices.sized(1, rows)


def _table_access(op: TileOp) -> Footprint:
    """The indices may name any part of the table."""
    by_row = op.option("coalesce") != "elem"

    def footprint(scalars: Scalars, sources: Windows, dest: Window) -> tuple[Windows, Window]:
        source, indices = sources
        is_gather = source.type.space is Space.GM
        used = _used_indices(scalars, indices, dest if is_gather else source, by_row)
        clears_all = dest.type.space is Space.L1 and op.option("gatherOob") == "zero"
        if clears_all and by_row:
            dest = dest.full()
        return [source, used], dest

    return footprint


def _each(operations: str, footprint: Footprint) -> dict[str, Footprint]:
    return dict.fromkeys(operations.split(), footprint)


_FOOTPRINTS: dict[str, Footprint] = {
    **_each("merge_sort merge_lists", _valid),
    **_each("matmul matmul_mx", _matmul),
    **_each("gemv gemv_mx", _gemv),
    **_each("row_sum row_max row_min row_prod row_argmax row_argmin", _row_reduce),
    **_each("col_sum col_max col_min col_prod col_argmax col_argmin", _col_reduce),
    **_each("partial_add partial_mul partial_max partial_min", _partial),
    **_each("select_rows select_rows_scalar", _select),
    **_each("fill_pad scatter_mask prefetch", _fill_pad),
    "copy": _copy,
    "extract": _elementwise,
    "insert": _valid,
    "compare_rows": _compare,
    "concat": _concat,
    "transpose": _transpose,
    "gather": _gather,
    "gather_blocks": _gather_blocks,
    "gather_compare": _gather_matches,
    "scatter": _scatter,
    "quantize_rows": _quantize,
    "dequantize_rows": _dequantize,
    "iota": lambda scalars, sources, dest: (sources, dest.sized(1, dest.sizes[1])),
    "row_expand": _row_expand,
    "sort32": _sort,
}
_BY_OPTIONS: dict[str, Callable[[TileOp], Footprint]] = {
    "gather_mask": _gather_pattern,
    "gather_table": _table_access,
    "scatter_table": _table_access,
}


def footprint_of(op: TileOp, operation: str) -> Footprint:
    """An operation without a rule of its own may touch all of its tiles."""
    if operation == "fill" and op.route[1] is Space.L1:
        return _whole
    if op.ROW.is_elementwise:
        return _elementwise
    if operation.startswith("row_expand_"):
        return _row_broadcast
    if operation.startswith("col_expand"):
        return _col_expand
    if operation in _BY_OPTIONS:
        return _BY_OPTIONS[operation](op)
    return _FOOTPRINTS.get(operation, _whole)


_FILLS_ITS_VIEW = frozenset(
    "copy extract insert matmul gemv fill_pad concat transpose gather iota set_element".split()
)


def fills_its_view(op: TileOp) -> bool:
    """Whether the op is known to write every element of the part that its footprint names."""
    is_broadcast_or_reduction = op.operation.startswith(("row_", "col_"))
    return op.ROW.is_elementwise or is_broadcast_or_reduction or op.operation in _FILLS_ITS_VIEW
