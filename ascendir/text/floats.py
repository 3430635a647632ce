"""Float literals that keep every bit.

xdsl holds each constant as a Python float, and its conversions change the payload of a NaN. So a
payload is shifted into the top of the double's mantissa and back, without any conversion.
"""

import math
import struct

from xdsl.dialects.builtin import AnyFloat, FloatAttr, FloatData, bf16, f16, f32

_MANTISSA_BITS: dict[AnyFloat, int] = {
    f16: 10,
    bf16: 7,
    f32: 23,
}
_DOUBLE_MANTISSA_BITS = 52


def with_nan_payload(constant: FloatAttr, literal: str) -> FloatAttr:
    """Restore what xdsl lost in reading this literal."""
    width = _MANTISSA_BITS.get(constant.type)
    if width is None or not math.isnan(constant.value.data):
        return constant
    bits = int(literal, 16)
    sign, payload = bits >> (constant.type.bitwidth - 1), bits % (1 << width)
    double = (sign << 11 | 0x7FF) << _DOUBLE_MANTISSA_BITS
    double |= payload << (_DOUBLE_MANTISSA_BITS - width)
    (value,) = struct.unpack(">d", double.to_bytes(8))
    return FloatAttr.new([FloatData(value), constant.type])


def float_literal(value: float, float_type: AnyFloat) -> str:
    """The shortest decimal that gives the same bits, with the `.` that MLIR needs, or else hex."""
    packed = float_type.pack((value,))
    if math.isfinite(value):
        texts = (f"{value:.{digits}e}" for digits in range(6, 17))
        return next(text for text in texts if float_type.pack((float(text),)) == packed)
    bits = int.from_bytes(packed, "little")
    if math.isnan(value) and (width := _MANTISSA_BITS.get(float_type)):
        mantissa = int.from_bytes(struct.pack(">d", value)) % (1 << _DOUBLE_MANTISSA_BITS)
        bits = bits >> width << width | mantissa >> (_DOUBLE_MANTISSA_BITS - width)
    return f"0x{bits:X}"
