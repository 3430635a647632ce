"""What every PTO rule works with, and the table in which rules are found."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, TypeVar

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.dialects.func import CallOp
from xdsl.ir import Attribute, Operation, SSAValue

from ascendir.dialects import aicore, pto
from ascendir.dialects.aicore import Index, LaunchValue
from ascendir.dialects.target import Core, Pipe
from ascendir.passes.lowering.builder import INDEX, Builder, Cell
from ascendir.passes.lowering.calls import CallGraph, nested_ops
from ascendir.passes.lowering.driver import Program
from ascendir.passes.lowering.scalars import Scalars
from ascendir.passes.lowering.windows import Window

UNIT = UnitAttr()
NO_ADDRESS = -1
"""The address of a declared tile that no pop has pointed at a slot."""

_INSTRUCTIONS: dict[Pipe, type[aicore.Instruction]] = {
    pipe: instruction
    for instruction in (aicore.CopyOp, aicore.VectorOp, aicore.CubeOp, aicore.ScalarOp)
    for pipe in instruction.PIPES
}


def instruction_on(pipe: Pipe) -> type[aicore.Instruction]:
    return _INSTRUCTIONS[pipe]


def core_of(op: Operation, graph: CallGraph) -> Core | None:
    """The one kind of core that runs a section, or a call of a function with a kind."""
    return pto.only_core(graph.callees[op] if isinstance(op, CallOp) else op)


class Context:
    def __init__(self, program: Program, builder: Builder) -> None:
        self.program = program
        self.chip = program.chip
        self.builder = builder
        self.scalars = Scalars(builder)
        self.queues: dict[int, Cell] = {}
        """The queues that ops name by their `id`."""
        self.stack_top = 0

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
        return [op for op in ops if op not in foreign]

    def window(self, source: SSAValue) -> Window:
        return Window.of(self.builder.cell(source).handle)

    def view(
        self, window: Window, named_after: SSAValue | None = None, owner: str | None = None
    ) -> SSAValue:
        if window.address == NO_ADDRESS:
            raise self.builder.unsupported(
                "the declared tile has no address here", "pop into it before this op"
            )
        attributes: dict[str, Attribute] = {}
        if window.is_handover:
            attributes["handover"] = UNIT
        if owner:
            attributes["owner"] = StringAttr(owner)
        name = named_after.name_hint if named_after else None
        return self.builder.view(window.type, window.geometry, name, attributes)

    def subblock(self) -> Index:
        which = LaunchValue.SUBBLOCK_IDX
        return self.builder.shared(which, lambda: aicore.LaunchValueOp.of(which, INDEX))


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
