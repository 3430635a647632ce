"""What every PTO rule works with, and the table in which rules are found."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, TypeVar

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.dialects.func import CallOp
from xdsl.ir import Attribute, Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index, LaunchValue
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.builder import INDEX, Builder, Cell
from ascendir.passes.lowering.calls import nested_ops
from ascendir.passes.lowering.driver import Program
from ascendir.passes.lowering.pto.sections import core_of, implied_cores, ops_within
from ascendir.passes.lowering.scalars import Scalars
from ascendir.passes.lowering.unit_flags import UnitFlags
from ascendir.passes.lowering.windows import Window

UNIT = UnitAttr()
LAUNCH_PREFIX = "__pypto_spmd_"
"""Of the arguments through which PyPTO tells a core its place."""
NO_ADDRESS = -1
"""The address of a declared tile that no pop has pointed at a slot."""
_NO_HANDOVER = (
    "has a phase, and waits for ever: no product before it has the final one",
    "give the sum's last product the final phase",
)

_INSTRUCTIONS: dict[Pipe, type[aicore.Instruction]] = {
    pipe: instruction
    for instruction in (aicore.CopyOp, aicore.VectorOp, aicore.CubeOp, aicore.ScalarOp)
    for pipe in instruction.PIPES
}


def instruction_on(pipe: Pipe) -> type[aicore.Instruction]:
    return _INSTRUCTIONS[pipe]


class Context:
    def __init__(self, program: Program, builder: Builder) -> None:
        self.program = program
        self.chip = program.chip
        self.builder = builder
        self.scalars = Scalars(builder)
        self.queues: dict[int, Cell] = {}
        """The queues that ops name by their `id`."""
        self.quantization_factors: dict[int, Cell] = {}
        """The bytes from which FIX takes them, for each queue that is given any."""
        self.signal_buffers: set[tuple[SSAValue, tuple[Operation, ...]]] | None = None
        """The buffers that hold signals, once a rule has looked for them."""
        self.outermost_scope = builder.scope
        self.unit_flags = UnitFlags(builder, _NO_HANDOVER)
        self.stack_top = 0
        implied = implied_cores(program.kernel, program.graph)
        self.left_to_other_core = {op for op, core in implied.items() if core is not program.core}

    @cached_property
    def program_ops(self) -> list[Operation]:
        """The source ops that this core runs."""
        graph = self.program.graph
        ops = graph.reachable_ops(self.program.kernel)
        skipped = (op for op in ops if core_of(op, graph) not in (None, self.program.core))
        foreign = {
            inner
            for op in skipped
            for inner in nested_ops(graph.callees[op] if isinstance(op, CallOp) else op)
        }
        foreign.update(inner for op in self.left_to_other_core for inner in ops_within(op, graph))
        return [op for op in ops if op not in foreign]

    def window(self, source: SSAValue) -> Window:
        return Window.of(self.builder.cell(source).handle)

    def placed(self, window: Window) -> Window:
        if window.address == NO_ADDRESS:
            raise self.builder.unsupported(
                "the declared tile has no address here", "pop into it before this op"
            )
        return window

    def choose(self, position: Index, options: Sequence[Index]) -> Index:
        """The option at a position, or the first if there is no such position."""
        chosen = options[0]
        for number, option in enumerate(options[1:], 1):
            chosen = self.scalars.select(self.scalars.equal(position, number), option, chosen)
        return chosen

    def view(
        self, window: Window, named_after: SSAValue | None = None, owner: str | None = None
    ) -> SSAValue:
        self.placed(window)
        attributes: dict[str, Attribute] = {}
        if window.is_handover:
            attributes["handover"] = UNIT
        if owner:
            attributes["owner"] = StringAttr(owner)
        name = named_after.name_hint if named_after else None
        return self.builder.view(window.type, window.geometry, name, attributes)

    def require(
        self,
        value: Index,
        limit: Index,
        problem: str,
        hint: str,
        code: Code = Code.BAD_OPERAND,
        *,
        warns: bool = False,
    ) -> None:
        self.scalars.require(value, limit, code, problem, hint, warns=warns)

    def reject(
        self, problem: str, hint: str, code: Code = Code.BAD_OPERAND, *, warns: bool = False
    ) -> None:
        """A finding wherever the op is reached."""
        self.require(1, 0, problem, hint, code, warns=warns)

    def launch_value(self, which: LaunchValue) -> Index:
        return self.builder.shared(which, lambda: aicore.LaunchValueOp(which, INDEX))


_Op = TypeVar("_Op", bound=Operation)
Rule = Callable[[Context, Any], None]


class RuleTable:
    """One rule for each op class. A rule for a base class serves the whole family."""

    def __init__(self, *others: "RuleTable") -> None:
        self._rules: dict[type, Rule] = {}
        for other in others:
            self._rules |= other._rules
        self.find = cache(self._find)

    def rule(
        self, op_class: type[_Op]
    ) -> Callable[[Callable[[Context, _Op], None]], Callable[[Context, _Op], None]]:
        def register(rule: Callable[[Context, _Op], None]) -> Callable[[Context, _Op], None]:
            self._rules[op_class] = rule
            return rule

        return register

    def _find(self, op_class: type) -> Rule | None:
        return next((self._rules[base] for base in op_class.__mro__ if base in self._rules), None)
