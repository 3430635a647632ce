"""Ops that order one core against others, on this device or another."""

from typing import Self

from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, MemRefType, i1, i32
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    attr_def,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    opt_operand_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.construction import IntOrValue, Value, integer, operand, optional
from ascendir.dialects.interfaces import (
    MemoryFence,
    OnPipe,
    ScalarLoad,
    SideEffect,
    SignalsCores,
    WaitsForCores,
)
from ascendir.dialects.pto import syntax
from ascendir.dialects.pto.attributes import (
    AddressSpaceAttr,
    FenceScopeAttr,
    NotifyOpAttr,
    PipeAttr,
    SyncAllModeAttr,
    SyncCoreTypeAttr,
    WaitCmpAttr,
)
from ascendir.dialects.pto.syntax import INDEX, PTOOp
from ascendir.dialects.pto.types import PartitionViewType, PtrType, TensorViewType
from ascendir.dialects.target import Pipe, Space


class CrossCoreFlagOp(PTOOp):
    """A flag between cores, with a literal id or a computed one."""

    pipe = attr_def(PipeAttr)
    event_id = opt_attr_def(IntegerAttr)
    event_id_dyn = opt_operand_def(IndexType)
    ffts_mode = opt_attr_def(IntegerAttr)

    def __init__(self, pipe: Pipe, event_id: IntOrValue, *, ffts_mode: int | None = None) -> None:
        literal, computed = (event_id, None) if isinstance(event_id, int) else (None, event_id)
        super().__init__(
            operands=[computed],
            attributes={
                "pipe": PipeAttr(pipe),
                "event_id": integer(literal),
                "ffts_mode": integer(ffts_mode),
            },
        )

    def verify_(self) -> None:
        if (self.event_id is None) == (self.event_id_dyn is None):
            raise VerifyException("the id must be given once, as a literal or as an operand")
        if self.ffts_mode is not None and self.ffts_mode.value.data not in range(3):
            raise VerifyException("ffts_mode must be 0, 1 or 2")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        flag: dict[str, Attribute] = {"pipe": syntax.parse_keyword_attr(parser, PipeAttr)}
        parser.parse_punctuation(",")
        event_id = parser.parse_optional_operand(INDEX)
        if event_id is None:
            flag["event_id"] = IntegerAttr(parser.parse_integer(allow_boolean=False), i32)
        attributes = parser.parse_optional_attr_dict() | flag
        return cls.create(operands=[event_id] if event_id else [], attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(f" <{self.pipe.data}>, ")
        if self.event_id is not None:
            printer.print_int(self.event_id.value.data)
        syntax.print_values(printer, self.operands)
        syntax.print_other_attributes(printer, self, "pipe", "event_id")


@irdl_op_definition
class SyncSetOp(CrossCoreFlagOp):
    name = "pto.sync.set"
    traits = traits_def(SignalsCores())


@irdl_op_definition
class SyncWaitOp(CrossCoreFlagOp):
    name = "pto.sync.wait"
    traits = traits_def(WaitsForCores())


@irdl_op_definition
class SetCrossBlockOp(CrossCoreFlagOp):
    """Among all cores of one kind."""

    name = "pto.set_cross_block"
    traits = traits_def(SignalsCores())


@irdl_op_definition
class WaitCrossBlockOp(CrossCoreFlagOp):
    name = "pto.wait_cross_block"
    traits = traits_def(WaitsForCores())


@irdl_op_definition
class SetIntraBlockOp(CrossCoreFlagOp):
    """Between a cube core and its vector cores: with both at once, or on A5 with one."""

    name = "pto.set_intra_block"
    traits = traits_def(SignalsCores())


@irdl_op_definition
class WaitIntraBlockOp(CrossCoreFlagOp):
    name = "pto.wait_intra_block"
    traits = traits_def(WaitsForCores())


@irdl_op_definition
class SetFftsOp(PTOOp):
    """Tells the core where the runtime keeps the flags between cores."""

    name = "pto.set_ffts"
    ptr = operand_def(PtrType | MemRefType)
    """pto-dsl writes a memref, for PTOAS 0.36."""

    traits = traits_def(SideEffect())

    def __init__(self, ptr: Value) -> None:
        super().__init__(operands=[ptr])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        ptr = parser.resolve_operand(name, syntax.parse_pointer_type(parser))
        return cls.create(operands=[ptr], attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.ptr)
        syntax.print_other_attributes(printer, self)
        syntax.print_types_of(printer, self.operands)


@irdl_op_definition
class SyncAllOp(PTOOp):
    """A barrier across cores. The soft mode counts arrivals in global memory."""

    name = "pto.syncall"
    gm_workspace = opt_operand_def(PtrType | TensorViewType | PartitionViewType)
    used_cores = opt_operand_def(i32)
    mode = attr_def(SyncAllModeAttr)
    core_type = attr_def(SyncCoreTypeAttr)
    traits = traits_def(SignalsCores(), WaitsForCores())
    irdl_options = (AttrSizedOperandSegments(),)

    def __init__(
        self,
        core_type: str,
        gm_workspace: Value | None = None,
        used_cores: IntOrValue | None = None,
    ) -> None:
        """With a workspace its mode is the soft one."""
        mode = SyncAllModeAttr("hard" if gm_workspace is None else "soft")
        super().__init__(
            operands=[gm_workspace, optional(used_cores, i32)],
            attributes={"mode": mode, "core_type": SyncCoreTypeAttr(core_type)},
        )

    def verify_(self) -> None:
        if self.mode.data == "hard" and self.operands:
            raise VerifyException("the hard mode takes no operands")
        if self.mode.data == "soft" and self.gm_workspace is None:
            raise VerifyException("the soft mode needs a workspace in global memory")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        values: list[SSAValue] = []
        parser.parse_punctuation("(")
        if not parser.parse_optional_punctuation(")"):
            values = syntax.parse_typed_values(parser)
            parser.parse_punctuation(")")
        syntax.parse_key(parser, "mode")
        mode = syntax.parse_keyword_attr(parser, SyncAllModeAttr)
        parser.parse_punctuation(",")
        syntax.parse_key(parser, "core_type")
        core_type = syntax.parse_keyword_attr(parser, SyncCoreTypeAttr)
        attributes = parser.parse_optional_attr_dict() | {"mode": mode, "core_type": core_type}
        return cls.from_segments([values[:1], values[1:]], attributes)

    def print(self, printer: Printer) -> None:
        with printer.in_parens():
            if self.operands:
                syntax.print_typed_values(printer, self.operands)
        printer.print_string(f" mode = {self.mode}, core_type = {self.core_type}")
        syntax.print_other_attributes(printer, self, "mode", "core_type")


@irdl_op_definition
class CacheInvalidOp(PTOOp):
    """Cleans the scalar unit's cache: the line at `addr`, or all of it."""

    name = "pto.cmo.cacheinvalid"
    addr = opt_operand_def(PtrType | TensorViewType | PartitionViewType)
    space = attr_def(AddressSpaceAttr)
    traits = traits_def(MemoryFence())

    def __init__(self, addr: Value | None = None, space: Space = Space.GM) -> None:
        super().__init__(operands=[addr], attributes={"space": AddressSpaceAttr(space)})

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands: list[SSAValue] = []
        if parser.parse_optional_keyword("all"):
            space = syntax.parse_keyword_attr(parser, AddressSpaceAttr)
        else:
            space = AddressSpaceAttr("gm")
            name = parser.parse_unresolved_operand()
            parser.parse_keyword("single_cache_line")
            operands = syntax.parse_types_of(parser, [name])
        attributes = {"space": space} | parser.parse_optional_attr_dict()
        return cls.create(operands=operands, attributes=attributes)

    def print(self, printer: Printer) -> None:
        if self.addr is None:
            printer.print_string(f" all {self.space}")
        else:
            printer.print_string(" ")
            printer.print_ssa_value(self.addr)
            printer.print_string(f" single_cache_line : {self.addr.type}")
        syntax.print_other_attributes(printer, self, "space")


@irdl_op_definition
class FenceOp(PTOOp):
    name = "pto.fence.barrier_all"
    scope = attr_def(FenceScopeAttr)
    traits = traits_def(MemoryFence())

    def __init__(self, scope: str) -> None:
        super().__init__(attributes={"scope": FenceScopeAttr(scope)})

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        scope = syntax.parse_keyword_attr(parser, FenceScopeAttr)
        return cls.create(attributes=parser.parse_optional_attr_dict() | {"scope": scope})

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.scope}")
        syntax.print_other_attributes(printer, self, "scope")


