"""Ops that read or change what a tile's handle holds. They run on no pipe."""

from typing import ClassVar

from xdsl.dialects.builtin import i64
from xdsl.irdl import irdl_op_definition, operand_def, result_def, traits_def
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.construction import IntOrValue, Value, operand, type_of, value
from ascendir.dialects.interfaces import ReadsHandle, SideEffect
from ascendir.dialects.pto.syntax import INDEX, PTOOp
from ascendir.dialects.pto.tile_type import TileBufType
from ascendir.dialects.pto.types import PtrType


@irdl_op_definition
class AssignOp(PTOOp):
    """Points the handle at another address, in place."""

    name = "pto.tassign"
    tile = operand_def(TileBufType)
    addr = operand_def(i64)
    result = result_def(TileBufType)
    traits = traits_def(SideEffect())
    assembly_format = "$tile `,` $addr attr-dict `:` type($tile) `->` type($result)"

    def __init__(self, tile: Value, addr: IntOrValue) -> None:
        super().__init__(operands=[tile, operand(addr, i64)], result_types=[value(tile).type])

    def verify_(self) -> None:
        if self.tile.type != self.result.type:
            raise VerifyException(f"the result must have the tile's type, {self.tile.type}")


@irdl_op_definition
class TileAddressOp(PTOOp):
    name = "pto.tile_buf_addr"
    source = operand_def(TileBufType)
    result = result_def(PtrType)
    traits = traits_def(ReadsHandle())
    assembly_format = "$source attr-dict `:` type($source) `->` type($result)"

    def __init__(self, source: Value) -> None:
        tile = type_of(source, TileBufType)
        super().__init__(operands=[source], result_types=[PtrType(tile.element_type, tile.space)])

    def verify_(self) -> None:
        assert isinstance(self.source.type, TileBufType)
        if self.source.type.space is not self.result.type.space:
            raise VerifyException("the pointer must point into the tile's memory")


class ValidExtentOp(PTOOp):
    AXIS: ClassVar[int]
    source = operand_def(TileBufType)
    result = result_def(INDEX)
    traits = traits_def(ReadsHandle())
    assembly_format = "$source attr-dict `:` type($source) `->` type($result)"

    def __init__(self, source: Value) -> None:
        super().__init__(operands=[source], result_types=[INDEX])


@irdl_op_definition
class ValidRowsOp(ValidExtentOp):
    name = "pto.tile_valid_rows"
    AXIS: ClassVar[int] = 0


@irdl_op_definition
class ValidColsOp(ValidExtentOp):
    name = "pto.tile_valid_cols"
    AXIS: ClassVar[int] = 1
