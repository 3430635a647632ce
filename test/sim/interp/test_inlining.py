"""The generated statements of a hot loop compute what the closures of a cold one do."""

from itertools import product

import pytest
from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType, Signedness, UnrealizedConversionCastOp
from xdsl.utils.test_value import create_ssa_value

from ascendir.sim.interp.inlining import inlined
from ascendir.sim.interp.scalars import range_of, scalar_function
from ascendir.sim.interp.steps import RegisterFile
from ascendir.sim.operations.call import OperandError

TYPES = [
    *map(IntegerType, (1, 8, 32, 64)),
    *(IntegerType(width, Signedness.UNSIGNED) for width in (8, 64)),
]
BINARY = "Addi Subi Muli AndI OrI XOrI DivSI DivUI RemSI RemUI MinSI MaxSI MinUI ShLI".split()


def edges(kind):
    low, high = range_of(kind)
    near = (low, low + 1, -3, -1, 0, 1, 2, 127, 128, high // 2, high // 2 + 1, high)
    return {each for each in near if low <= each <= high}


def check(op):
    registers, function = RegisterFile(), scalar_function(op)
    ins, out = registers.all(op.operands), registers[op.results[0]]
    code = compile("\n".join(inlined(op, registers, "closure()")), op.name, "exec")
    for values in product(*(edges(each.type) for each in op.operands)):
        try:
            expected = function(*values)
        except OperandError:
            expected = "refused"
        r = dict(zip(ins, values, strict=True))
        exec(code, {"r": r, "closure": lambda r=r, value=expected: r.update({out: value})})
        assert r[out] == expected, (op, values)


@pytest.mark.parametrize("kind", TYPES, ids=str)
def test_arithmetic_and_comparisons(kind):
    operands = create_ssa_value(kind), create_ssa_value(kind)
    for name in BINARY:
        check(getattr(arith, f"{name}Op")(*operands))
    for predicate in arith.CMPI_COMPARISON_OPERATIONS:
        check(arith.CmpiOp(*operands, predicate))


@pytest.mark.parametrize("source", TYPES, ids=str)
def test_casts(source):
    casts = arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp, UnrealizedConversionCastOp
    for cast, result in product(casts, TYPES):
        check(cast.create(operands=[create_ssa_value(source)], result_types=[result]))
