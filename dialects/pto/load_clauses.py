"""The clauses that may follow a load, such as `pad_mode = <PadValue> pad_value = %v : f32`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations

from xdsl.dialects.builtin import BoolAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascendir.dialects.pto import syntax
from ascendir.dialects.pto.attributes import PadModeAttr
from ascendir.dialects.pto.tile_form import Form, Role

OPERANDS = (Role.PAD_VALUE, Role.LEFT_PADDING, Role.RIGHT_PADDING, Role.INIT_CONDITION)
_MODE, _INITIALIZES = "pad_mode", "init_out_buffer"


def variants(form: Form) -> Iterator[Form]:
    """The form with each choice of operands, and first with none."""
    for count in range(len(OPERANDS) + 1):
        yield from (replace(form, named=named) for named in combinations(OPERANDS, count))


def parse(parser: Parser, attributes: dict[str, Attribute]) -> dict[Role, SSAValue]:
    """Those that are no operands go to the attributes, where MLIR accepts them too."""
    named: dict[Role, SSAValue] = {}
    while key := parser.parse_optional_keyword_in({_MODE, _INITIALIZES, *OPERANDS}):
        parser.parse_punctuation("=")
        if key == _MODE:
            attributes[key] = syntax.parse_keyword_attr(parser, PadModeAttr)
        elif key == _INITIALIZES:
            attributes[key] = BoolAttr.from_bool(parser.parse_boolean())
        else:
            (named[Role(key)],) = syntax.parse_types_of(parser, [parser.parse_unresolved_operand()])
    return {role: named[role] for role in OPERANDS if role in named}


def print_operands(printer: Printer, named: Mapping[Role, SSAValue]) -> None:
    for role, value in named.items():
        printer.print_string(f" {role} = ")
        syntax.print_typed_values(printer, (value,))
