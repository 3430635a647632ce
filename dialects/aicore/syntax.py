"""The base class of the ops, and the pieces of syntax that several of them share."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.aicore.attributes import IndicesAttr, parse_word
from ascendir.dialects.construction import ConstructedOp, IntOrValue, Value, value
from ascendir.dialects.target import Pipe

Index = int | SSAValue
"""An integer that is known now, or an operand of any integer type."""


def split_indices(indices: Sequence[IntOrValue]) -> tuple[IndicesAttr, list[Value]]:
    static = tuple(index if isinstance(index, int) else None for index in indices)
    return IndicesAttr(static), [index for index in indices if not isinstance(index, int)]


def join_indices(static: IndicesAttr, op: Operation) -> list[Index]:
    operands = iter(op.operands)
    return [next(operands) if index is None else index for index in static.data]


def verify_indices(static: IndicesAttr, op: Operation) -> None:
    if static.data.count(None) != len(op.operands):
        raise VerifyException("it needs one operand for each `?` among its indices")
    if not all(isinstance(operand.type, IntegerType | IndexType) for operand in op.operands):
        raise VerifyException("its operands must be integers")


def parse_index(parser: Parser) -> Index:
    number = parser.parse_optional_integer(allow_boolean=False)
    return parse_defined_value(parser) if number is None else number


def parse_defined_value(parser: Parser) -> SSAValue:
    return defined_value(parser, parser.parse_unresolved_operand())


def defined_value(parser: Parser, operand: UnresolvedOperand) -> SSAValue:
    """An operand that is written without its type, and so has to be defined above."""
    values = parser.ssa_values.get(operand.operand_name, ())
    if operand.index >= len(values):
        parser.raise_error(f"%{operand.operand_name} is used before it is defined", operand.span)
    return values[operand.index]


def print_index(printer: Printer, index: Index) -> None:
    if isinstance(index, int):
        printer.print_int(index)
    else:
        printer.print_operand(index)


def parse_pipe(parser: Parser) -> Pipe:
    return parse_word(parser, Pipe)


class CoreOp(ConstructedOp):
    """Lowering makes these by the thousand, so they skip IRDL's builder and are verified later."""

    VERIFIES_CALLS: ClassVar[bool] = False

    def _assemble(
        self,
        operands: Sequence[Value] = (),
        result_types: Sequence[Attribute] = (),
        *,
        properties: Mapping[str, Attribute] = {},
        attributes: Mapping[str, Attribute] = {},
        regions: Sequence[Region] = (),
    ) -> None:
        Operation.__init__(
            self,
            operands=[value(each) for each in operands],
            result_types=result_types,
            properties=properties,
            attributes=attributes,
            regions=regions,
        )
