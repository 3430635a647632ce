"""Which part of each operand a tile op touches.

The library takes its loop bounds from one operand's valid shape and applies them to the others.
"""

from collections.abc import Callable, Sequence
from math import prod

from ascendir.dialects.aicore import Index
from ascendir.dialects.target import Space
from ascendir.passes.lowering.pto.layout import BLOCK_BYTES, flat
from ascendir.passes.lowering.scalars import Scalars
from ascendir.passes.lowering.windows import Window

Windows = Sequence[Window]
Footprint = Callable[[Scalars, Windows, Window], tuple[Windows, Window]]
"""From the sources and the destination, to the parts of them that are touched."""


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
    *accumulator, left, right = sources
    (rows, depth), cols = left.sizes, right.sizes[1]
    read = [window.sized(rows, cols) for window in accumulator]
    return [*read, left, right.sized(depth, cols)], dest.sized(rows, cols)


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


def _each(operations: str, footprint: Footprint) -> dict[str, Footprint]:
    return dict.fromkeys(operations.split(), footprint)


_FOOTPRINTS: dict[str, Footprint] = {
    **_each("abs exp log neg recip sqrt rsqrt convert add sub mul div max min", _elementwise),
    **_each("add_scalar sub_scalar mul_scalar max_scalar min_scalar", _elementwise),
    **_each("div_scalar scalar_div fill extract", _elementwise),
    **_each("merge_sort merge_lists", _valid),
    **_each("matmul matmul_acc", _matmul),
    **_each("row_sum row_max row_min row_prod", _row_reduce),
    **_each("col_sum col_max col_min", _col_reduce),
    "copy": _copy,
    "fill_pad": _fill_pad,
    "concat": _concat,
    "transpose": _transpose,
    "gather": _gather,
    "iota": lambda scalars, sources, dest: (sources, dest.sized(1, dest.sizes[1])),
    "row_expand": _row_expand,
    "sort32": _sort,
}


def footprint_of(operation: str) -> Footprint:
    """An operation without a rule of its own may touch all of its tiles."""
    if operation.startswith("row_expand_"):
        return _row_broadcast
    if operation.startswith("col_expand"):
        return _col_expand
    return _FOOTPRINTS.get(operation, _whole)
