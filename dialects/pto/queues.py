"""Ops that pass tiles through a queue between a cube core and its vector cores.

An entry is a tile, or a view of the slot in global memory. With `split` above 0, each of the two
vector cores gets half of it.
"""

from typing import ClassVar, Self

from xdsl.dialects.builtin import IndexType, IntegerAttr, f32, i64
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    attr_def,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    opt_operand_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.construction import IntOrValue, NumberOrValue, Value, operand, optional
from ascendir.dialects.interfaces import Allocates, SideEffect, SignalsCores, WaitsForCores
from ascendir.dialects.pto import syntax
from ascendir.dialects.pto.fields import FieldsOp, fields_of
from ascendir.dialects.pto.syntax import INDEX
from ascendir.dialects.pto.tile_type import TileBufType
from ascendir.dialects.pto.types import PipeType, TensorViewType
from ascendir.dialects.target import Core, Space


def _parse_subblock(parser: Parser) -> list[SSAValue]:
    if not parser.parse_optional_keyword("aiv_subblockid"):
        return []
    with parser.in_parens():
        return [parser.parse_operand(i64)]


def _print_subblock(printer: Printer, subblock: SSAValue | None) -> None:
    if subblock is not None:
        printer.print_string(" aiv_subblockid")
        printer.print_operands([subblock])


class QueueOp(FieldsOp):
    """Written as `(%operands : types) {fields} aiv_subblockid(%i)`, where the op has them."""

    FIELDS: ClassVar[tuple[str, ...]] = ("split",)
    split = attr_def(IntegerAttr)

    @property
    def subblock(self) -> SSAValue | None:
        last = self.operands[-1] if self.operands else None
        return last if last is not None and last.type == i64 else None

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands: list[SSAValue] = []
        if parser.parse_optional_punctuation("("):
            operands = syntax.parse_typed_values(parser)
            parser.parse_punctuation(")")
        attributes = cls.parse_fields(parser)
        operands += _parse_subblock(parser)
        attributes |= parser.parse_optional_attr_dict()
        return cls.create(operands=operands, attributes=attributes)

    def print(self, printer: Printer) -> None:
        if listed := self.operands[:-1] if self.subblock else self.operands:
            with printer.in_parens():
                syntax.print_typed_values(printer, listed)
        self.print_fields(printer)
        _print_subblock(printer, self.subblock)
        self.print_other_attributes(printer)


@irdl_op_definition
class PushOp(QueueOp):
    name = "pto.tpush"
    tile = operand_def(TileBufType | TensorViewType)
    pipe_handle = operand_def(PipeType)
    aiv_subblockid = opt_operand_def(i64)
    traits = traits_def(WaitsForCores(), SignalsCores())

    def __init__(
        self,
        tile: Value,
        pipe_handle: Value,
        *,
        split: int = 0,
        aiv_subblockid: IntOrValue | None = None,
    ) -> None:
        super().__init__(
            operands=[tile, pipe_handle, optional(aiv_subblockid, i64)],
            attributes=fields_of(split=split),
        )


@irdl_op_definition
class PopOp(QueueOp):
    """Points a declared tile at the next full slot."""

    name = "pto.tpop"
    tile = operand_def(TileBufType | TensorViewType)
    pipe_handle = operand_def(PipeType)
    aiv_subblockid = opt_operand_def(i64)
    traits = traits_def(WaitsForCores())

    def __init__(
        self,
        tile: Value,
        pipe_handle: Value,
        *,
        split: int = 0,
        aiv_subblockid: IntOrValue | None = None,
    ) -> None:
        super().__init__(
            operands=[tile, pipe_handle, optional(aiv_subblockid, i64)],
            attributes=fields_of(split=split),
        )


@irdl_op_definition
class FreeOp(QueueOp):
    name = "pto.tfree"
    entry = opt_operand_def(TileBufType | TensorViewType)
    pipe_handle = operand_def(PipeType)
    traits = traits_def(SignalsCores())

    def __init__(self, pipe_handle: Value, *, entry: Value | None = None, split: int = 0) -> None:
        super().__init__(operands=[entry, pipe_handle], attributes=fields_of(split=split))


@irdl_op_definition
class AllocSlotOp(QueueOp):
    """Points a declared view at the next empty slot, for the caller to fill and push."""

    name = "pto.talloc"
    entry = operand_def(TensorViewType)
    pipe_handle = operand_def(PipeType)
    traits = traits_def(WaitsForCores())

    def __init__(self, entry: Value, pipe_handle: Value, *, split: int = 0) -> None:
        super().__init__(operands=[entry, pipe_handle], attributes=fields_of(split=split))


class CoreQueueOp(QueueOp):
    """Names its queue by the `id` of an `aic_` or `aiv_initialize_pipe` in the same function."""

    CORE: ClassVar[Core]
    """The core that runs it."""
    FIELDS: ClassVar[tuple[str, ...]] = ("id", "split")
    id = opt_attr_def(IntegerAttr)

    @property
    def queue_id(self) -> int:
        return 0 if self.id is None else self.id.value.data


class AllocSlotToOp(CoreQueueOp):
    result = result_def(TensorViewType)
    traits = traits_def(WaitsForCores(), Allocates())

    def __init__(self, view: TensorViewType, *, id: int = 0, split: int = 0) -> None:
        super().__init__(result_types=[view], attributes=fields_of(id=id, split=split))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = cls.parse_fields(parser) | parser.parse_optional_attr_dict()
        parser.parse_punctuation("->")
        return cls.create(attributes=attributes, result_types=[parser.parse_type()])

    def print(self, printer: Printer) -> None:
        super().print(printer)
        syntax.print_result_type(printer, " -> ", self)


