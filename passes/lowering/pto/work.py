"""The steps from which the routine of a tile op is put together."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.target import Pipe
from ascendir.passes.lowering.pto.comm import handshakes
from ascendir.passes.lowering.pto.context import UNIT, Context, instruction_on


class MainInstruction(NamedTuple):
    """The instruction that gives an op its result."""

    pipe: Pipe
    operation: str
    ins: Sequence[SSAValue]
    outs: Sequence[SSAValue] = ()
    scratch: Sequence[SSAValue] = ()
    attributes: Mapping[str, Attribute] | None = None

    def build(self) -> Operation:
        return instruction_on(self.pipe)(*self)

    def with_scalar_flags(self) -> "MainInstruction":
        """It may take id 0 between V and S, which gives no order that one can count on."""
        return self._replace(attributes={**(self.attributes or {}), "may_use_scalar_flags": UNIT})


Routine = Callable[[Context, pto.TileOp, MainInstruction], list[Operation]]


def hand_over(*pairs: tuple[Pipe, Pipe]) -> list[Operation]:
    """A set and its wait for each pair of pipes, on id 0."""
    return [op for pair in pairs for op in handshakes(*pair)]


def inspection(read: Sequence[SSAValue], written: Sequence[SSAValue] = ()) -> Operation:
    """What the scalar unit touches on the side, with no bearing on the result."""
    return MainInstruction(Pipe.S, "inspect", read, scratch=written).build()
