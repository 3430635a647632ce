"""`unitFlag`, by which the hardware orders M and FIX block by block. Here it does so by calls.

It takes both sides: a call that runs without it neither waits nor is waited for.
"""

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.builder import Builder, Cell, Handle
from ascendir.passes.lowering.scalars import Scalars

KEEPS, HANDS_OVER = 2, 3
"""Either way, the call waits for its blocks first."""


class UnitFlags:
    """Those of one cube core. `lack` says in the source's terms that no product hands over."""

    def __init__(self, builder: Builder, lack: tuple[str, str]) -> None:
        self._builder, self._scalars, self._lack = builder, Scalars(builder), lack
        keys = Pipe.M, Pipe.FIX, "a product was handed over"
        on_m, on_fix, self._handed_over = (Cell(Handle(key, (0,)), builder.scope) for key in keys)
        self._ran_without = {Pipe.M: on_m, Pipe.FIX: on_fix}
        """Whether the pipe's last call had a constant 0."""

    def _set(self, cell: Cell, value: int) -> None:
        if cell.handle.parts != (value,):
            self._builder.assign(cell, cell.handle._replace(parts=(value,)))

    def _follow(self, flag: Index, first: Pipe, then: Pipe) -> None:
        scalars, (other_ran_without,) = self._scalars, self._ran_without[first].handle.parts
        hint = "use 0, 2 or 3"
        scalars.require(flag, HANDS_OVER, Code.BAD_OPERAND, "has unitFlag {value}", hint)
        is_one = scalars.select(scalars.equal(flag, 1), 1, 0)
        scalars.require(is_one, 0, Code.BAD_OPERAND, "has unitFlag 1", hint)
        self._set(self._ran_without[then], int(flag == 0))
        if flag != 0 and other_ran_without != 1:
            given = scalars.select(scalars.equal(other_ran_without, 0), flag, 0)
            ops = aicore.SetFlagOp, aicore.WaitFlagOp
            steps = (op(first, then, aicore.IMPLICIT_ID) for op in ops)
            self._builder.issue_if(scalars.at_least(given, 1), *steps)

    def before_product(self, flag: Index) -> None:
        if flag not in (0, KEEPS):
            self._set(self._handed_over, 1)
        self._follow(flag, Pipe.FIX, Pipe.M)

    def clear(self) -> None:
        self._set(self._handed_over, 0)

    def before_drain(self, flag: Index) -> None:
        if self._handed_over.handle.parts == (0,):
            self._scalars.require(flag, 0, Code.DEADLOCK, *self._lack)
        self._follow(flag, Pipe.M, Pipe.FIX)
