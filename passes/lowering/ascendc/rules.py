"""Ascend C's side of the driver: kinds of core, arguments, and the table of all rules."""

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.dialects import scf
from xdsl.dialects.builtin import IntegerAttr, IntegerType, MemRefType, UnitAttr, i8, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation

from ascendir.dialects import aicore, ascendc
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.functions import VectorFunctionOp
from ascendir.dialects.location import name_of
from ascendir.dialects.target import Core
from ascendir.passes.lowering.ascendc import (
    allocation,
    copies,
    cross_core,
    cube,
    functions,
    group_limits,
    group_messages,
    groups,
    launch,
    local_pointers,
    matmul,
    matmul_batches,
    matmul_iteration,
    mutexes,
    ordering,
    polling,
    queues,
    tensors,
    vector,
)
from ascendir.passes.lowering.ascendc.constraints import require_constraints
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.kernel_types import cores_of, kernel_type
from ascendir.passes.lowering.ascendc.values import lower_value_op
from ascendir.passes.lowering.builder import Builder, Cell
from ascendir.passes.lowering.calls import CallGraph
from ascendir.passes.lowering.driver import Program

_FAMILIES = (
    allocation,
    copies,
    cross_core,
    cube,
    functions,
    group_messages,
    groups,
    launch,
    local_pointers,
    matmul,
    matmul_batches,
    matmul_iteration,
    mutexes,
    ordering,
    polling,
    queues,
    tensors,
    vector,
)
RULES = RuleTable({name: rule for family in _FAMILIES for name, rule in family.RULES.items()})


class AscendCRules:
    def __init__(self, program: Program, builder: Builder, inline: Callable[[Block], None]) -> None:
        is_mixed = len(self.cores(program.kernel, program.graph)) > 1
        self._context = Context(program, builder, inline, is_mixed)

    @staticmethod
    def kernels(graph: CallGraph) -> Sequence[FuncOp]:
        return [each for each in graph.kernels if ascendc.ENTRY in each.attributes] or graph.kernels

    @staticmethod
    def cores(kernel: FuncOp, graph: CallGraph) -> Sequence[Core]:
        return cores_of(kernel, graph)

    def lower_argument(self, argument: BlockArgument) -> dict[str, Attribute] | None:
        if not isinstance(argument.type, MemRefType):
            return None
        block = self._context.builder.scope.block
        pointer = block.insert_arg(i64, len(block.args))
        pointer.name_hint = argument.name_hint
        self._context.bind_pointer(argument, pointer)
        element = cast(MemRefType[Attribute], argument.type).element_type
        is_bytes = "." in element.name or (
            isinstance(element, IntegerType) and element.bitwidth == 4
        )
        return {aicore.ARG_BUFFER: i8 if is_bytes else element}

    def lower_op(self, op: Operation) -> bool:
        context = self._context
        if op in context.unreached:
            return True
        if op.name.startswith("arith."):
            return False
        if isinstance(op, ApiOp) and (rule := RULES.get(op.ROW.mnemonic)):
            require_constraints(context, op)
            rule(context, op)
        elif isinstance(op, VectorFunctionOp):
            functions.lower_function(context, op)
        elif isinstance(op, aicore.IntrinsicOp) and context.function is None:
            problem = f"{name_of(op)} is modelled only within a vector function"
            raise context.builder.unsupported(problem, "move it into one")
        elif isinstance(op, scf.IfOp) and isinstance(taken := context.builder.index(op.cond), int):
            self._lower_taken_side(
                op, op.true_region.first_block if taken else op.false_region.first_block
            )
        elif op is context.program.kernel.body.block.last_op:
            context.finish()
        else:
            return lower_value_op(context, op)
        return True

    def _lower_taken_side(self, op: scf.IfOp, side: Block | None) -> None:
        """The other side may be for the other kind of core, and mean nothing on this one."""
        builder = self._context.builder
        if side is None or side.last_op is None:
            return
        self._context.inline(side)
        for result, yielded in zip(op.results, side.last_op.operands, strict=True):
            value = builder.values[yielded]
            builder.bind(result, value.handle if isinstance(value, Cell) else value)

    def function_attributes(self) -> dict[str, Attribute]:
        group_limits.check_own_flags(self._context)
        attributes: dict[str, Attribute] = {
            aicore.USABLE_IDS: IntegerAttr(ordering.AUTHORS_IDS, i64)
        }
        if self._context.core is Core.VECTOR:
            attributes[aicore.COMPILER_SYNC] = UnitAttr()
            if kernel_type(self._context) is ascendc.KernelType.MIX_1_1:
                attributes[aicore.FIRST_SUBBLOCK_ONLY] = UnitAttr()
        return attributes
