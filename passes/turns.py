"""Lets ids or buffers take turns from one trip of a loop to the next."""

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Operation, SSAValue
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
    value: SSAValue = loop.body.block.args[0]
    ops: list[Operation] = []
    if not _is_constant(loop.lb, 0):
        ops.append(arith.SubiOp(value, loop.lb))
        value = ops[-1].results[0]
    if not _is_constant(loop.step, 1):
        ops.append(arith.DivUIOp(value, loop.step))
        value = ops[-1].results[0]
    if isinstance(value.type, IntegerType):
        ops.append(arith.IndexCastOp(value, IndexType()))
        value = ops[-1].results[0]
    period = arith.ConstantOp(IntegerAttr(turns, IndexType()))
    turn = arith.RemUIOp(value, period)
    turn.result.name_hint = "turn"
    Rewriter.insert_op([*ops, period, turn], InsertPoint.at_start(loop.body.block))
    return turn.result


def _is_constant(value: SSAValue, number: int) -> bool:
    constant = value.owner.value if isinstance(value.owner, arith.ConstantOp) else None
    return isinstance(constant, IntegerAttr) and constant.value.data == number
