"""Conversion between element types, with round modes and saturation."""

from collections.abc import Callable, Sequence

import numpy as np

from ascendir.sim.dtypes import DType, float_info, is_float
from ascendir.sim.operations.call import Array, Call, Meaning, OperandError
from ascendir.sim.operations.elementwise import spread_in_place
from ascendir.sim.operations.precision import widened


def _ties_away(values: Array) -> Array:
    whole = np.trunc(values)
    return whole + np.copysign(np.abs(values - whole) >= 0.5, values)


def _to_odd(values: Array) -> Array:
    """An inexact value goes to the odd one of its two neighbours."""
    return np.where(values == np.trunc(values), values, np.floor(values / 2) * 2 + 1)


_TO_WHOLE: dict[str, Callable[[Array], Array]] = {
    "none": np.rint,
    "rint": np.rint,
    "round": _ties_away,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "odd": _to_odd,
}


def _as_double(values: Array) -> Array:
    """Exact, but for the low bits of a huge integer, for which one sticky bit stands."""
    if values.itemsize == 8 and not is_float(values.dtype):
        is_inexact = (np.abs(values.astype(np.float64)) >= 2.0**53) & (values & 0x7FF != 0)
        values = np.where(is_inexact, (values >> 11 | 1) << 11, values)
    return values.astype(np.float64)


def _round_to_float(values: Array, dtype: DType, mode: str) -> Array:
    """Scales each value so that the last digit of `dtype` is worth 1, and rounds it there."""
    info, exact = float_info(dtype), _as_double(values)
    exponents = np.maximum(np.frexp(exact)[1] - 1, int(info.minexp)) - int(info.nmant)
    rounded: Array = np.ldexp(_TO_WHOLE[mode](np.ldexp(exact, -exponents)), exponents)
    # Rounding towards zero never overflows.
    low = -float(info.max) if mode in ("trunc", "odd", "ceil") else -np.inf
    high = float(info.max) if mode in ("trunc", "odd", "floor") else np.inf
    return np.where(np.isinf(exact), exact, np.clip(rounded, low, high))


def _to_float(values: Array, dtype: DType, mode: str, saturate: bool) -> Array:
    if values.dtype == dtype:
        # The device uses f32 to f32 for rounding to whole numbers.
        return values if mode == "none" else _TO_WHOLE[mode](widened(values)).astype(dtype)
    is_exact = dtype.itemsize > values.itemsize
    if not is_exact and not (values.dtype == np.float32 and mode in ("rint", "none")):
        values = _round_to_float(values, dtype, mode)
    if saturate and not is_exact:
        largest = float(float_info(dtype).max)
        values = np.clip(values, -largest, largest)
    return values.astype(dtype)


def _float_to_integer(values: Array, dtype: DType, mode: str, saturate: bool) -> Array:
    """Without saturation, a narrow integer is the low bits of a saturated i32. NaN gives 0."""
    limited = dtype if saturate or dtype.itemsize >= 4 else np.dtype(np.int32)
    limits = np.iinfo(limited)
    whole = _TO_WHOLE[mode](values.astype(np.float64))
    # The largest i64 is not a double, so the limit is put in after the cast.
    too_large = whole >= float(limits.max)
    result = np.where(too_large | np.isnan(whole), 0, np.maximum(whole, limits.min)).astype(limited)
    result[too_large] = limits.max
    return result.astype(dtype, copy=False)


def _resize_integer(values: Array, dtype: DType, saturate: bool) -> Array:
    if saturate:
        source, dest = np.iinfo(values.dtype), np.iinfo(dtype)
        values = np.clip(values, max(source.min, dest.min), min(source.max, dest.max))
    return values.astype(dtype)


def _convert(call: Call) -> Sequence[Array]:
    values, dtype = call.ins[0], call.outs[0].dtype
    mode, saturate = str(call.options.get("round", "rint")), call.options.get("saturate") == "on"
    if mode not in _TO_WHOLE:
        raise OperandError(f"the round mode `{mode}` is not one of {', '.join(_TO_WHOLE)}")
    if is_float(dtype):
        return (_to_float(values, dtype, mode, saturate),)
    if is_float(values.dtype):
        return (_float_to_integer(values, dtype, mode, saturate),)
    return (_resize_integer(values, dtype, saturate),)


ROWS: dict[str, Meaning] = {"convert": Meaning(_convert, spread_in_place)}
