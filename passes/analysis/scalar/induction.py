"""Recognizes basic induction variables: those that change by the same amount each iteration."""

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import BlockArgument, SSAValue

from ascendir.dialects.value_flow import yielded


def increments(arg: BlockArgument) -> list[tuple[int, SSAValue]] | None:
    """The signed values whose sum each iteration adds to a carried value, if none varies."""
    loop = arg.block.parent_op()
    assert isinstance(loop, scf.ForOp | scf.WhileOp)

    def is_fixed(value: SSAValue) -> bool:
        return isinstance(value.owner, arith.ConstantOp) or not loop.is_ancestor(value.owner)

    end = loop.regions[-1].block.last_op
    assert end is not None
    value = end.operands[arg.index - isinstance(loop, scf.ForOp)]
    addends: list[tuple[int, SSAValue]] = []
    while value is not arg:
        owner = value.owner
        if isinstance(owner, arith.AddiOp | arith.SubiOp) and is_fixed(owner.rhs):
            addends.append((1 if isinstance(owner, arith.AddiOp) else -1, owner.rhs))
            value = owner.lhs
        elif isinstance(owner, arith.AddiOp) and is_fixed(owner.lhs):
            addends.append((1, owner.lhs))
            value = owner.rhs
        elif isinstance(loop, scf.WhileOp) and owner is loop.after_region.block:
            condition = loop.before_region.block.last_op
            assert isinstance(condition, scf.ConditionOp) and isinstance(value, BlockArgument)
            value = condition.args[value.index]
        else:
            return None
    return addends


def saturating_decrement(arg: BlockArgument) -> int | None:
    """The constant c, if each iteration makes a carried value `max(value, c) - c`."""
    loop, total = arg.block.parent_op(), 0
    if not isinstance(loop, scf.ForOp):
        return None
    value = yielded(loop.body.block)[arg.index - 1]
    while value is not arg:
        less = value.owner
        most = less.lhs.owner if isinstance(less, arith.SubiOp) else None
        if not (isinstance(most, arith.MaxUIOp) and isinstance(less, arith.SubiOp)):
            return None
        amount = less.rhs.owner
        if most.rhs is not less.rhs or not isinstance(amount, arith.ConstantOp):
            return None
        assert isinstance(amount.value, IntegerAttr)
        value, total = most.lhs, total + amount.value.value.data
    return total
