"""PTO's side of the driver: kinds of core, sections, arguments, and the table of all rules."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import MemRefType, StringAttr, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation
from xdsl.utils.hints import isa

from ascendir.dialects import aicore, pto
from ascendir.dialects.aicore import LaunchValue
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.lowering.builder import INDEX, Builder
from ascendir.passes.lowering.calls import CallGraph
from ascendir.passes.lowering.driver import Program
from ascendir.passes.lowering.pto import (
    addresses,
    comm,
    compute,
    cross_core,
    handles,
    ordering,
    queue_setup,
    queues,
    sessions,
    signals,
    stack,
)
from ascendir.passes.lowering.pto.context import LAUNCH_PREFIX, UNIT, Context, RuleTable
from ascendir.passes.lowering.pto.layout import view_type
from ascendir.passes.lowering.pto.missing_scratch import missing_scratch
from ascendir.passes.lowering.pto.sections import core_of, declared_core, implied_cores
from ascendir.passes.lowering.windows import Window, dense_strides

RULES = RuleTable(
    addresses.RULES,
    comm.RULES,
    compute.RULES,
    cross_core.RULES,
    handles.RULES,
    ordering.RULES,
    queue_setup.RULES,
    queues.RULES,
    sessions.RULES,
    signals.RULES,
    stack.RULES,
)

_LAUNCH_VALUES: dict[type[Operation], LaunchValue] = {
    pto.GetBlockIdxOp: LaunchValue.BLOCK_IDX,
    pto.GetBlockNumOp: LaunchValue.BLOCK_NUM,
    pto.GetSubblockIdxOp: LaunchValue.SUBBLOCK_IDX,
    pto.GetSubblockNumOp: LaunchValue.SUBBLOCK_NUM,
}


@RULES.rule(pto.LaunchValueOp)
def lower_launch_value(context: Context, op: pto.LaunchValueOp) -> None:
    lowered = aicore.LaunchValueOp(_LAUNCH_VALUES[type(op)], op.result.type)
    context.builder.bind(op.result, context.builder.emit(lowered).result)


@RULES.rule(pto.PrintOp)
def lower_print(context: Context, op: pto.PrintOp) -> None:
    """It prints a register, and touches no memory of the kernel's."""


@RULES.rule(pto.TrapOp)
def lower_trap(context: Context, op: pto.TrapOp) -> None:
    """The proof goes on past it, as if it might return."""
    context.builder.issue(aicore.ScalarOp(Pipe.S, "trap", [], []))


@RULES.rule(pto.YieldOp)
def lower_yield(context: Context, op: pto.YieldOp) -> None:
    region, values = op.parent_op(), context.builder.values
    assert region is not None
    for result, value in zip(region.results, op.values, strict=True):
        values[result] = values[value]


