"""Scalars between their source types and the integers that a struct keeps of them."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    AnyFloat,
    FloatAttr,
    IndexType,
    IntegerType,
    Signedness,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from ascendir.dialects.aicore import Index
from ascendir.passes.lowering.ascendc.context import Context


def is_number(kind: Attribute) -> bool:
    return isinstance(kind, IntegerType | IndexType | AnyFloat)


def _is_unsigned(kind: Attribute) -> bool:
    return kind == i1 or (isa(kind, IntegerType) and kind.signedness.data is Signedness.UNSIGNED)


def number_of(context: Context, value: SSAValue) -> Index:
    """An integer's value, by the sign of its type."""
    kind, constant = value.type, context.builder.constants.get(value)
    if not isa(kind, IntegerType) or kind.bitwidth == 64:
        return context.widened(value)
    if constant is not None:
        return constant % (1 << kind.bitwidth) if _is_unsigned(kind) else constant
    plain = context.same_bits(value, IntegerType(kind.bitwidth))
    extend = arith.ExtUIOp if _is_unsigned(kind) else arith.ExtSIOp
    return context.builder.shared((extend, plain), lambda: extend(plain, i64))


def bits_of(context: Context, value: SSAValue) -> Index:
    if isinstance(value.type, AnyFloat):
        value = context.same_bits(value, IntegerType(value.type.bitwidth))
    return context.widened(value)


def from_bits(context: Context, bits: Index, kind: Attribute) -> SSAValue:
    if isinstance(kind, IndexType):
        return context.scalars.value(bits, kind)
    if not (isa(kind, IntegerType) or isinstance(kind, AnyFloat)):
        raise context.builder.unsupported(f"{kind} is no number", "use an integer or a float")
    width = kind.bitwidth
    if isinstance(bits, int):
        half = 1 << (width - 1)
        bits = (bits + half) % (2 * half) - half if width > 1 else bits % 2
    value = context.same_bits(context.scalars.value(bits, IntegerType(width)), kind)
    if isinstance(bits, int) and isa(kind, IntegerType):
        context.builder.constants[value] = bits % (1 << width) if _is_unsigned(kind) else bits
    return value


def converted(context: Context, value: SSAValue, to: Attribute) -> SSAValue:
    """As a C++ cast does it."""
    builder, kind = context.builder, value.type
    if kind == to:
        return value
    if not isinstance(kind, AnyFloat):
        number = number_of(context, value)
        if isinstance(to, AnyFloat):
            to_float = arith.UIToFPOp if _is_unsigned(kind) else arith.SIToFPOp
            return builder.emit(to_float(context.scalars.value(number, i64), to)).result
        if to == i1:
            number = context.scalars.select(context.scalars.equal(number, 0), 0, 1)
        return from_bits(context, number, to)
    wide = value if kind == f64 else builder.emit(arith.ExtFOp(value, f64)).result
    if isinstance(to, AnyFloat):
        return wide if to == f64 else builder.emit(arith.TruncFOp(wide, to)).result
    if to == i1:
        zero = builder.emit(arith.ConstantOp(FloatAttr(0, f64)))
        return builder.emit(arith.CmpfOp(wide, zero, "une")).result
    to_integer = arith.FPToUIOp if _is_unsigned(to) else arith.FPToSIOp
    return from_bits(context, builder.emit(to_integer(wide, i64)).result, to)
