"""The cycles that the scalar unit spends on arithmetic and loops."""

from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import UnrealizedConversionCastOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from ascendir.dialects import aicore
from ascendir.dialects.target.costs import Costs
from ascendir.dialects.value_flow import incoming_values
from ascendir.passes.worklist import reachable

_FREE = (
    *(arith.ConstantOp, arith.IndexCastOp, arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp),
    *(arith.BitcastOp, UnrealizedConversionCastOp),
)
_DIVISIONS = arith.DivSIOp, arith.DivUIOp, arith.RemSIOp, arith.RemUIOp, arith.DivfOp
_LOOPS = scf.ForOp, scf.WhileOp


def scalar_cycles(function: FuncOp, costs: Costs) -> dict[Block, float]:
    """For one run of each block. Like a compiler, it drops checks and hoists invariants."""
    ops = list(function.body.walk())
    used = (e for op in ops if _acts(op) for e in (op.operands[:3] if op.regions else op.operands))
    needed = set(reachable(used, _sources))
    cycles = defaultdict[Block, float](float)
    homes: dict[Operation | Block, Block] = {}
    for op in ops:
        if isinstance(op, _LOOPS):
            cycles[op.regions[-1].block] += costs.scalar_iteration
        if _computes(op) and op.parent:
            varying = (homes.get(e.owner) or _block_of(e.owner) for e in op.operands)
            homes[op] = _hoisted(op.parent, list(varying))
            if op.results[0] in needed and not isinstance(op, _FREE):
                divides = isinstance(op, _DIVISIONS) and not isinstance(op.rhs.owner, _FREE[0])
                cycles[homes[op]] += costs.scalar_division if divides else costs.scalar_op
    return dict(cycles)


def _sources(value: SSAValue) -> Sequence[SSAValue]:
    op = value.owner
    return op.operands if isinstance(op, Operation) and _computes(op) else incoming_values(value)


def _computes(op: Operation) -> bool:
    return op.dialect_name() in ("arith", "math", "builtin")


def _acts(op: Operation) -> bool:
    is_check = isinstance(op, aicore.RequireOp)
    return not (_computes(op) or is_check or op.has_trait(IsTerminator)) or isinstance(
        op, scf.ConditionOp
    )


def _block_of(owner: Operation | Block) -> Block | None:
    return owner if isinstance(owner, Block) else owner.parent


def _hoisted(block: Block, definitions: list[Block | None]) -> Block:
    """The outermost block that has all of them, if that lies outside a loop."""
    home = at = block
    while at not in definitions and (op := at.parent_op()) and (outer := op.parent):
        if isinstance(op, FuncOp):
            break
        at = outer
        home = outer if isinstance(op, _LOOPS) else home
    return home
