"""A5's buffer ids: the pipes that take one id in turn do so in program order."""

from typing import Self

from xdsl.dialects.builtin import IndexType, IntegerAttr, i32
from xdsl.ir import Attribute
from xdsl.irdl import attr_def, irdl_op_definition, operand_def, opt_attr_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascendir.dialects.construction import IntOrValue, integer, operand
from ascendir.dialects.interfaces import BufferLock
from ascendir.dialects.pto import syntax
from ascendir.dialects.pto.attributes import OpKindAttr, PipeAttr, PipeEventTypeAttr
from ascendir.dialects.pto.syntax import INDEX, PTOOp
from ascendir.dialects.target import Pipe


def _named_pipe(keyword: Pipe | str) -> Attribute:
    is_pipe = isinstance(keyword, Pipe) or keyword in PipeAttr.KEYWORDS
    return PipeAttr(keyword) if is_pipe else PipeEventTypeAttr(keyword)


class BufferIdOp(PTOOp):
    """`"PIPE_V", 3, 0` or `[#pto.pipe_event_type<TVEC>, 3, 0]`: a pipe, an id and a mode."""

    op_type = attr_def(PipeAttr | OpKindAttr)
    mode = opt_attr_def(IntegerAttr)
    traits = traits_def(BufferLock())

    @property
    def literal_id(self) -> int | None:
        number = self.attributes.get("buf_id")
        return number.value.data if isinstance(number, IntegerAttr) else None

    @property
    def mode_number(self) -> int:
        return 0 if self.mode is None else self.mode.value.data

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        keyword = parser.parse_optional_str_literal()
        is_bracketed = keyword is None
        if is_bracketed:
            parser.parse_punctuation("[", " or a pipe in quotes")
            keyword = parser.parse_optional_identifier()
        fields = {"op_type": _named_pipe(keyword) if keyword else parser.parse_attribute()}
        parser.parse_punctuation(",")
        operands = [parser.parse_operand(INDEX)] if issubclass(cls, _ComputedIdOp) else []
        if not operands:
            fields["buf_id"] = IntegerAttr(parser.parse_integer(allow_boolean=False), i32)
        has_mode = parser.parse_optional_punctuation(",")
        mode = parser.parse_integer(allow_boolean=False) if has_mode else 0
        fields["mode"] = IntegerAttr(mode, i32)
        if is_bracketed:
            parser.parse_punctuation("]")
        return cls.create(operands=operands, attributes=parser.parse_optional_attr_dict() | fields)

    def print(self, printer: Printer) -> None:
        is_pipe = isinstance(self.op_type, PipeAttr)
        printer.print_string(f' "{self.op_type.data}", ' if is_pipe else f"[{self.op_type}, ")
        if self.literal_id is not None:
            printer.print_int(self.literal_id)
        syntax.print_values(printer, self.operands)
        printer.print_string(f", {self.mode_number}" + ("" if is_pipe else "]"))
        syntax.print_other_attributes(printer, self, "op_type", "buf_id", "mode")


class _LiteralIdOp(BufferIdOp):
    buf_id = attr_def(IntegerAttr)

    def __init__(self, pipe: Pipe | str, buf_id: int, mode: int = 0) -> None:
        super().__init__(
            attributes={
                "op_type": _named_pipe(pipe),
                "buf_id": integer(buf_id),
                "mode": integer(mode),
            }
        )


class _ComputedIdOp(BufferIdOp):
    buf_id = operand_def(IndexType)

    def __init__(self, pipe: Pipe | str, buf_id: IntOrValue, mode: int = 0) -> None:
        super().__init__(
            operands=[operand(buf_id)],
            attributes={"op_type": _named_pipe(pipe), "mode": integer(mode)},
        )


@irdl_op_definition
class GetBufOp(_LiteralIdOp):
    name = "pto.get_buf"


@irdl_op_definition
class ReleaseBufOp(_LiteralIdOp):
    name = "pto.rls_buf"


@irdl_op_definition
class GetBufDynOp(_ComputedIdOp):
    name = "pto.get_buf_dyn"


@irdl_op_definition
class ReleaseBufDynOp(_ComputedIdOp):
    name = "pto.rls_buf_dyn"
