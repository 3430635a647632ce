"""The types that arithmetic is done in, and the results that a device only estimates."""

import numpy as np

from ascendir.sim.dtypes import DType, is_float
from ascendir.sim.operations.call import Array

_SINGLE = np.dtype(np.float32)


def working_type(dtype: DType) -> DType:
    """Narrow floats are computed in f32 and rounded once, at the end."""
    return _SINGLE if dtype.itemsize < 4 and is_float(dtype) else dtype


def widened(values: Array) -> Array:
    """In its working type, and dense: numpy picks its loops, and so its rounding, by strides."""
    return np.asarray(values, working_type(values.dtype), order="C")


def reciprocal_estimate(values: Array) -> Array:
    """Before a5: the reciprocal of the middle of one of 256 intervals, to nine bits.

    The vendor documents no table. This one and that of `rsqrt_estimate` give the ten `half` results
    in its examples bit for bit, and `float` is taken to use them too.
    """
    fraction, exponent = np.frexp(np.abs(values))
    middle = (np.floor(fraction * 512) + 0.5) / 512
    estimate = np.copysign(np.ldexp(np.rint(256 / middle) / 256, -exponent), values)
    return np.where(np.isfinite(values) & (values != 0), estimate, 1 / values)


def rsqrt_estimate(values: Array) -> Array:
    """Likewise, with 128 intervals for each of two neighbouring powers of two."""
    fraction, exponent = np.frexp(values)
    is_odd = exponent % 2
    middle = np.ldexp((np.floor(fraction * 256) + 0.5) / 256, -is_odd)
    estimate = np.ldexp(np.rint(256 / np.sqrt(middle)) / 256, -(exponent + is_odd) // 2)
    return np.where(np.isfinite(values) & (values > 0), estimate, 1 / np.sqrt(values))
