"""Ops by which the scalar unit reads and writes single elements."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import IndexType, StringAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    attr_def,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.construction import (
    IntOrValue,
    NumberOrValue,
    Value,
    indices,
    operand,
    type_of,
)
from ascendir.dialects.interfaces import AccessesMemory, Allocates, OnPipe, ScalarLoad, SideEffect
from ascendir.dialects.pto import syntax
from ascendir.dialects.pto.syntax import INDEX, PTOOp
from ascendir.dialects.pto.tile_type import TileBufType
from ascendir.dialects.pto.types import LocalArrayType, PtrType
from ascendir.dialects.target import Pipe


def _verify_element(container: SSAValue, element: SSAValue) -> None:
    container_type = container.type
    assert isinstance(container_type, PtrType | TileBufType | LocalArrayType)
    if (expected := container_type.element_type) != element.type:
        raise VerifyException(f"the elements are {expected}, but the value is {element.type}")


def _verify_rank(array: SSAValue, indices: int) -> None:
    assert isinstance(array.type, LocalArrayType)
    if (rank := len(array.type.shape)) != indices:
        raise VerifyException(f"an array of rank {rank} takes {rank} indices, not {indices}")


def _parse_element(parser: Parser) -> tuple[list[SSAValue], dict[str, Attribute]]:
    """Parse `%p[%i] {attributes} : P`."""
    name = parser.parse_unresolved_operand()
    with parser.in_square_brackets():
        offset = parser.parse_operand(INDEX)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    return [parser.resolve_operand(name, syntax.parse_pointer_type(parser)), offset], attributes


@irdl_op_definition
class LoadScalarOp(PTOOp):
    name = "pto.load_scalar"
    ptr = operand_def(PtrType)
    offset = operand_def(IndexType)
    result = result_def()
    traits = traits_def(ScalarLoad(), OnPipe(Pipe.S))

    def __init__(self, ptr: Value, offset: IntOrValue) -> None:
        super().__init__(
            operands=[ptr, operand(offset)], result_types=[type_of(ptr, PtrType).element_type]
        )

    def verify_(self) -> None:
        _verify_element(self.ptr, self.result)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands, attributes = _parse_element(parser)
        parser.parse_punctuation("->")
        result_types = [parser.parse_type()]
        return cls.create(operands=operands, result_types=result_types, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.ptr)
        syntax.print_indices(printer, "", [self.offset])
        syntax.print_other_attributes(printer, self)
        syntax.print_types_of(printer, [self.ptr])
        syntax.print_result_type(printer, " -> ", self)


@irdl_op_definition
class StoreScalarOp(PTOOp):
    name = "pto.store_scalar"
    ptr = operand_def(PtrType)
    offset = operand_def(IndexType)
    value = operand_def()
    traits = traits_def(AccessesMemory(), OnPipe(Pipe.S))

    def __init__(self, ptr: Value, offset: IntOrValue, value: NumberOrValue) -> None:
        super().__init__(
            operands=[ptr, operand(offset), operand(value, type_of(ptr, PtrType).element_type)]
        )

    def verify_(self) -> None:
        _verify_element(self.ptr, self.value)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        operands, attributes = _parse_element(parser)
        parser.parse_punctuation(",")
        value = parser.resolve_operand(name, parser.parse_type())
        return cls.create(operands=[*operands, value], attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        syntax.print_values(printer, [self.value, self.ptr])
        syntax.print_indices(printer, "", [self.offset])
        syntax.print_other_attributes(printer, self)
        syntax.print_types_of(printer, [self.ptr, self.value])


@irdl_op_definition
class GetValOp(PTOOp):
    """Reads the element of a tile at a flat offset."""

    name = "pto.tgetval"
    source = operand_def(TileBufType)
    offset = operand_def(IndexType)
    result = result_def()
    traits = traits_def(ScalarLoad(), OnPipe(Pipe.S))
    assembly_format = (
        "`ins` `` `(` $source `,` $offset `:` type($source) `,` type($offset) `)` "
        "`outs` `:` type($result) attr-dict"
    )

    def __init__(self, source: Value, offset: IntOrValue) -> None:
        super().__init__(
            operands=[source, operand(offset)],
            result_types=[type_of(source, TileBufType).element_type],
        )

    def verify_(self) -> None:
        _verify_element(self.source, self.result)


@irdl_op_definition
class DeclareLocalArrayOp(PTOOp):
    name = "pto.declare_local_array"
    result = result_def(LocalArrayType)
    traits = traits_def(Allocates())
    assembly_format = "attr-dict `->` type($result)"

    def __init__(self, array: LocalArrayType) -> None:
        super().__init__(result_types=[array])


@irdl_op_definition
class LocalArrayGetOp(PTOOp):
    name = "pto.local_array_get"
    array = operand_def(LocalArrayType)
    indices = var_operand_def(INDEX)
    result = result_def()
    traits = traits_def(MemoryReadEffect())
    assembly_format = "$array `[` $indices `]` attr-dict `:` type($array) `->` type($result)"

    def __init__(self, array: Value, at: Sequence[IntOrValue]) -> None:
        super().__init__(
            operands=[array, indices(at)],
            result_types=[type_of(array, LocalArrayType).element_type],
        )

    def verify_(self) -> None:
        _verify_rank(self.array, len(self.indices))
        _verify_element(self.array, self.result)


@irdl_op_definition
class LocalArraySetOp(PTOOp):
    name = "pto.local_array_set"
    array = operand_def(LocalArrayType)
    indices = var_operand_def(INDEX)
    value = operand_def()
    traits = traits_def(MemoryWriteEffect())
    assembly_format = (
        "$array `[` $indices `]` `,` $value attr-dict `:` type($array) `,` type($value)"
    )

    def __init__(self, array: Value, at: Sequence[IntOrValue], value: NumberOrValue) -> None:
        element_type = type_of(array, LocalArrayType).element_type
        super().__init__(operands=[array, indices(at), operand(value, element_type)])

    def verify_(self) -> None:
        _verify_rank(self.array, len(self.indices))
        _verify_element(self.array, self.value)


@irdl_op_definition
class PrintOp(PTOOp):
    name = "pto.print"
    format = attr_def(StringAttr)
    value = operand_def()
    traits = traits_def(SideEffect())
    assembly_format = "`ins` `` `(` $format `,` $value `:` type($value) `)` attr-dict"

    def __init__(self, format: str, value: Value) -> None:
        super().__init__(operands=[value], attributes={"format": StringAttr(format)})


@irdl_op_definition
class TrapOp(PTOOp):
    name = "pto.trap"
    traits = traits_def(SideEffect())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__()
