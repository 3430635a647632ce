"""Parameter structs, such as `DataCopyParams`: a type for each, and the op that fills one."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple, Self

from xdsl.dialects.builtin import ArrayAttr, UnitAttr
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.aicore.syntax import parse_defined_value
from ascendir.dialects.interfaces import Allocates


class Field(NamedTuple):
    type: str
    """As C++ spells it. `T` is the struct's element type."""
    default: int = 0
    type_on_a5: str = ""

    def type_on(self, is_like_a5: bool) -> str:
        return self.type_on_a5 if is_like_a5 and self.type_on_a5 else self.type


class StructType(ParametrizedAttribute, TypeAttribute):
    CXX_NAME: ClassVar[str]
    FIELDS: ClassVar[Mapping[str, Field]]
    """In the order that the constructor takes them."""
    OTHER_CONSTRUCTORS: ClassVar[Mapping[int, Sequence[str]]] = {}
    """The fields that a constructor with this many parameters sets, if not the first ones."""
    ALIASES: ClassVar[Mapping[str, str]] = {}
    """Second names of fields."""

    elements: ArrayAttr[Attribute]

    @classmethod
    def of(cls, *elements: Attribute) -> Self:
        return cls.new([ArrayAttr(elements)])

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        types = parser.parse_optional_comma_separated_list(
            parser.Delimiter.ANGLE, parser.parse_type
        )
        return [ArrayAttr(types or [])]

    def print_parameters(self, printer: Printer) -> None:
        if self.elements.data:
            with printer.in_angle_brackets():
                printer.print_list(self.elements.data, printer.print_attribute)


def struct(mnemonic: str, cxx_name: str, fields: str) -> type[StructType]:
    """`fields` reads like `uint16_t blockCount = 1, uint16_t|uint32_t blockLen`.

    A second type is that of a5.
    """
    declarations = (field.replace("=", " ").split() for field in fields.split(","))
    table: dict[str, Field] = {}
    for kinds, name, *default in declarations:
        kind, _, on_a5 = kinds.partition("|")
        table[name] = Field(kind, int(default[0]) if default else 0, on_a5)
    defined = irdl_attr_definition(type(cxx_name, (StructType,), {"name": f"ascendc.{mnemonic}"}))
    defined.CXX_NAME, defined.FIELDS = cxx_name, table
    return defined


@irdl_op_definition
class ConstructOp(IRDLOperation):
    """`ascendc.construct !ascendc.data_copy_params(%a, %b) : i16, i16`. The rest take defaults."""

    name = "ascendc.construct"

    values = var_operand_def()
    result = result_def()
    traits = traits_def(Allocates())

    @classmethod
    def of(cls, struct_type: Attribute, values: Sequence[SSAValue]) -> Self:
        return cls.create(operands=values, result_types=[struct_type])

    def verify_(self) -> None:
        made = self.result.type
        if isinstance(made, StructType) and len(self.values) > len(made.FIELDS):
            raise VerifyException(f"{made.CXX_NAME} has only the fields {', '.join(made.FIELDS)}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        made = parser.parse_type()
        values = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parse_defined_value(parser)
        )
        op = cls.of(made, values)
        if types := parser.parse_optional_comma_separated_list(
            parser.Delimiter.SQUARE, parser.parse_type
        ):
            op.attributes["types"] = ArrayAttr(types)
        for keyword, attribute in (("constexpr", "isConstexpr"), ("static", "isStatic")):
            if parser.parse_optional_keyword(keyword):
                op.attributes[attribute] = UnitAttr()
        op.attributes |= parser.parse_optional_attr_dict()
        if values:
            parser.parse_punctuation(":")
            written = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
            if tuple(written) != op.operand_types:
                parser.raise_error("these are not the types of the operands")
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_attribute(self.result.type)
        printer.print_operands(self.values)
        printer.print_op_attributes(self.attributes)
        if self.values:
            printer.print_string(" : ")
            printer.print_list(self.operand_types, printer.print_attribute)
