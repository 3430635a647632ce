"""What is known of an `arith` integer before the kernel runs: constant folding and intervals.

`passes/analysis/scalar` reasons about unknown values too. The simulator evaluates on its own, since
it is the oracle for both.
"""

import operator
from collections.abc import Callable, Mapping

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, IntegerType, i1
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

_MONOTONE: dict[type[Operation], Callable[..., int]] = {
    arith.AddiOp: operator.add,
    arith.MuliOp: operator.mul,
    arith.IndexCastOp: int,
    arith.ExtSIOp: int,
}
"""Those that `bounds_of` follows. On operands that are not negative, they map ends to ends."""
_FOLDS: dict[type[Operation], Callable[..., int]] = {
    **_MONOTONE,
    arith.SubiOp: operator.sub,
    arith.MinSIOp: min,
    arith.MaxSIOp: max,
    arith.TruncIOp: int,
}
_LOGIC: dict[type[Operation], Callable[[int, int], int]] = {
    arith.AndIOp: lambda left, right: -(left & right),
    arith.OrIOp: lambda left, right: -(left | right),
    arith.XOrIOp: lambda left, right: -(left ^ right),
}
"""On `i1`, whose true is -1 as a signed number."""


def literal(value: SSAValue) -> int | None:
    """The number, if the value is an `arith.constant`. The parser's forward references are not."""
    owner = value.op if isinstance(value, OpResult) else None
    if isinstance(owner, arith.ConstantOp) and isinstance(attribute := owner.value, IntegerAttr):
        return attribute.value.data
    return None


def fold(op: Operation, constants: Mapping[SSAValue, int]) -> int | None:
    """The op's result, if its operands are among the constants and it does not wrap."""
    if isinstance(op, arith.ConstantOp):
        return literal(op.result)
    if isinstance(op, arith.ExtUIOp) and op.input in constants:
        return constants[op.input] % (1 << _width(op.input.type))
    if (logic := _LOGIC.get(type(op))) and op.results[0].type == i1:
        if all(operand in constants for operand in op.operands):
            return logic(*(constants[each] & 1 for each in op.operands))
    elif (compute := _FOLDS.get(type(op))) and all(each in constants for each in op.operands):
        number = compute(*(constants[each] for each in op.operands))
        if abs(number) < 1 << (_width(op.results[0].type) - 1):
            return number
    return None


def _width(integer: Attribute) -> int:
    return integer.bitwidth if isinstance(integer, IntegerType) else 64


def constant_of(value: SSAValue) -> int | None:
    bounds = bounds_of(value)
    return bounds[0] if bounds and bounds[0] == bounds[1] else None


def bounds_of(value: SSAValue) -> tuple[int, int] | None:
    """The least and the greatest value of an expression over constants that are not negative."""
    op = value.owner
    if (number := literal(value)) is not None:
        return (number, number) if number >= 0 else None
    if isinstance(op, arith.RemUIOp | arith.RemSIOp):
        divisor = constant_of(op.rhs)
        return (0, divisor - 1) if divisor else None
    if isinstance(op, arith.SelectOp):
        left, right = bounds_of(op.lhs), bounds_of(op.rhs)
        return (min(left[0], right[0]), max(left[1], right[1])) if left and right else None
    if isinstance(op, Operation) and (compute := _MONOTONE.get(type(op))):
        known = [bounds for operand in op.operands if (bounds := bounds_of(operand))]
        if len(known) == len(op.operands):
            return compute(*(low for low, _ in known)), compute(*(high for _, high in known))
    return None
