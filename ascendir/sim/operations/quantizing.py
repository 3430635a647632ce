"""Scaling into narrow types, and back."""

from collections.abc import Sequence

import numpy as np

from ascendir.sim.dtypes import DType, is_float
from ascendir.sim.operations import moving
from ascendir.sim.operations.call import Array, Call, Meaning, OperandError
from ascendir.sim.operations.elementwise import elementwise, repeated, spread_in_place
from ascendir.sim.operations.precision import widened

_COPY = moving.ROWS["copy"]
_LARGEST_HALF = 65504


def _saturated(values: Array, dtype: DType) -> Array:
    limits = np.iinfo(dtype)
    whole = np.nan_to_num(np.rint(values).astype(np.float64))
    return np.clip(whole, limits.min, limits.max).astype(dtype)


def _quantize_rows(call: Call) -> Sequence[Array]:
    shape, dtype = call.outs[0]
    values, factors, *zero_points = (repeated(widened(each), shape) for each in call.ins)
    scaled = values * factors + zero_points[0] if zero_points else values * factors
    stored_as = np.uint8 if call.options.get("format") == "int8_asym" else np.int8
    return (_saturated(scaled, np.dtype(stored_as)).astype(dtype),)


def _dequantize(codes: Array, factors: Array, zero_points: Array) -> Array:
    return (codes.astype(factors.dtype) - zero_points) * factors


def _words(call: Call) -> Array:
    """One for all columns, or one for each."""
    source, words = call.ins
    if words.itemsize != 8:
        raise OperandError(
            f"a scaling tile holds words of 8 bytes, and these have {words.itemsize}"
        )
    return words.reshape(-1)[: source.shape[-1]].view(np.uint64)


def _quantize(call: Call) -> Sequence[Array]:
    """A word has a float factor in bits 0 to 31, and a signed offset in bits 37 to 45.

    Of a factor in a scaling tile, only the upper 19 bits count.
    """
    words, dtype = _words(call), call.outs[0].dtype
    kept = 0xFFFFE000 if call.ins[1].ndim else 0xFFFFFFFF
    values = call.ins[0].astype(np.float32) * (words & kept).astype(np.uint32).view(np.float32)
    if "relu" in call.options:
        values = np.maximum(values, 0)
    if not is_float(dtype):
        offsets = ((words >> 37 & 0x1FF).astype(np.int32) ^ 0x100) - 0x100
        values = _saturated(values + offsets if dtype.itemsize == 1 else values, dtype)
    elif dtype == np.float16:
        values = np.where(np.isinf(values), values, np.clip(values, -_LARGEST_HALF, _LARGEST_HALF))
    options = {key: value for key, value in call.options.items() if key != "relu"}
    return _COPY.compute(Call([values.astype(dtype)], call.outs, options))


def _spread_quantize(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    source, words = undefined
    return _COPY.spread(call, [source | words.reshape(-1)[: source.shape[-1]]])


ROWS: dict[str, Meaning] = {
    "quantize": Meaning(_quantize, _spread_quantize),
    "quantize_rows": Meaning(_quantize_rows, spread_in_place),
    "dequantize_rows": elementwise(_dequantize),
}
