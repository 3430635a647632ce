"""Lets ids or buffers take turns from one trip of a loop to the next."""

from itertools import takewhile

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.passes.analysis.tree import Loop


def counts_trips(loop: Loop) -> bool:
    """Whether the trip's number can be computed from the induction variable, and checked."""
    steps = (atoms for atoms, _ in loop.condition.terms if loop.counter in atoms)
    return isinstance(loop.op, scf.ForOp) and all(len(atoms) == 1 for atoms in steps)


def most_trips(loop: Loop) -> float:
    """Infinite if nothing bounds them."""
    return loop.counter.interval[1] + 1


def trips_of(loop: Loop) -> int | None:
    """How often it runs, if that is constant."""
    bounds = [bound.constant for bound, _ in loop.counter.upper]
    return None if not bounds or bounds[0] is None else bounds[0] + 1


def compute_turn(loop: scf.ForOp, turns: int) -> SSAValue:
    """The trip's number modulo `turns`, as an index, at the top of the loop's body."""
    body, value = loop.body.block, loop.body.block.args[0]
    if _constant(loop.lb) != 0:
        value = _at_top(body, arith.SubiOp(value, loop.lb))
    if _constant(loop.step) != 1:
        value = _at_top(body, arith.DivUIOp(value, loop.step))
    if isinstance(value.type, IntegerType):
        value = _at_top(body, arith.IndexCastOp(value, IndexType()))
    period = _at_top(body, arith.ConstantOp(IntegerAttr(turns, IndexType())))
    turn = _at_top(body, arith.RemUIOp(value, period))
    turn.name_hint = turn.name_hint or "turn"
    return turn


def _at_top(body: Block, op: Operation) -> SSAValue:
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


def _constant(value: SSAValue) -> int | None:
    constant = value.owner.value if isinstance(value.owner, arith.ConstantOp) else None
    return constant.value.data if isinstance(constant, IntegerAttr) else None
