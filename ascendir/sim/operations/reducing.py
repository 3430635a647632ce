"""Operations that make one element of each row or column."""

from collections.abc import Callable, Sequence

import numpy as np

from ascendir.sim.dtypes import is_float
from ascendir.sim.operations.call import Array, Call, Meaning
from ascendir.sim.operations.precision import widened

_DOWN_COLUMNS, _ALONG_ROWS = 0, 1


def _pairwise(combine: np.ufunc, rows: Array) -> Array:
    """Combines neighbouring rows until one is left. A row without a partner joins the first."""
    while len(rows) > 1:
        pairs = combine(rows[:-1:2], rows[1::2])
        if len(rows) % 2:
            pairs[0] = combine(pairs[0], rows[-1])
        rows = pairs
    return rows


def _identity(combine: np.ufunc, values: Array) -> int | float:
    if combine.identity is not None:
        return combine.identity
    if combine is np.minimum:
        return np.inf if is_float(values.dtype) else np.iinfo(values.dtype).max
    return -np.inf if is_float(values.dtype) else np.iinfo(values.dtype).min


def _reduction(combine: np.ufunc, axis: int) -> Meaning:
    def compute(call: Call) -> Sequence[Array]:
        values = widened(call.ins[0])
        if not values.size:
            result = _identity(combine, values)
        elif axis == _DOWN_COLUMNS and call.options.get("pairwise"):
            result = _pairwise(combine, values)
        else:
            result = combine.reduce(values, axis, values.dtype, keepdims=True)
        return (np.asarray(result, call.outs[0].dtype),)

    def spread(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
        return (np.asarray(undefined[0].any(axis, keepdims=True)),)

    return Meaning(compute, spread)


def _place_of(find: Callable[..., Array], axis: int) -> Meaning:
    """The index of the first extreme."""

    def compute(call: Call) -> Sequence[Array]:
        values = widened(call.ins[0])
        places = find(values, axis, keepdims=True) if values.size else 0
        return (np.asarray(places, call.outs[0].dtype),)

    return Meaning(compute, _reduction(np.add, axis).spread)


def _group_reduction(combine: np.ufunc) -> Meaning:
    """One element for each run along the last axis."""

    def compute(call: Call) -> Sequence[Array]:
        shape, dtype = call.outs[0]
        values = widened(call.ins[0])
        result = combine.reduce(values, -1, initial=_identity(combine, values))
        return (np.asarray(result, dtype).reshape(shape),)

    def spread(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
        return (np.asarray(undefined[0].any(-1)).reshape(call.outs[0].shape),)

    return Meaning(compute, spread)


def _pairs(combine: np.ufunc, values: Array) -> Array:
    """Along the last axis. An element without a partner stays as it is."""
    return combine.reduceat(values, list(range(0, values.shape[-1], 2)), -1)


def _pair_sum(call: Call) -> Sequence[Array]:
    return (_pairs(np.add, widened(call.ins[0])).astype(call.outs[0].dtype),)


def _spread_pairs(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (_pairs(np.logical_or, undefined[0]),)


ROWS: dict[str, Meaning] = {
    "pair_sum": Meaning(_pair_sum, _spread_pairs),
    "group_sum": _group_reduction(np.add),
    "group_max": _group_reduction(np.maximum),
    "group_min": _group_reduction(np.minimum),
    "row_sum": _reduction(np.add, _ALONG_ROWS),
    "row_max": _reduction(np.maximum, _ALONG_ROWS),
    "row_min": _reduction(np.minimum, _ALONG_ROWS),
    "row_prod": _reduction(np.multiply, _ALONG_ROWS),
    "row_argmax": _place_of(np.argmax, _ALONG_ROWS),
    "row_argmin": _place_of(np.argmin, _ALONG_ROWS),
    "col_argmax": _place_of(np.argmax, _DOWN_COLUMNS),
    "col_argmin": _place_of(np.argmin, _DOWN_COLUMNS),
    "col_prod": _reduction(np.multiply, _DOWN_COLUMNS),
    "col_min": _reduction(np.minimum, _DOWN_COLUMNS),
    "col_sum": _reduction(np.add, _DOWN_COLUMNS),
    "col_max": _reduction(np.maximum, _DOWN_COLUMNS),
}
