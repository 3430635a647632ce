"""Ops that name local memory as tiles. They run on no pipe."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from xdsl.dialects.builtin import ArrayAttr, IndexType, IntegerAttr, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    attr_def,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryWriteEffect
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.construction import (
    IntOrValue,
    Value,
    indices,
    operand,
    optional,
    type_of,
    value,
)
from ascendir.dialects.integers import literal
from ascendir.dialects.interfaces import Allocates, MakesHandle, ReadsHandle
from ascendir.dialects.pto import syntax
from ascendir.dialects.pto.syntax import INDEX, PTOOp
from ascendir.dialects.pto.tile_type import MultiTileBufType, TileBufType
from ascendir.dialects.pto.types import Extent

_ALLOC_CLAUSES = (("addr", i64), ("valid_row", INDEX), ("valid_col", INDEX))


class AllocOp(PTOOp):
    """Names the bytes at `addr`, which other tiles may name too. It reserves nothing."""

    addr = opt_operand_def(i64)
    valid_row = opt_operand_def(IndexType)
    valid_col = opt_operand_def(IndexType)
    traits = traits_def(Allocates())
    irdl_options = (AttrSizedOperandSegments(),)

    def __init__(
        self,
        tile: TileBufType | MultiTileBufType,
        addr: IntOrValue | None = None,
        valid_row: IntOrValue | None = None,
        valid_col: IntOrValue | None = None,
    ) -> None:
        super().__init__(
            operands=[optional(addr, i64), optional(valid_row), optional(valid_col)],
            result_types=[tile],
        )

    @property
    def allocated(self) -> TileBufType | MultiTileBufType:
        allocated = self.results[0].type
        assert isinstance(allocated, TileBufType | MultiTileBufType)
        return allocated

    @property
    def tile(self) -> TileBufType:
        """The tile, or that of each slot."""
        allocated = self.allocated
        return allocated.tile if isinstance(allocated, MultiTileBufType) else allocated

    def verify_(self) -> None:
        rows, cols = self.tile.valid_shape
        if (rows is None and not self.valid_row) or (cols is None and not self.valid_col):
            raise VerifyException("each `?` in the valid shape needs its valid_row or valid_col")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands: list[SSAValue | None] = []
        for key, operand_type in _ALLOC_CLAUSES:
            present = parser.parse_optional_keyword(key) and parser.parse_punctuation("=")
            operands.append(parser.parse_operand(operand_type) if present else None)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.from_segments(operands, attributes, parser.parse_type())

    def print(self, printer: Printer) -> None:
        for key, _ in _ALLOC_CLAUSES:
            if value := getattr(self, key):
                printer.print_string(f" {key} = ")
                printer.print_ssa_value(value)
        syntax.print_other_attributes(printer, self)
        syntax.print_result_type(printer, " : ", self)


@irdl_op_definition
class AllocTileOp(AllocOp):
    name = "pto.alloc_tile"
    result = result_def(TileBufType)


@irdl_op_definition
class AllocMultiTileOp(AllocOp):
    """Slot 0 lies at `addr`, and each further one at the next aligned address."""

    name = "pto.alloc_multi_tile"
    result = result_def(MultiTileBufType)


@irdl_op_definition
class MultiTileGetOp(PTOOp):
    """A new handle for one slot. A computed number that is out of range picks slot 0."""

    name = "pto.multi_tile_get"
    source = operand_def(MultiTileBufType)
    slot = operand_def(INDEX)
    result = result_def(TileBufType)
    traits = traits_def(ReadsHandle(), MakesHandle())
    assembly_format = "$source `` `[` $slot `]` attr-dict `:` type($source) `->` type($result)"

    def __init__(self, source: Value, slot: IntOrValue) -> None:
        tile = type_of(source, MultiTileBufType).tile
        super().__init__(operands=[source, operand(slot)], result_types=[tile])

    def verify_(self) -> None:
        slots = self.source.type
        assert isinstance(slots, MultiTileBufType)
        if self.result.type != slots.tile:
            raise VerifyException(f"the result must have the type of a slot, {slots.tile}")
        slot = literal(self.slot)
        if slot is not None and slot not in range(slots.count):
            raise VerifyException(f"there is no slot {slot}: they are 0 to {slots.count - 1}")


@irdl_op_definition
class DeclareTileOp(PTOOp):
    """A tile without memory, until `tpop` points it at a slot of a queue."""

    name = "pto.declare_tile"
    result = result_def(TileBufType)
    traits = traits_def(Allocates())
    assembly_format = "attr-dict `->` type($result)"

    def __init__(self, tile: TileBufType) -> None:
        super().__init__(result_types=[tile])


@irdl_op_definition
class SubviewOp(PTOOp):
    """A window of a tile. It keeps the strides of its source."""

    name = "pto.subview"
    source = operand_def(TileBufType)
    offsets = var_operand_def(IndexType)
    valid_row = opt_operand_def(IndexType)
    valid_col = opt_operand_def(IndexType)
    sizes = attr_def(ArrayAttr[IntegerAttr])
    result = result_def(TileBufType)
    traits = traits_def(ReadsHandle(), MakesHandle())
    irdl_options = (AttrSizedOperandSegments(),)

    def __init__(
        self,
        source: Value,
        offsets: Sequence[IntOrValue],
        sizes: tuple[int, int],
        valid: tuple[IntOrValue, IntOrValue] | None = None,
    ) -> None:
        valid_row, valid_col = indices(valid) if valid else (None, None)
        tile = _subview_type(value(source).type, sizes, (valid_row, valid_col))
        super().__init__(
            operands=[source, indices(offsets), valid_row, valid_col],
            result_types=[tile],
            attributes={"sizes": ArrayAttr(IntegerAttr(size, i64) for size in sizes)},
        )

    def verify_(self) -> None:
        source, result = self.source.type, self.result.type
        assert isinstance(source, TileBufType)
        if len(self.offsets) != 2 or (self.valid_row is None) != (self.valid_col is None):
            raise VerifyException("a subview takes two offsets, and two valid extents or none")
        if [size.value.data for size in self.sizes] != [result.rows, result.cols]:
            raise VerifyException(f"the sizes must be the result's, {result.rows}x{result.cols}")
        if (source.space, source.element_type) != (result.space, result.element_type):
            raise VerifyException("a subview has the memory and the element type of its source")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parser.parse_unresolved_operand()
        offsets = syntax.parse_indices(parser)
        parser.parse_keyword("sizes")
        start = parser.pos
        sizes = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
        has_valid = parser.parse_optional_keyword("valid")
        valid = syntax.parse_indices(parser) if has_valid else (None, None)
        if len(sizes) != 2 or len(valid) != 2:
            parser.raise_error("a subview takes two sizes, and two valid extents or none", start)
        attributes = parser.parse_optional_attr_dict()
        attributes["sizes"] = ArrayAttr(IntegerAttr(size, i64) for size in sizes)
        (tile,) = syntax.parse_types_of(parser, [source])
        if parser.parse_optional_punctuation("->"):
            result_type = parser.parse_type()
        else:
            result_type = _subview_type(tile.type, sizes, valid)
        return cls.from_segments([tile, offsets, *valid], attributes, result_type)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.source)
        syntax.print_indices(printer, "", self.offsets)
        printer.print_string(f" sizes {[size.value.data for size in self.sizes]}")
        if self.valid_row and self.valid_col:
            syntax.print_indices(printer, " valid ", (self.valid_row, self.valid_col))
        syntax.print_other_attributes(printer, self, "sizes")
        syntax.print_types_of(printer, [self.source])
        syntax.print_result_type(printer, " -> ", self)


def _subview_type(
    source: Attribute, sizes: Sequence[int], valid: Sequence[SSAValue | None]
) -> TileBufType:
    if not isinstance(source, TileBufType):
        raise VerifyException(f"the source of a subview must be a tile, not {source}")

    def valid_extent(size: int, value: SSAValue | None) -> Extent:
        extent = size if value is None else syntax.constant_extent(value)
        return None if extent is None else min(extent, size)

    valid_shape = tuple(map(valid_extent, sizes, valid))
    return TileBufType.new(
        replace(source.data, rows=sizes[0], cols=sizes[1], valid_shape=valid_shape)
    )


@irdl_op_definition
class ReshapeOp(PTOOp):
    """The bytes of a tile under another shape or element type."""

    name = "pto.treshape"
    source = operand_def(TileBufType)
    result = result_def(TileBufType)
    traits = traits_def(ReadsHandle(), MakesHandle())
    assembly_format = "$source attr-dict `:` type($source) `->` type($result)"

    def __init__(self, source: Value, result_type: TileBufType) -> None:
        super().__init__(operands=[source], result_types=[result_type])

    def verify_(self) -> None:
        source, result = self.source.type, self.result.type
        assert isinstance(source, TileBufType)
        if (source.space, source.size_in_bytes) != (result.space, result.size_in_bytes):
            raise VerifyException("a reshaped tile has the memory and the byte size of its source")


@irdl_op_definition
class BitcastOp(PTOOp):
    """The bytes of a tile under another element type, with the same valid shape."""

    name = "pto.bitcast"
    source = operand_def(TileBufType)
    result = result_def(TileBufType)
    traits = traits_def(ReadsHandle(), MakesHandle())
    assembly_format = "$source attr-dict `:` type($source) `->` type($result)"

    def __init__(self, source: Value, result_type: TileBufType) -> None:
        super().__init__(operands=[source], result_types=[result_type])

    def verify_(self) -> None:
        source, result = self.source.type, self.result.type
        assert isinstance(source, TileBufType)
        if source.space is not result.space or source.size_in_bytes < result.size_in_bytes:
            raise VerifyException("the result must lie within the bytes of its source")


@irdl_op_definition
class SetValidShapeOp(PTOOp):
    """Changes the handle in place: later ops on `source` see the new valid shape."""

    name = "pto.set_validshape"
    source = operand_def(TileBufType)
    valid_row = operand_def(INDEX)
    valid_col = operand_def(INDEX)
    traits = traits_def(MemoryWriteEffect())
    assembly_format = "$source `,` $valid_row `,` $valid_col attr-dict `:` type($source)"

    def __init__(self, source: Value, valid_row: IntOrValue, valid_col: IntOrValue) -> None:
        super().__init__(operands=[source, operand(valid_row), operand(valid_col)])


@irdl_op_definition
class GetValidShapeOp(PTOOp):
    name = "pto.get_validshape"
    source = operand_def(TileBufType)
    valid_row = result_def(INDEX)
    valid_col = result_def(INDEX)
    traits = traits_def(ReadsHandle())
    assembly_format = "$source attr-dict `:` type($source)"

    def __init__(self, source: Value) -> None:
        super().__init__(operands=[source], result_types=[INDEX, INDEX])
