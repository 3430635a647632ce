"""The `emitasc` dialect, and the part of `emitc` that goes with it: pointers, fields and casts."""

from typing import Self

from xdsl.dialects import emitc
from xdsl.dialects.builtin import (
    ArrayAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, Data, Dialect, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    attr_def,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    opt_operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.aicore.syntax import parse_defined_value, parse_index, print_index
from ascendir.dialects.interfaces import Allocates, ScalarLoad, SideEffect


@irdl_attr_definition
class PyStructType(ParametrizedAttribute, TypeAttribute):
    """`<"Tiling", [i32, f32], ["rows", "scale"]>`: a struct that the host fills."""

    name = "emitasc.py_struct"

    struct_name: StringAttr
    types: ArrayAttr[Attribute]
    names: ArrayAttr[StringAttr]

    @classmethod
    def of(cls, name: str, fields: dict[str, Attribute]) -> Self:
        names = ArrayAttr(map(StringAttr, fields))
        return cls.new([StringAttr(name), ArrayAttr(fields.values()), names])

    @property
    def fields(self) -> dict[str, Attribute]:
        return {name.data: kind for name, kind in zip(self.names, self.types, strict=True)}

    def verify(self) -> None:
        if len(self.types) != len(self.names):
            raise VerifyException("a struct has one name for each type")


@irdl_attr_definition
class KernelArgAttr(Data[str]):
    name = "emitasc.kernel_arg"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        if not parser.parse_optional_punctuation("<"):
            return parser.parse_identifier()
        word = parser.parse_identifier()
        parser.parse_punctuation(">")
        return word

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_op_definition
class PtrOffsetOp(IRDLOperation):
    """`%p[%i]` or `%p[512]`, in elements."""

    name = "emitasc.ptr_offset"

    base = operand_def(MemRefType)
    offset = opt_operand_def()
    static_offset = opt_attr_def(IntegerAttr[IndexType], attr_name="staticOffset")
    result = result_def(MemRefType)
    traits = traits_def(Pure())

    @classmethod
    def of(cls, base: SSAValue, offset: SSAValue | int, result: Attribute | None = None) -> Self:
        types = [result or base.type]
        if isinstance(offset, SSAValue):
            return cls.create(operands=[base, offset], result_types=types)
        attributes = {"staticOffset": IntegerAttr(offset, IndexType())}
        return cls.create(operands=[base], result_types=types, attributes=attributes)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        base = parse_defined_value(parser)
        with parser.in_square_brackets():
            offset = parse_index(parser)
        parser.parse_punctuation(":")
        if parser.parse_type() != base.type:
            parser.raise_error(f"the operand has the type {base.type}")
        parser.parse_punctuation(",")
        return cls.of(base, offset, parser.parse_type())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.base)
        with printer.in_square_brackets():
            print_index(printer, self.offset or self.elements)
        printer.print_string(" : ")
        printer.print_list((self.base.type, self.result.type), printer.print_attribute)

    @property
    def elements(self) -> int:
        return 0 if self.static_offset is None else self.static_offset.value.data


@irdl_op_definition
class ReinterpretCastOp(IRDLOperation):
    name = "emitasc.reinterpret_cast"

    source = operand_def()
    result = result_def()

    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    @classmethod
    def of(cls, source: SSAValue, to: Attribute) -> Self:
        return cls.create(operands=[source], result_types=[to])


@irdl_op_definition
class DereferenceOp(IRDLOperation):
    name = "emitasc.dereference"

    base = operand_def(MemRefType)
    result = result_def()

    traits = traits_def(ScalarLoad())
    assembly_format = "$base attr-dict `:` type($base) `,` type($result)"


@irdl_op_definition
class CopyStructOp(IRDLOperation):
    """The kernel's own copy of the struct that a pointer argument points to."""

    name = "emitasc.copy_struct"

    base = operand_def(MemRefType)
    result = result_def()

    traits = traits_def(MemoryReadEffect(), Allocates())
    assembly_format = "$base attr-dict `:` type($base) `,` type($result)"

    @classmethod
    def of(cls, base: SSAValue, struct: Attribute) -> Self:
        return cls.create(operands=[base], result_types=[struct])


