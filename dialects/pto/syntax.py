"""The base class of PTO's ops, and the pieces of syntax that several of them share."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Self, TypeVar

from xdsl.dialects.builtin import DenseArrayBase, IndexType, LocationAttr, i32
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from ascendir.dialects.construction import ConstructedOp
from ascendir.dialects.integers import literal
from ascendir.dialects.pto.attributes import KeywordAttr
from ascendir.dialects.pto.types import PtrType

INDEX = IndexType()
SEGMENTS = "operandSegmentSizes"

_Keyword = TypeVar("_Keyword", bound=KeywordAttr)


class PTOOp(ConstructedOp):
    """Holds inherent attributes in its dictionary, where MLIR accepts them too."""

    @property
    def needs_generic_form(self) -> bool:
        """PTOAS cannot parse an optional clause that follows an absent one with the same opener."""
        return False

    @property
    def generic_attributes(self) -> dict[str, Attribute]:
        """With those that only the generic form has to spell out."""
        return self.attributes

    @classmethod
    def create(
        cls,
        *,
        operands: Sequence[SSAValue] = (),
        result_types: Sequence[Attribute] = (),
        properties: Mapping[str, Attribute] = {},
        attributes: Mapping[str, Attribute] = {},
        location: LocationAttr | None = None,
        successors: Sequence[Block] = (),
        regions: Sequence[Region] = (),
    ) -> Self:
        # MLIR's generic form writes them as properties.
        return super().create(
            operands=operands,
            result_types=result_types,
            attributes={**properties, **attributes},
            location=location,
            successors=successors,
            regions=regions,
        )

    @classmethod
    def from_segments(
        cls,
        segments: Sequence[Sequence[SSAValue] | SSAValue | None],
        attributes: Mapping[str, Attribute],
        *result_types: Attribute,
    ) -> Self:
        """Create an op that has several optional or variadic operands."""
        groups = [(item,) if isinstance(item, SSAValue) else item or () for item in segments]
        return cls.create(
            operands=[value for group in groups for value in group],
            result_types=result_types,
            attributes={**attributes, SEGMENTS: segment_sizes(tuple(map(len, groups)))},
        )


@cache
def segment_sizes(sizes: tuple[int, ...]) -> Attribute:
    return DenseArrayBase.from_list(i32, sizes)


def parse_unresolved_list(parser: Parser) -> list[UnresolvedOperand]:
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)


def parse_types_of(parser: Parser, operands: Sequence[UnresolvedOperand]) -> list[SSAValue]:
    """Parse `: A, B`, with one type for each operand."""
    values: list[SSAValue] = []
    for operand in operands:
        parser.parse_punctuation("," if values else ":", " and a type for each operand")
        values.append(parser.resolve_operand(operand, parser.parse_type()))
    return values


def parse_typed_values(parser: Parser) -> list[SSAValue]:
    """Parse `%a, %b : A, B`."""
    return parse_types_of(parser, parse_unresolved_list(parser))


def print_values(printer: Printer, values: Sequence[SSAValue]) -> None:
    printer.print_list(values, printer.print_ssa_value)


def print_types_of(printer: Printer, values: Sequence[SSAValue]) -> None:
    printer.print_string(" : ")
    printer.print_list((value.type for value in values), printer.print_attribute)


def print_typed_values(printer: Printer, values: Sequence[SSAValue]) -> None:
    print_values(printer, values)
    print_types_of(printer, values)


def parse_indices(parser: Parser) -> Sequence[SSAValue]:
    """Parse `[%i, %j]`."""
    return parser.parse_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parser.parse_operand(INDEX)
    )


def print_indices(printer: Printer, prefix: str, values: Sequence[SSAValue]) -> None:
    printer.print_string(prefix + "[")
    print_values(printer, values)
    printer.print_string("]")


def parse_key(parser: Parser, key: str) -> None:
    """Parse `key =`."""
    parser.parse_keyword(key)
    parser.parse_punctuation("=")


def parse_pointer_type(parser: Parser) -> Attribute:
    """MLIR drops the `!pto.ptr` before `<f32, gm>` where an op allows no other type."""
    return parser.parse_optional_type() or PtrType.new(PtrType.parse_parameter(parser))


def parse_keyword_attr(parser: Parser, kind: type[_Keyword]) -> _Keyword:
    """Parse `<KEYWORD>`, `"KEYWORD"` or the whole attribute."""
    start = parser.pos
    if parser.parse_optional_punctuation("<"):
        keyword = parser.parse_identifier()
        parser.parse_punctuation(">")
        return kind(keyword)
    if (keyword := parser.parse_optional_str_literal()) is not None:
        return kind(keyword)
    attribute = parser.parse_optional_attribute()
    if not isinstance(attribute, kind):
        parser.raise_error(f"expected #{kind.name}<...>", start)
    return attribute


def print_other_attributes(printer: Printer, op: Operation, *printed: str) -> None:
    printer.print_op_attributes(op.attributes, reserved_attr_names=(SEGMENTS, *printed))


def print_result_type(printer: Printer, separator: str, op: Operation) -> None:
    printer.print_string(separator)
    printer.print_attribute(op.results[0].type)


def constant_extent(value: SSAValue) -> int | None:
    """The extent that an inferred type takes from this operand: None unless it is a literal."""
    extent = literal(value)
    return extent if extent is not None and extent >= 0 else None
