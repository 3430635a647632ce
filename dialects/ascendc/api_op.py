"""The one kind of op that every call of the API is, each described by a row."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import ClassVar, Self, TypeVar

from xdsl.dialects.builtin import (
    IntegerAttr,
    UnitAttr,
    i32,
)
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue
from xdsl.irdl import irdl_op_definition, traits_def, var_operand_def, var_result_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import OpTrait
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.aicore.syntax import parse_defined_value
from ascendir.dialects.ascendc import types
from ascendir.dialects.ascendc.arguments import Argument, bind, inferred_result, usage_of
from ascendir.dialects.ascendc.row import Row, Slot
from ascendir.dialects.construction import ConstructedOp
from ascendir.dialects.interfaces import AccessesMemory, OnPipe
from ascendir.dialects.target import Pipe

_Enum = TypeVar("_Enum", bound=IntEnum)
_SEPARATORS = ("to", "->")


@irdl_op_definition
class ApiOp(ConstructedOp):
    name = "ascendc.api"
    ROW: ClassVar[Row]

    arguments = var_operand_def()
    values = var_result_def()

    def __init__(
        self, *operands: Argument, result_type: Attribute | None = None, **named: Argument
    ) -> None:
        """Operands are given in order or by name, and options by name."""
        row = self.ROW
        values, attributes = bind(row, operands, named)
        if result_type is None and row.result:
            result_type = inferred_result(row, values)
        results = [] if result_type is None else [result_type]
        super().__init__(operands=[values], result_types=[results], attributes=attributes)

    @classmethod
    def usage(cls) -> str:
        return usage_of(cls.ROW)

    @classmethod
    def from_operands(
        cls,
        operands: Sequence[SSAValue],
        result: Attribute | None = None,
        **options: int | Attribute,
    ) -> Self:
        """Unchecked, for a front end that has matched the call against the row itself.

        A boolean option becomes a unit attribute or none, and a number or a member an `i32`.
        """
        attributes = {
            key: UnitAttr()
            if value is True
            else IntegerAttr(int(value), i32)
            if isinstance(value, int)
            else value
            for key, value in options.items()
            if value is not False
        }
        result = result or cls.ROW.result_type
        return cls.create(
            operands=operands, result_types=[result] if result else [], attributes=attributes
        )

    def all(self, name: str) -> Sequence[SSAValue]:
        return (self.ROW.assign(self.operands[:]) or {})[name]

    def __getitem__(self, name: str) -> SSAValue:
        return self.all(name)[0]

    def get(self, name: str) -> SSAValue | None:
        """An operand that this op, or this row, may lack."""
        return next(iter((self.ROW.assign(self.operands[:]) or {}).get(name, ())), None)

    @property
    def result(self) -> SSAValue:
        return self.results[0]

    def number(self, name: str, default: int = 0) -> int:
        """An integer attribute. A unit attribute is 1."""
        value = self.attributes.get(name)
        return (
            default if value is None else value.value.data if isinstance(value, IntegerAttr) else 1
        )

    def member(self, name: str, members: type[_Enum]) -> _Enum:
        return members(self.number(name))

    def verify_(self) -> None:
        row = self.ROW
        assigned = row.assign(self.operands[:])
        if assigned is None or len(self.results) != bool(row.result):
            result = f" and gives one {row.result}" if row.result else ""
            raise VerifyException(f"it takes ({', '.join(row.operands.split())}){result}")
        given = [(slot, value) for slot in row.slots for value in assigned[slot.name]]
        given += [(Slot("result", tuple(row.result.split("|")), ""), each) for each in self.results]
        for slot, value in given:
            if not slot.accepts(value.type):
                raise VerifyException(
                    f"its {slot.name} must be {' or '.join(slot.kinds)}, not {value.type}"
                )
        for name, members in row.enums.items():
            if self.number(name, -1) not in list(members):
                choices = ", ".join(f"{member.value} ({member.name})" for member in members)
                raise VerifyException(f"its attribute {name} must be one of {choices}")

    def _typed(self) -> list[Attribute | str]:
        """What follows the colon, with `to` or `->` where that is the separator."""
        if self.ROW.types is None:
            return [*self.operand_types, *self.result_types]
        listed: list[Attribute | str] = []
        for word in self.ROW.types.split():
            if word in _SEPARATORS:
                listed.append(word)
            else:
                values = self.results if word == "result" else self.all(word)
                listed += [value.type for value in values]
        return listed

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        row = cls.ROW
        operands, attributes = _parse_head(parser, row)
        attributes |= parser.parse_optional_attr_dict()
        if row.assign(operands) is None:
            parser.raise_error(f"expected the operands {', '.join(row.operands.split()) or '()'}")
        unknown = types.PipeType()
        op = cls.create(
            operands=operands, result_types=[unknown] * bool(row.result), attributes=attributes
        )
        result = row.result_type
        for number, expected in enumerate(op._typed()):
            if isinstance(expected, str):
                parser.parse_characters(expected)
                continue
            if number == 0 or op._typed()[number - 1] not in _SEPARATORS:
                parser.parse_punctuation("," if number else ":")
            start, written = parser.pos, _parse_type(parser, row)
            if expected is unknown:
                result = written
            elif written != expected:
                parser.raise_error(f"the operand has the type {expected}", start, parser.pos)
        op.drop_all_references()
        return cls.create(
            operands=operands, result_types=[result] if result else [], attributes=attributes
        )

    def print(self, printer: Printer) -> None:
        row = self.ROW
        shown: list[str] = []
        if row.tokens is None and self.operands:
            printer.print_string(" ")
            printer.print_list(self.operands, printer.print_operand)
        for number, token in enumerate(row.tokens or ()):
            sigil, name = token[0], token[1:]
            if sigil in "$@#" and (number == 0 or (row.tokens or ())[number - 1] not in "[("):
                printer.print_string(" ")
            if sigil == "$":
                printer.print_operand(self[name])
            elif sigil in "@#":
                value = self.number(name)
                printer.print_string(
                    row.enums[name](value).name.lower() if sigil == "@" else str(value)
                )
                shown.append(name)
            else:
                printer.print_string(token)
        printer.print_op_attributes(self.attributes, reserved_attr_names=shown)
        separator = " : "
        for each in self._typed():
            if isinstance(each, str):
                separator = f" {each} "
                continue
            printer.print_string(separator)
            separator = ", "
            if isinstance(each, ParametrizedAttribute) and each.name == self.name and not row.types:
                if isinstance(each, types.BufferType):
                    each.print_parameters(printer)
                    continue
            printer.print_attribute(each)


def _parse_head(parser: Parser, row: Row) -> tuple[list[SSAValue], dict[str, Attribute]]:
    operands: list[SSAValue] = []
    attributes: dict[str, Attribute] = {}
    if row.tokens is None and row.slots and parser.lexer.input.at(parser.pos) != "{":
        operands = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, lambda: parse_defined_value(parser)
        )
    for token in row.tokens or ():
        sigil, name = token[0], token[1:]
        if sigil == "$":
            operands.append(parse_defined_value(parser))
        elif sigil == "@":
            attributes[name] = IntegerAttr(int(types.parse_member(parser, row.enums[name])), i32)
        elif sigil == "#":
            attributes[name] = IntegerAttr(parser.parse_integer(), i32)
        else:
            parser.parse_characters(token)
    return operands, attributes


def _parse_type(parser: Parser, row: Row) -> Attribute:
    """An op that makes a queue or a buffer writes its type without the name."""
    written = parser.parse_optional_type()
    own = next((each for each in types.TYPES if each.name == f"ascendc.{row.mnemonic}"), None)
    if written is None and own is not None and issubclass(own, types.BufferType):
        return own.new(own.parse_parameters(parser))
    return written or parser.raise_error("expected a type")


def on_pipe(pipe: Pipe) -> tuple[OpTrait, ...]:
    """The traits of a call that is one instruction on this pipe."""
    return AccessesMemory(), OnPipe(pipe)


def define(row: Row, traits_of_family: tuple[OpTrait, ...]) -> type[ApiOp]:
    """All share one IRDL definition, so that hundreds of them cost nothing to import."""
    return type(
        row.cxx_name,
        (ApiOp,),
        {
            "name": f"ascendc.{row.mnemonic}",
            "ROW": row,
            "traits": traits_def(*row.traits or traits_of_family),
            "AUTHORS_NAME": row.cxx_name.lstrip("_"),
            "CALLBACKS": row.callbacks,
        },
    )
