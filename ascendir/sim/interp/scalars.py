"""What the scalar ops compute, as plain Python functions that are chosen once for each op.

An integer is an int in the range of its type, which is the signed range unless the type is
unsigned or i1. A float is a float that its type holds exactly.
"""

import math
import operator
import struct
from collections.abc import Callable
from functools import cache

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    Signedness,
    UnrealizedConversionCastOp,
)
from xdsl.dialects.math import CountLeadingZerosOp, CountTrailingZerosOp, CtPopOp, SqrtOp
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ascendir.sim.dtypes import dtype_of, float_info
from ascendir.sim.operations.call import OperandError

ScalarFunction = Callable[..., int | float]
_IntegerOp = Callable[[int, int], int]
_FloatOp = Callable[[float, float], float]

_DOUBLE_DIGITS = 53


def _width(integer: Attribute) -> int:
    return integer.width.data if isa(integer, IntegerType) else 64


def _range(width: int, signed: bool) -> tuple[int, int]:
    low = -(1 << width - 1) if signed else 0
    return low, low + (1 << width) - 1


def range_of(integer: Attribute) -> tuple[int, int]:
    width = _width(integer)
    unsigned = isa(integer, IntegerType) and integer.signedness.data is Signedness.UNSIGNED
    return _range(width, signed=width > 1 and not unsigned)


def _wrapping(low: int, high: int) -> Callable[[int], int]:
    mask = high - low
    return lambda value: value if low <= value <= high else (value - low & mask) + low


@cache
def rounding(float_type: Attribute) -> Callable[[float], float]:
    """To the nearest value of the type, and to the even one of two."""
    if float_type.name == "f64":
        return float
    if float_type.name in ("f16", "f32"):
        layout = struct.Struct("<e" if float_type.name == "f16" else "<f")
        pack, unpack = layout.pack, layout.unpack

        def round_by_packing(value: float) -> float:
            try:
                return unpack(pack(value))[0]
            except OverflowError:
                return math.copysign(math.inf, value)

        return round_by_packing
    info = float_info(dtype_of(float_type))
    largest, least_exponent, fraction_bits = float(info.max), int(info.minexp), int(info.nmant)

    def round_by_scaling(value: float) -> float:
        if not math.isfinite(value):
            return value
        step = 2.0 ** (max(math.frexp(value)[1] - 1, least_exponent) - fraction_bits)
        magnitude = round(abs(value) / step) * step
        return math.copysign(magnitude if magnitude <= largest else math.inf, value)

    return round_by_scaling


def constant_value(op: arith.ConstantOp) -> int | float:
    if isa(op.value, IntegerAttr):
        return _wrapping(*range_of(op.result.type))(op.value.value.data)
    if isa(op.value, FloatAttr):
        return rounding(op.result.type)(op.value.value.data)
    raise OperandError(f"{op.value} is not a scalar")


def _floor_divide(a: int, b: int) -> int:
    if not b:
        raise OperandError("division by zero")
    return a // b


def _divide(a: int, b: int) -> int:
    if a >= 0 < b:
        return a // b
    return _floor_divide(a, b) if (a < 0) == (b < 0) else -_floor_divide(-a, b)


def _remainder(a: int, b: int) -> int:
    return a % b if a >= 0 < b else a - b * _divide(a, b)


def _ceil_divide(a: int, b: int) -> int:
    return -_floor_divide(-a, b)


def _shift_left(a: int, b: int) -> int:
    return a << min(b, 64)


def _shift_right(a: int, b: int) -> int:
    return a >> (b if b >= 0 else 64)


