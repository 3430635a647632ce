"""Ops that move data between the global memories of several devices."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import IntegerAttr, i1
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    attr_def,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    opt_operand_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.construction import Value, integer
from ascendir.dialects.interfaces import AccessesMemory, SideEffect
from ascendir.dialects.pto import syntax
from ascendir.dialects.pto.attributes import AtomicTypeAttr, ReduceOpAttr
from ascendir.dialects.pto.syntax import PTOOp
from ascendir.dialects.pto.tile_type import TileBufType
from ascendir.dialects.pto.types import (
    AsyncEventType,
    AsyncSessionType,
    PartitionViewType,
    PrefetchContextType,
    PtrType,
    TensorViewType,
)

_View = TensorViewType | PartitionViewType


def _parse_clause(parser: Parser, keyword: str) -> Sequence[UnresolvedOperand]:
    """Parse `, keyword(%a, %b)`."""
    parser.parse_punctuation(",")
    parser.parse_keyword(keyword)
    return parser.parse_op_args_list()


def _print_clause(printer: Printer, keyword: str, values: Sequence[SSAValue]) -> None:
    printer.print_string(f", {keyword}")
    printer.print_operands(values)


class TransferOp(PTOOp):
    """Copies `src` to `dst` through one staging tile, or two in turn."""

    dst = operand_def(_View)
    src = operand_def(_View)
    ping = operand_def(TileBufType)
    pong = opt_operand_def(TileBufType)
    traits = traits_def(AccessesMemory())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        with parser.in_parens():
            dst = parser.parse_unresolved_operand()
            parser.parse_punctuation(",")
            src = parser.parse_unresolved_operand()
            operands = syntax.parse_types_of(parser, [dst, src, *_parse_clause(parser, "buf")])
        return cls.create(operands=operands, attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        with printer.in_parens():
            syntax.print_values(printer, self.operands[:2])
            _print_clause(printer, "buf", self.operands[2:])
            syntax.print_types_of(printer, self.operands)
        syntax.print_other_attributes(printer, self)


@irdl_op_definition
class CommPutOp(TransferOp):
    """Its `dst` is on another device."""

    name = "pto.comm.tput"
    atomic_type = opt_attr_def(AtomicTypeAttr, attr_name="atomicType")

    def __init__(
        self,
        dst: Value,
        src: Value,
        ping: Value,
        pong: Value | None = None,
        *,
        atomic_type: str | None = None,
    ) -> None:
        super().__init__(
            operands=[dst, src, ping, pong],
            attributes={"atomicType": None if atomic_type is None else AtomicTypeAttr(atomic_type)},
        )


@irdl_op_definition
class CommGetOp(TransferOp):
    """Its `src` is on another device."""

    name = "pto.comm.tget"

    def __init__(self, dst: Value, src: Value, ping: Value, pong: Value | None = None) -> None:
        super().__init__(operands=[dst, src, ping, pong])


class CollectiveOp(PTOOp):
    """The root's side of an exchange between its `own` view and one view on each device."""

    LEADING: ClassVar[int] = 1
    """How many operands stand before `recv`."""

    root = attr_def(IntegerAttr)
    traits = traits_def(AccessesMemory())

    @property
    def own(self) -> SSAValue:
        return self.operands[0]

    @property
    def staging(self) -> list[SSAValue]:
        return [v for v in self.operands[self.LEADING :] if isinstance(v.type, TileBufType)]

    @property
    def members(self) -> Sequence[SSAValue]:
        return self.operands[self.LEADING + len(self.staging) :]

    def verify_(self) -> None:
        if self.root.value.data not in range(len(self.members)):
            raise VerifyException(f"the root must be one of the group's {len(self.members)} views")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        with parser.in_parens():
            leading = [parser.parse_unresolved_operand()]
            while len(leading) < cls.LEADING:
                parser.parse_punctuation(",")
                leading.append(parser.parse_unresolved_operand())
            staging, group = _parse_clause(parser, "recv"), _parse_clause(parser, "group")
            values = syntax.parse_types_of(parser, [*leading, *staging, *group])
        pong, members = len(leading) + 1, len(leading) + len(staging)
        if len(staging) not in (1, 2):
            parser.raise_error("recv takes one staging tile or two", leading[0].span)
        segments = [*values[:pong], values[pong:members], values[members:]]
        return cls.from_segments(segments, parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        with printer.in_parens():
            syntax.print_values(printer, self.operands[: self.LEADING])
            _print_clause(printer, "recv", self.staging)
            _print_clause(printer, "group", self.members)
            syntax.print_types_of(printer, self.operands)
        syntax.print_other_attributes(printer, self)


class CollectiveCopyOp(CollectiveOp):
    view = operand_def(_View)
    ping = operand_def(TileBufType)
    pong = opt_operand_def(TileBufType)
    group = var_operand_def(_View)
    irdl_options = (AttrSizedOperandSegments(),)

    def __init__(
        self,
        view: Value,
        ping: Value,
        pong: Value | None = None,
        *,
        group: Sequence[Value],
        root: int,
    ) -> None:
        super().__init__(operands=[view, ping, pong, group], attributes={"root": integer(root)})


@irdl_op_definition
class CommBroadcastOp(CollectiveCopyOp):
    name = "pto.comm.tbroadcast"


@irdl_op_definition
class CommScatterOp(CollectiveCopyOp):
    name = "pto.comm.tscatter"


@irdl_op_definition
class CommGatherOp(CollectiveCopyOp):
    name = "pto.comm.tgather"


@irdl_op_definition
class CommReduceOp(CollectiveOp):
    name = "pto.comm.treduce"
    LEADING: ClassVar[int] = 2

    dst = operand_def(_View)
    accumulator = operand_def(TileBufType)
    ping = operand_def(TileBufType)
    pong = opt_operand_def(TileBufType)
    group = var_operand_def(_View)
    reduction = attr_def(ReduceOpAttr, attr_name="reduceOp")
    irdl_options = (AttrSizedOperandSegments(),)

    def __init__(
        self,
        dst: Value,
        accumulator: Value,
        ping: Value,
        pong: Value | None = None,
        *,
        group: Sequence[Value],
        root: int,
        reduction: str,
    ) -> None:
        super().__init__(
            operands=[dst, accumulator, ping, pong, group],
            attributes={"root": integer(root), "reduceOp": ReduceOpAttr(reduction)},
        )


class AsyncOp(PTOOp):
    """A call on the DMA engine outside the cores: `(%operands : types) {attributes} -> type`."""

    traits = traits_def(SideEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        with parser.in_parens():
            operands = syntax.parse_typed_values(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation("->")
        return cls.create(
            operands=operands, attributes=attributes, result_types=[parser.parse_type()]
        )

    def print(self, printer: Printer) -> None:
        with printer.in_parens():
            syntax.print_typed_values(printer, self.operands)
        syntax.print_other_attributes(printer, self)
        syntax.print_result_type(printer, " -> ", self)


@irdl_op_definition
class BuildAsyncSessionOp(AsyncOp):
    """The session talks to the engine through `scratch` and `workspace`."""

    name = "pto.comm.build_async_session"
    scratch = operand_def(TileBufType)
    workspace = operand_def(PtrType)
    sync_id = opt_attr_def(IntegerAttr)
    result = result_def(AsyncSessionType)

    def __init__(self, scratch: Value, workspace: Value, sync_id: int | None = None) -> None:
        super().__init__(
            operands=[scratch, workspace],
            result_types=[AsyncSessionType()],
            attributes={"sync_id": integer(sync_id)},
        )


class AsyncTransferOp(AsyncOp):
    """Starts a copy, which goes on until its event has been awaited."""

    dst = operand_def(_View)
    src = operand_def(_View)
    session = operand_def(AsyncSessionType)
    result = result_def(AsyncEventType)

    def __init__(self, dst: Value, src: Value, session: Value) -> None:
        super().__init__(operands=[dst, src, session], result_types=[AsyncEventType()])


@irdl_op_definition
class PutAsyncOp(AsyncTransferOp):
    name = "pto.comm.tput_async"


@irdl_op_definition
class GetAsyncOp(AsyncTransferOp):
    name = "pto.comm.tget_async"


class AsyncEventOp(AsyncOp):
    event = operand_def(AsyncEventType)
    session = operand_def(AsyncSessionType)
    result = result_def(i1)

    def __init__(self, event: Value, session: Value) -> None:
        super().__init__(operands=[event, session], result_types=[i1])


@irdl_op_definition
class WaitAsyncEventOp(AsyncEventOp):
    name = "pto.comm.wait_async_event"


@irdl_op_definition
class PollAsyncEventOp(AsyncEventOp):
    name = "pto.comm.test_async_event"


@irdl_op_definition
class MakePrefetchContextOp(AsyncOp):
    """A session whose scratch tile the library puts at the start of UB."""

    name = "pto.make_prefetch_async_context"
    SCRATCH: ClassVar[range] = range(256)

    workspace = operand_def(PtrType)
    result = result_def(PrefetchContextType)

    def __init__(self, workspace: Value) -> None:
        super().__init__(operands=[workspace], result_types=[PrefetchContextType()])


@irdl_op_definition
class GetPrefetchSessionOp(PTOOp):
    name = "pto.get_prefetch_async_session"
    context = operand_def(PrefetchContextType)
    result = result_def(AsyncSessionType)
    traits = traits_def(Pure())
    assembly_format = "$context attr-dict `:` type($context) `->` type($result)"

    def __init__(self, context: Value) -> None:
        super().__init__(operands=[context], result_types=[AsyncSessionType()])


@irdl_op_definition
class PrefetchAsyncOp(AsyncOp):
    """Has the engine bring `src` into the L2 cache, which changes no value."""

    name = "pto.tprefetch_async"
    src = operand_def(_View)
    context = operand_def(PrefetchContextType)
    result = result_def(AsyncEventType)

    def __init__(self, src: Value, context: Value) -> None:
        super().__init__(operands=[src, context], result_types=[AsyncEventType()])
