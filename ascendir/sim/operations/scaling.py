"""The vector unit's conversions that do more: arithmetic first, a scale, or packing to 4 bits."""

from collections.abc import Callable, Sequence

import numpy as np

from ascendir.sim.dtypes import is_float
from ascendir.sim.operations import conversion
from ascendir.sim.operations.call import Array, Call, Meaning, Output
from ascendir.sim.operations.elementwise import spread_in_place
from ascendir.sim.operations.numbered import lane_numbers

_SCALE_BITS = 0xFFFFE000
"""Of an f32, the device keeps ten bits of the fraction."""
_OFFSET_BIT, _SIGN_BIT = 37, 46


def _converted(values: Array, out: Output, mode: str | int = "rint") -> Array:
    options = {"round": mode, "saturate": "off" if is_float(out.dtype) else "on"}
    return conversion.ROWS["convert"].compute(Call([values], [out], options))[0]


def _fused(formula: Callable[[Array, Array], Array]) -> Meaning:
    """A float is rounded to its sources' type first, and an integer does not wrap."""

    def compute(call: Call) -> Sequence[Array]:
        left, right = (e if is_float(e.dtype) else e.astype(np.int32) for e in call.ins)
        return (_converted(formula(left, right), call.outs[0]),)

    return Meaning(compute, spread_in_place)


def _scaled(values: Array, register: Array) -> Array:
    scale = register.astype(np.uint16).view(np.float16)
    return (values.astype(np.float32) * scale.astype(np.float32)).astype(np.float16)


def _scale_to_half(call: Call) -> Sequence[Array]:
    values, register = call.ins
    return (_scaled(values, register),)


def _add_scale_relu(call: Call) -> Sequence[Array]:
    left, right, register = call.ins
    return (np.maximum(_scaled(left + right, register), np.float16(0)),)


def _of_each_lane(call: Call, settings: Array) -> Array:
    """One setting for all, or a table with one for each lane of a block."""
    return settings.reshape(-1).take(lane_numbers(call.outs[0].shape, call.ins[2:]), mode="wrap")


def _scale_to_bytes(call: Call) -> Sequence[Array]:
    bits = _of_each_lane(call, call.ins[1]).astype(np.int64)
    scale = (bits & _SCALE_BITS).astype(np.uint32).view(np.float32)
    offset = ((bits >> _OFFSET_BIT) + 0x100 & 0x1FF) - 0x100
    low = np.where(bits >> _SIGN_BIT & 1, -128, 0)
    whole = np.nan_to_num(np.rint(call.ins[0].astype(np.float32) * scale)) + offset
    return (np.clip(whole, low, low + 255).astype(np.int16).astype(call.outs[0].dtype),)


def _spread_scale_to_bytes(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (undefined[0] | _of_each_lane(call, undefined[1]),)


def _to_nibbles(call: Call) -> Sequence[Array]:
    """The first of a pair goes into the low half of the byte."""
    values = call.ins[0]
    whole = _converted(values, Output(values.shape, np.dtype(np.int8)), call.options["round"])
    nibbles = np.clip(whole, -8, 7).view(np.uint8) & 0xF
    return (nibbles[..., ::2] | nibbles[..., 1::2] << 4,)


def _spread_to_nibbles(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (undefined[0][..., ::2] | undefined[0][..., 1::2],)


def _from_nibbles(call: Call) -> Sequence[Array]:
    (shape, dtype), data = call.outs[0], call.ins[0].view(np.int8)
    return (np.stack([data << 4 >> 4, data >> 4], -1).reshape(shape).astype(dtype),)


def _spread_from_nibbles(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (undefined[0].repeat(2, -1),)


ROWS: dict[str, Meaning] = {
    "add_relu_convert": _fused(lambda a, b: np.maximum(a + b, 0)),
    "sub_relu_convert": _fused(lambda a, b: np.maximum(a - b, 0)),
    "mul_convert": _fused(np.multiply),
    "scale_to_half": Meaning(_scale_to_half, spread_in_place),
    "add_scale_relu": Meaning(_add_scale_relu, spread_in_place),
    "scale_to_bytes": Meaning(_scale_to_bytes, _spread_scale_to_bytes),
    "to_nibbles": Meaning(_to_nibbles, _spread_to_nibbles),
    "from_nibbles": Meaning(_from_nibbles, _spread_from_nibbles),
}
