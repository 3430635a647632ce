"""Locks: the pipes that hold one id in turn do so in program order."""

from typing import Self

from xdsl.dialects.builtin import UnitAttr
from xdsl.irdl import irdl_op_definition, opt_attr_def, prop_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascendir.dialects.aicore.attributes import PipeAttr, pipe_attr
from ascendir.dialects.aicore.sync import IdentifiedOp, own_pipe
from ascendir.dialects.aicore.syntax import (
    parse_index,
    parse_pipe,
    print_index,
    split_indices,
)
from ascendir.dialects.construction import IntOrValue
from ascendir.dialects.interfaces import BufferLock, OnPipe
from ascendir.dialects.target import Pipe

LOCK_IDS = 32


class LockingOp(IdentifiedOp):
    """`aicore.lock V, 3`. Per id, locks and unlocks alternate, and each pair names one pipe."""

    pipe = prop_def(PipeAttr)
    traits = traits_def(BufferLock(), OnPipe(own_pipe))

    def __init__(self, pipe: Pipe, lock_id: IntOrValue) -> None:
        static_id, operands = split_indices([lock_id])
        self._assemble(operands, properties={"pipe": pipe_attr(pipe), "static_id": static_id})

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        pipe = parse_pipe(parser)
        parser.parse_punctuation(",")
        op = cls(pipe, parse_index(parser))
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.pipe.data}, ")
        print_index(printer, self.id)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class LockOp(LockingOp):
    """Holds its pipe until the other pipes' earlier unlocks of the id have fired."""

    name = "aicore.lock"

    no_wait = opt_attr_def(UnitAttr)
    """It takes the id without holding its pipe."""


@irdl_op_definition
class UnlockOp(LockingOp):
    """Fires once its pipe's earlier ops are complete."""

    name = "aicore.unlock"