@irdl_op_definition
class AllocSlotToAivOp(AllocSlotToOp):
    name = "pto.talloc_to_aiv"
    CORE: ClassVar[Core] = Core.CUBE


@irdl_op_definition
class AllocSlotToAicOp(AllocSlotToOp):
    name = "pto.talloc_to_aic"
    CORE: ClassVar[Core] = Core.VECTOR


class PushToOp(CoreQueueOp):
    tile = operand_def(TileBufType | TensorViewType)
    aiv_subblockid = opt_operand_def(i64)
    traits = traits_def(WaitsForCores(), SignalsCores())

    def __init__(
        self, tile: Value, *, id: int = 0, split: int = 0, aiv_subblockid: IntOrValue | None = None
    ) -> None:
        super().__init__(
            operands=[tile, optional(aiv_subblockid, i64)], attributes=fields_of(id=id, split=split)
        )


@irdl_op_definition
class PushToAivOp(PushToOp):
    name = "pto.tpush_to_aiv"
    CORE: ClassVar[Core] = Core.CUBE


@irdl_op_definition
class PushToAicOp(PushToOp):
    name = "pto.tpush_to_aic"
    CORE: ClassVar[Core] = Core.VECTOR


class PopFromOp(CoreQueueOp):
    valid_row = opt_operand_def(IndexType)
    valid_col = opt_operand_def(IndexType)
    aiv_subblockid = opt_operand_def(i64)
    result = result_def(TileBufType | TensorViewType)
    traits = traits_def(WaitsForCores(), Allocates())
    irdl_options = (AttrSizedOperandSegments(),)

    def __init__(
        self,
        entry: TileBufType | TensorViewType,
        valid_row: IntOrValue | None = None,
        valid_col: IntOrValue | None = None,
        *,
        id: int = 0,
        split: int = 0,
        aiv_subblockid: IntOrValue | None = None,
    ) -> None:
        super().__init__(
            operands=[optional(valid_row), optional(valid_col), optional(aiv_subblockid, i64)],
            result_types=[entry],
            attributes=fields_of(id=id, split=split),
        )

    def verify_(self) -> None:
        if (self.valid_row is None) != (self.valid_col is None):
            raise VerifyException("a pop takes two valid extents or none")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        valid = parser.parse_optional_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_operand(INDEX)
        )
        attributes = cls.parse_fields(parser)
        segments = [valid and valid[:1], valid and valid[1:], _parse_subblock(parser)]
        attributes |= parser.parse_optional_attr_dict()
        parser.parse_punctuation("->")
        return cls.from_segments(segments, attributes, parser.parse_type())

    def print(self, printer: Printer) -> None:
        if self.valid_row and self.valid_col:
            printer.print_operands([self.valid_row, self.valid_col])
        self.print_fields(printer)
        _print_subblock(printer, self.aiv_subblockid)
        self.print_other_attributes(printer)
        syntax.print_result_type(printer, " -> ", self)


@irdl_op_definition
class PopFromAicOp(PopFromOp):
    name = "pto.tpop_from_aic"
    CORE: ClassVar[Core] = Core.VECTOR


@irdl_op_definition
class PopFromAivOp(PopFromOp):
    name = "pto.tpop_from_aiv"
    CORE: ClassVar[Core] = Core.CUBE


class FreeFromOp(CoreQueueOp):
    entry = opt_operand_def(TileBufType | TensorViewType)
    traits = traits_def(SignalsCores())

    def __init__(self, entry: Value | None = None, *, id: int = 0, split: int = 0) -> None:
        super().__init__(operands=[entry], attributes=fields_of(id=id, split=split))


@irdl_op_definition
class FreeFromAicOp(FreeFromOp):
    name = "pto.tfree_from_aic"
    CORE: ClassVar[Core] = Core.VECTOR


@irdl_op_definition
class FreeFromAivOp(FreeFromOp):
    name = "pto.tfree_from_aiv"
    CORE: ClassVar[Core] = Core.CUBE


class SetQuantOp(FieldsOp):
    """Gives the factors by which FIX quantizes what is pushed into the queue `id` from now on."""

    FIELDS: ClassVar[tuple[str, ...]] = ("id",)
    id = opt_attr_def(IntegerAttr)
    traits = traits_def(SideEffect())

    @property
    def queue_id(self) -> int:
        return 0 if self.id is None else self.id.value.data

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        with parser.in_parens():
            operands = syntax.parse_typed_values(parser)
        attributes = cls.parse_fields(parser) | parser.parse_optional_attr_dict()
        return cls.create(operands=operands, attributes=attributes)

    def print(self, printer: Printer) -> None:
        with printer.in_parens():
            syntax.print_typed_values(printer, self.operands)
        printer.print_string(f" {{id = {self.queue_id}}}")
        self.print_other_attributes(printer)


@irdl_op_definition
class SetQuantScalarOp(SetQuantOp):
    name = "pto.set_quant_scalar"
    scale = operand_def(f32)

    def __init__(self, scale: NumberOrValue, *, id: int = 0) -> None:
        super().__init__(operands=[operand(scale, f32)], attributes=fields_of(id=id))


@irdl_op_definition
class SetQuantVectorOp(SetQuantOp):
    name = "pto.set_quant_vector"
    scales = operand_def(TileBufType)

    def __init__(self, scales: Value, *, id: int = 0) -> None:
        super().__init__(operands=[scales], attributes=fields_of(id=id))

    def verify_(self) -> None:
        assert isinstance(self.scales.type, TileBufType)
        if self.scales.type.space is not Space.FIXPIPE:
            raise VerifyException("the factors must lie in a scaling tile")
