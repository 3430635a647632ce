"""The scalar ops, against arithmetic on exact numbers."""

import itertools
import math
import operator
from fractions import Fraction

import numpy as np
import pytest
from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    Signedness,
    UnrealizedConversionCastOp,
    VectorType,
    bf16,
    f16,
    f32,
    f64,
    i1,
    i8,
    i32,
    i64,
)
from xdsl.dialects.math import SqrtOp
from xdsl.ir import Block

from ascendir.sim.dtypes import dtype_of
from ascendir.sim.interp.scalars import constant_value, scalar_function
from ascendir.sim.operations.call import OperandError

INDEX, UI32 = IndexType(), IntegerType(32, Signedness.UNSIGNED)
INF, NAN = math.inf, math.nan


def binary(kind, value_type, *predicate):
    return scalar_function(kind(*Block(arg_types=[value_type] * 2).args, *predicate))


def cast(kind, source, result):
    return scalar_function(
        kind.create(operands=Block(arg_types=[source]).args, result_types=[result])
    )


def signed(value, width):
    return value % 2**width - (2**width if value % 2**width >= 2 ** (width - 1) else 0)


def unsigned(value, width):
    return value % 2**width


def held(value, width):
    return unsigned(value, 1) if width == 1 else signed(value, width)


def pairs(width):
    edges = (0, 1, 2, 7, -1, -2, -7, 2 ** (width - 1) - 1, -(2 ** (width - 1)))
    return itertools.product({held(edge, width) for edge in edges}, repeat=2)


INTEGER_TYPES = [(i1, 1), (i8, 8), (i32, 32), (INDEX, 64)]
INTEGER_OPS = [
    (arith.AddiOp, signed, operator.add),
    (arith.SubiOp, signed, operator.sub),
    (arith.MuliOp, signed, operator.mul),
    (arith.DivSIOp, signed, lambda a, b: math.trunc(Fraction(a, b))),
    (arith.DivUIOp, unsigned, lambda a, b: math.trunc(Fraction(a, b))),
    (arith.FloorDivSIOp, signed, lambda a, b: math.floor(Fraction(a, b))),
    (arith.CeilDivSIOp, signed, lambda a, b: math.ceil(Fraction(a, b))),
    (arith.CeilDivUIOp, unsigned, lambda a, b: math.ceil(Fraction(a, b))),
    (arith.RemSIOp, signed, lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1)),
    (arith.RemUIOp, unsigned, operator.mod),
    (arith.MinSIOp, signed, min),
    (arith.MaxSIOp, signed, max),
    (arith.MinUIOp, unsigned, min),
    (arith.MaxUIOp, unsigned, max),
    (arith.AndIOp, unsigned, operator.and_),
    (arith.OrIOp, unsigned, operator.or_),
    (arith.XOrIOp, unsigned, operator.xor),
]


@pytest.mark.parametrize(("value_type", "width"), INTEGER_TYPES)
@pytest.mark.parametrize(("kind", "read", "formula"), INTEGER_OPS)
def test_integer_arithmetic_wraps(kind, read, formula, value_type, width):
    function = binary(kind, value_type)
    for a, b in pairs(width):
        if b == 0 and ("div" in kind.name or "rem" in kind.name):
            with pytest.raises(OperandError, match="division by zero"):
                function(a, b)
        else:
            assert function(a, b) == held(formula(read(a, width), read(b, width)), width)


def test_shifts():
    assert [binary(arith.ShLIOp, i8)(3, by) for by in (1, 6, 8, -1)] == [6, -64, 0, 0]
    assert [binary(arith.ShRSIOp, i8)(-8, by) for by in (1, 8, -1)] == [-4, -1, -1]
    assert [binary(arith.ShRUIOp, i8)(-8, by) for by in (0, 1, 8)] == [-8, 124, 0]


@pytest.mark.parametrize(("value_type", "width"), INTEGER_TYPES)
@pytest.mark.parametrize("predicate", arith.CMPI_COMPARISON_OPERATIONS)
def test_integer_comparisons(predicate, value_type, width):
    function, order = binary(arith.CmpiOp, value_type, predicate), getattr(operator, predicate[-2:])
    read = unsigned if predicate[0] == "u" else signed
    for a, b in pairs(width):
        assert function(a, b) == order(read(a, width), read(b, width))


@pytest.mark.parametrize(
    ("predicate", "verdicts"),
    {
        **{"false": "0000", "oeq": "0100", "ogt": "0010", "oge": "0110", "olt": "1000"},
        **{"ole": "1100", "one": "1010", "ord": "1110", "ueq": "0101", "ugt": "0011"},
        **{"uge": "0111", "ult": "1001", "ule": "1101", "une": "1011", "uno": "0001"},
        "true": "1111",
    }.items(),
)
def test_float_comparisons(predicate, verdicts):
    function = binary(arith.CmpfOp, f32, predicate)
    assert "".join(str(function(a, 1.0)) for a in (0.0, 1.0, 2.0, NAN)) == verdicts