class PTORules:
    def __init__(self, program: Program, builder: Builder, inline: Callable[[Block], None]) -> None:
        self._context = Context(program, builder)
        self._inline = inline
        builder.findings |= dict.fromkeys(missing_scratch(program))

    @staticmethod
    def kernels(graph: CallGraph) -> Sequence[FuncOp]:
        return graph.kernels

    @staticmethod
    def cores(kernel: FuncOp, graph: CallGraph) -> Sequence[Core]:
        if implied_cores(kernel, graph):
            return sorted(Core)
        ops = graph.reachable_ops(kernel)
        if kinds := {core for op in ops if (core := core_of(op, graph))}:
            own = pto.only_core(kernel)
            has_sections = any(isinstance(op, pto.SectionOp) for op in ops)
            return sorted(kinds) if own is None or has_sections else [own]
        if core := declared_core(kernel):
            return [core]
        return [Core.CUBE] if any(isinstance(op, pto.AicInitializePipeOp) for op in ops) else []

    def lower_argument(self, argument: BlockArgument) -> dict[str, Attribute] | None:
        builder, source_type = self._context.builder, argument.type
        name = argument.name_hint or ""
        which = name.removeprefix(LAUNCH_PREFIX)
        is_global = isinstance(source_type, pto.PtrType) and source_type.space is Space.GM
        # pto-dsl passes the address for `set_ffts` as a memref.
        if isa(source_type, MemRefType) or (isinstance(source_type, pto.PtrType) and is_global):
            builder.bind(argument, self._add_argument(argument, i64))
            return {aicore.ARG_BUFFER: view_type(Space.GM, source_type.element_type).element}
        if isinstance(source_type, pto.TensorViewType | pto.PartitionViewType):
            return self._lower_view_argument(argument, source_type)
        if isinstance(source_type, pto.PtrType):
            builder.bind(argument, self._add_argument(argument, i64))
            return {}
        if isinstance(source_type, pto.TileBufType):
            return self._lower_tile_argument(argument, source_type)
        if name.startswith(LAUNCH_PREFIX) and which in list(LaunchValue):
            builder.bind(argument, self._add_argument(argument, source_type))
            return {aicore.ARG_LAUNCH: StringAttr(which)}
        return None

    def _add_argument(self, source: BlockArgument, lowered_type: Attribute) -> BlockArgument:
        block = self._context.builder.scope.block
        argument = block.insert_arg(lowered_type, len(block.args))
        argument.name_hint = source.name_hint
        return argument

    def _lower_tile_argument(
        self, argument: BlockArgument, tile: pto.TileBufType
    ) -> dict[str, Attribute]:
        """It becomes its address, which may be any, and the valid extents that are left open."""
        address = self._add_argument(argument, i64)
        valid = (self._add_argument(argument, INDEX) if n is None else n for n in tile.valid_shape)
        window = handles.tile_at(self._context, tile, address, tuple(valid))
        self._context.builder.bind(argument, window.handle)
        return {}

    def _lower_view_argument(
        self, argument: BlockArgument, view: pto.ShapedType
    ) -> dict[str, Attribute]:
        """It counts as a dense buffer of its own. Other strides would give the same overlaps.

        Each length that the type leaves open becomes an argument after the pointer.
        """
        pointer = self._add_argument(argument, i64)
        shape = tuple(self._add_argument(argument, INDEX) if n is None else n for n in view.shape)
        stored_as = view_type(Space.GM, view.element_type)
        strides = dense_strides(self._context.scalars, shape)
        window = Window.whole(stored_as, pointer, shape, strides)
        self._context.builder.bind(argument, window.handle)
        return {aicore.ARG_BUFFER: stored_as.element}

    def lower_op(self, op: Operation) -> bool:
        program = self._context.program
        if op in self._context.left_to_other_core:
            self._skip(op)
        elif rule := RULES.find(type(op)):
            rule(self._context, op)
        elif core_of(op, program.graph) not in (None, program.core):
            if op.results:
                raise self._context.builder.unsupported(
                    f"a {program.core} core skips this call, and so has none of its results",
                    "return nothing from a function for one kind of core",
                )
        elif isinstance(op, pto.SectionOp | pto.FusionRegionOp):
            self._inline(op.body.block)
        else:
            return False
        return True

    def _skip(self, op: Operation) -> None:
        users = {use.operation for result in op.results for use in result.uses}
        if users and not users.isdisjoint(self._context.program_ops):
            raise self._context.builder.unsupported(
                f"a {self._context.program.core} core skips this op, but needs its result",
                "put the op and all that depends on it into one section",
            )

    def function_attributes(self) -> dict[str, Attribute]:
        """On A5, PTOAS keeps the second vector core out of a kernel with an unsplit queue."""
        context = self._context
        if context.program.core is Core.CUBE or not context.chip.cores_share_local_memory:
            return {}
        ops = context.program_ops
        if any(isinstance(op, pto.GetSubblockIdxOp | pto.GetSubblockNumOp) for op in ops):
            return {}
        is_unsplit = any(isinstance(op, pto.QueueOp) and not op.split.value.data for op in ops)
        return {aicore.FIRST_SUBBLOCK_ONLY: UNIT} if is_unsplit else {}
