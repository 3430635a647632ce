"""The rules for PTO in C++, whose tile ops stand among pointers and Ascend C's calls."""

from collections.abc import Callable

from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i64
from xdsl.ir import Attribute, Block, Operation

from ascendir.dialects import aicore, ascendc, pto
from ascendir.dialects.target import EVENT_IDS, Pipe
from ascendir.passes.lowering.ascendc import AscendCRules
from ascendir.passes.lowering.ascendc.spelling import AscendCSpelling
from ascendir.passes.lowering.ascendc.vector.masks import require_normal_mode
from ascendir.passes.lowering.builder import Builder
from ascendir.passes.lowering.driver import Program
from ascendir.passes.lowering.pto.context import Context
from ascendir.passes.lowering.pto.rules import RULES
from ascendir.passes.lowering.pto.spelling import PTOSpelling


class TileKernelRules(AscendCRules):
    def __init__(self, program: Program, builder: Builder, inline: Callable[[Block], None]) -> None:
        super().__init__(program, builder, inline)
        self._tiles = Context(program, builder)

    def lower_op(self, op: Operation) -> bool:
        rule = RULES.find(type(op))
        if rule is None or op in self._context.unreached:
            return super().lower_op(op)
        if isinstance(op, pto.TileOp) and op.pipe(self._tiles.chip) is Pipe.V:
            require_normal_mode(self._context)
        rule(self._tiles, op)
        return True

    def function_attributes(self) -> dict[str, Attribute]:
        """BiSheng adds no sync to tile ops, and so keeps no ids."""
        attributes = super().function_attributes()
        attributes.pop(aicore.COMPILER_SYNC, None)
        attributes[aicore.USABLE_IDS] = IntegerAttr(EVENT_IDS, i64)
        if ascendc.WRAPPED in self._tiles.program.kernel.attributes:
            del attributes[aicore.USABLE_IDS]
        return attributes


class TileKernelSpelling(AscendCSpelling):
    def __init__(self, module: ModuleOp) -> None:
        super().__init__(module)
        own = PTOSpelling(module)
        self.flag, self.barrier = own.flag, own.barrier
