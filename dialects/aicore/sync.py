"""Flags and barriers: the order within one core."""

from typing import Any, Self

from xdsl.irdl import irdl_op_definition, prop_def, traits_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.aicore.attributes import IndicesAttr, PipeAttr, pipe_attr
from ascendir.dialects.aicore.syntax import (
    CoreOp,
    Index,
    join_indices,
    parse_index,
    parse_pipe,
    print_index,
    split_indices,
    verify_indices,
)
from ascendir.dialects.construction import IntOrValue
from ascendir.dialects.interfaces import PipeSync
from ascendir.dialects.target import Chip, Pipe


def own_pipe(op: Any, chip: Chip) -> Pipe:
    """The rule of `OnPipe` for an op that names its pipe."""
    return op.pipe.data


class IdentifiedOp(CoreOp):
    """An op with an id, which is a literal or its one operand."""

    dynamic_id = var_operand_def()
    static_id = prop_def(IndicesAttr)

    @property
    def id(self) -> Index:
        return join_indices(self.static_id, self)[0]

    def verify_(self) -> None:
        verify_indices(self.static_id, self)
        if len(self.static_id.data) != 1:
            raise VerifyException("it takes exactly one id")


class FlagOp(IdentifiedOp):
    """`aicore.set_flag MTE2 -> V, 0`."""

    source = prop_def(PipeAttr)
    destination = prop_def(PipeAttr)
    traits = traits_def(PipeSync())

    def __init__(self, source: Pipe, destination: Pipe, flag_id: IntOrValue) -> None:
        static_id, operands = split_indices([flag_id])
        pipes = {"source": pipe_attr(source), "destination": pipe_attr(destination)}
        self._assemble(operands, properties={**pipes, "static_id": static_id})

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parse_pipe(parser)
        parser.parse_punctuation("->")
        destination = parse_pipe(parser)
        parser.parse_punctuation(",")
        op = cls(source, destination, parse_index(parser))
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.source.data} -> {self.destination.data}, ")
        print_index(printer, self.id)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class SetFlagOp(FlagOp):
    """Raises the flag once the source pipe's earlier ops are complete."""

    name = "aicore.set_flag"


@irdl_op_definition
class WaitFlagOp(FlagOp):
    """Holds the destination pipe until the flag is up, and lowers it."""

    name = "aicore.wait_flag"


@irdl_op_definition
class BarrierOp(CoreOp):
    """Holds a pipe, or all of them, until its earlier ops are complete."""

    name = "aicore.barrier"

    pipe = prop_def(PipeAttr)
    traits = traits_def(PipeSync())

    def __init__(self, pipe: Pipe) -> None:
        self._assemble(properties={"pipe": pipe_attr(pipe)})

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls(parse_pipe(parser))
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.pipe.data}")
        printer.print_op_attributes(self.attributes)