class SignalOp(PTOOp):
    """An access to a word in global memory that another device shares."""

    signal = operand_def(TensorViewType | PartitionViewType)
    value = operand_def(IntegerType)
    assembly_format = "`(` $signal `,` $value `:` type($signal) `,` type($value) `)` attr-dict"


@irdl_op_definition
class CommNotifyOp(SignalOp):
    name = "pto.comm.tnotify"
    notify_op = attr_def(NotifyOpAttr, attr_name="notifyOp")
    traits = traits_def(SignalsCores(), OnPipe(Pipe.S))

    def __init__(self, signal: Value, value: IntOrValue, notify_op: str) -> None:
        super().__init__(
            operands=[signal, operand(value, i32)], attributes={"notifyOp": NotifyOpAttr(notify_op)}
        )


@irdl_op_definition
class CommWaitOp(SignalOp):
    name = "pto.comm.twait"
    cmp = attr_def(WaitCmpAttr)
    traits = traits_def(WaitsForCores(), OnPipe(Pipe.S))

    def __init__(self, signal: Value, value: IntOrValue, cmp: str) -> None:
        super().__init__(
            operands=[signal, operand(value, i32)], attributes={"cmp": WaitCmpAttr(cmp)}
        )


@irdl_op_definition
class CommTestOp(PTOOp):
    """Compares the signal once, without waiting."""

    name = "pto.comm.ttest"
    signal = operand_def(TensorViewType | PartitionViewType)
    value = operand_def(IntegerType)
    cmp = attr_def(WaitCmpAttr)
    result = result_def(i1)
    traits = traits_def(ScalarLoad(), OnPipe(Pipe.S))
    assembly_format = f"{SignalOp.assembly_format} `->` type($result)"

    def __init__(self, signal: Value, value: IntOrValue, cmp: str) -> None:
        super().__init__(
            operands=[signal, operand(value, i32)],
            result_types=[i1],
            attributes={"cmp": WaitCmpAttr(cmp)},
        )
