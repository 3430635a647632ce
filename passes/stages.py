"""The stage of an iteration, by which ids and buffers rotate."""

from itertools import takewhile

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects.integers import literal


def compute_iteration(loop: scf.ForOp) -> SSAValue:
    """The iteration's number, as an index, at the top of the loop's body."""
    body, value = loop.body.block, loop.body.block.args[0]
    if literal(loop.lb) != 0:
        value = at_top(body, arith.SubiOp(value, loop.lb))
    if literal(loop.step) != 1:
        value = at_top(body, arith.DivUIOp(value, loop.step))
    if isinstance(value.type, IntegerType):
        value = at_top(body, arith.IndexCastOp(value, IndexType()))
    return value


def compute_stage(loop: scf.ForOp, stages: int) -> SSAValue:
    """That number modulo `stages`."""
    body, iteration = loop.body.block, compute_iteration(loop)
    period = at_top(body, arith.ConstantOp(IntegerAttr(stages, IndexType())))
    stage = at_top(body, arith.RemUIOp(iteration, period))
    stage.name_hint = stage.name_hint or "turn"
    return stage


def at_top(body: Block, op: Operation) -> SSAValue:
    """The op's result, or that of its like among the arithmetic with which the body begins."""
    point = InsertPoint.at_start(body)
    for other in takewhile(lambda each: each.dialect_name() == "arith", body.ops):
        parts = [(type(o), *o.operands, o.properties, o.result_types) for o in (op, other)]
        if parts[0] == parts[1]:
            op.erase()
            return other.results[0]
        if any(operand.owner is other for operand in op.operands):
            point = InsertPoint.after(other)
    Rewriter.insert_op(op, point)
    return op.results[0]
