"""The type of a tile: a two-dimensional buffer in a local memory."""

from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from typing import NamedTuple

from xdsl.ir import Attribute, Data, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.construction import type_constructor
from ascendir.dialects.pto.attributes import SPACE_NAMES
from ascendir.dialects.pto.types import (
    Extent,
    element_bytes,
    extents,
    is_extent,
    parse_space,
    shape_text,
)
from ascendir.dialects.target import Space


class BlockLayout(StrEnum):
    """The order of a tile's boxes, or of its elements if it has none."""

    ROW_MAJOR = "row_major"
    COL_MAJOR = "col_major"


class BoxLayout(StrEnum):
    """The order of the elements within one box."""

    NONE_BOX = "none_box"
    ROW_MAJOR = "row_major"
    COL_MAJOR = "col_major"


class Pad(IntEnum):
    NONE = 0
    ZERO = 1
    MAX = 2
    MIN = 3


class Compact(IntEnum):
    NONE = 0
    NORMAL = 1
    ROW_PLUS_ONE = 2


@dataclass(frozen=True)
class Tile:
    space: Space
    element_type: Attribute
    rows: int
    cols: int
    valid_shape: tuple[Extent, Extent]
    blayout: BlockLayout = BlockLayout.ROW_MAJOR
    slayout: BoxLayout = BoxLayout.NONE_BOX
    fractal: int = 512
    pad: Pad = Pad.NONE
    compact: Compact = Compact.NONE


_TILE_OPTIONS = ("blayout", "slayout", "fractal", "pad", "compact")


@irdl_attr_definition
class TileBufType(Data[Tile], TypeAttribute):
    """Read in the long form (`loc=vec, dtype=f32, ...`) or the short one, which is printed."""

    name = "pto.tile_buf"

    @type_constructor(Tile)
    def __init__(
        self,
        space: Space,
        shape: tuple[int, int],
        element_type: Attribute,
        *,
        valid_shape: tuple[Extent, Extent] | None = None,
        blayout: BlockLayout = Tile.blayout,
        slayout: BoxLayout = Tile.slayout,
        fractal: int = Tile.fractal,
        pad: Pad = Tile.pad,
        compact: Compact = Tile.compact,
    ) -> None:
        """A valid extent of None is given where the tile is allocated."""
        valid = shape if valid_shape is None else valid_shape
        if (
            len(shape) != 2
            or len(valid) != 2
            or not all(shape)
            or not all(map(is_extent, (*shape, *valid)))
        ):
            raise VerifyException(
                "a tile's shape is two positive ints, and its valid shape two ints or None"
            )
        options = BlockLayout(blayout), BoxLayout(slayout), fractal, Pad(pad), Compact(compact)
        super().__init__(Tile(Space(space), element_type, *shape, (valid[0], valid[1]), *options))

    @property
    def space(self) -> Space:
        return self.data.space

    @property
    def element_type(self) -> Attribute:
        return self.data.element_type

    @property
    def rows(self) -> int:
        return self.data.rows

    @property
    def cols(self) -> int:
        return self.data.cols

    @property
    def valid_shape(self) -> tuple[Extent, Extent]:
        return self.data.valid_shape

    @property
    def blayout(self) -> BlockLayout:
        """As written. On a left tile PTOAS ignores it and takes the chip's."""
        return self.data.blayout

    @property
    def slayout(self) -> BoxLayout:
        return self.data.slayout

    @property
    def fractal(self) -> int:
        """The bytes of one box."""
        return self.data.fractal

    @property
    def pad(self) -> Pad:
        return self.data.pad

    @property
    def compact(self) -> Compact:
        return self.data.compact

    @property
    def size_in_bytes(self) -> int:
        """From the first element to the end of the last, with the gaps of a widened stride."""
        lines, length = self.rows, self.cols
        if self.blayout is BlockLayout.COL_MAJOR:
            lines, length = length, lines
        gaps = lines - 1 if self.compact is Compact.ROW_PLUS_ONE else 0
        return (lines * length + gaps) * element_bytes(self.element_type)

    def verify(self) -> None:
        element_bytes(self.element_type)
        if self.space not in SPACE_NAMES or self.space is Space.GM:
            raise VerifyException(f"a tile lies in a local memory, not in {self.space}")
        if min(self.rows, self.cols) < 1:
            raise VerifyException("a tile's rows and columns must be constant and positive")
        if self.rows * self.cols > 1 << 32:
            raise VerifyException("no memory comes near a tile of more than 2^32 elements")
        if self.fractal not in (32, 512, 1024):
            raise VerifyException(f"fractal={self.fractal} must be 32, 512 or 1024")
        for valid, full in zip(self.valid_shape, (self.rows, self.cols), strict=True):
            if valid is not None and valid > full:
                raise VerifyException(
                    f"the valid shape {shape_text(self.valid_shape)} "
                    f"exceeds the tile's {self.rows}x{self.cols}"
                )

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Tile:
        with parser.in_angle_brackets():
            if parser.parse_optional_keyword("loc"):
                return _parse_tile_options(parser, _parse_long_tile(parser))
            return _parse_tile_options(parser, _parse_short_tile(parser))

    def print_parameter(self, printer: Printer) -> None:
        text = f"<{SPACE_NAMES[self.space]}, {self.rows}x{self.cols}x{self.element_type}"
        if self.valid_shape != (self.rows, self.cols):
            text += f", valid={shape_text(self.valid_shape)}"
        for key in _TILE_OPTIONS:
            if (value := getattr(self.data, key)) != getattr(Tile, key):
                text += f", {key}={value}"
        printer.print_string(text + ">")


