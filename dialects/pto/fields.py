"""The `{dir_mask = 1, slot_size = 512}` clause of the queue ops.

It looks like an attribute dictionary, but its order is fixed and its integers have no type.
"""

from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr, i1, i8, i32, i64
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from ascendir.dialects.pto import syntax
from ascendir.dialects.pto.attributes import AddressSpaceAttr
from ascendir.dialects.pto.syntax import PTOOp

_BYTE_FIELDS = ("dir_mask", "split")
_ATTRIBUTE_NAMES = {"auto": "autoAlloc"}


def fields_of(**given: int | Attribute | None) -> dict[str, Attribute | None]:
    """The attributes of a clause, with the types that parsing gives its numbers."""
    attributes: dict[str, Attribute | None] = {}
    for key, field in given.items():
        if isinstance(field, int):
            kind = i1 if isinstance(field, bool) else i8 if key in _BYTE_FIELDS else i32
            field = IntegerAttr(int(field), kind)
        attributes[_ATTRIBUTE_NAMES.get(key, key)] = field
    return attributes


class FieldsOp(PTOOp):
    FIELDS: ClassVar[tuple[str, ...]]

    @classmethod
    def parse_fields(cls, parser: Parser) -> dict[str, Attribute]:
        def parse_field() -> tuple[str, Attribute]:
            start = parser.pos
            key = parser.parse_identifier()
            if key not in cls.FIELDS:
                known = ", ".join(cls.FIELDS)
                parser.raise_error(f"{cls.name} has no '{key}': it has {known}", start)
            parser.parse_punctuation("=")
            if key == "location":
                return key, syntax.parse_keyword_attr(parser, AddressSpaceAttr)
            value = parser.parse_attribute()
            if isa(value, IntegerAttr) and value.type == i64:
                value = IntegerAttr(value.value.data, i8 if key in _BYTE_FIELDS else i32)
            return _ATTRIBUTE_NAMES.get(key, key), value

        return dict(parser.parse_comma_separated_list(parser.Delimiter.BRACES, parse_field))

    def print_fields(self, printer: Printer) -> None:
        entries: list[str] = []
        for key in self.FIELDS:
            value = self.attributes.get(_ATTRIBUTE_NAMES.get(key, key))
            if isa(value, IntegerAttr) and value.type != i1:
                entries.append(f"{key} = {value.value.data}")
            elif value is not None:
                entries.append(f"{key} = {value}")
        printer.print_string(f" {{{', '.join(entries)}}}")

    def print_other_attributes(self, printer: Printer) -> None:
        names = (_ATTRIBUTE_NAMES.get(key, key) for key in self.FIELDS)
        syntax.print_other_attributes(printer, self, *names)
