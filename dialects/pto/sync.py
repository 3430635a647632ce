"""Ops that order the pipes of one core."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute
from xdsl.irdl import attr_def, irdl_op_definition, operand_def, traits_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascendir.dialects.construction import IntOrValue, Value, operand
from ascendir.dialects.interfaces import PipeSync, SideEffect
from ascendir.dialects.pto import syntax
from ascendir.dialects.pto.attributes import (
    EventAttr,
    OpKindAttr,
    PipeAttr,
    PipeEventTypeAttr,
    SyncOpTypeAttr,
)
from ascendir.dialects.pto.syntax import INDEX, PTOOp
from ascendir.dialects.target import Pipe


def _pipe_pair(source: Pipe, dest: Pipe) -> dict[str, Attribute]:
    return {"src_pipe": PipeAttr(source), "dst_pipe": PipeAttr(dest)}


def _parse_pipe_pair(parser: Parser) -> dict[str, Attribute]:
    pipes: dict[str, Attribute] = {}
    for key in ("src_pipe", "dst_pipe"):
        pipes[key] = syntax.parse_keyword_attr(parser, PipeAttr)
        parser.parse_punctuation(",")
    return pipes


class FlagOp(PTOOp):
    src_pipe = attr_def(PipeAttr)
    dst_pipe = attr_def(PipeAttr)
    event_id = attr_def(EventAttr)
    traits = traits_def(PipeSync())

    def __init__(self, source: Pipe, dest: Pipe, event_id: int) -> None:
        super().__init__(attributes=_pipe_pair(source, dest) | {"event_id": EventAttr(event_id)})

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        with parser.in_square_brackets():
            flag = _parse_pipe_pair(parser)
            flag["event_id"] = syntax.parse_keyword_attr(parser, EventAttr)
        return cls.create(attributes=parser.parse_optional_attr_dict() | flag)

    def print(self, printer: Printer) -> None:
        printer.print_string(
            f"[<{self.src_pipe.data}>, <{self.dst_pipe.data}>, <{self.event_id.data}>]"
        )
        syntax.print_other_attributes(printer, self, "src_pipe", "dst_pipe", "event_id")


@irdl_op_definition
class SetFlagOp(FlagOp):
    name = "pto.set_flag"


@irdl_op_definition
class WaitFlagOp(FlagOp):
    name = "pto.wait_flag"


class DynFlagOp(PTOOp):
    """A flag whose id is computed."""

    src_pipe = attr_def(PipeAttr)
    dst_pipe = attr_def(PipeAttr)
    event_id = operand_def(IndexType)
    traits = traits_def(PipeSync())

    def __init__(self, source: Pipe, dest: Pipe, event_id: IntOrValue) -> None:
        super().__init__(operands=[operand(event_id)], attributes=_pipe_pair(source, dest))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        with parser.in_square_brackets():
            pipes = _parse_pipe_pair(parser)
            event_id = parser.parse_operand(INDEX)
        return cls.create(operands=[event_id], attributes=parser.parse_optional_attr_dict() | pipes)

    def print(self, printer: Printer) -> None:
        with printer.in_square_brackets():
            printer.print_string(f"<{self.src_pipe.data}>, <{self.dst_pipe.data}>, ")
            printer.print_ssa_value(self.event_id)
        syntax.print_other_attributes(printer, self, "src_pipe", "dst_pipe")


@irdl_op_definition
class SetFlagDynOp(DynFlagOp):
    name = "pto.set_flag_dyn"


@irdl_op_definition
class WaitFlagDynOp(DynFlagOp):
    name = "pto.wait_flag_dyn"


@irdl_op_definition
class BarrierOp(PTOOp):
    name = "pto.barrier"
    pipe = attr_def(PipeAttr)
    traits = traits_def(PipeSync())

    def __init__(self, pipe: Pipe) -> None:
        super().__init__(attributes={"pipe": PipeAttr(pipe)})

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        pipe = syntax.parse_keyword_attr(parser, PipeAttr)
        return cls.create(attributes=parser.parse_optional_attr_dict() | {"pipe": pipe})

    def print(self, printer: Printer) -> None:
        printer.print_string(f" <{self.pipe.data}>")
        syntax.print_other_attributes(printer, self, "pipe")


class EventOp(PTOOp):
    """A flag whose pipes are named by kinds of op."""

    src_op = attr_def(OpKindAttr)
    dst_op = attr_def(OpKindAttr)
    event_id = attr_def(EventAttr)
    traits = traits_def(PipeSync())

    def __init__(self, src_op: str, dst_op: str, event_id: int) -> None:
        """The kinds are keywords such as `"TLOAD"` and `"TVEC"`."""
        kinds = {"src_op": PipeEventTypeAttr(src_op), "dst_op": PipeEventTypeAttr(dst_op)}
        super().__init__(attributes={**kinds, "event_id": EventAttr(event_id)})

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        flag: dict[str, Attribute] = {}
        with parser.in_square_brackets():
            for key in ("src_op", "dst_op"):
                flag[key] = parser.parse_attribute()
                parser.parse_punctuation(",")
            flag["event_id"] = syntax.parse_keyword_attr(parser, EventAttr)
        return cls.create(attributes=parser.parse_optional_attr_dict() | flag)

    def print(self, printer: Printer) -> None:
        printer.print_string(f"[{self.src_op}, {self.dst_op}, <{self.event_id.data}>]")
        syntax.print_other_attributes(printer, self, "src_op", "dst_op", "event_id")


@irdl_op_definition
class RecordEventOp(EventOp):
    name = "pto.record_event"


@irdl_op_definition
class WaitEventOp(EventOp):
    name = "pto.wait_event"


@irdl_op_definition
class BarrierSyncOp(PTOOp):
    """A barrier on the pipe of a kind of op."""

    name = "pto.barrier_sync"
    op_type = attr_def(SyncOpTypeAttr)
    traits = traits_def(PipeSync())

    def __init__(self, op_type: str) -> None:
        super().__init__(attributes={"op_type": SyncOpTypeAttr(op_type)})

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        with parser.in_square_brackets():
            op_type = syntax.parse_keyword_attr(parser, SyncOpTypeAttr)
        return cls.create(attributes=parser.parse_optional_attr_dict() | {"op_type": op_type})

    def print(self, printer: Printer) -> None:
        printer.print_string(f"[<{self.op_type.data}>]")
        syntax.print_other_attributes(printer, self, "op_type")


@irdl_op_definition
class TSyncOp(PTOOp):
    """The library's `TSYNC`, called with these operands."""

    name = "pto.tsync"
    events = var_operand_def()
    traits = traits_def(SideEffect())
    assembly_format = "`ins` `` `(` $events `:` type($events) `)` attr-dict"

    def __init__(self, events: Sequence[Value]) -> None:
        super().__init__(operands=[events])
