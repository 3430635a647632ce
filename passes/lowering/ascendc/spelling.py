"""How Ascend C writes flags and barriers."""

from collections.abc import Sequence

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i32
from xdsl.ir import Operation

from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import OPS
from ascendir.dialects.target import Core, Pipe
from ascendir.passes.lowering.ascendc.rules import AscendCRules
from ascendir.passes.lowering.calls import CallGraph

_IS_CORE = {Core.CUBE: OPS["ascend_is_aic"], Core.VECTOR: OPS["ascend_is_aiv"]}


class AscendCSpelling:
    closes = False
    """`~TPipe` ends a kernel with that barrier, and a kernel without a pipe chose not to."""

    def __init__(self, module: ModuleOp) -> None:
        graph = CallGraph(module)
        self._mixed = [each for each in graph.kernels if len(AscendCRules.cores(each, graph)) > 1]

    def flag(self, raises: bool, source: Pipe, destination: Pipe, flag_id: Index) -> Operation:
        value = (
            arith.ConstantOp(IntegerAttr(flag_id, i32)).result
            if isinstance(flag_id, int)
            else flag_id
        )
        return OPS["set_flag" if raises else "wait_flag"](value, event=(source, destination))

    def barrier(self, pipe: Pipe) -> Operation:
        return OPS["pipe_barrier"](pipe=pipe)

    def for_core(
        self, ops: list[Operation], core: Core, surroundings: Sequence[Operation]
    ) -> list[Operation]:
        ids = [
            v.owner
            for op in ops
            for v in op.operands
            if isinstance(v.owner, Operation) and v.owner.parent is None
        ]
        is_guarded = any(
            isinstance(op, scf.IfOp) and isinstance(op.cond.owner, tuple(_IS_CORE.values()))
            for op in surroundings
        )
        if is_guarded or surroundings[-1] not in self._mixed:
            return [*ids, *ops]
        guard = _IS_CORE[core]()
        return [guard, scf.IfOp(guard, [], [*ids, *ops, scf.YieldOp()])]