SLOT_COUNTS = range(2, 17)


class Slots(NamedTuple):
    tile: TileBufType
    slot_count: int


@irdl_attr_definition
class MultiTileBufType(Data[Slots], TypeAttribute):
    """Several tiles of one type, back to back. The tile may be given by its fields alone."""

    name = "pto.multi_tile_buf"

    @type_constructor(Slots)
    def __init__(self, tile: TileBufType, count: int) -> None:
        super().__init__(Slots(tile, count))

    @property
    def tile(self) -> TileBufType:
        return self.data.tile

    @property
    def count(self) -> int:
        return self.data.slot_count

    def verify(self) -> None:
        if self.count not in SLOT_COUNTS:
            raise VerifyException(
                f"count={self.count} must be from {SLOT_COUNTS[0]} to {SLOT_COUNTS[-1]}"
            )
        if self.tile.compact is Compact.ROW_PLUS_ONE:
            raise VerifyException("slots with compact=2 would overlap: allocate single tiles")

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Slots:
        with parser.in_angle_brackets():
            start = parser.pos
            if (tile := parser.parse_optional_type()) is None:
                tile = TileBufType.new(
                    _parse_tile_options(parser, _parse_short_tile(parser), "count")
                )
                parser.parse_punctuation("=", " in a last field, as in count=2")
            elif isinstance(tile, TileBufType):
                _parse_key(parser, "count")
            else:
                parser.raise_error("a slot must be a !pto.tile_buf", start)
            return Slots(tile, parser.parse_integer(allow_boolean=False))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.tile}, count={self.count}>")


def _parse_key(parser: AttrParser, key: str) -> AttrParser:
    parser.parse_punctuation(",")
    parser.parse_keyword(key)
    parser.parse_punctuation("=")
    return parser


def _parse_valid_extent(parser: AttrParser) -> Extent:
    if parser.parse_optional_punctuation("?"):
        return None
    extent = parser.parse_integer(allow_boolean=False)
    return None if extent < 0 else extent


def _parse_long_tile(parser: AttrParser) -> Tile:
    parser.parse_punctuation("=")
    space = parse_space(parser)
    element_type = _parse_key(parser, "dtype").parse_type()
    rows = _parse_key(parser, "rows").parse_integer(allow_boolean=False)
    cols = _parse_key(parser, "cols").parse_integer(allow_boolean=False)
    valid_rows = _parse_valid_extent(_parse_key(parser, "v_row"))
    valid_cols = _parse_valid_extent(_parse_key(parser, "v_col"))
    return Tile(space, element_type, rows, cols, (valid_rows, valid_cols))


def _parse_short_tile(parser: AttrParser) -> Tile:
    space = parse_space(parser)
    parser.parse_punctuation(",")
    start = parser.pos
    dims, element_type = parser.parse_ranked_shape()
    if len(dims) != 2:
        parser.raise_error("a tile has two extents, as in 16x64xf32", start)
    rows, cols = dims
    return Tile(space, element_type, rows, cols, (rows, cols))


def _parse_tile_options(parser: AttrParser, tile: Tile, until: str | None = None) -> Tile:
    """It stops after the key `until`, which belongs to an enclosing type."""
    seen: set[str] = set()
    while parser.parse_optional_punctuation(","):
        start = parser.pos
        key = parser.parse_identifier()
        if key == until:
            break
        if key in seen:
            parser.raise_error(f"'{key}' is given twice", start)
        seen.add(key)
        parser.parse_punctuation("=")
        match key:
            case "valid":
                rows = parser.parse_shape_dimension()
                parser.parse_shape_delimiter()
                tile = replace(tile, valid_shape=extents((rows, parser.parse_shape_dimension())))
            case "blayout":
                tile = replace(tile, blayout=BlockLayout(_parse_choice(parser, BlockLayout)))
            case "slayout":
                tile = replace(tile, slayout=BoxLayout(_parse_choice(parser, BoxLayout)))
            case "fractal":
                tile = replace(tile, fractal=parser.parse_integer(allow_boolean=False))
            case "pad":
                tile = replace(tile, pad=Pad(_parse_choice(parser, Pad)))
            case "compact":
                tile = replace(tile, compact=Compact(_parse_choice(parser, Compact)))
            case _:
                known = ", ".join(_TILE_OPTIONS)
                parser.raise_error(f"a tile has no '{key}': it has valid, {known}", start)
    return tile


def _parse_choice(parser: AttrParser, choices: type[StrEnum] | type[IntEnum]) -> str | int:
    start = parser.pos
    value = parser.parse_optional_identifier() or parser.parse_integer()
    if value not in list(choices):
        parser.raise_error(f"expected one of {', '.join(map(str, choices))}", start)
    return value
