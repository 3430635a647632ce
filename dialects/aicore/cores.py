"""What concerns other cores: signals, the scalar cache, and a core's place in the launch."""

from typing import Self

from xdsl.dialects.builtin import (
    I32,
    AnyFloat,
    IndexType,
    IntegerAttr,
    IntegerType,
    StringAttr,
    UnitAttr,
    i32,
)
from xdsl.ir import Attribute
from xdsl.irdl import (
    SameVariadicOperandSize,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    opt_operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.aicore.attributes import LaunchValue, PipeAttr, ViewType, pipe_attr
from ascendir.dialects.aicore.sync import IdentifiedOp, own_pipe
from ascendir.dialects.aicore.syntax import (
    CoreOp,
    parse_index,
    parse_pipe,
    print_index,
    split_indices,
)
from ascendir.dialects.construction import IntOrValue, Value
from ascendir.dialects.interfaces import (
    Allocates,
    MemoryFence,
    OnPipe,
    SideEffect,
    SignalsCores,
    WaitsForCores,
)
from ascendir.dialects.target import Pipe


class CrossCoreOp(IdentifiedOp):
    """`aicore.signal FIX, 0 mode 2`. The mode says which cores take part.

    0: all cores of one kind. 1: the two vector cores of a block. 2: a cube core and both its
    vector cores. 4: a cube core and one vector core; the cube adds 16 to the id for the second.
    """

    pipe = prop_def(PipeAttr)
    mode = prop_def(IntegerAttr[I32])
    of_queue = opt_attr_def(UnitAttr)
    """A queue between cores uses it, and the author has not written it."""

    def __init__(self, pipe: Pipe, signal_id: IntOrValue, mode: int) -> None:
        static_id, operands = split_indices([signal_id])
        self._assemble(
            operands,
            properties={
                "pipe": pipe_attr(pipe),
                "static_id": static_id,
                "mode": IntegerAttr(mode, i32),
            },
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        pipe = parse_pipe(parser)
        parser.parse_punctuation(",")
        signal_id = parse_index(parser)
        parser.parse_keyword("mode")
        op = cls(pipe, signal_id, parser.parse_integer())
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.pipe.data}, ")
        print_index(printer, self.id)
        printer.print_string(f" mode {self.mode.value.data}")
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class SignalOp(CrossCoreOp):
    """Counts the other cores' flag up, once the pipe's earlier ops are complete."""

    name = "aicore.signal"
    traits = traits_def(SignalsCores(), OnPipe(own_pipe))


@irdl_op_definition
class AwaitOp(CrossCoreOp):
    """Holds a pipe until the other cores have signalled. On S it holds all issue."""

    name = "aicore.await"
    traits = traits_def(WaitsForCores(), OnPipe(own_pipe))


@irdl_op_definition
class SyncAllOp(CoreOp):
    """Holds issue until the `cube`, the `vector` or `all` cores of the launch have come here.

    With `counters`, 32 bytes of GM for each participant, it waits only for those. The core has
    just raised the count in its own `slot`. With `one_counter`, the cores all count in one word,
    and `slot` is how many take part, or 0 for all.
    """

    name = "aicore.sync_all"

    counters = opt_operand_def(ViewType)
    slot = opt_operand_def(IndexType)
    cores = prop_def(StringAttr)
    one_counter = opt_attr_def(UnitAttr)

    traits = traits_def(SignalsCores(), WaitsForCores(), OnPipe(Pipe.S))
    irdl_options = (SameVariadicOperandSize(),)
    assembly_format = "$cores (`through` $counters^ `,` $slot `:` type($counters))? attr-dict"

    def __init__(
        self, cores: str, counters: Value | None = None, slot: Value | None = None
    ) -> None:
        if (counters is None) != (slot is None):
            raise ValueError("give both counters and slot, or neither")
        operands = [each for each in (counters, slot) if each is not None]
        self._assemble(operands, properties={"cores": StringAttr(cores)})

    def verify_(self) -> None:
        if self.cores.data not in ("cube", "vector", "all"):
            raise VerifyException('it joins the "cube", the "vector" or "all" cores')


@irdl_op_definition
class FlushCacheOp(CoreOp):
    """Writes back and drops the scalar cache's line at the start of a view, or every line."""

    name = "aicore.flush_cache"

    view = opt_operand_def(ViewType)

    traits = traits_def(MemoryFence(), OnPipe(Pipe.S))
    assembly_format = "($view^ `:` type($view))? attr-dict"

    def __init__(self, view: Value | None = None) -> None:
        self._assemble([] if view is None else [view])


@irdl_op_definition
class CacheHintOp(CoreOp):
    """With a mode of 0, transfers of the buffer at this address go past L2. It orders nothing."""

    name = "aicore.cache_hint"

    address = operand_def(IndexType)
    mode = operand_def(IndexType)

    traits = traits_def(SideEffect())
    assembly_format = "$address `,` $mode attr-dict"

    def __init__(self, address: Value, mode: Value) -> None:
        self._assemble([address, mode])


@irdl_op_definition
class FenceOp(CoreOp):
    """Holds issue until the scalar unit's own accesses to GM are complete."""

    name = "aicore.fence"

    traits = traits_def(MemoryFence(), OnPipe(Pipe.S))
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._assemble()


@irdl_op_definition
class ClockOp(CoreOp):
    """The system counter, as the scalar unit reads it. It waits for no pipe."""

    name = "aicore.clock"

    result = result_def(IndexType)

    traits = traits_def(SideEffect())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._assemble([], [IndexType()])


@irdl_op_definition
class UndefinedOp(CoreOp):
    """A number that was never set. It is unknown to the checker, and a run reports its use."""

    name = "aicore.undefined"

    result = result_def(IntegerType | AnyFloat)

    traits = traits_def(Allocates())
    assembly_format = "attr-dict `:` type($result)"

    def __init__(self, result_type: Attribute) -> None:
        self._assemble([], [result_type])


@irdl_op_definition
class LaunchValueOp(CoreOp):
    name = "aicore.launch_value"

    which = prop_def(StringAttr)
    result = result_def()

    traits = traits_def(Pure())
    assembly_format = "$which attr-dict `:` type($result)"

    def __init__(self, which: LaunchValue, result_type: Attribute | None = None) -> None:
        """The result is an `index` unless another type is given."""
        properties = {"which": StringAttr(LaunchValue(which).value)}
        self._assemble([], [result_type or IndexType()], properties=properties)

    def verify_(self) -> None:
        if self.which.data not in list(LaunchValue):
            raise VerifyException(f"expected one of {', '.join(LaunchValue)}")
