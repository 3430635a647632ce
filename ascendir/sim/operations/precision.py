"""The types that arithmetic is done in."""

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
