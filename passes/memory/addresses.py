"""What is known of an address, or another integer, before the kernel runs."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import SSAValue


def constant_of(value: SSAValue) -> int | None:
    bounds = bounds_of(value)
    return bounds[0] if bounds and bounds[0] == bounds[1] else None


def bounds_of(value: SSAValue) -> tuple[int, int] | None:
    """The least and the greatest value of an expression over constants that are not negative."""
    op = value.owner
    if isinstance(op, arith.ConstantOp):
        number = op.value.value.data if isinstance(op.value, IntegerAttr) else -1
        return (number, number) if number >= 0 else None
    if isinstance(op, arith.IndexCastOp | arith.ExtSIOp):
        return bounds_of(op.input)
    if isinstance(op, arith.RemUIOp | arith.RemSIOp):
        divisor = constant_of(op.rhs)
        return (0, divisor - 1) if divisor else None
    if not isinstance(op, arith.AddiOp | arith.MuliOp | arith.SelectOp):
        return None
    left, right = bounds_of(op.lhs), bounds_of(op.rhs)
    if left is None or right is None:
        return None
    if isinstance(op, arith.AddiOp):
        return left[0] + right[0], left[1] + right[1]
    if isinstance(op, arith.MuliOp):
        return left[0] * right[0], left[1] * right[1]
    return min(left[0], right[0]), max(left[1], right[1])
