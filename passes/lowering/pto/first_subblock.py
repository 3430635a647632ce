"""Keeps a kernel's vector work to the first vector core, where both would do the very same."""

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects import pto
from ascendir.dialects.interfaces import CrossCoreSync
from ascendir.dialects.target import Core
from ascendir.passes.lowering.calls import CallGraph, nested_ops
from ascendir.passes.lowering.pto.sections import core_of, needed_core, ops_within


def keep_to_first_vector_core(kernel: FuncOp, graph: CallGraph) -> None:
    """Signals stay outside the guards, since the cube core waits for both vector cores."""
    _Guard(graph).function(kernel, is_vector=False)


class _Guard:
    def __init__(self, graph: CallGraph) -> None:
        self._graph = graph
        self._done: set[FuncOp] = set()

    def function(self, function: FuncOp, *, is_vector: bool) -> None:
        if function in self._done:
            return
        self._done.add(function)
        number, zero = pto.GetSubblockIdxOp(), arith.ConstantOp(IntegerAttr(0, i64))
        test = arith.CmpiOp(number, zero, "eq")
        number.result.name_hint, test.result.name_hint = "subblock", "is_first_subblock"
        self._block(function.body.block, test.result, is_vector=is_vector)
        for op in (number, zero, test):
            op.location = function.location
        if test.result.uses:
            Rewriter.insert_op([number, zero, test], InsertPoint.at_start(function.body.block))

    def _block(self, block: Block, is_first: SSAValue, *, is_vector: bool) -> None:
        run: list[Operation] = []
        for op in list(block.ops):
            inner = list(ops_within(op, self._graph))
            cores = {core_of(each, self._graph) or needed_core(each) for each in inner} - {None}
            signals = any(each.has_trait(CrossCoreSync) for each in inner)
            is_plain = not (signals or any(isinstance(each, pto.SectionOp) for each in inner))
            stores = is_vector and any(isinstance(each, pto.StoreScalarOp) for each in inner)
            if is_plain and (cores == {Core.VECTOR} or stores):
                run.append(op)
            elif is_plain and not cores and op.next_op and run and not op.regions:
                self._add_or_hoist(op, run)
            else:
                self._wrap(run, is_first)
                run = []
                if Core.VECTOR in cores or (is_vector and not cores):
                    self._descend(op, is_first, is_vector=is_vector)
        self._wrap(run, is_first)

    def _descend(self, op: Operation, is_first: SSAValue, *, is_vector: bool) -> None:
        is_vector |= core_of(op, self._graph) is Core.VECTOR
        if isinstance(op, CallOp):
            self.function(self._graph.callees[op], is_vector=is_vector)
        for block in (each for region in op.regions for each in region.blocks):
            self._block(block, is_first, is_vector=is_vector)

    @staticmethod
    def _add_or_hoist(op: Operation, run: list[Operation]) -> None:
        """Later ops may need a handle or a number, so what can be made before the guard is."""
        is_independent = not any(each.owner in run for each in op.operands)
        if op.results and is_independent and not isinstance(op, pto.LoadScalarOp):
            op.detach()
            Rewriter.insert_op(op, InsertPoint.before(run[0]))
        else:
            run.append(op)

    def _wrap(self, run: list[Operation], is_first: SSAValue) -> None:
        """An op whose result is needed after the run stays outside."""
        inside = {*run, *(inner for op in run for inner in nested_ops(op))}
        for place, op in enumerate(run):
            if any(use.operation not in inside for each in op.results for use in each.uses):
                self._wrap(run[:place], is_first)
                return self._wrap(run[place + 1 :], is_first)
        if run:
            guard = scf.IfOp(is_first, [], [end := scf.YieldOp()])
            guard.location = end.location = run[0].location
            Rewriter.insert_op(guard, InsertPoint.before(run[0]))
            for op in run:
                op.detach()
            Rewriter.insert_op(run, InsertPoint.before(end))