_NEVER_OVERFLOWING: dict[type[Operation], _IntegerOp] = {
    arith.AndIOp: lambda a, b: a & b,
    arith.OrIOp: lambda a, b: a | b,
    arith.XOrIOp: lambda a, b: a ^ b,
}
_SIGNED: dict[type[Operation], _IntegerOp] = {
    arith.DivSIOp: _divide,
    arith.RemSIOp: _remainder,
    arith.FloorDivSIOp: _floor_divide,
    arith.CeilDivSIOp: _ceil_divide,
    arith.MinSIOp: lambda a, b: a if a < b else b,
    arith.MaxSIOp: lambda a, b: a if a > b else b,
    arith.ShRSIOp: _shift_right,
}
_UNSIGNED: dict[type[Operation], _IntegerOp] = {
    arith.DivUIOp: _floor_divide,
    arith.RemUIOp: _remainder,
    arith.CeilDivUIOp: _ceil_divide,
    arith.MinUIOp: min,
    arith.MaxUIOp: max,
    arith.ShLIOp: _shift_left,
    arith.ShRUIOp: _shift_right,
}
_ORDERS: dict[str, _FloatOp] = {
    "eq": lambda a, b: 1 if a == b else 0,
    "ne": lambda a, b: 1 if a != b else 0,
    "lt": lambda a, b: 1 if a < b else 0,
    "le": lambda a, b: 1 if a <= b else 0,
    "gt": lambda a, b: 1 if a > b else 0,
    "ge": lambda a, b: 1 if a >= b else 0,
}


def _integer_binary(op: Operation) -> _IntegerOp | None:
    kind, integer = type(op), op.results[0].type
    low, high = range_of(integer)
    mask, wrap = high - low, _wrapping(low, high)
    # Addresses and loop indices are made of these three, so they cost one call each.
    if kind is arith.AddiOp:
        return lambda a, b: value if low <= (value := a + b) <= high else wrap(value)
    if kind is arith.SubiOp:
        return lambda a, b: value if low <= (value := a - b) <= high else wrap(value)
    if kind is arith.MuliOp:
        return lambda a, b: value if low <= (value := a * b) <= high else wrap(value)
    if unsigned := _UNSIGNED.get(kind):
        return lambda a, b: wrap(unsigned(a & mask, b & mask))
    if (signed := _SIGNED.get(kind)) is None:
        return _NEVER_OVERFLOWING.get(kind)
    if low == 0:
        as_signed = _wrapping(*_range(_width(integer), signed=True))
        return lambda a, b: wrap(signed(as_signed(a), as_signed(b)))
    if kind in (arith.MinSIOp, arith.MaxSIOp, arith.RemSIOp):
        return signed
    return lambda a, b: value if (value := signed(a, b)) <= high else wrap(value)


def _integer_comparison(op: arith.CmpiOp) -> ScalarFunction:
    predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
    order = _ORDERS[predicate[-2:]]
    compared = _range(_width(op.lhs.type), signed=predicate.startswith("s"))
    if predicate in ("eq", "ne") or compared == range_of(op.lhs.type):
        return order
    read = _wrapping(*compared)

    def compare(a: int, b: int) -> float:
        return order(read(a), read(b))

    return compare


