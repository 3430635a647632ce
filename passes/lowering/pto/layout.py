"""Where the elements of a tile lie, given its type."""

from functools import cache

from xdsl.dialects.builtin import IntegerType, Signedness
from xdsl.ir import Attribute

from ascendir.dialects import pto
from ascendir.dialects.aicore import Fractal, Index, ViewType
from ascendir.dialects.pto import BlockLayout, BoxLayout, Compact, TileBufType
from ascendir.dialects.target import Chip, Space
from ascendir.passes.lowering.scalars import Scalars
from ascendir.passes.lowering.windows import Indices, Window

BLOCK_BYTES = 32
REPEAT_BYTES = 256
BYTE = IntegerType(8, Signedness.UNSIGNED)

_FRACTAL_LINES = 16
_MATRIX_ALIGNMENT = 512
_MATRIX_SPACES = (Space.L0A, Space.L0B, Space.L0C)


def view_type(space: Space, element: Attribute, fractal: Fractal | None = None) -> ViewType:
    """Formats that MLIR lacks are stored as bytes."""
    return ViewType.of(space, BYTE if isinstance(element, pto.ByteFloatType) else element, fractal)


def raw_bytes(space: Space, address: Index, size: Index) -> Window:
    return Window.whole(ViewType.of(space, BYTE), address, (size,), (1,))


def _fractal(tile: TileBufType) -> Fractal | None:
    if tile.slayout is BoxLayout.NONE_BOX:
        return None
    # An accumulator's fractal is 16x16 whatever its elements are.
    line_bytes = tile.fractal // _FRACTAL_LINES
    length = 16 if tile.fractal == 1024 else line_bytes // pto.element_bytes(tile.element_type)
    length = max(length, 1)
    if tile.slayout is BoxLayout.ROW_MAJOR:
        return Fractal(_FRACTAL_LINES, length, length, 1)
    return Fractal(length, _FRACTAL_LINES, 1, length)


def is_row_major(tile: TileBufType, chip: Chip) -> bool:
    if tile.space is Space.L0A:
        # PTOAS ignores what is written here, and takes the order of the chip's matrix unit.
        return not chip.is_like_a5
    return tile.blayout is BlockLayout.ROW_MAJOR


@cache
def tile_window(tile: TileBufType, chip: Chip) -> Window:
    """The whole tile, at address 0."""
    fractal = _fractal(tile)
    fractal_rows, fractal_cols = fractal[:2] if fractal else (1, 1)
    gap = int(tile.compact is Compact.ROW_PLUS_ONE)
    if is_row_major(tile, chip):
        strides = (
            (-(-tile.cols // fractal_cols) * fractal_cols + gap) * fractal_rows,
            fractal_rows * fractal_cols,
        )
    else:
        strides = (
            fractal_rows * fractal_cols,
            (-(-tile.rows // fractal_rows) * fractal_rows + gap) * fractal_cols,
        )
    stored_as = view_type(tile.space, tile.element_type, fractal)
    return Window.whole(stored_as, 0, (tile.rows, tile.cols), strides)


def tile_bytes(tile: TileBufType, chip: Chip) -> int:
    """From the tile's address to the end of its last fractal."""
    window = tile_window(tile, chip)
    fractal_rows, fractal_cols = window.type.fractal[:2] if window.type.fractal else (1, 1)
    count = fractal_rows * fractal_cols
    for length, step, stride in zip(
        (tile.rows, tile.cols), (fractal_rows, fractal_cols), window.strides, strict=True
    ):
        assert isinstance(stride, int)
        count += (length - 1) // step * stride
    return count * window.element_bytes


def slot_stride(tile: TileBufType) -> int:
    """The bytes from one slot of a multi-buffer tile to the next, as PTOAS lays them out."""
    alignment = _MATRIX_ALIGNMENT if tile.space in _MATRIX_SPACES else BLOCK_BYTES
    return tile.size_in_bytes + -tile.size_in_bytes % alignment


def allocated_bytes(allocated: TileBufType | pto.MultiTileBufType, chip: Chip) -> int:
    if isinstance(allocated, TileBufType):
        return tile_bytes(allocated, chip)
    return (allocated.count - 1) * slot_stride(allocated.tile) + tile_bytes(allocated.tile, chip)


def with_valid_shape(
    scalars: Scalars, window: Window, tile: TileBufType, chip: Chip, valid: Indices
) -> Window:
    """A compact tile of the matrix unit packs the fractals of its valid shape together."""
    fractal = window.type.fractal
    if tile.compact is not Compact.NORMAL or fractal is None or tile.space not in _MATRIX_SPACES:
        return window.sized(*valid)
    # No valid shape exceeds its tile. Saying so bounds the strides.
    valid = scalars.min(valid[0], tile.rows), scalars.min(valid[1], tile.cols)
    rows, cols = scalars.round_up(valid[0], fractal.rows), scalars.round_up(valid[1], fractal.cols)
    area = fractal.rows * fractal.cols
    strides = (
        (scalars.mul(cols, fractal.rows), area)
        if is_row_major(tile, chip)
        else (area, scalars.mul(rows, fractal.cols))
    )
    return window._replace(shape=(rows, cols), strides=strides, extent=(rows, cols), sizes=valid)


def flat(scalars: Scalars, window: Window) -> Window:
    """The elements from a window's first to its last, in the order of their addresses."""
    unboxed = ViewType.of(window.type.space, window.type.element)
    return Window.whole(unboxed, window.start(scalars), (window.span(scalars),), (1,))