@irdl_op_definition
class DeclarePyStructOp(IRDLOperation):
    name = "emitasc.declare_py_struct"

    pystruct = attr_def()

    traits = traits_def(SideEffect())
    assembly_format = "$pystruct attr-dict"


@irdl_op_definition
class MemberOp(IRDLOperation):
    name = "emitasc.member"

    base = operand_def()
    field = attr_def(StringAttr)
    result = result_def()

    traits = traits_def(MemoryReadEffect())
    assembly_format = "$base $field attr-dict `:` type($base) `,` type($result)"

    @classmethod
    def of(cls, base: SSAValue, field: str, result: Attribute) -> Self:
        attributes = {"field": StringAttr(field)}
        return cls.create(operands=[base], result_types=[result], attributes=attributes)


@irdl_op_definition
class SetMemberOp(IRDLOperation):
    name = "emitasc.set_member"

    base = operand_def()
    value = operand_def()
    field = attr_def(StringAttr)

    traits = traits_def(MemoryWriteEffect())
    assembly_format = "$base $field `,` $value attr-dict `:` type($base) `,` type($value)"

    @classmethod
    def of(cls, base: SSAValue, field: str, value: SSAValue) -> Self:
        return cls.create(operands=[base, value], attributes={"field": StringAttr(field)})


@irdl_op_definition
class VariableOp(IRDLOperation):
    """An array of one element on the stack, with its first value."""

    name = "emitasc.variable"

    value = opt_operand_def()
    static_value = opt_attr_def(attr_name="staticInit")
    result = result_def(MemRefType)

    traits = traits_def(Allocates())
    assembly_format = "attr-dict ($value^ `:` type($value)):($staticInit)? `,` type($result)"

    def verify_(self) -> None:
        if (self.value is None) == (self.static_value is None):
            raise VerifyException("it takes one first value: an operand or a constant")


@irdl_op_definition
class CallOpaqueOp(IRDLOperation):
    name = "emitasc.call_opaque"

    callee = attr_def(StringAttr)
    arguments = var_operand_def()
    values = var_result_def()

    traits = traits_def(SideEffect())
    assembly_format = (
        "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $values)"
    )


class Verbatim(IRDLOperation):
    """C++ text."""

    text = attr_def(StringAttr, attr_name="value")
    arguments = var_operand_def()

    traits = traits_def(SideEffect())
    assembly_format = "$value ($arguments^ `:` type($arguments))? attr-dict"


@irdl_op_definition
class VerbatimOp(Verbatim):
    name = "emitasc.verbatim"


@irdl_op_definition
class EmitCVerbatimOp(Verbatim):
    name = "emitc.verbatim"


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """A constant of a type that `arith` does not take, such as `ui32`."""

    name = "emitc.constant"

    value = prop_def()
    result = result_def()
    traits = traits_def(Pure())


@irdl_op_definition
class CastOp(IRDLOperation):
    """C's conversion between arithmetic types."""

    name = "emitc.cast"

    source = operand_def()
    result = result_def()

    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"


@irdl_op_definition
class IncludeOp(IRDLOperation):
    name = "emitc.include"

    include = attr_def(StringAttr)
    is_standard_include = opt_attr_def(UnitAttr)
    traits = traits_def(SideEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        is_standard = parser.parse_optional_punctuation("<") is not None
        op = cls.create(attributes={"include": StringAttr(parser.parse_str_literal())})
        if is_standard:
            parser.parse_punctuation(">")
            op.is_standard_include = UnitAttr()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(
            f" <{self.include}>" if self.is_standard_include else f" {self.include}"
        )


EmitAsc = Dialect(
    "emitasc",
    [
        PtrOffsetOp,
        ReinterpretCastOp,
        DereferenceOp,
        CopyStructOp,
        DeclarePyStructOp,
        MemberOp,
        SetMemberOp,
        VariableOp,
        CallOpaqueOp,
        VerbatimOp,
    ],
    [PyStructType, KernelArgAttr],
)
EmitC = Dialect(
    "emitc",
    [*emitc.EmitC.operations, EmitCVerbatimOp, ConstantOp, CastOp, IncludeOp],
    list(emitc.EmitC.attributes),
)
