"""The numpy type that holds each element type."""

from __future__ import annotations  # Before numpy 2.2, `finfo` takes no subscript.

from functools import cache
from typing import Any, cast

import numpy as np
from xdsl.dialects.builtin import IndexType, IntegerType, Signedness
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

DType = np.dtype[Any]

_NUMPY_FLOATS = {"f16": "float16", "f32": "float32", "f64": "float64"}
_ML_FLOATS = {"bf16": "bfloat16", "f8E4M3FN": "float8_e4m3fn", "f8E5M2": "float8_e5m2"}


@cache
def dtype_of(element: Attribute) -> DType:
    """A signless integer is signed. Raises ValueError for a type that numpy cannot hold."""
    if isinstance(element, IndexType):
        return np.dtype(np.int64)
    if isa(element, IntegerType):
        width = element.width.data
        if width == 1:
            return np.dtype(np.bool_)
        if width in (8, 16, 32, 64):
            is_unsigned = element.signedness.data is Signedness.UNSIGNED
            return np.dtype(f"{'uint' if is_unsigned else 'int'}{width}")
    if element.name in _NUMPY_FLOATS:
        return np.dtype(_NUMPY_FLOATS[element.name])
    if element.name in _ML_FLOATS:
        import ml_dtypes  # Slow to load, and most kernels do without it.

        dtype: DType = np.dtype(getattr(ml_dtypes, _ML_FLOATS[element.name]))
        return dtype
    raise ValueError(f"the simulator has no numbers of type {element}")


def is_float(dtype: DType) -> bool:
    """The floats of ml_dtypes are not of numpy's floating kind."""
    return dtype.kind not in "biu"


@cache
def float_info(dtype: DType) -> np.finfo[Any]:
    if np.issubdtype(dtype, np.floating):
        return np.finfo(dtype)
    import ml_dtypes

    return cast("np.finfo[Any]", ml_dtypes.finfo(dtype))
