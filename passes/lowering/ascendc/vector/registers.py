"""The registers in which an instruction leaves a result for a later call.

They are kept at the top of the scalar unit's stack, where no access can race.
"""

from collections.abc import Sequence
from enum import Enum

from xdsl.dialects.builtin import UnitAttr, i64
from xdsl.ir import Attribute, Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Geometry, Index, ViewType
from ascendir.dialects.aicore.instructions import ORDERS_NOTHING
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector import registers
from ascendir.dialects.target import Pipe, Space
from ascendir.dialects.target.units import STACK_BYTES
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable
from ascendir.passes.lowering.ascendc.vector.steps import mnemonics, refuse_on_a5
from ascendir.passes.lowering.builder import Cell

RULES = RuleTable()


class Register(Enum):
    """Each with the op that reads it, and the calls that write it."""

    SUM = "get_acc_val", "ReduceSum with a count"
    EXTREME = "get_max_min_cnt", "a reduction to a maximum or a minimum, in the mask's normal mode"
    KEPT = "get_rsvd_cnt", "GatherMask"
    MERGED = "get_vms4_sr", "MrgSort"
    COMPARED = "get_cmp_mask", "SetCmpMask, or Compare without a destination"
    AR = "get_ar", "Squeeze"

    def view(self, context: Context, element: Attribute = i64, count: int = 1) -> SSAValue:
        address = STACK_BYTES - (list(Register).index(self) + 1) * BLOCK_BYTES
        geometry = Geometry(address, [count], [1], [0], [count])
        view_type, attributes = ViewType.of(Space.STACK, element), {"library": UnitAttr()}
        return context.builder.view(view_type, geometry, self.name.lower(), attributes)

    def if_read(self, context: Context) -> list[SSAValue]:
        """A further output for the call that writes it, in a kernel that reads it."""
        is_read = self.value[0] in context.calls and not context.chip.is_like_a5
        return [self.view(context)] if is_read else []

    def _is_stale(self, context: Context) -> Cell:
        return context.state(self, 1)

    def written(self, context: Context, outputs: Sequence[SSAValue]) -> list[Operation]:
        """The steps after the instruction that has these outputs, if it has any."""
        if not outputs:
            return []
        context.update(self._is_stale(context), 0)
        # The vendor reads a register with no flag, so these only hold a run until it is written.
        waits = context.handshake(Pipe.V, Pipe.S)
        for flag in waits:
            flag.attributes[ORDERS_NOTHING] = UnitAttr()
        return waits

    def spoil(self, context: Context) -> None:
        if self.value[0] in context.calls or self is Register.COMPARED and _selects(context):
            context.update(self._is_stale(context), 1)

    def require_written(self, context: Context) -> None:
        if context.runs(Pipe.V):
            problem = "reads a register that holds no result of this kernel's"
            (is_stale,), hint = self._is_stale(context).handle.parts, f"first call {self.value[1]}"
            context.require(is_stale, 0, Code.CORE_STATE, problem, hint, warns=True)

    def load(self, context: Context, element: Attribute = i64) -> Index:
        if not context.runs(Pipe.V):
            return 0
        context.builder.finish_op()
        loaded = context.builder.emit(aicore.LoadOp(self.view(context, element), element))
        return context.widened(loaded.result)


def _selects(context: Context) -> bool:
    return not context.calls.isdisjoint(mnemonics(registers.SELECTIONS))


@RULES.rule(*mnemonics(registers.RESULTS))
def lower_read(context: Context, op: ApiOp) -> None:
    refuse_on_a5(context, op)
    register = next(each for each in Register if each.value[0] == op.ROW.mnemonic)
    register.require_written(context)
    context.give(op, register.load(context))


@RULES.rule("modelled_up_to")
def lower_limit(context: Context, op: ApiOp) -> None:
    problem = "is {value}, and is modelled only up to {limit}"
    value, limit = (context.index(op[name]) for name in ("value", "limit"))
    context.require(value, limit, Code.UNSUPPORTED, problem, "use the API's call")