def _divide_floats(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _maximum(a: float, b: float) -> float:
    if a == b:
        return b if math.copysign(1, a) < 0 else a
    return a if a > b or math.isnan(a) else b


def _minimum(a: float, b: float) -> float:
    return -_maximum(-a, -b)


def _ignoring_nan(choose: _FloatOp) -> _FloatOp:
    return lambda a, b: b if math.isnan(a) else a if math.isnan(b) else choose(a, b)


# A double has over twice the digits of the narrower types, so rounding twice changes nothing.
_FLOAT_BINARY: dict[type[Operation], _FloatOp] = {
    arith.AddfOp: operator.add,
    arith.SubfOp: operator.sub,
    arith.MulfOp: operator.mul,
    arith.DivfOp: _divide_floats,
    arith.MaximumfOp: _maximum,
    arith.MinimumfOp: _minimum,
    arith.MaxnumfOp: _ignoring_nan(_maximum),
    arith.MinnumfOp: _ignoring_nan(_minimum),
}


def _rounded(function: _FloatOp, float_type: Attribute) -> _FloatOp:
    nearest = rounding(float_type)
    return lambda a, b: nearest(function(a, b))


def _square_root(float_type: Attribute) -> Callable[[float], float]:
    nearest = rounding(float_type)
    return lambda value: math.nan if value < 0 else nearest(math.sqrt(value))


def _float_comparison(op: arith.CmpfOp) -> _FloatOp:
    predicate = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    if_unordered = int(predicate == "true" or predicate.startswith("u"))
    if_ordered = int(predicate in ("true", "ord"))
    order: _FloatOp = _ORDERS.get(predicate[1:], lambda a, b: if_ordered)
    return lambda a, b: if_unordered if math.isnan(a) or math.isnan(b) else order(a, b)


def _resizing(source: Attribute, result: Attribute, signed: bool) -> Callable[[int], int]:
    read, wrap = _range(_width(source), signed), _wrapping(*range_of(result))
    if read == range_of(source):
        return wrap
    extend = _wrapping(*read)
    return lambda value: wrap(extend(value))


def _integer_to_float(source: Attribute, result: Attribute, signed: bool) -> ScalarFunction:
    read, nearest = _wrapping(*_range(_width(source), signed)), rounding(result)
    rounds_twice = result.name != "f64"

    def convert(value: int) -> float:
        value = read(value)
        if rounds_twice and value.bit_length() > _DOUBLE_DIGITS and value & 0x7FF:
            # One sticky bit stands for those that a double would round away.
            value = value & ~0x7FF | 0x800
        return nearest(float(value))

    return convert


def _float_to_integer(result: Attribute, signed: bool) -> Callable[[float], int]:
    """MLIR leaves a value out of range open. It saturates here, and NaN gives 0."""
    (low, high), wrap = _range(_width(result), signed), _wrapping(*range_of(result))
    return lambda value: 0 if math.isnan(value) else wrap(int(min(max(value, low), high)))


def _same_bits(source: Attribute, result: Attribute) -> ScalarFunction | None:
    if all(isinstance(side, IntegerType | IndexType) for side in (source, result)):
        return _wrapping(*range_of(result))
    source_dtype, result_dtype = dtype_of(source), dtype_of(result)
    if source_dtype.itemsize != result_dtype.itemsize:
        return None

    def reinterpret(value: int | float) -> int | float:
        return np.array(value, source_dtype).view(result_dtype).item()

    return reinterpret


def _select(condition: int, if_true: int | float, if_false: int | float) -> int | float:
    return if_true if condition else if_false


def _negate(value: float) -> float:
    return -value


def _bit_count(op: Operation, width: int) -> ScalarFunction:
    def count(value: int) -> int:
        bits = value % (1 << width)
        if isinstance(op, CtPopOp):
            return bits.bit_count()
        if isinstance(op, CountLeadingZerosOp):
            return width - bits.bit_length()
        return (bits & -bits).bit_length() - 1 if bits else width

    return count


def _function_of(op: Operation, source: Attribute, result: Attribute) -> ScalarFunction | None:
    match op:
        case arith.CmpiOp():
            return _integer_comparison(op)
        case arith.CmpfOp():
            return _float_comparison(op)
        case arith.SelectOp():
            return _select
        case SqrtOp():
            return _square_root(result)
        case CountLeadingZerosOp() | CountTrailingZerosOp() | CtPopOp():
            return _bit_count(op, _width(source))
        case arith.NegfOp():
            return _negate
        case arith.IndexCastOp() | arith.ExtSIOp() | arith.TruncIOp():
            return _resizing(source, result, signed=True)
        case arith.ExtUIOp():
            return _resizing(source, result, signed=False)
        case arith.SIToFPOp() | arith.UIToFPOp():
            return _integer_to_float(source, result, signed=isinstance(op, arith.SIToFPOp))
        case arith.FPToSIOp() | arith.FPToUIOp():
            return _float_to_integer(result, signed=isinstance(op, arith.FPToSIOp))
        case arith.ExtFOp() | arith.TruncFOp():
            return rounding(result)
        case arith.BitcastOp() | UnrealizedConversionCastOp():
            return _same_bits(source, result) if len(op.operands) == 1 else None
        case _ if function := _FLOAT_BINARY.get(type(op)):
            return _rounded(function, result)
        case _:
            return _integer_binary(op)


def _is_scalar(value_type: Attribute) -> bool:
    if isa(value_type, IntegerType):
        return 0 < value_type.width.data <= 64
    try:
        dtype_of(value_type)
    except ValueError:
        return False
    return True


def scalar_function(op: Operation) -> ScalarFunction | None:
    """From the values of the op's operands to its one result. None if it is no such scalar op."""
    if len(op.results) != 1 or not op.operands:
        return None
    if not all(_is_scalar(value.type) for value in (*op.operands, *op.results)):
        return None
    return _function_of(op, op.operands[0].type, op.results[0].type)
