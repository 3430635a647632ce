"""Structs and arrays of event ids, which the scalar unit keeps on its stack."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import I64, DenseArrayBase, FixedBitwidthType, i64
from xdsl.ir import Attribute, Data, SSAValue, TypeAttribute
from xdsl.irdl import (
    attr_def,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.construction import IntOrValue, NumberOrValue, Value, operand, type_of
from ascendir.dialects.integers import literal
from ascendir.dialects.interfaces import Allocates
from ascendir.dialects.pto import syntax
from ascendir.dialects.pto.syntax import INDEX, PTOOp


@irdl_attr_definition
class StructType(Data[tuple[Attribute, ...]], TypeAttribute):
    name = "pto.struct"

    def __init__(self, fields: Sequence[Attribute]) -> None:
        super().__init__(tuple(fields))

    def verify(self) -> None:
        if not self.data or not all(
            isinstance(field, FixedBitwidthType | StructType) for field in self.data
        ):
            raise VerifyException("a struct has one field or more: integers, floats or structs")

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Attribute, ...]:
        return tuple(parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parser.parse_type))

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_list(self.data, printer.print_attribute)

    def scalars(self) -> dict[tuple[int, ...], Attribute]:
        """Each scalar in it, however deeply nested, by its path."""
        return {
            (position, *path): scalar
            for position, field in enumerate(self.data)
            for path, scalar in (
                field.scalars().items() if isinstance(field, StructType) else [((), field)]
            )
        }


@irdl_op_definition
class DeclareStructOp(PTOOp):
    name = "pto.declare_struct"
    result = result_def(StructType)
    traits = traits_def(Allocates())
    assembly_format = "attr-dict `->` type($result)"

    def __init__(self, struct: StructType) -> None:
        super().__init__(result_types=[struct])


class StructFieldOp(PTOOp):
    path = attr_def(DenseArrayBase[I64])

    @property
    def struct(self) -> SSAValue:
        return self.operands[0]

    @property
    def field_path(self) -> tuple[int, ...]:
        return tuple(self.path.get_values())

    def verify_field(self, value: SSAValue) -> None:
        assert isinstance(self.struct.type, StructType)
        if self.struct.type.scalars().get(self.field_path) != value.type:
            raise VerifyException(f"{list(self.field_path)} is no field of type {value.type}")

    def print_field(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.struct)
        printer.print_string(str(list(self.field_path)))


def _field_type(struct: Value, path: Sequence[int]) -> Attribute:
    fields = type_of(struct, StructType).scalars()
    if tuple(path) not in fields:
        raise ValueError(f"{list(path)} is the path of no scalar field")
    return fields[tuple(path)]


def _parse_path(parser: Parser) -> dict[str, Attribute]:
    path = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
    return {"path": DenseArrayBase.from_list(i64, path)}


@irdl_op_definition
class StructGetOp(StructFieldOp):
    name = "pto.struct_get"
    source = operand_def(StructType)
    result = result_def()
    traits = traits_def(MemoryReadEffect())

    def __init__(self, source: Value, path: Sequence[int]) -> None:
        super().__init__(
            operands=[source],
            result_types=[_field_type(source, path)],
            attributes={"path": DenseArrayBase.from_list(i64, path)},
        )

    def verify_(self) -> None:
        self.verify_field(self.result)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        struct = parser.parse_unresolved_operand()
        attributes = _parse_path(parser) | parser.parse_optional_attr_dict()
        operands = syntax.parse_types_of(parser, [struct])
        parser.parse_punctuation("->")
        return cls.create(
            operands=operands, attributes=attributes, result_types=[parser.parse_type()]
        )

    def print(self, printer: Printer) -> None:
        self.print_field(printer)
        syntax.print_other_attributes(printer, self, "path")
        syntax.print_types_of(printer, self.operands)
        syntax.print_result_type(printer, " -> ", self)


@irdl_op_definition
class StructSetOp(StructFieldOp):
    name = "pto.struct_set"
    target = operand_def(StructType)
    value = operand_def()
    traits = traits_def(MemoryWriteEffect())

    def __init__(self, target: Value, path: Sequence[int], value: NumberOrValue) -> None:
        super().__init__(
            operands=[target, operand(value, _field_type(target, path))],
            attributes={"path": DenseArrayBase.from_list(i64, path)},
        )

    def verify_(self) -> None:
        self.verify_field(self.value)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        struct, attributes = parser.parse_unresolved_operand(), _parse_path(parser)
        parser.parse_punctuation(",")
        value = parser.parse_unresolved_operand()
        attributes |= parser.parse_optional_attr_dict()
        operands = syntax.parse_types_of(parser, [struct, value])
        return cls.create(operands=operands, attributes=attributes)

    def print(self, printer: Printer) -> None:
        self.print_field(printer)
        printer.print_string(", ")
        printer.print_ssa_value(self.value)
        syntax.print_other_attributes(printer, self, "path")
        syntax.print_types_of(printer, self.operands)


_LONGEST_ID_ARRAY = 256


@irdl_attr_definition
class EventIdArrayType(Data[int], TypeAttribute):
    name = "pto.eventid_array"

    def verify(self) -> None:
        if not 1 <= self.data <= _LONGEST_ID_ARRAY:
            raise VerifyException(f"an array holds 1 to {_LONGEST_ID_ARRAY} event ids")

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> int:
        with parser.in_angle_brackets():
            return parser.parse_integer(allow_boolean=False)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_op_definition
class DeclareEventIdArrayOp(PTOOp):
    name = "pto.declare_eventid_array"
    result = result_def(EventIdArrayType)
    traits = traits_def(Allocates())
    assembly_format = "attr-dict `->` type($result)"

    def __init__(self, length: int) -> None:
        super().__init__(result_types=[EventIdArrayType(length)])


class EventIdArrayOp(PTOOp):
    def verify_(self) -> None:
        array = self.operands[0].type
        assert isinstance(array, EventIdArrayType)
        length, index = array.data, literal(self.operands[1])
        if index is not None and index not in range(length):
            raise VerifyException(f"there is no element {index}: they are 0 to {length - 1}")


@irdl_op_definition
class EventIdArrayGetOp(EventIdArrayOp):
    name = "pto.eventid_array_get"
    array = operand_def(EventIdArrayType)
    index = operand_def(INDEX)
    result = result_def(INDEX)
    traits = traits_def(MemoryReadEffect())
    assembly_format = "$array `` `[` $index `]` attr-dict `:` type($array)"

    def __init__(self, array: Value, index: IntOrValue) -> None:
        super().__init__(operands=[array, operand(index)], result_types=[INDEX])


@irdl_op_definition
class EventIdArraySetOp(EventIdArrayOp):
    name = "pto.eventid_array_set"
    array = operand_def(EventIdArrayType)
    index = operand_def(INDEX)
    value = operand_def(INDEX)
    traits = traits_def(MemoryWriteEffect())
    assembly_format = "$array `` `[` $index `]` `,` $value attr-dict `:` type($array)"

    def __init__(self, array: Value, index: IntOrValue, value: IntOrValue) -> None:
        super().__init__(operands=[array, operand(index), operand(value)])