@pytest.mark.parametrize(
    ("kind", "value_type", "a", "b", "expected"),
    [
        (arith.AddfOp, f32, 2.0**24, 1.0, 2.0**24),
        (arith.AddfOp, f64, 2.0**24, 1.0, 2.0**24 + 1),
        (arith.AddfOp, f16, 2048.0, 3.0, 2052.0),
        (arith.SubfOp, bf16, 260.0, 3.0, 256.0),
        (arith.MulfOp, f16, -256.0, 256.0, -INF),
        (arith.MulfOp, f32, 2.0**100, 2.0**100, INF),
        (arith.MulfOp, bf16, 2.0**100, 2.0**100, INF),
        (arith.MulfOp, bf16, -(2.0**-133), 0.5, -0.0),
        (arith.DivfOp, bf16, 1.0, 3.0, 171 / 512),
        (arith.DivfOp, f32, 1.0, -0.0, -INF),
        (arith.DivfOp, f32, 0.0, 0.0, NAN),
        (arith.MaximumfOp, f32, -0.0, 0.0, 0.0),
        (arith.MinimumfOp, f32, 0.0, -0.0, -0.0),
        (arith.MaximumfOp, f32, 1.0, NAN, NAN),
        (arith.MinimumfOp, f32, NAN, 1.0, NAN),
        (arith.MaxnumfOp, f32, 1.0, NAN, 1.0),
        (arith.MinnumfOp, f32, 2.0, 1.0, 1.0),
    ],
)
def test_float_arithmetic_rounds_to_its_type(kind, value_type, a, b, expected):
    assert repr(binary(kind, value_type)(a, b)) == repr(expected)


@pytest.mark.parametrize(("value_type", "digits"), [(bf16, 8), (f16, 11), (f32, 24), (f64, 53)])
def test_a_square_root_rounds_to_its_type(value_type, digits):
    root = cast(SqrtOp, value_type, value_type)
    # The root of 2 with one digit too many, which then decides the rounding.
    nearest = (math.isqrt(2 * 4**digits) + 1) // 2
    assert root(2.0) == nearest / 2 ** (digits - 1)
    assert [repr(root(each)) for each in (-0.0, -1.0, INF, NAN)] == ["-0.0", "nan", "inf", "nan"]


@pytest.mark.parametrize(
    ("kind", "source", "result", "value", "expected"),
    [
        (arith.IndexCastOp, INDEX, i32, 2**31, -(2**31)),
        (arith.IndexCastOp, i32, INDEX, -1, -1),
        (arith.TruncIOp, i32, i1, 3, 1),
        (arith.ExtSIOp, i1, i32, 1, -1),
        (arith.ExtUIOp, i1, i32, 1, 1),
        (arith.ExtUIOp, i8, i32, -1, 255),
        (arith.SIToFPOp, i64, f32, 2**60 + 2**36 + 1, 2.0**60 + 2**37),
        (arith.UIToFPOp, i8, f16, -1, 255.0),
        (arith.FPToSIOp, f32, i32, -2.75, -2),
        (arith.FPToSIOp, f32, i32, INF, 2**31 - 1),
        (arith.FPToSIOp, f32, i32, NAN, 0),
        (arith.FPToUIOp, f32, i8, 200.5, -56),
        (arith.TruncFOp, f32, bf16, 259.0, 260.0),
        (arith.ExtFOp, f16, f32, 0.5, 0.5),
        (arith.NegfOp, f32, f32, 0.0, -0.0),
        (arith.BitcastOp, f32, i32, -2.0, 0xC0000000 - 2**32),
        (arith.BitcastOp, IntegerType(16), bf16, 0x3FC0, 1.5),
        (UnrealizedConversionCastOp, i32, UI32, -1, 2**32 - 1),
        (UnrealizedConversionCastOp, UI32, i32, 2**32 - 1, -1),
    ],
)
def test_casts(kind, source, result, value, expected):
    assert repr(cast(kind, source, result)(value)) == repr(expected)


def test_select():
    select = scalar_function(arith.SelectOp(*Block(arg_types=[i1, i32, i32]).args))
    assert (select(1, 5, 6), select(0, 5, 6)) == (5, 6)


def test_constants_are_in_the_range_of_their_type():
    attributes = [IntegerAttr(1, i1), IntegerAttr(255, i8), FloatAttr(0.1, f16)]
    values = [constant_value(arith.ConstantOp(attribute)) for attribute in attributes]
    assert values == [1, -1, 1638 / 2**14]


def test_other_ops_have_no_function():
    assert scalar_function(arith.ConstantOp(IntegerAttr(1, i32))) is None
    assert binary(arith.MulSIExtendedOp, i32) is None
    assert binary(arith.AddiOp, VectorType(i32, [4])) is None


def test_element_types():
    names = [dtype_of(element).name for element in (INDEX, i1, i8, UI32, f16, bf16)]
    assert names == ["int64", "bool", "int8", "uint32", "float16", "bfloat16"]
    assert dtype_of(f32) == np.float32
    with pytest.raises(ValueError, match="i4"):
        dtype_of(IntegerType(4))
