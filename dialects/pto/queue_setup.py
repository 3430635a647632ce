"""Ops that set up a queue of tiles between a cube core and its vector cores."""

from itertools import pairwise
from typing import ClassVar, Self

from xdsl.dialects.builtin import BoolAttr, IntegerAttr, StringAttr, SymbolRefAttr, i32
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

from ascendir.dialects.construction import IntOrValue, Value, operand, optional
from ascendir.dialects.interfaces import Allocates, SideEffect
from ascendir.dialects.pto import syntax
from ascendir.dialects.pto.attributes import AccPushEpilogueAttr, AddressSpaceAttr
from ascendir.dialects.pto.fields import FieldsOp, fields_of
from ascendir.dialects.pto.types import PipeType, PtrType, TensorViewType
from ascendir.dialects.target import Core, Space

UNIT_FLAG = "unit_flag"
"""On a queue whose pushes from an accumulator have the final phase."""


class ReservedBufferOp(FieldsOp):
    """The address of the local memory that holds a consumer's slots."""

    buffer_name = attr_def(StringAttr, attr_name="name")
    result = result_def(i32)
    traits = traits_def(SideEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = cls.parse_fields(parser) | parser.parse_optional_attr_dict()
        parser.parse_punctuation("->")
        return cls.create(attributes=attributes, result_types=[parser.parse_type()])

    def print(self, printer: Printer) -> None:
        self.print_fields(printer)
        self.print_other_attributes(printer)
        syntax.print_result_type(printer, " -> ", self)


@irdl_op_definition
class ReserveBufferOp(ReservedBufferOp):
    name = "pto.reserve_buffer"
    FIELDS: ClassVar[tuple[str, ...]] = ("name", "size", "location", "auto", "base")
    size = attr_def(IntegerAttr)
    space = attr_def(AddressSpaceAttr, attr_name="location")
    auto_alloc = attr_def(BoolAttr, attr_name="autoAlloc")
    base = opt_attr_def(IntegerAttr)

    def __init__(self, name: str, size: int, space: Space, base: int | None = None) -> None:
        """Without a base it is placed automatically."""
        super().__init__(
            result_types=[i32],
            attributes=fields_of(
                name=StringAttr(name),
                size=size,
                location=AddressSpaceAttr(space),
                auto=base is None,
                base=base,
            ),
        )

    def verify_(self) -> None:
        if self.size.value.data < 1:
            raise VerifyException("the size must be positive")
        if not self.auto_alloc.value.data and self.base is None:
            raise VerifyException("with auto = false the buffer needs a base")


@irdl_op_definition
class ImportReservedBufferOp(ReservedBufferOp):
    name = "pto.import_reserved_buffer"
    FIELDS: ClassVar[tuple[str, ...]] = ("name", "peer_func")
    peer_func = attr_def(SymbolRefAttr)

    def __init__(self, name: str, peer_func: str) -> None:
        super().__init__(
            result_types=[i32],
            attributes=fields_of(name=StringAttr(name), peer_func=SymbolRefAttr(peer_func)),
        )


class InitializeQueueOp(FieldsOp):
    dir_mask = attr_def(IntegerAttr)
    slot_size = attr_def(IntegerAttr)
    slot_num = opt_attr_def(IntegerAttr)
    local_slot_num = opt_attr_def(IntegerAttr)
    nosplit = opt_attr_def(BoolAttr)
    traits = traits_def(SideEffect(), Allocates())

    @property
    def slots(self) -> int:
        if self.slot_num is not None:
            return self.slot_num.value.data
        return 4 if self.dir_mask.value.data == 3 else 8

    @property
    def local_slots(self) -> int:
        """The length of the consumer's own ring, where the slots pass through global memory."""
        return self.slots if self.local_slot_num is None else self.local_slot_num.value.data

    def verify_(self) -> None:
        if self.dir_mask.value.data not in (1, 2, 3):
            raise VerifyException(
                "dir_mask must be 1 (cube to vector), 2 (the reverse) or 3 (both)"
            )
        if min(self.slot_size.value.data, self.slots, self.local_slots) < 1:
            raise VerifyException("the size and the number of slots must be positive")


_BUFFER_KEYS = ("gm_slot_buffer", "gm_slot_tensor", "c2v_consumer_buf", "v2c_consumer_buf")


class InitializeCoreQueueOp(InitializeQueueOp):
    """One core's end of a queue, which its pushes and pops name by `id`."""

    CORE: ClassVar[Core]
    FIELDS: ClassVar[tuple[str, ...]] = (
        "id",
        "dir_mask",
        "slot_size",
        "slot_num",
        "local_slot_num",
        "nosplit",
        "acc_push_epilogue",
    )
    id = opt_attr_def(IntegerAttr)
    gm_slot_buffer = opt_operand_def(PtrType)
    gm_slot_tensor = opt_operand_def(TensorViewType)
    c2v_consumer_buf = opt_operand_def(i32)
    v2c_consumer_buf = opt_operand_def(i32)
    irdl_options = (AttrSizedOperandSegments(),)

    def __init__(
        self,
        *,
        id: int = 0,
        dir_mask: int,
        slot_size: int,
        slot_num: int | None = None,
        local_slot_num: int | None = None,
        nosplit: bool | None = None,
        acc_push_epilogue: AccPushEpilogueAttr | None = None,
        gm_slot_buffer: Value | None = None,
        gm_slot_tensor: Value | None = None,
        c2v_consumer_buf: IntOrValue | None = None,
        v2c_consumer_buf: IntOrValue | None = None,
    ) -> None:
        consumers = optional(c2v_consumer_buf, i32), optional(v2c_consumer_buf, i32)
        super().__init__(
            operands=[gm_slot_buffer, gm_slot_tensor, *consumers],
            attributes=fields_of(
                id=id,
                dir_mask=dir_mask,
                slot_size=slot_size,
                slot_num=slot_num,
                local_slot_num=local_slot_num,
                nosplit=nosplit,
                acc_push_epilogue=acc_push_epilogue,
            ),
        )

    @property
    def queue_id(self) -> int:
        return 0 if self.id is None else self.id.value.data

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        buffers: dict[str, SSAValue] = {}

        def parse_buffer() -> None:
            start = parser.pos
            key = parser.parse_identifier()
            if key not in _BUFFER_KEYS or key in buffers:
                parser.raise_error(
                    f"expected each of {', '.join(_BUFFER_KEYS)} at most once", start
                )
            parser.parse_punctuation("=")
            (buffers[key],) = syntax.parse_types_of(parser, [parser.parse_unresolved_operand()])

        attributes = cls.parse_fields(parser)
        parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_buffer)
        attributes |= parser.parse_optional_attr_dict()
        return cls.from_segments([buffers.get(key) for key in _BUFFER_KEYS], attributes)

    def print(self, printer: Printer) -> None:
        def print_buffer(key: str) -> None:
            printer.print_string(f"{key} = ")
            syntax.print_typed_values(printer, [getattr(self, key)])

        self.print_fields(printer)
        printer.print_string(" ")
        with printer.in_parens():
            printer.print_list((key for key in _BUFFER_KEYS if getattr(self, key)), print_buffer)
        self.print_other_attributes(printer)


