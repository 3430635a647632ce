"""What the scalar unit keeps track of: queues, allocations, and conditions that must hold."""

from xdsl.dialects.builtin import I64, IndexType, IntegerAttr, StringAttr, UnitAttr, i1, i64
from xdsl.dialects.func import FuncOp
from xdsl.irdl import (
    attr_def,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    result_def,
    traits_def,
)
from xdsl.traits import HasParent
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.aicore.queue_state import QueueAction
from ascendir.dialects.aicore.syntax import CoreOp
from ascendir.dialects.construction import Value
from ascendir.dialects.interfaces import Allocates, SideEffect
from ascendir.dialects.target import Pipe

INDEX = IndexType()

FIRST_BORROWED_ID = 64
"""Flag ids from here on are symbols. These stand for whichever real id is free at the time."""
FIRST_POOLED_ID = 72
"""Each of these takes a real id from its pair's pool while it is up."""
LIBRARY_ID = 80
IMPLICIT_ID = 127
"""For an order that the hardware keeps by other means, so that it takes no real id."""
FIRST_QUEUE_ID = 128


def describe_flag(source: Pipe, destination: Pipe, flag_id: int) -> str:
    if flag_id < FIRST_BORROWED_ID:
        return f"{source}->{destination} id {flag_id}"
    kinds = (
        (FIRST_QUEUE_ID, "of a queue"),
        (LIBRARY_ID, "of a library call"),
        (0, "with the pipe's id"),
    )
    return f"{source}->{destination} {next(kind for first, kind in kinds if flag_id >= first)}"


@irdl_op_definition
class QueueOp(CoreOp):
    """One call on a queue of buffers. `queue_state.py` gives its meaning."""

    name = "aicore.queue"

    state = operand_def(i64)
    slot = operand_def(INDEX)
    next_state = result_def(i64)
    chosen = result_def(INDEX)
    answer = result_def(i1)
    action = attr_def(StringAttr)
    queue = attr_def(StringAttr)
    """What findings call it."""
    depth = attr_def(IntegerAttr[I64])

    traits = traits_def(SideEffect())
    assembly_format = "$action $state `,` $slot attr-dict"

    def __init__(
        self, action: QueueAction, state: Value, slot: Value, queue: str, depth: int
    ) -> None:
        attributes = {
            "action": StringAttr(QueueAction(action).value),
            "queue": StringAttr(queue),
            "depth": IntegerAttr(depth, i64),
        }
        self._assemble([state, slot], [i64, INDEX, i1], attributes=attributes)

    def verify_(self) -> None:
        if self.action.data not in list(QueueAction):
            raise VerifyException(f"its action must be one of {', '.join(QueueAction)}")


@irdl_op_definition
class AllocateOp(CoreOp):
    """Gives its address back, as that of a buffer which overlaps no other of its generation.

    It lets the checker keep buffers apart whose sizes are known only at launch.
    """

    name = "aicore.allocate"

    address = operand_def(i64)
    result = result_def(i64)
    generation = attr_def(IntegerAttr[I64])

    traits = traits_def(Allocates())
    assembly_format = "$address attr-dict"

    def __init__(self, address: Value, generation: int) -> None:
        self._assemble([address], [i64], attributes={"generation": IntegerAttr(generation, i64)})


@irdl_op_definition
class RequireOp(CoreOp):
    """A finding, unless `value <= limit`. The checker reports it where it can tell.

    `{value}` and `{limit}` in the problem stand for the numbers.
    """

    name = "aicore.require"

    value = operand_def(INDEX)
    limit = operand_def(INDEX)
    code = attr_def(StringAttr)
    problem = attr_def(StringAttr)
    hint = attr_def(StringAttr, attr_name="way_out")
    warning = opt_attr_def(UnitAttr)

    traits = traits_def(SideEffect())
    assembly_format = "$value `,` $limit attr-dict"

    def __init__(
        self, value: Value, limit: Value, code: str, problem: str, hint: str, *, warns: bool = False
    ) -> None:
        texts = {"code": code, "problem": problem, "way_out": hint}
        self._assemble([value, limit], attributes={k: StringAttr(v) for k, v in texts.items()})
        self.warning = UnitAttr() if warns else None


@irdl_op_definition
class AssumeOp(CoreOp):
    """What holds in every launch, over the names of the kernel's arguments. A run checks it."""

    name = "aicore.assume"

    text = attr_def(StringAttr)

    traits = traits_def(SideEffect(), HasParent(FuncOp))
    assembly_format = "$text attr-dict"

    def __init__(self, text: str) -> None:
        self._assemble(attributes={"text": StringAttr(text)})
