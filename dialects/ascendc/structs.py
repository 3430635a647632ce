"""Parameter structs, such as `DataCopyParams`: a type for each, and the op that fills one."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple, Self

from xdsl.dialects.builtin import ArrayAttr, UnitAttr
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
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
from ascendir.dialects.ascendc.arguments import integer_type
from ascendir.dialects.construction import (
    ConstructedOp,
    NumberOrValue,
    operand,
    type_constructor,
    value,
)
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

    @type_constructor()
    def __init__(self, *elements: Attribute) -> None:
        """With the element type, for a struct that is a template."""
        super().__init__(ArrayAttr(elements))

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


def _field_values(
    made: StructType, leading: Sequence[NumberOrValue], named: Mapping[str, NumberOrValue]
) -> list[SSAValue]:
    """Up to the last that is given, with the defaults of those before it."""
    names = list(made.FIELDS)
    given = dict(zip(names, leading, strict=False))
    if len(leading) > len(names) or not named.keys() <= {*names} - given.keys():
        raise TypeError(f"{made.CXX_NAME} has the fields {', '.join(names)}, each given once")
    given.update(named)
    count = max(map(names.index, given), default=-1) + 1
    # With that many operands the IR would mean another constructor, and so other fields.
    while named and count in made.OTHER_CONSTRUCTORS:
        count += 1
    values: list[SSAValue] = []
    for name in names[:count]:
        field = made.FIELDS[name]
        each = given.get(name, field.default)
        is_element = field.type == "T" and made.elements.data
        values.append(operand(each, made.elements.data[0] if is_element else integer_type(each)))
    return values


@irdl_op_definition
class ConstructOp(ConstructedOp):
    """`ascendc.construct !ascendc.data_copy_params(%a, %b) : i16, i16`. The rest take defaults."""

    name = "ascendc.construct"

    values = var_operand_def()
    result = result_def()
    traits = traits_def(Allocates())

    def __init__(
        self, struct_type: Attribute, values: Sequence[NumberOrValue] = (), **fields: NumberOrValue
    ) -> None:
        """Fields are given in order or by name."""
        if isinstance(struct_type, StructType):
            values = _field_values(struct_type, values, fields)
        elif fields:
            raise TypeError(f"{struct_type} has no named fields")
        super().__init__(operands=[[value(each) for each in values]], result_types=[struct_type])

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
        op = cls.create(operands=values, result_types=[made])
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