@irdl_op_definition
class AicInitializePipeOp(InitializeCoreQueueOp):
    name = "pto.aic_initialize_pipe"
    CORE: ClassVar[Core] = Core.CUBE


@irdl_op_definition
class AivInitializePipeOp(InitializeCoreQueueOp):
    name = "pto.aiv_initialize_pipe"
    CORE: ClassVar[Core] = Core.VECTOR


class InitializeQueueHandleOp(InitializeQueueOp):
    """A queue as PTOAS lowers it. With both directions, `local_addr` is the vector core's."""

    FIELDS: ClassVar[tuple[str, ...]] = (
        "dir_mask",
        "slot_size",
        "slot_num",
        "local_slot_num",
        "flag_base",
        "nosplit",
    )
    OPTIONAL_FIELDS: ClassVar[tuple[str, ...]] = ("local_slot_num", "flag_base", "nosplit")
    flag_base = opt_attr_def(IntegerAttr)
    result = result_def(PipeType)

    @property
    def needs_generic_form(self) -> bool:
        given = [key in self.attributes for key in self.OPTIONAL_FIELDS]
        return any(later and not earlier for earlier, later in pairwise(given))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_address() -> SSAValue:
            return syntax.parse_types_of(parser, [parser.parse_unresolved_operand()])[0]

        attributes = cls.parse_fields(parser)
        operands = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_address)
        attributes |= parser.parse_optional_attr_dict()
        parser.parse_punctuation("->")
        return cls.from_addresses(operands, attributes, parser.parse_type())

    @classmethod
    def from_addresses(
        cls, addresses: list[SSAValue], attributes: dict[str, Attribute], handle: Attribute
    ) -> Self:
        return cls.create(operands=addresses, attributes=attributes, result_types=[handle])

    def print(self, printer: Printer) -> None:
        self.print_fields(printer)
        printer.print_string(" ")
        with printer.in_parens():
            printer.print_list(self.operands, lambda a: syntax.print_typed_values(printer, [a]))
        self.print_other_attributes(printer)
        syntax.print_result_type(printer, " -> ", self)


@irdl_op_definition
class InitializeL2G2LPipeOp(InitializeQueueHandleOp):
    """A queue whose slots pass through global memory."""

    name = "pto.initialize_l2g2l_pipe"
    gm_addr = operand_def()
    local_addr = opt_operand_def()
    peer_local_addr = opt_operand_def()
    irdl_options = (AttrSizedOperandSegments(),)

    def __init__(
        self,
        gm_addr: Value,
        local_addr: IntOrValue | None = None,
        peer_local_addr: IntOrValue | None = None,
        *,
        dir_mask: int,
        slot_size: int,
        slot_num: int | None = None,
        local_slot_num: int | None = None,
        flag_base: int | None = None,
        nosplit: bool | None = None,
    ) -> None:
        if local_addr is None and peer_local_addr is not None:
            raise ValueError("a peer_local_addr needs a local_addr")
        super().__init__(
            operands=[gm_addr, optional(local_addr, i32), optional(peer_local_addr, i32)],
            result_types=[PipeType()],
            attributes=fields_of(
                dir_mask=dir_mask,
                slot_size=slot_size,
                slot_num=slot_num,
                local_slot_num=local_slot_num,
                flag_base=flag_base,
                nosplit=nosplit,
            ),
        )

    @classmethod
    def from_addresses(
        cls, addresses: list[SSAValue], attributes: dict[str, Attribute], handle: Attribute
    ) -> Self:
        return cls.from_segments([addresses[:1], addresses[1:2], addresses[2:]], attributes, handle)


@irdl_op_definition
class InitializeL2LPipeOp(InitializeQueueHandleOp):
    """A queue whose producer writes the consumer's local memory."""

    name = "pto.initialize_l2l_pipe"
    OPTIONAL_FIELDS: ClassVar[tuple[str, ...]] = ("flag_base", "nosplit")
    local_addr = operand_def()
    peer_local_addr = opt_operand_def()

    def __init__(
        self,
        local_addr: IntOrValue,
        peer_local_addr: IntOrValue | None = None,
        *,
        dir_mask: int,
        slot_size: int,
        slot_num: int | None = None,
        flag_base: int | None = None,
        nosplit: bool | None = None,
    ) -> None:
        super().__init__(
            operands=[operand(local_addr, i32), optional(peer_local_addr, i32)],
            result_types=[PipeType()],
            attributes=fields_of(
                dir_mask=dir_mask,
                slot_size=slot_size,
                slot_num=slot_num,
                flag_base=flag_base,
                nosplit=nosplit,
            ),
        )
